"""The short way to the deterministic form gives what the general one does."""

import random

import pytest

from fastproto import _codec
from tests.support import inputs, oracle, wire
from tests.support.schemas import ALL_NAMES, OWN, SCHEMA

LAST_GROUP = wire.group(2**29 - 1)  # The short way gives up at a group. This one is unknown, and sorts last.


@pytest.mark.parametrize("name", ALL_NAMES)
def test_both_ways_agree(name):
    def deterministic(data):
        return _codec.encode_partial(SCHEMA[name].decode(data), True)

    rng, twin = random.Random(name), OWN.upb(name)
    fields = oracle.fields_of(twin.DESCRIPTOR)
    for _ in range(300):
        rough = inputs.random_message(rng, twin.DESCRIPTOR, fields=rng.sample(fields, rng.randint(1, 3)))
        for data in (rough, twin.FromString(rough).SerializePartialToString()):
            assert deterministic(data) + LAST_GROUP == deterministic(data + LAST_GROUP), data.hex(" ")
