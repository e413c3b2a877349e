# The input of a batch, held so that it can be read without the GIL, and the plain loops over it.

cdef extern from "Python.h":
    bint is_bytes "PyBytes_CheckExact"(PyObject* item) noexcept nogil
    const uint8_t* data_of_bytes "(const uint8_t*)PyBytes_AS_STRING"(PyObject* item) noexcept nogil
    Py_ssize_t size_of_bytes "PyBytes_GET_SIZE"(PyObject* item) noexcept nogil

cdef enum:
    PREFETCH_ROWS = 4
    SAMPLED_ROWS = 64
    GUESSED_SIZE = 256
    CONFLUENT_HEADER = 5  # a zero, and the id of the schema
    BLOCK_PADDING = 32  # zeros after a copy, so that the reader can load past its last payload


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


@cython.final
@cython.no_gc
cdef class Held:
    """Some rows of a batch in a form that nothing can change: references to exact `bytes`, or a private copy."""

    cdef PyObject** items
    cdef Py_ssize_t item_count
    cdef uint8_t* block
    cdef size_t* offsets
    cdef size_t size  # in bytes
    cdef Memory valid  # for a batch that keeps its nulls, each of which reads as an empty payload

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.item_count):
            Py_XDECREF(self.items[index])
        free(self.items)
        free(self.block)
        free(self.offsets)

    cdef void borrow(self, list source, Py_ssize_t start, Py_ssize_t stop) except *:
        """Take references, up to the first item that is not exact `bytes`."""
        cdef PyObject** items
        cdef PyObject** held = self.items + self.item_count
        cdef size_t size = 0
        with cython.critical_section(source):  # Another thread can change the list.
            items, stop = PySequence_Fast_ITEMS(source), min(stop, len(source))
            while start < stop and is_bytes(items[start]):
                if start + 32 < stop:
                    prefetch(items[start + 32])
                held[0] = items[start]
                Py_XINCREF(held[0])
                size += size_of_bytes(held[0])
                held += 1
                start += 1
        self.item_count, self.size = held - self.items, self.size + size

    cdef int copy(self, Node column, size_t start, size_t stop) except -1:
        cdef list pins = []
        cdef Items data = pin(column.raw_values, pins, ANY_SIZE, 1)
        cdef Offsets bounds = pin_offsets(column.raw_offsets, pins, column.length, data.count)
        cdef size_t row, end, first = integer_at(bounds.bounds, bounds.is_wide, start), last = first
        cdef bint is_ordered = True
        cdef size_t* offsets = <size_t*>malloc((stop - start + 1) * sizeof(size_t))
        if offsets == NULL:
            raise MemoryError
        self.offsets, offsets[0] = offsets, 0
        with nogil:
            for row in range(1, stop - start + 1):
                end = integer_at(bounds.bounds, bounds.is_wide, start + row)
                is_ordered &= last <= end
                offsets[row], last = end - first, end
            if is_ordered and last <= data.count:
                self.size = last - first
                self.block = <uint8_t*>malloc(self.size + BLOCK_PADDING)
                if self.block != NULL:
                    memset(copy_bytes(self.block, data.data + first, self.size), 0, BLOCK_PADDING)
        if not is_ordered or last > data.count:
            raise ValueError("the offsets of the payloads are out of order or out of range")
        if self.block == NULL:
            raise MemoryError
        return 0

    cdef inline Span at(self, Py_ssize_t row) noexcept nogil:
        """`row` counts from the first that is held."""
        if self.items == NULL:
            return Span(self.block + self.offsets[row], self.offsets[row + 1] - self.offsets[row])
        if row + PREFETCH_ROWS < self.item_count:
            prefetch(self.items[row + PREFETCH_ROWS])
        return Span(data_of_bytes(self.items[row]), size_of_bytes(self.items[row]))


