# A *flat* message has only singular numbers and strings, and no rule between them. A band of its rows is written a
# field at a time, each row in a *strip* of its own, from which it is then copied. Flat messages are written 1.5 times
# as fast for it, and test_round_trips.py holds the result to upb's.

cdef enum:
    MOST_FLAT_FIELDS = 32  # so that the strips stay in the first cache
    STRIP_COPY = 32  # A strip has so many spare bytes, and they are copied whatever its size.


cdef struct Strips:
    uint8_t* memory
    size_t width  # of a strip
    size_t first, count  # the band's rows
    uint8_t* ends[BAND_ROWS]  # NULL for a row that has a string with no shortcut


cdef bint is_flat(const Source* top) noexcept:
    cdef const Source* source
    for source in top[1:top.after - top]:
        if not source.shortcut & (PLAIN_NUMBER | PLAIN_STRING) or source.claim != NULL or source.is_required:
            return False
    return top.lacks == NULL and top.after - top <= MOST_FLAT_FIELDS + 1


cdef inline void fill_strips_with(Strips* strips, const Source* shared, uint32_t shortcut) noexcept nogil:
    """`shortcut` is a constant at most calls, so that each gets a loop of its own."""
    cdef Source source = shared[0]  # a copy, which the stores below cannot alias
    cdef size_t index, first = strips.first, count = strips.count
    cdef uint8_t* p
    for index in range(count):
        p = strips.ends[index]
        if likely(p != NULL) and (source.valid == NULL or source.valid[first + index]):
            if shortcut & PLAIN_STRING:
                strips.ends[index] = put_short_string(p, &source, first + index)
            else:
                strips.ends[index] = put_plain_number(p, &source, first + index, shortcut)


cdef size_t fill_strips(Strips* strips, const Source* top, size_t first, size_t count) noexcept nogil:
    """Return how many of the rows could not be written."""
    cdef const Source* source
    cdef size_t index, missed = 0
    cdef bint has_strings = False
    strips.first, strips.count = first, count
    for index in range(count):
        strips.ends[index] = strips.memory + index * strips.width
    for source in top[1:top.after - top]:
        if source.shortcut == PLAIN_STRING:
            fill_strips_with(strips, source, PLAIN_STRING)
            has_strings = True
        elif source.shortcut == PLAIN_FIXED32:
            fill_strips_with(strips, source, PLAIN_FIXED32)
        elif source.shortcut == PLAIN_FIXED64:
            fill_strips_with(strips, source, PLAIN_FIXED64)
        elif source.shortcut == PLAIN_INT32:
            fill_strips_with(strips, source, PLAIN_INT32)
        elif source.shortcut == PLAIN_INT64:
            fill_strips_with(strips, source, PLAIN_INT64)
        elif source.shortcut == PLAIN_BOOL:
            fill_strips_with(strips, source, PLAIN_BOOL)
        else:
            fill_strips_with(strips, source, source.shortcut & ~PLAIN_STRING)
    for index in range(count if has_strings else 0):
        missed += strips.ends[index] == NULL
    return missed
