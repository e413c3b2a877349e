# From objects to bytes, back to front, in one pass.
#
# The walk keeps its own stack of levels, so depth costs no call and none of the thread's stack.
# Every message and list on that stack is held, since converting an odd element can run any code.

cdef uint8_t* write_message(Writer* w, uint8_t* p, Instance* m, Level* bottom, int depth) noexcept:
    """Write the fields of `m`, which the caller holds, using the levels from `bottom` on."""
    cdef Level* level = bottom  # that of `m`
    cdef const Table* table = table_in(m)
    cdef const Field* field
    cdef uint64_t pending = 0, slot
    cdef size_t word = 0, position
    cdef uint8_t step
    cdef bint is_new = True
    cdef Instance* child
    level.depth = depth
    while True:
        if is_new:
            if unlikely(m.extra != NULL or table.has_required or level.depth > DEPTH_CEILING):
                p = write_preamble(w, p, m, level)
                if p == NULL:
                    return unwind(w, m, level, bottom)
            word, pending, is_new = 0, bitmap_of(m)[0], False

        while pending:
            position = word * 64 + lowest_bit(pending)
            field, slot = table.last_field - position, m.slots[position]
            p = make_room(w, p, 0)
            if unlikely(p == NULL):
                return unwind(w, m, level, bottom)
            step = field.step
            if step == KIND_INT32 or step == KIND_INT64 or step == KIND_ENUM or step == KIND_BOOL:
                p = prepend_tag(prepend_varint(p, bits_of_int(object_in(slot))), field)
            elif step == KIND_FLOAT:
                store32(p - 4, narrow_double(float_value(object_in(slot))))
                p = prepend_tag(p - 4, field)
            else:
                if field.default_value != NULL:
                    p = write_scalar(w, p, field, object_in(slot))
                elif is_span(slot):
                    if unlikely(not can_copy_span(w, m, field, slot, level.depth)):
                        if build_or_note(w, m, field):
                            continue  # with the same field
                        p = NULL
                    else:
                        p = copy_span(w, p, m.source, field, slot)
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
            level.message, level.field, level.word, level.pending = m, field, word, pending & (pending - 1)
            child = first_child(w, level, object_in(slot))
        elif unlikely(word + 1 < table.words):
            word += 1
            pending = bitmap_of(m)[word]
            continue
        elif level == bottom:
            return p
        else:
            level -= 1
            decref(<PyObject*>m)
            p = close_child(w, p, level)
            child = next_child(w, level) if likely(p != NULL) else NULL

        if child != NULL:
            p = open_child(w, p, level)
            level[1].depth = level.depth + 1 + (level.field.shape == SHAPE_MAP)
            level += 1
            m, table, is_new = child, table_in(child), True
            if unlikely(p == NULL):
                return unwind(w, m, level, bottom)
        elif unlikely(w.error != NULL):
            note_level(w, level)
            return unwind(w, level.message, level, bottom)
        else:
            m, word, pending = level.message, level.word, level.pending
            table = table_in(m)


cdef inline Instance* first_child(Writer* w, Level* level, PyObject* value) noexcept:
    """Like `next_child`, but starts on the value of `level.field`."""
    level.items = NULL
    if level.field.shape == SHAPE_SINGLE:
        return <Instance*>share(value)
    if level.field.shape == SHAPE_LIST:
        level.items, level.index = share(value), list_size(value)
        return next_child(w, level)
    level.index = w.entries.size
    return entry_child(w, level) if push_entries(w, value) else NULL


cdef inline Instance* next_child(Writer* w, Level* level) noexcept:
    """Return a new reference, or NULL at the end of the field or on an error."""
    cdef PyObject* items = level.items
    if items != NULL:
        level.index = min(level.index, list_size(items)) - 1
        if likely(level.index >= 0):
            return as_child(w, level.field, list_item(items, level.index))
        level.items = NULL
        decref(items)
    elif level.field.shape == SHAPE_MAP:
        pop_entry(w)
        return entry_child(w, level)
    return NULL


cdef inline Instance* entry_child(Writer* w, Level* level) noexcept:
    if <Py_ssize_t>w.entries.size == level.index:
        return NULL
    return as_child(w, &level.field.message.fields[1], last_entry(w).value)


cdef inline Instance* as_child(Writer* w, const Field* field, PyObject* value) noexcept:
    return <Instance*>(share(value) if likely(is_instance_of(value, field.message)) else checked_or_noted(w, field, value))


cdef inline uint8_t* open_child(Writer* w, uint8_t* p, Level* level) noexcept:
    cdef const Field* field = level.field
    if unlikely(field.kind == KIND_GROUP or field.step == STEP_ITEM):
        p = make_room(w, p, 0)
        if p == NULL:
            return NULL
        p = prepend_varint(p, field.number << 3 | WIRE_END_GROUP if field.kind == KIND_GROUP else ITEM_END_TAG)
    level.before = w.end - p
    return p


