# The reader's state: a *step* for each node of the plan, in preorder. Each part has its own.
#
# A LIST starts a *level*, whose rows are its elements; the batch itself is the outermost LIST. Every other
# step has a *slot* for each row of its level: a NUMBER its value, and a RUN or LIST its length, which becomes an
# offset once the part is read. A value that comes twice overwrites its slot and a repeated one appends, so a
# sub-message that arrives in pieces is merged with no further work.

cdef enum:
    MOST_LEADING = 15  # the greatest number whose tag is one byte


cdef enum:
    BLOCK_ROWS = 256  # slots get their defaults this many rows at a time
    MOST_ROUTES = 1024

# What to do with a tag. Each action is a bit, because tests of bits stay branches: compilers make a table of a run of
# comparisons, and a jump through that cost a quarter of the time of a field.
cdef enum:
    UNROUTED = 0  # it has not been met yet
    SET_PLAIN32 = 1 << 0  # a varint, cut to 32 bits
    SET_PLAIN64 = 1 << 1
    SET_BOOL = 1 << 2
    SET_NUMBER = 1 << 3  # any other varint
    SKIP_VARINT = 1 << 4
    SET_FIXED32 = 1 << 5
    SET_FIXED64 = 1 << 6
    SET_STRING = 1 << 7
    ADD_STRING = 1 << 8
    DESCEND = 1 << 9  # into a message of which only fields are wanted
    ADD_AND_DESCEND = 1 << 10
    SKIP_BYTES = 1 << 11
    ADD_NUMBER = 1 << 12
    ADD_PACKED = 1 << 13
    ADD_ENTRY = 1 << 14
    ENTER = 1 << 15  # any other message
    SKIP_NUMBER = 1 << 16
    SKIP_TEXT = 1 << 17
    SKIP_MESSAGE = 1 << 18
    SKIP_PACKED = 1 << 19
    SKIP_UNKNOWN = 1 << 20
    ON_VARINT = SET_PLAIN32 | SET_PLAIN64 | SET_BOOL | SET_NUMBER | SKIP_VARINT


cdef struct Route:  # What a tag means in one message of the plan, worked out when it is first met.
    Step* step
    uint8_t* slots  # these two are the step's, one load sooner
    uint8_t* valid
    const Field* field
    Claim* claim  # NULL unless the field is in a oneof of which a member is wanted
    uint32_t action


cdef struct Claim:  # The member that holds a oneof.
    int64_t rows  # the row for which that is so, plus one
    const Field* field


cdef struct Step:
    uint8_t* slots
    uint8_t* valid  # NULL unless a column needs this step's presence
    size_t slot_size
    Sink* sinks  # of the slots, of `valid`, and of a RUN's items
    uint64_t text_bits  # HIGH_BITS for a string that must be UTF-8
    const Field* field
    int role
    bint has_valid
    Route* route  # the one that has copies of `slots` and `valid`, if any
    Step* level
    Step* after  # the first step that is not below this one
    Step* next_in_level
    Step* next_to_close
    size_t lead  # bytes before the first slot: in a chunk, offsets start with a zero
    int shift  # a RUN's items have 1 << shift bytes
    Span default_string
    uint32_t action  # of a number in a point, and its tag
    uint8_t tag

    # A LIST as a level.
    int64_t rows  # the last of them is being read
    int64_t filled_rows
    int64_t most_rows  # of the outermost level, whose size is known; else 0
    int64_t expected_rows  # a guess, or 0
    int64_t rows_before  # for `clear_field`
    Step* first_in_level
    Step* first_to_close  # the maps, and the strings with a default, which have work left when a row ends
    bint maps_strings  # it is a map whose keys and values are both wanted, and are strings or bytes
    Buffer entries  # of a map: they wait until its row ends, because a later one may replace them

    # A message.
    int depth  # how many more levels may nest below it; negative if it lies too deep itself
    const Table* table  # NULL unless it has wanted fields
    Route* routes  # by tag
    uint64_t route_count
    Step** children  # by field index
    Claim* claims  # by oneof
    Step* outer  # the message that holds it
    const uint8_t* outer_end  # of that message's bytes, while the walk is inside this one
    int64_t outer_row
    uint8_t point_tag  # of its list, if its elements are points; else 0
    bint closes_row  # it is the element of a list that has something to close


