# cython: boundscheck=False, wraparound=False
"""Translate JSON and the text format to and from wire bytes, on the codec's field tables.

No message object is made here. A reader writes wire bytes and hands them to the codec; a printer
walks the bytes that the codec encodes, in their deterministic order.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.conversion cimport PyOS_string_to_double
from cpython.dict cimport PyDict_Next
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from cpython.version cimport PY_VERSION_HEX
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX, INT64_MAX, UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memchr, memcmp, memcpy, memset

from fastproto._codec cimport (
    MessageType,
    canonicalize,
    checked_depth,
    decode_error,
    decode_message,
    encode_message,
    is_utf8,
    is_valid,
    table_of,
    valid_utf8_prefix,
)
from fastproto._wire.buffer cimport *
from fastproto._wire.builder cimport *
from fastproto._wire.bytes cimport *
from fastproto._wire.cursor cimport *
from fastproto._wire.kinds cimport *
from fastproto._wire.rules cimport *
from fastproto._wire.table cimport *

from collections import OrderedDict
from operator import index as as_index

from fastproto import _codec
from fastproto._errors import DecodeError, EncodeError, Error
from fastproto._formats import _source
from fastproto._suggest import did_you_mean


cdef extern from "inline.h":
    pass

include "bytes.pxi"
include "integers.pxi"
include "floats.pxi"
include "names.pxi"
include "tables.pxi"
include "levels.pxi"
include "lookup.pxi"
include "writer.pxi"
include "reader.pxi"
include "printer.pxi"
include "walk.pxi"
include "payloads.pxi"

include "json/base64.pxi"
include "json/times.pxi"
include "json/objects.pxi"
include "json/scan.pxi"
include "json/read_scalars.pxi"
include "json/read_reals.pxi"
include "json/read_keys.pxi"
include "json/read.pxi"
include "json/sort.pxi"
include "json/build.pxi"
include "json/emit.pxi"
include "json/print_scalars.pxi"
include "json/print.pxi"

include "text/scan.pxi"
include "text/read.pxi"
include "text/emit.pxi"
include "text/print_unknown.pxi"
include "text/print.pxi"

include "outline.pxi"
include "rows.pxi"
include "google.pxi"


def from_json(cls, text, bint ignore_unknown, schema, max_depth, /):
    cdef Reader r = new_reader(cls, schema, checked_depth(max_depth), True)
    return decode_message(cls, read(r, text, ignore_unknown), r.max_depth)


def from_text(cls, text, bint ignore_unknown, schema, max_depth, /):
    cdef Reader r = new_reader(cls, schema, checked_depth(max_depth), False)
    return decode_message(cls, read(r, text, ignore_unknown), r.max_depth)


def text_to_merge(cls, text, bint ignore_unknown, schema, max_depth, /):
    cdef Reader r = new_reader(cls, schema, checked_depth(max_depth), False)
    r.merges = r.takes_repeats = True
    return read(r, text, ignore_unknown)


def to_json(message, indent, bint proto_names, bint defaults, schema, bint enum_numbers=False, /):
    cdef Printer w = new_printer(type(message), schema, DEPTH_CEILING)
    if indent is not None:
        if isinstance(indent, bool) or not hasattr(indent, "__index__"):
            raise TypeError(f"indent must be a number of spaces or None, not {type(indent).__name__}")
        if not 0 <= as_index(indent) <= MAX_INDENT:
            raise ValueError(f"indent must be from 0 to {MAX_INDENT}, not {indent}")
        w.indent, w.colon_size = as_index(indent), 2
    w.proto_names, w.defaults, w.enum_numbers = proto_names, defaults, enum_numbers
    print_ours(w, print_json_message, message)
    return printed_text(w)


def to_text(message, bint one_line, bint unknown_fields, schema, bint short_lists=False, /):
    cdef Printer w = new_printer(type(message), schema, DEPTH_CEILING)
    w.indent = ONE_LINE if one_line else 2
    w.unknown_fields, w.short_lists = unknown_fields, short_lists
    print_ours(w, print_text_message, message)
    if one_line and w.out.size:
        w.out.size -= 1
    return printed_text(w)


cdef int print_ours(Printer w, PrintMessage print_message, object message) except -1:
    cdef bytes data = encode_message(message, True)
    w.message = message
    return print_document(w, print_message, bytes_span(data))


cdef inline bint starts_as_utf8(Span text) noexcept:
    """UTF-16 and UTF-32 start with a byte order mark, or have a zero among the first two bytes of these formats."""
    return text.size >= 2 and 0 < text.data[0] < 0x80 and text.data[1] != 0


cdef bytes read(Reader r, object text, bint ignore_unknown):
    r.ignore_unknown = r.ignore_unknown_extensions = r.ignore_unknown_values = ignore_unknown
    if type(text) is str and text.isascii():
        read_from(r, text, ascii_span(text))
    else:
        if not (type(text) is bytes and starts_as_utf8(bytes_span(text))):
            text = _source.to_utf8(text, name_str(r.table.name), r.is_json)
        read_from(r, text, bytes_span(<bytes?>text))
    try:
        if r.is_json:
            read_json_document(r)
        else:
            read_text_fields(r, r.table, END_OF_INPUT)
    except DecodeError as error:
        raise error.with_traceback(None)  # The frames of a deep descent would bury the message.
    return wire_bytes(r)
