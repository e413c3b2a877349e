# Messages that a printer meets as bytes: the top one, that in an Any, and an extension of another schema.

cdef enum:
    # The payloads of nested Anys overlap, so copying each could cost their depth times their size.
    COPIES_PER_BYTE = 16
    FREE_COPIES = 1 << 26

ctypedef int (*PrintMessage)(Printer, const Table*, Span) except -1


@cython.final
cdef class Payload:
    """The valid bytes of a message, ready to print."""

    cdef const Table* table
    cdef Span body  # in `copy`, in `owner`, or in an outer payload
    cdef Buffer copy
    cdef bytes owner

    def __dealloc__(self):
        buffer_free(&self.copy)


cdef int charge_copy(Printer w, size_t size) except -1:
    if size > w.may_copy:
        refuse(w, "Any messages or extensions of another schema are nested too deeply for their size")
    w.may_copy -= size
    return 0


cdef Payload ready_to_print(Printer w, const Table* table, Span valid, bint is_from_upb):
    cdef Payload payload = Payload.__new__(Payload)
    payload.table, payload.body = table, valid
    if w.is_ordered and not is_from_upb:
        charge_copy(w, valid.size)
        room(&payload.copy, valid.size)
        must(canonicalize(table, valid.data, valid.size, &payload.copy) >= 0)
        payload.body = Span(payload.copy.data, payload.copy.size)
    return payload


cdef Payload checked_payload(Printer w, const Table* table, Span data, int depth, bint is_from_upb):
    """None if the bytes are not a valid message at that depth."""
    if depth > w.max_depth:
        too_deep_to_print(w)
    if is_valid(table, data.data, data.size, w.max_depth - depth):
        return ready_to_print(w, table, data, is_from_upb)
    decline_if(w, True)
    return None


cdef Payload any_payload(Printer w, const Table* table, Span data):
    """None if the value of the Any in hand is not a valid message of its type."""
    if not needs_googles_class(w, table):
        return checked_payload(w, table, data, w.depth + 1, False)
    cdef bytes owner = w.host.reencode(name_str(table.name), w.schema, span_bytes(data), True)
    cdef Payload payload = checked_payload(w, table, bytes_span(owner), w.depth + 1, True)
    payload.owner = owner
    return payload


cdef int refuse_payload(Printer w, const Table* table, Span data, int depth) except -1:
    return refuse(w, f"it holds an invalid message: {decode_error(table, data.data, data.size, DEPTH_CEILING - depth)}")


cdef object googles_message_in_hand(Printer w):
    cdef const Nesting* level
    cdef const Field* key
    cdef int depth
    found = w.message
    for depth in range(w.depth):
        level = &w.levels[depth]
        if depth and w.levels[depth - 1].has_key:
            continue
        if level.field.is_extension:
            found = found.Extensions[found.DESCRIPTOR.file.pool.FindExtensionByName(name_str(level.field.name))]
        else:
            found = getattr(found, (<tuple>text_table(level.table).keys)[2 * level.field.index + 1])
        if level.has_key:  # `get` adds no entry.
            key = &level.field.message.fields[0]
            whole = key_value(key, level.key) if key.width else span_str(Span(level.key.text, level.key.rank))
            found = found.get(whole)
        elif level.field.shape != SHAPE_SINGLE:
            found = found[level.index]
    return found


cdef bint has_repeated_extension(Printer w, const Table* table) except -1:
    verdict = recall(w, <size_t>table, False)
    if verdict is NOT_SOUGHT:
        verdict = remember(w, <size_t>table, False, w.host.has_repeated_extension(name_str(table.name), w.message))
    return verdict


cdef int check_googles_extensions(Printer w, list numbers) except -1:
    """Decline unless the message in hand has just those. Its bytes do not show a repeated extension that is there but
    empty, nor that an extension is an unknown field to Google because the pool gained it after the parse."""
    decline_before(w, 633, w.level.table.is_message_set)
    if not w.as_google or w.open_anys or not (numbers or has_repeated_extension(w, w.level.table)):
        return 0
    message = googles_message_in_hand(w)
    decline_if(w, numbers != [field.number for field, _ in message.ListFields() if field.is_extension])
    return decline_if(w, len(numbers) and len(w.host.UnknownFieldSet(message)))


