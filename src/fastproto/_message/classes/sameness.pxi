# Short ways to show that values are equal, as most parts of two large messages are. Each is over twice as fast as the
# general way in equality.pxi. They only ever say yes: at a difference, and at anything unusual, they give up.
#
# Built trees are bound by memory, so they are compared breadth first, and what waits in the queue is on its way into
# the cache. That takes no lock and holds nothing, so it needs the GIL, and runs no other code.

cdef enum:
    QUEUE_SIZE = 512
    SMALL_MAP = 16  # entries. Up to here, the keys of two dicts may come in any order.
    SMALL_FOREST = 384  # messages, after which the queue gives up. So few cannot lead past DEPTH_CEILING.

cdef enum Stage:
    AT_VALUES  # single ones, or what was found in a list or dict, which may be anything
    AT_CONTAINERS
    AT_CONTENTS  # of containers whose own memory has arrived

cdef struct Twins:
    const Field* field
    PyObject* a
    PyObject* b
    Stage stage

cdef struct Queue:
    size_t taken
    size_t added
    Twins ring[QUEUE_SIZE]


cdef inline bint have_same_bytes(Span a, Span b) noexcept:
    return a.size == b.size and (a.size == 0 or memcmp(a.data, b.data, a.size) == 0)


cdef inline bint have_same_elements(Array a, Array b) noexcept:
    cdef PairLock lock
    lock_pair(&lock, <void*>a, <void*>b)
    cdef bint are_same = have_same_bytes(Span(a.data, a.length * a.field.width), Span(b.data, b.length * b.field.width))
    unlock_pair(&lock)
    return are_same


cdef inline bint are_twin_scalars(const Field* field, PyObject* a, PyObject* b) noexcept:
    cdef uint64_t a_bits = 0, b_bits = 0
    if field.family == FAMILY_STRING:
        if not (is_exact_str(a) and is_exact_str(b) and is_ascii_str(a) and is_ascii_str(b)):
            return False
        return a == b or have_same_bytes(Span(ascii_data(a), str_length(a)), Span(ascii_data(b), str_length(b)))
    if field.family == FAMILY_BYTES:
        if not (is_exact_bytes(a) and is_exact_bytes(b)):
            return False
        return a == b or have_same_bytes(span_of_bytes(a), span_of_bytes(b))
    return quick_bits(field, a, &a_bits) and (a == b or (quick_bits(field, b, &b_bits) and a_bits == b_bits))


cdef inline Py_ssize_t length_of(const Field* field, PyObject* container) noexcept:
    """Of a list or a dict, or NULL."""
    if container == NULL:
        return 0
    return list_size(container) if field.shape == SHAPE_LIST else dict_size(container)


cdef bint hold_twin_scalars(const Field* field, PyObject* a, PyObject* b) noexcept:
    """For two lists or dicts of any length that hold no messages, and are in the same order."""
    cdef Py_ssize_t index = 0, b_position = 0
    cdef Entry left, right
    if length_of(field, a) != length_of(field, b):
        return False
    if field.shape == SHAPE_LIST:
        for index in range(list_size(a)):
            if not are_twin_scalars(field, list_item(a, index), list_item(b, index)):
                return False
        return True
    while dict_next(a, &index, &left.key, &left.value) and dict_next(b, &b_position, &right.key, &right.value):
        if not are_twin_scalars(&field.message.fields[0], left.key, right.key):
            return False
        if not are_twin_scalars(&field.message.fields[1], left.value, right.value):
            return False
    return True


cdef inline bint enqueue(Queue* queue, const Field* field, PyObject* a, PyObject* b, Stage stage) noexcept:
    cdef Twins* twins = &queue.ring[queue.added % QUEUE_SIZE]
    if unlikely(queue.added - queue.taken == QUEUE_SIZE):
        return False
    twins.field, twins.a, twins.b, twins.stage = field, a, b, stage
    queue.added += 1
    prefetch_object(<PyObject*>items_address(a) if stage == AT_CONTENTS else a)
    prefetch_object(<PyObject*>items_address(b) if stage == AT_CONTENTS else b)
    return True


cdef inline bint enqueue_entries(Queue* queue, const Field* parts, PyObject* a, PyObject* b) noexcept:
    """For small dicts of one size. A lookup could run other code, so the keys are matched here."""
    cdef Py_ssize_t count = dict_size(a), position = 0, index, other
    cdef Entry left
    cdef Entry right[SMALL_MAP]
    for index in range(count):
        dict_next(b, &position, &right[index].key, &right[index].value)
    position = 0
    for index in range(count):
        dict_next(a, &position, &left.key, &left.value)
        other = index
        while not are_twin_scalars(&parts[0], left.key, right[other].key):
            other += 1
            if other == count:
                return False
        if not enqueue(queue, &parts[1], left.value, right[other].value, AT_VALUES):
            return False
        right[other].key, right[other].value = right[index].key, right[index].value
    return True


