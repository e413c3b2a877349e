# Wire bytes to JSON. Every item is followed by a comma, which the closing bracket takes back.

cdef enum:
    LARGEST_FLOAT = 0x7F7FFFFF


cdef inline uint8_t* json_line(Printer w, size_t extra) except NULL:
    """Start an item's line, if there are lines, and return where to write up to `extra` bytes."""
    cdef uint8_t* out = room(&w.out, w.margin + 17 + extra)
    if w.indent == ONE_LINE:
        return out
    out[0] = c'\n'
    return put_margin(w, out + 1)


cdef inline int json_begin(Printer w, uint8_t bracket) except -1:
    w.margin += max(w.indent, 0)
    return append_byte(&w.out, bracket)


cdef inline int json_end(Printer w, uint8_t bracket) except -1:
    w.margin -= max(w.indent, 0)
    if w.out.data[w.out.size - 1] == c',':
        w.out.size -= 1
        advance(&w.out, json_line(w, 0))
    return append_byte(&w.out, bracket)


cdef inline int print_json_colon(Printer w) except -1:
    return append(&w.out, b": ", 1 + (w.indent != ONE_LINE))


cdef inline int print_plain_key(Printer w, const char* name, size_t size) except -1:
    cdef uint8_t* out = json_line(w, size + 4)
    out[0] = c'"'
    out = copy_bytes(out + 1, name, size)
    out[0], out[1], out[2] = c'"', c':', c' '
    advance(&w.out, out + 2 + (w.indent != ONE_LINE))
    return 0


cdef int print_field_key(Printer w, const Table* table, const Field* field) except -1:
    cdef Name name = field.name if w.proto_names else field.json_name
    if likely(not field.is_extension and not text_table(table).names_need_escapes):
        return print_plain_key(w, name.text, name.size)
    advance(&w.out, json_line(w, 0))
    if field.is_extension:
        bracketed = b"[" + span_bytes(span_of(field.name)) + b"]"
        print_json_string(w, bytes_span(bracketed))
    else:
        print_json_string(w, span_of(name))
    return print_json_colon(w)


cdef int print_json_string(Printer w, Span text) except -1:
    cdef uint64_t seen = 0
    cdef const uint8_t* p = text.data
    cdef const uint8_t* end = p + text.size
    cdef const uint8_t* stop
    cdef uint8_t* out
    append_byte(&w.out, c'"')
    while True:
        stop = skip_plain(p, end, c'"', &seen)
        out = copy_bytes(room(&w.out, stop - p + 6), p, stop - p)
        if likely(stop == end):
            break
        advance(&w.out, put_json_escape(out, stop[0]))
        p = stop + 1
    out[0] = c'"'
    advance(&w.out, out + 1)
    if unlikely(seen & HIGH_BITS != 0) and not is_utf8(text):
        refuse(w, f"the string's byte {valid_utf8_prefix(text.data, text.size)} is not UTF-8, which JSON demands")
    return 0


cdef uint8_t* put_json_escape(uint8_t* out, uint8_t c) noexcept:
    cdef const char* letters = b'"\\nrtbf'
    out[0] = c'\\'
    while letters[0]:
        if short_escape(letters[0]) == c:
            out[1] = letters[0]
            return out + 2
        letters += 1
    copy_bytes(out + 1, b"u00", 3)
    out[4], out[5] = HEX_DIGITS[c >> 4], HEX_DIGITS[c & 15]
    return out + 6


cdef inline const uint8_t* print_json_message(
    Printer w, const Table* table, const uint8_t* p, const uint8_t* end
) except NULL:
    """Print the message in hand, and return the end of its fields."""
    cdef WellKnown well_known = text_table(table).well_known
    if unlikely(well_known != ORDINARY):
        return print_json_well_known(w, well_known, p, end)
    json_begin(w, c'{')
    p = print_json_fields(w, table, p, end)
    json_end(w, c'}')
    return p


