# What the codec offers to the other extensions, which work on wire bytes and field tables.

from libc.stdint cimport uint8_t

from fastproto._wire.buffer cimport Buffer
from fastproto._wire.kernel cimport Kernel
from fastproto._wire.table cimport Table


cdef class MessageType(type):
    cdef Table* table  # NULL until the class is defined; a subclass borrows its base's
    cdef bint owns_table
    cdef tuple field_infos
    cdef tuple oneof_names
    cdef dict by_name
    cdef dict by_attribute
    cdef object text_cache


# The table of a message class; a TypeError for anything else.
cdef const Table* table_of(object cls) except NULL

cdef const Kernel* active_kernel() noexcept nogil

# Turn a `max_depth=` argument into a number, or raise.
cdef int checked_depth(object max_depth) except -1

# The offset of the first byte that is not valid UTF-8, or `size`.
cdef size_t valid_utf8_prefix(const uint8_t* text, size_t size) noexcept nogil

# Whether `decode` accepts the bytes. The top message is at depth 0; a map entry costs a level.
cdef bint is_valid(const Table* table, const uint8_t* data, size_t size, int max_depth) noexcept nogil

# The DecodeError, not yet raised, for bytes that `is_valid` refused.
cdef object decode_error(const Table* table, const uint8_t* data, size_t size, int max_depth)

# Append the deterministic form of valid bytes to `out`: known fields by number, a singular one
# at most once and not at all if it is an implicit zero, one member of a oneof, repeated values
# together and packed as declared, map entries by key and each with a key and then a value, then
# the unknown fields by number; every varint shortest. The extensions of a MessageSet are items.
# Returns -1 if memory ran out, 1 if a required field is missing (the output is whole), else 0.
cdef int canonicalize(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil

# `cls.decode(data, max_depth=max_depth)`.
cdef object decode_message(object cls, object data, int max_depth)

# `message.encode()`; `partial` leaves required fields unchecked.
cdef bytes encode_message(object message, bint partial)
