# The writer: from a tree with rows, bound to fields, to a message for each row.

cdef enum:
    BAD_TEXT = -5
    UNDECLARED = -6
    BAD_MESSAGE = -7
    MISSING = -8
    TWO_MEMBERS = -9


cdef enum:  # How a step is written in the loop over a message's fields.
    BY_ROLE
    PLAIN_FIXED32
    PLAIN_FIXED64
    PLAIN_INT32
    PLAIN_INT64


cdef struct Source:  # The writer's state for a node, in preorder. A message's are in the order of their numbers.
    const Field* field
    int role
    int shortcut
    uint64_t tag
    size_t tag_size
    size_t room  # of a message: enough for all of its fields that have a shortcut
    Source* after  # the first source that is not below this one
    const uint8_t* valid
    const uint8_t* values
    Offsets offsets
    bint keeps_zero
    bint has_rules  # it is required, or an earlier member of its oneof has a column
    const Source* earlier_member
    const Source* parent
    const Field* lacks  # a required field of this message that has no column
    int depth


cdef struct Output:
    Builder* builder
    Buffer* scratch
    const Source* at_fault
    const Field* other  # the field that is missing, or the other member of the oneof
    int64_t number


cdef inline int fail_at(Output* output, const Source* source, int status) noexcept nogil:
    output.at_fault = source
    return status


cdef inline bint is_present(const Source* source, size_t row) noexcept nogil:
    return source.valid == NULL or source.valid[row]


cdef int write_cell(Output* output, const Source* source, size_t index) noexcept nogil:
    cdef const Field* field = source.field
    cdef uint64_t bits
    if field.width == 8:
        bits = (<const volatile uint64_t*>source.values)[index]
    elif field.width == 1:
        bits = source.values[index] != 0
    elif field.family == FAMILY_UNSIGNED:
        bits = (<const volatile uint32_t*>source.values)[index]
    else:
        bits = <uint64_t>(<const volatile int32_t*>source.values)[index]
    if bits == 0 and not source.keeps_zero:
        return OK
    if is_undeclared(field, bits):
        output.number = <int32_t>bits
        return fail_at(output, source, UNDECLARED)
    return OK if likely(add_number(&output.builder.out, field, bits)) else NO_MEMORY


cdef int write_numbers(Output* output, const Source* source, size_t first, size_t count) noexcept nogil:
    cdef const Field* field = source.field
    cdef const Kernel* kernel = active_kernel()
    cdef const uint8_t* values
    cdef Buffer* out = &output.builder.out
    cdef size_t index, size = count * field.width
    cdef uint8_t* p
    cdef int status = OK
    if not field.packed or count == 0:
        for index in range(first, first + count):
            status = status or write_cell(output, source, index)
        return status
    if count > MAX_MESSAGE_SIZE:
        return ROW_TOO_LARGE
    values = source.values + first * field.width
    if field.wire_type == WIRE_VARINT:
        values = snapshot(output.scratch, values, size)
        if values == NULL:
            return NO_MEMORY
        if field.width == 1:
            for index in range(count):
                output.scratch.data[index] = values[index] != 0
        elif field.is_closed_enum:
            for index in range(count):
                output.number = <int32_t>load32(values + index * 4)
                if is_undeclared(field, output.number):
                    return fail_at(output, source, UNDECLARED)
        size = kernel.measure(values, count, field.form)
    if not buffer_reserve(out, TAG_AND_NUMBER + size):
        return NO_MEMORY
    p = put_varint(put_tag(out.data + out.size, field), size)
    if field.wire_type == WIRE_VARINT:
        kernel.encode(values, count, p, size, field.form)
    else:
        copy_bytes(p, values, size)
    out.size = p + size - out.data
    return OK