cdef const uint8_t* print_json_fields(Printer w, const Table* table, const uint8_t* p, const uint8_t* end) except NULL:
    """`table` is that of the message in hand, or of one of its extensions from another schema."""
    cdef const Field* field = NULL
    cdef uint32_t unseen = 0
    while take_known(table, p, end, &field) != NULL:
        if unlikely(w.defaults):
            print_json_defaults(w, table, unseen, field.index)
            unseen = field.index + 1
        turn_to(w.level, field)
        print_field_key(w, table, field)
        p = print_json_field(w, table, field, p, end)
        append_byte(&w.out, c',')
    if unlikely(w.defaults):
        print_json_defaults(w, table, unseen, table.field_count)
    if likely(p == end):
        return p
    end = fields_end(p, end)
    if p != end and table.is_extendable and table == w.level.table:
        print_json_foreign(w, p, end)
    return end


cdef int print_json_foreign(Printer w, const uint8_t* p, const uint8_t* end) except -1:
    cdef Payload payload
    for payload in foreign_extensions(w, p, end, NULL):
        print_json_fields(w, payload.table, payload.data, payload.end)
    return 0


cdef int print_json_defaults(Printer w, const Table* table, uint32_t first, uint32_t stop) except -1:
    cdef const Field* field
    cdef uint32_t index
    for index in range(first, stop):
        field = &table.fields[index]
        if field.is_extension or (field.shape == SHAPE_SINGLE and (field.has_presence or field.message != NULL)):
            continue
        print_field_key(w, table, field)
        if field.shape == SHAPE_SINGLE:
            print_json_scalar(w, field, ZEROS)
        else:
            append(&w.out, <const char*>b"{}" if field.shape == SHAPE_MAP else <const char*>b"[]", 2)
        append_byte(&w.out, c',')
    return 0


