"""Singular numbers, strings and enums: what they accept, and what they read as."""

import array
import enum
import math
import struct

import numpy as np
import pytest

import fastproto
from tests.schema.samples import descriptor_set
from tests.support.schemas import INTEGERS, OWN, SCHEMA, Color, Edition, Three, Two, TwoColor


def by_keyword(cls, name, value):
    return cls(**{name: value})


def by_assignment(cls, name, value):
    message = cls()
    setattr(message, name, value)
    return message


def by_dict(cls, name, value):
    return cls.from_dict({name: value})


@pytest.fixture(params=[by_keyword, by_assignment, by_dict])
def build(request):
    return request.param


@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_range(kind, build):
    low, high, dtype = INTEGERS[kind]
    name = f"optional_{kind}"
    edges = [sign * 2**bits + step for sign in (1, -1) for bits in range(65) for step in (-1, 0)]
    for value in edges:
        if low <= value <= high:
            expected = OWN.upb("three.All")(**{name: value}).SerializeToString()
            assert build(Three, name, value).encode() == expected
            assert getattr(Three.decode(expected), name) == value
    for value in (low - 1, high + 1, 10**30, -(10**30)):
        with pytest.raises(ValueError, match=name):
            build(Three, name, value)
    read = getattr(build(Three, name, np.dtype(dtype).type(high)), name)
    assert type(read) is int and read == high


WRONG = {
    "int32": [True, np.True_, 1.0, np.float32(1), "1", b"1", [1], np.array([1]), 1j],
    "uint64": [False, 1.5, np.array([4], "u8")],
    "float": [True, np.True_, "1.0", b"1", np.array([1.0]), 1j, np.complex64(1)],
    "double": [False, "nan", [1.0]],
    "bool": ["true", 1.0, np.array([True])],
    "string": [1, ["a"], np.array(["a"])],
    "bytes": ["a", 1, [1]],
    "enum": [True, 1.0, b"RED", np.array([1])],
    "message": [1, b"", [], Three()],
}


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_type_names_the_field(kind, build):
    for value in WRONG[kind]:
        with pytest.raises(TypeError, match=f"optional_{kind}"):
            build(Three, f"optional_{kind}", value)


class Text(str):
    pass


class Blob(bytes):
    pass


class Number(enum.IntEnum):
    SEVEN = 7


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("int32", Number.SEVEN, 7),
        ("int64", np.uint8(7), 7),
        ("float", 3, 3.0),
        ("float", np.float16(0.5), 0.5),
        ("float", np.int64(2), 2.0),
        ("float", 0.1, struct.unpack("f", struct.pack("f", 0.1))[0]),
        ("float", 1e-50, 0.0),
        ("float", 3.4028235e38, 3.4028234663852886e38),
        ("float", -math.inf, -math.inf),
        ("double", np.float64(0.1), 0.1),
        ("double", np.float32(0.5), 0.5),
        ("double", 2**70, 2.0**70),
        ("bool", np.True_, True),
        ("string", Text("a"), "a"),
        ("string", np.str_("a"), "a"),
        ("bytes", Blob(b"a"), b"a"),
        ("bytes", np.bytes_(b"a"), b"a"),
        ("bytes", bytearray(b"a"), b"a"),
        ("bytes", memoryview(b"abc")[::2], b"ac"),
        ("bytes", array.array("B", [1, 2]), b"\1\2"),
        ("enum", 1, Color.RED),
        ("enum", np.int8(2), Color.GREEN),
        ("enum", "CRIMSON", Color.RED),
        ("enum", -1, Color.NEGATIVE),
        ("enum", 7, 7),
    ],
)
def test_a_value_reads_as_the_plain_type(kind, given, expected, build):
    read = getattr(build(Three, f"optional_{kind}", given), f"optional_{kind}")
    assert type(read) is type(expected) and read == expected


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (Three, "optional_float", 3.5e38),
        (Three, "optional_float", -1e300),
        (Three, "optional_double", 10**400),
        (Three, "optional_string", "\ud800"),
        (Three, "optional_string", "\udcff"),
        (Two, "optional_string", "\ud800"),
        (Three, "optional_enum", "PURPLE"),
        (Three, "optional_enum", 2**31),
        (Two, "optional_enum", 7),
        (Edition, "closed_enum", 2),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_value_out_of_range_names_the_field(cls, name, value, build):
    with pytest.raises(ValueError, match=name):
        build(cls, name, value)


def test_a_refused_assignment_changes_nothing():
    message = Three(optional_int32=1, oneof_string="kept", repeated_int32=[1], repeated_string=["a"])
    message.map_int32_int32 = {1: 2}
    before = message.encode()
    for name, value in [
        ("optional_int32", 2**31),
        ("oneof_uint32", -1),
        ("oneof_message", 1),
        ("repeated_int32", [2, "x"]),
        ("repeated_string", ["b", 1]),
        ("map_int32_int32", {3: 4, 5: None}),
    ]:
        with pytest.raises((TypeError, ValueError), match=name):
            setattr(message, name, value)
        assert message.encode() == before


def test_bytes_are_copied_from_a_buffer():
    source = bytearray(b"ab")
    message = Three(optional_bytes=source)
    source[:] = b"xyz"
    assert message.optional_bytes == b"ab"


