# The writer: from a tree with rows, bound to fields, to a message for each row.

cdef enum:
    BAD_TEXT = -5
    UNDECLARED = -6
    BAD_MESSAGE = -7
    MISSING = -8
    TWO_MEMBERS = -9
    SHORTCUT_ROOM = 24  # for a tag of five bytes, then a number or a length and a short string


cdef enum:  # How the loop over a message's fields writes one. Bits, as the reader's actions are.
    BY_CALL = 0
    PLAIN_FIXED32 = 1 << 0
    PLAIN_FIXED64 = 1 << 1
    PLAIN_INT32 = 1 << 2
    PLAIN_UINT32 = 1 << 3
    PLAIN_INT64 = 1 << 4
    PLAIN_BOOL = 1 << 5
    PLAIN_STRING = 1 << 6  # if it is short
    INTO_CHILD = 1 << 7
    INTO_ELEMENTS = 1 << 8
    WITH_ZIGZAG = 1 << 9
    PLAIN_VARINT = PLAIN_INT32 | PLAIN_UINT32 | PLAIN_INT64
    PLAIN_NUMBER = PLAIN_VARINT | PLAIN_FIXED32 | PLAIN_FIXED64 | PLAIN_BOOL


cdef struct Source:  # The writer's state for a node, in preorder. A message's are in the order of their numbers.
    const uint8_t* valid
    const uint8_t* values
    Source* after  # the first source that is not below this one
    uint64_t tag
    uint32_t shortcut
    uint8_t tag_size
    uint8_t keeps_zero
    uint8_t is_required
    uint8_t role
    Claim* claim  # of its oneof, if another member has a column too
    Offsets offsets
    uint64_t text_bits  # HIGH_BITS for a string that must be UTF-8
    const Field* field

    # A message. It is inside no other of its own source, so the source is its frame while it is written.
    size_t row
    size_t stop  # the row after the last of its list
    size_t body  # where its fields start in the output
    Source* outer  # the message that holds it
    const Field* lacks  # a required field of this message that has no column
    const Source* parent
    Claim first_claim  # where `claim` points, for the first member
    int depth


cdef struct Output:
    Builder* builder
    Buffer* scratch
    size_t room  # enough for the shortcut of every source, once
    const Source* at_fault
    const Field* other  # the field that is missing, or the other member of the oneof
    int64_t number


cdef inline int fail_at(Output* output, const Source* source, int status) noexcept nogil:
    output.at_fault = source
    return status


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
    if unlikely(not buffer_reserve(out, TAG_AND_NUMBER + size + SHORT_TEXT)):
        return NO_MEMORY
    p = put_tag(out.data + out.size, field)
    if field.kind != KIND_GROUP:
        p = put_varint(p, size)
    cdef uint64_t seen = HIGH_BITS
    if size <= MEDIUM_TEXT and first + size + SHORT_TEXT <= source.offsets.limit:
        seen = copy_text(p, source.values + first, size)
    else:
        copy_bytes(p, source.values + first, size)
    out.size = p + size - out.data
    if field.family == FAMILY_MESSAGE:
        return check_message(output, source, Span(p, size))
    if seen & source.text_bits and valid_utf8_prefix(p, size) != size:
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


cdef inline uint8_t* put_short_string(uint8_t* p, const Source* source, size_t row) noexcept nogil:
    """Write a short string in ASCII with no branch on its size, or return NULL. Needs SHORTCUT_ROOM bytes."""
    cdef size_t first, size
    if unlikely(not read_bounds(&source.offsets, row, &first, &size)):
        return NULL
    if unlikely(size > SHORT_TEXT or first + SHORT_TEXT > source.offsets.limit):
        return NULL
    cdef uint8_t* text = p + source.tag_size + 1
    cdef const uint8_t* given = source.values + first
    cdef uint64_t text_bits = source.text_bits, keeps_zero = source.keeps_zero
    store64(p, source.tag | <uint64_t>size << (source.tag_size * 8))
    if unlikely(copy_short_text(text, given, size) & text_bits != 0):
        return NULL
    return text + size if size | keeps_zero else p


cdef inline uint8_t* put_small_varint(uint8_t* p, uint64_t value) noexcept nogil:
    """`put_any_varint`, in half the steps for the values of up to four bytes that most columns have."""
    if value >> 28 != 0:
        return put_any_varint(p, value)
    cdef size_t size = varint_size(value)
    cdef uint32_t word = <uint32_t>value + (<uint32_t>value & 0x0FFFC000U) * 3  # The upper 14 bits move up by two.
    word += word & 0x3F803F80U
    store32(p, word | 0x00808080U >> (32 - size * 8))
    return p + size


cdef inline uint8_t* put_plain_number(uint8_t* p, const Source* source, size_t row, uint32_t shortcut) noexcept nogil:
    """Needs SHORTCUT_ROOM bytes. The loads come first, as some CPUs hold a load until earlier stores have addresses."""
    cdef uint8_t* value = p + source.tag_size
    cdef uint64_t bits, tag = source.tag, keeps_zero = source.keeps_zero
    if shortcut & (PLAIN_INT64 | PLAIN_FIXED64):
        bits = (<const volatile uint64_t*>source.values)[row]
    elif shortcut & PLAIN_INT32:
        bits = <uint64_t>(<const volatile int32_t*>source.values)[row]
    elif shortcut & PLAIN_BOOL:
        bits = (<const volatile uint8_t*>source.values)[row] != 0
    else:
        bits = (<const volatile uint32_t*>source.values)[row]
    store64(p, tag)
    if shortcut & PLAIN_VARINT:
        if unlikely(shortcut & WITH_ZIGZAG != 0):
            bits = number_to_wire(source.field, bits)
        return put_small_varint(value, bits) if bits | keeps_zero else p
    store64(value, bits)
    value += 8 if shortcut & PLAIN_FIXED64 else 4 if shortcut & PLAIN_FIXED32 else 1
    return p + ((value - p) & -<ptrdiff_t>(bits | keeps_zero != 0))


