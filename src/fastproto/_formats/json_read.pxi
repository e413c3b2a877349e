# JSON to wire bytes. Each function starts with the cursor on its value.

cdef struct MapKey:
    size_t at  # its field in the output
    size_t size
    const uint8_t* quote  # in the input


cdef enum:
    FEW_KEYS = 12  # Up to here, comparing every pair is quicker than a set.


cdef int read_json_document(Reader r) except -1:
    json_peek(r)
    read_json_message(r, r.table)
    turn_to(r.level, NULL)
    json_peek(r)
    if r.p != r.end:
        expected(r, r.p, b"the end of the input after one message")
    return 0


cdef inline int read_json_message(Reader r, const Table* table) except -1:
    cdef WellKnown well_known = text_table(table).well_known
    if likely(well_known == ORDINARY):
        return read_json_fields(r, table, NULL)
    return read_json_well_known(r, table, well_known)


cdef int read_json_fields(Reader r, const Table* table, const uint8_t* type_url) except -1:
    """`type_url` is the value of "@type", if the object is an Any that holds these fields."""
    cdef const Names* names = &text_table(table).json_fields
    cdef const Field* field
    cdef const uint8_t* at
    open_counts(r)
    cdef bint more = json_open(r, c'{', b"an object")
    while more:
        at = r.p
        json_key(r)
        field = <const Field*>find_name(names, r.token)
        if unlikely(field == NULL or type_url != NULL and span_is(r.token, b"@type", 5)):
            field = json_other_key(r, at, type_url)
        if likely(field != NULL):
            r.level.field = field
            claim_field(r, at, field)
            json_colon(r)
            if r.p[0] != c'n' or (field.shape == SHAPE_SINGLE and takes_null(field)) or not json_word(r, b"null", 4):
                claim_oneof(r, at, field)
                read_json_field(r, field)
            start_level(r.level, table)
        more = json_next(r, c'}')
    close_counts(r)
    return 0


cdef const Field* json_other_key(Reader r, const uint8_t* at, const uint8_t* type_url) except? NULL:
    """Find the extension that `r.token` names, or else pass its value and return NULL."""
    cdef const Field* field
    cdef Span name = r.token
    if type_url != NULL and span_is(name, b"@type", 5):
        json_colon(r)
        if r.p != type_url:
            fail(r, at, '"@type" is given twice')
        json_string(r)
        return NULL
    if name.size > 2 and name.data[0] == c'[' and name.data[name.size - 1] == c']':
        name = Span(name.data + 1, name.size - 2)
        field = find_extension(r, name)
        if field != NULL:
            return field
        if not r.ignore_unknown:
            unknown_extension(r, at, name)
    if not r.ignore_unknown:
        unknown_field(r, at, name, &text_table(r.level.table).json_fields)
    json_colon(r)
    json_skip(r, r.depth, False)
    return NULL


cdef inline bint takes_null(const Field* field) except -1:
    """Whether null is one of the field's values, and not the lack of one."""
    if field.family == FAMILY_MESSAGE:
        return text_table(field.message).well_known == VALUE
    return is_null_value(field)


cdef inline int read_json_field(Reader r, const Field* field) except -1:
    if field.shape == SHAPE_SINGLE:
        return read_json_value(r, field)
    if field.shape == SHAPE_MAP:
        return read_json_map(r, field)
    return read_json_list(r, field)


cdef int read_json_list(Reader r, const Field* field) except -1:
    cdef bint more = json_open(r, c'[', b"a list")
    cdef Py_ssize_t run = open_field(r, field) if field.packed else 0
    while more:
        r.level.index += 1
        read_json_value(r, field)
        more = json_next(r, c']')
    if field.packed:
        close_unless_empty(r, field, run)
    return 0


