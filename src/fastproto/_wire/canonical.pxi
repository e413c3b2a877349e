# The deterministic form, made from valid wire bytes alone. `==` and the text formats rest on it too.
# Its output is a stored format: it must never change.
#
# Each message lists the values that it holds, its *pieces*, on one shared stack, sorts them and writes them
# out. A piece is sorted like a map's entry, and so is kept as a `MapEntry`:
#
#   key.rank     its field's index; if it is unknown, the count of fields plus its number; or REPLACED
#   data, size   the value, without a length or an end tag
#   note         its wire type
#
# Every function that returns a `bint` returns false if memory ran out. The recursion is as deep as the input, which
# `is_valid` has held to DEPTH_CEILING. The input must not lie in the output, which can move.

cdef extern from *:
    const uint64_t REPLACED "UINT64_MAX"  # A oneof's member that another came after. It sorts last.

cdef struct Canon:
    Builder builder
    Buffer stack
    bint keeps_unknown
    bint lacks_required


cdef inline MapEntry* piece_at(Canon* canon, size_t index) noexcept nogil:
    """The stack moves when it grows, so pieces are held by index across a call that can push."""
    return <MapEntry*>canon.stack.data + index


cdef inline size_t piece_count(Canon* canon) noexcept nogil:
    return canon.stack.size // sizeof(MapEntry)


cdef inline bint push_piece(Canon* canon, uint64_t rank, uint32_t wire_type, Span value) noexcept nogil:
    if not buffer_reserve(&canon.stack, sizeof(MapEntry)):
        return False
    cdef MapEntry* top = <MapEntry*>(canon.stack.data + canon.stack.size)
    top[0] = MapEntry(MapKey(rank, NULL), value.data, value.size, wire_type)
    canon.stack.size += sizeof(MapEntry)
    return True


cdef bint push_undeclared(Canon* canon, const Field* field, uint64_t rank, Span run) noexcept nogil:
    """List, as unknown fields, the packed numbers that a closed enum lacks."""
    cdef const uint8_t* p = run.data
    cdef const uint8_t* start
    cdef uint64_t raw
    while p < run.data + run.size:
        start, p = p, take_varint(p, &raw)
        if is_undeclared(field, raw) and not push_piece(canon, rank, WIRE_VARINT, Span(start, p - start)):
            return False
    return True


