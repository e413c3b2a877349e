# What the JSON and text printers share: the output, errors, and messages that travel as bytes.

cdef enum:
    ONE_LINE = -1  # as `Printer.indent`
    MAX_INDENT = 1000
    # The payloads of nested Anys overlap, so copying each could cost their depth times their size.
    COPIES_PER_BYTE = 16
    FREE_COPIES = 1 << 26


@cython.final
cdef class Printer(Translator):
    cdef Buffer wire
    cdef Buffer out
    cdef uint64_t may_copy  # bytes
    cdef int indent
    cdef size_t margin
    cdef bint proto_names
    cdef bint defaults
    cdef bint unknown_fields

    def __dealloc__(self):
        buffer_free(&self.wire)
        buffer_free(&self.out)


@cython.final
cdef class Payload:
    """A message from inside a bytes field or among the unknown fields, ready to print."""

    cdef const Table* table
    cdef const uint8_t* data
    cdef const uint8_t* end
    cdef Buffer copy

    def __dealloc__(self):
        buffer_free(&self.copy)


cdef int fill_deterministic(Buffer* buffer, const Table* table, Span valid) except -1:
    room(buffer, valid.size)
    if canonicalize(table, valid.data, valid.size, buffer) < 0:
        raise MemoryError
    return 0


cdef Printer new_printer(object message, object schema):
    cdef Printer w = Printer.__new__(Printer)
    start_translator(w, type(message), schema, DEPTH_CEILING)
    cdef bytes data = encode_message(message, True)
    fill_deterministic(&w.wire, w.table, Span(<const uint8_t*>PyBytes_AS_STRING(data), len(data)))
    w.may_copy = FREE_COPIES + COPIES_PER_BYTE * <uint64_t>w.wire.size
    w.indent = ONE_LINE
    room(&w.out, 2 * w.wire.size)
    return w


cdef str printed_text(Printer w):
    buffer_free(&w.wire)
    return PyUnicode_DecodeUTF8(<const char*>w.out.data, w.out.size, NULL)


cdef int refuse(Printer w, str reason) except -1:
    raise EncodeError(reason, path=path_of(w))


cdef int too_deep_to_print(Printer w) except -1:
    return refuse(w, f"nested deeper than {DEPTH_CEILING} levels")


cdef inline int go_down(Printer w, const Table* table) except -1:
    if not descend(w, table):
        too_deep_to_print(w)
    return 0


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
    cdef Payload payload = Payload.__new__(Payload)
    if not prints_as_is(table, data.data, data.data + data.size):
        charge_copy(w, data.size)
        fill_deterministic(&payload.copy, table, data)
        data = Span(payload.copy.data, payload.copy.size)
    payload.table, payload.data, payload.end = table, data.data, data.data + data.size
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
    cdef Payload payload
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
        payload = carried_extension(w, carrier, Span(<const uint8_t*>PyBytes_AS_STRING(data), len(data)))
        payloads.append(payload)
    return payloads


cdef Payload carried_extension(Printer w, const Table* carrier, Span data):
    cdef Payload payload = Payload.__new__(Payload)
    if not is_valid(carrier, data.data, data.size, DEPTH_CEILING - w.depth):
        turn_to(w.level, &carrier.fields[0])
        refuse_payload(w, carrier, data, w.depth)
    fill_deterministic(&payload.copy, carrier, data)
    payload.table, payload.data, payload.end = carrier, payload.copy.data, payload.copy.data + payload.copy.size
    return payload
