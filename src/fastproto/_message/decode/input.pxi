# From what callers pass to the `bytes` that a message may keep. Only exact `bytes` is borrowed:
# any other buffer can change, so the part that is needed is copied before it is checked.

cdef int open_view(object data, Py_buffer* view) except -1:
    if isinstance(data, str) or not PyObject_CheckBuffer(data):
        raise TypeError(f"expected bytes or another buffer, got {type_name(data)}")
    PyObject_GetBuffer(data, view, PyBUF_STRIDES)
    if not PyBuffer_IsContiguous(view, b"C"):
        PyBuffer_Release(view)
        raise TypeError("the buffer is not contiguous; pass bytes(data)")
    return 0


cdef int check_offset(Py_ssize_t offset, Py_ssize_t size) except -1:
    if not 0 <= offset <= size:
        raise ValueError(f"the offset {offset} is outside the buffer of {size} bytes")
    return 0


cdef inline object whole_source(const Table* table, object data):
    return data if likely(is_exact_bytes(<PyObject*>data)) else copied_source(table, data)


cdef object copied_source(const Table* table, object data):
    cdef Py_buffer view
    open_view(data, &view)
    try:
        if view.len > MAX_MESSAGE_SIZE:
            raise too_large_error(table, view.len)
        return bytes_from(<const uint8_t*>view.buf, view.len)
    finally:
        PyBuffer_Release(&view)


cdef bytes delimited_source(const Table* table, object data, Py_ssize_t offset, Py_ssize_t* body):
    """Copy the message behind the length at `offset`, and say where it starts."""
    cdef Py_buffer view
    cdef const uint8_t* start
    cdef const uint8_t* end
    cdef const uint8_t* p
    cdef uint64_t size
    open_view(data, &view)
    try:
        check_offset(offset, view.len)
        start = <const uint8_t*>view.buf
        end = start + view.len
        p = read_varint(start + offset, end, &size)
        if p == NULL:
            reason = varint_problem("length", start + offset, end, MAX_VARINT_SIZE)
        elif size > MAX_MESSAGE_SIZE:
            reason = too_large_error(table, size).reason
        elif size > <size_t>(end - p):
            reason = truncation(size, end - p)
        else:
            body[0] = p - start
            return bytes_from(p, size)
        raise DecodeError(reason, path=text_of(table.name), offset=offset)
    finally:
        PyBuffer_Release(&view)


cdef const uint8_t* end_of_value(const uint8_t* p, const uint8_t* end, uint32_t wire_type) noexcept:
    """Like `skip_value` for bytes that were not checked: returns `end` if it cannot tell."""
    cdef uint64_t raw = 0, size
    cdef Py_ssize_t open_groups = 0
    while True:
        size = 8 if wire_type == WIRE_FIXED64 else 4 if wire_type == WIRE_FIXED32 else 0
        open_groups += (wire_type == WIRE_GROUP) - (wire_type == WIRE_END_GROUP)
        if wire_type == WIRE_VARINT:
            p = read_varint(p, end, &raw)
        elif wire_type == WIRE_LENGTH:
            p = read_varint(p, end, &size)
        if p == NULL or size > <size_t>(end - p):
            return end
        p += size
        if open_groups <= 0:
            return p
        p = read_varint(p, end, &raw)
        if p == NULL:
            return end
        wire_type = raw & 7


cdef bytes tagged_source(object number, object wire_type, object data, Py_ssize_t* tag_size):
    """Copy one value from the front of `data`, with its tag before it."""
    cdef Py_buffer view
    cdef uint8_t tag[MAX_VARINT_SIZE]
    cdef const uint8_t* start
    number, wire_type = PyNumber_Index(number), PyNumber_Index(wire_type)
    if not 0 < number <= MAX_FIELD_NUMBER:
        raise ValueError(f"the field number {number} is not between 1 and {MAX_FIELD_NUMBER}")
    if not WIRE_VARINT <= wire_type <= WIRE_FIXED32:
        raise ValueError(f"there is no wire type {wire_type}")
    tag_size[0] = put_varint(tag, number << 3 | wire_type) - tag
    open_view(data, &view)
    try:
        start = <const uint8_t*>view.buf
        size = end_of_value(start, start + view.len, wire_type) - start
        return bytes_from(tag, tag_size[0]) + bytes_from(start, size)
    finally:
        PyBuffer_Release(&view)
