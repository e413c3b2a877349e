"""Differential tests against upb, over schemas with every field kind."""

import random

import pytest
from google.protobuf.descriptor import FieldDescriptor as F
from hypothesis import given
from hypothesis import strategies as st

from fastproto import _codec
from tests.support import inputs, oracle
from tests.support.schemas import ALL_NAMES, INTEGERS, OWN, SCHEMA

NAMES = [*ALL_NAMES, "two.Holder", "three.Node"]
SCALARS = {
    **{getattr(F, f"TYPE_{kind.upper()}"): st.integers(low, high) for kind, (low, high, _) in INTEGERS.items()},
    F.TYPE_FLOAT: st.floats(min_value=-3e38, max_value=3e38) | st.floats(width=32),
    F.TYPE_DOUBLE: st.floats(),
    F.TYPE_BOOL: st.booleans(),
    F.TYPE_STRING: st.text(st.characters(exclude_categories=["Cs"]), max_size=20),
    F.TYPE_BYTES: st.binary(max_size=20),
}


def one_value(field, depth):
    if field.message_type:
        return contents(field.message_type, depth - 1)
    if field.enum_type:
        declared = st.sampled_from(sorted(field.enum_type.values_by_number))
        return declared if field.enum_type.is_closed else declared | SCALARS[F.TYPE_INT32]
    return SCALARS[field.type]


@st.composite
def contents(draw, descriptor, depth=2):
    """Keyword arguments that suit both libraries' constructors."""
    fields = [field for field in descriptor.fields if depth > 0 or not field.message_type]
    values, oneofs = {}, set()
    for field in draw(st.lists(st.sampled_from(fields), max_size=4 + 4 * depth, unique=True)):
        if oracle.is_map(field):
            key, value = field.message_type.fields
            values[field.name] = draw(st.dictionaries(SCALARS[key.type], one_value(value, depth), max_size=3))
        elif field.is_repeated:
            values[field.name] = draw(st.lists(one_value(field, depth), max_size=2 if field.message_type else 12))
        elif field.containing_oneof not in oneofs:
            values[field.name] = draw(one_value(field, depth))
            oneofs |= {field.containing_oneof} - {None}
    return values


@pytest.mark.parametrize("name", ALL_NAMES)
@given(data=st.data())
def test_built_and_decoded_messages_agree(name, data):
    values = data.draw(contents(OWN.upb(name).DESCRIPTOR))
    theirs = OWN.upb(name)(**values)
    built = SCHEMA[name](**values)
    oracle.assert_same_message(OWN, built, theirs)
    assert oracle.assert_agrees(OWN, name, theirs.SerializeToString()) == built
    assert SCHEMA[name].from_dict(built.to_dict()) == built


@pytest.mark.parametrize("name", ALL_NAMES)
@given(data=st.data(), rng=st.randoms(use_true_random=False))
def test_the_same_damaged_encodings_are_refused(name, data, rng):
    encoded = OWN.upb(name)(**data.draw(contents(OWN.upb(name).DESCRIPTOR, 1))).SerializeToString(deterministic=True)
    for _ in range(4):
        oracle.assert_agrees(OWN, name, inputs.damage(rng, encoded))


@pytest.mark.parametrize("name", NAMES)
def test_every_form_of_valid_input_agrees(name):
    rng = random.Random(name)
    for _ in range(300):
        assert oracle.assert_agrees(OWN, name, inputs.random_message(rng, OWN.upb(name).DESCRIPTOR)) is not None


@pytest.mark.parametrize("name", NAMES)
def test_damaged_input_in_every_form_agrees(name):
    rng = random.Random(name)
    damaged = (inputs.damage(rng, inputs.random_message(rng, OWN.upb(name).DESCRIPTOR)) for _ in range(400))
    refused = sum(oracle.assert_agrees(OWN, name, data) is None for data in damaged)
    assert 40 < refused < 360


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["merge", "merge_from"])
def test_merging_is_decoding_the_concatenation(name, method):
    rng = random.Random(name + method)
    cls, twin = SCHEMA[name], OWN.upb(name)
    for _ in range(100):
        fields = rng.sample(oracle.fields_of(twin.DESCRIPTOR), 5)
        first, second = (inputs.random_message(rng, twin.DESCRIPTOR, fields=fields) for _ in range(2))
        ours, other = cls.decode(first), cls.decode(second)
        for message, data in ((ours, first), (other, second)):
            if rng.random() < 0.5:
                oracle.assert_same_values(SCHEMA, message, twin.FromString(data))
        if method == "merge":
            ours.merge(second)
        else:
            ours.merge_from(other)
            second = _codec.encode_partial(other, True)  # An implicit zero is gone from it.
        oracle.assert_same_message(OWN, ours, twin.FromString(first + second))
