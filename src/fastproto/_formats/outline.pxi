# Where the members of a message, an object or a list stand in the input, with no schema: for tools that edit text.

cdef tuple member_row(Reader r, str name, const uint8_t* start, const uint8_t* value):
    """The member must end at the cursor."""
    return (name, start - r.start, value - r.start, r.p - r.start)


cdef list outline_json(Reader r):
    cdef uint8_t bracket = r.p[0]
    cdef const uint8_t* start
    cdef const uint8_t* value
    cdef list rows = []
    cdef str name = ""
    cdef bint more = json_open(r, c'[' if bracket == c'[' else c'{', b"an object or a list")
    while more:
        start = r.p
        if bracket == c'{':
            json_key(r)
            name = span_str(r.token)
            json_colon(r)
        value = r.p
        json_skip(r, 0, False)
        rows.append(member_row(r, name, start, value))
        more = json_next(r, bracket + 2)
    return rows


cdef list outline_json_document(Reader r):
    json_peek(r)
    cdef const uint8_t* start = r.p
    json_skip(r, 0, False)
    cdef list rows = [member_row(r, "", start, start)]
    json_finish(r)
    return rows


cdef list outline_text_fields(Reader r, uint8_t closer):
    cdef const uint8_t* start
    cdef const uint8_t* after_name
    cdef const uint8_t* value
    cdef list rows = []
    while not text_closes(r, closer):
        start = r.p
        text_skip_name(r)
        name = f"[{span_str(r.token)}]" if start[0] == c'[' else span_str(r.token)
        after_name = r.p
        text_take(r, c':')
        text_peek(r)
        value, r.p = r.p, after_name
        text_skip(r, 0)
        rows.append(member_row(r, name, start, value))
        text_separator(r)
    return rows


cdef list outline_text(Reader r):
    cdef const uint8_t* start
    cdef list rows = []
    if r.p[0] != c'[':
        return outline_text_fields(r, text_open(r))
    r.p += 1
    cdef bint more = not text_take(r, c']')
    while more:
        start = r.p
        text_skip_value(r, 0, True)
        rows.append(member_row(r, "", start, start))
        more = text_list_goes_on(r)
    return rows


def outline(bytes data not None, Py_ssize_t offset, bint is_json, /):
    if not -1 <= offset < len(data):
        raise ValueError(f"the offset {offset} is outside the {len(data)} bytes of the input")
    cdef Reader r = new_reader(None, None, DEPTH_CEILING, is_json)
    read_from(r, data, bytes_span(data))
    r.p += max(offset, 0)
    try:
        if offset >= 0:
            return outline_json(r) if is_json else outline_text(r)
        return outline_json_document(r) if is_json else outline_text_fields(r, END_OF_INPUT)
    except DecodeError as error:
        raise error.with_traceback(None)
