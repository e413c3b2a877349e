# The deterministic form, made from wire bytes alone. `==` and the text formats rest on it too.
# Its output is a stored format: it must never change.
#
# Each level lists its fields as records on one shared stack, sorts them, and writes them out.

cdef struct Record:
    uint64_t order  # a field's index, or the field count plus the number if it is unknown; then a map key
    const uint8_t* data  # the value, after any length; a later arrival has a higher address
    const uint8_t* key  # a string key, whose size is in `order`
    uint32_t size
    uint32_t wire_type

cdef struct Canon:
    Buffer* out
    Buffer stack
    bint lacks_required

ctypedef int (*Comparison)(const void*, const void*) noexcept nogil

cdef enum:
    DROPPED = -1  # Record.order of a oneof member that a later one replaced.
    TAG_AND_NUMBER = 16  # room for both


cdef inline Record* records_of(Canon* canon) noexcept nogil:
    """The stack moves when it grows."""
    return <Record*>canon.stack.data


cdef inline size_t record_count(Canon* canon) noexcept nogil:
    return canon.stack.size // sizeof(Record)


cdef inline bint push_record(
    Canon* canon, uint64_t order, uint32_t wire_type, const uint8_t* data, size_t size
) noexcept nogil:
    if not buffer_reserve(&canon.stack, sizeof(Record)):
        return False
    (<Record*>(canon.stack.data + canon.stack.size))[0] = Record(order, data, NULL, size, wire_type)
    canon.stack.size += sizeof(Record)
    return True


cdef int compare_orders(const void* left, const void* right) noexcept nogil:
    cdef const Record* a = <const Record*>left
    cdef const Record* b = <const Record*>right
    if a.order != b.order:
        return -1 if a.order < b.order else 1
    return (a.data > b.data) - (a.data < b.data)


cdef int compare_string_keys(const void* left, const void* right) noexcept nogil:
    cdef const Record* a = <const Record*>left
    cdef const Record* b = <const Record*>right
    cdef int order = memcmp(a.key, b.key, min(a.order, b.order))
    return order if order else compare_orders(a, b)


cdef inline void sort_records(Record* records, size_t count, Comparison compare) noexcept nogil:
    cdef size_t done, place
    cdef Record moved
    for done in range(1, count):
        if compare(&records[done - 1], &records[done]) <= 0:
            continue
        if count > 16:
            qsort(records, count, sizeof(Record), compare)
            return
        moved, place = records[done], done
        while place and compare(&records[place - 1], &moved) > 0:
            records[place] = records[place - 1]
            place -= 1
        records[place] = moved


cdef bint list_undeclared(
    Canon* canon, const Field* field, uint64_t order, const uint8_t* p, size_t size
) noexcept nogil:
    """List the packed numbers that a closed enum lacks."""
    cdef const uint8_t* end = p + size
    cdef const uint8_t* start
    cdef uint64_t raw
    while p < end:
        start, p = p, take_varint(p, &raw)
        if is_undeclared(field, raw) and not push_record(canon, order, WIRE_VARINT, start, p - start):
            return False
    return True


