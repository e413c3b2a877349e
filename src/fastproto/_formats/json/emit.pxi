# The tokens of JSON, written as text or, if the printer `builds_objects`, passed to build.pxi.
#
# In text, every item is followed by a comma, which the closing bracket takes back.

cdef inline int json_item(Printer w) except -1:
    """Start an item's line, if there are lines."""
    if w.indent != ONE_LINE:
        advance(&w.out, json_line(w, 0))
    return 0


cdef inline uint8_t* json_line(Printer w, size_t extra) except NULL:
    """`json_item` that returns where to write up to `extra` bytes."""
    cdef uint8_t* out = room(&w.out, w.margin + 17 + extra)
    if w.indent == ONE_LINE:
        return out
    out[0] = c'\n'
    return put_margin(w, out + 1)


cdef inline int json_comma(Printer w) except -1:
    if unlikely(w.builds_objects):
        return 0
    cdef uint8_t* out = room(&w.out, 2)
    out[0], out[1] = c',', c' '
    w.out.size += w.comma_size
    return 0


cdef inline int json_begin(Printer w, uint8_t bracket) except -1:
    if unlikely(w.builds_objects):
        return open_container(w, <object>{} if bracket == c'{' else <object>[])
    if unlikely(w.sorts_keys) and bracket == c'{':
        note_member(w, 0)
    w.margin += max(w.indent, 0)
    return append_byte(&w.out, bracket)


cdef inline int json_end(Printer w, uint8_t bracket) except -1:
    if unlikely(w.builds_objects):
        return close_container(w)
    if unlikely(w.sorts_keys) and bracket == c'}':
        sort_members(w)
    w.margin -= max(w.indent, 0)
    if w.out.data[w.out.size - 1] != bracket - 2:
        w.out.size -= w.comma_size
        json_item(w)
    return append_byte(&w.out, bracket)


cdef inline int json_null(Printer w) except -1:
    return build_value(w, None) if w.builds_objects else append(&w.out, b"null", 4)


cdef inline int json_quoted(Printer w) except -1:
    """Follow a number, a time or base64 that was written to `w.out`, with its quotes."""
    cdef Span text
    if unlikely(w.builds_objects):
        text = Span(w.out.data + 1, w.out.size - 2)
        if text.size > LONGEST_RECURRING_NUMBER:
            build_value(w, ascii_str(text))
        else:
            build_string(w, text)
        w.out.size = 0
    return 0


cdef inline int begin_key(Printer w) except -1:
    """Follow this with a string and `end_key`."""
    if unlikely(w.builds_objects):
        w.key = AWAITED
    elif unlikely(w.sorts_keys):
        note_member(w, w.out.size)
    return json_item(w)


cdef inline int end_key(Printer w) except -1:
    if unlikely(w.builds_objects):
        return 0
    cdef uint8_t* out = room(&w.out, 2)
    out[0], out[1] = c':', c' '
    w.out.size += w.colon_size
    return 0


cdef int print_json_key(Printer w, Span name) except -1:
    begin_key(w)
    print_json_string(w, name)
    return end_key(w)


cdef int print_field_key(Printer w, const Table* table, const Field* field) except -1:
    cdef Name name = field.name if w.proto_names else field.json_name
    if unlikely(field.is_extension):
        decline_before(w, 633, field.shape != SHAPE_SINGLE)
        bracketed = b"[" + span_bytes(name_span(field.name)) + b"]"
        return print_json_key(w, bytes_span(bracketed))
    cdef const TextTable* names = text_table(table)
    if unlikely(names.names_clash | names.names_need_escapes):
        if names.names_clash:
            check_key_reads_back(w, table, field)
        return print_json_key(w, name_span(name))
    if unlikely(w.builds_objects):
        w.key = (<tuple>names.keys)[2 * field.index + w.proto_names]
        return 0
    if unlikely(w.sorts_keys):
        note_member(w, w.out.size)
    cdef uint8_t* out = json_line(w, name.size + 4)
    out[0] = c'"'
    out = copy_bytes(out + 1, name.text, name.size)
    out[0], out[1], out[2] = c'"', c':', c' '
    advance(&w.out, out + 1 + w.colon_size)
    return 0


cdef int check_key_reads_back(Printer w, const Table* table, const Field* field) except -1:
    cdef const Field* other = namesake_of(table, field)
    if w.proto_names:
        other = <const Field*>find_name(&text_table(table).json_fields, name_span(field.name))
    if other == NULL or other == field:
        return 0
    turn_to(w.level, field)
    if w.proto_names:
        return refuse(w, f"its name is also the JSON name of {name_str(other.name)!r}, and would read back as that")
    return refuse(w, f"{shared_json_name(field, other)}; print with proto_names=True")


cdef int print_json_string(Printer w, Span text) except -1:
    cdef uint64_t seen = 0
    cdef const uint8_t* p = text.data
    cdef const uint8_t* end = p + text.size
    cdef const uint8_t* stop
    cdef uint8_t* out
    if unlikely(w.builds_objects):
        return build_string(w, text)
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
    if unlikely(seen & HIGH_BITS != 0) and not is_utf8(text.data, text.size):
        refuse(w, f"the string's byte {valid_utf8_prefix(text.data, text.size)} is not UTF-8, which JSON demands")
    return 0


cdef uint8_t* put_json_escape(uint8_t* out, uint8_t c) noexcept:
    cdef const char* letters = b'"\\nrtbf'
    while letters[0]:
        if short_escape(letters[0]) == c:
            out[0], out[1] = c'\\', letters[0]
            return out + 2
        letters += 1
    return put_unit_escape(out, c)


cdef inline uint8_t* put_unit_escape(uint8_t* out, uint32_t unit) noexcept:
    """Write a code unit of UTF-16, in six bytes."""
    out[0], out[1] = c'\\', c'u'
    out[2], out[3] = HEX_DIGITS[unit >> 12], HEX_DIGITS[unit >> 8 & 15]
    out[4], out[5] = HEX_DIGITS[unit >> 4 & 15], HEX_DIGITS[unit & 15]
    return out + 6


cdef int escape_beyond_ascii(Printer w) except -1:
    """Rewrite finished JSON, which is valid UTF-8, as `json.dumps` has it by default. That escapes DEL too."""
    if is_ascii(w.out.data, w.out.size) and memchr(w.out.data, 0x7F, w.out.size) == NULL:
        return 0
    cdef bytes text = span_bytes(Span(w.out.data, w.out.size))
    cdef const uint8_t* p = bytes_span(text).data
    cdef const uint8_t* end = p + len(text)
    cdef uint8_t* out
    cdef uint64_t word, stops
    cdef uint32_t code
    cdef int trailing
    w.out.size = 0
    while p < end:
        out = room(&w.out, 12)
        if p[0] < 0x7F:
            word = load64(p) if end - p >= 8 else p[0] | HIGH_BITS << 8
            stops = word & HIGH_BITS | bytes_equal(word, 0x7F)
            store64(out, word)
            w.out.size += lowest_bit(stops) >> 3 if stops else 8
            p += w.out.data + w.out.size - out
            continue
        trailing = (p[0] >= 0xC0) + (p[0] >= 0xE0) + (p[0] >= 0xF0)
        code = p[0] & 0x7F >> trailing
        p += 1
        while trailing:
            code, p, trailing = code << 6 | p[0] & 0x3F, p + 1, trailing - 1
        if code > 0xFFFF:
            out = put_unit_escape(out, 0xD800 + ((code - 0x10000) >> 10))
            code = 0xDC00 + (code & 0x3FF)
        advance(&w.out, put_unit_escape(out, code))
    return 0
