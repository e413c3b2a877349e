"""A damaged pickle is refused, or gives a message or schema that works."""

import pickle
import zlib

import fastproto
from fastproto import _codec
from fastproto._schema import pickling, stable
from fuzz.targets import descriptors
from fuzz.targets._messages import (
    TYPES,
    exercise,
    messages,
    split,
)


def run(data):
    """Our part of a pickle is the arguments of these calls. The rest is Python's, and can run any code."""
    choice, data = split(data)
    try:
        if choice % 4 == 0:
            message = stable.restore_message(TYPES[choice // 4 % len(TYPES)], data)
        else:
            pickling.unpack_schema.cache_clear()
            message, schema = None, stable.restore_schema(data if choice % 4 == 1 else zlib.compress(data, 1))
    except ValueError:
        return
    if message is None:
        descriptors.use_schema(schema, data)
    else:
        exercise(message)
        assert pickle.loads(pickle.dumps(message)) == message


def seeds():
    for message in list(messages())[::4]:
        yield bytes([TYPES.index(type(message)) * 4]) + _codec.encode_partial(message)
    for data in descriptors.seeds():
        _, (definitions,) = stable.reduce_schema(fastproto.load(data))
        yield b"\2" + zlib.decompress(definitions)
    yield b"\1" + definitions
