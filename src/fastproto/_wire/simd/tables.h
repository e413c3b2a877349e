/* The kernels' look-up tables, filled before any kernel is handed out. */
#ifndef FP_TABLES_H
#define FP_TABLES_H

#include "scalar.h"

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
    }
}

#endif
