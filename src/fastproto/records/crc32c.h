/* CRC32C (Castagnoli), by the CPU's instruction where there is one. Nothing here needs Python.
 *
 * Call fp_crc_init once, before any other function. A `state` is the bare shift register, without
 * the inversions at either end. */
#ifndef FP_CRC32C_H
#define FP_CRC32C_H

#include "compiler.h"

#if defined(_MSC_VER) && !defined(__clang__)
#define FP_CRC_TARGET(gcc, clang)
#elif defined(__clang__)
#define FP_CRC_TARGET(gcc, clang) __attribute__((target(clang)))
#else
#define FP_CRC_TARGET(gcc, clang) __attribute__((target(gcc)))
#endif

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))

#include <immintrin.h>
#include "simd/x86.h"
#define FP_CRC_NAME "sse4.2"
#if defined(__clang__) && __clang_major__ >= 14 /* From then on, the instruction is a feature of its own. */
#define FP_CRC_HARDWARE __attribute__((target("sse4.2,crc32")))
#else
#define FP_CRC_HARDWARE FP_CRC_TARGET("sse4.2", "sse4.2")
#endif
#define fp_crc_step8 _mm_crc32_u8
#define fp_crc_step32 _mm_crc32_u32
#define fp_crc_step64 _mm_crc32_u64
typedef uint64_t fp_crc_register; /* As wide as the instruction's operand, which saves a move a step. */
#define FP_CRC_FOLDING FP_CRC_TARGET("avx512f,vpclmulqdq", "avx512f,vpclmulqdq")
static int fp_crc_supported(void) {
    uint32_t registers[4];
    fp_cpuid(1, registers);
    return fp_has_all(registers[2], FP_BIT(20)); /* SSE4.2 */
}
static int fp_crc_can_fold(void) {
    fp_x86 cpu = fp_ask_cpu();
    return fp_runs_avx512(&cpu) && fp_has_all(cpu.leaf7_ecx, FP_BIT(10)); /* VPCLMULQDQ */
}

#elif (defined(__aarch64__) && (defined(__linux__) || defined(__APPLE__))) || defined(_M_ARM64)

#define FP_CRC_NAME "armv8"
#define FP_CRC_HARDWARE FP_CRC_TARGET("+crc", "crc")
#if defined(__clang__) /* Before Clang 16, arm_acle.h hides these unless the whole file targets them. */
#define fp_crc_step8 __builtin_arm_crc32cb
#define fp_crc_step32 __builtin_arm_crc32cw
#define fp_crc_step64 __builtin_arm_crc32cd
#else
#if !defined(_MSC_VER)
#include <arm_acle.h>
#endif
#define fp_crc_step8 __crc32cb
#define fp_crc_step32 __crc32cw
#define fp_crc_step64 __crc32cd
#endif
typedef uint32_t fp_crc_register;
#if defined(__linux__)
#include <sys/auxv.h>
static int fp_crc_supported(void) { return (getauxval(AT_HWCAP) >> 7) & 1; /* HWCAP_CRC32 */ }
#else
static int fp_crc_supported(void) { return 1; /* macOS and Windows require the instruction. */ }
#endif

#endif

#define FP_CRC_POLYNOMIAL 0x82F63B78u

/* [k][b] is the state after the byte b and k zero bytes. */
static uint32_t fp_crc_bytes[8][256];

static uint32_t fp_crc_portable(uint32_t state, const uint8_t *p, size_t size) {
    for (; size >= 8; p += 8, size -= 8) {
        uint64_t x = fp_load64(p) ^ state;
        state = fp_crc_bytes[7][x & 255] ^ fp_crc_bytes[6][(x >> 8) & 255] ^ fp_crc_bytes[5][(x >> 16) & 255] ^
                fp_crc_bytes[4][(x >> 24) & 255] ^ fp_crc_bytes[3][(x >> 32) & 255] ^
                fp_crc_bytes[2][(x >> 40) & 255] ^ fp_crc_bytes[1][(x >> 48) & 255] ^ fp_crc_bytes[0][x >> 56];
    }
    for (; size; p++, size--) state = fp_crc_bytes[0][(state ^ *p) & 255] ^ (state >> 8);
    return state;
}

#ifdef FP_CRC_NAME