cdef int read_json_map(Reader r, const Field* field) except -1:
    cdef size_t first_key = r.keys.size
    cdef Py_ssize_t gap
    cdef bint taken, more = json_open(r, c'{', b"an object")
    while more:
        gap = open_field(r, field)
        enter(r, field.message)
        read_json_map_key(r, &field.message.fields[0])
        json_colon(r)
        taken = read_json_value(r, &field.message.fields[1])
        ascend(r)
        r.level.key_at = 0
        if likely(taken):
            close_gap(r, gap)
        else:
            drop_field(r, field, gap)
            r.keys.size -= sizeof(MapKey)
        more = json_next(r, c'}')
    if r.keys.size - first_key > sizeof(MapKey):
        check_keys_differ(r, <const MapKey*>(r.keys.data + first_key), (r.keys.size - first_key) // sizeof(MapKey))
    r.keys.size = first_key
    return 0


cdef int read_json_map_key(Reader r, const Field* field) except -1:
    cdef const uint8_t* quote = r.p
    cdef size_t at = r.wire.size
    json_key(r)
    if field.family == FAMILY_STRING:
        write_span(r, field, r.token)
    elif field.family == FAMILY_BOOL:
        if not (span_is(r.token, b"true", 4) or span_is(r.token, b"false", 5)):
            expected(r, quote, b'"true" or "false" as the key')
        write_number(r, field, r.token.size == 4)
    elif token_is_number(r):
        take_integer(r, quote, field)
    else:
        expected(r, quote, b"a whole number as the key")
    (<MapKey*>room(&r.keys, sizeof(MapKey)))[0] = MapKey(at, r.wire.size - at, quote)
    r.keys.size += sizeof(MapKey)
    r.levels[r.depth - 1].key_at = at + field.tag_size
    return 0


cdef int check_keys_differ(Reader r, const MapKey* keys, size_t count) except -1:
    cdef size_t i, j
    cdef const uint8_t* wire = r.wire.data
    if count <= FEW_KEYS:
        for i in range(1, count):
            for j in range(i):
                if keys[i].size == keys[j].size and memcmp(wire + keys[i].at, wire + keys[j].at, keys[i].size) == 0:
                    repeated_key(r, &keys[i])
        return 0
    cdef set seen = set()
    for i in range(count):
        seen.add(span_bytes(Span(wire + keys[i].at, keys[i].size)))
        if <size_t>len(seen) == i:
            repeated_key(r, &keys[i])
    return 0


cdef int repeated_key(Reader r, const MapKey* key) except -1:
    r.level.key_at = key.at + 1
    return fail(r, key.quote, "the key is given twice")


cdef inline int read_json_value(Reader r, const Field* field) except -1:
    """Read one value of a field of the message in hand, and return whether it was taken."""
    if field.family != FAMILY_MESSAGE:
        return read_json_scalar(r, field)
    return read_json_child(r, field)


cdef int read_json_child(Reader r, const Field* field) except -1:
    cdef Py_ssize_t gap = open_child(r, field)
    enter(r, field.message)
    read_json_message(r, field.message)
    ascend(r)
    close_child(r, field, gap)
    return True


cdef int read_json_scalar(Reader r, const Field* field) except -1:
    cdef const uint8_t* at = r.p
    cdef bint quoted = at[0] == c'"'
    if quoted:
        json_string(r)
    if field.family == FAMILY_STRING:
        if unlikely(not quoted):
            expected(r, at, b"a string")
        write_span(r, field, r.token)
    elif field.family == FAMILY_BYTES:
        if quoted:
            r.token = without_padding(r.token)
        if not (quoted and decode_base64(r.token, write_blank(r, field, base64_size(r.token)))):
            expected(r, at, b"bytes as a base64 string")
    elif field.family == FAMILY_BOOL:
        if quoted or not (json_word(r, b"true", 4) or json_word(r, b"false", 5)):
            expected(r, at, b"true or false")
        write_number(r, field, at[0] == c't')
    elif field.family == FAMILY_REAL:
        write_number(r, field, json_real(r, at, field))
    elif token_is_number(r) if quoted else json_number(r):
        return take_integer(r, at, field)
    elif field.family != FAMILY_ENUM:
        expected(r, at, b"a whole number")
    elif quoted:
        return take_enum_name(r, at, field)
    elif is_null_value(field) and json_word(r, b"null", 4):
        write_number(r, field, 0)
    else:
        expected(r, at, b"an enum value's name in double quotes, or its number")
    return True


cdef inline uint64_t json_real(Reader r, const uint8_t* at, const Field* field) except? 1:
    """If the value at `at` is a string, it is in `r.token` already."""
    cdef bint quoted = at[0] == c'"'
    cdef uint64_t bits
    if token_is_number(r) if quoted else json_number(r):
        bits = real_of_decimal(&r.number, field.width)
        if unlikely(magnitude_bits(bits, field.width) == infinity_bits(field.width)):
            out_of_range(r, at, field)
        return bits
    if quoted and span_is(r.token, b"NaN", 3):
        return nan_bits(field.width)
    if quoted and span_is(r.token, b"Infinity", 8):
        return infinity_bits(field.width)
    if quoted and span_is(r.token, b"-Infinity", 9):
        return sign_bit(field.width) | infinity_bits(field.width)
    return expected(r, at, b"a number")
