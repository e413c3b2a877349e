"""A config in any syntax is refused with a `DecodeError`, or else takes random edits and then means what it should."""

import importlib.util
import random

from fastproto import DecodeError, EncodeError, config
from fastproto.config import _documents
from fastproto.config._edit.draft import Draft
from fastproto.config._fields import Scope
from tests.config import chance
from tests.formats.schemas import KNOWN
from tests.support.schemas import OWN

CASES = [
    (pair.schema[name], pair.upb(name).DESCRIPTOR, format)
    for pair, name in [(OWN, "three.All"), (KNOWN, "known.Known")]
    for format in ("text", "json", "yaml")
    if format != "yaml" or importlib.util.find_spec("ruamel")
]


def run(data):
    cls, descriptor, format = CASES[data[0] % len(CASES) if data else 0]
    try:
        draft = Draft(data[1:], format, Scope(cls))
    except DecodeError:
        return
    config.merge(layered := cls(), data[1:], format=format)
    assert layered == draft.message
    rng, message = random.Random(data), draft.message.clone()
    try:
        for _ in range(3):
            chance.change(rng, message, descriptor)
        _documents.render(message, format, Scope(cls))
    except (KeyError, ValueError):  # An Any of an unknown type, or a value that JSON cannot hold.
        return
    try:
        draft.change_to(message)
    except EncodeError as error:
        assert "has no anchor" in error.reason
    else:
        assert not config.diff(_documents.parse(draft.data, format, Scope(cls)), message)


def seeds():
    for index, (cls, descriptor, format) in enumerate(CASES):
        rng, message = random.Random(index), cls()
        for _ in range(10):
            chance.change(rng, message, descriptor)
            yield bytes([index]) + _documents.render(message, format, Scope(cls))
