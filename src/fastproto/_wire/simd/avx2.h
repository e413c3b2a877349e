/* The kernel for x86-64 with AVX2 and BMI2. loops.h and utf8_loops.h say what each function does. */
#ifndef FP_AVX2_H
#define FP_AVX2_H

#include <immintrin.h>

#include "tables.h"

#define K(name) avx2_##name
#define K_TARGET FP_TARGET("avx2,bmi,bmi2,lzcnt,popcnt")
#define K_SHUFFLES 1
#define AVX2 FP_INLINE K_TARGET

AVX2 __m128i avx2_load16(const void *p) { return _mm_loadu_si128((const __m128i *)p); }
AVX2 __m256i avx2_load(const void *p) { return _mm256_loadu_si256((const __m256i *)p); }
AVX2 void avx2_store16(void *p, __m128i x) { _mm_storeu_si128((__m128i *)p, x); }
AVX2 void avx2_store(void *p, __m256i x) { _mm256_storeu_si256((__m256i *)p, x); }
AVX2 __m256i avx2_load_pair(const void *low, const void *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(avx2_load16(low)), avx2_load16(high), 1);
}

/* The low or the high halves of 64-bit lanes, in the order a0 a1 b0 b1 a2 a3 b2 b3. */
AVX2 __m256i avx2_lows(__m256i a, __m256i b) {
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88));
}
AVX2 __m256i avx2_highs(__m256i a, __m256i b) {
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0xdd));
}

AVX2 size_t avx2_popcount(uint64_t x) { return (size_t)_mm_popcnt_u64(x); }
AVX2 uint64_t avx2_squeeze(uint64_t x) { return _pext_u64(x, FP_EACH_BYTE(0x7f)); }
AVX2 uint64_t avx2_spread(uint64_t x) { return _pdep_u64(x, FP_EACH_BYTE(0x7f)); }
AVX2 uint64_t avx2_mask16(const uint8_t *wire) { return (uint32_t)_mm_movemask_epi8(avx2_load16(wire)); }
AVX2 uint64_t avx2_mask64(const uint8_t *wire) {
    uint64_t high = (uint32_t)_mm256_movemask_epi8(avx2_load(wire + 32));
    return (uint32_t)_mm256_movemask_epi8(avx2_load(wire)) | (high << 32);
}

/* A vector of elements as their numbers on the wire, in lanes of the elements' width. */
AVX2 __m256i avx2_get(const uint8_t *values, fp_form form) {
    __m256i x = avx2_load(values);
    if (form == FP_FORM_SINT32) return _mm256_xor_si256(_mm256_add_epi32(x, x), _mm256_srai_epi32(x, 31));
    if (form != FP_FORM_SINT64) return x;
    return _mm256_xor_si256(_mm256_add_epi64(x, x), _mm256_cmpgt_epi64(_mm256_setzero_si256(), x));
}

/* The inverse of `avx2_get`. */
AVX2 void avx2_set(uint8_t *values, __m256i x, fp_form form) {
    const __m256i one = _mm256_set1_epi64x(1);
    if (form == FP_FORM_SINT32)
        x = _mm256_xor_si256(_mm256_srli_epi32(x, 1), _mm256_srai_epi32(_mm256_slli_epi32(x, 31), 31));
    if (form == FP_FORM_SINT64)
        x = _mm256_xor_si256(_mm256_srli_epi64(x, 1), _mm256_cmpeq_epi64(_mm256_and_si256(x, one), one));
    avx2_store(values, x);
}

AVX2 void avx2_widen(const uint8_t *wire, uint8_t *values, fp_form form) {
    if (form == FP_FORM_BOOL) {
        avx2_store16(values, _mm_min_epu8(avx2_load16(wire), _mm_set1_epi8(1)));
    } else if (fp_width(form) == 4) {
        FP_UNROLL
        for (int i = 0; i < 16; i += 8)
            avx2_set(values + 4 * i, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)fp_load64(wire + i))), form);
    } else {
        FP_UNROLL
        for (int i = 0; i < 16; i += 4)
            avx2_set(values + 8 * i, _mm256_cvtepu8_epi64(_mm_cvtsi32_si128((int32_t)fp_load32(wire + i))), form);
    }
}

