# Fields that the schema lacks, printed by number.

cdef enum:
    # Whether unknown bytes are a message is a guess that costs a scan, so it is made only this deep.
    GUESSED_LEVELS = 10


cdef bint looks_like_message(Printer w, Span value) except -1:
    from fastproto.schemas.google.protobuf import Empty

    return value.size and w.depth < DEPTH_CEILING and is_valid(
        table_of(Empty), value.data, value.size, DEPTH_CEILING - w.depth - 1
    )


cdef int print_unknown_label(Printer w, uint64_t tag, bint opens) except -1:
    cdef uint8_t[LONGEST_NUMBER] digits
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
