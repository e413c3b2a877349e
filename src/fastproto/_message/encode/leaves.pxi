# The short way to write a *leaf*: a message that has only scalars set, as most have. It is 1.8 times as fast.
#
# Nothing here fails, allocates or runs other code. At anything unusual, too little room included, it gives up.

cdef inline uint8_t* write_leaf(Encoder* w, uint8_t* p, Instance* m) noexcept:
    """Write the fields of a guarded message and leave headroom, or return NULL."""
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


cdef inline uint8_t* write_last_leaves(
    Encoder* w, uint8_t* p, const Field* field, PyObject* items, Py_ssize_t* count
) noexcept:
    """Write the leaves that end a list, with their tags and lengths, and lower `count`. With no GIL it is hidden."""
    cdef PyObject* item
    cdef uint8_t* body
    while count[0]:
        item = list_item(items, count[0] - 1)
        if <PyObject*>type_of(item) != field.message.owner or not can_look_into(item):
            break
        body = write_leaf(w, p, <Instance*>item)
        if body == NULL:
            break
        p = prepend_tag(prepend_varint(body, p - body), field)
        count[0] -= 1
    return p
