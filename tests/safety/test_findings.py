"""Faults that fuzzing and review have found, each as small as it can be made."""

import decimal
import pickle

import numpy as np
import pytest

import fastproto
from fastproto import _codec
from tests.support.schemas import Node, Three
from tests.support.wire import delimited, integer


def test_damaged_options_are_refused_when_the_schema_is_loaded():
    field = delimited(1, b"x") + integer(3, 1) + integer(4, 1) + integer(5, 5) + delimited(8, delimited(999, b"\x0f"))
    with pytest.raises(ValueError):
        fastproto.load(delimited(1, delimited(4, delimited(1, b"M"), delimited(2, field))))


def test_unknown_groups_count_toward_the_ceiling_on_output():
    depth = _codec.MAX_DEPTH_CEILING
    message = Node(next=Node.decode(b"\x33" * depth + b"\x34" * depth, max_depth=depth))
    for output in (Node.encode, pickle.dumps):
        with pytest.raises(fastproto.EncodeError):
            output(message)


def test_augmented_assignment_keeps_a_list_that_was_handed_out():
    message = Three()
    held = message.repeated_string
    message.repeated_string += ["a"]
    held.append("b")
    assert message.repeated_string == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("repeated_int32", np.ma.array([1, 2], mask=[False, True])),
        ("optional_bytes", np.zeros(1, [("pointer", "O")])),
        ("optional_double", decimal.Decimal("1e400")),
    ],
)
def test_a_value_is_refused_rather_than_stored_wrongly(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Three(**{name: value})


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (integer(1, 0), integer(1, 5)),
        (integer(111, 1) + delimited(112), delimited(112, integer(1, 5))),
    ],
    ids=["a written zero", "a displaced oneof member"],
)
def test_merge_from_copies_the_content_of_an_unread_child_not_its_bytes(source, target):
    message = Three.decode(delimited(27, target))
    message.merge_from(Three.decode(delimited(27, source)))
    assert message.encode(deterministic=True) == delimited(27, target)
