# Where a reader puts its values. A batch is cut into parts, one thread to a part, in two passes:
#
#   scan    Each part fills its own sinks. A sink whose size follows from the number of rows is lent
#           its slice of the final array. In the others, a long run is only noted as a `Piece`.
#   finish  The final arrays are allocated, and each part moves its sinks there. The pieces are
#           decoded or copied now, so that bulk data is written once.

cdef enum:
    OK = 0
    INVALID = -1  # `decode` refuses the payload
    NO_MEMORY = -2
    VERBATIM = -1  # in place of a Form
    LONG_COPY = 128  # bytes from which a run is worth a Piece
    LONG_VARINTS = 32
    LONG_IN_CHUNK = 1024  # added to those in a chunk, where one piece makes the whole sink move once more
    SPARE_KEPT = 4096  # less is not worth giving back


cdef struct Piece:
    size_t position  # in the output
    size_t size  # in the output
    Span wire
    size_t count
    int form


cdef struct Sink:
    Buffer ready  # the output without the pieces
    Buffer pieces
    size_t size_of_pieces
    size_t patience  # how much longer than usual a run must be to become a piece
    bint is_lent
    bint holds_ends  # int64 end offsets that count from the start of the part
    int64_t base  # what the earlier parts add to those
    uint8_t* target


cdef inline size_t sink_size(const Sink* sink) noexcept nogil:
    return sink.ready.size + sink.size_of_pieces


cdef int sink_defer(
    Sink* sink, const uint8_t* wire, size_t wire_size, size_t size, size_t count, int form
) noexcept nogil:
    cdef Piece piece
    piece.position, piece.size, piece.count, piece.form = sink_size(sink), size, count, form
    piece.wire = Span(wire, wire_size)
    if not buffer_append(&sink.pieces, &piece, sizeof(Piece)):
        return NO_MEMORY
    sink.size_of_pieces += size
    return OK


cdef inline int sink_copy(Sink* sink, const uint8_t* wire, size_t size) noexcept nogil:
    """Append bytes of a payload, which must outlive the sink."""
    if size >= LONG_COPY + sink.patience:
        return sink_defer(sink, wire, size, size, 0, VERBATIM)
    if unlikely(not buffer_reserve(&sink.ready, size)):
        return NO_MEMORY
    copy_bytes(sink.ready.data + sink.ready.size, wire, size)
    sink.ready.size += size
    return OK


cdef inline int sink_number(Sink* sink, uint64_t bits, size_t width) noexcept nogil:
    if unlikely(not buffer_reserve(&sink.ready, 8)):
        return NO_MEMORY
    store64(sink.ready.data + sink.ready.size, bits)
    sink.ready.size += width
    return OK


cdef int sink_varints(
    Sink* sink, const uint8_t* wire, size_t size, size_t count, Form form, size_t width
) noexcept nogil:
    """Append a packed run of `count` varints, as the kernel has counted them."""
    if size >= LONG_VARINTS + sink.patience:
        return sink_defer(sink, wire, size, count * width, count, form)
    if not buffer_reserve(&sink.ready, count * width):
        return NO_MEMORY
    active_kernel().decode(wire, size, sink.ready.data + sink.ready.size, count, form)
    sink.ready.size += count * width
    return OK


cdef void sink_rewind(Sink* sink, size_t size) noexcept nogil:
    """Go back to an earlier `sink_size`."""
    cdef const Piece* last
    while sink.pieces.size:
        last = <const Piece*>(sink.pieces.data + sink.pieces.size) - 1
        if last.position < size:
            break
        sink.size_of_pieces -= last.size
        sink.pieces.size -= sizeof(Piece)
    sink.ready.size = size - sink.size_of_pieces


