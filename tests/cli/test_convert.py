import gzip
import json
import zlib
from pathlib import Path

import pytest

from tests.records.reference import frame

NODE = b"\x0a\x03add\x12\x05AddV2\x1a\x01x"
FORMS = {
    "binary": NODE,
    "json": b'{\n  "name": "add",\n  "op": "AddV2",\n  "input": [\n    "x"\n  ]\n}\n',
    "jsonl": b'{"name":"add","op":"AddV2","input":["x"]}\n',
    "text": b'name: "add"\nop: "AddV2"\ninput: "x"\n',
    "tfrecord": frame([NODE]),
    "delimited": frame([NODE], "delimited"),
}
TWO = [b"\x0a\x01a", b"\x0a\x02\xc3\xa9"]
LINES = '{"name": "a"}\n{"name": "é"}\n'


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("target", FORMS)
def test_every_format_to_every_other(run, source, target):
    result = run(f"convert -t tensorflow.NodeDef --from {source} --to {target}", stdin=FORMS[source])
    assert (result.status, result.errors) == (0, "")
    if target == "jsonl":
        assert [json.loads(line) for line in result.lines] == [json.loads(FORMS[target])]
    else:
        assert result.data == FORMS[target]


@pytest.mark.parametrize("source", [format for format in FORMS if format != "delimited"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
def test_content_tells_the_format(run, source, pack):
    assert run("convert -t NodeDef --to binary", stdin=pack(FORMS[source])).data == NODE


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("NodeDef", b"\x0a\x20" + b"a" * 32),  # All printable.
        ("NodeDef", b"\x0a{" + b"a" * 123),  # A newline and a brace.
        ("NodeDef", b"\x0a#" + b"a" * 35),  # Also a comment in the text format.
        ("google.protobuf.Duration", b"\x08\x1d"),  # A zlib header.
    ],
    ids=range(4),
)
def test_binary_that_resembles_something_else(run, name, data):
    assert run(f"convert -t {name} --to binary", stdin=data).data == data


def test_suffixes_tell_format_and_compression(run):
    Path("a.tfrecord-00000-of-00002").write_bytes(frame(TWO))
    assert run("convert a.tfrecord-* -t NodeDef b.jsonl.gz").status == 0
    assert list(map(json.loads, gzip.decompress(Path("b.jsonl.gz").read_bytes()).splitlines())) == [
        {"name": "a"},
        {"name": "é"},
    ]
    assert run("convert b.jsonl.gz -o c.tfrecord.zlib -t NodeDef").status == 0
    assert zlib.decompress(Path("c.tfrecord.zlib").read_bytes()) == frame(TWO)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a"])
@pytest.mark.parametrize(
    "data",
    [
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n").encode(),
        LINES.replace("\n", "\r").encode(),
        LINES.rstrip().encode(),
        ("\n" + LINES.replace("\n", " \n\n")).encode(),
        b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(True)),
        '[{"name": "a"}, {"name": "é"}]'.encode(),
        '[\n {"name": "a"},\n {"name": "é"}\n]\n'.encode(),
        '{\n "name": "a"\n}\n{\n "name": "é"\n}\n'.encode(),
    ],
    ids=range(10),
)
def test_json_as_people_save_it(run, name, data):
    Path(name).write_bytes(data)
    assert run(f"convert {name} -t NodeDef --to tfrecord") == (0, frame(TWO), "")


def test_only_a_newline_ends_a_line(run):
    data = '{"name": "a\u2028b\x85"}\n'.encode()
    assert run("convert -t NodeDef -f jsonl --to binary", stdin=data).data == b"\x0a\x07" + "a\u2028b\x85".encode()


