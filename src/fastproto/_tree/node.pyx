"""The one class of the column tree, and the memory of its arrays."""

cimport cython
from cpython.buffer cimport PyBUF_FORMAT, PyBUF_WRITABLE
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memchr, memcpy

cdef dict LAYOUTS = {  # the buffer protocol's format and the width, by NumPy dtype
    "bool": (b"?", 1), "int8": (b"b", 1), "uint8": (b"B", 1), "int16": (b"h", 2), "uint16": (b"H", 2),
    "int32": (b"i", 4), "uint32": (b"I", 4), "int64": (b"q", 8), "uint64": (b"Q", 8),
    "float16": (b"e", 2), "float32": (b"f", 4), "float64": (b"d", 8),
}
cdef str DISORDERED = "the offsets of a column of strings are out of order or out of range"


@cython.final
@cython.no_gc
cdef class Memory:
    """A flat array that native code made or found. For a small batch, a NumPy array costs more than its rows do."""

    def __dealloc__(self):
        if self.owner is None:
            free(self.view.data)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        if flags & PyBUF_WRITABLE and self.owner is not None:
            raise BufferError("the array is read-only")
        self.is_shared = True
        buffer.buf, buffer.obj, buffer.readonly = self.view.data, self, self.owner is not None
        buffer.len, buffer.itemsize, buffer.ndim = self.view.count * self.view.width, self.view.width, 1
        buffer.shape, buffer.strides = <Py_ssize_t*>&self.view.count, <Py_ssize_t*>&self.view.width
        buffer.format = <char*>self.format if flags & PyBUF_FORMAT else NULL
        buffer.suboffsets = buffer.internal = NULL


cdef Memory wrap_memory(const void* data, size_t count, str dtype, object owner):
    cdef Memory memory
    try:
        memory = Memory.__new__(Memory)
    except MemoryError:
        free(<void*>data if owner is None else NULL)
        raise
    memory.view.data, memory.view.count, memory.owner = <uint8_t*>data, count, owner
    memory.format, memory.view.width = <tuple>LAYOUTS[dtype]
    return memory


cdef Memory new_memory(size_t count, str dtype):
    cdef Memory memory = wrap_memory(NULL, count, dtype, None)
    if count < <size_t>-1 >> 4:
        memory.view.data = <uint8_t*>malloc(count * memory.view.width + 1)
    if memory.view.data == NULL:
        raise MemoryError
    return memory


cdef object as_numpy(object array):
    if type(array) is not Memory:
        return array
    import numpy

    return numpy.asarray(array)


@cython.final
cdef class Node:
    """A column of `length` rows. `valid` has a bool for each, or is None if none is null.

    type              row i is
    a NumPy dtype     values[i]
    "str", "bytes"    values[offsets[i]:offsets[i + 1]], of uint8; offsets are int32 or int64
    "list"            rows offsets[i] to offsets[i + 1] of the one child; these offsets run from 0 to its length
    "struct"          row i of each child, which has a `name`; a map is a list of structs of a key and a value
    "dictionary"      row values[i] of the one child
    "timestamp", "duration", "date", "time"      values[i] times `unit` nanoseconds
    "interval"        values[i], which is two int64: months and days as two int32, then nanoseconds
    "objects"         values[i], of a Python list whose type the field will decide

    Whatever lies under a null means nothing, but an object there is None, so that the list can stand for its node.
    Errors count the rows of a tree from the `first_row` of its top.

    `field` is the protobuf field that the node is bound to, if any. A tree with fields and no rows is a plan,
    from which the reader makes the same tree with rows; it gives `valid` to the nodes that are `nullable`.
    """

    def __init__(self, type, length=0, values=None, offsets=None, valid=None, children=(), field=None, name=None):
        self.type, self.length, self.children, self.field, self.name = type, length, list(children), field, name
        self.raw_values, self.raw_offsets, self.raw_valid = values, offsets, valid

    def become(self, Node other not None):
        """Take the rows of another node."""
        self.type, self.length, self.unit, self.children = other.type, other.length, other.unit, other.children
        self.raw_values, self.raw_offsets, self.raw_valid = other.raw_values, other.raw_offsets, other.raw_valid

    @property
    def values(self):
        return as_numpy(self.raw_values)

    @values.setter
    def values(self, array):
        self.raw_values = array

    @property
    def offsets(self):
        return as_numpy(self.raw_offsets)

    @offsets.setter
    def offsets(self, array):
        self.raw_offsets = array

    @property
    def valid(self):
        return as_numpy(self.raw_valid)

    @valid.setter
    def valid(self, array):
        self.raw_valid = array

    @property
    def is_all_null(self):
        cdef Items flags
        if type(self.raw_valid) is not Memory:
            return self.length == 0 or (self.raw_valid is not None and not self.raw_valid.any())
        flags = (<Memory>self.raw_valid).view
        return memchr(flags.data, True, flags.count) == NULL

    @property
    def nbytes(self):
        """The size of the arrays of this node and of those below it."""
        cdef size_t size = 0
        for array in (self.raw_values, self.raw_offsets, self.raw_valid):
            if type(array) is Memory:
                size += (<Memory>array).view.count * (<Memory>array).view.width
            elif array is not None and self.type != "objects":
                size += array.nbytes
        for child in self.children:
            size += child.nbytes
        return size


