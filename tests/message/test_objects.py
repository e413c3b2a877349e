"""Messages as Python objects: equality, repr, copying, pickling and subclasses."""

import copy
import pickle
import sys

import pytest

from fastproto import EncodeError
from tests.support import wire
from tests.support.schemas import SCHEMA, Color, Flat, Holder, Leaf, Node, Three, Two, TwoLeaf


class Tagged(Leaf):
    def doubled(self):
        return 2 * self.a


def test_equal_means_same_type_and_same_deterministic_bytes():
    assert Leaf(a=1, r=[1, 2]) == Leaf.decode(bytes.fromhex("1802 088100 1804"))
    assert Leaf(a=1) != TwoLeaf(a=1) and Leaf() != b"" and Leaf() != None  # noqa: E711
    assert Flat(x=float("nan")) == Flat(x=float("nan")) and Flat(x=-0.0) != Flat(x=0.0)
    assert Leaf.decode(b"\x20\x01") != Leaf() and Leaf.decode(b"\x20\x01\x28\x01") == Leaf.decode(b"\x28\x01\x20\x01")
    assert Three(optional_message={}) != Three() and Three(repeated_int32=[], map_bool_bool={}) == Three()
    with pytest.raises(TypeError):
        hash(Leaf())
    with pytest.raises(TypeError):
        _ = Leaf() < Leaf()


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("map_int32_int32", [-(2**31), -1, 0, 1, 128, 256]),
        ("map_sint64_sint64", [-(2**63), -2, -1, 0, 1, 2**63 - 1]),
        ("map_uint64_uint64", [0, 255, 256, 2**63, 2**64 - 1]),
        ("map_fixed32_fixed32", [1, 256, 2**31]),
        ("map_sfixed32_sfixed64", [-1, 1, 256]),
        ("map_bool_bool", [False, True]),
        ("map_string_string", ["", "a", "a\0", "ab", "b", "\udc80", "é", "\uffff", "\U00010000", "\udcff"]),
    ],
)
def test_deterministic_maps_ascend(name, keys):
    value = {"map_bool_bool": True, "map_string_string": "v"}.get(name, 1)
    expected = b"".join(Two(**{name: {key: value}}).encode() for key in keys)
    for order in (keys[::-1], keys[1::2] + keys[::2]):
        built = Two(**{name: dict.fromkeys(order, value)})
        assert built.encode(deterministic=True) == expected
        unread = Two.decode(wire.delimited(27, built.encode()))
        assert unread.encode(deterministic=True) == wire.delimited(27, expected)


def test_repr_shows_set_fields_and_enum_names():
    text = repr(Three.decode(Three(optional_enum=1, repeated_enum=[2, 7], optional_message={"s": "x"}).encode()))
    assert all(part in text for part in ("All(", "optional_enum=", "RED", "GREEN", "7", "Leaf(s='x')"))
    assert "optional_int32" not in text and "oneof_uint32=0" in repr(Three(oneof_uint32=0))


def test_repr_shortens_long_fields():
    message = Three(
        optional_string="x" * 10**5,
        optional_bytes=bytes(10**5),
        repeated_int32=range(10**5),
        repeated_string=["y" * 10**4] * 1000,
        map_int32_int32=dict.fromkeys(range(10**4), 1),
    )
    assert len(repr(message)) < 5000 and "..." in repr(message)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        Holder.clone,
        *(lambda m, p=p: pickle.loads(pickle.dumps(m, p)) for p in range(pickle.HIGHEST_PROTOCOL + 1)),
    ],
)
def test_copies_keep_unknown_fields_and_skip_the_required_check(duplicate):
    message = Holder.decode(wire.delimited(1, b"\x12\x01x") + b"\x78\x01")
    twin = duplicate(message)
    assert type(twin) is Holder and twin == message and twin is not message
    twin.one.id, twin.leaf = 1, {}
    assert twin.encode() == wire.delimited(1, b"\x08\x01\x12\x01x") + b"\x3a\x00\x78\x01"
    assert not message.one.has_field("id")


def test_classes_and_enums_pickle_as_themselves():
    for thing in (Three, Two.Single, Color, Color.RED):
        assert pickle.loads(pickle.dumps(thing)) is thing


def test_a_message_deeper_than_the_default_limit_can_be_copied():
    message = Node.decode(wire.nested(1, 500), max_depth=500)
    assert pickle.loads(pickle.dumps(message)) == message.clone() == copy.deepcopy(message) == message


def test_classes_are_frozen():
    for change in (lambda: setattr(Leaf, "a", 1), lambda: setattr(Leaf, "extra", 1), lambda: delattr(Leaf, "a")):
        with pytest.raises((TypeError, AttributeError)):
            change()
    assert Leaf(a=2).a == 2


