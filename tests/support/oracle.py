"""The one comparison with upb that tests and fuzzers share.

The intended differences:

- Deterministic map order is ascending, and deterministic unknown fields are sorted and shortened.
- A string with stray bytes, where those are allowed, reads as `str` with surrogate escapes, not as `bytes`.
- A map entry that holds an unknown field is itself kept as an unknown field. upb rewrites it; we keep its bytes.
- A MessageSet item that lacks its type or its message is kept as an unknown field. upb drops it.
- Two MessageSet items of one type are merged, as in C++. upb keeps the last.
"""

import enum
import keyword
import struct
from functools import cache

from google.protobuf import message as upb_message
from google.protobuf.descriptor import FieldDescriptor as F
from google.protobuf.unknown_fields import UnknownFieldSet

import fastproto
from fastproto import _codec
from tests.support import wire

FIXED_FORMATS = {
    F.TYPE_FLOAT: "<f",
    F.TYPE_DOUBLE: "<d",
    F.TYPE_FIXED32: "<I",
    F.TYPE_SFIXED32: "<i",
    F.TYPE_FIXED64: "<Q",
    F.TYPE_SFIXED64: "<q",
}


class BeyondUpb(Exception):
    """upb's Python interface cannot show this content exactly."""


def is_map(field):
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def wire_type(field):
    """Return the wire type of one value."""
    if field.type in FIXED_FORMATS:
        return wire.FIXED32 if struct.calcsize(FIXED_FORMATS[field.type]) == 4 else wire.FIXED64
    if field.type == F.TYPE_GROUP:
        return wire.START_GROUP
    return wire.LEN if field.type in (F.TYPE_STRING, F.TYPE_BYTES, F.TYPE_MESSAGE) else wire.VARINT


@cache
def fields_of(descriptor):
    """Return the fields and the extensions, by number."""
    extensions = descriptor.file.pool.FindAllExtensions(descriptor)
    return sorted([*descriptor.fields, *extensions], key=lambda field: field.number)


@cache
def _plan(descriptor):
    def attribute(name):
        stem = name.rstrip("_")
        return name + "_" if keyword.iskeyword(stem) or stem in _codec.MESSAGE_METHODS else name

    return [
        (field, attribute(field.name), is_map(field) and field.message_type.fields) for field in fields_of(descriptor)
    ]


def _items(upb_map):
    try:
        return [(key, upb_map[key]) for key in upb_map]
    except ValueError:
        raise BeyondUpb("a map key with stray bytes") from None


def _comparable(value):
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    return repr(value) if isinstance(value, float) else value


def _assert_same_value(schema, field, ours, theirs, path):
    if field.message_type:
        return assert_same_values(schema, ours, theirs, path)
    if field.enum_type:
        expected = schema[field.enum_type.full_name] if theirs in field.enum_type.values_by_number else int
        assert type(ours) is expected and (expected is int or isinstance(ours, enum.IntEnum)), (path, ours)
    else:
        assert type(ours) is (str if field.type == F.TYPE_STRING else type(theirs)), (path, ours, theirs)
    assert _comparable(ours) == _comparable(theirs), (path, ours, theirs)


def assert_same_values(schema, ours, theirs, path=""):
    """Read every field of both, set or not, and compare types, values and presence."""
    descriptor = theirs.DESCRIPTOR
    path = path or descriptor.full_name
    assert type(ours) is schema[descriptor.full_name], (path, ours)
    for field, attribute, entry in _plan(descriptor):
        here = f"{path}.{field.name}"
        if field.is_extension:
            extension = schema[field.full_name]
            mine, other = ours[extension], theirs.Extensions[field]
            present = len(other) > 0 if field.is_repeated else theirs.HasExtension(field)
            assert (extension in ours) == present, here
        else:
            mine, other = getattr(ours, attribute), getattr(theirs, field.name)
            present = not field.has_presence or theirs.HasField(field.name)
            assert not field.has_presence or ours.has_field(field.name) == present, here
        if entry:
            by_key = {_comparable(key): (key, value) for key, value in mine.items()}
            items = _items(other)
            assert type(mine) is dict and by_key.keys() == {_comparable(key) for key, _ in items}, (here, mine, other)
            for key, value in items:
                my_key, my_value = by_key[_comparable(key)]
                _assert_same_value(schema, entry[0], my_key, key, here)
                _assert_same_value(schema, entry[1], my_value, value, f"{here}[{key!r}]")
        elif field.is_repeated:
            assert len(mine) == len(other), (here, mine, other)
            for index, pair in enumerate(zip(mine, other, strict=True)):
                _assert_same_value(schema, field, *pair, f"{here}[{index}]")
        elif field.message_type and not present:
            assert mine is None, here
        else:
            _assert_same_value(schema, field, mine, other, here)
    for oneof in descriptor.oneofs:
        if oneof.name != f"_{oneof.fields[0].name}":
            assert ours.which_oneof(oneof.name) == theirs.WhichOneof(oneof.name), (path, oneof.name)


