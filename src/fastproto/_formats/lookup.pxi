# The search for the type in an Any, and for extensions that a table lacks.

cdef str type_name_in(Span url):
    return span_str(url).rpartition("/")[2]


cdef const Table* find_any_type(Translator t, Span url) except? NULL:
    """The table of the message that a type URL names, or NULL."""
    if t.found is None:
        t.found = {}
    key = span_bytes(url)
    if key not in t.found:
        if b"/" not in key:
            t.found[key] = None
        elif t.as_google:
            t.found[key] = t.host.find_type(type_name_in(url), t.schema)
        else:
            t.found[key] = t.cls.__fastproto__.find_type(type_name_in(url), t.schema)
    if t.found[key] is None:
        return NULL
    return table_of(t.found[key])


cdef str no_such_type(Span url):
    if "/" not in span_str(url):
        return f"{excerpt(url)!r} is not a type URL such as 'type.googleapis.com/package.Message'"
    return f"the type {excerpt(url)!r} is not in this message's schema; pass the one that has it as schema="


cdef bytes as_google_encodes(Translator t, Span url, bytes payload, bint partial):
    """Google parses an Any's payload to print it and encodes one to store it, which orders its maps."""
    return t.host.reencode(type_name_in(url), t.schema, payload, partial)


cdef object held_carrier(Translator t, object cls, object number):
    """The carrier of an extension that was used as a key on the printed message or on one of its children."""
    if t.held is None:
        t.held = {}
        for carrier in _codec.carriers_in(t.message):
            t.held.setdefault((name_str(table_of(carrier).name), table_of(carrier).fields[0].number), carrier)
    return t.held.get((name_str(table_of(cls).name), number))


cdef object search_carrier(Translator t, object cls, object name_or_number):
    if t.as_google:
        extension = t.host.find_extension(cls, name_or_number, t.message, t.schema, t.open_anys > 0)
    else:
        find = cls.__fastproto__.find_extension
        # The top message's schema can extend a bundled type.
        extension = find(name_or_number, t.schema) or find(name_or_number, t.cls.__fastproto__.schema)
        if extension is None and t.message is not None:
            return held_carrier(t, cls, name_or_number)
    return None if extension is None else extension._carrier


cdef const Table* find_carrier(Translator t, const Table* table, object name_or_number) except? NULL:
    """The table whose one field is another schema's extension of `table`, or NULL."""
    if not table.is_extendable:
        return NULL
    if t.found is None:
        t.found = {}
    key = (<object>table.owner, name_or_number, t.open_anys > 0)
    if key not in t.found:
        t.found[key] = search_carrier(t, <object>table.owner, name_or_number)
    if t.found[key] is None:
        return NULL
    cdef const Table* carrier = table_of(t.found[key])
    if find_field(table, carrier.fields[0].number) != NULL:  # Its bytes would be taken for that field's.
        return NULL
    return carrier


cdef inline bint is_url_character(uint8_t c) noexcept:
    """Whether the text format allows it in a type URL, where % must also start an escape."""
    return IN_WORD[c] or c in b"-.~!$&()*+,;=%/"


cdef bint is_type_url(Span url) noexcept:
    """Whether the text format can have it between brackets."""
    cdef size_t i
    for i in range(url.size):
        if not is_url_character(url.data[i]):
            return False
        if url.data[i] == c'%' and (url.size - i < 3 or hex_number(url.data + i + 1, 2) < 0):
            return False
    return url.size and url.data[0] != c'/'
