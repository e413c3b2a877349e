# cython: boundscheck=False, wraparound=False
"""Columns to and from wire bytes. The loops over rows run without the GIL."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, INT64_MIN, SIZE_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

from fastproto._codec cimport *
from fastproto._tree.node cimport *
from fastproto._wire.buffer cimport *
from fastproto._wire.builder cimport *
from fastproto._wire.bytes cimport *
from fastproto._wire.cursor cimport *
from fastproto._wire.kernel cimport *
from fastproto._wire.kinds cimport *
from fastproto._wire.rules cimport *
from fastproto._wire.table cimport *

from bisect import bisect_left
from operator import attrgetter

from fastproto._codec import plain_view
from fastproto._errors import DecodeError, EncodeError


cdef extern from "inline.h":
    pass


include "strings.pxi"
include "payloads.pxi"
include "fields.pxi"
include "sinks.pxi"
include "steps.pxi"
include "points.pxi"
include "walk.pxi"
include "leading.pxi"
include "read.pxi"
include "chunks.pxi"
include "forms.pxi"
include "rows.pxi"
include "write.pxi"
include "strips.pxi"
include "writer.pxi"
include "examples/scan.pxi"
include "examples/read.pxi"
include "examples/chunks.pxi"
include "examples/write.pxi"