def test_a_subclass_is_a_message():
    message = Tagged.decode(b"\x08\x02\x18\x02")
    assert type(message) is Tagged and message.doubled() == 4 and message.r == [1]
    for twin in (message.clone(), pickle.loads(pickle.dumps(message)), Tagged(a=2, r=[1]), Tagged.from_dict({"a": 2})):
        assert type(twin) is Tagged and twin.a == 2
    assert Three(optional_message=message).encode() == wire.delimited(18, bytes.fromhex("0802 1a0102"))
    with pytest.raises(TypeError, match="a"):
        message.a = "x"


def test_a_subclass_can_have_its_own_constructor_and_methods():
    class Point(Flat):
        def __init__(self, x):
            super().__init__(x=x, s="point")

        @classmethod
        def decode(cls, data):
            return super().decode(data[1:])

    assert Point(2).encode() == Flat(x=2, s="point").encode()
    assert type(Point.decode(b"?\x10\x05")) is Point and Point.decode(b"?\x10\x05").n == 5


def test_nested_types_are_nested_classes():
    assert Two.Single is SCHEMA["two.All.Single"] and Two.Single.__qualname__ == "All.Single"
    assert Color.CRIMSON is Color.RED


def test_a_subclass_leaves_its_base_as_it_was():
    before = Leaf.decode

    class Late(Leaf):
        pass

    assert Leaf.decode is before and Leaf().decode is before
    assert type(Late.decode(b"")) is type(Late().FromString(b"")) is Late and type(Leaf.decode(b"")) is Leaf


def test_the_depth_of_an_input_stays_with_that_input():
    deep = Node.decode(wire.nested(1, 1000), max_depth=1000)
    for too_deep in (Node(next=deep), Node(next=deep.clone()), Node(next=Node(next=deep.next))):
        with pytest.raises(EncodeError, match="deeper"):
            too_deep.encode()
    assert Node(next=deep.next).encode() == wire.nested(1, 1000)


class Slotted(Leaf):
    __slots__ = ("__hidden", "note", "unset")


class Both(Slotted):
    pass


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, Leaf.clone, *(lambda m, p=p: pickle.loads(pickle.dumps(m, p)) for p in (0, 2, 5))],
)
def test_a_copy_of_a_subclass_keeps_its_slots_and_its_dict(duplicate):
    message = Both(a=1)
    message.note, message._Slotted__hidden, message.free = [1], message, {"k": 2}
    twin = duplicate(message)
    assert type(twin) is Both and twin.a == 1 and twin._Slotted__hidden is twin and not hasattr(twin, "unset")
    assert (twin.note, twin.free) == ([1], {"k": 2}) and twin.note is not message.note


def test_deepcopy_of_a_subclass_honours_the_memo():
    shared, first, second = [], Both(), Both()
    first.note = second.free = shared
    first.partner, second.partner = second, first
    copies = copy.deepcopy([shared, first, second])
    assert copies[1].note is copies[2].free is copies[0] is not shared
    assert copies[1].partner is copies[2] and copies[2].partner is copies[1]


@pytest.mark.parametrize("text", ["", "plain", "it's", 'a "b"', "back\\slash", "\n\x7f", "é\udc80", "x" * 80])
def test_repr_quotes_as_python_does(text):
    assert repr(Two(optional_string=text)) == f"All(optional_string={text!r})"


def test_repr_of_each_shape():
    message = Three(optional_int64=-(2**63), optional_bool=True, repeated_enum=[1, 9], map_int32_int32={1: 2, 3: 4})
    assert repr(message) == (
        f"All(optional_int64={-(2**63)}, optional_bool=True, repeated_enum=[Color.RED, 9],"
        " map_int32_int32={1: 2, 3: 4})"
    )
    assert repr(Leaf.decode(b"\x08\x01\x78\x01")) == "Leaf(a=1, <2 bytes of unknown fields>)"
    assert repr(Leaf(r=range(9))) == "Leaf(r=[0, 1, 2, 3, 4, 5, 6, 7, ...(1 more)])"
    assert repr(Leaf(r=range(300)).r) == repr(list(range(300)))
    loop = Node(value=1)
    loop.children += [loop, Node()]
    assert repr(loop) == "Node(children=[Node(...), Node()], value=1)"


def test_sizeof_counts_the_content_and_never_raises():
    data = Three(optional_message={"s": "x" * 10**5}).encode()
    assert 10**5 < sys.getsizeof(Three.decode(data)) < 2 * 10**5
    loop = Node()
    loop.next = loop
    assert sys.getsizeof(loop) < 1000 and sys.getsizeof(Holder(one={})) < 1000
