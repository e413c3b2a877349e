# Wire bytes to the text format. Every field ends with a line end, which is a space on one line.

cdef enum:
    # Whether unknown bytes are a message is a guess that costs a scan, so it is made only this deep.
    GUESSED_LEVELS = 10


cdef inline uint8_t line_end(Printer w) noexcept:
    return c' ' if w.indent == ONE_LINE else c'\n'


cdef inline int print_label(Printer w, Span name, bint bracketed, bint opens) except -1:
    """Print a field up to its scalar, or to its first field if it `opens` a message."""
    cdef uint8_t* out = put_margin(w, room(&w.out, w.margin + name.size + 16))
    out[0] = c'['
    out = copy_bytes(out + bracketed, name.data, name.size)
    out[0] = c']'
    out += bracketed
    if opens:
        out[0], out[1], out[2] = c' ', c'{', line_end(w)
        w.margin += max(w.indent, 0)
    else:
        out[0], out[1] = c':', c' '
    advance(&w.out, out + 2 + opens)
    return 0


cdef inline int print_closing(Printer w) except -1:
    w.margin -= max(w.indent, 0)
    cdef uint8_t* out = put_margin(w, room(&w.out, w.margin + 16))
    out[0], out[1] = c'}', line_end(w)
    advance(&w.out, out + 2)
    return 0


cdef inline const uint8_t* print_text_message(
    Printer w, const Table* table, const uint8_t* p, const uint8_t* end
) except NULL:
    """Print the fields of the message in hand, and return their end."""
    if unlikely(text_table(table).well_known == ANY):
        p = print_text_any(w, p, end)
    return print_text_fields(w, table, p, end)


cdef const uint8_t* print_text_fields(Printer w, const Table* table, const uint8_t* p, const uint8_t* end) except NULL:
    """`table` is that of the message in hand, or of one of its extensions from another schema."""
    cdef const Field* field = NULL
    cdef const uint8_t* value
    cdef const uint8_t* body_end
    while True:
        value = take_known(table, p, end, &field)
        if value == NULL:
            return p if likely(p == end) else print_text_rest(w, table, p, end)
        if field.family != FAMILY_MESSAGE:
            p = print_text_scalars(w, field, value)
            continue
        if field.shape == SHAPE_MAP:
            p = print_text_map(w, table, field, p, end)
            continue
        if field != w.level.field:
            turn_to(w.level, field)
        w.level.index += field.shape != SHAPE_SINGLE
        print_label(w, span_of(field.text_name), field.is_extension, True)
        body_end = end
        value = open_body(field, value, &body_end)
        go_down(w, field.message)
        p = close_body(field, print_text_message(w, field.message, value, body_end)) + table.is_message_set
        ascend(w)
        print_closing(w)


