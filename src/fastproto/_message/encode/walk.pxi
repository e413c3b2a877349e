# From objects to bytes, back to front, in one pass.
#
# The walk keeps its own stack of levels, so depth costs no call and none of the thread's stack.
# Every message and list on that stack is held, since converting an unusual element can run any code.

cdef enum:
    NEARLY_DEEP = DEFAULT_DEPTH - 1  # A message's map of leaves adds two levels that the walk does not count.


cdef uint8_t* write_message(Encoder* w, uint8_t* p, Instance* m, Level* bottom, int depth) noexcept:
    """Write the fields of `m`, which the caller holds, using the levels from `bottom` on."""
    cdef Level* level = bottom  # that of `m`
    cdef const Table* table = table_in(m)
    cdef const Field* field
    cdef uint64_t pending = 0, slot
    cdef size_t word = 0, position
    cdef bint is_new = True
    cdef Instance* child
    cdef uint8_t* after
    level.depth = depth
    while True:
        if is_new:
            if unlikely(m.extra != NULL or table.has_required or level.depth >= NEARLY_DEEP):
                p = write_preamble(w, p, m, level)
                if p == NULL:
                    return unwind(w, m, level, bottom)
            word, pending, is_new = 0, bitmap_of(m)[0], False
            prefetch_values(m)

        while pending:
            position = word * 64 + lowest_bit(pending)
            field, slot = storage_of(table).slot_zero - position, m.slots[position]
            p = make_room(w, p, 0)
            if unlikely(p == NULL):
                return unwind(w, m, level, bottom)
            if is_span(slot):
                if likely(can_copy_span(w, m, field, slot, level)):
                    p = copy_span(w, p, m, field, slot)
                elif build_or_note(w, m, field):
                    continue  # with the same field
                else:
                    p = NULL
            elif field.default_value != NULL:
                p = write_scalar(w, p, field, object_in(slot))
            elif unlikely(slot == 0):  # It was cleared while we were writing.
                pass
            elif field.holds_messages:
                break
            else:
                p = write_container(w, p, field, object_in(slot), level.depth)
            if unlikely(p == NULL):
                note_step(w, m, field, NULL, 0)
                return unwind(w, m, level, bottom)
            pending &= pending - 1

        if pending:  # `field` has children.
            pending &= pending - 1
            level.field, level.items = field, NULL
            level.takes_leaves = field.kind == KIND_MESSAGE and not field.is_item and level.depth + 1 < DEPTH_CEILING
            if field.shape == SHAPE_SINGLE:
                after = write_leaf_field(w, p, field, object_in(slot)) if level.takes_leaves else NULL
                if after != NULL:
                    p = after
                    continue
                child = <Instance*>share(object_in(slot))
            elif field.shape == SHAPE_LIST:
                level.index = list_size(object_in(slot))
                prefetch_last_items(object_in(slot))
                p = write_leaf_items(w, p, level, object_in(slot))
                if level.index == 0 and likely(p != NULL):
                    continue
                level.items = share(object_in(slot))
                child = item_child(w, level) if likely(p != NULL) else NULL
            else:
                level.index = w.entries.size
                child = NULL
                if push_entries(w, field, object_in(slot)):
                    p = write_leaf_entries(w, p, level)
                    child = entry_child(w, level)
            level.message, level.word, level.pending = m, word, pending
        elif unlikely(word + 1 < storage_of(table).words):
            word += 1
            pending = bitmap_of(m)[word]
            continue
        elif level == bottom:
            return p
        else:
            level -= 1
            decref(<PyObject*>m)
            p = close_child(w, p, level)
            child = NULL
            if unlikely(p == NULL):
                pass
            elif level.items != NULL:
                level.index = min(level.index, list_size(level.items))
                p = write_leaf_items(w, p, level, level.items)
                child = item_child(w, level) if likely(p != NULL) else NULL
            elif level.field.shape == SHAPE_MAP:
                pop_entry(w)
                p = write_leaf_entries(w, p, level)
                child = entry_child(w, level)

        if child != NULL:
            p = prepend_closing(w, p, level.field)
            level[1].depth = level.depth + 1 + (level.field.shape == SHAPE_MAP)
            level += 1
            m, table, is_new = child, table_in(child), True
            if unlikely(p == NULL):
                return unwind(w, m, level, bottom)
            level[-1].before = written(w, p)
        elif unlikely(w.error != NULL):
            note_level(w, level)
            return unwind(w, level.message, level, bottom)
        else:
            m, word, pending = level.message, level.word, level.pending
            table = table_in(m)


