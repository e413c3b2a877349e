# `sort_keys`: the members of an object change places in the output once all are printed.

cdef int note_member(Printer w, size_t start) except -1:
    """Push where a member starts in the output. Below the members of each object stands a 0."""
    return append(&w.members, &start, sizeof(start))


cdef MapKey printed_key(const uint8_t* p, const uint8_t* end, list kept) except *:
    """The key of the member that is printed from `p` to `end`. One with escapes is decoded into `kept`."""
    cdef uint64_t seen = 0
    cdef const uint8_t* text = <const uint8_t*>memchr(p, c'"', end - p) + 1
    cdef const uint8_t* stop = skip_plain(text, end, c'"', &seen)
    if stop[0] == c'"':
        return MapKey(stop - text, text)
    while stop[0] != c'"':
        stop = skip_plain(stop + 2, end, c'"', &seen)
    cdef bytes key = _source.json_string(span_bytes(Span(text - 1, stop + 2 - text)))
    kept.append(key)
    return MapKey(len(key), bytes_span(key).data)


cdef int sort_members(Printer w) except -1:
    cdef size_t* starts = <size_t*>(w.members.data + w.members.size)
    cdef size_t count = 0, i, stop
    while (starts - 1)[0]:
        starts -= 1
        count += 1
    w.members.size -= (count + 1) * sizeof(size_t)  # Nothing is pushed while `starts` is in use.
    if count < 2:
        return 0
    decline_if(w, w.out.size - starts[0] > UINT32_MAX)
    cdef bytes printed = span_bytes(Span(w.out.data + starts[0], w.out.size - starts[0]))
    cdef MapEntry* members = <MapEntry*>room(&w.entries, count * sizeof(MapEntry))
    cdef list kept = []
    for i in range(count):
        stop = starts[i + 1] if i + 1 < count else w.out.size
        members[i].data, members[i].size = bytes_span(printed).data + starts[i] - starts[0], stop - starts[i]
        members[i].key = printed_key(members[i].data, members[i].data + members[i].size, kept)
    sort_by_key(members, count)
    cdef uint8_t* out = w.out.data + starts[0]
    for i in range(count):
        out = copy_bytes(out, members[i].data, members[i].size)
    return 0
