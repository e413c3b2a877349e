import gc
import gzip
import io
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastproto import DecodeError, EncodeError, records
from fastproto.schemas.google.protobuf import UninterpretedOption
from fastproto.schemas.tensorflow import NodeDef
from tests.records.reference import frame

OLD = frame([b"old"])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").write_bytes(OLD)
    return tmp_path / "data"


def assert_untouched(path):
    assert path.read_bytes() == OLD
    assert list(path.parent.iterdir()) == [path]


def test_messages_and_payloads_mix(path):
    items = [NodeDef(name="a"), bytearray(b"b"), memoryview(b"cxc")[::2], np.frombuffer(b"d", np.uint8)]
    assert records.write(path, iter(items)) == 4
    assert path.read_bytes() == frame([b"\x0a\x01a", b"b", b"cc", b"d"])


@pytest.mark.parametrize("messages", [["text"], [1], [None], [NodeDef], [np.arange(3)], b"bytes", NodeDef(), 5])
def test_what_is_no_record_is_refused(path, messages):
    with pytest.raises(TypeError):
        records.write(path, messages)
    assert_untouched(path)


def test_a_refused_record_is_named_and_the_writer_goes_on(path):
    with records.Writer(path) as writer:
        writer.write(b"a")
        with pytest.raises(EncodeError, match="record 1"):
            writer.write(UninterpretedOption.NamePart())
        with pytest.raises(TypeError, match="record 1"):
            writer.write("b")
        writer.write(b"c")
    assert path.read_bytes() == frame([b"a", b"c"])
    writer.close()
    with pytest.raises(ValueError, match="closed"):
        writer.write(b"d")


def test_a_writer_that_is_dropped_warns(path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        records.Writer(path).write(b"new")
        gc.collect()
    assert_untouched(path)


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
@pytest.mark.parametrize(
    ("compression", "unpack"), [("none", bytes), ("gzip", gzip.decompress), ("zlib", zlib.decompress)]
)
def test_append_keeps_the_compression(tmp_path, format, compression, unpack):
    records.write(tmp_path / "a", [b"1"], format=format, compression=compression, append=True)
    assert records.write(tmp_path / "a", [b"2", b"3"], format=format, append=True) == 2
    assert unpack((tmp_path / "a").read_bytes()) == frame([b"1", b"2", b"3"], format)


def test_append_refuses_what_could_not_be_read_back(path):
    with pytest.raises(ValueError, match="compression"):
        records.Writer(path, append=True, compression="gzip")
    with pytest.raises(DecodeError, match="TFRecord"):
        records.Writer(path, append=True, format="delimited")
    assert_untouched(path)
    path.write_bytes(OLD + OLD[:-1])
    with pytest.raises(DecodeError, match=f"truncated.* at byte {len(OLD)}"):
        records.Writer(path, append=True)


def test_threads_share_a_writer(path):
    payloads = [b"%05d" % number * 200 for number in range(2000)]
    with records.Writer(path, compression="gzip") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(writer.write, payloads))
    assert sorted(records.read(path)) == payloads


def test_a_file_object_keeps_the_records_before_a_failure():
    file = io.BytesIO()
    with pytest.raises(TypeError):
        records.write(file, [b"a", None], compression="gzip")
    assert gzip.decompress(file.getvalue()) == frame([b"a"])
