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
    message = <object>m
    if own == NULL:
        found[0] = wanted
        with cython.critical_section(message):
            return carrier_in(m, table)
    if not (info_of(own).name == info_of(wanted).name and own.kind == wanted.kind and own.shape == wanted.shape):
        name = info_of(wanted).name
        raise KeyError(f"{name} has the number {own.number}, which is {info_of(own).place} in this schema")
    found[0] = own
    return message


cdef int set_extension(Instance* m, object extension, PyObject* value) except -1:
    """A NULL value unsets it."""
    cdef const Field* field = NULL
    holder = holder_of(m, extension, &field)
    set_field(<PyObject*>holder, value, <void*>field)
    message = <object>m
    with cython.critical_section(message):
        if holder is not message and extra_of(m).originals:
            extra_of(m).originals.pop(field.number, None)
    return 0


cdef bytes sift_unknown(Extra extra, const Table* carrier, bint remove):
    """Return the unknown fields that belong to the carrier's extension."""
    cdef const uint8_t* p = extra.unknown.data
    cdef const uint8_t* start
    cdef uint64_t tag
    cdef Span value
    cdef size_t kept = 0
    cdef bytearray taken = bytearray()
    while extra.unknown.size and p < extra.unknown.data + extra.unknown.size:
        start, p = p, take_field(p, &tag, &value)
        if belongs_to(carrier, start):
            taken += bytes_from(start, p - start)
        elif remove:
            memmove(extra.unknown.data + kept, start, p - start)
            kept += p - start
    if remove:
        extra.unknown.size = kept
    return bytes(taken)


cdef object carrier_in(Instance* m, const Table* table):
    cdef Extra extra = extra_of(m)
    number = table.fields.number
    fresh = adopt(<PyObject*>new_instance(table))
    carriers, originals = {}, {}
    if extra.carriers is None:
        extra.carriers, extra.originals = carriers, originals
    if storage_of(table_in(m)).is_collected:
        watch(m, <PyObject*>extra)
    held = extra.carriers.get(number)
    carrier = held if held is not None and table_in(<Instance*>held) == table else fresh
    if held is not None and carrier is fresh:  # Another schema gives the number another meaning.
        data = encode_message(held, True)
        merge_source(<Instance*>fresh, <PyObject*>data, DEPTH_CEILING, 0)
    original = sift_unknown(extra, table, False)
    source = forms = None
    if original:
        source = checked_source(table, <PyObject*>original, DEPTH_CEILING if extra.is_deep else DEFAULT_DEPTH, 0)
        forms = (canonical_bytes(table, original), original)
        if carrier is fresh:  # So that no other reader finds it empty.
            fill_from(<Instance*>fresh, <PyObject*>source)
    # All that may have let another thread do the same.
    if extra.carriers.get(number) is not held or (original and sift_unknown(extra, table, False) != original):
        return carrier_in(m, table)
    extra.carriers[number] = carrier
    if original:
        sift_unknown(extra, table, True)
        extra.originals[number] = forms
        if carrier is held:
            fill_from(<Instance*>held, <PyObject*>source)
    return carrier


cdef bint has_value(Instance* m, const Field* field) except -1:
    """Whether the field is set, or for a repeated one not empty."""
    if field.shape == SHAPE_SINGLE or not is_set(m, field):
        return is_set(m, field)
    return len(adopt(read_field(m, field))) > 0
