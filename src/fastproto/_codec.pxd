# What the codec offers to the other extensions, which work on wire bytes and field tables.

include "_wire/exports.pxi"


cdef class MessageType(type):
    cdef Table* table  # NULL until the class is defined; a subclass borrows its base's
    cdef bint owns_table
    cdef tuple field_infos
    cdef tuple oneof_names
    cdef dict by_name
    cdef dict by_attribute
    cdef object text_cache
    cdef list decoders  # `decode`, bound to the class, for each lane of threads that has used it


# The table of a message class; a TypeError for anything else.
cdef const Table* table_of(object cls) except NULL

# Turn a `max_depth=` argument into a number, or raise.
cdef int checked_depth(object max_depth) except -1

# The DecodeError, not yet raised, for bytes that `is_valid` refused.
cdef object decode_error(const Table* table, const uint8_t* data, size_t size, int max_depth)

# `cls.decode(data, max_depth=max_depth)`.
cdef object decode_message(object cls, object data, int max_depth)

# `message.encode()`; `partial` leaves required fields unchecked.
cdef bytes encode_message(object message, bint partial)
