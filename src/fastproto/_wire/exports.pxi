# What `_wire/` has that is not inline. It is compiled once, into `_codec`, whose `.pxd` includes this.

from libc.stdint cimport uint8_t

from fastproto._wire.buffer cimport Buffer
from fastproto._wire.bytes cimport Span, is_ascii, likely
from fastproto._wire.cursor cimport WIRE_VARINT
from fastproto._wire.kernel cimport Kernel
from fastproto._wire.kinds cimport KindRow
from fastproto._wire.table cimport Field, Table


cdef enum:
    LONG_TEXT = 128  # Past this many bytes, a call of the kernel costs less than a pass that may be wasted.


cdef const KindRow* kind_row(int kind) noexcept nogil

cdef const Kernel* active_kernel() noexcept nogil

# The offset of the first byte that is not valid UTF-8, or `size`.
cdef size_t valid_utf8_prefix(const uint8_t* text, size_t size) noexcept nogil

# Whether `decode` accepts the bytes. The top message is at depth 0; a map entry costs a level.
# `max_depth` must not be above DEPTH_CEILING.
cdef bint is_valid(const Table* table, const uint8_t* data, size_t size, int max_depth) noexcept nogil

# Append the deterministic form of valid bytes to `out`: known fields by number, a singular one
# at most once and not at all if it is an implicit zero, one member of a oneof, repeated values
# together and packed as declared, map entries by key and each with a key and then a value, then
# the unknown fields by number; every varint shortest. The extensions of a MessageSet are items.
# Returns -1 if memory ran out, 1 if a required field is missing (the output is whole), else 0.
cdef int canonicalize(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil

# The same without the unknown fields, at every level.
cdef int canonicalize_known(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil


cdef inline bint is_utf8(const uint8_t* text, size_t size) noexcept nogil:
    return likely(size <= LONG_TEXT and is_ascii(text, size)) or valid_utf8_prefix(text, size) == size


cdef inline bint is_varint_run(Span run) noexcept nogil:
    if run.size <= 10:  # Too short to hold a varint that ends and is too long.
        return run.size == 0 or run.data[run.size - 1] < 0x80
    return active_kernel().count(run.data, run.size) >= 0


cdef inline bint is_packed_run(const Field* field, Span run) noexcept nogil:
    """Whether the bytes are a whole number of the field's values."""
    return is_varint_run(run) if field.wire_type == WIRE_VARINT else run.size & (field.width - 1) == 0
