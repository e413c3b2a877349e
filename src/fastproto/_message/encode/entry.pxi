# The ways into the encoder.

cdef inline Encoder* write_top(Instance* m, bint partial) except NULL:
    """Return a writer, for the caller to close, whose output is at `first`."""
    cdef Encoder* w = open_encoder(partial)
    w.first = write_leaf(w, w.end, m)
    if w.first == NULL:
        w.first = write_message(w, w.end, m, w.levels, 0)
    if likely(w.first != NULL):
        if likely(w.end - w.first <= MAX_MESSAGE_SIZE):
            return w
        grow(w, w.first, 0)
    raise_encoder_error(w, table_in(m))


cdef inline PyObject* take_output(Encoder* w) except NULL:
    cdef PyObject* result = new_bytes_or_null(<const char*>w.first, w.end - w.first)
    close_encoder(w)
    return result


cdef inline PyObject* encode_instance(Instance* m, bint partial) except NULL:
    return take_output(write_top(m, partial))


cdef bytes encode_message(object message, bint partial):
    return <bytes>adopt(encode_instance(instance_of(message), partial))


cdef bytes encode_as_asked(object message, bint partial, bint deterministic):
    data = encode_message(message, partial)
    return canonical_bytes(table_in(<Instance*>message), data) if deterministic else data


cdef Py_ssize_t encoded_size(Instance* m, bint partial) except -1:
    cdef Encoder* w = write_top(m, partial)
    cdef Py_ssize_t size = w.end - w.first
    close_encoder(w)
    return size