cdef inline Instance* item_child(Encoder* w, Level* level) noexcept:
    """Return a new reference to the next child, or NULL at the end of the field or on an error."""
    cdef PyObject* items = level.items
    if level.index == 0:
        level.items = NULL
        decref(items)
        return NULL
    level.index -= 1
    prefetch_items(items, level.index, -1, level.field.message)
    return as_child(w, level.field, list_item(items, level.index))


cdef inline Instance* entry_child(Encoder* w, Level* level) noexcept:
    if <Py_ssize_t>w.entries.size == level.index:
        return NULL
    if w.entries.size - level.index > sizeof(Entry):
        prefetch_child(last_entry(w)[-1].value, level.field.message.fields[1].message)
    return as_child(w, &level.field.message.fields[1], last_entry(w).value)


cdef inline Instance* as_child(Encoder* w, const Field* field, PyObject* value) noexcept:
    if likely(is_instance_of(value, field.message)):
        return <Instance*>share(value)
    return <Instance*>checked_or_noted(w, field, value)


cdef inline uint8_t* close_child(Encoder* w, uint8_t* p, Level* level) noexcept:
    cdef const Field* field = level.field
    if field.shape == SHAPE_MAP:
        return close_entry(w, prepend_length(w, p, &field.message.fields[1], level.before), field, level.before)
    return prepend_opening(w, p, field, level.before)


cdef void note_level(Encoder* w, Level* level) noexcept:
    """Add the level's field and element to the path of the fault, and let go of its list."""
    if level.items != NULL:
        note_step(w, NULL, NULL, NULL, level.index)
        decref(level.items)
    elif level.field.shape == SHAPE_MAP and <Py_ssize_t>w.entries.size > level.index:
        note_step(w, NULL, NULL, last_entry(w).key, 0)
        while <Py_ssize_t>w.entries.size > level.index:
            pop_entry(w)
    note_step(w, level.message, level.field, NULL, 0)


cdef uint8_t* unwind(Encoder* w, Instance* m, Level* level, Level* bottom) noexcept:
    """After a fault in `m`, leave every level."""
    while level != bottom:
        level -= 1
        decref(<PyObject*>m)
        note_level(w, level)
        m = level.message
    return NULL


cdef uint8_t* write_preamble(Encoder* w, uint8_t* p, Instance* m, Level* level) noexcept:
    """Make the checks that most messages can skip, and write what lies outside the table."""
    cdef const Table* table = table_in(m)
    cdef uint64_t missing
    cdef size_t word = storage_of(table).words
    if level.depth > DEPTH_CEILING:
        return fail_too_deep(w)
    w.may_be_deep |= level.depth >= NEARLY_DEEP
    while word and not w.purpose & PARTIAL:
        word -= 1
        missing = storage_of(table).required_mask[word] & ~bitmap_of(m)[word]
        if missing:
            fail_because(w, "this required field is not set")
            return note_step(w, m, field_at(table, word * 64 + highest_bit(missing)), NULL, 0)
    if m.extra == NULL:
        return p
    cdef Buffer unknown = (<Extra>m.extra).unknown
    if may_pass_ceiling(level.depth, (<Extra>m.extra).is_deep):  # Unknown groups are levels too.
        if not is_valid(&NO_FIELDS, unknown.data, unknown.size, DEPTH_CEILING - level.depth):
            return fail_too_deep(w)
    w.may_be_unordered = w.may_be_deep = True
    p = prepend_raw(w, p, Span(unknown.data, unknown.size), NULL)
    if p != NULL and (<Extra>m.extra).carriers:
        p = write_carriers(w, p, <Extra>m.extra, level)
    return p


cdef inline uint8_t* write_container(Encoder* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    if field.shape == SHAPE_ARRAY:
        return write_array(w, p, field, <Array>value)
    if field.shape == SHAPE_LIST:
        return write_strings(w, p, field, value)
    return fail_too_deep(w) if depth >= DEPTH_CEILING and dict_size(value) else write_scalar_map(w, p, field, value)


cdef bint build_or_note(Encoder* w, Instance* m, const Field* field) noexcept:
    try:
        decref(read_field(m, field))
    except BaseException as error:
        fail(w, error)
    return w.error == NULL


cdef uint8_t* write_carriers(Encoder* w, uint8_t* p, Extra extra, Level* level) noexcept:
    """Each is made deterministic here, because later steps see only unknown fields.

    This recurses on the thread's stack, so a carrier counts as several levels.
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
            p = write_message(w, p, <Instance*>carrier, level + 1, level.depth + 3)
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
