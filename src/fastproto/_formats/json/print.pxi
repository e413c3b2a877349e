# Wire bytes to JSON: the values that hold others.

cdef inline int print_json_message(Printer w, const Table* table, Span body) except -1:
    """Print the message in hand."""
    cdef WellKnown well_known = text_table(table).well_known
    if unlikely(well_known != ORDINARY):
        return print_json_well_known(w, well_known, body)
    json_begin(w, c'{')
    print_json_fields(w, table, body)
    return json_end(w, c'}')


cdef inline int print_json_fields(Printer w, const Table* table, Span body) except -1:
    cdef uint32_t unseen
    decline_if(w, text_table(table).names_clash)
    unseen = print_json_pieces(w, body) if may_hold_foreign(w, table, body) else print_json_known(w, table, body, 0)
    if unlikely(w.defaults):
        if w.as_google:
            return print_google_defaults(w, table, body)
        print_json_defaults(w, table, unseen, table.field_count)
    return 0


cdef int print_json_pieces(Printer w, Span body) except -1:
    cdef uint32_t unseen = 0
    cdef Payload piece
    for piece in split_at_foreign(w, body, NULL):
        w.level.holder = piece.table
        if piece.table == w.level.table:
            unseen = print_json_known(w, piece.table, piece.body, unseen)
        else:
            print_json_known(w, piece.table, piece.body, 0)
    return unseen


cdef int print_json_known(Printer w, const Table* table, Span body, uint32_t unseen) except -1:
    """`unseen` and the result are the index of the first field that is neither printed nor passed."""
    cdef FieldWalk walk
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        if unlikely(w.defaults) and not w.as_google:
            print_json_defaults(w, table, unseen, walk.field.index)
            unseen = walk.field.index + 1
        turn_to(w.level, walk.field)
        print_field_key(w, table, walk.field)
        print_json_field(w, &walk, walk.field)
        json_comma(w)
    return unseen


cdef inline int print_json_field(Printer w, FieldWalk* walk, const Field* field) except -1:
    """Print and pass the field in hand. A repeated one may also be absent."""
    if field.shape == SHAPE_MAP:
        return print_json_map(w, walk, field)
    if field.shape != SHAPE_SINGLE:
        return print_json_list(w, walk, field)
    print_json_value(w, field, walk.value)
    return step(w, walk)


cdef int print_json_list(Printer w, FieldWalk* walk, const Field* field) except -1:
    json_begin(w, c'[')
    while walk.field == field:
        if field.width:
            print_json_run(w, field, walk.value)
        else:
            w.level.index += 1
            json_item(w)
            print_json_value(w, field, walk.value)
            json_comma(w)
        step(w, walk)
    return json_end(w, c']')


cdef int print_json_map(Printer w, FieldWalk* walk, const Field* field) except -1:
    cdef size_t first = w.entries.size, done = 0
    cdef Span[2] entry
    list_entries(w, walk, field)
    if not w.as_google:
        order_entries_by_key(w, first)
    json_begin(w, c'{')
    while first + done < w.entries.size:
        # Google prints a map in the order of its hash table, and upb encodes that from back to front.
        enter_entry(w, field, w.entries.size - done - sizeof(MapEntry) if w.as_google else first + done, entry)
        print_json_map_key(w, &field.message.fields[0], entry[0])
        print_json_value(w, &field.message.fields[1], entry[1])
        ascend(w)
        json_comma(w)
        done += sizeof(MapEntry)
    w.entries.size = first
    return json_end(w, c'}')


cdef inline int print_json_value(Printer w, const Field* field, Span value) except -1:
    if field.family != FAMILY_MESSAGE:
        return print_json_scalar(w, field, value)
    return print_json_child(w, field.message, value)


cdef int print_json_child(Printer w, const Table* table, Span body) except -1:
    go_down(w, table)
    print_json_message(w, table, body)
    ascend(w)
    return 0


cdef int print_json_well_known(Printer w, WellKnown well_known, Span body) except -1:
    cdef const Table* table = w.level.table
    cdef Span[2] values
    cdef FieldWalk walk
    if well_known in (ANY, TIMESTAMP, DURATION, WRAPPER):
        take_pair(w, table, body, values)
        if well_known == ANY:
            return print_json_any(w, values[0], values[1])
        if well_known == WRAPPER:
            return print_json_scalar(w, &table.fields[0], values[0])
        return print_json_time(w, well_known, values)
    start_walk(w, &walk, table, body)
    w.level.field = walk.field if well_known == VALUE else &table.fields[0]
    if well_known == FIELD_MASK:
        return print_json_field_mask(w, &walk)
    if w.level.field == NULL or w.level.field.family == FAMILY_ENUM:
        if w.level.field != NULL:
            step(w, &walk)  # It finds a later member, if there is one.
        return json_null(w)
    if w.level.field.family == FAMILY_REAL and magnitude_bits(load64(walk.value.data), 8) >= infinity_bits(8):
        refuse(w, "a Value cannot be NaN or infinite in JSON, where it would read back as a string")
    return print_json_field(w, &walk, w.level.field)


cdef int print_json_any(Printer w, Span url, Span data) except -1:
    if w.builds_objects and url.size:
        open_container(w, OrderedDict())  # as Google's
    else:
        json_begin(w, c'{')
    if not (url.size or data.size):
        return json_end(w, c'}')
    cdef const Table* table = find_any_type(w, url)
    if table == NULL:
        refuse(w, no_such_type(url))
    cdef Payload payload = any_payload(w, table, data)
    if payload is None:
        refuse_payload(w, table, data, w.depth + 1)
    print_json_key(w, Span(<const uint8_t*>b"@type", 5))
    print_json_string(w, url)
    json_comma(w)
    go_down(w, table)
    w.open_anys += 1
    if text_table(table).well_known == ORDINARY:
        print_json_fields(w, table, payload.body)
    else:
        print_json_key(w, Span(<const uint8_t*>b"value", 5))
        print_json_well_known(w, text_table(table).well_known, payload.body)
        json_comma(w)
    w.open_anys -= 1
    ascend(w)
    return json_end(w, c'}')
