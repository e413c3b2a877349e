# The one writer that goes front to back, and so writes a value before its length is known.
#
#   put_    writes at a pointer and returns the byte after. The caller has made the room that it names.
#   add_    appends to a Buffer. Like `close_`, it returns false if memory ran out; `open_` then returns -1.
#
# `open_length` leaves a *gap* as wide as a guess of the length needs, and `close_length` fills it. A gap that
# proves too narrow waits until the outermost one closes, and then all are widened in one pass, so that no
# byte moves once for each message around it. While no gap is open, `Builder.out` is finished wire bytes.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memmove

from fastproto._wire.buffer cimport Buffer, buffer_free, buffer_init, buffer_reserve
from fastproto._wire.bytes cimport HIGH_BITS, Span, copy_bytes, highest_bit, likely, store64, unlikely
from fastproto._wire.cursor cimport WIRE_END_GROUP, WIRE_FIXED32, WIRE_LENGTH, WIRE_VARINT
from fastproto._wire.kinds cimport KIND_GROUP
from fastproto._wire.rules cimport ITEM_END_TAG, ITEM_MESSAGE_TAG, ITEM_START_TAG, ITEM_TYPE_TAG
from fastproto._wire.table cimport Field, number_to_wire


cdef enum:
    TAG_AND_NUMBER = 16  # Room for both, though either may be stored as eight bytes.


cdef struct Gap:
    size_t at  # in Builder.out
    size_t width
    size_t length  # of the body once the gap is closed; until then, `Builder.owed` at its opening


cdef struct Builder:  # All zeros is an empty one. End with `builder_free`.
    Buffer out
    Buffer gaps  # the open ones and those that wait, in the order of the output. A gap is known by its offset here
    size_t owed  # the bytes that the waiting gaps will add


cdef inline void builder_init(Builder* builder) noexcept nogil:
    buffer_init(&builder.out)
    buffer_init(&builder.gaps)
    builder.owed = 0


cdef inline void builder_free(Builder* builder) noexcept nogil:
    buffer_free(&builder.out)
    buffer_free(&builder.gaps)
    builder.owed = 0


cdef inline size_t varint_size(uint64_t value) noexcept nogil:
    return <size_t>(highest_bit(value | 1) * 9 + 73) >> 6  # bit // 7 + 1, as 9 / 64 is close enough to 1 / 7


cdef inline uint8_t* put_varint(uint8_t* p, uint64_t value) noexcept nogil:
    """Needs `varint_size(value)` bytes."""
    while value >= 0x80:
        p[0] = <uint8_t>(value | 0x80)
        p += 1
        value >>= 7
    p[0] = <uint8_t>value
    return p + 1


cdef inline uint8_t* put_any_varint(uint8_t* p, uint64_t value) noexcept nogil:
    """`put_varint` with no branch on the size, for values whose sizes vary. Needs MAX_VARINT_SIZE bytes."""
    if unlikely(value >> 56 != 0):
        return put_varint(p, value)
    cdef size_t size = varint_size(value)
    value = (value & 0x000000000FFFFFFFULL) | value >> 28 << 32  # the steps of `squeeze_varint`, backwards
    value = (value & 0x00003FFF00003FFFULL) | (value & 0x0FFFC0000FFFC000ULL) << 2
    value = (value & 0x007F007F007F007FULL) | (value & 0x3F803F803F803F80ULL) << 1
    store64(p, value | HIGH_BITS >> 8 >> (64 - size * 8))  # Every byte but the last says that another follows.
    return p + size


cdef inline uint8_t* put_tag(uint8_t* p, const Field* field) noexcept nogil:
    """Needs eight bytes."""
    store64(p, field.tag)
    return p + field.tag_size


cdef inline uint8_t* put_raw(uint8_t* p, uint32_t wire_type, uint64_t raw) noexcept nogil:
    """Write a varint, fixed32 or fixed64. Needs MAX_VARINT_SIZE bytes."""
    if wire_type == WIRE_VARINT:
        return put_varint(p, raw)
    store64(p, raw)
    return p + (4 if wire_type == WIRE_FIXED32 else 8)


cdef inline bint add_varint(Buffer* out, uint64_t value) noexcept nogil:
    if not buffer_reserve(out, TAG_AND_NUMBER):
        return False
    out.size = put_varint(out.data + out.size, value) - out.data
    return True


cdef inline bint add_raw(Buffer* out, uint64_t tag, uint64_t raw) noexcept nogil:
    """Write a tag, and a number of its wire type."""
    if not buffer_reserve(out, TAG_AND_NUMBER):
        return False
    out.size = put_raw(put_varint(out.data + out.size, tag), tag & 7, raw) - out.data
    return True


cdef inline bint add_number(Buffer* out, const Field* field, uint64_t bits) noexcept nogil:
    """Write one number of a field. That of a packed field has no tag: its run must be open."""
    if not buffer_reserve(out, TAG_AND_NUMBER):
        return False
    cdef uint8_t* p = out.data + out.size
    p = p if field.packed else put_tag(p, field)
    out.size = put_raw(p, field.wire_type, number_to_wire(field, bits)) - out.data
    return True


