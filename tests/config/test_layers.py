"""`merge`: whatever a layer names wins."""

import json
import random

import pytest
from google.protobuf import text_format

import fastproto
from fastproto import config
from fastproto.schemas.google.protobuf import Any, Duration, Struct
from tests.config import chance
from tests.formats.schemas import FOREIGN, Known
from tests.support.schemas import OWN, SCHEMA, Leaf, Three, Two

BASE = {
    "optional_int32": 8,
    "optional_bool": True,
    "optional_string": "s",
    "optional_message": {"a": 1, "s": "kept", "r": [1]},
    "repeated_int32": [1, 2],
    "map_string_message": {"k": {"a": 1, "s": "gone"}, "other": {}},
    "oneof_string": "x",
}


def merged(m, layer, **options):
    assert config.merge(m, layer, **options) is None
    return m


def forms(layer):
    """The same layer as a dict, as JSON and as YAML, of which JSON is a subset."""
    pytest.importorskip("ruamel.yaml")
    return [(layer, None), (json.dumps(layer), "json"), (json.dumps(layer).encode("utf-16"), "yaml")]


@pytest.mark.parametrize(
    ("text", "layer", "changed"),
    [
        ("optional_int32: 0", {"optional_int32": 0}, None),
        ("optional_bool: false optional_string: ''", {"optional_bool": False, "optional_string": ""}, None),
        ("optional_message { a: 0 }", {"optional_message": {"a": 0}}, {"optional_message": {"s": "kept", "r": [1]}}),
        ("optional_message {}", {"optional_message": {}}, {}),
        ("repeated_int32: 3 repeated_int32: [4]", {"repeated_int32": [3, 4]}, None),
        ("repeated_int32: []", {"repeated_int32": []}, None),
        ("map_string_message: []", {"map_string_message": {}}, None),
        (
            "map_string_message { key: 'k' value { a: 2 } }",
            {"map_string_message": {"k": {"a": 2}}},
            {"map_string_message": {"k": {"a": 2}, "other": {}}},
        ),
        ("oneof_uint32: 0", {"oneof_uint32": 0}, None),
    ],
)
def test_what_a_layer_names_wins(text, layer, changed):
    expected = Three(**BASE | (layer if changed is None else changed))
    for form, format in [(text, None), *forms(layer)]:
        assert merged(Three(**BASE), form, format=format) == expected


def test_null_clears():
    layer = dict.fromkeys(["optional_int32", "optional_message", "repeated_int32", "map_string_message", "oneof_bool"])
    for form, format in forms(layer):
        assert merged(Three(**BASE), form, format=format) == Three(
            optional_bool=True, optional_string="s", oneof_string="x"
        )
    assert list(merged(Three(**BASE), {"map_string_message": {"k": None}}).map_string_message) == ["other"]
    assert merged(Known(value={"bool_value": True}), '{"value": null}', format="json") == Known(value={"null_value": 0})


def test_null_inside_an_item_leaves_its_field_unset():
    for form, format in forms({"repeated_message": [{"a": None}], "map_string_message": {"k": {"a": None}}}):
        assert merged(Three(), form, format=format) == Three(repeated_message=[{}], map_string_message={"k": {}})


def test_json_names_either_way():
    assert merged(Three(optional_int32=1), '{"optionalInt32": 0}', format="json") == Three()


def test_a_well_known_type_in_json_names_all_of_itself():
    m = Known(duration={"seconds": 1, "nanos": 5}, int64={"value": 3}, mask={"paths": ["a"]})
    m.struct = Struct.from_json('{"a": 1, "b": {"c": 2}}')
    config.merge(m, '{"duration": "2s", "int64": 0, "mask": "b", "struct": {"b": {"d": null}}}', format="json")
    assert json.loads(m.to_json()) == {
        "duration": "2s",
        "int64": "0",
        "mask": "b",
        "struct": {"a": 1, "b": {"d": None}},
    }


def test_an_any_is_replaced_whole():
    text, old = "[type.googleapis.com/google.protobuf.Duration] { nanos: 2 }", Duration(seconds=1)
    assert merged(Known(any=fastproto.pack_any(old)), f"any {{ {text} }}").any.value == b"\x10\x02"
    assert merged(fastproto.pack_any(old), text) == Any.from_text(text)


