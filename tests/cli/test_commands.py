from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, text_format

from fastproto.schemas.google.protobuf import FileDescriptorSet
from tests.records.reference import frame
from tests.support import run_python

NODES = [b"\x0a\x01a", b"\x0a\x01b", b"\x0a\x01c"]
GRAPH = frame(NODES, "delimited").replace(b"\x03", b"\x0a\x03")


@pytest.fixture
def schema(tmp_path):
    point = {"name": "Point", "field": [{"name": "x", "number": 1, "type": "TYPE_INT32", "label": "LABEL_OPTIONAL"}]}
    file = {"name": "geo.proto", "package": "geo", "message_type": [point]}
    (tmp_path / "geo.binpb").write_bytes(FileDescriptorSet(file=[file]).encode())


def test_show_stops_at_the_limit(run):
    result = run("show -t NodeDef --limit 2", stdin=frame(NODES)[:-1])
    assert (result.status, result.lines) == (0, ["# record 0", 'name: "a"', "", "# record 1", 'name: "b"'])
    assert run("show -t NodeDef --skip 2", stdin=frame(NODES)).lines == ["# record 2", 'name: "c"']
    assert run("show --limit 0", stdin=frame(NODES)) == (0, b"", "")


def test_show_shortens_a_single_message(run):
    assert run("show -t GraphDef -n 1", stdin=GRAPH).lines == ["node {", '  name: "a"', "}", "# node: 1 of 3 shown"]
    assert run("show -n 1", stdin=GRAPH).lines == ["1 {", '  1: "a"', "}", "# 1: 1 of 3 shown"]


def test_show_without_a_type_prints_the_raw_tree(run):
    data = b"\x08\x96\x01\x12\x02hi\x1a\x02\x08\x01\x25\x00\x00\xc0\x3f\x2a\x02\x1b\xff\x33\x08\x02\x34\x38"
    assert run("show", stdin=data + b"\xff" * 9 + b"\x01").lines == [
        "1: 150",
        '2: "hi"',
        *["3 {", "  1: 1", "}"],
        "4: 0x3fc00000  # 1.5",
        '5: "\\033\\377"',
        *["6 {", "  1: 2", "}"],
        "7: 18446744073709551615  # -1",
    ]


def test_show_survives_what_is_no_message(run):
    assert run("show", stdin=frame([b"\xff"])).lines == ["# record 0", '"\\377"  # not a message']
    run("show", stdin=b"\x0a\x05\x00").refused("at byte")
    deep = b""
    for _ in range(2000):
        deep = b"\x0a" + frame([deep], "delimited")
    assert run("show", stdin=deep).status == 0


@pytest.mark.parametrize("character", ["\x9b", "\x85", "\u202e", "\u2066", "\u2028", "\x1b", "\x7f"], ids=ascii)
def test_what_would_steer_the_terminal_is_escaped(run, character):
    name = f"a{character}é"
    data = b"\x0a" + frame([name.encode()], "delimited")
    Path("a.pb").write_bytes(data)
    Path("empty.pb").touch()
    typed = ["show a.pb", "show a.pb -n 0", "get a.pb name", "diff a.pb empty.pb"]
    for line in [*(f"{line} -t NodeDef" for line in typed), "show a.pb", "diff a.pb empty.pb"]:
        assert '"a\\' in run(line).data.decode() and character not in run(line).data.decode()
    assert text_format.Parse(run("show a.pb -t NodeDef").data, descriptor_pb2.FileDescriptorProto()).name == name
    assert character not in run("show", name).errors


def test_types_searches_and_lists_fields(run, schema):
    assert "tensorflow.tpu.AdadeltaParameters" in run("types TPU adadelta").lines
    assert run("types xla.Precision*g").lines == ["xla.PrecisionConfig"]
    assert "  map<string, tensorflow.AttrValue> attr = 5;" in run("types tensorflow.NodeDef").lines
    assert "  HIGHEST = 2;" in run("types xla.PrecisionConfig.Precision").lines
    assert run("types -s geo.binpb").lines == ["geo.Point"]
    result = run("types GrpahDef")
    assert result.status == 1 and "tensorflow.GraphDef" in result.errors


