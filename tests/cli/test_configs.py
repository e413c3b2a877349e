"""`get`, `set` and `merge`, and configs in the other commands."""

import gzip
import json
from pathlib import Path

import pytest

BASE = """\
# The model.
name: "resnet"   # keep
batch: 8
rate: 0.6
input { name: "image" dims: [3, 224] }
input { name: "mask" }
"""
YAML = "# The model.\nname: resnet  # keep\nbatch: 8\nrate: 0.6\n"
PROTO = 'syntax = "proto3"; package lab; message Trial { int32 seed = 1; string note = 2; }'


@pytest.fixture(autouse=True)
def base(tmp_path):
    (tmp_path / "base.pbtxt").write_bytes(BASE.encode())


@pytest.fixture
def yaml():
    return pytest.importorskip("ruamel.yaml").YAML(typ="safe")


@pytest.mark.parametrize(
    ("paths", "lines"),
    [
        ("name batch rate", ["resnet", "8", "0.6"]),
        ('input[name="image"].dims[-1]', ["224"]),
        ("input[*].name", ["image", "mask"]),
        ("input[0].dims input[1].dims", ["[3, 224]", "[]"]),
        ("input[0]", ['name: "image"', "dims: 3", "dims: 224"]),
    ],
)
def test_get_prints_a_value_a_line(run, serving, paths, lines):
    result = run(f"get base.pbtxt {paths} {serving}")
    assert (result.status, result.lines) == (0, lines)


def test_get_quotes_what_one_line_cannot_hold(run):
    assert run("get - name -t NodeDef", stdin=b'name: "a\\nb"').lines == ['"a\\nb"']
    assert run("get - attr -t NodeDef", stdin=b'attr { key: "T" value { type: DT_HALF } }').lines == [
        '{"T": {type: DT_HALF}}'
    ]


def test_get_prints_nothing_if_a_path_is_bad(run, serving):
    result = run(f"get base.pbtxt name bacth {serving}")
    result.refused("base.pbtxt", "did you mean 'batch'")
    assert result.data == b""


def test_set_prints_and_keeps_the_comments(run, serving):
    result = run(f"set base.pbtxt batch=0 name=vit --delete input[1] {serving}")
    expected = BASE.replace("8", "0").replace("resnet", "vit").replace('input { name: "mask" }\n', "")
    assert result == (0, expected.encode(), "")
    assert Path("base.pbtxt").read_text() == BASE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_set_writes_in_place_or_elsewhere(run, serving, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    Path("base.pbtxt").write_bytes(saved(BASE))
    assert run(f"set base.pbtxt batch=4 -o other.pbtxt {serving}") == (0, b"", "")
    assert run(f"set base.pbtxt -i batch=2 {serving}") == (0, b"", "")
    assert Path("other.pbtxt").read_bytes() == saved(BASE.replace("8", "4"))
    assert Path("base.pbtxt").read_bytes() == saved(BASE.replace("8", "2"))


def test_set_keeps_compression_and_can_change_the_format(run, serving):
    Path("a.pbtxt.gz").write_bytes(gzip.compress(b"batch: 1  # one\n"))
    assert run(f"set a.pbtxt.gz -i batch=2 {serving}").status == 0
    assert gzip.decompress(Path("a.pbtxt.gz").read_bytes()) == b"batch: 2  # one\n"
    assert run(f"set a.pbtxt.gz batch=3 -o a.json {serving}").status == 0
    assert json.loads(Path("a.json").read_bytes()) == {"batch": 3}


def test_set_writes_a_zero_that_was_absent(run):
    assert run("set - step=0 -t tensorflow.Event", stdin=b"wall_time: 1\n").data == b"wall_time: 1\nstep: 0\n"


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("-i batch=1 rate=fast", "rate=fast"),
        ("-i batch=1 --delete nmae", "did you mean 'name'"),
        ("-i batch", "batch"),
        ("-i", "PATH=VALUE"),
        ("-i -o other.pbtxt batch=1", "not allowed"),
    ],
)
def test_a_refused_set_changes_nothing(run, serving, rest, words):
    run(f"set base.pbtxt {rest} {serving}").refused(words)
    assert Path("base.pbtxt").read_text() == BASE


