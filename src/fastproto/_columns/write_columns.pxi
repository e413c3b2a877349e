# `from_columns`: the tree of `paths.py` again, with a user's arrays at its steps.

cdef enum:
    ABSENT = 0
    PRESENT = 1
    BAD_TEXT = -5
    UNDECLARED = -6
    BAD_MESSAGE = -7
    MISSING = -8
    TWO_MEMBERS = -9
    HEADER_ROOM = 32  # for a tag, which is stored as eight bytes, and a varint


cdef enum:  # How a step is written in the loop over a message's fields.
    BY_ROLE
    PLAIN_FIXED32
    PLAIN_FIXED64
    PLAIN_INT32
    PLAIN_INT64


cdef struct Source:
    const Field* field
    int role
    int shortcut
    uint64_t tag
    size_t tag_size
    size_t room  # of a message: enough for all of its fields that have a shortcut
    Source* after
    const uint8_t* valid
    const uint8_t* values
    Offsets offsets
    bint keeps_zero  # a zero or an empty string is written
    bint is_forced  # a message is written even if none of its fields is present
    bint is_present  # in the current row
    bint has_rules  # it is required, or has a rival
    Source* rival  # an earlier member of the same oneof
    const Field* lacks  # a required field of this message that has no column
    int depth


cdef struct Encoder:
    Buffer* out
    Buffer* scratch
    const Source* culprit  # where a fault was found
    const Field* other  # the field that is missing, or the rival
    int64_t number


cdef inline int fail(Encoder* encoder, const Source* source, int status) noexcept nogil:
    encoder.culprit = source
    return status


cdef inline uint8_t* put_tag(Buffer* out, const Field* field) noexcept nogil:
    store64(out.data + out.size, field.tag)
    return out.data + out.size + field.tag_size


cdef int write_number(Encoder* encoder, const Source* source, size_t index) noexcept nogil:
    cdef const Field* field = source.field
    cdef Buffer* out = encoder.out
    cdef uint64_t bits
    cdef uint8_t* p
    if field.width == 4:
        bits = (<const volatile uint32_t*>source.values)[index]
    elif field.width == 8:
        bits = (<const volatile uint64_t*>source.values)[index]
    else:
        bits = source.values[index] != 0
    if bits == 0 and not source.keeps_zero:
        return PRESENT
    if unlikely(not buffer_reserve(out, HEADER_ROOM)):
        return NO_MEMORY
    p = put_tag(out, field)
    if field.wire_type != WIRE_VARINT:
        store64(p, bits)
        out.size = p + field.width - out.data
        return PRESENT
    if field.width == 4 and field.family != FAMILY_UNSIGNED:
        bits = <uint64_t><int32_t>bits
        if unlikely(not is_declared(field, bits)):
            encoder.number = <int32_t>bits
            return fail(encoder, source, UNDECLARED)
    out.size = put_number(p, wire_of_bits(field, bits)) - out.data
    return PRESENT


cdef int write_numbers(Encoder* encoder, const Source* source, size_t first, size_t count) noexcept nogil:
    cdef const Field* field = source.field
    cdef const Kernel* kernel = active_kernel()
    cdef const uint8_t* values
    cdef Buffer* out = encoder.out
    cdef size_t index, size = count * field.width
    cdef uint8_t* p
    cdef int status = PRESENT
    if not field.packed or count == 0:
        for index in range(first, first + count):
            status = write_number(encoder, source, index)
            if status < 0:
                break
        return status
    if count > MAX_MESSAGE_SIZE:
        return TOO_LARGE
    values = source.values + first * field.width
    if field.wire_type == WIRE_VARINT:
        values = snapshot(encoder.scratch, values, size)
        if values == NULL:
            return NO_MEMORY
        if field.width == 1:
            for index in range(count):
                encoder.scratch.data[index] = values[index] != 0
        elif field.is_closed_enum:
            for index in range(count):
                encoder.number = <int32_t>load32(values + index * 4)
                if not is_declared(field, encoder.number):
                    return fail(encoder, source, UNDECLARED)
        size = kernel.measure(values, count, field.form)
    if not buffer_reserve(out, HEADER_ROOM + size):
        return NO_MEMORY
    p = put_varint(put_tag(out, field), size)
    if field.wire_type == WIRE_VARINT:
        kernel.encode(values, count, p, size, field.form)
    else:
        copy_short(p, values, size)
    out.size = p + size - out.data
    return PRESENT