def _payload(field, value):
    if field.type in FIXED_FORMATS:
        if value != value:
            raise BeyondUpb("the bits of a NaN")
        return struct.pack(FIXED_FORMATS[field.type], value)
    return wire.varint(wire.zigzag(value) if field.type in (F.TYPE_SINT32, F.TYPE_SINT64) else value)


def _one(field, value):
    if field.type == F.TYPE_GROUP:
        return wire.group(field.number, canonical(value))
    if wire_type(field) == wire.LEN:
        return wire.delimited(field.number, canonical(value) if field.message_type else _comparable(value))
    return wire.tag(field.number, wire_type(field)) + _payload(field, value)


def _unknown(fields):
    for field in fields:
        number, kind, data = field.field_number, field.wire_type, field.data
        if kind == wire.START_GROUP:
            yield wire.group(number, *_unknown(data))
        elif kind == wire.LEN:
            yield wire.delimited(number, data)
        elif kind == wire.VARINT:
            yield wire.integer(number, data)
        else:
            yield wire.tag(number, kind) + data.to_bytes(4 if kind == wire.FIXED32 else 8, "little")


def canonical(message):
    """Write a message of upb's as `deterministic=True` is specified to."""
    if message.DESCRIPTOR.GetOptions().message_set_wire_format:
        raise BeyondUpb("the items of a MessageSet that upb dropped")
    parts = []
    for field, value in sorted(message.ListFields(), key=lambda pair: pair[0].number):
        if is_map(field):
            key_field, value_field = field.message_type.fields
            for key, item in sorted(_items(value), key=lambda pair: _comparable(pair[0])):
                parts.append(wire.delimited(field.number, _one(key_field, key), _one(value_field, item)))
        elif field.is_packed and value:
            parts.append(wire.delimited(field.number, *(_payload(field, item) for item in value)))
        else:
            parts += [_one(field, item) for item in (value if field.is_repeated else [value])]
    unknown = UnknownFieldSet(message)
    for field in unknown:
        known = message.DESCRIPTOR.fields_by_number.get(field.field_number)
        if known and is_map(known) and field.wire_type == wire.LEN:
            raise BeyondUpb("a map entry that upb rewrote")
    return b"".join([*parts, *_unknown(sorted(unknown, key=lambda field: field.field_number))])


def assert_same_message(pair, ours, theirs):
    """Compare a message of ours, in whatever state, with one of upb's: before, by and after reading all of it."""

    # upb holds an extension that came as an empty run unequal to none, though it does not write it.
    forms = [theirs, type(theirs).FromString(theirs.SerializePartialToString())]

    def assert_same_bytes():
        data = _codec.encode_partial(ours)
        assert type(theirs).FromString(data) in forms, data.hex(" ")
        try:
            assert ours.encode() == data and ours.encoded_len() == len(data)
        except fastproto.EncodeError:
            assert not theirs.IsInitialized()
        else:
            assert theirs.IsInitialized()
        return _codec.encode_partial(ours, True)

    deterministic = assert_same_bytes()
    untouched = ours.clone()
    try:
        assert_same_values(pair.schema, ours, theirs)
        expected = canonical(theirs)
        assert deterministic == expected, (deterministic.hex(" "), expected.hex(" "))
    except BeyondUpb:
        pass
    assert assert_same_bytes() == deterministic
    assert type(theirs).FromString(deterministic) in forms
    assert ours == untouched and repr(ours)


def assert_agrees(pair, name, data):
    """Both libraries refuse the bytes, or both read the same message. Return ours, or None."""
    try:
        theirs = pair.upb(name).FromString(data)
    except upb_message.DecodeError:
        theirs = None
    try:
        ours = pair.schema[name].decode(data)
    except fastproto.DecodeError as error:
        assert theirs is None, f"upb accepts {data.hex(' ')}, and we say: {error}"
        assert error.path.startswith(name) and 0 <= error.offset <= len(data), error
        return None
    assert theirs is not None, f"upb refuses {data.hex(' ')}"
    assert_same_message(pair, ours, theirs)
    return ours
