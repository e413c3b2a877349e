# The *leading* fields of a message are the singular numbers and strings before any other field, with tags of one
# byte. Writers put them first and in order, so they are read for a band of rows at once, a field at a time: such a
# loop has nothing to look up. The walk takes each payload on from wherever this left it, so a row in another
# order, or a bad one, only loses the shortcut.
#
# Flat messages are read 1.7 times as fast for it. test_round_trips.py holds the result to upb's.

cdef enum:
    BAND_ROWS = 64  # divides BLOCK_ROWS


cdef struct Band:
    int64_t first  # its first row
    size_t count
    size_t padding  # bytes that can be loaded after a payload
    const uint8_t* starts[BAND_ROWS]  # NULL for a payload whose framing is wrong
    const uint8_t* ends[BAND_ROWS]
    const uint8_t* rests[BAND_ROWS]  # what has not been read

    # A sink is filled in the order of the rows, so strings are only found here: at their lengths, or NULL.
    size_t string_count
    Step* string_steps[MOST_LEADING]
    const uint8_t* strings[MOST_LEADING][BAND_ROWS]


cdef inline void read_leading_numbers(Band* band, const Step* step, uint8_t tag, uint32_t action) noexcept nogil:
    """`action` is a constant at each call, so that each gets a loop of its own."""
    cdef size_t width = 1 if action & SET_BOOL else 4 if action & (SET_PLAIN32 | SET_FIXED32) else 8
    width = step.slot_size if action & SET_NUMBER else width
    cdef uint8_t* slots = step.slots + band.first * width
    cdef uint8_t* valid = step.valid
    cdef size_t index, count = band.count, padding = band.padding, first = band.first
    cdef const uint8_t* p
    cdef const uint8_t* end
    cdef uint64_t raw
    for index in range(count):
        p, end = band.rests[index], band.ends[index]
        if p == end or p[0] != tag:
            continue
        if action & SET_BOOL:
            p = read_varint(p + 1, end, &raw)
        elif action & ON_VARINT:
            p = read_small_varint(p + 1, end + padding, &raw)
        else:
            p = read_number(p + 1, end, WIRE_FIXED32 if width == 4 else WIRE_FIXED64, &raw)
        if unlikely(p == NULL or p > end) or (action & SET_NUMBER and is_undeclared(step.field, raw)):
            continue
        if action & SET_BOOL:
            slots[index] = raw != 0
        else:
            raw = number_from_wire(step.field, raw) if action & SET_NUMBER else raw
            store_number(slots + index * width, raw, width)
        if valid != NULL:
            valid[first + index] = True
        band.rests[index] = p


cdef void find_leading_strings(Band* band, Step* step, uint8_t tag) noexcept nogil:
    cdef const uint8_t** strings = band.strings[band.string_count]
    cdef const uint8_t* p
    cdef size_t index
    band.string_steps[band.string_count] = step
    band.string_count += 1
    for index in range(band.count):
        p, strings[index] = band.rests[index], NULL
        if band.ends[index] - p >= 2 and p[0] == tag and p[1] < 0x80 and p[1] <= band.ends[index] - p - 2:
            strings[index], band.rests[index] = p + 1, p + 2 + p[1]


cdef void read_leading(Band* band, Step* top) noexcept nogil:
    """The slots of the band's rows must be open."""
    cdef const Field* field
    cdef const Route* route
    cdef uint8_t tag
    band.string_count = 0
    for field in top.table.fields[:top.table.field_count]:
        if field.number > MOST_LEADING:
            return
        tag = field.number << 3 | field.wire_type
        route = &top.routes[tag] if top.routes[tag].action != UNROUTED else find_route(top, tag)
        if route.claim != NULL:
            return
        if route.action & SET_PLAIN32:
            read_leading_numbers(band, route.step, tag, SET_PLAIN32)
        elif route.action & SET_PLAIN64:
            read_leading_numbers(band, route.step, tag, SET_PLAIN64)
        elif route.action & SET_BOOL:
            read_leading_numbers(band, route.step, tag, SET_BOOL)
        elif route.action & SET_NUMBER:
            read_leading_numbers(band, route.step, tag, SET_NUMBER)
        elif route.action & SET_FIXED32:
            read_leading_numbers(band, route.step, tag, SET_FIXED32)
        elif route.action & SET_FIXED64:
            read_leading_numbers(band, route.step, tag, SET_FIXED64)
        elif route.action & SET_STRING:
            find_leading_strings(band, route.step, tag)
        else:
            return


cdef inline bint is_finished(const Band* band) noexcept nogil:
    """Whether the leading numbers were all that the band's rows had."""
    return band.string_count == 0 and memcmp(band.rests, band.ends, band.count * sizeof(void*)) == 0


cdef inline int finish_row(Walk* walk, Step* batch, const Band* band, size_t index) noexcept nogil:
    """Add a row of the band. If that is INVALID, the row holds whatever had been read."""
    cdef const uint8_t* rest = band.rests[index]
    cdef const uint8_t* end = band.ends[index]
    cdef int64_t row = band.first + index
    cdef size_t string
    batch.rows = row + 1
    if unlikely(band.starts[index] == NULL):
        return INVALID
    walk.load_limit = end + band.padding
    for string in range(band.string_count):
        if band.strings[string][index] != NULL:
            if unlikely(put_string(walk, band.string_steps[string], row, band.strings[string][index], end) == NULL):
                return walk.status or INVALID
            mark_present(band.string_steps[string], row)
    if rest == end and batch.first_to_close == NULL:
        return OK
    walk.payload = Span(band.starts[index], end - band.starts[index])
    walk.is_checked = walk.has_lost = walk.has_unknown = False
    if unlikely(walk.payload.size > MAX_MESSAGE_SIZE) and not check_payload(walk):
        return INVALID
    cdef int status = walk_fields(walk, batch + 1, Span(rest, end - rest)) or close_row(walk, batch)
    if unlikely(walk.has_lost) and status == OK and not check_payload(walk):
        return INVALID
    walk.rows_with_unknown += walk.has_unknown and status == OK
    return status