cdef const uint8_t* print_text_map(
    Printer w, const Table* table, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    cdef size_t first = w.entries.size, at = first
    cdef Span entry
    turn_to(w.level, field)
    p = list_entries(&w.entries, table, field, p, end)
    while at < w.entries.size:
        entry = entry_at(w, at)
        w.level.key = entry.data + 1
        print_label(w, span_of(field.text_name), False, True)
        go_down(w, field.message)
        print_text_fields(w, field.message, entry.data, entry.data + entry.size)
        ascend(w)
        print_closing(w)
        at += sizeof(Span)
    w.entries.size = first
    return p


cdef const uint8_t* print_text_scalars(Printer w, const Field* field, const uint8_t* p) except NULL:
    """Print one value, or each of a packed run."""
    cdef const uint8_t* end = p + 1
    cdef Span span
    cdef uint64_t raw
    if field.packed:
        end = take_span(p, &span)
        p = span.data
    while p < end:
        print_label(w, span_of(field.text_name), field.is_extension, False)
        if field.width:
            p = take_number(p, field.wire_type, &raw)
            print_text_number(w, field, bits_of_wire(field, raw))
        else:
            p = take_span(p, &span)
            print_text_string(w, span, field.family == FAMILY_STRING)
        append_byte(&w.out, line_end(w))
    return p


cdef inline int print_text_number(Printer w, const Field* field, uint64_t bits) except -1:
    cdef const EnumValue* value
    if field.family == FAMILY_ENUM:
        value = find_enum_value(field.enumeration, <int32_t>bits)
        if value != NULL:
            return append(&w.out, value.name.text, value.name.size)
    cdef uint8_t* out = room(&w.out, LONGEST_NUMBER)
    if field.family == FAMILY_BOOL:
        out = put_bool(out, bits != 0)
    elif field.family != FAMILY_REAL:
        out = put_integer(out, bits, field.family != FAMILY_UNSIGNED)
    elif magnitude_bits(bits, field.width) < infinity_bits(field.width):
        out = put_real(out, bits, field.width)
    elif magnitude_bits(bits, field.width) > infinity_bits(field.width):
        out = copy_bytes(out, b"nan", 3)
    else:
        out = copy_bytes(copy_bytes(out, b"-", bits != infinity_bits(field.width)), b"inf", 3)
    advance(&w.out, out)
    return 0


cdef struct Spelling:  # of one byte in a string
    uint8_t[4] text
    uint32_t size


cdef Spelling[256] SPELLINGS


cdef int fill_spellings() except -1:
    cdef dict short = {c'\n': b"\\n", c'\r': b"\\r", c'\t': b"\\t", c'"': b'\\"', c"'": b"\\'", c'\\': b"\\\\"}
    cdef bytes text
    for byte in range(256):
        text = short.get(byte, bytes([byte]) if 0x20 <= byte < 0x7F else b"\\%03o" % byte)
        memcpy(SPELLINGS[byte].text, PyBytes_AS_STRING(text), len(text))
        SPELLINGS[byte].size = len(text)
    return 0


fill_spellings()


cdef int print_text_string(Printer w, Span value, bint is_text) except -1:
    """Characters beyond ASCII stay as they are if the value `is_text` and is UTF-8."""
    cdef const uint8_t* p = value.data
    cdef const uint8_t* end = p + value.size
    cdef const uint8_t* stop
    cdef uint8_t* out
    cdef uint64_t word
    cdef bint keeps_high = is_text and is_utf8(value)
    append_byte(&w.out, c'"')
    while p < end:
        stop = p + min(<size_t>(end - p), <size_t>4096)
        out = room(&w.out, 4 * (stop - p))
        while stop - p >= 8:
            word = load64(p)
            if word & HIGH_BITS or (
                bytes_below(word, 0x20)
                | bytes_equal(word, c'"')
                | bytes_equal(word, c"'")
                | bytes_equal(word, c'\\')
                | bytes_equal(word, 0x7F)
            ):
                break
            store64(out, word)
            out += 8
            p += 8
        while p < stop:
            if keeps_high and p[0] >= 0x80:
                out[0] = p[0]
                out += 1
            else:
                store32(out, load32(SPELLINGS[p[0]].text))
                out += SPELLINGS[p[0]].size
            p += 1
        advance(&w.out, out)
    return append_byte(&w.out, c'"')


cdef const uint8_t* print_text_any(Printer w, const uint8_t* p, const uint8_t* end) except NULL:
    """Print the payload as a message and pass both fields, or print nothing if it would not read back."""
    cdef Span url, data
    cdef const uint8_t* rest = take_any(w.level.table, p, end, &url, &data)
    cdef const Table* table = find_any_type(w, url) if is_type_url(url) else NULL
    cdef Payload payload = payload_of(w, table, data, w.depth + 1) if table != NULL else None
    if payload is None:
        return p
    print_label(w, url, True, True)
    go_down(w, table)
    print_text_message(w, table, payload.data, payload.end)
    ascend(w)
    print_closing(w)
    return rest


cdef const uint8_t* print_text_rest(Printer w, const Table* table, const uint8_t* p, const uint8_t* end) except NULL:
    """Print what follows the known fields, and return its end."""
    cdef Payload payload, others
    end = fields_end(p, end)
    if p != end and table.is_extendable and table == w.level.table:
        others = Payload.__new__(Payload)
        for payload in foreign_extensions(w, p, end, &others.copy if w.unknown_fields else NULL):
            print_text_fields(w, payload.table, payload.data, payload.end)
        if others.copy.size:
            print_unknown(w, others.copy.data, others.copy.data + others.copy.size, GUESSED_LEVELS)
    elif w.unknown_fields:
        print_unknown(w, p, end, GUESSED_LEVELS)
    return end


cdef bint looks_like_message(Printer w, Span value) except -1:
    from fastproto.schemas.google.protobuf import Empty

    return value.size and w.depth < DEPTH_CEILING and is_valid(
        table_of(Empty), value.data, value.size, DEPTH_CEILING - w.depth - 1
    )


cdef int print_unknown_label(Printer w, uint64_t tag, bint opens) except -1:
    cdef uint8_t[20] digits
    cdef uint8_t* start = &digits[0]
    return print_label(w, Span(start, put_integer(start, tag >> 3, False) - start), False, opens)


cdef const uint8_t* print_unknown(Printer w, const uint8_t* p, const uint8_t* end, int guesses) except NULL:
    """Print fields by number, up to `end` or through the end tag of their group."""
    cdef uint64_t tag
    cdef Span value = Span(p, 0)
    while p < end:
        p = take_varint(p, &tag)
        if tag & 7 == WIRE_END_GROUP:
            break
        if tag & 7 == WIRE_LENGTH:
            take_span(p, &value)
        if tag & 7 != WIRE_GROUP and not (tag & 7 == WIRE_LENGTH and guesses and looks_like_message(w, value)):
            p = print_unknown_scalar(w, tag, p)
            continue
        print_unknown_label(w, tag, True)
        go_down(w, w.level.table)
        if tag & 7 == WIRE_GROUP:
            p = print_unknown(w, p, end, guesses)
        else:
            p = print_unknown(w, value.data, value.data + value.size, guesses - 1)
        ascend(w)
        print_closing(w)
    return p


cdef const uint8_t* print_unknown_scalar(Printer w, uint64_t tag, const uint8_t* p) except NULL:
    cdef uint64_t raw
    cdef Span value
    cdef uint8_t* out
    cdef int shift = 64 if tag & 7 == WIRE_FIXED64 else 32
    print_unknown_label(w, tag, False)
    if tag & 7 == WIRE_LENGTH:
        p = take_span(p, &value)
        print_text_string(w, value, False)
    else:
        p = take_number(p, tag & 7, &raw)
        out = room(&w.out, LONGEST_NUMBER)
        if tag & 7 == WIRE_VARINT:
            out = put_integer(out, raw, False)
        else:
            out = copy_bytes(out, b"0x", 2)
            while shift:
                shift -= 4
                out[0] = HEX_DIGITS[raw >> shift & 15]
                out += 1
        advance(&w.out, out)
    append_byte(&w.out, line_end(w))
    return p
