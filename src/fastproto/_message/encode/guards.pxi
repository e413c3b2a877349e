# How the encoder keeps other threads from what it reads. With a GIL, only `hold` and `let_go` do anything.
#
# With no GIL it first makes a *brief* pass, which takes only brief locks, and so never waits and runs no other code.
# At whatever would, errors included, it returns NULL with no cause, and the work is done again with ordinary locks.
#
# No lock is let go of in that pass, so nothing needs holding. And a *hidden* object needs no lock: its one reference is
# in a guarded message, or in a hidden list or dict. A lock on a list or a dict does not hide its items, as the
# interpreter reads those without one.

cdef struct Guard:
    Lock lock
    bint is_hidden


cdef inline bint hides_items(Encoder* w, PyObject* guarded_container) noexcept:
    return is_brief(w) and is_unique(guarded_container)


cdef inline bint take_guard(Encoder* w, Guard* guard, PyObject* value, bint may_be_hidden) noexcept:
    """Only a brief pass can be refused."""
    if not is_brief(w):
        lock_object(&guard.lock, value)
        return True
    guard.is_hidden = may_be_hidden and is_unique(value)
    return likely(guard.is_hidden) or lock_briefly(value)


cdef inline void drop_guard(Encoder* w, Guard* guard, PyObject* value) noexcept:
    if not is_brief(w):
        unlock_object(&guard.lock)
    elif unlikely(not guard.is_hidden):
        unlock_briefly(value)


cdef inline void hold(Encoder* w, PyObject* value) noexcept:
    if not is_brief(w):
        incref(value)


cdef inline void let_go(Encoder* w, PyObject* value) noexcept:
    if not is_brief(w):
        decref(value)


cdef inline PyObject* pin_item(Encoder* w, PyObject* guarded_list, Py_ssize_t index) noexcept:
    """NULL past the end."""
    if unlikely(index >= list_size(guarded_list)):
        return NULL
    if not is_brief(w):
        pin(list_item(guarded_list, index))
    return list_item(guarded_list, index)


cdef inline void unpin_item(Encoder* w, PyObject* item) noexcept:
    if not is_brief(w):
        unpin(item)
