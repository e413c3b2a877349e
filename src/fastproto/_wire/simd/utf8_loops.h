/* The loops over UTF-8, and all their bounds checks. An instruction set's header includes this file after it defines
 * K(name) and K_TARGET as for loops.h, and with that prefix:
 *
 *   bytes                    the type of a vector, of at most 32 bytes
 *   load, store, splat       a vector from memory, to memory, and with one value in every byte
 *   both, either, unlike     and, or, exclusive or
 *   excess, larger           of unsigned bytes: the difference, or 0 if that is negative; the maximum
 *   look_up, high_nibbles    the entries of a table of 16 bytes; each byte's high four bits
 *   mask64, lead_mask64      a bit for each of 64 bytes: those that are not ASCII; those that start a character
 *   popcount
 *   decode_chars             decodes the characters that start in 8 bytes; reads 16 bytes, writes 8 characters
 *   encode_chars             encodes 8 characters and returns their size; writes 32 bytes
 *
 * The check is the look-up method of Keiser and Lemire, "Validating UTF-8 in less than one instruction per byte". */

/* Not zero for each byte that cannot follow the three before it, which this reads too. */
FP_INLINE K_TARGET K(bytes) K(faults_at)(const uint8_t *text) {
    const K(bytes) before = K(load)(text - 1);
    K(bytes) faults = K(look_up)(fp_utf8.faults[0], K(high_nibbles)(before));
    faults = K(both)(faults, K(look_up)(fp_utf8.faults[1], K(both)(before, K(splat)(0x0f))));
    faults = K(both)(faults, K(look_up)(fp_utf8.faults[2], K(high_nibbles)(K(load)(text))));
    /* These keep their top bit two bytes after a lead of 0xe0 or more, and three after one of 0xf0 or more. Just
     * there must a tail follow a tail, which is the top bit of the faults. */
    const K(bytes) third = K(excess)(K(load)(text - 2), K(splat)(0xe0 - 0x80));
    const K(bytes) fourth = K(excess)(K(load)(text - 3), K(splat)(0xf0 - 0x80));
    return K(unlike)(faults, K(both)(K(either)(third, fourth), K(splat)(0x80)));
}

FP_INLINE K_TARGET uint8_t K(largest_byte)(K(bytes) vector) {
    uint8_t bytes[sizeof vector], largest = 0;
    K(store)(bytes, vector);
    for (size_t i = 0; i < sizeof vector; i++) largest = bytes[i] > largest ? bytes[i] : largest;
    return largest;
}

static K_TARGET size_t K(valid_prefix)(const uint8_t *text, size_t size) {
    const size_t step = sizeof(K(bytes));
    if (size < step + 3) return fp_valid_prefix(text, size);
    size_t at = 0;
    while (size - at > 64 && K(mask64)(text + at) == 0) at += 64;
    /* The last vector overlaps the one before it. */
    K(bytes) faults = K(faults_at)(text + size - step);
    for (at = at ? at : 3; size - at > step; at += step) faults = K(either)(faults, K(faults_at)(text + at));
    const int starts_well = fp_utf8_steps(FP_BETWEEN, text, 3) != FP_REFUSED;
    const int ends_well = text[size - 1] < 0xc0 && text[size - 2] < 0xe0 && text[size - 3] < 0xf0;
    return starts_well && ends_well && K(largest_byte)(faults) == 0 ? size : fp_valid_prefix(text, size);
}

static K_TARGET size_t K(count_chars)(const uint8_t *text, size_t size, uint8_t *largest) {
    K(bytes) seen = K(splat)(0);
    size_t count = 0;
    if (size < 64) return fp_count_chars(text, size, largest);
    for (size_t at = 0; at < size; at += 64) { /* The last block overlaps the one before it. */
        const size_t from = fp_min(at, size - 64);
        count += K(popcount)(K(lead_mask64)(text + from) >> (at - from));
        FP_UNROLL
        for (size_t i = 0; i < 64; i += sizeof seen) seen = K(larger)(seen, K(load)(text + from + i));
    }
    *largest = K(largest_byte)(seen);
    return count;
}

/* Decodes the characters that `leads` marks in 64 bytes. Reads 72 bytes, and writes up to 8 characters too many. */
FP_INLINE K_TARGET void K(decode_leads)(const uint8_t *text, uint64_t leads, uint8_t *chars, size_t width) {
    FP_UNROLL
    for (int i = 0; i < 64; i += 8, leads >>= 8) {
        K(decode_chars)(text + i, leads & 0xff, chars, width);
        chars += fp_tables.starts[leads & 0xff] * width;
    }
}

