# Reading bytes for the printers: the deterministic form, or what `prints_as_is` accepts.
#
# A message is the bytes from `p` to `end`, or to the end tag of its group if that comes first.
# So each function returns where it stopped, and nobody has to look for a group's end beforehand.

cdef enum:
    LOOSE_ENTRIES = 32  # So many entries of a map may be out of order: `list_entries` sorts them.

cdef uint8_t[8] ZEROS  # On the wire, the default of every kind.


cdef inline const uint8_t* take_span(const uint8_t* p, Span* span) noexcept:
    cdef uint64_t size
    span.data = take_varint(p, &size)
    span.size = <size_t>size
    return span.data + size


cdef inline const uint8_t* take_plain(const uint8_t* p, uint32_t wire_type) noexcept:
    """`take_value` for anything but a group."""
    cdef uint64_t raw
    if wire_type == WIRE_FIXED32 or wire_type == WIRE_FIXED64:
        return p + (4 if wire_type == WIRE_FIXED32 else 8)
    p = take_varint(p, &raw)
    return p + raw if wire_type == WIRE_LENGTH else p


cdef inline bint is_declared(const Field* field, const uint8_t* p) noexcept:
    cdef uint64_t raw
    take_varint(p, &raw)
    return find_enum_value(field.enumeration, <int32_t>raw) != NULL


cdef bint is_whole_entry(const Table* entry, const uint8_t* p) noexcept:
    """Whether a map entry is a key and then a known value. Any other is an unknown field."""
    cdef Span body
    cdef const uint8_t* end = take_span(p, &body)
    if body.size == 0 or body.data[0] != entry.fields[0].tag:
        return False
    p = take_plain(body.data + 1, entry.fields[0].wire_type)
    if p == end or p[0] != entry.fields[1].tag:
        return False
    if entry.fields[1].is_closed_enum and not is_declared(&entry.fields[1], p + 1):
        return False
    return take_plain(p + 1, entry.fields[1].wire_type) == end


cdef const uint8_t* take_item(const uint8_t* p, uint32_t* type_id) noexcept:
    """The message, at its length, of a MessageSet's item that is a type and then a message; else NULL."""
    cdef uint64_t raw
    if p[0] != ITEM_START or p[1] != ITEM_TYPE_ID:
        return NULL
    p = take_varint(p + 2, &raw)
    type_id[0] = <uint32_t>raw
    if p[0] != ITEM_MESSAGE or take_value(p + 1, WIRE_LENGTH)[0] != ITEM_END:
        return NULL
    return p + 1


cdef inline const uint8_t* take_known(
    const Table* table, const uint8_t* p, const uint8_t* end, const Field** found
) noexcept:
    """The value of the next field, or NULL where the known fields end.

    An unknown field can have a known number, and nothing has checked its content. In a MessageSet
    the caller must pass one more byte after the value.
    """
    cdef const Field* field
    if p == end:
        return NULL
    if likely(p[0] >> 3 < table.dense_count and table.dense[p[0] >> 3] != 0):
        found[0] = field = &table.fields[table.dense[p[0] >> 3] - 1]
        if likely(p[0] == field.tag and not (field.is_closed_enum | table.is_message_set)):
            return p + 1 if field.shape != SHAPE_MAP or is_whole_entry(field.message, p + 1) else NULL
    return take_known_slowly(table, p, found)


cdef const uint8_t* take_known_slowly(const Table* table, const uint8_t* p, const Field** found) noexcept:
    cdef uint64_t tag
    cdef uint32_t type_id = 0
    cdef const Field* field
    if unlikely(table.is_message_set):
        p = take_item(p, &type_id)
        found[0] = find_field(table, type_id)
        return p if found[0] != NULL and found[0].family == FAMILY_MESSAGE else NULL
    p = take_varint(p, &tag)
    found[0] = field = find_field(table, <uint32_t>(tag >> 3))
    if field == NULL or (tag ^ field.tag) & 7:
        return NULL
    if field.shape == SHAPE_MAP:
        return p if is_whole_entry(field.message, p) else NULL
    if unlikely(field.is_closed_enum) and not field.packed and not is_declared(field, p):
        return NULL
    return p


cdef inline const uint8_t* take_singular(
    const Field* field, const uint8_t* p, const uint8_t* end, const uint8_t** value
) noexcept:
    """For a scalar with a one-byte tag: point `value` at it, or at zeros if it is not next."""
    if p == end or p[0] != field.tag:
        value[0] = ZEROS
        return p
    value[0] = p + 1
    return take_value(p + 1, field.wire_type)


