# The reader: from a plan and payloads to the same tree with rows.

cdef enum:
    SAMPLE_SHARE = 16  # This fraction of a part's rows tells how large its columns will be.


@cython.final
cdef class ColumnPart(Part):
    cdef Step* steps
    cdef Py_ssize_t step_count
    cdef Walk walk
    cdef size_t offset_size  # 4 in a chunk, else 8
    cdef list nodes  # of the plan, by step; they keep the tables alive

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.step_count):
            buffer_free(&self.steps[index].entries)
            free(self.steps[index].routes)
            free(self.steps[index].children)
            free(self.steps[index].claims)
        free(self.steps)

    cdef int build_steps(
        self, Payloads payloads, Py_ssize_t start, Py_ssize_t stop, Node plan, int max_depth, list arrays
    ) except -1:
        cdef Py_ssize_t most_steps = count_nodes(plan) + 1
        self.prepare(payloads, start, stop, most_steps * SINKS_OF_STEP, arrays)
        self.walk.table, self.walk.max_depth = table_of(payloads.message_type), max_depth
        self.steps = <Step*>allocate(most_steps, sizeof(Step))
        self.steps.role, self.steps.most_rows = ROLE_LIST, self.stop - self.start
        self.step_count, self.nodes = 1, [None]
        return self.add_step(plan, self.steps, NULL)

    cdef int add_step(self, Node node, Step* level, Step* outer) except -1:
        cdef Step* step = &self.steps[self.step_count]
        step.sinks = self.sinks + self.step_count * SINKS_OF_STEP
        self.step_count += 1
        self.nodes.append(node)
        step.field, step.level, step.has_valid = field_of(node), level, node.nullable
        step.role, step.outer = role_of(node, step.field), outer
        step.depth = self.walk.max_depth if outer == NULL else outer.depth - 1
        step.next_in_level, level.first_in_level = level.first_in_level, step
        if step.role == ROLE_NUMBER:
            step.slot_size = step.field.width
        elif step.role != ROLE_MESSAGE:
            step.slot_size, step.lead = self.offset_size, self.offset_size & 4
            if step.lead and sink_number(&step.sinks[SINK_SLOTS], 0, step.lead) != OK:
                raise MemoryError
            step.sinks[SINK_ITEMS].patience = LONG_IN_CHUNK if step.lead else 0
            step.shift = lowest_bit(step.field.width) if step.field.width else 0
            step.text_bits = HIGH_BITS if step.field.checks_utf8 and step.field.family == FAMILY_STRING else 0
        if step.role == ROLE_RUN and step.has_valid and step.field.family != FAMILY_MESSAGE and not step.lead:
            self.keep_default(step)  # NumPy shows what lies under a null, and Arrow does not.
        if step.default_string.size or (step.role == ROLE_LIST and step.field.shape == SHAPE_MAP):
            step.next_to_close, level.first_to_close = level.first_to_close, step
        if step.field == NULL or not step.field.width:  # Repeated numbers are one step.
            for child in node.children:
                if step.role == ROLE_LIST:
                    self.add_step(child, step, outer)
                    step[1].closes_row = step.first_to_close != NULL
                    mark_points(step)
                    step.maps_strings = step.field.shape == SHAPE_MAP and has_two_strings(step + 1)
                else:
                    self.add_step(child, level, step)
        step.after = self.steps + self.step_count
        if step.role == ROLE_MESSAGE or (step.role == ROLE_RUN and step.after > step + 1):
            build_routes(step, self.walk.table if step.field == NULL else step.field.message)
        return 0

    cdef int keep_default(self, Step* step) except -1:
        default = <object>step.field.default_value
        if default:
            data = default.encode("utf-8", "surrogateescape") if isinstance(default, str) else bytes(default)
            self.arrays.append(data)
            step.default_string = Span(data_of_bytes(<PyObject*>data), len(data))
        return 0

    cdef size_t open_band(self, Band* band, bint is_framed) noexcept nogil:
        """Find the next rows' payloads, and return their size. A null one is empty. Only a table has framing."""
        cdef size_t index, size = 0, first = self.steps.rows
        cdef size_t count = min(self.stop - self.start - first, <size_t>BAND_ROWS)
        cdef const uint8_t* valid = self.held.valid.view.data + first if self.held.valid is not None else NULL
        cdef Span payload
        band.first, band.count, band.padding = first, count, BLOCK_PADDING if self.held.items == NULL else 0
        for index in range(count):
            payload = self.held.at(first + index)
            size += payload.size
            band.starts[index], band.ends[index] = payload.data, payload.data + payload.size
        if is_framed or (valid != NULL and memchr(valid, False, count) != NULL):
            for index in range(count):
                payload = self.held.at(first + index)
                if not valid[index]:
                    band.ends[index] = payload.data
                elif is_framed and skip_confluent(&payload):
                    band.starts[index] = payload.data
                elif is_framed:
                    band.starts[index] = band.ends[index] = NULL
        memcpy(band.rests, band.starts, sizeof(band.rests))
        return size

    cdef int read_rows(self, bint is_framed, Buffer* bad_rows) noexcept nogil:
        """A bad row is made null and noted in `bad_rows`. If that is NULL, it is the last that is read."""
        cdef Step* batch = self.steps
        cdef Step* step
        cdef Band band
        cdef Py_ssize_t row, rows = self.stop - self.start, sample = rows // SAMPLE_SHARE & -BAND_ROWS
        cdef size_t index, done = 1
        cdef int status
        while batch.rows < rows:
            if batch.rows == batch.filled_rows and open_block(batch) != OK:
                return NO_MEMORY
            done += self.open_band(&band, is_framed)
            read_leading(&band, batch + 1)
            if is_finished(&band) and not is_framed and batch.first_to_close == NULL:
                batch.rows += band.count
                continue
            for index in range(band.count):
                status = finish_row(&self.walk, batch, &band, index)
                if unlikely(status != OK):
                    row = band.first + index
                    if status == NO_MEMORY or bad_rows == NULL:
                        return status
                    if not buffer_append(bad_rows, &row, sizeof(Py_ssize_t)):
                        return NO_MEMORY
                    clear_field(batch + 1)
                    self.held.valid.view.data[row] = False
            if batch.rows == sample:
                expect_growth(batch, min(1.1 * (self.held.size + 1) / done, 4.0 * SAMPLE_SHARE))
        for step in self.steps[1:self.step_count]:
            close_slots(step)
        return OK

    def scan(self):
        cdef int status
        self.held = self.payloads.hold(self.start, self.stop)
        with nogil:
            status = self.read_rows(False, NULL)
        if status == NO_MEMORY:
            raise MemoryError
        cdef Py_ssize_t row = self.steps.rows - 1
        if status == INVALID:
            raise refusal(self.walk.table, self.held.at(row), self.start + row, self.walk.max_depth)
        self.end_scan()


