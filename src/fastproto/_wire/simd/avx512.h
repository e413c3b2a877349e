/* The kernel for x86-64 with AVX-512 VBMI2, whose byte compression and permutation need no tables.
 *
 * It has only the loops that it wins. One-byte runs and short runs go to the AVX2 kernel. */
#ifndef FP_AVX512_H
#define FP_AVX512_H

#include "avx2.h"

#ifndef FP_AVX512_TARGET /* The tests define it, to run this file on models of the instructions. */
#define FP_AVX512_TARGET FP_TARGET("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512vbmi,avx512vbmi2")
#endif
#define AVX512 FP_INLINE FP_AVX512_TARGET

AVX512 __m512i avx512_load(const void *p) { return _mm512_loadu_si512(p); }
AVX512 __m512i avx512_bytes(int byte) { return _mm512_set1_epi8((char)byte); }
AVX512 __m512i avx512_words(uint64_t word) { return _mm512_set1_epi64((int64_t)word); }
AVX512 uint64_t avx512_mask(__m512i bytes) { return (uint64_t)_mm512_movepi8_mask(bytes); }

/* A mask of the first `size` bytes, or of all 64. */
AVX512 uint64_t avx512_first(size_t size) { return _bzhi_u64(UINT64_MAX, (unsigned)fp_min(size, 64)); }

/* Counting. The masks of a block are stored first, and then searched 512 bits at a time. */

/* As `fp_overlong`, in each lane. */
AVX512 __m512i avx512_overlong(__m512i masks) {
    __m512i two = _mm512_and_si512(masks, _mm512_srli_epi64(masks, 1));
    __m512i four = _mm512_and_si512(two, _mm512_srli_epi64(two, 2));
    return _mm512_and_si512(_mm512_and_si512(four, _mm512_srli_epi64(four, 4)), _mm512_srli_epi64(two, 8));
}

enum { AVX512_MASKS = 64, AVX512_BLOCK = 64 * AVX512_MASKS };

/* Apart from its caller, so that a short run does not pay for this one's stack frame. */
static FP_NOINLINE FP_AVX512_TARGET ptrdiff_t avx512_count_many(const uint8_t *wire, size_t size) {
    uint64_t masks[AVX512_MASKS + 1];
    __m512i overlong = avx512_words(0);
    size_t at = 0, continued = 0;
    for (; size - at >= AVX512_BLOCK + 64; at += AVX512_BLOCK) {
        FP_UNROLL
        for (int i = 0; i < AVX512_MASKS; i++) {
            masks[i] = avx512_mask(avx512_load(wire + at + 64 * i));
            continued += avx2_popcount(masks[i]);
        }
        masks[AVX512_MASKS] = avx512_mask(avx512_load(wire + at + AVX512_BLOCK));
        /* Lanes start every 32 bits, so that any ten bits in a row lie within one of them. */
        for (int i = 0; i < AVX512_MASKS; i += 8) {
            overlong = _mm512_or_si512(overlong, avx512_overlong(avx512_load(masks + i)));
            overlong = _mm512_or_si512(overlong, avx512_overlong(avx512_load((uint8_t *)(masks + i) + 4)));
        }
    }
    const ptrdiff_t rest = avx2_count(wire + at, size - at);
    return rest < 0 || _mm512_test_epi8_mask(overlong, overlong) ? -1 : rest + (ptrdiff_t)(at - continued);
}

static FP_AVX512_TARGET ptrdiff_t avx512_count(const uint8_t *wire, size_t size) {
    return size < AVX512_BLOCK + 64 ? avx2_count(wire, size) : avx512_count_many(wire, size);
}

/* Decoding. A round takes the varints that start in the next 60 bytes, sixteen at a time, in 32-bit lanes. As the
 * stride is fixed, no round's loads wait for the round before. Three vectors are loaded four bytes apart, so that
 * one set of indices picks from them the first four bytes of each varint, the next four, and the last two. */
enum { AVX512_STRIDE = 60 };

/* The bytes from `at` on. Near the end, the bytes past it are not touched and read as zeros. */
AVX512 __m512i avx512_window(const uint8_t *wire, size_t size, size_t at, int is_near_end) {
    if (!is_near_end) return avx512_load(wire + at);
    at = fp_min(at, size);
    return _mm512_maskz_loadu_epi8(avx512_first(size - at), wire + at);
}

typedef struct {
    __m512i offsets; /* of the varints that start in the round, one a byte */
    size_t found;
    uint64_t mask; /* of 64 bytes */
} avx512_round;

