# Dicts, lists and scalars as the tokens of JSON, so that its reader takes them with no text between.
#
# The cursor stands on a constant that starts as the value in hand would start in JSON. Every object that it rests on
# is held here, because another thread, or code that a lookup runs, can change the containers.

cdef const char* QUOTE = b'"'


cdef inline void stand_on(Reader r, const char* token, size_t size) noexcept:
    r.p = <const uint8_t*>token
    r.end = r.p + size


cdef int turn_to_object(Reader r, object value) except -1:
    cdef object kind = type(value)
    r.value = value
    if kind is str:
        stand_on(r, QUOTE, 1)
    elif kind is int or kind is float:
        stand_on(r, b"0", 1)
    elif kind is dict or kind is OrderedDict:
        stand_on(r, b"{", 1)
    elif kind is list or kind is tuple:
        decline_before(r, 630, kind is tuple)
        stand_on(r, b"[", 1)
    elif value is True:
        stand_on(r, b"true", 4)
    elif value is False:
        stand_on(r, b"false", 5)
    elif value is None:
        stand_on(r, b"null", 4)
    else:
        stand_on(r, b"?", 1)
    return 0


cdef int next_object(Reader r) except -1:
    """Turn to the next key or item of the innermost container. If there is none, close it and return false."""
    cdef Py_ssize_t* position = <Py_ssize_t*>(r.positions.data + r.positions.size) - 1
    cdef PyObject* key
    cdef PyObject* value
    cdef bint found
    cdef object item = None, value_of_key = None
    container = r.container
    with cython.critical_section(container):  # Take the references before another thread can drop them.
        if type(container) is dict:
            found = PyDict_Next(container, position, &key, &value)
            if found:
                item, value_of_key = <object>key, <object>value
        else:
            found = position[0] < PySequence_Fast_GET_SIZE(container)
            if found:
                item = <object>PySequence_Fast_GET_ITEM(container, position[0])
                position[0] += 1
    if found:
        r.value_of_key = value_of_key
        turn_to_object(r, item)
        return True
    r.container = r.outer.pop()
    r.positions.size -= sizeof(Py_ssize_t)
    return False


cdef int open_object(Reader r) except -1:
    """Like `next_object`, for the container in hand."""
    cdef Py_ssize_t position = 0
    append(&r.positions, &position, sizeof(position))
    r.outer.append(r.container)
    r.container = dict(r.value) if type(r.value) is OrderedDict else r.value
    return next_object(r)


cdef int object_string(Reader r, str text) except -1:
    """Point `r.token` at a string, for as long as `r.string` holds it. A NUL follows."""
    cdef Py_ssize_t size
    r.token.data = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &size)
    r.token.size, r.string = size, text
    return 0


# These two keep reference counting out of the scanner's inline functions.

cdef int string_in_hand(Reader r) except -1:
    return object_string(r, r.value)


cdef int turn_to_value_of_key(Reader r) except -1:
    return turn_to_object(r, r.value_of_key)


cdef int object_number(Reader r) except -1:
    """Leave the number in hand in `r.number`. It must be whole, and an integer field must be able to hold it."""
    value = r.value
    if type(value) is float:
        decline_if(r, not value.is_integer())
        value = int(value)
    cdef int overflow = 0
    cdef int64_t small = PyLong_AsLongLongAndOverflow(value, &overflow)
    r.number.negative = small < 0 and not overflow
    r.number.digits = <uint64_t>value if overflow else 0 - <uint64_t>small if small < 0 else <uint64_t>small
    r.number.exponent, r.number.truncated, r.number.is_integer = 0, False, True
    return 0
