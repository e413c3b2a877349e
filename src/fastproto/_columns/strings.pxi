# Strings between Python objects and one block of bytes with offsets.

cdef extern from *:
    const uint64_t HIGH_BITS "UINT64_C(0x8080808080808080)"


cdef inline bint is_utf8(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint64_t seen = 0
    if size > 16:
        return valid_utf8_prefix(text, size) == size
    if size >= 8:
        seen = load64(text) | load64(text + size - 8)
    elif size >= 4:
        seen = load32(text) | load32(text + size - 4)
    elif size:
        seen = text[0] | text[size >> 1] | text[size - 1]
    return likely((seen & HIGH_BITS) == 0) or valid_utf8_prefix(text, size) == size


cdef inline object make_string(const uint8_t* data, size_t size, bint text):
    if text:
        return PyUnicode_DecodeUTF8(<const char*>data, size, "surrogateescape")
    return PyBytes_FromStringAndSize(<const char*>data, size)


cdef const Py_buffer* pin(object array, list pins, size_t width) except NULL:
    """The memory of a user's array, which stays where it is while `pins` lives. Its content can still change."""
    view = memoryview(array)
    cdef const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view)
    if not view.c_contiguous or <size_t>buffer.itemsize != width or (buffer.len and <uintptr_t>buffer.buf % width):
        raise ValueError(f"expected a contiguous, aligned array of {width}-byte items")
    pins.append(view)
    return buffer


def split_strings(data, offsets, bint text):
    cdef list pins = [], strings = []
    cdef const Py_buffer* block = pin(data, pins, 1)
    cdef const Py_buffer* bounds = pin(offsets, pins, 8)
    cdef Py_ssize_t index
    cdef uint64_t low, high
    for index in range(bounds.len // 8 - 1):
        low, high = (<const uint64_t*>bounds.buf)[index], (<const uint64_t*>bounds.buf)[index + 1]
        if low > high or high > <uint64_t>block.len:
            raise ValueError("the offsets of a column of strings are out of order or out of range")
        strings.append(make_string(<const uint8_t*>block.buf + low, high - low, text))
    return strings


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    const uint8_t* PyUnicode_1BYTE_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)


def join_strings(items, bint text):
    """Return the items end to end, and the bytes of their int64 offsets. Items are all `str`, or all buffers."""
    cdef Buffer block = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
    cdef uint64_t end = 0
    cdef bint has_room = buffer_append(&offsets, &end, 8)
    try:
        for item in items:
            if text and not isinstance(item, str):
                raise TypeError(f"expected str, got {type(item).__name__}")
            if text and PyUnicode_IS_COMPACT_ASCII(item):
                has_room &= buffer_append(&block, PyUnicode_1BYTE_DATA(item), PyUnicode_GET_LENGTH(item))
            else:
                if text:
                    item = str.encode(item, "utf-8", "surrogateescape")
                if not isinstance(item, bytes):
                    item = memoryview(item).tobytes()
                has_room &= buffer_append(&block, PyBytes_AS_STRING(item), PyBytes_GET_SIZE(item))
            end = block.size
            has_room &= buffer_append(&offsets, &end, 8)
            if not has_room:
                break
        if not has_room:
            raise MemoryError
        return (
            PyBytes_FromStringAndSize(<const char*>block.data, block.size),
            PyBytes_FromStringAndSize(<const char*>offsets.data, offsets.size),
        )
    finally:
        buffer_free(&block)
        buffer_free(&offsets)
