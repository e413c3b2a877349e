# Encoding a large tree is bound by memory, so what comes next is asked for while this is written.

cdef inline void prefetch_object(PyObject* value) noexcept:
    prefetch(value)
    prefetch(<void*>(<size_t><void*>value + 64))


cdef inline void prefetch_values(Instance* m) noexcept:
    cdef uint64_t pending = bitmap_of(m)[0], slot
    while pending:
        slot = m.slots[lowest_bit(pending)]
        if not is_span(slot):  # As an address it would cost a walk of the page tables.
            prefetch_object(object_in(slot))
        pending &= pending - 1


cdef inline void prefetch_child(PyObject* value, const Table* table) noexcept:
    if <PyObject*>type_of(value) == table.owner:
        prefetch_values(<Instance*>value)


cdef inline void prefetch_last_items(PyObject* items) noexcept:
    cdef Py_ssize_t index
    for index in range(max(list_size(items) - 4, 0), list_size(items)):
        prefetch_object(list_item(items, index))


cdef inline void prefetch_items(PyObject* items, Py_ssize_t index, const Table* table) noexcept:
    """The item at `index` is about to be written."""
    if index >= 4:
        prefetch_object(list_item(items, index - 4))
    if index >= 1 and table != NULL:
        prefetch_child(list_item(items, index - 1), table)
