import io
import random

import pytest

from fastproto import DecodeError, records
from fastproto.records._index import write_index
from tests.records.reference import frame, index_of

PAYLOADS = [b"", b"abc", b"defgh"]
INDEX = "0 16\n16 19\n35 21\n"


@pytest.fixture
def indexed(tmp_path):
    def dataset(text):
        (tmp_path / "a.idx").write_bytes(text.encode() if isinstance(text, str) else text)
        return records.Dataset(tmp_path / "a", index=tmp_path / "a.idx")

    (tmp_path / "a").write_bytes(frame(PAYLOADS))
    return dataset


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
@pytest.mark.parametrize(
    "sizes", [[], [0] * 40_000, [2**18 - 22, 5, 3], [20_000] * 20 + [7] * 999 + [10**6, 0]], ids=len
)
def test_an_index_is_written_and_read(tmp_path, format, sizes):
    payloads = [b"\x08" * size for size in sizes]
    records.write(tmp_path / "a", payloads, format=format)
    assert write_index(str(tmp_path / "a"), tmp_path / "a.idx", format=format) == len(sizes)
    assert (tmp_path / "a.idx").read_bytes() == index_of(payloads, format)
    assert records.Dataset(tmp_path, format=format, index=tmp_path).__getitems__(range(len(sizes))) == payloads


def test_indexes_are_those_of_tfrecord2idx(tmp_path):
    tool = pytest.importorskip("tfrecord.tools.tfrecord2idx")
    rng = random.Random(1)
    records.write(tmp_path / "a", (bytes(rng.randrange(2 ** rng.randrange(18))) for _ in range(500)))
    tool.create_index(tmp_path / "a", tmp_path / "theirs")
    write_index(str(tmp_path / "a"), ours := io.BytesIO())
    assert ours.getvalue() == (tmp_path / "theirs").read_text().encode()


@pytest.mark.parametrize(
    "text",
    [
        INDEX.replace("\n", "\r\n"),
        INDEX.replace("\n", "\r"),
        INDEX.replace(" ", "\t").replace("\n", " \n\n "),
        INDEX.rstrip(),
        INDEX.encode("utf-8-sig"),
        INDEX.encode("utf-16"),
    ],
    ids=range(6),
)
def test_an_index_as_other_programs_save_it(indexed, text):
    assert list(indexed(text)) == PAYLOADS


@pytest.mark.parametrize(
    ("text", "record", "offset", "words"),
    [
        ("", 0, 0, "ends before the file"),
        ("0 16\n16 19\n", 2, 35, "ends before the file"),
        (INDEX + "56 16\n", 3, 56, "size of 16, in line 4"),
        ("0 16\n\n35 21\n", 1, 16, "at byte 35, in line 3"),
        ("0 16\n0 16\n16 19\n35 21\n", 1, 16, "does not tile"),
        ("0 16\n16 0\n16 19\n35 21\n", 1, 16, "size of 0"),
        ("0 16\n16 -19\n", 1, 16, "'16 -19' in place of"),
        ("0 16\n16\n", 1, 16, "'16' in place of"),
        ("0 16 1\n", 0, 0, "'0 16 1' in place of"),
        ("0,16\n", 0, 0, "'0,16' in place of"),
        (f"0 {2**64 + 16}\n16 19\n35 21\n", 0, 0, "in place of"),
        ("0 16\n16 19\x1b\0", 1, 16, r"'16 19\x1b\x00'"),
        ("version https://git-lfs.github.com/spec/v1\n", 0, 0, "Git LFS"),
        (frame(PAYLOADS), 0, 0, "the index"),
    ],
    ids=range(14),
)
def test_an_index_that_does_not_tile_the_file(indexed, tmp_path, text, record, offset, words):
    with pytest.raises(DecodeError) as caught:
        indexed(text)
    error = caught.value
    assert (error.file, error.record, error.offset) == (str(tmp_path / "a"), record, offset)
    assert words in error.reason and "a.idx" in error.reason


def test_an_index_that_tiles_the_file_with_other_lengths(indexed):
    dataset = indexed("0 16\n16 21\n37 19\n")
    assert dataset[0] == b""
    with pytest.raises(DecodeError, match=r"record 1: the index gives the record a size of 21 .* at byte 16"):
        dataset[1]
    with pytest.raises(DecodeError, match=r"record 2: corrupt length.*index.* at byte 37"):
        dataset[2]


def test_indexes_are_paired_with_their_files(tmp_path):
    for folder, payloads in ("1", PAYLOADS), ("2", [b"x"]):
        (tmp_path / folder).mkdir()
        records.write(tmp_path / folder / "a.rec", payloads)
        (tmp_path / folder / "a.rec.idx").write_bytes(index_of(payloads))
    files, indexes = tmp_path / "*" / "a.rec", [tmp_path / name / "a.rec.idx" for name in "12"]
    assert list(records.Dataset(files, index=indexes)) == [*PAYLOADS, b"x"]
    with pytest.raises(DecodeError, match="index"):
        records.Dataset(files, index=indexes[::-1])
    with pytest.raises(ValueError, match="got 1 for 2"):
        records.Dataset(files, index=indexes[0])
    with pytest.raises(ValueError, match="several files would have the index"):
        records.Dataset(files, index=tmp_path / "1")
    with pytest.raises(FileNotFoundError, match=r"a\.rec\.idx"):
        records.Dataset(tmp_path / "1", index=tmp_path)


def test_no_index_is_written_for_a_cut_file(tmp_path):
    (tmp_path / "a").write_bytes(frame(PAYLOADS)[:-1])
    with pytest.raises(records.TruncatedError, match=r"record 2.* at byte 35"):
        write_index(str(tmp_path / "a"), tmp_path / "a.idx")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
