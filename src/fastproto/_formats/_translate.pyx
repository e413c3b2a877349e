# cython: boundscheck=False, wraparound=False
"""Translate JSON and the text format to and from wire bytes, on the codec's field tables.

No message object is made here. A reader writes wire bytes and hands them to the codec; a printer
walks the bytes that the codec encodes, in their deterministic order.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.conversion cimport PyOS_string_to_double
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, INT64_MAX, UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcmp, memcpy, memset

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

from operator import index as as_index

from fastproto._errors import DecodeError, EncodeError
from fastproto._formats import _source
from fastproto._suggest import did_you_mean


cdef extern from "inline.h":
    pass

include "bytes.pxi"
include "integers.pxi"
include "floats.pxi"
include "names.pxi"
include "levels.pxi"
include "writer.pxi"
include "reader.pxi"
include "printer.pxi"
include "walk.pxi"
include "payloads.pxi"

include "json/base64.pxi"
include "json/times.pxi"
include "json/scan.pxi"
include "json/read_scalars.pxi"
include "json/read_keys.pxi"
include "json/read.pxi"
include "json/emit.pxi"
include "json/print_scalars.pxi"
include "json/print.pxi"

include "text/scan.pxi"
include "text/read.pxi"
include "text/emit.pxi"
include "text/print_unknown.pxi"
include "text/print.pxi"


def from_json(cls, text, bint ignore_unknown, schema, max_depth, /):
    return read(cls, text, True, ignore_unknown, schema, checked_depth(max_depth))


def from_text(cls, text, bint ignore_unknown, schema, max_depth, /):
    return read(cls, text, False, ignore_unknown, schema, checked_depth(max_depth))


def to_json(message, indent, bint proto_names, bint defaults, schema, /):
    cdef Printer w = new_printer(type(message), schema)
    if indent is not None:
        if isinstance(indent, bool) or not hasattr(indent, "__index__"):
            raise TypeError(f"indent must be a number of spaces or None, not {type(indent).__name__}")
        if not 0 <= as_index(indent) <= MAX_INDENT:
            raise ValueError(f"indent must be from 0 to {MAX_INDENT}, not {indent}")
        w.indent = as_index(indent)
    w.proto_names = proto_names
    w.defaults = defaults
    print_document(w, print_json_message, encode_message(message, True))
    return printed_text(w)


def to_text(message, bint one_line, bint unknown_fields, schema, /):
    cdef Printer w = new_printer(type(message), schema)
    w.indent = ONE_LINE if one_line else 2
    w.unknown_fields = unknown_fields
    print_document(w, print_text_message, encode_message(message, True))
    if one_line and w.out.size:
        w.out.size -= 1
    return printed_text(w)


cdef object read(object cls, object text, bint is_json, bint ignore_unknown, object schema, int max_depth):
    cdef Reader r = new_reader(cls, text, is_json, ignore_unknown, schema, max_depth)
    try:
        if is_json:
            read_json_document(r)
        else:
            read_text_fields(r, r.table, END_OF_INPUT)
        check_size(r)
    except DecodeError as error:
        raise error.with_traceback(None)  # The frames of a deep descent would bury the message.
    return decode_message(cls, span_bytes(Span(r.wire.out.data, r.wire.out.size)), max_depth)
