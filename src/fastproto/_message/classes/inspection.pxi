# What the layers above may ask about a message, beyond its methods.

def unknown_bytes(message):
    with cython.critical_section(message):
        return copy_of_unknown(instance_of(message))


def encode_partial(message, bint deterministic=False):
    return encode_deterministic(instance_of(message), PARTIAL) if deterministic else encode_message(message, True)


def set_fields(message):
    """List (FieldInfo, value) for what is set, with the extensions of other schemas that were used."""
    cdef Instance* m = instance_of(message)
    cdef const Field* field
    cdef list found = []
    with cython.critical_section(message):
        field = next_set_field(m, NULL)
        while field != NULL:
            if has_value(m, field):
                found.append((info_of(field), adopt(read_field(m, field))))
            field = next_set_field(m, field)
        for carrier in carriers_of(m):
            found += set_fields(carrier)
        return found


def carriers_in(message):
    cdef Instance* m
    cdef const Field* field
    cdef list waiting = [message]
    cdef dict found = {}, seen = {}
    while waiting:
        value = waiting.pop()
        if not is_message(value) or id(value) in seen:
            continue
        seen[id(value)], m = value, <Instance*>value
        with cython.critical_section(value):
            for carrier in carriers_of(m):
                found[type(carrier)] = None
                waiting.append(carrier)
            field = next_set_field(m, NULL)
            while field != NULL:
                if field.holds_messages and not is_span(m.slots[field.slot]):
                    held = adopt(read_field(m, field))
                    held = PyDict_Values(held) if field.shape == SHAPE_MAP else held
                    waiting += [held] if field.shape == SHAPE_SINGLE else held
                field = next_set_field(m, field)
    return list(found)
