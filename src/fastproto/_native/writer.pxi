# The buffer that encoding fills from its end, so that a length is known when it is written.
#
# Every `prepend_` function takes the first byte written so far and returns the new one, or NULL
# with the cause in `Writer.error`. Nothing raises on the way: the path is gathered while the
# calls return.

cdef enum:
    HEADROOM = 32  # for a tag and a number, each of which may store eight bytes to write one
    FIRST_CAPACITY = 4096
    LARGEST_KEPT_CAPACITY = 16 << 20

cdef struct Writer:
    uint8_t* start
    uint8_t* end
    bint partial  # leave required fields unchecked
    PyObject* error
    PyObject* steps  # a list of (label, id of the message), from the fault upward
    Buffer entries  # the keys and values of the maps that are being written

# One buffer waits between calls. An encoding that interrupts another one allocates its own.
cdef uint8_t* idle_start = NULL
cdef uint8_t* idle_end = NULL


cdef inline int open_writer(Writer* w, bint partial) except -1:
    global idle_start
    w.start, w.end = idle_start, idle_end
    idle_start = NULL
    if unlikely(w.start == NULL):
        w.start = <uint8_t*>malloc(FIRST_CAPACITY)
        if w.start == NULL:
            raise MemoryError()
        w.end = w.start + FIRST_CAPACITY
    w.partial = partial
    w.error = w.steps = NULL
    buffer_init(&w.entries)
    return 0


cdef inline void close_writer(Writer* w) noexcept:
    global idle_start, idle_end
    if likely(REUSES_MEMORY and idle_start == NULL and w.end - w.start <= LARGEST_KEPT_CAPACITY):
        idle_start, idle_end = w.start, w.end
    else:
        free(w.start)
    if unlikely(w.entries.data != NULL):
        buffer_free(&w.entries)


cdef uint8_t* fail(Writer* w, object error) noexcept:
    w.error = share(<PyObject*>error)
    return NULL


cdef uint8_t* fail_because(Writer* w, const char* reason) noexcept:
    try:
        return fail(w, EncodeError(reason.decode()))
    except BaseException as error:
        return fail(w, error)


cdef uint8_t* grow(Writer* w, uint8_t* p, size_t size) noexcept:
    cdef size_t used = w.end - p
    cdef size_t capacity = max(used + size + 2 * HEADROOM, min(2 * <size_t>(w.end - w.start), MAX_MESSAGE_SIZE))
    if used + size > MAX_MESSAGE_SIZE:
        return fail_because(w, "the message is larger than the limit of 2 GiB")
    cdef uint8_t* start = <uint8_t*>malloc(capacity)
    if start == NULL:
        return fail(w, MemoryError)
    memcpy(start + capacity - used, p, used)
    free(w.start)
    w.start, w.end = start, start + capacity
    return w.end - used


cdef inline uint8_t* make_room(Writer* w, uint8_t* p, size_t size) noexcept:
    """Leave room for `size` bytes, and for a tag and a number before them."""
    return p if likely(<size_t>(p - w.start) >= size + HEADROOM) else grow(w, p, size)


cdef inline uint8_t* prepend_tag(uint8_t* p, const Field* field) noexcept:
    store64(p - 8, field.top_tag)
    return p - field.tag_size


cdef inline uint8_t* prepend_varint(uint8_t* p, uint64_t value) noexcept:
    if likely(value < 0x80):
        p[-1] = <uint8_t>value
        return p - 1
    if value < 0x4000:
        store16(p - 2, <uint16_t>((value & 0x7F) | 0x80 | value >> 7 << 8))
        return p - 2
    p -= varint_size(value)
    put_varint(p, value)
    return p


cdef inline uint8_t* prepend_number(uint8_t* p, const Field* field, uint64_t bits) noexcept:
    if field.wire_type == WIRE_VARINT:
        return prepend_varint(p, wire_of_bits(field, bits))
    if field.wire_type == WIRE_FIXED32:
        store32(p - 4, <uint32_t>bits)
        return p - 4
    store64(p - 8, bits)
    return p - 8


cdef inline uint8_t* prepend_raw(Writer* w, uint8_t* p, const uint8_t* data, size_t size) noexcept:
    p = make_room(w, p, size)
    if unlikely(p == NULL):
        return NULL
    copy_bytes(p - size, data, size)
    return p - size


cdef inline uint8_t* prepend_bytes(Writer* w, uint8_t* p, const Field* field, const uint8_t* data, size_t size) noexcept:
    p = prepend_raw(w, p, data, size)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, size), field)


cdef inline uint8_t* prepend_length(Writer* w, uint8_t* p, const Field* field, size_t before) noexcept:
    """Close what was written since the output had `before` bytes."""
    if likely(p != NULL):
        p = make_room(w, p, 0)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, w.end - p - before), field)


cdef uint8_t* note_step(Writer* w, Instance* m, const Field* field, PyObject* key, Py_ssize_t index) noexcept:
    """Record one step of the path to the fault: a field of `m`, else a map's key, else an index."""
    try:
        if w.steps == NULL:
            w.steps = new_list(0)
        label = f".{label_of(field)}" if m != NULL else key_step(<object>key) if key != NULL else f"[{index}]"
        (<list>w.steps).append((label, <size_t>m))
    except Exception:  # The first error matters more than its path.
        pass
    return NULL


cdef int raise_writer_error(Writer* w, const Table* table) except -1:
    close_writer(w)
    error = adopt(w.error)
    cdef list steps = [] if w.steps == NULL else <list>adopt(w.steps)
    if type(error) is EncodeError:
        labels, seen = [], set()
        for label, holder in reversed(steps):
            if holder in seen:
                error.reason = "the message contains itself"
                error.args = (error.reason,)
                break
            if holder:
                seen.add(holder)
            labels.append(label)
        error.path = joined_path(table, labels)
    raise error
