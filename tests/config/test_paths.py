"""`get`, `set`, `delete` and `override`."""

import random
import re

import pytest

import fastproto
from fastproto import config
from fastproto.schemas.google.protobuf import Duration
from fastproto.schemas.tensorflow import DataType, GraphDef, NodeDef
from tests.config import chance
from tests.formats.schemas import FOREIGN, Known
from tests.support.schemas import OWN, SCHEMA, Leaf, Three, Two

DURATION = "type.googleapis.com/google.protobuf.Duration"


@pytest.fixture
def graph():
    return GraphDef(node=[{"name": "a", "input": ["x", "y"], "attr": {"T": {"i": 3}}}, {"name": "b", "op": "Neg"}])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("node[0].name", "a"),
        (".node[-1].name", "b"),
        ('node[name="b"].op', "Neg"),
        ("node[ name = 'b' ].op", "Neg"),
        ("node[name=b].op", "Neg"),
        ('node[0].attr["T"].i', 3),
        ("node[0].attr['T'].shape.unknown_rank", False),
        ("node[*].name", ["a", "b"]),
        ("node[*].input[*]", ["x", "y"]),
        ("node[*].attr[*].i", [3]),
        ("library.function[*].signature", []),
        ("versions.producer", 0),
        ("versions", None),
    ],
)
def test_get_creates_nothing(graph, path, value):
    before = graph.encode()
    assert config.get(graph, path) == value
    assert graph.encode() == before


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("node[0].nmae", "at 'nmae': unknown field 'nmae' in tensorflow.NodeDef; did you mean 'name'?"),
        ("node[2].name", "at '[2]': node has 2 items"),
        ("node[-3]", "node has 2 items"),
        ('node["a"]', "node is a list"),
        ("node.name", "at 'name': node holds many values"),
        ('node[name="bb"]', "no items of node have that name; did you mean 'b'?"),
        ('node[device=""]', "2 items of node have that device"),
        ("node[input=x]", "single scalar"),
        ("node[0].input[name=x]", "string, which has no fields"),
        ("node[0].name.x", "string, which has no fields"),
        ("node[0].name[0]", "only a list or a map"),
        ("node[0].attr[0].i", "entries have no positions"),
        ("node[0", "at '[0': expected"),
        ("node..name", "at '..name'"),
        ("node[0].31", "unknown field '31'"),
        ("versions.[a.b]", "unknown extension 'a.b'"),
        (f"versions.[{DURATION}]", "is not an Any"),
    ],
)
def test_a_bad_path_names_the_step_and_changes_nothing(graph, path, complaint):
    before = graph.encode()
    for call in config.get, config.delete, lambda m, path: config.set(m, path, 1):
        with pytest.raises(ValueError, match=re.escape(complaint)):
            call(graph, path)
    assert graph.encode() == before


def test_only_set_makes_a_map_entry(graph):
    for call in config.get, config.delete:
        with pytest.raises(ValueError, match="no such key; did you mean 'T'"):
            call(graph, 'node[0].attr["t"].i')
    config.set(graph, 'node[1].attr["shape"].shape.unknown_rank', True)
    assert graph.node[1] == NodeDef(name="b", op="Neg", attr={"shape": {"shape": {"unknown_rank": True}}})


def test_keys_of_each_kind():
    m = Three()
    for path in "map_int32_int32[-7]", "map_uint64_uint64[0x10]":
        config.set(m, path, 1)
    config.set(m, "map_bool_bool[true]", True)
    assert config.get(m, "map_bool_bool[True]") is True
    assert m == Three(map_int32_int32={-7: 1}, map_uint64_uint64={16: 1}, map_bool_bool={True: True})
    with pytest.raises(ValueError, match="out of range"):
        config.set(m, "map_int32_int32[4294967296]", 1)


