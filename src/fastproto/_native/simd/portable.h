/* The kernel for any CPU. */
#ifndef FP_PORTABLE_H
#define FP_PORTABLE_H

#include "kernel.h"

FP_INLINE uint64_t fp_get(const uint8_t *values, size_t i, fp_form form) {
    uint64_t x;
    switch (form) {
    case FP_FORM_INT32: return (uint64_t)(int64_t)(int32_t)fp_load32(values + 4 * i);
    case FP_FORM_UINT32: return fp_load32(values + 4 * i);
    case FP_FORM_SINT32: x = fp_load32(values + 4 * i); return (uint32_t)((x << 1) ^ (0 - (x >> 31)));
    case FP_FORM_INT64: return fp_load64(values + 8 * i);
    case FP_FORM_SINT64: x = fp_load64(values + 8 * i); return (x << 1) ^ (0 - (x >> 63));
    default: return values[i] != 0;
    }
}

FP_INLINE void fp_put(uint8_t *values, size_t i, uint64_t x, fp_form form) {
    switch (form) {
    case FP_FORM_INT32:
    case FP_FORM_UINT32: fp_store32(values + 4 * i, (uint32_t)x); break;
    case FP_FORM_SINT32: fp_store32(values + 4 * i, ((uint32_t)x >> 1) ^ (0 - ((uint32_t)x & 1))); break;
    case FP_FORM_INT64: fp_store64(values + 8 * i, x); break;
    case FP_FORM_SINT64: fp_store64(values + 8 * i, (x >> 1) ^ (0 - (x & 1))); break;
    default: values[i] = x != 0;
    }
}

static ptrdiff_t portable_count(const uint8_t *wire, size_t size) {
    ptrdiff_t count = 0;
    int open = 0;
    for (size_t i = 0; i < size; i++) {
        if (wire[i] < 0x80) count++, open = 0;
        else if (++open == 10) return -1;
    }
    return open ? -1 : count;
}

static void portable_decode(const uint8_t *wire, size_t size, void *values, size_t count, fp_form form) {
    (void)size;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = 0;
        int shift = 0;
        do x |= (uint64_t)(*wire & 0x7f) << shift, shift += 7;
        while (*wire++ & 0x80);
        fp_put(values, i, x, form);
    }
}

static size_t portable_measure(const void *values, size_t count, fp_form form) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += (size_t)(fp_highest_bit(fp_get(values, i, form) | 1) * 9 + 73) / 64;
    return size;
}

static void portable_encode(const void *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    (void)size;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = fp_get(values, i, form);
        for (; x >= 0x80; x >>= 7) *wire++ = (uint8_t)(x | 0x80);
        *wire++ = (uint8_t)x;
    }
}

static const fp_kernel portable_kernel = {"portable", portable_count, portable_decode, portable_measure, portable_encode};

#endif
