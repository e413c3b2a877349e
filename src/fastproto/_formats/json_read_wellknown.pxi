# The well-known types that have a JSON form of their own, to wire bytes.

cdef int read_json_well_known(Reader r, const Table* table, WellKnown well_known) except -1:
    cdef const Field* field = &table.fields[0]
    if well_known == ANY:
        return read_json_any(r)
    if well_known == TIMESTAMP or well_known == DURATION:
        return read_json_time(r, table, well_known)
    if well_known == FIELD_MASK:
        return read_json_field_mask(r, field)
    if well_known == VALUE:
        field = &table.fields[value_field_for(r)]
    if well_known != WRAPPER:
        r.level.field = field
    return read_json_field(r, field)


cdef int value_field_for(Reader r) except -1:
    """The member of Value that takes the JSON at the cursor."""
    cdef uint8_t c = r.p[0]
    if c == c'"':
        return STRING_VALUE_FIELD
    if c == c'{':
        return STRUCT_VALUE_FIELD
    if c == c'[':
        return LIST_VALUE_FIELD
    if c == c'-' or is_digit(c):
        return NUMBER_VALUE_FIELD
    cdef const uint8_t* at = r.p
    if not (json_word(r, b"null", 4) or json_word(r, b"true", 4) or json_word(r, b"false", 5)):
        expected(r, at, b"a value")
    r.p = at
    return NULL_VALUE_FIELD if c == c'n' else BOOL_VALUE_FIELD


cdef int read_json_time(Reader r, const Table* table, WellKnown well_known) except -1:
    cdef const uint8_t* at = r.p
    cdef Time time = Time(0, 0)
    if at[0] == c'"':
        json_string(r)
    if well_known == TIMESTAMP:
        if at[0] != c'"' or not scan_timestamp(r.token, &time):
            expected(r, at, b'an RFC 3339 time such as "2024-05-31T12:00:00Z", in the years 0001 to 9999')
        if not FIRST_TIMESTAMP <= time.seconds <= LAST_TIMESTAMP:
            fail(r, at, "the time is out of range (0001-01-01T00:00:00Z to 9999-12-31T23:59:59.999999999Z)")
    else:
        if at[0] != c'"' or not scan_duration(r.token, &time):
            expected(r, at, b'a duration in seconds such as "1.5s", with at most nine decimals')
        if not -LONGEST_DURATION <= time.seconds <= LONGEST_DURATION:
            fail(r, at, "the duration is out of range (-315576000000s to 315576000000s)")
    write_number(r, &table.fields[0], <uint64_t>time.seconds)
    write_number(r, &table.fields[1], <uint64_t>time.nanos)
    return 0


cdef int read_json_field_mask(Reader r, const Field* paths) except -1:
    cdef const uint8_t* at = r.p
    cdef Py_ssize_t gap
    cdef size_t i
    cdef uint8_t c
    if at[0] != c'"':
        expected(r, at, b'paths in a string such as "user.displayName,photo"')
    json_string(r)
    if r.token.size == 0:
        return 0
    gap = open_field(r, paths)
    for i in range(r.token.size):
        c = r.token.data[i]
        if c == c'_':
            fail(r, at, "the paths of a FieldMask are in lowerCamelCase in JSON, with no '_'")
        elif c == c',':
            close_gap(r, gap)
            gap = open_field(r, paths)
        elif c'A' <= c <= c'Z':
            append_byte(&r.wire, c'_')
            append_byte(&r.wire, c | 0x20)
        else:
            append_byte(&r.wire, c)
    close_gap(r, gap)
    return 0


cdef int read_json_any(Reader r) except -1:
    cdef const uint8_t* brace = r.p
    if not json_open(r, c'{', b'an object with "@type"'):
        return 0
    r.p = brace
    cdef const uint8_t* type_url = find_type_key(r)
    if type_url == NULL:
        fail(r, brace, 'an Any needs the key "@type"')
    if type_url[0] != c'"':
        expected(r, type_url, b"a type URL")
    r.p = type_url
    json_string(r)
    r.p = brace
    cdef Py_ssize_t gap = open_any(r, type_url)
    cdef const Table* payload = r.level.table
    if text_table(payload).well_known != ORDINARY or is_empty_type(payload):
        read_json_any_value(r, payload, type_url)
    else:
        read_json_fields(r, payload, type_url)
    return close_any(r, gap)


cdef inline bint is_empty_type(const Table* table) noexcept:
    """Some printers give an Any that holds Empty a "value", and some do not."""
    return span_is(span_of(table.name), b"google.protobuf.Empty", 21)


cdef int read_json_any_value(Reader r, const Table* payload, const uint8_t* type_url) except -1:
    """Read an Any whose payload stands under the key "value"."""
    cdef const uint8_t* brace = r.p
    cdef const uint8_t* at
    cdef bint seen = False, more = json_open(r, c'{', b"")
    while more:
        at = r.p
        json_key(r)
        if span_is(r.token, b"value", 5):
            if seen:
                fail(r, at, '"value" is given twice')
            seen = True
            json_colon(r)
            read_json_message(r, payload)
            turn_to(r.level, NULL)
        elif r.ignore_unknown or span_is(r.token, b"@type", 5):
            json_other_key(r, at, type_url)
        else:
            expected(r, at, b'the key "value", which holds a well-known type in an Any')
        more = json_next(r, c'}')
    if not (seen or is_empty_type(payload)):
        fail(r, brace, 'an Any that holds a well-known type needs the key "value"')
    return 0
