# The buffer that encoding fills from its end, so that a length is known when it is written.
#
# Every `prepend_` function takes the first byte written so far and returns the new one, or NULL
# with the cause in `Encoder.error`. Nothing raises on the way: the path is gathered on the way out.

cdef enum:
    HEADROOM = 32  # for a tag and a number, each of which may store eight bytes to write one
    FIRST_CAPACITY = 4096

cdef struct Level:  # A message, and how far the walk has come with its field of children.
    Instance* message
    const Field* field
    uint64_t pending  # the fields of this word of the bitmap that are still to come
    size_t word
    PyObject* items  # the field's list, held, or NULL
    Py_ssize_t index  # in that list; for a map, the size of `Encoder.entries` without it
    size_t before  # the size of the output when the child was begun
    int depth
    bint takes_leaves  # the field's children are written the usual way, and not at the ceiling

cdef struct Entry:
    PyObject* key
    PyObject* value

cdef struct Encoder:
    uint8_t* start
    uint8_t* end
    uint8_t* first  # of the finished output
    bint partial  # leave required fields unchecked
    PyObject* error
    PyObject* steps  # a list of (label, id of the message), from the fault upward
    Buffer entries  # of the maps that are being written
    Level levels[DEPTH_CEILING + 8]


cdef inline Encoder* open_encoder(bint partial) except NULL:
    cdef Encoder* w = <Encoder*>take_idle_encoder()
    if unlikely(w == NULL):
        w = new_encoder()
    w.partial = partial
    return w


cdef Encoder* new_encoder() except NULL:
    cdef Encoder* w = <Encoder*>malloc(sizeof(Encoder))
    cdef uint8_t* start = <uint8_t*>malloc(FIRST_CAPACITY)
    if w == NULL or start == NULL:
        free(w)
        free(start)
        raise MemoryError()
    w.start, w.end = start, start + FIRST_CAPACITY
    w.error = w.steps = NULL
    buffer_init(&w.entries)
    return w


cdef inline void close_encoder(Encoder* w) noexcept:
    if unlikely(not keep_idle_encoder(w, w.end - w.start + w.entries.capacity)):
        free(w.start)
        buffer_free(&w.entries)
        free(w)


cdef uint8_t* fail(Encoder* w, object error) noexcept:
    w.error = share(<PyObject*>error)
    return NULL


cdef uint8_t* fail_because(Encoder* w, const char* reason) noexcept:
    try:
        return fail(w, EncodeError(reason.decode()))
    except BaseException as error:
        return fail(w, error)


cdef uint8_t* fail_too_deep(Encoder* w) noexcept:
    return fail_because(w, "nested deeper than the limit of 1000 levels")


cdef uint8_t* grow(Encoder* w, uint8_t* p, size_t size) noexcept:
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


cdef inline uint8_t* make_room(Encoder* w, uint8_t* p, size_t size) noexcept:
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
        return prepend_varint(p, number_to_wire(field, bits))
    if field.wire_type == WIRE_FIXED32:
        store32(p - 4, <uint32_t>bits)
        return p - 4
    store64(p - 8, bits)
    return p - 8


cdef inline uint8_t* prepend_raw(Encoder* w, uint8_t* p, const uint8_t* data, size_t size) noexcept:
    p = make_room(w, p, size)
    if unlikely(p == NULL):
        return NULL
    copy_bytes(p - size, data, size)
    return p - size


cdef inline uint8_t* prepend_bytes(
    Encoder* w, uint8_t* p, const Field* field, const uint8_t* data, size_t size
) noexcept:
    p = prepend_raw(w, p, data, size)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, size), field)


cdef inline uint8_t* prepend_length(Encoder* w, uint8_t* p, const Field* field, size_t before) noexcept:
    """Close what was written since the output had `before` bytes."""
    if likely(p != NULL):
        p = make_room(w, p, 0)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, w.end - p - before), field)


cdef uint8_t* note_step(Encoder* w, Instance* m, const Field* field, PyObject* key, Py_ssize_t index) noexcept:
    """Record one step of the path to the fault: a field of `m`, else a map's key, else an index."""
    try:
        if w.steps == NULL:
            w.steps = new_list(0)
        label = f".{label_of(field)}" if m != NULL else key_step(<object>key) if key != NULL else f"[{index}]"
        (<list>w.steps).append((label, <size_t>m))
    except Exception:  # The first error matters more than its path.
        pass
    return NULL


cdef int raise_encoder_error(Encoder* w, const Table* table) except -1:
    error = adopt(w.error)
    steps = () if w.steps == NULL else adopt(w.steps)
    w.error = w.steps = NULL
    close_encoder(w)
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


cdef bytes canonical_bytes(const Table* table, bytes data):
    cdef Buffer out
    buffer_init(&out)
    try:
        if canonicalize(table, data_of(<PyObject*>data), len(data), &out) < 0:
            raise MemoryError()
        if out.size > MAX_MESSAGE_SIZE:
            raise EncodeError("the message is larger than the limit of 2 GiB", path=text_of(table.name))
        return bytes_from(out.data, out.size)
    finally:
        buffer_free(&out)
