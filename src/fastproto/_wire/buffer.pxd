# A growing run of bytes that needs no GIL. Start from `buffer_init`, end with `buffer_free`.

from libc.stdint cimport uint8_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from fastproto._wire.bytes cimport likely


cdef struct Buffer:
    uint8_t* data
    size_t size
    size_t capacity


cdef inline void buffer_init(Buffer* buffer) noexcept nogil:
    buffer.data = NULL
    buffer.size = buffer.capacity = 0


cdef inline void buffer_free(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer_init(buffer)


cdef inline bint buffer_reserve(Buffer* buffer, size_t extra) noexcept nogil:
    """Make room for `extra` bytes after `size`; false if memory ran out. This can move `data`, and leaves it not NULL.

    `extra` must be the size of something in memory, or a small multiple of one, so that the sum cannot wrap.
    """
    if likely(extra < buffer.capacity - buffer.size):
        return True
    cdef size_t capacity = max(buffer.size + extra + 256, buffer.capacity * 2)
    cdef uint8_t* data = <uint8_t*>realloc(buffer.data, capacity)
    if data == NULL:
        return False
    buffer.data = data
    buffer.capacity = capacity
    return True


cdef inline bint buffer_append(Buffer* buffer, const void* data, size_t size) noexcept nogil:
    """`data` must not lie in the buffer, which can move."""
    if not buffer_reserve(buffer, size):
        return False
    if size:
        memcpy(buffer.data + buffer.size, data, size)
        buffer.size += size
    return True
