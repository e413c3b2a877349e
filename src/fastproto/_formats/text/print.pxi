# Wire bytes to the text format.

cdef inline int print_text_message(Printer w, const Table* table, Span body) except -1:
    """Print the fields of the message in hand."""
    if unlikely(text_table(table).well_known == ANY) and print_text_any(w, body):
        body = unknown_fields_of(w, table, body)
    return print_text_fields(w, table, body)


cdef int print_text_fields(Printer w, const Table* table, Span body) except -1:
    """`table` is that of the message in hand, or of one of its extensions from another schema."""
    cdef FieldWalk walk
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        if walk.field.shape == SHAPE_MAP:
            print_text_map(w, &walk, walk.field)
        else:
            print_text_value(w, walk.field, walk.value)
            step(w, &walk)
    return print_text_rest(w, table, Span(walk.p, walk.end - walk.p)) if unlikely(walk.p != walk.end) else 0


cdef inline int print_text_value(Printer w, const Field* field, Span value) except -1:
    if field.family != FAMILY_MESSAGE:
        return print_text_scalars(w, field, value)
    if field != w.level.field:
        turn_to(w.level, field)
    w.level.index += field.shape != SHAPE_SINGLE
    print_label(w, name_span(field.text_name), field.is_extension, True)
    return print_text_child(w, field.message, value)


cdef int print_text_child(Printer w, const Table* table, Span body) except -1:
    go_down(w, table)
    print_text_message(w, table, body)
    ascend(w)
    return print_closing(w)


cdef int print_text_map(Printer w, FieldWalk* walk, const Field* field) except -1:
    cdef size_t first = w.entries.size, at = first
    cdef Span[2] entry
    turn_to(w.level, field)
    list_entries(w, walk, field)
    while at < w.entries.size:
        print_label(w, name_span(field.text_name), False, True)
        enter_entry(w, field, at, entry)
        print_text_scalars(w, &field.message.fields[0], entry[0])
        print_text_value(w, &field.message.fields[1], entry[1])
        ascend(w)
        print_closing(w)
        at += sizeof(MapEntry)
    w.entries.size = first
    return 0


cdef int print_text_any(Printer w, Span body) except -1:
    """Print the payload as a message, unless it would not read back. Return whether it was printed."""
    cdef Span[2] values
    take_pair(w, w.level.table, body, values)
    cdef const Table* table = find_any_type(w, values[0]) if is_type_url(values[0]) else NULL
    cdef Payload payload = checked_payload(w, table, values[1], w.depth + 1) if table != NULL else None
    if payload is not None:
        print_label(w, values[0], True, True)
        print_text_child(w, table, payload.body)
    return payload is not None


cdef int print_text_rest(Printer w, const Table* table, Span unknown) except -1:
    """Print what follows the known fields."""
    cdef Payload payload, others
    if table.is_extendable and table == w.level.table:
        others = Payload.__new__(Payload)
        for payload in foreign_extensions(w, unknown, &others.copy if w.unknown_fields else NULL):
            print_text_fields(w, payload.table, payload.body)
        unknown = Span(others.copy.data, others.copy.size)
    if w.unknown_fields and unknown.size:
        print_unknown(w, unknown.data, unknown.data + unknown.size, GUESSED_LEVELS)
    return 0
