# What the writers share. Rows are encoded into a block without the GIL; that is then cut into `bytes`, or is
# itself the result.
#
# The columns are the user's arrays, which another thread can change meanwhile. So an offset is read
# once and checked where it is used, and a value is copied before it is measured or checked.

cdef enum:
    BAD_OFFSETS = -3
    ROW_TOO_LARGE = -4
    BLOCK_BYTES = 1 << 20  # enough work to be worth handing the GIL over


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
    cdef object target  # shared by the writers of a batch: a list of payloads, or a node of them
    cdef size_t target_row, target_byte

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

    cdef object fault(self, int status, Py_ssize_t row):
        """The error for a negative result of `write_row`."""
        return MemoryError()

    @cython.final
    cdef int fill_block(self, size_t most_bytes) except -1:
        cdef Buffer* out = &self.builder.out
        cdef Py_ssize_t row = self.row, stop = self.stop
        cdef size_t begin, count = min(<size_t>(stop - row), most_bytes // 8)
        cdef int status = OK
        if not (buffer_reserve(&self.ends, 8 * (count + 1)) and buffer_reserve(out, 0)):
            raise MemoryError
        if self.ends.size == 0:
            store64(self.ends.data, 0)
            self.ends.size = 8
        cdef int64_t* ends = <int64_t*>(self.ends.data + self.ends.size)
        stop = row + count
        with nogil:
            while row < stop and out.size < most_bytes:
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

    def append(self):
        """Add the rows that were loaded to the block."""
        self.fill_block(SIZE_MAX)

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

    def move_block(self):
        """Copy the block to its place in the target node."""
        cdef uint8_t* data = (<Memory>(<Node?>self.target).raw_values).view.data
        cdef int64_t* offsets = <int64_t*>(<Memory>(<Node>self.target).raw_offsets).view.data + self.target_row
        cdef size_t index
        with nogil:
            copy_bytes(data + self.target_byte, self.builder.out.data, self.builder.out.size)
            for index in range(1, self.ends.size // 8):
                offsets[index] = (<const int64_t*>self.ends.data)[index] + self.target_byte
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


def join_blocks(list writers not None, schedule):
    """Return a node of bytes with all that the writers have appended. Each has done so at least once."""
    cdef Node node = new_node("bytes", 0)
    cdef RowWriter writer
    cdef size_t size = 0
    for writer in writers:
        writer.target, writer.target_row, writer.target_byte = node, node.length, size
        node.length += writer.ends.size // 8 - 1
        size += writer.builder.out.size
    if len(writers) == 1:
        node.raw_values = take_buffer(&writer.builder.out, "uint8", 1)
        node.raw_offsets = take_buffer(&writer.ends, "int64", 8)
        return node
    node.raw_values, node.raw_offsets = new_memory(size, "uint8"), new_memory(node.length + 1, "int64")
    store64((<Memory>node.raw_offsets).view.data, 0)
    schedule.run(RowWriter.move_block, writers)
    return node


cdef inline const uint8_t* snapshot(Buffer* scratch, const void* values, size_t size) noexcept nogil:
    """A copy that cannot change between the kernel's `measure` and its `encode`; NULL if memory ran out."""
    scratch.size = 0
    return scratch.data if buffer_append(scratch, values, size) else NULL
