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
from tests.files.old_file import OLD, assert_untouched
from tests.records.reference import frame


def test_messages_and_payloads_mix(path):
    items = [NodeDef(name="a"), bytearray(b"b"), memoryview(b"cxc")[::2], np.frombuffer(b"d", np.uint8)]
    assert records.write(path, iter(items)) == 4
    assert path.read_bytes() == frame([b"\x0a\x01a", b"b", b"cc", b"d"])


@pytest.mark.parametrize(
    "messages", [["text"], [1], [None], [NodeDef], [np.arange(3)], [np.empty(1, object)], b"bytes", NodeDef(), 5]
)
def test_what_is_no_record_is_refused(path, messages):
    with pytest.raises(TypeError):
        records.write(path, messages)
    assert_untouched(path)


def test_columns_of_other_libraries(path):
    pa, pd, pl = (pytest.importorskip(name) for name in ("pyarrow", "pandas", "polars"))
    makers = [
        lambda rows: np.array(rows, object),
        lambda rows: np.ma.array(rows, object, mask=[row is None for row in rows]),
        pa.array,
        lambda rows: pa.array([b"skip", *rows])[1:].cast("string"),
        lambda rows: pa.chunked_array([rows[:1], rows[1:]], pa.binary(2)),
        lambda rows: pa.array(rows).dictionary_encode(),
        pd.Series,
        lambda rows: pd.Series(rows, dtype="binary[pyarrow]"),
        pl.Series,
    ]
    if int(pa.__version__.partition(".")[0]) >= 21:  # Earlier scalars are no buffers.
        makers.append(lambda rows: list(pa.array(rows)))
    for make in makers:
        with pytest.raises((ValueError, TypeError), match=r"(record|payload) 1\b"):
            records.write(path, make([b"a\0", None]))
        assert_untouched(path)
        assert records.write(file := io.BytesIO(), make([b"a\0", b"bc"])) == 2
        assert file.getvalue() == frame([b"a\0", b"bc"])
    records.write(path, pd.Series([NodeDef(name="a"), np.ones(1, np.uint8)]))
    assert path.read_bytes() == frame([b"\x0a\x01a", b"\1"])


def test_rows_of_bytes_with_and_without_a_mask(path):
    rows = np.ma.array(np.ones((2, 1), np.uint8), mask=[[False], [True]])
    for messages in rows, list(rows):
        with pytest.raises(ValueError, match=r"(record|payload) 1 is null"):
            records.write(path, messages)
    records.write(path, rows.data)
    assert path.read_bytes() == frame([b"\1", b"\1"])


def test_fixed_width_bytes_warn(path):
    with pytest.warns(UserWarning, match="zero bytes"):
        records.write(path, np.array([b"\x18\x00", b"\x18\x01"]))


def test_an_item_that_is_reused_is_written_as_it_was(path):
    def reused(node, buffer):
        for name in "ab":
            node.name, buffer[:] = name, name.encode()
            yield from (node, buffer)

    records.write(path, reused(NodeDef(), bytearray()))
    assert path.read_bytes() == frame([b"\x0a\x01a", b"a", b"\x0a\x01b", b"b"])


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
