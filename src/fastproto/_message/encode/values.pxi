# Writing the fields that hold no message. Each function needs headroom, and follows the rules of
# output.pxi. Converting an unusual element of a list or dict can run any code, so what is being walked
# is held, and looked at afresh.

cdef enum:
    LARGE_ARRAY = 1 << 15  # Bytes. From here on, a snapshot costs less than a copy.


cdef inline uint8_t* write_number(uint8_t* p, const Field* field, PyObject* value) noexcept:
    if likely(PLAIN_VARINTS >> field.kind & 1):
        return prepend_tag(prepend_varint(p, bits_of_int(value)), field)
    if field.kind == KIND_FLOAT:
        store32(p - 4, narrow_double(float_value(value)))
        return prepend_tag(p - 4, field)
    return prepend_tag(prepend_number(p, field, unbox(field, value)), field)


cdef inline uint8_t* write_scalar(Encoder* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    """Write a tag and a value that has been checked."""
    if field.width:
        return write_number(p, field, value)
    if field.family == FAMILY_BYTES:
        return prepend_bytes(w, p, field, span_of_bytes(value), value)
    if unlikely(not is_ascii_str(value)):
        return write_wide_str(w, p, field, value)
    return prepend_bytes(w, p, field, Span(ascii_data(value), str_length(value)), value)


cdef uint8_t* write_wide_str(Encoder* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    cdef Span utf8
    text = <str>value
    if not is_brief(w) and utf8_in(value, &utf8):
        return prepend_bytes(w, p, field, utf8, value)
    try:
        data = utf8_of(field, text)
    except BaseException as error:
        return fail(w, error)
    return prepend_bytes(w, p, field, span_of_bytes(<PyObject*>data), <PyObject*>data)


cdef inline uint8_t* write_element(Encoder* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    """Write what was found in a list or dict, which may be anything."""
    if likely(field.family == FAMILY_STRING and is_exact_str(value) and is_ascii_str(value)):
        return prepend_bytes(w, p, field, Span(ascii_data(value), str_length(value)), value)
    return write_other_element(w, p, field, value)


cdef uint8_t* write_other_element(Encoder* w, uint8_t* p, const Field* field, PyObject* value) noexcept:
    cdef uint64_t bits = 0
    p = make_room(w, p, 0)
    if unlikely(p == NULL):
        return NULL
    if field.width and quick_bits(field, value, &bits):
        return prepend_tag(prepend_number(p, field, bits), field)
    value = checked_or_noted(w, field, value)
    if value == NULL:
        return NULL
    p = write_scalar(w, p, field, value)
    decref(value)
    return p


cdef inline PyObject* checked_or_noted(Encoder* w, const Field* field, PyObject* value) noexcept:
    return share(value) if is_ready(field, value) else converted_or_noted(w, field, value)


cdef PyObject* converted_or_noted(Encoder* w, const Field* field, PyObject* value) noexcept:
    if is_brief(w):  # `write_wide_str` would find a surrogate.
        return share(value) if field.family == FAMILY_STRING and is_exact_str(value) else NULL
    held = <object>value
    try:
        try:
            checked = checked_single(field, held, 0)
            return share(<PyObject*>checked)
        except (TypeError, ValueError) as cause:
            raise EncodeError(str(cause).removeprefix(info_of(field).place + ": ")) from None
    except BaseException as error:
        return <PyObject*>fail(w, error)


cdef inline uint8_t* write_strings(Encoder* w, uint8_t* p, const Field* field, PyObject* items) noexcept:
    """The caller guards the list."""
    cdef Py_ssize_t index = list_size(items)
    cdef PyObject* item
    while index:
        index -= 1
        prefetch_items(items, index, -1, NULL)
        item = pin_item(w, items, index)
        if likely(item != NULL):
            p = write_element(w, p, field, item)
            unpin_item(w, item)
            if unlikely(p == NULL):
                return note_step(w, NULL, NULL, NULL, index)
    return p


cdef inline size_t packed_size(const Field* field, const uint8_t* data, size_t count) noexcept:
    return KERNEL.measure(data, count, field.form) if field.wire_type == WIRE_VARINT else count * field.width


cdef inline void pack(const Field* field, const uint8_t* data, size_t count, uint8_t* out, size_t size) noexcept:
    if field.wire_type == WIRE_VARINT:
        KERNEL.encode(data, count, out, size, field.form)
    else:
        memcpy(out, data, size)


cdef uint8_t* write_snapshot(Encoder* w, uint8_t* p, const Field* field, Array array) noexcept:
    """Fixed-width elements are their own wire form, and those of a snapshot stay as they are."""
    cdef Snapshot snapshot
    try:
        snapshot = snapshot_of(array)
    except BaseException as error:
        return fail(w, error)
    return prepend_bytes(w, p, field, Span(snapshot.data, snapshot.length * snapshot.width), <PyObject*>snapshot)


cdef uint8_t* write_array(Encoder* w, uint8_t* p, const Field* field, Array array) noexcept:
    cdef const uint8_t* data = array.data
    cdef size_t count = array.length, size, before = written(w, p)
    if count == 0:
        return p
    if field.packed and field.wire_type != WIRE_VARINT and unlikely(count * field.width >= LARGE_ARRAY):
        return write_snapshot(w, p, field, array)
    if field.packed and count > 8:
        size = packed_size(field, data, count)
        p = make_room(w, p, size)
        if p == NULL:
            return NULL
        pack(field, data, count, p - size, size)
        return prepend_tag(prepend_varint(p - size, size), field)
    while count:
        count -= 1
        p = make_room(w, p, 0)
        if unlikely(p == NULL):
            return NULL
        p = prepend_number(p, field, get_element(field, data, count))
        if not field.packed:
            p = prepend_tag(p, field)
    return prepend_length(w, p, field, before) if field.packed else p
