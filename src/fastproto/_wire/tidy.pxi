# The short way to the deterministic form, for the usual input: that which differs from it, if at all, only in the order
# of its maps' entries. No length then changes, so one walk checks the bytes and sorts those entries in place.
#
# At anything else it gives up, and canonical.pxi does the work. On graphs it is 2.5 to 3.8 times as fast as that.
#
# The bytes are valid, which bounds the reads and the recursion, and they are the caller's own copy, to be written.

cdef struct Tidy:
    Buffer stack  # the entries of the open maps; above them, a copy of the one that is being sorted
    size_t moves_left  # in bytes. A map moves once for each map around it, which must not make the walk quadratic


cdef inline const uint8_t* take_shortest(const uint8_t* p, uint64_t* value) noexcept nogil:
    """`take_varint`, but NULL if the value could be written in another way."""
    value[0] = p[0]
    if likely(value[0] < 0x80):
        return p + 1
    cdef const uint8_t* end = take_varint(p, value)
    return end if end[-1] != 0 and (end - p < MAX_VARINT_SIZE or end[-1] == 1) else NULL


cdef inline bint survives_field(const Field* field, uint64_t raw) noexcept nogil:
    """Whether the field takes the varint's value, and writes it back the same."""
    return number_to_wire(field, number_from_wire(field, raw)) == raw and not is_undeclared(field, raw)


cdef inline bint are_bytes_values(const Field* field, Span run) noexcept nogil:
    """Whether a packed run is in the deterministic form because it is fixed-width, or has one byte a number."""
    if field.wire_type != WIRE_VARINT:
        return True
    return field.family != FAMILY_BOOL and not field.is_closed_enum and is_ascii(run.data, run.size)


cdef bint are_shortest_varints(const Field* field, Span run) noexcept nogil:
    cdef const uint8_t* p = run.data
    cdef uint64_t raw
    while p < run.data + run.size:
        p = take_shortest(p, &raw)
        if p == NULL or not survives_field(field, raw):
            return False
    return True


cdef bint sort_in_place(Tidy* state, const Field* field, size_t first, uint8_t* start, size_t size) noexcept nogil:
    """Rewrite a map's run in the order of its keys. Its entries are on the stack from the offset `first` on."""
    cdef size_t count = (state.stack.size - first) // sizeof(MapEntry), index, prefix
    if size > state.moves_left or not buffer_reserve(&state.stack, size):
        return False
    cdef MapEntry* entries = <MapEntry*>(state.stack.data + first)
    cdef uint8_t* out = <uint8_t*>(entries + count)
    if sort_entries(entries, count) != count:
        return False
    state.moves_left -= size
    for index in range(count):  # `tidy_map` saw that each tag and length is the shortest, so their size is known.
        prefix = field.tag_size + varint_size(entries[index].size)
        out = copy_bytes(out, entries[index].data - prefix, prefix + entries[index].size)
    copy_bytes(start, entries + count, size)
    return True


cdef const uint8_t* tidy_map(
    Tidy* state, const Field* field, const uint8_t* start, const uint8_t* end, uint64_t own_tag
) noexcept nogil:
    """Return the end of the map's run from `start` on, or NULL."""
    cdef size_t first = state.stack.size
    cdef const uint8_t* p = start
    cdef const uint8_t* after
    cdef MapEntry* entry
    cdef uint64_t tag, size
    cdef bint is_sorted = True
    while p < end:
        after = take_shortest(p, &tag)
        if after == NULL or tag != own_tag:
            break
        p = take_shortest(after, &size)
        if p == NULL or not tidy_message(state, field.message, p, p + size):
            return NULL
        if not buffer_reserve(&state.stack, sizeof(MapEntry)):
            return NULL
        entry = <MapEntry*>(state.stack.data + state.stack.size)
        entry.data, entry.size = p, size
        take_key(field.message, Span(p, size), &entry.key)
        is_sorted = is_sorted and (state.stack.size == first or compare_keys(&entry[-1].key, &entry.key) < 0)
        state.stack.size += sizeof(MapEntry)
        p += size
    if not (is_sorted or sort_in_place(state, field, first, <uint8_t*>start, p - start)):
        return NULL
    state.stack.size = first
    return p


cdef bint tidy_message(Tidy* state, const Table* table, const uint8_t* p, const uint8_t* end) noexcept nogil:
    """False at the first thing that canonical.pxi would move, drop, add or write in another way."""
    cdef uint64_t tag, raw, oneofs = 0
    cdef uint64_t next_rank = 0  # the least that may follow; a rank is as in canonical.pxi
    cdef size_t required = 0, index  # how many required fields were met; an entry's key and value count as such
    cdef const uint8_t* start
    cdef const Field* field
    while p < end:
        start, p = p, take_shortest(p, &tag)
        if unlikely(p == NULL or tag & 7 == WIRE_GROUP):
            return False
        if tag & 3 == 1:  # WIRE_FIXED64 or WIRE_FIXED32
            p = take_number(p, tag & 7, &raw)
        else:
            p = take_shortest(p, &raw)
            if unlikely(p == NULL):
                return False
        field = known_field(table, tag)
        if unlikely(field == NULL):
            if table.field_count + (tag >> 3) < next_rank or table.is_map_entry:
                return False
            next_rank = table.field_count + (tag >> 3)
            p += raw if tag & 7 == WIRE_LENGTH else 0
            continue
        if unlikely(field.index < next_rank or (field.tag ^ tag) & 7 != 0 or field.is_item):
            return False  # out of order, there twice, packed against its declaration, or not wrapped as an item
        # Only a field that is written once for each value may come again.
        next_rank = field.index + (field.shape != SHAPE_LIST and (field.shape != SHAPE_ARRAY or field.packed != 0))
        required += field.required | table.is_map_entry
        if unlikely(raw == 0) and (field.packed or not keeps_zero(table, field)):
            return False
        if field.oneof >= 0:  # Two oneofs may share a bit, which only makes this give up.
            if oneofs >> (field.oneof & 63) & 1:
                return False
            oneofs |= 1ULL << (field.oneof & 63)
        if tag & 7 != WIRE_LENGTH:
            if tag & 7 == WIRE_VARINT and unlikely(not survives_field(field, raw)):
                return False
        elif field.shape == SHAPE_MAP:
            p = tidy_map(state, field, start, end, tag)
            if p == NULL:
                return False
        else:
            if field.family == FAMILY_MESSAGE:
                if not tidy_message(state, field.message, p, p + raw):
                    return False
            elif field.packed and not are_bytes_values(field, Span(p, raw)):
                if not are_shortest_varints(field, Span(p, raw)):
                    return False
            p += raw
    if unlikely(table.has_required):
        for index in range(table.field_count):
            required -= table.fields[index].required
    return required == (2 if table.is_map_entry else 0)


cdef bint tidy(const Table* table, uint8_t* data, size_t size) noexcept nogil:
    """True if valid bytes are now in the deterministic form and lack no required field. They keep their meaning."""
    cdef Tidy state
    buffer_init(&state.stack)
    state.moves_left = 8 * size
    cdef bint done = tidy_message(&state, table, data, data + size)
    buffer_free(&state.stack)
    return done
