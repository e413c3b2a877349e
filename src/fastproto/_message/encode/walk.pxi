# From objects to bytes, back to front, in one pass.
#
# This recurses once for each level, so its frames are small: DEPTH_CEILING of them fit a small thread's stack. Every
# message and container on the way down is held, since converting an unusual element can run any code.

cdef enum:
    NEARLY_DEEP = DEFAULT_DEPTH - 1  # A message's map of leaves adds two levels that the walk does not count.
    SHORT_LIST = 16  # items. At the top of a message, so few cost more to prefetch than it saves.


cdef uint8_t* write_message(Encoder* w, uint8_t* p, Instance* m, int depth) noexcept:
    """Write the fields of `m`, which the caller holds and guards."""
    cdef const Storage* storage = storage_of(table_in(m))
    cdef const Field* field
    cdef uint64_t pending, slot
    cdef size_t first = 0, position
    if unlikely(m.extra != NULL or storage.table.has_required or depth >= NEARLY_DEEP):
        p = write_preamble(w, p, m, depth)
    pending = bitmap_of(m)[0]
    prefetch_values(m)
    while likely(p != NULL):
        if pending == 0:
            first += 64
            if likely(first == 64 * storage.words):
                break
            pending = bitmap_of(m)[first >> 6]
            continue
        position = first + lowest_bit(pending)
        field, slot = storage.slot_zero - position, m.slots[position]
        if is_span(slot):
            if likely(can_copy_span(w, m, field, slot, depth)):
                p = copy_span(w, p, m, field, slot)
            elif build_or_note(w, m, field):
                continue  # with the same field
            else:
                p = NULL
        elif field.default_value != NULL:
            p = make_room(w, p, 0)
            p = write_scalar(w, p, field, object_in(slot)) if likely(p != NULL) else p
        elif likely(slot != 0):  # It may have been cleared while we were writing.
            hold(w, object_in(slot))
            p = write_container(w, p, field, object_in(slot), depth)
            let_go(w, object_in(slot))
        if unlikely(p == NULL):
            note_step(w, m, field, NULL, 0)
        pending &= pending - 1
    return p


cdef inline uint8_t* write_guarded(Encoder* w, uint8_t* p, Instance* m, int depth) noexcept:
    cdef Guard guard
    if unlikely(not take_guard(w, &guard, <PyObject*>m, False)):
        return NULL
    p = write_message(w, p, m, depth)
    drop_guard(w, &guard, <PyObject*>m)
    return p


