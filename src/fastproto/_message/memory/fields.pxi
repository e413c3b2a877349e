# The kinds of field, and the Python objects that keep a table's pointers alive.

cdef dict KINDS = {kind_row(kind).name.decode(): kind for kind in range(KIND_DOUBLE, KIND_LIMIT)}


cdef int point_at(Name* name, str text) except -1:
    """The caller keeps `text` alive."""
    name.text = PyUnicode_AsUTF8AndSize(text, &name.size)
    return 0


@cython.final
cdef class EnumTable:
    cdef Enum table
    cdef readonly str full_name
    cdef list values
    cdef dict by_name
    cdef object cls
    cdef int32_t first_number

    def __cinit__(self, str full_name not None, values, *, bint closed, bint lasting=False):
        """A `lasting` enum belongs to a module and is never freed, so threads need not count references to it."""
        cdef EnumValue* value
        self.full_name = full_name
        self.values = [(name, member) for name, member in values]
        if not self.values:
            raise ValueError(f"{full_name}: an enum needs at least one value")
        self.by_name = dict(self.values)
        self.first_number = self.values[0][1]
        self.cls = type(self.values[0][1])
        type.__setattr__(self.cls, "__fastproto_enum__", full_name)
        point_at(&self.table.name, full_name)
        self.table.closed = closed
        self.table.owner = <PyObject*>self
        self.table.values = <EnumValue*>zeroed(len(self.values), sizeof(EnumValue))
        for number, position in sorted([(int(pair[1]), position) for position, pair in enumerate(self.values)]):
            name, member = self.values[position]
            value = &self.table.values[self.table.count]
            value.number = number
            value.member = <PyObject*>member
            defer_refcount(value.member)
            point_at(&value.name, name)
            if self.table.dense == self.table.count == value.number:
                self.table.dense += 1
            self.table.count += 1
        if lasting:
            for part in (self, self.by_name, *self.by_name.values()):
                make_immortal(<PyObject*>part)

    def __dealloc__(self):
        free(self.table.values)


@cython.final
cdef class FieldInfo:
    cdef Field field  # A table copies it; an array, which can outlive the table, reads this one.
    cdef readonly str name
    cdef readonly str attribute
    cdef readonly str kind
    cdef readonly bint repeated
    cdef str label
    cdef str place  # How errors name the field.
    cdef str json_name
    cdef str text_name
    cdef object default  # as declared, until `settle_default` has converted it
    cdef MessageType message
    cdef EnumTable enum
    cdef list keepers  # by lane, with no GIL: None, or a tuple of this, for the lane's arrays to hold

    def __cinit__(
        self,
        str name not None,
        number,
        str kind not None,
        *,
        str attribute=None,
        str json_name=None,
        str text_name=None,
        bint repeated=False,
        bint packed=False,
        bint has_presence=False,
        bint required=False,
        bint checks_utf8=False,
        int oneof=-1,
        default=None,
        MessageType message=None,
        EnumTable enum=None,
    ):
        cdef Field* field = &self.field
        if kind not in KINDS:
            raise ValueError(f"{name}: unknown kind {kind!r}")
        if not 0 < number <= MAX_FIELD_NUMBER:
            raise ValueError(f"{name}: the field number {number} is not between 1 and {MAX_FIELD_NUMBER}")
        self.name = self.place = intern(name)
        self.attribute = None if attribute is None else intern(attribute)
        self.label = f"[{name}]" if attribute is None else self.name
        self.json_name = name if json_name is None else json_name
        self.text_name = name if text_name is None else text_name
        self.kind = kind
        self.repeated, self.default = repeated, default
        point_at(&field.name, self.name)
        point_at(&field.json_name, self.json_name)
        point_at(&field.text_name, self.text_name)
        field.info = <PyObject*>self
        field.number = number
        field.kind = KINDS[kind]
        cdef const KindRow* row = kind_row(field.kind)
        field.family, field.wire_type, field.width, field.form = row.family, row.wire_type, row.width, row.form
        field.is_extension = attribute is None
        field.checks_utf8 = checks_utf8 and field.family == FAMILY_STRING
        field.oneof = -1 if repeated else oneof
        field.required = required and not repeated
        field.has_presence = not repeated and (
            has_presence or required or oneof >= 0 or field.is_extension or field.family == FAMILY_MESSAGE
        )
        self.link_type(message, enum)
        self.choose_shape(packed)
        if not HAS_GIL and field.shape == SHAPE_ARRAY:
            self.keepers = [None] * <int>LANES

    @property
    def number(self):
        return self.field.number

    cdef int link_type(self, MessageType message, EnumTable enum) except -1:
        if self.field.family == FAMILY_MESSAGE:
            if message is None or not message.owns_table:
                raise ValueError(f"{self.name}: a message field needs a message type")
            self.message = message
            self.field.message = message.table
        elif self.field.family == FAMILY_ENUM:
            if enum is None:
                raise ValueError(f"{self.name}: an enum field needs an enum type")
            self.enum = enum
            self.field.enumeration = &enum.table
            self.field.is_closed_enum = enum.table.closed
        return 0

    cdef void choose_shape(self, bint packed) noexcept:
        cdef Field* field = &self.field
        cdef uint8_t tag[8]
        field.wire_types = 1 << field.wire_type
        if not self.repeated:
            field.shape = SHAPE_SINGLE
        elif field.width:
            field.shape = SHAPE_ARRAY
            field.packed = packed
            field.wire_types |= 1 << WIRE_LENGTH
        elif field.kind == KIND_MESSAGE and field.message.is_map_entry:
            field.shape = SHAPE_MAP
        else:
            field.shape = SHAPE_LIST
        store64(tag, 0)
        field.tag_size = put_varint(tag, field.number << 3 | (WIRE_LENGTH if field.packed else field.wire_type)) - tag
        field.tag = load64(tag)
        field.top_tag = field.tag << (64 - 8 * field.tag_size)


cdef inline FieldInfo info_of(const Field* field):
    return <FieldInfo>field.info


cdef inline str label_of(const Field* field):
    """The field's name in a path or a dict."""
    return (<FieldInfo>field.info).label
