/* The kernel for 64-bit Arm, where every CPU has NEON. loops.h and utf8_loops.h say what each function does. */
#ifndef FP_NEON_H
#define FP_NEON_H

#include <arm_neon.h>

#include "tables.h"

#define K(name) neon_##name
#define K_TARGET
#define K_SHUFFLES 1
#define neon_squeeze fp_squeeze
#define neon_spread fp_spread

FP_INLINE size_t neon_popcount(uint64_t x) { return vaddv_u8(vcnt_u8(vcreate_u8(x))); }

/* Each byte of all ones as its bit in a mask of eight. */
FP_INLINE uint8x16_t neon_weights(uint8x16_t chosen) {
    return vandq_u8(chosen, vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201))));
}

/* The weights of the bytes that, as signed ones, are below `limit`. */
FP_INLINE uint8x16_t neon_below(const uint8_t *wire, int8_t limit) {
    return neon_weights(vcltq_s8(vreinterpretq_s8_u8(vld1q_u8(wire)), vdupq_n_s8(limit)));
}

FP_INLINE uint64_t neon_mask16(const uint8_t *wire) {
    uint8x16_t x = neon_below(wire, 0);
    return vaddv_u8(vget_low_u8(x)) | ((uint64_t)vaddv_u8(vget_high_u8(x)) << 8);
}

FP_INLINE uint64_t neon_below64(const uint8_t *wire, int8_t limit) {
    uint8x16_t x = vpaddq_u8(vpaddq_u8(neon_below(wire, limit), neon_below(wire + 16, limit)),
                             vpaddq_u8(neon_below(wire + 32, limit), neon_below(wire + 48, limit)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(x, x)), 0);
}

FP_INLINE uint64_t neon_mask64(const uint8_t *wire) { return neon_below64(wire, 0); }

/* 16 bytes of elements as their numbers on the wire; a 64-bit number takes two lanes. */
FP_INLINE uint32x4_t neon_get(const uint8_t *values, fp_form form) {
    uint32x4_t x = vreinterpretq_u32_u8(vld1q_u8(values));
    if (form == FP_FORM_SINT32) return veorq_u32(vaddq_u32(x, x), vtstq_u32(x, vdupq_n_u32(0x80000000u)));
    if (form != FP_FORM_SINT64) return x;
    uint64x2_t wide = vreinterpretq_u64_u32(x);
    return vreinterpretq_u32_u64(veorq_u64(vaddq_u64(wide, wide), vtstq_u64(wide, vdupq_n_u64(UINT64_C(1) << 63))));
}

FP_INLINE void neon_set_two(uint8_t *values, uint64x2_t x, fp_form form) {
    if (fp_is_zigzag(form)) x = veorq_u64(vshrq_n_u64(x, 1), vtstq_u64(x, vdupq_n_u64(1)));
    vst1q_u8(values, vreinterpretq_u8_u64(x));
}

FP_INLINE void neon_set_four(uint8_t *values, uint32x4_t x, fp_form form) {
    if (fp_width(form) == 8) {
        neon_set_two(values, vmovl_u32(vget_low_u32(x)), form);
        neon_set_two(values + 16, vmovl_high_u32(x), form);
        return;
    }
    if (fp_is_zigzag(form)) x = veorq_u32(vshrq_n_u32(x, 1), vtstq_u32(x, vdupq_n_u32(1)));
    vst1q_u8(values, vreinterpretq_u8_u32(x));
}

/* The low 32 bits of four numbers; the bits above go to `high`. */
FP_INLINE uint32x4_t neon_get_four(const uint8_t *values, uint32x4_t *high, fp_form form) {
    uint32x4_t x = neon_get(values, form);
    if (fp_width(form) == 4) {
        *high = form == FP_FORM_INT32 ? vtstq_u32(x, vdupq_n_u32(0x80000000u)) : vdupq_n_u32(0);
        return x;
    }
    uint32x4_t more = neon_get(values + 16, form);
    *high = vuzp2q_u32(x, more);
    return vuzp1q_u32(x, more);
}

FP_INLINE void neon_widen(const uint8_t *wire, uint8_t *values, fp_form form) {
    if (form == FP_FORM_BOOL) {
        vst1q_u8(values, vminq_u8(vld1q_u8(wire), vdupq_n_u8(1)));
        return;
    }
    FP_UNROLL
    for (size_t i = 0; i < 16; i += 8) {
        uint16x8_t x = vmovl_u8(vld1_u8(wire + i));
        neon_set_four(values + i * fp_width(form), vmovl_u16(vget_low_u16(x)), form);
        neon_set_four(values + (i + 4) * fp_width(form), vmovl_high_u16(x), form);
    }
}

