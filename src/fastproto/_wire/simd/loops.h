/* The loops of a kernel, and all its bounds checks. An instruction set's header includes this file after it defines:
 *
 *   K(name)        its prefix for names
 *   K_TARGET       the attribute that lets a function use its instructions
 *   K_SHUFFLES     1 if it has `decode_short`, 0 if it has `decode_block`
 *
 * and these functions, with that prefix:
 *
 *   popcount, squeeze, spread   see scalar.h for the last two
 *   mask16, mask64              the mask of that many bytes
 *   widen, narrow               decode and encode 16 one-byte varints
 *   decode_short                decodes the short varints that start in 8 bytes; reads 16 bytes, writes 8 values
 *   decode_block                the same for 64 bytes; reads 68 bytes, writes up to 8 values too many
 *   decode_listed               decodes 8 varints of any size; reads 16 bytes at each offset
 *   encode_short                encodes 8 values and returns their size, or 0 unless all are short; writes 32 bytes
 *   measure_eights              for a count that is a multiple of 8
 *
 * Only `widen` and `narrow` are given FP_FORM_BOOL. No loop trusts the caller's count or size to match the data, so
 * memory that another thread changes meanwhile gives wrong values and nothing worse. */

/* The mask of the bytes from `at` on, up to 64 of them. Needs `at < size` and `size >= 8`. */
FP_INLINE K_TARGET uint64_t K(mask_from)(const uint8_t *wire, size_t size, size_t at) {
    if (size >= 64) {
        size_t from = fp_min(at, size - 64);
        return K(mask64)(wire + from) >> (at - from);
    }
    if (size < 16) return (fp_mask8(wire) | (fp_mask8(wire + size - 8) << (size - 8))) >> at;
    uint64_t mask = K(mask16)(wire) | (K(mask16)(wire + size - 16) << (size - 16));
    if (size > 32) mask |= (K(mask16)(wire + 16) << 16) | (K(mask16)(wire + size - 32) << (size - 32));
    return mask >> at;
}

static FP_NOINLINE K_TARGET ptrdiff_t K(count_many)(const uint8_t *wire, size_t size) {
    size_t at = 0, continued = 0;
    uint64_t overlong = 0;
    while (size - at > 64 && K(mask64)(wire + at) == 0) at += 64;
    /* Windows overlap by nine bytes, so that any ten in a row lie within one of them. */
    for (; size - at > 64; at += 55) {
        uint64_t mask = K(mask64)(wire + at);
        overlong |= fp_overlong(mask);
        continued += K(popcount)(mask << 9);
    }
    uint64_t mask = K(mask_from)(wire, size, at);
    return overlong | fp_overlong(mask) ? -1 : (ptrdiff_t)(size - continued - K(popcount)(mask));
}

static K_TARGET ptrdiff_t K(count)(const uint8_t *wire, size_t size) {
    if (size == 0) return 0;
    if (wire[size - 1] >= 0x80) return -1;
    if (size <= 8) return fp_count_few(wire, size);
    if (size > 16) return K(count_many)(wire, size);
    uint64_t mask = fp_mask8(wire) | (fp_mask8(wire + size - 8) << (size - 8));
    return fp_overlong(mask) ? -1 : (ptrdiff_t)(size - K(popcount)(mask));
}

static K_TARGET size_t K(recount)(const uint8_t *wire, size_t size) {
    if (size <= 8) return (size_t)K(count)(wire, size);
    size_t at = 0, continued = 0;
    for (; size - at > 64; at += 64) continued += K(popcount)(K(mask64)(wire + at));
    return size - continued - K(popcount)(K(mask_from)(wire, size, at));
}

/* The varint at `at`, with no branch and no read past the end. Needs `size >= 8`. */
FP_INLINE K_TARGET uint64_t K(take)(const uint8_t *wire, size_t size, size_t at, int is_short, fp_form form) {
    size_t from = fp_min(at, size - 8);
    uint64_t word = fp_load64(wire + from) >> (8 * (at - from));
    uint64_t ends = ~word & FP_EACH_BYTE(0x80), number = K(squeeze)(word & (ends - 1));
    if (is_short || fp_width(form) == 4) return number;
    from = fp_min(at + 8, size - 2);
    uint64_t pair = (uint64_t)fp_load16(wire + from) >> (from == at + 8 ? 0 : 8);
    return number | (fp_top_bits(pair) & (0 - (uint64_t)(ends == 0)));
}

