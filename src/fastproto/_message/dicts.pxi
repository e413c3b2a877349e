# Messages to and from dicts of plain values.
#
# Both directions recurse only so far, since their frames are too large for a small thread's stack
# to hold one for every level up to the ceiling. What lies deeper goes through a list.

cdef enum:
    RECURSIVE_LEVELS = 32


cdef inline const Field* field_for_key(const Table* table, object name) except NULL:
    """The keys are proto names, or attribute names where those differ."""
    cdef const Field* field = lookup(table, class_of(table).by_name, name)
    if field == NULL:
        field = lookup(table, class_of(table).by_attribute, name)
    return field if field != NULL else field_named(table, name)


cdef object message_from_dict(PyObject* cls, const Table* table, object values, int depth):
    message = adopt(<PyObject*>new_instance_of(cls, table))
    for name, value in values.items():
        assign(<Instance*>message, field_for_key(table, name), <PyObject*>value, depth)
    return message


cdef object child_from_dict(const Field* field, object values, int depth):
    if depth > RECURSIVE_LEVELS:
        return deep_child_from_dict(field.message, values, depth)
    try:
        return message_from_dict(field.message.owner, field.message, values, depth)
    except (TypeError, ValueError) as error:
        if depth <= LONGEST_PATH // 2:
            move_error(error, text_of(field.message.name), info_of(field).place)
        raise


cdef object deep_child_from_dict(const Table* table, object values, int depth):
    """Copy the dicts from the top down, then turn them into messages from the bottom up."""
    cdef const Field* field
    top = [values]
    waiting, found = [(top, 0, class_of(table), depth)], []
    while waiting:
        holder, key, cls, depth = waiting.pop()
        if not isinstance(holder[key], dict):
            continue
        table = table_of(cls)
        if depth > DEPTH_CEILING:
            reason = f"the dict contains itself or is deeper than {DEPTH_CEILING} levels"
            raise ValueError(f"{text_of(table.name)}: {reason}")
        values = holder[key] = dict(holder[key])
        found.append((holder, key, cls))
        for name, value in list(values.items()):
            field = field_for_key(table, name)
            if field.shape == SHAPE_SINGLE and field.family == FAMILY_MESSAGE:
                waiting.append((values, name, class_of(field.message), depth + 1))
            elif field.shape == SHAPE_LIST and field.family == FAMILY_MESSAGE:
                items = values[name] = copied_list(field, value)
                waiting += [(items, key, class_of(field.message), depth + 1) for key in range(len(items))]
            elif field.shape == SHAPE_MAP and field.message.fields[1].family == FAMILY_MESSAGE:
                items = values[name] = dict(as_dict(field, value))
                waiting += [(items, key, class_of(field.message.fields[1].message), depth + 2) for key in items]
    for holder, key, cls in reversed(found):
        holder[key] = message_from_dict(<PyObject*>cls, table_of(cls), holder[key], 0)
    return top[0]


cdef dict plain_dict(Instance* m):
    cdef dict result = {}
    cdef list waiting = [<object>m]  # then, if the message is deep, a None and the work that is left
    cdef bint was_collecting = PyGC_Disable()  # The result has no cycle; collections would only walk it.
    try:
        fill_dict(result, m, 0, waiting)
        while len(waiting) > 2:
            values, message, depth = waiting.pop()
            if depth > DEPTH_CEILING:
                raise EncodeError(f"nested deeper than {DEPTH_CEILING} levels", path=text_of(table_in(m).name))
            fill_dict(values, <Instance*>message, depth, waiting)
    finally:
        if was_collecting:
            PyGC_Enable()
    return result


cdef inline dict child_dict(object child, int depth, list waiting):
    cdef dict result = {}
    if likely(depth < RECURSIVE_LEVELS):
        fill_dict(result, <Instance*>child, depth, waiting)
    else:
        if len(waiting) == 1:  # Before a cycle can branch on and on, let the encoder find it.
            encode_message(waiting[0], True)
            waiting.append(None)
        waiting.append((result, child, depth))
    return result


cdef int fill_dict(dict result, Instance* m, int depth, list waiting) except -1:
    cdef const Table* table = table_in(m)
    cdef const Field* field
    cdef size_t word = table.words
    cdef uint64_t pending, slot
    cdef int bit
    while word:
        word -= 1
        pending = bitmap_of(m)[word]
        while pending:
            bit = highest_bit(pending)
            pending ^= 1ULL << bit
            field, slot = field_at(table, word * 64 + bit), m.slots[word * 64 + bit]
            if field.default_value != NULL:
                value = <object>object_in(slot)
            else:
                value = plain_field(m, field, slot, depth, waiting)
            if value is not None:
                result[label_of(field)] = value
    return 0


cdef object plain_field(Instance* m, const Field* field, uint64_t slot, int depth, list waiting):
    """Return None for what is empty. What a span gives is ours alone, and is changed in place."""
    cdef Py_ssize_t index
    if slot == 0:
        return None
    if is_span(slot):
        source = <object>m.source
        value = value_from_span(field, <PyObject*>source, slot)
    else:
        value = <object>object_in(slot)
        if field.shape == SHAPE_LIST:
            value = checked_list(field, value, 0)
        elif field.shape == SHAPE_MAP:
            value = checked_map(field, value, 0)
    if field.shape == SHAPE_SINGLE:
        return child_dict(value, depth + 1, waiting)
    if field.shape == SHAPE_ARRAY:
        value = elements_of(<Array>value)
    elif field.shape == SHAPE_LIST and field.family == FAMILY_MESSAGE:
        for index in range(len(<list>value)):
            child = (<list>value)[index]
            (<list>value)[index] = child_dict(child, depth + 1, waiting)
    elif field.shape == SHAPE_MAP and field.message.fields[1].family == FAMILY_MESSAGE:
        for key, child in (<dict>value).items():
            (<dict>value)[key] = child_dict(child, depth + 2, waiting)
    return value or None