cdef inline uint8_t* write_container(Encoder* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    """Or a child. `depth` is that of the message that holds it."""
    cdef Guard guard
    if field.shape == SHAPE_SINGLE:
        return write_nested(w, p, field, value, True, depth + 1)
    if unlikely(not take_guard(w, &guard, value, True)):
        return NULL
    p = write_guarded_container(w, p, field, value, depth)
    drop_guard(w, &guard, value)
    return p


cdef inline uint8_t* write_guarded_container(
    Encoder* w, uint8_t* p, const Field* field, PyObject* value, int depth
) noexcept:
    if field.shape == SHAPE_ARRAY:
        return write_array(w, p, field, <Array>value)
    if field.message == NULL:
        return write_strings(w, p, field, value)
    cdef int purpose = w.purpose
    w.purpose = purpose & ~FOR_MERGE  # Items and entries are added whole, not merged into others.
    if field.shape != SHAPE_LIST:
        p = write_map(w, p, field, value, depth)
    elif likely(depth <= DEFAULT_DEPTH):
        p = write_items(w, p, field, value, depth)
    else:
        p = write_deep_items(w, p, field, value, depth)
    w.purpose = purpose
    return p


cdef inline uint8_t* write_nested(
    Encoder* w, uint8_t* p, const Field* field, PyObject* value, bint may_be_hidden, int depth
) noexcept:
    """Write a message at `depth` with its tag. The caller holds `value`, which may be anything."""
    cdef uint8_t* body
    cdef Guard guard
    if unlikely(<PyObject*>type_of(value) != field.message.owner or field.kind == KIND_GROUP or field.is_item):
        return write_other_nested(w, p, field, value, depth)
    if unlikely(not take_guard(w, &guard, value, may_be_hidden)):
        return NULL
    body = write_leaf(w, p, <Instance*>value) if likely(depth < DEPTH_CEILING) else NULL
    if body != NULL:
        drop_guard(w, &guard, value)
        return prepend_tag(prepend_varint(body, p - body), field)
    cdef size_t before = written(w, p)
    p = write_message(w, p, <Instance*>value, depth)
    drop_guard(w, &guard, value)
    return prepend_length(w, p, field, before)


cdef uint8_t* write_other_nested(Encoder* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    cdef PyObject* child = checked_or_noted(w, field, value)
    cdef size_t before = 0
    p = NULL if child == NULL else prepend_closing(w, p, field)
    if p != NULL:
        before = written(w, p)
        p = write_guarded(w, p, <Instance*>child, depth)
    xdecref(child)
    return NULL if p == NULL else prepend_opening(w, p, field, before)


cdef uint8_t* write_items(Encoder* w, uint8_t* p, const Field* field, PyObject* items, int depth) noexcept:
    cdef Py_ssize_t index = list_size(items)
    cdef PyObject* item
    cdef PyObject* source
    cdef Span whole
    cdef bint may_be_cold = depth > 0 or index > SHORT_LIST, may_be_hidden = hides_items(w, items)
    if may_be_cold:
        prefetch_last_items(items)
    if (HAS_GIL or may_be_hidden) and index <= SHORT_LIST and field.kind != KIND_GROUP and not field.is_item:
        p = write_last_leaves(w, p, field, items, &index)
    while index:
        index -= 1
        if may_be_cold:
            prefetch_items(items, index, -1, field.message if HAS_GIL or may_be_hidden else NULL)
        item = pin_item(w, items, index)
        if unlikely(item == NULL):
            continue
        source = pin_origin(w, field, item, may_be_hidden, &whole)
        if source != NULL and not field.message.reaches_required and can_trust(w, field.message, source, depth):
            p = copy_untouched_items(w, p, field, items, &index, source, whole)
        else:
            hold(w, item)
            p = write_nested(w, p, field, item, may_be_hidden, depth + 1)
            let_go(w, item)
        if source != NULL:
            unpin(source)
        unpin_item(w, item)
        if unlikely(p == NULL):
            return note_step(w, NULL, NULL, NULL, index)
    return p


cdef inline uint8_t* write_deep_items(Encoder* w, uint8_t* p, const Field* field, PyObject* items, int depth) noexcept:
    """The short ways of `write_items` need a frame that is too large to have at every level."""
    cdef Py_ssize_t index = list_size(items)
    cdef PyObject* item
    while index:
        index -= 1
        item = pin_item(w, items, index)
        if item != NULL:
            p = write_other_nested(w, p, field, item, depth + 1)
            unpin_item(w, item)
            if p == NULL:
                return note_step(w, NULL, NULL, NULL, index)
    return p


cdef uint8_t* write_map(Encoder* w, uint8_t* p, const Field* field, PyObject* entries, int depth) noexcept:
    cdef const Field* parts = field.message.fields
    cdef size_t base = w.entries.size, before
    cdef Entry entry
    cdef bint may_be_hidden = hides_items(w, entries)
    if unlikely(depth >= DEPTH_CEILING) and dict_size(entries):
        return fail_too_deep(w)
    if not push_entries(w, field, entries):
        return NULL
    while w.entries.size > base:
        w.entries.size -= sizeof(Entry)
        entry = (<Entry*>(w.entries.data + w.entries.size))[0]
        if likely(p != NULL):
            before = written(w, p)
            if field.holds_messages:
                if w.entries.size > base and (HAS_GIL or may_be_hidden):
                    prefetch_child((<Entry*>(w.entries.data + w.entries.size))[-1].value, parts[1].message)
                p = write_nested(w, p, &parts[1], entry.value, may_be_hidden, depth + 2)
            else:
                p = write_element(w, p, &parts[1], entry.value)
            p = prepend_length(w, write_element(w, p, &parts[0], entry.key) if likely(p != NULL) else p, field, before)
            if unlikely(p == NULL):
                note_step(w, NULL, NULL, entry.key, 0)
        let_go(w, entry.key)
        let_go(w, entry.value)
    return p


cdef uint8_t* write_preamble(Encoder* w, uint8_t* p, Instance* m, int depth) noexcept:
    """Make the checks that most messages can skip, and write what lies outside the table."""
    cdef const Table* table = table_in(m)
    cdef uint64_t missing
    cdef size_t word = storage_of(table).words
    if depth > DEPTH_CEILING:
        return fail_too_deep(w)
    w.may_be_deep |= depth >= NEARLY_DEEP
    while word and not w.purpose & PARTIAL:
        word -= 1
        missing = storage_of(table).required_mask[word] & ~bitmap_of(m)[word]
        if missing:
            fail_because(w, "this required field is not set")
            return note_step(w, m, field_at(table, word * 64 + highest_bit(missing)), NULL, 0)
    if m.extra == NULL:
        return p
    cdef Buffer unknown = (<Extra>m.extra).unknown
    if may_pass_ceiling(depth, (<Extra>m.extra).is_deep):  # Unknown groups are levels too.
        if not is_valid(&NO_FIELDS, unknown.data, unknown.size, DEPTH_CEILING - depth):
            return fail_too_deep(w)
    w.may_be_unordered = w.may_be_deep = True
    p = prepend_raw(w, p, Span(unknown.data, unknown.size), NULL)
    if p != NULL and (<Extra>m.extra).carriers:
        w.has_carriers = True
        p = NULL if is_brief(w) else write_carriers(w, p, <Extra>m.extra, depth)
    return p


cdef uint8_t* write_carriers(Encoder* w, uint8_t* p, Extra extra, int depth) noexcept:
    """Each is made deterministic here, because later steps see only unknown fields.

    This has a large frame, so a carrier counts as several levels.
    """
    cdef size_t before, least_deferred = w.least_deferred
    cdef int purpose = w.purpose
    cdef list held
    cdef bytes data
    cdef dict originals = extra.originals
    w.least_deferred, w.purpose = SIZE_MAX, purpose & PARTIAL  # The output of each is read back from the buffer.
    try:
        held = list(extra.carriers.items())
        for number, carrier in reversed(held):
            before = w.end - p
            p = write_guarded(w, p, <Instance*>carrier, depth + 3)
            if p == NULL:
                return NULL
            data = canonical_bytes(table_in(<Instance*>carrier), bytes_from(p, w.end - p - before))
            unchanged, original = originals.get(number, (None, None))
            if data == unchanged:  # Reading alone must not change how a message compares.
                data = original
            p = prepend_raw(w, w.end - before, span_of_bytes(<PyObject*>data), NULL)
            if p == NULL:
                return NULL
    except BaseException as error:
        return fail(w, error)
    finally:
        w.least_deferred, w.purpose = least_deferred, purpose
    return p
