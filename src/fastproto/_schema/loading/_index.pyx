"""Find the declarations in FileDescriptorProtos, and pick out those that need checking.

Reading and checking every definition in Python takes 20 times as long as this pass (60 ms against 3 for TensorFlow's
descriptor set). So this proves the ordinary declarations valid, and they are read when they are first used. It refuses
nothing: whatever it is in doubt about goes to `model.checking`, and a property test holds it to that.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint64_t

from fastproto._wire.bytes cimport Span, is_ascii
from fastproto._wire.cursor cimport WIRE_LENGTH, WIRE_VARINT, read_tag, read_varint, take_field, take_varint

cdef enum:  # What a declaration is.
    DECLARES_MESSAGE = 0
    DECLARES_ENUM = 1
    DECLARES_EXTENSION = 2

cdef enum:  # What a declaration can be the type of. A field needs one of these bits from its type.
    FITS_SINGLE_MESSAGE = 1
    FITS_REPEATED_MESSAGE = 2
    FITS_ENUM_WITH_PRESENCE = 4
    FITS_ANY_ENUM = 8

cdef enum:  # From descriptor.proto.
    PROTO_LABEL_OPTIONAL = 1
    PROTO_LABEL_REPEATED = 3
    PROTO_TYPE_GROUP = 10
    PROTO_TYPE_MESSAGE = 11
    PROTO_TYPE_ENUM = 14
    PROTO_LAST_TYPE = 18
    PROTO_KEY_TYPES = 0b1111010001111111000  # A bit for each of the integers, bool and string.

cdef enum:
    DEEPEST_INDEXED = 101  # `reading` refuses one this deep, so what it holds is never needed.
    MOST_PLAIN_MEMBERS = 10000


cdef struct FieldFacts:
    Span name
    Span type_name
    uint64_t number
    uint64_t label
    uint64_t type
    uint64_t oneof  # The index plus one, or 0.
    bint is_plain


cdef inline uint64_t length_tag(uint64_t number) noexcept:
    return number << 3 | WIRE_LENGTH


cdef inline uint64_t varint_in(Span value) noexcept:
    cdef uint64_t number
    take_varint(value.data, &number)
    return number


cdef inline str name_in(Span value):
    return PyUnicode_DecodeUTF8(<const char*>value.data, value.size, "surrogateescape")


cdef bint is_identifier(Span name) noexcept:
    cdef size_t index
    cdef uint8_t c
    for index in range(name.size):
        c = name.data[index]
        if not (c'a' <= c | 0x20 <= c'z' or c == c'_' or (index and c'0' <= c <= c'9')):
            return False
    return name.size > 0


cdef bint is_printable(Span text) noexcept:
    cdef size_t index
    for index in range(text.size):
        if not 0x20 <= text.data[index] < 0x7F:
            return False
    return True


cdef bint has_only_flags(Span options, uint64_t barred) noexcept:
    """Whether options are whole and hold just varints, as `deprecated` is, with no number that has a bit in `barred`.

    Unlike all else here, these bytes have not been checked.
    """
    cdef const uint8_t* p = options.data
    cdef const uint8_t* end = p + options.size
    cdef uint64_t tag, value
    while p != NULL and p < end:
        p = read_tag(p, end, &tag)
        if p == NULL or tag & 7 != WIRE_VARINT or not 0 < tag >> 3 < 64 or barred >> (tag >> 3) & 1:
            return False
        p = read_varint(p, end, &value)
    return p != NULL


cdef Span own_name(Span proto) noexcept:
    """Field 1 is the name in every descriptor."""
    cdef const uint8_t* p = proto.data
    cdef uint64_t tag
    cdef Span value, name = Span(p, 0)
    while p < proto.data + proto.size:
        p = take_field(p, &tag, &value)
        if tag == length_tag(1):
            name = value
    return name


cdef FieldFacts field_facts(Span proto) noexcept:
    cdef FieldFacts facts = FieldFacts(Span(NULL, 0), Span(NULL, 0), 0, PROTO_LABEL_OPTIONAL, 0, 0, True)
    cdef const uint8_t* p = proto.data
    cdef uint64_t tag
    cdef Span value
    while p < proto.data + proto.size:
        p = take_field(p, &tag, &value)
        if tag == length_tag(1):
            facts.name = value
        elif tag == 3 << 3:
            facts.number = varint_in(value)
        elif tag == 4 << 3:
            facts.label = varint_in(value)
        elif tag == 5 << 3:
            facts.type = varint_in(value)
        elif tag == length_tag(6):
            facts.type_name = value
        elif tag == 9 << 3:
            facts.oneof = min(varint_in(value), <uint64_t>MOST_PLAIN_MEMBERS) + 1
        elif tag == length_tag(8):
            facts.is_plain &= has_only_flags(value, 0)
        elif tag == length_tag(10):  # json_name
            facts.is_plain &= is_printable(value)
        elif tag != 17 << 3:  # All but proto3_optional; a default, for one.
            facts.is_plain = False
    facts.is_plain &= (
        is_identifier(facts.name)
        and 0 < facts.number < 1 << 29
        and 0 < facts.type <= PROTO_LAST_TYPE
        and facts.type != PROTO_TYPE_GROUP
        and 0 < facts.label <= PROTO_LABEL_REPEATED
        and (facts.label == PROTO_LABEL_OPTIONAL or not facts.oneof)
    )
    return facts


@cython.final
cdef class FileIndexer:
    cdef list entries
    cdef set doubted  # Positions in `entries`.
    cdef dict fits  # By full name, with its leading dot.
    cdef list wants  # (position of a message, the type name of one of its fields, the bit that it needs)
    cdef Py_ssize_t file
    cdef const uint8_t* base
    cdef bint is_proto2

    cdef int declare(self, int kind, Span proto, str scope, Py_ssize_t parent, int depth, bint is_plain) except -1:
        """`scope` starts and ends with a dot. `is_plain` is false if features may come down from above."""
        cdef Span short = own_name(proto)
        cdef str name = scope + name_in(short)
        cdef Py_ssize_t position = len(self.entries), start = proto.data - self.base
        cdef int fits = 0
        self.entries.append((name[1:], kind, self.file, start, start + proto.size, parent))
        if kind == DECLARES_MESSAGE and depth < DEEPEST_INDEXED:
            fits = self.message(proto, name + ".", position, depth, is_plain)
        elif kind == DECLARES_ENUM:
            fits = self.enumeration(proto, position)
        if not (fits and is_plain and is_identifier(short)):
            self.doubted.add(position)
        if name.startswith(".google.protobuf.") or name in self.fits:  # Another definition may stand for this one.
            fits = 0
        self.fits[name] = fits
        return 0

    cdef int enumeration(self, Span proto, Py_ssize_t position) except -1:
        """Return what it fits, or 0 if it is in doubt."""
        cdef const uint8_t* p = proto.data
        cdef const uint8_t* inner
        cdef uint64_t tag, inner_tag, number
        cdef Span value, part
        cdef set names = set()
        cdef Py_ssize_t count = 0
        cdef bint is_plain = True, starts_at_zero = False
        while p < proto.data + proto.size:
            p = take_field(p, &tag, &value)
            if tag == length_tag(2):
                inner, number = value.data, 0
                while inner < value.data + value.size:
                    inner = take_field(inner, &inner_tag, &part)
                    if inner_tag == 2 << 3:
                        number = varint_in(part)
                    elif inner_tag == length_tag(3):
                        is_plain &= has_only_flags(part, 0)
                part = own_name(value)
                is_plain &= is_identifier(part)
                names.add(name_in(part))
                starts_at_zero |= count == 0 and number == 0
                count += 1
            elif tag == length_tag(3):
                is_plain &= has_only_flags(value, 0)
            elif tag == length_tag(5):  # reserved_name
                is_plain &= is_ascii(value.data, value.size)
        if not (is_plain and count == len(names) > 0 and (starts_at_zero or self.is_proto2)):
            return 0
        return FITS_ENUM_WITH_PRESENCE | (FITS_ANY_ENUM if starts_at_zero else 0)

    cdef int message(self, Span proto, str scope, Py_ssize_t position, int depth, bint inherits_plain) except -1:
        """Declare what it holds. Return what it fits, or 0 if it is in doubt."""
        cdef const uint8_t* p = proto.data
        cdef uint64_t tag, oneofs = 0, oneofs_used = 0
        cdef Span value
        cdef FieldFacts field
        cdef set members = set()  # Names and field numbers.
        cdef Py_ssize_t count = 0, fields = 0
        cdef bint is_map = False, has_map_shape = True, is_plain = True
        while p < proto.data + proto.size:  # The options first, because they bear on what is nested.
            p = take_field(p, &tag, &value)
            if tag == length_tag(7):
                if value.size == 2 and value.data[0] == 7 << 3 and value.data[1] == 1:
                    is_map = True
                elif not has_only_flags(value, 1 << 1 | 1 << 7):  # message_set_wire_format, map_entry
                    inherits_plain = is_plain = False
        p = proto.data
        while p < proto.data + proto.size:
            p = take_field(p, &tag, &value)
            if tag == length_tag(2):
                field = field_facts(value)
                fields += 1
                count += 2
                members.add(name_in(field.name))
                members.add(field.number)
                oneofs_used = max(oneofs_used, field.oneof)
                is_plain &= field.is_plain
                has_map_shape &= is_map and field.is_plain and fits_map_entry(&field, fields)
                if field.type == PROTO_TYPE_MESSAGE or field.type == PROTO_TYPE_ENUM:
                    self.wants.append((position, name_in(field.type_name), self.wanted_by(&field)))
            elif tag == length_tag(3) or tag == length_tag(4) or tag == length_tag(6) or tag == length_tag(8):
                count += 1
                members.add(name_in(own_name(value)))
                has_map_shape = False
                if tag == length_tag(8):
                    oneofs += 1
                    is_plain &= is_identifier(own_name(value)) and value.size == own_name(value).size + 2  # No options.
                else:
                    kind = DECLARES_EXTENSION if tag == length_tag(6) else (tag >> 3) - 3
                    self.declare(kind, value, scope, position, depth + 1, inherits_plain)
            elif tag == length_tag(5):  # An extension range, whose numbers are checked against the extensions.
                is_plain = False
            elif tag == length_tag(10):  # reserved_name
                is_plain &= is_ascii(value.data, value.size)
        if not (is_plain and count == len(members) < MOST_PLAIN_MEMBERS and oneofs_used <= oneofs):
            return 0
        if is_map:
            return FITS_REPEATED_MESSAGE if has_map_shape and fields == 2 else 0
        return FITS_SINGLE_MESSAGE | FITS_REPEATED_MESSAGE

    cdef int wanted_by(self, const FieldFacts* field) noexcept:
        if field.type == PROTO_TYPE_ENUM:
            return FITS_ENUM_WITH_PRESENCE if self.is_proto2 else FITS_ANY_ENUM
        return FITS_REPEATED_MESSAGE if field.label == PROTO_LABEL_REPEATED else FITS_SINGLE_MESSAGE


cdef bint fits_map_entry(const FieldFacts* field, Py_ssize_t place) except -1:
    """The field is plain, so its type is small enough to shift by."""
    if field.number != <uint64_t>place or field.label != PROTO_LABEL_OPTIONAL:
        return False
    if place == 1:
        return name_in(field.name) == "key" and PROTO_KEY_TYPES >> field.type & 1
    return name_in(field.name) == "value"


def index_files(list files):
    """Return each declaration, parents first, and the positions of those that are not plainly valid.

    A file is (its bytes, its package, whether it is proto2, whether its package and features are ordinary). Its bytes
    must have decoded as a `protos.FileProto`: the walk checks no length. A declaration is (full name, 0 for a message
    or 1 for an enum or 2 for an extension, index of its file, start and end in that, position of its parent or -1).
    """
    cdef FileIndexer indexer = FileIndexer()
    cdef bytes data
    cdef const uint8_t* p
    cdef uint64_t tag
    cdef Span value
    cdef int wanted
    indexer.entries, indexer.doubted, indexer.fits, indexer.wants = [], set(), {}, []
    for indexer.file, (data, package, indexer.is_proto2, is_plain) in enumerate(files):
        p = indexer.base = data
        scope = f".{package}." if package else "."
        while p < indexer.base + len(data):
            p = take_field(p, &tag, &value)
            if tag == length_tag(4) or tag == length_tag(5) or tag == length_tag(7):
                kind = DECLARES_EXTENSION if tag == length_tag(7) else (tag >> 3) - 4
                indexer.declare(kind, value, scope, -1, 1, is_plain)
    for position, type_name, wanted in indexer.wants:
        if not <int>indexer.fits.get(type_name, 0) & wanted:
            indexer.doubted.add(position)
    return indexer.entries, sorted(indexer.doubted)
