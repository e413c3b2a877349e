"""`decode` agrees with upb, less the intended differences in `tests/support/oracle.py`."""

from fastproto import DecodeError
from fuzz.targets._messages import NAMES, OPTION, encodings, exercise, split
from tests.support import oracle
from tests.support.schemas import OWN, SCHEMA


def _one_item_of_each_type(data):
    """Merge a MessageSet's items, where we accept them, since upb would keep only the last."""
    try:
        message = SCHEMA["two.Set"].decode(data)
    except DecodeError:
        return data
    OWN.upb("two.Set").FromString(data)
    exercise(message)
    return message.encode(deterministic=True)


def run(data):
    choice, data = split(data)
    name = NAMES[choice % len(NAMES)]
    if name == "two.Set":
        data = _one_item_of_each_type(data)
    message = oracle.assert_agrees(OWN, name, data)
    if message is not None and choice & OPTION:
        message.merge(data)
        assert message == SCHEMA[name].decode(data + data)


def seeds():
    for index, name in enumerate(NAMES):
        for data in encodings(name, 60):
            yield bytes([index]) + data
