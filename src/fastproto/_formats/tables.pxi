# What the text formats add to a field table, on first use: its fields and enum values by name,
# and which well-known type it is. Threads may build the same part at once; the first to finish publishes it.

cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #define fp_published(slot) _Py_atomic_load_ptr_acquire(slot)
    static inline int fp_publish(void *slot, void *built) {
        void *none = NULL;
        return _Py_atomic_compare_exchange_ptr(slot, &none, built);
    }
    #else
    #define fp_published(slot) (*(void *const *)(slot))
    #define fp_publish(slot, built) (fp_published(slot) == NULL && (*(void **)(slot) = (built)) != NULL)
    #endif
    """
    void* published "fp_published"(const void* slot)
    bint publish "fp_publish"(void* slot, void* built)  # False if the slot was not NULL.


cdef enum WellKnown:
    ORDINARY
    ANY
    TIMESTAMP
    DURATION
    FIELD_MASK
    STRUCT
    VALUE
    LIST_VALUE
    WRAPPER

cdef enum:  # Where the fields of Value are in its table.
    NULL_VALUE_FIELD
    NUMBER_VALUE_FIELD
    STRING_VALUE_FIELD
    BOOL_VALUE_FIELD
    STRUCT_VALUE_FIELD
    LIST_VALUE_FIELD

# Each type's (kind, shape) of fields 1, 2 and so on. A namesake with other fields is ordinary.
cdef dict WELL_KNOWN = {
    "Any": (ANY, [(KIND_STRING, SHAPE_SINGLE), (KIND_BYTES, SHAPE_SINGLE)]),
    "Timestamp": (TIMESTAMP, [(KIND_INT64, SHAPE_SINGLE), (KIND_INT32, SHAPE_SINGLE)]),
    "Duration": (DURATION, [(KIND_INT64, SHAPE_SINGLE), (KIND_INT32, SHAPE_SINGLE)]),
    "FieldMask": (FIELD_MASK, [(KIND_STRING, SHAPE_LIST)]),
    "Struct": (STRUCT, [(KIND_MESSAGE, SHAPE_MAP)]),
    "ListValue": (LIST_VALUE, [(KIND_MESSAGE, SHAPE_LIST)]),
    "Value": (
        VALUE,
        [(kind, SHAPE_SINGLE) for kind in [KIND_ENUM, KIND_DOUBLE, KIND_STRING, KIND_BOOL, KIND_MESSAGE, KIND_MESSAGE]],
    ),
    "DoubleValue": (WRAPPER, [(KIND_DOUBLE, SHAPE_SINGLE)]),
    "FloatValue": (WRAPPER, [(KIND_FLOAT, SHAPE_SINGLE)]),
    "Int64Value": (WRAPPER, [(KIND_INT64, SHAPE_SINGLE)]),
    "UInt64Value": (WRAPPER, [(KIND_UINT64, SHAPE_SINGLE)]),
    "Int32Value": (WRAPPER, [(KIND_INT32, SHAPE_SINGLE)]),
    "UInt32Value": (WRAPPER, [(KIND_UINT32, SHAPE_SINGLE)]),
    "BoolValue": (WRAPPER, [(KIND_BOOL, SHAPE_SINGLE)]),
    "StringValue": (WRAPPER, [(KIND_STRING, SHAPE_SINGLE)]),
    "BytesValue": (WRAPPER, [(KIND_BYTES, SHAPE_SINGLE)]),
}


cdef struct TextTable:
    WellKnown well_known
    bint names_clash  # In JSON, one could mean two fields.
    bint names_need_escapes
    bint has_renamed_values  # An enum value has a name of its own in JSON.
    Names json_fields
    Names text_fields
    Names extensions
    Names** enums  # by field index, each published on first use
    PyObject* keys  # a tuple of `str`: each field's JSON name and then its own
    PyObject* numbers  # a tuple of the fields' numbers, in the order of their declaration


cdef void free_enum_names(Names* names) noexcept:
    if names != NULL:
        free(names.slots)
        free(names)


@cython.final
cdef class TextTableOwner:
    cdef TextTable value
    cdef size_t field_count
    cdef tuple keys
    cdef tuple numbers

    def __dealloc__(self):
        cdef size_t i
        free(self.value.json_fields.slots)
        free(self.value.text_fields.slots)
        free(self.value.extensions.slots)
        if self.value.enums != NULL:
            for i in range(self.field_count):
                free_enum_names(self.value.enums[i])
            free(self.value.enums)


cdef WellKnown identify(const Table* table) except *:
    package, _, name = name_str(table.name).rpartition(".")
    if package != "google.protobuf" or name not in WELL_KNOWN:
        return ORDINARY
    well_known, layout = WELL_KNOWN[name]
    if layout != [(table.fields[i].kind, table.fields[i].shape) for i in range(table.field_count)]:
        return ORDINARY
    return well_known if table.fields[table.field_count - 1].number == table.field_count else ORDINARY


cdef bint needs_escapes(Name name) noexcept:
    cdef uint64_t seen = 0
    cdef const uint8_t* end = <const uint8_t*>name.text + name.size
    return skip_plain(<const uint8_t*>name.text, end, c'"', &seen) != end


cdef const Field* json_named(const Table* table, Span name, const Field* besides) noexcept:
    """The first field but one that has a JSON name, or NULL."""
    cdef const Field* field
    cdef size_t i
    for i in range(table.field_count):
        field = &table.fields[i]
        if field != besides and not field.is_extension and span_is(name, field.json_name.text, field.json_name.size):
            return field
    return NULL


cdef const Field* namesake_of(const Table* table, const Field* field) noexcept:
    return json_named(table, name_span(field.json_name), field)


cdef str shared_json_name(const Field* one, const Field* other):
    both = f"{name_str(min(one, other).name)!r} and {name_str(max(one, other).name)!r}"
    return f"the fields {both} have the same JSON name, {name_str(one.json_name)!r}"


cdef dict renamed_values(const Field* field):
    """The JSON names of those values of a field's enum that have one, by their own names. The enum keeps them."""
    return type(<object>field.enumeration.values[0].member).__fastproto__.json_names


