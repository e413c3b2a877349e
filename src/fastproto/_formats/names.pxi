# A hash table from names to what they name. It is filled once, and then only read.

cdef struct NameSlot:
    Span name
    const void* target  # NULL in a free slot


cdef struct Names:  # Open addressing, never more than half full.
    NameSlot* slots
    size_t mask


cdef inline bint same_name(Span one, Span other) noexcept:
    """Most names are covered by two loads that overlap, which is quicker than a call of `memcmp`."""
    cdef size_t size = one.size
    if size != other.size:
        return False
    if 8 <= size <= 16:
        return load64(one.data) == load64(other.data) and load64(one.data + size - 8) == load64(other.data + size - 8)
    if 4 <= size < 8:
        return load32(one.data) == load32(other.data) and load32(one.data + size - 4) == load32(other.data + size - 4)
    return memcmp(one.data, other.data, size) == 0


cdef inline NameSlot* slot_for(const Names* names, Span name) noexcept:
    """The slot that holds the name, or the free one where it belongs."""
    cdef size_t at = hash_of_ends(name)
    cdef NameSlot* slot
    while True:
        slot = &names.slots[at & names.mask]
        if slot.target == NULL or same_name(name, slot.name):
            return slot
        at += 1


cdef inline const void* find_name(const Names* names, Span name) noexcept:
    return slot_for(names, name).target


cdef int reserve_names(Names* names, size_t count) except -1:
    names.mask = (<size_t>4 << highest_bit(count | 1)) - 1
    names.slots = <NameSlot*>calloc(names.mask + 1, sizeof(NameSlot))
    if names.slots == NULL:
        raise MemoryError
    return 0


cdef bint add_name(Names* names, Name name, const void* target) noexcept:
    """The first to take a name keeps it. Return whether that is `target`."""
    cdef NameSlot* slot = slot_for(names, name_span(name))
    if slot.target == NULL:
        slot[0] = NameSlot(name_span(name), target)
    return slot.target == target


cdef list names_in(const Names* names):
    return [span_str(names.slots[i].name) for i in range(names.mask + 1) if names.slots[i].target != NULL]
