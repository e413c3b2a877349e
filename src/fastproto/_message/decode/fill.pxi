# From checked bytes to objects. Scalars are made at once; children, repeated fields, maps and large `bytes`
# stay spans of the source until they are read. The caller of every function here holds the source.
#
# Nothing here checks a bound: the source has passed `scan_message` with the same table, and cannot change.

cdef enum Filling:
    MERGE  # into any message
    FILL_NEW  # the first time, while no other code can reach the message. Its spans are then all this call's own
    SKETCH  # likewise, for a message that no other code will ever see, so that its strings can be spans too


cdef inline bint has_tag(const Field* field, const uint8_t* p) noexcept:
    """No tag starts another, so this stops within the one at `p`."""
    cdef uint64_t tag = field.tag
    if likely(tag < 0x80):
        return p[0] == tag
    while tag:
        if p[0] != <uint8_t>tag:
            return False
        p += 1
        tag >>= 8
    return True


cdef inline const uint8_t* end_of_values(
    const Field* field, const uint8_t* p, const uint8_t* end, bint is_map
) noexcept:
    """`end_of_run` for values with a length. `is_map` is a constant, so that each kind gets a loop of its own."""
    cdef const uint8_t* body
    cdef uint64_t size
    while p < end and has_tag(field, p):
        body, size = p + field.tag_size + 1, p[field.tag_size]
        if size >= 0x80 and likely(0 < body[0] < 0x80):
            body, size = body + 1, size - 0x80 + (<uint64_t>body[0] << 7)
        elif unlikely(size >= 0x80):
            body = take_varint(body - 1, &size)
            if unlikely(body[-1] == 0):
                break
        if is_map and unlikely(not is_known_entry(field.message, Span(body, size))):
            break
        p = body + size
    return p


cdef inline const uint8_t* end_of_run(const Field* field, const uint8_t* p, const uint8_t* end) noexcept:
    """Pass the *run* from `p` on, which is the values that can wait: those with our own tag and a shortest length."""
    cdef uint64_t raw
    if field.shape == SHAPE_MAP:
        return end_of_values(field, p, end, True)
    if unlikely(field.is_closed_enum):
        return p
    if likely(field.tag & 7 == WIRE_LENGTH):
        return end_of_values(field, p, end, False)
    while p < end and has_tag(field, p):
        p = take_number(p + field.tag_size, field.tag & 7, &raw)
    return p


cdef const uint8_t* end_of_unknown(const Table* table, const uint8_t* p, const uint8_t* end) noexcept:
    cdef const uint8_t* after
    cdef uint64_t tag
    cdef Span value
    while p < end:
        after = take_field(p, &tag, &value)
        if resolve_field(table, tag, &value) != NULL:
            break
        p = after
    return p


cdef inline bint can_wait(Instance* m, const Field* field, PyObject* source) noexcept:
    return m.slots[field.slot] == 0 and (m.source == source or m.source == NULL)


cdef inline void store_span(Instance* m, const Field* field, PyObject* source, Span value) noexcept:
    if m.source == NULL:
        m.source = share(source)
    store(m, field, slot_of_span(source, value))


