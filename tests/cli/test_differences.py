from pathlib import Path

import pytest

from tests.records.reference import frame


@pytest.fixture
def diff(run):
    def diff(name, old, new, options=""):
        Path("old.pbtxt").write_text(old)
        Path("new.pbtxt").write_text(new)
        result = run(f"diff old.pbtxt new.pbtxt -t {name} {options}")
        assert (result.status, result.errors) == (1 if result.lines else 0, "")
        return result.lines

    return diff


def test_order_and_spelling_are_no_difference(diff):
    a, b = 'attr { key: "a" value { f: nan } }', 'attr { key: "b" value { i: 16 } }'
    assert diff("NodeDef", a + b, b.replace("16", "0x10") + a) == []


def test_paths_run_through_lists_and_maps(diff):
    text = 'node { name: "a" } node { name: "b" attr { key: "T" value { type: %s } } }'
    assert diff("GraphDef", text % "DT_FLOAT", text % "DT_HALF") == ['node[1].attr["T"].type: DT_FLOAT -> DT_HALF']


def test_an_insertion_is_one_difference(diff):
    nodes = [f'node {{ name: "{name}" }}' for name in "abcde"]
    assert diff("GraphDef", "".join(nodes[1:]), "".join(nodes[:3] + nodes[4:])) == [
        'node[0]: (absent) -> {name: "a"}',
        'node[2]: {name: "d"} -> (absent)',
    ]


def test_changed_items_are_paired_by_name(diff):
    assert diff("GraphDef", 'node { name: "b" op: "X" }', 'node { name: "a" } node { name: "b" op: "Y" }') == [
        'node[0]: (absent) -> {name: "a"}',
        'node[1].op: "X" -> "Y"',
    ]


def test_numbers_are_compared_by_position(diff):
    assert diff("tensorflow.FloatList", "value: [0, 0.1, 0.95]", "value: [0.1, 0.95, -0.0]") == [
        "value[0]: 0.0 -> 0.1",
        "value[1]: 0.1 -> 0.95",
        "value[2]: 0.95 -> -0.0",
    ]


def test_absence_is_not_zero_where_a_field_has_presence(diff):
    assert diff("AttrValue", "i: 0", "b: false") == ["i: 0 -> (absent)", "b: (absent) -> false"]
    assert diff("tensorflow.Event", "", "step: 3") == ["step: 0 -> 3"]
    assert diff("GraphDef", "versions {}", "") == ["versions: {} -> (absent)"]


def test_an_any_is_opened(diff):
    text = "[type.googleapis.com/google.protobuf.Duration] { seconds: %d }"
    assert diff("google.protobuf.Any", text % 1, text % 2) == ["seconds: 1 -> 2"]


def test_long_values_show_where_they_part(diff):
    (line,) = diff("NodeDef", f'name: "{"x" * 500}OLD{"y" * 500}"', f'name: "{"x" * 500}NEW{"y" * 500}"')
    assert "xOLDy" in line and "xNEWy" in line and len(line) < 250


def test_limit(diff):
    assert diff("NodeDef", 'name: "a" op: "a"', 'name: "b" op: "b"', "--limit 1") == ['name: "a" -> "b"']


def test_unknown_fields_and_no_type(run):
    Path("old.pb").write_bytes(b"\x0a\x03\xf8\x01\x07")
    assert run("diff old.pb - -t GraphDef", stdin=b"\x0a\x03\xf8\x01\x08").lines == ["node[0].31: 7 -> 8"]
    assert run("diff old.pb -", stdin=b"\x0a\x03\xf8\x01\x08").lines == ["1.31: 7 -> 8"]


def test_record_files_are_compared_in_step(run):
    Path("old.tfrecord").write_bytes(frame([b"\x0a\x01a", b"\x0a\x01b"]))
    result = run("diff old.tfrecord - -t NodeDef", stdin=frame([b"\x0a\x01a", b"\x0a\x01c", b""]))
    assert result.lines == ['record 1: name: "b" -> "c"', "record 2: (absent) -> {}"]
    run("diff - -").refused("standard input")
