# Keeping decoded trees away from the cycle collector, which would cost more than decoding them.
#
# A message is tracked ("open") only while it holds a container or child that could lead back to
# it. Once the reader has let go of all of those, the message is their only holder, they form a
# tree, and nobody can change them without asking the message first. It is then "sealed": it and
# its containers are untracked, until the next read opens it again. An open message is always safe.
#
# Likewise, an empty container that its reader has let go of is taken back and lent to the next one.

cdef enum:
    RECENT_SIZE = 64
    RECENT_KEPT = 16  # The newest are likely to be in use still, and get another chance.
    LARGEST_SEALED = 64  # Elements. A larger container is rare, and dear to look through.
    LOANS = 8  # two for each shape, so that a variable may hold one

cdef struct Loan:
    Instance* lender
    size_t slot

# Neither array owns its messages: one that dies takes itself out.
cdef Instance* recent[RECENT_SIZE]
cdef size_t recent_count = 0
cdef Loan loans[LOANS]
cdef uint8_t next_loan[4]


cdef inline bint is_collectable(PyObject* value) noexcept:
    return (type_of(value).tp_flags & Py_TPFLAGS_HAVE_GC) != 0


cdef inline void watch(Instance* m, PyObject* held) noexcept:
    """Call this before `m` takes or hands out an object that may hold others."""
    if not m.is_open and is_collectable(held):
        open_message(m)


cdef void open_message(Instance* m) noexcept:
    global recent_count
    cdef uint64_t pending
    cdef size_t word
    if m.is_sealed:
        m.is_sealed = False
        for word in range(table_in(m).words):
            pending = bitmap_of(m)[word] & table_in(m).nested_mask[word]
            while pending:
                track_container(m.slots[word * 64 + lowest_bit(pending)])
                pending &= pending - 1
    if m.is_open:
        return
    m.is_open = True
    PyObject_GC_Track(m)
    if recent_count == RECENT_SIZE:
        seal_recent()
    recent[recent_count] = m
    recent_count += 1
    m.recent_position = recent_count


cdef inline bint is_builtin_container(PyObject* value) noexcept:
    return is_exact_list(value) or is_exact_dict(value)


cdef inline void track_container(uint64_t slot) noexcept:
    if not is_span(slot) and is_builtin_container(object_in(slot)) and not PyObject_GC_IsTracked(object_in(slot)):
        PyObject_GC_Track(object_in(slot))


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
        m = recent[index]
        if m != NULL:
            recent[recent_count] = m
            recent_count += 1
            m.recent_position = recent_count


cdef inline bint is_private(PyObject* value) noexcept:
    """Whether a child or an element can never lead out of its holder."""
    if not is_collectable(value):
        return True
    return refcount(value) == 1 and type_of(value).tp_dealloc == dealloc_nested and not (<Instance*>value).is_open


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
    for word in range(table.words):
        pending = bitmap_of(m)[word] & table.nested_mask[word]
        while pending:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot) and not holds_only_private(object_in(slot)):
                return False
    for word in range(table.words):
        pending = bitmap_of(m)[word] & table.nested_mask[word]
        while pending:
            slot = m.slots[word * 64 + lowest_bit(pending)]
            pending &= pending - 1
            if not is_span(slot) and is_builtin_container(object_in(slot)):
                PyObject_GC_UnTrack(object_in(slot))
    PyObject_GC_UnTrack(m)
    m.is_open, m.is_sealed = False, True
    return True


cdef inline PyObject* take_back_empty(Loan* loan, const Field* field) noexcept:
    """Return the lent container, with its reference, if it is empty and nobody else holds it."""
    cdef Instance* lender = loan.lender
    cdef uint64_t slot = 0 if lender == NULL else lender.slots[loan.slot]
    cdef PyObject* value = object_in(slot)
    if slot == 0 or is_span(slot) or refcount(value) != 1:
        return NULL
    if field.shape == SHAPE_ARRAY:
        if (<Array>value).length or (<Array>value).data != <uint8_t*>(<Array>value).small:
            return NULL
    elif list_size(value) if field.shape == SHAPE_LIST else dict_size(value):
        return NULL
    elif not lender.is_open:
        track_container(slot)
    lender.slots[loan.slot] = 0
    bitmap_of(lender)[loan.slot >> 6] &= ~(1ULL << (loan.slot & 63))
    return value


cdef inline PyObject* lend_empty(Instance* m, const Field* field) except NULL:
    """Give an unset repeated field or map its container."""
    next_loan[field.shape] ^= 1
    cdef Loan* loan = &loans[2 * field.shape + next_loan[field.shape]]
    cdef PyObject* value = take_back_empty(loan, field)
    cdef PyObject* info
    loan[0] = Loan(m, field.slot)
    m.has_lent = True
    if value == NULL:
        return build_field(m, field)
    watch(m, value)
    m.slots[field.slot] = <size_t>value
    bitmap_of(m)[field.slot >> 6] |= bit_of(field)
    incref(value)
    if field.shape == SHAPE_ARRAY:
        info = (<Array>value).field.info
        give_field(<Array>value, field)
        decref(info)
    return value


cdef inline void forget(Instance* m) noexcept:
    """The first step in freeing a message."""
    global recent_count
    cdef size_t index
    if m.recent_position:
        recent[m.recent_position - 1] = NULL
        if m.recent_position == recent_count:
            recent_count -= 1
    if m.has_lent:
        for index in range(LOANS):
            if loans[index].lender == m:
                loans[index].lender = NULL
    m.recent_position = m.is_open = m.is_sealed = m.has_lent = 0
