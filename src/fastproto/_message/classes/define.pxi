# Message classes. Each is an ordinary heap type whose size and slots are then set by hand, because
# a small message's cost is the interpreter's way in, not its bytes.

cdef PyObject* new_message(Type* cls, PyObject* args, PyObject* keywords) except NULL:
    return <PyObject*>new_instance_of(<PyObject*>cls, table_of(<object>cls))


cdef object construct(PyObject* cls, PyObject** args, size_t flags, PyObject* names):
    """The class's `tp_vectorcall`, which a subclass does not inherit."""
    cdef const Table* table = (<MessageType>cls).table
    cdef const Field* field
    cdef Py_ssize_t index
    if unlikely(PyVectorcall_NARGS(flags) != 0):
        raise TypeError(f"{text_of(table.name)} takes its fields as keywords only")
    message = adopt(<PyObject*>new_instance(table))
    if names != NULL:
        for index in range(tuple_size(names)):
            field = field_by_interned_name(table, tuple_item(names, index))
            if unlikely(field == NULL):
                field = field_for_keyword(table, <object>tuple_item(names, index))
            assign(<Instance*>message, field, args[index], 0)
    return message


cdef object decode_bound(PyObject* cls, PyObject** args, Py_ssize_t count, PyObject* names):
    if likely(count == 1 and names == NULL and is_exact_bytes(args[0])):
        # This is `decode_source`, but that the error passes no other function: each adds to its cost.
        if unlikely(depth_of((<MessageType>cls).table, args[0], DEFAULT_DEPTH) < 0):
            raise error_in((<MessageType>cls).table, args[0], DEFAULT_DEPTH, 0)
        return message_from(cls, (<MessageType>cls).table, args[0])
    if count == 1 and names == NULL:
        return decode_message(<object>cls, <object>args[0], DEFAULT_DEPTH)
    return PyObject_Vectorcall(generic_decode(<object>cls), args, count, names)


cdef object bind_decode = Message.__dict__["decode"].__get__


cdef object generic_decode(object cls):
    return bind_decode(None, cls)


@cython.final
@cython.internal
cdef class BoundDecode:
    """`decode` as a class method that is bound once for its own class, and on each use for a subclass."""

    def __get__(self, message, cls):
        if unlikely(type_of(<PyObject*>cls) != <Type*>MessageType or (<MessageType>cls).decoders is None):
            return generic_decode(type(message) if cls is None else cls)
        bound = <object>lane_item(<PyObject*>(<MessageType>cls).decoders)
        if unlikely(bound is None):
            bound = PyCFunction_NewEx(&BOUND_DECODE, cls, NULL)
            defer_refcount(<PyObject*>bound)
            return fill_lane((<MessageType>cls).decoders, bound)
        return bound


cdef BoundDecode DECODE = BoundDecode.__new__(BoundDecode)
make_immortal(<PyObject*>DECODE)


def declare_message(
    str full_name not None,
    dict namespace,
    *,
    str name,
    bint map_entry=False,
    bint message_set=False,
    bint extendable=False,
):
    cdef MessageType cls = MessageType(name, (Message,), {**namespace, "__slots__": ()})
    cdef bytes encoded = full_name.encode()
    cls.table = <Table*>zeroed(1, sizeof(Storage))
    cls.owns_table = True
    cls.table.owner = <PyObject*>cls
    cls.table.name = Name(<const char*>zeroed(len(encoded), 1), len(encoded))
    memcpy(<void*>cls.table.name.text, <const char*>encoded, len(encoded))
    cls.table.is_map_entry = map_entry
    cls.table.is_message_set = message_set
    cls.table.is_extendable = extendable or message_set
    return cls


def define_messages(group):
    cdef MessageType cls
    cdef FieldInfo info
    cdef list classes = []
    group = list(group)
    for cls, infos, oneofs, _ in group:
        if not cls.owns_table or cls.field_infos is not None:
            raise ValueError(f"{cls!r} is defined already")
        numbered = [(info.field.number, position, info) for position, info in enumerate(infos)]
        cls.field_infos = tuple([entry[2] for entry in sorted(numbered)])
        cls.oneof_names = tuple([intern(name) for name in oneofs])
        fill_table(cls.table, cls.field_infos, len(cls.oneof_names))
        classes.append(cls)
    members = set(classes)
    for cls in classes:
        for info in cls.field_infos:
            if not (info.message is None or info.message in members or storage_of(info.message.table).is_defined):
                raise ValueError(f"{info.place}: its type is not defined")
    spread_required(classes)
    for cls, _, _, attributes in group:
        mark_children(cls.table)
        shape_class(cls)
        fill_class(cls, attributes)
    for cls in classes:
        storage_of(cls.table).is_defined = True
        (<Type*>cls).tp_vectorcall = <void*>construct


