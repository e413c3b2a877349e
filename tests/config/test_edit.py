"""`edit` rewrites only the text of what changed."""

import gzip
import os
from contextlib import nullcontext
from pathlib import Path

import pytest

import fastproto
from fastproto import config
from fastproto.config._edit.draft import Draft
from fastproto.config._fields import Scope
from fastproto.schemas.google.protobuf import Any, Duration
from fastproto.schemas.tensorflow import GraphDef
from tests.formats.schemas import Known
from tests.support.schemas import Leaf, Node, Three, Two

URL = "type.googleapis.com/google.protobuf"


def edited(cls, name, text, code, **options):
    if name.endswith("yaml"):
        pytest.importorskip("ruamel.yaml")
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    with config.edit(cls, name, **options) as m:
        exec(code, {"m": m, "config": config, "fastproto": fastproto, "Leaf": Leaf, "Node": Node, "Duration": Duration})
    return Path(name).read_bytes() if isinstance(text, bytes) else Path(name).read_bytes().decode()


# fmt: off
TEXT = [
    (Leaf, "# é\na : 0x10; # c\ns: 'x' 'y' # d", "m.s = 'it\\'s'", "# é\na : 0x10; # c\ns: 'it\\'s' # d"),
    (Leaf, "a: 5  # a layer\ns: 'x'\n", "m.clear()", "a: 0  # a layer\ns: ''\n"),
    (Leaf, "s: 'x' # c\n\n# end", "m.a = 1", "s: 'x' # c\na: 1\n\n# end"),
    (Leaf, "s: 'x'", "m.a = 1", "s: 'x'\na: 1"),
    (Leaf, "# nothing yet\n", "m.r = [1, 2]", "# nothing yet\nr: 1\nr: 2\n"),
    (Leaf, "r: [1,2]", "m.r.insert(0, 0); m.r.append(3)", "r: [0,1,2,3]"),
    (Leaf, "r: [ 1, 2, 3 ]", "del m.r[::2]", "r: [ 2 ]"),
    (Leaf, "r: [\n  1,  # one\n  2  # two\n]", "m.r.append(3)", "r: [\n  1,  # one\n  2,  # two\n  3\n]"),
    (Leaf, "r: [\n  1,  # one\n  2  # two\n]", "m.r.pop()", "r: [\n  1  # one\n]"),
    (Leaf, "r: 1 # one\na: 1\nr: 3\n", "m.r.insert(1, 2)", "r: 1 # one\nr: 2\na: 1\nr: 3\n"),
    (Leaf, "r: 1\nr: 2\na: 1\n", "m.r = []", "r: []\na: 1\n"),
    (Three, "repeated_message {\n  r: 1\n}", "m.repeated_message[0].r = []", "repeated_message {\n}"),
    (Node, "children [\n {value: 1},  # one\n {}\n]", "m.children.reverse()",
        "children [\n {},\n {value: 1}  # one\n]"),
    (Three, "oneof_recursive { oneof_bool: t }", "m.oneof_recursive.oneof_uint32 = 1",
        "oneof_recursive { oneof_uint32: 1 }"),
    (Leaf, "r: []", "m.r = [1, 2]", "r: [1, 2]"),
    (Node, "# above\nnext { # in\n  value: 1\n} # after\nvalue: 2\n", "m.next = None", "# above\nvalue: 2\n"),
    (Node, "next <\n\tvalue: 1\n>\n", "m.next.next = Node(value=2)",
        "next <\n\tvalue: 1\n\tnext {\n\t\tvalue: 2\n\t}\n>\n"),
    (Node, "next { value: 1 }", "m.next.blob = b'\\0'", 'next { value: 1 blob: "\\000" }'),
    (Node, "next {}\n", "m.next.value = 1", "next {\n  value: 1\n}\n"),
    (Node, "next {\n  # later\n}\n", "m.next.value = 1", "next {\n  # later\n  value: 1\n}\n"),
    (Node, "children [{\n  value: 1\n}]", "m.children.append(Node(value=2))",
        "children [{\n  value: 1\n}, {\n  value: 2\n}]"),
    (Node, "children: { value: 1 }\n", "m.children.append(Node(value=2))",
        "children: { value: 1 }\nchildren: { value: 2 }\n"),
    (Node, "children {\n  value: 1 # one\n}\nchildren {\n  value: 0x2\n}\n", "m.children.reverse()",
        "children {\n  value: 0x2\n}\nchildren {\n  value: 1 # one\n}\n"),
    (Node, "named { key: 'a' }\nnamed { key: 'b' }\nnamed { key: 'a' }\n", "del m.named['a']; m.named['b'].value = 1",
        "named { key: 'b' value { value: 1 } }\n"),
    (Three, "map_int32_int32 { value: 1 key: 0x1 }", "m.map_int32_int32[1] = 0",
        "map_int32_int32 { value: 0 key: 0x1 }"),
    (Three, "oneof_uint32: 1 # gone\nlast: 1\n", "m.oneof_float = 0.1", "last: 1\noneof_float: 0.1\n"),
    (Two, "Single { a: 1 }\n", "m.single.a = 2; config.set(m, '[two.ext_int32]', 0)",
        "Single { a: 2 }\n[two.ext_int32]: 0\n"),
    (Two, 'optional_int32: 1 optional_string: "x"optional_bool: t', "del m.optional_string",
        "optional_int32: 1 optional_bool: t"),
    (Known, f"any {{ [{URL}.Duration] {{ nanos: 1 # c\n}} }}", "config.set(m, 'any.nanos', 2)",
        f"any {{ [{URL}.Duration] {{ nanos: 2 # c\n}} }}"),
    (Any, f"# c\n[{URL}.Empty] {{}}\n", "m.clone_from(fastproto.pack_any(Duration(nanos=1)))",
        f"# c\n[{URL}.Duration] {{\n  nanos: 1\n}}\n"),
    (Known, "retired: 1 # reserved\n", "m.note = 'x'", 'retired: 1 # reserved\nnote: "x"\n'),
    (Node, "# file\n\n# a\nchildren {}\n\n# b\n# b\nchildren { value: 1 }\n\n# c\nchildren { value: 2 }\n",
        "m.children.append(m.children.pop(0))",
        "# file\n\n# b\n# b\nchildren { value: 1 }\n\n# c\nchildren { value: 2 }\n\n# a\nchildren {}\n"),
    (Node, "# file\n\n# a\nchildren {}\n\n# b\nchildren { value: 1 }\n\n# c\nchildren { value: 2 }\n",
        "m.children.insert(0, m.children.pop())",
        "# file\n\n# c\nchildren { value: 2 }\n\n# a\nchildren {}\n\n# b\nchildren { value: 1 }\n"),
    (Node, "# file\nchildren {}\nchildren { value: 1 }\n", "m.children.reverse()",
        "# file\nchildren { value: 1 }\nchildren {}\n"),
    (GraphDef, "node { name: 'a' }\n# B\nnode: {\n  name: 'b'  # b\n  op: 'x'\n}\n",
        "m.node.reverse(); m.node[0].op = 'y'", "# B\nnode: {\n  name: 'b'  # b\n  op: 'y'\n}\nnode { name: 'a' }\n"),
]
JSON = [
    (Leaf, '{\n    "s": "\\u00e9",\n    "a": 1.0\n}\n', "m.a = 0", '{\n    "s": "\\u00e9",\n    "a": 0\n}\n'),
    (Leaf, '{\n\t"a": 1\n}', "m.r = [1]", '{\n\t"a": 1,\n\t"r": [\n\t\t1\n\t]\n}'),
    (Leaf, '{"a":1}', "m.s = 'é'; m.r = [1, 2]", '{"a":1,"s":"é","r":[1,2]}'),
    (Known, '{"values": [1]}', "m.values = [{'bool_value': True}, {'number_value': 2}]", '{"values": [true, 2.0]}'),
    (Leaf, '{"a": "1"}', "m.a = 2", '{"a": "2"}'),
    (Leaf, "{}\n", "m.a = 1", '{\n  "a": 1\n}\n'),
    (Node, '{\n  "value": 1,\n  "next": {}\n}', "m.next = None", '{\n  "value": 1\n}'),
    (Node, '{"next": null, "children": null}', "m.next = Node(); m.children = [{}]", '{"next": {}, "children": [{}]}'),
    (Three, '{"optional_int64": 1}', "m.optional_int64 = 2; m.optional_uint64 = 3",
        '{"optional_int64": 2, "optional_uint64": "3"}'),
    (Three, '{"mapBoolBool": {"true": true}}', "m.map_bool_bool = {False: True}", '{"mapBoolBool": {"false": true}}'),
    (Known, '{"struct": {"a": 1e0, "b": [1, 2]}, "duration": "1s"}',
        "m.duration.nanos = 500_000_000; m.struct.fields['b'].list_value.values[1].string_value = 'x'",
        '{"struct": {"a": 1e0, "b": [1, "x"]}, "duration": "1.500s"}'),
]
YAML = [
    (Leaf, "# é\na: 0x10 # c\ns: 'x'  # d", "m.s = 'it\\'s'", "# é\na: 0x10 # c\ns: 'it''s'  # d"),
    (Leaf, "s: |\n  old\n\na: 1\n", "m.s = '1.10'; m.a = 0", 's: "1.10"\n\na: 0\n'),
    (Leaf, "# nothing yet\n", "m.a = 1; m.r = [1, 2]", "# nothing yet\na: 1\nr: [1, 2]\n"),
    (Leaf, "r:\n- 1 # one\n- 3\na: 1\n", "m.r.insert(1, 2)", "r:\n- 1 # one\n- 2\n- 3\na: 1\n"),
    (Leaf, "r: # c\n  - 1\na: 1\n", "m.r = []", "r: [] # c\na: 1\n"),
    (Leaf, "r: [1, 2,]\n", "m.r.append(3)", "r: [1, 2, 3,]\n"),
    (Node, "next:\n    value: 1\n", "m.next.next = Node(value=2); m.value = 3",
        "next:\n    value: 1\n    next:\n        value: 2\nvalue: 3\n"),
    (Node, "children:\n- next: {}\n  value: 1\n", "m.children[0].next = None", "children:\n- value: 1\n"),
    (Node, "children:\n- next: {} # c\n", "m.children[0].next = None", "children:\n- {}\n"),
    (Node, "children:\n- value: 1\n", "m.children.append(Node(value=2, children=[{}]))",
        "children:\n- value: 1\n- children:\n  - {}\n  value: 2\n"),
    (Node, "children:\n- value: 1 # one\n  next: {}\n- value: 2\n", "m.children.reverse()",
        "children:\n- value: 2\n- value: 1 # one\n  next: {}\n"),
    (Node, "next: {}\n", "m.next = None", "{}\n"),
    (Node, "named:\n  ? a\n  : {}\n", "m.named = {'b': {}}", "named:\n  b: {}\n"),
    (Node, "children: [value: 1]", "m.children[:] = [Node(), Node(value=1, next={})]",
        "children: [{}, {next: {}, value: 1}]"),
    (Node, "children: [value: 1, {}]", "m.children[0].value = 2", "children: [{value: 2}, {}]"),
    (Node, "children: [&a {value: 1}, *a, *a]\n", "m.children[1].value = 2",
        "children: [&a {value: 1}, {value: 2}, *a]\n"),
    (Node, "value: &v 1\nnext: {value: *v}\n", "m.value = 2", "value: &v 2\nnext: {value: 1}\n"),
    (Node, "next: &a {value: 1, next: {}}\nchildren:\n- <<: *a\n", "m.children[0].clear()",
        "next: &a {value: 1, next: {}}\nchildren:\n- <<: *a\n  next: null\n  value: 0\n"),
    (Node, "next: &a\n  value: 0x1\n  blob: 'AA=='\nchildren: [*a, *a]\n", "m.next = None",
        'children: [&a {value: 0x1, blob: "AA=="}, *a]\n'),
    (Node, "children:\n- &a\n  value: &v 1\n- <<: *a  # c\n  next: {}\nvalue: *v\n", "del m.children[0]",
        "children:\n- <<: &a {value: 1}  # c\n  next: {}\nvalue: &v 1\n"),
    (Leaf, "a:\t1\t# c\n\t\ns: x\ty\n", "m.a = 2", "a:\t2\t# c\n\t\ns: x\ty\n"),
    (Node, "children:\n  # one *\n  - value: 1\n  # two\n  - value: 2 # &\n", "m.children.reverse()",
        "children:\n  # two\n  - value: 2 # &\n  # one *\n  - value: 1\n"),
]
# fmt: on


