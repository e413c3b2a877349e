"""The codec hides finished trees from the cycle collector, and reuses empty containers. Neither may show."""

import gc
import random
import weakref

import pytest

from tests.support import wire
from tests.support.schemas import Node, Three


class Witness:
    pass


def tree(depth):
    child = tree(depth - 1) if depth else b""
    parts = [wire.delimited(1, child), wire.delimited(2, child), wire.delimited(3, wire.delimited(2, child))]
    return b"".join(parts) if depth else b""


TREE = tree(4)


def children_of(node):
    return [child for child in (node.next, *node.children, *node.named.values()) if child is not None]


def read_all(node):
    for child in children_of(node):
        read_all(child)


def churn():
    """Read enough other messages that the codec looks again at those read before."""
    read_all(Node.decode(TREE))


def somewhere(rng, node):
    while rng.random() < 0.75 and (children := children_of(node)):
        node = rng.choice(children)
    return node


TIES = [
    lambda low, top: lambda: setattr(low, "next", top),
    lambda low, top: lambda: setattr(low, "children", [top]),
    lambda low, top: lambda: low.__init__(named={"k": top}),
    lambda low, top: lambda held=low.children: held.append(top),
    lambda low, top: lambda held=low.named: held.update(k=top),
    lambda low, top: lambda: low.children.append(top),
]
PREPARATIONS = [
    lambda node: None,
    lambda node: node.merge(TREE),
    lambda node: node.clone_from(Node.decode(TREE + TREE)),
    lambda node: node.__init__(children=[Node.decode(TREE) for _ in range(3)]),
    lambda node: node.children.extend(Node() for _ in range(100)),
    Node.clear,
]


def tie_a_cycle(rng):
    top, witness = Node.decode(TREE), Witness()
    read_all(top)
    rng.choice(PREPARATIONS)(somewhere(rng, top))
    churn()
    low = somewhere(rng, top)
    tie = rng.choice(TIES)(low, top)
    churn()
    tie()
    churn()
    low.named["witness"] = witness
    churn()
    return weakref.ref(witness)


def test_a_cycle_tied_anywhere_in_a_tree_is_collected():
    rng = random.Random(0)
    witnesses = [tie_a_cycle(rng) for _ in range(200)]
    churn()
    gc.collect()
    assert [index for index, witness in enumerate(witnesses) if witness()] == []


def test_a_collection_leaves_a_living_tree_whole():
    top = Node.decode(TREE)
    read_all(top)
    held = top.next.children
    ring = Node(next=top, children=held)
    ring.named["self"] = ring
    del ring
    churn()
    gc.collect()
    assert top == Node.decode(TREE) and held is top.next.children


@pytest.mark.parametrize(
    ("name", "fill", "expected"),
    [
        ("repeated_int32", lambda held: held.append(1), wire.delimited(31, b"\1")),
        ("repeated_string", lambda held: held.append("a"), wire.delimited(44, b"a")),
        ("map_int32_int32", lambda held: held.update({1: 2}), wire.delimited(56, b"\x08\x01\x10\x02")),
    ],
)
def test_an_empty_container_that_is_held_stays_with_its_message(name, fill, expected):
    message = Three()
    held = getattr(message, name)
    others = [Three() for _ in range(20)]
    for other in others:
        assert not (other.repeated_double or other.repeated_bytes or other.map_bool_bool or getattr(other, name))
    fill(held)
    assert message.encode() == expected and all(other.encode() == b"" for other in others)


def test_an_empty_array_takes_the_type_of_its_field():
    for _ in range(5):
        first, second = Three(), Three()
        assert not (first.repeated_bool or first.repeated_enum or first.repeated_float)
        second.repeated_double.extend([0.1] * 5)
        assert second.repeated_double == [0.1] * 5 and memoryview(first.repeated_bool).format == "?"
