import gzip
from pathlib import Path

import pytest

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


def test_verify_reports_each_file(run):
    Path("a.tfrecord.gz").write_bytes(gzip.compress(frame(NODES)))
    Path("b.tfrecord").write_bytes(frame(NODES)[:-1] + b"?")
    Path("c.tfrecord").touch()
    assert run("verify a.tfrecord.gz") == (0, b"a.tfrecord.gz: ok, 3 records\n", "")
    result = run("verify *.tfrecord*")
    assert result.status == 1
    assert result.lines[1:] == [
        "b.tfrecord: record 2: corrupt record (wrong checksum) at byte 38, after 2 good records",
        "c.tfrecord: ok, 0 records",
        "3 files, 1 bad, 5 good records",
    ]


def test_verify_with_a_type_decodes(run):
    data = frame([*NODES, b"\x0a\x01\xff"], "delimited")
    assert run("verify -f delimited", stdin=data).status == 0
    result = run("verify -f delimited -t NodeDef", stdin=data)
    assert result.status == 1 and "record 3: tensorflow.NodeDef.name" in result.lines[0]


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