cdef inline const uint8_t* print_json_field(
    Printer w, const Table* table, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    """Print the field whose tag is at `p`; a repeated one may also be absent."""
    if field.shape == SHAPE_MAP:
        return print_json_map(w, table, field, p, end)
    if field.shape != SHAPE_SINGLE:
        return print_json_list(w, table, field, p, end)
    if unlikely(table.is_message_set):
        return print_json_value(w, field, take_known(table, p, end, &field), end) + 1
    return print_json_value(w, field, p + field.tag_size, end)


cdef const uint8_t* print_json_list(
    Printer w, const Table* table, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    cdef const Field* found = NULL
    cdef const uint8_t* value
    json_begin(w, c'[')
    while True:
        value = take_known(table, p, end, &found)
        if value == NULL or found != field:
            break
        if field.packed:
            p = print_json_packed(w, field, value)
            continue
        w.level.index += 1
        advance(&w.out, json_line(w, 0))
        p = print_json_value(w, field, value, end) + table.is_message_set
        append_byte(&w.out, c',')
    json_end(w, c']')
    return p


cdef const uint8_t* print_json_packed(Printer w, const Field* field, const uint8_t* p) except NULL:
    cdef Span run
    cdef const uint8_t* end = take_span(p, &run)
    cdef uint64_t raw
    cdef uint8_t* out
    p = run.data
    while p < end and field.family != FAMILY_ENUM:
        p = take_number(p, field.wire_type, &raw)
        out = put_json_number(json_line(w, LONGEST_NUMBER + 1), field, bits_of_wire(field, raw))
        out[0] = c','
        advance(&w.out, out + 1)
    while p < end:
        advance(&w.out, json_line(w, 0))
        p = print_json_scalar(w, field, p)
        append_byte(&w.out, c',')
    return end


cdef const uint8_t* print_json_map(
    Printer w, const Table* table, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    cdef size_t first = w.entries.size, at = first
    cdef const uint8_t* value
    p = list_entries(&w.entries, table, field, p, end)
    json_begin(w, c'{')
    while at < w.entries.size:
        value = print_json_map_key(w, field.message, entry_at(w, at).data + 1)
        go_down(w, field.message)
        print_json_value(w, &field.message.fields[1], value, end)
        ascend(w)
        append_byte(&w.out, c',')
        at += sizeof(Span)
    w.entries.size = first
    json_end(w, c'}')
    return p


cdef const uint8_t* print_json_map_key(Printer w, const Table* entry, const uint8_t* p) except NULL:
    """Print an entry's key, and return its value."""
    cdef const Field* field = &entry.fields[0]
    cdef bint add_quotes = field.family != FAMILY_STRING and field.width != 8
    w.level.key = p
    advance(&w.out, json_line(w, 0))
    append(&w.out, b'"', add_quotes)
    p = print_json_scalar(w, field, p)
    append(&w.out, b'"', add_quotes)
    print_json_colon(w)
    return p + 1


cdef inline const uint8_t* print_json_value(
    Printer w, const Field* field, const uint8_t* p, const uint8_t* end
) except NULL:
    if field.family != FAMILY_MESSAGE:
        return print_json_scalar(w, field, p)
    return print_json_child(w, field, p, end)


cdef const uint8_t* print_json_child(Printer w, const Field* field, const uint8_t* p, const uint8_t* end) except NULL:
    p = open_body(field, p, &end)
    go_down(w, field.message)
    p = print_json_message(w, field.message, p, end)
    ascend(w)
    return close_body(field, p)


cdef const uint8_t* print_json_scalar(Printer w, const Field* field, const uint8_t* p) except NULL:
    cdef Span span
    cdef uint64_t bits
    cdef const EnumValue* value
    if not field.width:
        p = take_span(p, &span)
        if field.family == FAMILY_STRING:
            print_json_string(w, span)
        else:
            append_byte(&w.out, c'"')
            append_base64(&w.out, span)
            append_byte(&w.out, c'"')
        return p
    p = take_number(p, field.wire_type, &bits)
    bits = bits_of_wire(field, bits)
    if field.family == FAMILY_ENUM:
        value = find_enum_value(field.enumeration, <int32_t>bits)
        if is_null_value(field):
            append(&w.out, b"null", 4)
            return p
        if value != NULL:
            print_json_string(w, span_of(value.name))
            return p
    advance(&w.out, put_json_number(room(&w.out, LONGEST_NUMBER), field, bits))
    return p


cdef inline uint8_t* put_bool(uint8_t* out, bint value) noexcept:
    return copy_bytes(out, b"true", 4) if value else copy_bytes(out, b"false", 5)


cdef inline uint8_t* put_json_number(uint8_t* out, const Field* field, uint64_t bits) noexcept:
    if field.family == FAMILY_BOOL:
        return put_bool(out, bits != 0)
    if field.family == FAMILY_REAL:
        return put_json_real(out, bits, field.width)
    if field.width == 4:
        return put_integer(out, bits, field.family != FAMILY_UNSIGNED)
    out[0] = c'"'
    return copy_bytes(put_integer(out + 1, bits, field.family != FAMILY_UNSIGNED), b'"', 1)


cdef inline uint8_t* put_json_real(uint8_t* out, uint64_t bits, int width) noexcept:
    cdef uint64_t magnitude = magnitude_bits(bits, width)
    if unlikely(magnitude > infinity_bits(width)):
        return copy_bytes(out, b'"NaN"', 5)
    if unlikely(magnitude == infinity_bits(width)):
        return copy_bytes(out, b'"Infinity"', 10) if magnitude == bits else copy_bytes(out, b'"-Infinity"', 11)
    if unlikely(width == 4 and magnitude == LARGEST_FLOAT):
        # 3.4028235e+38 is nearer, but parsers that test the range before they round refuse it.
        return copy_bytes(copy_bytes(out, b"-", magnitude != bits), b"3.4028234e+38", 13)
    return put_real(out, bits, width)
