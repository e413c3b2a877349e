/* The kernels for packed varints and for UTF-8: one table of functions for each instruction set.
 *
 * No function reads or writes a byte outside the ranges that it is given, and none needs
 * aligned pointers, the GIL or a count above zero. */
#ifndef FP_KERNEL_H
#define FP_KERNEL_H

#include "../compiler.h"

/* How an array element relates to its varint. */
typedef enum {
    FP_FORM_INT32,  /* 4 bytes, sign-extended to 64 bits on the wire; also enums */
    FP_FORM_UINT32, /* 4 bytes */
    FP_FORM_SINT32, /* 4 bytes, zigzag of the low 32 bits */
    FP_FORM_INT64,  /* 8 bytes; also uint64 */
    FP_FORM_SINT64, /* 8 bytes, zigzag */
    FP_FORM_BOOL    /* 1 byte, 0 or 1; any varint but zero reads as 1 */
} fp_form;

typedef struct {
    /* The offset of the first character that is not valid UTF-8, or `size`. */
    size_t (*valid_prefix)(const uint8_t *text, size_t size);
    /* The rest are NULL where they would not beat plain loops. `chars` are code points of `width` bytes: 1, 2 or 4.
     * This one needs valid text. It counts the characters, and finds the largest byte. */
    size_t (*count)(const uint8_t *text, size_t size, uint8_t *largest);
    /* Needs the result of `count` for the same bytes, and a width that holds every character. */
    void (*decode)(const uint8_t *text, size_t size, void *chars, size_t count, size_t width);
    /* The bytes that `encode` writes, or -1 if there is a surrogate. */
    ptrdiff_t (*measure)(const void *chars, size_t count, size_t width);
    /* Needs the result of `measure` for the same characters. */
    void (*encode)(const void *chars, size_t count, size_t width, uint8_t *text, size_t size);
} fp_text_loops;

typedef struct {
    const char *name;
    /* The number of varints, or -1 if the last is cut off or any is longer than ten bytes. */
    ptrdiff_t (*count)(const uint8_t *wire, size_t size);
    /* The same with no checks, for bytes that `count` has accepted. */
    size_t (*recount)(const uint8_t *wire, size_t size);
    /* Needs the result of `count` for the same bytes. Bits past the 64th are dropped. */
    void (*decode)(const uint8_t *wire, size_t size, void *values, size_t count, fp_form form);
    /* The bytes that `encode` writes. */
    size_t (*measure)(const void *values, size_t count, fp_form form);
    /* Needs the result of `measure` for the same values. */
    void (*encode)(const void *values, size_t count, uint8_t *wire, size_t size, fp_form form);
    const fp_text_loops *text;
} fp_kernel;

/* The kernel of that name, or NULL if it is unknown or this CPU cannot run it.
 * A NULL name gives the best one for this CPU.
 * The first call of this or the next function fills tables, so no other call may run beside it. */
const fp_kernel *fp_find_kernel(const char *name);

/* The `index`-th kernel that this CPU can run, or NULL past the last. */
const fp_kernel *fp_usable_kernel(int index);

#endif
