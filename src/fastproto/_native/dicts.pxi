# Messages to and from dicts of plain values.

cdef object message_from_dict(PyObject* cls, const Table* table, object values, int depth):
    """The keys are proto names, or attribute names where those differ."""
    cdef const Field* field
    if depth > DEPTH_CEILING:
        raise ValueError(f"{text_of(table.name)}: the dict contains itself or is deeper than {DEPTH_CEILING} levels")
    message = adopt(<PyObject*>new_instance_of(cls, table))
    for name, value in values.items():
        field = lookup(table, class_of(table).by_name, name)
        if field == NULL:
            field = lookup(table, class_of(table).by_attribute, name)
        assign(<Instance*>message, field if field != NULL else field_named(table, name), <PyObject*>value, depth)
    return message


cdef object plain_value(const Field* field, object value, int depth):
    if field.family != FAMILY_MESSAGE:
        return value
    return dict_from_message(<Instance*>value, depth + 1)


cdef dict dict_from_message(Instance* m, int depth):
    cdef const Field* field
    cdef dict result = {}
    cdef size_t index
    if depth > DEPTH_CEILING:
        encode_message(<object>m, True)  # If this is a cycle, that names the place.
        raise EncodeError(f"nested deeper than {DEPTH_CEILING} levels", path=text_of(table_in(m).name))
    for index in range(table_in(m).field_count):
        field = &table_in(m).fields[index]
        if not is_set(m, field):
            continue
        value = adopt(read_field(m, field))
        if value is None:
            continue
        if field.shape == SHAPE_SINGLE:
            result[label_of(field)] = plain_value(field, value, depth)
        elif len(value):
            result[label_of(field)] = plain_container(field, value, depth)
    return result


cdef object plain_container(const Field* field, object values, int depth):
    cdef list items
    cdef dict entries
    cdef Py_ssize_t index
    if field.shape == SHAPE_ARRAY:
        return elements_of(<Array>values)
    if field.shape == SHAPE_LIST:
        items = checked_list(field, values, 0)
        for index in range(len(items)):
            items[index] = plain_value(field, items[index], depth)
        return items
    entries = checked_map(field, values, 0)
    for key, value in entries.items():
        entries[key] = plain_value(&field.message.fields[1], value, depth + 1)
    return entries
