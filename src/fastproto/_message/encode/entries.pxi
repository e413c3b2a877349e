# The entries of the maps that are being written, on a stack. A dict can only be walked forward, so its keys and
# values are listed first, and held.

cdef inline bint utf8_in(PyObject* text, Span* utf8) noexcept:
    """Find the bytes of an exact `str`, which it then keeps. False if it has a surrogate, or memory ran out.

    Unless it is ASCII, this can wait for the lock of the `str`.
    """
    cdef Py_ssize_t size
    if likely(is_ascii_str(text)):
        utf8[0] = Span(ascii_data(text), str_length(text))
        return True
    try:
        utf8.data = <const uint8_t*>str_utf8(text, &size)
    except (UnicodeError, MemoryError):
        return False
    utf8.size = size
    return True


cdef inline bint key_of(const Field* field, PyObject* key, MapKey* found) noexcept:
    """False for an unusual key. Two of those can differ in a dict and yet be the same on the wire."""
    cdef Span text
    found.text = NULL
    if field.width:
        if not quick_bits(field, key, &found.rank):
            return False
        found.rank ^= <uint64_t>(field.family == FAMILY_SIGNED) << 63
        return True
    if not (is_exact_str(key) and utf8_in(key, &text)):
        return False
    found[0] = MapKey(text.size, text.data)
    return True


cdef bint order_last_entries(Encoder* w, const Field* key_field, size_t count) noexcept:
    """The keys are sorted, and the entries moved, in the room above the stack. False if memory ran out."""
    if not buffer_reserve(&w.entries, count * (sizeof(MapEntry) + sizeof(Entry))):
        return False
    cdef MapEntry* keys = <MapEntry*>(w.entries.data + w.entries.size)
    cdef Entry* entries = <Entry*>keys - count
    cdef Entry* unsorted = <Entry*>(keys + count)
    cdef PyObject* key
    cdef bint would_wait
    cdef size_t index
    for index in range(count):
        unsorted[index], keys[index].data = entries[index], <const uint8_t*>&unsorted[index]
        key = entries[index].key
        would_wait = is_brief(w) and is_exact_str(key) and not is_ascii_str(key)
        if unlikely(would_wait or not key_of(key_field, key, &keys[index].key)):
            w.may_be_unordered = True
            return True
    sort_by_key(keys, count)
    for index in range(count):
        entries[index] = (<const Entry*>keys[index].data)[0]
    return True


cdef inline bint push_entries(Encoder* w, const Field* field, PyObject* entries) noexcept:
    """The caller guards the dict."""
    cdef Py_ssize_t position = 0, count = dict_size(entries), index
    if unlikely(not buffer_reserve(&w.entries, (count + 1) * sizeof(Entry))):  # Never 0, which may leave it NULL.
        return fail(w, MemoryError) != NULL
    cdef Entry* entry = <Entry*>(w.entries.data + w.entries.size)
    w.entries.size += count * sizeof(Entry)
    for index in range(count):
        dict_next(entries, &position, &entry[index].key, &entry[index].value)
        prefetch(entry[index].key)
        prefetch_item(entry[index].value)
    for index in range(count):
        hold(w, entry[index].key)
        hold(w, entry[index].value)
    if unlikely(w.purpose & DETERMINISTIC) and count > 1 and not order_last_entries(w, field.message.fields, count):
        w.may_be_unordered = True
    return True
