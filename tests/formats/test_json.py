"""The JSON mapping of ordinary messages."""

import base64
import json
import random

import pytest

from fastproto import DecodeError, EncodeError
from fastproto.schemas.google.protobuf import Any
from tests.formats.schemas import Known
from tests.support import wire
from tests.support.schemas import SCHEMA, Needy, Three, Two


def test_a_zero_oneof_member_is_set_and_printed():
    message = Three.from_json('{"oneofUint32": 0}')
    assert message.encode() == bytes.fromhex("f8 06 00")
    assert message.to_json() == '{"oneofUint32":0}'


def test_names_are_the_schemas_own():
    k, names = SCHEMA["awkward.K"], SCHEMA["awkward.Names"]
    assert k(from_=1).to_json() == '{"from":1}'
    assert k.from_json('{"from": 1}').encode() == b"\x08\x01"
    assert names(e=[0, 1]).to_json() == '{"e":["None","mro"]}'
    assert names.from_json('{"e": ["None", "mro"]}') == names(e=[0, 1])


def test_a_json_name_is_escaped():
    assert json.loads(Known(renamed=1).to_json()) == {'a "name"': 1}
    assert Known.from_json(json.dumps({'a "name"': 1})) == Known.from_json('{"renamed": 1}') == Known(renamed=1)


@pytest.mark.parametrize("ensure_ascii", [False, True])
def test_every_character_at_every_place_in_a_word(ensure_ascii):
    characters = [*map(chr, range(0x82)), "\u07ff", "\u0800", "\uffff", "\U00010000", "\U0010ffff"]
    strings = ["x" * before + character + "y" * (9 - before) for character in characters for before in range(10)]
    assert json.loads(Three(repeated_string=strings).to_json()) == {"repeatedString": strings}
    assert (
        Three.from_json(json.dumps({"repeatedString": strings}, ensure_ascii=ensure_ascii)).repeated_string == strings
    )


@pytest.mark.parametrize("size", [*range(8), 254, 255, 256])
def test_base64(size):
    data = bytes(range(256))[::-1][:size]
    standard = base64.b64encode(data).decode()
    assert json.loads(Three(oneof_bytes=data).to_json()) == {"oneofBytes": standard}
    for text in (standard, standard.rstrip("="), base64.urlsafe_b64encode(data).decode()):
        assert Three.from_json(json.dumps({"oneofBytes": text})).encode() == Three(oneof_bytes=data).encode()


@pytest.mark.parametrize("text", ["A", "AAAAA", "AA=", "A===", "====", "AA=A", "AA AA", "AA!A", "AAAAé"])
def test_bad_base64(text):
    with pytest.raises(DecodeError, match="base64"):
        Three.from_json(json.dumps({"optionalBytes": text}))


@pytest.mark.parametrize("size", [125, 126, 127, 128, 16380, 16384, 2**21])
def test_lengths_of_every_width(size):
    inner = {"optional_string": "x" * size, "repeated_int32": [1] * 130}
    values = {"repeated_recursive": [{"optional_string": "x" * size}, {}, {"recursive_message": inner}]}
    assert Three.from_json(json.dumps(values)).encode() == Three(**values).encode()


def test_null_leaves_a_field_unset():
    text = '{"optionalInt32": null, "repeatedInt32": null, "mapBoolBool": null, "oneofBool": null, "oneofString": "a"}'
    assert Two.from_json(text) == Two(oneof_string="a")


def test_ignore_unknown_drops_fields_and_enum_values():
    text = """{"x": {"y": [1, "a", null, {"z": -1.5e3}], "": []}, "[no.such]": true, "optionalEnum": "PINK",
        "repeatedEnum": ["PINK", "RED", 77], "mapStringEnum": {"a": "PINK", "b": "RED"}, "optionalInt32": 1}"""
    expected = Two(optional_int32=1, repeated_enum=["RED"], map_string_enum={"b": "RED"})
    assert Two.from_json(text, ignore_unknown=True).encode() == expected.encode()


@pytest.mark.parametrize("value", ["[1,]", "{1: 2}", "tru", "01", '"\\q"', '{"a" 1}', "[}"])
def test_what_is_ignored_must_still_be_json(value):
    with pytest.raises(DecodeError):
        Three.from_json(f'{{"x": {value}}}', ignore_unknown=True)


@pytest.mark.parametrize("count", [1, 11, 12, 200])
def test_a_repeated_map_key_is_refused(count):
    entries = ", ".join(f'"{key}": 1' for key in range(count))
    assert len(Three.from_json(f'{{"mapInt32Int32": {{{entries}}}}}').map_int32_int32) == count
    with pytest.raises(DecodeError, match=r"map_int32_int32\[0\]: the key is given twice at 2:1"):
        Three.from_json(f'{{"mapInt32Int32": {{{entries},\n"0e0": 2}}}}')


def test_required_fields_are_left_to_encode():
    assert Needy.from_json("{}").to_json() == "{}"


def test_a_string_with_stray_bytes_cannot_be_printed():
    with pytest.raises(EncodeError, match=r"two\.All\.repeated_string\[1\]: the string's byte 1 is not UTF-8"):
        Two(repeated_string=["a", "b\udcff"]).to_json()


@pytest.mark.parametrize(
    ("indent", "error"), [(-1, ValueError), (2**70, ValueError), ("\t", TypeError), (True, TypeError)]
)
def test_a_bad_indent(indent, error):
    with pytest.raises(error, match="indent"):
        Three().to_json(indent=indent)


@pytest.mark.parametrize("count", [2, 31, 32, 33, 34, 500])
def test_maps_print_by_key_and_the_last_entry_wins(count):
    rng = random.Random(count)
    keys = [rng.randint(-count, count) for _ in range(count)]
    for order in (keys, keys[:32] + sorted(set(keys[32:]))):
        expected = sorted({key: index for index, key in enumerate(order)}.items())
        data = b"".join(wire.delimited(56, wire.integer(1, key), wire.integer(2, n)) for n, key in enumerate(order))
        packed = Any(type_url="a/three.All", value=data)
        assert list(json.loads(packed.to_json(schema=SCHEMA))["mapInt32Int32"].items()) == [
            (str(key), value) for key, value in expected
        ]
        entries = " ".join(f"map_int32_int32 {{ key: {key} value: {value} }}" for key, value in expected)
        assert packed.to_text(one_line=True, schema=SCHEMA) == f"[a/three.All] {{ {entries} }}"
