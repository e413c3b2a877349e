# The one pass that checks input. It allocates nothing and needs no GIL; all later reads trust it.

cdef enum Problem:
    NO_PROBLEM
    BAD_TAG
    BAD_FIELD_NUMBER
    BAD_WIRE_TYPE
    BAD_VARINT
    BAD_LENGTH
    BAD_FIXED
    BAD_UTF8
    BAD_PACKED_VARINTS
    BAD_PACKED_SIZE
    STRAY_END_GROUP
    UNCLOSED_GROUP
    TOO_DEEP
    TOO_LARGE

cdef enum:
    ITEM_NUMBER = 1  # A MessageSet is `repeated group Item = 1 { type_id = 2; message = 3; }`.
    ITEM_START_TAG = 0x0B
    ITEM_END_TAG = 0x0C
    ITEM_TYPE_TAG = 0x10
    ITEM_MESSAGE_TAG = 0x1A
    IN_ITEM = 0x7FFFFFFF  # Frame.group for the message inside an item.

cdef struct Frame:  # A message that the pass has gone down from.
    const Table* table
    const uint8_t* end
    const uint8_t* field  # the tag that led down
    uint32_t group  # the number of that field if it is a group, else 0

cdef struct Scan:
    int deepest  # no level was deeper than this
    int depth  # The rest describes a fault.
    const Table* table
    const uint8_t* field
    const uint8_t* position
    const uint8_t* end
    Frame frames[DEPTH_CEILING + 1]

cdef struct Item:
    const Field* field  # NULL unless the item holds an extension that the table has
    const uint8_t* data
    size_t size

cdef Table NO_FIELDS  # What unknown groups are read with.


cdef inline const uint8_t* read_short_varint(const uint8_t* p, const uint8_t* end, uint64_t* value) noexcept nogil:
    """Read a tag or a length, which have at most five bytes."""
    if likely(end - p >= 2 and p[0] >= 0x80 and p[1] < 0x80):
        value[0] = (p[0] & 0x7F) | p[1] << 7
        return p + 2
    return read_varint(p, p + 5 if end - p > 5 else end, value)


