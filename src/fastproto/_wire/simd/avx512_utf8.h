/* The loops over UTF-8 that AVX-512 wins. avx512.h includes this file. They leave the end of a text to AVX2. */

AVX512 __m512i avx512_only(__m512i bytes, int bits) { return _mm512_and_si512(bytes, avx512_bytes(bits)); }

/* As signed bytes, the tails are the lowest: -128 to -65. */
AVX512 uint64_t avx512_tails(__m512i bytes) { return (uint64_t)_mm512_cmpgt_epi8_mask(avx512_bytes(-64), bytes); }

/* Each byte shifted on its own: to the left, or to the right if `by` is negative. Only `bits` are kept. */
AVX512 __m512i avx512_moved(__m512i bytes, int by, int bits) {
    return avx512_only(by > 0 ? _mm512_slli_epi16(bytes, by) : _mm512_srli_epi16(bytes, -by), bits);
}

/* Decodes the characters that end in 64 bytes, and returns how many do. Reads three bytes before those and one after,
 * and writes 64 characters. The low, middle and high byte of a code point are worked out at every place, as if a
 * character ended there, and then gathered from the places where one does. */
AVX512 size_t avx512_decode_chars(const uint8_t *text, uint8_t *chars, size_t width) {
    const __m512i last = avx512_load(text), back1 = avx512_load(text - 1), back2 = avx512_load(text - 2);
    const uint64_t ends = ~avx512_tails(avx512_load(text + 1));
    const uint64_t two = avx512_mask(last), three = two & avx512_tails(back1), four = three & avx512_tails(back2);
    __m512i low = _mm512_or_si512(avx512_only(last, 0x3f), avx512_moved(back1, 6, 0xc0));
    __m512i middle = _mm512_maskz_mov_epi8(three, avx512_moved(back2, 4, 0xf0));
    __m512i high = _mm512_or_si512(avx512_moved(back2, -4, 0x03), avx512_moved(avx512_load(text - 3), 2, 0x1c));
    middle = _mm512_maskz_mov_epi8(two, _mm512_or_si512(middle, avx512_moved(back1, -2, 0x0f)));
    low = _mm512_maskz_compress_epi8(ends, _mm512_mask_mov_epi8(last, two, low));
    middle = _mm512_maskz_compress_epi8(ends, middle);
    high = _mm512_maskz_compress_epi8(ends, _mm512_maskz_mov_epi8(four, high));

    /* The second byte of each character is picked from the second vector, and so has 64 added to its index. */
    const __m512i places = width == 2 ? avx512_moved(avx512_load(fp_tables.ramp), -1, 0x1f)
                                      : avx512_load(fp_tables.quarters);
    __m512i indices = _mm512_add_epi8(places, width == 2 ? _mm512_set1_epi16(0x4000) : _mm512_set1_epi32(0x4000));
    FP_UNROLL
    for (size_t i = 0; i < width; i++, indices = _mm512_add_epi8(indices, avx512_bytes((int)(64 / width)))) {
        __m512i x = width == 1 ? low : _mm512_permutex2var_epi8(low, indices, middle);
        const __m512i thirds = _mm512_maskz_permutexvar_epi8(FP_EACH_BYTE(0x44), indices, high);
        if (width == 4) x = _mm512_mask_mov_epi8(thirds, FP_EACH_BYTE(0x33), x);
        _mm512_storeu_si512(chars + 64 * i, x);
    }
    return avx2_popcount(ends);
}

AVX512 void avx512_decode_text_as(const uint8_t *text, size_t size, uint8_t *chars, size_t count, size_t width) {
    size_t at = 0, done = 0;
    for (; at < size && (at < 3 || fp_is_tail(text[at])); at++) done += !fp_is_tail(text[at]);
    done = fp_min(done, count);
    fp_decode_chars(text, text + at, chars, done, width);
    for (; size - at > 64 && count - done >= 64; at += 64)
        done += avx512_decode_chars(text + at, chars + done * width, width);
    while (0 < at && at < size && fp_is_tail(text[at])) at--;
    avx2_decode_text(text + at, size - at, chars + done * width, count - done, width);
}