def test_a_schema_adds_types(run, schema):
    assert run("show -t geo.Point -s geo.binpb", stdin=b"\x08\x03").lines == ["x: 3"]
    assert run("show -t NodeDef -s geo.binpb", stdin=NODES[0]).lines == ['name: "a"']


def test_generate_writes_modules_that_import(run, schema, tmp_path):
    result = run("generate geo.binpb --out made")
    assert result.lines and all(Path(line).is_file() for line in result.lines)
    source = "import sys; sys.path.insert(0, sys.argv[1]); import geo; print(geo.Point(x=3).encode().hex())"
    assert run_python(source, tmp_path / "made").strip() == "0803"


def test_a_schema_can_be_a_quoted_glob(run, schema):
    assert run("generate g*.binpb --out made").status == 0
    assert Path("made/geo/__init__.py").is_file()
    assert run("types -s g*.binpb").lines == ["geo.Point"]


def test_generate_writes_services_and_warns_in_one_line(run, schema):
    method = {"name": "Move", "input_type": ".geo.Spot", "output_type": ".geo.Spot"}
    service = {"name": "Map", "method": [method]}
    file = {"name": "map.proto", "package": "geo", "message_type": [{"name": "Spot"}], "service": [service]}
    Path("map.binpb").write_bytes(FileDescriptorSet(file=[file]).encode())
    assert run("generate geo.binpb --out made").errors == ""
    result = run("generate map.binpb --out made --grpc")
    assert "class MapStub" in Path("made/geo/services_grpc.py").read_text()
    assert result.status == 0 and result.errors.count("\n") == 1
    assert result.errors.startswith("fastproto: warning: ") and "Point" in result.errors


def test_index_lists_each_record_as_an_offset_and_a_size(run):
    Path("data").mkdir()
    Path("data/a.tfrecord").write_bytes(frame([b"a", b"bcd"]))
    Path("data/b.tfrecord").write_bytes(frame([b""]))
    for line, made in [
        ("index data", "data/a.tfrecord.idx"),
        ("index data/* -o indexes", "indexes/a.tfrecord.idx"),
        ("index data/a.tfrecord -o one.index", "one.index"),
        ("index data/a.tfrecord two.idx", "two.idx"),
    ]:
        assert run(line).lines[0].replace("\\", "/") == f"{made}: 2 records"
        assert Path(made).read_bytes() == b"0 17\n17 19\n"
    run("index data/a.tfrecord -o data/a.tfrecord").refused("also the output")
    run("index data -o all.idx").refused("folder")
    run("index data/a.tfrecord -o", "").refused("empty")
    run("index data data/a.tfrecord -o indexes").refused("same name")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("shwo", "did you mean 'show'"),
        ("show --limt 3", "did you mean '--limit'"),
        ("show --limit -1", "--limit"),
        ("--limit 3 show", "command comes first"),
        ("show missing.pb", "missing.pb: No such file"),
        ("verify *.none", "*.none: No file matches"),
        ("show .", ".: "),
        ("convert a b c", "quote a glob"),
        ("show -t tensorflow.GrphDef", "did you mean 'tensorflow.GraphDef'"),
        ("show -t tf.train.Example", "did you mean 'tensorflow.Example'"),
        ("show -t qqqq.zzzz", "--schema"),
        ("show -t tensorflow.DataType", "enum"),
        ("show -t Type", "ambiguous"),
        ("show -t NodeDef -s missing.binpb", "missing.binpb"),
        ("show -t NodeDef -f binary --max-depth 99999999", "depth"),
        ("convert", "--to"),
        ("convert - out.csv", "out.csv"),
        ("convert - missing/out.pb", "missing/out.pb"),
        ("convert - a.pb -o b.pb", "twice"),
        ("diff a.pb", "required"),
        ("generate", ".proto"),
    ],
)
def test_a_mistake_gets_one_line(run, line, words):
    run(line).refused(words)


def test_a_type_of_an_unknown_package_asks_for_its_schema(run):
    run("show -t shop.Order", stdin=b"\x08\x01").refused("--schema")