def set_module(MessageType cls not None, str name not None):
    """Change `__module__`, which Python refuses for an immutable class."""
    (<dict>(<Type*>cls).tp_dict)["__module__"] = name
    PyType_Modified(<Type*>cls)


cdef void shape_class(MessageType cls) noexcept:
    """The class has no instance yet: `new_message` refuses it until it is defined."""
    cdef Type* shape = <Type*>cls
    cdef Storage* storage = storage_of(cls.table)
    shape.tp_basicsize = SLOTS_OFFSET + 8 * (cls.table.field_count + storage.words)
    shape.tp_new = new_message
    shape.tp_flags |= Py_TPFLAGS_IMMUTABLETYPE
    shape.tp_as_sequence.sq_item = shape.tp_as_sequence.sq_ass_item = NULL  # A message is no sequence.
    if storage.is_collected:
        shape.tp_flags |= Py_TPFLAGS_HAVE_GC
        shape.tp_free = PyObject_GC_Del
        shape.tp_traverse, shape.tp_clear = traverse_instance, break_cycles
    else:
        shape.tp_flags &= ~<unsigned long>Py_TPFLAGS_HAVE_GC
        shape.tp_free = PyObject_Free
        shape.tp_traverse, shape.tp_clear = NULL, NULL
    if HAS_GIL:
        shape.tp_dealloc = dealloc_nested if storage.is_collected else dealloc_flat


cdef int fill_class(MessageType cls, object attributes) except -1:
    cdef Type* shape = <Type*>cls
    cdef dict namespace = <dict>shape.tp_dict
    cdef Descriptor* descriptors = <Descriptor*>zeroed(cls.table.field_count, sizeof(Descriptor))
    cdef Descriptor* descriptor
    cdef const Field* field
    cdef const char* name
    cdef FieldInfo info
    cdef EnumHelper helper
    cdef Py_ssize_t index
    storage_of(cls.table).descriptors = descriptors
    cls.by_name, cls.by_attribute = {}, {}
    namespace.update(attributes)
    for index, info in enumerate(cls.field_infos):
        field, descriptor = &cls.table.fields[index], &descriptors[index]
        cls.by_name[label_of(field)] = index
        if field.is_extension:
            continue
        cls.by_attribute[info.attribute] = index
        name = PyUnicode_AsUTF8AndSize(info.attribute, NULL)
        if field.default_value != NULL and field.family != FAMILY_BYTES:
            descriptor.member = PyMemberDef(name, T_OBJECT_EX, SLOTS_OFFSET + 8 * field.slot, READONLY)
            namespace[info.attribute] = PyDescr_NewMember(shape, &descriptor.member)
        else:
            descriptor.accessor = PyGetSetDef(name, get_field, set_field, <void*>field)
            namespace[info.attribute] = PyDescr_NewGetSet(shape, &descriptor.accessor)
    for info in cls.field_infos:
        if info.field.shape == SHAPE_ARRAY and info.enum is not None and not info.field.is_extension:
            for prefix in ("iter_", "push_"):
                helper = EnumHelper.__new__(EnumHelper)
                helper.owner, helper.info, helper.pushes = cls, info, prefix == "push_"
                namespace.setdefault(prefix + info.name, helper)
    # The interpreter takes its short way to a method only if that belongs to the object's own class.
    for method in ("encode", "SerializeToString", "has_field", "which_oneof"):
        namespace[method] = PyDescr_NewMethod(shape, (<PyMethodDescrObject*>Message.__dict__[method]).d_method)
    cls.decoders = [None] * <int>LANES
    namespace["decode"] = namespace["FromString"] = DECODE
    PyType_Modified(shape)
    return 0


cdef bytes DECODE_DOC = f"decode($self, data, *, max_depth=100)\n--\n\n{Message.decode.__doc__}".encode()
cdef PyMethodDef BOUND_DECODE = PyMethodDef(
    "decode", <PyCFunction>decode_bound, METH_FASTCALL | METH_KEYWORDS, DECODE_DOC
)
if not HAS_GIL:
    (<Type*>Message).tp_dealloc = dealloc_base
set_maker(Message, new_message)
set_maker(EnumHelper, refuse_new)
set_maker(BoundDecode, refuse_new)

MESSAGE_METHODS = frozenset([name for name in Message.__dict__ if not name.startswith("_")])
