/* UTF-8 a byte at a time, and the tables that utf8_loops.h looks up. */
#ifndef FP_UTF8_H
#define FP_UTF8_H

#include "scalar.h"

/* What the next byte must be. A state is also a shift: the bits of a byte's row from there on are the next state, so
 * a step waits for one shift and no load. Every row has zeros for FP_REFUSED, which therefore lasts. */
enum {
    FP_REFUSED = 0, FP_BETWEEN = 6, FP_NEEDS_1 = 12, FP_NEEDS_2 = 18, FP_NEEDS_3 = 24,
    FP_AFTER_E0 = 30, FP_AFTER_ED = 36, FP_AFTER_F0 = 42, FP_AFTER_F4 = 48
};

static struct {
    uint64_t rows[256];
    /* By the high and the low four bits of one byte and the high four of the next, the faults that these allow.
     * The pair has a fault if all three do. */
    uint8_t faults[3][16];
} fp_utf8;

#define FP_NIBBLES(low, high) ((2 << (high)) - (1 << (low)))

static void fp_fill_utf8(void) {
    /* Table 3-7 of the Unicode Standard. */
    static const struct { uint8_t from, low, high, to; } steps[] = {
        {FP_BETWEEN, 0x00, 0x7f, FP_BETWEEN},  {FP_BETWEEN, 0xc2, 0xdf, FP_NEEDS_1},
        {FP_BETWEEN, 0xe0, 0xe0, FP_AFTER_E0}, {FP_AFTER_E0, 0xa0, 0xbf, FP_NEEDS_1},
        {FP_BETWEEN, 0xe1, 0xec, FP_NEEDS_2},  {FP_BETWEEN, 0xee, 0xef, FP_NEEDS_2},
        {FP_BETWEEN, 0xed, 0xed, FP_AFTER_ED}, {FP_AFTER_ED, 0x80, 0x9f, FP_NEEDS_1},
        {FP_BETWEEN, 0xf0, 0xf0, FP_AFTER_F0}, {FP_AFTER_F0, 0x90, 0xbf, FP_NEEDS_2},
        {FP_BETWEEN, 0xf4, 0xf4, FP_AFTER_F4}, {FP_AFTER_F4, 0x80, 0x8f, FP_NEEDS_2},
        {FP_BETWEEN, 0xf1, 0xf3, FP_NEEDS_3},  {FP_NEEDS_3, 0x80, 0xbf, FP_NEEDS_2},
        {FP_NEEDS_2, 0x80, 0xbf, FP_NEEDS_1},  {FP_NEEDS_1, 0x80, 0xbf, FP_BETWEEN},
    };
    enum { ANY = FP_NIBBLES(0, 15), ASCII = FP_NIBBLES(0, 7), TAIL = FP_NIBBLES(8, 11), LEAD = FP_NIBBLES(12, 15) };
    static const uint16_t faults[8][3] = {
        {LEAD, ANY, ASCII | LEAD},                          /* a character that is cut short */
        {ASCII, ANY, TAIL},                                 /* a tail with no lead */
        {1 << 0xc, FP_NIBBLES(0, 1), ANY},                  /* two bytes where one would do */
        {1 << 0xe, 1 << 0, FP_NIBBLES(8, 9)},               /* three where two would */
        {1 << 0xe, 1 << 0xd, FP_NIBBLES(10, 11)},           /* a surrogate */
        {1 << 0xf, 1 << 0 | FP_NIBBLES(5, 15), 1 << 8},     /* four where three would, or past U+10FFFF */
        {1 << 0xf, FP_NIBBLES(4, 15), FP_NIBBLES(9, 11)},   /* the rest of what is past U+10FFFF */
        {TAIL, ANY, TAIL},                                  /* a second tail, which `faults_at` may excuse */
    };
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        for (int byte = steps[i].low; byte <= steps[i].high; byte++)
            fp_utf8.rows[byte] |= (uint64_t)steps[i].to << steps[i].from;
    for (int fault = 0; fault < 8; fault++)
        for (int part = 0; part < 3; part++)
            for (int nibble = 0; nibble < 16; nibble++)
                fp_utf8.faults[part][nibble] |= (uint8_t)((faults[fault][part] >> nibble & 1) << fault);
}

