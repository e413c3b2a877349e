import bz2
import gzip
from pathlib import Path

import pytest

from tests.records.reference import frame

NODES = [b"\x0a\x01a", b"\x0a\x01b", b"\x0a\x01c"]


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


@pytest.mark.parametrize(
    ("name", "good", "partial", "broken"),
    [
        ("a.pbtxt", b'input { name: "a" }', b"input { dims: 1 }", b"input {"),
        ("a.config", b'input { name: "a" }', b"input { dims: 1 }", b"inptu {}"),
        ("a.json", b'{"input": [{"name": "a"}]}', b'{"input": [{}]}', b'{"input": 1}'),
        ("a.pb", b"\x22\x03\x0a\x01a", b"\x22\x00", b"\x22\x03\x0a"),
    ],
    ids=range(4),
)
def test_single_messages_are_checked_with_their_required_fields(run, serving, name, good, partial, broken):
    def verify(data):
        Path(name).write_bytes(data)
        result = run(f"verify {name} {serving}")
        assert result.lines[0].startswith(f"{name}: ") and "TFRecord" not in result.lines[0]
        return result.status, result.lines[0]

    assert verify(good) == (0, f"{name}: ok, 1 message")
    assert verify(broken)[0] == 1
    status, line = verify(partial)
    assert status == 1 and "required" in line and "input[0]" in line


def test_an_empty_json_file_is_no_message(run):
    Path("a.json").touch()
    assert run("verify a.json -t NodeDef").status == 1


def test_without_a_type_the_syntax_is_checked(run):
    assert run("verify", stdin=NODES[0]).status == 0
    assert run("verify", stdin=NODES[0] + b"\x12\x05").status == 1
    for format, good, bad in ("text", b"a { b: 1 }", b"a { b: 1"), ("jsonl", b'{"a": 1}\n{}', b"{}\n3"):
        assert "ok" in (line := run(f"verify -f {format}", stdin=good).lines[0]) and "pass --type" in line
        assert (result := run(f"verify -f {format}", stdin=bad)).status == 1 and "Empty" not in result.lines[0]


@pytest.mark.parametrize("name", ["a.pb", "a.pbtxt", "a.json", "a.yaml", "a.delimited", "a.parquet", "a"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_good_first_checksum_means_records(run, name, pack):
    Path(name).write_bytes(pack(frame(NODES)))
    assert run(f"verify {name}").lines == [f"{name}: ok, 3 records"]


def test_a_bad_first_checksum_is_still_told_as_that(run):
    data = bytearray(frame(NODES))
    data[9] ^= 1
    result = run("verify", stdin=data)
    assert result.status == 1 and "wrong checksum" in result.lines[0]


@pytest.mark.parametrize("name", ["a.tfrecord", "a.pb", "a.pbtxt", "a.json", "a.jsonl", "a.parquet", "a"])
@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3\n", "Git LFS"),
        (bz2.compress(frame(NODES)), "bzip2"),
        (b"<!DOCTYPE html>\n<html></html>\n", "HTML"),
    ],
    ids=range(3),
)
def test_a_wrong_file_is_named_under_any_suffix(run, name, data, what):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    Path(name).write_bytes(data)
    for type in "", "-t NodeDef":
        run(f"show {name} {type}").refused(name, what)
        result = run(f"verify {name} {type}")
        assert result.status == 1 and result.lines[0].count(f"looks like {what}") + result.lines[0].count("a Git") == 1


def test_snappy_is_named_by_its_suffix(run):
    Path("a.tfrecord.snappy").write_bytes(b"\0\0\0\x16\x13\x48" + frame(NODES[:1]) + b"\0")
    run("show a.tfrecord.snappy").refused("snappy data")
    assert "snappy data" in run("verify a.tfrecord.snappy").lines[0]


@pytest.mark.parametrize("is_url", [False, True])
def test_a_folder_stands_for_its_files(run, tmp_path, is_url):
    files = {
        "part-1": frame(NODES[1:]),
        "part-0": frame(NODES[:1]),
        "_SUCCESS": b"",
        ".part.tmp": b"?",
        "a.idx": b"0 9\n",
    }
    if is_url:
        folder = f"memory://{tmp_path.name}/out"
        pytest.importorskip("fsspec").get_mapper(folder).update(files)
    else:
        Path(folder := "out").mkdir()
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
    assert run(f"verify {folder}").lines[-1] == "2 files, 0 bad, 3 good records"
    assert run(f"verify {folder}/[!_]*").lines[-1] == "2 files, 0 bad, 3 good records"
    assert run(f"verify {folder}/a.idx {folder}/part-0 {folder}/part-1").lines[-1] == "2 files, 0 bad, 3 good records"
    assert run(f"convert {folder} --to tfrecord").data == frame(NODES)
