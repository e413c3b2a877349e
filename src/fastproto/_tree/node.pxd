from cpython.buffer cimport Py_buffer


cdef class Node:
    cdef public str type
    cdef public Py_ssize_t length
    cdef public object values, offsets, valid
    cdef public list children
    cdef public object field
    cdef public bint nullable


# The memory of an array, which stays where it is while `pins` lives. Its owner can still change what it holds.
cdef const Py_buffer* pin(object array, list pins, size_t width) except NULL
