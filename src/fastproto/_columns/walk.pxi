# One payload into the steps. The walk checks the common forms as it reads, so that the bytes are
# seen once. For any other form it has the codec check the whole payload, and then reads on.

cdef struct Walk:
    const Table* table
    Span payload
    const uint8_t* load_limit  # the payload's end, or later if the bytes after it can be loaded too
    int max_depth
    int status  # why a function that returns a pointer gave NULL; OK stands for INVALID
    bint is_checked  # the codec has accepted the payload
    bint has_lost  # an entry of a map may have been dropped before it was checked
    bint has_unknown  # a message that is read has an unknown field or an extension
    Py_ssize_t rows_with_unknown  # so far, of those that are valid


cdef bint check_payload(Walk* walk) noexcept nogil:
    if not walk.is_checked:
        walk.is_checked = is_valid(walk.table, walk.payload.data, walk.payload.size, walk.max_depth)
    return walk.is_checked


cdef inline void mark_present(Step* step, int64_t row) noexcept nogil:
    if step.valid != NULL:
        step.valid[row] = True


cdef void take_oneof(
    Walk* walk, Step* message, const Route* route, int64_t row, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """A member has come after another one, or is a closed enum, whose value may make it an unknown field."""
    cdef const Field* field = route.field
    cdef Claim* claim = route.claim
    cdef uint64_t raw
    if field.is_closed_enum and (read_varint(p, end, &raw) == NULL or is_undeclared(field, raw)):
        return
    if claim.rows == row + 1 and claim.field != field and message.children[claim.field.index] != NULL:
        walk.has_lost = True
        clear_field(message.children[claim.field.index])
    claim.rows, claim.field = row + 1, field


cdef inline const uint8_t* read_past(const uint8_t* p, const uint8_t* end, uint64_t tag) noexcept nogil:
    """Skip a number or a length-delimited value. NULL for anything else, valid or not."""
    cdef uint64_t raw
    cdef Span span
    if tag & 7 == WIRE_LENGTH:
        return read_span(p, end, &span)
    if tag & 7 == WIRE_VARINT or tag & 7 == WIRE_FIXED32 or tag & 7 == WIRE_FIXED64:
        return read_number(p, end, tag & 7, &raw)
    return NULL


cdef const uint8_t* read_value(
    Walk* walk, const uint8_t* p, const uint8_t* end, uint64_t tag, Span* value
) noexcept nogil:
    """Read any value, as `take_value` does. The codec is asked about a group, and about a tag that no field has."""
    if likely(tag & 7 == WIRE_LENGTH and tag >= 8):
        return read_span(p, end, value)
    cdef const uint8_t* after = read_past(p, end, tag)
    if likely(after != NULL and tag >= 8):
        value[0] = Span(p, after - p)
        return after
    return take_value(p, tag & 7, value) if check_payload(walk) else NULL


cdef inline bint is_plain_entry(Span body) noexcept nogil:
    """Whether it is just a length-delimited key and then such a value, with lengths of one byte."""
    cdef const uint8_t* p = body.data
    if not (4 <= body.size < 0x80 and p[0] == 1 << 3 | WIRE_LENGTH and p[1] <= body.size - 4):
        return False
    return p[2 + p[1]] == 2 << 3 | WIRE_LENGTH and p[3 + p[1]] == body.size - 4 - p[1]


cdef int note_entry(Walk* walk, Step* level, Span body) noexcept nogil:
    """Keep an entry of a map for `read_entries`, which checks its key and its value as it reads them."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef const Field* parts = level.field.message.fields
    if unlikely(not buffer_reserve(&level.entries, sizeof(MapEntry))):
        return NO_MEMORY
    cdef MapEntry* entry = <MapEntry*>(level.entries.data + level.entries.size)
    entry.data, entry.size = body.data, body.size
    if parts[0].width == parts[1].width == 0 and is_plain_entry(body):
        entry.key = MapKey(p[1], p + 2)
        level.entries.size += sizeof(MapEntry)
        return OK
    while p != NULL and p < end:  # `take_key` relies on the fields lying inside the entry.
        p = read_past(p + 1, end, p[0]) if p[0] < 0x80 else NULL
    if unlikely(p == NULL) and not check_payload(walk):
        return INVALID
    if unlikely(not take_key(level.field.message, body, &entry.key)):
        walk.has_unknown = True
        return OK if check_payload(walk) else INVALID
    level.entries.size += sizeof(MapEntry)
    return OK


cdef int add_numbers_of(Walk* walk, Step* step, int64_t row, Span run) noexcept nogil:
    """Add a packed run, or one number, to a repeated field."""
    cdef const Field* field = step.field
    cdef Sink* sink = &step.sinks[SINK_ITEMS]
    cdef const uint8_t* p = run.data
    cdef const uint8_t* end = p + run.size
    cdef size_t before = sink_size(sink)
    cdef uint32_t* length = length_at(step, row)
    cdef uint64_t raw
    cdef ptrdiff_t count
    cdef int status = OK
    if field.wire_type != WIRE_VARINT:
        status = sink_copy(sink, p, run.size) if is_packed_run(field, run) else INVALID
    elif run.size > 8 and not field.is_closed_enum:
        count = active_kernel().count(p, run.size)
        status = INVALID if count < 0 else sink_varints(sink, p, run.size, count, field.form, field.width)
    else:
        while p < end and status == OK:
            p = read_varint(p, end, &raw)
            if p == NULL:
                status = INVALID
            elif is_undeclared(field, raw):
                walk.has_unknown = True
            else:
                status = sink_number(sink, number_from_wire(field, raw), field.width)
    length[0] += (sink_size(sink) - before) >> step.shift
    return status


cdef const uint8_t* put_any_string(
    Walk* walk, Step* step, int64_t row, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    cdef Buffer* items = &step.sinks[SINK_ITEMS].ready
    cdef uint32_t* length = length_at(step, row)
    cdef size_t used = items.size
    cdef Span string
    p = read_span(p, end, &string)
    if unlikely(p == NULL):
        return NULL
    if string.size <= MEDIUM_TEXT and walk.load_limit - p >= SHORT_TEXT and length[0] == 0:
        if likely(items.capacity - used >= string.size + SHORT_TEXT):
            if copy_text(items.data + used, string.data, string.size) & step.text_bits:
                if not is_utf8(string.data, string.size):
                    return NULL
            length[0], items.size = string.size, used + string.size
            return p
    if unlikely(step.text_bits and not is_utf8(string.data, string.size)):
        return NULL
    if unlikely(length[0] != 0):
        sink_rewind(&step.sinks[SINK_ITEMS], sink_size(&step.sinks[SINK_ITEMS]) - length[0])
    length[0] = string.size
    if unlikely(sink_copy(&step.sinks[SINK_ITEMS], string.data, string.size) != OK):
        walk.status = NO_MEMORY
        return NULL
    return p


cdef inline const uint8_t* put_string(
    Walk* walk, Step* step, int64_t row, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """Read the length at `p` and its string into a row. A short one in ASCII takes no branch on its size."""
    cdef Buffer* items = &step.sinks[SINK_ITEMS].ready
    cdef uint32_t* length = length_at(step, row)
    cdef size_t size, used = items.size
    cdef uint64_t text_bits = step.text_bits
    if likely(walk.load_limit - p > SHORT_TEXT):
        size = p[0]
        if likely(size <= SHORT_TEXT and size < <size_t>(end - p) and length[0] == 0):
            if likely(items.capacity - used > SHORT_TEXT):
                if likely(copy_short_text(items.data + used, p + 1, size) & text_bits == 0):
                    length[0], items.size = size, used + size
                    return p + 1 + size
    return put_any_string(walk, step, row, p, end)


cdef inline bint is_valid_child(Walk* walk, const Field* field, Span body, int depth) noexcept nogil:
    """`depth` is what may nest below the child."""
    if walk.is_checked or depth < 0:
        return check_payload(walk)
    return is_valid(field.message, body.data, body.size, depth)


cdef int enter_message(Walk* walk, Step* step, Span body) noexcept nogil:
    cdef int64_t row = step.level.rows - 1
    mark_present(step, row)
    if step.role == ROLE_RUN:
        length_at(step, row)[0] += body.size
        if sink_copy(&step.sinks[SINK_ITEMS], body.data, body.size) != OK:
            return NO_MEMORY
    if step.table == NULL or step.depth < 0:
        return OK if is_valid_child(walk, step.field, body, step.depth) else INVALID
    return walk_message(walk, step, body)


cdef int add_message(Walk* walk, Step* level, Span body) noexcept nogil:
    return add_element(level, level.level.rows - 1) or enter_message(walk, level + 1, body) or close_row(walk, level)


cdef const uint8_t* walk_rare(
    Walk* walk, Step* message, const Route* route, uint64_t tag, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """The actions that would only make `walk_fields` larger."""
    cdef Step* step = route.step
    cdef Span value
    cdef int status = OK
    p = read_value(walk, p, end, tag, &value)
    if p == NULL:
        return NULL
    if route.action == ADD_NUMBER:
        status = add_numbers_of(walk, step, message.level.rows - 1, value)
    elif route.action == ENTER:
        status = add_message(walk, step, value) if step.role == ROLE_LIST else enter_message(walk, step, value)
    elif route.action == SKIP_TEXT:
        status = OK if is_utf8(value.data, value.size) else INVALID
    elif route.action == SKIP_MESSAGE:
        status = OK if is_valid_child(walk, route.field, value, message.depth - 1) else INVALID
    elif route.action == SKIP_PACKED:
        status = OK if is_packed_run(route.field, value) else INVALID
    elif route.action == SKIP_UNKNOWN:  # An extension can hold more than bytes.
        walk.has_unknown = True
        status = OK if (route.field == NULL and not message.table.is_message_set) or check_payload(walk) else INVALID
    if unlikely(status != OK):
        walk.status = status
        return NULL
    return p


cdef inline int walk_fields(Walk* walk, Step* top, Span body) noexcept nogil:
    """Read the fields of a message. A step is inside no other of its own, so it is its own frame on the way down."""
    cdef const uint8_t* p = body.data
    cdef const uint8_t* end = p + body.size
    cdef const uint8_t* after
    cdef Step* message = top
    cdef int64_t row = top.level.rows - 1
    cdef uint64_t tag, raw
    cdef uint32_t action
    cdef const Route* route
    cdef Step* step
    cdef Span span
    cdef int status
    while True:
        if p >= end:
            if message == top:
                return OK
            if unlikely(message.closes_row):
                status = close_steps(walk, message.level)
                if status != OK:
                    return status
            end, row, message = message.outer_end, message.outer_row, message.outer
            continue
        tag = p[0]
        if likely(tag < 0x80):
            p += 1
            route = &message.routes[tag]
        else:
            p = read_tag(p, end, &tag)
            if unlikely(p == NULL):
                break
            route = &message.routes[tag] if tag < message.route_count else find_route(message, tag)
        if unlikely(route.action == UNROUTED):
            route = find_route(message, tag)
        if route.claim != NULL:
            if likely(route.claim.rows <= row and not route.field.is_closed_enum):
                route.claim.rows, route.claim.field = row + 1, route.field
            else:
                take_oneof(walk, message, route, row, p, end)
        step, action = route.step, route.action

        if action & ON_VARINT:
            p = read_varint(p, walk.load_limit, &raw)  # It is quickest with eight bytes to load.
            if unlikely(p == NULL or p > end):
                break
            if action & SET_PLAIN32:
                store32(route.slots + row * 4, <uint32_t>raw)
            elif action & SET_PLAIN64:
                store64(route.slots + row * 8, raw)
            elif action & SET_BOOL:
                route.slots[row] = raw != 0
            elif action & SKIP_VARINT:
                continue
            elif is_undeclared(step.field, raw):
                walk.has_unknown = True
                continue
            else:
                store_number(step.slots + row * step.slot_size, number_from_wire(step.field, raw), step.slot_size)
        elif action & SET_STRING:
            p = put_string(walk, step, row, p, end)
            if unlikely(p == NULL):
                break
        elif action & (DESCEND | ADD_AND_DESCEND):
            if action & ADD_AND_DESCEND and step[1].point_tag:
                after = read_points(step, row, p, end)
                if after != p:
                    p = after
                    continue
            if unlikely(read_span(p, end, &span) == NULL):
                break
            message = step if action & DESCEND else step + 1
            message.outer_end, message.outer_row = end, row
            if action & DESCEND:
                mark_present(step, row)
            elif likely(add_element(step, row) == OK):
                row = step.rows - 1
            else:
                return NO_MEMORY
            p, end = span.data, span.data + span.size
            continue
        elif action & SET_FIXED64:
            if unlikely(end - p < 8):
                break
            store64(route.slots + row * 8, load64(p))
            p += 8
        elif action & SET_FIXED32:
            if unlikely(end - p < 4):
                break
            store32(route.slots + row * 4, load32(p))
            p += 4
        else:
            if action & ADD_STRING:
                if unlikely(add_element(step, row) != OK):
                    return NO_MEMORY
                p = put_string(walk, step + 1, step.rows - 1, p, end)
            elif action & (SKIP_BYTES | ADD_ENTRY):
                p = read_span(p, end, &span)
                if action & ADD_ENTRY and p != NULL:
                    status = note_entry(walk, step, span)
                    if unlikely(status != OK):
                        return status
            elif action & ADD_PACKED:
                p = read_span(p, end, &span)
                status = INVALID if p == NULL else add_numbers_of(walk, step, row, span)
                if unlikely(status != OK):
                    return status
            else:
                p = walk_rare(walk, message, route, tag, p, end)
            if unlikely(p == NULL):
                break
            continue
        if route.valid != NULL:
            route.valid[row] = True
    return walk.status or INVALID


cdef int walk_message(Walk* walk, Step* top, Span body) noexcept nogil:
    """`walk_fields` as a call, for where it recurses."""
    return walk_fields(walk, top, body)


cdef int close_steps(Walk* walk, Step* level) noexcept nogil:
    cdef Step* step = level.first_to_close
    cdef int64_t row = level.rows - 1
    cdef int status = OK
    while step != NULL and status == OK:
        if step.role == ROLE_LIST:
            status = read_entries(walk, step) if step.entries.size else OK
        elif not step.valid[row]:
            length_at(step, row)[0] = step.default_string.size
            status = sink_copy(&step.sinks[SINK_ITEMS], step.default_string.data, step.default_string.size)
        step = step.next_to_close
    return status


cdef inline int close_row(Walk* walk, Step* level) noexcept nogil:
    return OK if level.first_to_close == NULL else close_steps(walk, level)


cdef inline int add_map_row(Walk* walk, Step* level, Span body) noexcept nogil:
    """Most maps are of strings, and their entries need no walk."""
    if not (level.maps_strings and is_plain_entry(body)):
        return add_message(walk, level, body)
    if unlikely(add_element(level, level.level.rows - 1) != OK):
        return NO_MEMORY
    cdef const uint8_t* end = body.data + body.size
    cdef const uint8_t* p = put_string(walk, level[1].children[0], level.rows - 1, body.data + 1, end)
    if unlikely(p == NULL or put_string(walk, level[1].children[1], level.rows - 1, p + 1, end) == NULL):
        return walk.status or INVALID
    return OK


cdef int read_entries(Walk* walk, Step* level) noexcept nogil:
    cdef MapEntry* entries = <MapEntry*>level.entries.data
    cdef size_t index, count = level.entries.size // sizeof(MapEntry)
    cdef int status = OK
    if count > 1:
        count = unique_entries(entries, count)
    walk.has_lost |= count * sizeof(MapEntry) != level.entries.size
    level.entries.size = 0
    for index in range(count):
        status = status or add_map_row(walk, level, Span(entries[index].data, entries[index].size))
    return status