FP_INLINE void neon_narrow(const uint8_t *values, uint8_t *wire, fp_form form) {
    if (form == FP_FORM_BOOL) {
        vst1q_u8(wire, vminq_u8(vld1q_u8(values), vdupq_n_u8(1)));
        return;
    }
    FP_UNROLL
    for (size_t i = 0; i < 16; i += 8) {
        uint32x4_t high, a = neon_get_four(values + i * fp_width(form), &high, form);
        uint32x4_t b = neon_get_four(values + (i + 4) * fp_width(form), &high, form);
        vst1_u8(wire + i, vmovn_u16(vuzp1q_u16(vreinterpretq_u16_u32(a), vreinterpretq_u16_u32(b))));
    }
}

FP_INLINE uint32x4_t neon_ends(uint32x4_t bytes) { return vbicq_u32(vdupq_n_u32(0x80808080u), bytes); }

/* Joins the four groups of seven bits in each lane, as far as `keep` covers them. */
FP_INLINE uint32x4_t neon_squeeze_lanes(uint32x4_t bytes, uint32x4_t keep) {
    uint16x8_t pairs = vreinterpretq_u16_u32(vandq_u32(vandq_u32(bytes, vdupq_n_u32(0x7f7f7f7f)), keep));
    uint32x4_t x = vreinterpretq_u32_u16(vsliq_n_u16(pairs, vshrq_n_u16(pairs, 8), 7));
    return vsliq_n_u32(x, vshrq_n_u32(x, 16), 14);
}

FP_INLINE void neon_decode_short(const uint8_t *wire, size_t starts, uint8_t *values, fp_form form) {
    const uint8x16_t bytes = vld1q_u8(wire);
    FP_UNROLL
    for (size_t i = 0; i < 8; i += 4) {
        uint32x4_t x = vreinterpretq_u32_u8(vqtbl1q_u8(bytes, vld1q_u8(fp_tables.pick[starts] + 4 * i)));
        x = neon_squeeze_lanes(x, vsubq_u32(neon_ends(x), vdupq_n_u32(1)));
        neon_set_four(values + i * fp_width(form), x, form);
    }
}

FP_INLINE void neon_decode_listed(const uint8_t *wire, const uint8_t *offsets, uint8_t *values, fp_form form) {
#define VARINT(index) vreinterpretq_u64_u8(vld1q_u8(wire + offsets[index]))
#define HEADS(index) vreinterpretq_u32_u64(vzip1q_u64(VARINT(index), VARINT((index) + 1)))
    if (fp_width(form) == 4) {
        FP_UNROLL
        for (size_t i = 0; i < 8; i += 4) {
            uint32x4_t a = HEADS(i), b = HEADS(i + 2), head = vuzp1q_u32(a, b), ends = neon_ends(head);
            uint32x4_t x = neon_squeeze_lanes(head, vsubq_u32(ends, vdupq_n_u32(1)));
            neon_set_four(values + 4 * i, vsliq_n_u32(x, vandq_u32(vuzp2q_u32(a, b), vceqzq_u32(ends)), 28), form);
        }
        return;
    }
    FP_UNROLL
    for (size_t i = 0; i < 8; i += 2) {
        uint32x4_t head = HEADS(i);
        uint64x2_t rest = vzip2q_u64(VARINT(i), VARINT(i + 1)), ends = vreinterpretq_u64_u32(neon_ends(head));
        uint32x4_t keep = vreinterpretq_u32_u64(vsubq_u64(ends, vdupq_n_u64(1)));
        uint64x2_t x = vreinterpretq_u64_u32(neon_squeeze_lanes(head, keep));
        x = vsliq_n_u64(x, vshrq_n_u64(x, 32), 28);
        /* As `fp_top_bits`. */
        rest = vandq_u64(rest, vorrq_u64(vshrq_n_u64(rest, 1), vdupq_n_u64(0x7f)));
        neon_set_two(values + 8 * i, vsliq_n_u64(x, vandq_u64(rest, vceqzq_u64(ends)), 56), form);
    }
#undef HEADS
#undef VARINT
}

