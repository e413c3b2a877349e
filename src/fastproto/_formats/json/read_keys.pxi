# The keys of JSON maps, to wire bytes, and the check that none comes twice.

cdef int read_json_map_key(Reader r, const Field* field) except -1:
    """Read the key of the entry in hand, and push it on `r.keys`."""
    cdef const uint8_t* quote = r.p
    cdef size_t written = r.wire.out.size
    json_key(r)
    if field.family == FAMILY_STRING:
        transcribe_span(r, field, r.token)
    elif field.family == FAMILY_BOOL:
        if not (span_is(r.token, b"true", 4) or span_is(r.token, b"false", 5)):
            expected(r, quote, b'"true" or "false" as the key')
        transcribe_number(r, field, r.token.size == 4)
    elif token_is_number(r):
        take_json_integer(r, quote, field)
    else:
        expected(r, quote, b"a whole number as the key")
    if r.from_objects and not field.width:  # They differ already, and `r.token` does not last.
        return 0
    note_key(r, written)
    (<MapEntry*>room(&r.keys, sizeof(MapEntry)))[0] = MapEntry((r.level - 1).key, quote, 0, 0)
    r.keys.size += sizeof(MapEntry)
    return 0


cdef int check_keys_differ(Reader r, MapEntry* keys, size_t count) except -1:
    cdef const MapEntry* repeated = NULL
    cdef size_t i
    sort_by_key(keys, count)
    for i in range(1, count):
        if compare_keys(&keys[i - 1].key, &keys[i].key) == 0 and (repeated == NULL or keys[i].data < repeated.data):
            repeated = &keys[i]
    if repeated != NULL:
        r.level.key, r.level.has_key = repeated.key, True
        reject(r, repeated.data, "the key is given twice")
    return 0
