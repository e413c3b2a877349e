# A message's memory, and its birth and death.
#
#   | header | table | source | extra | flags | bitmap | one slot a field |
#
# The words of the bitmap count as the first slots, so a field's bit has the number of its slot.
# With its bit clear, a slot holds the field's default, borrowed from the table, or 0 if the field
# is a message or a container. With its bit set, it owns an object or holds a span of `source`:
#
#   | start: 32 bits | end: 31 bits | 1 |
#
# A scalar's slot always holds an object of the exact type and in range, which the interpreter
# reads as a member. A scalar without presence has its bit set only while it is not zero.
# Releasing an object can run any code, so that always comes last, when the message is consistent.

cdef enum:
    SPARE_BYTES = 1 << 16  # of freed messages that a class keeps for reuse
    MAX_NESTED_FREES = 40

cdef int nested_frees = 0
cdef Instance* postponed_frees = NULL  # chained through `source`


@cython.final
cdef class Extra:
    """What a message holds outside its table."""
    cdef Buffer unknown
    cdef dict carriers  # field number -> a message that holds one extension from another schema
    cdef dict arrivals  # field number -> the deterministic bytes and the true bytes that filled its carrier

    def __dealloc__(self):
        buffer_free(&self.unknown)


cdef inline Table* table_in(Instance* m) noexcept:
    return <Table*>m.table


cdef inline uint64_t* bitmap_of(Instance* m) noexcept:
    return m.slots


cdef inline uint64_t bit_of(const Field* field) noexcept nogil:
    return 1ULL << (field.slot & 63)


cdef inline const Field* field_at(const Table* table, size_t slot) noexcept:
    return table.slot_zero - slot


cdef inline bint is_set(Instance* m, const Field* field) noexcept:
    return (bitmap_of(m)[field.slot >> 6] & bit_of(field)) != 0


cdef inline PyObject* object_in(uint64_t slot) noexcept:
    return <PyObject*><size_t>slot


cdef inline bint is_span(uint64_t slot) noexcept:
    return slot & 1


cdef inline uint64_t span_of(PyObject* source, const uint8_t* start, const uint8_t* end) noexcept:
    return <uint64_t>(start - data_of(source)) << 32 | <uint64_t>(end - data_of(source)) << 1 | 1


cdef inline const uint8_t* span_start(PyObject* source, uint64_t span) noexcept:
    return data_of(source) + (span >> 32)


cdef inline const uint8_t* span_end(PyObject* source, uint64_t span) noexcept:
    return data_of(source) + (<uint32_t>span >> 1)


cdef inline void release(uint64_t slot) noexcept:
    if not is_span(slot):
        decref(object_in(slot))


cdef inline void reset_slot(Instance* m, size_t slot) noexcept:
    cdef uint64_t* word = &bitmap_of(m)[slot >> 6]
    cdef uint64_t bit = 1ULL << (slot & 63), old = m.slots[slot]
    if word[0] & bit:
        word[0] ^= bit
        m.slots[slot] = table_in(m).blank[slot]
        release(old)


cdef inline Py_ssize_t member_of_oneof(Instance* m, size_t oneof) noexcept:
    """The slot of the member that is set, or -1."""
    cdef const Table* table = table_in(m)
    cdef uint64_t found
    cdef size_t word
    for word in range(table.words):
        found = bitmap_of(m)[word] & table.oneof_masks[oneof * table.words + word]
        if found:
            return word * 64 + lowest_bit(found)
    return -1


cdef inline void store(Instance* m, const Field* field, uint64_t value) noexcept:
    """Set a field to a span, or to an object whose reference it takes over."""
    cdef uint64_t* word = &bitmap_of(m)[field.slot >> 6]
    cdef uint64_t old = m.slots[field.slot]
    cdef Py_ssize_t rival
    m.slots[field.slot] = value
    if unlikely(word[0] & bit_of(field) != 0):
        release(old)
        return
    rival = -1 if field.oneof < 0 else member_of_oneof(m, field.oneof)
    word[0] |= bit_of(field)
    if unlikely(rival >= 0):
        reset_slot(m, rival)


cdef inline void store_container(Instance* m, const Field* field, PyObject* owned) noexcept:
    watch(m, owned)
    store(m, field, <size_t>owned)


cdef Extra extra_of(Instance* m):
    cdef Extra extra
    if m.extra == NULL:
        extra = Extra.__new__(Extra)
        if m.extra == NULL:
            m.extra = share(<PyObject*>extra)
    return <Extra>m.extra


cdef int add_unknown(Instance* m, const uint8_t* data, size_t size) except -1:
    cdef Extra extra = extra_of(m)
    if not buffer_append(&extra.unknown, data, size):
        raise MemoryError()
    return 0


cdef inline void make_blank(Instance* m, const Table* table) noexcept:
    m.table = <void*>table
    m.source = m.extra = NULL
    m.recent_position = m.is_open = m.is_sealed = m.has_lent = 0
    copy_bytes(<uint8_t*>m.slots, <const uint8_t*>table.blank, 8 * (table.field_count + table.words))


cdef inline Instance* new_instance(const Table* table) except NULL:
    cdef Instance* m = <Instance*>table.spare
    if m != NULL:
        (<Table*>table).spare = m.source
        (<Table*>table).spare_room += 1
        m.source = NULL
        revive(<PyObject*>m)
        return m
    if table.is_collected:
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
    cdef uint64_t old
    for word in range(table.words):
        while bitmap[word]:
            slot = word * 64 + lowest_bit(bitmap[word])
            bitmap[word] &= bitmap[word] - 1
            old = m.slots[slot]
            m.slots[slot] = table.blank[slot]
            release(old)
    m.source = m.extra = NULL
    xdecref(source)
    xdecref(extra)


cdef void swap_contents(Instance* m, Instance* fresh) noexcept:
    """Replace all of `m` at once. `fresh` has the same table, and the caller drops it next."""
    cdef size_t index
    m.source, fresh.source = fresh.source, m.source
    m.extra, fresh.extra = fresh.extra, m.extra
    for index in range(table_in(m).field_count + table_in(m).words):
        m.slots[index], fresh.slots[index] = fresh.slots[index], m.slots[index]
    if fresh.is_open or fresh.is_sealed:
        m.is_sealed = True  # Some of its new containers may be untracked.
        open_message(m)


cdef inline void free_instance(Instance* m) noexcept:
    cdef Table* table = table_in(m)
    cdef Type* cls = type_of(<PyObject*>m)
    clear_instance(m)
    if table.spare_room and <PyObject*>cls == table.owner:
        m.source = <PyObject*>table.spare
        table.spare = m
        table.spare_room -= 1
    else:
        cls.tp_free(m)
    decref(<PyObject*>cls)


cdef void free_spares(Table* table) noexcept:
    cdef Instance* m
    while table.spare != NULL:
        m = <Instance*>table.spare
        table.spare = m.source
        (<Type*>table.owner).tp_free(m)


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


cdef int traverse_instance(PyObject* message, visitproc visit, void* argument) noexcept:
    cdef Instance* m = <Instance*>message
    cdef uint64_t pending, slot
    cdef size_t word
    cdef int stop = visit(<PyObject*>type_of(message), argument)
    if m.extra != NULL and not stop:
        stop = visit(m.extra, argument)
    for word in range(table_in(m).words):
        pending = bitmap_of(m)[word]
        while pending and not stop:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot):
                stop = visit(object_in(slot), argument)
    return stop


cdef int break_cycles(PyObject* message) noexcept:
    clear_instance(<Instance*>message)
    return 0
