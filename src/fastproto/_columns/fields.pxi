# The fields that the nodes of a tree are bound to.

@cython.final
cdef class FieldRef:
    """A field of a message class, as the Python side of the engine needs it."""

    cdef const Field* field
    cdef object owner  # keeps `field` alive
    cdef readonly str name
    cdef readonly str type  # of the node that holds its values; a message's is that of its encoded form
    cdef readonly object message  # the class, or None
    cdef readonly dict members  # an enum's numbers by name, or None
    cdef readonly uint32_t number
    cdef readonly bint repeated, is_map, is_key, is_optional, checks_utf8


def describe_fields(message_type):
    """Return the fields by their proto names, in the order of their numbers. Extensions are left out."""
    cdef const Table* table = table_of(message_type)
    cdef const Field* field
    cdef const EnumValue* value
    cdef FieldRef ref
    refs = {}
    for field in table.fields[:table.field_count]:
        if field.is_extension:
            continue
        ref = FieldRef.__new__(FieldRef)
        ref.field, ref.owner, ref.name, ref.number = field, message_type, field.name.text.decode(), field.number
        ref.repeated, ref.is_map = field.shape != SHAPE_SINGLE, field.shape == SHAPE_MAP
        ref.is_key = table.is_map_entry and field.index == 0
        ref.is_optional = not (ref.repeated or table.is_map_entry) and (field.has_presence or field.message != NULL)
        ref.checks_utf8 = field.checks_utf8
        if field.width:
            ref.type = kind_row(field.kind).dtype.decode()
        else:
            ref.type = "str" if field.family == FAMILY_STRING else "bytes"
        if field.message != NULL:
            ref.message = <object>field.message.owner
        if field.enumeration != NULL:
            ref.members = {}
            for value in field.enumeration.values[:field.enumeration.count]:
                ref.members[value.name.text.decode()] = value.number
        refs[ref.name] = ref
    return refs


def bind_by_name(Node node not None, message_type, fields_of):
    """Give each child of a struct the field of its name, or None. Return those that the writer cannot take yet."""
    cdef dict fields = fields_of(message_type)
    cdef list unfit = []
    cdef set names = set()
    cdef Node child
    for child in node.children:
        child.field = fields.get(child.name)
        if child.name in names or child.field is None or not fits_field(child, child.field, fields_of):
            unfit.append(child)
        names.add(child.name)
    return unfit


cdef bint fits_field(Node node, FieldRef field, object fields_of) except -1:
    if field.repeated:
        if node.type != "list" or field.is_map or (<Node>node.children[0]).raw_valid is not None:
            return False
        node = node.children[0]
        node.field = field
    if field.message is None:
        return node.type == field.type
    return node.type == "struct" and not bind_by_name(node, field.message, fields_of)


cdef enum:  # The *role* of a node says how the reader and the writer treat it.
    ROLE_NUMBER
    ROLE_RUN  # a run of items in each row: the bytes of a string or of a whole message, or repeated numbers
    ROLE_LIST  # repeated strings or messages
    ROLE_MESSAGE


cdef const Field* field_of(Node node) except? NULL:
    """NULL for the top of a tree."""
    if node.field is None:
        return NULL
    return (<FieldRef?>node.field).field


cdef int role_of(Node node, const Field* field) except -1:
    if node.type == "struct":
        return ROLE_MESSAGE
    if node.type == "list":
        return ROLE_RUN if field.width else ROLE_LIST
    return ROLE_NUMBER if field.width else ROLE_RUN


cdef Py_ssize_t count_nodes(Node node) except -1:
    cdef Py_ssize_t count = 1
    for child in node.children:
        count += count_nodes(child)
    return count
