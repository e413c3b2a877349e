# From what callers pass to the `bytes` that a message may keep. Only exact `bytes` is borrowed:
# any other buffer can change, so the part that is needed is copied before it is checked.

cdef inline object whole_source(const Table* table, object data):
    return data if likely(is_exact_bytes(<PyObject*>data)) else copied_source(table, data)


cdef object copied_source(const Table* table, object data):
    cdef View view = view_of(data, 0)
    if view.buffer.len > MAX_MESSAGE_SIZE:
        raise too_large_error(table, view.buffer.len)
    return bytes_from(view.start, view.buffer.len)


cdef bytes delimited_source(const Table* table, object data, Py_ssize_t offset, Py_ssize_t* body):
    """Copy the message behind the length at `offset`, and say where it starts."""
    cdef View view = view_of(data, offset)
    cdef uint64_t size
    cdef const uint8_t* p = read_varint(view.start, view.end, &size)
    if p == NULL:
        reason = varint_problem("length", view.start, view.end, MAX_VARINT_SIZE)
    elif size > MAX_MESSAGE_SIZE:
        reason = too_large_error(table, size).reason
    elif size > <size_t>(view.end - p):
        reason = truncation(size, view.end - p)
    else:
        body[0] = offset + (p - view.start)
        return bytes_from(p, size)
    raise DecodeError(reason, path=text_of(table.name), offset=offset)


cdef const uint8_t* end_of_value(const uint8_t* p, const uint8_t* end, uint64_t tag) noexcept:
    """How much to copy for the value after `tag`. If it is faulty, that is all, and the check names the fault."""
    cdef uint64_t raw
    cdef Span value
    cdef Py_ssize_t open_groups = 0
    while p != NULL:
        if tag & 7 == WIRE_GROUP or tag & 7 == WIRE_END_GROUP:
            open_groups += 1 if tag & 7 == WIRE_GROUP else -1
        else:
            p = read_span(p, end, &value) if tag & 7 == WIRE_LENGTH else read_number(p, end, tag & 7, &raw)
        if p == NULL or open_groups <= 0:
            break
        p = read_prefix(p, end, &tag)
    return end if p == NULL else p


cdef bytes tagged_source(object number, object wire_type, object data, Py_ssize_t* tag_size):
    """Copy one value from the front of `data`, with its tag before it."""
    cdef uint8_t tag[MAX_VARINT_SIZE]
    number, wire_type = PyNumber_Index(number), PyNumber_Index(wire_type)
    if not 0 < number <= MAX_FIELD_NUMBER:
        raise ValueError(f"the field number {number} is not between 1 and {MAX_FIELD_NUMBER}")
    if not WIRE_VARINT <= wire_type <= WIRE_FIXED32:
        raise ValueError(f"there is no wire type {wire_type}")
    tag_size[0] = put_varint(tag, number << 3 | wire_type) - tag
    cdef View view = view_of(data, 0)
    size = end_of_value(view.start, view.end, wire_type) - view.start
    return bytes_from(tag, tag_size[0]) + bytes_from(view.start, size)
