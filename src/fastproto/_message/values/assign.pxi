# Setting fields. A value is converted whole before the message is touched.
#
# A dict stands for a message, so this recurses. It does that only so far, since its frames are too large for a small
# thread's stack to hold one for every level up to the ceiling. What lies deeper goes through a list.

cdef enum:
    RECURSIVE_LEVELS = 32
    NEWEST_ITEMS = 8


cdef inline bint is_ready(const Field* field, PyObject* value) noexcept:
    """Whether a string, bytes or message field can take the value as it is, with no closer look."""
    if field.family == FAMILY_MESSAGE:
        return is_instance_of(value, field.message)
    if field.family == FAMILY_STRING:
        return is_exact_str(value) and (likely(is_ascii_str(value)) or is_surely_encodable(value))
    return field.family == FAMILY_BYTES and is_exact_bytes(value)


cdef object checked_single(const Field* field, object value, int depth):
    """Return what a field holds for one value or element. `depth` counts the dicts around it."""
    if is_ready(field, <PyObject*>value):
        return value
    if field.width:
        return adopt(box(field, checked_bits(field, value)))
    if field.family == FAMILY_STRING:
        return checked_str(field, value)
    if field.family == FAMILY_BYTES:
        return checked_bytes(field, value)
    if not isinstance(value, dict):
        raise wrong_message(field, value)
    return child_from_dict(field, value, depth + 1)


cdef object wrong_message(const Field* field, object value):
    wanted = text_of(field.message.name)
    if is_message(value) and text_of(table_in(<Instance*>value).name) == wanted:
        return TypeError(f"{info_of(field).place}: got a {wanted} of another schema, which defines it differently")
    return wrong_type(field, f"a {wanted} or a dict", value)


cdef inline list copied_list(const Field* field, object values):
    if type(values) is list or type(values) is tuple:
        return PySequence_List(values)
    if isinstance(values, (bytes, bytearray, memoryview)) or is_message(values):
        raise wrong_type(field, f"an iterable of {info_of(field).kind} values", values)
    return list(iterator_for(field, unwrapped(field, values)))


cdef inline dict as_dict(const Field* field, object values):
    if type(values) is dict:
        return <dict>values
    if not hasattr(type(values), "keys") or is_message(values):
        raise wrong_type(field, "a mapping", values)
    return dict(values)


cdef list checked_list(const Field* field, object values, int depth):
    cdef list items = copied_list(field, values)
    cdef Py_ssize_t index = 0
    while index < len(items):
        if unlikely(not is_ready(field, list_item(<PyObject*>items, index))):
            items[index] = checked_element(field, field, items[index], index, depth)
        index += 1
    return items


cdef object checked_element(const Field* owner, const Field* field, object value, object key, int depth):
    """`field` is `owner` for a list, and the entry's key or value for a map."""
    try:
        return checked_single(field, value, depth)
    except (TypeError, ValueError) as error:
        move_error(error, info_of(field).place, info_of(owner).place + (" key" if key is None else key_step(key)))
        raise


cdef inline bint is_kept_as_is(const Field* field, PyObject* value) noexcept:
    """`is_ready`, for integers too."""
    cdef uint64_t unused
    if field.family == FAMILY_SIGNED or field.family == FAMILY_UNSIGNED:
        return quick_bits(field, value, &unused)
    return is_ready(field, value)


cdef inline int check_entry(const Field* field, object key, object value, dict entries, int depth) except -1:
    """Put what the map holds for a key and a value in `entries`, unless that is None."""
    cdef const Field* parts = field.message.fields
    if not is_kept_as_is(&parts[0], <PyObject*>key):
        key = checked_element(field, &parts[0], key, None, depth)
    if not is_kept_as_is(&parts[1], <PyObject*>value):
        value = checked_element(field, &parts[1], value, key, depth + 1)
    if entries is not None:
        entries[key] = value
    return 0


cdef dict checked_map(const Field* field, object values, int depth):
    cdef dict entries = {}
    for key, value in as_dict(field, values).items():
        check_entry(field, key, value, entries, depth)
    return entries


cdef inline int assign_number(Instance* m, const Field* field, PyObject* value) except -1:
    cdef uint64_t bits = 0
    cdef bint is_quick = quick_bits(field, value, &bits)
    if unlikely(not is_quick):
        bits = converted_bits(field, <object>value)
    if bits == 0 and not field.has_presence:
        reset_slot(m, field.slot)
    elif is_quick and (field.family == FAMILY_SIGNED or field.family == FAMILY_UNSIGNED):
        store(m, field, <size_t>share(value))
    else:
        store(m, field, <size_t>box(field, bits))
    return 0


cdef inline int assign(Instance* m, const Field* field, PyObject* value, int depth) except -1:
    if field.width and field.shape == SHAPE_SINGLE:
        return assign_number(m, field, value)
    return assign_object(m, field, <object>value, depth)


cdef int check_newest(const Field* field, object container) except -1:
    """`+=` and `|=` change a field's own list or dict, and then assign it to the field.

    Nothing says what they added, and checking it all would make a loop quadratic. So the newest few are checked, to
    catch a mistake on its line. `encode` checks the rest, as it does whatever is put in a container directly.
    """
    cdef Py_ssize_t index = 0
    if field.shape == SHAPE_LIST:
        items = (<list>container)[-NEWEST_ITEMS:]
        for item in items:
            if not is_ready(field, <PyObject*>item):
                checked_element(field, field, item, len(container) - len(items) + index, 0)
            index += 1
    elif field.shape == SHAPE_MAP:
        for key, value in reversed((<dict>container).items()):
            check_entry(field, key, value, None, 0)
            index += 1
            if index == NEWEST_ITEMS:
                break
    return 0


cdef int assign_object(Instance* m, const Field* field, object value, int depth) except -1:
    if field.shape != SHAPE_SINGLE and unlikely(<size_t><PyObject*>value == m.slots[field.slot]):
        return check_newest(field, value)  # Whoever holds the container still holds the field.
    if field.shape == SHAPE_ARRAY:
        value = checked_array(field, value)
    elif field.shape == SHAPE_LIST:
        value = checked_list(field, value, depth)
    elif field.shape == SHAPE_MAP:
        value = checked_map(field, value, depth)
    elif field.family == FAMILY_MESSAGE and value is None:
        reset_slot(m, field.slot)
        return 0
    else:
        value = checked_single(field, value, depth)
        if not field.has_presence and not len(value):
            reset_slot(m, field.slot)
            return 0
    store_container(m, field, share(<PyObject*>value))
    return 0


cdef int set_field(PyObject* message, PyObject* value, void* field) except -1:
    holder = <object>message
    with cython.critical_section(holder):
        if value != NULL:
            return assign(<Instance*>message, <const Field*>field, value, 0)
        reset_slot(<Instance*>message, (<const Field*>field).slot)
        return 0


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
