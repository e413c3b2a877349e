/* The kernel for x86-64 with AVX-512 VBMI2, whose byte compression and masked access need no tables and no tails.
 *
 * It hands to the AVX2 kernel what memory bounds anyway (counting, measuring, one-byte runs) and the tiny runs. */
#ifndef FP_AVX512_H
#define FP_AVX512_H

#include "avx2.h"

#ifndef FP_AVX512_TARGET /* The tests define it, to run this file on models of the instructions. */
#define FP_AVX512_TARGET FP_TARGET("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512vbmi,avx512vbmi2")
#endif
#define AVX512 FP_INLINE FP_AVX512_TARGET

/* A mask of the first `size` bytes, or of all 64. */
AVX512 uint64_t avx512_first(size_t size) { return _bzhi_u64(UINT64_MAX, (unsigned)fp_min(size, 64)); }

AVX512 __m512i avx512_load(const uint8_t *p, size_t size) { return _mm512_maskz_loadu_epi8(avx512_first(size), p); }

AVX512 __m512i avx512_words(uint64_t word) { return _mm512_set1_epi64((int64_t)word); }

/* The bytes 0 to 63. */
AVX512 __m512i avx512_ramp(void) {
    return _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                            0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
}

/* Each byte's index, shifted right by `bits`. */
AVX512 __m512i avx512_lane_numbers(int bits) {
    __m512i ramp = _mm512_and_si512(avx512_ramp(), _mm512_set1_epi8((char)(0x40 - (1 << bits))));
    return _mm512_srlv_epi64(ramp, avx512_words((uint64_t)bits));
}

/* In each lane of `2^bits` bytes, the indices of the bytes from one start on, beginning with start number `first`. */
AVX512 __m512i avx512_indices(__m512i offsets, size_t first, int bits) {
    __m512i starts = _mm512_add_epi8(avx512_lane_numbers(bits), _mm512_set1_epi8((char)first));
    __m512i within = _mm512_and_si512(avx512_ramp(), _mm512_set1_epi8((char)((1 << bits) - 1)));
    return _mm512_add_epi8(_mm512_permutexvar_epi8(starts, offsets), within);
}

AVX512 __m512i avx512_ends(__m512i bytes) { return _mm512_andnot_si512(bytes, _mm512_set1_epi8(-128)); }

/* As `avx2_squeeze_lanes`. */
AVX512 __m512i avx512_squeeze_lanes(__m512i bytes, __m512i keep) {
    bytes = _mm512_and_si512(_mm512_and_si512(bytes, _mm512_set1_epi8(0x7f)), keep);
    return _mm512_madd_epi16(_mm512_maddubs_epi16(_mm512_set1_epi16(-0x7fff), bytes), _mm512_set1_epi32(0x40000001));
}

/* Stores at most `count` numbers, from lanes of the elements' width. */
AVX512 void avx512_set(uint8_t *values, size_t count, __m512i x, fp_form form) {
    if (form == FP_FORM_SINT32)
        x = _mm512_xor_si512(_mm512_srli_epi32(x, 1), _mm512_srai_epi32(_mm512_slli_epi32(x, 31), 31));
    if (form == FP_FORM_SINT64)
        x = _mm512_xor_si512(_mm512_srli_epi64(x, 1), _mm512_srai_epi64(_mm512_slli_epi64(x, 63), 63));
    _mm512_mask_storeu_epi8(values, avx512_first(count * fp_width(form)), x);
}

/* The varints in 32-bit lanes, cut to 32 bits. An index that wraps round picks a byte that is then dropped. */
AVX512 __m512i avx512_take32(__m512i bytes, __m512i indices) {
    __m512i head = _mm512_permutexvar_epi8(indices, bytes), ends = avx512_ends(head);
    __m512i fifth = _mm512_permutexvar_epi8(_mm512_add_epi8(indices, _mm512_set1_epi8(4)), bytes);
    __m512i x = avx512_squeeze_lanes(head, _mm512_add_epi32(ends, _mm512_set1_epi32(-1)));
    return _mm512_mask_or_epi32(x, _mm512_testn_epi32_mask(ends, ends), x, _mm512_slli_epi32(fifth, 28));
}

