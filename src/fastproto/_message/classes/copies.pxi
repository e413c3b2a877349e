# Deep copies.

cdef bytes copy_source(Instance* m, object other):
    """Copies go through bytes: they then share nothing, and cost only what is read of them."""
    if not is_instance_of(<PyObject*>other, table_in(m)):
        raise TypeError(f"expected a {text_of(table_in(m).name)} of the same schema, got {type_name(other)}")
    return encode_message(other, True)


cdef object copy_of(PyObject* cls, Instance* like, object other):
    source = copy_source(like, other)
    return decode_source(cls, table_in(like), <PyObject*>source, DEPTH_CEILING, 0)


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
    copy = copy_of(<PyObject*>type_of(<PyObject*>message), <Instance*>message, message)
    if is_subclassed(message):
        from copy import deepcopy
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
