# Filling the table of one message.

cdef enum:
    MAX_FIELDS = 0xFFFF


cdef object REAL_ZERO = adopt(new_float(0))


cdef int settle_default(FieldInfo info) except -1:
    cdef Field* field = &info.field
    if info.default is None and not field.width:
        info.default = "" if field.family == FAMILY_STRING else b""
    elif info.default is None and field.family == FAMILY_REAL:
        info.default = REAL_ZERO
    elif info.default is None:
        info.default = adopt(box(field, 0 if info.enum is None else info.enum.first_number))
    else:
        info.default = checked_single(field, info.default, 0)
    if info.default and not field.has_presence:
        raise ValueError(f"{info.place}: a field without presence must default to zero")
    field.default_value = <PyObject*>info.default
    field.default_bits = unbox(field, field.default_value) if field.width else 0
    return 0


cdef int fill_table(Table* table, tuple infos, uint32_t oneof_count) except -1:
    """`infos` is sorted by number."""
    cdef Storage* storage = storage_of(table)
    cdef uint32_t count = len(infos), index
    cdef FieldInfo info
    cdef Field* field
    if len(infos) > MAX_FIELDS:
        raise ValueError(f"{text_of(table.name)}: more than {MAX_FIELDS} fields")
    storage.words = max((count + 62) // 63, 1)
    table.oneof_count = oneof_count
    storage.is_collected = table.is_extendable
    table.fields = <Field*>zeroed(count + storage.words, sizeof(Field))
    storage.blank = <uint64_t*>zeroed(count + storage.words, 8)
    storage.required_mask = <uint64_t*>zeroed(storage.words, 8)
    storage.scalar_mask = <uint64_t*>zeroed(storage.words, 8)
    storage.nested_mask = <uint64_t*>zeroed(storage.words, 8)
    storage.spare_room = SPARE_BYTES // (SLOTS_OFFSET + 8 * (count + storage.words))
    storage.oneof_masks = <uint64_t*>zeroed(<size_t>storage.words * oneof_count, 8)
    for index in range(count):
        info = infos[index]
        info.place = f"{text_of(table.name)}.{label_of(&info.field)}"
        if not info.repeated and info.message is None:
            settle_default(info)
        field = &table.fields[index]
        field[0] = info.field
        field.index = index
        field.slot = storage.words + count - 1 - index
        if index and field.number == table.fields[index - 1].number:
            raise ValueError(f"{info.place}: the field number {field.number} is used twice")
        if field.oneof >= <int32_t>oneof_count:
            raise ValueError(f"{info.place}: there is no oneof number {field.oneof}")
        if table.is_message_set:
            if field.kind != KIND_MESSAGE or field.shape != SHAPE_SINGLE:
                raise ValueError(f"{info.place}: a MessageSet holds only single messages")
            field.is_item = True
        storage.blank[field.slot] = <size_t>field.default_value
        if field.default_value == NULL:
            storage.leaf_mask |= bit_of(field)
        else:
            storage.scalar_mask[field.slot >> 6] |= bit_of(field)
        if field.required:
            table.has_required = table.reaches_required = True
            storage.required_mask[field.slot >> 6] |= bit_of(field)
        if field.oneof >= 0:
            storage.oneof_masks[<size_t>field.oneof * storage.words + (field.slot >> 6)] |= bit_of(field)
        if field.family == FAMILY_MESSAGE or field.shape == SHAPE_LIST:
            storage.is_collected = True
            storage.nested_mask[field.slot >> 6] |= bit_of(field)
    table.field_count = count
    storage.slot_zero = table.fields + storage.words + count - 1
    storage.leaf_mask |= storage.words > 1 or table.has_required
    storage.leaf_room = TAG_AND_NUMBER * count + HEADROOM
    if table.is_map_entry:
        check_map_entry(table)
    index_numbers(table)
    index_attributes(table)
    return 0


cdef int check_map_entry(const Table* table) except -1:
    cdef const Field* fields = table.fields
    if not (
        table.field_count == 2
        and fields[0].number == 1
        and fields[1].number == 2
        and fields[0].shape == fields[1].shape == SHAPE_SINGLE
        and fields[0].family in (FAMILY_SIGNED, FAMILY_UNSIGNED, FAMILY_BOOL, FAMILY_STRING)
        and fields[1].kind != KIND_GROUP
        and not (table.oneof_count or table.has_required or table.is_extendable or table.is_message_set)
    ):
        raise ValueError(f"{text_of(table.name)}: a map entry must be a key numbered 1 and a value numbered 2")
    return 0


cdef int index_numbers(Table* table) except -1:
    """Index the numbers directly as far as that stays small; `find_field` searches for the rest."""
    cdef uint32_t index, number, limit = 1024 + 8 * table.field_count, count = 16
    for index in range(table.field_count):
        if count <= table.fields[index].number < limit:
            count = table.fields[index].number + 1
    table.by_number = <const Field**>zeroed(count, sizeof(Field*))
    for index in range(table.field_count):
        number = table.fields[index].number
        if number < count:
            table.by_number[number] = &table.fields[index]
        if number < LISTED_CHECKS:
            table.checks[number] = check_for(&table.fields[index])
    table.dense_count = count
    return 0


cdef int index_attributes(Table* table) except -1:
    cdef Storage* storage = storage_of(table)
    cdef size_t size = 8, position, index
    cdef PyObject* name
    while size < 4 * table.field_count:
        size *= 2
    storage.attributes = <Attribute*>zeroed(size, sizeof(Attribute))
    storage.attribute_mask = size - 1
    for index in range(table.field_count):
        if table.fields[index].is_extension:
            continue
        name = <PyObject*>(<FieldInfo>table.fields[index].info).attribute
        position = attribute_hash(name) & storage.attribute_mask
        while storage.attributes[position].name != NULL:
            position = (position + 1) & storage.attribute_mask
        storage.attributes[position] = Attribute(name, &table.fields[index])
    return 0


cdef void mark_children(Table* table) noexcept:
    """This needs the tables of the map entries."""
    cdef Field* field
    cdef size_t index
    for index in range(table.field_count):
        field = &table.fields[index]
        field.holds_messages = (&field.message.fields[1] if field.shape == SHAPE_MAP else field).message != NULL


cdef int spread_required(list classes) except -1:
    """Set `reaches_required` in classes that may refer to one another."""
    cdef MessageType cls
    cdef FieldInfo info
    holders = {}
    for cls in classes:
        for info in cls.field_infos:
            if info.message is not None:
                holders.setdefault(info.message, []).append(cls)
    reached = [cls for cls in holders if cls.table.reaches_required]
    while reached:
        for cls in holders.get(reached.pop(), ()):
            if not cls.table.reaches_required:
                cls.table.reaches_required = True
                reached.append(cls)
    return 0


if not HAS_GIL:
    for common in (REAL_ZERO, *cached_ints):
        make_immortal(<PyObject*>common)
    del common