cdef int write_runs(Output* output, const Source* source, size_t row) noexcept nogil:
    """Write repeated strings, or repeated messages that were given as bytes."""
    cdef const Source* element = source + 1
    cdef Buffer* out = &output.builder.out
    cdef size_t first, count, index
    cdef uint8_t* p
    cdef int status
    if unlikely(not read_bounds(&source.offsets, row, &first, &count)):
        return fail_at(output, source, BAD_OFFSETS)
    for index in range(first, first + count):
        if element.shortcut == PLAIN_STRING and likely(buffer_reserve(out, SHORTCUT_ROOM)):
            p = put_short_string(out.data + out.size, element, index)
            if likely(p != NULL):
                out.size = p - out.data
                continue
        status = write_run(output, element, index)
        if unlikely(status != OK):
            return status
    return OK


cdef inline uint8_t* with_room(Output* output, uint8_t* p) noexcept nogil:
    """Make `output.room` after `p`, and return where that is now, or NULL."""
    cdef Buffer* out = &output.builder.out
    out.size = p - out.data
    if unlikely(not buffer_reserve(out, output.room)):
        return NULL
    return out.data + out.size


cdef inline uint8_t* open_child(Output* output, Source* message, uint8_t* p) noexcept nogil:
    """Most children are short, so one byte is left for the length. The builder is told only if that is too few."""
    store64(p, message.tag)
    p += message.tag_size + ((message.tag & 7) == WIRE_LENGTH)
    message.body = p - output.builder.out.data
    return p


cdef uint8_t* close_long_child(Output* output, const Source* message, uint8_t* p) noexcept nogil:
    cdef Builder* builder = output.builder
    cdef size_t end = p - builder.out.data
    cdef ptrdiff_t gap = 0
    if message.field.kind != KIND_GROUP:
        builder.out.size = message.body - 1
        gap = open_length(builder, 0)
    builder.out.size = end
    if gap < 0 or not close_field(builder, message.field, gap):
        return NULL
    return with_room(output, builder.out.data + builder.out.size)


cdef int write_fields(Output* output, Source* top, size_t row) noexcept nogil:
    """Write a row of the top. There is `output.room` again after each call, and at the start of each element."""
    cdef Buffer* out = &output.builder.out
    cdef Source* message = top
    cdef Source* source = top + 1
    cdef const Source* after = top.after
    cdef size_t first, size
    cdef uint32_t shortcut
    cdef uint8_t* after_value
    cdef int status
    cdef uint8_t* p = with_room(output, out.data + out.size)
    if unlikely(p == NULL):
        return NO_MEMORY
    top.row = row
    while True:
        if source == after:
            if unlikely(message.lacks != NULL):
                output.other = message.lacks
                return fail_at(output, message, MISSING)
            if message == top:
                out.size = p - out.data
                return OK
            size = p - out.data - message.body
            if likely(size < 0x80 and (message.tag & 7) == WIRE_LENGTH):
                (p - size - 1)[0] = <uint8_t>size
            else:
                p = close_long_child(output, message, p)
                if unlikely(p == NULL):
                    return NO_MEMORY
            row += 1
            if row < message.stop:
                p = with_room(output, p)
                if unlikely(p == NULL):
                    return NO_MEMORY
                p, source, message.row = open_child(output, message, p), message + 1, row
            else:
                message = message.outer
                after, row = message.after, message.row
            continue
        if source.valid != NULL and not source.valid[row]:
            if unlikely(source.is_required):
                output.other = source.field
                return fail_at(output, message, MISSING)
            source = source.after
            continue
        if source.claim != NULL:  # No row of a message is written twice.
            if unlikely(source.claim.rows == <int64_t>row + 1):
                output.other = source.claim.field
                return fail_at(output, source, TWO_MEMBERS)
            source.claim.rows, source.claim.field = row + 1, source.field

        shortcut = source.shortcut
        if shortcut & PLAIN_STRING:
            after_value = put_short_string(p, source, row)
            if likely(after_value != NULL):
                p = after_value
                source += 1
                continue
        if shortcut & PLAIN_NUMBER:
            p = put_plain_number(p, source, row, shortcut)
        elif shortcut & INTO_CHILD:
            message, after, source.row = source, source.after, row
            p = open_child(output, message, p)
        elif shortcut & INTO_ELEMENTS:
            if unlikely(not read_bounds(&source.offsets, row, &first, &size)):
                return fail_at(output, source, BAD_OFFSETS)
            if size == 0:
                source = source.after
                continue
            source += 1
            message, after, row = source, source.after, first
            message.row, message.stop = first, first + size
            p = open_child(output, message, p)
        else:
            out.size = p - out.data
            if source.role == ROLE_LIST:
                status = write_runs(output, source, row)
            elif source.role == ROLE_RUN:
                status = write_run(output, source, row)
            else:
                status = write_cell(output, source, row)
            p, source = with_room(output, out.data + out.size), source.after
            if unlikely(status != OK or p == NULL):
                return status or NO_MEMORY
            continue
        source += 1
