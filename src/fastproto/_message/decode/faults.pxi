# Turning a failed scan into an error that names the cause and the place.

cdef enum:
    SIGNATURE_SIZE = 512  # what `looks_like` needs of an input

cdef dict BLANK_ERROR = {name: value for name, value in vars(DecodeError("")).items() if name != "reason"}


cdef const uint8_t* body_of(const Frame* frame) noexcept:
    """Where the message below `frame` starts."""
    cdef uint64_t raw
    cdef Item item
    cdef const uint8_t* p = take_varint(frame.field, &raw)
    if frame.group == IN_ITEM:
        take_item(frame.table, p, &item)
        return item.message.data
    return p if frame.group else take_varint(p, &raw)


cdef Py_ssize_t count_tags(const uint8_t* p, const uint8_t* end, uint64_t wanted, Span* last) noexcept:
    cdef Py_ssize_t count = 0
    cdef uint64_t tag
    cdef Span value
    while p < end:
        p = take_field(p, &tag, &value)
        if tag == wanted:
            count, last[0] = count + 1, value
    return count


cdef list steps_to_fault(const Scan* scan, const uint8_t* body):
    """At each level the bytes before the faulty field are valid, so they can be read."""
    cdef list steps = []
    cdef const Table* table
    cdef const Field* field
    cdef const Field* key_field
    cdef const uint8_t* start
    cdef Span value
    cdef uint64_t tag
    cdef Item item
    cdef int level
    for level in range(scan.depth + 1):
        table = scan.frames[level].table if level < scan.depth else scan.table
        start = scan.frames[level].field if level < scan.depth else scan.field
        if level == scan.depth and scan.position == start and read_prefix(start, scan.end, &tag) == NULL:
            break
        take_varint(start, &tag)
        if tag < 8 or tag > 0xFFFFFFFFU or tag & 7 == WIRE_END_GROUP or tag & 7 > WIRE_FIXED32:
            break
        field = find_field(table, tag >> 3)
        if level < scan.depth and scan.frames[level].group == IN_ITEM:
            take_item(table, take_varint(start, &tag), &item)
            field = item.field
        key_field = table.fields
        if field == NULL:
            steps.append(f".<field {tag >> 3}>")
        elif steps and table.is_map_entry and field.index == 1 and count_tags(body, start, key_field.tag, &value):
            steps[-1] = steps[-1].rpartition("[")[0] + key_step(adopt(new_scalar(key_field, value)))
        elif field.shape == SHAPE_LIST or field.shape == SHAPE_MAP:
            steps.append(f".{label_of(field)}[{count_tags(body, start, tag, &value)}]")
        else:
            steps.append(f".{label_of(field)}")
        if level < scan.depth:
            body = body_of(&scan.frames[level])
    return steps


cdef str varint_problem(str what, const uint8_t* p, const uint8_t* end, int longest):
    if end - p < longest:
        return f"the input ends inside a {what}"
    return f"a {what} is longer than {longest} bytes"


cdef str truncation(uint64_t length, size_t remaining):
    return f"truncated: the length {length} is more than the {remaining} bytes that remain"


cdef str reason_for(Problem problem, Scan* scan, int max_depth):
    """For packed varints this also moves `scan.position` to the faulty one."""
    cdef const uint8_t* p = scan.position
    cdef const uint8_t* after
    cdef uint64_t value, tag
    if problem == BAD_TAG:
        if read_prefix(p, scan.end, &value) != NULL:
            return f"the field number {value >> 3} is too large"
        return varint_problem("tag", p, scan.end, 5)
    if problem == BAD_FIELD_NUMBER:
        return "a field has the number 0"
    if problem == BAD_WIRE_TYPE:
        return f"there is no wire type {p[0] & 7}"
    if problem == BAD_VARINT:
        return varint_problem("varint", p, scan.end, MAX_VARINT_SIZE)
    if problem == BAD_LENGTH:
        after = read_prefix(p, scan.end, &value)
        if after == NULL:
            return varint_problem("length", p, scan.end, 5)
        return truncation(value, scan.end - after)
    if problem == BAD_FIXED:
        return "the input ends inside a fixed-width value"
    if problem == BAD_UTF8:
        return "invalid UTF-8"
    if problem == BAD_PACKED_VARINTS:
        take_varint(take_varint(scan.field, &tag), &value)
        scan.position = first_bad_varint(p, p + value)
        return varint_problem("packed varint", scan.position, p + value, MAX_VARINT_SIZE)
    if problem == BAD_PACKED_SIZE:
        take_varint(p, &value)
        return f"the packed length {value} is not a whole number of values"
    if problem == STRAY_END_GROUP:
        return "an end-group tag matches no open group"
    if problem == UNCLOSED_GROUP:
        return "the input ends inside a group"
    advice = f"; raise max_depth (up to {DEPTH_CEILING}) to read it" if max_depth < DEPTH_CEILING else ""
    return f"nested deeper than max_depth={max_depth}{advice}"


cdef const uint8_t* first_bad_varint(const uint8_t* p, const uint8_t* end) noexcept:
    cdef const uint8_t* after = p
    cdef uint64_t unused
    while after != NULL:
        p = after
        after = read_varint(p, end, &unused)
    return p


cdef object too_large_error(const Table* table, uint64_t size):
    return DecodeError(f"{size} bytes are more than the limit of 2 GiB a message", path=text_of(table.name), offset=0)


cdef object decode_error(const Table* table, const uint8_t* data, size_t size, int max_depth):
    cdef Scan scan
    cdef Problem problem = scan_message(table, data, size, max_depth, &scan)
    keep_own_frame()
    if problem == TOO_LARGE:
        return too_large_error(table, size)
    if problem == NO_PROBLEM:
        return DecodeError("the input changed while it was read", path=text_of(table.name), offset=0)
    path = joined_path(table, steps_to_fault(&scan, data))
    error = new_exception(DecodeError, (reason_for(problem, &scan, max_depth),))
    cdef dict attributes = BLANK_ERROR.copy()
    attributes["path"], attributes["offset"] = path, scan.position - data
    # A length in a prefix, which starts with a zero, is compared with that of the whole input.
    attributes["_input"] = bytes_from(data, min(size, SIGNATURE_SIZE) if data[0] else size)
    error.__dict__ = attributes
    if not data[0] and size > SIGNATURE_SIZE:
        error.reason = error.reason  # To read it lets go of the copy.
    return error
