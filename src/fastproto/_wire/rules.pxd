# What valid bytes mean: the rules that every reader and writer shares. Where the specification leaves room,
# they are upb's. Whatever reads bytes here needs them to have passed `is_valid` with the same table.
#
# Unknown fields. A field is unknown if its number is not in the table or its wire type is not the field's
# (`known_field`), if it is a number that a closed enum lacks (`is_undeclared`), or if it is a map entry that
# holds any of those (`take_key`). `resolve_field` asks all three.
#
# Duplicates. Of a singular number or string the last wins. The pieces of a singular message merge, and
# those of a repeated field add up, packed or not. Of a oneof the last member wins, and the pieces that it had
# before another member came are lost. Of a map's entries with one key the last wins whole (`sort_entries`).
#
# A group is a message between a start tag and an end tag, in place of a length. A MessageSet wraps each of its
# extensions in a group, an *item* (`take_item`).

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp

from fastproto._wire.bytes cimport Span, likely, unlikely
from fastproto._wire.cursor cimport WIRE_LENGTH, WIRE_VARINT, take_number, take_span, take_value, take_varint
from fastproto._wire.kinds cimport FAMILY_SIGNED
from fastproto._wire.table cimport SHAPE_MAP, SHAPE_SINGLE, Field, Table, find_enum_value, find_field, number_from_wire


cdef enum:  # A MessageSet is `repeated group Item = 1 { uint32 type_id = 2; bytes message = 3; }`.
    ITEM_START_TAG = 0x0B
    ITEM_END_TAG = 0x0C
    ITEM_TYPE_TAG = 0x10
    ITEM_MESSAGE_TAG = 0x1A

cdef enum:
    FEW_ENTRIES = 16  # So many are quicker to compare in pairs than to hand to `qsort`.


cdef struct Item:
    const Field* field  # NULL unless the item holds an extension that the table has
    uint32_t number
    Span message  # `data` is NULL if there is none


cdef struct MapKey:
    uint64_t rank  # a string's size, or a number mapped so that unsigned order is its own order
    const uint8_t* text  # NULL for a number


cdef struct MapEntry:
    MapKey key
    const uint8_t* data  # the entry's fields. Entries that are compared lie in one input, so the later is the higher
    uint32_t size
    uint32_t note  # any number that the caller wants kept with the entry


cdef inline const Field* known_field(const Table* table, uint64_t tag) noexcept nogil:
    """The field that a tag belongs to, or NULL. Repeated numbers are read both packed and not."""
    cdef const Field* field = find_field(table, <uint32_t>(tag >> 3))
    return field if likely(field != NULL and field.wire_types >> (tag & 7) & 1) else NULL


cdef inline bint is_undeclared(const Field* field, uint64_t raw) noexcept nogil:
    """Whether the field is a closed enum that lacks the number. In a packed run, that number alone is unknown."""
    return unlikely(field.is_closed_enum) and find_enum_value(field.enumeration, <int32_t>raw) == NULL


cdef inline bint keeps_zero(const Table* table, const Field* field) noexcept nogil:
    """Whether a zero or an empty string is written. Otherwise it is the same as no value."""
    return field.has_presence or field.shape != SHAPE_SINGLE or table.is_map_entry


cdef inline bint starts_item(const Table* table, uint64_t tag) noexcept nogil:
    return unlikely(table.is_message_set) and tag == ITEM_START_TAG


cdef inline const uint8_t* take_item(const Table* table, const uint8_t* p, Item* item) noexcept nogil:
    """Read an item from after its start tag. Its first type and its first message count, in either order."""
    cdef uint64_t tag, number = 0
    cdef bint has_type = False
    cdef Span value
    item.message = Span(NULL, 0)
    while True:
        p = take_varint(p, &tag)
        if tag == ITEM_END_TAG:
            break
        p = take_value(p, tag & 7, &value)
        if tag == ITEM_TYPE_TAG and not has_type:
            has_type = True
            take_varint(value.data, &number)
        elif tag == ITEM_MESSAGE_TAG and item.message.data == NULL:
            item.message = value
    item.number = <uint32_t>number
    item.field = find_field(table, item.number) if item.message.data != NULL else NULL
    return p


