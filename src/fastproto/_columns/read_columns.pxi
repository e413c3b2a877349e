# `to_columns`: from the plan of `paths.py` to the arrays of each step.


def describe_fields(message_type):
    """Return the message's full name, and the index of each field by its proto name."""
    cdef const Table* table = table_of(message_type)
    cdef uint32_t index
    indexes = {}
    for index in range(table.field_count):
        if not table.fields[index].is_extension:
            indexes[(<object>table.fields[index].info).name] = index
    return table.name.text.decode("utf-8"), indexes


def describe_field(message_type, uint32_t index):
    """Return the arguments of a `paths.Field`."""
    cdef const Field* field = field_at(message_type, index)
    cdef Py_ssize_t position
    members = None
    if field.enumeration != NULL:
        members = {}
        for position in range(field.enumeration.count):
            name = field.enumeration.values[position].name.text.decode("utf-8")
            members[name] = field.enumeration.values[position].number
    return (
        message_type,
        index,
        (<object>field.info).kind,
        field.shape != SHAPE_SINGLE,
        field.shape == SHAPE_MAP,
        <bint>field.has_presence,
        None if field.message == NULL else <object>field.message.owner,
        members,
    )


cdef const Field* field_at(object message_type, uint32_t index) except NULL:
    cdef const Table* table = table_of(message_type)
    if index >= table.field_count:
        raise IndexError(index)
    return &table.fields[index]


@cython.final
cdef class ColumnPart(Part):
    cdef Step* steps
    cdef Py_ssize_t step_count
    cdef Walk walk
    cdef list plan  # keeps the tables alive

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.step_count):
            buffer_free(&self.steps[index].entries)
            free(self.steps[index].routes)
            free(self.steps[index].children)
            free(self.steps[index].claims)
        free(self.steps)

    cdef int build_steps(self, list plan) except -1:
        cdef Py_ssize_t index
        cdef Step* step
        self.plan = plan
        self.steps = <Step*>allocate(len(plan), sizeof(Step))
        self.step_count = len(plan)
        self.steps.role, self.steps.most_rows = ROLE_LIST, self.stop - self.start
        # Backwards, so that a message finds its children ready.
        for index in range(self.step_count - 1, 0, -1):
            node = plan[index]
            step = &self.steps[index]
            step.role, step.has_valid = node.role, node.has_valid
            step.level, step.after = self.steps + <Py_ssize_t>node.level, self.steps + <Py_ssize_t>node.after
            step.sinks = self.sinks + index * SINKS_OF_STEP
            step.next_in_level, step.level.first_in_level = step.level.first_in_level, step
            if node.field is not None:
                step.field = field_at(node.field.owner, node.field.index)
            if step.role == ROLE_NUMBER:
                step.slot_size = step.field.width
            elif step.role != ROLE_MESSAGE:
                step.slot_size = 8
                step.shift = lowest_bit(step.field.width) if step.field.width else 0
                step.next_to_close, step.level.first_to_close = step.level.first_to_close, step
            if step.role == ROLE_RUN and step.has_valid and step.field.family != FAMILY_MESSAGE:
                self.keep_default(step)
            if step.role != ROLE_LIST and (step.after > step + 1 or step.field == NULL):
                build_routes(step, self.walk.table if step.field == NULL else step.field.message)
        return 0

    cdef int keep_default(self, Step* step) except -1:
        default = <object>step.field.default_value
        if default:
            data = default.encode("utf-8", "surrogateescape") if isinstance(default, str) else bytes(default)
            self.arrays.append(data)
            step.has_default = True
            step.default_string = Span(data_of_bytes(<PyObject*>data), len(data))
        return 0

    def scan(self):
        cdef Py_ssize_t row, index
        cdef Step* batch = self.steps
        cdef Step* step
        cdef Walk walk = self.walk
        cdef int status = OK
        self.payloads = self.payloads.hold(self.start, self.stop)
        with nogil:
            for row in range(self.start, self.stop):
                walk.payload, walk.is_checked = self.payloads.at(row), False
                if unlikely(walk.payload.size > MAX_MESSAGE_SIZE) and not check_payload(&walk):
                    status = INVALID
                else:
                    status = open_row(batch) or walk_message(&walk, batch + 1, walk.payload, walk.max_depth)
                    status = status or close_row(&walk, batch)
                if unlikely(status != OK):
                    break
        if status == NO_MEMORY:
            raise MemoryError
        if status == INVALID:
            raise refusal(walk.table, self.payloads, row, walk.max_depth)
        for index in range(1, self.step_count):
            step = &self.steps[index]
            step.sinks[SINK_SLOTS].ready.size = step.level.row * step.slot_size
            step.sinks[SINK_VALID].ready.size = step.level.row if step.has_valid else 0
        self.end_scan()


