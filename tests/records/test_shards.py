import gzip
import io
import itertools
import os
import random

import pytest

from fastproto import DecodeError, records
from fastproto.schemas.tensorflow import NodeDef
from tests.records.reference import Trickle, frame, index_of, until_fault

PAYLOADS = [b"%03d" % number * 28 for number in range(100)]  # Each takes 100 bytes.


def shards(source, count, **options):
    return [list(records.read(source, shard=(number, count), **options)) for number in range(count)]


def some_payload(rng, format):
    if rng.random() < 0.4:
        return rng.randbytes(rng.randrange(3)) + frame(
            [some_payload(rng, format) for _ in range(rng.randrange(4))], format
        )
    return rng.randbytes(rng.choice([0, 1, 8, 30, 200]))


@pytest.mark.parametrize("seed", range(40))
def test_in_order_the_shards_are_the_whole(tmp_path, seed):
    rng = random.Random(seed)
    format = rng.choice(["tfrecord", "delimited"])
    whole = []
    for name in "abcd"[: rng.randint(1, 4)]:
        payloads = [b"\x08\x01", *(some_payload(rng, format) for _ in range(20))][: rng.choice([0, 1, 5, 20])]
        is_plain = rng.random() < 0.7
        (tmp_path / name).write_bytes((bytes if is_plain else gzip.compress)(frame(payloads, format)))
        if is_plain:
            (tmp_path / f"{name}.idx").write_bytes(index_of(payloads, format))
        whole += payloads
    for count in 1, 2, 3, rng.randint(4, 60):
        scanned = shards(tmp_path, count, format=format)
        assert list(itertools.chain(*scanned)) == whole
        assert shards(tmp_path, count, format=format, index=tmp_path) == scanned


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
def test_shards_of_long_and_short_records_across_buffers(tmp_path, format):
    rng = random.Random(1)
    payloads = [b"x" + rng.randbytes(rng.choice([0, 500, 500, 20_000, 40_000, 300_000])) for _ in range(60)]
    records.write(tmp_path / "a", payloads, format=format)
    (tmp_path / "a.idx").write_bytes(index_of(payloads, format))
    for count, index in itertools.product([1, 2, 7, 100], [None, tmp_path]):
        assert list(itertools.chain(*shards(tmp_path / "a", count, format=format, index=index))) == payloads


def test_a_shard_has_the_records_that_start_in_its_bytes(tmp_path):
    records.write(tmp_path / "a", PAYLOADS[:10])
    records.write(tmp_path / "b", PAYLOADS[10:])
    assert shards(tmp_path, 3) == [PAYLOADS[:34], PAYLOADS[34:67], PAYLOADS[67:]]
    assert list(records.read_batches(tmp_path, 20, shard=(1, 4))) == [PAYLOADS[25:45], PAYLOADS[45:50]]
    records.write(tmp_path / "c", [b"1", b"2"])
    assert [number for number, found in enumerate(shards(tmp_path / "c", 34)) if found] == [0, 17]


def test_compressed_files_of_about_one_size_get_a_shard_each(tmp_path):
    parts = [[random.Random(size).randbytes(size)] for size in (990, 1010, 980, 1000)]
    for name, payloads in zip("abcd", parts, strict=True):
        records.write(tmp_path / f"{name}.gz", payloads)
    assert shards(tmp_path, 4) == parts


def test_a_file_object_is_divided_from_where_it_stands():
    file = io.BytesIO(b"skip" + frame(PAYLOADS))
    file.seek(4)
    assert shards(file, 2) == [PAYLOADS[:50], PAYLOADS[50:]]
    assert shards(io.BytesIO(gzip.compress(frame(PAYLOADS))), 2) == [[], PAYLOADS]
    with pytest.raises(OSError, match="only be read whole"):
        records.read(Trickle(b""), shard=(0, 2))


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("byte", [7003, 7050])
def test_a_fault_has_its_place_in_the_whole_file(tmp_path, byte, indexed):
    data = bytearray(frame(PAYLOADS))
    data[byte] ^= 1
    (tmp_path / "a").write_bytes(data)
    (tmp_path / "a.idx").write_bytes(index_of(PAYLOADS))
    options = {"index": tmp_path} if indexed else {}
    assert list(records.read(tmp_path, shard=(0, 4), **options)) == PAYLOADS[:25]
    found, error = until_fault(records.read(tmp_path, shard=(2, 4), **options), DecodeError)
    assert (found, error.file, error.record, error.offset) == (PAYLOADS[50:70], str(tmp_path / "a"), 70, 7000)
    last = records.read(tmp_path, shard=(3, 4), **options)
    if indexed or byte == 7050:
        assert list(last) == PAYLOADS[75:]
    else:  # There is no telling where its first record starts.
        assert until_fault(last, DecodeError)[1].record == 70


def test_a_bad_message_or_a_cut_has_its_place(tmp_path):
    (tmp_path / "a").write_bytes(frame([b"\x0a\x02ok"] * 9 + [b"\x0a\x02o\xff"]))
    found, error = until_fault(records.read(tmp_path / "a", NodeDef, shard=(1, 2)), DecodeError)
    assert (len(found), error.record, error.offset) == (4, 9, 195)
    os.truncate(tmp_path / "a", 199)
    found, error = until_fault(records.read(tmp_path / "a", shard=(1, 2)), records.TruncatedError)
    assert (len(found), error.record, error.offset) == (4, 9, 180)


def test_an_index_that_gives_another_length(tmp_path):
    records.write(tmp_path / "a", PAYLOADS)
    (tmp_path / "a.idx").write_bytes(index_of([*PAYLOADS[:60], bytes(80), bytes(88), *PAYLOADS[62:]]))
    found, error = until_fault(records.read(tmp_path, shard=(1, 2), index=tmp_path), DecodeError)
    assert (found, error.record, error.offset) == (PAYLOADS[50:60], 60, 6000)
    assert "size of 96 bytes, but it has 100" in error.reason


def test_a_file_that_changes_after_the_call(tmp_path):
    records.write(tmp_path / "a", PAYLOADS)
    reading = records.read(tmp_path / "a", shard=(0, 2))
    records.write(tmp_path / "a", PAYLOADS[:10])
    with pytest.raises(DecodeError, match="has changed"):
        next(reading)


def test_a_file_that_is_rewritten_in_place_while_it_is_read(tmp_path):
    (tmp_path / "a").write_bytes(frame([bytes(84)]) * 10_000)
    reading = records.read(tmp_path / "a", shard=(0, 2))
    next(reading)
    (tmp_path / "a").write_bytes(frame([b"x" * 84]) * 10_000)
    found, error = until_fault(reading, DecodeError)
    assert set(found) == {bytes(84)} and "has changed" in error.reason


def test_an_index_tells_that_a_file_was_emptied(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "a.idx").write_bytes(index_of(PAYLOADS))
    with pytest.raises(DecodeError, match="does not fit the file of 0 bytes"):
        shards(tmp_path, 2, index=tmp_path)


@pytest.mark.parametrize(
    ("shard", "kind"),
    [((2, 2), ValueError), ((-1, 2), ValueError), ((0, 0), ValueError), (1, TypeError), ((0.0, 2), TypeError)],
)
def test_a_bad_shard_is_refused_at_the_call(shard, kind):
    with pytest.raises(kind, match="shard"):
        records.read([], shard=shard)