/* The bytes beyond the first for numbers whose highest bit is `top`: 37/256 is a seventh, near enough up to 63. */
FP_INLINE uint32x4_t neon_extra_bytes(uint32x4_t top) { return vshrq_n_u32(vmulq_n_u32(top, 37), 8); }

FP_INLINE uint32x4_t neon_highest_bits(uint32x4_t x) { return vqsubq_u32(vdupq_n_u32(31), vclzq_u32(x)); }

/* Closes up lanes that use one byte and `extra` more. Writes 16 bytes, and returns how many of them are used. */
FP_INLINE size_t neon_join(uint8_t *wire, uint32x4_t x, uint32x4_t extra) {
    static const uint32_t key_weights[4] = {1, 4, 16, 64};
    size_t key = vaddvq_u32(vmulq_u32(veorq_u32(extra, vshrq_n_u32(extra, 1)), vld1q_u32(key_weights)));
    vst1q_u8(wire, vqtbl1q_u8(vreinterpretq_u8_u32(x), vld1q_u8(fp_tables.join[key])));
    return fp_tables.joined[key];
}

FP_INLINE size_t neon_encode_four(uint32x4_t x, uint8_t *wire) {
    uint32x4_t extra = neon_extra_bytes(neon_highest_bits(x));
    uint32x4_t flags = vdupq_n_u32(0x80808080u);
    flags = vbicq_u32(flags, vshlq_u32(flags, vreinterpretq_s32_u32(vshlq_n_u32(extra, 3))));

    x = vsliq_n_u32(vandq_u32(x, vdupq_n_u32(0x3fff)), vshrq_n_u32(x, 14), 16);
    x = vorrq_u32(vaddq_u32(x, vandq_u32(x, vdupq_n_u32(0x3f803f80))), flags);
    return neon_join(wire, x, extra);
}

FP_INLINE size_t neon_encode_short(const uint8_t *values, uint8_t *wire, fp_form form) {
    uint32x4_t a_high, a = neon_get_four(values, &a_high, form);
    uint32x4_t b_high, b = neon_get_four(values + 4 * fp_width(form), &b_high, form);
    if (vmaxvq_u32(vorrq_u32(vshrq_n_u32(vorrq_u32(a, b), 28), vorrq_u32(a_high, b_high)))) return 0;
    size_t split = neon_encode_four(a, wire);
    return split + neon_encode_four(b, wire + split);
}

FP_INLINE size_t neon_measure_eights(const uint8_t *values, size_t count, fp_form form) {
    const uint8_t *end = values + count * fp_width(form);
    const uint64_t above = fp_width(form) == 8 ? ~UINT64_C(0x7f) : ~UINT64_C(0x0000007f0000007f);
    for (; end - values >= 64; values += 64) {
        uint32x4_t any = vorrq_u32(neon_get(values, form), neon_get(values + 16, form));
        any = vorrq_u32(any, vorrq_u32(neon_get(values + 32, form), neon_get(values + 48, form)));
        if (vmaxvq_u32(vandq_u32(any, vreinterpretq_u32_u64(vdupq_n_u64(above))))) break;
    }
    uint64x2_t sums = vdupq_n_u64(0);
    for (; values < end; values += 4 * fp_width(form)) {
        uint32x4_t high, low = neon_get_four(values, &high, form);
        uint32x4_t top = vsubq_u32(vdupq_n_u32(63), vclzq_u32(high));
        top = vbslq_u32(vceqzq_u32(high), neon_highest_bits(low), top);
        sums = vpadalq_u32(sums, neon_extra_bytes(top));
    }
    return count + (size_t)vaddvq_u64(sums);
}

typedef uint8x16_t neon_bytes;
#define neon_load vld1q_u8
#define neon_store vst1q_u8
#define neon_splat vdupq_n_u8
#define neon_both vandq_u8
#define neon_either vorrq_u8
#define neon_unlike veorq_u8
#define neon_excess vqsubq_u8
#define neon_larger vmaxq_u8

FP_INLINE uint8x16_t neon_high_nibbles(uint8x16_t x) { return vshrq_n_u8(x, 4); }
FP_INLINE uint8x16_t neon_look_up(const uint8_t *table, uint8x16_t at) { return vqtbl1q_u8(vld1q_u8(table), at); }

/* As signed bytes, the tails are the lowest: -128 to -65. */
FP_INLINE uint64_t neon_lead_mask64(const uint8_t *text) { return ~neon_below64(text, -64); }

