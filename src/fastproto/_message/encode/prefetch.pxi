# Walking a large tree is bound by memory, so what comes next is asked for while this is worked on.
#
# An item of a list leads to its values, those that are containers to their arrays, and those to more objects. Each of
# these steps is taken a few items before the next, so that it reads only what the one before has brought in.
#
# With no GIL, only what is hidden (guards.pxi) is looked into: a lock would wait for the memory that we ask for.

cdef enum:
    FIRST_ELEMENTS = 6  # of a container in an item


cdef inline bint can_look_into(PyObject* value) noexcept:
    return HAS_GIL or is_unique(value)


cdef inline void prefetch_item(PyObject* value) noexcept:
    """If it is a message, its first fields are in its last slots."""
    prefetch_object(value)
    prefetch(<void*>(<size_t><void*>value + 128))


cdef inline void prefetch_child(PyObject* value, const Table* table) noexcept:
    if <PyObject*>type_of(value) == table.owner and can_look_into(value):
        prefetch_values(<Instance*>value)


cdef inline void prefetch_elements(PyObject* container) noexcept:
    cdef Py_ssize_t index, position = 0
    cdef PyObject* key
    cdef PyObject* value
    if not can_look_into(container):
        return
    if is_exact_list(container):
        for index in range(min(list_size(container), FIRST_ELEMENTS)):
            prefetch_item(list_item(container, index))
    else:
        for index in range(min(dict_size(container), FIRST_ELEMENTS)):
            dict_next(container, &position, &key, &value)
            prefetch(key)
            prefetch_item(value)


cdef inline void prefetch_below(PyObject* item, const Table* table, bint is_last_step) noexcept:
    cdef uint64_t pending, slot
    if <PyObject*>type_of(item) != table.owner or not can_look_into(item):
        return
    pending = bitmap_of(<Instance*>item)[0] & storage_of(table).nested_mask[0]
    while pending:
        slot = (<Instance*>item).slots[lowest_bit(pending)]
        if is_span(slot):
            pass
        elif field_at(table, lowest_bit(pending)).shape == SHAPE_SINGLE:
            if not is_last_step and can_look_into(object_in(slot)):
                prefetch_values(<Instance*>object_in(slot))
        elif is_last_step:
            prefetch_elements(object_in(slot))
        elif can_look_into(object_in(slot)):
            prefetch_object(<PyObject*>items_address(object_in(slot)))
        pending &= pending - 1


cdef inline void prefetch_items(PyObject* items, Py_ssize_t index, Py_ssize_t step, const Table* table) noexcept:
    """The item at `index` is next, and `step` is 1 or -1. `table` is NULL to ask for the items alone.

    With no GIL the caller has the list's lock, and gives a `table` only if the list is hidden.
    """
    cdef Py_ssize_t ahead = index if step < 0 else list_size(items) - 1 - index
    if index >= list_size(items):
        return
    if table == NULL or ahead < 8:
        if ahead >= 4:
            prefetch_item(list_item(items, index + 4 * step))
        if ahead >= 1 and table != NULL:
            prefetch_child(list_item(items, index + step), table)
        return
    prefetch_item(list_item(items, index + 8 * step))
    prefetch_child(list_item(items, index + 5 * step), table)
    prefetch_below(list_item(items, index + 3 * step), table, False)
    prefetch_below(list_item(items, index + step), table, True)


cdef inline void prefetch_last_items(PyObject* items) noexcept:
    cdef Py_ssize_t index
    for index in range(max(list_size(items) - 4, 0), list_size(items)):
        prefetch_item(list_item(items, index))
