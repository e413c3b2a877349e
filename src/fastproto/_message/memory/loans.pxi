# Reading an unset repeated field or map must give a container that the message keeps, in case the reader adds to it.
# Most readers only look. So such a container is a "loan": if it is still empty when its turn comes, and the reader
# has let go of it, it is taken back and serves the next such read.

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
    if slot == 0 or is_span(slot) or refcount(value) != 1:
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


cdef inline PyObject* lend_empty(Instance* m, const Field* field) noexcept:
    """Note a loan for an unset field. Returns a new reference to its container, or NULL if the caller must make one."""
    if not KEEPS_CACHES:
        return NULL
    next_loan[field.shape] ^= 1
    cdef Loan* loan = &loans[2 * field.shape + next_loan[field.shape]]
    cdef PyObject* value = take_back_empty(loan, field)
    cdef PyObject* keeper
    loan[0] = Loan(m, field.slot)
    m.has_lent = True
    if value == NULL:
        return NULL
    publish(m, field, share(value))
    if field.shape == SHAPE_ARRAY:
        keeper = (<Elements>value).keeper
        give_field(<Elements>value, field, field.info)
        decref(keeper)
    return value


cdef inline void cancel_loans(Instance* m) noexcept:
    cdef size_t index
    for index in range(LOANS):
        if loans[index].lender == m:
            loans[index].lender = NULL
