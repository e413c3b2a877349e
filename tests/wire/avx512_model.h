/* AVX-512 for a CPU that has only AVX2: SIMDe's versions of the intrinsics, and plain models of those that
 * SIMDe 0.7 lacks. Like the instructions, the masked load and store touch no byte outside their mask. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define SIMDE_X86_AVX512F_ENABLE_NATIVE_ALIASES
#define SIMDE_X86_AVX512BW_ENABLE_NATIVE_ALIASES
#define SIMDE_X86_AVX512VBMI_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define FP_AVX512_TARGET

typedef union {
    __m512i vector;
    __m256i half;
    uint8_t u8[64];
    int32_t i32[16];
    uint32_t u32[16];
    int64_t i64[8];
    uint64_t u64[8];
} lanes;

#define MODEL(name, parameters, input, count, step) \
    static __m512i model_##name parameters {        \
        lanes in = input, out = {.u8 = {0}};        \
        int filled = 0;                             \
        for (int i = 0; i < count; i++) step;       \
        (void)in, (void)filled;                     \
        return out.vector;                          \
    }

MODEL(cvtepi32_epi64, (__m256i x), {.half = x}, 8, out.i64[i] = in.i32[i])
MODEL(cvtepu32_epi64, (__m256i x), {.half = x}, 8, out.i64[i] = in.u32[i])
MODEL(cvtepu16_epi32, (__m256i x), {.half = x}, 16, out.u32[i] = in.u8[2 * i] | in.u8[2 * i + 1] << 8)
MODEL(cvtepu8_epi32, (__m128i x), {.half = _mm256_castsi128_si256(x)}, 16, out.u32[i] = in.u8[i])
MODEL(srai_epi32, (__m512i x, int bits), {x}, 16, out.i32[i] = in.i32[i] >> bits)
MODEL(srai_epi64, (__m512i x, int bits), {x}, 8, out.i64[i] = in.i64[i] >> bits)
MODEL(lzcnt_epi32, (__m512i x), {x}, 16, out.u32[i] = _lzcnt_u32(in.u32[i]))
MODEL(lzcnt_epi64, (__m512i x), {x}, 8, out.u64[i] = _lzcnt_u64(in.u64[i]))
MODEL(maskz_compress_epi8, (uint64_t mask, __m512i x), {x}, 64, if ((mask >> i) & 1) out.u8[filled++] = in.u8[i])
MODEL(maskz_loadu_epi8, (uint64_t mask, const uint8_t *p), {.u8 = {0}}, 64, if ((mask >> i) & 1) out.u8[i] = p[i])

static void model_mask_storeu_epi8(uint8_t *p, uint64_t mask, __m512i x) {
    lanes in = {x};
    for (int i = 0; i < 64; i++)
        if ((mask >> i) & 1) p[i] = in.u8[i];
}

static uint16_t model_mask_testn_epi32_mask(uint16_t among, __m512i x, __m512i y) {
    lanes a = {x}, b = {y};
    uint16_t mask = 0;
    for (int i = 0; i < 16; i++) mask |= (uint16_t)(((a.u32[i] & b.u32[i]) == 0) << i);
    return mask & among;
}

#undef _mm512_cvtepi32_epi64
#define _mm512_cvtepi32_epi64 model_cvtepi32_epi64
#undef _mm512_cvtepu32_epi64
#define _mm512_cvtepu32_epi64 model_cvtepu32_epi64
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32 model_cvtepu16_epi32
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32 model_cvtepu8_epi32
#undef _mm512_srai_epi32
#define _mm512_srai_epi32 model_srai_epi32
#undef _mm512_srai_epi64
#define _mm512_srai_epi64 model_srai_epi64
#undef _mm512_maskz_compress_epi8
#define _mm512_maskz_compress_epi8 model_maskz_compress_epi8
#undef _mm512_maskz_loadu_epi8
#define _mm512_maskz_loadu_epi8 model_maskz_loadu_epi8
#undef _mm512_mask_storeu_epi8
#define _mm512_mask_storeu_epi8 model_mask_storeu_epi8
#undef _mm512_mask_testn_epi32_mask
#define _mm512_mask_testn_epi32_mask model_mask_testn_epi32_mask
#undef _mm512_lzcnt_epi32
#define _mm512_lzcnt_epi32 model_lzcnt_epi32
#undef _mm512_lzcnt_epi64
#define _mm512_lzcnt_epi64 model_lzcnt_epi64

/* SIMDe 0.7 declares this alias with the wrong parameters. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