FP_INLINE K_TARGET void K(decode_text_as)(const uint8_t *text, size_t size, uint8_t *chars, size_t count,
                                          size_t width) {
    size_t at = 0;
    for (; size - at >= 72; at += 64) {
        const uint64_t leads = K(lead_mask64)(text + at);
        const size_t found = K(popcount)(leads);
        if (found + 8 > count) break;
        if (K(mask64)(text + at) == 0) {
            uint8_t ascii[64]; /* A copy shows the compiler that nothing overlaps, so that it uses vectors. */
            memcpy(ascii, text + at, 64);
            for (size_t i = 0; i < 64; i++) fp_set_char(chars + i * width, ascii[i], width);
        } else {
            K(decode_leads)(text + at, leads, chars, width);
        }
        chars += found * width, count -= found;
    }
    for (; size - at >= 16 && count >= 8; at += 8) {
        const size_t leads = fp_lead_mask8(text + at);
        K(decode_chars)(text + at, leads, chars, width);
        chars += fp_tables.starts[leads] * width, count -= fp_tables.starts[leads];
    }
    fp_decode_chars(text + at, text + size, chars, count, width);
}

static K_TARGET void K(decode_text)(const uint8_t *text, size_t size, void *chars, size_t count, size_t width) {
    if (width == 1) K(decode_text_as)(text, size, chars, count, 1);
    else if (width == 2) K(decode_text_as)(text, size, chars, count, 2);
    else K(decode_text_as)(text, size, chars, count, 4);
}

/* Compilers turn the inner loop into vectors, as its count is fixed and all its numbers have one type. */
#define FP_MEASURE_BLOCKS(type, block)                                              \
    for (; count - done >= block; done += block) {                                  \
        type tails = 0, surrogates = 0;                                             \
        for (size_t i = 0; i < block; i++) {                                        \
            const type code = (type)fp_get_char(chars + (done + i) * width, width); \
            tails += FP_TAILS_OF(code), surrogates += FP_IS_SURROGATE(code);        \
        }                                                                           \
        size += (size_t)tails, has_surrogate |= surrogates != 0;                    \
    }

FP_INLINE K_TARGET ptrdiff_t K(measure_text_as)(const uint8_t *chars, size_t count, size_t width) {
    size_t size = count, done = 0;
    int has_surrogate = 0;
    if (width == 1) { FP_MEASURE_BLOCKS(uint8_t, 128) FP_MEASURE_BLOCKS(uint8_t, 16) }
    if (width == 2) { FP_MEASURE_BLOCKS(uint16_t, 128) FP_MEASURE_BLOCKS(uint16_t, 16) }
    if (width == 4) { FP_MEASURE_BLOCKS(int32_t, 128) FP_MEASURE_BLOCKS(int32_t, 16) }
    for (; done < count; done++) {
        const uint32_t code = fp_get_char(chars + done * width, width);
        size += FP_TAILS_OF(code), has_surrogate |= FP_IS_SURROGATE(code);
    }
    return has_surrogate ? -1 : (ptrdiff_t)size;
}

#undef FP_MEASURE_BLOCKS

static K_TARGET ptrdiff_t K(measure_text)(const void *chars, size_t count, size_t width) {
    if (width == 1) return K(measure_text_as)(chars, count, 1);
    return width == 2 ? K(measure_text_as)(chars, count, 2) : K(measure_text_as)(chars, count, 4);
}

FP_INLINE K_TARGET void K(encode_text_as)(const uint8_t *chars, size_t count, size_t width, uint8_t *text,
                                          size_t size) {
    size_t at = 0;
    for (; count >= 8 && size - at >= 32; count -= 8, chars += 8 * width)
        at += K(encode_chars)(chars, width, text + at);
    fp_encode_chars(chars, count, width, text + at, text + size);
}

static K_TARGET void K(encode_text)(const void *chars, size_t count, size_t width, uint8_t *text, size_t size) {
    if (width == 1) K(encode_text_as)(chars, count, 1, text, size);
    else if (width == 2) K(encode_text_as)(chars, count, 2, text, size);
    else K(encode_text_as)(chars, count, 4, text, size);
}

static const fp_text_loops K(text) = {
    K(valid_prefix), K(count_chars), K(decode_text), K(measure_text), K(encode_text),
};