@pytest.mark.parametrize(
    ("name", "cls", "before", "code", "after"),
    [(name, *case) for name, cases in {"a.pbtxt": TEXT, "a.json": JSON, "a.yaml": YAML}.items() for case in cases],
)
def test_only_what_changed_is_rewritten(name, cls, before, code, after):
    assert edited(cls, name, before, code) == after


@pytest.mark.parametrize("name", ["a.config", "a.yaml"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_line_ends_encoding_and_mark_stay(name, newline, encoding):
    before, after = ("\ufeff" + text.replace("\n", newline) for text in ("# é😀\na: 1\n", '# é😀\na: 2\ns: "é"\n'))
    assert edited(Leaf, name, before.encode(encoding), "m.a = 2; m.s = 'é'") == after.encode(encoding)


def test_a_comment_that_is_not_utf8_stays():
    assert edited(Leaf, "a.pbtxt", b"a: 1 # caf\xe9", "m.a = 2") == b"a: 2 # caf\xe9"


def test_what_is_ignored_stays():
    before = "future { x: 1 }\noptional_enum: PINK\noptional_int32: 1\n"
    assert edited(Three, "a.pbtxt", before, "m.optional_int32 = 2", ignore_unknown=True) == before.replace(
        "2: 1", "2: 2"
    )


def test_binary_and_compressed_files():
    assert edited(Leaf, "a.pb", b"\x08\x01\x48\x07", "m.a = 2") == b"\x08\x02\x48\x07"
    assert gzip.decompress(edited(Leaf, "a.pbtxt.gz", gzip.compress(b"a: 1 # c"), "m.a = 2")) == b"a: 2 # c"


@pytest.mark.parametrize(
    ("name", "text", "code", "error", "complaint"),
    [
        ("a.pbtxt", "value: 0x1", "m.value = 2; m.value = 1", None, ""),
        ("a.pbtxt", "value: 1", "m.value = 2; raise KeyError('stop')", KeyError, "stop"),
        ("a.pbtxt", "value: 1", "m.children.append(5)", fastproto.EncodeError, r"children\[0\]"),
        ("a.pbtxt", "value: 1", "m.merge(b'\\x48\\x07')", fastproto.EncodeError, "text cannot hold"),
        ("a.pbtxt", "valeu: 1", "", fastproto.DecodeError, r"a\.pbtxt: .*at 1:1"),
    ],
)
def test_the_file_is_not_touched(name, text, code, error, complaint, monkeypatch):
    monkeypatch.setattr(os, "replace", lambda *_: pytest.fail("it was replaced"))
    with pytest.raises(error, match=complaint) if error else nullcontext():
        edited(Node, name, text, code)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: text}


def test_a_change_from_elsewhere_is_not_overwritten():
    with pytest.raises(fastproto.Error, match="changed while it was being edited"):
        edited(Leaf, "a.pbtxt", "a: 1", "m.a = 2; __import__('pathlib').Path('a.pbtxt').write_text('a: 3')")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.pbtxt": "a: 3"}


def test_the_block_may_change_the_working_folder(tmp_path):
    Path("a.pbtxt").write_text("a: 1")
    Path("elsewhere").mkdir()
    with config.edit(Leaf, "a.pbtxt") as m:
        os.chdir("elsewhere")
        m.a = 2
    assert (tmp_path / "a.pbtxt").read_text() == "a: 2"


def test_a_draft_writes_absent_zeros_and_deletes_them():
    draft = Draft(b"children { value: 1 }\n", "text", Scope(Node))
    for assignment in "value=0", "next.value=0", "children[*].blob=", "named=[]":
        draft.assign(assignment)
    assert draft.data == b'children { value: 1 blob: "" }\nvalue: 0\nnext {\n  value: 0\n}\nnamed: []\n'
    for path in "value", "children", "next.value", "named", "next.next.value":
        draft.delete(path)
    assert draft.data == b"next {\n}\n"
