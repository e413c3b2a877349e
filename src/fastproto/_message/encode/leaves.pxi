# The short way to write a message that has only scalars set, as most have.
#
# Writing a leaf never fails, allocates or runs other code. At anything unusual, too little room included,
# it stops, and the general walk takes over from the last whole message.

cdef inline uint8_t* write_leaf(Encoder* w, uint8_t* p, Instance* m) noexcept:
    """Write the fields and leave headroom, or return NULL."""
    cdef const Storage* storage = storage_of(table_in(m))
    cdef const uint8_t* limit = w.start + storage.leaf_room
    cdef const Field* slot_zero = storage.slot_zero
    cdef const Field* field
    cdef PyObject* value
    cdef uint64_t pending = bitmap_of(m)[0]
    cdef size_t slot
    if (pending | 1) & storage.leaf_mask or m.extra != NULL or <size_t>(p - w.start) < storage.leaf_room:
        return NULL
    while pending:
        slot = lowest_bit(pending)
        pending &= pending - 1
        field, value = slot_zero - slot, object_in(m.slots[slot])
        if likely(field.width):
            p = write_number(p, field, value)
        else:
            p = write_short_text(p, limit, field, value)
            if unlikely(p == NULL):
                break
    return p


cdef inline uint8_t* write_short_text(uint8_t* p, const uint8_t* limit, const Field* field, PyObject* value) noexcept:
    """Write a short `bytes` or ASCII `str` if it ends above `limit`, or return NULL."""
    cdef const uint8_t* data
    cdef Py_ssize_t size
    if field.family == FAMILY_BYTES:
        if unlikely(is_span(<size_t>value)):
            return NULL
        data, size = data_of(value), bytes_size(value)
    elif likely(is_ascii_str(value)):
        data, size = ascii_data(value), str_length(value)
    else:
        return NULL
    if unlikely(p - limit < size or size >= LARGE_VALUE):
        return NULL
    copy_bytes(p - size, data, size)
    return prepend_tag(prepend_varint(p - size, size), field)


cdef inline uint8_t* write_leaf_field(Encoder* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    cdef uint8_t* body
    if unlikely(<PyObject*>type_of(value) != field.message.owner):
        return NULL
    body = write_leaf(w, p, <Instance*>value)
    return NULL if body == NULL else prepend_tag(prepend_varint(body, p - body), field)


cdef uint8_t* write_leaf_items(Encoder* w, uint8_t* p, Level* level, PyObject* items) noexcept:
    """Write the leaves and the untouched items that come before `level.index` in the list, and lower that."""
    cdef const Field* field = level.field
    cdef Py_ssize_t index = level.index
    cdef uint8_t* after
    if not level.takes_leaves:
        return p
    while index:
        prefetch_items(items, index - 1, -1, NULL)
        after = write_leaf_field(w, p, field, list_item(items, index - 1))
        if likely(after != NULL):
            p, index = after, index - 1
        elif has_origin(field, list_item(items, index - 1)):
            level.index = index
            p = copy_untouched_items(w, p, level, items)
            if p == NULL or level.index == index:
                return p
            index = level.index
        else:
            break
    level.index = index
    return p


cdef uint8_t* write_leaf_entries(Encoder* w, uint8_t* p, Level* level) noexcept:
    """Write the map's last entries, as far as they have a leaf and a plain string for a key."""
    cdef const Field* parts = level.field.message.fields
    cdef uint8_t* after
    cdef Entry* entry
    if not level.takes_leaves or parts[0].family != FAMILY_STRING:
        return p
    while <Py_ssize_t>w.entries.size > level.index:
        entry = last_entry(w)
        after = write_leaf_field(w, p, &parts[1], entry.value) if is_exact_str(entry.key) else NULL
        if after != NULL:
            after = write_short_text(after, w.start + 2 * HEADROOM, &parts[0], entry.key)
        if after == NULL:
            break
        p = prepend_tag(prepend_varint(after, p - after), level.field)
        pop_entry(w)
    return p
