# What the writers share: rows are encoded into a block without the GIL, then cut into `bytes`.
#
# The columns are the user's arrays, which another thread can change meanwhile. So an offset is read
# once and checked where it is used, and a value is copied before it is measured or checked.

cdef enum:
    BAD_OFFSETS = -3
    ROW_TOO_LARGE = -4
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
    cdef Builder builder
    cdef Buffer ends
    cdef Buffer scratch

    def __dealloc__(self):
        self.free_buffers()

    @cython.final
    cdef void free_buffers(self) noexcept:
        builder_free(&self.builder)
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
        """Append a row to the builder; a negative result is a fault."""
        return OK

    cdef object fault(self, int status, Py_ssize_t row):
        """The error for a negative result of `write_row`."""
        return MemoryError()

    def write(self):
        cdef Py_ssize_t row = self.start, first
        cdef size_t begin
        cdef size_t* ends
        cdef int status = OK
        if not buffer_reserve(&self.builder.out, 0):
            raise MemoryError
        while row < self.stop:
            first = row
            self.builder.out.size = self.ends.size = 0
            with nogil:
                while row < self.stop and self.builder.out.size + self.ends.size < BLOCK_BYTES:
                    begin = self.builder.out.size
                    status = self.write_row(row)
                    if status >= 0 and self.builder.out.size - begin > MAX_MESSAGE_SIZE:
                        status = ROW_TOO_LARGE
                    if status >= 0 and not buffer_append(&self.ends, &self.builder.out.size, sizeof(size_t)):
                        status = NO_MEMORY
                    if unlikely(status < 0):
                        break
                    row += 1
            if status < 0:
                raise MemoryError() if status == NO_MEMORY else self.fault(status, row)
            begin, ends = 0, <size_t*>self.ends.data
            while first < row:
                payload = PyBytes_FromStringAndSize(<const char*>self.builder.out.data + begin, ends[0] - begin)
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


cdef inline const uint8_t* snapshot(Buffer* scratch, const void* values, size_t size) noexcept nogil:
    """A copy that cannot change between the kernel's `measure` and its `encode`; NULL if memory ran out."""
    scratch.size = 0
    return scratch.data if buffer_append(scratch, values, size) else NULL
