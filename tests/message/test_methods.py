"""The methods that follow prost's."""

import numpy as np
import pytest

import fastproto
from fastproto import WireType, _codec
from tests.support import wire
from tests.support.schemas import Color, Empty, Leaf, Node, Three

BODY = bytes.fromhex("0801 1202 6869")


def leaf():
    return Leaf(a=1, s="hi")


def test_the_list_of_methods_is_closed():
    expected = """encode encode_into encode_raw encoded_len encode_length_delimited decode decode_length_delimited
        merge merge_from merge_length_delimited merge_field clear clone clone_from has_field clear_field which_oneof
        to_dict from_dict to_json from_json to_text from_text SerializeToString FromString"""
    assert {name for name in dir(Empty()) if not name.startswith("__")} == set(expected.split())
    assert set(expected.split()) == _codec.MESSAGE_METHODS


def test_encodings():
    assert leaf().encode() == leaf().SerializeToString() == leaf().SerializeToString(deterministic=True) == BODY
    assert leaf().encode_length_delimited() == b"\x06" + BODY and Leaf().encode_length_delimited() == b"\0"
    assert Leaf(s="x" * 200).encode_length_delimited() == wire.varint(203) + wire.delimited(2, b"x" * 200)
    assert Leaf.FromString(BODY) == Leaf.decode(data=BODY) == leaf()
    with pytest.raises(TypeError):
        leaf().encode(True)


@pytest.mark.parametrize("make", [bytearray, lambda b: memoryview(bytearray(b)), lambda b: np.array(list(b), "u1")])
@pytest.mark.parametrize("offset", [0, 1, 4])
def test_encode_into_touches_only_its_own_bytes(make, offset):
    buffer = make(b"." * 10)
    assert leaf().encode_into(buffer, offset) == 6
    assert bytes(buffer) == b"." * offset + BODY + b"." * (4 - offset)


@pytest.mark.parametrize(("size", "offset"), [(0, 0), (5, 0), (10, 5), (10, 10)])
def test_encode_into_too_little_room_writes_nothing(size, offset):
    buffer = bytearray(b"." * size)
    with pytest.raises(fastproto.EncodeError) as caught:
        leaf().encode_into(buffer, offset=offset)
    assert (caught.value.required, caught.value.remaining) == (6, size - offset) and buffer == b"." * size


def test_encode_into_refuses_a_bad_place():
    buffer = bytearray(10)
    for offset in (-1, 11, 2**63 - 1, 2**70):
        with pytest.raises((ValueError, OverflowError)):
            leaf().encode_into(buffer, offset)
    for target in (bytes(10), memoryview(buffer).toreadonly(), memoryview(bytearray(20))[::2], [0] * 10):
        with pytest.raises((TypeError, BufferError, ValueError)):
            leaf().encode_into(target)
    assert buffer == bytes(10)


def test_encode_raw_appends():
    out = bytearray(b"ab")
    assert leaf().encode_raw(out) is None and out == b"ab" + BODY
    with memoryview(out), pytest.raises(BufferError):
        leaf().encode_raw(out)
    with pytest.raises(TypeError):
        leaf().encode_raw(b"ab")
    spoiled = Three(optional_int32=1, last=1)
    spoiled.repeated_string.append(1)
    for write in (spoiled.encode_raw, spoiled.encode_into):
        with pytest.raises(fastproto.EncodeError):
            write(out)
    assert out == b"ab" + BODY


@pytest.mark.parametrize("wrap", [bytes, bytearray])
def test_length_delimited_input_leaves_the_rest_alone(wrap):
    stream = wrap(b"\xff\x06" + BODY + b"\x82\x00\x08\x02" + b"\x00\xff")
    assert Leaf.decode_length_delimited(stream, 1) == leaf()
    assert Leaf.decode_length_delimited(stream, offset=12) == Leaf()
    message = Leaf()
    assert message.merge_length_delimited(stream, 1) == 7 and message.merge_length_delimited(stream, 8) == 4
    assert message == Leaf(a=2, s="hi")


@pytest.mark.parametrize("data", ["", "80", "03 0801", "01 08 01", "ffffffff07 00", "ffffffffffffffffff01"])
def test_a_bad_length_prefix_is_refused(data):
    for read in (Leaf.decode_length_delimited, Leaf().merge_length_delimited):
        with pytest.raises(fastproto.DecodeError):
            read(bytes.fromhex(data))