AVX2 void avx2_narrow(const uint8_t *values, uint8_t *wire, fp_form form) {
    if (form == FP_FORM_BOOL) {
        avx2_store16(wire, _mm_min_epu8(avx2_load16(values), _mm_set1_epi8(1)));
        return;
    }
    /* Packing works within each half of a vector, so the halves are interleaved at the end. */
    __m256i x = _mm256_packus_epi32(avx2_get(values, form), avx2_get(values + 32, form));
    if (fp_width(form) == 8)
        x = _mm256_packus_epi32(x, _mm256_packus_epi32(avx2_get(values + 64, form), avx2_get(values + 96, form)));
    x = _mm256_packus_epi16(x, x);
    __m128i low = _mm256_castsi256_si128(x), high = _mm256_extracti128_si256(x, 1);
    avx2_store16(wire, fp_width(form) == 8 ? _mm_unpacklo_epi16(low, high) : _mm_unpacklo_epi32(low, high));
}

AVX2 __m256i avx2_ends(__m256i bytes) { return _mm256_andnot_si256(bytes, _mm256_set1_epi8(-128)); }

/* Joins the four groups of seven bits in each 32-bit lane, as far as `keep` covers them. */
AVX2 __m256i avx2_squeeze_lanes(__m256i bytes, __m256i keep) {
    bytes = _mm256_and_si256(_mm256_and_si256(bytes, _mm256_set1_epi8(0x7f)), keep);
    /* The factors are 1 and 2^7, then 1 and 2^14. */
    return _mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi16(-0x7fff), bytes), _mm256_set1_epi32(0x40000001));
}

AVX2 void avx2_decode_short(const uint8_t *wire, size_t starts, uint8_t *values, fp_form form) {
    __m256i x = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(avx2_load16(wire)), avx2_load(fp_tables.pick[starts]));
    x = avx2_squeeze_lanes(x, _mm256_add_epi32(avx2_ends(x), _mm256_set1_epi32(-1)));
    if (fp_width(form) == 4) {
        avx2_set(values, x, form);
    } else {
        avx2_set(values, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(x)), form);
        avx2_set(values + 32, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(x, 1)), form);
    }
}

AVX2 void avx2_decode_listed(const uint8_t *wire, const uint8_t *offsets, uint8_t *values, fp_form form) {
    const __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi32(-1);
#define PAIR(low, high) avx2_load_pair(wire + offsets[low], wire + offsets[high])
    if (fp_width(form) == 4) {
        __m256i a = _mm256_unpacklo_epi32(PAIR(0, 4), PAIR(1, 5)), b = _mm256_unpacklo_epi32(PAIR(2, 6), PAIR(3, 7));
        __m256i head = _mm256_unpacklo_epi64(a, b), fifth = _mm256_unpackhi_epi64(a, b), ends = avx2_ends(head);
        __m256i top = _mm256_and_si256(_mm256_slli_epi32(fifth, 28), _mm256_cmpeq_epi32(ends, zero));
        avx2_set(values, _mm256_or_si256(avx2_squeeze_lanes(head, _mm256_add_epi32(ends, ones)), top), form);
        return;
    }
    FP_UNROLL
    for (int i = 0; i < 8; i += 4) {
        __m256i a = PAIR(i, i + 2), b = PAIR(i + 1, i + 3);
        __m256i head = _mm256_unpacklo_epi64(a, b), rest = _mm256_unpackhi_epi64(a, b), ends = avx2_ends(head);
        __m256i x = avx2_squeeze_lanes(head, _mm256_add_epi64(ends, ones));
        x = _mm256_or_si256(_mm256_blend_epi32(x, zero, 0xaa), _mm256_srli_epi64(_mm256_blend_epi32(zero, x, 0xaa), 4));
        /* As `fp_top_bits`. */
        rest = _mm256_and_si256(rest, _mm256_or_si256(_mm256_srli_epi64(rest, 1), _mm256_set1_epi8(0x7f)));
        rest = _mm256_and_si256(_mm256_slli_epi64(rest, 56), _mm256_cmpeq_epi64(ends, zero));
        avx2_set(values + 8 * i, _mm256_or_si256(x, rest), form);
    }
#undef PAIR
}

/* The bits that a lane of the elements' width must not have if its number is below `2^bits`. */
AVX2 __m256i avx2_above(int bits, fp_form form) {
    return fp_width(form) == 8 ? _mm256_set1_epi64x(-((int64_t)1 << bits)) : _mm256_set1_epi32(-(1 << bits));
}

/* Closes up lanes of one to four bytes, by the keys of `fp_tables.join` for the two halves. Writes 32 bytes, and
 * returns how many of them are used. */
