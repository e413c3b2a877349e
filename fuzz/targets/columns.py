"""Columns agree with `decode`."""

import random

from fastproto import DecodeError, batch
from fastproto.schemas.tensorflow import Example
from fuzz.targets._messages import split
from tests.support import inputs
from tests.support.schemas import OWN, Three

PATHS = [
    "optional_int32",
    "optional_string",
    "repeated_sint64",
    "repeated_bytes",
    "oneof_uint32",
    "oneof_message.r",
    "repeated_recursive.repeated_float",
]
FEATURES = {"i": batch.Ragged("int64"), "f": batch.Ragged("float32"), "b": batch.Ragged("bytes")}


def run(data):
    """Columns are read by a parser of their own, which must agree with `decode`."""
    choice, data = split(data)
    cls = Example if choice & 1 else Three
    try:
        message = cls.decode(data)
    except DecodeError:
        message = None
    try:
        found = batch.parse_examples([data], FEATURES) if cls is Example else batch.to_columns(cls, [data], PATHS)
    except DecodeError:
        assert message is None or cls is Example
        return
    if message is None:
        assert cls is Example
    elif cls is Three:
        expected = batch.to_columns(cls, [message.encode(deterministic=True)], PATHS)
        assert all(repr(found[path].tolist()) == repr(expected[path].tolist()) for path in PATHS)
        for path in PATHS[:4]:
            assert found[path].tolist() == [getattr(message, path)], path


def seeds():
    rng, descriptor = random.Random(0), OWN.upb("three.All").DESCRIPTOR
    fields = [descriptor.fields_by_name[path.partition(".")[0]] for path in PATHS]
    for _ in range(60):
        yield b"\0" + inputs.random_message(rng, descriptor, 2, fields)
    for payload in batch.build_examples({"i": [[1, -1], []], "f": [[0.5], [1.0, 2.0]], "b": [[b"x"], [b"", b"yz"]]}):
        yield b"\1" + payload