cdef list foreign_extensions(Printer w, Span unknown, Buffer* others):
    """The payloads of the extensions that `w.schema` knows among the unknown fields of the message in hand.

    The other fields are appended to `others`, unless that is NULL.
    """
    cdef const Table* table = w.level.table
    cdef const Table* carrier
    cdef const uint8_t* p = unknown.data
    cdef const uint8_t* start
    cdef uint64_t tag
    cdef Span value
    cdef Item item
    cdef dict pieces = {}
    cdef list payloads = []
    cdef Payload payload
    while p < unknown.data + unknown.size:
        start, p = p, take_field(p, &tag, &value)
        item.number = <uint32_t>(tag >> 3)
        if starts_item(table, tag):
            take_item(table, value.data, &item)
        if find_carrier(w, table, item.number) != NULL:
            pieces.setdefault(item.number, []).append(span_bytes(Span(start, p - start)))
        elif others != NULL:
            append(others, start, p - start)
    for number in sorted(pieces):
        carrier = find_carrier(w, table, number)
        data = b"".join(pieces.pop(number))
        payload = checked_payload(w, carrier, bytes_span(data), w.depth, w.as_google)
        if payload is None:
            turn_to(w.level, &carrier.fields[0])
            refuse_payload(w, carrier, bytes_span(data), w.depth)
        payload.owner = data if w.as_google else None
        payloads.append(payload)
    check_googles_extensions(w, [(<Payload>each).table.fields[0].number for each in payloads])
    return payloads


cdef inline bint may_hold_foreign(Printer w, const Table* table, Span body) except -1:
    """Such extensions are unknown fields to the table, and those make a printer start again in order."""
    if likely(not table.is_extendable) or not w.is_ordered:
        return False
    if unknown_fields_of(w, table, body).size:
        return True
    if w.shows_empty_lists:
        check_googles_extensions(w, [])
    return False


cdef list split_at_foreign(Printer w, Span body, Buffer* others):
    """The message in hand as payloads in the order of their numbers: runs of its own fields, and other schemas'
    extensions. Its other unknown fields are appended to `others`, unless that is NULL."""
    cdef const Table* table = w.level.table
    cdef Span unknown = unknown_fields_of(w, table, body)
    cdef const uint8_t* start = body.data
    cdef const uint8_t* stop = start
    cdef Payload extension
    cdef FieldWalk walk
    cdef list payloads = []
    start_walk(w, &walk, table, body)
    for extension in foreign_extensions(w, unknown, others):
        while walk.field != NULL and walk.field.number < extension.table.fields[0].number:
            stop = walk.p
            step(w, &walk)
        payloads += [run_of_fields(table, start, stop), extension]
        start = stop
    payloads.append(run_of_fields(table, start, unknown.data))
    return payloads


cdef Payload run_of_fields(const Table* table, const uint8_t* start, const uint8_t* stop):
    cdef Payload payload = Payload.__new__(Payload)
    payload.table, payload.body = table, Span(start, stop - start)
    return payload


cdef int print_document(Printer w, PrintMessage print_message, Span valid) except -1:
    """Print the bytes as they are, which is 2.1x as fast on a graph, or failing that in their deterministic form."""
    w.may_copy = FREE_COPIES + COPIES_PER_BYTE * <uint64_t>valid.size
    room(&w.out, 3 * valid.size)
    try:
        return print_message(w, w.table, valid)
    except (OutOfOrder, EncodeError):  # What was refused may be a value that a later one replaces.
        w.out.size = w.entries.size = w.margin = w.depth = w.open_anys = 0
        w.level, w.is_ordered = w.levels, True
        start_level(w.level, w.table)
    cdef Payload payload = ready_to_print(w, w.table, valid, False)
    try:
        return print_message(w, w.table, payload.body)
    except EncodeError as error:
        raise error.with_traceback(None)  # The frames of a deep descent would bury the message.