cdef inline bint take_key(const Table* entry, Span body, MapKey* key) noexcept nogil:
    """Find the key of a map entry: its last, or else the default. False if the entry is an unknown field."""
    cdef const Field* key_field = &entry.fields[0]
    cdef const Field* value_field = &entry.fields[1]
    cdef const uint8_t* p = body.data
    cdef uint64_t tag, raw
    cdef Span text
    key.rank, key.text = 0, p if key_field.width == 0 else NULL
    while p < body.data + body.size:
        p = take_varint(p, &tag)
        if tag != key_field.tag and tag != value_field.tag:  # Tags of one byte are their own bytes.
            return False
        if tag & 7 == WIRE_LENGTH:
            p = take_span(p, &text)
            if tag == key_field.tag:
                key.rank, key.text = text.size, text.data
        else:
            p = take_number(p, tag & 7, &raw)
            if tag == key_field.tag:
                key.rank = number_from_wire(key_field, raw)
            elif is_undeclared(value_field, raw):
                return False
    key.rank ^= <uint64_t>(key_field.family == FAMILY_SIGNED) << 63  # This puts the negative numbers first.
    return True


cdef inline bint is_known_entry(const Table* entry, Span body) noexcept nogil:
    cdef MapKey key
    return take_key(entry, body, &key)


cdef inline const Field* resolve_field(const Table* table, uint64_t tag, Span* value) noexcept nogil:
    """The field that a tag and its value set, or NULL if they are unknown. An item's `value` becomes its message."""
    cdef const Field* field = known_field(table, tag)
    cdef uint64_t raw
    cdef Item item
    if unlikely(field == NULL):
        if starts_item(table, tag):
            take_item(table, value.data, &item)
            if item.field != NULL:
                field, value[0] = item.field, item.message
    elif unlikely(field.is_closed_enum) and tag & 7 == WIRE_VARINT:
        take_varint(value.data, &raw)
        if is_undeclared(field, raw):
            return NULL
    elif field.shape == SHAPE_MAP and not is_known_entry(field.message, value[0]):
        return NULL
    return field


cdef inline int compare_keys(const MapKey* a, const MapKey* b) noexcept nogil:
    """Numbers go by value and strings by their bytes, a prefix first. The deterministic form has this order."""
    cdef int order
    if a.text != NULL and a.rank and b.rank:
        order = a.text[0] - b.text[0] or memcmp(a.text, b.text, min(a.rank, b.rank))
        if order:
            return order
    return (a.rank > b.rank) - (a.rank < b.rank)


cdef inline int compare_entries(const void* left, const void* right) noexcept nogil:
    cdef const MapEntry* a = <const MapEntry*>left
    cdef const MapEntry* b = <const MapEntry*>right
    return compare_keys(&a.key, &b.key) or (a.data > b.data) - (a.data < b.data)


cdef inline int compare_notes(const void* left, const void* right) noexcept nogil:
    cdef uint32_t a = (<const MapEntry*>left).note, b = (<const MapEntry*>right).note
    return (a > b) - (a < b)


cdef inline void sort_by_key(MapEntry* entries, size_t count) noexcept nogil:
    """Equal keys keep the order of the input. Entries that are in order cost one comparison each."""
    cdef size_t done, place
    cdef MapEntry moved
    for done in range(1, count):
        if compare_entries(&entries[done - 1], &entries[done]) <= 0:
            continue
        if count > FEW_ENTRIES:
            qsort(entries, count, sizeof(MapEntry), compare_entries)
            return
        moved, place = entries[done], done
        while place and compare_entries(&entries[place - 1], &moved) > 0:
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = moved


cdef inline size_t sort_entries(MapEntry* entries, size_t count) noexcept nogil:
    """Leave the last entry of each key, with the note of the first, in the order of the keys. Returns how many."""
    cdef size_t index, kept = min(count, <size_t>1)
    sort_by_key(entries, count)
    for index in range(1, count):
        if compare_keys(&entries[kept - 1].key, &entries[index].key) == 0:
            entries[kept - 1].data, entries[kept - 1].size = entries[index].data, entries[index].size
        else:
            entries[kept] = entries[index]
            kept += 1
    return kept


cdef inline size_t unique_entries(MapEntry* entries, size_t count) noexcept nogil:
    """Leave the last entry of each key in the place of the first, as a dict does. Returns how many. Notes are lost."""
    cdef size_t index, place, kept = 0
    if count > FEW_ENTRIES:
        for index in range(count):
            entries[index].note = index
        kept = sort_entries(entries, count)
        qsort(entries, kept, sizeof(MapEntry), compare_notes)
        return kept
    for index in range(count):
        place = 0
        while place < kept and (
            entries[place].key.rank != entries[index].key.rank or compare_keys(&entries[place].key, &entries[index].key)
        ):
            place += 1
        entries[place] = entries[index]
        kept += place == kept
    return kept