static FP_AVX512_TARGET void avx512_decode_text(const uint8_t *text, size_t size, void *chars, size_t count,
                                                size_t width) {
    if (size < 192) avx2_decode_text(text, size, chars, count, width); /* too short to repay a start and an end */
    else if (width == 1) avx512_decode_text_as(text, size, chars, count, 1);
    else if (width == 2) avx512_decode_text_as(text, size, chars, count, 2);
    else avx512_decode_text_as(text, size, chars, count, 4);
}

AVX512 __m512i avx512_lanes(uint32_t lane) { return _mm512_set1_epi32((int32_t)lane); }
AVX512 __mmask16 avx512_above(__m512i x, uint32_t limit) { return _mm512_cmpgt_epi32_mask(x, avx512_lanes(limit)); }

static FP_AVX512_TARGET ptrdiff_t avx512_measure_text(const void *chars, size_t count, size_t width) {
    if (width < 4) return avx2_measure_text(chars, count, width);
    const size_t most = count & ~(size_t)15;
    __m512i sums = avx512_words(0);
    uint64_t surrogates = 0;
    for (size_t i = 0; i < most; i += 16) {
        const __m512i code = avx512_load((const uint8_t *)chars + 4 * i);
        const __m512i sizes = avx512_by_highest_bit(fp_tables.utf8_size, code, 4);
        const __m512i unlike = _mm512_xor_si512(code, avx512_lanes(0xd800));
        sums = _mm512_add_epi64(sums, _mm512_sad_epu8(sizes, avx512_words(0)));
        surrogates |= _mm512_cmpgt_epi32_mask(avx512_lanes(0x800), unlike);
    }
    const ptrdiff_t rest = avx2_measure_text((const uint8_t *)chars + 4 * most, count - most, 4);
    return surrogates || rest < 0 ? -1 : rest + (ptrdiff_t)avx512_total(sums);
}

/* Encodes 16 characters and returns their size. Writes 64 bytes. Each lane is cut into four groups of six bits, as if
 * its character had four bytes, and keeps as many of the last as it needs. */
AVX512 size_t avx512_encode_chars(const uint8_t *chars, size_t width, uint8_t *text) {
    const __m512i code = width == 4   ? avx512_load(chars)
                         : width == 2 ? _mm512_cvtepu16_epi32(avx2_load(chars))
                                      : _mm512_cvtepu8_epi32(avx2_load16(chars));
    const __m512i groups = _mm512_multishift_epi64_epi8(avx512_words(UINT64_C(0x20262c3200060c12)), code);
    /* The high bits that UTF-8 gives those bytes. An ASCII character has none, and is the lane's last byte whole. */
    const __mmask16 two = avx512_above(code, 0x7f);
    __m512i marks = _mm512_maskz_mov_epi32(two, avx512_lanes(0x80c00000));
    if (width > 1) marks = _mm512_mask_mov_epi32(marks, avx512_above(code, 0x7ff), avx512_lanes(0x8080e000));
    if (width > 2) marks = _mm512_mask_mov_epi32(marks, avx512_above(code, 0xffff), avx512_lanes(0x808080f0));
    const __m512i bytes = _mm512_mask_or_epi32(groups, two, avx512_only(groups, 0x3f), marks);
    const uint64_t kept = avx512_mask(marks) | FP_EACH_BYTE(0x88);
    _mm512_storeu_si512(text, _mm512_maskz_compress_epi8(kept, bytes));
    return avx2_popcount(kept);
}

AVX512 void avx512_encode_text_as(const uint8_t *chars, size_t count, size_t width, uint8_t *text, size_t size) {
    size_t at = 0;
    for (; count >= 16 && size - at >= 64; count -= 16, chars += 16 * width)
        at += avx512_encode_chars(chars, width, text + at);
    avx2_encode_text(chars, count, width, text + at, size - at);
}

static FP_AVX512_TARGET void avx512_encode_text(const void *chars, size_t count, size_t width, uint8_t *text,
                                                size_t size) {
    if (width == 1) avx512_encode_text_as(chars, count, 1, text, size);
    else if (width == 2) avx512_encode_text_as(chars, count, 2, text, size);
    else avx512_encode_text_as(chars, count, 4, text, size);
}

static const fp_text_loops avx512_text = {
    avx2_valid_prefix, avx2_count_chars, avx512_decode_text, avx512_measure_text, avx512_encode_text,
};