cdef int fill(Instance* m, PyObject* source, Span body, Filling filling) except -1:
    """Merge fields into `m`. The usual forms are read here, and `merge_rare` takes the rest."""
    cdef const Table* table = table_in(m)
    cdef const Field* field
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef const uint8_t* start
    cdef PyObject* value
    cdef uint64_t tag, raw
    cdef Span span
    while p < end:
        start, p = p, take_varint(p, &tag)
        field = known_field(table, tag)
        # A few plain branches are predicted better than one jump through a table.
        if unlikely(field == NULL or tag & 7 == WIRE_GROUP):
            p = merge_rare(m, source, start, body, filling)
            continue
        if field.shape != SHAPE_SINGLE:
            p = end_of_run(field, start, end) if likely(can_wait(m, field, source)) else start
            if likely(p != start):
                store_span(m, field, source, Span(start, p - start))
            else:
                p = merge_rare(m, source, start, body, filling)
            continue
        if tag & 7 == WIRE_LENGTH:
            p = take_span(p, &span)
            if field.family == FAMILY_MESSAGE:
                if likely(can_wait(m, field, source)):
                    store_span(m, field, source, span)
                else:
                    p = merge_rare(m, source, start, body, filling)
                continue
            if unlikely(span.size >= LARGE_VALUE and field.family == FAMILY_BYTES or filling == SKETCH and span.size):
                if m.source == source or m.source == NULL:
                    store_span(m, field, source, span)
                    continue
            value, raw = new_text(field, span), span.size
        elif field.kind == KIND_FLOAT:
            raw, p = load32(p), p + 4
            value = new_float(widen_float(<uint32_t>raw))
        else:
            p = take_number(p, tag & 7, &raw)
            if raw < CACHED_INTS and PLAIN_INTEGERS >> field.kind & 1:
                value = box_signed(raw)
            elif is_undeclared(field, raw):
                p = merge_rare(m, source, start, body, filling)
                continue
            else:
                raw = number_from_wire(field, raw)
                value = box(field, raw)
        if likely(raw != 0 or field.has_presence):
            store(m, field, <size_t>value)
        else:
            decref(value)
            reset_slot(m, field.slot)
    return 0


cdef const uint8_t* merge_rare(
    Instance* m, PyObject* source, const uint8_t* start, Span body, Filling filling
) except NULL:
    """Merge the value whose tag is at `start`, somewhere in `body`. Returns where to go on."""
    cdef uint64_t tag, old
    cdef Span value
    cdef const uint8_t* end = take_field(start, &tag, &value)
    cdef const Field* field = resolve_field(table_in(m), tag, &value)
    if field == NULL:
        if filling != MERGE:  # The message has no carrier yet, so unknown fields can be taken together.
            end = end_of_unknown(table_in(m), end, body.data + body.size)
        merge_unknown(m, source, Span(start, end - start))
    elif field.shape == SHAPE_SINGLE and can_wait(m, field, source):
        store_span(m, field, source, value)
    elif field.is_closed_enum:
        merge_closed_enums(m, <Array>adopt(read_field(m, field)), value)
    elif filling != MERGE:
        old = m.slots[field.slot]
        if field.shape != SHAPE_SINGLE:  # A child's span does not say where its tag is, so that takes the whole body.
            body.data = span_in(source, old).data if old else start
            body.size = end - body.data
        store_span(m, field, source, body)
        m.slots[field.slot] |= SCATTERED
    else:
        held = adopt(read_field(m, field))
        if held is None:
            store_container(m, field, new_child(field.message, source, value))
        elif field.shape == SHAPE_SINGLE:  # This recurses, and has no room on a small stack for another frame.
            merge_fields(held, source, value)
        else:
            add_value(held, field, source, value)
    return end


cdef inline int merge_fields(object message, PyObject* source, Span body) except -1:
    with cython.critical_section(message):
        return fill(<Instance*>message, source, body, MERGE)


cdef int add_value(object held, const Field* field, PyObject* source, Span value) except -1:
    """Merge one value into a field's container."""
    if field.shape == SHAPE_MAP:
        return add_entry(<dict>held, field.message, source, value)
    if field.shape == SHAPE_ARRAY:  # One number is a packed run of one.
        with cython.critical_section(held):
            return append_packed(<Array>held, value.data, value.size)
    (<list>held).append(adopt(new_element(field, source, value)))
    return 0


cdef int merge_unknown(Instance* m, PyObject* source, Span whole) except -1:
    """A field that belongs to a carrier goes there, so that a value that was handed out sees it."""
    cdef Extra extra = extra_of(m)
    cdef const Table* table
    for carrier in carriers_of(m):
        table = table_in(<Instance*>carrier)
        if belongs_to(table, whole.data) and is_valid(table, whole.data, whole.size, DEFAULT_DEPTH):
            return merge_fields(carrier, source, whole)
    extra.is_deep |= is_deep(source)
    if not buffer_append(&extra.unknown, whole.data, whole.size):
        raise MemoryError()
    return 0


