# Which unread parts of a message can be written as they came.

cdef inline bint can_copy(Writer* w, const Field* field, const uint8_t* start, size_t size, int depth) noexcept:
    """If not, the span has to be rewritten or has an error to report, and is built first."""
    if field.shape == SHAPE_ARRAY:
        return is_shortest_run(field, start, size)
    if field.message == NULL:
        return True
    if unlikely(field.is_item):
        return False
    if likely(depth + deepest_input < DEPTH_CEILING and (w.partial or not field.message.reaches_required)):
        return True
    return depth < DEPTH_CEILING and are_whole(w, field, start, start + size, depth + 1)


cdef bint are_whole(Writer* w, const Field* field, const uint8_t* p, const uint8_t* end, int depth) noexcept:
    cdef uint64_t size
    if field.shape == SHAPE_SINGLE:
        return is_whole(w, field.message, p, end - p, depth)
    while p < end:
        p = take_varint(p + field.tag_size, &size)
        if not is_whole(w, field.message, p, size, depth):
            return False
        p += size
    return True


cdef bint is_whole(Writer* w, const Table* table, const uint8_t* data, size_t size, int depth) noexcept:
    """Whether an unread message at `depth` stays under the ceiling and has its required fields."""
    cdef Buffer scratch
    cdef int outcome
    if depth + deepest_input > DEPTH_CEILING and not is_valid(table, data, size, DEPTH_CEILING - depth):
        return False
    if w.partial or not table.reaches_required:
        return True
    buffer_init(&scratch)
    outcome = canonicalize(table, data, size, &scratch)
    buffer_free(&scratch)
    return outcome == 0


cdef inline bint is_shortest_run(const Field* field, const uint8_t* p, size_t size) noexcept:
    """Whether an array's span is what we would write. A long run of varints is rewritten faster than checked."""
    cdef const uint8_t* end = p + size
    cdef uint64_t length
    if not field.packed:
        return field.wire_type != WIRE_VARINT
    p = take_varint(p + field.tag_size, &length)
    if length == 0 or p + length != end:
        return False
    if field.wire_type != WIRE_VARINT or (field.family != FAMILY_BOOL and is_ascii(p, length)):
        return True
    return length <= 64 and are_shortest_varints(field, p, end)


cdef bint are_shortest_varints(const Field* field, const uint8_t* p, const uint8_t* end) noexcept:
    cdef const uint8_t* start
    cdef uint64_t raw
    while p < end:
        start, p = p, take_varint(p, &raw)
        if wire_of_bits(field, bits_of_wire(field, raw)) != raw or <size_t>(p - start) != varint_size(raw):
            return False
        if p - start == MAX_VARINT_SIZE and p[-1] != 1:  # It has bits past the 64th.
            return False
    return True
