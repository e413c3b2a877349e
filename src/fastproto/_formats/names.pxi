# What the text formats add to a field table, on first use: its fields and enum values by name,
# and which well-known type it is.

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


cdef struct NameSlot:
    Span name
    const void* target  # NULL in a free slot


cdef struct Names:  # Open addressing, never more than half full.
    NameSlot* slots
    size_t mask


cdef struct TextTable:
    WellKnown well_known
    bint has_odd_names  # In JSON, one needs an escape or could mean two fields.
    bint has_renamed_values  # An enum value has a name of its own in JSON.
    Names json_fields
    Names text_fields
    Names extensions
    Names* enums  # by field index, each filled on first use


@cython.final
cdef class TextTableOwner:
    cdef TextTable value
    cdef size_t field_count
    cdef tuple keys  # See `key_objects`.
    cdef list numbers  # See `declared_numbers`.

    def __dealloc__(self):
        cdef size_t i
        free(self.value.json_fields.slots)
        free(self.value.text_fields.slots)
        free(self.value.extensions.slots)
        if self.value.enums != NULL:
            for i in range(self.field_count):
                free(self.value.enums[i].slots)
            free(self.value.enums)


cdef inline NameSlot* slot_for(const Names* names, Span name) noexcept:
    """The slot that holds the name, or the free one where it belongs."""
    cdef uint64_t head = 0, tail = 0
    if name.size >= 8:
        head, tail = load64(name.data), load64(name.data + name.size - 8)
    elif name.size >= 4:
        head, tail = load32(name.data), load32(name.data + name.size - 4)
    elif name.size:
        head, tail = name.data[0], name.data[name.size - 1] << 8 | name.data[name.size >> 1]
    cdef uint64_t mixed = (head + name.size) * <uint64_t>0x9E3779B97F4A7C15ULL + tail
    cdef size_t at = <size_t>((mixed ^ mixed >> 32) * <uint64_t>0x9E3779B97F4A7C15ULL >> 40)
    cdef NameSlot* slot
    while True:
        slot = &names.slots[at & names.mask]
        if slot.target == NULL or span_is(name, <const char*>slot.name.data, slot.name.size):
            return slot
        at += 1


cdef inline const void* find_name(const Names* names, Span name) noexcept:
    return slot_for(names, name).target


cdef int reserve_names(Names* names, size_t count) except -1:
    names.mask = (<size_t>4 << highest_bit(count | 1)) - 1
    names.slots = <NameSlot*>calloc(names.mask + 1, sizeof(NameSlot))
    if names.slots == NULL:
        raise MemoryError
    return 0


cdef bint add_name(Names* names, Name name, const void* target) noexcept:
    """The first to take a name keeps it. Return whether that is `target`."""
    cdef NameSlot* slot = slot_for(names, name_span(name))
    if slot.target == NULL:
        slot[0] = NameSlot(name_span(name), target)
    return slot.target == target


cdef list names_in(const Names* names):
    return [span_str(names.slots[i].name) for i in range(names.mask + 1) if names.slots[i].target != NULL]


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
        built.has_odd_names = True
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
    for i in range(table.field_count):
        extension_count += table.fields[i].is_extension
    built.well_known = identify(table)
    owner.field_count = table.field_count
    built.enums = <Names*>calloc(table.field_count + 1, sizeof(Names))
    if built.enums == NULL:
        raise MemoryError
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
            built.has_odd_names |= needs_escapes(field.json_name) or needs_escapes(field.name)
    add_json_names(built, table)
    for i in range(table.field_count):
        field = &table.fields[i]
        if not field.is_extension:
            built.has_odd_names |= not add_name(&built.json_fields, field.name, field)
            add_name(&built.text_fields, field.text_name, field)
    if table.text_tables == NULL:  # Allocation can let another thread get here first.
        (<MessageType>table.owner).text_cache = owner
        table.text_tables = built
    return 0


cdef inline TextTable* text_table(const Table* table) except NULL:
    if unlikely(table.text_tables == NULL):
        build_text_table(<Table*>table)
    return <TextTable*>table.text_tables


cdef inline tuple key_objects(const Table* table):
    """Each field's JSON name and then its own, as `str`. The table must have its `text_table`."""
    cdef TextTableOwner owner = <TextTableOwner>(<MessageType>table.owner).text_cache
    cdef list keys
    cdef size_t i
    if unlikely(owner.keys is None):
        keys = []
        for i in range(table.field_count):
            keys += [name_str(table.fields[i].json_name), name_str(table.fields[i].name)]
        owner.keys = tuple(keys)
    return owner.keys


cdef list declared_numbers(const Table* table):
    """The numbers of the fields in the order of their declaration. The table must have its `text_table`."""
    cdef TextTableOwner owner = <TextTableOwner>(<MessageType>table.owner).text_cache
    if owner.numbers is None:
        owner.numbers = [field.number for field in (<object>table.owner).__fastproto__.definition.fields]
    return owner.numbers


cdef int fill_enum_names(Names* names, const Field* field) except -1:
    """A value's own name comes before any name for JSON."""
    cdef const EnumValue* values = field.enumeration.values
    cdef dict renamed = renamed_values(field)
    cdef list others = [renamed.get(name_str(values[i].name)) for i in range(field.enumeration.count if renamed else 0)]
    cdef Name name
    cdef Py_ssize_t index
    cdef Names filled
    reserve_names(&filled, field.enumeration.count + len(renamed))
    for index in range(field.enumeration.count):
        add_name(&filled, values[index].name, &values[index])
    for index, other in enumerate(others):
        if other is not None:
            name.text = PyUnicode_AsUTF8AndSize(other, &name.size)  # It came from UTF-8, and lives with the enum.
            add_name(&filled, name, &values[index])
    if names.slots == NULL:  # Allocation can let another thread get here first.
        names.mask, names.slots, filled.slots = filled.mask, filled.slots, NULL
    free(filled.slots)
    return 0


cdef inline const Names* enum_names(const Table* table, const Field* field) except NULL:
    cdef Names* names = &text_table(table).enums[field.index]
    if unlikely(names.slots == NULL):
        fill_enum_names(names, field)
    return names


cdef inline bint is_null_value(const Field* field) noexcept:
    return field.family == FAMILY_ENUM and span_is(name_span(field.enumeration.name), b"google.protobuf.NullValue", 25)


cdef inline bint is_url_character(uint8_t c) noexcept:
    """Whether the text format allows it in a type URL, where % must also start an escape."""
    return IN_WORD[c] or c in b"-.~!$&()*+,;=%/"


cdef bint is_type_url(Span url) noexcept:
    """Whether the text format can have it between brackets."""
    cdef size_t i
    for i in range(url.size):
        if not is_url_character(url.data[i]):
            return False
        if url.data[i] == c'%' and (url.size - i < 3 or hex_number(url.data + i + 1, 2) < 0):
            return False
    return url.size and url.data[0] != c'/'
