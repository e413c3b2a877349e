# The tokens of the text format, written. Every field ends with a line end, which is a space on one line.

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


cdef inline int print_text_number(Printer w, const Field* field, uint64_t bits) except -1:
    cdef const EnumValue* value
    if field.family == FAMILY_ENUM:
        value = enum_value_of(w, field, bits)
        if value != NULL:
            return append(&w.out, value.name.text, value.name.size)
    cdef uint8_t* out = room(&w.out, LONGEST_NUMBER)
    if field.family == FAMILY_BOOL:
        out = put_bool(out, bits != 0)
    elif field.family != FAMILY_REAL:
        out = put_integer(out, bits, field.family != FAMILY_UNSIGNED)
    elif magnitude_bits(bits, field.width) < infinity_bits(field.width):
        if w.as_google and field.width == 4:
            out = put_real(out, real_of_double(google_float(<uint32_t>bits), 8), 8)
        else:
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
    cdef bint is_sound = is_text and is_utf8(value.data, value.size), keeps_high = is_sound and not w.ascii_only
    decline_if(w, is_text and not is_sound)  # Google escapes only the bytes at fault, or fails on a map's key.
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


cdef int print_text_scalars(Printer w, const Field* field, Span value) except -1:
    """Print a field for one value, or for each of a run."""
    cdef const uint8_t* p = value.data
    while True:
        print_label(w, name_span(field.text_name), field.is_extension, False)
        if field.width:
            print_text_number(w, field, number_in(field, &p))
        else:
            print_text_string(w, value, field.family == FAMILY_STRING)
        append_byte(&w.out, line_end(w))
        if not field.width or p >= value.data + value.size:
            return 0


cdef int print_short_list(Printer w, FieldWalk* walk) except -1:
    """Print and pass the repeated number in hand, as one field."""
    cdef const Field* field = walk.field
    cdef const uint8_t* p
    print_label(w, name_span(field.text_name), field.is_extension, False)
    append_byte(&w.out, c'[')
    while walk.field == field:
        p = walk.value.data
        while p < walk.value.data + walk.value.size:
            print_text_number(w, field, number_in(field, &p))
            append(&w.out, b", ", 2)
        step(w, walk)
    w.out.data[w.out.size - 2], w.out.data[w.out.size - 1] = c']', line_end(w)
    return 0
