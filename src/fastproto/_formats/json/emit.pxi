# The tokens of JSON, written. Every item is followed by a comma, which the closing bracket takes back.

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
        bracketed = b"[" + span_bytes(name_span(field.name)) + b"]"
        print_json_string(w, bytes_span(bracketed))
    else:
        print_json_string(w, name_span(name))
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
    if unlikely(seen & HIGH_BITS != 0) and not is_utf8(text.data, text.size):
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


cdef inline int json_comma(Printer w) except -1:
    return append_byte(&w.out, c',')
