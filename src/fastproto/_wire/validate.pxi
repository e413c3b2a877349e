# The one pass that checks input. It allocates nothing and needs no GIL; all later reads trust it.
#
# It does not recurse. `table` and `end` are those of the message in hand, and `Scan.frames` has those of the
# messages around it. A group has no length, so it keeps its parent's `end` and must close before that.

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

cdef enum:  # What a length-delimited value must be, for `Table.checks`. Any larger value is a message's Table*.
    CHECK_NOTHING = 0
    CHECK_UTF8 = 1
    CHECK_VARINTS = 2
    CHECK_FIXED32 = 3
    CHECK_FIXED64 = 4

cdef enum:
    IN_ITEM = 0x7FFFFFFF  # Frame.group for the message inside a MessageSet's item; no field has this number.

cdef struct Frame:  # A message that the pass has gone down from.
    const Table* table
    const uint8_t* end
    const uint8_t* field  # the tag that led down
    uint32_t group  # the number of that field if it is a group, else 0

cdef struct Scan:
    int deepest  # no level was deeper than this
    int depth  # The rest describes a fault: the frames in use,
    const Table* table  # the message,
    const uint8_t* field  # the tag of the field,
    const uint8_t* position  # the first byte of what is wrong,
    const uint8_t* end  # and the message's end.
    Frame frames[DEPTH_CEILING + 1]

cdef Table NO_FIELDS  # What unknown groups are read with.
NO_FIELDS.name = Name(b"", 0)


cdef size_t check_for(const Field* field) noexcept nogil:
    if field == NULL:
        return CHECK_NOTHING
    if field.kind == KIND_MESSAGE:
        return <size_t>field.message
    if field.shape == SHAPE_ARRAY:
        if field.wire_type == WIRE_VARINT:
            return CHECK_VARINTS
        return CHECK_FIXED32 if field.width == 4 else CHECK_FIXED64
    return CHECK_UTF8 if field.checks_utf8 else CHECK_NOTHING


cdef const uint8_t* take_item_at(const Table* table, const uint8_t* tag, Item* item) noexcept nogil:
    """`take_item` from its start tag, as a call: it is rare, and inline it would take the loop's registers."""
    cdef uint64_t unused
    return take_item(table, take_varint(tag, &unused), item)


cdef Problem scan_message(
    const Table* table, const uint8_t* p, size_t size, int max_depth, Scan* scan
) noexcept nogil:
    """Needs `0 <= max_depth <= DEPTH_CEILING`, which keeps every push within `scan.frames`.

    A case that is dealt with ends in `continue`, and a fault in `break`. One that does neither goes down a level.
    """
    cdef const uint8_t* end = p + size
    cdef const uint8_t* field = p
    cdef const uint8_t* at = p
    cdef const Field* known
    cdef Frame* top = scan.frames
    cdef Frame* limit = top + min(max_depth, <int>DEFAULT_DEPTH)  # It rises on demand, which gives `deepest`.
    cdef uint64_t tag, raw
    cdef uint32_t group
    cdef size_t check
    cdef Problem problem = TOO_LARGE
    cdef Span value
    cdef Item item
    while size <= MAX_MESSAGE_SIZE:  # This never changes: it is here so that TOO_LARGE leaves like any other fault.
        if p >= end:  # They are equal, but `end` was known long ago: to go on from it waits for no length in the child.
            if top == scan.frames:
                scan.deepest = limit - top
                return NO_PROBLEM
            top -= 1
            table, p, end = top.table, end, top.end
            if unlikely(top.group != 0):
                if top.group != IN_ITEM:
                    field, at, problem = top.field, p, UNCLOSED_GROUP
                    break
                p = take_item_at(table, top.field, &item)
            continue

        field, tag, p = p, p[0], p + 1
        if unlikely(tag - 8 >= 0x80 - 8):  # It has more bytes, or the field number 0.
            p = read_tag(field, end, &tag)
            if unlikely(p == NULL or tag < 8):
                at, problem = field, BAD_TAG if p == NULL else BAD_FIELD_NUMBER
                break

        at = p
        if likely(tag & 7 == WIRE_LENGTH):
            p = read_span(p, end, &value)
            if unlikely(p == NULL):
                problem = BAD_LENGTH
                break
            if likely(tag >> 3 < LISTED_CHECKS):
                check = table.checks[tag >> 3]
            else:
                check = check_for(find_field(table, tag >> 3))
            if check > CHECK_FIXED64:  # a Table*, as nothing lives at so low an address
                if likely(top != limit):
                    top[0] = Frame(table, end, field, 0)
                    top += 1
                    table, end, p = <const Table*>check, p, value.data
                    continue
                group = 0
            else:
                if likely(check == CHECK_UTF8):
                    if unlikely(not is_utf8(value.data, value.size)):
                        at, problem = value.data + valid_utf8_prefix(value.data, value.size), BAD_UTF8
                        break
                elif check == CHECK_VARINTS:
                    if unlikely(not is_varint_run(value)):
                        at, problem = value.data, BAD_PACKED_VARINTS
                        break
                elif check != CHECK_NOTHING and value.size & (3 if check == CHECK_FIXED32 else 7):
                    problem = BAD_PACKED_SIZE
                    break
                continue
        elif tag & 7 == WIRE_VARINT:
            p = read_varint(p, end, &raw)
            if unlikely(p == NULL):
                problem = BAD_VARINT
                break
            continue
        elif tag & 3 == 1:  # WIRE_FIXED64 and WIRE_FIXED32, which differ in the bit of value 4
            if unlikely(8 - (tag & 4) > <size_t>(end - p)):
                problem = BAD_FIXED
                break
            p += 8 - (tag & 4)
            continue
        elif tag & 7 == WIRE_GROUP:
            known = known_field(table, tag)
            check, value, group = <size_t>(&NO_FIELDS if known == NULL else known.message), Span(p, end - p), tag >> 3
        elif tag & 7 == WIRE_END_GROUP:
            if top == scan.frames or top[-1].group != tag >> 3:
                at, problem = field, STRAY_END_GROUP
                break
            top -= 1
            table, end = top.table, top.end
            if not starts_item(table, <uint64_t>top.group << 3 | WIRE_GROUP):
                continue
            # Only now that the item is known to be well formed can its type be looked up.
            field = top.field
            take_item_at(table, field, &item)
            if item.field == NULL:
                continue
            check, value, group = <size_t>item.field.message, item.message, IN_ITEM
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
        table, p, end = <const Table*>check, value.data, value.data + value.size

    scan.depth, scan.table, scan.field, scan.position, scan.end = top - scan.frames, table, field, at, end
    return problem


cdef bint is_valid(const Table* table, const uint8_t* data, size_t size, int max_depth) noexcept nogil:
    cdef Scan scan
    keep_own_frame()
    return size == 0 or (max_depth >= 0 and scan_message(table, data, size, max_depth, &scan) == NO_PROBLEM)