cdef int build_routes(Step* message, const Table* table) except -1:
    cdef Step* child = message + 1
    cdef uint64_t last_number = table.fields[table.field_count - 1].number if table.field_count else 0
    message.table = table
    message.children = <Step**>allocate(table.field_count, sizeof(Step*))
    message.claims = <Claim*>allocate(table.oneof_count, sizeof(Claim))
    while child < message.after:
        message.children[child.field.index] = child
        child = child.after
    message.route_count = min(max(0x80, (last_number + 1) * 8), <uint64_t>MOST_ROUTES)
    message.routes = <Route*>allocate(message.route_count + 1, sizeof(Route))
    return 0


def read_columns(message_type, Payloads payloads not None, list plan not None, max_depth, schedule):
    """Return (slots, valid, items) for each step of the plan, with None for what it lacks."""
    from numpy import empty

    cdef int depth = checked_depth(max_depth)
    cdef list parts = [], arrays = [], outputs = [[None, None, None] for _ in plan]
    cdef list output
    cdef Py_ssize_t index, first, rows = payloads.count
    cdef ColumnPart part
    cdef const Step* step
    cdef bint holds_ends
    for start, stop in schedule.ranges:
        part = ColumnPart.__new__(ColumnPart)
        part.prepare(payloads, start, stop, len(plan) * SINKS_OF_STEP, arrays)
        part.walk.table, part.walk.max_depth = table_of(message_type), depth
        part.build_steps(plan)
        parts.append(part)

    for index in range(1, len(plan)):
        step, output, first = &part.steps[index], outputs[index], index * SINKS_OF_STEP
        holds_ends = step.role != ROLE_NUMBER
        if step.level == part.steps and step.slot_size:
            array = empty(rows + holds_ends, "int64" if holds_ends else plan[index].field.dtype)
            output[SINK_SLOTS] = lend_array(parts, first + SINK_SLOTS, array, step.slot_size, holds_ends)
        if step.level == part.steps and step.has_valid:
            output[SINK_VALID] = lend_array(parts, first + SINK_VALID, empty(rows, "bool"), 1, False)
    schedule.run(ColumnPart.scan, parts)

    for index in range(1, len(plan)):
        step, output, first = &part.steps[index], outputs[index], index * SINKS_OF_STEP
        holds_ends = step.role != ROLE_NUMBER
        if step.level != part.steps and step.slot_size:
            dtype = "int64" if holds_ends else plan[index].field.dtype
            output[SINK_SLOTS] = collect_array(parts, first + SINK_SLOTS, empty, dtype, step.slot_size, holds_ends)
        elif step.slot_size and holds_ends:
            set_bases(parts, first + SINK_SLOTS)
        if step.level != part.steps and step.has_valid:
            output[SINK_VALID] = collect_array(parts, first + SINK_VALID, empty, "bool", 1, False)
        if step.role == ROLE_RUN:
            dtype = plan[index].field.dtype
            output[SINK_ITEMS] = collect_array(parts, first + SINK_ITEMS, empty, dtype, 1 << step.shift, False)
    schedule.run(Part.finish, parts)
    return outputs
