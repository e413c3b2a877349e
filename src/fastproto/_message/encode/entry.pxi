# The ways into the encoder.

cdef inline uint8_t* write_pass(Encoder* w, Instance* m) noexcept:
    cdef Guard guard
    if unlikely(not take_guard(w, &guard, <PyObject*>m, False)):
        return NULL
    cdef uint8_t* p = write_leaf(w, w.end, m)
    if p == NULL:
        p = write_message(w, w.end, m, 0)
    drop_guard(w, &guard, <PyObject*>m)
    return p


cdef inline Encoder* write_top(Instance* m, int purpose) except NULL:
    """Return an encoder, for the caller to close, whose output starts at `first`."""
    cdef Encoder* w = open_encoder(purpose)
    if not HAS_GIL:
        w.is_brief = True
    w.first = write_pass(w, m)
    if not HAS_GIL:
        w.is_brief = False
        if unlikely(w.first == NULL):
            drop_deferred(w)
            w.first = write_guarded(w, w.end, m, 0)
    if likely(w.first != NULL):
        if likely(written(w, w.first) <= MAX_MESSAGE_SIZE):
            return w
        grow(w, w.first, 0)  # which refuses
    raise_encoder_error(w, table_in(m))


cdef inline PyObject* take_output(Encoder* w) except NULL:
    cdef PyObject* result = blank_bytes(written(w, w.first))
    if likely(result != NULL):
        copy_output(w, <uint8_t*>data_of(result))
    close_encoder(w)
    return result


cdef inline PyObject* encode_instance(Instance* m, int purpose) except NULL:
    return take_output(write_top(m, purpose))


cdef bytes encode_message(object message, bint partial):
    return <bytes>adopt(encode_instance(instance_of(message), PARTIAL if partial else 0))


cdef bytes encode_deterministic(Instance* m, int purpose):
    """What is built comes out in the deterministic form. Only what is copied as it came needs a second pass."""
    cdef Encoder* w = write_top(m, purpose | DETERMINISTIC)
    cdef bint is_done = not (w.may_be_unordered or table_in(m).is_map_entry)
    data = adopt(take_output(w))
    if is_done or tidy(table_in(m), <uint8_t*>data_of(<PyObject*>data), len(<bytes>data)):  # No one has seen `data`.
        return <bytes>data
    return canonical_bytes(table_in(m), data)


cdef Py_ssize_t encoded_size(Instance* m, int purpose) except -1:
    cdef Encoder* w = write_top(m, purpose)
    cdef Py_ssize_t size = written(w, w.first)
    close_encoder(w)
    return size