cdef bint list_fields(Canon* canon, const Table* table, const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef uint64_t tag, raw, order
    cdef uint32_t wire_type
    cdef const uint8_t* data
    cdef const Field* field
    cdef size_t size
    cdef Item item
    while p < end:
        data = take_varint(p, &tag)
        wire_type = tag & 7
        if wire_type == WIRE_LENGTH:
            data = take_varint(data, &raw)
            p = data + raw
        elif wire_type == WIRE_END_GROUP:  # The last thing in a group's record.
            break
        else:
            p = take_value(data, wire_type)
        size = p - data
        order = table.field_count + (tag >> 3)
        field = find_field(table, tag >> 3)
        if field == NULL or not field.wire_types >> wire_type & 1:
            if table.is_message_set and tag == ITEM_START_TAG:
                take_item(table, data, &item)
                if item.field != NULL:
                    order, wire_type, data, size = item.field.index, WIRE_LENGTH, item.data, item.size
        elif field.is_closed_enum and wire_type == WIRE_VARINT:
            take_varint(data, &raw)
            if not is_undeclared(field, raw):
                order = field.index
        elif field.shape != SHAPE_MAP or is_plain_entry(field.message, data, p):
            if field.is_closed_enum and not list_undeclared(canon, field, order, data, size):
                return False
            order = field.index
        if not push_record(canon, order, wire_type, data, size):
            return False
    return True


cdef bint drop_replaced_members(Canon* canon, const Table* table, size_t first) noexcept nogil:
    """Of each oneof, keep what arrived after the last change of member."""
    cdef size_t index = record_count(canon)
    cdef Record* record
    cdef int32_t oneof
    cdef uint64_t* winners  # index + 1; 0 before any is seen; DROPPED once another was seen
    if not buffer_reserve(&canon.stack, table.oneof_count * sizeof(uint64_t)):
        return False
    winners = <uint64_t*>(canon.stack.data + canon.stack.size)
    memset(winners, 0, table.oneof_count * sizeof(uint64_t))
    while index > first:
        index -= 1
        record = &records_of(canon)[index]
        oneof = table.fields[record.order].oneof if record.order < table.field_count else -1
        if oneof < 0:
            continue
        if winners[oneof] == 0:
            winners[oneof] = record.order + 1
        elif winners[oneof] != record.order + 1:
            winners[oneof] = record.order = <uint64_t>DROPPED
    return True


cdef inline bint emit_number(Buffer* out, uint64_t tag, uint32_t wire_type, uint64_t raw) noexcept nogil:
    """Write a tag, unless it is 0, and a varint or fixed value."""
    if not buffer_reserve(out, TAG_AND_NUMBER):
        return False
    cdef uint8_t* p = out.data + out.size
    if tag:
        p = put_varint(p, tag)
    if wire_type == WIRE_VARINT:
        p = put_varint(p, raw)
    else:
        store64(p, raw)
        p += 4 if wire_type == WIRE_FIXED32 else 8
    out.size = p - out.data
    return True


cdef inline bint emit_varint(Buffer* out, uint64_t value) noexcept nogil:
    return emit_number(out, 0, WIRE_VARINT, value)


cdef bint emit_bytes(Buffer* out, uint32_t number, const uint8_t* data, size_t size) noexcept nogil:
    return emit_number(out, number << 3 | WIRE_LENGTH, WIRE_VARINT, size) and buffer_append(out, data, size)


cdef inline bint close_length(Buffer* out, size_t body, size_t guess) noexcept nogil:
    """Put the true length before `body`, where `guess` was written. The body seldom has to move."""
    cdef size_t size = out.size - body, room = varint_size(guess), needed = varint_size(size)
    if needed != room:
        if not buffer_reserve(out, MAX_VARINT_SIZE):
            return False
        memmove(out.data + body - room + needed, out.data + body, size)
        out.size = body - room + needed + size
    put_varint(out.data + body - room, size)
    return True


cdef bint emit_unknown(Buffer* out, uint32_t number, const Record* record) noexcept nogil:
    """A group keeps its order, and only has its varints shortened."""
    cdef const uint8_t* p = record.data
    cdef const uint8_t* end = p + record.size
    cdef uint64_t tag = number << 3 | record.wire_type, raw
    cdef bint written
    if record.wire_type == WIRE_LENGTH:
        return emit_bytes(out, number, p, record.size)
    while True:
        if tag & 7 == WIRE_LENGTH:
            p = take_varint(p, &raw)
            written = emit_bytes(out, tag >> 3, p, raw)
            p += raw
        elif tag & 7 == WIRE_GROUP or tag & 7 == WIRE_END_GROUP:
            written = emit_varint(out, tag)
        else:
            p = take_number(p, tag & 7, &raw)
            written = emit_number(out, tag, tag & 7, raw)
        if p == end or not written:
            return written
        p = take_varint(p, &tag)


cdef bint emit_scalar(Buffer* out, const Field* field, const Record* record, bint even_zero) noexcept nogil:
    """A NULL record stands for the default."""
    cdef uint64_t raw, bits = field.default_bits
    if not field.width:
        if record == NULL or record.size == 0:
            return emit_bytes(out, field.number, NULL, 0) if even_zero else True
        return emit_bytes(out, field.number, record.data, record.size)
    if record != NULL:
        take_number(record.data, field.wire_type, &raw)
        bits = bits_of_wire(field, raw)
    if bits == 0 and not even_zero:
        return True
    return emit_number(out, field.number << 3 | field.wire_type, field.wire_type, wire_of_bits(field, bits))


cdef bint emit_array(Buffer* out, const Field* field, const Record* records, size_t count) noexcept nogil:
    cdef size_t start = out.size, body, guess = 0, index
    cdef uint64_t raw, tag = 0 if field.packed else field.number << 3 | field.wire_type
    cdef const uint8_t* p
    cdef const uint8_t* end
    for index in range(count):
        guess += records[index].size
    if field.packed and not emit_number(out, field.number << 3 | WIRE_LENGTH, WIRE_VARINT, guess):
        return False
    body = out.size
    for index in range(count):
        p = records[index].data
        end = p + records[index].size
        if field.packed and field.wire_type != WIRE_VARINT:
            if not buffer_append(out, p, end - p):
                return False
            continue
        while p < end:
            p = take_number(p, field.wire_type, &raw)
            if not is_undeclared(field, raw) and not emit_number(
                out, tag, field.wire_type, wire_of_bits(field, bits_of_wire(field, raw))
            ):
                return False
    if out.size == body:
        out.size = start
        return True
    return close_length(out, body, guess) if field.packed else True


cdef size_t order_entries(const Field* key_field, Record* entries, size_t count) noexcept nogil:
    """Sort map entries by key and move the last of each key to the front. Returns how many there are."""
    cdef size_t index, kept = 0
    cdef Record* entry
    cdef const uint8_t* p
    cdef uint64_t tag, raw
    for index in range(count):
        entry = &entries[index]
        p = entry.key = entry.data
        entry.order = 0
        while p < entry.data + entry.size:
            p = take_varint(p, &tag)
            if tag >> 3 == 1 and key_field.width:
                take_number(p, tag & 7, &raw)
                entry.order = bits_of_wire(key_field, raw)
            elif tag >> 3 == 1:
                entry.key = take_varint(p, &entry.order)
            p = take_value(p, tag & 7)
        if key_field.family == FAMILY_SIGNED:
            entry.order ^= 1ULL << 63
    if key_field.width:
        sort_records(entries, count, compare_orders)
    else:
        sort_records(entries, count, compare_string_keys)
    for index in range(count):
        entry = &entries[index]
        if (
            index + 1 == count
            or entry.order != entry[1].order
            or (not key_field.width and memcmp(entry.key, entry[1].key, entry.order) != 0)
        ):
            entries[kept] = entry[0]
            kept += 1
    return kept


cdef bint emit_child(Canon* canon, const Field* field, size_t first, size_t last) noexcept nogil:
    """Write the one message that the records from `first` up to `last` merge into."""
    cdef Buffer* out = canon.out
    cdef size_t guess = records_of(canon)[first].size if first < last else 0, body
    cdef uint64_t tag = field.number << 3 | field.wire_type
    if field.kind == KIND_GROUP:
        return emit_varint(out, tag) and emit_message(canon, field.message, first, last) and emit_varint(out, tag + 1)
    if field.is_item:
        if not (emit_varint(out, ITEM_START_TAG) and emit_number(out, ITEM_TYPE_TAG, WIRE_VARINT, field.number)):
            return False
        tag = ITEM_MESSAGE_TAG
    if not emit_number(out, tag, WIRE_VARINT, guess):
        return False
    body = out.size
    if not (emit_message(canon, field.message, first, last) and close_length(out, body, guess)):
        return False
    return emit_varint(out, ITEM_END_TAG) if field.is_item else True


cdef inline bint emit_field(Canon* canon, const Field* field, size_t first, size_t last, bint in_entry) noexcept nogil:
    cdef size_t index
    if field.shape == SHAPE_ARRAY:
        return emit_array(canon.out, field, records_of(canon) + first, last - first)
    if field.shape == SHAPE_SINGLE:
        if field.family == FAMILY_MESSAGE:
            return emit_child(canon, field, first, last)
        return emit_scalar(
            canon.out, field, records_of(canon) + last - 1 if first < last else NULL, in_entry or field.has_presence
        )
    if field.shape == SHAPE_MAP:
        last = first + order_entries(field.message.fields, records_of(canon) + first, last - first)
    for index in range(first, last):
        if field.family == FAMILY_MESSAGE:
            if not emit_child(canon, field, index, index + 1):
                return False
        elif not emit_scalar(canon.out, field, records_of(canon) + index, True):
            return False
    return True


cdef bint list_message(Canon* canon, const Table* table, size_t first, size_t last) noexcept nogil:
    """Push the fields of the pieces from `first` up to `last`, in their final order."""
    cdef size_t base = record_count(canon), index
    cdef Record* piece
    for index in range(first, last):
        piece = &records_of(canon)[index]
        if not list_fields(canon, table, piece.data, piece.data + piece.size):
            return False
    if record_count(canon) - base > 1:
        if table.oneof_count and not drop_replaced_members(canon, table, base):
            return False
        sort_records(records_of(canon) + base, record_count(canon) - base, compare_orders)
    return True


cdef bint emit_message(Canon* canon, const Table* table, size_t first, size_t last) noexcept nogil:
    cdef size_t base = record_count(canon), top
    cdef uint64_t order, unseen = 0
    if not list_message(canon, table, first, last):
        return False
    first, top = base, record_count(canon)
    while True:
        order = records_of(canon)[first].order if first < top else <uint64_t>DROPPED
        while (table.has_required or table.is_map_entry) and unseen < min(order, table.field_count):
            canon.lacks_required |= table.fields[unseen].required
            if table.is_map_entry and not emit_field(canon, &table.fields[unseen], first, first, True):
                return False
            unseen += 1
        if order == <uint64_t>DROPPED:
            break
        last = first + 1
        if order < table.field_count:
            while last < top and records_of(canon)[last].order == order:
                last += 1
            if not emit_field(canon, &table.fields[order], first, last, table.is_map_entry):
                return False
            unseen = order + 1
        elif not emit_unknown(canon.out, order - table.field_count, records_of(canon) + first):
            return False
        first = last
    canon.stack.size = base * sizeof(Record)
    return True


cdef int canonicalize(const Table* table, const uint8_t* data, size_t size, Buffer* out) noexcept nogil:
    cdef Canon canon
    canon.out, canon.lacks_required = out, False
    buffer_init(&canon.stack)
    cdef bint done = (
        buffer_reserve(out, size)
        and push_record(&canon, 0, WIRE_LENGTH, data, size)
        and emit_message(&canon, table, 0, 1)
    )
    buffer_free(&canon.stack)
    return canon.lacks_required if done else -1