cdef inline const uint8_t* fields_end(const uint8_t* p, const uint8_t* end) noexcept:
    """Pass the rest of a message's fields."""
    cdef uint64_t tag
    while p < end and p[0] & 7 != WIRE_END_GROUP:
        p = take_varint(p, &tag)
        p = take_value(p, tag & 7)
    return p


cdef inline const uint8_t* open_body(const Field* field, const uint8_t* p, const uint8_t** end) noexcept:
    """Go from a message's or a group's value to its first field; `end` starts as the parent's."""
    cdef uint64_t size
    if likely(field.kind != KIND_GROUP):
        p = take_varint(p, &size)
        end[0] = p + size
    return p


cdef inline const uint8_t* close_body(const Field* field, const uint8_t* p) noexcept:
    """Go from the end of the fields to the end of the value."""
    return p + field.tag_size if unlikely(field.kind == KIND_GROUP) else p


cdef bint prints_as_is(const Table* table, const uint8_t* p, const uint8_t* end) noexcept:
    """Whether valid bytes surely print as their deterministic form would. It reads no bytes field."""
    cdef const Field* field = NULL
    cdef const Field* previous = NULL
    cdef const uint8_t* value
    cdef const uint8_t* previous_key = NULL
    cdef uint64_t raw, oneofs = 0
    cdef uint32_t entries = 0
    while p < end:
        value = take_known(table, p, end, &field)
        if value == NULL or value - p != field.tag_size or table.is_message_set or field.kind == KIND_GROUP:
            return False
        if previous != NULL and field < previous:
            return False
        if field == previous and (field.shape == SHAPE_SINGLE or field.packed):
            return False
        if field.oneof >= 0:
            if oneofs >> (field.oneof & 63) & 1:
                return False
            oneofs |= <uint64_t>1 << (field.oneof & 63)
        if field.tag & 7 == WIRE_LENGTH:
            value = take_varint(value, &raw)
            p = value + raw
        else:
            p = take_number(value, field.wire_type, &raw)
            raw = bits_of_wire(field, raw)
        if field.shape == SHAPE_MAP:
            entries = entries + 1 if field == previous else 1
            if entries > LOOSE_ENTRIES and compare_keys(field.message.fields, previous_key, value + 1) >= 0:
                return False
            previous_key = value + 1
            if field.message.fields[1].family == FAMILY_MESSAGE:
                value = take_varint(take_plain(value + 1, field.message.fields[0].wire_type) + 1, &raw)
                if not prints_as_is(field.message.fields[1].message, value, p):
                    return False
        elif field.family == FAMILY_MESSAGE:
            if not prints_as_is(field.message, value, p):
                return False
        elif field.packed and (raw == 0 or field.is_closed_enum):
            return False
        elif field.shape == SHAPE_SINGLE and raw == 0 and not field.has_presence:
            return False
        previous = field
    return True


cdef inline int compare_keys(const Field* field, const uint8_t* left, const uint8_t* right) noexcept:
    cdef uint64_t a, b
    cdef int order
    if field.width:
        take_number(left, field.wire_type, &a)
        take_number(right, field.wire_type, &b)
        a, b = bits_of_wire(field, a), bits_of_wire(field, b)
        if field.family == FAMILY_SIGNED:
            return (<int64_t>a > <int64_t>b) - (<int64_t>a < <int64_t>b)
    else:
        left, right = take_varint(left, &a), take_varint(right, &b)
        if a and b:
            order = left[0] - right[0] if left[0] != right[0] else memcmp(left, right, <size_t>min(a, b))
            if order:
                return order
    return (a > b) - (a < b)


cdef const uint8_t* list_entries(
    Buffer* entries, const Table* table, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    """Append a Span for each entry of the map at `p`, by key and the last of each; return the map's end."""
    cdef size_t first = entries.size, count = 0, place
    cdef const Field* found = NULL
    cdef const uint8_t* value
    cdef Span* listed
    cdef Span entry
    cdef int order
    while True:
        value = take_known(table, p, end, &found)
        if value == NULL or found != field:
            return p
        p = take_span(value, &entry)
        room(entries, sizeof(Span))
        listed = <Span*>(entries.data + first)
        place, order = count, -1
        while place:
            order = compare_keys(field.message.fields, listed[place - 1].data + 1, entry.data + 1)
            if order <= 0:
                break
            place -= 1
        if order == 0:
            listed[place - 1] = entry
            continue
        if place < count:
            memmove(listed + place + 1, listed + place, (count - place) * sizeof(Span))
        listed[place] = entry
        count += 1
        entries.size += sizeof(Span)
