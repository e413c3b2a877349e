# The reader's state: a *step* for each node of the plan, in preorder. Each part has its own.
#
# A LIST starts a *level*, whose rows are its elements; the batch itself is the outermost LIST. Every
# other step has a slot for each row of its level: a NUMBER its value, and a RUN or LIST the offset
# at which the row ends. A value that comes twice overwrites its slot and a repeated one appends, so
# a sub-message that arrives in pieces is merged with no further work.

cdef enum:
    BLOCK_ROWS = 256  # slots get their defaults this many rows at a time
    MOST_ROUTES = 1024

cdef enum:  # What to do with a tag.
    UNROUTED  # it has not been met yet
    SKIP_CHECKED  # a group: the codec checks the payload first
    SKIP_UNKNOWN
    SKIP_VARINT
    SKIP_FIXED32
    SKIP_FIXED64
    SKIP_BYTES
    SKIP_TEXT
    SKIP_MESSAGE
    SKIP_PACKED
    SET_PLAIN32  # a varint, cut to 32 bits
    SET_PLAIN64
    SET_FIXED32
    SET_FIXED64
    SET_NUMBER
    SET_STRING
    ADD_NUMBER
    ADD_PACKED
    ADD_STRING
    DESCEND  # into a message of which only fields are wanted
    ENTER
    ADD_MESSAGE
    ADD_ENTRY


cdef struct Route:  # What a tag means in one message of the plan, worked out when it is first met.
    Step* step
    const Field* field
    Claim* claim  # NULL unless the field is in a oneof of which a member is wanted
    uint32_t action


cdef struct Claim:  # The member that holds a oneof.
    int64_t rows  # the row for which that is so, plus one
    const Field* field


cdef struct Step:
    const Field* field
    int role
    Step* level
    Step* after  # the first step that is not below this one
    Step* next_in_level
    Step* next_to_close
    uint8_t* slots
    uint8_t* valid  # NULL unless a column needs this step's presence
    size_t slot_size
    size_t lead  # bytes before the first slot: in a chunk, offsets start with a zero
    size_t start  # of a RUN: where its items for the open row start, in bytes
    bint has_valid
    bint has_default  # a string whose default is not empty
    Span default_string
    int shift  # a RUN's items have 1 << shift bytes
    Sink* sinks  # of the slots, of `valid`, and of a RUN's items

    # A LIST as a level.
    int64_t row  # the open row, and so the number of closed ones
    int64_t filled_rows
    int64_t most_rows  # of the outermost level, whose slots are lent; else 0
    Step* first_in_level
    Step* first_to_close
    int entry_depth
    Buffer entries  # of a map: they wait until its row closes, because a later one may replace them

    # A message that has wanted fields.
    const Table* table
    Route* routes  # by tag
    uint64_t route_count
    Step** children  # by field index
    Claim* claims  # by oneof


cdef enum:
    SINK_SLOTS = 0
    SINK_VALID = 1
    SINK_ITEMS = 2
    SINKS_OF_STEP = 3


cdef uint32_t skip_action(uint32_t wire_type) noexcept nogil:
    if wire_type == WIRE_VARINT:
        return SKIP_VARINT
    if wire_type == WIRE_LENGTH:
        return SKIP_BYTES
    if wire_type == WIRE_FIXED32:
        return SKIP_FIXED32
    return SKIP_FIXED64 if wire_type == WIRE_FIXED64 else SKIP_CHECKED


