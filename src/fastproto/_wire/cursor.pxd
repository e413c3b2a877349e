# The one reader of tags, varints, lengths and groups.
#
# The cursor is a plain pointer, so that it stays in a register: each function takes it and returns the
# byte after what it read. The prefix of a name says what the function relies on:
#
#   read_   nothing. It looks at no byte from `end` on, and returns NULL for what `is_valid` would refuse.
#   take_   that the bytes passed `is_valid`, or that we wrote them. It checks nothing; nor does `skip_value`.

from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t, uint64_t

from fastproto._wire.bytes cimport HIGH_BITS, Span, likely, load32, load64, lowest_bit, unlikely


cdef enum:  # A tag is `number << 3 | wire type`.
    WIRE_VARINT = 0
    WIRE_FIXED64 = 1
    WIRE_LENGTH = 2
    WIRE_GROUP = 3
    WIRE_END_GROUP = 4
    WIRE_FIXED32 = 5

cdef enum:
    MAX_VARINT_SIZE = 10
    MAX_PREFIX_SIZE = 5  # of a tag or a length


cdef inline uint64_t squeeze_varint(uint64_t word) noexcept nogil:
    """The value of a varint of up to eight bytes, given with zeros after it. Groups of 7 bits join into 14, 28, 56."""
    word = (word & 0x007F007F007F007FULL) | (word & 0x7F007F007F007F00ULL) >> 1
    word = (word & 0x00003FFF00003FFFULL) | (word & 0x3FFF00003FFF0000ULL) >> 2
    return (word & 0x000000000FFFFFFFULL) | (word & 0x0FFFFFFF00000000ULL) >> 4


cdef inline const uint8_t* read_bytewise(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """`read_varint` with no load wider than a byte."""
    cdef uint64_t result = 0, byte
    cdef int shift = 0
    while p < end and shift < 7 * MAX_VARINT_SIZE:
        byte = p[0]
        p += 1
        result |= (byte & 0x7F) << shift
        if byte < 0x80:
            value[0] = result
            return p
        shift += 7
    value[0] = 0
    return NULL


cdef inline const uint8_t* read_varint(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """NULL, and a value of 0, if it is cut off or longer than ten bytes. Bits past the 64th are dropped."""
    cdef uint64_t word, stops
    if likely(p < end and p[0] < 0x80):
        value[0] = p[0]
        return p + 1
    if likely(end - p >= 8):
        word = load64(p)
        stops = ~word & HIGH_BITS  # The lowest of these bits ends the varint.
        if likely(stops != 0):
            value[0] = squeeze_varint(word & (stops ^ (stops - 1)))  # the bits up to that one
            return p + (lowest_bit(stops) >> 3) + 1
    return read_bytewise(p, end, value)


cdef inline const uint8_t* read_prefix(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """Read the varint of a tag or a length, which has at most five bytes."""
    if likely(p < end and p[0] < 0x80):
        value[0] = p[0]
        return p + 1
    if likely(end - p >= 2 and p[1] < 0x80):
        value[0] = (p[0] & 0x7F) | <uint64_t>p[1] << 7
        return p + 2
    return read_bytewise(p, p + MAX_PREFIX_SIZE if end - p > MAX_PREFIX_SIZE else end, value)


cdef inline const uint8_t* read_tag(const uint8_t* p, const uint8_t* end, uint64_t* tag) noexcept nogil:
    """Needs `p < end`. The field number may still be 0, and the wire type 6 or 7: no field has such a tag."""
    tag[0] = p[0]
    if likely(tag[0] < 0x80):
        return p + 1
    p = read_prefix(p, end, tag)
    return p if likely(tag[0] <= UINT32_MAX) else NULL


cdef inline const uint8_t* read_span(const uint8_t* p, const uint8_t* end, Span* span) noexcept nogil:
    """Read a length and that many bytes."""
    cdef uint64_t size
    p = read_prefix(p, end, &size)
    span.data, span.size = p, size
    return p + size if likely(p != NULL and size <= <uint64_t>(end - p)) else NULL


cdef inline const uint8_t* read_number(
    const uint8_t* p, const uint8_t* end, uint32_t wire_type, uint64_t* raw
) noexcept nogil:
    """Read a varint, fixed32 or fixed64."""
    if wire_type == WIRE_VARINT:
        return read_varint(p, end, raw)
    raw[0] = 0
    if unlikely(end - p < (4 if wire_type == WIRE_FIXED32 else 8)):
        return NULL
    return take_number(p, wire_type, raw)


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


cdef inline const uint8_t* take_span(const uint8_t* p, Span* span) noexcept nogil:
    """Read a length and that many bytes."""
    cdef uint64_t size
    p = take_varint(p, &size)
    span.data, span.size = p, size
    return p + size


cdef inline const uint8_t* take_group(const uint8_t* p, Span* body) noexcept nogil:
    """Read a group from after its start tag. `body` is without the end tag."""
    cdef uint64_t tag, raw
    cdef size_t open_groups = 1
    cdef Span skipped
    body.data = p
    while open_groups:
        body.size = p - body.data
        p = take_varint(p, &tag)
        if tag & 7 == WIRE_LENGTH:
            p = take_span(p, &skipped)
        elif tag & 7 == WIRE_GROUP:
            open_groups += 1
        elif tag & 7 == WIRE_END_GROUP:
            open_groups -= 1
        else:
            p = take_number(p, tag & 7, &raw)
    return p


cdef inline const uint8_t* take_value(const uint8_t* p, uint32_t wire_type, Span* value) noexcept nogil:
    """Read what follows any tag but an end tag. `value` is without a length or an end tag."""
    cdef uint64_t raw
    if wire_type == WIRE_LENGTH:
        return take_span(p, value)
    if unlikely(wire_type == WIRE_GROUP):
        return take_group(p, value)
    value.data = p
    p = take_number(p, wire_type, &raw)
    value.size = p - value.data
    return p


cdef inline const uint8_t* take_field(const uint8_t* p, uint64_t* tag, Span* value) noexcept nogil:
    """Read a tag, which is not an end tag, and its value."""
    p = take_varint(p, tag)
    return take_value(p, tag[0] & 7, value)


cdef inline const uint8_t* skip_value(const uint8_t* p, uint32_t wire_type) noexcept nogil:
    cdef Span value
    return take_value(p, wire_type, &value)
