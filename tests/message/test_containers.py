"""Children, lists and maps: ordinary objects that can change unseen, and that start as spans of the input."""

import array
import types

import numpy as np
import pytest

import fastproto
from tests.support import wire
from tests.support.schemas import OWN, Color, Leaf, Node, Three

VALUES = {
    "optional_message": {"a": 1},
    "recursive_message": {"recursive_message": {"optional_int32": 1}, "repeated_int32": [1]},
    "repeated_int32": [1, 2],
    "repeated_string": ["a"],
    "repeated_message": [{"a": 1}, {"a": 2}],
    "map_int32_int32": {1: 2},
    "map_string_message": {"k": {"a": 1}},
    "oneof_message": {"a": 1},
}
Upb = OWN.upb("three.All")
DATA = Upb(**VALUES).SerializeToString()

# Each takes a part out of a message, and returns a function that changes it. They suit upb too.
HOLDS = {
    "child": lambda m: lambda part=m.optional_message: setattr(part, "s", "long" * 50),
    "grandchild": lambda m: lambda part=m.recursive_message.recursive_message: setattr(part, "optional_int32", -1),
    "child's array": lambda m: lambda part=m.recursive_message.repeated_int32: part.append(-1),
    "array": lambda m: lambda part=m.repeated_int32: part.pop(),
    "list": lambda m: lambda part=m.repeated_string: part.append("b"),
    "empty list": lambda m: lambda part=m.repeated_bytes: part.append(b"b"),
    "empty array": lambda m: lambda part=m.repeated_double: part.append(1.5),
    "empty map": lambda m: lambda part=m.map_string_string: part.update({"a": "b"}),
    "element": lambda m: lambda part=m.repeated_message[1]: part.r.append(5),
    "map": lambda m: lambda part=m.map_int32_int32: part.clear(),
    "map value": lambda m: lambda part=m.map_string_message["k"]: setattr(part, "a", 0),
    "oneof member": lambda m: lambda part=m.oneof_message: setattr(part, "a", 300),
}


@pytest.fixture(params=["built", "decoded", "cloned", "merged"])
def message(request):
    if request.param == "merged":
        merged = Three()
        merged.merge(DATA)
        return merged
    decoded = Three.decode(DATA)
    return {"built": Three(**VALUES), "decoded": decoded, "cloned": decoded.clone()}[request.param]


@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
def test_a_part_that_was_handed_out_can_change_between_encodings(message, hold):
    theirs = Upb(**VALUES)
    change = hold(message)
    assert Upb.FromString(message.encode()) == theirs and message.encoded_len() == len(DATA)
    twin = message.clone()
    change()
    hold(theirs)()
    assert Upb.FromString(message.encode()) == theirs and message.encoded_len() == theirs.ByteSize()
    assert message != twin and Upb.FromString(twin.encode()) == Upb(**VALUES)


@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
@pytest.mark.parametrize("method", ["merge_from", "clone_from"])
def test_a_copy_shares_nothing_with_its_source(message, hold, method):
    change = hold(message)
    target = Three()
    getattr(target, method)(message)
    change()
    assert target == Three(**VALUES)


@pytest.mark.parametrize("name", [*VALUES, "repeated_bytes", "map_string_string", "repeated_float"])
def test_each_read_gives_the_same_object(message, name):
    assert getattr(message, name) is getattr(message, name)


@pytest.mark.parametrize("name", VALUES)
def test_an_unread_field_can_be_cleared_or_replaced(message, name):
    delattr(message, name)
    assert Upb.FromString(message.encode()) == Upb(**{key: VALUES[key] for key in VALUES if key != name})
    replaced = Three.decode(DATA)
    setattr(replaced, name, VALUES[name])
    assert Upb.FromString(replaced.encode()) == Upb(**VALUES)


def test_new_messages_share_no_container():
    first, second = Three(), Three()
    first.repeated_string.append("a")
    first.repeated_int32.append(1)
    first.map_int32_int32[1] = 1
    assert second.encode() == Three().encode() == b""
    assert (second.repeated_string, second.repeated_int32, second.map_int32_int32) == ([], [], {})


def test_a_child_is_held_by_reference():
    leaf = Leaf(a=1)
    first, second = Three(optional_message=leaf), Three(repeated_message=[leaf, leaf], map_string_message={"": leaf})
    assert first.optional_message is second.repeated_message[1] is second.map_string_message[""] is leaf
    first.merge(wire.delimited(18, b"\x08\x02"))
    assert leaf.a == 2
    first.merge_from(Three(optional_message={"a": 3}))
    assert second.repeated_message[0].a == 3
    first.optional_message = None
    assert not first.has_field("optional_message") and leaf.a == 3


def test_merge_extends_the_containers_that_were_handed_out(message):
    numbers, strings, mapping = message.repeated_int32, message.repeated_string, message.map_int32_int32
    message.merge(Upb(repeated_int32=[3], repeated_string=["b"], map_int32_int32={5: 6}).SerializeToString())
    assert (numbers, strings, mapping) == ([1, 2, 3], ["a", "b"], {1: 2, 5: 6})


