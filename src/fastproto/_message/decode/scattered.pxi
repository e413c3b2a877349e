# Finding one field's values in a scattered span (see memory/slots.pxi).
#
# These are the rare forms: a child in several pieces; a repeated field that is interrupted, is not in its declared
# packing, or has a longer tag or length than it needs; and repeated groups.

cdef bint take_next_value(const Table* table, const Field* field, Span* rest, Span* value, Span* whole) noexcept:
    """Move `rest` past the field's next value, if there is one. `whole` is that value with its tag."""
    cdef const uint8_t* p = rest.data
    cdef const uint8_t* end = p + rest.size
    cdef uint64_t tag
    while p < end:
        whole.data, p = p, take_field(p, &tag, value)
        if (tag >> 3 == field.number or field.is_item) and resolve_field(table, tag, value) == field:
            whole.size, rest[0] = p - whole.data, Span(p, end - p)
            return True
    return False


cdef Span since_last_other_member(const Table* table, const Field* field, Span stretch) noexcept:
    """A member of a oneof loses the pieces that came before another member."""
    cdef const uint8_t* p = stretch.data
    cdef const uint8_t* end = p + stretch.size
    cdef const Field* other
    cdef uint64_t tag
    cdef Span value
    while field.oneof >= 0 and p < end:
        p = take_field(p, &tag, &value)
        other = resolve_field(table, tag, &value)
        if other != NULL and other != field and other.oneof == field.oneof:
            stretch = Span(p, end - p)
    return stretch


cdef object gather(const Table* table, const Field* field, Span stretch, bint with_tags):
    """Join the field's values. With their tags they are a message of `table`; without, a child's are that child."""
    cdef Span value, whole, rest = since_last_other_member(table, field, stretch)
    cdef size_t size = 0
    stretch = rest
    while take_next_value(table, field, &rest, &value, &whole):
        size += whole.size if with_tags else value.size
    joined = bytes_from(NULL, size)
    cdef uint8_t* out = <uint8_t*>data_of(<PyObject*>joined)
    while take_next_value(table, field, &stretch, &value, &whole):
        value = whole if with_tags else value
        out = copy_bytes(out, value.data, value.size)
    return joined