AVX2 size_t avx2_join(uint8_t *wire, __m256i x, size_t low, size_t high) {
    size_t split = fp_tables.joined[low], size = split + fp_tables.joined[high];
    x = _mm256_shuffle_epi8(x, avx2_load_pair(fp_tables.join[low], fp_tables.join[high]));
    avx2_store16(wire, _mm256_castsi256_si128(x));
    avx2_store16(wire + split, _mm256_extracti128_si256(x, 1));
    return size;
}

AVX2 size_t avx2_encode_short(const uint8_t *values, uint8_t *wire, fp_form form) {
    __m256i x = avx2_get(values, form), more = fp_width(form) == 8 ? avx2_get(values + 32, form) : x;
    if (!_mm256_testz_si256(_mm256_or_si256(x, more), avx2_above(28, form))) return 0;
    if (fp_width(form) == 8) x = _mm256_permute4x64_epi64(avx2_lows(x, more), 0xd8);

    x = _mm256_and_si256(_mm256_blend_epi16(x, _mm256_slli_epi32(x, 2), 0xaa), _mm256_set1_epi16(0x3fff));
    x = _mm256_add_epi16(x, _mm256_and_si256(x, _mm256_set1_epi16(0x3f80)));
    /* A byte is continued if any later byte of its lane is not zero. */
    __m256i later = _mm256_or_si256(_mm256_srli_epi32(x, 8), _mm256_srli_epi32(x, 16));
    later = _mm256_add_epi8(_mm256_or_si256(later, _mm256_srli_epi32(x, 24)), _mm256_set1_epi8(0x7f));
    x = _mm256_or_si256(x, _mm256_and_si256(later, _mm256_set1_epi8(-128)));

    /* A lane's mask is 0, 1, 3 or 7, which this folds to its Gray code. */
    uint32_t mask = (uint32_t)_mm256_movemask_epi8(later), keys = _pext_u32(mask ^ (mask >> 2), 0x33333333);
    return avx2_join(wire, x, keys & 0xff, keys >> 8);
}

/* The highest set bit of each 32-bit lane, or 0, read from the exponent of a float. */
AVX2 __m256i avx2_highest_bits(__m256i x) {
    /* With the second-highest bit clear, no rounding reaches the next power of two. */
    x = _mm256_andnot_si256(_mm256_srli_epi32(x, 1), x);
    x = _mm256_srli_epi32(_mm256_castps_si256(_mm256_cvtepi32_ps(x)), 23);
    return _mm256_min_epi32(_mm256_subs_epu16(x, _mm256_set1_epi32(127)), _mm256_set1_epi32(31));
}

AVX2 size_t avx2_measure_eights(const uint8_t *values, size_t count, fp_form form) {
    const __m256i zero = _mm256_setzero_si256(), upper = _mm256_set1_epi32(32);
    const uint8_t *end = values + count * fp_width(form);
    for (; end - values >= 128; values += 128) {
        __m256i any = _mm256_or_si256(avx2_get(values, form), avx2_get(values + 32, form));
        any = _mm256_or_si256(any, _mm256_or_si256(avx2_get(values + 64, form), avx2_get(values + 96, form)));
        if (!_mm256_testz_si256(any, avx2_above(7, form))) break;
    }
    __m256i sums = zero;
    for (; values < end; values += 8 * fp_width(form)) {
        __m256i x = avx2_get(values, form), base = zero;
        if (fp_width(form) == 8) {
            __m256i more = avx2_get(values + 32, form), high = avx2_highs(x, more);
            __m256i is_low = _mm256_cmpeq_epi32(high, zero);
            x = _mm256_or_si256(high, _mm256_and_si256(avx2_lows(x, more), is_low));
            base = _mm256_andnot_si256(is_low, upper);
        } else if (form == FP_FORM_INT32) {
            base = _mm256_and_si256(_mm256_srai_epi32(x, 31), upper);
        }
        __m256i top = _mm256_or_si256(avx2_highest_bits(x), base);
        __m256i extra = _mm256_mulhi_epu16(top, _mm256_set1_epi32(65536 / 7 + 1));
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(extra, zero));
    }
    __m128i sum = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return count + (size_t)(_mm_cvtsi128_si64(sum) + _mm_extract_epi64(sum, 1));
}

typedef __m256i avx2_bytes;
#define avx2_both _mm256_and_si256
#define avx2_either _mm256_or_si256
#define avx2_unlike _mm256_xor_si256
#define avx2_excess _mm256_subs_epu8
#define avx2_larger _mm256_max_epu8

