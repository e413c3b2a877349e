"""The codec: field tables, message classes and the wire format.

It is one extension, assembled from the parts in `_native/`, so that the C compiler can inline
across them. It knows nothing of descriptors or of TensorFlow.
"""

cimport cython
from cpython.buffer cimport (
    PyBUF_FORMAT,
    PyBUF_ND,
    PyBUF_RECORDS_RO,
    PyBUF_STRIDES,
    PyBUF_WRITABLE,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_CheckBuffer,
    PyObject_GetBuffer,
)
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.float cimport PyFloat_AsDouble
from cpython.number cimport PyIndex_Check, PyNumber_AsSsize_t, PyNumber_Index
from cpython.object cimport PyObject, PyObject_RichCompare, visitproc
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS, PySequence_List
from cpython.slice cimport PySlice_AdjustIndices, PySlice_Unpack
from libc.math cimport fabs, isinf, ldexp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, getenv, malloc, qsort, realloc
from libc.string cimport memcmp, memcpy, memmove, memset, strncmp

from fastproto._native.buffer cimport *
from fastproto._native.kernel cimport *
from fastproto._native.table cimport *
from fastproto._native.varint cimport *

from _collections_abc import MutableSequence
from sys import intern

from fastproto._errors import DecodeError, EncodeError

include "_native/capi.pxi"
include "_native/fields.pxi"
include "_native/tables.pxi"
include "_native/text.pxi"
include "_native/validate.pxi"
include "_native/faults.pxi"
include "_native/canonical.pxi"
include "_native/scalars.pxi"
include "_native/elements.pxi"
include "_native/bulk.pxi"
include "_native/array.pxi"
include "_native/storage.pxi"
include "_native/sealing.pxi"
include "_native/input.pxi"
include "_native/decode.pxi"
include "_native/assign.pxi"
include "_native/dicts.pxi"
include "_native/writer.pxi"
include "_native/prefetch.pxi"
include "_native/values.pxi"
include "_native/leaves.pxi"
include "_native/spans.pxi"
include "_native/encode.pxi"
include "_native/extensions.pxi"
include "_native/message.pxi"
include "_native/classes.pxi"
include "_native/wire.pxi"

DEFAULT_MAX_DEPTH = DEFAULT_DEPTH
MAX_DEPTH_CEILING = DEPTH_CEILING
NO_FIELDS.name = Name("", 0)
MutableSequence.register(Array)
