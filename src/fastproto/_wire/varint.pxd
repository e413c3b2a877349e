# Single values on the wire. The `take_` functions trust their input: they are for bytes that
# passed `is_valid` or that we wrote. `read_varint` checks.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "compiler.h" nogil:
    bint likely "fp_likely"(bint condition)
    bint unlikely "fp_unlikely"(bint condition)
    int lowest_bit "fp_lowest_bit"(uint64_t nonzero)
    int highest_bit "fp_highest_bit"(uint64_t nonzero)
    uint16_t load16 "fp_load16"(const void* p)
    uint32_t load32 "fp_load32"(const void* p)
    uint64_t load64 "fp_load64"(const void* p)
    void store16 "fp_store16"(void* p, uint16_t value)
    void store32 "fp_store32"(void* p, uint32_t value)
    void store64 "fp_store64"(void* p, uint64_t value)

cdef enum:
    WIRE_VARINT = 0
    WIRE_FIXED64 = 1
    WIRE_LENGTH = 2
    WIRE_GROUP = 3
    WIRE_END_GROUP = 4
    WIRE_FIXED32 = 5
    MAX_VARINT_SIZE = 10


cdef inline const uint8_t* read_varint(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """Return the byte after the varint, or NULL if it is cut off or longer than ten bytes."""
    cdef uint64_t result = 0, byte
    cdef int shift = 0
    while p < end and shift < 70:
        byte = p[0]
        p += 1
        result |= (byte & 0x7F) << shift
        if byte < 0x80:
            value[0] = result
            return p
        shift += 7
    value[0] = 0
    return NULL


cdef inline const uint8_t* take_varint(const uint8_t* p, uint64_t* value) noexcept nogil:
    cdef uint64_t result = p[0]
    cdef int shift = 7
    if likely(result < 0x80):
        value[0] = result
        return p + 1
    result &= 0x7F
    while True:
        p += 1
        result |= <uint64_t>(p[0] & 0x7F) << shift
        if p[0] < 0x80:
            value[0] = result
            return p + 1
        shift += 7


cdef inline const uint8_t* take_number(const uint8_t* p, uint32_t wire_type, uint64_t* raw) noexcept nogil:
    """Read a varint, fixed32 or fixed64."""
    if wire_type == WIRE_VARINT:
        return take_varint(p, raw)
    if wire_type == WIRE_FIXED32:
        raw[0] = load32(p)
        return p + 4
    raw[0] = load64(p)
    return p + 8


cdef inline const uint8_t* take_value(const uint8_t* p, uint32_t wire_type) noexcept nogil:
    """Skip the value that follows a tag; for a group, that includes its end tag."""
    cdef uint64_t raw
    cdef Py_ssize_t open_groups = 0
    while True:
        if wire_type == WIRE_LENGTH:
            p = take_varint(p, &raw)
            p += raw
        elif wire_type == WIRE_GROUP:
            open_groups += 1
        elif wire_type == WIRE_END_GROUP:
            open_groups -= 1
        else:
            p = take_number(p, wire_type, &raw)
        if likely(open_groups == 0):
            return p
        p = take_varint(p, &raw)
        wire_type = raw & 7


cdef inline size_t varint_size(uint64_t value) noexcept nogil:
    return <size_t>(highest_bit(value | 1) * 9 + 73) >> 6


cdef inline uint8_t* put_varint(uint8_t* p, uint64_t value) noexcept nogil:
    """Write `varint_size(value)` bytes and return the byte after them."""
    while value >= 0x80:
        p[0] = <uint8_t>(value | 0x80)
        p += 1
        value >>= 7
    p[0] = <uint8_t>value
    return p + 1