/* `before` is the mask of the round before, or 0. */
AVX512 avx512_round avx512_survey(const uint8_t *wire, size_t size, size_t at, uint64_t before, int is_near_end) {
    const uint64_t mask = avx512_mask(avx512_window(wire, size, at, is_near_end));
    const size_t stride = is_near_end ? fp_min(size - at, AVX512_STRIDE) : AVX512_STRIDE;
    const uint64_t starts = ~(mask << 1 | (before >> (AVX512_STRIDE - 1) & 1)) & avx512_first(stride);
    const avx512_round round = {
        _mm512_maskz_compress_epi8(starts, avx512_load(fp_tables.ramp)), avx2_popcount(starts), mask,
    };
    return round;
}

AVX512 __m512i avx512_ends(__m512i bytes) { return _mm512_andnot_si512(bytes, avx512_bytes(0x80)); }

/* The 28 bits of each lane, as far as its varint goes. See `avx2_squeeze_lanes`. */
AVX512 __m512i avx512_squeeze(__m512i bytes) {
    __m512i keep = _mm512_add_epi32(avx512_ends(bytes), _mm512_set1_epi32(-1));
    bytes = _mm512_and_si512(_mm512_and_si512(bytes, avx512_bytes(0x7f)), keep);
    return _mm512_madd_epi16(_mm512_maddubs_epi16(_mm512_set1_epi16(-0x7fff), bytes), _mm512_set1_epi32(0x40000001));
}

/* Of the lanes in `among`, those whose four bytes end no varint. */
AVX512 __mmask16 avx512_goes_on(__mmask16 among, __m512i bytes) {
    return _mm512_mask_testn_epi32_mask(among, avx512_ends(bytes), avx512_ends(bytes));
}

/* Stores a vector of numbers as elements; near the end, only those from `index` up to `count`. */
AVX512 void avx512_set(uint8_t *values, size_t index, size_t count, __m512i x, int is_near_end, fp_form form) {
    if (form == FP_FORM_SINT32)
        x = _mm512_xor_si512(_mm512_srli_epi32(x, 1), _mm512_srai_epi32(_mm512_slli_epi32(x, 31), 31));
    if (form == FP_FORM_SINT64)
        x = _mm512_xor_si512(_mm512_srli_epi64(x, 1), _mm512_srai_epi64(_mm512_slli_epi64(x, 63), 63));
    if (!is_near_end) _mm512_storeu_si512(values + index * fp_width(form), x);
    else if (index < count)
        _mm512_mask_storeu_epi8(values + index * fp_width(form), avx512_first((count - index) * fp_width(form)), x);
}

/* Unless near the end, this reads 72 bytes, and writes up to 16 values too many. */
AVX512 void avx512_decode_lanes(const uint8_t *wire, size_t size, avx512_round round, uint8_t *values, int is_short,
                                int is_near_end, fp_form form) {
    const size_t found = round.found;
    const __m512i first = avx512_window(wire, size, 0, is_near_end);
    const __m512i second = avx512_window(wire, size, 4, is_near_end), third = avx512_window(wire, size, 8, is_near_end);
    const __m512i interleave = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    __m512i lanes = avx512_load(fp_tables.quarters);
    size_t i = 0;
    do {
        const __m512i starts = _mm512_permutexvar_epi8(lanes, round.offsets);
        const __m512i indices = _mm512_add_epi8(starts, _mm512_set1_epi32(0x03020100));
        const __m512i head = _mm512_permutexvar_epi8(indices, first);
        __m512i low = avx512_squeeze(head), high = avx512_words(0);
        if (!is_short) {
            const __m512i middle = _mm512_permutexvar_epi8(indices, second);
            const __mmask16 has_five = avx512_goes_on(0xffff, head);
            const __m512i bits = fp_width(form) == 8 ? avx512_squeeze(middle) : middle;
            low = _mm512_mask_or_epi32(low, has_five, low, _mm512_slli_epi32(bits, 28));
            __m512i top = _mm512_permutexvar_epi8(indices, third); /* As `fp_top_bits`. */
            top = _mm512_and_si512(top, _mm512_or_si512(_mm512_srli_epi32(top, 1), avx512_bytes(0x7f)));
            high = _mm512_maskz_mov_epi32(has_five, _mm512_srli_epi32(bits, 4));
            high = _mm512_mask_or_epi32(high, avx512_goes_on(has_five, middle), high, _mm512_slli_epi32(top, 24));
        }
        if (fp_width(form) == 4) {
            avx512_set(values, i, found, low, is_near_end, form);
        } else {
            const __m512i upper = _mm512_add_epi32(interleave, _mm512_set1_epi32(8));
            avx512_set(values, i, found, _mm512_permutex2var_epi32(low, interleave, high), is_near_end, form);
            avx512_set(values, i + 8, found, _mm512_permutex2var_epi32(low, upper, high), is_near_end, form);
        }
        lanes = _mm512_add_epi8(lanes, avx512_bytes(16));
    } while ((i += 16) < found);
}