cdef int write_run(Output* output, const Source* source, size_t row) noexcept nogil:
    cdef const Field* field = source.field
    cdef Buffer* out = &output.builder.out
    cdef size_t first, size
    cdef uint8_t* p
    if unlikely(not read_bounds(&source.offsets, row, &first, &size)):
        return fail_at(output, source, BAD_OFFSETS)
    if field.width:
        return write_numbers(output, source, first, size)
    if size == 0 and not source.keeps_zero:
        return OK
    if unlikely(size > MAX_MESSAGE_SIZE):
        return ROW_TOO_LARGE
    if unlikely(not buffer_reserve(out, TAG_AND_NUMBER + size)):
        return NO_MEMORY
    p = put_tag(out.data + out.size, field)
    if field.kind != KIND_GROUP:
        p = put_varint(p, size)
    copy_bytes(p, source.values + first, size)
    out.size = p + size - out.data
    if field.family == FAMILY_MESSAGE:
        return check_message(output, source, Span(p, size))
    if field.checks_utf8 and field.family == FAMILY_STRING and not is_utf8(p, size):
        return fail_at(output, source, BAD_TEXT)
    return OK


cdef int check_message(Output* output, const Source* source, Span body) noexcept nogil:
    """Check a message that was given as bytes and has just been written, and end it."""
    cdef const Table* table = source.field.message
    cdef int status = 0
    output.scratch.size = 0
    if not is_valid(table, body.data, body.size, DEPTH_CEILING - source.depth):
        return fail_at(output, source, BAD_MESSAGE) if snapshot(output.scratch, body.data, body.size) else NO_MEMORY
    if table.reaches_required:
        status = canonicalize(table, body.data, body.size, output.scratch)
    if status:
        output.other = NULL
        return NO_MEMORY if status < 0 else fail_at(output, source, MISSING)
    if source.field.kind == KIND_GROUP and not close_field(output.builder, source.field, 0):
        return NO_MEMORY
    return OK


cdef inline int write_child(Output* output, const Source* source, size_t row) noexcept nogil:
    cdef ptrdiff_t opened = open_field(output.builder, source.field, 0)
    cdef int status = NO_MEMORY if unlikely(opened < 0) else write_fields(output, source, row)
    return status or (OK if likely(close_field(output.builder, source.field, opened)) else NO_MEMORY)


cdef int write_list(Output* output, const Source* source, size_t row) noexcept nogil:
    cdef const Source* element = source + 1
    cdef size_t first, count, index
    cdef int status
    if unlikely(not read_bounds(&source.offsets, row, &first, &count)):
        return fail_at(output, source, BAD_OFFSETS)
    for index in range(first, first + count):
        if element.role == ROLE_RUN:
            status = write_run(output, element, index)
        else:
            status = write_child(output, element, index)
        if unlikely(status < 0):
            return status
    return OK


cdef int check_rules(Output* output, const Source* source, size_t row) noexcept nogil:
    cdef const Source* member = source.earlier_member
    if not is_present(source, row):
        output.other = source.field
        return fail_at(output, source.parent, MISSING) if source.field.required else OK
    while member != NULL and not is_present(member, row):
        member = member.earlier_member
    if member == NULL:
        return OK
    output.other = member.field
    return fail_at(output, source, TWO_MEMBERS)


