import bz2
import io
import lzma
import pickle
import sys
import zlib

import pytest

from fastproto import DecodeError, records
from fastproto._files.stream import Stream
from fastproto.records._reader import Options, Reader
from fastproto.schemas.tensorflow import AttrValue, DataType, NodeDef
from tests.records.reference import Trickle, frame, header, until_fault
from tests.support import SANITIZED, run_python

PAYLOADS = [b"first", b"", b"x" * 200, b"last"]
FORMATS = pytest.mark.parametrize("format", ["tfrecord", "delimited"])
MEASURES_MEMORY = pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs Linux's memory limits")


def starts(format):
    return [len(frame(PAYLOADS[:count], format)) for count in range(len(PAYLOADS) + 1)]


@FORMATS
def test_a_cut_anywhere_keeps_the_records_before_it(format):
    data, edges = frame(PAYLOADS, format), starts(format)
    for cut in range(len(data) + 1):
        whole = sum(edge <= cut for edge in edges) - 1
        reading = records.read(io.BytesIO(data[:cut]), format=format)
        if cut in edges:
            assert list(reading) == PAYLOADS[:whole]
            continue
        found, error = until_fault(reading, DecodeError)
        assert (found, error.record, error.offset) == (PAYLOADS[:whole], whole, edges[whole])
        assert "truncated" in error.reason and isinstance(error, records.TruncatedError)