/* Each lane is decoded as if its character had four bytes, and then the bits of those that it lacks are shifted out. */
FP_INLINE uint32x4_t neon_four_chars(const uint8_t *text, const uint8_t *pick) {
    const uint8x16_t bytes = neon_look_up(text, vld1q_u8(pick));
    /* An index past the table looks up a zero. */
    const uint8x16_t lead = vorrq_u8(neon_high_nibbles(bytes), vreinterpretq_u8_u32(vdupq_n_u32(0xffffff00u)));
    const uint8x16_t bits = vorrq_u8(neon_look_up(fp_lead_bits, lead), vreinterpretq_u8_u32(vdupq_n_u32(0x3f3f3f00)));
    const uint16x8_t pairs = vreinterpretq_u16_u8(vrev32q_u8(vandq_u8(bytes, bits)));
    uint32x4_t x = vreinterpretq_u32_u16(vsliq_n_u16(pairs, vshrq_n_u16(pairs, 8), 6));
    x = vsliq_n_u32(x, vshrq_n_u32(x, 16), 12);
    return vshlq_u32(x, vnegq_s32(vreinterpretq_s32_u8(neon_look_up(fp_lead_shift, lead))));
}

FP_INLINE void neon_decode_chars(const uint8_t *text, size_t leads, uint8_t *chars, size_t width) {
    const uint32x4_t a = neon_four_chars(text, fp_tables.pick[leads]);
    const uint32x4_t b = neon_four_chars(text, fp_tables.pick[leads] + 16);
    const uint16x8_t halves = vuzp1q_u16(vreinterpretq_u16_u32(a), vreinterpretq_u16_u32(b));
    if (width == 4) vst1q_u8(chars, vreinterpretq_u8_u32(a)), vst1q_u8(chars + 16, vreinterpretq_u8_u32(b));
    else if (width == 2) vst1q_u8(chars, vreinterpretq_u8_u16(halves));
    else vst1_u8(chars, vmovn_u16(halves));
}

/* Each lane is cut into four groups of six bits, as if its character had four bytes; those that it lacks are then
 * shifted out. */
FP_INLINE size_t neon_encode_four_chars(uint32x4_t code, uint8_t *text) {
    const uint32x4_t two = vcgtq_u32(code, vdupq_n_u32(0x7f)), three = vcgtq_u32(code, vdupq_n_u32(0x7ff));
    const uint32x4_t four = vcgtq_u32(code, vdupq_n_u32(0xffff));
    const uint32x4_t tails = vsubq_u32(vdupq_n_u32(0), vaddq_u32(vaddq_u32(two, three), four));
    const uint16x8_t pairs = vreinterpretq_u16_u32(vsliq_n_u32(vshrq_n_u32(code, 12), code, 16));
    uint32x4_t x = vreinterpretq_u32_u16(vsliq_n_u16(vshrq_n_u16(pairs, 6), pairs, 8));
    x = vorrq_u32(vandq_u32(x, vdupq_n_u32(0x3f3f3f3f)), vdupq_n_u32(0x80808080u));
    const int32x4_t lacking = vreinterpretq_s32_u32(vsubq_u32(vdupq_n_u32(3), tails));
    const uint32x4_t lead = vandq_u32(vshlq_u32(vdupq_n_u32(0xf0), lacking), vdupq_n_u32(0xff));
    x = vorrq_u32(vshlq_u32(x, vmulq_n_s32(lacking, -8)), lead);
    return neon_join(text, vbslq_u32(two, x, code), tails);
}

FP_INLINE size_t neon_encode_chars(const uint8_t *chars, size_t width, uint8_t *text) {
    const uint16x8_t halves = width == 1 ? vmovl_u8(vld1_u8(chars)) : vreinterpretq_u16_u8(vld1q_u8(chars));
    const uint32x4_t a = width == 4 ? vreinterpretq_u32_u16(halves) : vmovl_u16(vget_low_u16(halves));
    const uint32x4_t b = width == 4 ? vreinterpretq_u32_u8(vld1q_u8(chars + 16)) : vmovl_high_u16(halves);
    const size_t split = neon_encode_four_chars(a, text);
    return split + neon_encode_four_chars(b, text + split);
}

#include "utf8_loops.h"

#include "loops.h"

static const fp_kernel neon_kernel = {
    "neon", neon_count, neon_recount, neon_decode, neon_measure, neon_encode, &neon_text,
};

#endif