cdef int write_run(Encoder* encoder, const Source* source, size_t row) noexcept nogil:
    cdef const Field* field = source.field
    cdef Buffer* out = encoder.out
    cdef size_t first, size
    cdef uint8_t* p
    if unlikely(not read_bounds(&source.offsets, row, &first, &size)):
        return fail(encoder, source, BAD_OFFSETS)
    if field.width:
        return write_numbers(encoder, source, first, size)
    if size == 0 and not source.keeps_zero:
        return PRESENT
    if unlikely(size > MAX_MESSAGE_SIZE):
        return TOO_LARGE
    if unlikely(not buffer_reserve(out, HEADER_ROOM + size)):
        return NO_MEMORY
    p = put_tag(out, field)
    if field.kind != KIND_GROUP:
        p = put_varint(p, size)
    copy_short(p, source.values + first, size)
    out.size = p + size - out.data
    if field.family == FAMILY_MESSAGE:
        return check_message(encoder, source, Span(p, size))
    if field.checks_utf8 and field.family == FAMILY_STRING and not is_utf8(p, size):
        return fail(encoder, source, BAD_TEXT)
    return PRESENT


cdef int check_message(Encoder* encoder, const Source* source, Span body) noexcept nogil:
    """Check a message that was given as bytes and has just been written, and end it."""
    cdef const Table* table = source.field.message
    cdef int status = 0
    encoder.scratch.size = 0
    if not is_valid(table, body.data, body.size, DEPTH_CEILING - source.depth):
        return fail(encoder, source, BAD_MESSAGE) if snapshot(encoder.scratch, body.data, body.size) else NO_MEMORY
    if table.reaches_required:
        status = canonicalize(table, body.data, body.size, encoder.scratch)
    if status:
        encoder.other = NULL
        return NO_MEMORY if status < 0 else fail(encoder, source, MISSING)
    return end_group(encoder.out, source.field) if source.field.kind == KIND_GROUP else PRESENT


cdef int end_group(Buffer* out, const Field* field) noexcept nogil:
    if not buffer_reserve(out, HEADER_ROOM):
        return NO_MEMORY
    store64(out.data + out.size, field.tag + (WIRE_END_GROUP - WIRE_GROUP))
    out.size += field.tag_size
    return PRESENT


cdef inline int write_message(Encoder* encoder, Source* source, size_t row) noexcept nogil:
    cdef Buffer* out = encoder.out
    cdef const Field* field = source.field
    cdef size_t start = out.size, body, size, extra
    if unlikely(not buffer_reserve(out, HEADER_ROOM)):
        return NO_MEMORY
    put_tag(out, field)
    # One byte is left for the length, and the body moves if that is too few.
    body = out.size = start + field.tag_size + (field.kind != KIND_GROUP)
    cdef int status = write_fields(encoder, source, row)
    if status != PRESENT:
        out.size = start
        return status
    if field.kind == KIND_GROUP:
        return end_group(out, field)
    size = out.size - body
    if size >= 0x80:
        extra = varint_size(size) - 1
        if not buffer_reserve(out, extra):
            return NO_MEMORY
        memmove(out.data + body + extra, out.data + body, size)
        out.size += extra
    put_varint(out.data + body - 1, size)
    return PRESENT


cdef int write_list(Encoder* encoder, Source* source, size_t row) noexcept nogil:
    cdef Source* element = source + 1
    cdef size_t first, count, index
    cdef int status
    if unlikely(not read_bounds(&source.offsets, row, &first, &count)):
        return fail(encoder, source, BAD_OFFSETS)
    for index in range(first, first + count):
        if element.role == ROLE_RUN:
            status = write_run(encoder, element, index)
        else:
            status = write_message(encoder, element, index)
        if unlikely(status < 0):
            return status
    return PRESENT


cdef int write_fields(Encoder* encoder, Source* message, size_t row) noexcept nogil:
    """Write the fields of a message, which is present if any of them is."""
    cdef Source* source = message + 1
    cdef const Source* rival
    cdef const Field* missing = message.lacks
    cdef int status, presence = message.is_forced
    cdef const Source* after = message.after
    cdef Buffer* out = encoder.out
    cdef uint64_t bits
    cdef uint8_t* p
    while source < after:
        if source.shortcut != BY_ROLE:
            if unlikely(not buffer_reserve(out, message.room)):
                return NO_MEMORY
            p = out.data + out.size
            while source < after and source.shortcut != BY_ROLE:
                if source.valid == NULL or source.valid[row]:
                    presence = PRESENT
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
                            p = put_number(p + source.tag_size, bits)
                source += 1
            out.size = p - out.data
            continue
        if source.valid != NULL and not source.valid[row]:
            status = ABSENT
        elif source.role == ROLE_NUMBER:
            status = write_number(encoder, source, row)
        elif source.role == ROLE_RUN:
            status = write_run(encoder, source, row)
        elif source.role == ROLE_LIST:
            status = write_list(encoder, source, row)
        else:
            status = write_message(encoder, source, row)
        if unlikely(status < 0):
            return status
        presence |= status
        if unlikely(source.has_rules):
            source.is_present = status
            if source.field.required and status == ABSENT:
                missing = source.field
            rival = source.rival if status == PRESENT else NULL
            while rival != NULL:
                if rival.is_present:
                    encoder.other = rival.field
                    return fail(encoder, source, TWO_MEMBERS)
                rival = rival.rival
        source = source.after
    if unlikely(missing != NULL) and presence:
        encoder.other = missing
        return fail(encoder, message, MISSING)
    return presence