cdef int add_json_names(TextTable* built, const Table* table) except -1:
    """JSON names come before proto names. One that two fields have is neither's."""
    cdef const Field* field
    cdef size_t i
    cdef bint clashes = False
    for i in range(table.field_count):
        field = &table.fields[i]
        clashes |= not (field.is_extension or add_name(&built.json_fields, field.json_name, field))
    if clashes:
        built.names_clash = True
        memset(built.json_fields.slots, 0, (built.json_fields.mask + 1) * sizeof(NameSlot))
        for i in range(table.field_count):
            field = &table.fields[i]
            if not field.is_extension and namesake_of(table, field) == NULL:
                add_name(&built.json_fields, field.json_name, field)
    return 0


cdef int build_text_table(Table* table) except -1:
    cdef TextTableOwner owner = TextTableOwner.__new__(TextTableOwner)
    cdef TextTable* built = &owner.value
    cdef const Field* field
    cdef size_t i, extension_count = 0
    cdef list keys = []
    for i in range(table.field_count):
        extension_count += table.fields[i].is_extension
        keys += [name_str(table.fields[i].json_name), name_str(table.fields[i].name)]
    owner.keys = tuple(keys)
    owner.numbers = tuple([each.number for each in (<object>table.owner).__fastproto__.definition.fields])
    built.keys, built.numbers = <PyObject*>owner.keys, <PyObject*>owner.numbers
    built.well_known = identify(table)
    owner.field_count = table.field_count
    built.enums = <Names**>calloc(table.field_count + 1, sizeof(Names*))
    must(built.enums != NULL)
    reserve_names(&built.json_fields, 2 * (table.field_count - extension_count))
    reserve_names(&built.text_fields, 2 * (table.field_count - extension_count))
    reserve_names(&built.extensions, 2 * extension_count)
    for i in range(table.field_count):
        field = &table.fields[i]
        if field.family == FAMILY_ENUM and renamed_values(field):
            built.has_renamed_values = True
        if field.is_extension:
            add_name(&built.extensions, field.name, field)
            add_name(&built.extensions, field.text_name, field)
        else:
            add_name(&built.text_fields, field.name, field)
            built.names_need_escapes |= needs_escapes(field.json_name) or needs_escapes(field.name)
    add_json_names(built, table)
    for i in range(table.field_count):
        field = &table.fields[i]
        if not field.is_extension:
            built.names_clash |= not add_name(&built.json_fields, field.name, field)
            add_name(&built.text_fields, field.text_name, field)
    if publish(&table.text_tables, built):
        (<MessageType>table.owner).text_cache = owner
    return 0


cdef inline TextTable* text_table(const Table* table) except NULL:
    if unlikely(published(&table.text_tables) == NULL):
        build_text_table(<Table*>table)
    return <TextTable*>published(&table.text_tables)


cdef int build_enum_names(Names** slot, const Field* field) except -1:
    """A value's own name comes before any name for JSON."""
    cdef const EnumValue* values = field.enumeration.values
    cdef dict renamed = renamed_values(field)
    cdef Name name
    cdef Py_ssize_t i
    cdef Names* built = <Names*>calloc(1, sizeof(Names))
    try:
        must(built != NULL)
        reserve_names(built, field.enumeration.count + len(renamed))
        for i in range(field.enumeration.count):
            add_name(built, values[i].name, &values[i])
        for i in range(field.enumeration.count if renamed else 0):
            if (other := renamed.get(name_str(values[i].name))) is not None:
                name.text = PyUnicode_AsUTF8AndSize(other, &name.size)  # It lives as long as the enum.
                add_name(built, name, &values[i])
        if publish(slot, built):
            built = NULL
    finally:
        free_enum_names(built)
    return 0


cdef inline const Names* enum_names(const Table* table, const Field* field) except NULL:
    cdef Names** slot = &text_table(table).enums[field.index]
    if unlikely(published(slot) == NULL):
        build_enum_names(slot, field)
    return <const Names*>published(slot)


cdef inline bint is_null_value(const Field* field) noexcept:
    return field.family == FAMILY_ENUM and span_is(name_span(field.enumeration.name), b"google.protobuf.NullValue", 25)
