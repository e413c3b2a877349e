# Reading an unset repeated field or map must give a container that the message keeps, in case the reader adds to it.
# Most readers only look. So such a container is a "loan": if it is still empty when its turn comes, and the reader
# has let go of it, it is taken back and serves the next such read.
#
# With no GIL, a message takes back only its own loans, under its lock.

cdef enum:
    LOANS = 8  # two for each shape, so that a variable may hold one

cdef struct Loan:
    Instance* lender  # not owned: one that dies calls `cancel_loans`
    size_t slot

cdef Loan loans[LOANS]
cdef uint8_t next_loan[4]


cdef inline PyObject* take_back_empty(Loan* loan, const Field* field) noexcept:
    """Return the lent container, with its reference, if it is empty and nobody else holds it."""
    cdef Instance* lender = loan.lender
    cdef uint64_t slot = 0 if lender == NULL else lender.slots[loan.slot]
    cdef PyObject* value = object_in(slot)
    if slot == 0 or is_span(slot) or not is_unique(value):
        return NULL
    if field.shape == SHAPE_ARRAY:
        if (<Elements>value).length or (<Elements>value).data != <uint8_t*>(<Elements>value).small:
            return NULL
    elif list_size(value) if field.shape == SHAPE_LIST else dict_size(value):
        return NULL
    elif not lender.is_open:
        track_container(slot)
    lender.slots[loan.slot] = 0
    bitmap_of(lender)[loan.slot >> 6] &= ~(1ULL << (loan.slot & 63))
    return value


cdef inline PyObject* renew_loan(Instance* m, const Field* field) noexcept:
    """Note a loan for `field` in place of an older one, and return that one's container, or NULL."""
    next_loan[field.shape] ^= 1
    cdef Loan* loan = &loans[2 * field.shape + next_loan[field.shape]]
    cdef PyObject* value = take_back_empty(loan, field)
    loan[0] = Loan(m, field.slot)
    m.has_lent = True
    return value


cdef inline PyObject* take_back_own(Instance* m, const Field* field) noexcept:
    """Only one word of the bitmap is searched, so that a wide message takes no longer."""
    cdef size_t word = field.slot >> 6
    cdef uint64_t pending = bitmap_of(m)[word] & ~storage_of(table_in(m)).scalar_mask[word]
    cdef PyObject* value = NULL
    cdef Loan loan
    while pending and value == NULL:
        loan = Loan(m, 64 * word + lowest_bit(pending))
        pending &= pending - 1
        if field_at(table_in(m), loan.slot).shape == field.shape:
            value = take_back_empty(&loan, field)
    return value


cdef inline PyObject* lend_empty(Instance* m, const Field* field) noexcept:
    """Give an unset field a used container. Returns a new reference to that, or NULL if the caller must make one."""
    cdef PyObject* keeper = field.info
    cdef PyObject* old_keeper
    if not HAS_GIL and field.shape == SHAPE_ARRAY:
        keeper = lane_item(<PyObject*>(<FieldInfo>field.info).keepers)
        if unlikely(keeper == <PyObject*>None):
            return NULL
    cdef PyObject* value = renew_loan(m, field) if KEEPS_CACHES else take_back_own(m, field)
    if value == NULL:
        return NULL
    publish(m, field, share(value))
    if field.shape == SHAPE_ARRAY:
        old_keeper = (<Elements>value).keeper
        give_field(<Elements>value, field, keeper)
        decref(old_keeper)
    return value


cdef inline void cancel_loans(Instance* m) noexcept:
    cdef size_t index
    for index in range(LOANS):
        if loans[index].lender == m:
            loans[index].lender = NULL