cdef enum:
    SINK_SLOTS = 0
    SINK_VALID = 1
    SINK_ITEMS = 2
    SINKS_OF_STEP = 3


cdef uint32_t action_for(const Field* field, const Step* step) noexcept nogil:
    """What to do with a value of `field` that has the field's own wire type. `step` is NULL if it is not wanted."""
    if step == NULL:
        if field.width:
            return SKIP_VARINT if field.wire_type == WIRE_VARINT else SKIP_NUMBER
        if field.family == FAMILY_MESSAGE:
            return SKIP_MESSAGE
        return SKIP_TEXT if field.checks_utf8 and field.family == FAMILY_STRING else SKIP_BYTES
    if field.shape == SHAPE_MAP:
        return ADD_ENTRY
    if field.shape == SHAPE_ARRAY:
        return ADD_NUMBER
    if field.family == FAMILY_MESSAGE:
        step += field.shape == SHAPE_LIST
        if step.role != ROLE_MESSAGE or field.kind == KIND_GROUP or step.depth < 0:
            return ENTER
        return DESCEND if field.shape == SHAPE_SINGLE else ADD_AND_DESCEND
    if field.width == 0:
        return SET_STRING if field.shape == SHAPE_SINGLE else ADD_STRING
    if field.wire_type != WIRE_VARINT:
        return SET_FIXED32 if field.width == 4 else SET_FIXED64
    if (field.form == FORM_INT32 or field.form == FORM_UINT32) and not field.is_closed_enum:
        return SET_PLAIN32
    return SET_PLAIN64 if field.form == FORM_INT64 else SET_BOOL if field.form == FORM_BOOL else SET_NUMBER


cdef Route* find_route(Step* message, uint64_t tag) noexcept nogil:
    """Work out a tag's route, and keep it. All the tags past `route_count` share the last place."""
    cdef const Field* field = known_field(message.table, tag)
    cdef Route* route = &message.routes[min(tag, message.route_count)]
    route[0] = Route(NULL, NULL, NULL, field, NULL, SKIP_UNKNOWN)
    if field == NULL or field.is_extension:
        return route
    route.step = message.children[field.index]
    if tag & 7 != field.wire_type:
        route.action = SKIP_PACKED if route.step == NULL else ADD_PACKED
        return route
    route.action = action_for(field, route.step)
    if route.step != NULL:
        route.slots, route.valid = route.step.slots, route.step.valid
        route.step.route = route if tag < message.route_count else NULL
    if field.oneof >= 0 and wants_oneof(message, field.oneof):
        route.claim = &message.claims[field.oneof]
    return route


cdef bint wants_oneof(const Step* message, int32_t oneof) noexcept nogil:
    cdef const Step* child = message + 1
    while child < message.after:
        if child.field.oneof == oneof:
            return True
        child = child.after
    return False


cdef int open_block(Step* level) noexcept nogil:
    """Give the next rows of a level their defaults."""
    cdef int64_t first = level.rows
    cdef int64_t count = min(BLOCK_ROWS, level.most_rows - first) if level.most_rows else BLOCK_ROWS
    cdef int64_t room = level.most_rows - first if level.most_rows else max(count, level.expected_rows - first)
    cdef Step* step = level.first_in_level
    while step != NULL:
        if step.slot_size:
            step.slots = slots_for(&step.sinks[SINK_SLOTS], step.lead + first * step.slot_size, room * step.slot_size)
            if step.slots == NULL:
                return NO_MEMORY
            step.slots += step.lead
            reset_slots(step, first, count)
        if step.has_valid:
            step.valid = slots_for(&step.sinks[SINK_VALID], first, room)
            if step.valid == NULL:
                return NO_MEMORY
            memset(step.valid + first, 0, count)
        if step.route != NULL:
            step.route.slots, step.route.valid = step.slots, step.valid
        step = step.next_in_level
    level.filled_rows = first + count
    return OK


cdef void expect_growth(Step* batch, double factor) noexcept nogil:
    """Make room for the part to grow as it has begun, which saves moving its sinks. It is a guess, so it may fail."""
    cdef Step* step
    for step in batch[1:batch[1].after - batch]:
        if step.role == ROLE_LIST:
            step.expected_rows = <int64_t>(step.rows * factor)
        elif step.role == ROLE_RUN:
            buffer_reserve(&step.sinks[SINK_ITEMS].ready, <size_t>(step.sinks[SINK_ITEMS].ready.size * (factor - 1)))


