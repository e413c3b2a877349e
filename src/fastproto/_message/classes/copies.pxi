# Deep copies.
#
# Most go through bytes: the copy then shares nothing, lets go of the old input, and costs only what is read of it.
# A message that is nearly all large values is copied object by object instead, so that it can share its `bytes`.

cdef enum:
    MOSTLY = 16  # An object costs about as much to copy as this many times its size in bytes.


cdef Instance* same_type(Instance* m, object other) except NULL:
    if not is_instance_of(<PyObject*>other, table_in(m)):
        raise TypeError(f"expected a {text_of(table_in(m).name)} of the same schema, got {type_name(other)}")
    return <Instance*>other


cdef object source_from(Encoder* w, const Table* table):
    """Close the encoder, and return its output as a source. That is valid, so it is checked only for its depth."""
    cdef bint may_be_deep = w.may_be_deep
    data = adopt(take_output(w))
    return checked_source(table, <PyObject*>data, DEPTH_CEILING, 0) if may_be_deep else data


cdef int carry_over(object copy, object original) except -1:
    """Name the extensions of other schemas that were used in `original`. In bytes they are only unknown fields."""
    cdef const Field* field
    cdef list waiting = [(copy, original)]
    while waiting:
        copy, original = waiting.pop()
        if not (is_message(copy) and is_instance_of(<PyObject*>original, table_in(<Instance*>copy))):
            continue
        with cython.critical_section(original):
            for carrier in carriers_of(<Instance*>original):
                try:
                    with cython.critical_section(copy):
                        waiting.append((carrier_in(<Instance*>copy, table_in(<Instance*>carrier)), carrier))
                except DecodeError:  # A merge met unknown fields of the same number, which stay as they are.
                    pass
            field = next_set_field(<Instance*>original, NULL)
            while field != NULL:
                if field.holds_messages and not is_span((<Instance*>original).slots[field.slot]):
                    theirs = adopt(read_field(<Instance*>original, field))
                    ours = adopt(get_field(<PyObject*>copy, <void*>field))
                    if field.shape == SHAPE_SINGLE:
                        waiting.append((ours, theirs))
                    elif field.shape == SHAPE_LIST:
                        waiting += zip(reversed(ours), reversed(theirs))  # A merge appends.
                    else:
                        waiting += [((<dict>ours).get(key), value) for key, value in dict(theirs).items()]
                field = next_set_field(<Instance*>original, field)
    return 0


cdef object copy_through_bytes(Encoder* w, Instance* m):
    cdef bint has_carriers = w.has_carriers
    source = source_from(w, table_in(m))
    copy = message_from(table_in(m).owner, table_in(m), <PyObject*>source)
    if unlikely(has_carriers):
        carry_over(copy, <object>m)
    return copy


cdef int merge_message(Instance* m, object other) except -1:
    cdef Encoder* w = write_top(same_type(m, other), PARTIAL | FOR_MERGE)
    cdef bint has_carriers = w.has_carriers
    source = source_from(w, table_in(m))
    fill_from(m, <PyObject*>source)
    return carry_over(<object>m, other) if unlikely(has_carriers) else 0


cdef bint copy_spans(Instance* copy, Instance* m) except -1:
    """Give `copy` a source of its own with just the spans of `m`. False if one is scattered. Runs no other code."""
    cdef const Field* field = next_set_field(m, NULL)
    cdef size_t size = 0
    cdef Span span
    while field != NULL:
        if is_span(m.slots[field.slot]):
            if is_scattered(m.slots[field.slot]) or is_deep(m.source):
                return False
            size += span_in(m.source, m.slots[field.slot]).size + 1  # So that an empty one too gets a source.
        field = next_set_field(m, field)
    if size == 0:
        return True
    copy.source = blank_bytes(size)
    if copy.source == NULL:
        raise MemoryError()
    cdef uint8_t* out = <uint8_t*>data_of(copy.source)
    field = next_set_field(m, NULL)
    while field != NULL:
        if is_span(m.slots[field.slot]):
            span = span_in(m.source, m.slots[field.slot])
            store(copy, field, slot_of_span(copy.source, Span(out, span.size)))
            out = copy_bytes(out, span.data, span.size)
        field = next_set_field(m, field)
    return True