AVX512 __m512i avx512_take64(__m512i bytes, __m512i indices) {
    __m512i head = _mm512_permutexvar_epi8(indices, bytes), ends = avx512_ends(head);
    __m512i rest = _mm512_permutexvar_epi8(_mm512_add_epi8(indices, _mm512_set1_epi8(8)), bytes);
    __m512i x = avx512_squeeze_lanes(head, _mm512_add_epi64(ends, _mm512_set1_epi32(-1)));
    x = _mm512_or_si512(_mm512_and_si512(x, avx512_words(UINT32_MAX)), _mm512_slli_epi64(_mm512_srli_epi64(x, 32), 28));
    /* As `fp_top_bits`. */
    rest = _mm512_and_si512(rest, _mm512_or_si512(_mm512_srli_epi64(rest, 1), _mm512_set1_epi8(0x7f)));
    return _mm512_mask_or_epi64(x, _mm512_testn_epi64_mask(ends, ends), x, _mm512_slli_epi64(rest, 56));
}

AVX512 void avx512_decode_as(const uint8_t *wire, size_t size, uint8_t *values, size_t count, fp_form form) {
    const size_t width = fp_width(form);
    while (size > 0) {
        __m512i bytes = avx512_load(wire, size);
        uint64_t ends = ~(uint64_t)_mm512_movepi8_mask(bytes) & avx512_first(size);
        size_t found = (size_t)_mm_popcnt_u64(ends);
        if (found == 0 || found > count) return;
        __m512i offsets = _mm512_maskz_compress_epi8((ends << 1) | 1, avx512_ramp());
        for (size_t i = 0; i < found; i += 64 / width) {
            __m512i x = width == 4 ? avx512_take32(bytes, avx512_indices(offsets, i, 2))
                                   : avx512_take64(bytes, avx512_indices(offsets, i, 3));
            avx512_set(values + i * width, count - i, x, form);
        }
        size_t taken = (size_t)fp_highest_bit(ends) + 1;
        wire += taken, size -= taken, values += found * width, count -= found;
    }
}

