"""The one class of the column tree."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t, uintptr_t


@cython.final
cdef class Node:
    """A column of `length` rows. `valid` has a bool for each, or is None if none is null.

    type              row i is
    a NumPy dtype     values[i]
    "str", "bytes"    values[offsets[i]:offsets[i + 1]], of uint8
    "list"            rows offsets[i] to offsets[i + 1] of the one child; these offsets run from 0 to its length
    "struct"          row i of each child; a map is a list of structs of a key and a value
    "objects"         values[i], of a Python list whose type the field will decide

    Whatever lies under a null means nothing. `field` is the protobuf field that the node is bound to, if any.
    A tree with fields and no rows is a plan, from which the reader makes the same tree with rows; it gives
    `valid` to the nodes that are `nullable`.
    """

    def __init__(self, type, length=0, values=None, offsets=None, valid=None, children=(), field=None):
        self.type, self.length, self.children, self.field = type, length, list(children), field
        self.values, self.offsets, self.valid = values, offsets, valid


cdef const Py_buffer* pin(object array, list pins, size_t width) except NULL:
    view = memoryview(array)
    cdef const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view)
    if not view.c_contiguous or <size_t>buffer.itemsize != width or (buffer.len and <uintptr_t>buffer.buf % width):
        raise ValueError(f"expected a contiguous, aligned array of {width}-byte items")
    pins.append(view)
    return buffer


def split_strings(Node node not None):
    """Return every row of a column of strings, null or not, as a Python object."""
    cdef list pins = [], strings = []
    cdef const Py_buffer* block = pin(node.values, pins, 1)
    cdef const Py_buffer* bounds = pin(node.offsets, pins, 8)
    cdef const char* data = <const char*>block.buf
    cdef Py_ssize_t index
    cdef uint64_t low, high
    cdef bint is_text = node.type == "str"
    for index in range(bounds.len // 8 - 1):
        low, high = (<const uint64_t*>bounds.buf)[index], (<const uint64_t*>bounds.buf)[index + 1]
        if low > high or high > <uint64_t>block.len:
            raise ValueError("the offsets of a column of strings are out of order or out of range")
        if is_text:
            strings.append(PyUnicode_DecodeUTF8(data + low, high - low, "surrogateescape"))
        else:
            strings.append(PyBytes_FromStringAndSize(data + low, high - low))
    return strings