cdef bint belongs_to(const Table* carrier, const uint8_t* p) noexcept:
    cdef uint64_t tag
    cdef Span value
    take_field(p, &tag, &value)
    return resolve_field(carrier, tag, &value) != NULL or tag >> 3 == carrier.fields.number


cdef int merge_closed_enums(Instance* m, Array array, Span run) except -1:
    """What the enum lacks goes to the unknown fields."""
    cdef const uint8_t* p = run.data
    cdef uint64_t raw
    cdef Py_ssize_t before, index
    with cython.critical_section(array):  # Nearly always it lacks none, and the kernel can take the run.
        before = index = array.length
        append_packed(array, run.data, run.size)
        while index < array.length and not is_undeclared(array.field, load32(array.data + 4 * index)):
            index += 1
        if index == array.length:
            return 0
        array.length = before
    while p < run.data + run.size:
        p = take_varint(p, &raw)
        if not is_undeclared(array.field, raw):
            with cython.critical_section(array):
                append_bits(array, number_from_wire(array.field, raw))
        elif not add_raw(&extra_of(m).unknown, array.field.number << 3 | WIRE_VARINT, raw):
            raise MemoryError()
    return 0


cdef inline PyObject* new_child(const Table* table, PyObject* source, Span body) except NULL:
    child = adopt(<PyObject*>new_instance(table))
    if body.size:
        fill(<Instance*>child, source, body, FILL_NEW)
    return share(<PyObject*>child)


cdef inline PyObject* new_element(const Field* field, PyObject* source, Span value) except NULL:
    return new_child(field.message, source, value) if field.family == FAMILY_MESSAGE else new_text(field, value)


cdef int add_entry(dict entries, const Table* entry, PyObject* source, Span body) except -1:
    """The entry is a known one. Its key and its value may each come any number of times."""
    cdef const Field* key_field = &entry.fields[0]
    cdef const Field* value_field = &entry.fields[1]
    cdef const uint8_t* p = body.data
    cdef uint64_t tag
    cdef Span part
    cdef Filling filling = FILL_NEW
    key = <object>key_field.default_value
    if value_field.family == FAMILY_MESSAGE:
        value = adopt(<PyObject*>new_instance(value_field.message))
    else:
        value = <object>value_field.default_value
    while p < body.data + body.size:
        p = take_field(p, &tag, &part)
        if tag == key_field.tag:
            key = adopt(new_scalar(key_field, part) if key_field.width else new_key(part.data, part.size))
        elif value_field.family == FAMILY_MESSAGE:
            fill(<Instance*>value, source, part, filling)
            filling = MERGE
        else:
            value = adopt(new_scalar(value_field, part))
    entries[key] = value
    return 0


cdef object list_from_run(const Field* field, PyObject* source, Span run):
    cdef const uint8_t* p = run.data
    cdef const uint8_t* start
    cdef PyObject* item
    cdef Py_ssize_t count = 0, index
    cdef Span value
    while p < run.data + run.size:
        p = take_span(p + field.tag_size, &value)
        count += 1
    items = adopt(new_list(count))
    PyObject_GC_UnTrack(<PyObject*>items)  # Nobody may find the list while it has holes.
    p = run.data
    for index in range(count):
        start, p = p, take_span(p + field.tag_size, &value)
        item = new_element(field, source, value)
        list_put(<PyObject*>items, index, item)
        if field.family == FAMILY_MESSAGE and (<Instance*>item).source != NULL:
            (<Instance*>item).origin = start - data_of(source) + 1
    PyObject_GC_Track(<PyObject*>items)
    return items


cdef object map_from_run(const Field* field, PyObject* source, Span run):
    cdef dict entries = {}
    cdef const uint8_t* p = run.data
    cdef Span body
    while p < run.data + run.size:
        p = take_span(p + field.tag_size, &body)
        add_entry(entries, field.message, source, body)
    return entries


cdef object array_from_run(const Field* field, Span run):
    cdef Array array = new_array(field)
    cdef const uint8_t* p = run.data
    cdef uint64_t raw
    cdef Span packed
    while p < run.data + run.size:
        if field.packed:
            p = take_span(p + field.tag_size, &packed)
            append_packed(array, packed.data, packed.size)
        else:
            p = take_number(p + field.tag_size, field.wire_type, &raw)
            append_bits(array, number_from_wire(field, raw))
    return array


