# One payload into the steps. The walk checks the common forms as it reads, so that the bytes are
# seen once. For any other form it has the codec check the whole payload, and then reads on.

cdef struct Walk:
    const Table* table
    Span payload
    int max_depth
    bint is_checked  # the codec has accepted the payload


cdef bint check_payload(Walk* walk) noexcept nogil:
    if not walk.is_checked:
        walk.is_checked = is_valid(walk.table, walk.payload.data, walk.payload.size, walk.max_depth)
    return walk.is_checked


cdef inline const uint8_t* read_number(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    cdef uint64_t word, stops
    if likely(p < end and p[0] < 0x80):
        value[0] = p[0]
        return p + 1
    if end - p >= 8:
        word = load64(p)
        stops = ~word & HIGH_BITS
        if likely(stops != 0):
            value[0] = squeeze_varint(word & (stops ^ (stops - 1)))
            return p + (lowest_bit(stops) >> 3) + 1
    return read_varint(p, end, value)


cdef inline uint64_t squeeze_varint(uint64_t word) noexcept nogil:
    """The value of a varint of up to eight bytes, given with zeros after it."""
    word = (word & <uint64_t>0x007F007F007F007F) | ((word & <uint64_t>0x7F007F007F007F00) >> 1)
    word = (word & <uint64_t>0x00003FFF00003FFF) | ((word & <uint64_t>0x3FFF00003FFF0000) >> 2)
    return (word & <uint64_t>0x000000000FFFFFFF) | ((word & <uint64_t>0x0FFFFFFF00000000) >> 4)


cdef const uint8_t* read_long_prefix(Walk* walk, const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """Read a tag or a length. How long those may be is for the codec to say."""
    cdef const uint8_t* after = read_varint(p, end, value)
    if after != NULL and (after - p > 4 or (after - 1)[0] == 0) and not check_payload(walk):
        return NULL
    return after


cdef inline const uint8_t* read_span(Walk* walk, const uint8_t* p, const uint8_t* end, Span* span) noexcept nogil:
    """Read a length-delimited value, and return the byte after it or NULL."""
    cdef uint64_t size, long_size
    if likely(p < end and p[0] < 0x80):
        size = p[0]
        p += 1
    else:
        p = read_long_prefix(walk, p, end, &long_size)
        size = long_size
    span.data, span.size = p, size
    return p + size if likely(p != NULL and size <= <uint64_t>(end - p)) else NULL


cdef const uint8_t* read_body(
    Walk* walk, const Field* field, const uint8_t* p, const uint8_t* end, Span* body
) noexcept nogil:
    """Read a message or a group, and return the byte after it or NULL."""
    cdef uint64_t tag
    if likely(field.kind != KIND_GROUP):
        return read_span(walk, p, end, body)
    if not check_payload(walk):
        return NULL
    body.data = p
    while True:
        body.size = p - body.data
        p = take_varint(p, &tag)
        if tag & 7 == WIRE_END_GROUP:
            return p
        p = take_value(p, tag & 7)


cdef inline bint is_declared(const Field* field, uint64_t raw) noexcept nogil:
    """False for the value of a closed enum that counts as an unknown field."""
    return likely(not field.is_closed_enum) or find_enum_value(field.enumeration, <int32_t>raw) != NULL


cdef inline void mark_present(Step* step, int64_t row) noexcept nogil:
    if step.valid != NULL:
        step.valid[row] = True


cdef inline void claim_oneof(
    Step* message, const Route* route, int64_t row, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    cdef const Field* field = route.field
    cdef Claim* claim = route.claim
    cdef uint64_t raw
    if unlikely(field.is_closed_enum) and (read_varint(p, end, &raw) == NULL or not is_declared(field, raw)):
        return
    if unlikely(claim.rows == row + 1) and claim.field != field and message.children[claim.field.index] != NULL:
        clear_field(message.children[claim.field.index])
    claim.rows, claim.field = row + 1, field


cdef inline bint is_packed_run(const Field* field, Span run) noexcept nogil:
    if field.wire_type == WIRE_VARINT:
        return active_kernel().count(run.data, run.size) >= 0
    return run.size & (field.width - 1) == 0


cdef int add_packed(Step* step, Span run) noexcept nogil:
    cdef const Field* field = step.field
    cdef Sink* sink = &step.sinks[SINK_ITEMS]
    cdef const uint8_t* p = run.data
    cdef const uint8_t* end = p + run.size
    cdef uint64_t raw
    cdef ptrdiff_t count
    if field.wire_type != WIRE_VARINT:
        return sink_copy(sink, p, run.size) if is_packed_run(field, run) else INVALID
    if run.size > 8 and not field.is_closed_enum:
        count = active_kernel().count(p, run.size)
        return INVALID if count < 0 else sink_varints(sink, p, run.size, count, field.form, field.width)
    while p < end:
        p = read_varint(p, end, &raw)
        if p == NULL:
            return INVALID
        if is_declared(field, raw) and sink_number(sink, bits_of_wire(field, raw), field.width) != OK:
            return NO_MEMORY
    return OK


cdef inline int put_string(Step* step, Span string) noexcept nogil:
    if step.field.checks_utf8 and step.field.family == FAMILY_STRING and not is_utf8(string.data, string.size):
        return INVALID
    return sink_copy(&step.sinks[SINK_ITEMS], string.data, string.size)


cdef inline bint is_valid_child(Walk* walk, const Field* field, Span body, int depth) noexcept nogil:
    if walk.is_checked or depth == 0:
        return check_payload(walk)
    return is_valid(field.message, body.data, body.size, depth - 1)


cdef int enter_message(Walk* walk, Step* step, Span body, int depth) noexcept nogil:
    mark_present(step, step.level.row)
    if step.role == ROLE_RUN and sink_copy(&step.sinks[SINK_ITEMS], body.data, body.size) != OK:
        return NO_MEMORY
    if step.table == NULL or depth == 0:
        return OK if is_valid_child(walk, step.field, body, depth) else INVALID
    return walk_message(walk, step, body, depth - 1)


cdef int add_message(Walk* walk, Step* level, Span body, int depth) noexcept nogil:
    cdef int status = open_row(level)
    if status == OK:
        status = enter_message(walk, level + 1, body, depth)
    return close_row(walk, level) if status == OK else status


cdef int walk_message(Walk* walk, Step* message, Span body, int depth) noexcept nogil:
    """Read the fields of a message, below which `depth` more levels may nest."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef int64_t row = message.level.row
    cdef uint64_t tag, raw, long_tag
    cdef const Field* field
    cdef const Route* route
    cdef Step* step
    cdef Span span, child
    cdef int status
    while p < end:
        tag = p[0]
        if likely(tag < 0x80):
            p += 1
            route = &message.routes[tag]
        else:
            if likely(end - p >= 2 and 0 < p[1] < 0x80):
                tag = (tag & 0x7F) | <uint64_t>p[1] << 7
                p += 2
            else:
                p = read_long_prefix(walk, p, end, &long_tag)
                if p == NULL:
                    return INVALID
                tag = long_tag
            route = &message.routes[tag] if tag < message.route_count else find_route(message, tag)
        if unlikely(route.action == UNROUTED):
            route = find_route(message, tag)
        if route.claim != NULL:
            claim_oneof(message, route, row, p, end)
        step = route.step
        status = OK

        if route.action == SET_FIXED32:
            if unlikely(end - p < 4):
                return INVALID
            store32(step.slots + row * 4, load32(p))
            mark_present(step, row)
            p += 4
            continue
        elif route.action == SET_FIXED64:
            if unlikely(end - p < 8):
                return INVALID
            store64(step.slots + row * 8, load64(p))
            mark_present(step, row)
            p += 8
            continue
        elif route.action == SET_PLAIN32:
            p = read_number(p, end, &raw)
            store32(step.slots + row * 4, <uint32_t>raw)
            mark_present(step, row)
        elif route.action == SET_PLAIN64:
            p = read_number(p, end, &raw)
            store64(step.slots + row * 8, raw)
            mark_present(step, row)
        elif route.action == SET_NUMBER:
            p = read_number(p, end, &raw)
            if is_declared(step.field, raw):
                store_number(step.slots + row * step.slot_size, bits_of_wire(step.field, raw), step.slot_size)
                mark_present(step, row)
        elif route.action == SET_STRING:
            p = read_span(walk, p, end, &span)
            if p != NULL:
                if unlikely(<int64_t>sink_size(&step.sinks[SINK_ITEMS]) != row_start(step)):
                    clear_field(step)
                mark_present(step, row)
                status = put_string(step, span)
        elif route.action == ADD_STRING:
            p = read_span(walk, p, end, &span)
            if p != NULL:
                status = open_row(step) or put_string(step + 1, span) or close_row(walk, step)
        elif route.action == ADD_NUMBER:
            field = step.field
            if field.wire_type == WIRE_VARINT:
                p = read_number(p, end, &raw)
            elif end - p < field.width:
                return INVALID
            else:
                p = take_number(p, field.wire_type, &raw)
            if is_declared(field, raw):
                status = sink_number(&step.sinks[SINK_ITEMS], bits_of_wire(field, raw), field.width)
        elif route.action == ADD_PACKED:
            p = read_span(walk, p, end, &span)
            if p != NULL:
                status = add_packed(step, span)
        elif route.action == DESCEND:
            p = read_span(walk, p, end, &span)
            if unlikely(p == NULL or depth == 0):
                return INVALID
            mark_present(step, row)
            status = walk_message(walk, step, span, depth - 1)
        elif route.action == ENTER:
            p = read_body(walk, step.field, p, end, &child)
            if p != NULL:
                status = enter_message(walk, step, child, depth)
        elif route.action == ADD_MESSAGE:
            p = read_body(walk, step.field, p, end, &child)
            if p != NULL:
                status = add_message(walk, step, child, depth)
        elif route.action == ADD_ENTRY:
            p = read_span(walk, p, end, &span) if check_payload(walk) else NULL
            if p != NULL:
                status = note_entry(step, span)
        elif route.action == SKIP_VARINT:
            p = read_number(p, end, &raw)
        elif route.action == SKIP_FIXED32:
            p = p + 4 if end - p >= 4 else NULL
        elif route.action == SKIP_FIXED64:
            p = p + 8 if end - p >= 8 else NULL
        elif route.action == SKIP_BYTES:
            p = read_span(walk, p, end, &span)
        elif route.action == SKIP_TEXT:
            p = read_span(walk, p, end, &span)
            if p != NULL and not walk.is_checked and not is_utf8(span.data, span.size):
                return INVALID
        elif route.action == SKIP_MESSAGE:
            p = read_span(walk, p, end, &span)
            if p != NULL and not is_valid_child(walk, route.field, span, depth):
                return INVALID
        elif route.action == SKIP_PACKED:
            p = read_span(walk, p, end, &span)
            if p != NULL and not walk.is_checked:
                status = OK if is_packed_run(route.field, span) else INVALID
        else:
            p = take_value(p, tag & 7) if check_payload(walk) else NULL
        if unlikely(p == NULL):
            return INVALID
        if unlikely(status != OK):
            return status
    return OK


cdef inline void store_number(uint8_t* slot, uint64_t bits, size_t width) noexcept nogil:
    if width == 1:
        slot[0] = <uint8_t>bits
    elif width == 4:
        store32(slot, <uint32_t>bits)
    else:
        store64(slot, bits)


cdef inline int close_row(Walk* walk, Step* level) noexcept nogil:
    cdef Step* step = level.first_to_close
    cdef int status = OK
    while step != NULL:
        if step.role == ROLE_RUN:
            if unlikely(step.has_default) and not step.valid[level.row]:
                status = sink_copy(&step.sinks[SINK_ITEMS], step.default_string.data, step.default_string.size)
            (<int64_t*>step.slots)[level.row] = sink_size(&step.sinks[SINK_ITEMS]) >> step.shift
        else:
            if step.entries.size:
                status = read_entries(walk, step)
            (<int64_t*>step.slots)[level.row] = step.row
        if unlikely(status != OK):
            return status
        step = step.next_to_close
    level.row += 1
    return OK