def test_clearing_a_parent_leaves_its_children_whole(message):
    child, element = message.recursive_message, message.repeated_message[0]
    message.clear()
    assert message.encode() == b"" and message.which_oneof("choice") is None
    assert child.recursive_message.optional_int32 == 1 and element.a == 1


def test_lists_and_maps_are_copied_and_converted_at_assignment():
    strings, mapping = ["a"], {"k": "RED"}
    message = Three(repeated_string=strings, map_string_enum=types.MappingProxyType(mapping))
    message.repeated_bytes = iter([bytearray(b"x")])
    message.map_uint32_float = {np.uint8(1): 0.1}
    strings.clear()
    mapping.clear()
    assert type(message.repeated_string) is list and message.repeated_string == ["a"]
    assert type(message.map_string_enum) is dict and message.map_string_enum["k"] is Color.RED
    assert type(message.repeated_bytes[0]) is bytes and message.map_uint32_float == {1: float(np.float32(0.1))}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("repeated_string", "abc"),
        ("repeated_string", [None]),
        ("repeated_bytes", b"abc"),
        ("repeated_message", Leaf()),
        ("repeated_message", [Three()]),
        ("repeated_message", [None]),
        ("map_int32_int32", {"1": 1}),
        ("map_int32_int32", {True: 1}),
        ("map_int32_int32", 1),
        ("map_string_message", {"k": None}),
    ],
)
def test_a_wrong_element_is_refused_at_assignment(name, value):
    with pytest.raises(TypeError, match=name):
        Three(**{name: value})


@pytest.mark.parametrize(
    ("spoil", "path"),
    [
        (lambda m: m.repeated_string.append(1), "repeated_string[1]"),
        (lambda m: m.repeated_string.append("\ud800"), "repeated_string[1]"),
        (lambda m: m.repeated_message.insert(0, None), "repeated_message[0]"),
        (lambda m: m.repeated_message.append(Node()), "repeated_message[2]"),
        (lambda m: m.map_int32_int32.update({1: 2**31}), "map_int32_int32[1]"),
        (lambda m: m.map_int32_int32.update({"x": 1}), "map_int32_int32"),
        (lambda m: m.map_string_message.update(k=1), "map_string_message["),
        (lambda m: m.recursive_message.repeated_bytes.append("x"), "recursive_message.repeated_bytes[0]"),
    ],
)
def test_a_wrong_element_is_refused_again_at_encoding(message, spoil, path):
    spoil(message)
    for encode in (message.encode, message.encoded_len, lambda: message.encode(deterministic=True)):
        with pytest.raises(fastproto.EncodeError) as caught:
            encode()
        assert caught.value.path.startswith(f"three.All.{path}")
    assert repr(message)


def test_what_assignment_accepts_can_be_put_in_a_container_too():
    values = {
        "repeated_bytes": [bytearray(b"x")],
        "repeated_message": [{"a": 1}],
        "map_string_enum": {"k": "RED"},
        "map_uint32_float": {np.int64(1): np.float64(0.1)},
        "map_string_message": {"k": {"a": 1}},
    }
    message = Three()
    for name, value in values.items():
        getattr(message, name).extend(value) if type(value) is list else getattr(message, name).update(value)
    assert message.encode() == Three(**values).encode()
    assert message == Three(**values) == message.clone()


class Bytes(bytes):
    pass


@pytest.mark.parametrize(
    "wrap",
    [lambda b: b, memoryview, lambda b: memoryview(b).toreadonly(), lambda b: np.frombuffer(b, "u1"), Bytes],
)
@pytest.mark.parametrize("method", ["decode", "merge"])
def test_a_buffer_may_change_after_decoding(wrap, method):
    source, message = bytearray(DATA), Three()
    message = getattr(message, method)(wrap(source)) or message
    source[:] = b"\xff" * len(source)
    source.clear()
    assert message == Three(**VALUES) and message.repeated_message[1].a == 2


def test_any_contiguous_buffer_is_decoded_as_bytes():
    assert Three.decode(array.array("H", b"\x08\x01")).optional_int32 == 1
    assert Three.decode(np.array([[8, 1], [16, 2]], "u1")).optional_int64 == 2
    for wrong in ("\x08\x01", None, [8, 1], 2):
        with pytest.raises(TypeError):
            Three.decode(wrong)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("f80101 f80102", "fa01 02 0102"),
        ("ca05 02 0102", "c80501 c80502"),
        ("fa01 03 810002", "fa01 02 0102"),
        ("fa01 05 ffffffff0f", "fa01 0a ffffffffffffffffff01"),
        ("da02 01 02", "da02 01 01"),
        ("fa01 00", ""),
    ],
)
def test_an_unread_run_is_passed_through_only_in_its_shortest_declared_form(given, expected):
    assert Three.decode(bytes.fromhex(given)).encode() == bytes.fromhex(expected)


def test_fields_that_interleave_are_not_written_twice():
    first, second = wire.delimited(44, b"a"), wire.delimited(48, b"\x08\x01")
    message = Three.decode(first + second + b"\x08\x05" + first + b"\xf0\x01\x01" + second)
    message.optional_int32 = 6
    assert message.encode() == b"\x08\x06" + first * 2 + second * 2 + b"\xf0\x01\x01"
