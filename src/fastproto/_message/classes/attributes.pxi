# Fields as attributes, and the two methods that a repeated enum adds.

cdef inline int set_attribute(PyObject* message, PyObject* name, PyObject* value) except -1:
    cdef Instance* m = <Instance*>message
    cdef const Field* field = field_by_interned_name(table_in(m), name)
    if unlikely(field == NULL):
        known = class_of(table_in(m)).by_attribute
        field = lookup(table_in(m), known, <object>name)
        if field == NULL:
            if <PyObject*>type_of(message) == table_in(m).owner:
                raise AttributeError(no_such_field(table_in(m), <object>name, known))
            return PyObject_GenericSetAttr(message, name, value)
    return set_field(message, value, <void*>field)


@cython.final
@cython.internal
cdef class EnumHelper:
    """`iter_<field>()` yields the declared members of a repeated enum field; `push_<field>(member)` adds one."""
    cdef MessageType owner
    cdef FieldInfo info
    cdef bint pushes

    def __get__(self, message, cls):
        return self if message is None else PyMethod_New(self, message)

    def __call__(self, message, *members):
        if not isinstance(message, self.owner):
            raise TypeError(f"expected a {text_of(self.owner.table.name)}, got {type_name(message)}")
        if len(members) != self.pushes:
            wanted = "one member" if self.pushes else "no argument"
            raise TypeError(f"{'push' if self.pushes else 'iter'}_{self.info.name}() takes {wanted}")
        cdef const Field* field = find_field(self.owner.table, self.info.field.number)
        cdef uint64_t number
        if not self.pushes:
            is_member = PyMethod_New(type.__instancecheck__, self.info.enum.cls)
            return filter(is_member, adopt(get_field(<PyObject*>message, <void*>field)))
        number = checked_bits(field, members[0])
        if find_enum_value(field.enumeration, <int32_t>number) == NULL:
            raise ValueError(f"{self.info.place}: {<int32_t>number} is not a value of {self.info.enum.full_name}")
        (<Array>adopt(get_field(<PyObject*>message, <void*>field))).append(<int32_t>number)
