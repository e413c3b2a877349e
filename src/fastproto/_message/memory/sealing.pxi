# Keeping decoded trees away from the cycle collector, which would cost more than decoding them.
#
# A message is tracked ("open") only while it holds a container or child that could lead back to
# it. Once the reader has let go of all of those, the message is their only holder, they form a
# tree, and nobody can change them without asking the message first. It is then "sealed": it and
# its containers are untracked, until the next read opens it again. An open message is always safe.
# Without the collector's help, `refcount(x) == 1` is what shows that only the message holds `x`.

cdef enum:
    RECENT_SIZE = 64
    RECENT_KEPT = 16  # The newest are likely to be in use still, and get another chance.
    LARGEST_SEALED = 64  # Elements. A larger container is rare, and costly to look through.

# The messages that were opened last. They are not owned: one that dies calls `leave_recent`.
cdef Instance* recent[RECENT_SIZE]
cdef size_t recent_count = 0


cdef int traverse_instance(PyObject* message, visitproc visit, void* argument) noexcept:
    cdef Instance* m = <Instance*>message
    cdef uint64_t pending, slot
    cdef size_t word
    cdef int stop = visit(<PyObject*>type_of(message), argument)
    if m.extra != NULL and not stop:
        stop = visit(m.extra, argument)
    for word in range(storage_of(table_in(m)).words):
        pending = bitmap_of(m)[word]
        while pending and not stop:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot):
                stop = visit(object_in(slot), argument)
    return stop


cdef inline bint is_collectable(PyObject* value) noexcept:
    return (type_of(value).tp_flags & Py_TPFLAGS_HAVE_GC) != 0


cdef inline bint is_builtin_container(PyObject* value) noexcept:
    return is_exact_list(value) or is_exact_dict(value)


cdef inline void track_container(uint64_t slot) noexcept:
    if not is_span(slot) and is_builtin_container(object_in(slot)) and not PyObject_GC_IsTracked(object_in(slot)):
        PyObject_GC_Track(object_in(slot))


cdef inline bint is_private(PyObject* value) noexcept:
    """Whether a child or an element can never lead out of its holder."""
    if not is_collectable(value):
        return True
    # Only a message class itself, and no subclass, has our `tp_traverse`.
    return refcount(value) == 1 and type_of(value).tp_traverse == traverse_instance and not (<Instance*>value).is_open


cdef inline bint holds_only_private(PyObject* value) noexcept:
    cdef Py_ssize_t index = 0
    cdef PyObject* key
    cdef PyObject* item
    if not is_builtin_container(value):
        return is_private(value)
    if refcount(value) != 1 or (list_size(value) if is_exact_list(value) else dict_size(value)) > LARGEST_SEALED:
        return False
    if is_exact_list(value):
        for index in range(list_size(value)):
            if not is_private(list_item(value, index)):
                return False
        return True
    while dict_next(value, &index, &key, &item):
        if is_collectable(key) or not is_private(item):
            return False
    return True


cdef inline bint try_to_seal(Instance* m) noexcept:
    cdef const Table* table = table_in(m)
    cdef uint64_t pending, slot
    cdef size_t word
    if m.extra != NULL and (<Extra>m.extra).carriers is not None:
        return False
    for word in range(storage_of(table).words):
        pending = bitmap_of(m)[word] & storage_of(table).nested_mask[word]
        while pending:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot) and not holds_only_private(object_in(slot)):
                return False
    for word in range(storage_of(table).words):
        pending = bitmap_of(m)[word] & storage_of(table).nested_mask[word]
        while pending:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot) and is_builtin_container(object_in(slot)):
                PyObject_GC_UnTrack(object_in(slot))
    PyObject_GC_UnTrack(m)
    m.is_open, m.is_sealed = False, True
    return True


cdef inline void join_recent(Instance* m) noexcept:
    global recent_count
    recent[recent_count] = m
    recent_count += 1
    m.recent_position = recent_count


cdef inline void leave_recent(Instance* m) noexcept:
    global recent_count
    recent[m.recent_position - 1] = NULL
    if m.recent_position == recent_count:
        recent_count -= 1


cdef void seal_recent() noexcept:
    """A child is opened after its parent, so the newest go first."""
    global recent_count
    cdef size_t index = RECENT_SIZE
    cdef Instance* m
    while index:
        index -= 1
        m = recent[index]
        if m != NULL and (try_to_seal(m) or index < RECENT_SIZE - RECENT_KEPT):
            m.recent_position = 0
            recent[index] = NULL
    recent_count = 0
    for index in range(RECENT_SIZE - RECENT_KEPT, RECENT_SIZE):
        if recent[index] != NULL:
            join_recent(recent[index])


cdef void open_message(Instance* m) noexcept:
    cdef uint64_t pending
    cdef size_t word
    if m.is_sealed:
        m.is_sealed = False
        for word in range(storage_of(table_in(m)).words):
            pending = bitmap_of(m)[word] & storage_of(table_in(m)).nested_mask[word]
            while pending:
                track_container(m.slots[word * 64 + lowest_bit(pending)])
                pending &= pending - 1
    if m.is_open:
        return
    m.is_open = True
    PyObject_GC_Track(m)
    if recent_count == RECENT_SIZE:
        seal_recent()
    if KEEPS_CACHES:
        join_recent(m)


cdef inline void watch(Instance* m, PyObject* held) noexcept:
    """Call this before `m` takes or hands out an object that may hold others."""
    if not m.is_open and is_collectable(held):
        open_message(m)


cdef inline void store_container(Instance* m, const Field* field, PyObject* owned) noexcept:
    watch(m, owned)
    store(m, field, <size_t>owned)


cdef inline void publish(Instance* m, const Field* field, PyObject* owned) noexcept:
    """Like `store_container`, where the object stands for what the slot has: a span, or no elements."""
    watch(m, owned)
    put_slot(&m.slots[field.slot], <size_t>owned)
    m.origin = 0
    bitmap_of(m)[field.slot >> 6] |= bit_of(field)
