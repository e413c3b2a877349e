/* The kernels' look-up tables, filled before any kernel is handed out. */
#ifndef FP_TABLES_H
#define FP_TABLES_H

#include "scalar.h"
#include "utf8.h"

static struct {
    /* By eight bits that mark where varints start. */
    uint8_t pick[256][32]; /* a shuffle that puts the four bytes from each start in a lane */
    uint64_t offsets[256]; /* the starts' offsets, one a byte */
    uint8_t starts[256];   /* how many there are */
    /* By the sizes of four short varints: two bits each, the Gray code of the size less one. */
    uint8_t join[256][16]; /* a shuffle that drops the unused bytes of four lanes */
    uint8_t joined[256];   /* the bytes that are left */
    /* By the highest set bit of a number. */
    uint64_t flags[64]; /* the continuation bits of its first eight bytes */
    uint8_t size[64];   /* the bytes of its varint */
    uint8_t flagged_bits[64]; /* eight for each of those bytes but the last */
    uint8_t utf8_size[64];    /* the bytes of the character that has it as its code point */
    /* Permutations of 64 bytes. */
    uint8_t ramp[64];     /* 0, 1, 2 ... */
    uint8_t quarters[64]; /* each of the first 16 bytes, four times */
    uint8_t tens[64];     /* six times: a word of one vector, then the first two bytes of that word of another */
} fp_tables;

static void fp_fill_tables(void) {
    for (int key = 0; key < 256; key++) {
        int starts = 0, joined = 0;
        for (int offset = 0; offset < 8; offset++) {
            if (!((key >> offset) & 1)) continue;
            for (int i = 0; i < 4; i++) fp_tables.pick[key][4 * starts + i] = (uint8_t)(offset + i);
            fp_tables.offsets[key] |= (uint64_t)offset << (8 * starts++);
        }
        for (int lane = 0; lane < 4; lane++) {
            int gray = (key >> (2 * lane)) & 3;
            for (int i = 0; i <= (gray ^ (gray >> 1)); i++) fp_tables.join[key][joined++] = (uint8_t)(4 * lane + i);
        }
        fp_tables.starts[key] = (uint8_t)starts;
        fp_tables.joined[key] = (uint8_t)joined;
    }
    for (int bit = 0; bit < 64; bit++) {
        fp_tables.size[bit] = (uint8_t)(bit / 7 + 1);
        for (int i = 0; i < bit / 7 && i < 8; i++) fp_tables.flags[bit] |= UINT64_C(0x80) << (8 * i);
        fp_tables.flagged_bits[bit] = (uint8_t)(bit / 7 * 8);
        fp_tables.utf8_size[bit] = (uint8_t)(1 + FP_TAILS_OF(UINT64_C(1) << bit));
    }
    for (int i = 0; i < 64; i++) {
        fp_tables.ramp[i] = (uint8_t)i;
        fp_tables.quarters[i] = (uint8_t)(i / 4);
        /* The last four are spare, and get a byte that is zero. */
        fp_tables.tens[i] = (uint8_t)(i >= 60 ? 127 : i / 10 * 8 + (i % 10 < 8 ? i % 10 : 64 + i % 10 - 8));
    }
}

#endif