FP_INLINE uint64_t fp_utf8_steps(uint64_t state, const uint8_t *text, size_t size) {
    FP_UNROLL
    for (size_t i = 0; i < size; i++) state = fp_utf8.rows[text[i]] >> (state & 63);
    return state & 63;
}

static size_t fp_valid_prefix(const uint8_t *text, size_t size) {
    uint64_t state = FP_BETWEEN;
    size_t at = 0, valid = 0;
    for (; size - at >= 16; at += 16)
        if (state != FP_BETWEEN || (fp_load64(text + at) | fp_load64(text + at + 8)) & FP_EACH_BYTE(0x80))
            state = fp_utf8_steps(state, text + at, 16);
    if (fp_utf8_steps(state, text + at, size - at) == FP_BETWEEN) return size;
    for (at = 0, state = FP_BETWEEN; at < size && state != FP_REFUSED; at++) {
        state = fp_utf8_steps(state, text + at, 1);
        if (state == FP_BETWEEN) valid = at + 1;
    }
    return valid;
}

/* By the high four bits of a character's first byte: which of its bits belong to the code point, and by how many bits
 * the character falls short of one with four bytes. The entries for tails are not used. */
static const uint8_t fp_lead_bits[16] = {127, 127, 127, 127, 127, 127, 127, 127, 0, 0, 0, 0, 31, 31, 15, 7};
static const uint8_t fp_lead_shift[16] = {18, 18, 18, 18, 18, 18, 18, 18, 0, 0, 0, 0, 12, 12, 6, 0};

/* A character is a lead and up to three tails. */
FP_INLINE int fp_is_tail(uint8_t byte) { return (byte & 0xc0) == 0x80; }

/* A bit for each of eight bytes, set unless the byte is a tail. */
FP_INLINE size_t fp_lead_mask8(const uint8_t *text) {
    const uint64_t word = fp_load64(text);
    return (size_t)fp_high_bits(~word | word << 1);
}

FP_INLINE size_t fp_count_chars(const uint8_t *text, size_t size, uint8_t *largest) {
    size_t count = 0;
    uint8_t seen = 0;
    for (size_t i = 0; i < size; i++) count += !fp_is_tail(text[i]), seen = text[i] > seen ? text[i] : seen;
    *largest = seen;
    return count;
}

FP_INLINE uint32_t fp_get_char(const uint8_t *chars, size_t width) {
    return width == 1 ? *chars : width == 2 ? fp_load16(chars) : fp_load32(chars);
}

/* Macros, so that they work in the type of their argument: a compiler then makes vectors with lanes that narrow.
 * The `+ 0` keeps it from warning that a narrow type is never so large. */
#define FP_TAILS_OF(code) (((code) > 0x7f) + ((code) + 0 > 0x7ff) + ((code) + 0 > 0xffff))
#define FP_IS_SURROGATE(code) (((code) & ~0x7ff) == 0xd800)

FP_INLINE void fp_set_char(uint8_t *chars, uint32_t code, size_t width) {
    if (width == 1) *chars = (uint8_t)code;
    else if (width == 2) fp_store16(chars, (uint16_t)code);
    else fp_store32(chars, code);
}

/* Tails at the start are passed over: they belong to a character that is done. */
FP_INLINE void fp_decode_chars(const uint8_t *text, const uint8_t *end, uint8_t *chars, size_t count, size_t width) {
    while (text < end && fp_is_tail(*text)) text++;
    for (; text < end && count > 0; count--, chars += width) {
        uint32_t code = *text & fp_lead_bits[*text >> 4];
        while (++text < end && fp_is_tail(*text)) code = code << 6 | (*text & 0x3f);
        fp_set_char(chars, code, width);
    }
}

FP_INLINE void fp_encode_chars(const uint8_t *chars, size_t count, size_t width, uint8_t *text, const uint8_t *end) {
    for (; count > 0; count--, chars += width) {
        const uint32_t code = fp_get_char(chars, width);
        int tails = FP_TAILS_OF(code);
        if (end - text <= tails) return;
        *text++ = (uint8_t)(tails ? 0xff80u >> tails | code >> 6 * tails : code);
        while (tails--) *text++ = (uint8_t)(0x80 | (code >> 6 * tails & 0x3f));
    }
}

#endif
