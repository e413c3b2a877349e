"""`diff`, and the alignment of lists."""

import math
import random

import pytest

import fastproto
from fastproto import config
from fastproto.config import Change
from fastproto.config._align import align
from fastproto.schemas.tensorflow import GraphDef, NodeDef
from tests.formats.schemas import FOREIGN, Known
from tests.support.schemas import Leaf, Three, Two, chain


def test_changes_hold_values():
    old = Three(optional_int32=1, optional_float=math.nan, explicit_bool=False, map_int32_int32={1: 0})
    new = Three(optional_float=math.nan, optional_double=-0.0, optional_message={"a": 1}, repeated_enum=["RED"])
    assert config.diff(old, new) == [
        Change("optional_int32", 1, 0),
        Change("optional_double", 0.0, -0.0),
        Change("optional_message", None, Leaf(a=1)),
        Change("repeated_enum[0]", None, 1),
        Change("map_int32_int32[1]", 0, None),
        Change("explicit_bool", False, None),
    ]
    assert config.diff(old, old.clone()) == []
    with pytest.raises(TypeError, match=r"three\.All with Leaf"):
        config.diff(old, Leaf())


def test_anys_extensions_and_unknown_fields():
    old, new = (Known(any=fastproto.pack_any(Known(note=note))) for note in "ab")
    assert config.diff(old, new) == [("any.note", "a", "b")]
    data = Two.from_text("[foreign.number]: 1", schema=FOREIGN).encode()
    assert config.diff(Two(), Two.decode(data), schema=FOREIGN) == [("[foreign.number]", None, 1)]
    assert config.diff(Leaf(), Leaf.decode(b"\x48\x07")) == [("9", None, (9, 0, 7))]


def test_two_insertions_among_many_nodes_are_two_changes():
    old = GraphDef(node=[{"name": f"n{i}"} for i in range(21_000)])
    new = GraphDef(node=[{"name": "a"}, *old.node[:-1], {"name": "b"}, old.node[-1]])
    assert [change.path for change in config.diff(old, new)] == ["node[0]", "node[21000]"]


def test_two_insertions_among_repeats_are_two_changes():
    old = random.Random(1).choices("abc", k=20_000)
    assert len(config.diff(NodeDef(input=old), NodeDef(input=["c", *old[:-9], "a", *old[-9:]]))) == 2


class Counted(str):
    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Counted.comparisons += 1
        return str.__eq__(self, other)


@pytest.mark.parametrize("others", ["xyz", "abcde"])
def test_the_work_is_near_linear_when_every_other_item_changes(others):
    def work(size):
        rng = random.Random(2)
        old = [*map(Counted, rng.choices("abcde", k=size))]
        new = [Counted(rng.choice(others)) if i % 2 else item for i, item in enumerate(old)]
        Counted.comparisons = 0
        assert sum(not same for _, _, same in align(old, new)) <= size // 2
        return Counted.comparisons

    assert work(4000) < 13 * work(400)


def longest_common(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above = row[:]
        for j, y in enumerate(b):
            row[j + 1] = above[j] + 1 if x == y else max(above[j + 1], row[j])
    return row[-1]


@pytest.mark.parametrize("size", [8, 300])
def test_every_item_is_paired_once_and_in_order(size):
    rng = random.Random(size)
    for _ in range(2400 // size):
        alphabet = [str(i) for i in range(rng.choice([2, 5, size]))]
        a, b = (rng.choices(alphabet, k=rng.randint(0, size)) for _ in range(2))
        olds, news, sames = [*zip(*align(a, b), strict=True)] or [(), (), ()]
        assert [i for i in olds if i is not None] == [*range(len(a))]
        assert [j for j in news if j is not None] == [*range(len(b))]
        assert all(a[i] == b[j] for i, j, same in zip(olds, news, sames, strict=True) if same)
        if size == 8 and len(a) != len(b):
            assert sum(sames) == longest_common(a, b)


def test_messages_of_any_depth():
    old, new = chain(999), chain(999)
    config.set(new, "next." * 999 + "value", 1)
    assert config.diff(old, new) == [("next." * 999 + "value", 0, 1)]
    config.merge(old, new)
    assert old == new
