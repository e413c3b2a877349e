/* What all kernels share: the forms, and loops for runs too short to repay any set-up. */
#ifndef FP_SCALAR_H
#define FP_SCALAR_H

#include "kernel.h"

#define FP_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define FP_MAX_VARINT 10

#if defined(__GNUC__) || defined(__clang__)
#define FP_TARGET(features) __attribute__((target(features)))
#define FP_UNROLL _Pragma("GCC unroll 8")
#else
#define FP_TARGET(features) /* MSVC allows any intrinsic in any function. */
#define FP_UNROLL
#endif

/* Runs `STEP(form)` with a constant, so that each form gets a loop of its own. */
#define FP_SPECIALIZE(form, STEP)                     \
    switch (form) {                                   \
    case FP_FORM_INT32: STEP(FP_FORM_INT32); break;   \
    case FP_FORM_UINT32: STEP(FP_FORM_UINT32); break; \
    case FP_FORM_SINT32: STEP(FP_FORM_SINT32); break; \
    case FP_FORM_INT64: STEP(FP_FORM_INT64); break;   \
    case FP_FORM_SINT64: STEP(FP_FORM_SINT64); break; \
    default: STEP(FP_FORM_BOOL); break;               \
    }

FP_INLINE size_t fp_width(fp_form form) {
    return form == FP_FORM_BOOL ? 1 : form == FP_FORM_INT64 || form == FP_FORM_SINT64 ? 8 : 4;
}

FP_INLINE int fp_is_zigzag(fp_form form) { return form == FP_FORM_SINT32 || form == FP_FORM_SINT64; }

FP_INLINE size_t fp_min(size_t a, size_t b) { return a < b ? a : b; }

/* The number on the wire for an array element. */
FP_INLINE uint64_t fp_get(const uint8_t *element, fp_form form) {
    if (form == FP_FORM_BOOL) return *element != 0;
    if (fp_width(form) == 8) {
        uint64_t wide = fp_load64(element);
        return form == FP_FORM_SINT64 ? (wide << 1) ^ (0 - (wide >> 63)) : wide;
    }
    uint32_t narrow = fp_load32(element);
    if (form == FP_FORM_INT32) return (uint64_t)(int64_t)(int32_t)narrow;
    return form == FP_FORM_SINT32 ? (narrow << 1) ^ (0 - (narrow >> 31)) : narrow;
}

/* The inverse of `fp_get`. */
FP_INLINE void fp_set(uint8_t *element, uint64_t number, fp_form form) {
    uint32_t narrow = (uint32_t)number;
    if (form == FP_FORM_BOOL) *element = number != 0;
    else if (form == FP_FORM_SINT64) fp_store64(element, (number >> 1) ^ (0 - (number & 1)));
    else if (form == FP_FORM_INT64) fp_store64(element, number);
    else fp_store32(element, form == FP_FORM_SINT32 ? (narrow >> 1) ^ (0 - (narrow & 1)) : narrow);
}

/* The high bit of each byte, gathered into the low eight bits. */
FP_INLINE uint64_t fp_high_bits(uint64_t word) {
    return ((word & FP_EACH_BYTE(0x80)) * UINT64_C(0x0002040810204081)) >> 56;
}

/* A "mask" has one bit for each byte, set where the varint goes on after that byte. */
FP_INLINE uint64_t fp_mask8(const uint8_t *wire) { return fp_high_bits(fp_load64(wire)); }

/* A varint is "short" if it has at most four bytes, so that it fits a 32-bit lane. */
FP_INLINE int fp_all_short(uint64_t mask) {
    mask &= mask >> 1;
    return (mask & (mask >> 2)) == 0;
}

/* Not zero if the mask holds ten set bits in a row. */
FP_INLINE uint64_t fp_overlong(uint64_t mask) {
    uint64_t two = mask & (mask >> 1), four = two & (two >> 2);
    return four & (four >> 4) & (two >> 8);
}

/* Eight groups of seven bits, from one a byte to 56 bits in a row. */
FP_INLINE uint64_t fp_squeeze(uint64_t x) {
    x = (x & UINT64_C(0x007f007f007f007f)) | ((x & UINT64_C(0x7f007f007f007f00)) >> 1);
    x = (x & UINT64_C(0x00003fff00003fff)) | ((x & UINT64_C(0x3fff00003fff0000)) >> 2);
    return (x & UINT64_C(0x000000000fffffff)) | ((x >> 32) << 28);
}

/* The inverse of `fp_squeeze`; bits past the 56th are dropped. */
FP_INLINE uint64_t fp_spread(uint64_t x) {
    x = (x & UINT64_C(0x000000000fffffff)) | ((x & UINT64_C(0x00fffffff0000000)) << 4);
    x += (x & UINT64_C(0x0fffc0000fffc000)) * 3;
    return x + (x & UINT64_C(0x3f803f803f803f80));
}

/* The top eight bits of a number, from the ninth and tenth bytes of its varint. */
FP_INLINE uint64_t fp_top_bits(uint64_t pair) { return (pair & ((pair >> 1) | 0x7f)) << 56; }

/* For one to eight bytes, of which the last ends a varint. */
FP_INLINE ptrdiff_t fp_count_few(const uint8_t *wire, size_t size) {
    if (size < 4) return (ptrdiff_t)size - (wire[0] >> 7) - (wire[size >> 1] >> 7);
    uint64_t word = fp_load32(wire) | ((uint64_t)fp_load32(wire + size - 4) << (8 * (size - 4)));
    return (ptrdiff_t)(size - (size_t)((((word >> 7) & FP_EACH_BYTE(1)) * FP_EACH_BYTE(1)) >> 56));
}

FP_INLINE void fp_decode_bytewise(const uint8_t *wire, size_t size, uint8_t *values, size_t count, fp_form form) {
    if (size == count) {
        for (size_t i = 0; i < count; i++) fp_set(values + i * fp_width(form), wire[i], form);
        return;
    }
    for (size_t at = 0; count > 0 && at < size; count--, values += fp_width(form)) {
        uint64_t byte = wire[at++], number = byte & 0x7f;
        for (int shift = 7; byte >= 0x80 && at < size; shift += 7) {
            byte = wire[at++];
            number |= (byte & 0x7f) << (shift & 63);
        }
        fp_set(values, number, form);
    }
}

FP_INLINE void fp_encode_bytewise(const uint8_t *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    if (size == count) {
        for (size_t i = 0; i < count; i++) wire[i] = (uint8_t)fp_get(values + i * fp_width(form), form);
        return;
    }
    for (size_t at = 0; count > 0 && at < size; count--, values += fp_width(form)) {
        uint64_t number = fp_get(values, form);
        for (; number >= 0x80 && at + 1 < size; number >>= 7) wire[at++] = (uint8_t)(number | 0x80);
        wire[at++] = (uint8_t)number;
    }
}

/* A `memcpy` of at most 16 bytes that calls nothing. */
FP_INLINE void fp_copy_few(uint8_t *target, const uint8_t *source, size_t size) {
    if (size >= 8) {
        fp_store64(target, fp_load64(source));
        fp_store64(target + size - 8, fp_load64(source + size - 8));
    } else if (size >= 4) {
        fp_store32(target, fp_load32(source));
        fp_store32(target + size - 4, fp_load32(source + size - 4));
    } else if (size > 0) {
        target[0] = source[0];
        target[size >> 1] = source[size >> 1];
        target[size - 1] = source[size - 1];
    }
}

#endif
