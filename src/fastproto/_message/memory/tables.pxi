# Who owns a table: its class. classes/tables.pxi fills it.

cdef void* zeroed(size_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef void free_table(Table* table) noexcept:
    while storage_of(table).spare != NULL:
        (<Type*>table.owner).tp_free(take_spare_message(table))
    free(table.fields)
    free(table.by_number)
    free(storage_of(table).blank)
    free(storage_of(table).required_mask)
    free(storage_of(table).nested_mask)
    free(storage_of(table).scalar_mask)
    free(storage_of(table).oneof_masks)
    free(storage_of(table).attributes)
    free(storage_of(table).descriptors)
    free(<void*>table.name.text)
    free(table)


cdef class MessageType(type):
    """The type of message classes. A class owns its table."""

    def __dealloc__(self):
        if self.owns_table:
            free_table(self.table)


cdef inline const Table* find_table(Type* cls) noexcept:
    """The table that a class or one of its bases owns, or NULL. Only such a class has the layout of a message."""
    while cls != NULL and isinstance(<object>cls, MessageType):
        if (<MessageType>cls).owns_table and storage_of((<MessageType>cls).table).is_defined:
            return (<MessageType>cls).table
        cls = cls.tp_base
    return NULL


cdef const Table* table_of(object cls) except NULL:
    cdef const Table* table = find_table(<Type*>cls)
    if table == NULL:
        raise TypeError(f"expected a message class from a schema, got {cls!r}")
    return table


cdef inline bint is_message(object value) noexcept:
    return find_table(type_of(<PyObject*>value)) != NULL


cdef inline bint is_instance_of(PyObject* value, const Table* table) noexcept:
    return <PyObject*>type_of(value) == table.owner or is_subtype(type_of(value), <Type*>table.owner)


cdef inline MessageType class_of(const Table* table):
    return <MessageType>table.owner


cdef Instance* instance_of(object message) except NULL:
    if not is_message(message):
        raise TypeError(f"expected a message, got {type_name(message)}")
    return <Instance*>message
