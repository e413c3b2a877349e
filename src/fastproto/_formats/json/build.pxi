# The values of JSON as dicts, lists and scalars, which its printer builds in place of text.
#
# A container goes into its parent as it opens, and the parent does not change until it closes. So the open ones are
# alive without a reference of their own.

cdef extern from "Python.h":
    bint PyObject_GC_IsTracked(object)
    void PyObject_GC_Track(void*)
    void PyObject_GC_UnTrack(void*)
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 greatest)
    uint8_t* PyUnicode_1BYTE_DATA(object)
    Py_ssize_t PyUnicode_GET_LENGTH(object)

cdef enum:
    LONGEST_SHARED = 24  # bytes
    LONGEST_RECURRING_NUMBER = 3  # digits
    RECENT_STRINGS = 256


cdef object AWAITED = object()


cdef inline int build_value(Printer w, object value) except -1:
    """Add a value to the innermost container, or take it as the key that `begin_key` announced."""
    if w.key is AWAITED:
        w.key = value
    elif unlikely(w.container == NULL):
        w.built = value
    elif type(<object>w.container) is list:
        (<list>w.container).append(value)
    elif likely(type(<object>w.container) is dict):
        (<dict>w.container)[w.key] = value
    else:
        (<object>w.container)[w.key] = value
    return 0


cdef inline object ascii_str(Span text):
    made = PyUnicode_New(text.size, 127)
    copy_bytes(PyUnicode_1BYTE_DATA(made), text.data, text.size)
    return made


cdef int build_string(Printer w, Span text) except -1:
    """In a large message, enum names, map keys and small numbers recur. Sharing one `str` saves 10% of the time."""
    if unlikely(not is_ascii(text.data, text.size)) or text.size < 2:
        return build_value(w, PyUnicode_DecodeUTF8(<const char*>text.data, text.size, NULL))
    if w.recent is None or text.size > LONGEST_SHARED:
        return build_value(w, ascii_str(text))
    cdef size_t slot = hash_of_ends(text) % RECENT_STRINGS
    known = w.recent[slot]
    if not span_is(text, <const char*>PyUnicode_1BYTE_DATA(known), PyUnicode_GET_LENGTH(known)):
        w.recent[slot] = known = ascii_str(text)
    return build_value(w, known)


cdef int open_container(Printer w, object container) except -1:
    build_value(w, container)
    append(&w.outer, &w.container, sizeof(PyObject*))
    w.container = <PyObject*>container
    return 0


cdef inline int close_container(Printer w) except -1:
    if w.hidden is not None and PyObject_GC_IsTracked(<object>w.container):
        w.hidden.append(<object>w.container)
        PyObject_GC_UnTrack(w.container)
    w.outer.size -= sizeof(PyObject*)
    w.container = (<PyObject**>(w.outer.data + w.outer.size))[0]
    return 0


cdef int expect_many_objects(Printer w) except -1:
    """Before Python 3.12, collections start in the middle of a call, and would take 40% of its time to find no cycle.

    `Message.to_dict` pauses the collector, which costs less. This printer runs Python code, so other threads would get
    a turn, and could take the pause for the program's own setting. It hides finished containers instead.
    """
    w.recent = [""] * RECENT_STRINGS
    if PY_VERSION_HEX < 0x030C0000:
        w.hidden = []
        PyObject_GC_UnTrack(<PyObject*>w.hidden)
    return 0


cdef int show_containers(Printer w) except -1:
    """Nothing else could reach them, so none has been tracked again."""
    for container in w.hidden:
        PyObject_GC_Track(<PyObject*>container)
    return 0
