# From checked bytes to objects. Scalars are made at once; children, repeated fields and maps stay
# spans of the source until they are read. The caller of every function here holds the source.
#
# Nothing here checks a bound: the source has passed `scan_message` with the same table, and cannot change.

cdef inline bint has_tag(const Field* field, const uint8_t* p) noexcept:
    """No tag starts another, so this stops within the one at `p`."""
    cdef uint64_t tag = field.tag
    while tag:
        if p[0] != <uint8_t>tag:
            return False
        p += 1
        tag >>= 8
    return True


cdef inline const uint8_t* end_of_run(const Field* field, const uint8_t* p, const uint8_t* end) noexcept:
    """Pass the values from `p` on that can wait: those with our own tag and a shortest length."""
    cdef const uint8_t* body
    cdef uint64_t size
    cdef uint32_t wire_type = field.tag & 7
    if wire_type == WIRE_GROUP or field.is_closed_enum:
        return p
    while p < end and has_tag(field, p):
        if wire_type != WIRE_LENGTH:
            p = take_number(p + field.tag_size, wire_type, &size)
            continue
        body = take_varint(p + field.tag_size, &size)
        if unlikely(body[-1] == 0) and body - p > field.tag_size + 1:
            break
        if field.shape == SHAPE_MAP and unlikely(not is_known_entry(field.message, Span(body, size))):
            break
        p = body + size
    return p


cdef inline bint can_wait(Instance* m, const Field* field, PyObject* source) noexcept:
    return m.slots[field.slot] == 0 and (m.source == source or m.source == NULL)


cdef inline void store_span(
    Instance* m, const Field* field, PyObject* source, const uint8_t* start, const uint8_t* end
) noexcept:
    if m.source == NULL:
        m.source = share(source)
    store(m, field, span_of(source, start, end))


cdef const uint8_t* fill(Instance* m, PyObject* source, const uint8_t* p, const uint8_t* end) except NULL:
    """Merge fields into `m`, up to `end` or the end tag of its group. Returns where it stopped."""
    cdef const Table* table = table_in(m)
    cdef const Field* field
    cdef const uint8_t* start
    cdef const uint8_t* after
    cdef PyObject* value
    cdef uint64_t tag, raw
    while p < end:
        start = p
        p = take_varint(p, &tag)
        field = table.by_number[tag >> 3] if likely(tag >> 3 < table.dense_count) else find_field(table, tag >> 3)
        if unlikely(field == NULL or not field.wire_types >> (tag & 7) & 1):
            if tag & 7 == WIRE_END_GROUP:
                break
            p = merge_unknown(m, source, start)
            continue
        # A few plain branches are predicted better than one jump through a table.
        if field.shape != SHAPE_SINGLE:
            after = end_of_run(field, start, end) if likely(can_wait(m, field, source)) else start
            if likely(after != start):
                store_span(m, field, source, start, after)
                p = after
            else:
                p = merge_element(m, field, source, start, end)
            continue
        if tag & 7 == WIRE_LENGTH:
            after = take_varint(p, &raw)
            p = after + raw
            if field.family == FAMILY_MESSAGE:
                if likely(can_wait(m, field, source)):
                    store_span(m, field, source, after, p)
                else:
                    merge_child(m, field, source, after, p)
                continue
            value = new_str(after, raw) if field.family == FAMILY_STRING else new_bytes(<const char*>after, raw)
        elif tag & 7 == WIRE_VARINT:
            p = take_varint(p, &raw)
            if raw < CACHED_INTS and PLAIN_INTEGERS >> field.kind & 1:
                value = box_signed(raw)
            elif unlikely(is_undeclared(field, raw)):
                add_unknown(m, start, p - start)
                continue
            else:
                raw = number_from_wire(field, raw)
                value = box(field, raw)
        elif field.kind == KIND_FLOAT:
            raw = load32(p)
            p += 4
            value = new_float(widen_float(<uint32_t>raw))
        elif tag & 7 == WIRE_GROUP:
            p = merge_child(m, field, source, p, end)
            continue
        else:
            p = take_number(p, tag & 7, &raw)
            value = box(field, number_from_wire(field, raw))
        if likely(raw != 0 or field.has_presence):
            store(m, field, <size_t>value)
        else:
            decref(value)
            reset_slot(m, field.slot)
    return p


