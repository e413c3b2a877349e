"""`==` and the short ways to the deterministic form, held to the general way."""

import random

import numpy as np
import pytest

from fastproto import EncodeError, _codec
from tests.support import inputs, oracle, wire
from tests.support.schemas import ALL_NAMES, OWN, SCHEMA, Leaf, Node, Three, Two

NAMES = [*ALL_NAMES, "two.Holder", "three.Node"]


def partly_read(rng, message):
    """Read some of the message, which turns those spans into objects."""
    if rng.random() < 0.6:
        for _, value in _codec.set_fields(message):
            for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]:
                if isinstance(item, _codec.Message):
                    partly_read(rng, item)
    return message


def near(rng, twin, data, fields):
    """The same content in another form, or content that differs a little."""
    theirs = twin.FromString(data)
    plain = theirs.SerializePartialToString()
    more = inputs.random_message(rng, twin.DESCRIPTOR, fields=[rng.choice(fields)])
    return rng.choice(
        [
            data,
            plain,
            theirs.SerializePartialToString(deterministic=True),
            data + more,
            twin.FromString(plain + more).SerializePartialToString(),
            inputs.damage(rng, plain),
            inputs.damage(rng, plain),
        ]
    )


@pytest.mark.parametrize("name", NAMES)
def test_equality_is_that_of_the_deterministic_bytes(name):
    rng = random.Random(name)
    cls, twin, outcomes = SCHEMA[name], OWN.upb(name), set()
    for _ in range(300):
        fields = rng.sample(oracle.fields_of(twin.DESCRIPTOR), 5)
        data = inputs.random_message(rng, twin.DESCRIPTOR, fields=fields)
        try:
            pair = [near(rng, twin, data, fields) for _ in range(2)]
            left, right = (partly_read(rng, cls.decode(each)) for each in pair)
        except ValueError:
            continue
        expected = _codec.encode_partial(cls.decode(pair[0]), True) == _codec.encode_partial(cls.decode(pair[1]), True)
        assert (left == right, right == left, left != right) == (expected, expected, not expected), pair
        outcomes.add(expected)
    assert outcomes == {False, True}


@pytest.mark.parametrize("name", NAMES)
def test_the_short_ways_to_deterministic_bytes_agree_with_the_general_one(name):
    """A padded tag keeps input from the pass that sorts in place, and unknown fields go last."""
    rng = random.Random(name)
    cls, twin = SCHEMA[name], OWN.upb(name)
    last = 2**29 - 3
    padded, shortest = wire.tag(last, wire.VARINT) + wire.varint(1, 2), wire.integer(last, 1)
    for _ in range(200):
        theirs = twin.FromString(inputs.random_message(rng, twin.DESCRIPTOR))
        theirs.DiscardUnknownFields()
        plain = theirs.SerializePartialToString()
        for data in (plain, inputs.damage(rng, plain)):
            try:
                general = _codec.encode_partial(cls.decode(data + padded), True).replace(shortest, b"")
                forms = [cls.decode(data), partly_read(rng, cls.decode(data))]
            except ValueError:
                continue
            forms += [cls.from_dict(forms[0].to_dict())] if data is plain else []
            assert all(_codec.encode_partial(form, True) == general for form in forms), data


def test_a_difference_is_found_before_a_cycle_that_comes_after_it():
    loop = Node()
    loop.next = loop
    assert Node(value=1, next=loop) != Node(value=2, next=loop)
    assert Node(children=[{"value": 1}, loop]) != Node(children=[{"value": 2}, loop])
    with pytest.raises(EncodeError, match="contains itself"):
        _ = Node(children=[loop, {"value": 1}]) == Node(children=[loop, {"value": 2}])


def test_unusual_elements_compare_as_they_are_written():
    class One:
        def __index__(self):
            return 1

    message = Three()
    message.repeated_message.append({"a": 1})
    message.map_int32_int32.update({One(): 7, np.int64(1): np.int8(2)})
    assert message == Three(repeated_message=[Leaf(a=1)], map_int32_int32={1: 2})
    assert message.encode(deterministic=True) == Three(repeated_message=[{"a": 1}], map_int32_int32={1: 2}).encode()
    escaped = "é".encode().decode("ascii", "surrogateescape")
    assert Two(optional_string=escaped, map_string_string={"é": "old", escaped: "new"}) == Two(
        optional_string="é", map_string_string={"é": "new"}
    )


def test_lists_of_messages_are_searched_by_content():
    top = Node.decode(Node(children=[{"value": n, "named": {"a": {}, "b": {}}} for n in range(5)]).encode())
    wanted = Node(value=3, named={"b": {}, "a": {}})
    assert wanted in top.children and top.children.index(wanted) == 3 and Node(value=3) not in top.children
    top.children.remove(wanted)
    assert [child.value for child in top.children] == [0, 1, 2, 4]


def built(message):
    return type(message).from_dict(message.to_dict())


@pytest.mark.parametrize(("name", "child"), [("three.All", "recursive_message"), ("three.Node", "next")])
def test_the_short_ways_to_equality_agree_with_the_deterministic_bytes(name, child):
    """They are tried only below the first child."""
    rng = random.Random(name)
    cls, twin, outcomes = SCHEMA[name], OWN.upb(name), set()
    for _ in range(300):
        fields = rng.sample(oracle.fields_of(twin.DESCRIPTOR), 4)
        data = inputs.random_message(rng, twin.DESCRIPTOR, fields=fields)
        try:
            pair = [built(cls.decode(near(rng, twin, data, fields))) for _ in range(2)]
        except ValueError:
            continue
        left, right = (cls(**{child: {child: each}}) for each in pair)
        expected = left.encode(deterministic=True) == right.encode(deterministic=True)
        unread = cls.decode(left.encode())
        assert (left == right, unread == right, right == unread) == (expected,) * 3, pair
        outcomes.add(expected)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ({"map_int32_int32": {1: 2, 3: 4, 5: 6}}, {"map_int32_int32": {5: 6, 1: 2, 3: 4}}, True),
        ({"map_int32_int32": {1: 2, 3: 4}}, {"map_int32_int32": {3: 2, 1: 4}}, False),
        ({"repeated_string": [], "repeated_int32": []}, {}, True),
        ({"optional_message": {}}, {}, False),
        ({"explicit_string": ""}, {}, False),
        ({"repeated_double": [0.0]}, {"repeated_double": [-0.0]}, False),
        ({"optional_double": float("nan")}, {"optional_double": float("nan")}, True),
    ],
)
def test_equality_deep_in_built_messages(left, right, expected):
    left, right = (Three(recursive_message={"recursive_message": each}) for each in (left, right))
    assert (left == right, right == left) == (expected, expected)


@pytest.mark.parametrize("width", [1, 40, 600])
def test_one_difference_is_found_wherever_it_is_in_long_lists(width):
    """The lists are compared in batches, through a queue that a wide item overflows."""

    def tree(changed=None):
        items = [{"repeated_message": [{"s": f"leaf {leaf}"} for leaf in range(width)]} for _ in range(3)]
        message = Three(repeated_message=[{"a": item} for item in range(50)])
        below = message
        for item in items:
            below.recursive_message = item
            below = below.recursive_message
        leaves = [*message.repeated_message, *below.repeated_message]
        if changed is not None:
            leaves[changed].r.append(1)
        return message

    original = tree()
    assert original == tree() == Three.decode(original.encode())
    for changed in [*range(51), -1]:
        assert original != tree(changed) and Three.decode(original.encode()) != tree(changed)
