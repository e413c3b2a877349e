"""What a column must hold, read attribute by attribute from a message of upb's or of ours."""

import struct

import fastproto
from fastproto import _codec
from tests.support.oracle import is_map


def random_path(rng, descriptor, fields=None, *, whole_messages=True):
    """Return a path as a list of upb's field descriptors."""
    field = rng.choice(fields or descriptor.fields)
    if field.message_type is None or (whole_messages and not is_map(field) and rng.random() < 0.2):
        return [field]
    return [field, *random_path(rng, field.message_type, whole_messages=whole_messages)]


def all_paths(descriptor, depth):
    for field in descriptor.fields:
        if field.message_type is None:
            yield [field]
        elif depth:
            yield from ([field, *rest] for rest in all_paths(field.message_type, depth - 1))


def dotted(path):
    return ".".join(field.name for field in path)


def _leaf(value):
    if isinstance(value, fastproto.Message):
        return _codec.encode_partial(value, True)
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    if isinstance(value, float):
        return "nan" if value != value else struct.pack("<d", value)
    return value


def _below(value, rest):
    return expected_row(value, rest) if rest else _leaf(value)


def expected_row(message, path):
    """The row of a message. A map of upb's has no order, and is given in the order of its keys."""
    field, *rest = path
    value = getattr(message, field.name)
    is_ours = isinstance(message, fastproto.Message)
    if is_map(field):
        keys = list(value) if is_ours else sorted(value)
        return [_below(key if rest[0].name == "key" else value[key], rest[1:]) for key in keys]
    if field.is_repeated:
        return [_below(item, rest) for item in value]
    if field.has_presence and not (message.has_field if is_ours else message.HasField)(field.name):
        return None
    return _below(value, rest)


def rows_of(column, path, schema):
    """The rows of a column, in the form that `expected_row` gives."""
    last = path[-1].message_type

    def convert(row):
        if isinstance(row, list):
            return [convert(item) for item in row]
        return _leaf(schema[last.full_name].decode(row) if last and row is not None else row)

    return convert(column.tolist())