@pytest.mark.parametrize(
    ("data", "place"),
    [
        (b'{"name": "a"}\n\n{"nmae": "b"}\n', "3:2"),
        (b'{"name": "a"}\n{"name": "b', "2:"),
        (b'{"name": "a"}\n{"name": "\xe9"}\n', "2:"),
        (b'[{"name": "a"},\n  {"nmae": "b"}]', "2:4"),
        (b'[{"name": "a"}\n {"name": "b"}]', "2:2"),
        (b'[{"name": "a"}] x', "1:17"),
        (b'[{"name": "a"},]', "1:16"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named_and_the_old_output_stays(run, data, place):
    Path("in.jsonl").write_bytes(data)
    Path("out.tfrecord").write_bytes(b"old")
    run("convert in.jsonl out.tfrecord -t NodeDef").refused("in.jsonl", f" at {place}")
    assert Path("out.tfrecord").read_bytes() == b"old"
    assert len(list(Path().iterdir())) == 2


def test_a_pipe_gets_the_records_before_a_fault(run):
    result = run("convert -t NodeDef --to jsonl", stdin=frame(TWO)[:-1])
    result.refused("record 1", "truncated")
    assert list(map(json.loads, result.lines)) == [{"name": "a"}]


def test_payloads_need_no_type(run):
    assert run("convert --to delimited", stdin=frame([b"\xff", b""])).data == b"\x01\xff\x00"
    run("convert --to json", stdin=NODE).refused("--type")
    run("convert --to binary", stdin=FORMS["text"]).refused("--type")


def test_one_record_can_be_picked(run):
    run("convert --to binary", stdin=frame(TWO)).refused("several", "--limit 1")
    assert run("convert --to binary --skip 1 --limit 1", stdin=frame(TWO)).data == TWO[1]
    run("convert --to binary --skip 2", stdin=frame(TWO)).refused("no message")


def test_no_bytes_are_one_message_or_no_records(run):
    assert run("convert -t NodeDef --to json").lines == ["{}"]
    assert run("convert -t NodeDef --to tfrecord") == (0, b"", "")


def test_a_text_file_can_name_its_type(run):
    assert run("convert --to binary", stdin=b"# proto-message: tensorflow.NodeDef\n" + FORMS["text"]).data == NODE


def test_dropping_unknown_fields_is_reported(run):
    graph = b"\x0a\x03\xf8\x01\x07"
    assert "1 message had fields" in run("convert -t GraphDef --to json", stdin=graph).errors
    assert run("convert -t GraphDef --to binary", stdin=graph) == (0, graph, "")


def test_options_reach_the_formats(run):
    data = b'{"operationTimeoutInMs": 5, "extra": 1}'
    run("convert -t ConfigProto --to json", stdin=data).refused("extra")
    result = run("convert -t ConfigProto --to json --ignore-unknown --proto-names --indent 0", stdin=data)
    assert list(map(json.loads, result.lines)) == [{"operation_timeout_in_ms": "5"}]
    assert (
        run("convert -t NodeDef --to binary --deterministic", stdin=b"\x12\x01b\x0a\x01a").data == b"\x0a\x01a\x12\x01b"
    )
    run("convert -t GraphDef --to json --max-depth 1", stdin=b"\x0a\x06\x32\x04\x0a\x02ab").refused("--max-depth")


@pytest.mark.parametrize("format", ["binary", "jsonl", "tfrecord"])
def test_max_length_bounds_what_is_inflated(run, format):
    run(f"convert -t NodeDef -f {format} --to text --max-length 9", stdin=gzip.compress(FORMS[format])).refused(
        "--max-length"
    )


def test_a_wrong_format_gets_a_hint(run):
    Path("graph.pb").write_bytes(FORMS["text"])
    run("convert graph.pb -t NodeDef --to json").refused("graph.pb", "--from text")
    run("convert -t NodeDef --to jsonl", stdin=FORMS["delimited"] * 2).refused("--from delimited")


@pytest.mark.parametrize(
    ("first", "second", "data"),
    [
        ("a.tfrecord", "b.tfrecord", FORMS["tfrecord"]),
        ("a.tfrecord.gz", "b.tfrecord", FORMS["tfrecord"]),
        ("a.pbtxt", "b.pbtxt", FORMS["text"]),
        ("a.config", "b.config", FORMS["text"]),
        ("train.record", "test.record", FORMS["tfrecord"]),
        ("part-00000", "part-00001", FORMS["tfrecord"]),
    ],
    ids=range(6),
)
def test_the_second_match_of_an_unquoted_glob_is_not_overwritten(run, first, second, data):
    for name in first, second:
        Path(name).write_bytes(data)
    run(f"convert {first} {second} -t NodeDef --to jsonl").refused(second, "quote the glob")
    assert Path(second).read_bytes() == data
    assert run(f"convert {first} -o {second} -t NodeDef --to jsonl").status == 0


@pytest.mark.parametrize("names", ["in out", "in.dat out.dat", "a.tfrecord out.txt", "1 2"])
@pytest.mark.parametrize("format", ["jsonl", "tfrecord", "delimited"])
def test_a_conversion_can_be_run_again(run, names, format):
    Path(names.split()[0]).write_bytes(FORMS["tfrecord"])
    assert [run(f"convert {names} -t NodeDef --to {format}").status for _ in range(2)] == [0, 0]


def test_an_earlier_output_among_the_inputs_is_refused(run):
    Path("a.tfrecord").write_bytes(FORMS["tfrecord"])
    assert run("convert *.tfrecord all.tfrecord").status == 0
    run("convert *.tfrecord all.tfrecord").refused("all.tfrecord", "also the output")
    assert run("convert all.tfrecord all.tfrecord --limit 1").status == 0
    assert Path("all.tfrecord").read_bytes() == FORMS["tfrecord"]


def test_the_printers_options(run):
    assert run("convert -t AttrValue --to jsonl --enum-numbers", stdin=b"type: DT_HALF").lines == ['{"type":19}']
    assert run("convert -t tensorflow.Int64List --to text --short-lists", stdin=b"value: 1 value: 2").lines == [
        "value: [1, 2]"
    ]


def test_the_corpus_converts_to_what_google_wrote(run, shared):
    corpus = shared / "corpus"
    result = run("convert -t ConfigProto --to json", corpus / "config.pbtxt")
    assert json.loads(result.data) == json.loads((corpus / "config.json").read_bytes())
    assert run("convert -t Example -o small.jsonl", corpus / "small.tfrecord.gz").status == 0
    assert run("diff -t Example small.jsonl", corpus / "small.tfrecord") == (0, b"", "")
    result = run("show -t ModelProto -n 1 --schema", shared / "schemas" / "onnx.binpb", corpus / "convnet.onnx.binpb")
    assert result.lines[0].startswith("ir_version: ")
