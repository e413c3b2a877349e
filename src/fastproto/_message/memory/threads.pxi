# Locks, for a free-threaded CPython. With a GIL they are nothing.
#
# A message, an array and a dict are read and changed only under their own lock, unless no other code can reach them.
# The exceptions are the reads of a scalar and of an unset child, for which `put_slot` is enough.
#
# A lock is one of CPython's critical sections, so it cannot deadlock: a thread that has to wait lets go of all that it
# holds, and gets each back when it is the innermost again. To take a second lock is therefore like running other code,
# and the rule is the same: hold what you will use afterwards, and read the slots afresh.
#
# A *brief* lock is the same mutex, for less: it is refused if it is taken, and its holder must not wait or run code.
#
# To *pin* an object is to hold it where only another thread could free it. A list need not be locked if its items are
# pinned. The encoder locks it all the same, so as to look ahead.
#
# Threads that count references to one object take turns at its cache line, and two are then slower than one. So what
# every call would touch is immortal, or there is one for each *lane*. A thread keeps to one lane, but may share it.

cdef extern from "_message/threads.h":
    ctypedef struct Lock "fp_lock":
        pass

    ctypedef struct PairLock "fp_pair_lock":
        pass

    const bint HAS_GIL "FP_HAS_GIL"
    enum:
        LANES "FP_LANES"

    void lock_object "fp_lock_object"(Lock*, void*)
    void unlock_object "fp_unlock_object"(Lock*)
    void lock_pair "fp_lock_pair"(PairLock*, void*, void*)
    void unlock_pair "fp_unlock_pair"(PairLock*)
    bint lock_briefly "fp_lock_briefly"(void*)
    void unlock_briefly "fp_unlock_briefly"(void*)
    bint is_unique "fp_is_unique"(PyObject*)  # It has one reference. With no GIL, only its maker's thread can tell.
    void put_slot "fp_put_slot"(uint64_t* slot, uint64_t value)
    void pin "fp_pin"(PyObject*)
    void unpin "fp_unpin"(PyObject*)
    PyObject* pinned_item "fp_pinned_item"(PyObject* items, Py_ssize_t index)  # NULL past the end

    size_t own_lane "fp_own_lane"()
    PyObject* lane_item "fp_lane_item"(PyObject* lanes)  # From a list of our own, with LANES items that start as None.
    void* peek "fp_peek"(void** place)
    void* exchange "fp_exchange"(void** place, void* value)
    void make_immortal "fp_make_immortal"(PyObject*)
    void defer_refcount "fp_defer_refcount"(PyObject*)  # Then the interpreter's own references are not counted.


cdef object fill_lane(list lanes, object item):
    """An item is set only once, so that `lane_item` can lend it. Returns the one that counts."""
    with cython.critical_section(lanes):
        if lanes[own_lane()] is None:
            lanes[own_lane()] = item
        return lanes[own_lane()]
