# The birth and death of a message. A new one is not tracked by the collector; see sealing.pxi.

cdef enum:
    MAX_NESTED_FREES = 40

# These two are no cache: they are empty again when the outermost free returns. Only builds with a GIL use them.
cdef int nested_frees = 0
cdef Instance* postponed_frees = NULL  # chained through `source`


cdef inline void make_blank(Instance* m, const Table* table) noexcept:
    m.table = <void*>table
    m.source = m.extra = NULL
    m.origin = m.recent_position = m.is_open = m.is_sealed = m.has_lent = 0
    copy_bytes(<uint8_t*>m.slots, storage_of(table).blank, 8 * (table.field_count + storage_of(table).words))


cdef inline Instance* new_instance(const Table* table) except NULL:
    cdef Instance* m = take_spare_message(<Table*>table)
    if m != NULL:
        revive(<PyObject*>m)
        return m
    if storage_of(table).is_collected:
        m = <Instance*>_PyObject_GC_New(<Type*>table.owner)
    else:
        m = <Instance*>_PyObject_New(<Type*>table.owner)
    make_blank(m, table)
    return m


cdef inline Instance* new_instance_of(PyObject* cls, const Table* table) except NULL:
    """`cls` is the table's class or a subclass of it."""
    if likely(cls == table.owner):
        return new_instance(table)
    cdef Instance* m = <Instance*>(<Type*>cls).tp_alloc(<Type*>cls, 0)
    make_blank(m, table)
    m.is_open = True  # for good: the interpreter tracks it, and it may have a `__dict__`
    return m


cdef inline void clear_instance(Instance* m) noexcept:
    """For a message that no code can reach; any other is cleared by `swap_contents`."""
    cdef const Table* table = table_in(m)
    cdef uint64_t* bitmap = bitmap_of(m)
    cdef PyObject* source = m.source
    cdef PyObject* extra = m.extra
    cdef size_t word, slot
    cdef const uint64_t* blank = storage_of(table).blank
    cdef uint64_t pending, old
    for word in range(storage_of(table).words):
        pending = bitmap[word]
        while pending:
            slot = word * 64 + lowest_bit(pending)
            pending &= pending - 1
            bitmap[word], old = pending, m.slots[slot]
            m.slots[slot] = blank[slot]
            release(old)
    m.source, m.extra, m.origin = NULL, NULL, 0
    xdecref(source)
    xdecref(extra)


cdef void swap_contents(Instance* m, Instance* fresh) noexcept:
    """Replace all of `m` at once. `fresh` has the same table, and the caller drops it next."""
    cdef size_t index
    cdef uint64_t old
    cdef Lock lock
    lock_object(&lock, m)
    m.source, fresh.source = fresh.source, m.source
    m.extra, fresh.extra = fresh.extra, m.extra
    m.origin = 0
    for index in range(table_in(m).field_count + storage_of(table_in(m)).words):
        old = m.slots[index]
        put_slot(&m.slots[index], fresh.slots[index])
        fresh.slots[index] = old
    if fresh.is_open or fresh.is_sealed:
        m.is_sealed = True  # Some of its new containers may be untracked.
        open_message(m)
    unlock_object(&lock)


cdef inline void forget(Instance* m) noexcept:
    """The first step in freeing a message: from here on, no other code can find it."""
    if m.recent_position:
        leave_recent(m)
    if m.has_lent:
        cancel_loans(m)
    m.origin = m.recent_position = m.is_open = m.is_sealed = m.has_lent = 0


cdef inline void free_instance(Instance* m) noexcept:
    cdef Table* table = table_in(m)
    cdef Type* cls = type_of(<PyObject*>m)
    clear_instance(m)
    if not (<PyObject*>cls == table.owner and keep_spare_message(table, m)):
        cls.tp_free(m)
    decref(<PyObject*>cls)  # last, because the class owns the table


cdef void dealloc_flat(PyObject* message) noexcept:
    forget(<Instance*>message)
    free_instance(<Instance*>message)


cdef void dealloc_nested(PyObject* message) noexcept:
    """A chain of any length is freed in bounded stack: what is too deep waits for a frame above."""
    global nested_frees, postponed_frees
    cdef Instance* m = <Instance*>message
    if m.is_open:
        PyObject_GC_UnTrack(m)
    forget(m)
    if unlikely(nested_frees >= MAX_NESTED_FREES):
        xdecref(m.source)
        m.source = <PyObject*>postponed_frees
        postponed_frees = m
        return
    nested_frees += 1
    while True:
        free_instance(m)
        m = postponed_frees
        if likely(m == NULL):
            break
        postponed_frees = <Instance*>m.source
        m.source = NULL
    nested_frees -= 1


cdef void dealloc_base(PyObject* message) noexcept:
    """With no GIL, CPython's `tp_dealloc` calls this. That bounds the stack, and counts the class for each thread."""
    prefetch_values(<Instance*>message)
    clear_instance(<Instance*>message)
    type_of(message).tp_free(message)


cdef int break_cycles(PyObject* message) noexcept:
    clear_instance(<Instance*>message)
    return 0