cdef inline const uint8_t* skip_varint(const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef uint64_t stops
    if likely(end - p >= 8):
        stops = ~load64(p) & 0x8080808080808080ULL
        if likely(stops != 0):
            return p + (lowest_bit(stops) >> 3) + 1
    return read_varint(p, end, &stops)


cdef const uint8_t* take_item(const Table* table, const uint8_t* p, Item* item) noexcept nogil:
    """Read a well-formed MessageSet item from after its start tag. Its first type and message count."""
    cdef uint64_t tag, type_id = 0, size = 0
    cdef bint has_type = False
    item.data = NULL
    while True:
        p = take_varint(p, &tag)
        if tag == ITEM_END_TAG:
            break
        if tag == ITEM_TYPE_TAG and not has_type:
            has_type = True
            take_varint(p, &type_id)
        elif tag == ITEM_MESSAGE_TAG and item.data == NULL:
            item.data = take_varint(p, &size)
        p = take_value(p, tag & 7)
    item.size = size
    item.field = find_field(table, <uint32_t>type_id) if item.data != NULL else NULL
    return p


cdef Problem scan_message(
    const Table* table, const uint8_t* p, size_t size, int max_depth, Scan* scan
) noexcept nogil:
    cdef const uint8_t* end = p + size
    cdef const uint8_t* field = p
    cdef const uint8_t* at = p
    cdef const Field* known
    cdef Frame* top = scan.frames
    cdef Frame* limit = top + min(max_depth, <int>DEFAULT_DEPTH)
    cdef uint64_t tag, length, wide
    cdef uint32_t group
    cdef size_t check
    cdef Problem problem = TOO_LARGE
    cdef Item item
    while size <= MAX_MESSAGE_SIZE:
        if p == end:
            if top == scan.frames:
                scan.deepest = limit - top
                return NO_PROBLEM
            top -= 1
            table, end = top.table, top.end
            if unlikely(top.group != 0):
                if top.group != IN_ITEM:
                    field, at, problem = top.field, p, UNCLOSED_GROUP
                    break
                p = take_value(take_varint(top.field, &wide), WIRE_GROUP)
            continue

        field = p
        tag = p[0]
        p += 1
        if unlikely(tag >= 0x80):
            p = read_short_varint(field, end, &wide)
            tag = wide
            if p == NULL or tag > 0xFFFFFFFFU:
                at, problem = field, BAD_TAG
                break
        if unlikely(tag < 8):
            at, problem = field, BAD_FIELD_NUMBER
            break

        at = p
        if tag & 7 == WIRE_LENGTH:
            if likely(p != end and p[0] < 0x80):
                length = p[0]
                p += 1
            else:
                p = read_short_varint(p, end, &wide)
                length = wide
            if unlikely(p == NULL or length > <size_t>(end - p)):
                problem = BAD_LENGTH
                break
            if likely(tag >> 3 < table.dense_count):
                check = table.checks[tag >> 3]
            else:
                check = check_for(find_field(table, tag >> 3))
            if check > CHECK_FIXED64:
                if likely(top != limit):
                    top[0] = Frame(table, end, field, 0)
                    top += 1
                    table, end = <const Table*>check, p + length
                    continue
                group = 0
            else:
                if check == CHECK_UTF8:
                    if unlikely(not is_ascii(p, length)) and valid_utf8_prefix(p, length) != length:
                        at, problem = p + valid_utf8_prefix(p, length), BAD_UTF8
                        break
                elif check == CHECK_VARINTS:
                    # Ten bytes or fewer cannot hold an over-long varint that ends.
                    if (length and p[length - 1] >= 0x80) or (length > 10 and KERNEL.count(p, length) < 0):
                        at, problem = p, BAD_PACKED_VARINTS
                        break
                elif check != CHECK_NOTHING and length & (3 if check == CHECK_FIXED32 else 7):
                    problem = BAD_PACKED_SIZE
                    break
                p += length
                continue
        elif tag & 7 == WIRE_VARINT:
            if likely(p != end and p[0] < 0x80):
                p += 1
                continue
            p = skip_varint(p, end)
            if unlikely(p == NULL):
                problem = BAD_VARINT
                break
            continue
        elif tag & 3 == 1:  # fixed32 or fixed64
            length = 8 - (tag & 4)
            if unlikely(length > <size_t>(end - p)):
                problem = BAD_FIXED
                break
            p += length
            continue
        elif tag & 7 == WIRE_GROUP:
            known = find_field(table, tag >> 3)
            check = <size_t>(known.message if known != NULL and known.kind == KIND_GROUP else &NO_FIELDS)
            length, group = end - p, tag >> 3
        elif tag & 7 == WIRE_END_GROUP:
            if top == scan.frames or top[-1].group != tag >> 3:
                at, problem = field, STRAY_END_GROUP
                break
            top -= 1
            table, end = top.table, top.end
            if not (table.is_message_set and top.group == ITEM_NUMBER):
                continue
            # Only now that the item is known to be well formed can its type be looked up.
            field = top.field
            take_item(table, take_varint(field, &wide), &item)
            if item.field == NULL:
                continue
            check, p, length, group = <size_t>item.field.message, item.data, item.size, IN_ITEM
        else:
            at, problem = field, BAD_WIRE_TYPE
            break

        # Go down the slow way: into a group or an item, or below the usual depth.
        if top == limit:
            if limit - scan.frames >= max_depth:
                at, problem = field, TOO_DEEP
                break
            limit += 1
        top[0] = Frame(table, end, field, group)
        top += 1
        table, end = <const Table*>check, p + length

    scan.depth, scan.table, scan.field, scan.position, scan.end = top - scan.frames, table, field, at, end
    return problem


cdef bint is_valid(const Table* table, const uint8_t* data, size_t size, int max_depth) noexcept nogil:
    cdef Scan scan
    return size == 0 or scan_message(table, data, size, max_depth, &scan) == NO_PROBLEM
