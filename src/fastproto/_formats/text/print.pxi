# Wire bytes to the text format.

cdef inline int print_text_message(Printer w, const Table* table, Span body) except -1:
    """Print the fields of the message in hand."""
    if unlikely(text_table(table).well_known == ANY) and print_text_any(w, body):
        body = unknown_fields_of(w, table, body)
    return print_text_pieces(w, body) if may_hold_foreign(w, table, body) else print_text_fields(w, table, body)


cdef int print_text_pieces(Printer w, Span body) except -1:
    cdef Payload piece, others = Payload.__new__(Payload)
    for piece in split_at_foreign(w, body, &others.copy if w.unknown_fields else NULL):
        print_text_fields(w, piece.table, piece.body)
    if others.copy.size:
        print_unknown(w, others.copy.data, others.copy.data + others.copy.size, GUESSED_LEVELS)
    return 0


cdef int print_text_fields(Printer w, const Table* table, Span body) except -1:
    """`table` is that of the message in hand, or of one of its extensions from another schema."""
    cdef FieldWalk walk
    start_walk(w, &walk, table, body)
    while walk.field != NULL:
        if walk.field.shape == SHAPE_MAP:
            print_text_map(w, &walk, walk.field)
        elif walk.field.shape == SHAPE_ARRAY and w.short_lists:
            print_short_list(w, &walk)
        else:
            print_text_value(w, walk.field, walk.value)
            step(w, &walk)
    if unlikely(w.unknown_fields):
        print_unknown(w, walk.p, walk.end, GUESSED_LEVELS)
    return 0


cdef inline int print_text_value(Printer w, const Field* field, Span value) except -1:
    if field.family != FAMILY_MESSAGE:
        return print_text_scalars(w, field, value)
    if field != w.level.field:
        turn_to(w.level, field)
    w.level.index += field.shape != SHAPE_SINGLE
    cdef bint by_type = field.is_item and w.as_google  # wherever the item's extension is declared
    print_label(w, name_span(field.message.name if unlikely(by_type) else field.text_name), field.is_extension, True)
    return print_text_child(w, field.message, value)


cdef int print_text_child(Printer w, const Table* table, Span body) except -1:
    go_down(w, table)
    print_text_message(w, table, body)
    ascend(w)
    return print_closing(w)


cdef int print_text_map(Printer w, FieldWalk* walk, const Field* field) except -1:
    cdef size_t first = w.entries.size, at = first
    cdef Span[2] entry
    cdef const Field* part
    cdef int i
    turn_to(w.level, field)
    list_entries(w, walk, field)
    order_entries_by_key(w, first)
    while at < w.entries.size:
        print_label(w, name_span(field.text_name), False, True)
        enter_entry(w, field, at, entry)
        for i in range(2):
            part = &field.message.fields[i]
            if not w.as_google or part.has_presence or not is_zero(part, entry[i]):  # Google's entry is a message.
                print_text_value(w, part, entry[i])
        ascend(w)
        print_closing(w)
        at += sizeof(MapEntry)
    w.entries.size = first
    return 0


cdef int print_text_any(Printer w, Span body) except -1:
    """Print the payload as a message, unless it would not read back. Return whether it was printed."""
    cdef Span[2] values
    take_pair(w, w.level.table, body, values)
    cdef const Table* table = find_any_type(w, values[0]) if w.as_google or is_type_url(values[0]) else NULL
    cdef Payload payload = any_payload(w, table, values[1]) if table != NULL else None
    if payload is not None:
        decline_before(w, 630, text_table(table).well_known in (STRUCT, LIST_VALUE))
        print_label(w, values[0], True, True)
        w.open_anys += 1
        print_text_child(w, table, payload.body)
        w.open_anys -= 1
    return payload is not None
