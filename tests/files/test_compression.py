import gzip
import io
import random
import zlib

import pytest

from fastproto import DecodeError, records
from tests.records.reference import Trickle, frame, until_fault
from tests.support import run_python

PAYLOADS = [b"\x0a\x14" + random.Random(seed).randbytes(10).hex().encode() for seed in range(40)]
FORMATS = pytest.mark.parametrize("format", ["tfrecord", "delimited"])
KINDS = pytest.mark.parametrize("module", [gzip, zlib])
ZLIB_HEADERS = [bytes([a, b]) for a in range(8, 128, 16) for b in range(256) if (a << 8 | b) % 31 == 0]


def read(data, **options):
    return records.read(io.BytesIO(data), **options)


@FORMATS
@KINDS
@pytest.mark.parametrize("level", [0, 1, 6, 9])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_content_tells_the_compression(format, module, level, count):
    assert list(read(module.compress(frame(PAYLOADS[:count], format), level), format=format)) == PAYLOADS[:count]


@FORMATS
def test_a_small_window_and_a_long_stream(format):
    payloads = [random.Random(seed).randbytes(300) for seed in range(100)]
    deflater = zlib.compressobj(wbits=9)
    assert list(read(deflater.compress(frame(payloads, format)) + deflater.flush(), format=format)) == payloads


@pytest.mark.parametrize(
    ("name", "compression", "unpack"),
    [
        ("a.gz", None, gzip.decompress),
        ("a.GZIP", None, gzip.decompress),
        ("a.zlib", None, zlib.decompress),
        ("a.gz", "none", bytes),
        ("a.gz", "", bytes),
        ("a", "GZIP", gzip.decompress),
        ("a.gz", "zlib", zlib.decompress),
    ],
)
def test_suffix_or_option_chooses_on_writing(tmp_path, name, compression, unpack):
    records.write(tmp_path / name, PAYLOADS, compression=compression)
    assert unpack((tmp_path / name).read_bytes()) == frame(PAYLOADS)
    assert list(records.read(tmp_path / name)) == PAYLOADS


def test_a_suffix_that_would_lie_is_refused(tmp_path):
    with pytest.raises(ValueError, match="zst"):
        records.write(tmp_path / "a.zst", PAYLOADS)
    assert list(tmp_path.iterdir()) == []


@KINDS
@pytest.mark.parametrize("step", [1, 10**6])
def test_members_follow_each_other_even_inside_a_record(module, step):
    data = frame(PAYLOADS)
    stored = module.compress(data[:50]) + module.compress(b"") + module.compress(data[50:]) + bytes(9)
    assert list(records.read(Trickle(stored, step))) == PAYLOADS


@KINDS
def test_garbage_after_the_stream_is_a_fault(module):
    found, error = until_fault(read(module.compress(frame(PAYLOADS)) + b"garbage"), DecodeError)
    assert (found, error.record) == (PAYLOADS, 40)


@FORMATS
@KINDS
def test_a_cut_stream_gives_all_that_can_be_inflated(format, module):
    stored, size = module.compress(frame(PAYLOADS, format)), len(frame(PAYLOADS[:1], format))
    for cut in range(1, len(stored)):
        whole = len(zlib.decompressobj(47).decompress(stored[:cut])) // size
        found, error = until_fault(read(stored[:cut], format=format), DecodeError)
        assert (found, error.record, error.offset) == (PAYLOADS[:whole], whole, whole * size)
        assert isinstance(error, records.TruncatedError) or cut < 3


@FORMATS
@KINDS
def test_a_wrong_stream_checksum_comes_after_every_record(format, module):
    stored = bytearray(module.compress(frame(PAYLOADS, format)))
    stored[-1] ^= 1
    found, error = until_fault(read(stored, format=format), DecodeError)
    assert found == PAYLOADS and f"corrupt {module.__name__}" in error.reason