cdef void sink_finish(Sink* sink) noexcept nogil:
    cdef const Kernel* kernel = active_kernel()
    cdef const Piece* pieces = <const Piece*>sink.pieces.data
    cdef const Piece* piece
    cdef size_t index, gap, written = 0, taken = 0, count = sink.pieces.size // sizeof(Piece)
    cdef int64_t base = sink.base
    cdef const int64_t* ends = <const int64_t*>sink.ready.data
    cdef int64_t* target = <int64_t*>sink.target
    if sink.holds_ends and base:
        for index in range(sink.ready.size // 8):
            target[index] = ends[index] + base
    elif not sink.is_lent:
        for index in range(count):
            piece = &pieces[index]
            if index + 2 < count:
                prefetch(piece[2].wire.data)
            gap = piece.position - written
            if gap:
                memcpy(sink.target + written, sink.ready.data + taken, gap)
                taken += gap
            if piece.form == VERBATIM:
                memcpy(sink.target + piece.position, piece.wire.data, piece.size)
            else:
                kernel.decode(
                    piece.wire.data, piece.wire.size, sink.target + piece.position, piece.count, <Form>piece.form
                )
            written = piece.position + piece.size
        if taken < sink.ready.size:
            memcpy(sink.target + written, sink.ready.data + taken, sink.ready.size - taken)


cdef void sink_free(Sink* sink) noexcept nogil:
    if not sink.is_lent:
        buffer_free(&sink.ready)
    buffer_free(&sink.pieces)


cdef int settle_sinks(Sink* sinks, size_t count) noexcept nogil:
    """For a part that is a result by itself: put the pieces of each sink in their places in its own memory."""
    cdef Sink* sink
    cdef size_t size
    for sink in sinks[:count]:
        if sink.pieces.size:
            size = sink_size(sink)
            sink.target = <uint8_t*>malloc(size)
            if sink.target == NULL:
                return NO_MEMORY
            sink_finish(sink)
            sink_free(sink)
            sink.ready, sink.size_of_pieces = Buffer(sink.target, size, size), 0
    return OK


cdef Memory take_buffer(Buffer* buffer, str dtype, size_t width):
    """Hand over the memory of a buffer, less its spare room."""
    cdef size_t size = buffer.size
    cdef void* data = buffer.data
    if data == NULL or buffer.capacity - size > SPARE_KEPT:
        data = realloc(data, size + 1)
        if data == NULL:
            raise MemoryError
    buffer_init(buffer)
    return wrap_memory(data, size // width, dtype, None)


cdef inline Memory take_sink(Sink* sink, str dtype, size_t width):
    return take_buffer(&sink.ready, dtype, width)


cdef void fill_slots(uint8_t* slots, size_t count, uint64_t bits, size_t width) noexcept nogil:
    cdef size_t done = 0
    if width == 1 or bits == 0:
        memset(slots, <uint8_t>bits, count * width)
        return
    if width == 4:
        bits = <uint32_t>bits * <uint64_t>0x100000001
    while done + 8 <= count * width:
        store64(slots + done, bits)
        done += 8
    if done < count * width:
        store32(slots + done, <uint32_t>bits)


cdef uint8_t* data_of_array(object array) except NULL:
    """The memory of an array that we have just made and that nobody else holds."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE | PyBUF_WRITABLE)
    cdef uint8_t* data = <uint8_t*>view.buf
    PyBuffer_Release(&view)
    return data


cdef class Part:
    """The rows from `start` to `stop` of a batch that is being read."""

    cdef Payloads payloads
    cdef Held held
    cdef Py_ssize_t start, stop
    cdef Sink* sinks
    cdef Py_ssize_t sink_count
    cdef list arrays  # shared by the parts; keeps every target alive

    cdef int prepare(
        self, Payloads payloads, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t sink_count, list arrays
    ) except -1:
        self.payloads, self.start, self.stop, self.arrays = payloads, start, stop, arrays
        self.sinks = <Sink*>allocate(sink_count, sizeof(Sink))
        self.sink_count = sink_count
        return 0

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.sink_count):
            sink_free(&self.sinks[index])
        free(self.sinks)

    def finish(self):
        cdef Py_ssize_t index
        with nogil:
            for index in range(self.sink_count):
                if self.sinks[index].target != NULL:
                    sink_finish(&self.sinks[index])
                    sink_free(&self.sinks[index])
        self.held = None

    @cython.final
    cdef void end_scan(self) noexcept:
        """Let go of the payloads while they are in the cache, unless a piece points into them."""
        cdef Py_ssize_t index
        for index in range(self.sink_count):
            if self.sinks[index].pieces.size:
                return
        self.held = None


cdef object lend_array(list parts, Py_ssize_t index, object array, size_t row_size, bint holds_ends):
    """Give each part's sink its rows of a new array. An array of ends has one more item, the leading zero."""
    cdef uint8_t* data = data_of_array(array)
    cdef Part part = parts[0]
    cdef Sink* sink
    part.arrays.append(array)
    if holds_ends:
        store64(data, 0)
        data += 8
    for part in parts:
        sink = &part.sinks[index]
        sink.is_lent, sink.holds_ends = True, holds_ends
        sink.ready.data = sink.target = data + part.start * row_size
        sink.ready.size = sink.ready.capacity = (part.stop - part.start) * row_size
    return array


cdef void set_bases(list parts, Py_ssize_t index) noexcept:
    cdef int64_t base = 0
    cdef Part part
    cdef Sink* sink
    for part in parts:
        sink = &part.sinks[index]
        sink.holds_ends, sink.base = True, base
        if sink.ready.size:
            base += <int64_t>load64(sink.ready.data + sink.ready.size - 8)


cdef object collect_array(list parts, Py_ssize_t index, object empty, object dtype, size_t width, bint holds_ends):
    """Make the array that the scanned parts' sinks move to when they finish; `empty` is NumPy's."""
    cdef size_t size = 8 if holds_ends else 0
    cdef Part part
    for part in parts:
        size += sink_size(&part.sinks[index])
    array = empty(size // width, dtype)
    (<Part>parts[0]).arrays.append(array)
    cdef uint8_t* data = data_of_array(array)
    if holds_ends:
        set_bases(parts, index)
        store64(data, 0)
        data += 8
    for part in parts:
        part.sinks[index].target = data
        data += sink_size(&part.sinks[index])
    return array
