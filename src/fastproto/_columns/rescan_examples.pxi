# An Example that is not plain: read as the codec reads it, with its merges and unknown fields.

cdef inline const uint8_t* take_field(const uint8_t* p, uint64_t* tag, Span* value) noexcept nogil:
    """Read a field of valid bytes. `value` is without its length, if it has one."""
    cdef uint64_t size
    p = take_varint(p, tag)
    if tag[0] & 7 == WIRE_LENGTH:
        p = take_varint(p, &size)
    else:
        size = take_value(p, tag[0] & 7) - p
    value[0] = Span(p, size)
    return p + size


cdef void fill_defaults(const Feature* feature, int64_t first, int64_t count) noexcept nogil:
    cdef uint8_t* slots = feature.slots + first * feature.row_size
    cdef int64_t row
    if feature.is_required or feature.row_size == 0:
        return
    if feature.is_ragged or feature.kind == LIST_BYTES:
        memset(slots, 0 if feature.is_ragged else 0xFF, count * feature.row_size)
    elif feature.count == 1:
        fill_slots(slots, count, head_of(feature.default_row, feature.row_size), feature.row_size)
    else:
        for row in range(count):
            memcpy(slots + row * feature.row_size, feature.default_row, feature.row_size)


cdef void wipe_feature(Feature* feature, int64_t row) noexcept nogil:
    cdef Sink* values = &feature.sinks[SINK_VALUES]
    cdef Buffer* ends = &feature.sinks[SINK_STRING_ENDS].ready
    fill_defaults(feature, row, 1)
    if feature.is_ragged and feature.kind == LIST_BYTES:
        ends.size -= feature.found * 8
        sink_rewind(values, load64(ends.data + ends.size - 8) if ends.size else 0)
    elif feature.is_ragged:
        sink_rewind(values, sink_size(values) - feature.found * (4 if feature.kind == LIST_FLOAT else 8))


cdef void find_entries(Scanner* scanner, Span features) noexcept nogil:
    cdef const Table* entry_table = scanner.table.fields[0].message.fields[0].message
    cdef const uint8_t* p = features.data
    cdef uint64_t tag
    cdef Span body
    cdef Entry entry
    cdef Feature* feature
    while p < features.data + features.size:
        p = take_field(p, &tag, &body)
        if tag == TAG_FIRST and read_entry(entry_table, body, &entry):
            feature = find_feature(
                scanner, entry.string.data, entry.string.size, head_of(entry.string.data, entry.string.size)
            )
            if feature != NULL:
                feature.entry = body


cdef int read_feature(Scanner* scanner, Feature* feature) noexcept nogil:
    """Read a feature's entry: its lists of one kind add up, and one of another kind replaces them."""
    cdef const uint8_t* p = feature.entry.data
    cdef const uint8_t* inner
    cdef uint64_t tag
    cdef Span value, body
    cdef int status = OK
    feature.found = scanner.found_kind = 0
    while p != NULL and p < feature.entry.data + feature.entry.size:
        p = take_field(p, &tag, &value)
        inner = value.data if tag == TAG_SECOND else p
        while inner < p:
            inner = take_field(inner, &tag, &body)
            if not is_list_kind(tag):
                continue
            scanner.found_kind = <uint8_t>tag
            if tag != feature.kind:
                wipe_feature(feature, scanner.row)
                feature.found, status = 0, OK
            elif status == OK:
                status = add_list(feature, scanner.row, feature.kind, body, True)
                if status == NO_MEMORY:
                    return status
    if scanner.found_kind == 0:
        return NO_VALUE if feature.is_required else OK
    return WRONG_KIND if scanner.found_kind != feature.kind else status or end_feature(feature, scanner.row)


cdef int scan_any(Scanner* scanner, Span payload) noexcept nogil:
    cdef const uint8_t* p = payload.data
    cdef uint64_t tag
    cdef Span features
    cdef Feature* feature
    cdef size_t index
    cdef int status
    if not is_valid(scanner.table, payload.data, payload.size, DEFAULT_DEPTH):
        return INVALID
    for index in range(scanner.feature_count):
        feature = &scanner.features[index]
        feature.entry.data = NULL
        if feature.seen > scanner.row:
            wipe_feature(feature, scanner.row)
    while p < payload.data + payload.size:
        p = take_field(p, &tag, &features)
        if tag == TAG_FIRST:
            find_entries(scanner, features)
    for index in range(scanner.feature_count):
        scanner.culprit = &scanner.features[index]
        status = read_feature(scanner, &scanner.features[index])
        if status != OK:
            return status
    return OK
