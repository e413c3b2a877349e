"""`fastproto.compat` gives what Google's `json_format` and `text_format` give, for any input."""

import contextlib
import random

from google.protobuf import json_format, message, text_format

from fuzz.targets._messages import split
from tests.compat import differential
from tests.compat.differential import CLASSES

BINARY, JSON, TEXT = range(3)


def run(data):
    choice, data = split(data)
    cls, kind, rng = CLASSES[choice % 8 % len(CLASSES)], choice // 8 % 3, random.Random(data)
    if kind == BINARY:
        try:
            source = cls.FromString(data)
        except message.DecodeError:
            return
        differential.check_printing(rng, source)
        return
    content = differential.random_google(rng, cls).SerializePartialToString() if choice >= 128 else b""
    (differential.check_json if kind == JSON else differential.check_text)(rng, data, cls, content)


def seeds():
    rng = random.Random(0)
    for index, cls in enumerate(CLASSES):
        pool = {"descriptor_pool": differential.pool_of(cls)}
        for count in range(16):
            source, into_content = differential.random_google(rng, cls), 144 * (count % 2)
            yield bytes([index + 8 * BINARY]) + source.SerializePartialToString()
            with contextlib.suppress(message.DecodeError):  # for an Any whose payload is not of its type
                text = differential.varied(rng, text_format.MessageToString(source, **pool), differential.TEXT_TOKENS)
                yield bytes([index + 8 * TEXT + into_content]) + (text if isinstance(text, bytes) else text.encode())
            with contextlib.suppress(json_format.Error, message.DecodeError, TypeError, ValueError):
                yield bytes([index + 8 * JSON + into_content]) + json_format.MessageToJson(source, **pool).encode()