def test_set_takes_one_message(run):
    Path("a.jsonl").write_text('{"name": "a"}\n{"name": "b"}\n')
    run("set a.jsonl -i name=c -t NodeDef").refused("a.jsonl", "one message")
    run("set - -i name=c -t NodeDef", stdin=b'name: "a"').refused("standard input")


def test_merge_lays_files_over_each_other(run, serving):
    Path("prod.json").write_text('{"batch": 0, "input": [{"name": "text"}]}')
    result = run(f"merge base.pbtxt prod.json --set rate=1.5 {serving}")
    assert result.lines == ['name: "resnet"', "batch: 0", "rate: 1.5", "input {", '  name: "text"', "}"]
    assert run(f"merge base.pbtxt prod.json --lists append -o all.json {serving}").status == 0
    assert [port["name"] for port in json.loads(Path("all.json").read_bytes())["input"]] == ["image", "mask", "text"]


def test_merge_names_the_layer_at_fault(run, serving):
    Path("prod.pbtxt").write_text("\nbacth: 1")
    run(f"merge base.pbtxt prod.pbtxt {serving}").refused("prod.pbtxt", "2:1", "did you mean 'batch'")


def test_yaml_in_every_command(run, serving, yaml):
    Path("a.yaml").write_text(YAML, newline="")
    assert yaml.load(run(f"convert base.pbtxt --to yaml {serving}").data)["input"][0]["dims"] == [3, 224]
    assert run(f"show a.yaml {serving}").lines == ['name: "resnet"', "batch: 8", "rate: 0.6"]
    assert run(f"set a.yaml batch=16 {serving}").data.decode() == YAML.replace("8", "16")
    assert yaml.load(run(f"merge a.yaml --set name=vit {serving}").data) == {"name": "vit", "batch": 8, "rate": 0.6}
    assert run(f"convert base.pbtxt b.yml {serving}").status == 0
    assert run(f"diff base.pbtxt b.yml {serving}") == (0, b"", "")
    assert run(f"verify a.yaml {serving}").status == 0


@pytest.mark.parametrize("name", ["pipeline.config", "pipeline.cfg"])
def test_a_config_is_written_as_text_and_read_by_content(run, name):
    assert run(f"convert - {name} -t NodeDef", stdin=b"\x0a\x01a").status == 0
    assert Path(name).read_text() == 'name: "a"\n'
    for data in b"\x0a\x01a", b'{"name": "a"}', "# café\nname: 'a'".encode("cp1252"):
        Path(name).write_bytes(data)
        assert run(f"show {name} -t NodeDef").lines == ['name: "a"']


def test_a_header_names_the_schema(run):
    pytest.importorskip("grpc_tools")
    Path("repo/protos").mkdir(parents=True)
    Path("repo/runs").mkdir()
    Path("repo/protos/trial.proto").write_text(PROTO)
    Path("repo/runs/a.pbtxt").write_text("# proto-file: protos/trial.proto\n# proto-message: Trial\nseed: 3\n")
    Path("b.json").write_text('{"seed": 4}')
    assert run("get repo/runs/a.pbtxt seed").lines == ["3"]
    assert run("diff b.json repo/runs/a.pbtxt").lines == ["seed: 4 -> 3"]
    assert run("merge repo/runs/a.pbtxt b.json").lines == ["seed: 4"]


def test_a_header_is_read_only_for_a_type_that_is_not_known(run, serving):
    assert run("show", stdin=b"# proto-file: gone.proto\n# proto-message: NodeDef\nop: 'A'").lines == ['op: "A"']
    assert run("show -t Serving", stdin=b"# proto-file: serving.binpb\nbatch: 1").lines == ["batch: 1"]
    run("show", stdin=b"# proto-file: gone.proto\n# proto-message: Trial\n").refused("gone.proto", "--schema")
    run("show", stdin=b"# proto-file: memory://a.proto\n# proto-message: Trial\n").refused("memory://a.proto", "local")
