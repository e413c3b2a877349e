# JSON to wire bytes. Each function starts with the cursor on its value.

cdef int read_json_document(Reader r) except -1:
    json_peek(r)
    read_json_message(r, r.table)
    turn_to(r.level, NULL)
    return json_finish(r)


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
    decline_if(r, text_table(table).names_clash)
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
                claim_member(r, at, field)
                read_json_field(r, field)
            elif r.as_google:
                decline_if(r, takes_null(field))
                decline_before(r, 633, field.is_extension)
                if r.named is not None:
                    note_named(r, field.number)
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
            reject(r, at, '"@type" is given twice')
        json_string(r)
        return NULL
    if name.size >= 2 and name.data[0] == c'[' and name.data[name.size - 1] == c']':
        name = Span(name.data + 1, name.size - 2)
        field = find_extension(r, name)
        if field != NULL:
            decline_before(r, 633, field.shape != SHAPE_SINGLE or takes_null(field))
            return field
        if not r.ignore_unknown_extensions:
            unknown_extension(r, at, name)
    field = json_named(r.level.table, name, NULL) if text_table(r.level.table).names_clash else NULL
    if field != NULL:
        reject(r, at, f"{shared_json_name(field, namesake_of(r.level.table, field))}; use their own names")
    if not r.ignore_unknown:
        unknown_field(r, at, name, &text_table(r.level.table).json_fields)
    note_skipped_key(r, r.level.start)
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
    if unlikely(r.named is not None):
        note_named(r, field.number)
    if field.shape == SHAPE_MAP:
        return read_json_map(r, field)
    return read_json_list(r, field)


cdef int read_json_list(Reader r, const Field* field) except -1:
    cdef bint more = json_open(r, c'[', b"a list")
    cdef Py_ssize_t run = begin_field(r, field) if field.packed else 0
    cdef const uint8_t* after
    while more:
        r.level.index += 1
        read_json_value(r, field)
        after = r.p
        more = json_next(r, c']')
        if field.family == FAMILY_REAL and field.packed and more and not r.from_objects:
            read_plain_reals(r, field, Span(after, r.p - after))
    if field.packed:
        end_unless_empty(r, field, run)
    return 0


cdef int read_json_map(Reader r, const Field* field) except -1:
    cdef size_t first_key = r.keys.size
    cdef Py_ssize_t gap
    cdef bint taken, more = json_open(r, c'{', b"an object")
    while more:
        gap = begin_field(r, field)
        enter(r, field.message)
        read_json_map_key(r, &field.message.fields[0])
        json_colon(r)
        taken = read_json_value(r, &field.message.fields[1])
        ascend(r)
        r.level.has_key = False
        if likely(taken):
            end_field(r, field, gap)
        else:
            drop_field(&r.wire, field, gap)
            r.keys.size -= 0 if r.as_google else sizeof(MapEntry)  # Google refuses its key a second time too.
        more = json_next(r, c'}')
    if r.keys.size - first_key > sizeof(MapEntry):
        check_keys_differ(r, <MapEntry*>(r.keys.data + first_key), (r.keys.size - first_key) // sizeof(MapEntry))
    r.keys.size = first_key
    return 0


cdef inline int read_json_value(Reader r, const Field* field) except -1:
    """Read one value of a field of the message in hand, and return whether it was taken."""
    if field.family != FAMILY_MESSAGE:
        return read_json_scalar(r, field)
    return read_json_child(r, field)


cdef int read_json_child(Reader r, const Field* field) except -1:
    cdef Py_ssize_t gap = begin_field(r, field)
    enter(r, field.message)
    read_json_message(r, field.message)
    ascend(r)
    end_field(r, field, gap)
    return True


cdef int read_json_well_known(Reader r, const Table* table, WellKnown well_known) except -1:
    cdef const Field* field = &table.fields[0]
    if well_known == ANY:
        return read_json_any(r)
    if well_known == TIMESTAMP or well_known == DURATION:
        return read_json_time(r, table, well_known)
    if well_known == FIELD_MASK:
        if r.named is not None:
            note_named(r, field.number)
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


cdef int read_json_any(Reader r) except -1:
    cdef const uint8_t* type_url = read_type_url(r)
    if type_url == NULL:
        return 0
    cdef Py_ssize_t gap = open_any(r, type_url)
    cdef const Table* payload = r.level.table
    if text_table(payload).well_known != ORDINARY or (is_empty_type(payload) and not r.as_google):
        read_json_any_value(r, payload, type_url)
    else:
        read_json_fields(r, payload, type_url)
    return close_any(r, gap)


cdef inline bint is_empty_type(const Table* table) noexcept:
    """Some printers give an Any that holds Empty a "value", and some do not."""
    return span_is(name_span(table.name), b"google.protobuf.Empty", 21)


cdef int read_json_any_value(Reader r, const Table* payload, const uint8_t* type_url) except -1:
    """Read an Any whose payload stands under the key "value"."""
    cdef const uint8_t* brace = r.p
    cdef const uint8_t* at
    r.level.start = brace
    cdef bint seen = False, more = json_open(r, c'{', b"")
    while more:
        at = r.p
        json_key(r)
        if span_is(r.token, b"value", 5):
            if seen:
                reject(r, at, '"value" is given twice')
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
        reject(r, brace, 'an Any that holds a well-known type needs the key "value"')
    return 0