cdef void link_fields(Source* message, const Table* table) noexcept:
    """Note the rules that hold between the fields of a message. Its steps are in the table's order."""
    cdef Source* source = message + 1
    cdef Source* earlier
    cdef const Field* field
    cdef uint32_t index
    for index in range(table.field_count):
        field = &table.fields[index]
        if source == message.after or source.field != field:
            if field.required and message.lacks == NULL:
                message.lacks = field
            continue
        source.depth = message.depth + 1
        source.is_forced = table.is_map_entry
        source.keeps_zero = table.is_map_entry or field.has_presence or field.shape != SHAPE_SINGLE
        if source.role == ROLE_LIST:
            source[1].depth, source[1].is_forced, source[1].keeps_zero = source.depth, True, True
        earlier = message + 1
        while field.oneof >= 0 and earlier < source:
            if earlier.field.oneof == field.oneof:
                source.rival, earlier.has_rules = earlier, True
            earlier = earlier.after
        source.has_rules = field.required or source.rival != NULL
        source = source.after
    source = message + 1
    while source < message.after:
        if source.role == ROLE_NUMBER and not source.has_rules:
            source.shortcut = shortcut_for(source.field)
            source.tag, source.tag_size = source.field.tag, source.field.tag_size
            message.room += HEADER_ROOM
        source = source.after


cdef int shortcut_for(const Field* field) noexcept:
    if field.wire_type != WIRE_VARINT:
        return PLAIN_FIXED32 if field.width == 4 else PLAIN_FIXED64
    if field.form == FORM_INT32 and not field.is_closed_enum:
        return PLAIN_INT32
    return PLAIN_INT64 if field.form == FORM_INT64 else BY_ROLE


@cython.final
@cython.no_gc
cdef class MessageWriter(RowWriter):
    cdef Source* sources
    cdef Encoder encoder
    cdef list plan  # keeps the tables alive

    def __dealloc__(self):
        free(self.sources)

    cdef int build_sources(self, object message_type, list plan) except -1:
        cdef Py_ssize_t index
        cdef Source* source
        cdef size_t rows, width
        self.plan = plan
        self.encoder.out, self.encoder.scratch = &self.out, &self.scratch
        self.sources = <Source*>allocate(len(plan), sizeof(Source))
        self.sources.offsets.limit = self.rows
        for index in range(1, len(plan)):
            node, source = plan[index], &self.sources[index]
            source.role, source.after = node.role, self.sources + <Py_ssize_t>node.after
            rows = self.sources[<Py_ssize_t>node.level].offsets.limit
            if node.field is None:
                continue
            source.field = field_at(node.field.owner, node.field.index)
            source.valid = self.pin_rows(node.valid, 1, rows)
            width = source.field.width or 1
            if source.role == ROLE_NUMBER:
                source.values = self.pin_rows(node.values, width, rows)
            elif source.role != ROLE_MESSAGE:
                source.offsets = Offsets(<const int64_t*>self.pin_rows(node.offsets, 8, rows + 1), node.limit)
                source.values = self.pin_rows(node.values, width, node.limit)
        self.sources[1].is_forced = True
        link_fields(&self.sources[1], table_of(message_type))
        for index in range(2, len(plan)):
            if self.sources[index].role == ROLE_MESSAGE:
                link_fields(&self.sources[index], self.sources[index].field.message)
        return 0

    cdef int write_row(self, size_t row) noexcept nogil:
        return write_fields(&self.encoder, &self.sources[1], row)

    cdef object fault(self, int status, Py_ssize_t row):
        if status == TOO_LARGE:
            return EncodeError(f"the message is larger than 2 GiB, in row {row}", path=self.plan[1].place)
        cdef const Source* source = self.encoder.culprit
        place = self.plan[source - self.sources].place
        other = None if self.encoder.other == NULL else (<object>self.encoder.other.info).name
        if status == BAD_OFFSETS:
            reason = "the offsets are out of order or out of range"
        elif status == BAD_TEXT:
            reason = "invalid UTF-8"
        elif status == UNDECLARED:
            reason = f"{self.encoder.number} is not a value of {source.field.enumeration.name.text.decode('utf-8')}"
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


def write_columns(message_type, list plan not None, Py_ssize_t rows, schedule):
    cdef list writers = []
    cdef MessageWriter writer
    for start, stop in schedule.ranges:
        writer = MessageWriter.__new__(MessageWriter)
        writer.prepare(rows, start, stop)
        writer.build_sources(message_type, plan)
        writers.append(writer)
    return write_payloads(writers, rows, schedule)
