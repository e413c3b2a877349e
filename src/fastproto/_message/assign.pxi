# Setting fields. A value is converted whole before the message is touched.

cdef inline bint is_instance_of(PyObject* value, const Table* table) noexcept:
    return <PyObject*>type_of(value) == table.owner or is_subtype(type_of(value), <Type*>table.owner)


cdef inline bint is_ready(const Field* field, PyObject* value) noexcept:
    """Whether a string, bytes or message field can take the value as it is, with no closer look."""
    if field.family == FAMILY_MESSAGE:
        return is_instance_of(value, field.message)
    if field.family == FAMILY_STRING:
        return is_exact_str(value) and is_ascii_str(value)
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
    if isinstance(value, Message) and text_of(table_in(<Instance*>value).name) == wanted:
        return TypeError(f"{info_of(field).place}: got a {wanted} of another schema, which defines it differently")
    return wrong_type(field, f"a {wanted} or a dict", value)


cdef inline list copied_list(const Field* field, object values):
    if type(values) is list or type(values) is tuple:
        return PySequence_List(values)
    if isinstance(values, (bytes, bytearray, memoryview, Message)):
        raise wrong_type(field, f"an iterable of {info_of(field).kind} values", values)
    return list(iterator_for(field, values))


cdef inline dict as_dict(const Field* field, object values):
    if type(values) is dict:
        return <dict>values
    if not hasattr(type(values), "keys") or isinstance(values, Message):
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


cdef dict checked_map(const Field* field, object values, int depth):
    cdef const Field* parts = field.message.fields
    cdef dict entries = {}
    for key, value in as_dict(field, values).items():
        if not is_ready(&parts[0], <PyObject*>key):
            key = checked_element(field, &parts[0], key, None, depth)
        if not is_ready(&parts[1], <PyObject*>value):
            value = checked_element(field, &parts[1], value, key, depth + 1)
        entries[key] = value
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


cdef int assign_object(Instance* m, const Field* field, object value, int depth) except -1:
    cdef bint is_own = field.shape != SHAPE_SINGLE and <size_t><PyObject*>value == m.slots[field.slot]
    if field.shape == SHAPE_ARRAY:
        value = value if is_own else checked_array(field, value)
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
    if not is_own:  # After `+=`, whoever holds the container still holds the field.
        store_container(m, field, share(<PyObject*>value))
    return 0


cdef inline MessageType class_of(const Table* table):
    return <MessageType>table.owner


cdef inline const Field* lookup(const Table* table, dict indexes, object name) except? NULL:
    index = indexes.get(name)
    return NULL if index is None else &table.fields[<Py_ssize_t>index]


cdef str no_such_field(const Table* table, object name, dict known):
    return f"{text_of(table.name)} has no field {name!r}{suggestion(name, known)}"


cdef const Field* field_named(const Table* table, object name) except NULL:
    """Look up a proto name."""
    cdef const Field* field = lookup(table, class_of(table).by_name, name)
    if field == NULL:
        raise ValueError(no_such_field(table, name, class_of(table).by_name))
    return field


cdef const Field* field_for_keyword(const Table* table, object name) except NULL:
    cdef const Field* field = lookup(table, class_of(table).by_attribute, name)
    if field == NULL:
        raise TypeError(no_such_field(table, name, class_of(table).by_attribute))
    return field