def test_a_message_names_what_it_has_set():
    layer = Three(optional_int32=0, explicit_int32=0, optional_message={"a": 5}, repeated_message=[{}])
    layer.merge(b"\xf0\x01\x07")
    expected = Three(**BASE | {"explicit_int32": 0, "optional_message": {"a": 5, "s": "kept", "r": [1]}})
    expected.merge(Three(repeated_message=[{}]).encode() + b"\xf0\x01\x07")
    assert merged(Three(**BASE), layer.encode(), format="binary") == expected
    assert merged(Three(**BASE), layer) == expected


def test_a_layer_is_not_shared():
    leaf = Leaf(a=1)
    for layer in Three(optional_message=leaf), {"optional_message": leaf}:
        merged(Three(), layer).optional_message.a = 2
    assert leaf.a == 1
    m = Three(repeated_int32=[1])
    assert merged(m, m, lists="append").repeated_int32 == [1, 1]


def test_extensions_and_groups():
    m = Two.from_text("Single { a: 1 all {} } [two.ext_strings]: 'a' [foreign.numbers]: 1", schema=FOREIGN)
    config.merge(m, "Single { a: 2 } [two.ext_strings]: 'b' [two.ext_strings]: 'c'")
    config.merge(m, Two.from_text("[foreign.numbers]: 2", schema=FOREIGN), schema=FOREIGN)
    expected = "Single { a: 2 all {} } [two.ext_strings]: ['b', 'c'] [foreign.numbers]: 2"
    assert m == Two.from_text(expected, schema=FOREIGN)


def test_what_ignore_unknown_drops_is_not_named():
    for layer, format in ("optional_enum: PINK x: 1", "text"), ('{"optionalEnum": "PINK", "x": 1}', "json"):
        assert merged(Three(optional_enum=1), layer, format=format, ignore_unknown=True) == Three(optional_enum=1)
    assert merged(Three(optional_enum=1), "optional_enum: BLACK", ignore_unknown=True) == Three()


@pytest.mark.parametrize(
    ("layer", "options", "error", "complaint"),
    [
        ("optional_int32: 0\noptional_bol: true", {}, fastproto.DecodeError, "'optional_bool'\\? at 2:1"),
        ({"optional_int32": 0, "optional_message": {"ss": None}}, {}, ValueError, "did you mean 's'"),
        ({"optional_int32": 0, "optional_bool": 1}, {}, TypeError, "optional_bool"),
        ({1: 2}, {}, TypeError, "a str, not int"),
        (b"", {}, ValueError, "format="),
        ("", {"format": "binary"}, TypeError, "bytes"),
        ("", {"format": "toml"}, ValueError, "'toml'"),
        ("", {"lists": "extend"}, ValueError, "'extend'"),
        (Leaf(), {}, TypeError, "three.All, not Leaf"),
    ],
)
def test_a_refused_layer_changes_nothing(layer, options, error, complaint):
    m = Three(**BASE)
    with pytest.raises(error, match=complaint):
        config.merge(m, layer, **options)
    assert m == Three(**BASE)


def assert_appends_as_google(pair, name, base, layer):
    theirs = text_format.Parse(base, pair.upb(name)(), descriptor_pool=pair.pool)
    text_format.Merge(layer, theirs, descriptor_pool=pair.pool)
    ours = merged(pair.schema[name].from_text(base), layer, lists="append")
    assert not config.diff(ours, pair.schema[name].decode(theirs.SerializePartialToString()))


@pytest.mark.parametrize("name", ["two.All", "three.All", "edition.All"])
def test_append_agrees_with_google(name):
    rng, descriptor = random.Random(name), OWN.upb(name).DESCRIPTOR
    m = SCHEMA[name]()
    for _ in range(40):
        base = m.to_text()
        for _ in range(3):
            chance.change(rng, m, descriptor)
        zeros = "" if m.optional_int32 or "\noptional_int32" in "\n" + m.to_text() else "optional_int32: 0"
        assert_appends_as_google(OWN, name, base, m.to_text() + zeros + " repeated_string: []")


@pytest.mark.parametrize(
    "layer",
    [
        "optional_int32: 2 optional_int32: 0",
        "optional_message { a: 0 r: 2 } optional_message { r: 3 }",
        "oneof_uint32: 1 oneof_message { a: 1 }",
    ],
)
def test_append_takes_a_field_twice_as_google_does(layer):
    assert_appends_as_google(OWN, "three.All", "optional_int32: 1 optional_message { a: 1 r: 1 s: 'x' }", layer)


def test_append_agrees_with_google_on_real_configs():
    configs = list(chance.shared_configs())
    for base, pair, name in configs:
        for layer in (path for path, _, other in configs if other == name):
            assert_appends_as_google(pair, name, base.read_text("utf-8"), layer.read_text("utf-8"))