cdef Node new_node(str type, Py_ssize_t length):
    cdef Node node = Node.__new__(Node)
    node.type, node.length, node.children = type, length, []
    return node


cdef Items pin(object array, list pins, Py_ssize_t count, Py_ssize_t width) except *:
    cdef Items view = Items(NULL, 0, 0)
    cdef const Py_buffer* buffer
    if array is None:
        return view
    if type(array) is Memory:
        view = (<Memory>array).view
    else:
        array = memoryview(array)
        buffer = PyMemoryView_GET_BUFFER(array)
        view = Items(<uint8_t*>buffer.buf, buffer.len // buffer.itemsize, buffer.itemsize)
        if not array.c_contiguous or (view.count and <uintptr_t>view.data % view.width):
            raise ValueError("expected a contiguous, aligned array")
    if (count != ANY_SIZE and view.count != <size_t>count) or (width != ANY_SIZE and view.width != <size_t>width):
        raise ValueError(f"an array of {view.count} items of {view.width} bytes does not fit its column")
    pins.append(array)
    return view


cdef Offsets pin_offsets(object array, list pins, size_t rows, size_t limit) except *:
    cdef Items view = pin(array, pins, rows + 1, ANY_SIZE)
    if view.width != 4 and view.width != 8:
        raise ValueError("offsets must be int32 or int64")
    return Offsets(view.data, view.width == 8, limit)


def split_strings(Node node not None):
    """Return every row of a column of strings, null or not, as a Python object."""
    cdef list pins = [], strings = []
    cdef Items block = pin(node.raw_values, pins, ANY_SIZE, 1)
    cdef Offsets offsets = pin_offsets(node.raw_offsets, pins, node.length, block.count)
    cdef size_t row, first, size
    cdef bint is_text = node.type == "str"
    for row in range(<size_t>node.length):
        if not read_bounds(&offsets, row, &first, &size):
            raise ValueError(DISORDERED)
        if is_text:
            strings.append(PyUnicode_DecodeUTF8(<const char*>block.data + first, size, "surrogateescape"))
        else:
            strings.append(PyBytes_FromStringAndSize(<const char*>block.data + first, size))
    return strings


def join_runs(data, starts, offsets):
    """Return the bytes in which row i, between those int64 `offsets`, is a copy of `data` from `starts[i]` on."""
    cdef list pins = []
    cdef Items block = pin(data, pins, ANY_SIZE, 1), sources = pin(starts, pins, ANY_SIZE, 8)
    cdef Memory joined = new_memory(offsets[-1], "uint8")
    cdef Offsets bounds = pin_offsets(offsets, pins, sources.count, joined.view.count)
    cdef size_t row, first, size, start
    for row in range(sources.count):
        start = integer_at(sources.data, True, row)
        if not read_bounds(&bounds, row, &first, &size) or start > block.count or size > block.count - start:
            raise ValueError(DISORDERED)
        memcpy(joined.view.data + first, block.data + start, size)
    return joined
