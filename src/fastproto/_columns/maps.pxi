# The entries of a map wait until their row closes, because a later one replaces an earlier one
# with the same key. As in a dict, the key keeps its first place. The payload is checked by then.

cdef enum:
    FEW_ENTRIES = 12  # more are sorted to find equal keys


cdef struct Entry:
    Span body  # NULL once it is replaced
    uint64_t number  # the key, if it is a number
    Span string  # the key, if it is a string
    size_t order


cdef bint read_entry(const Table* table, Span body, Entry* entry) noexcept nogil:
    """Find the key of a valid entry. False if the codec keeps the entry as an unknown field."""
    cdef const uint8_t* p = body.data
    cdef const Field* field
    cdef uint64_t tag, raw
    entry.body, entry.number = body, 0
    entry.string = Span(p, 0)
    while p < body.data + body.size:
        p = take_varint(p, &tag)
        field = find_field(table, <uint32_t>tag >> 3)
        if field == NULL or field.wire_type != tag & 7:
            return False
        if field.width:
            p = take_number(p, field.wire_type, &raw)
            if not is_declared(field, raw):
                return False
            if field.index == 0:
                entry.number = bits_of_wire(field, raw)
        else:
            p = take_varint(p, &raw)
            if field.index == 0:
                entry.string = Span(p, raw)
            p += raw
    return True


cdef int note_entry(Step* level, Span body) noexcept nogil:
    cdef Entry entry
    if not read_entry(level.field.message, body, &entry):
        return OK
    entry.order = level.entries.size
    return OK if buffer_append(&level.entries, &entry, sizeof(Entry)) else NO_MEMORY


cdef inline int compare_keys(const Entry* left, const Entry* right) noexcept nogil:
    if left.number != right.number:
        return -1 if left.number < right.number else 1
    if left.string.size != right.string.size:
        return -1 if left.string.size < right.string.size else 1
    return memcmp(left.string.data, right.string.data, left.string.size)


cdef int compare_orders(const void* left, const void* right) noexcept nogil:
    cdef size_t first = (<const Entry*>left).order, second = (<const Entry*>right).order
    return (first > second) - (first < second)


cdef int compare_entries(const void* left, const void* right) noexcept nogil:
    return compare_keys(<const Entry*>left, <const Entry*>right) or compare_orders(left, right)


cdef void replace_duplicates(Entry* entries, size_t count) noexcept nogil:
    cdef size_t later, first = 0
    if count > FEW_ENTRIES:
        qsort(entries, count, sizeof(Entry), compare_entries)
    for later in range(1, count):
        if count <= FEW_ENTRIES:
            first = 0
        while first < later and compare_keys(&entries[first], &entries[later]) != 0:
            first += 1
        if first < later:
            entries[first].body = entries[later].body
            entries[later].body.data = NULL
    if count > FEW_ENTRIES:
        qsort(entries, count, sizeof(Entry), compare_orders)


cdef int read_entries(Walk* walk, Step* level) noexcept nogil:
    cdef Entry* entries = <Entry*>level.entries.data
    cdef size_t index, count = level.entries.size // sizeof(Entry)
    cdef int status
    replace_duplicates(entries, count)
    level.entries.size = 0
    for index in range(count):
        if entries[index].body.data != NULL:
            status = add_message(walk, level, entries[index].body, walk.max_depth)
            if status != OK:
                return status
    return OK
