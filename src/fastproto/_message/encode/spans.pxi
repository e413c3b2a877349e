# Writing the unread parts of a message as they came.

cdef inline bint may_pass_ceiling(int depth, bint is_deep_input) noexcept:
    """Whether input that a message at `depth` holds can be too deep to write."""
    return is_deep_input or depth + DEFAULT_DEPTH > DEPTH_CEILING


cdef inline bint can_trust(Encoder* w, const Table* table, PyObject* source, int depth) noexcept:
    """Whether input for a child of a message at `depth` needs no look for its depth or its required fields."""
    w.may_be_unordered = True
    w.may_be_deep |= depth > 0 or is_deep(source)
    return not may_pass_ceiling(depth, is_deep(source)) and (w.purpose & PARTIAL or not table.reaches_required)


cdef bint is_whole(Encoder* w, const Table* table, Span body, int levels_left) noexcept:
    """Whether unread bytes stay under the ceiling and have their required fields."""
    cdef Buffer scratch
    if levels_left < 0 or not is_valid(table, body.data, body.size, levels_left):
        return False
    if w.purpose & PARTIAL or not table.reaches_required:
        return True
    buffer_init(&scratch)
    cdef int outcome = canonicalize(table, body.data, body.size, &scratch)
    buffer_free(&scratch)
    return outcome == 0


cdef bint are_whole(Encoder* w, Instance* m, const Field* field, uint64_t slot, int depth) noexcept:
    cdef Span span = span_in(m.source, slot), item, unused
    cdef int levels_left = DEPTH_CEILING - depth - 1
    if field.shape != SHAPE_SINGLE:
        while take_next_value(table_in(m), field, &span, &item, &unused):
            if not is_whole(w, field.message, item, levels_left):
                return False
        return True
    if not is_scattered(slot):
        return is_whole(w, field.message, span, levels_left)
    try:
        joined = gather(table_in(m), field, span, False)
    except MemoryError:
        return False
    return is_whole(w, field.message, span_of_bytes(<PyObject*>joined), levels_left)


cdef inline bint is_shortest_run(const Field* field, Span run) noexcept:
    """Whether an array's span is what we would write. A long run of varints is rewritten faster than checked."""
    cdef Span values
    if not field.packed:
        return field.wire_type != WIRE_VARINT
    if take_span(run.data + field.tag_size, &values) != run.data + run.size or values.size == 0:
        return False
    return are_bytes_values(field, values) or (values.size <= 64 and are_shortest_varints(field, values))


cdef bint has_only_single_parents(Encoder* w, const Level* level) noexcept:
    while level != w.levels and level[-1].field.shape == SHAPE_SINGLE:
        level -= 1
    return level == w.levels


cdef inline bint can_copy_span(Encoder* w, Instance* m, const Field* field, uint64_t slot, Level* level) noexcept:
    """If not, the span has to be rewritten or has an error to report, and is built first."""
    cdef Span span = span_in(m.source, slot)
    if field.shape == SHAPE_ARRAY:
        return not is_scattered(slot) and is_shortest_run(field, span)
    if field.message == NULL:
        return True
    # Such a child may be merged into another. If it spells out a zero, or a member of a oneof that it then replaces,
    # those would be merged too.
    if unlikely(w.purpose & FOR_MERGE) and field.shape == SHAPE_SINGLE and has_only_single_parents(w, level):
        return False
    if unlikely(is_scattered(slot)) and table_in(m).is_map_entry:
        return False
    return likely(can_trust(w, field.message, m.source, level.depth)) or are_whole(w, m, field, slot, level.depth)


cdef uint8_t* write_scattered(Encoder* w, uint8_t* p, Instance* m, const Field* field, uint64_t slot) noexcept:
    """A rare form goes out in the usual one, and still without an object for each of its values."""
    source = <object>m.source
    try:
        data = canonical_bytes(table_in(m), gather(table_in(m), field, span_in(<PyObject*>source, slot), True))
    except BaseException as error:
        return fail(w, error)
    return prepend_raw(w, p, span_of_bytes(<PyObject*>data), <PyObject*>data)


cdef inline uint8_t* copy_span(Encoder* w, uint8_t* p, Instance* m, const Field* field, uint64_t slot) noexcept:
    if unlikely(is_scattered(slot)):
        return write_scattered(w, p, m, field, slot)
    if field.shape != SHAPE_SINGLE:
        return prepend_raw(w, p, span_in(m.source, slot), m.source)
    p = prepend_closing(w, p, field)
    if unlikely(p == NULL):
        return NULL
    cdef size_t before = written(w, p)
    p = prepend_raw(w, p, span_in(m.source, slot), m.source)
    return NULL if unlikely(p == NULL) else prepend_opening(w, p, field, before)


cdef inline bint has_origin(const Field* field, PyObject* item) noexcept:
    """Whether the item is still just what some bytes of its source say, under this field's tag."""
    if <PyObject*>type_of(item) != field.message.owner or (<Instance*>item).origin == 0:
        return False
    return has_tag(field, data_of((<Instance*>item).source) + (<Instance*>item).origin - 1)


cdef uint8_t* copy_untouched_items(Encoder* w, uint8_t* p, Level* level, PyObject* items) noexcept:
    """The item before `level.index` has an origin. Copy it with its neighbours in the source, and lower the index."""
    cdef const Field* field = level.field
    cdef Instance* item = <Instance*>list_item(items, level.index - 1)
    cdef PyObject* source = item.source
    cdef const uint8_t* base = data_of(source) - 1
    cdef Span body
    cdef const uint8_t* start = base + item.origin
    cdef const uint8_t* end = take_span(start + field.tag_size, &body)
    cdef size_t deferred_before = w.deferred_size
    if field.message.reaches_required or not can_trust(w, field.message, source, level.depth):
        return p
    level.index -= 1
    while level.index:
        item = <Instance*>list_item(items, level.index - 1)
        if not has_origin(field, <PyObject*>item) or item.source != source:
            break
        if take_span(base + item.origin + field.tag_size, &body) != start:
            break
        start = base + item.origin
        level.index -= 1
    p = prepend_raw(w, p, Span(start, end - start), source)
    w.items_size += w.deferred_size - deferred_before
    return p