cdef bint has_two_strings(const Step* entry) noexcept:
    if entry.role != ROLE_MESSAGE or entry.after != entry + 3 or entry.depth < 0:
        return False
    return action_for(entry[1].field, entry + 1) == action_for(entry[2].field, entry + 2) == SET_STRING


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


def read_tree(Payloads payloads not None, Node plan not None, max_depth, schedule):
    """Return the node with rows for each node of the plan."""
    from numpy import empty

    cdef list parts = [], arrays = []
    cdef Py_ssize_t index, first, rows = payloads.count
    cdef ColumnPart part
    cdef const Step* step
    cdef Node node
    for start, stop in schedule.ranges:
        part = ColumnPart.__new__(ColumnPart)
        part.offset_size = 8
        part.build_steps(payloads, start, stop, plan, checked_depth(max_depth), arrays)
        parts.append(part)
    cdef dict filled = {}
    copy_plan(plan, filled)

    # The outermost level has a known number of rows, so the parts write straight into its arrays.
    for index in range(1, part.step_count):
        step, node, first = &part.steps[index], filled[part.nodes[index]], index * SINKS_OF_STEP
        if step.level == part.steps and step.role == ROLE_NUMBER:
            node.values = lend_array(parts, first + SINK_SLOTS, empty(rows, node.type), step.slot_size, False)
        elif step.level == part.steps and step.slot_size:
            node.offsets = lend_array(parts, first + SINK_SLOTS, empty(rows + 1, "int64"), 8, True)
        if step.level == part.steps and step.has_valid:
            node.valid = lend_array(parts, first + SINK_VALID, empty(rows, "bool"), 1, False)
    schedule.run(ColumnPart.scan, parts)

    for index in range(1, part.step_count):
        step, node, first = &part.steps[index], filled[part.nodes[index]], index * SINKS_OF_STEP
        if node.offsets is not None:
            set_bases(parts, first + SINK_SLOTS)
        elif step.role == ROLE_NUMBER and node.values is None:
            node.values = collect_array(parts, first + SINK_SLOTS, empty, node.type, step.slot_size, False)
        elif step.role != ROLE_NUMBER and step.slot_size:
            node.offsets = collect_array(parts, first + SINK_SLOTS, empty, "int64", 8, True)
        if step.has_valid and node.valid is None:
            node.valid = collect_array(parts, first + SINK_VALID, empty, "bool", 1, False)
        if step.role == ROLE_RUN:
            node, dtype = (node.children[0], node.field.type) if step.field.width else (node, "uint8")
            node.values = collect_array(parts, first + SINK_ITEMS, empty, dtype, 1 << step.shift, False)
    schedule.run(Part.finish, parts)
    return filled


cpdef Node copy_plan(Node planned, dict copies):
    """Return the same tree with new nodes, and note each in `copies` under the node of the plan."""
    cdef Node node = Node.__new__(Node)
    node.type, node.name, node.field = planned.type, planned.name, planned.field
    node.children = [copy_plan(child, copies) for child in planned.children]
    copies[planned] = node
    return node