AVX2 __m256i avx2_splat(int byte) { return _mm256_set1_epi8((char)byte); }
AVX2 __m256i avx2_high_nibbles(__m256i x) { return _mm256_and_si256(_mm256_srli_epi16(x, 4), avx2_splat(0x0f)); }
AVX2 __m256i avx2_look_up(const uint8_t *table, __m256i indices) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(avx2_load16(table)), indices);
}

/* As signed bytes, the tails are the lowest: -128 to -65. */
AVX2 uint64_t avx2_lead_mask64(const uint8_t *text) {
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(avx2_load(text + 32), avx2_splat(-65)));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(avx2_load(text), avx2_splat(-65))) | (high << 32);
}

/* Each lane is decoded as if its character had four bytes, and then the bits of those that it lacks are shifted out. */
AVX2 void avx2_decode_chars(const uint8_t *text, size_t leads, uint8_t *chars, size_t width) {
    __m256i x = avx2_look_up(text, avx2_load(fp_tables.pick[leads]));
    /* An index with its high bit set looks up a zero. */
    const __m256i lead = _mm256_or_si256(avx2_high_nibbles(x), _mm256_set1_epi32(-256));
    x = _mm256_and_si256(x, _mm256_or_si256(avx2_look_up(fp_lead_bits, lead), _mm256_set1_epi32(0x3f3f3f00)));
    /* The factors are 2^6 and 1, then 2^12 and 1. */
    x = _mm256_madd_epi16(_mm256_maddubs_epi16(x, _mm256_set1_epi16(0x0140)), _mm256_set1_epi32(0x00011000));
    x = _mm256_srlv_epi32(x, avx2_look_up(fp_lead_shift, lead));
    const __m128i halves = _mm_packus_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    if (width == 4) avx2_store(chars, x);
    else if (width == 2) avx2_store16(chars, halves);
    else _mm_storel_epi64((__m128i *)chars, _mm_packus_epi16(halves, halves));
}

/* Each lane is cut into four groups of six bits, as if its character had four bytes; those that it lacks are then
 * shifted out. There is no `pext` here, which is slow on some of the CPUs that use these loops. */
AVX2 size_t avx2_encode_chars(const uint8_t *chars, size_t width, uint8_t *text) {
    const __m256i code = width == 4   ? avx2_load(chars)
                         : width == 2 ? _mm256_cvtepu16_epi32(avx2_load16(chars))
                                      : _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)fp_load64(chars)));
    const __m256i two = _mm256_cmpgt_epi32(code, _mm256_set1_epi32(0x7f)), zero = _mm256_setzero_si256();
    const __m256i three = width == 1 ? zero : _mm256_cmpgt_epi32(code, _mm256_set1_epi32(0x7ff));
    const __m256i four = width < 4 ? zero : _mm256_cmpgt_epi32(code, _mm256_set1_epi32(0xffff));
    const __m256i lacking = _mm256_add_epi32(_mm256_add_epi32(three, four), _mm256_set1_epi32(2)); /* if not ASCII */
    __m256i x = _mm256_or_si256(_mm256_srli_epi32(code, 12), _mm256_srli_epi32(_mm256_slli_epi32(code, 20), 4));
    x = _mm256_or_si256(_mm256_srli_epi16(x, 6), _mm256_slli_epi16(x, 8));
    x = _mm256_or_si256(_mm256_and_si256(x, avx2_splat(0x3f)), avx2_splat(0x80));
    x = _mm256_srlv_epi32(x, _mm256_slli_epi32(lacking, 3));
    const __m256i lead = _mm256_and_si256(_mm256_sllv_epi32(_mm256_set1_epi32(0xf0), lacking), _mm256_set1_epi32(0xff));
    x = _mm256_blendv_epi8(code, _mm256_or_si256(x, lead), two);
    /* The Gray code of each size less one, as the high bits of two bytes. */
    const __m256i gray = _mm256_blend_epi16(_mm256_xor_si256(two, four), three, 0xaa);
    const uint32_t keys = (uint32_t)_mm256_movemask_epi8(_mm256_packs_epi16(gray, zero));
    return avx2_join(text, x, keys & 0xff, keys >> 16);
}

#undef AVX2
#include "utf8_loops.h"

#include "loops.h"

static const fp_kernel avx2_kernel = {
    "avx2", avx2_count, avx2_recount, avx2_decode, avx2_measure, avx2_encode, &avx2_text,
};

#endif
