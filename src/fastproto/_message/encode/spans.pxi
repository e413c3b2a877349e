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


cdef bint is_shortest_run(const Field* field, Span run) noexcept:
    """Whether an array's span is what we would write. A long run of varints is rewritten faster than checked."""
    cdef Span values
    if not field.packed:
        return field.wire_type != WIRE_VARINT
    if take_span(run.data + field.tag_size, &values) != run.data + run.size or values.size == 0:
        return False
    return are_bytes_values(field, values) or (values.size <= 64 and are_shortest_varints(field, values))


cdef inline bint can_copy_span(Encoder* w, Instance* m, const Field* field, uint64_t slot, int depth) noexcept:
    """If not, the span has to be rewritten or has an error to report, and is built first."""
    cdef Span span = span_in(m.source, slot)
    if field.shape == SHAPE_ARRAY:
        return not is_scattered(slot) and is_shortest_run(field, span)
    if field.message == NULL:
        return True
    # Such a child may be merged into another. If it spells out a zero, or a member of a oneof that it then replaces,
    # those would be merged too.
    if unlikely(w.purpose & FOR_MERGE) and field.shape == SHAPE_SINGLE:
        return False
    if unlikely(is_scattered(slot)) and table_in(m).is_map_entry:
        return False
    return likely(can_trust(w, field.message, m.source, depth)) or are_whole(w, m, field, slot, depth)


cdef uint8_t* write_scattered(Encoder* w, uint8_t* p, Instance* m, const Field* field, uint64_t slot) noexcept:
    """A rare form goes out in the usual one, and still without an object for each of its values."""
    if is_brief(w):
        return NULL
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


cdef inline PyObject* pin_origin(
    Encoder* w, const Field* field, PyObject* item, bint may_be_hidden, Span* whole
) noexcept:
    """If the item is still just what some bytes say, under this field's tag, find those and return their source."""
    cdef Instance* m = <Instance*>item
    cdef PyObject* source = NULL
    cdef Span body
    cdef Guard guard
    if <PyObject*>type_of(item) != field.message.owner or not take_guard(w, &guard, item, may_be_hidden):
        return NULL
    if m.origin != 0 and has_tag(field, data_of(m.source) + m.origin - 1):
        source, whole.data = m.source, data_of(m.source) + m.origin - 1
        whole.size = take_span(whole.data + field.tag_size, &body) - whole.data
        pin(source)
    drop_guard(w, &guard, item)
    return source


cdef uint8_t* copy_untouched_items(
    Encoder* w, uint8_t* p, const Field* field, PyObject* items, Py_ssize_t* index, PyObject* source, Span run
) noexcept:
    """`run` is the origin of the item at `index`. Copy it with those before it in both the list and the source."""
    cdef size_t deferred_before = w.deferred_size
    cdef PyObject* item
    cdef PyObject* other_source
    cdef Span whole
    while index[0]:
        item = pin_item(w, items, index[0] - 1)
        if item == NULL:
            break
        other_source = pin_origin(w, field, item, hides_items(w, items), &whole)
        unpin_item(w, item)
        if other_source == NULL:
            break
        unpin(other_source)  # Only its address is used from here on.
        if whole.data + whole.size != run.data or other_source != source:
            break
        run = Span(whole.data, whole.size + run.size)
        index[0] -= 1
    p = prepend_raw(w, p, run, source)
    w.items_size += w.deferred_size - deferred_before
    return p


cdef bint build_or_note(Encoder* w, Instance* m, const Field* field) noexcept:
    if is_brief(w):
        return False
    try:
        decref(read_field(m, field))
    except BaseException as error:
        fail(w, error)
    return w.error == NULL
