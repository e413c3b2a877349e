# cython: boundscheck=False, wraparound=False
"""Columns to and from wire bytes. The loops over rows run without the GIL."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc, qsort
from libc.string cimport memcmp, memcpy, memmove, memset

from fastproto._codec cimport (
    MessageType,
    active_kernel,
    canonicalize,
    checked_depth,
    decode_error,
    decode_message,
    encode_message,
    is_valid,
    table_of,
    valid_utf8_prefix,
)
from fastproto._wire.buffer cimport Buffer, buffer_append, buffer_free, buffer_reserve
from fastproto._wire.kernel cimport FORM_INT32, FORM_INT64, FORM_UINT32, Form, Kernel
from fastproto._wire.table cimport (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    FAMILY_MESSAGE,
    FAMILY_STRING,
    FAMILY_UNSIGNED,
    KIND_GROUP,
    MAX_MESSAGE_SIZE,
    SHAPE_ARRAY,
    SHAPE_MAP,
    SHAPE_SINGLE,
    Field,
    Table,
    bits_of_wire,
    find_enum_value,
    find_field,
    wire_of_bits,
)
from fastproto._wire.varint cimport (
    MAX_VARINT_SIZE,
    WIRE_END_GROUP,
    WIRE_FIXED32,
    WIRE_FIXED64,
    WIRE_GROUP,
    WIRE_LENGTH,
    WIRE_VARINT,
    highest_bit,
    likely,
    load32,
    load64,
    lowest_bit,
    put_varint,
    read_varint,
    store16,
    store32,
    store64,
    take_number,
    take_value,
    take_varint,
    unlikely,
    varint_size,
)

from fastproto._errors import DecodeError, EncodeError

include "payloads.pxi"
include "sinks.pxi"
include "strings.pxi"
include "steps.pxi"
include "walk.pxi"
include "maps.pxi"
include "read_columns.pxi"
include "rows.pxi"
include "write_columns.pxi"
include "scan_examples.pxi"
include "rescan_examples.pxi"
include "read_examples.pxi"
include "write_examples.pxi"
