# The field tables that drive every format. A table never changes once its class is defined,
# and lives as long as that class, so it can be read without the GIL. Its Python objects are for the layers
# above: nothing in `_wire/` follows those pointers.

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from fastproto._wire.bytes cimport likely
from fastproto._wire.kernel cimport Form
from fastproto._wire.kinds cimport FAMILY_BOOL, FAMILY_ENUM, FAMILY_SIGNED, KIND_SINT32, KIND_SINT64


cdef enum:
    DEFAULT_DEPTH = 100
    DEPTH_CEILING = 1000  # Recursive code must fit this many levels in a 512 KiB stack.
    MAX_MESSAGE_SIZE = 0x7FFFFFFF
    MAX_FIELD_NUMBER = 0x1FFFFFFF
    LISTED_CHECKS = 128  # They are in the table itself, since each step down waits for one to load.

cdef enum Shape:
    SHAPE_SINGLE
    SHAPE_ARRAY  # repeated number, bool or enum
    SHAPE_LIST  # repeated string, bytes, message or group
    SHAPE_MAP  # `message` is the entry, with the key at fields[0] and the value at fields[1]


cdef struct Name:  # UTF-8, with a NUL after it.
    const char* text
    Py_ssize_t size


cdef struct EnumValue:
    int32_t number
    Name name
    PyObject* member


cdef struct Enum:
    Name name  # the full name
    bint closed
    Py_ssize_t count
    EnumValue* values  # by number; aliases follow their first name
    uint32_t dense  # values[n].number == n for every n below this
    PyObject* owner  # the EnumTable


cdef struct Field:
    uint32_t number
    uint32_t index  # in Table.fields
    uint32_t slot  # in a message; the last field has the first, so that encoding walks the bits upward
    uint8_t kind
    uint8_t family
    uint8_t shape
    uint8_t wire_type  # of one value
    uint8_t width  # of one value in memory: 1, 4 or 8 bytes, and 0 for the other families
    uint8_t has_presence
    uint8_t packed
    uint8_t required
    uint8_t checks_utf8
    uint8_t is_extension
    uint8_t is_closed_enum
    uint8_t tag_size
    uint8_t wire_types  # bit n is set if the field can be read from wire type n
    uint8_t is_item  # an extension of a MessageSet
    uint8_t holds_messages  # as its value, its elements or its map's values
    int32_t oneof  # index in the message's real oneofs, or -1
    uint64_t tag  # as it is written (packed if `packed`), first byte lowest
    uint64_t top_tag  # the same, moved to the highest bytes
    Table* message
    Enum* enumeration
    Form form  # for varint kinds
    uint64_t default_bits  # a number's default as an array element; see `number_from_wire`
    PyObject* default_value
    PyObject* info  # the FieldInfo
    Name name  # an extension's is its full name
    Name json_name
    Name text_name  # an extension's has no brackets


cdef struct Table:
    Field* fields  # by number, with the extensions of the message's own schema
    uint32_t field_count
    uint32_t dense_count
    const Field** by_number  # for numbers below dense_count; NULL where there is no field
    uint32_t oneof_count
    uint8_t is_map_entry
    uint8_t is_message_set
    uint8_t is_extendable
    uint8_t has_required
    uint8_t reaches_required  # it has a required field, or something below it has
    Name name  # the full name
    PyObject* owner  # the class
    void* text_tables  # for the text formats, which keep it alive in MessageType.text_cache
    size_t checks[LISTED_CHECKS]  # by number: what a length-delimited value must be, from `check_for` in validate.pxi


cdef inline const Field* find_field(const Table* table, uint32_t number) noexcept nogil:
    cdef uint32_t low = 0, high = table.field_count, middle
    if likely(number < table.dense_count):
        return table.by_number[number]
    while low < high:
        middle = (low + high) >> 1
        if table.fields[middle].number < number:
            low = middle + 1
        else:
            high = middle
    if low < table.field_count and table.fields[low].number == number:
        return &table.fields[low]
    return NULL


cdef inline const EnumValue* find_enum_value(const Enum* enumeration, int32_t number) noexcept nogil:
    cdef Py_ssize_t low = 0, high = enumeration.count, middle
    if <uint32_t>number < enumeration.dense:
        return &enumeration.values[number]
    if high:  # Where the numbers have no gaps, this is the place, whatever the first one is.
        middle = min(<uint32_t>number - <uint32_t>enumeration.values[0].number, <size_t>high - 1)
        if enumeration.values[middle].number == number:
            while middle and enumeration.values[middle - 1].number == number:  # an alias
                middle -= 1
            return &enumeration.values[middle]
    while low < high:
        middle = (low + high) >> 1
        if enumeration.values[middle].number < number:
            low = middle + 1
        else:
            high = middle
    if low < enumeration.count and enumeration.values[low].number == number:
        return &enumeration.values[low]
    return NULL


cdef inline uint64_t number_from_wire(const Field* field, uint64_t raw) noexcept nogil:
    """Turn a varint or fixed value as read into its bits in memory.

    Signed values are extended to 64 bits, a bool is 0 or 1, and a real keeps its IEEE bits.
    """
    if field.kind == KIND_SINT32:
        return <uint64_t><int32_t>((<uint32_t>raw >> 1) ^ (0 - (<uint32_t>raw & 1)))
    if field.kind == KIND_SINT64:
        return (raw >> 1) ^ (0 - (raw & 1))
    if field.width == 8:
        return raw
    if field.family == FAMILY_SIGNED or field.family == FAMILY_ENUM:
        return <uint64_t><int32_t>raw
    if field.family == FAMILY_BOOL:
        return raw != 0
    return <uint32_t>raw


cdef inline uint64_t number_to_wire(const Field* field, uint64_t bits) noexcept nogil:
    """The inverse of `number_from_wire`."""
    if field.kind == KIND_SINT32 or field.kind == KIND_SINT64:
        return (bits << 1) ^ (0 - (bits >> 63))
    return bits
