# The input of a batch, held so that it can be read without the GIL, and the plain loops over it.

cdef extern from "Python.h":
    bint is_bytes "PyBytes_CheckExact"(PyObject* item) noexcept nogil
    const uint8_t* data_of_bytes "(const uint8_t*)PyBytes_AS_STRING"(PyObject* item) noexcept nogil
    Py_ssize_t size_of_bytes "PyBytes_GET_SIZE"(PyObject* item) noexcept nogil

cdef enum:
    PREFETCH_ROWS = 4
    SAMPLED_ROWS = 64
    GUESSED_SIZE = 256


@cython.final
cdef class Payloads:
    """A batch: a user's list, or one private block and its offsets.

    Nothing may be read from a list until `hold` has taken references to it. Each part does that for
    its own rows, so that one thread's turn with the GIL overlaps the work of the others.
    """

    cdef list source
    cdef object message_type
    cdef PyObject** items  # exact `bytes`, for the rows from `first`
    cdef Py_ssize_t first, item_count
    cdef bytes block
    cdef bytes offsets
    cdef readonly Py_ssize_t count
    cdef readonly size_t size  # in bytes, estimated

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.item_count):
            Py_XDECREF(self.items[index])
        free(self.items)

    cdef Payloads hold(self, Py_ssize_t start, Py_ssize_t stop):
        """Return those rows in a form that nothing can change, for `at`."""
        if self.source is None:
            return self
        cdef Payloads held = Payloads.__new__(Payloads)
        held.first, held.items = start, <PyObject**>malloc((stop - start + 1) * sizeof(PyObject*))
        if held.items == NULL:
            raise MemoryError
        if len(self.source) == self.count:
            held.borrow(self.source, start, stop)
            start += held.item_count
            rest = copy_payloads(self.source[start:stop], self.message_type, start)
            held.borrow(rest, 0, len(rest))
        if held.first + held.item_count != stop:
            raise RuntimeError("the list of payloads changed size during the call")
        return held

    cdef void borrow(self, list source, Py_ssize_t start, Py_ssize_t stop) noexcept:
        """Take references, up to the first item that is not exact `bytes`."""
        cdef PyObject** items = PySequence_Fast_ITEMS(source)
        cdef PyObject** held = self.items + self.item_count
        while start < stop and is_bytes(items[start]):
            if start + 32 < stop:
                prefetch(items[start + 32])
            held[0] = items[start]
            Py_XINCREF(held[0])
            held += 1
            start += 1
        self.item_count = held - self.items

    cdef inline Span at(self, Py_ssize_t row) noexcept nogil:
        cdef Span span
        cdef const uint8_t* bounds
        if self.items != NULL:
            row -= self.first
            if row + PREFETCH_ROWS < self.item_count:
                prefetch(self.items[row + PREFETCH_ROWS])
            span.data = data_of_bytes(self.items[row])
            span.size = size_of_bytes(self.items[row])
        else:
            bounds = data_of_bytes(<PyObject*>self.offsets) + row * 8
            span.data = data_of_bytes(<PyObject*>self.block) + load64(bounds)
            span.size = load64(bounds + 8) - load64(bounds)
        return span


def list_payloads(list items not None, message_type):
    cdef Payloads payloads = Payloads.__new__(Payloads)
    cdef Py_ssize_t index, count = len(items), samples = min(count, SAMPLED_ROWS)
    cdef PyObject* item
    table_of(message_type)
    payloads.source, payloads.message_type, payloads.count = items, message_type, count
    for index in range(samples):
        item = PySequence_Fast_ITEMS(items)[index * count // samples]
        payloads.size += (size_of_bytes(item) if is_bytes(item) else GUESSED_SIZE) * count // samples
    return payloads


def block_payloads(bytes block not None, bytes offsets not None):
    """Hold payloads that lie end to end in `block`; `offsets` is the bytes of an int64 array."""
    cdef Payloads payloads = Payloads.__new__(Payloads)
    cdef Py_ssize_t index, count = len(offsets) // 8
    cdef uint64_t offset, previous = 0
    for index in range(count):
        offset = load64(PyBytes_AS_STRING(offsets) + index * 8)
        if offset < previous or offset > <uint64_t>len(block):
            raise ValueError(f"the offsets of the payloads are out of order or out of range at index {index}")
        previous = offset
    payloads.block, payloads.offsets = block, offsets
    payloads.count, payloads.size = max(count - 1, 0), len(block)
    return payloads


cdef list copy_payloads(list items, object message_type, Py_ssize_t first):
    """Return a list of exact `bytes`: a buffer is copied, and a message is encoded."""
    cdef const Table* table = table_of(message_type)
    cdef list payloads = []
    for item in items:
        if type(item) is bytes:
            payloads.append(item)
        elif isinstance(type(item), MessageType) and table_of(type(item)) == table:
            payloads.append(encode_message(item, True))
        else:
            try:
                view = memoryview(item)
            except TypeError:
                raise TypeError(
                    f"payload {first + len(payloads)}: expected bytes or a {table.name.text.decode('utf-8')}, "
                    f"got {type(item).__name__}"
                ) from None
            payloads.append(view.tobytes())
    return payloads


cdef object refusal(const Table* table, Payloads payloads, Py_ssize_t row, int max_depth):
    """The error that `decode` raises for that payload, with its index."""
    cdef Span span = payloads.at(row)
    error = decode_error(table, span.data, span.size, max_depth)
    error.record = row
    return error


def decode_all(message_type, Payloads payloads not None, max_depth):
    cdef int depth = checked_depth(max_depth)
    cdef list messages = []
    cdef Py_ssize_t row = 0
    cdef Span span
    cdef Py_ssize_t count = payloads.count
    payloads = payloads.hold(0, count)
    try:
        for row in range(count):
            if payloads.items != NULL:
                data = <object>payloads.items[row]
            else:
                span = payloads.at(row)
                data = PyBytes_FromStringAndSize(<const char*>span.data, span.size)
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
