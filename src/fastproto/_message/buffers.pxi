# Other people's buffers, taken as plain bytes.

cdef bint holds_addresses(const char* format) noexcept:
    """Whether a buffer's format has an object or a pointer. Its bytes mean nothing, and to write them is to crash."""
    cdef bint in_name = False  # Between colons is the name of a struct's member.
    while format != NULL and format[0]:
        in_name ^= format[0] == b":"
        if not in_name and (format[0] in b"OP&Xz" or (format[0] == b"Z" and format[1] not in b"efdg")):
            return True
        format += 1
    return False


cdef inline bint is_numpy_type(const Type* cls) noexcept:
    """A class made in Python can take any name, but is not immutable."""
    return cls.tp_flags & Py_TPFLAGS_IMMUTABLETYPE and strncmp(cls.tp_name, "numpy.", 6) == 0


cdef int refuse_masked(object value, str place) except -1:
    """The buffer of a masked array holds whatever lies under the mask."""
    if not is_numpy_type(type_of(<PyObject*>value)) and hasattr(type(value), "filled") and hasattr(value, "mask"):
        if value.mask.any():
            raise ValueError(f"{place}: the array has masked values; fill or drop them first")
    return 0


@cython.final
@cython.no_gc
@cython.internal
cdef class View:
    """A buffer, which its owner cannot move or resize until this is dropped."""
    cdef Py_buffer buffer
    cdef uint8_t* start
    cdef uint8_t* end

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)  # which does nothing if it was never filled


cdef View any_view_of(object data):
    cdef View view = View.__new__(View)
    if isinstance(data, str) or not PyObject_CheckBuffer(data):
        raise TypeError(f"expected bytes or another buffer, got {type_name(data)}")
    if type(data) not in (bytes, bytearray, memoryview):
        refuse_masked(data, "buffer")
    try:
        PyObject_GetBuffer(data, &view.buffer, PyBUF_FULL_RO)
    except ValueError as error:  # NumPy has no format for its dates, nor for its strings, which are pointers.
        if not hasattr(data, "dtype"):
            raise
        raise TypeError(f"expected a buffer of bytes or numbers, got an array of {data.dtype}") from error
    if holds_addresses(view.buffer.format):
        raise TypeError(f"expected a buffer of bytes or numbers, got a {type_name(data)} of objects or pointers")
    return view


cdef View view_of(object data, Py_ssize_t offset):
    """For a buffer that must be contiguous. `start` is at `offset`."""
    cdef View view = any_view_of(data)
    if not PyBuffer_IsContiguous(&view.buffer, b"C"):
        raise TypeError("the buffer is not contiguous; pass bytes(data)")
    if not 0 <= offset <= view.buffer.len:
        raise ValueError(f"the offset {offset} is outside the buffer of {view.buffer.len} bytes")
    view.start, view.end = <uint8_t*>view.buffer.buf + offset, <uint8_t*>view.buffer.buf + view.buffer.len
    return view


def plain_view(data):
    any_view_of(data)
    return memoryview(data)
