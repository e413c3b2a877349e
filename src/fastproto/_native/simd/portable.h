/* The kernel for any CPU: a 64-bit word at a time. loops.h says what each function does. */
#ifndef FP_PORTABLE_H
#define FP_PORTABLE_H

#include "tables.h"

#define K(name) portable_##name
#define K_TARGET
#define K_SHUFFLES 0
#define portable_squeeze fp_squeeze
#define portable_spread fp_spread

FP_INLINE size_t portable_popcount(uint64_t x) {
    x -= (x >> 1) & FP_EACH_BYTE(0x55);
    x = (x & FP_EACH_BYTE(0x33)) + ((x >> 2) & FP_EACH_BYTE(0x33));
    return (size_t)((((x + (x >> 4)) & FP_EACH_BYTE(0x0f)) * FP_EACH_BYTE(1)) >> 56);
}

FP_INLINE uint64_t portable_mask16(const uint8_t *wire) { return fp_mask8(wire) | (fp_mask8(wire + 8) << 8); }

FP_INLINE uint64_t portable_mask64(const uint8_t *wire) {
    uint64_t any = 0, mask = 0;
    FP_UNROLL
    for (int i = 0; i < 64; i += 8) any |= fp_load64(wire + i);
    if (!(any & FP_EACH_BYTE(0x80))) return 0;
    FP_UNROLL
    for (int i = 0; i < 64; i += 8) mask |= fp_mask8(wire + i) << i;
    return mask;
}

/* The local copies show the compiler that nothing overlaps, so it may use the vectors that every CPU of its kind has. */
FP_INLINE void portable_widen(const uint8_t *wire, uint8_t *values, fp_form form) {
    uint8_t bytes[16];
    memcpy(bytes, wire, 16);
    for (size_t i = 0; i < 16; i++) fp_set(values + i * fp_width(form), bytes[i], form);
}

FP_INLINE void portable_narrow(const uint8_t *values, uint8_t *wire, fp_form form) {
    uint8_t bytes[16];
    for (size_t i = 0; i < 16; i++) bytes[i] = (uint8_t)fp_get(values + i * fp_width(form), form);
    memcpy(wire, bytes, 16);
}

/* A short varint; reads four bytes. */
FP_INLINE uint32_t portable_take_short(const uint8_t *wire) {
    uint32_t x = fp_load32(wire);
    x &= (~x & 0x80808080u) - 1;
    x = (x & 0x007f007fu) | ((x & 0x7f007f00u) >> 1);
    return (x & 0x3fffu) | ((x >> 16) << 14);
}

FP_INLINE void portable_decode_listed(const uint8_t *wire, const uint8_t *offsets, uint8_t *values, fp_form form) {
    for (size_t i = 0; i < 8; i++) {
        const uint8_t *varint = wire + offsets[i];
        uint64_t word = fp_load64(varint), ends = ~word & FP_EACH_BYTE(0x80);
        uint64_t top = fp_width(form) == 8 ? fp_top_bits(fp_load16(varint + 8)) & (0 - (uint64_t)(ends == 0)) : 0;
        fp_set(values + i * fp_width(form), fp_squeeze(word & (ends - 1)) | top, form);
    }
}

FP_INLINE uint64_t portable_bits_used(const uint8_t *values, fp_form form) {
    uint64_t any = 0;
    FP_UNROLL
    for (size_t i = 0; i < 8; i++) any |= fp_get(values + i * fp_width(form), form);
    return any;
}

FP_INLINE size_t portable_encode_short(const uint8_t *values, uint8_t *wire, fp_form form) {
    if (portable_bits_used(values, form) >> 28) return 0;
    size_t size = 0;
    FP_UNROLL
    for (size_t i = 0; i < 8; i++) {
        uint32_t x = (uint32_t)fp_get(values + i * fp_width(form), form) & 0x0fffffffu;
        size_t bit = (size_t)fp_highest_bit(x | 1);
        x += (x & 0x0fffc000u) * 3;
        fp_store32(wire + size, (x + (x & 0x3f803f80u)) | (uint32_t)fp_tables.flags[bit]);
        size += fp_tables.size[bit];
    }
    return size;
}

FP_INLINE size_t portable_measure_eights(const uint8_t *values, size_t count, fp_form form) {
    size_t i = 0;
    while (i < count && portable_bits_used(values + i * fp_width(form), form) < 0x80) i += 8;
    size_t size = i;
    for (; i < count; i++) size += fp_tables.size[fp_highest_bit(fp_get(values + i * fp_width(form), form) | 1)];
    return size;
}

#include "loops.h"

static const fp_kernel portable_kernel = {"portable", portable_count, portable_decode, portable_measure, portable_encode};

#endif
