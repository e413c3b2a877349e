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

/* The local copies show the compiler that nothing overlaps, so it may use the baseline's vectors. */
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

FP_INLINE void portable_decode_block(const uint8_t *wire, uint64_t starts, size_t found, uint8_t *values,
                                     fp_form form) {
    uint32_t lanes[64];
    for (size_t i = 0; i < found; i += 8) {
        FP_UNROLL
        for (size_t k = 0; k < 8; k++, starts &= starts - 1)
            lanes[i + k] = fp_load32(wire + fp_lowest_bit(starts | (UINT64_C(1) << 63)));
    }
    for (size_t i = 0; i < found; i += 8) {
        for (size_t k = 0; k < 8; k++) {
            uint32_t x = lanes[i + k];
            x &= (~x & 0x80808080u) - 1;
            x = (x & 0x007f007fu) | ((x & 0x7f007f00u) >> 1);
            fp_set(values + (i + k) * fp_width(form), (x & 0x3fffu) | ((x >> 16) << 14), form);
        }
    }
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

/* The bytes of a short varint. Bit scans are slow on the AMD CPUs that use this kernel, and do not vectorize. */
FP_INLINE uint32_t portable_short_size(uint32_t number) {
    int32_t x = (int32_t)number;
    return (uint32_t)(1 + (x >= 1 << 7) + (x >= 1 << 14) + (x >= 1 << 21));
}

FP_INLINE size_t portable_encode_short(const uint8_t *values, uint8_t *wire, fp_form form) {
    uint32_t lanes[8], sizes[8];
    if (portable_bits_used(values, form) >> 28) return 0;
    for (size_t i = 0; i < 8; i++) {
        uint32_t x = (uint32_t)fp_get(values + i * fp_width(form), form);
        sizes[i] = portable_short_size(x);
        x = (x & 0x3fffu) | ((x & 0x0fffc000u) << 2);
        x += x & 0x3f803f80u;
        lanes[i] = x | ((((x >> 8) | (x >> 16) | (x >> 24)) + 0x7f7f7fu) & 0x808080u);
    }
    size_t size = 0;
    FP_UNROLL
    for (size_t i = 0; i < 8; i++) {
        fp_store32(wire + size, lanes[i]);
        size += sizes[i];
    }
    return size;
}

FP_INLINE size_t portable_measure_eights(const uint8_t *values, size_t count, fp_form form) {
    size_t done = 0;
    while (done < count && portable_bits_used(values + done * fp_width(form), form) < 0x80) done += 8;
    size_t size = done;
    for (; done < count; done += 8) {
        const uint8_t *eight = values + done * fp_width(form);
        uint32_t sum = 0;
        if (portable_bits_used(eight, form) >> 28) {
            for (size_t i = 0; i < 8; i++)
                sum += fp_tables.size[fp_highest_bit(fp_get(eight + i * fp_width(form), form) | 1)];
        } else {
            for (size_t i = 0; i < 8; i++)
                sum += portable_short_size((uint32_t)fp_get(eight + i * fp_width(form), form));
        }
        size += sum;
    }
    return size;
}

#include "loops.h"

static const fp_text_loops portable_text = {fp_valid_prefix, NULL, NULL, NULL, NULL};

static const fp_kernel portable_kernel = {
    "portable", portable_count, portable_recount, portable_decode, portable_measure, portable_encode, &portable_text,
};

#endif