def test_a_flipped_bit_anywhere_is_found():
    data, edges = frame(PAYLOADS), starts("tfrecord")
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        whole = sum(edge <= bit // 8 for edge in edges) - 1
        found, error = until_fault(records.read(io.BytesIO(damaged)), DecodeError)
        assert (found, error.record, error.offset) == (PAYLOADS[:whole], whole, edges[whole])
        assert not isinstance(error, records.TruncatedError)


@pytest.mark.parametrize("fault", ["payload", "footer", "length", "cut", "cut footer", "message", "max_length"])
def test_a_fault_among_long_records(tmp_path, fault):
    payloads = [NodeDef(name="n" * (99_980 + (fault == "max_length" and n == 6))).encode() for n in range(9)]
    if fault == "message":
        payloads[6] = payloads[6][:-1] + b"\xff"
    records.write(path := tmp_path / "a", payloads)
    data = bytearray(path.read_bytes())
    if flipped := {"payload": 650_000, "footer": 699_999, "length": 600_001}.get(fault):
        data[flipped] ^= 1
    path.write_bytes(data[: {"cut": 650_000, "cut footer": 699_998}.get(fault)])
    found, error = until_fault(records.read(path, NodeDef, max_length=99_984), DecodeError)
    assert [node.encode() for node in found] == payloads[:6]
    assert (error.record, error.offset) == (6, 699_995 if fault == "message" else 600_000)
    assert isinstance(pickle.loads(pickle.dumps(error)), records.TruncatedError) == fault.startswith("cut")


@FORMATS
@pytest.mark.parametrize(
    ("name", "pack", "words"),
    [
        ("a.bz2", bz2.compress, "bzip2"),
        ("a.xz", lzma.compress, "xz"),
        ("a.snappy", lambda data: b"\0\0\1\7" + data[:9], "snappy"),
    ],
)
def test_another_compression_is_named(tmp_path, format, name, pack, words):
    (tmp_path / name).write_bytes(pack(frame([b"\x0a\x02ok"] * 50, format)))
    with pytest.raises(DecodeError, match=words) as caught:
        list(records.read(tmp_path / name, NodeDef, format=format))
    assert not isinstance(caught.value, records.TruncatedError)


def test_the_error_names_the_file_far_into_it(tmp_path):
    path = tmp_path / "cut.tfrecord"
    path.write_bytes(frame([b"x" * 84]) * 9000 + frame([b"y"])[:-1] + b"?")
    found, error = until_fault(records.read(path), DecodeError)
    assert len(found) == 9000
    assert str(error) == f"{path}: record 9000: corrupt record (wrong checksum) at byte 900000"
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@FORMATS
def test_a_bad_message_is_placed_in_the_file(format):
    data = frame([b"\x0a\x02ok"], format) * 70_000 + frame([b"\x0a\x01\xff"], format)
    found, error = until_fault(records.read(io.BytesIO(data), NodeDef, format=format), DecodeError)
    assert len(found) == error.record == 70_000
    assert found[-1] == NodeDef(name="ok")
    assert error.path == "tensorflow.NodeDef.name"
    assert error.offset == len(data) - (5 if format == "tfrecord" else 1)


def test_max_depth_is_passed_on():
    value = AttrValue(i=1)
    for _ in range(40):
        value = AttrValue(func={"attr": {"a": value}})
    data = frame([value.encode()])
    with pytest.raises(DecodeError, match="max_depth"):
        list(records.read(io.BytesIO(data), AttrValue))
    assert list(records.read(io.BytesIO(data), AttrValue, max_depth=150)) == [value]


@FORMATS
def test_max_length(format):
    data = frame(PAYLOADS, format)
    assert list(records.read(io.BytesIO(data), format=format, max_length=200)) == PAYLOADS
    found, error = until_fault(records.read(io.BytesIO(data), format=format, max_length=199), DecodeError)
    assert found == PAYLOADS[:2]
    assert "200 bytes" in error.reason and "max_length" in error.reason


@pytest.mark.parametrize("length", [b"\xff" * 11, b"\x80" * 9 + b"\x02"])
def test_a_length_over_64_bits_is_refused(length):
    with pytest.raises(DecodeError, match="not a varint"):
        list(records.read(io.BytesIO(length), format="delimited"))


@MEASURES_MEMORY
def test_claimed_lengths_cost_no_memory(tmp_path):
    for format in "tfrecord", "delimited":
        for length in 2**31 - 1, 2**31, 2**64 - 1:
            (tmp_path / f"{length}.{format}").write_bytes(header(length, format) + b"12345")
        (tmp_path / f"bomb.{format}").write_bytes(zlib.compress(header(2**30, format) + bytes(2**20)))
    source = """
        import pathlib, resource, sys
        from fastproto import DecodeError, records
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            try:
                list(records.read(path, format=path.suffix[1:]))
            except DecodeError as error:
                print(error.reason)
    """
    reasons = run_python(source, tmp_path).splitlines()
    expected = ["limit of 2 GiB", "truncated", "limit of 2 GiB", "max_length"]
    assert [word in reason for reason, word in zip(reasons[::2], expected, strict=True)] == [True] * 4
    assert [word in reason for reason, word in zip(reasons[1::2], expected, strict=True)] == [True] * 4


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_memory_does_not_grow_with_the_file(tmp_path, compression):
    import tracemalloc

    def peak(count):
        tracemalloc.start()
        try:
            records.write(tmp_path / "file", (bytes(4000) for _ in range(count)), compression=compression)
            assert sum(map(len, records.read_batches(tmp_path / "file", 64))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = peak(500)
    assert peak(5000) < 1.2 * small


@FORMATS
@pytest.mark.parametrize("step", [1, 7])
def test_short_reads(format, step):
    data = frame(PAYLOADS, format)
    for stored in data, zlib.compress(data):
        assert list(records.read(Trickle(stored, step), format=format)) == PAYLOADS


@pytest.mark.parametrize("size", [1, 3, 2000, 5000, 6000, 10**30])
def test_batches_run_across_buffers_and_files(size):
    payloads = [b"%0200d" % number for number in range(6000)]
    files = [io.BytesIO(frame(part, "delimited")) for part in (payloads[:4001], [], payloads[4001:])]
    batches = list(records.read_batches(files, size, format="delimited"))
    assert batches == [payloads[start : start + size] for start in range(0, 6000, size)]


def test_a_short_batch_comes_before_the_fault():
    found, error = until_fault(records.read_batches(io.BytesIO(frame(PAYLOADS)[:-1]), 2), DecodeError)
    assert (found, error.record) == ([PAYLOADS[:2], PAYLOADS[2:3]], 3)


@pytest.mark.parametrize(
    ("data", "format", "words"),
    [
        (b"<!DOCTYPE html><html>", "tfrecord", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "tfrecord", "Git LFS"),
        (b"\x28\xb5\x2f\xfd" + bytes(20), "tfrecord", "Zstandard"),
        (frame(PAYLOADS, "delimited"), "tfrecord", "delimited"),
        (frame(PAYLOADS), "delimited", "is a TFRecord file"),
        (frame([bytes(256)]), "delimited", "is a TFRecord file"),
    ],
    ids=range(6),
)
def test_another_kind_of_file_is_named(data, format, words):
    found, error = until_fault(records.read(io.BytesIO(data), format=format), DecodeError)
    assert found == [] and words in error.reason


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda file: records.read(file, format="csv"), ValueError, "'csv'"),
        (lambda file: records.read(file, compression="zip"), ValueError, "'zip'"),
        (lambda file: records.read(file, max_length=-1), ValueError, "max_length"),
        (lambda file: records.read(file, NodeDef()), TypeError, "message class"),
        (lambda file: records.read(file, DataType), TypeError, "message class, got the class .*DataType"),
        (lambda file: records.read(file, NodeDef, max_depth=10**6), ValueError, "max_depth"),
        (lambda file: records.read_batches(file, 0), ValueError, "size"),
        (lambda file: records.read(b"data"), TypeError, "BytesIO"),
        (lambda file: records.read(io.StringIO()), TypeError, "binary"),
        (lambda file: records.read(None), TypeError, "NoneType"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(call, kind, words):
    with pytest.raises(kind, match=words):
        call(io.BytesIO())


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_large_chunks_are_filled_and_keep_the_records_before_a_fault(compression):
    payloads = [b"%0984d" % number for number in range(9000)]
    records.write(file := io.BytesIO(), payloads, compression=compression)
    reader = Reader(Stream(io.BytesIO(file.getvalue()[:-1])), "a", Options("tfrecord", chunk_size=1 << 21))
    chunks, error = until_fault(reader.chunks(), records.TruncatedError)
    assert [payload for chunk in chunks for payload in chunk] == payloads[: error.record]
    assert error.record == 8999 + (compression == "gzip") and 2000 < max(map(len, chunks)) < 2200


@pytest.mark.skipif(sys.platform == "win32", reason="needs os.pread")
@pytest.mark.parametrize("size", [2**10, 2**16])
@pytest.mark.parametrize("change", ["reversed", "emptied", "grown"])
def test_a_file_may_grow_while_it_is_read_but_not_be_rewritten(tmp_path, size, change):
    payloads = [b"%08d" % number * (size // 8 - 2) for number in range(2**21 // size)]
    records.write(path := tmp_path / "a", payloads)
    reading = records.read(path)
    first = next(reading)
    with open(path, "wb") as file:
        records.write(file, {"reversed": payloads[::-1], "emptied": [], "grown": [*payloads, b"new"]}[change])
    if change == "grown":
        assert [first, *reading] == [*payloads, b"new"]
    else:
        found, error = until_fault(reading, DecodeError)
        assert [first, *found] == payloads[: error.record]
        assert "rewritten" in error.reason and (error.file, error.offset) == (str(path), error.record * size)