cdef const uint8_t* merge_unknown(Instance* m, PyObject* source, const uint8_t* start) except NULL:
    cdef uint64_t tag
    cdef Item item
    cdef const uint8_t* p = take_varint(start, &tag)
    if table_in(m).is_message_set and tag == ITEM_START_TAG:
        p = take_item(table_in(m), p, &item)
        if item.field != NULL:
            merge_child(m, item.field, source, item.message.data, item.message.data + item.message.size)
            return p
    else:
        p = skip_value(p, tag & 7)
    carriers = None if m.extra == NULL else (<Extra>m.extra).carriers
    if not (carriers and merge_into_carrier(carriers, source, start, p)):
        add_unknown(m, start, p - start)
        (<Extra>m.extra).is_deep |= is_deep(source)
    return p


cdef bint belongs_to(const Table* carrier, const uint8_t* p) noexcept:
    cdef uint64_t tag
    cdef Item item
    p = take_varint(p, &tag)
    if carrier.is_message_set and tag == ITEM_START_TAG:
        take_item(carrier, p, &item)
        return item.field != NULL
    return tag >> 3 == carrier.fields.number


cdef bint merge_into_carrier(dict carriers, PyObject* source, const uint8_t* start, const uint8_t* end) except -1:
    """Give a field to the carrier that it belongs to, so that a value that was handed out sees it."""
    cdef const Table* table
    for carrier in list(carriers.values()):
        table = table_in(<Instance*>carrier)
        if belongs_to(table, start) and is_valid(table, start, end - start, DEFAULT_DEPTH):
            fill(<Instance*>carrier, source, start, end)
            return True
    return False


cdef const uint8_t* merge_child(
    Instance* m, const Field* field, PyObject* source, const uint8_t* p, const uint8_t* end
) except NULL:
    child = adopt(read_field(m, field))
    if child is None:
        child = adopt(<PyObject*>new_instance(field.message))
        store_container(m, field, share(<PyObject*>child))
    return fill(<Instance*>child, source, p, end)


cdef const uint8_t* merge_element(
    Instance* m, const Field* field, PyObject* source, const uint8_t* start, const uint8_t* end
) except NULL:
    """Add the value whose tag is at `start` to a container that has to exist now."""
    cdef uint64_t tag, size
    cdef const uint8_t* p = take_varint(start, &tag)
    container = adopt(read_field(m, field))
    if field.shape == SHAPE_ARRAY:
        return merge_numbers(m, field, <Array>container, tag & 7, p)
    if field.kind == KIND_GROUP:
        child = adopt(<PyObject*>new_instance(field.message))
        p = fill(<Instance*>child, source, p, end)
        (<list>container).append(child)
        return p
    p = take_varint(p, &size)
    if field.shape == SHAPE_LIST:
        (<list>container).append(adopt(new_element(field, source, p, size)))
    elif is_known_entry(field.message, Span(p, size)):
        add_entry(<dict>container, field.message, source, p, p + size)
    else:
        add_unknown(m, start, p + size - start)
    return p + size


cdef const uint8_t* merge_numbers(
    Instance* m, const Field* field, Array array, uint32_t wire_type, const uint8_t* p
) except NULL:
    """Append a packed run or one number; what a closed enum lacks goes to the unknown fields."""
    cdef uint64_t raw
    cdef const uint8_t* end
    cdef uint8_t unknown[TAG_AND_NUMBER]
    if wire_type == WIRE_LENGTH:
        p = take_varint(p, &raw)
        end = p + raw
        if not field.is_closed_enum or all_declared(field, p, end):
            append_packed(array, p, end - p)
            return end
    else:
        end = take_number(p, wire_type, &raw)
    while p < end:
        p = take_number(p, field.wire_type, &raw)
        if is_undeclared(field, raw):
            add_unknown(m, unknown, put_varint(put_varint(unknown, field.number << 3), raw) - unknown)
        else:
            append_bits(array, number_from_wire(field, raw))
    return end


cdef bint all_declared(const Field* field, const uint8_t* p, const uint8_t* end) noexcept:
    cdef uint64_t raw
    while p < end:
        p = take_varint(p, &raw)
        if is_undeclared(field, raw):
            return False
    return True


cdef inline PyObject* new_child(const Table* table, PyObject* source, const uint8_t* p, size_t size) except NULL:
    child = adopt(<PyObject*>new_instance(table))
    if size:
        fill(<Instance*>child, source, p, p + size)
    return share(<PyObject*>child)


