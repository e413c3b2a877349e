# Finding a field by its name, and naming a place in an error.

cdef enum:
    LONGEST_PATH = 24  # steps


cdef str suggestion(object name, object known):
    from fastproto._suggest import did_you_mean
    return did_you_mean(name, known) if isinstance(name, str) else ""


cdef str joined_path(const Table* table, list steps):
    if len(steps) > LONGEST_PATH:
        steps = steps[:LONGEST_PATH - 4] + [f".<{len(steps) - LONGEST_PATH} more>"] + steps[-4:]
    return text_of(table.name) + "".join(steps)


cdef str key_step(object key):
    return f"[{key[:60]!r}]" if type(key) is str else f"[{key!r}]"


cdef inline size_t attribute_hash(PyObject* name) noexcept:
    return <size_t>((<uint64_t><size_t>name * 0x9E3779B97F4A7C15ULL) >> 40)


cdef inline const Field* field_by_interned_name(const Table* table, PyObject* name) noexcept:
    cdef size_t position = attribute_hash(name) & storage_of(table).attribute_mask
    while storage_of(table).attributes[position].name != name and storage_of(table).attributes[position].name != NULL:
        position = (position + 1) & storage_of(table).attribute_mask
    return storage_of(table).attributes[position].field


cdef inline const Field* lookup(const Table* table, dict indexes, object name) except? NULL:
    index = indexes.get(name)
    return NULL if index is None else &table.fields[<Py_ssize_t>index]


cdef str no_such_field(const Table* table, object name, dict known):
    return f"{text_of(table.name)} has no field {name!r}{suggestion(name, known)}"


cdef inline const Field* find_named(const Table* table, object name) except? NULL:
    """Look up a proto name. One that is written in a program is interned, and is found with no dict."""
    cdef const Field* field = field_by_interned_name(table, <PyObject*>name)
    if likely(field != NULL and <PyObject*>(<FieldInfo>field.info).name == <PyObject*>name):
        return field
    return lookup(table, class_of(table).by_name, name)


cdef const Field* field_named(const Table* table, object name) except NULL:
    cdef const Field* field = find_named(table, name)
    if field == NULL:
        raise ValueError(no_such_field(table, name, class_of(table).by_name))
    return field


cdef const Field* field_for_keyword(const Table* table, object name) except NULL:
    cdef const Field* field = lookup(table, class_of(table).by_attribute, name)
    if field == NULL:
        raise TypeError(no_such_field(table, name, class_of(table).by_attribute))
    return field


cdef inline const Field* field_for_key(const Table* table, object name) except NULL:
    """The keys are proto names, or attribute names where those differ."""
    cdef const Field* field = find_named(table, name)
    if field == NULL:
        field = lookup(table, class_of(table).by_attribute, name)
    return field if field != NULL else field_named(table, name)


cdef inline Py_ssize_t oneof_named(const Table* table, object name) except -1:
    cdef PyObject* names = <PyObject*>(<MessageType>table.owner).oneof_names
    cdef Py_ssize_t index
    for index in range(table.oneof_count):
        if tuple_item(names, index) == <PyObject*>name:
            return index
    if name not in <tuple>names:
        raise ValueError(f"{text_of(table.name)} has no oneof {name!r}{suggestion(name, <tuple>names)}")
    return (<tuple>names).index(name)