@pytest.mark.parametrize("offset", [-1, 2, 2**63 - 1])
def test_an_offset_outside_the_input_is_refused(offset):
    with pytest.raises(ValueError):
        Leaf.decode_length_delimited(b"\0", offset)


@pytest.mark.parametrize(
    ("number", "kind", "value"),
    [
        (1, 0, "ac02"),
        (7, 5, "01000000"),
        (8, 1, "0100000000000000"),
        (14, 2, "026869"),
        (18, 2, "020801"),
        (31, 2, "020102"),
        (31, 0, "05"),
        (56, 2, "0408011002"),
        (30, 3, "0801f401"),
        (1, 2, "0100"),
    ],
)
def test_merge_field_consumes_one_value(number, kind, value):
    message, value = Three(repeated_int32=[9]), bytes.fromhex(value)
    expected = Three.decode(message.encode() + wire.tag(number, kind) + value)
    assert message.merge_field(number, WireType(kind), value + b"\xff\xff") == len(value)
    assert message == expected


@pytest.mark.parametrize(
    ("number", "kind", "value"),
    [
        (0, 0, "01"),
        (2**29, 0, "01"),
        (-1, 0, "01"),
        (1, 4, ""),
        (1, 6, "00"),
        (1, 8, "00"),
        (1, 0, ""),
        (14, 2, "01ff"),
    ],
)
def test_merge_field_refuses(number, kind, value):
    message = Three()
    with pytest.raises(ValueError):
        message.merge_field(number, kind, bytes.fromhex(value))
    assert message.encode() == b""


def test_a_refused_merge_changes_nothing():
    good = Three(optional_int32=2, optional_message={"a": 2}, repeated_int32=[2], oneof_string="x").encode()
    message = Three(optional_int32=1, optional_message={"a": 1}, repeated_int32=[1], oneof_uint32=1)
    before = message.encode()
    with pytest.raises(fastproto.DecodeError):
        message.merge(good + b"\xf0\x01\x01" + b"\x72\x01\xff")
    spoiled = Three.decode(good)
    spoiled.map_string_string["k"] = 1
    for copy in (message.merge_from, message.clone_from):
        for wrong in (spoiled, Leaf(), None, good):
            with pytest.raises((TypeError, fastproto.EncodeError)):
                copy(wrong)
    assert message.encode() == before


def test_merging_a_message_into_itself():
    message = Three(optional_int32=1, repeated_int32=[1], repeated_message=[{"a": 1}], optional_message={"r": [1]})
    expected = Three.decode(message.encode() * 2)
    message.merge_from(message)
    assert message == expected
    message.clone_from(message)
    assert message == expected


def test_copying_between_a_message_and_its_own_child():
    parent = Node(value=1, next={"value": 2})
    parent.next.clone_from(parent)
    assert parent == Node(value=1, next={"value": 1, "next": {"value": 2}})
    parent.next.merge_from(parent)
    assert parent == Node(value=1, next={"value": 1, "next": {"value": 1, "next": {"value": 2}}})
    parent.clone_from(parent.next.next)
    assert parent == Node(value=1, next={"value": 2})


def test_clear_and_clone_from_drop_unknown_fields():
    for reset in (Leaf.clear, lambda message: message.clone_from(Leaf())):
        message = Leaf.decode(BODY + b"\x20\x01")
        reset(message)
        assert message.encode() == b"" and message.a == 0


def test_to_dict_gives_native_values_that_share_nothing():
    values = {
        "optional_int64": 2**60,
        "optional_bytes": b"\xff",
        "optional_message": {"r": [1]},
        "optional_enum": Color.RED,
        "repeated_float": [0.5],
        "repeated_message": [{}],
        "map_bool_bool": {True: False},
        "map_string_message": {"k": {"a": 1}},
        "oneof_uint32": 0,
    }
    message = Three.decode(Three.from_dict(values).encode())
    plain = message.to_dict()
    assert plain == values and type(plain["repeated_float"]) is list
    plain["map_bool_bool"].clear()
    plain["optional_message"]["r"].clear()
    assert message.to_dict() == values
    with pytest.raises((TypeError, ValueError), match="nope"):
        Three.from_dict({"optional_message": {"nope": 1}})
