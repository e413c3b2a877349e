# The fields of a message, in the order in which they are printed.
#
# That is the order of the deterministic form. Most bytes have it already, but for their maps, so a printer first
# takes them as they are. If a field then shows that they might print differently, it starts again on that form.

class OutOfOrder(Exception):
    """The bytes must be made deterministic before they are printed."""


cdef struct FieldWalk:
    const Table* table
    const uint8_t* p  # after the field in hand; when there is none, at the unknown fields
    const uint8_t* end
    const Field* field  # the one in hand, or NULL when the known ones are over
    Span value  # a repeated number's is a run, packed or not
    uint64_t oneofs  # those seen, by their index modulo 64


cdef uint64_t ZERO = 0
cdef Span NO_VALUE = Span(<const uint8_t*>&ZERO, 0)  # The default of every kind: a number is read whatever the size.


cdef int demand_order(Printer w) except -1:
    if not w.is_ordered:
        raise OutOfOrder
    return 0


cdef bint has_known_field(const Table* table, Span body) noexcept:
    cdef const uint8_t* p = body.data
    cdef uint64_t tag
    cdef Span value
    while p < body.data + body.size:
        p = take_field(p, &tag, &value)
        if resolve_field(table, tag, &value) != NULL:
            return True
    return False


cdef int meet_unknown(Printer w, const Table* table, const uint8_t* p, const uint8_t* end) except -1:
    """Unknown fields need no order if none is printed and no known one follows, from `p` on."""
    if w.is_ordered or w.unknown_fields or table.is_extendable or has_known_field(table, Span(p, end - p)):
        demand_order(w)
    return 0


cdef inline uint64_t number_in(const Field* field, const uint8_t** p) noexcept:
    """Take a number's bits and move `p` past it."""
    cdef uint64_t raw
    p[0] = take_number(p[0], field.wire_type, &raw)
    return number_from_wire(field, raw)


cdef inline uint64_t number_of(const Field* field, Span value) noexcept:
    return number_in(field, &value.data)


cdef inline bint is_zero(const Field* field, Span value) noexcept:
    return (number_of(field, value) if field.width else value.size) == 0


cdef inline int start_walk(Printer w, FieldWalk* walk, const Table* table, Span body) except -1:
    """`body` must have passed `is_valid`."""
    walk.table, walk.p, walk.end, walk.field, walk.oneofs = table, body.data, body.data + body.size, NULL, 0
    return step(w, walk)


cdef inline int step(Printer w, FieldWalk* walk) except -1:
    cdef const Field* previous = walk.field
    cdef uint64_t tag, oneof
    walk.field = NULL
    if walk.p == walk.end:
        return 0
    cdef const uint8_t* after = take_field(walk.p, &tag, &walk.value)
    cdef const Field* field = resolve_field(walk.table, tag, &walk.value)
    if unlikely(field == NULL):
        return meet_unknown(w, walk.table, after, walk.end)
    walk.field, walk.p = field, after
    cdef bint is_astray = <size_t>field < <size_t>previous
    if field.shape != SHAPE_SINGLE:
        is_astray |= field.width != 0 and walk.value.size == 0
    elif keeps_zero(walk.table, field):
        oneof = <uint64_t>(field.oneof >= 0) << (field.oneof & 63)
        is_astray |= field == previous or walk.oneofs & oneof != 0
        walk.oneofs |= oneof
    else:
        is_astray |= field == previous or is_zero(field, walk.value)
    return demand_order(w) if unlikely(is_astray) else 0


cdef int take_pair(Printer w, const Table* table, Span body, Span* values) except -1:
    """Find the values of a message of one or two singular fields, such as an Any. Both default to zero."""
    cdef FieldWalk walk
    values[0] = values[1] = NO_VALUE
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        values[walk.field.index] = walk.value
        step(w, &walk)
    return 0


cdef Span unknown_fields_of(Printer w, const Table* table, Span body) except *:
    cdef FieldWalk walk
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        step(w, &walk)
    return Span(walk.p, walk.end - walk.p)


cdef int list_entries(Printer w, FieldWalk* walk, const Field* field) except -1:
    """Pass the entries of a map, and push them on `w.entries` in the order of the input."""
    cdef const uint8_t* p = walk.p
    cdef Span body = walk.value
    cdef uint64_t entry_tag = <uint64_t>field.number << 3 | WIRE_LENGTH, tag = entry_tag
    cdef MapEntry* entry
    if walk.field != field:
        return 0
    while tag == entry_tag:
        entry = <MapEntry*>room(&w.entries, sizeof(MapEntry))
        if not take_key(field.message, body, &entry.key):
            break
        entry.data, entry.size = body.data, <uint32_t>body.size
        w.entries.size += sizeof(MapEntry)
        walk.p = p
        if p == walk.end:
            break
        p = take_field(p, &tag, &body)
    return step(w, walk)


cdef inline void order_entries_by_key(Printer w, size_t first) noexcept:
    cdef size_t count = (w.entries.size - first) // sizeof(MapEntry)
    if count > 1:
        w.entries.size = first + sort_entries(<MapEntry*>(w.entries.data + first), count) * sizeof(MapEntry)


cdef inline int enter_entry(Printer w, const Field* field, size_t offset, Span* values) except -1:
    """Go down into the entry at an offset in `w.entries`, and find its key and its value."""
    cdef const MapEntry* entry = <const MapEntry*>(w.entries.data + offset)
    cdef const uint8_t* p = entry.data
    cdef uint64_t tag
    cdef Span value
    values[0] = values[1] = NO_VALUE
    while p < entry.data + entry.size:  # `take_key` saw no numbers but 1 and 2.
        if unlikely(values[1].data != NO_VALUE.data):
            demand_order(w)
        p = take_field(p, &tag, &value)
        values[(tag >> 3) - 1] = value
    w.level.key, w.level.has_key = entry.key, True
    return go_down(w, field.message)


cdef inline const EnumValue* enum_value_of(Printer w, const Field* field, uint64_t bits) except? NULL:
    """NULL if the number has no name."""
    if is_undeclared(field, bits):  # in a packed run, where it is an unknown field
        demand_order(w)
    return find_enum_value(field.enumeration, <int32_t>bits)
