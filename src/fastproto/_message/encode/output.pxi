# The buffer that encoding fills from its end, so that a length is known when it is written.
#
# Every `prepend_` function takes the first byte written so far and returns the new one, or NULL
# with the cause in `Encoder.error`. Nothing raises on the way: the path is gathered on the way out.
#
# A large run of bytes that cannot change is not copied into the buffer. It is *deferred*: held, with its place noted,
# and copied once, straight into the result.

cdef enum:
    HEADROOM = 32  # for a tag and a number, each of which may store eight bytes to write one
    FIRST_CAPACITY = 1024

cdef enum:  # What the output is for: any sum of these.
    PARTIAL = 1  # Required fields are not checked.
    DETERMINISTIC = 2
    FOR_MERGE = 4

cdef struct Deferred:
    size_t behind  # how many bytes of the buffer come after it
    Span data
    PyObject* owner  # of the data, held

cdef struct Entry:
    PyObject* key
    PyObject* value

cdef struct Encoder:
    uint8_t* start
    uint8_t* end
    uint8_t* first  # of the finished output
    int purpose
    bint is_brief  # see guards.pxi
    bint may_be_unordered  # so the output may not be in the deterministic form
    bint may_be_deep  # deeper than DEFAULT_DEPTH
    bint has_carriers
    size_t least_deferred
    size_t deferred_size
    size_t items_size  # the part of that which is items of lists, copied from their origin
    Buffer deferred  # from the end of the output to its start
    PyObject* error
    PyObject* steps  # a list of (label, id of the message), from the fault upward
    Buffer entries  # of the maps that are being written


cdef inline bint is_brief(Encoder* w) noexcept:
    return not HAS_GIL and w.is_brief


cdef inline Encoder* open_encoder(int purpose) except NULL:
    cdef Encoder* w = <Encoder*>take_idle_encoder()
    if unlikely(w == NULL):
        w = new_encoder()
    w.purpose, w.may_be_unordered, w.may_be_deep, w.has_carriers = purpose, False, False, False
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
    w.least_deferred, w.deferred_size, w.items_size = LARGE_VALUE, 0, 0
    buffer_init(&w.deferred)
    buffer_init(&w.entries)
    return w


cdef void drop_deferred(Encoder* w) noexcept:
    cdef Deferred* pieces = <Deferred*>w.deferred.data
    cdef size_t index
    for index in range(w.deferred.size // sizeof(Deferred)):
        decref(pieces[index].owner)
    w.deferred_size = w.items_size = w.deferred.size = 0


cdef inline void close_encoder(Encoder* w) noexcept:
    if unlikely(w.deferred_size != 0):
        drop_deferred(w)
    w = <Encoder*>keep_idle_encoder(w, w.end - w.start + w.entries.capacity + w.deferred.capacity)
    if unlikely(w != NULL):
        free(w.start)
        buffer_free(&w.entries)
        buffer_free(&w.deferred)
        free(w)


cdef inline size_t written(Encoder* w, const uint8_t* p) noexcept:
    """The size of the output from `p` on."""
    return w.end - p + w.deferred_size


cdef inline void copy_output(Encoder* w, uint8_t* out) noexcept:
    cdef const Deferred* piece = <Deferred*>(w.deferred.data + w.deferred.size) if w.deferred_size else NULL
    cdef const uint8_t* p = w.first
    while unlikely(piece != NULL) and <uint8_t*>piece != w.deferred.data:
        piece -= 1
        out = copy_bytes(copy_bytes(out, p, w.end - piece.behind - p), piece.data.data, piece.data.size)
        p = w.end - piece.behind
    copy_bytes(out, p, w.end - p)


cdef uint8_t* fail(Encoder* w, object error) noexcept:
    if not is_brief(w):
        w.error = share(<PyObject*>error)
    return NULL


cdef uint8_t* fail_because(Encoder* w, const char* reason) noexcept:
    if is_brief(w):
        return NULL
    try:
        return fail(w, EncodeError(reason.decode()))
    except BaseException as error:
        return fail(w, error)


cdef uint8_t* fail_too_deep(Encoder* w) noexcept:
    return fail_because(w, "nested deeper than the limit of 1000 levels")


cdef uint8_t* grow(Encoder* w, uint8_t* p, size_t size) noexcept:
    cdef size_t used = w.end - p
    cdef size_t capacity = max(used + size + 2 * HEADROOM, min(2 * <size_t>(w.end - w.start), MAX_MESSAGE_SIZE))
    if written(w, p) + size > MAX_MESSAGE_SIZE:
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


cdef uint8_t* defer(Encoder* w, uint8_t* p, Span data, PyObject* owner) noexcept:
    cdef Deferred piece = Deferred(w.end - p, data, owner)
    if written(w, p) + data.size > MAX_MESSAGE_SIZE:
        return grow(w, p, data.size)  # which refuses
    if not buffer_append(&w.deferred, &piece, sizeof(Deferred)):
        return fail(w, MemoryError)
    incref(owner)
    w.deferred_size += data.size
    return make_room(w, p, 0)


cdef inline uint8_t* prepend_raw(Encoder* w, uint8_t* p, Span data, PyObject* owner) noexcept:
    """`owner` keeps the data alive and as it is, or is NULL."""
    if unlikely(data.size >= w.least_deferred) and owner != NULL:
        return defer(w, p, data, owner)
    p = make_room(w, p, data.size)
    if unlikely(p == NULL):
        return NULL
    copy_bytes(p - data.size, data.data, data.size)
    return p - data.size


cdef inline uint8_t* prepend_bytes(Encoder* w, uint8_t* p, const Field* field, Span data, PyObject* owner) noexcept:
    p = prepend_raw(w, p, data, owner)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, data.size), field)


cdef inline uint8_t* prepend_length(Encoder* w, uint8_t* p, const Field* field, size_t before) noexcept:
    """Close what was written since the output had `before` bytes."""
    if likely(p != NULL):
        p = make_room(w, p, 0)
    return NULL if unlikely(p == NULL) else prepend_tag(prepend_varint(p, written(w, p) - before), field)


cdef inline uint8_t* prepend_closing(Encoder* w, uint8_t* p, const Field* field) noexcept:
    """Write what comes after a value, which is nothing but for a group or a MessageSet's item."""
    if likely(field.kind != KIND_GROUP and not field.is_item):
        return p
    p = make_room(w, p, 0)
    if p == NULL:
        return NULL
    return prepend_varint(p, ITEM_END_TAG if field.is_item else <uint64_t>field.number << 3 | WIRE_END_GROUP)


cdef inline uint8_t* prepend_opening(Encoder* w, uint8_t* p, const Field* field, size_t before) noexcept:
    """Write what comes before a value that was begun when the output had `before` bytes."""
    if likely(field.kind != KIND_GROUP and not field.is_item):
        return prepend_length(w, p, field, before)
    p = make_room(w, p, 0)
    if p == NULL:
        return NULL
    if field.kind == KIND_GROUP:
        return prepend_tag(p, field)
    p = prepend_varint(prepend_varint(p, written(w, p) - before), ITEM_MESSAGE_TAG)
    return prepend_varint(prepend_varint(prepend_varint(p, field.number), ITEM_TYPE_TAG), ITEM_START_TAG)


cdef uint8_t* note_step(Encoder* w, Instance* m, const Field* field, PyObject* key, Py_ssize_t index) noexcept:
    """Record one step of the path to the fault: a field of `m`, else a map's key, else an index."""
    if is_brief(w):
        return NULL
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