/* Lists where varints start in the next `span` bytes, a multiple of 64 up to 256. Returns how many do. */
FP_INLINE K_TARGET size_t K(list_starts)(const uint8_t *wire, size_t span, uint8_t offsets[256]) {
    size_t found = 0;
    uint64_t carry = 1, base = 0;
    for (size_t at = 0; at < span; at += 64) {
        uint64_t ends = ~K(mask64)(wire + at), starts = (ends << 1) | carry;
        carry = ends >> 63;
        FP_UNROLL
        for (int i = 0; i < 8; i++, starts >>= 8, base += FP_EACH_BYTE(8)) {
            fp_store64(offsets + found, fp_tables.offsets[starts & 0xff] + base);
            found += fp_tables.starts[starts & 0xff];
        }
    }
    return found;
}

/* Each round begins at the start of a varint, and picks a method from the next 64 bytes. Needs `size >= 8`. */
FP_INLINE K_TARGET void K(decode_mixed)(const uint8_t *wire, size_t size, uint8_t *values, size_t count, fp_form form) {
    const size_t width = fp_width(form);
    for (size_t at = 0; at < size;) {
        const uint8_t *block = wire + at;
        const size_t left = size - at;
        const uint64_t mask = K(mask_from)(wire, size, at);
        const int is_short = fp_all_short(mask);

        if (mask == 0 && left >= 64 && count >= 64) {
            for (size_t i = 0; i < 64; i += 16) K(widen)(block + i, values + i * width, form);
            at += 64, values += 64 * width, count -= 64;
            continue;
        }
        if (!is_short && left >= 128 + 16) {
            uint8_t offsets[256];
            /* The last start that is listed stays for the next round, which needs its offset. */
            size_t taken = K(list_starts)(block, fp_min((left - 16) & ~(size_t)63, 256), offsets) - 1;
            taken &= ~(size_t)7;
            if (taken == 0 || taken > count) return;
            for (size_t i = 0; i < taken; i += 8) K(decode_listed)(block, offsets + i, values + i * width, form);
            at += offsets[taken], values += taken * width, count -= taken;
            continue;
        }

        const uint64_t ends = ~mask & (UINT64_MAX >> (64 - fp_min(left, 64)));
        if (ends == 0) return;
        const int last = fp_highest_bit(ends);
        uint64_t starts = ((ends << 1) | 1) & (UINT64_MAX >> (63 - last));
        size_t found = K(popcount)(ends), from = at;
        if (found > count) return;
        at += (size_t)last + 1;
#if K_SHUFFLES
        if (is_short && left >= 64 + 8 && count >= found + 8) {
            FP_UNROLL
            for (int i = 0; i < 64; i += 8, starts >>= 8) {
                K(decode_short)(block + i, starts & 0xff, values, form);
                values += fp_tables.starts[starts & 0xff] * width;
            }
            count -= found;
            continue;
        }
        for (; is_short && starts && size - from >= 16 && count >= 8; from += 8, starts >>= 8) {
            size_t taken = fp_tables.starts[starts & 0xff];
            K(decode_short)(wire + from, starts & 0xff, values, form);
            values += taken * width, count -= taken, found -= taken;
        }
#else
        if (is_short && left >= 64 + 4 && count >= found + 8) {
            K(decode_block)(block, starts, found, values, form);
            values += found * width, count -= found;
            continue;
        }
#endif
        count -= found;
        for (; starts; starts &= starts - 1, values += width)
            fp_set(values, K(take)(wire, size, from + (size_t)fp_lowest_bit(starts), is_short, form), form);
    }
}

FP_INLINE K_TARGET void K(decode_as)(const uint8_t *wire, size_t size, uint8_t *values, size_t count, fp_form form) {
    if (size == count) {
        for (size_t i = 0; i < count - 16; i += 16) K(widen)(wire + i, values + i * fp_width(form), form);
        K(widen)(wire + count - 16, values + (count - 16) * fp_width(form), form);
    } else if (form == FP_FORM_BOOL) {
        fp_decode_bytewise(wire, size, values, count, form);
    } else {
        K(decode_mixed)(wire, size, values, count, form);
    }
}

