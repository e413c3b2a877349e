# From objects to bytes, back to front, in one pass.
#
# The usual values are written without running any Python code. Converting an odd element of a
# list or dict can run anything, so whatever is being walked is held, and looked at afresh.

cdef uint8_t* write_message(Writer* w, uint8_t* p, Instance* m, int depth) noexcept:
    cdef const Table* table = table_in(m)
    cdef const Field* last = table.fields + table.field_count - 1
    cdef const Field* field
    cdef uint64_t pending, slot
    cdef size_t word, position
    cdef uint8_t step
    if unlikely(depth > DEPTH_CEILING or m.extra != NULL or table.has_required):
        p = write_preamble(w, p, m, depth)
        if p == NULL:
            return NULL
    for word in range(table.words):
        pending = bitmap_of(m)[word]
        while pending:
            position = word * 64 + lowest_bit(pending)
            pending &= pending - 1
            field, slot = last - position, m.slots[position]
            p = make_room(w, p, 0)
            if unlikely(p == NULL):
                return NULL
            step = field.step
            if step == KIND_INT32 or step == KIND_INT64 or step == KIND_ENUM or step == KIND_BOOL:
                p = prepend_tag(prepend_varint(p, bits_of_int(object_in(slot))), field)
            elif step == KIND_FLOAT:
                store32(p - 4, narrow_double(float_value(object_in(slot))))
                p = prepend_tag(p - 4, field)
            else:
                p = write_field(w, p, m, field, slot, depth)
                if unlikely(p == NULL):
                    return note_step(w, m, field, NULL, 0)
    return p


cdef uint8_t* write_preamble(Writer* w, uint8_t* p, Instance* m, int depth) noexcept:
    """Make the checks that most messages can skip, and write what lies outside the table."""
    cdef const Table* table = table_in(m)
    cdef uint64_t missing
    cdef size_t word = table.words
    if depth > DEPTH_CEILING:
        return fail_because(w, "nested deeper than the limit of 1000 levels")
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
        p = write_carriers(w, p, (<Extra>m.extra).carriers, depth)
    return p


cdef inline uint8_t* write_field(Writer* w, uint8_t* p, Instance* m, const Field* field, uint64_t slot, int depth) noexcept:
    if is_span(slot):
        return write_span(w, p, m, field, slot, depth)
    if unlikely(slot == 0):  # It was cleared while we were writing.
        return p
    if field.shape == SHAPE_SINGLE:
        return write_value(w, p, field, object_in(slot), depth)
    return write_container(w, p, field, object_in(slot), depth)