cdef inline uint8_t* close_child(Writer* w, uint8_t* p, Level* level) noexcept:
    cdef const Field* field = level.field
    if field.step == STEP_MAP:
        return close_entry(w, prepend_length(w, p, &field.message.fields[1], level.before), field, level.before)
    if likely(field.kind != KIND_GROUP and field.step != STEP_ITEM):
        return prepend_length(w, p, field, level.before)
    p = make_room(w, p, 0)
    if p == NULL:
        return NULL
    if field.kind == KIND_GROUP:
        return prepend_tag(p, field)
    p = prepend_varint(prepend_varint(p, w.end - p - level.before), ITEM_MESSAGE_TAG)
    return prepend_varint(prepend_varint(prepend_varint(p, field.number), ITEM_TYPE_TAG), ITEM_START_TAG)


cdef void note_level(Writer* w, Level* level) noexcept:
    """Add the level's field and element to the path of the fault, and let go of its list."""
    if level.items != NULL:
        note_step(w, NULL, NULL, NULL, level.index)
        decref(level.items)
    elif level.field.shape == SHAPE_MAP and <Py_ssize_t>w.entries.size > level.index:
        note_step(w, NULL, NULL, last_entry(w).key, 0)
        while <Py_ssize_t>w.entries.size > level.index:
            pop_entry(w)
    note_step(w, level.message, level.field, NULL, 0)


cdef uint8_t* unwind(Writer* w, Instance* m, Level* level, Level* bottom) noexcept:
    """After a fault in `m`, leave every level."""
    while level != bottom:
        level -= 1
        decref(<PyObject*>m)
        note_level(w, level)
        m = level.message
    return NULL


cdef uint8_t* write_preamble(Writer* w, uint8_t* p, Instance* m, Level* level) noexcept:
    """Make the checks that most messages can skip, and write what lies outside the table."""
    cdef const Table* table = table_in(m)
    cdef uint64_t missing
    cdef size_t word = table.words
    if level.depth > DEPTH_CEILING:
        return fail_too_deep(w)
    while word and not w.partial:
        word -= 1
        missing = table.required_mask[word] & ~bitmap_of(m)[word]
        if missing:
            fail_because(w, "this required field is not set")
            return note_step(w, m, field_at(table, word * 64 + highest_bit(missing)), NULL, 0)
    if m.extra == NULL:
        return p
    if (<Extra>m.extra).unknown.size:
        p = prepend_raw(w, p, (<Extra>m.extra).unknown.data, (<Extra>m.extra).unknown.size)
    if p != NULL and (<Extra>m.extra).carriers:
        p = write_carriers(w, p, (<Extra>m.extra).carriers, level)
    return p


cdef inline uint8_t* write_container(Writer* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    if field.shape == SHAPE_ARRAY:
        return write_array(w, p, field, (<Array>value).data, (<Array>value).length)
    if field.shape == SHAPE_LIST:
        return write_strings(w, p, field, value)
    return fail_too_deep(w) if depth >= DEPTH_CEILING and dict_size(value) else write_scalar_map(w, p, field, value)


cdef inline bint can_copy_span(Writer* w, Instance* m, const Field* field, uint64_t span, int depth) noexcept:
    cdef const uint8_t* start = span_start(m.source, span)
    return can_copy(w, field, start, span_end(m.source, span) - start, depth)


cdef inline uint8_t* copy_span(Writer* w, uint8_t* p, PyObject* source, const Field* field, uint64_t span) noexcept:
    cdef const uint8_t* start = span_start(source, span)
    cdef size_t size = span_end(source, span) - start
    p = prepend_raw(w, p, start, size)
    return prepend_tag(prepend_varint(p, size), field) if p != NULL and field.shape == SHAPE_SINGLE else p


cdef bint build_or_note(Writer* w, Instance* m, const Field* field) noexcept:
    try:
        decref(read_field(m, field))
    except BaseException as error:
        fail(w, error)
    return w.error == NULL


cdef inline Writer* write_top(Instance* m, bint partial) except NULL:
    """Return a writer, for the caller to close, whose output is at `first`."""
    cdef Writer* w = open_writer(partial)
    w.first = write_message(w, w.end, m, w.levels, 0)
    if likely(w.first != NULL):
        if likely(w.end - w.first <= MAX_MESSAGE_SIZE):
            return w
        grow(w, w.first, 0)
    raise_writer_error(w, table_in(m))


cdef inline PyObject* take_output(Writer* w) except NULL:
    cdef PyObject* result = new_bytes_or_null(<const char*>w.first, w.end - w.first)
    close_writer(w)
    return result


cdef inline PyObject* encode_instance(Instance* m, bint partial) except NULL:
    return take_output(write_top(m, partial))


cdef bytes encode_message(object message, bint partial):
    return <bytes>adopt(encode_instance(instance_of(message), partial))


cdef bytes canonical_bytes(const Table* table, bytes data):
    cdef Buffer out
    buffer_init(&out)
    try:
        if canonicalize(table, data_of(<PyObject*>data), len(data), &out) < 0:
            raise MemoryError()
        if out.size > MAX_MESSAGE_SIZE:
            raise EncodeError("the message is larger than the limit of 2 GiB", path=text_of(table.name))
        return bytes_from(out.data, out.size)
    finally:
        buffer_free(&out)


cdef bytes encode_as_asked(object message, bint partial, bint deterministic):
    data = encode_message(message, partial)
    return canonical_bytes(table_in(<Instance*>message), data) if deterministic else data