cdef uint8_t* slots_for(Sink* sink, size_t used, size_t extra) noexcept nogil:
    if not sink.is_lent:
        sink.ready.size = used
        if not buffer_reserve(&sink.ready, extra):
            return NULL
    return sink.ready.data


cdef void reset_slots(Step* step, int64_t first, int64_t count) noexcept nogil:
    cdef uint64_t bits = step.field.default_bits if step.role == ROLE_NUMBER else 0
    fill_slots(step.slots + first * step.slot_size, count, bits, step.slot_size)


cdef inline uint32_t* length_at(const Step* step, int64_t row) noexcept nogil:
    """The length of a row of a RUN or LIST. It is less than its payload's, so the low half of a wide slot holds it."""
    return <uint32_t*>(step.slots + row * step.slot_size)


cdef inline int open_row(Step* level) noexcept nogil:
    if unlikely(level.rows == level.filled_rows) and open_block(level) != OK:
        return NO_MEMORY
    level.rows += 1
    return OK


cdef inline int add_element(Step* level, int64_t row) noexcept nogil:
    """Open a row of a list's level, for the list at `row` of its own."""
    cdef uint32_t* length = length_at(level, row)
    if unlikely(open_row(level) != OK):
        return NO_MEMORY
    length[0] += 1
    return OK


cdef void clear_field(Step* top) noexcept nogil:
    """Forget what the last row has said of a field, and of all below it."""
    cdef Step* step = top
    cdef int64_t row, first, stop
    cdef size_t length
    while step < top.after:
        if step.level == top.level:
            first, stop = top.level.rows - 1, top.level.rows
        else:  # That list came earlier in this loop.
            first, stop = step.level.rows, step.level.rows_before
        length = 0
        if step.role == ROLE_RUN or step.role == ROLE_LIST:
            for row in range(first, stop):
                length += length_at(step, row)[0]
        if step.role == ROLE_RUN:
            sink_rewind(&step.sinks[SINK_ITEMS], sink_size(&step.sinks[SINK_ITEMS]) - (length << step.shift))
        elif step.role == ROLE_LIST:
            step.rows_before, step.rows, step.entries.size = step.rows, step.rows - length, 0
        if step.slot_size and first < stop:
            reset_slots(step, first, stop - first)
        if step.has_valid and first < stop:
            memset(step.valid + first, 0, stop - first)
        if step.table != NULL:
            memset(step.claims, 0, step.table.oneof_count * sizeof(Claim))
        step += 1


cdef void close_slots(Step* step) noexcept nogil:
    """Once the part is read: cut the sinks to the rows, and add the lengths up to the offsets at which rows end."""
    cdef int64_t row, end = 0, rows = step.level.rows
    cdef uint8_t* slots = step.slots
    step.sinks[SINK_SLOTS].ready.size = step.lead + rows * step.slot_size
    step.sinks[SINK_VALID].ready.size = rows if step.has_valid else 0
    if step.role == ROLE_NUMBER or step.role == ROLE_MESSAGE:
        return
    if step.slot_size == 4:
        for row in range(rows):
            end += (<uint32_t*>slots)[row]
            (<uint32_t*>slots)[row] = <uint32_t>end
    else:
        for row in range(rows):
            end += (<int64_t*>slots)[row]
            (<int64_t*>slots)[row] = end


cdef inline const uint8_t* read_small_varint(const uint8_t* p, const uint8_t* end, uint64_t* raw) noexcept nogil:
    """`read_varint` with no branch between sizes of one to four bytes, which a column mixes at random."""
    cdef uint32_t word = load32(p) if likely(end - p >= 4) else 0x80808080U
    cdef uint32_t stops = ~word & 0x80808080U
    if stops == 0:
        return read_varint(p, end, raw)
    word &= stops ^ (stops - 1)
    word = (word & 0x007F007FU) | (word & 0x7F007F00U) >> 1
    raw[0] = (word & 0x3FFFU) | word >> 16 << 14
    return p + (<size_t>lowest_bit(stops) >> 3) + 1


cdef inline void store_number(uint8_t* slot, uint64_t bits, size_t width) noexcept nogil:
    if width == 4:
        store32(slot, <uint32_t>bits)
    else:
        store64(slot, bits)
