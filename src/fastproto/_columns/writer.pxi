# The writer's sources, made from a tree, and the words for its faults.

cdef void link_fields(Source* message, const Table* table) noexcept:
    """Note the rules that hold between the fields of a message."""
    cdef Source* source = message + 1
    cdef Source* first
    cdef const Field* field
    for field in table.fields[:table.field_count]:
        if source == message.after or source.field != field:
            if field.required and message.lacks == NULL:
                message.lacks = field
            continue
        source.keeps_zero, source.is_required = keeps_zero(table, field), field.required
        first = message + 1
        while field.oneof >= 0 and first.field.oneof != field.oneof:
            first = first.after
        if field.oneof >= 0 and first != source:
            source.claim = first.claim = &first.first_claim
        source = source.after


cdef int shortcut_for(const Field* field, int role) noexcept:
    if role == ROLE_MESSAGE:
        return INTO_CHILD
    if role != ROLE_NUMBER:
        return PLAIN_STRING if role == ROLE_RUN and not field.width and field.message == NULL else BY_CALL
    if field.wire_type != WIRE_VARINT:
        return PLAIN_FIXED32 if field.width == 4 else PLAIN_FIXED64
    if field.is_closed_enum:
        return BY_CALL
    if field.width == 1:
        return PLAIN_BOOL
    cdef int shortcut = PLAIN_INT64 if field.width == 8 else PLAIN_UINT32 if field.form == FORM_UINT32 else PLAIN_INT32
    return shortcut | (WITH_ZIGZAG if field.form == FORM_SINT32 or field.form == FORM_SINT64 else 0)


cdef list by_number(list nodes):
    cdef uint32_t number, last = 0
    for node in nodes:
        number = field_of(node).number
        if number < last:
            return sorted(nodes, key=attrgetter("field.number"))
        last = number
    return nodes


@cython.final
@cython.no_gc
cdef class MessageWriter(RowWriter):
    cdef Source* sources
    cdef Py_ssize_t source_count
    cdef Output output
    cdef Strips strips

    def __dealloc__(self):
        free(self.sources)
        free(self.strips.memory)

    cdef int build_sources(self, Node top) except -1:
        free(self.sources)
        free(self.strips.memory)
        self.sources, self.source_count, self.strips.memory, self.strips.count = NULL, 0, NULL, 0
        self.sources = <Source*>allocate(count_nodes(top), sizeof(Source))
        self.output.builder, self.output.scratch = &self.builder, &self.scratch
        self.add_source(top, NULL, top.length)
        self.output.room = SHORTCUT_ROOM * self.source_count
        self.writes_bands = is_flat(self.sources)
        if self.writes_bands:
            self.strips.width = self.output.room + STRIP_COPY
            self.strips.memory = <uint8_t*>allocate(BAND_ROWS, self.strips.width)
        return 0

    cdef int add_source(self, Node node, Source* parent, size_t rows) except -1:
        """The node must have `rows` rows: every array's size is checked here, and every offset where it is used."""
        cdef Source* source = &self.sources[self.source_count]
        cdef const Field* field = field_of(node)
        cdef Node child
        cdef Items items
        cdef size_t count
        self.source_count += 1
        source.field, source.role, source.parent, source.keeps_zero = field, role_of(node, field), parent, True
        source.depth = 0 if parent == NULL else parent.depth + (parent.role != ROLE_LIST)
        if field != NULL:
            source.shortcut, source.tag, source.tag_size = shortcut_for(field, source.role), field.tag, field.tag_size
            source.text_bits = HIGH_BITS if field.checks_utf8 and field.family == FAMILY_STRING else 0
        source.valid = pin(node.raw_valid, self.pins, rows, 1).data
        if source.role == ROLE_NUMBER:
            source.values = pin(node.raw_values, self.pins, rows, field.width).data
        elif source.role == ROLE_MESSAGE:
            source.outer = parent.outer if parent != NULL and parent.role == ROLE_LIST else parent
            for child in by_number(node.children):
                self.add_source(child, source, rows)
        else:
            child = node.children[0] if node.type == "list" else node
            count = child.length
            if source.role == ROLE_RUN:
                items = pin(child.raw_values, self.pins, ANY_SIZE, field.width or 1)
                source.values, count = items.data, items.count
            source.offsets = pin_offsets(node.raw_offsets, self.pins, rows, count)
            if source.role == ROLE_LIST:
                source.outer = parent
                self.add_source(child, source, count)
                source.shortcut = INTO_ELEMENTS if source[1].role == ROLE_MESSAGE else BY_CALL
        source.after = self.sources + self.source_count
        if source.role == ROLE_MESSAGE:
            link_fields(source, self.table if field == NULL else field.message)
        return 0

    cdef int write_row(self, size_t row) noexcept nogil:
        return write_fields(&self.output, self.sources, row)

    cdef size_t write_band(self, size_t row, size_t count, int64_t* ends) noexcept nogil:
        cdef Strips* strips = &self.strips
        cdef Buffer* out = &self.builder.out
        cdef const uint8_t* valid = self.valid
        count = min(count, <size_t>BAND_ROWS)
        if not buffer_reserve(out, count * strips.width):
            return 0
        if not strips.first < row < strips.first + strips.count:
            if fill_strips(strips, self.sources, row, count) > BAND_ROWS // 4:  # Its strings are too long.
                self.writes_bands = False
        cdef size_t index = row - strips.first, done = 0, size, used = out.size, width = strips.width
        cdef const uint8_t* strip = strips.memory + index * width
        cdef uint8_t* data = out.data
        count = min(count, strips.count - index)
        while done < count and strips.ends[index + done] != NULL:
            size = strips.ends[index + done] - strip if valid == NULL or valid[row + done] else 0
            memcpy(data + used, strip, STRIP_COPY)
            if unlikely(size > STRIP_COPY):
                copy_bytes(data + used + STRIP_COPY, strip + STRIP_COPY, size - STRIP_COPY)
            used += size
            ends[done] = used
            strip += width
            done += 1
        out.size = used
        return done

    cdef str place(self, const Source* source):
        if source.parent == NULL:
            return self.table.name.text.decode()
        above = self.place(source.parent)
        return above if source.parent.role == ROLE_LIST else f"{above}.{source.field.name.text.decode()}"

    cdef object fault(self, int status, Py_ssize_t row):
        if status == ROW_TOO_LARGE:
            return EncodeError(f"the message is larger than 2 GiB, in row {row}", path=self.place(self.sources))
        cdef const Source* source = self.output.at_fault
        place = self.place(source)
        other = None if self.output.other == NULL else (<object>self.output.other.info).name
        if status == BAD_OFFSETS:
            reason = "the offsets are out of order or out of range"
        elif status == BAD_TEXT:
            reason = "invalid UTF-8"
        elif status == UNDECLARED:
            reason = f"{self.output.number} is not a value of {source.field.enumeration.name.text.decode('utf-8')}"
        elif status == BAD_MESSAGE:
            cause = decode_error(
                source.field.message, self.scratch.data, self.scratch.size, DEPTH_CEILING - source.depth
            )
            reason = f"the bytes are not a valid message ({cause})"
        elif status == TWO_MEMBERS:
            reason = f"{other!r} of the same oneof is set too"
        elif other is None:
            reason = "a required field is missing inside this message"
        else:
            reason, place = "required field is missing", f"{place}.{other}"
        return EncodeError(f"{reason}, in row {row}", path=place)