def test_records_before_a_broken_block_are_kept():
    deflater = zlib.compressobj()
    stored = deflater.compress(frame(PAYLOADS)) + deflater.flush(zlib.Z_SYNC_FLUSH) + b"\xff" * 20
    assert until_fault(read(stored), DecodeError)[0] == PAYLOADS


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", b"\x78\x9c", b"\x78\x01", b"\x08\x1d"])
def test_a_tfrecord_length_that_spells_a_header(start):
    payload = bytes(int.from_bytes(start, "little"))
    data = frame([payload])
    assert data.startswith(start)
    assert list(read(data)) == [payload]


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08", *ZLIB_HEADERS], ids=bytes.hex)
@pytest.mark.parametrize("count", [0, 1000])
def test_a_delimited_record_that_spells_a_header(start, count):
    payloads = [start[1:].ljust(start[0], b"x"), *PAYLOADS[:1] * count]
    data = frame(payloads, "delimited")
    assert data.startswith(start)
    assert list(read(data, format="delimited")) == payloads


def test_a_delimited_message_that_is_also_the_start_of_a_stream():
    message = b"\x1d\x00\x00\x00\x00\x08\x96\x01"  # A fixed32 in field 3, and a varint in field 1.
    assert zlib.decompressobj().decompress(b"\x08" + message[:4]) == b""
    found, error = until_fault(read(frame([message], "delimited") + b"\x05ab", format="delimited"), DecodeError)
    assert found == [message] and "truncated record" in error.reason


def test_what_is_said_overrules_the_content():
    with pytest.raises(DecodeError, match="looks like gzip"):
        list(read(gzip.compress(frame(PAYLOADS)), compression="none"))
    with pytest.raises(DecodeError, match="corrupt gzip"):
        list(read(frame(PAYLOADS), compression="gzip"))
    assert list(read(b"", compression="gzip")) == []


def test_the_standard_library_stands_in_for_zlib_ng(tmp_path):
    source = """
        import sys
        sys.modules["zlib_ng"] = None
        from fastproto import records
        for _ in range(2):
            records.write(sys.argv[1], [b"a"], append=True)
        print(list(records.read(sys.argv[1])))
    """
    assert run_python(source, tmp_path / "a.gz").strip() == "[b'a', b'a']"


def test_no_empty_member_is_added_to_a_file_object(tmp_path):
    for payloads in [], [b"a"], []:
        with open(tmp_path / "a", "ab") as file, records.Writer(file, compression="gzip") as writer:
            writer.flush()
            writer.write_all(payloads)
    member = zlib.decompressobj(31)
    assert (member.decompress((tmp_path / "a").read_bytes()), member.eof, member.unused_data) == (
        frame([b"a"]),
        True,
        b"",
    )


def straddling(size):
    """Return a payload and a gzip file of just this size. The header's field for a name makes up the difference."""
    payload = random.Random(size).randbytes(size - 1000)
    records.write(file := io.BytesIO(), [payload])
    member = gzip.compress(file.getvalue())
    return payload, member[:3] + b"\x08" + member[4:10] + b"n" * (size - len(member) - 1) + b"\0" + member[10:]


@pytest.mark.parametrize(
    ("old", "is_extended"),
    [
        (gzip.compress(frame([b"a"])) * 2, True),
        (straddling(2**18)[1], True),
        (straddling(2**18 + 4)[1], False),
        (gzip.compress(b""), False),
        (gzip.compress(b"") + gzip.compress(frame([b"a"])), False),
        (gzip.compress(frame([b"a"])) + bytes(9), False),
    ],
    ids=range(6),
)
def test_a_gzip_file_is_rewritten_as_one_member_where_tensorflow_would_stop(tmp_path, old, is_extended):
    (path := tmp_path / "a.gz").write_bytes(old)
    records.write(path, [], append=True)
    assert path.read_bytes() == old
    records.write(path, [b"new"], append=True)
    unpack = gzip.decompress if is_extended else zlib.decompressobj(31).decompress
    assert unpack(path.read_bytes()) == gzip.decompress(old) + frame([b"new"])
    assert path.read_bytes().startswith(old) == is_extended