@pytest.mark.parametrize(
    "key", ["a]b", "it's", 'q"', "'\"", "\\", "\n\0", "é\x85", "\xa0", "\u202e", "=", "*", "7", "\\x85"]
)
def test_paths_that_errors_and_diff_print_are_taken(key):
    m = Three(map_string_message={key: Leaf(a=1)})
    ((path, _, _),) = config.diff(Three(map_string_message={key: Leaf()}), m)
    assert config.get(m, path) == 1
    m.map_string_message[key] = 5
    with pytest.raises(fastproto.EncodeError) as caught:
        m.encode()
    assert config.get(m, caught.value.path.removeprefix("three.All")) == 5


@pytest.mark.parametrize(
    ("path", "value", "error"),
    [
        ("versions.producer", "1", TypeError),
        ("versions.producer", 2**31, ValueError),
        ("node[0].input[0]", 5, TypeError),
        ('node[0].attr["new"]', 5, TypeError),
        ('node[0].attr["new"].type', "DT_FLAOT", ValueError),
        ("node[*].input[1]", "z", ValueError),
    ],
)
def test_a_refused_value_changes_nothing(graph, path, value, error):
    before = graph.encode()
    with pytest.raises(error):
        config.set(graph, path, value)
    assert graph.encode() == before


def test_changes_are_in_place(graph):
    held = graph.node[0]
    config.set(graph, "node[*].device", "/cpu:0")
    config.override(graph, ["node[0].op=Abs", "node[0].input[-1]=z"])
    config.merge(held, "name: 'c'")
    assert graph.node[0] is held
    assert (held.device, held.op, held.input, graph.node[1].device) == ("/cpu:0", "Abs", ["x", "z"], "/cpu:0")


def test_each_place_gets_its_own_value(graph):
    config.set(graph, "node[*].experimental_debug_info", NodeDef.ExperimentalDebugInfo())
    config.set(graph, "node[*].input", iter(["p"]))
    graph.node[0].experimental_debug_info.original_node_names.append("x")
    assert graph.node[1].experimental_debug_info.original_node_names == []
    assert [node.input for node in graph.node] == [["p"], ["p"]]


def test_delete(graph):
    for path in "versions.producer", "node[0].input[*]", 'node[0].attr["T"]', 'node[name="b"]':
        config.delete(graph, path)
    assert graph == GraphDef(node=[{"name": "a"}])
    config.set(graph, "node[0].name", None)
    assert graph.encode() == b"\x0a\x00"


def test_extensions():
    m = Two()
    assert config.get(m, "[two.ext_int32]") == 41
    config.override(m, ["[two.ext_message].a=1", "[two.ext_strings]+=x", "recursive_message.[two.extgroup]={a: 2}"])
    assert m.to_text(one_line=True) == (
        'recursive_message { [two.extgroup] { a: 2 } } [two.ext_message] { a: 1 } [two.ext_strings]: "x"'
    )
    with pytest.raises(ValueError, match=r"did you mean 'two\.ext_int32'"):
        config.get(m, "[two.ext_int3]")
    config.delete(m, "[two.ext_message]")
    assert SCHEMA["two.ext_message"] not in m
    config.override(m, "[foreign.note].text=hi", schema=FOREIGN)
    assert Two.decode(m.encode())[FOREIGN["foreign.note"]].text == "hi"


def test_inside_an_any():
    m = Known()
    assert config.get(m, f"any.[{DURATION}].seconds") == 0
    config.delete(m, f"any.[{DURATION}].seconds")
    assert m == Known()
    config.set(m, f"any.[{DURATION}].seconds", 5)
    config.override(m, ["any.nanos=7"])
    assert fastproto.unpack_any(m.any, Duration) == Duration(seconds=5, nanos=7)
    assert config.get(m, "any.type_url") == DURATION
    config.override(m, [f"any.[{DURATION}]={{nanos: 1}} # whole"])
    assert m.any.value == b"\x10\x01"
    with pytest.raises(ValueError, match="the Any holds"):
        config.set(m, "any.[type.googleapis.com/known.Known].note", "x")


