"""Find the declarations in FileDescriptorProtos, and pick out those that need checking.

This proves the ordinary declarations valid, so that they are read only when they are first used. That makes `load` 25
times as fast as reading and checking them all (2 ms against 50 for TensorFlow's descriptor set). It refuses nothing:
whatever it is in doubt about goes to `model.checking`, and a property test holds it to that.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp

from fastproto._wire.bytes cimport Span, is_ascii
from fastproto._wire.cursor cimport WIRE_LENGTH, WIRE_VARINT, read_tag, read_varint, take_field, take_varint

import re

cdef object SMALL_NUMBER = re.compile("0|[1-9][0-9]{0,8}").fullmatch  # A default for any number, or for bytes.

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
    PROTO_TYPE_BOOL = 8
    PROTO_TYPE_STRING = 9
    PROTO_TYPE_GROUP = 10
    PROTO_TYPE_MESSAGE = 11
    PROTO_TYPE_ENUM = 14
    PROTO_LAST_TYPE = 18
    PROTO_SIGNED_TYPES = 0b1111000000000101110  # A bit for each of the floats and the signed integers.
    PROTO_KEY_TYPES = 0b1111010001111111000  # A bit for each of the integers, bool and string.

cdef enum:
    DEEPEST_INDEXED = 101  # `reading` refuses one this deep, so what it holds is never needed.
    MOST_MARKS = 1024  # Names and numbers in one declaration. They are compared pairwise.


cdef struct FieldFacts:
    Span name
    Span type_name
    Span default  # Its `data` is NULL if there is none.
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


cdef uint64_t name_hash(Span name) noexcept:
    """FNV-1a."""
    cdef uint64_t result = 0xCBF29CE484222325ULL
    cdef size_t index
    for index in range(name.size):
        result = (result ^ name.data[index]) * 0x100000001B3ULL
    return result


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
    cdef FieldFacts facts = FieldFacts(Span(NULL, 0), Span(NULL, 0), Span(NULL, 0), 0, PROTO_LABEL_OPTIONAL, 0, 0, True)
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
            facts.oneof = min(varint_in(value), <uint64_t>MOST_MARKS) + 1
        elif tag == length_tag(8):
            facts.is_plain &= has_only_flags(value, 0)
        elif tag == length_tag(10):  # json_name
            facts.is_plain &= is_printable(value)
        elif tag == length_tag(7):
            facts.default = value
        elif tag != 17 << 3:  # All but proto3_optional.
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
    cdef list defaults  # (position of a message, (the name of an enum, the default of a field of that enum))
    cdef set values  # (the name of an enum, the name of a value), in proto2 files
    cdef Py_ssize_t file
    cdef const uint8_t* base
    cdef bint is_proto2
    cdef uint64_t[MOST_MARKS] marks  # The field numbers and the hashes of the names in the declaration at hand.
    cdef Py_ssize_t mark_count

    cdef bint is_new(self, uint64_t mark) noexcept:
        """Note a number or a hash. Two names with one hash, or too many, only cause doubt."""
        cdef Py_ssize_t index
        for index in range(self.mark_count):
            if self.marks[index] == mark:
                return False
        if self.mark_count == MOST_MARKS:
            return False
        self.marks[self.mark_count] = mark
        self.mark_count += 1
        return True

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
            fits = self.enumeration(proto, name)
        if not (fits and is_plain and is_identifier(short)):
            self.doubted.add(position)
        if not name.startswith(".google.protobuf."):  # Those are asked for outside, since bundled ones replace them.
            self.fits[name] = 0 if name in self.fits else fits
        return 0

    cdef int enumeration(self, Span proto, str name) except -1:
        """Return what it fits, or 0 if it is in doubt."""
        cdef const uint8_t* p = proto.data
        cdef const uint8_t* inner
        cdef uint64_t tag, inner_tag, number
        cdef Span value, part
        cdef bint is_plain = True, starts_at_zero = False
        self.mark_count = 0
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
                starts_at_zero |= self.mark_count == 0 and number == 0
                part = own_name(value)
                is_plain = is_plain and is_identifier(part) and self.is_new(name_hash(part))
                if self.is_proto2:
                    self.values.add((name, name_in(part)))
            elif tag == length_tag(3):
                is_plain &= has_only_flags(value, 0)
            elif tag == length_tag(5):  # reserved_name
                is_plain &= is_ascii(value.data, value.size)
        if not (is_plain and self.mark_count and (starts_at_zero or self.is_proto2)):
            return 0
        return FITS_ENUM_WITH_PRESENCE | (FITS_ANY_ENUM if starts_at_zero else 0)

    cdef int message(self, Span proto, str scope, Py_ssize_t position, int depth, bint inherits_plain) except -1:
        """Declare what it holds. Return what it fits, or 0 if it is in doubt."""
        cdef const uint8_t* p = proto.data
        cdef uint64_t tag, oneofs = 0, oneofs_used = 0
        cdef Span value
        cdef FieldFacts field
        cdef Py_ssize_t fields = 0
        cdef bint is_map = False, has_map_shape = True, is_plain = True
        self.mark_count = 0
        while p < proto.data + proto.size:
            p = take_field(p, &tag, &value)
            if tag == length_tag(7):
                if value.size == 2 and value.data[0] == 7 << 3 and value.data[1] == 1:
                    is_map = True
                elif not has_only_flags(value, 1 << 1 | 1 << 7):  # message_set_wire_format, map_entry
                    inherits_plain = is_plain = False
            elif tag == length_tag(2):
                field = field_facts(value)
                fields += 1
                if is_plain and field.default.data != NULL:
                    is_plain = self.is_proto2 and has_simple_default(&field)
                    if field.type == PROTO_TYPE_ENUM:
                        self.defaults.append((position, (name_in(field.type_name), name_in(field.default))))
                oneofs_used = max(oneofs_used, field.oneof)
                is_plain &= field.is_plain
                is_plain = is_plain and self.is_new(field.number) and self.is_new(name_hash(field.name))
                has_map_shape = has_map_shape and field.is_plain and fits_map_entry(&field, fields)
                if field.type == PROTO_TYPE_MESSAGE or field.type == PROTO_TYPE_ENUM:
                    self.wants.append((position, name_in(field.type_name), self.wanted_by(&field)))
            elif tag == length_tag(3) or tag == length_tag(4) or tag == length_tag(6) or tag == length_tag(8):
                is_plain = is_plain and self.is_new(name_hash(own_name(value)))
                has_map_shape = False
                if tag == length_tag(8):
                    oneofs += 1
                    is_plain &= is_identifier(own_name(value)) and value.size == own_name(value).size + 2  # No options.
            elif tag == length_tag(5):  # An extension range, whose numbers are checked against the extensions.
                is_plain = False
            elif tag == length_tag(10):  # reserved_name
                is_plain &= is_ascii(value.data, value.size)
        p = proto.data
        while p < proto.data + proto.size:  # Apart, because these use `marks` too.
            p = take_field(p, &tag, &value)
            if tag == length_tag(3) or tag == length_tag(4) or tag == length_tag(6):
                kind = DECLARES_EXTENSION if tag == length_tag(6) else (tag >> 3) - 3
                self.declare(kind, value, scope, position, depth + 1, inherits_plain)
        if not (is_plain and oneofs_used <= oneofs):
            return 0
        if is_map:
            return FITS_REPEATED_MESSAGE if has_map_shape and fields == 2 else 0
        return FITS_SINGLE_MESSAGE | FITS_REPEATED_MESSAGE

    cdef int wanted_by(self, const FieldFacts* field) noexcept:
        if field.type == PROTO_TYPE_ENUM:
            return FITS_ENUM_WITH_PRESENCE if self.is_proto2 else FITS_ANY_ENUM
        return FITS_REPEATED_MESSAGE if field.label == PROTO_LABEL_REPEATED else FITS_SINGLE_MESSAGE


cdef bint has_simple_default(const FieldFacts* field) except -1:
    """That of an enum is looked up later."""
    cdef str text = name_in(field.default)
    if field.label == PROTO_LABEL_REPEATED or field.type == PROTO_TYPE_MESSAGE:
        return False
    if field.type == PROTO_TYPE_BOOL:
        return text == "true" or text == "false"
    if field.type == PROTO_TYPE_STRING or field.type == PROTO_TYPE_ENUM:
        return is_printable(field.default)
    return SMALL_NUMBER(text, text.startswith("-") and PROTO_SIGNED_TYPES >> field.type & 1) is not None


cdef bint fits_map_entry(const FieldFacts* field, Py_ssize_t place) noexcept:
    """The field is plain, so its type is small enough to shift by."""
    if field.number != <uint64_t>place or field.label != PROTO_LABEL_OPTIONAL or field.default.data != NULL:
        return False
    if place == 1:
        return field.name.size == 3 and memcmp(field.name.data, b"key", 3) == 0 and PROTO_KEY_TYPES >> field.type & 1
    return field.name.size == 5 and memcmp(field.name.data, b"value", 5) == 0


def index_files(list files, is_plain_outside):
    """Return each declaration, parents first, and the positions of those that are not plainly valid.

    A file is (its bytes, its package, whether it is proto2, whether its package and features are ordinary). Its bytes
    must have decoded as a `protos.FileProto`: the walk checks no length. A declaration is (full name, 0 for a message
    or 1 for an enum or 2 for an extension, index of its file, start and end in that, position of its parent or -1).
    `is_plain_outside` tells whether a type that the files lack, or whose package is Google's, is a message and no map.
    """
    cdef FileIndexer indexer = FileIndexer()
    cdef bytes data
    cdef const uint8_t* p
    cdef uint64_t tag
    cdef Span value
    cdef int wanted
    indexer.entries, indexer.doubted, indexer.fits, indexer.wants = [], set(), {}, []
    indexer.defaults, indexer.values = [], set()
    for indexer.file, (data, package, indexer.is_proto2, is_plain) in enumerate(files):
        p = indexer.base = data
        scope = f".{package}." if package else "."
        while p < indexer.base + len(data):
            p = take_field(p, &tag, &value)
            if tag == length_tag(4) or tag == length_tag(5) or tag == length_tag(7):
                kind = DECLARES_EXTENSION if tag == length_tag(7) else (tag >> 3) - 4
                indexer.declare(kind, value, scope, -1, 1, is_plain)
    for position, type_name, wanted in indexer.wants:
        if type_name not in indexer.fits:
            is_plain = type_name.startswith(".") and is_plain_outside(type_name[1:])
            indexer.fits[type_name] = FITS_SINGLE_MESSAGE | FITS_REPEATED_MESSAGE if is_plain else 0
        if not <int>indexer.fits[type_name] & wanted:
            indexer.doubted.add(position)
    indexer.doubted.update([position for position, pair in indexer.defaults if pair not in indexer.values])
    return indexer.entries, sorted(indexer.doubted)