@cython.final
cdef class Payloads:
    """A batch as the user gave it: a list, or a node of bytes.

    Each part calls `hold` for its own rows, so that one thread's turn with the GIL overlaps the work of the others.
    """

    cdef object source, message_type
    cdef bint keeps_nulls
    cdef readonly Py_ssize_t count
    cdef readonly size_t size  # in bytes, estimated

    def __init__(self, source, message_type, bint keeps_nulls):
        cdef Py_ssize_t index, samples
        cdef PyObject* item
        table_of(message_type)
        self.message_type, self.keeps_nulls = message_type, keeps_nulls
        if type(source) is Node:
            self.source, self.count, self.size = source, source.length, source.nbytes
            return
        # An iterator may change an item after it has yielded it.
        self.source = source if type(source) is list else self.exact_payloads(source, 0)
        with cython.critical_section(self.source):
            self.count = len(<list>self.source)
            samples = min(self.count, <Py_ssize_t>SAMPLED_ROWS)
            for index in range(samples):
                item = PySequence_Fast_ITEMS(self.source)[index * self.count // samples]
                self.size += (size_of_bytes(item) if is_bytes(item) else GUESSED_SIZE) * self.count // samples

    cdef list exact_payloads(self, object items, Py_ssize_t first):
        """Return a list of exact `bytes`, and of None where that is kept: a buffer is copied, a message encoded."""
        cdef const Table* table = table_of(self.message_type)
        cdef list payloads = []
        for item in items:
            if isinstance(type(item), MessageType) and table_of(type(item)) == table:
                item = encode_message(item, True)
            elif type(item) is not bytes and not (item is None and self.keeps_nulls):
                try:
                    item = plain_view(item).tobytes()
                except TypeError:
                    raise TypeError(
                        f"payload {first + len(payloads)}: expected bytes or a {table.name.text.decode()}, "
                        f"got {type(item).__name__}"
                    ) from None
            payloads.append(item)
        return payloads

    cdef Held hold(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Held held = Held.__new__(Held)
        cdef Py_ssize_t index, count = stop - start
        cdef list rest, pins = []
        cdef const uint8_t* flags
        if not 0 <= start <= stop <= self.count:
            raise IndexError(start, stop)
        if self.keeps_nulls:
            held.valid = new_memory(count, "bool")
            memset(held.valid.view.data, True, count)
        if type(self.source) is Node:
            held.copy(self.source, start, stop)
            if self.keeps_nulls and (<Node>self.source).raw_valid is not None:
                flags = pin((<Node>self.source).raw_valid, pins, self.count, 1).data + start
                for index in range(count):
                    held.valid.view.data[index] = flags[index] != 0
            return held
        held.items = <PyObject**>malloc((count + 1) * sizeof(PyObject*))
        if held.items == NULL:
            raise MemoryError
        if len(self.source) == self.count:
            held.borrow(self.source, start, stop)
            rest = self.exact_payloads(self.source[start + held.item_count:stop], start + held.item_count)
            for index in range(len(rest)):
                if rest[index] is None:
                    rest[index], held.valid.view.data[held.item_count + index] = b"", False
            held.borrow(rest, 0, len(rest))
        if held.item_count != count:
            raise RuntimeError("the list of payloads changed size during the call")
        return held


cdef bint skip_confluent(Span* payload) noexcept nogil:
    """Skip the header, then the path to the message's type: a count and that many indexes, as zigzag varints."""
    cdef const uint8_t* end = payload.data + payload.size
    cdef uint64_t count, index
    if payload.size <= CONFLUENT_HEADER or payload.data[0] != 0:
        return False
    cdef const uint8_t* p = read_varint(payload.data + CONFLUENT_HEADER, end, &count)
    while p != NULL and count > 1:
        p = read_varint(p, end, &index)
        count -= 2
    if p == NULL or count:
        return False
    payload[0] = Span(p, end - p)
    return True


cdef object refusal(const Table* table, Span payload, Py_ssize_t row, int max_depth):
    """The error that `decode` raises for that payload, with its index."""
    error = decode_error(table, payload.data, payload.size, max_depth)
    error.record = row
    return error


def decode_all(message_type, Payloads payloads not None, max_depth):
    cdef int depth = checked_depth(max_depth)
    cdef list messages = []
    cdef Py_ssize_t row = 0
    cdef Held held = payloads.hold(0, payloads.count)
    cdef Span span
    try:
        for row in range(payloads.count):
            span = held.at(row)
            data = <object>held.items[row] if held.items != NULL else make_string(span.data, span.size, False)
            messages.append(decode_message(message_type, data, depth))
    except DecodeError as error:
        error.record = row
        raise
    return messages


def encode_all(messages, bint deterministic):
    cdef list payloads = []
    for message in messages:
        if not isinstance(type(message), MessageType):
            raise TypeError(f"item {len(payloads)}: expected a message, got {type(message).__name__}")
        try:
            payloads.append(message.encode(deterministic=True) if deterministic else encode_message(message, False))
        except EncodeError as error:
            error.reason = f"{error.reason}, in message {len(payloads)}"
            raise
    return payloads