cdef object value_from_scattered(const Table* table, const Field* field, PyObject* source, Span stretch):
    cdef Span value, whole
    if field.shape == SHAPE_SINGLE:  # Its pieces are joined, so that what is in them can wait too.
        joined = gather(table, field, stretch, False)
        joined = DeepSource(joined) if is_deep(source) else joined
        return adopt(new_child(field.message, <PyObject*>joined, span_of_bytes(<PyObject*>joined)))
    container = new_array(field) if field.shape == SHAPE_ARRAY else [] if field.shape == SHAPE_LIST else {}
    while take_next_value(table, field, &stretch, &value, &whole):
        add_value(container, field, source, value)
    return container


cdef inline object value_from_span(const Table* table, const Field* field, PyObject* source, uint64_t slot):
    """A slot of 0 gives an empty container."""
    cdef Span span = span_in(source, slot) if slot else Span(<const uint8_t*>b"", 0)  # C may not add 0 to NULL.
    if unlikely(is_scattered(slot)):
        return value_from_scattered(table, field, source, span)
    if field.shape == SHAPE_SINGLE:
        return adopt(new_element(field, source, span))
    if field.shape == SHAPE_ARRAY:
        return array_from_run(field, span)
    if field.shape == SHAPE_LIST:
        return list_from_run(field, source, span) if slot else []
    return map_from_run(field, source, span)


cdef PyObject* build_field(Instance* m, const Field* field) except NULL:
    """Make the object for a span or an empty container, and publish it.

    Allocation can run other code, which may have done the same or changed the field by then.
    """
    cdef uint64_t span = m.slots[field.slot]
    source = <object>m.source if span else None
    value = value_from_span(table_in(m), field, m.source, span)
    if unlikely(m.slots[field.slot] != span or (span and m.source != <PyObject*>source)):
        return read_field(m, field)
    publish(m, field, share(<PyObject*>value))
    if unlikely(field.default_value != NULL):
        drop_unused_source(m)
    return share(<PyObject*>value)


cdef inline PyObject* read_field(Instance* m, const Field* field) except NULL:
    """Return a new reference to the value of any field. The caller has the message's lock."""
    cdef uint64_t slot = m.slots[field.slot]
    cdef PyObject* empty
    if slot == 0:
        empty = share(<PyObject*>None) if field.shape == SHAPE_SINGLE else lend_empty(m, field)
        return empty if likely(empty != NULL) else build_field(m, field)
    if is_span(slot):
        return build_field(m, field)
    incref(object_in(slot))
    if field.default_value == NULL:  # An enum's member is collectable too, but leads nowhere.
        watch(m, object_in(slot))
    return object_in(slot)


cdef int fill_from(Instance* m, PyObject* source) except -1:
    """Merge a whole source into any message. A blank one gets it all at once, or on an error nothing."""
    message = <object>m
    with cython.critical_section(message):
        if is_blank(m):
            fresh = adopt(new_child(table_in(m), source, span_of_bytes(source)))
            if is_blank(m):
                swap_contents(m, <Instance*>fresh)
                return 0
        return fill(m, source, span_of_bytes(source), MERGE)


cdef inline object message_from(PyObject* cls, const Table* table, PyObject* source):
    if likely(cls == table.owner):
        return adopt(new_child(table, source, span_of_bytes(source)))
    message = adopt(<PyObject*>new_instance_of(cls, table))  # The collector lets other code reach this one.
    fill_from(<Instance*>message, source)
    return message


cdef PyObject* get_field(PyObject* message, void* field) except NULL:
    """`read_field`, with the lock. An unset child needs none."""
    cdef Lock lock
    if not HAS_GIL and (<const Field*>field).shape == SHAPE_SINGLE:
        if peek(<void**>&(<Instance*>message).slots[(<const Field*>field).slot]) == NULL:
            return share(<PyObject*>None)
    lock_object(&lock, message)
    try:
        return read_field(<Instance*>message, <const Field*>field)
    finally:
        unlock_object(&lock)
