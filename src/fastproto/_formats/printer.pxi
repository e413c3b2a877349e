# What the JSON and text printers share: the output and the errors.

cdef enum:
    ONE_LINE = -1  # as `Printer.indent`
    MAX_INDENT = 1000


@cython.final
@cython.no_gc
cdef class Printer(Translator):
    cdef Buffer out
    cdef Buffer entries  # of MapEntry, for the maps that are open
    cdef bint is_ordered  # The bytes are known to be in the order in which they are printed; see walk.pxi.
    cdef uint64_t may_copy  # bytes
    cdef int indent
    cdef size_t margin
    cdef bint proto_names
    cdef bint defaults
    cdef bint enum_numbers
    cdef bint unknown_fields
    cdef bint short_lists
    cdef bint ascii_only  # in the text format
    cdef bint shows_empty_lists  # Google does not pass over a repeated extension that is empty.
    cdef size_t colon_size  # in JSON: 2 with a space after it
    cdef size_t comma_size
    cdef bint sorts_keys
    cdef Buffer members  # of size_t; see json/sort.pxi
    # When the output is Python objects; see json/build.pxi:
    cdef bint builds_objects
    cdef object built  # the outermost value
    cdef object key  # of the next value, if `container` is a dict
    cdef PyObject* container  # the innermost that is open, or NULL
    cdef Buffer outer  # of PyObject*: those around it
    cdef list hidden  # from the cycle collector
    cdef list recent  # ASCII strings, by their hash

    def __cinit__(self):
        self.indent, self.colon_size, self.comma_size = ONE_LINE, 1, 1

    def __dealloc__(self):
        buffer_free(&self.out)
        buffer_free(&self.entries)
        buffer_free(&self.members)
        buffer_free(&self.outer)


cdef Printer new_printer(object cls, object schema, int max_depth):
    cdef Printer w = Printer.__new__(Printer)
    start_translator(w, cls, schema, max_depth)
    return w


cdef str printed_text(Printer w):
    return PyUnicode_DecodeUTF8(<const char*>w.out.data, w.out.size, NULL)


cdef int refuse(Printer w, str reason) except -1:
    raise EncodeError(reason, path=path_of(w))


cdef int too_deep_to_print(Printer w) except -1:
    return refuse(w, f"nested deeper than {DEPTH_CEILING} levels")


cdef inline int go_down(Printer w, const Table* table) except -1:
    if not descend(w, table):
        too_deep_to_print(w)
    return 0


cdef inline uint8_t* put_margin(Printer w, uint8_t* out) noexcept:
    """Needs `w.margin` + 16 bytes of room."""
    cdef size_t done = 0
    while done < w.margin:
        memset(out + done, c' ', 16)
        done += 16
    return out + w.margin