def test_declared_defaults():
    message = Two()
    assert (message.default_int32, message.default_uint64, message.default_double) == (-7, 2**64 - 1, -math.inf)
    assert message.default_float == float(np.float32(0.1))
    assert (message.default_bool, message.default_string, message.default_bytes) == (True, "café", b'\0\xff"\n')
    assert message.default_enum is TwoColor.GREEN and message.first_enum is SCHEMA["two.Size"].LARGE
    assert message.encode() == b""


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *(("two.All", f"{kind}_{end}") for kind in ("optional", "default") for end in ("int32", "float", "bool")),
        *(("two.All", f"{kind}_{end}") for kind in ("optional", "default") for end in ("string", "bytes", "enum")),
        *(("three.All", f"explicit_{end}") for end in ("int32", "float", "bool", "string", "bytes", "enum")),
        ("three.All", "oneof_bool"),
        ("edition.All", "optional_int32"),
    ],
)
def test_a_field_set_to_its_default_is_present(name, field):
    message = SCHEMA[name]()
    default = getattr(message, field)
    for clear in (SCHEMA[name].clear_field, delattr):
        assert not message.has_field(field)
        setattr(message, field, default)
        assert message.has_field(field) and message.clone().has_field(field) and message != SCHEMA[name]()
        assert message.encode() == OWN.upb(name)(**{field: default}).SerializeToString() != b""
        clear(message, field)
        assert getattr(message, field) == default and message.encode() == b""


def test_an_implicit_zero_is_not_written():
    assert Three(optional_int32=0, optional_string="", optional_enum=0, optional_float=1e-50).encode() == b""
    assert Edition(implicit_int32=0, implicit_double=0.0).encode() == b""
    assert Three(optional_double=-0.0).encode() == b"\x61" + struct.pack("<d", -0.0)


@pytest.mark.parametrize("name", ["optional_int32", "repeated_int32", "map_int32_int32", "no_such_field"])
def test_has_field_needs_a_field_with_presence(name):
    with pytest.raises(ValueError, match=name):
        Three().has_field(name)


def test_unknown_names():
    with pytest.raises(TypeError, match="optional_int33"):
        Three(optional_int33=1)
    with pytest.raises(TypeError):
        Three(1)
    with pytest.raises(AttributeError, match="optional_int33"):
        Three().optional_int33 = 1
    with pytest.raises(AttributeError, match="optional_int33"):
        _ = Three().optional_int33
    with pytest.raises(ValueError, match="optional_int33"):
        Three().clear_field("optional_int33")
    with pytest.raises(ValueError, match="choise"):
        Three().which_oneof("choise")


def test_a_keyword_need_not_be_interned():
    name = "".join(["optional", "_int32"])
    assert Three(**{name: 1}).encode() == Three(**{Text(name): 1}).encode() == b"\x08\x01"


def test_names_that_collide_get_an_underscore():
    message = SCHEMA["awkward.Names"](encode_=1, clear__=2, class_=3, self=4, iter_e=6)
    assert message.encode() == bytes.fromhex("0801 1002 1803 2004 3006")
    assert message.to_dict() == {"encode": 1, "clear_": 2, "class": 3, "self": 4, "iter_e": 6}
    assert type(message).from_dict(message.to_dict()) == message
    message.clear_field("class")
    message.push_e(1)
    assert (message.class_, message.iter_e, list(message.e)) == (0, 6, [1])


def test_setting_a_oneof_member_clears_the_others():
    values = {"uint32": 1, "message": {"a": 1}, "string": "s", "bytes": b"b", "double": 0.5, "enum": 2}
    for first, one in values.items():
        for second, other in values.items():
            expected = OWN.upb("three.All")(other_int32=1, **{f"oneof_{second}": other}).SerializeToString()
            built = Three(other_int32=1, **{f"oneof_{first}": one})
            for message in (Three.decode(built.encode()), built):
                setattr(message, f"oneof_{second}", other)
                assert message.which_oneof("choice") == f"oneof_{second}" and message.encode() == expected
                assert first == second or getattr(message, f"oneof_{first}") == getattr(Three(), f"oneof_{first}")


def test_has_field_takes_the_name_of_a_oneof():
    assert Three(oneof_uint32=0).has_field("choice") and not Three(optional_int32=1).has_field("choice")


def test_clearing_another_member_leaves_the_oneof_alone():
    message = Three(oneof_uint32=1)
    message.clear_field("oneof_string")
    message.oneof_message = None
    assert message.which_oneof("choice") == "oneof_uint32"
    del message.oneof_uint32
    assert message.which_oneof("choice") is None


@pytest.mark.parametrize("numbers", [[1, 2, 3], [-2, -1, 0, 1], [1, 3, 3, 3], [1, 1, 2, 4], [-(2**31), 5, 2**31 - 1]])
def test_a_number_reads_as_its_first_name_wherever_the_enum_starts(numbers):
    values = " ".join(f"value {{ name: 'V{index}' number: {number} }}" for index, number in enumerate(numbers))
    aliases = "options { allow_alias: true }" * (len(set(numbers)) < len(numbers))
    field = "field { name: 'e' number: 1 label: LABEL_OPTIONAL type: TYPE_ENUM type_name: '.E' }"
    file = f"name: 'e.proto' enum_type {{ name: 'E' {values} {aliases} }} message_type {{ name: 'M' {field} }}"
    cls = fastproto.load(descriptor_set(file))["M"]
    for number in {*range(-4, 7), *numbers}:
        if number in numbers:
            assert cls(e=number).to_text().split() == ["e:", f"V{numbers.index(number)}"]
        else:
            with pytest.raises(ValueError, match="closed enum"):
                cls(e=number)