def test_an_any_inside_an_any_is_packed_again():
    m, known = Known(), "[type.googleapis.com/known.Known]"
    config.set(m, f"any.{known}.any.{known}.counts['k']", 1)
    assert m == Known(any=fastproto.pack_any(Known(any=fastproto.pack_any(Known(counts={"k": 1})))))


@pytest.mark.parametrize(
    ("assignment", "fields"),
    [
        ("optional_int32=-0x10", {"optional_int32": -16}),
        ("optional_float = 1e-3", {"optional_float": 1e-3}),
        ("optional_bool=true", {"optional_bool": True}),
        ("optional_enum=GREEN", {"optional_enum": 2}),
        ("optional_string=a=b # c\\n", {"optional_string": "a=b # c\\n"}),
        ('optional_string="a\\n"', {"optional_string": "a\n"}),
        ("optional_string=[x]", {"optional_string": "[x]"}),
        ("explicit_string=", {"explicit_string": ""}),
        ("optional_bytes=é", {"optional_bytes": "é".encode()}),
        ("optional_message={a: 1 s: 'x'}", {"optional_message": {"a": 1, "s": "x"}}),
        ("repeated_int32=[1, 2]", {"repeated_int32": [1, 2]}),
        ("repeated_int32+=3", {"repeated_int32": [3]}),
        ("repeated_string=[a, b c]", {"repeated_string": ["a", "b c"]}),
        ("repeated_string=['a,b']", {"repeated_string": ["a,b"]}),
        ("repeated_string=[]", {}),
        ("repeated_message+={a: 1}", {"repeated_message": [{"a": 1}]}),
        ("map_string_string['k=']=v", {"map_string_string": {"k=": "v"}}),
        ("map_string_enum[k]=RED", {"map_string_enum": {"k": 1}}),
        ("map_int32_int32+={key: 1 value: 2}", {"map_int32_int32": {1: 2}}),
    ],
)
def test_override(assignment, fields):
    m = Three()
    config.override(m, [assignment])
    assert m == Three(**fields)


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("version", "expected PATH=VALUE"),
        ("=3", "expected PATH=VALUE"),
        ("node[0.op=3", "bad path"),
        ("verison=3", "did you mean 'version'"),
        ("version=", "the value is empty"),
        ("versions.bad_consumers=1,2", "a list is written in brackets: [1,2]"),
        ("version=1.5", "expected an integer, found '1.5'"),
        ("version=1 versions {}", "expected one value"),
        ("version+=1", "+= adds to a list or a map"),
        ("node[0].attr['T']={} } attr { value {}", "expected"),
        ("node[0].attr['T'].type=DT_FLAOT", "did you mean 'DT_FLOAT'"),
        ("node[0]=[{}]", "not a list"),
        ("node[0].name='open", "string"),
    ],
)
def test_overrides_are_all_or_none(graph, assignment, complaint):
    before = graph.encode()
    with pytest.raises(ValueError, match=f"{re.escape(f'override {assignment!r}')}.*{re.escape(complaint)}"):
        config.override(graph, ["node[1].op=Abs", assignment])
    assert graph.encode() == before


def test_an_override_sees_those_before_it():
    m = GraphDef()
    config.override(m, iter(["node+={name: 'n'}", "node[name=n].attr[T].type=DT_HALF"]))
    assert m.node[0].attr["T"].type is DataType.DT_HALF


def test_ignore_unknown_drops_an_unknown_enum_value():
    m = Three(optional_enum="RED")
    config.override(m, ["optional_enum=PINK", "optional_message={b: 1 a: 2}"], ignore_unknown=True)
    assert m == Three(optional_enum="RED", optional_message={"a": 2})


@pytest.mark.parametrize("name", ["two.All", "three.All", "edition.All"])
def test_what_diff_prints_leads_to_its_values(name):
    rng, descriptor, m = random.Random(name), OWN.upb(name).DESCRIPTOR, SCHEMA[name]()
    for _ in range(80):
        old = m.clone()
        chance.change(rng, m, descriptor)
        for path, before, after in config.diff(old, m):
            assert config.get(old, path) == before if after is None else config.get(m, path) == after
