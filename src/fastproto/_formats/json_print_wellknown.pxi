# Wire bytes to the JSON forms of the well-known types.

cdef const uint8_t* print_json_well_known(
    Printer w, WellKnown well_known, const uint8_t* p, const uint8_t* end
) except NULL:
    cdef const Table* table = w.level.table
    cdef const Field* field = &table.fields[0]
    cdef const uint8_t* value = NULL
    if well_known == ANY:
        p = print_json_any(w, p, end)
    elif well_known == TIMESTAMP or well_known == DURATION:
        p = print_json_time(w, well_known, p, end)
    elif well_known == FIELD_MASK:
        p = print_json_field_mask(w, p, end)
    elif well_known == WRAPPER:
        p = take_singular(field, p, end, &value)
        print_json_scalar(w, field, value)
    elif well_known == VALUE:
        value = take_known(table, p, end, &field)
        if value == NULL:
            append(&w.out, b"null", 4)
        else:
            w.level.field = field
            if field.index == NUMBER_VALUE_FIELD and magnitude_bits(load64(value), 8) >= infinity_bits(8):
                refuse(w, "a Value cannot be NaN or infinite in JSON, where it would read back as a string")
            p = print_json_value(w, field, value, end)
    else:
        w.level.field = field
        p = print_json_field(w, table, field, p, end)
    return fields_end(p, end)


cdef int check_range(Printer w, const Field* field, int64_t value, int64_t low, int64_t high, str note) except -1:
    if not low <= value <= high:
        w.level.field = field
        refuse(w, f"{value} is out of the valid range, {low} to {high}{note}")
    return 0


cdef const uint8_t* print_json_time(Printer w, WellKnown well_known, const uint8_t* p, const uint8_t* end) except NULL:
    cdef const Field* seconds = &w.level.table.fields[0]
    cdef const Field* nanos = &w.level.table.fields[1]
    cdef const uint8_t* value
    cdef uint64_t raw
    cdef Time time
    p = take_singular(seconds, p, end, &value)
    take_varint(value, &raw)
    time.seconds = <int64_t>raw
    p = take_singular(nanos, p, end, &value)
    take_varint(value, &raw)
    time.nanos = <int32_t>raw
    if well_known == TIMESTAMP:
        check_range(w, seconds, time.seconds, FIRST_TIMESTAMP, LAST_TIMESTAMP, " (the years 0001 to 9999)")
        check_range(w, nanos, time.nanos, 0, MAX_NANOS, "")
        advance(&w.out, put_timestamp(room(&w.out, LONGEST_TIME), time))
    else:
        check_range(w, seconds, time.seconds, -LONGEST_DURATION, LONGEST_DURATION, " (10,000 years)")
        check_range(
            w,
            nanos,
            time.nanos,
            0 if time.seconds > 0 else -MAX_NANOS,
            0 if time.seconds < 0 else MAX_NANOS,
            " (it takes the sign of the seconds)",
        )
        advance(&w.out, put_duration(room(&w.out, LONGEST_TIME), time))
    return p


cdef const uint8_t* print_json_field_mask(Printer w, const uint8_t* p, const uint8_t* end) except NULL:
    cdef Span path
    cdef bytearray joined = bytearray()
    cdef size_t i
    cdef uint8_t c
    w.level.field = &w.level.table.fields[0]
    while p < end and p[0] == w.level.field.tag:
        p = take_span(p + 1, &path)
        w.level.index += 1
        if w.level.index:
            joined.append(c',')
        i = 0
        while i < path.size:
            c = path.data[i]
            i += 1
            if c == c'_' and i < path.size and c'a' <= path.data[i] <= c'z':
                c = path.data[i] - 0x20
                i += 1
            elif c in b"_," or c'A' <= c <= c'Z':
                refuse(w, f"{excerpt(path)!r} would not come back the same from lowerCamelCase")
            joined.append(c)
    print_json_string(w, Span(<const uint8_t*><char*>joined, len(joined)))
    return p


cdef const uint8_t* take_any(const Table* table, const uint8_t* p, const uint8_t* end, Span* url, Span* data) noexcept:
    cdef const uint8_t* value
    p = take_singular(&table.fields[0], p, end, &value)
    take_span(value, url)
    p = take_singular(&table.fields[1], p, end, &value)
    take_span(value, data)
    return p


cdef Payload begin_json_any(Printer w, Span url, Span data):
    """Print "@type", and return the payload."""
    cdef const Table* table = find_any_type(w, url)
    if table == NULL:
        refuse(w, no_such_type(url))
    cdef Payload payload = payload_of(w, table, data, w.depth + 1)
    if payload is None:
        refuse_payload(w, table, data, w.depth + 1)
    print_plain_key(w, b"@type", 5)
    print_json_string(w, url)
    append_byte(&w.out, c',')
    return payload


cdef const uint8_t* print_json_any(Printer w, const uint8_t* p, const uint8_t* end) except NULL:
    cdef Span url, data
    cdef Payload payload
    p = take_any(w.level.table, p, end, &url, &data)
    json_begin(w, c'{')
    if url.size or data.size:
        payload = begin_json_any(w, url, data)
        go_down(w, payload.table)
        if text_table(payload.table).well_known == ORDINARY:
            print_json_fields(w, payload.table, payload.data, payload.end)
        else:
            print_plain_key(w, b"value", 5)
            print_json_well_known(w, text_table(payload.table).well_known, payload.data, payload.end)
            append_byte(&w.out, c',')
        ascend(w)
    json_end(w, c'}')
    return p
