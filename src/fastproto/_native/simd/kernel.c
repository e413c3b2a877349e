/* Chooses among the kernels that this build holds. */
#include "kernel.h"
#include "portable.h"

const fp_kernel *fp_usable_kernel(int index) { return index == 0 ? &portable_kernel : NULL; }

const fp_kernel *fp_find_kernel(const char *name) {
    return name == NULL || strcmp(name, portable_kernel.name) == 0 ? &portable_kernel : NULL;
}
