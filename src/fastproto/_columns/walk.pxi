# One payload into the steps. The walk checks the common forms as it reads, so that the bytes are
# seen once. For any other form it has the codec check the whole payload, and then reads on.

cdef struct Walk:
    const Table* table
    Span payload
    int max_depth
    bint is_checked  # the codec has accepted the payload
    bint has_lost  # an entry of a map may have been dropped before it was checked
    bint has_unknown  # a message that is read has an unknown field or an extension


cdef bint check_payload(Walk* walk) noexcept nogil:
    if not walk.is_checked:
        walk.is_checked = is_valid(walk.table, walk.payload.data, walk.payload.size, walk.max_depth)
    return walk.is_checked


cdef const uint8_t* read_body(
    Walk* walk, const Field* field, const uint8_t* p, const uint8_t* end, Span* body
) noexcept nogil:
    """Read a message or a group, and return the byte after it or NULL."""
    if likely(field.kind != KIND_GROUP):
        return read_span(p, end, body)
    return take_group(p, body) if check_payload(walk) else NULL


cdef inline void mark_present(Step* step, int64_t row) noexcept nogil:
    if step.valid != NULL:
        step.valid[row] = True


cdef inline void claim_oneof(
    Walk* walk, Step* message, const Route* route, int64_t row, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    cdef const Field* field = route.field
    cdef Claim* claim = route.claim
    cdef uint64_t raw
    if unlikely(field.is_closed_enum) and (read_varint(p, end, &raw) == NULL or is_undeclared(field, raw)):
        return
    if unlikely(claim.rows == row + 1) and claim.field != field and message.children[claim.field.index] != NULL:
        walk.has_lost = True
        clear_field(message.children[claim.field.index])
    claim.rows, claim.field = row + 1, field


cdef inline void store_number(uint8_t* slot, uint64_t bits, size_t width) noexcept nogil:
    if width == 1:
        slot[0] = <uint8_t>bits
    elif width == 4:
        store32(slot, <uint32_t>bits)
    else:
        store64(slot, bits)


cdef inline const uint8_t* read_past(const uint8_t* p, const uint8_t* end, uint64_t tag) noexcept nogil:
    """Skip a number or a length-delimited value. NULL for anything else, valid or not."""
    cdef uint64_t raw
    cdef Span span
    if tag & 7 == WIRE_LENGTH:
        return read_span(p, end, &span)
    if tag & 7 == WIRE_VARINT or tag & 7 == WIRE_FIXED32 or tag & 7 == WIRE_FIXED64:
        return read_number(p, end, tag & 7, &raw)
    return NULL


cdef inline const uint8_t* skip_unknown(
    Walk* walk, const Route* route, const Table* table, const uint8_t* p, const uint8_t* end, uint64_t tag
) noexcept nogil:
    """The codec is asked about whatever could hold more than bytes: a group, an extension, a tag with no number."""
    cdef const uint8_t* after = read_past(p, end, tag)
    walk.has_unknown = True
    if likely(after != NULL and tag >= 8 and route.field == NULL and not table.is_message_set):
        return after
    return skip_value(p, tag & 7) if check_payload(walk) else NULL


cdef int note_entry(Walk* walk, Step* level, Span body, int depth) noexcept nogil:
    """Keep an entry of a map for `read_entries`, which checks its key and its value as it reads them."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef MapEntry entry
    while p != NULL and p < end:  # `take_key` relies on the fields lying inside the entry.
        p = read_past(p + 1, end, p[0]) if p[0] < 0x80 else NULL
    if unlikely(p == NULL) and not check_payload(walk):
        return INVALID
    if unlikely(not take_key(level.field.message, body, &entry.key)):
        walk.has_unknown = True
        return OK if check_payload(walk) else INVALID
    entry.data, entry.size, level.entry_depth = body.data, body.size, depth
    return OK if buffer_append(&level.entries, &entry, sizeof(MapEntry)) else NO_MEMORY


cdef int add_packed(Walk* walk, Step* step, Span run) noexcept nogil:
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
        if is_undeclared(field, raw):
            walk.has_unknown = True
        elif sink_number(sink, number_from_wire(field, raw), field.width) != OK:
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
    cdef uint64_t tag, raw
    cdef const Field* field
    cdef const Route* route
    cdef Step* step
    cdef Span span, child
    cdef int status
    while p < end:
        p = read_tag(p, end, &tag)
        if unlikely(p == NULL):
            return INVALID
        route = &message.routes[tag] if likely(tag < 0x80 or tag < message.route_count) else find_route(message, tag)
        if unlikely(route.action == UNROUTED):
            route = find_route(message, tag)
        if route.claim != NULL:
            claim_oneof(walk, message, route, row, p, end)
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
            p = read_varint(p, end, &raw)
            store32(step.slots + row * 4, <uint32_t>raw)
            mark_present(step, row)
        elif route.action == SET_PLAIN64:
            p = read_varint(p, end, &raw)
            store64(step.slots + row * 8, raw)
            mark_present(step, row)
        elif route.action == SET_NUMBER:
            p = read_varint(p, end, &raw)
            if is_undeclared(step.field, raw):
                walk.has_unknown = True
            else:
                store_number(step.slots + row * step.slot_size, number_from_wire(step.field, raw), step.slot_size)
                mark_present(step, row)
        elif route.action == SET_STRING:
            p = read_span(p, end, &span)
            if p != NULL:
                if unlikely(sink_size(&step.sinks[SINK_ITEMS]) != step.start):
                    clear_field(step)
                mark_present(step, row)
                status = put_string(step, span)
        elif route.action == ADD_STRING:
            p = read_span(p, end, &span)
            if p != NULL:
                status = open_row(step) or put_string(step + 1, span) or close_row(walk, step)
        elif route.action == ADD_NUMBER:
            field = step.field
            p = read_number(p, end, field.wire_type, &raw)
            if is_undeclared(field, raw):
                walk.has_unknown = True
            else:
                status = sink_number(&step.sinks[SINK_ITEMS], number_from_wire(field, raw), field.width)
        elif route.action == ADD_PACKED:
            p = read_span(p, end, &span)
            if p != NULL:
                status = add_packed(walk, step, span)
        elif route.action == DESCEND:
            p = read_span(p, end, &span)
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
            p = read_span(p, end, &span)
            if p != NULL:
                status = note_entry(walk, step, span, depth)
        elif route.action == SKIP_VARINT:
            p = read_varint(p, end, &raw)
        elif route.action == SKIP_FIXED32:
            p = p + 4 if end - p >= 4 else NULL
        elif route.action == SKIP_FIXED64:
            p = p + 8 if end - p >= 8 else NULL
        elif route.action == SKIP_BYTES:
            p = read_span(p, end, &span)
        elif route.action == SKIP_TEXT:
            p = read_span(p, end, &span)
            if p != NULL and not walk.is_checked and not is_utf8(span.data, span.size):
                return INVALID
        elif route.action == SKIP_MESSAGE:
            p = read_span(p, end, &span)
            if p != NULL and not is_valid_child(walk, route.field, span, depth):
                return INVALID
        elif route.action == SKIP_PACKED:
            p = read_span(p, end, &span)
            if p != NULL and not walk.is_checked:
                status = OK if is_packed_run(route.field, span) else INVALID
        elif route.action == SKIP_UNKNOWN:
            p = skip_unknown(walk, route, message.table, p, end, tag)
        else:
            p = skip_value(p, tag & 7) if check_payload(walk) else NULL
        if unlikely(p == NULL):
            return INVALID
        if unlikely(status != OK):
            return status
    return OK


cdef inline int close_row(Walk* walk, Step* level) noexcept nogil:
    cdef Step* step = level.first_to_close
    cdef size_t end
    cdef int status = OK
    while step != NULL:
        if step.role == ROLE_RUN:
            if unlikely(step.has_default) and not step.valid[level.row]:
                status = sink_copy(&step.sinks[SINK_ITEMS], step.default_string.data, step.default_string.size)
            end = step.start = sink_size(&step.sinks[SINK_ITEMS])
            end >>= step.shift
        else:
            if step.entries.size:
                status = read_entries(walk, step)
            end = step.row
        if step.slot_size == 4:
            (<int32_t*>step.slots)[level.row] = <int32_t>end
        else:
            (<int64_t*>step.slots)[level.row] = end
        if unlikely(status != OK):
            return status
        step = step.next_to_close
    level.row += 1
    return OK


cdef int read_entries(Walk* walk, Step* level) noexcept nogil:
    cdef MapEntry* entries = <MapEntry*>level.entries.data
    cdef size_t index, count = unique_entries(entries, level.entries.size // sizeof(MapEntry))
    cdef int status = OK
    walk.has_lost |= count * sizeof(MapEntry) != level.entries.size
    level.entries.size = 0
    for index in range(count):
        status = status or add_message(walk, level, Span(entries[index].data, entries[index].size), level.entry_depth)
    return status


cdef inline int read_row(Walk* walk, Step* batch) noexcept nogil:
    """Read `walk.payload`. If it is INVALID, its row is left open."""
    walk.is_checked = walk.has_lost = False
    cdef int status = open_row(batch)
    if unlikely(walk.payload.size > MAX_MESSAGE_SIZE) and not check_payload(walk):
        return status or INVALID
    status = status or walk_message(walk, batch + 1, walk.payload, walk.max_depth) or close_row(walk, batch)
    if unlikely(walk.has_lost) and status == OK and not check_payload(walk):
        batch.row -= 1
        return INVALID
    return status
