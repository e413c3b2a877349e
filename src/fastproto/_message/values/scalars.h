/* Reading an `int` of any size from its digits. CPython's calls for that take several times as long. */
#ifndef FP_SCALARS_H
#define FP_SCALARS_H

#include <Python.h>

#include "compiler.h"

/* Its sign and its absolute value. False if that is 2**64 or more. */
FP_INLINE int fp_split_int(PyObject *number, int *is_negative, uint64_t *magnitude) {
#if PY_VERSION_HEX >= 0x030C0000
    const _PyLongValue *value = &((PyLongObject *)number)->long_value;
    size_t count = value->lv_tag >> _PyLong_NON_SIZE_BITS;
    *is_negative = (value->lv_tag & _PyLong_SIGN_MASK) == 2;
#else
    const PyLongObject *value = (PyLongObject *)number;
    size_t count = (size_t)Py_ABS(Py_SIZE(number));
    *is_negative = Py_SIZE(number) < 0;
#endif
    uint64_t sum = 0;
    for (; count > 0 && sum >> (64 - PyLong_SHIFT) == 0; count--)
        sum = sum << PyLong_SHIFT | value->ob_digit[count - 1];
    *magnitude = sum;
    return count == 0;
}

#endif
