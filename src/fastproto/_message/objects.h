/* The layout of a message, and the few things that need CPython's own structs. */
#ifndef FP_OBJECTS_H
#define FP_OBJECTS_H

#include <Python.h>
#include <frameobject.h>
#include <structmember.h>

#include "compiler.h"
#include "inline.h"
#include "pages.h"

/* Cython adds a frame to the traceback for each of our functions that an error passes, which took two thirds of the
 * time of a refused call. It does without a frame that it cannot get, but its `except` relies on there being one. */
#if PY_VERSION_HEX >= 0x030C0000
#define fp_has_traceback(thread) \
    ((thread)->current_exception && ((PyBaseExceptionObject *)(thread)->current_exception)->traceback)
#else
#define fp_has_traceback(thread) ((thread)->curexc_traceback)
#endif
#define PyFrame_New(thread, ...) (fp_has_traceback(thread) ? NULL : PyFrame_New(thread, __VA_ARGS__))

/* memory/slots.pxi describes the slots. The first three members are those of `Message`. */
typedef struct {
    PyObject_HEAD
    void *table;
    PyObject *source;
    PyObject *extra;
    uint8_t is_open, is_sealed, has_lent, recent_position; /* see sealing.pxi and loans.pxi */
    uint32_t origin;                                       /* see slots.pxi */
    uint64_t slots[];
} fp_instance;

#define FP_SLOTS_OFFSET offsetof(fp_instance, slots)

typedef union {
    PyMemberDef member;
    PyGetSetDef accessor;
} fp_descriptor;

/* The one switch for all the state that only the GIL guards: see memory/caches.pxi. */
#ifndef FP_KEEPS_CACHES
#ifdef Py_GIL_DISABLED
#define FP_KEEPS_CACHES 0
#else
#define FP_KEEPS_CACHES 1
#endif
#endif

/* Reused memory would hide faults from AddressSanitizer, which should still see sealing and loans. */
#if defined(FP_SANITIZE) || defined(__SANITIZE_ADDRESS__)
#define FP_REUSES_MEMORY 0
#else
#define FP_REUSES_MEMORY 1
#endif

/* Bring a freed message of the same class back. Debug builds keep lists of objects, so tell them. */
FP_INLINE void fp_revive(PyObject *object) {
#if defined(Py_REF_DEBUG)
    PyObject_Init(object, Py_TYPE(object));
#else
    Py_INCREF(Py_TYPE(object));
    Py_SET_REFCNT(object, 1);
#endif
}

/* Read an int of at most one digit without a call. */
FP_INLINE int fp_small_int(PyObject *number, int64_t *value) {
#if PY_VERSION_HEX >= 0x030C0000
    if (fp_unlikely(!PyUnstable_Long_IsCompact((PyLongObject *)number))) return 0;
    *value = PyUnstable_Long_CompactValue((PyLongObject *)number);
#else
    Py_ssize_t digits = Py_SIZE(number);
    if (fp_unlikely((size_t)(digits + 1) > 2)) return 0;
#if PY_VERSION_HEX < 0x030B0000 /* Zero may have no digit to read. */
    if (digits == 0) { *value = 0; return 1; }
#endif
    *value = (int64_t)digits * (int64_t)((PyLongObject *)number)->ob_digit[0];
#endif
    return 1;
}

/* Where a list or a dict keeps its items: an address to prefetch, never to follow. */
FP_INLINE const char *fp_items_address(PyObject *container) {
    if (PyList_CheckExact(container)) return (const char *)((PyListObject *)container)->ob_item;
    return (const char *)((PyDictObject *)container)->ma_keys;
}

FP_INLINE const uint8_t *fp_ascii_data(PyObject *compact_ascii) {
    return (const uint8_t *)((PyASCIIObject *)compact_ascii + 1);
}

FP_INLINE double fp_double_of_bits(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
FP_INLINE uint64_t fp_bits_of_double(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }

/* A cast would quieten a signalling NaN, so these two move a NaN's bits by hand. */
FP_INLINE double fp_widen_float(uint32_t bits) {
    float x;
    if (fp_unlikely((bits & 0x7FFFFFFF) > 0x7F800000))
        return fp_double_of_bits((uint64_t)(bits >> 31) << 63 | 0x7FFULL << 52 | (uint64_t)(bits & 0x7FFFFF) << 29);
    memcpy(&x, &bits, 4);
    return x;
}

FP_INLINE uint32_t fp_narrow_double(double x) {
    float narrow = (float)x;
    uint32_t bits;
    if (fp_unlikely(x != x)) {
        uint64_t wide = fp_bits_of_double(x);
        uint32_t payload = (uint32_t)(wide >> 29) & 0x7FFFFF;
        return (uint32_t)(wide >> 63) << 31 | 0x7F800000 | (payload ? payload : 0x400000);
    }
    memcpy(&bits, &narrow, 4);
    return bits;
}

#endif
