from libc.stdint cimport int64_t, uint8_t


cdef struct Items:  # A flat array.
    uint8_t* data
    size_t count
    size_t width


cdef class Memory:
    cdef Items view
    cdef bytes format
    cdef object owner  # keeps the data alive; None if it came from `malloc` and is ours to free
    cdef bint is_shared  # NumPy has seen it


cdef class Node:
    cdef public str type, name
    cdef public Py_ssize_t length, first_row
    cdef public int64_t unit
    cdef public list children
    cdef public object field
    cdef public bint nullable
    cdef object raw_values, raw_offsets, raw_valid  # each a Memory, or what its property was given


# Wrap `count` items of a NumPy dtype. With no owner, the data came from `malloc`, and is freed even if this fails.
cdef Memory wrap_memory(const void* data, size_t count, str dtype, object owner)

cdef Memory new_memory(size_t count, str dtype)

cdef Node new_node(str type, Py_ssize_t length)

# An array's memory, which stays where it is while `pins` lives. Its owner can still change what it holds.
# The data is NULL for None. Unless they are ANY_SIZE, the count and the width are checked.
cdef Items pin(object array, list pins, Py_ssize_t count, Py_ssize_t width) except *

cdef enum:
    ANY_SIZE = -1


cdef struct Offsets:
    const void* bounds
    bint is_wide  # int64, not int32
    size_t limit


cdef Offsets pin_offsets(object array, list pins, size_t rows, size_t limit) except *


cdef inline int64_t integer_at(const void* items, bint is_wide, size_t index) noexcept nogil:
    if is_wide:
        return (<const volatile int64_t*>items)[index]
    return (<const volatile int*>items)[index]


cdef inline bint read_bounds(const Offsets* offsets, size_t row, size_t* first, size_t* count) noexcept nogil:
    """Another thread can change the offsets, so each is read once and checked where it is used."""
    cdef size_t low = integer_at(offsets.bounds, offsets.is_wide, row)
    cdef size_t high = integer_at(offsets.bounds, offsets.is_wide, row + 1)
    first[0], count[0] = low, high - low
    return low <= high <= offsets.limit
