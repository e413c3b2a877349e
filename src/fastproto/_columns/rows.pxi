# What the writers share. Rows are encoded into a block without the GIL; that is then cut into `bytes`, or is
# itself the result.
#
# The columns are the user's arrays, which another thread can change meanwhile. So an offset is read
# once and checked where it is used, and a value is copied before it is measured or checked.

cdef enum:
    BAD_OFFSETS = -3
    ROW_TOO_LARGE = -4
    BLOCK_BYTES = 1 << 20  # enough work to be worth handing the GIL over
    SAMPLE_BYTES = 1 << 16  # of output, to tell how large all of it will be

cdef extern from "../_message/pages.h" nogil:
    void ask_for_huge_pages "fp_ask_for_huge_pages"(void* memory, size_t size)


@cython.no_gc
cdef class RowWriter:
    """Writes the rows from `start` to `stop` of a tree. A null row of its top is an empty payload."""

    cdef const Table* table
    cdef object message_type  # keeps the table alive
    cdef Node top
    cdef Py_ssize_t row, stop
    cdef const uint8_t* valid
    cdef list pins
    cdef Builder builder
    cdef Buffer ends  # int64: a zero, then where each row of the block ends
    cdef Buffer scratch
    cdef bint writes_bands
    cdef public size_t expected_rows  # in the block in the end, if that is known and room is not yet made
    cdef list target  # of payloads, shared by the writers of a batch

    def __init__(self, message_type):
        self.table, self.message_type = table_of(message_type), message_type

    def __dealloc__(self):
        self.free_buffers()

    @cython.final
    cdef void free_buffers(self) noexcept nogil:
        builder_free(&self.builder)
        buffer_free(&self.ends)
        buffer_free(&self.scratch)

    def load(self, Node top not None, Py_ssize_t start, Py_ssize_t stop):
        if self.table == NULL or not 0 <= start <= stop <= top.length:
            raise IndexError(start, stop)
        self.top, self.row, self.stop, self.pins = top, start, start, []
        self.valid = pin(top.raw_valid, self.pins, top.length, 1).data
        self.build_sources(top)
        self.stop = stop
        return self

    cdef int build_sources(self, Node top) except -1:
        """Check the size of every array of the tree, and note where it is."""
        raise NotImplementedError

    cdef int write_row(self, size_t row) noexcept nogil:
        """Append a row to the builder; a negative result is a fault."""
        return OK

    cdef size_t write_band(self, size_t row, size_t count, int64_t* ends) noexcept nogil:
        """Append up to `count` rows at once, note where they end, and return how many. If none, `write_row` is next."""
        return 0

    cdef object fault(self, int status, Py_ssize_t row):
        """The error for a negative result of `write_row`."""
        return MemoryError()

    @cython.final
    cdef int reserve_rows(self, size_t count, size_t size) except -1:
        if not (buffer_reserve(&self.ends, 8 * (count + 1)) and buffer_reserve(&self.builder.out, size)):
            raise MemoryError
        if self.ends.size == 0:
            store64(self.ends.data, 0)
            self.ends.size = 8
        return 0

    @cython.final
    cdef int fill_block(self, size_t most_bytes) except -1:
        cdef Buffer* out = &self.builder.out
        cdef Py_ssize_t row = self.row, stop = self.stop
        cdef size_t begin, count = min(<size_t>(stop - row), most_bytes // 8)
        cdef int status = OK
        self.reserve_rows(count, 0)
        cdef int64_t* ends = <int64_t*>(self.ends.data + self.ends.size)
        stop = row + count
        with nogil:
            while row < stop and out.size < most_bytes:
                if self.writes_bands:
                    count = self.write_band(row, stop - row, ends)
                    row += count
                    ends += count
                    if count:
                        continue
                begin = out.size
                if self.valid == NULL or self.valid[row]:
                    status = self.write_row(row)
                if unlikely(status != OK or out.size - begin > MAX_MESSAGE_SIZE):
                    status = status or ROW_TOO_LARGE
                    break
                ends[0] = out.size
                ends += 1
                row += 1
        if status != OK:
            raise MemoryError() if status == NO_MEMORY else self.fault(status, self.top.first_row + row)
        self.row, self.ends.size = row, <uint8_t*>ends - self.ends.data
        return 0

    @cython.final
    cdef void make_expected_room(self, size_t rows) noexcept:
        """Make room for so many rows in all, like those in the block. It is a guess, so it may fail."""
        cdef Buffer* out = &self.builder.out
        cdef size_t done = self.ends.size // 8 - 1
        rows = max(rows, self.expected_rows)
        if not 0 < done < rows or out.size < SAMPLE_BYTES:
            return
        self.expected_rows = 0
        if buffer_reserve(&self.ends, 8 * (rows + 1 - done)):
            ask_for_huge_pages(self.ends.data, self.ends.capacity)
        if buffer_reserve(out, <size_t>min(1.1 * out.size / done * (rows - done), <double>MAX_MESSAGE_SIZE)):
            ask_for_huge_pages(out.data, out.capacity)

    def append(self):
        """Add the rows that were loaded to the block."""
        if self.builder.out.size < SAMPLE_BYTES:
            self.reserve_rows(0, 0)
            while self.row < self.stop and self.builder.out.size < SAMPLE_BYTES:
                self.fill_block(SAMPLE_BYTES)
            self.make_expected_room(self.ends.size // 8 - 1 + self.stop - self.row)
        if self.row < self.stop:
            self.fill_block(SIZE_MAX)
        return self

    def extend(self, RowWriter other not None):
        """Add the block of another writer to this one's."""
        cdef size_t index, base = self.builder.out.size, count = max(other.ends.size // 8, <size_t>1) - 1
        self.reserve_rows(count, other.builder.out.size)
        cdef int64_t* ends = <int64_t*>(self.ends.data + self.ends.size)
        with nogil:
            buffer_append(&self.builder.out, other.builder.out.data, other.builder.out.size)
            for index in range(count):
                ends[index] = (<const int64_t*>other.ends.data)[index + 1] + base
            self.ends.size += 8 * count
            other.free_buffers()
        self.make_expected_room(0)

    def take_block(self):
        """Return the block as a node of bytes."""
        self.reserve_rows(0, 0)
        cdef Node node = new_node("bytes", self.ends.size // 8 - 1)
        node.raw_values = take_buffer(&self.builder.out, "uint8", 1)
        node.raw_offsets = take_buffer(&self.ends, "int64", 8)
        return node

    def cut_payloads(self):
        """Put the rows that were loaded in their places in the target list."""
        cdef Py_ssize_t row
        cdef const int64_t* ends
        while self.row < self.stop:
            row = self.row
            self.builder.out.size = self.ends.size = 0
            self.fill_block(BLOCK_BYTES)
            ends = <const int64_t*>self.ends.data
            while row < self.row:
                payload = PyBytes_FromStringAndSize(<const char*>self.builder.out.data + ends[0], ends[1] - ends[0])
                Py_INCREF(payload)
                PyList_SET_ITEM(self.target, row, payload)
                ends += 1
                row += 1
        self.free_buffers()


cdef extern from "Python.h":
    void PyObject_GC_Track(object item)
    void PyObject_GC_UnTrack(object item)


def write_payloads(writer_type, message_type, Node top not None, schedule):
    """Return a list with the payload of each row of a tree."""
    cdef list writers = [writer_type(message_type).load(top, start, stop) for start, stop in schedule.ranges]
    cdef list payloads = PyList_New(top.length)
    cdef RowWriter writer
    PyObject_GC_UnTrack(payloads)  # Nobody may find the list while it has holes.
    for writer in writers:
        writer.target = payloads
    schedule.run(RowWriter.cut_payloads, writers)
    PyObject_GC_Track(payloads)
    return payloads


cdef inline const uint8_t* snapshot(Buffer* scratch, const void* values, size_t size) noexcept nogil:
    """A copy that cannot change between the kernel's `measure` and its `encode`; NULL if memory ran out."""
    scratch.size = 0
    return scratch.data if buffer_append(scratch, values, size) else NULL
