import gzip
import io
import os
import sys
import threading

import pytest

from fastproto import DecodeError, records
from fastproto._files import suffixes
from tests.records.reference import frame
from tests.support import manifest, shared_path


def make(path, *payloads):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(frame(payloads))
    return path


def test_a_folder_gives_its_own_files_in_order(tmp_path):
    for name in "b", "a", "_SUCCESS", ".a.tmp", "a.idx", "deep/c":
        make(tmp_path / "out[1]" / name, name.encode())
    assert list(records.read(tmp_path / "out[1]")) == [b"a", b"b"]
    with pytest.raises(FileNotFoundError, match="no files"):
        records.read(tmp_path)


def test_globs_are_sorted_and_skip_folders(tmp_path):
    for name in "b", "a", "deep/c":
        make(tmp_path / f"{name}.rec", name.encode())
    (tmp_path / "folder.rec").mkdir()
    assert list(records.read(tmp_path / "*.rec")) == [b"a", b"b"]
    assert list(records.read(str(tmp_path / "**" / "*.rec"))) == [b"a", b"b", b"deep/c"]
    assert list(records.read([tmp_path / "b.rec", tmp_path / "[a].rec"])) == [b"b", b"a"]


def test_a_glob_leaves_out_indexes_but_not_records_that_are_named_so(tmp_path):
    for name, payloads, index in ("a", [b"a"], b"0 17\n"), ("b", [], b""):
        make(tmp_path / name, *payloads)
        (tmp_path / f"{name}.idx").write_bytes(index)
    assert list(records.Dataset(tmp_path / "*", index=tmp_path / "*.idx")) == [b"a"]
    make(tmp_path / "a.idx", b"data")
    assert list(records.read(tmp_path / "*")) == [b"a", b"data"]
    assert list(records.read(tmp_path / "*.idx")) == [b"data"]


def test_what_exists_is_not_a_pattern(tmp_path):
    make(tmp_path / "run1" / "a1.rec", b"wrong")
    path = make(tmp_path / "run[1]" / "a[1].rec", b"right")
    assert list(records.read(path)) == list(records.read(path.parent / "*.rec")) == [b"right"]


@pytest.mark.parametrize("name", ["*.rec", "missing.rec"])
def test_no_match_is_an_error_at_once(tmp_path, name):
    with pytest.raises(FileNotFoundError) as caught:
        records.read(tmp_path / name)
    assert caught.value.filename == str(tmp_path / name)


def test_an_empty_file_has_no_records(tmp_path):
    assert list(records.read(make(tmp_path / "a.gz"))) == list(records.read_batches(tmp_path / "a.gz", 5)) == []


def test_records_are_counted_within_their_file(tmp_path):
    make(tmp_path / "a", b"1", b"2")
    (tmp_path / "b").write_bytes(frame([b"3"]) + b"?")
    with pytest.raises(DecodeError) as caught:
        list(records.read(tmp_path / "*"))
    assert (caught.value.file, caught.value.record, caught.value.offset) == (str(tmp_path / "b"), 1, 17)


def test_a_file_object_is_read_from_where_it_is_and_left_open():
    file = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(b"skip" + frame([b"a"]))))
    file.read(4)
    assert list(records.read(file)) == [b"a"]
    assert not file.closed


@pytest.mark.parametrize("base", [io.RawIOBase, io.BufferedIOBase])
def test_a_subclass_that_defines_only_read(base):
    class File(base):
        read = io.BytesIO(frame([b"a"])).read

    assert list(records.read(File())) == [b"a"]


@pytest.mark.parametrize(("format", "compression"), [("tfrecord", None), ("tfrecord", "gzip"), ("delimited", None)])
def test_a_pipe_gives_each_record_as_it_comes(format, compression):
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb") as sink:
        watchdog = threading.Timer(20, sink.close)
        watchdog.start()
        found = records.read(source, format=format)
        try:
            with records.Writer(sink, format=format, compression=compression) as writer:
                for payload in b"a", b"", b"c":
                    writer.write(payload)
                    writer.flush()
                    assert next(found) == payload
        finally:
            watchdog.cancel()
        sink.close()
        assert list(found) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs pipes that do not block")
@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pause_in_a_file_that_does_not_block_is_not_its_end(buffering):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with open(reading, "rb", buffering) as source, open(writing, "wb"), pytest.raises(BlockingIOError):
        list(records.read(source))


def test_urls(memory):
    records.write("memory://data/b.rec.gz", [b"b"])
    records.write("memory://data/a[1].rec", [b"a"])
    records.write("memory://data/b.rec.gz", [b"c"], append=True)
    assert gzip.decompress(memory.cat_file("/data/b.rec.gz")) == frame([b"b", b"c"])
    assert list(records.read("memory://data/*")) == [b"a", b"b", b"c"]
    assert list(records.read("memory://data/a[1].rec")) == [b"a"]
    with pytest.raises(FileNotFoundError):
        records.read("memory://data/*.none")


def test_a_failed_write_leaves_a_url_as_it_was(memory):
    records.write("memory://data/a", [b"old"])
    with pytest.raises(TypeError):
        records.write("memory://data/a", [bytes(10**6), None])
    assert memory.cat("/data/*") == {"/data/a": frame([b"old"])}


def test_a_url_without_fsspec(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(ImportError, match="pip install fsspec"):
        records.read("memory://a")


def test_the_corpus_is_read_and_written_back_byte_for_byte():
    rows = [row for row in manifest() if row["format"].startswith("tfrecord")]
    assert rows
    for row in rows:
        path, file = shared_path("corpus", row["file"]), io.BytesIO()
        assert records.write(file, records.read(path)) == int(row["records"])
        assert file.getvalue() == (path if row["format"] == "tfrecord" else path.with_suffix("")).read_bytes()


@pytest.mark.parametrize(
    ("name", "format", "compression"),
    [
        ("json", None, "none"),
        ("a.json/b", None, "none"),
        ("what?.json", "json", "none"),
        ("s3://bucket/what?.jsonl.gz", "jsonl", "gzip"),
        ("https://host/a.pbtxt?name=b.json", "text", "none"),
        ("simplecache::http://[::1]:80/a.tfrecord.gz?key=a/b", "tfrecord", "gzip"),
        ("zip://a.json::s3://bucket/b.zip", "json", "none"),
    ],
)
def test_suffixes_are_those_of_the_file_itself(name, format, compression):
    assert (suffixes.format_by_name(name), suffixes.compression_by_name(name)) == (format, compression)