cdef int write_fields(Output* output, const Source* message, size_t row) noexcept nogil:
    cdef const Source* source = message + 1
    cdef const Source* after = message.after
    cdef int status
    cdef Buffer* out = &output.builder.out
    cdef uint64_t bits
    cdef uint8_t* p
    while source < after:
        if source.shortcut != BY_ROLE:
            if unlikely(not buffer_reserve(out, message.room)):
                return NO_MEMORY
            p = out.data + out.size
            while source < after and source.shortcut != BY_ROLE:
                if is_present(source, row):
                    store64(p, source.tag)
                    if source.shortcut == PLAIN_FIXED32:
                        bits = load32(source.values + row * 4)
                        store32(p + source.tag_size, <uint32_t>bits)
                        p += source.tag_size + 4 if bits or source.keeps_zero else 0
                    elif source.shortcut == PLAIN_FIXED64:
                        bits = load64(source.values + row * 8)
                        store64(p + source.tag_size, bits)
                        p += source.tag_size + 8 if bits or source.keeps_zero else 0
                    else:
                        if source.shortcut == PLAIN_INT32:
                            bits = <uint64_t>(<const volatile int32_t*>source.values)[row]
                        else:
                            bits = (<const volatile uint64_t*>source.values)[row]
                        if bits or source.keeps_zero:
                            p = put_any_varint(p + source.tag_size, bits)
                source += 1
            out.size = p - out.data
            continue
        if not is_present(source, row):
            status = OK
        elif source.role == ROLE_NUMBER:
            status = write_cell(output, source, row)
        elif source.role == ROLE_RUN:
            status = write_run(output, source, row)
        elif source.role == ROLE_LIST:
            status = write_list(output, source, row)
        else:
            status = write_child(output, source, row)
        if unlikely(source.has_rules) and status == OK:
            status = check_rules(output, source, row)
        if unlikely(status != OK):
            return status
        source = source.after
    if unlikely(message.lacks != NULL):
        output.other = message.lacks
        return fail_at(output, message, MISSING)
    return OK


cdef void link_fields(Source* message, const Table* table) noexcept:
    """Note the rules that hold between the fields of a message."""
    cdef Source* source = message + 1
    cdef const Source* earlier
    cdef const Field* field
    for field in table.fields[:table.field_count]:
        if source == message.after or source.field != field:
            if field.required and message.lacks == NULL:
                message.lacks = field
            continue
        source.keeps_zero = keeps_zero(table, field)
        earlier = message + 1
        while field.oneof >= 0 and earlier < source:
            if earlier.field.oneof == field.oneof:
                source.earlier_member = earlier
            earlier = earlier.after
        source.has_rules = field.required or source.earlier_member != NULL
        if source.role == ROLE_NUMBER and not source.has_rules:
            source.shortcut, source.tag, source.tag_size = shortcut_for(field), field.tag, field.tag_size
            message.room += TAG_AND_NUMBER
        source = source.after


cdef int shortcut_for(const Field* field) noexcept:
    if field.wire_type != WIRE_VARINT:
        return PLAIN_FIXED32 if field.width == 4 else PLAIN_FIXED64
    if field.form == FORM_INT32 and not field.is_closed_enum:
        return PLAIN_INT32
    return PLAIN_INT64 if field.form == FORM_INT64 else BY_ROLE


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

    def __dealloc__(self):
        free(self.sources)

    cdef int build_sources(self, Node top) except -1:
        free(self.sources)
        self.sources, self.source_count = NULL, 0
        self.sources = <Source*>allocate(count_nodes(top), sizeof(Source))
        self.output.builder, self.output.scratch = &self.builder, &self.scratch
        return self.add_source(top, NULL, top.length)

    cdef int add_source(self, Node node, const Source* parent, size_t rows) except -1:
        """The node must have `rows` rows: every array's size is checked here, and every offset where it is used."""
        cdef Source* source = &self.sources[self.source_count]
        cdef const Field* field = field_of(node)
        cdef Node child
        cdef Items items
        cdef size_t count
        self.source_count += 1
        source.field, source.role, source.parent, source.keeps_zero = field, role_of(node, field), parent, True
        source.depth = 0 if parent == NULL else parent.depth + (parent.role != ROLE_LIST)
        source.valid = pin(node.raw_valid, self.pins, rows, 1).data
        if source.role == ROLE_NUMBER:
            source.values = pin(node.raw_values, self.pins, rows, field.width).data
        elif source.role == ROLE_MESSAGE:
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
                self.add_source(child, source, count)
        source.after = self.sources + self.source_count
        if source.role == ROLE_MESSAGE:
            link_fields(source, self.table if field == NULL else field.message)
        return 0

    cdef int write_row(self, size_t row) noexcept nogil:
        return write_fields(&self.output, self.sources, row)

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