cdef uint32_t action_for(const Field* field, bint wanted) noexcept nogil:
    """What to do with a value of `field` that has the field's own wire type."""
    if not wanted:
        if field.family == FAMILY_MESSAGE:
            return SKIP_CHECKED if field.kind == KIND_GROUP else SKIP_MESSAGE
        return SKIP_TEXT if field.checks_utf8 and field.family == FAMILY_STRING else skip_action(field.wire_type)
    if field.shape == SHAPE_MAP:
        return ADD_ENTRY
    if field.shape == SHAPE_ARRAY:
        return ADD_NUMBER
    if field.family == FAMILY_MESSAGE:
        return ENTER if field.shape == SHAPE_SINGLE else ADD_MESSAGE
    if field.width == 0:
        return SET_STRING if field.shape == SHAPE_SINGLE else ADD_STRING
    if field.wire_type != WIRE_VARINT:
        return SET_FIXED32 if field.width == 4 else SET_FIXED64
    if (field.form == FORM_INT32 or field.form == FORM_UINT32) and not field.is_closed_enum:
        return SET_PLAIN32
    return SET_PLAIN64 if field.form == FORM_INT64 else SET_NUMBER


cdef Route* find_route(Step* message, uint64_t tag) noexcept nogil:
    """Work out a tag's route, and keep it. All the tags past `route_count` share the last place."""
    cdef uint32_t wire_type = tag & 7
    cdef const Field* field = known_field(message.table, tag)
    cdef Route* route = &message.routes[min(tag, message.route_count)]
    route[0] = Route(NULL, field, NULL, SKIP_UNKNOWN)
    if field != NULL and not message.table.is_message_set:
        route.step = message.children[field.index]
        if field.is_extension:
            route.action = SKIP_UNKNOWN
        elif wire_type == field.wire_type:
            route.action = action_for(field, route.step != NULL)
            if route.action == ENTER and route.step.role == ROLE_MESSAGE and field.kind != KIND_GROUP:
                route.action = DESCEND
            if field.oneof >= 0 and wants_oneof(message, field.oneof):
                route.claim = &message.claims[field.oneof]
        else:
            route.action = SKIP_PACKED if route.step == NULL else ADD_PACKED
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
    cdef int64_t first = level.row
    cdef int64_t count = min(BLOCK_ROWS, level.most_rows - first) if level.most_rows else BLOCK_ROWS
    cdef Step* step = level.first_in_level
    while step != NULL:
        if step.slot_size:
            step.slots = slots_for(&step.sinks[SINK_SLOTS], step.lead + first * step.slot_size, count * step.slot_size)
            if step.slots == NULL:
                return NO_MEMORY
            step.slots += step.lead
        if step.role == ROLE_NUMBER:
            fill_slots(step.slots + first * step.slot_size, count, step.field.default_bits, step.slot_size)
        if step.has_valid:
            step.valid = slots_for(&step.sinks[SINK_VALID], first, count)
            if step.valid == NULL:
                return NO_MEMORY
            memset(step.valid + first, 0, count)
        step = step.next_in_level
    level.filled_rows = first + count
    return OK


cdef uint8_t* slots_for(Sink* sink, size_t used, size_t extra) noexcept nogil:
    if not sink.is_lent:
        sink.ready.size = used
        if not buffer_reserve(&sink.ready, extra):
            return NULL
    return sink.ready.data


cdef inline int open_row(Step* level) noexcept nogil:
    return open_block(level) if unlikely(level.row == level.filled_rows) else OK


cdef inline int64_t row_start(const Step* step) noexcept nogil:
    """The offset at which the open row of a RUN or LIST starts."""
    return integer_at(step.slots, step.slot_size == 8, step.level.row - 1) if step.level.row else 0


cdef void clear_field(Step* top) noexcept nogil:
    """Forget what the open row has said of a field, and of all below it."""
    cdef Step* step = top
    while step < top.after:
        if step.level == top.level:
            if step.role == ROLE_NUMBER:
                fill_slots(step.slots + step.level.row * step.slot_size, 1, step.field.default_bits, step.slot_size)
            if step.has_valid:
                step.valid[step.level.row] = False
        if step.role == ROLE_RUN:
            step.start = row_start(step) << step.shift
            sink_rewind(&step.sinks[SINK_ITEMS], step.start)
        elif step.role == ROLE_LIST:
            step.row = step.filled_rows = row_start(step)
            step.entries.size = 0
        if step.table != NULL:
            memset(step.claims, 0, step.table.oneof_count * sizeof(Claim))
        step += 1
