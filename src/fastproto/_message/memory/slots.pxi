# A message's memory.
#
#   | header | table | source | extra | flags | origin | bitmap | one slot a field |
#
# The words of the bitmap count as the first slots, so a field's bit has the number of its slot.
# With its bit clear, a slot holds the field's default, borrowed from the table, or 0 if the field
# is a message or a container. With its bit set, it owns an object or holds a span of `source`:
#
#   | scattered: 1 bit | offset: 31 bits | size: 31 bits | 1 |
#
# A span is a child's fields, a large `bytes` value, or a run of repeated values with their tags. A *scattered* span
# is any stretch of the message's own fields that holds all of this field's values, among others.
#
# The slot of a number or a string always holds an object of the exact type and in range, which the interpreter
# reads as a member. A scalar without presence has its bit set only while it is not zero.
#
# An item of a list that is still just what its bytes say has an *origin*: one more than the offset of its tag in
# `source`. Whatever changes a slot or `extra` sets that to 0.
#
# Releasing an object can run any code, so that always comes last, when the message is consistent.

cdef extern from *:
    const uint64_t SCATTERED "(UINT64_C(1) << 63)"

cdef enum:
    LARGE_VALUE = 1024  # Bytes. From here on, it pays to put a copy off.


class DeepSource(bytes):
    """Input that nests deeper than DEFAULT_DEPTH. The encoder copies spans of any other source with no look inside."""
    __slots__ = ()


cdef inline bint is_deep(PyObject* source) noexcept:
    return not is_exact_bytes(source)


@cython.final
cdef class Extra:
    """What a message holds outside its table."""
    cdef Buffer unknown
    cdef dict carriers  # field number -> its carrier: a message that holds one extension from another schema
    cdef dict originals  # field number -> the input that filled its carrier, in deterministic form and as it came
    cdef bint is_deep  # some unknown field came from a `DeepSource`

    def __dealloc__(self):
        buffer_free(&self.unknown)


cdef inline Table* table_in(Instance* m) noexcept:
    return <Table*>m.table


cdef inline uint64_t* bitmap_of(Instance* m) noexcept:
    return m.slots


cdef inline uint64_t bit_of(const Field* field) noexcept nogil:
    return 1ULL << (field.slot & 63)


cdef inline const Field* field_at(const Table* table, size_t slot) noexcept:
    """Slots run against the order of the fields."""
    return storage_of(table).slot_zero - slot


cdef inline bint is_set(Instance* m, const Field* field) noexcept:
    return (bitmap_of(m)[field.slot >> 6] & bit_of(field)) != 0


cdef inline PyObject* object_in(uint64_t slot) noexcept:
    return <PyObject*><size_t>slot


cdef inline bint is_span(uint64_t slot) noexcept:
    return slot & 1


cdef inline bint is_scattered(uint64_t slot) noexcept:
    return is_span(slot) and slot & SCATTERED != 0


cdef inline uint64_t slot_of_span(PyObject* source, Span span) noexcept:
    """A source is under 2 GiB, so the offset and the size fit. No object has an odd address."""
    return <uint64_t>(span.data - data_of(source)) << 32 | span.size << 1 | 1


cdef inline Span span_in(PyObject* source, uint64_t slot) noexcept:
    return Span(data_of(source) + (slot << 1 >> 33), <uint32_t>slot >> 1)


cdef inline void prefetch_object(PyObject* value) noexcept:
    prefetch(value)
    prefetch(<void*>(<size_t><void*>value + 64))


cdef inline void prefetch_values(Instance* m) noexcept:
    cdef uint64_t pending = bitmap_of(m)[0], slot
    while pending:
        slot = m.slots[lowest_bit(pending)]
        if not is_span(slot):  # As an address it would cost a walk of the page tables.
            prefetch_object(object_in(slot))
        pending &= pending - 1


cdef inline void release(uint64_t slot) noexcept:
    if not is_span(slot):
        decref(object_in(slot))


cdef inline void reset_slot(Instance* m, size_t slot) noexcept:
    cdef uint64_t* word = &bitmap_of(m)[slot >> 6]
    cdef uint64_t bit = 1ULL << (slot & 63), old = m.slots[slot]
    if word[0] & bit:
        word[0] ^= bit
        m.origin = 0
        put_slot(&m.slots[slot], storage_of(table_in(m)).blank[slot])
        release(old)


cdef inline Py_ssize_t member_of_oneof(Instance* m, size_t oneof) noexcept:
    """The slot of the member that is set, or -1."""
    cdef const Table* table = table_in(m)
    cdef uint64_t found
    cdef size_t word
    for word in range(storage_of(table).words):
        found = bitmap_of(m)[word] & storage_of(table).oneof_masks[oneof * storage_of(table).words + word]
        if found:
            return word * 64 + lowest_bit(found)
    return -1


cdef inline void store(Instance* m, const Field* field, uint64_t value) noexcept:
    """Set a field to a span, or to an object whose reference it takes over."""
    cdef uint64_t* word = &bitmap_of(m)[field.slot >> 6]
    cdef uint64_t* slot = &m.slots[field.slot]
    cdef uint64_t bit = bit_of(field), bits = word[0], old = slot[0]
    cdef Py_ssize_t replaced
    put_slot(slot, value)
    m.origin = 0
    if unlikely(bits & bit != 0):
        release(old)
        return
    replaced = -1 if likely(field.oneof < 0) else member_of_oneof(m, field.oneof)
    word[0] = bits | bit
    if unlikely(replaced >= 0):
        reset_slot(m, replaced)


cdef Extra extra_of(Instance* m):
    cdef Extra extra
    if m.extra == NULL:
        extra = Extra.__new__(Extra)  # which can run code that makes one too
        if m.extra == NULL:
            m.extra = share(<PyObject*>extra)
    m.origin = 0
    return <Extra>m.extra


cdef inline bint is_blank(Instance* m) noexcept:
    cdef size_t word
    for word in range(storage_of(table_in(m)).words):
        if bitmap_of(m)[word]:
            return False
    return m.extra == NULL


cdef inline const Field* next_set_field(Instance* m, const Field* previous) noexcept:
    """Walk the set fields by number, from NULL to NULL. The bitmap is read afresh, so `m` may change on the way."""
    cdef const Table* table = table_in(m)
    cdef size_t limit = 64 * storage_of(table).words if previous == NULL else previous.slot, word
    cdef uint64_t found
    while limit:
        word = (limit - 1) >> 6
        found = bitmap_of(m)[word] & ~0ULL >> (64 * word + 64 - limit)
        if found:
            return field_at(table, 64 * word + highest_bit(found))
        limit = 64 * word
    return NULL


cdef inline tuple carriers_of(Instance* m):
    return tuple((<Extra>m.extra).carriers.values()) if m.extra != NULL and (<Extra>m.extra).carriers else ()


cdef void drop_unused_source(Instance* m) noexcept:
    """So that a large value is not held twice once it has been read."""
    cdef const Field* field = next_set_field(m, NULL)
    cdef PyObject* source = m.source
    while field != NULL and not is_span(m.slots[field.slot]):
        field = next_set_field(m, field)
    if field == NULL:
        m.source = NULL
        xdecref(source)


cdef bytes copy_of_unknown(Instance* m):
    return b"" if m.extra == NULL else bytes_from((<Extra>m.extra).unknown.data, (<Extra>m.extra).unknown.size)
