# The kinds of field. `kinds.pxi` has the table, and a `Field` carries a copy of its row.

from libc.stdint cimport uint8_t

from fastproto._wire.kernel cimport Form


cdef enum:  # The numbers of FieldDescriptorProto.Type.
    KIND_DOUBLE = 1
    KIND_FLOAT = 2
    KIND_INT64 = 3
    KIND_UINT64 = 4
    KIND_INT32 = 5
    KIND_FIXED64 = 6
    KIND_FIXED32 = 7
    KIND_BOOL = 8
    KIND_STRING = 9
    KIND_GROUP = 10
    KIND_MESSAGE = 11
    KIND_BYTES = 12
    KIND_UINT32 = 13
    KIND_ENUM = 14
    KIND_SFIXED32 = 15
    KIND_SFIXED64 = 16
    KIND_SINT32 = 17
    KIND_SINT64 = 18
    KIND_LIMIT  # one past the last

cdef enum:  # What a value is, whatever its width and its form on the wire.
    FAMILY_SIGNED
    FAMILY_UNSIGNED
    FAMILY_REAL
    FAMILY_BOOL
    FAMILY_ENUM
    FAMILY_STRING
    FAMILY_BYTES
    FAMILY_MESSAGE

cdef enum:  # Sets of kinds whose varint is the value itself, one bit a kind.
    PLAIN_INTEGERS = 1 << KIND_INT32 | 1 << KIND_INT64 | 1 << KIND_UINT32 | 1 << KIND_UINT64
    PLAIN_VARINTS = PLAIN_INTEGERS | 1 << KIND_BOOL | 1 << KIND_ENUM


cdef struct KindRow:
    const char* name  # as in a .proto file
    uint8_t family
    uint8_t wire_type  # of one value
    uint8_t width  # of one number in an array: 1, 4 or 8 bytes. 0 for what is not a number
    Form form  # how the kernels treat a varint; it means nothing for the other wire types
    const char* format  # of such an array, for the buffer protocol
    const char* dtype  # and for NumPy
