# What the writers share: rows are encoded into a block without the GIL, then cut into `bytes`.
#
# The columns are the user's arrays, which another thread can change meanwhile. So an offset is read
# once and checked where it is used, and a value is copied before it is measured or checked.

cdef enum:
    BAD_OFFSETS = -3
    TOO_LARGE = -4
    BLOCK_BYTES = 1 << 20  # enough work to be worth handing the GIL over


cdef struct Offsets:
    const volatile int64_t* bounds
    uint64_t limit


cdef inline bint read_bounds(const Offsets* offsets, size_t row, size_t* first, size_t* count) noexcept nogil:
    cdef uint64_t low = offsets.bounds[row], high = offsets.bounds[row + 1]
    first[0], count[0] = low, high - low
    return likely(low <= high and high <= offsets.limit)


@cython.no_gc
cdef class RowWriter:
    """Writes the rows from `start` to `stop` into their places in `payloads`."""

    cdef list payloads
    cdef Py_ssize_t rows, start, stop
    cdef list pins
    cdef Buffer out
    cdef Buffer ends
    cdef Buffer scratch

    def __dealloc__(self):
        self.free_buffers()

    @cython.final
    cdef void free_buffers(self) noexcept:
        buffer_free(&self.out)
        buffer_free(&self.ends)
        buffer_free(&self.scratch)

    cdef int prepare(self, Py_ssize_t rows, Py_ssize_t start, Py_ssize_t stop) except -1:
        self.rows, self.start, self.stop, self.pins = rows, start, stop, []
        return 0

    cdef const uint8_t* pin_rows(self, object array, size_t width, size_t count) except? NULL:
        """The memory of an array that must have `count` items, or NULL for None."""
        if array is None:
            return NULL
        cdef const Py_buffer* buffer = pin(array, self.pins, width)
        if <size_t>buffer.len != count * width:
            raise ValueError(f"expected an array of {count} items, got {buffer.len // width}")
        return <const uint8_t*>buffer.buf

    cdef int write_row(self, size_t row) noexcept nogil:
        """Append a row to `out`; a negative result is a fault."""
        return OK

    cdef object fault(self, int status, Py_ssize_t row):
        """The error for a negative result of `write_row`."""
        return MemoryError()

    def write(self):
        cdef Py_ssize_t row = self.start, first
        cdef size_t begin
        cdef size_t* ends
        cdef int status = OK
        if not buffer_reserve(&self.out, 0):
            raise MemoryError
        while row < self.stop:
            first = row
            self.out.size = self.ends.size = 0
            with nogil:
                while row < self.stop and self.out.size + self.ends.size < BLOCK_BYTES:
                    begin = self.out.size
                    status = self.write_row(row)
                    if status >= 0 and self.out.size - begin > MAX_MESSAGE_SIZE:
                        status = TOO_LARGE
                    if status >= 0 and not buffer_append(&self.ends, &self.out.size, sizeof(size_t)):
                        status = NO_MEMORY
                    if unlikely(status < 0):
                        break
                    row += 1
            if status < 0:
                raise MemoryError() if status == NO_MEMORY else self.fault(status, row)
            begin, ends = 0, <size_t*>self.ends.data
            while first < row:
                payload = PyBytes_FromStringAndSize(<const char*>self.out.data + begin, ends[0] - begin)
                Py_INCREF(payload)
                PyList_SET_ITEM(self.payloads, first, payload)
                begin = ends[0]
                ends += 1
                first += 1
        self.free_buffers()


cdef extern from "Python.h":
    void PyObject_GC_Track(object item)
    void PyObject_GC_UnTrack(object item)


cdef list write_payloads(list writers, Py_ssize_t rows, object schedule):
    cdef list payloads = PyList_New(rows)
    cdef RowWriter writer
    PyObject_GC_UnTrack(payloads)  # Nobody may find the list while it has holes.
    for writer in writers:
        writer.payloads = payloads
    schedule.run(RowWriter.write, writers)
    PyObject_GC_Track(payloads)
    return payloads


cdef inline uint8_t* put_number(uint8_t* p, uint64_t value) noexcept nogil:
    """`put_varint` with no branch on the length, for where there is room for ten bytes."""
    if unlikely(value >> 56 != 0):
        return put_varint(p, value)
    cdef size_t size = varint_size(value)
    value = (value & 0x0FFFFFFF) | (value >> 28 << 32)
    value = (value & <uint64_t>0x00003FFF00003FFF) | ((value & <uint64_t>0x0FFFC0000FFFC000) << 2)
    value = (value & <uint64_t>0x007F007F007F007F) | ((value & <uint64_t>0x3F803F803F803F80) << 1)
    store64(p, value | <uint64_t>0x0080808080808080 >> (64 - size * 8))
    return p + size


cdef inline const uint8_t* snapshot(Buffer* scratch, const void* values, size_t size) noexcept nogil:
    """A copy that cannot change between the kernel's `measure` and its `encode`; NULL if memory ran out."""
    scratch.size = 0
    return scratch.data if buffer_append(scratch, values, size) else NULL