cdef inline uint8_t* write_value(Writer* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    """Write a tag and a value that has been checked. There is headroom."""
    if field.family == FAMILY_MESSAGE:
        return write_child(w, p, field, <Instance*>value, depth)
    if field.family == FAMILY_STRING:
        if unlikely(not is_ascii_str(value)):
            return write_wide_str(w, p, field, value)
        return prepend_bytes(w, p, field, ascii_data(value), str_length(value))
    if field.family == FAMILY_BYTES:
        return prepend_bytes(w, p, field, data_of(value), bytes_size(value))
    return prepend_tag(prepend_number(p, field, unbox(field, value)), field)


cdef uint8_t* write_wide_str(Writer* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    text = <str>value
    try:
        data = utf8_of(field, text)
    except BaseException as error:
        return fail(w, error)
    return prepend_bytes(w, p, field, data_of(<PyObject*>data), len(data))


cdef inline uint8_t* write_child(Writer* w, uint8_t* p, const Field* field, Instance* child, int depth) noexcept:
    cdef size_t before = w.end - p
    if unlikely(field.kind == KIND_GROUP or field.step == STEP_ITEM):
        return write_wrapped_child(w, p, field, child, depth)
    incref(<PyObject*>child)
    p = write_message(w, p, child, depth + 1)
    decref(<PyObject*>child)
    return prepend_length(w, p, field, before)


cdef uint8_t* write_wrapped_child(Writer* w, uint8_t* p, const Field* field, Instance* child, int depth) noexcept:
    """A group, or an item of a MessageSet."""
    p = prepend_varint(p, field.number << 3 | WIRE_END_GROUP if field.kind == KIND_GROUP else ITEM_END_TAG)
    cdef size_t before = w.end - p
    incref(<PyObject*>child)
    p = write_message(w, p, child, depth + 1)
    decref(<PyObject*>child)
    if p != NULL:
        p = make_room(w, p, 0)
    if p == NULL:
        return NULL
    if field.kind == KIND_GROUP:
        return prepend_tag(p, field)
    p = prepend_varint(prepend_varint(p, w.end - p - before), ITEM_MESSAGE_TAG)
    return prepend_varint(prepend_varint(prepend_varint(p, field.number), ITEM_TYPE_TAG), ITEM_START_TAG)


cdef inline uint8_t* write_element(Writer* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    """Write what was found in a list or dict, which may be anything."""
    cdef uint64_t bits = 0
    p = make_room(w, p, 0)
    if unlikely(p == NULL):
        return NULL
    if likely(is_ready(field, value)):
        return write_value(w, p, field, value, depth)
    if field.width and quick_bits(field, value, &bits):
        return prepend_tag(prepend_number(p, field, bits), field)
    return write_odd_element(w, p, field, value, depth)


cdef uint8_t* write_odd_element(Writer* w, uint8_t* p, const Field* field, PyObject* value, int depth) noexcept:
    cdef PyObject* checked = checked_or_noted(w, field, value, depth)
    if checked == NULL:
        return NULL
    p = write_value(w, p, field, checked, depth)
    decref(checked)
    return p


cdef PyObject* checked_or_noted(Writer* w, const Field* field, PyObject* value, int depth) noexcept:
    held = <object>value
    try:
        try:
            checked = checked_single(field, held, depth)
            return share(<PyObject*>checked)
        except (TypeError, ValueError) as cause:
            raise EncodeError(str(cause).removeprefix(info_of(field).place + ": ")) from None
    except BaseException as error:
        return <PyObject*>fail(w, error)


cdef uint8_t* write_container(Writer* w, uint8_t* p, const Field* field, PyObject* container, int depth) noexcept:
    cdef Py_ssize_t index
    if field.shape == SHAPE_ARRAY:
        return write_array(w, p, field, (<Array>container).data, (<Array>container).length)
    if field.shape == SHAPE_MAP:
        return write_map(w, p, field, container, depth) if dict_size(container) else p
    incref(container)
    index = list_size(container)
    while index:
        index -= 1
        p = write_element(w, p, field, list_item(container, index), depth)
        if unlikely(p == NULL):
            note_step(w, NULL, NULL, NULL, index)
            break
        index = min(index, list_size(container))
    decref(container)
    return p


cdef uint8_t* write_map(Writer* w, uint8_t* p, const Field* field, PyObject* entries, int depth) noexcept:
    """A dict can only be walked forward, so its pairs are listed first."""
    cdef const Field* parts = field.message.fields
    cdef size_t base = w.entries.size, before
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* value
    cdef PyObject** pair
    if depth >= DEPTH_CEILING:
        return fail_because(w, "nested deeper than the limit of 1000 levels")
    if not buffer_reserve(&w.entries, 2 * sizeof(PyObject*) * dict_size(entries)):
        return fail(w, MemoryError)
    pair = <PyObject**>(w.entries.data + base)
    while dict_next(entries, &position, &key, &value):
        pair[0], pair[1] = share(key), share(value)
        pair += 2
    w.entries.size = <uint8_t*>pair - w.entries.data
    while w.entries.size > base:
        w.entries.size -= 2 * sizeof(PyObject*)
        pair = <PyObject**>(w.entries.data + w.entries.size)
        key, value = pair[0], pair[1]
        if likely(p != NULL):
            before = w.end - p
            p = write_element(w, p, &parts[1], value, depth + 1)
            if likely(p != NULL):
                p = prepend_length(w, write_element(w, p, &parts[0], key, depth + 1), field, before)
            if unlikely(p == NULL):
                note_step(w, NULL, NULL, key, 0)
        decref(key)
        decref(value)
    return p


cdef inline size_t packed_size(const Field* field, const uint8_t* data, size_t count) noexcept:
    return KERNEL.measure(data, count, field.form) if field.wire_type == WIRE_VARINT else count * field.width


cdef inline void pack(const Field* field, const uint8_t* data, size_t count, uint8_t* out, size_t size) noexcept:
    if field.wire_type == WIRE_VARINT:
        KERNEL.encode(data, count, out, size, field.form)
    else:
        memcpy(out, data, size)


cdef inline uint8_t* write_array(Writer* w, uint8_t* p, const Field* field, const uint8_t* data, size_t count) noexcept:
    cdef size_t size, before = w.end - p
    if count == 0:
        return p
    if field.packed and count > 8:
        size = packed_size(field, data, count)
        p = make_room(w, p, size)
        if p == NULL:
            return NULL
        pack(field, data, count, p - size, size)
        return prepend_tag(prepend_varint(p - size, size), field)
    while count:
        count -= 1
        p = make_room(w, p, 0)
        if unlikely(p == NULL):
            return NULL
        p = prepend_number(p, field, get_element(field, data, count))
        if not field.packed:
            p = prepend_tag(p, field)
    return prepend_length(w, p, field, before) if field.packed else p


cdef uint8_t* write_span(Writer* w, uint8_t* p, Instance* m, const Field* field, uint64_t span, int depth) noexcept:
    """Copy what was never read, unless it has to be rewritten or has an error to report."""
    cdef const uint8_t* start = span_start(m.source, span)
    cdef size_t size = span_end(m.source, span) - start
    if unlikely(
        not is_shortest_run(field, start, size) if field.shape == SHAPE_ARRAY
        else field.message != NULL and not can_pass_through(w, m, field, start, size, depth)
    ):
        return write_built_span(w, p, m, field, depth)
    return prepend_bytes(w, p, field, start, size) if field.shape == SHAPE_SINGLE else prepend_raw(w, p, start, size)


cdef inline bint can_pass_through(
    Writer* w, Instance* m, const Field* field, const uint8_t* start, size_t size, int depth
) noexcept:
    if field.step == STEP_ITEM:
        return False
    if likely(depth + deepest_input < DEPTH_CEILING and (w.partial or not field.message.reaches_required)):
        return True
    if field.shape == SHAPE_SINGLE:
        return depth < DEPTH_CEILING and is_whole(w, field.message, start, size, depth + 1)
    cdef const uint8_t* end = start + size
    cdef uint64_t length
    while start < end:
        start = take_varint(start + field.tag_size, &length)
        if depth >= DEPTH_CEILING or not is_whole(w, field.message, start, length, depth + 1):
            return False
        start += length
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
    """Whether an array's span is what we would write. For varints, only one byte a value is sure to be."""
    cdef const uint8_t* end = p + size
    cdef uint64_t length
    if not field.packed:
        return field.wire_type != WIRE_VARINT
    p = take_varint(p + field.tag_size, &length)
    if length == 0 or p + length != end:
        return False
    return field.wire_type != WIRE_VARINT or (field.family != FAMILY_BOOL and is_ascii(p, length))


cdef uint8_t* write_built_span(Writer* w, uint8_t* p, Instance* m, const Field* field, int depth) noexcept:
    cdef PyObject* value = read_or_noted(w, m, field)
    if value == NULL:
        return NULL
    if value != <PyObject*>None:
        p = write_field(w, p, m, field, <size_t>value, depth)
    decref(value)
    return p


cdef PyObject* read_or_noted(Writer* w, Instance* m, const Field* field) noexcept:
    try:
        return read_field(m, field)
    except BaseException as error:
        return <PyObject*>fail(w, error)


cdef inline uint8_t* write_top(Writer* w, Instance* m, bint partial) except NULL:
    """Open `w` and encode into it. Unless this raises, the caller closes it."""
    open_writer(w, partial)
    cdef uint8_t* p = write_message(w, w.end, m, 0)
    if likely(p != NULL):
        if likely(w.end - p <= MAX_MESSAGE_SIZE):
            return p
        grow(w, p, 0)
    raise_writer_error(w, table_in(m))


cdef inline PyObject* take_output(Writer* w, uint8_t* p) except NULL:
    cdef PyObject* result = new_bytes_or_null(<const char*>p, w.end - p)
    close_writer(w)
    return result


cdef inline PyObject* encode_instance(Instance* m, bint partial) except NULL:
    cdef Writer w
    return take_output(&w, write_top(&w, m, partial))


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
