/* Chooses among the kernels that this build holds. */
#include "kernel.h"

#include "portable.h"

/* Before version 19, clang-cl hides the intrinsics that the command line does not enable. */
#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC) && \
    !(defined(_MSC_VER) && defined(__clang__) && __clang_major__ < 19)
#define FP_X86
#include "avx2.h"
#include "avx512.h"
#include "x86.h"
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FP_NEON
#include "neon.h"
#endif

static const fp_kernel *usable[3], *best;
static int usable_count;

/* CPUID traps in a virtual machine, so it is asked only once. */
static void set_up(void) {
    if (best) return;
    fp_fill_tables();
    fp_fill_utf8();
    best = usable[usable_count++] = &portable_kernel;
#if defined(FP_X86)
    fp_x86 cpu = fp_ask_cpu();
    if (fp_runs_avx2(&cpu)) best = usable[usable_count++] = &avx2_kernel;
    if (fp_runs_avx2(&cpu) && fp_has_slow_pext(&cpu)) { /* The loops over text do not use it. */
        static fp_kernel mixed;
        mixed = portable_kernel, mixed.text = &avx2_text;
        best = &mixed;
    }
    if (fp_runs_avx512(&cpu)) best = usable[usable_count++] = &avx512_kernel;
#elif defined(FP_NEON)
    best = usable[usable_count++] = &neon_kernel;
#endif
}

const fp_kernel *fp_usable_kernel(int index) {
    set_up();
    return index >= 0 && index < usable_count ? usable[index] : NULL;
}

const fp_kernel *fp_find_kernel(const char *name) {
    set_up();
    if (name == NULL) return best;
    for (int i = 0; i < usable_count; i++)
        if (strcmp(name, usable[i]->name) == 0) return usable[i];
    return NULL;
}