cdef inline bint enqueue_contents(Queue* queue, const Field* field, PyObject* a, PyObject* b) noexcept:
    cdef Py_ssize_t count = length_of(field, a), index
    if count != length_of(field, b):
        return False
    if count > SMALL_MAP and not field.holds_messages:
        return hold_twin_scalars(field, a, b)
    if field.shape == SHAPE_MAP:
        return count <= SMALL_MAP and enqueue_entries(queue, field.message.fields, a, b)
    for index in range(count):
        if not enqueue(queue, field, list_item(a, index), list_item(b, index), AT_VALUES):
            return False
    return True


cdef inline bint is_empty(const Field* field, PyObject* value) noexcept:
    if field.shape == SHAPE_ARRAY:
        return (<Array>value).length == 0
    return field.shape != SHAPE_SINGLE and length_of(field, value) == 0


cdef inline bint enqueue_fields(Queue* queue, const Table* table, Instance* m, Instance* other) noexcept:
    cdef const Field* field
    cdef uint64_t pending, a, b
    cdef size_t word, slot
    cdef Stage stage
    if <PyObject*>type_of(<PyObject*>m) != table.owner or <PyObject*>type_of(<PyObject*>other) != table.owner:
        return False
    if m.extra != NULL or other.extra != NULL:
        return False
    for word in range(storage_of(table).words):
        if (bitmap_of(m)[word] ^ bitmap_of(other)[word]) & storage_of(table).scalar_mask[word]:
            return False
        pending = bitmap_of(m)[word] | bitmap_of(other)[word]
        while pending:
            slot = 64 * word + lowest_bit(pending)
            pending &= pending - 1
            field, a, b = field_at(table, slot), m.slots[slot], other.slots[slot]
            if unlikely(is_span(a | b)):
                return False
            if unlikely(a == 0 or b == 0):
                if not is_empty(field, object_in(a | b)):
                    return False
            elif a != b or field.default_value == NULL:
                stage = AT_VALUES if field.shape == SHAPE_SINGLE else AT_CONTAINERS
                if not enqueue(queue, field, object_in(a), object_in(b), stage):
                    return False
    return True


cdef bint are_twins(const Field* field, PyObject** a, PyObject** b, size_t count, size_t* messages) noexcept:
    """For a few values of a field, which are built throughout. `messages` gets how many it looked at."""
    cdef Queue queue
    cdef Twins* twins
    cdef size_t index
    cdef bint is_well = True
    keep_own_frame()
    queue.taken = queue.added = messages[0] = 0
    for index in range(count):
        enqueue(&queue, field, a[index], b[index], AT_VALUES)
    while is_well and queue.taken != queue.added:
        twins = &queue.ring[queue.taken % QUEUE_SIZE]
        field = twins.field
        if twins.stage == AT_CONTENTS:
            is_well = enqueue_contents(&queue, field, twins.a, twins.b)
        elif twins.stage == AT_CONTAINERS and field.shape == SHAPE_ARRAY:
            is_well = have_same_elements(<Array>twins.a, <Array>twins.b)
        elif twins.stage == AT_CONTAINERS:
            is_well = enqueue(&queue, field, twins.a, twins.b, AT_CONTENTS)
        elif field.family == FAMILY_MESSAGE:
            messages[0] += 1
            is_well = messages[0] < SMALL_FOREST and enqueue_fields(
                &queue, field.message, <Instance*>twins.a, <Instance*>twins.b
            )
        else:
            is_well = are_twin_scalars(field, twins.a, twins.b)
        queue.taken += 1
    return is_well


cdef bint is_written_as(object message, Span body, size_t* size) except -1:
    """For a built message and an unread one of less than LARGE_VALUE bytes. `size` gets that of the built one."""
    cdef Encoder* w
    try:
        w = write_top(<Instance*>message, PARTIAL)
    except EncodeError:  # It counts only if no difference comes before it.
        size[0] = MAX_MESSAGE_SIZE
        return False
    size[0] = written(w, w.first)
    cdef bint is_same = w.deferred_size == 0 and have_same_bytes(Span(w.first, size[0]), body)
    close_encoder(w)
    return is_same
