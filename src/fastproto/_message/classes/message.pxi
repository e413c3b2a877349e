# The methods that every message has. The list is closed: a new one could collide with a field.

cdef class Message:
    """The base of every message class. Fields are attributes, and keywords of the constructor.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> node = NodeDef(name="sum", op="Add", input=["a", "b"])
    >>> NodeDef.decode(node.encode()).input
    ['a', 'b']
    """
    cdef void* table  # These three make room for the start of an `Instance`.
    cdef void* source
    cdef void* extra

    def __init__(self, /, **fields):
        cdef Instance* m = <Instance*>self
        fresh = adopt(<PyObject*>new_instance(table_in(m)))
        for name, value in fields.items():
            assign(<Instance*>fresh, field_for_keyword(table_in(m), name), <PyObject*>value, 0)
        if fields:
            swap_contents(m, <Instance*>fresh)

    def encode(self, *, bint deterministic=False):
        """Return the message in the wire format.

        With `deterministic=True`, equal content gives equal bytes, in every release.

        >>> from fastproto.schemas.xla import PrecisionConfig
        >>> PrecisionConfig(operand_precision=["HIGH", "HIGHEST"]).encode().hex(" ")
        '0a 02 01 02'
        """
        if unlikely(deterministic):
            return encode_deterministic(<Instance*>self, 0)
        return adopt(encode_instance(<Instance*>self, 0))

    def SerializeToString(self, *, bint deterministic=False):
        """The same as `encode`, under the name that gRPC stubs call."""
        if unlikely(deterministic):
            return encode_deterministic(<Instance*>self, 0)
        return adopt(encode_instance(<Instance*>self, 0))

    def encode_into(self, buffer, Py_ssize_t offset=0):
        """Write the message into a writable buffer at `offset`, and return its size.

        With too little room this raises `EncodeError` and writes nothing.
        """
        cdef View view = view_of(buffer, offset)
        if view.buffer.readonly:
            raise TypeError(f"expected a writable buffer, got a read-only {type_name(buffer)}")
        cdef Encoder* w = write_top(<Instance*>self, 0)
        size, room = <Py_ssize_t>written(w, w.first), view.end - view.start
        if size <= room:
            copy_output(w, view.start)
        close_encoder(w)
        if size > room:
            reason = f"the message needs {size} bytes, but the buffer has room for {room}"
            raise EncodeError(reason, path=text_of(table_in(<Instance*>self).name), required=size, remaining=room)
        return size

    def encode_raw(self, out):
        """Append the message to a `bytearray`."""
        if not isinstance(out, bytearray):
            raise TypeError(f"expected a bytearray, got {type_name(out)}")
        bytearray.extend(out, encode_message(self, False))

    def encoded_len(self):
        """Return `len(self.encode())`."""
        return encoded_size(<Instance*>self, 0)

    def encode_length_delimited(self):
        """Return the message's size as a varint, then the message."""
        cdef Encoder* w = write_top(<Instance*>self, 0)
        cdef uint8_t* p = make_room(w, w.first, 0)
        if p == NULL:
            raise_encoder_error(w, table_in(<Instance*>self))
        w.first = prepend_varint(p, written(w, p))
        return adopt(take_output(w))

    @classmethod
    def decode(cls, data, *, max_depth=100):
        """Read a message from any contiguous buffer. Every fault raises `DecodeError` now, not on a later read.

        >>> from fastproto.schemas.xla import PrecisionConfig
        >>> PrecisionConfig.decode(bytes([10, 2, 1, 2]))
        PrecisionConfig(operand_precision=[Precision.HIGH, Precision.HIGHEST])
        """
        return decode_message(cls, data, checked_depth(max_depth))

    @classmethod
    def FromString(cls, data, *, max_depth=100):
        """The same as `decode`, under the name that gRPC stubs call."""
        return decode_message(cls, data, checked_depth(max_depth))

    @classmethod
    def decode_length_delimited(cls, data, Py_ssize_t offset=0, *, max_depth=100):
        """Read the message behind the length at `offset`. Bytes after it are left alone."""
        cdef const Table* table = table_of(cls)
        cdef Py_ssize_t body = 0
        source = delimited_source(table, data, offset, &body)
        return decode_source(<PyObject*>cls, table, <PyObject*>source, checked_depth(max_depth), body)

    def merge(self, data, *, max_depth=100):
        """Merge encoded fields into this message. If they are refused, nothing changes."""
        source = whole_source(table_in(<Instance*>self), data)
        merge_source(<Instance*>self, <PyObject*>source, checked_depth(max_depth), 0)

    def merge_from(self, other):
        """Merge a copy of another message of this type into this one."""
        merge_message(<Instance*>self, other)

    def merge_length_delimited(self, data, Py_ssize_t offset=0, *, max_depth=100):
        """Merge the message behind the length at `offset`, and return the bytes consumed."""
        cdef Py_ssize_t body = 0
        source = delimited_source(table_in(<Instance*>self), data, offset, &body)
        merge_source(<Instance*>self, <PyObject*>source, checked_depth(max_depth), body)
        return body - offset + len(source)

    def merge_field(self, number, wire_type, data, *, max_depth=100):
        """Merge one field whose tag has been read already, and return the bytes of `data` consumed."""
        cdef Py_ssize_t tag_size = 0
        source = tagged_source(number, wire_type, data, &tag_size)
        merge_source(<Instance*>self, <PyObject*>source, checked_depth(max_depth), -tag_size)
        return len(source) - tag_size

    def clear(self):
        """Unset every field, the unknown ones too."""
        fresh = adopt(<PyObject*>new_instance(table_in(<Instance*>self)))
        swap_contents(<Instance*>self, <Instance*>fresh)

    def clone(self):
        """Return a deep copy, which holds on to nothing of the input that this message came from."""
        return clone_message(self, None)

    def clone_from(self, other):
        """Become a deep copy of another message of this type."""
        fresh = copy_of(same_type(<Instance*>self, other))
        swap_contents(<Instance*>self, <Instance*>fresh)

    def has_field(self, name):
        """Say whether a field that has presence, or any member of a oneof, is set. `name` is its proto name."""
        cdef const Table* table = table_in(<Instance*>self)
        cdef const Field* field = find_named(table, name)
        if field == NULL:
            if name not in class_of(table).oneof_names:
                raise ValueError(no_such_field(table, name, class_of(table).by_name))
            return Message.which_oneof(self, name) is not None
        if not field.has_presence:
            raise ValueError(f"{info_of(field).place} has no presence: look at its value instead")
        with cython.critical_section(self):
            return is_set(<Instance*>self, field)

    def clear_field(self, name):
        """Unset a field, or whichever member of a oneof is set. `name` is its proto name."""
        cdef Instance* m = <Instance*>self
        cdef const Field* field = find_named(table_in(m), name)
        if field == NULL and name in class_of(table_in(m)).oneof_names:
            name = Message.which_oneof(self, name)
            if name is None:
                return
        set_field(<PyObject*>self, NULL, <void*>(field if field != NULL else field_named(table_in(m), name)))

    def which_oneof(self, name):
        """Return the proto name of the member that is set, or `None`."""
        cdef Instance* m = <Instance*>self
        cdef Py_ssize_t slot, oneof = oneof_named(table_in(m), name)
        with cython.critical_section(self):
            slot = member_of_oneof(m, oneof)
        return None if slot < 0 else (<FieldInfo>field_at(table_in(m), slot).info).name

    def to_dict(self):
        """Return the set fields under their proto names, with dicts for messages and lists for arrays."""
        return plain_dict(<Instance*>self)

    @classmethod
    def from_dict(cls, values):
        """Build a message from what `to_dict` returns."""
        if not hasattr(type(values), "items") or is_message(values):
            raise TypeError(f"expected a mapping, got {type_name(values)}")
        return message_from_dict(<PyObject*>cls, table_of(cls), values, 0)

    def to_json(self, *, indent=None, proto_names=False, defaults=False, enum_numbers=False, schema=None):
        """Return the message as ProtoJSON. `schema` is another place to find `Any` types and extensions."""
        return _hooks.to_json(self, indent, proto_names, defaults, schema, enum_numbers)

    @classmethod
    def from_json(cls, text, *, ignore_unknown=False, schema=None, max_depth=100):
        """Read ProtoJSON from `str` or bytes."""
        return _hooks.from_json(cls, text, ignore_unknown, schema, max_depth)

    def to_text(self, *, one_line=False, unknown_fields=False, short_lists=False, schema=None):
        """Return the message in the text format of `.pbtxt` files."""
        return _hooks.to_text(self, one_line, unknown_fields, schema, short_lists)

    @classmethod
    def from_text(cls, text, *, ignore_unknown=False, schema=None, max_depth=100):
        """Read the text format from `str` or bytes."""
        return _hooks.from_text(cls, text, ignore_unknown, schema, max_depth)

    def __setattr__(self, name, value):
        set_attribute(<PyObject*>self, <PyObject*>name, <PyObject*>value)

    def __delattr__(self, name):
        set_attribute(<PyObject*>self, <PyObject*>name, NULL)

    def __getitem__(self, extension):
        cdef const Field* field = NULL
        holder = holder_of(<Instance*>self, extension, &field)
        return adopt(get_field(<PyObject*>holder, <void*>field))

    def __setitem__(self, extension, value):
        set_extension(<Instance*>self, extension, <PyObject*>value)

    def __delitem__(self, extension):
        set_extension(<Instance*>self, extension, NULL)

    def __contains__(self, extension):
        cdef const Field* field = NULL
        holder = holder_of(<Instance*>self, extension, &field)
        with cython.critical_section(holder):
            return has_value(<Instance*>holder, field)

    def __eq__(self, other):
        if not is_instance_of(<PyObject*>other, table_in(<Instance*>self)):
            return NotImplemented
        return are_equal(<Instance*>self, <Instance*>other)

    def __repr__(self):
        return show_message(self)

    def __sizeof__(self):
        # Dask weighs partitions by this, so it counts the content, and never raises.
        try:
            return type_of(<PyObject*>self).tp_basicsize + encoded_size(<Instance*>self, PARTIAL)
        except EncodeError:
            return type_of(<PyObject*>self).tp_basicsize

    def __copy__(self):
        return clone_message(self, None)

    def __deepcopy__(self, memo):
        return clone_message(self, memo)

    def __reduce__(self):
        return reduce_message(self)

    def __reduce_ex__(self, protocol):
        return self.__reduce__() if is_subclassed(self) else reduce_message(self)
