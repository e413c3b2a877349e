# The `repr` of messages and arrays: short whatever their size, and safe on cycles.
#
# The `repr` of a stray object in a list can run any code, so everything that is being shown is held.

cdef enum:
    SHOWN_ITEMS = 8
    SHOWN_CHARACTERS = 80
    SHOWN_LEVELS = 16
    SHOWN_VALUES = 300  # in all, so that a wide tree stays short too


@cython.final
@cython.no_gc
@cython.internal
cdef class Display:
    cdef Buffer text  # UTF-8
    cdef Py_ssize_t values_shown
    cdef void* open_messages[SHOWN_LEVELS + 1]  # by level; NULL for a level that is a container

    def __dealloc__(self):
        buffer_free(&self.text)

    cdef inline int add(self, const void* text, size_t size) except -1:
        if not buffer_reserve(&self.text, size):
            raise MemoryError()
        self.text.size = copy_bytes(self.text.data + self.text.size, text, size) - self.text.data
        return 0

    cdef inline int add_literal(self, const char* text) except -1:
        return self.add(text, strlen(text))

    cdef int add_str(self, object text) except -1:
        if is_ascii_str(<PyObject*>text):
            return self.add(ascii_data(<PyObject*>text), str_length(<PyObject*>text))
        encoded = str.encode(text, "utf-8", "surrogatepass")
        return self.add(data_of(<PyObject*>encoded), len(encoded))

    cdef int add_value(self, object value, int level) except -1:
        self.values_shown += 1
        cls = type(value)
        if is_plain_text(<PyObject*>value):
            self.add_literal("'")
            self.add_str(value)
            return self.add_literal("'")
        if cls is int and -10**18 < value < 10**18:
            return self.add_str(f"{<int64_t>value}")
        if isinstance(value, int) and type(cls) is not type and hasattr(cls, "_member_map_"):
            self.add_str(f"{cls.__name__}")
            self.add_literal(".")
            return self.add_str(f"{value._name_}")
        if is_message(value):
            with cython.critical_section(value):
                return self.add_message(<Instance*>value, level)
        if isinstance(value, (list, tuple, dict, Array)):
            return self.add_items(value, level, SHOWN_ITEMS)
        if isinstance(value, (str, bytes)) and len(value) > SHOWN_CHARACTERS:
            unit = "characters" if isinstance(value, str) else "bytes"
            return self.add_str(f"{value[:SHOWN_CHARACTERS // 2]!r}...({len(value)} {unit})")
        try:
            text = repr(value)
        except Exception:  # A list can hold anything, and the repr is how its owner finds out.
            text = f"<{cls.__name__}>"
        return self.add_str(text)

    cdef int add_message(self, Instance* m, int level) except -1:
        cdef size_t first, unknown
        self.add_str(type(<object>m).__qualname__)
        self.add_literal("(")
        first = self.text.size
        if not self.add_fields(m, level, first, self.has_room_for(m, level)):
            return self.add_literal("...)")
        unknown = 0 if m.extra == NULL else (<Extra>m.extra).unknown.size
        if unknown:
            self.add_str(f"{', ' if self.text.size > first else ''}<{unknown} bytes of unknown fields>")
        return self.add_literal(")")

    cdef bint has_room_for(self, Instance* m, int level) noexcept:
        cdef int above
        if level >= SHOWN_LEVELS or self.values_shown >= SHOWN_VALUES:
            return False
        for above in range(level):
            if self.open_messages[above] == m:
                return False
        self.open_messages[level] = m
        return True

    cdef bint add_fields(self, Instance* m, int level, size_t first, bint has_room) except -1:
        """False if there is a field to show and no room for it."""
        cdef const Field* field = next_set_field(m, NULL)
        while field != NULL:
            if has_value(m, field):
                if not has_room:
                    return False
                if self.text.size > first:
                    self.add_literal(", ")
                self.add_str(info_of(field).attribute or label_of(field))
                self.add_literal("=")
                self.add_value(adopt(read_field(m, field)), level + 1)
            field = next_set_field(m, field)
        for carrier in carriers_of(m):
            with cython.critical_section(carrier):
                if not self.add_fields(<Instance*>carrier, level, first, has_room):
                    return False
        return True

    cdef int add_items(self, object values, int level, Py_ssize_t limit) except -1:
        cdef bint is_map = isinstance(values, dict)
        cdef Py_ssize_t shown = 0
        self.open_messages[min(level, SHOWN_LEVELS)] = NULL
        self.add_literal("{" if is_map else "[")
        items = values
        if is_map:
            items = values.items()
            with cython.critical_section(values):
                items = list(islice(items, limit))
        for item in items:
            if shown == limit or self.values_shown >= SHOWN_VALUES or level >= SHOWN_LEVELS:
                break
            if shown:
                self.add_literal(", ")
            if is_map:
                self.add_value(item[0], level + 1)
                self.add_literal(": ")
            self.add_value(item[1] if is_map else item, level + 1)
            shown += 1
        if len(values) > shown:
            self.add_str(f"{', ' if shown else ''}...({len(values) - shown} more)")
        return self.add_literal("}" if is_map else "]")

    cdef object result(self):
        return adopt(new_str_from_utf8(<const char*>self.text.data, self.text.size, "surrogatepass"))


cdef inline bint is_plain_text(PyObject* value) noexcept:
    """Whether the value is a short `str` whose `repr` only adds quotes."""
    cdef uint8_t character
    if not (is_exact_str(value) and is_ascii_str(value) and str_length(value) <= SHOWN_CHARACTERS):
        return False
    for character in ascii_data(value)[:str_length(value)]:
        if not 0x20 <= character < 0x7F or character in b"'\\":
            return False
    return True


cdef object show_message(object message):
    cdef Display display = Display.__new__(Display)
    display.add_value(message, 0)
    return display.result()


def show_array(Array array not None):
    cdef Display display = Display.__new__(Display)
    display.add_items(array, 0, SHOWN_VALUES if array.length <= SHOWN_VALUES else SHOWN_ITEMS)
    return display.result()
