"""The types that the targets try, and what any accepted message must be able to do."""

import random

import fastproto
from fastproto import EncodeError, _codec
from fastproto.schemas.google import protobuf
from tests.support import inputs
from tests.support.schemas import ALL_NAMES, OWN, SCHEMA

NAMES = [*ALL_NAMES, "two.Holder", "three.Node", "two.Set"]
WELL_KNOWN = ["Value", "Any", "Option", "Timestamp", "Duration", "FieldMask", "DoubleValue", "BytesValue"]
TYPES = [*(SCHEMA[name] for name in NAMES), *(getattr(protobuf, name) for name in WELL_KNOWN)]
FROM_BINARY, IGNORE_UNKNOWN, OPTION = 0x80, 0x40, 0x20


def split(data):
    return (data[0], data[1:]) if data else (0, b"")


def exercise(message):
    """Whatever was accepted must read, compare, print and encode, a missing required field aside."""
    before = _codec.encode_partial(message, True)
    twin = message.clone()
    message.to_dict()
    assert repr(message) and message == twin and _codec.encode_partial(message, True) == before
    try:
        assert type(message).decode(message.encode(), max_depth=_codec.MAX_DEPTH_CEILING) == message
    except EncodeError as error:
        assert "required" in str(error), error


def encodings(name, count):
    rng = random.Random(name)
    return [inputs.random_message(rng, OWN.upb(name).DESCRIPTOR, 2) for _ in range(count)]


def messages():
    for name in NAMES:
        yield from map(OWN.schema[name].decode, encodings(name, 25))
    value = protobuf.Value(struct_value={"fields": {"a": {"list_value": {"values": [{"number_value": 1.5e-7}]}}}})
    known = [
        value,
        protobuf.Value(list_value={"values": [{"null_value": 0}, {"bool_value": True}, {"string_value": '"\n\u2028'}]}),
        protobuf.Timestamp(seconds=951782400, nanos=120000),
        protobuf.Duration(seconds=-3, nanos=-5),
        protobuf.FieldMask(paths=["a_b.c", "d"]),
        protobuf.DoubleValue(value=float("-inf")),
        protobuf.BytesValue(value=b"\xfb\xff\0"),
        protobuf.Option(name="n", value=fastproto.pack_any(value)),
    ]
    yield from known
    yield from map(fastproto.pack_any, [*known, fastproto.pack_any(value)])
