/* The UTF-8 form that CPython keeps beside a `str` that is not ASCII. All of this needs a compact `str`. */
#ifndef FP_TEXT_H
#define FP_TEXT_H

#include <Python.h>

#include "compiler.h"

/* Once there, the form stays until the `str` is freed. */
FP_INLINE int fp_has_utf8(PyObject *text) {
#ifdef Py_GIL_DISABLED
    return _Py_atomic_load_ptr_acquire(&((PyCompactUnicodeObject *)text)->utf8) != NULL;
#else
    return ((PyCompactUnicodeObject *)text)->utf8 != NULL;
#endif
}

/* We make that form ourselves only where we know how CPython frees it, and where the GIL keeps others from doing so. */
#if defined(Py_GIL_DISABLED) || PY_VERSION_HEX >= 0x030F0000
#define FP_GIVES_UTF8 0
#else
#define FP_GIVES_UTF8 1
#endif

/* Give the `str` a form of `size` bytes, which the caller must fill before any other code runs. NULL without memory. */
FP_INLINE uint8_t *fp_give_utf8(PyObject *text, size_t size) {
    char *utf8 = (char *)(PY_VERSION_HEX >= 0x030D0000 ? PyMem_Malloc(size + 1) : PyObject_Malloc(size + 1));
    if (utf8 == NULL) return NULL;
    utf8[size] = 0;
    ((PyCompactUnicodeObject *)text)->utf8 = utf8;
    ((PyCompactUnicodeObject *)text)->utf8_length = (Py_ssize_t)size;
    return (uint8_t *)utf8;
}

#endif
