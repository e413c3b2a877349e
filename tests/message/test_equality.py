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
