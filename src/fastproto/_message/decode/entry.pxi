# The way into the decoder: check all of the input, and only then touch a message.

cdef enum:
    LARGE_INPUT = 1 << 17  # From here on, checking releases the GIL.


cdef int checked_depth(object max_depth) except -1:
    if isinstance(max_depth, bool) or not PyIndex_Check(max_depth):
        raise TypeError(f"max_depth must be an int, not {type_name(max_depth)}")
    depth = PyNumber_Index(max_depth)
    if not 0 <= depth <= DEPTH_CEILING:
        raise ValueError(f"max_depth must be between 0 and {DEPTH_CEILING}, not {depth}")
    return depth


cdef object error_in(const Table* table, PyObject* source, int max_depth, Py_ssize_t shift):
    error = decode_error(table, data_of(source), bytes_size(source), max_depth)
    if shift:  # The source is not what the caller gave, so its first bytes say nothing.
        error.offset, error.reason = max(error.offset + shift, 0), error.args[0]
        vars(error).pop("_input", None)
    return error


cdef int depth_of(const Table* table, PyObject* source, int max_depth) noexcept:
    """Check the source. Returns -1 if it is invalid, or else a depth that it does not pass."""
    cdef Scan scan
    cdef Problem problem
    cdef Span data = span_of_bytes(source)
    keep_own_frame()
    if likely(data.size < LARGE_INPUT):
        problem = scan_message(table, data.data, data.size, max_depth, &scan)
    else:
        with nogil:
            problem = scan_message(table, data.data, data.size, max_depth, &scan)
    return scan.deepest if likely(problem == NO_PROBLEM) else -1


cdef object checked_source(const Table* table, PyObject* source, int max_depth, Py_ssize_t shift):
    """Return the source that spans may point into, or raise. `shift` turns an offset into one that the caller knows."""
    cdef int depth = depth_of(table, source, max_depth)
    if unlikely(depth < 0):
        raise error_in(table, source, max_depth, shift)
    return <object>source if likely(depth <= DEFAULT_DEPTH) else DeepSource(<object>source)


cdef inline object decode_source(PyObject* cls, const Table* table, PyObject* source, int max_depth, Py_ssize_t shift):
    checked = checked_source(table, source, max_depth, shift)
    return message_from(cls, table, <PyObject*>checked)


cdef inline int merge_source(Instance* m, PyObject* source, int max_depth, Py_ssize_t shift) except -1:
    checked = checked_source(table_in(m), source, max_depth, shift)
    return fill_from(m, <PyObject*>checked)


cdef object decode_message(object cls, object data, int max_depth):
    cdef const Table* table = table_of(cls)
    source = whole_source(table, data)
    return decode_source(<PyObject*>cls, table, <PyObject*>source, max_depth, 0)
