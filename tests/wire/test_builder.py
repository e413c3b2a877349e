"""Lengths that prove wider or narrower than their gap, through the deterministic form."""

import random

from tests.support import wire
from tests.support.schemas import Three

CHILD, BLOB, NUMBER = 27, 15, 1  # recursive_message, optional_bytes, optional_int32


def both_forms(rng, depth):
    """A message's bytes as they might come, and in the deterministic form."""
    shortest = wire.integer(NUMBER, 1)
    loose = shortest * rng.choice([1, 1, 70, 9000])  # Only the last counts, so the guess is too high.
    blob = wire.delimited(BLOB, bytes(rng.choice([1, 110, 125, 16370])))
    if depth == 0:
        return blob + loose, shortest + blob
    given, wanted = both_forms(rng, depth - 1)
    first_piece = wire.delimited(CHILD) if rng.random() < 0.5 else b""  # With it, the guess is too low.
    return first_piece + blob + wire.delimited(CHILD, given) + loose, shortest + blob + wire.delimited(CHILD, wanted)


def test_lengths_come_out_shortest_whatever_was_guessed():
    rng = random.Random(3)
    for _ in range(300):
        given, wanted = both_forms(rng, rng.randrange(6))
        assert Three.decode(given).encode(deterministic=True) == wanted
