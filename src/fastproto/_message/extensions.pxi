# `m[extension]`.
#
# An extension from the message's own schema is a field of its table. Any other one arrives as
# unknown fields. On first use they move into a carrier: a message whose only field is that
# extension, which the message then keeps and encodes.

cdef const Table* carrier_table(Instance* m, object extension) except NULL:
    """The table lives as long as `extension`."""
    carrier = getattr(extension, "_carrier", None)
    if not isinstance(carrier, MessageType):
        raise TypeError(f"a message is indexed by an Extension, not by {type_name(extension)}")
    cdef const Table* table = table_of(carrier)
    if text_of(table.name) != text_of(table_in(m).name):
        name = info_of(table.fields).name
        raise KeyError(f"{name} extends {text_of(table.name)}, not {text_of(table_in(m).name)}")
    return table


cdef object holder_of(Instance* m, object extension, const Field** found):
    """Return the message that has the extension as a field, and find that field."""
    cdef const Table* table = carrier_table(m, extension)
    cdef const Field* wanted = table.fields
    cdef const Field* own = find_field(table_in(m), wanted.number)
    if own == NULL:
        found[0] = wanted
        return carrier_in(m, table)
    if not (info_of(own).name == info_of(wanted).name and own.kind == wanted.kind and own.shape == wanted.shape):
        name = info_of(wanted).name
        raise KeyError(f"{name} has the number {own.number}, which is {info_of(own).place} in this schema")
    found[0] = own
    return <object>m


cdef int set_extension(Instance* m, object extension, PyObject* value) except -1:
    """A NULL value unsets it."""
    cdef const Field* field = NULL
    holder = holder_of(m, extension, &field)
    set_field(<PyObject*>holder, value, <void*>field)
    if <Instance*>holder != m and extra_of(m).arrivals:
        extra_of(m).arrivals.pop(field.number, None)
    return 0


cdef bint belongs_to(const Table* carrier, const uint8_t* p) noexcept:
    cdef uint64_t tag
    cdef Item item
    p = take_varint(p, &tag)
    if carrier.is_message_set and tag == ITEM_START_TAG:
        take_item(carrier, p, &item)
        return item.field != NULL
    return tag >> 3 == carrier.fields.number


cdef bytes sift_unknown(Extra extra, const Table* carrier, bint remove):
    """Return the unknown fields that belong to the carrier's extension."""
    cdef const uint8_t* p = extra.unknown.data
    cdef const uint8_t* start
    cdef uint64_t tag
    cdef size_t kept = 0
    cdef bytearray taken = bytearray()
    while extra.unknown.size and p < extra.unknown.data + extra.unknown.size:
        start = p
        p = take_varint(p, &tag)
        p = take_value(p, tag & 7)
        if belongs_to(carrier, start):
            taken += bytes_from(start, p - start)
        elif remove:
            memmove(extra.unknown.data + kept, start, p - start)
            kept += p - start
    if remove:
        extra.unknown.size = kept
    return bytes(taken)


cdef bint merge_into_carrier(dict carriers, PyObject* source, const uint8_t* start, const uint8_t* end) except -1:
    """Give a field to the carrier that it belongs to, so that a value that was handed out sees it."""
    cdef const Table* table
    for carrier in list(carriers.values()):
        table = table_in(<Instance*>carrier)
        if belongs_to(table, start) and is_valid(table, start, end - start, DEFAULT_DEPTH):
            fill(<Instance*>carrier, source, start, end)
            return True
    return False


cdef object carrier_in(Instance* m, const Table* table):
    cdef Extra extra = extra_of(m)
    number = table.fields.number
    fresh = adopt(<PyObject*>new_instance(table))
    carriers, arrivals = {}, {}
    if extra.carriers is None:
        extra.carriers, extra.arrivals = carriers, arrivals
    if table_in(m).is_collected:
        watch(m, <PyObject*>extra)
    carrier = extra.carriers.setdefault(number, fresh)
    if table_in(<Instance*>carrier) != table:  # Another schema gives the number another meaning.
        data = encode_message(carrier, True)
        merge_source(<Instance*>fresh, <PyObject*>data, DEPTH_CEILING, 0)
        carrier = extra.carriers[number] = fresh
    arrived = sift_unknown(extra, table, False)
    if arrived:
        # Another thread may move them first, while the check has released the GIL.
        check_source(table, <PyObject*>arrived, deepest_input, 0)
        if sift_unknown(extra, table, False) != arrived:
            return carrier_in(m, table)
        sift_unknown(extra, table, True)
        extra.arrivals[number] = (canonical_bytes(table, arrived), arrived)
        fill_from(<Instance*>carrier, <PyObject*>arrived)
    return carrier


cdef uint8_t* write_carriers(Writer* w, uint8_t* p, Extra extra, Level* level) noexcept:
    """Each is made deterministic here, because later steps see only unknown fields.

    This recurses on the thread's stack, so a carrier counts as several levels.
    """
    cdef size_t before
    cdef list held
    cdef bytes data
    cdef dict arrivals = extra.arrivals
    try:
        held = list(extra.carriers.items())
        for number, carrier in reversed(held):
            before = w.end - p
            p = write_message(w, p, <Instance*>carrier, level + 1, level.depth + 3)
            if p == NULL:
                return NULL
            data = canonical_bytes(table_in(<Instance*>carrier), bytes_from(p, w.end - p - before))
            unchanged, arrived = arrivals.get(number, (None, None))
            if data == unchanged:  # Reading alone must not change how a message compares.
                data = arrived
            p = prepend_raw(w, w.end - before, data_of(<PyObject*>data), len(data))
            if p == NULL:
                return NULL
    except BaseException as error:
        return fail(w, error)
    return p


cdef bint has_value(Instance* m, const Field* field) except -1:
    """Whether the field is set, or for a repeated one not empty."""
    if field.shape == SHAPE_SINGLE or not is_set(m, field):
        return is_set(m, field)
    return len(adopt(read_field(m, field))) > 0