cdef inline bint add_span(Buffer* out, uint32_t number, Span value) noexcept nogil:
    """Write a length-delimited field. `value` must not lie in `out`, which can move."""
    if not buffer_reserve(out, TAG_AND_NUMBER + value.size):
        return False
    cdef uint8_t* p = put_varint(put_varint(out.data + out.size, <uint64_t>number << 3 | WIRE_LENGTH), value.size)
    out.size = copy_bytes(p, value.data, value.size) - out.data
    return True


cdef inline Gap* gap_at(const Builder* builder, size_t gap) noexcept nogil:
    """The pointer lasts until the next gap is opened."""
    return <Gap*>(builder.gaps.data + gap)


cdef inline size_t body_start(const Builder* builder, size_t gap) noexcept nogil:
    """Where, in `out`, the body of an open gap starts."""
    return gap_at(builder, gap).at + gap_at(builder, gap).width


cdef inline bint fill_gaps(Builder* builder, size_t first, size_t owed) noexcept nogil:
    """Widen and fill the gaps from `first` on, which are closed. `owed` is what the earlier ones add."""
    cdef size_t end = builder.out.size, shift = builder.owed - owed, body
    cdef const Gap* gap
    if not buffer_reserve(&builder.out, shift):
        return False
    builder.out.size += shift
    builder.owed = owed
    while builder.gaps.size > first:  # From the last to the first, so that nothing is overwritten before it has moved.
        builder.gaps.size -= sizeof(Gap)
        gap = gap_at(builder, builder.gaps.size)
        body = gap.at + gap.width
        memmove(builder.out.data + body + shift, builder.out.data + body, end - body)
        shift -= varint_size(gap.length) - gap.width
        put_varint(builder.out.data + gap.at + shift, gap.length)
        end = gap.at
    return True


cdef inline bint finish_body(Builder* builder, size_t gap) noexcept nogil:
    """Make the body of the innermost open gap finished bytes, to be read or replaced before the gap closes."""
    return fill_gaps(builder, gap + sizeof(Gap), gap_at(builder, gap).length)


cdef inline ptrdiff_t open_length(Builder* builder, size_t guess) noexcept nogil:
    """Leave a gap for the length of what is written next. Any guess is safe; a good one saves moving the body."""
    cdef size_t gap = builder.gaps.size, width = varint_size(guess)
    if not (buffer_reserve(&builder.gaps, sizeof(Gap)) and buffer_reserve(&builder.out, width)):
        return -1
    gap_at(builder, gap)[0] = Gap(builder.out.size, width, builder.owed)
    builder.gaps.size = gap + sizeof(Gap)
    builder.out.size += width
    return gap


cdef inline bint close_length(Builder* builder, size_t gap) noexcept nogil:
    """Close the innermost open gap."""
    cdef Gap* opened = gap_at(builder, gap)
    cdef size_t owed_inside = builder.owed - opened.length
    cdef size_t length = builder.out.size - body_start(builder, gap) + owed_inside, width = varint_size(length)
    if unlikely(width != opened.width or owed_inside != 0):
        if width >= opened.width:
            opened.length = length
            builder.owed += width - opened.width
            return gap != 0 or fill_gaps(builder, 0, 0)
        if not finish_body(builder, gap):  # The guess was too high.
            return False
        memmove(builder.out.data + opened.at + width, builder.out.data + opened.at + opened.width, length)
        builder.out.size -= opened.width - width
    builder.gaps.size = gap
    put_varint(builder.out.data + opened.at, length)
    return True


cdef inline ptrdiff_t open_field(Builder* builder, const Field* field, size_t guess) noexcept nogil:
    """Start a message, a map entry, a packed run, a group or a MessageSet's item.

    The result is for `close_field` or `drop_field`. It is a gap, unless the field is a group.
    """
    cdef size_t start = builder.out.size
    if not buffer_reserve(&builder.out, TAG_AND_NUMBER):
        return -1
    cdef uint8_t* p = builder.out.data + start
    if unlikely(field.is_item):
        p[0], p[1] = ITEM_START_TAG, ITEM_TYPE_TAG
        p = put_varint(put_varint(p + 2, field.number), ITEM_MESSAGE_TAG)
    else:
        p = put_tag(p, field)
    builder.out.size = p - builder.out.data
    return <ptrdiff_t>start if unlikely(field.kind == KIND_GROUP) else open_length(builder, guess)


cdef inline bint close_field(Builder* builder, const Field* field, size_t opened) noexcept nogil:
    if unlikely(field.kind == KIND_GROUP):
        return add_varint(&builder.out, <uint64_t>field.number << 3 | WIRE_END_GROUP)
    return close_length(builder, opened) and (likely(not field.is_item) or add_varint(&builder.out, ITEM_END_TAG))


cdef inline void drop_field(Builder* builder, const Field* field, size_t opened) noexcept nogil:
    """Take back the innermost open field. A group must still be empty."""
    if unlikely(field.kind == KIND_GROUP):
        builder.out.size = opened
        return
    cdef const Gap* gap = gap_at(builder, opened)  # Before it stands the tag, or an item's three tags and its number.
    builder.out.size = gap.at - (3 + varint_size(field.number) if unlikely(field.is_item) else field.tag_size)
    builder.owed, builder.gaps.size = gap.length, opened
