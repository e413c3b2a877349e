"""The codec: field tables, message classes and the wire format.

It is one extension, assembled from the parts in `_wire/` and `_message/`, so that the C compiler can inline
across them. It knows nothing of descriptors or of TensorFlow.
"""

cimport cython
from cpython.buffer cimport (
    PyBUF_FORMAT,
    PyBUF_FULL_RO,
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
from cpython.dict cimport PyDict_Values
from cpython.float cimport PyFloat_AsDouble
from cpython.number cimport PyIndex_Check, PyNumber_AsSsize_t, PyNumber_Index
from cpython.object cimport PyObject, PyObject_RichCompare, visitproc
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS, PySequence_List
from cpython.slice cimport PySlice_AdjustIndices, PySlice_Unpack
from cpython.version cimport PY_VERSION_HEX
from libc.math cimport fabs, isinf, ldexp
from libc.stdint cimport SIZE_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memmove, strlen, strncmp

from _collections_abc import MutableSequence
from itertools import islice
from sys import intern

from fastproto import _hooks
from fastproto._errors import DecodeError, EncodeError

# A part uses only the parts before it.
include "_wire/parts.pxi"

include "_message/capi.pxi"
include "_message/memory/threads.pxi"
include "_message/memory/storage.pxi"
include "_message/memory/caches.pxi"
include "_message/memory/tables.pxi"
include "_message/memory/fields.pxi"
include "_message/memory/slots.pxi"
include "_message/memory/arrays.pxi"
include "_message/memory/sealing.pxi"
include "_message/memory/loans.pxi"
include "_message/memory/lifetime.pxi"
include "_message/names.pxi"
include "_message/buffers.pxi"

include "_message/values/text.pxi"
include "_message/values/scalars.pxi"
include "_message/values/elements.pxi"
include "_message/values/bulk.pxi"
include "_message/values/array.pxi"
include "_message/values/assign.pxi"

include "_message/decode/faults.pxi"
include "_message/decode/input.pxi"
include "_message/decode/scattered.pxi"
include "_message/decode/fill.pxi"
include "_message/decode/entry.pxi"

include "_message/encode/output.pxi"
include "_message/encode/guards.pxi"
include "_message/encode/prefetch.pxi"
include "_message/encode/entries.pxi"
include "_message/encode/values.pxi"
include "_message/encode/spans.pxi"
include "_message/encode/leaves.pxi"
include "_message/encode/walk.pxi"
include "_message/encode/entry.pxi"

include "_message/classes/extensions.pxi"
include "_message/classes/dicts.pxi"
include "_message/classes/sameness.pxi"
include "_message/classes/equality.pxi"
include "_message/classes/repr.pxi"
include "_message/classes/copies.pxi"
include "_message/classes/attributes.pxi"
include "_message/classes/message.pxi"
include "_message/classes/inspection.pxi"
include "_message/classes/tables.pxi"
include "_message/classes/define.pxi"
include "_message/schemaless.pxi"

DEFAULT_MAX_DEPTH = DEFAULT_DEPTH
MAX_DEPTH_CEILING = DEPTH_CEILING
MutableSequence.register(Array)
