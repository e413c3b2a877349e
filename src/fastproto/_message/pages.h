/* A hint to the operating system. Nothing here needs Python. */
#ifndef FP_PAGES_H
#define FP_PAGES_H

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "compiler.h"

/* Fresh memory that is about to be filled. In small pages, its faults take several times as long as the copy. */
FP_INLINE void fp_ask_for_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t before = -(uintptr_t)memory & 4095;
    if (size >= 4 << 20) madvise((char *)memory + before, size - before, MADV_HUGEPAGE); /* a hint: it may fail */
#endif
}

#endif