AVX512 void avx512_decode_round(const uint8_t *wire, size_t size, avx512_round round, uint8_t *values, int is_near_end,
                                fp_form form) {
    if (fp_all_short(round.mask)) avx512_decode_lanes(wire, size, round, values, 1, is_near_end, form);
    else avx512_decode_lanes(wire, size, round, values, 0, is_near_end, form);
}

AVX512 void avx512_decode_as(const uint8_t *wire, size_t size, uint8_t *values, size_t count, fp_form form) {
    avx512_round round = avx512_survey(wire, size, 0, 0, 1);
    size_t at = 0;
    /* Each round is surveyed one ahead, so that its branches are settled by the time they are met. */
    for (; size - at >= AVX512_STRIDE + 64 && count >= round.found + 16; at += AVX512_STRIDE) {
        const avx512_round next = avx512_survey(wire, size, at + AVX512_STRIDE, round.mask, 0);
        avx512_decode_round(wire + at, size - at, round, values, 0, form);
        values += round.found * fp_width(form), count -= round.found, round = next;
    }
    for (;;) {
        round.found = fp_min(round.found, count);
        avx512_decode_round(wire + at, size - at, round, values, 1, form);
        values += round.found * fp_width(form), count -= round.found, at += AVX512_STRIDE;
        if (at >= size) return;
        round = avx512_survey(wire, size, at, round.mask, 1);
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

/* Measuring and encoding. A number's leading zeros index a table of 64 bytes, which one permutation looks up. */

/* A vector of elements as their numbers on the wire, in lanes of the elements' width. */
AVX512 __m512i avx512_numbers(__m512i x, fp_form form) {
    if (form == FP_FORM_SINT32) return _mm512_xor_si512(_mm512_add_epi32(x, x), _mm512_srai_epi32(x, 31));
    if (form == FP_FORM_SINT64) return _mm512_xor_si512(_mm512_add_epi64(x, x), _mm512_srai_epi64(x, 63));
    return x;
}

/* Whether a lane of the elements' width has a number of more than that many bits. */
AVX512 int avx512_exceeds(__m512i x, int bits, fp_form form) {
    const __m512i above = fp_width(form) == 8 ? avx512_words(UINT64_MAX << bits) : _mm512_set1_epi32(-(1 << bits));
    return _mm512_test_epi8_mask(x, above) != 0;
}

/* In each lane of `width` bytes, the entry of `table` for the highest set bit of the lane's number, or for bit 0. */
AVX512 __m512i avx512_by_highest_bit(const uint8_t *table, __m512i x, size_t width) {
    const __m512i backwards = _mm512_xor_si512(avx512_load(fp_tables.ramp), avx512_bytes((int)(8 * width - 1)));
    const __m512i by_zeros = _mm512_permutexvar_epi8(backwards, avx512_load(table));
    x = _mm512_or_si512(x, width == 8 ? avx512_words(1) : _mm512_set1_epi32(1));
    x = width == 8 ? _mm512_lzcnt_epi64(x) : _mm512_lzcnt_epi32(x);
    return _mm512_maskz_permutexvar_epi8(FP_EACH_BYTE(width == 8 ? 0x01 : 0x11), x, by_zeros);
}

AVX512 size_t avx512_total(__m512i sums) {
    uint64_t lanes[8], total = 0;
    _mm512_storeu_si512(lanes, sums);
    for (int i = 0; i < 8; i++) total += lanes[i];
    return (size_t)total;
}

AVX512 size_t avx512_measure_as(const uint8_t *values, size_t count, fp_form form) {
    const size_t width = fp_width(form), most = count & ~(size_t)15;
    size_t at = 0;
    for (; most * width - at >= 256; at += 256) { /* One-byte values at the start need only be passed. */
        __m512i any = avx512_words(0);
        FP_UNROLL
        for (int i = 0; i < 256; i += 64)
            any = _mm512_or_si512(any, avx512_numbers(avx512_load(values + at + i), form));
        if (avx512_exceeds(any, 7, form)) break;
    }
    const size_t size = at / width + avx2_measure(values + most * width, count - most, form);
    __m512i sums = avx512_words(0);
    for (; at < most * width; at += 64) {
        const __m512i x = avx512_numbers(avx512_load(values + at), form);
        __m512i sizes = avx512_by_highest_bit(fp_tables.size, x, width);
        /* A negative int32 has ten bytes, twice what its low half would. */
        if (form == FP_FORM_INT32) sizes = _mm512_add_epi32(sizes, _mm512_and_si512(sizes, _mm512_srai_epi32(x, 31)));
        sums = _mm512_add_epi64(sums, width == 8 ? sizes : _mm512_sad_epu8(sizes, avx512_words(0)));
    }
    return size + avx512_total(sums);
}

static FP_AVX512_TARGET size_t avx512_measure(const void *values, size_t count, fp_form form) {
    if (count < 64 || form == FP_FORM_BOOL) return avx2_measure(values, count, form);
#define STEP(FORM) return FORM == FP_FORM_BOOL ? count : avx512_measure_as(values, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

/* The first `width` bytes of the varint of each lane of that width. */
AVX512 __m512i avx512_spread(__m512i x, size_t width) {
    /* Each byte of `starts` is the bit of a 64-bit word where a group of seven starts. */
    const __m512i starts = avx512_words(width == 8 ? UINT64_C(0x312a231c150e0700) : UINT64_C(0x352e2720150e0700));
    const __m512i groups = _mm512_and_si512(_mm512_multishift_epi64_epi8(starts, x), avx512_bytes(0x7f));
    const __m512i flagged = avx512_by_highest_bit(fp_tables.flagged_bits, x, width), ones = avx512_bytes(0xff);
    const __m512i unflagged = width == 8 ? _mm512_sllv_epi64(ones, flagged) : _mm512_sllv_epi32(ones, flagged);
    return _mm512_or_si512(groups, _mm512_andnot_si512(unflagged, avx512_bytes(0x80)));
}

/* Closes up varints that start at the bytes `firsts` and have no flag after their end. Writes 64 bytes; returns how
 * many of them are the varints. */
AVX512 size_t avx512_put(uint8_t *wire, __m512i varints, uint64_t firsts) {
    const uint64_t kept = avx512_mask(varints) << 1 | firsts;
    _mm512_storeu_si512(wire, _mm512_maskz_compress_epi8(kept, varints));
    return avx2_popcount(kept);
}

/* Six numbers of any size, in ten bytes each. Reads eight elements. */
AVX512 size_t avx512_encode_six(const uint8_t *values, uint8_t *wire, fp_form form) {
    const __m512i x = fp_width(form) == 8     ? avx512_numbers(avx512_load(values), form)
                      : form == FP_FORM_INT32 ? _mm512_cvtepi32_epi64(avx2_load(values))
                                              : _mm512_cvtepu32_epi64(avx2_get(values, form));
    const __m512i rest = _mm512_or_si512(_mm512_srli_epi64(x, 56), avx512_words(0x100)); /* As in `put`, in loops.h. */
    const __m512i varints = _mm512_permutex2var_epi8(avx512_spread(x, 8), avx512_load(fp_tables.tens), rest);
    return avx512_put(wire, varints, UINT64_C(0x0004010040100401)); /* every tenth bit */
}

AVX512 void avx512_encode_as(const uint8_t *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    const size_t width = fp_width(form);
    const __m512i lows = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    size_t at = 0;
    while (count >= 16 && size - at >= 64) {
        const __m512i x = avx512_numbers(avx512_load(values), form);
        const __m512i more = width == 8 ? avx512_numbers(avx512_load(values + 64), form) : x;
        if (!avx512_exceeds(_mm512_or_si512(x, more), 28, form)) {
            const __m512i shorts = width == 8 ? _mm512_permutex2var_epi32(x, lows, more) : x;
            at += avx512_put(wire + at, avx512_spread(shorts, 4), FP_EACH_BYTE(0x11));
            values += 16 * width, count -= 16;
            continue;
        }
        if (count < 3 * 6 + 8 || size - at < 3 * 6 * FP_MAX_VARINT + 64) break; /* What the last of four sixes needs. */
        FP_UNROLL
        for (int i = 0; i < 4; i++, values += 6 * width, count -= 6) at += avx512_encode_six(values, wire + at, form);
    }
    avx2_encode(values, count, wire + at, size - at, form);
}

static FP_AVX512_TARGET void avx512_encode(const void *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    if (size == count || size < 128 || form == FP_FORM_BOOL) {
        avx2_encode(values, count, wire, size, form);
        return;
    }
#define STEP(FORM) if (FORM != FP_FORM_BOOL) avx512_encode_as(values, count, wire, size, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

#include "avx512_utf8.h"

#undef AVX512

static const fp_kernel avx512_kernel = {
    "avx512", avx512_count, avx2_recount, avx512_decode, avx512_measure, avx512_encode, &avx512_text,
};

#endif