/* Apart from its caller, so that a tiny run does not pay for this one's stack frame. */
static FP_NOINLINE K_TARGET void K(decode_many)(const uint8_t *wire, size_t size, void *values, size_t count,
                                                fp_form form) {
#define STEP(FORM) K(decode_as)(wire, size, values, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

static K_TARGET void K(decode)(const uint8_t *wire, size_t size, void *values, size_t count, fp_form form) {
    if (size >= (size == count ? 16u : 8u)) {
        K(decode_many)(wire, size, values, count, form);
        return;
    }
#define STEP(FORM) fp_decode_bytewise(wire, size, values, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

FP_INLINE K_TARGET size_t K(measure_each)(const uint8_t *values, size_t from, size_t count, fp_form form) {
    size_t size = 0;
    for (size_t i = from; i < count; i++)
        size += fp_tables.size[fp_highest_bit(fp_get(values + i * fp_width(form), form) | 1)];
    return size;
}

static FP_NOINLINE K_TARGET size_t K(measure_many)(const void *values, size_t count, fp_form form) {
    const size_t most = count & ~(size_t)7;
    if (form == FP_FORM_BOOL) return count;
#define STEP(FORM) return K(measure_eights)(values, most, FORM) + K(measure_each)(values, most, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

static K_TARGET size_t K(measure)(const void *values, size_t count, fp_form form) {
    if (count >= 8) return K(measure_many)(values, count, form);
#define STEP(FORM) return K(measure_each)(values, 0, count, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

/* Writes ten bytes with no branch, and returns how many of them are the varint. */
FP_INLINE K_TARGET size_t K(put)(uint8_t *wire, uint64_t number) {
    size_t bit = (size_t)fp_highest_bit(number | 1);
    fp_store64(wire, K(spread)(number) | fp_tables.flags[bit]);
    /* Bit 63 falls on the ninth byte's continuation bit, and a tenth byte is always 1. */
    fp_store16(wire + 8, (uint16_t)((number >> 56) | 0x100));
    return fp_tables.size[bit];
}

FP_INLINE K_TARGET void K(encode_mixed)(const uint8_t *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    const size_t width = fp_width(form);
    size_t at = 0;
    for (; count >= 8 && size - at >= 32; count -= 8, values += 8 * width) {
        size_t written = K(encode_short)(values, wire + at, form);
        at += written;
        if (written) continue;
        if (size - at < 8 * FP_MAX_VARINT) break;
        FP_UNROLL
        for (size_t i = 0; i < 8; i++) at += K(put)(wire + at, fp_get(values + i * width, form));
    }
    for (; count > 0 && size - at >= FP_MAX_VARINT; count--, values += width)
        at += K(put)(wire + at, fp_get(values, form));

    uint8_t tail[2 * FP_MAX_VARINT];
    size_t filled = 0;
    for (; count > 0 && filled < FP_MAX_VARINT; count--, values += width)
        filled += K(put)(tail + filled, fp_get(values, form));
    fp_copy_few(wire + at, tail, fp_min(filled, size - at));
}

FP_INLINE K_TARGET void K(encode_as)(const uint8_t *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    if (size == count) {
        for (size_t i = 0; i < count - 16; i += 16) K(narrow)(values + i * fp_width(form), wire + i, form);
        K(narrow)(values + (count - 16) * fp_width(form), wire + count - 16, form);
    } else if (form != FP_FORM_BOOL) {
        K(encode_mixed)(values, count, wire, size, form);
    }
}

static FP_NOINLINE K_TARGET void K(encode_many)(const void *values, size_t count, uint8_t *wire, size_t size,
                                                fp_form form) {
#define STEP(FORM) K(encode_as)(values, count, wire, size, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

static K_TARGET void K(encode)(const void *values, size_t count, uint8_t *wire, size_t size, fp_form form) {
    if (size >= (size == count ? 16u : 8u)) {
        K(encode_many)(values, count, wire, size, form);
        return;
    }
#define STEP(FORM) fp_encode_bytewise(values, count, wire, size, FORM)
    FP_SPECIALIZE(form, STEP)
#undef STEP
}

#undef K
#undef K_TARGET
#undef K_SHUFFLES