/* The instruction takes three cycles, but one can start in every cycle. So three neighbouring lanes
 * are summed at once, and joined by linearity:  crc(A B) = skip(crc(A), |B|) ^ crc(B),  where `skip`
 * advances a state over zero bytes by table. */
#define FP_CRC_LONG_LANE 1024
#define FP_CRC_SHORT_LANE 64

typedef struct { uint32_t by_byte[4][256]; } fp_crc_skip_table;
static fp_crc_skip_table fp_crc_skip_long, fp_crc_skip_short;

static void fp_crc_skip_init(fp_crc_skip_table *table, size_t lane) {
    static const uint8_t zeros[FP_CRC_LONG_LANE] = {0};
    for (int k = 0; k < 4; k++) {
        uint32_t *row = table->by_byte[k];
        for (uint32_t bit = 1; bit < 256; bit <<= 1) {
            uint32_t skipped = fp_crc_portable(bit << (8 * k), zeros, lane);
            for (uint32_t lower = 0; lower < bit; lower++) row[bit | lower] = skipped ^ row[lower];
        }
    }
}

FP_INLINE uint32_t fp_crc_skip(const fp_crc_skip_table *table, uint32_t state) {
    return table->by_byte[0][state & 255] ^ table->by_byte[1][(state >> 8) & 255] ^
           table->by_byte[2][(state >> 16) & 255] ^ table->by_byte[3][state >> 24];
}

FP_CRC_HARDWARE FP_INLINE uint32_t fp_crc_three_lanes(uint32_t state, const uint8_t *p, size_t lane,
                                                      const fp_crc_skip_table *table) {
    fp_crc_register a = state, b = 0, c = 0;
    for (size_t i = 0; i < lane; i += 8) {
        a = fp_crc_step64(a, fp_load64(p + i));
        b = fp_crc_step64(b, fp_load64(p + lane + i));
        c = fp_crc_step64(c, fp_load64(p + 2 * lane + i));
    }
    return fp_crc_skip(table, fp_crc_skip(table, (uint32_t)a) ^ (uint32_t)b) ^ (uint32_t)c;
}

FP_CRC_HARDWARE static uint32_t fp_crc_hardware(uint32_t state, const uint8_t *p, size_t size) {
    for (; size >= 3 * FP_CRC_LONG_LANE; p += 3 * FP_CRC_LONG_LANE, size -= 3 * FP_CRC_LONG_LANE)
        state = fp_crc_three_lanes(state, p, FP_CRC_LONG_LANE, &fp_crc_skip_long);
    for (; size >= 3 * FP_CRC_SHORT_LANE; p += 3 * FP_CRC_SHORT_LANE, size -= 3 * FP_CRC_SHORT_LANE)
        state = fp_crc_three_lanes(state, p, FP_CRC_SHORT_LANE, &fp_crc_skip_short);
    fp_crc_register wide = state;
    for (; size >= 8; p += 8, size -= 8) wide = fp_crc_step64(wide, fp_load64(p));
    state = (uint32_t)wide;
    if (size >= 4) {
        state = fp_crc_step32(state, fp_load32(p));
        p += 4;
        size -= 4;
    }
    for (; size; p++, size--) state = fp_crc_step8(state, *p);
    return state;
}

#endif

#ifdef FP_CRC_FOLDING

/* A checksum is the remainder of a polynomial, so 16 bytes may be replaced by zeros if their product with
 * x^(8 * 256), modulo the CRC's polynomial, is added to the 16 bytes that stand 256 further on. Carry-less
 * multiplication folds a long input into its last block that way, and the instruction above finishes. On Zen 4
 * that is twice as fast for 100 kB. */
#define FP_CRC_BLOCK 256

static uint64_t fp_crc_factors[2]; /* For the low and the high 8 bytes. */

static uint32_t fp_crc_power_of_x(int exponent) {
    uint32_t state = 0x80000000u; /* The bits are reversed: this is x^0. */
    while (exponent--) state = (state >> 1) ^ (state & 1 ? FP_CRC_POLYNOMIAL : 0);
    return state;
}

