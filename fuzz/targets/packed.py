"""The packed kernels agree with upb."""

import contextlib
import random

import numpy as np
from google.protobuf import message as upb_message

from fastproto import DecodeError, wire
from fuzz.targets._messages import (
    split,
)
from tests.support import wire as plain
from tests.support.schemas import INTEGERS, OWN, Three

KINDS = [*INTEGERS, "float", "double", "bool", "enum"]


def run(data):
    choice, data = split(data)
    kind = KINDS[choice % len(KINDS)]
    twin, name = OWN.upb("three.All"), f"repeated_{kind}"
    framed = plain.delimited(twin.DESCRIPTOR.fields_by_name[name].number, data)
    try:
        theirs = twin.FromString(framed)
    except upb_message.DecodeError:
        theirs = None
    try:
        # NumPy allocates exactly, so the sanitizer sees a read of even one byte too many.
        values = wire.decode_packed(np.frombuffer(data, "u1").copy(), kind)
    except DecodeError:
        assert theirs is None
        with contextlib.suppress(DecodeError):
            Three.decode(framed)
            raise AssertionError("only the message accepts it") from None
        return
    assert theirs is not None
    assert np.array_equal(values, np.array(getattr(theirs, name)[:], values.dtype), equal_nan=values.dtype.kind == "f")
    expected, message = theirs.SerializeToString(), Three.decode(framed)
    assert message.encode() == expected == Three(**{name: values}).encode()
    assert np.asarray(getattr(message, name)).tobytes() == values.tobytes() and message.encode() == expected
    encoded = wire.encode_packed(values, kind)
    assert expected == (plain.delimited(twin.DESCRIPTOR.fields_by_name[name].number, encoded) if data else b"")


def seeds():
    rng = random.Random(0)
    for index in range(len(KINDS)):
        for bits in (7, 14, 21, 35, 64):
            values = [rng.getrandbits(rng.choice([bits, rng.randint(1, bits)])) for _ in range(rng.choice([8, 200]))]
            yield bytes([index]) + b"".join(map(plain.varint, values))