static FP_AVX512_TARGET void avx512_decode(const uint8_t *wire, size_t size, void *values, size_t count, fp_form form) {
    if (size == count || size < 8 || form == FP_FORM_BOOL) {
        avx2_decode(wire, size, values, count, form);
        return;
    }
#define STEP(FORM) if (FORM != FP_FORM_BOOL) avx512_decode_as(wire, size, values, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

/* At most `count` elements as their numbers on the wire, in lanes of the elements' width; then zeros. */
AVX512 __m512i avx512_get(const uint8_t *values, size_t count, fp_form form) {
    __m512i x = avx512_load(values, count * fp_width(form));
    if (form == FP_FORM_SINT32) return _mm512_xor_si512(_mm512_add_epi32(x, x), _mm512_srai_epi32(x, 31));
    if (form == FP_FORM_SINT64) return _mm512_xor_si512(_mm512_add_epi64(x, x), _mm512_srai_epi64(x, 63));
    return x;
}

/* Writes the varints whose seven-bit groups fill lanes of `lane` bytes, as far as there is room; returns their size.
 * `firsts` marks the first byte of each lane that is in use. */
AVX512 size_t avx512_put(uint8_t *wire, size_t room, __m512i groups, uint64_t firsts, int lane) {
    const uint64_t every_lane = UINT64_MAX / (((uint64_t)1 << lane) - 1);
    /* A byte is kept if it is the first, or if it or a later byte of its lane is not zero. */
    uint64_t kept = _mm512_test_epi8_mask(groups, groups);
    for (int step = 1; step < lane; step *= 2) kept |= (kept >> step) & (every_lane * ((1u << (lane - step)) - 1));
    kept |= firsts;
    groups = _mm512_mask_add_epi8(groups, (kept & ~every_lane) >> 1, groups, _mm512_set1_epi8(-128));
    size_t size = fp_min((size_t)_mm_popcnt_u64(kept), room);
    _mm512_mask_storeu_epi8(wire, avx512_first(size), _mm512_maskz_compress_epi8(kept, groups));
    return size;
}

/* Byte `i` of each word gets the seven bits of that word that start at byte `i` of `shifts`. */
AVX512 __m512i avx512_groups(__m512i words, uint64_t shifts) {
    return _mm512_and_si512(_mm512_multishift_epi64_epi8(avx512_words(shifts), words), _mm512_set1_epi8(0x7f));
}

/* Up to eight numbers of any size, four at a time, in 16 bytes each. */
AVX512 size_t avx512_put_long(uint8_t *wire, size_t room, __m512i numbers, size_t count) {
    __m512i head = avx512_groups(numbers, UINT64_C(0x312a231c150e0700));
    __m512i rest = _mm512_and_si512(avx512_groups(numbers, 0x3f38), avx512_words(0x017f));
    size_t size = 0;
    for (size_t i = 0; i < fp_min(count, 8); i += 4) {
        __m512i order = _mm512_add_epi64(_mm512_set_epi64(11, 3, 10, 2, 9, 1, 8, 0), avx512_words(i));
        uint64_t firsts = UINT64_C(0x0001000100010001) & avx512_first(16 * (count - i));
        size += avx512_put(wire + size, room - size, _mm512_permutex2var_epi64(head, order, rest), firsts, 16);
    }
    return size;
}

AVX512 __m512i avx512_extend(__m256i x, fp_form form) {
    return form == FP_FORM_INT32 ? _mm512_cvtepi32_epi64(x) : _mm512_cvtepu32_epi64(x);
}

AVX512 void avx512_encode_as(const uint8_t *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    const size_t width = fp_width(form);
    const __m512i above = width == 8 ? avx512_words(UINT64_MAX << 28) : _mm512_set1_epi32(-(1 << 28));
    size_t at = 0;
    for (size_t i = 0; i < count; i += 16) {
        const size_t left = fp_min(count - i, 16);
        __m512i x = avx512_get(values + i * width, left, form);
        __m512i more = width == 8 && left > 8 ? avx512_get(values + (i + 8) * width, left - 8, form) : avx512_words(0);
        if (_mm512_test_epi8_mask(_mm512_or_si512(x, more), above) == 0) {
            if (width == 8) {
                x = _mm512_castsi256_si512(_mm512_cvtepi64_epi32(x));
                x = _mm512_inserti64x4(x, _mm512_cvtepi64_epi32(more), 1);
            }
            __m512i groups = avx512_groups(x, UINT64_C(0x352e2720150e0700));
            at += avx512_put(wire + at, size - at, groups, FP_EACH_BYTE(0x11) & avx512_first(4 * left), 4);
            continue;
        }
        if (width == 4) {
            more = avx512_extend(_mm512_extracti64x4_epi64(x, 1), form);
            x = avx512_extend(_mm512_castsi512_si256(x), form);
        }
        at += avx512_put_long(wire + at, size - at, x, left);
        if (left > 8) at += avx512_put_long(wire + at, size - at, more, left - 8);
    }
}

static FP_AVX512_TARGET void avx512_encode(const void *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    if (size == count || size < 8 || form == FP_FORM_BOOL) {
        avx2_encode(values, count, wire, size, form);
        return;
    }
#define STEP(FORM) if (FORM != FP_FORM_BOOL) avx512_encode_as(values, count, wire, size, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

#undef AVX512

static const fp_kernel avx512_kernel = {"avx512", avx2_count, avx512_decode, avx2_measure, avx512_encode};

#endif
