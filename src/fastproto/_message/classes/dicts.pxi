# A message as a dict of plain values. Like its inverse in values/assign.pxi, this recurses only so far.
#
# The result has no cycle, yet the collections that its growth sets off would walk it again and again, which doubles the
# time for a large graph. From Python 3.12 on, none starts in the middle of a call. Before that the collector is paused,
# under the GIL, until the call returns: hiding each container from it instead takes a fifth longer.

cdef extern from "Python.h":
    bint PyGC_Disable()
    bint PyGC_Enable()


cdef dict plain_dict(Instance* m):
    cdef dict result = {}
    cdef list waiting = [<object>m]  # then, if the message is deep, a None and the work that is left
    cdef bint is_paused = PY_VERSION_HEX < 0x030C0000 and PyGC_Disable()
    try:
        fill_dict(result, <object>m, 0, waiting)
        while len(waiting) > 2:
            values, message, depth = waiting.pop()
            if depth > DEPTH_CEILING:
                raise EncodeError(f"nested deeper than {DEPTH_CEILING} levels", path=text_of(table_in(m).name))
            fill_dict(values, message, depth, waiting)
    finally:
        if is_paused:
            PyGC_Enable()
    return result


cdef inline dict child_dict(object child, int depth, list waiting):
    cdef dict result = {}
    if likely(depth < RECURSIVE_LEVELS):
        fill_dict(result, child, depth, waiting)
    else:
        if len(waiting) == 1:  # Before a cycle can branch on and on, let the encoder find it.
            encode_message(waiting[0], True)
            waiting.append(None)
        waiting.append((result, child, depth))
    return result


cdef int fill_dict(dict result, object message, int depth, list waiting) except -1:
    cdef Instance* m = <Instance*>message
    cdef const Field* field
    cdef uint64_t slot
    with cython.critical_section(message):
        field = next_set_field(m, NULL)
        while field != NULL:
            slot = m.slots[field.slot]
            if field.default_value != NULL and not is_span(slot):
                value = <object>object_in(slot)
            else:
                value = plain_field(m, field, slot, depth, waiting)
            if value is not None:
                result[(<FieldInfo>field.info).label] = value
            field = next_set_field(m, field)
    return 0


cdef object plain_field(Instance* m, const Field* field, uint64_t slot, int depth, list waiting):
    """Return None for what is empty. What a span gives is ours alone, and is changed in place."""
    cdef Py_ssize_t index
    if is_span(slot):
        source = <object>m.source
        value = value_from_span(table_in(m), field, <PyObject*>source, slot)
    else:
        value = <object>object_in(slot)
        if field.shape == SHAPE_LIST:
            value = checked_list(field, value, 0)
        elif field.shape == SHAPE_MAP:
            value = checked_map(field, value, 0)
    if field.shape == SHAPE_SINGLE:
        return child_dict(value, depth + 1, waiting) if field.family == FAMILY_MESSAGE else value
    if field.shape == SHAPE_ARRAY:
        value = elements_of(<Array>value)
    elif field.shape == SHAPE_LIST and field.family == FAMILY_MESSAGE:
        for index in range(len(<list>value)):
            child = (<list>value)[index]
            (<list>value)[index] = child_dict(child, depth + 1, waiting)
    elif field.shape == SHAPE_MAP and field.message.fields[1].family == FAMILY_MESSAGE:
        for key, child in (<dict>value).items():
            (<dict>value)[key] = child_dict(child, depth + 2, waiting)
    return value if value else None