cdef bint push_fields(Canon* canon, const Table* table, const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef uint64_t tag, unknown_rank
    cdef const Field* field
    cdef Span value
    while p < end:
        p = take_field(p, &tag, &value)
        field = resolve_field(table, tag, &value)
        unknown_rank = table.field_count + (tag >> 3)
        if not push_piece(canon, unknown_rank if field == NULL else field.index, tag & 7, value):
            return False
        if field != NULL and unlikely(field.is_closed_enum) and tag & 7 == WIRE_LENGTH:
            if not push_undeclared(canon, field, unknown_rank, value):
                return False
    return True


cdef bint mark_replaced_members(Canon* canon, const Table* table, size_t first) noexcept nogil:
    """Of each oneof, keep the pieces since the last change of member. They are still in the order of the input."""
    cdef size_t index = piece_count(canon)
    cdef MapKey* key
    cdef int32_t oneof
    cdef uint64_t* winners  # Going backwards: 0, then the last member's index + 1, then REPLACED from the change on.
    if not buffer_reserve(&canon.stack, table.oneof_count * sizeof(uint64_t)):
        return False
    winners = <uint64_t*>piece_at(canon, index)  # in the room above the stack's top; nothing is pushed meanwhile
    memset(winners, 0, table.oneof_count * sizeof(uint64_t))
    while index > first:
        index -= 1
        key = &piece_at(canon, index).key
        oneof = table.fields[key.rank].oneof if key.rank < table.field_count else -1
        if oneof < 0:
            continue
        if winners[oneof] == 0:
            winners[oneof] = key.rank + 1
        elif winners[oneof] != key.rank + 1:
            winners[oneof] = key.rank = REPLACED
    return True


cdef bint push_message(Canon* canon, const Table* table, size_t first, size_t last) noexcept nogil:
    """List the fields of the message that the pieces from `first` up to `last` merge into, in their final order."""
    cdef size_t base = piece_count(canon), index
    cdef const MapEntry* piece
    for index in range(first, last):
        piece = piece_at(canon, index)
        if not push_fields(canon, table, piece.data, piece.data + piece.size):
            return False
    if piece_count(canon) - base > 1:
        if table.oneof_count and not mark_replaced_members(canon, table, base):
            return False
        sort_by_key(piece_at(canon, base), piece_count(canon) - base)
    return True


cdef size_t order_map(const Table* entry, MapEntry* pieces, size_t count) noexcept nogil:
    """Turn the pieces of a map into its entries, by key. Returns how many there are."""
    cdef size_t index
    if count == 1:
        return 1
    for index in range(count):
        take_key(entry, Span(pieces[index].data, pieces[index].size), &pieces[index].key)
    return sort_entries(pieces, count)


cdef bint emit_unknown(Buffer* out, uint32_t number, const MapEntry* piece) noexcept nogil:
    """A group keeps its order, and only has its varints shortened."""
    cdef const uint8_t* p = piece.data
    cdef uint64_t tag = <uint64_t>number << 3 | piece.note, raw
    cdef size_t open_groups = 0
    cdef bint written
    cdef Span value
    if piece.note == WIRE_LENGTH:
        return add_span(out, number, Span(p, piece.size))
    while True:
        if tag & 7 == WIRE_LENGTH:
            p = take_span(p, &value)
            written = add_span(out, tag >> 3, value)
        elif tag & 7 == WIRE_GROUP or tag & 7 == WIRE_END_GROUP:
            open_groups += 1 if tag & 7 == WIRE_GROUP else -1
            written = add_varint(out, tag)
        else:
            p = take_number(p, tag & 7, &raw)
            written = add_raw(out, tag, raw)
        if open_groups == 0 or not written:
            return written
        p = take_varint(p, &tag)


cdef bint emit_scalar(Buffer* out, const Field* field, const MapEntry* piece, bint even_zero) noexcept nogil:
    """A NULL piece stands for the default."""
    cdef uint64_t raw, bits = field.default_bits
    cdef Span text = Span(NULL, 0) if piece == NULL else Span(piece.data, piece.size)
    if not field.width:
        return not (text.size or even_zero) or add_span(out, field.number, text)
    if piece != NULL:
        take_number(piece.data, field.wire_type, &raw)
        bits = number_from_wire(field, raw)
    return not (bits or even_zero) or add_number(out, field, bits)


cdef bint emit_array(Builder* builder, const Field* field, const MapEntry* pieces, size_t count) noexcept nogil:
    cdef size_t guess = 0, index, body
    cdef ptrdiff_t gap = 0
    cdef uint64_t raw
    cdef const uint8_t* p
    cdef const uint8_t* end
    if field.packed:
        for index in range(count):
            guess += pieces[index].size
        gap = open_field(builder, field, guess)
        if gap < 0:
            return False
    body = builder.out.size
    for index in range(count):
        p, end = pieces[index].data, pieces[index].data + pieces[index].size
        if field.packed and field.wire_type != WIRE_VARINT:
            if not buffer_append(&builder.out, p, end - p):
                return False
            continue
        while p < end:
            p = take_number(p, field.wire_type, &raw)
            if not is_undeclared(field, raw) and not add_number(&builder.out, field, number_from_wire(field, raw)):
                return False
    if field.packed and builder.out.size == body:
        drop_field(builder, field, gap)
        return True
    return not field.packed or close_length(builder, gap)


cdef bint emit_child(Canon* canon, const Field* field, size_t first, size_t last) noexcept nogil:
    """Write the one message that the pieces from `first` up to `last` merge into."""
    cdef ptrdiff_t opened = open_field(&canon.builder, field, piece_at(canon, first).size if first < last else 0)
    if opened < 0:
        return False
    return emit_message(canon, field.message, first, last) and close_field(&canon.builder, field, opened)


cdef inline bint emit_field(
    Canon* canon, const Table* table, const Field* field, size_t first, size_t last
) noexcept nogil:
    """Only the key and the value of a map's entry are written with no piece."""
    cdef Buffer* out = &canon.builder.out
    cdef size_t index
    if field.shape == SHAPE_ARRAY:
        return emit_array(&canon.builder, field, piece_at(canon, first), last - first)
    if field.shape == SHAPE_SINGLE:
        if field.family == FAMILY_MESSAGE:
            return emit_child(canon, field, first, last)
        return emit_scalar(out, field, piece_at(canon, last - 1) if first < last else NULL, keeps_zero(table, field))
    if field.shape == SHAPE_MAP:
        last = first + order_map(field.message, piece_at(canon, first), last - first)
    for index in range(first, last):
        if field.family == FAMILY_MESSAGE:
            if not emit_child(canon, field, index, index + 1):
                return False
        elif not emit_scalar(out, field, piece_at(canon, index), True):
            return False
    return True


cdef bint emit_message(Canon* canon, const Table* table, size_t first, size_t last) noexcept nogil:
    cdef size_t base = piece_count(canon), top
    cdef uint64_t rank, unseen = 0  # the index of the first field that has not been passed
    if not push_message(canon, table, first, last):
        return False
    first, top = base, piece_count(canon)
    while True:
        rank = piece_at(canon, first).key.rank if first < top else REPLACED
        while (table.has_required or table.is_map_entry) and unseen < min(rank, table.field_count):
            canon.lacks_required |= table.fields[unseen].required
            if table.is_map_entry and not emit_field(canon, table, &table.fields[unseen], first, first):
                return False
            unseen += 1
        if rank == REPLACED:
            break
        last = first + 1
        if rank < table.field_count:
            while last < top and piece_at(canon, last).key.rank == rank:
                last += 1
            if not emit_field(canon, table, &table.fields[rank], first, last):
                return False
            unseen = rank + 1
        elif canon.keeps_unknown:
            if not emit_unknown(&canon.builder.out, rank - table.field_count, piece_at(canon, first)):
                return False
        first = last
    canon.stack.size = base * sizeof(MapEntry)
    return True


cdef int emit_top(const Table* table, Span message, Buffer* out, bint keeps_unknown) noexcept nogil:
    cdef Canon canon
    cdef size_t start = out.size
    if keeps_unknown and buffer_append(out, message.data, message.size) and tidy(table, out.data + start, message.size):
        return 0
    out.size = start
    builder_init(&canon.builder)
    buffer_init(&canon.stack)
    canon.builder.out, canon.keeps_unknown, canon.lacks_required = out[0], keeps_unknown, False
    cdef bint done = (
        buffer_reserve(&canon.builder.out, message.size)
        and push_piece(&canon, 0, WIRE_LENGTH, message)
        and emit_message(&canon, table, 0, 1)
    )
    out[0] = canon.builder.out
    buffer_free(&canon.builder.gaps)
    buffer_free(&canon.stack)
    return canon.lacks_required if done else -1


cdef int canonicalize(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil:
    return emit_top(table, Span(data, size), out, True)


cdef int canonicalize_known(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil:
    return emit_top(table, Span(data, size), out, False)
