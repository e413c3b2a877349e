# Strings: as Python objects, as keys, and as one block of bytes with offsets.

cdef enum:
    SHORT_TEXT = 16
    MEDIUM_TEXT = 64  # Up to here, one loop that copies and looks is quicker than a copy and a check.

cdef extern from *:
    """
    static const uint64_t FIRST_BYTES[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    """
    const uint64_t* FIRST_BYTES  # From SHORT_TEXT - n bytes in, this is a mask for the first n bytes of a text.
    const uint64_t MIXER "UINT64_C(0x9E3779B97F4A7C15)"  # 2**64 over the golden ratio


cdef inline uint64_t copy_short_text(uint8_t* target, const uint8_t* text, size_t size) noexcept nogil:
    """Copy SHORT_TEXT bytes, which both sides must have, and return the first `size` of them or-ed into one word."""
    cdef const uint8_t* mask = <const uint8_t*>FIRST_BYTES + SHORT_TEXT - size
    cdef uint64_t low = load64(text), high = load64(text + 8)
    cdef uint64_t seen = (low & load64(mask)) | (high & load64(mask + 8))
    store64(target, low)
    store64(target + 8, high)
    return seen


cdef inline uint64_t copy_text(uint8_t* target, const uint8_t* text, size_t size) noexcept nogil:
    """`copy_short_text` for any size. Both sides must have `size + SHORT_TEXT` bytes."""
    cdef uint64_t seen = 0
    cdef size_t done = 0
    while size - done > SHORT_TEXT:
        seen |= copy_short_text(target + done, text + done, SHORT_TEXT)
        done += SHORT_TEXT
    return seen | copy_short_text(target + done, text + done, size - done)


cdef inline uint64_t head_of(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint64_t word = 0
    if size >= 8:
        return load64(text)
    copy_bytes(<uint8_t*>&word, text, size)
    return word


cdef inline uint64_t hash_of(const uint8_t* text, size_t size, uint64_t head) noexcept nogil:
    """A hash whose high bits are the good ones."""
    cdef uint64_t mixed = (head + size) * MIXER
    cdef size_t done = 8
    while done < size:
        mixed = (mixed ^ (mixed >> 32) ^ load64(text + min(done, size - 8))) * MIXER
        done += 8
    return mixed


cdef inline object make_string(const uint8_t* data, size_t size, bint text):
    if text:
        return PyUnicode_DecodeUTF8(<const char*>data, size, "surrogateescape")
    return PyBytes_FromStringAndSize(<const char*>data, size)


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
                    item = plain_view(item).tobytes()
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
