# A *point* is an element of a list that has only singular numbers, with tags of one byte and no rule between them.
# Writers put the fields in order, so a run of points is read by a loop that expects each in turn and looks nothing
# up. An element in any other form is left to the walk, which reads it from its start.
#
# Lists of 200 points are read 1.7 times as fast for it. test_round_trips.py holds the result to upb's.

cdef void mark_points(Step* level) noexcept:
    cdef Step* element = level + 1
    cdef Step* step
    if element.role != ROLE_MESSAGE or element.has_valid or level.field.number > MOST_LEADING:
        return
    if element.after - element - 1 != element.table.field_count:  # The walk would have to read every one again.
        return
    for step in element[1:element.after - element]:
        if step.role != ROLE_NUMBER or step.field.number > MOST_LEADING:
            return
        if step.field.index != step - element - 1 or step.field.oneof >= 0 or step.field.is_closed_enum:
            return
        step.action, step.tag = action_for(step.field, step), step.field.number << 3 | step.field.wire_type
    element.point_tag = level.field.number << 3 | WIRE_LENGTH


cdef inline bint read_point(
    const Step* element, int64_t row, const uint8_t* p, const uint8_t* end, const uint8_t* load_limit
) noexcept nogil:
    """If this fails, the row has some of the element's first fields, which the walk will store again."""
    cdef const Step* step = element
    cdef const Step* last = element.after - 1
    cdef uint64_t raw
    while p < end:
        if unlikely(step == last):
            return False
        step += 1
        if p[0] != step.tag:
            continue
        if step.action & SET_FIXED64:
            if unlikely(end - p <= 8):
                return False
            store64(step.slots + row * 8, load64(p + 1))
            p += 9
        elif step.action & SET_FIXED32:
            if unlikely(end - p <= 4):
                return False
            store32(step.slots + row * 4, load32(p + 1))
            p += 5
        else:
            p = read_small_varint(p + 1, load_limit, &raw)
            if unlikely(p == NULL or p > end):
                return False
            if step.action & SET_BOOL:
                step.slots[row] = raw != 0
            else:
                raw = number_from_wire(step.field, raw) if step.action & SET_NUMBER else raw
                store_number(step.slots + row * step.slot_size, raw, step.slot_size)
        if step.valid != NULL:
            step.valid[row] = True
    return True


cdef const uint8_t* read_points(Step* level, int64_t row, const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Add points to the list at `row`, from the length of the first. Return the end of the last, or `p` if none."""
    cdef const uint8_t* done = p
    cdef int64_t rows = level.rows, filled_rows = level.filled_rows
    cdef uint8_t tag = level[1].point_tag
    cdef size_t size
    while rows < filled_rows and p < end:
        size = p[0]
        if unlikely(size >= 0x80 or size >= <size_t>(end - p)):
            break
        if unlikely(not read_point(level + 1, rows, p + 1, p + 1 + size, end)):
            break
        done = p + 1 + size
        rows += 1
        if done == end or done[0] != tag:
            break
        p = done + 1
    length_at(level, row)[0] += rows - level.rows
    level.rows = rows
    return done