cdef inline PyObject* new_element(const Field* field, PyObject* source, const uint8_t* p, size_t size) except NULL:
    if field.family == FAMILY_MESSAGE:
        return new_child(field.message, source, p, size)
    return new_str(p, size) if field.family == FAMILY_STRING else new_bytes(<const char*>p, size)


cdef int add_entry(dict entries, const Table* entry, PyObject* source, const uint8_t* p, const uint8_t* end) except -1:
    """The entry is plain. Its key and its value may each come any number of times."""
    cdef const Field* key_field = &entry.fields[0]
    cdef const Field* value_field = &entry.fields[1]
    cdef uint64_t tag, size
    key = <object>key_field.default_value
    if value_field.family == FAMILY_MESSAGE:
        value = adopt(<PyObject*>new_instance(value_field.message))
    else:
        value = <object>value_field.default_value
    while p < end:
        p = take_varint(p, &tag)
        if tag == key_field.tag and key_field.family == FAMILY_STRING:
            p = take_varint(p, &size)
            key = adopt(new_key(p, size))
            p += size
        elif tag == key_field.tag:
            key = adopt(take_scalar(key_field, &p))
        elif value_field.family == FAMILY_MESSAGE:
            p = take_varint(p, &size)
            p = fill(<Instance*>value, source, p, p + size)
        else:
            value = adopt(take_scalar(value_field, &p))
    entries[key] = value
    return 0


cdef object list_from_span(const Field* field, PyObject* source, const uint8_t* start, const uint8_t* end):
    cdef const uint8_t* p = start
    cdef Py_ssize_t count = 0, index
    cdef uint64_t size
    while p < end:
        p = take_varint(p + field.tag_size, &size)
        p += size
        count += 1
    items = adopt(new_list(count))
    PyObject_GC_UnTrack(<PyObject*>items)  # Nobody may find the list while it has holes.
    p = start
    for index in range(count):
        p = take_varint(p + field.tag_size, &size)
        list_put(<PyObject*>items, index, new_element(field, source, p, size))
        p += size
    PyObject_GC_Track(<PyObject*>items)
    return items


cdef object map_from_span(const Field* field, PyObject* source, const uint8_t* p, const uint8_t* end):
    cdef dict entries = {}
    cdef uint64_t size
    while p < end:
        p = take_varint(p + field.tag_size, &size)
        add_entry(entries, field.message, source, p, p + size)
        p += size
    return entries


cdef object array_from_span(const Field* field, const uint8_t* p, const uint8_t* end):
    cdef Array array = new_array(field)
    cdef uint64_t raw
    while p < end:
        if field.packed:
            p = take_varint(p + field.tag_size, &raw)
            append_packed(array, p, raw)
            p += raw
        else:
            p = take_number(p + field.tag_size, field.wire_type, &raw)
            append_bits(array, number_from_wire(field, raw))
    return array


cdef inline object value_from_span(const Field* field, PyObject* source, uint64_t span):
    """A span of 0 gives an empty container."""
    cdef const uint8_t* start = span_start(source, span) if span else NULL
    cdef const uint8_t* end = span_end(source, span) if span else NULL
    if field.shape == SHAPE_SINGLE:
        return adopt(new_child(field.message, source, start, end - start))
    if field.shape == SHAPE_ARRAY:
        return array_from_span(field, start, end)
    if field.shape == SHAPE_LIST:
        return list_from_span(field, source, start, end) if span else []
    return map_from_span(field, source, start, end)


cdef PyObject* build_field(Instance* m, const Field* field) except NULL:
    """Make the object for a span or an empty container, and publish it.

    Allocation can run other code, which may have done the same or changed the field by then.
    """
    cdef uint64_t span = m.slots[field.slot]
    source = <object>m.source if span else None
    value = value_from_span(field, m.source, span)
    if unlikely(m.slots[field.slot] != span or (span and m.source != <PyObject*>source)):
        return read_field(m, field)
    publish(m, field, share(<PyObject*>value))
    return share(<PyObject*>value)


cdef inline PyObject* read_field(Instance* m, const Field* field) except NULL:
    """Return a new reference to the value of any field."""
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


cdef inline int fill_from(Instance* m, PyObject* source) except -1:
    fill(m, source, data_of(source), data_of(source) + bytes_size(source))
    return 0
