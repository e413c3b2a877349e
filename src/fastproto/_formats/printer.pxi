# What the JSON and text printers share: the output, errors, and messages that travel as bytes.

cdef enum:
    ONE_LINE = -1  # as `Printer.indent`
    MAX_INDENT = 1000
    # The payloads of nested Anys overlap, so copying each could cost their depth times their size.
    COPIES_PER_BYTE = 16
    FREE_COPIES = 1 << 26


@cython.final
cdef class Printer(Translator):
    cdef Payload top
    cdef Buffer out
    cdef Buffer entries  # of Span, for the maps that are open
    cdef uint64_t may_copy  # bytes
    cdef int indent
    cdef size_t margin
    cdef bint proto_names
    cdef bint defaults
    cdef bint unknown_fields

    def __dealloc__(self):
        buffer_free(&self.out)
        buffer_free(&self.entries)


@cython.final
cdef class Payload:
    """The bytes of a message, ready to print."""

    cdef const Table* table
    cdef const uint8_t* data
    cdef const uint8_t* end
    cdef Buffer copy
    cdef bytes owner  # of `data`, unless that is `copy` or is in an outer payload

    def __dealloc__(self):
        buffer_free(&self.copy)


cdef Payload ready_to_print(const Table* table, Span valid):
    """Checking the order is far cheaper than making it, and most bytes have it already."""
    cdef Payload payload = Payload.__new__(Payload)
    if not prints_as_is(table, valid.data, valid.data + valid.size):
        room(&payload.copy, valid.size)
        if canonicalize(table, valid.data, valid.size, &payload.copy) < 0:
            raise MemoryError
        valid = Span(payload.copy.data, payload.copy.size)
    payload.table, payload.data, payload.end = table, valid.data, valid.data + valid.size
    return payload


cdef Payload holding(const Table* table, bytes valid):
    cdef Payload payload = ready_to_print(table, bytes_span(valid))
    if payload.copy.data == NULL:
        payload.owner = valid
    return payload


cdef Printer new_printer(object message, object schema):
    cdef Printer w = Printer.__new__(Printer)
    start_translator(w, type(message), schema, DEPTH_CEILING)
    w.top = holding(w.table, encode_message(message, True))
    w.may_copy = FREE_COPIES + COPIES_PER_BYTE * <uint64_t>(w.top.end - w.top.data)
    w.indent = ONE_LINE
    room(&w.out, 3 * <size_t>(w.top.end - w.top.data))
    return w


cdef str printed_text(Printer w):
    w.top = None
    return PyUnicode_DecodeUTF8(<const char*>w.out.data, w.out.size, NULL)


cdef int refuse(Printer w, str reason) except -1:
    raise EncodeError(reason, path=path_of(w))


cdef int too_deep_to_print(Printer w) except -1:
    return refuse(w, f"nested deeper than {DEPTH_CEILING} levels")


cdef inline int go_down(Printer w, const Table* table) except -1:
    if not descend(w, table):
        too_deep_to_print(w)
    return 0


cdef inline Span entry_at(Printer w, size_t offset) noexcept:
    return (<Span*>(w.entries.data + offset))[0]


cdef inline uint8_t* put_margin(Printer w, uint8_t* out) noexcept:
    """Needs `w.margin` + 16 bytes of room."""
    cdef size_t done = 0
    while done < w.margin:
        memset(out + done, c' ', 16)
        done += 16
    return out + w.margin


cdef int charge_copy(Printer w, size_t size) except -1:
    if size > w.may_copy:
        refuse(w, "Any messages or extensions of another schema are nested too deeply for their size")
    w.may_copy -= size
    return 0


cdef Payload payload_of(Printer w, const Table* table, Span data, int depth):
    """None if the bytes are not a valid message at that depth."""
    if depth > DEPTH_CEILING:
        too_deep_to_print(w)
    if not is_valid(table, data.data, data.size, DEPTH_CEILING - depth):
        return None
    cdef Payload payload = ready_to_print(table, data)
    charge_copy(w, payload.copy.size)
    return payload


cdef int refuse_payload(Printer w, const Table* table, Span data, int depth) except -1:
    return refuse(w, f"it holds an invalid message: {decode_error(table, data.data, data.size, DEPTH_CEILING - depth)}")


cdef list foreign_extensions(Printer w, const uint8_t* p, const uint8_t* end, Buffer* others):
    """The payloads of the extensions that `w.schema` knows among the unknown fields from `p` to `end`.

    The other fields are appended to `others`, unless that is NULL.
    """
    cdef const Table* table = w.level.table
    cdef const Table* carrier
    cdef const uint8_t* start
    cdef uint64_t tag
    cdef uint32_t number
    cdef dict pieces = {}
    cdef list payloads = []
    charge_copy(w, end - p)
    while p < end:
        start = p
        p = take_varint(p, &tag)
        p = take_value(p, tag & 7)
        if not (table.is_message_set and take_item(start, &number) != NULL):
            number = <uint32_t>(tag >> 3)
        if find_carrier(w, table, number) != NULL:
            pieces.setdefault(number, []).append(span_bytes(Span(start, p - start)))
        elif others != NULL:
            append(others, start, p - start)
    for key in sorted(pieces):
        carrier = find_carrier(w, table, key)
        data = b"".join(pieces.pop(key))
        if not is_valid(carrier, bytes_span(data).data, len(data), DEPTH_CEILING - w.depth):
            turn_to(w.level, &carrier.fields[0])
            refuse_payload(w, carrier, bytes_span(data), w.depth)
        payloads.append(holding(carrier, data))
    return payloads
