# The search for the type in an Any, and for extensions that a table lacks.

cdef object NOT_SOUGHT = object()


cdef inline object recall(Translator t, object key, bint is_in_own_pool):
    if is_in_own_pool and (found := t.found_in_pool.get(key)) is not None:
        return found
    return NOT_SOUGHT if t.found is None else t.found.get(key, NOT_SOUGHT)


cdef object remember(Translator t, object key, bint is_in_own_pool, object found):
    """Google's pools can gain what they lack, but never lose or change what they have."""
    if is_in_own_pool and found is not None:
        return t.found_in_pool.setdefault(key, found)
    if t.found is None:
        t.found = {}
    return t.found.setdefault(key, found)


cdef const Table* find_any_type(Translator t, Span url) except? NULL:
    """The table of the message that a type URL names, or NULL."""
    cdef size_t start = url.size
    while start and url.data[start - 1] != c'/':
        start -= 1
    if start == 0:
        return NULL
    name = span_str(Span(url.data + start, url.size - start))
    cls = recall(t, name, t.asks_own_pool)
    if cls is NOT_SOUGHT:
        cls = (t.host if t.as_google else t.cls.__fastproto__).find_type(name, t.schema)
        cls = remember(t, name, t.asks_own_pool, cls)
    if cls is None:
        return NULL
    return table_of(cls)


cdef str no_such_type(Span url):
    if "/" not in span_str(url):
        return f"{excerpt(url)!r} is not a type URL such as 'type.googleapis.com/package.Message'"
    return f"the type {excerpt(url)!r} is not in this message's schema; pass the one that has it as schema="


cdef bint reaches_map_or_extension(const Table* table) except -1:
    cdef list pending = [<size_t>table]
    cdef set seen = set(pending)
    cdef const Table* child
    cdef size_t i
    while pending:
        table = <const Table*><size_t>pending.pop()
        if table.is_map_entry or table.is_extendable:
            return True
        for i in range(table.field_count):
            child = table.fields[i].message
            if table.fields[i].family == FAMILY_MESSAGE and <size_t>child not in seen:
                seen.add(<size_t>child)
                pending.append(<size_t>child)
    return False


cdef bint needs_googles_class(Translator t, const Table* table) except -1:
    """Google passes an Any's payload through its class. That gives the deterministic form, but for the order of maps
    and extensions, and the check of required fields."""
    if not t.as_google:
        return False
    verdict = recall(t, <object>table.owner, t.asks_own_pool)
    if verdict is NOT_SOUGHT:
        verdict = remember(t, <object>table.owner, t.asks_own_pool, reaches_map_or_extension(table))
    return verdict or table.reaches_required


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
    key = (<object>table.owner, name_or_number, t.open_anys > 0)
    cdef bint is_in_own_pool = t.asks_own_pool or (t.as_google and t.open_anys == 0)
    cls = recall(t, key, is_in_own_pool)
    if cls is NOT_SOUGHT:
        cls = remember(t, key, is_in_own_pool, search_carrier(t, <object>table.owner, name_or_number))
    if cls is None:
        return NULL
    cdef const Table* carrier = table_of(cls)
    if find_field(table, carrier.fields[0].number) != NULL:  # Its bytes would be taken for that field's.
        return NULL
    return carrier


cdef inline bint is_url_character(uint8_t c) noexcept:
    """Whether the text format allows it in a type URL, where % must also start an escape."""
    return IN_WORD[c] or c in b"-.~!$&()*+,;=%/"


cdef bint is_usual_type_url(Span url) noexcept:
    cdef size_t size = len(b"type.googleapis.com/")
    return (
        url.size > size
        and memcmp(url.data, b"type.googleapis.com/", size) == 0
        and memchr(url.data + size, c'/', url.size - size) == NULL
    )


cdef bint is_type_url(Span url) noexcept:
    """Whether the text format can have it between brackets."""
    cdef size_t i
    for i in range(url.size):
        if not is_url_character(url.data[i]):
            return False
        if url.data[i] == c'%' and (url.size - i < 3 or hex_number(url.data + i + 1, 2) < 0):
            return False
    return url.size and url.data[0] != c'/'