FP_CRC_FOLDING FP_INLINE __m512i fp_crc_fold(__m512i sum, __m512i factors, const uint8_t *next) {
    __m512i low = _mm512_clmulepi64_epi128(sum, factors, 0x00), high = _mm512_clmulepi64_epi128(sum, factors, 0x11);
    return _mm512_ternarylogic_epi64(low, high, _mm512_loadu_si512(next), 0x96); /* Three-way xor. */
}

/* Needs at least one block. */
FP_CRC_FOLDING static uint32_t fp_crc_fold_blocks(uint32_t state, const uint8_t *p, size_t blocks) {
    uint8_t last[FP_CRC_BLOCK];
    __m512i factors = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)fp_crc_factors));
    __m512i a = _mm512_xor_si512(_mm512_loadu_si512(p), _mm512_maskz_set1_epi32(1, (int)state));
    __m512i b = _mm512_loadu_si512(p + 64), c = _mm512_loadu_si512(p + 128), d = _mm512_loadu_si512(p + 192);
    while (--blocks) {
        p += FP_CRC_BLOCK;
        a = fp_crc_fold(a, factors, p);
        b = fp_crc_fold(b, factors, p + 64);
        c = fp_crc_fold(c, factors, p + 128);
        d = fp_crc_fold(d, factors, p + 192);
    }
    _mm512_storeu_si512(last, a);
    _mm512_storeu_si512(last + 64, b);
    _mm512_storeu_si512(last + 128, c);
    _mm512_storeu_si512(last + 192, d);
    return fp_crc_hardware(0, last, FP_CRC_BLOCK);
}

static uint32_t fp_crc_folding(uint32_t state, const uint8_t *p, size_t size) {
    if (size < 8 * FP_CRC_BLOCK) return fp_crc_hardware(state, p, size);
    size_t head = (0 - (uintptr_t)p) % 64; /* So that no load crosses a cache line. */
    size_t tail = (size - head) % FP_CRC_BLOCK;
    state = fp_crc_fold_blocks(fp_crc_hardware(state, p, head), p + head, (size - head) / FP_CRC_BLOCK);
    return fp_crc_hardware(state, p + size - tail, tail);
}

#endif

static uint32_t (*fp_crc_update)(uint32_t state, const uint8_t *p, size_t size) = fp_crc_portable;

/* Build the tables, choose the kernel and return its name. `portable` and `narrow` (no AVX-512) rule some out. */
static const char *fp_crc_init(int portable, int narrow) {
    for (uint32_t b = 0; b < 256; b++) {
        uint32_t state = b;
        for (int i = 0; i < 8; i++) state = (state >> 1) ^ (state & 1 ? FP_CRC_POLYNOMIAL : 0);
        fp_crc_bytes[0][b] = state;
    }
    for (int k = 1; k < 8; k++)
        for (int b = 0; b < 256; b++)
            fp_crc_bytes[k][b] = fp_crc_bytes[0][fp_crc_bytes[k - 1][b] & 255] ^ (fp_crc_bytes[k - 1][b] >> 8);
#ifdef FP_CRC_NAME
    if (!portable && fp_crc_supported()) {
        fp_crc_skip_init(&fp_crc_skip_long, FP_CRC_LONG_LANE);
        fp_crc_skip_init(&fp_crc_skip_short, FP_CRC_SHORT_LANE);
#ifdef FP_CRC_FOLDING
        if (!narrow && fp_crc_can_fold()) {
            /* Each product is shifted by 33 bits within its lane, and the low half stands 64 bits earlier. */
            fp_crc_factors[0] = fp_crc_power_of_x(8 * FP_CRC_BLOCK + 64 - 33);
            fp_crc_factors[1] = fp_crc_power_of_x(8 * FP_CRC_BLOCK - 33);
            fp_crc_update = fp_crc_folding;
            return "vpclmulqdq";
        }
#endif
        fp_crc_update = fp_crc_hardware;
        return FP_CRC_NAME;
    }
#endif
    (void)portable, (void)narrow;
    return "portable";
}

/* The checksum as a TFRecord file stores it: rotated, plus a constant. */
FP_INLINE uint32_t fp_crc_masked(const uint8_t *p, size_t size) {
    uint32_t crc = ~fp_crc_update(0xFFFFFFFFu, p, size);
    return ((crc >> 15) | (crc << 17)) + 0xA282EAD8u;
}

#endif
