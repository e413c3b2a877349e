# Which unread parts of a message can be written as they came.

cdef inline bint may_pass_ceiling(int depth, bint is_deep_input) noexcept:
    """Whether input that a message at `depth` holds can be too deep to write."""
    return is_deep_input or depth + DEFAULT_DEPTH > DEPTH_CEILING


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
        if number_to_wire(field, number_from_wire(field, raw)) != raw or <size_t>(p - start) != varint_size(raw):
            return False
        if p - start == MAX_VARINT_SIZE and p[-1] != 1:  # It has bits past the 64th.
            return False
    return True


cdef bint is_whole(Encoder* w, const Table* table, Span body, int levels_left) noexcept:
    """Whether unread bytes stay under the ceiling and have their required fields."""
    cdef Buffer scratch
    if levels_left < 0 or not is_valid(table, body.data, body.size, levels_left):
        return False
    if w.partial or not table.reaches_required:
        return True
    buffer_init(&scratch)
    cdef int outcome = canonicalize(table, body.data, body.size, &scratch)
    buffer_free(&scratch)
    return outcome == 0


cdef inline bint can_copy_span(Encoder* w, PyObject* source, const Field* field, uint64_t slot, int depth) noexcept:
    """If not, the span has to be rewritten or has an error to report, and is built first."""
    cdef Span span = span_in(source, slot), item
    cdef const uint8_t* p = span.data
    if field.shape == SHAPE_ARRAY:
        return is_shortest_run(field, p, span.size)
    if field.message == NULL or unlikely(field.is_item):
        return not field.is_item
    if likely(not may_pass_ceiling(depth, is_deep(source)) and (w.partial or not field.message.reaches_required)):
        return True
    if field.shape == SHAPE_SINGLE:
        return is_whole(w, field.message, span, DEPTH_CEILING - depth - 1)
    while p < span.data + span.size:
        p = take_span(p + field.tag_size, &item)
        if not is_whole(w, field.message, item, DEPTH_CEILING - depth - 1):
            return False
    return True


cdef inline uint8_t* copy_span(Encoder* w, uint8_t* p, PyObject* source, const Field* field, uint64_t slot) noexcept:
    cdef Span span = span_in(source, slot)
    p = prepend_raw(w, p, span.data, span.size)
    return prepend_tag(prepend_varint(p, span.size), field) if p != NULL and field.shape == SHAPE_SINGLE else p