cdef object copy_objects(object original, int depth):
    cdef Instance* m = instance_of(original)
    cdef const Field* field
    message = adopt(<PyObject*>new_instance(table_in(m)))
    cdef Instance* copy = <Instance*>message
    with cython.critical_section(original):
        if m.extra != NULL or depth > RECURSIVE_LEVELS or not copy_spans(copy, m):
            return copy_through_bytes(write_top(m, PARTIAL), m)
        field = next_set_field(m, NULL)
        while field != NULL:
            if is_set(copy, field):
                pass
            elif field.default_value != NULL:
                store(copy, field, <size_t>read_field(m, field))
            else:
                value = copy_value(field, adopt(read_field(m, field)), depth + 1)
                store_container(copy, field, share(<PyObject*>value))
            field = next_set_field(m, field)
    return message


cdef object copy_value(const Field* field, object value, int depth):
    if field.shape == SHAPE_SINGLE:
        return copy_objects(value, depth)
    if field.shape == SHAPE_ARRAY:
        return checked_array(field, value)
    value = checked_list(field, value, 0) if field.shape == SHAPE_LIST else checked_map(field, value, 0)
    if field.holds_messages:
        for key, child in list(enumerate(value) if field.shape == SHAPE_LIST else value.items()):
            value[key] = copy_objects(child, depth)
    return value


cdef object copy_of(Instance* m):
    """The copy is of the table's own class. Encoding comes first either way, because it finds every error."""
    cdef Encoder* w = write_top(m, PARTIAL)
    cdef size_t large = w.deferred_size - w.items_size
    if large <= MOSTLY * (written(w, w.first) - large):
        return copy_through_bytes(w, m)
    close_encoder(w)
    return copy_objects(<object>m, 0)


cdef object member_descriptor = type(type.__dict__["__basicsize__"])


cdef inline bint is_subclassed(object message) noexcept:
    return <PyObject*>type_of(<PyObject*>message) != table_in(<Instance*>message).owner


cdef dict slots_of(object message):
    """What is in the `__slots__` of a subclass, by the descriptor of each slot."""
    cdef dict found = {}
    for cls in type(message).__mro__:
        if "__slots__" in vars(cls) and <PyObject*>cls != table_in(<Instance*>message).owner:
            for member in vars(cls).values():
                if type(member) is member_descriptor and member.__objclass__ is cls:
                    try:
                        found[member] = member.__get__(message)
                    except AttributeError:  # It is not set.
                        pass
    return found


cdef object clone_message(object message, object memo):
    """`memo` is that of `deepcopy`, or None."""
    copy = copy_of(<Instance*>message)
    if is_subclassed(message):
        from copy import deepcopy
        cls, fields = type(message), copy
        copy = adopt(<PyObject*>new_instance_of(<PyObject*>cls, table_in(<Instance*>message)))
        swap_contents(<Instance*>copy, <Instance*>fields)
        memo = {} if memo is None else memo
        memo[id(message)] = copy
        if getattr(message, "__dict__", None):
            copy.__dict__.update(deepcopy(message.__dict__, memo))
        for member, value in slots_of(message).items():
            member.__set__(copy, deepcopy(value, memo))
    return copy


cdef object reduce_message(object message):
    """The value of `__reduce__`. A subclass adds its state, as any object does."""
    cls = type(message)
    if not is_subclassed(message):
        token = cls.__fastproto__.pickle_token
        if token is not None:
            return _hooks.restore_message, (token, encode_message(message, True))
        return _hooks.reduce_message(message)
    if getattr(cls, "__getstate__", None) is not getattr(object, "__getstate__", None):
        state = message.__getstate__()
    else:
        state = getattr(message, "__dict__", None) or None
        slots = {member.__name__: value for member, value in slots_of(message).items()}
        state = (state, slots) if slots else state
    return _hooks.restore_message, (cls, encode_message(message, True)), state
