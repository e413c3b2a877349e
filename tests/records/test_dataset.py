import os
import pickle
import random
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastproto import DecodeError, records
from fastproto.schemas.tensorflow import Event, NodeDef
from tests.records.reference import frame, index_of
from tests.support import run_python

PAYLOADS = [b"%03d" % number * 28 for number in range(100)]  # Each takes 100 bytes.
INDEXED = pytest.mark.parametrize("indexed", [False, True])


def dataset_of(folder, parts, indexed=False, format="tfrecord", M=None):
    for number, payloads in enumerate(parts):
        records.write(folder / f"{number:03}", payloads, format=format)
        (folder / f"{number:03}.idx").write_bytes(index_of(payloads, format))
    return records.Dataset(folder, M, format=format, index=folder if indexed else None)


@INDEXED
@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
@pytest.mark.parametrize("parts", [[PAYLOADS], [[], PAYLOADS[:1], [], [], PAYLOADS[1:], []]], ids=len)
def test_it_behaves_as_a_list(tmp_path, format, indexed, parts):
    dataset = dataset_of(tmp_path, parts, indexed, format)
    assert len(dataset) == 100 and list(dataset) == PAYLOADS
    numbers = random.Random(1).choices(range(-100, 100), k=300)
    expected = [PAYLOADS[number] for number in numbers]
    assert dataset.__getitems__(numbers) == [dataset[number] for number in np.array(numbers)] == expected
    assert dataset.__getitems__([]) == []
    for number, kind in (100, IndexError), (-101, IndexError), (2**70, IndexError), (1.0, TypeError):
        with pytest.raises(kind):
            dataset[number]


def test_no_records():
    assert list(pickle.loads(pickle.dumps(records.Dataset([])))) == []


def test_messages_and_their_faults(tmp_path):
    dataset = dataset_of(tmp_path, [[b""], [b"\x0a\x02ok", b"\x0a\x02o\xff"]], M=NodeDef)
    assert pickle.loads(pickle.dumps(dataset)).__getitems__([1, 0]) == [NodeDef(name="ok"), NodeDef()]
    with pytest.raises(DecodeError) as caught:
        dataset.__getitems__([1, 0, 2])
    assert (caught.value.file, caught.value.record, caught.value.offset) == (str(tmp_path / "001"), 1, 35)


def test_a_subclass_can_transform_each_item(tmp_path):
    class Steps(records.Dataset):
        def __getitem__(self, number):
            return super().__getitem__(number).step

    records.write(tmp_path / "a", [Event(step=5), Event(step=6)])
    assert Steps(tmp_path, Event).__getitems__([1, 0]) == [6, 5]


@INDEXED
def test_a_flipped_bit_is_never_read_as_a_record(tmp_path, indexed):
    sound = frame([b"ab", b"cd", b"ef"])
    (tmp_path / "a.idx").write_bytes(index_of([b"ab"] * 3))
    for byte in range(18, 36):
        (tmp_path / "a").write_bytes(sound[:byte] + bytes([sound[byte] ^ 4]) + sound[byte + 1 :])
        with pytest.raises(DecodeError, match="wrong checksum") as caught:
            dataset = records.Dataset(tmp_path, index=tmp_path if indexed else None)
            assert dataset.__getitems__([2, 0]) == [b"ef", b"ab"]
            dataset[1]
        assert (caught.value.file, caught.value.record, caught.value.offset) == (str(tmp_path / "a"), 1, 18)


@pytest.mark.parametrize(
    ("name", "data", "format", "kind", "words"),
    [
        ("a", frame(PAYLOADS)[:-1], "tfrecord", records.TruncatedError, "record 99.* at byte 9900"),
        ("a", frame(PAYLOADS)[:9905], "tfrecord", records.TruncatedError, "record 99.* at byte 9900"),
        ("a", frame(PAYLOADS), "delimited", DecodeError, "is a TFRecord file"),
        ("a", b"version https://git-lfs.github.com/spec/v1", "tfrecord", DecodeError, "Git LFS"),
        ("a.gz", None, "tfrecord", ValueError, "a.gz is compressed.*fastproto convert"),
        ("a.zlib", None, "delimited", ValueError, "a.zlib is compressed.*fastproto convert"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_entered(tmp_path, name, data, format, kind, words):
    (tmp_path / name).write_bytes(data) if data else records.write(tmp_path / name, PAYLOADS, format=format)
    with pytest.raises(kind, match=words):
        records.Dataset(tmp_path, format=format)


@INDEXED
@pytest.mark.parametrize("change", ["in place", "replaced", "cut"])
def test_a_file_that_changes_gives_no_other_record(tmp_path, indexed, change):
    if change == "replaced" and sys.platform == "win32":
        pytest.skip("an open file cannot be replaced")
    path, other = tmp_path / "000", frame(PAYLOADS[::-1])
    dataset = dataset_of(tmp_path, [PAYLOADS], indexed)
    copy = pickle.dumps(dataset)
    assert dataset[0] == PAYLOADS[0]
    if change == "replaced":
        records.write(path, PAYLOADS[::-1])
    else:
        path.write_bytes(other if change == "in place" else other[:150])
    for each in dataset, pickle.loads(copy):
        with pytest.raises(DecodeError, match="has changed") as caught:
            each[3]
        assert (caught.value.file, caught.value.record, caught.value.offset) == (str(path), 3, 300)


def test_a_pickle_has_the_index_or_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset_of(tmp_path, [[b"a"] * 20_000])
    tracemalloc.start()
    scanned, indexed = records.Dataset("000"), records.Dataset("000", index=".")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2 * 20_000 * 16
    assert len(pickle.dumps(indexed)) < 2000 and len(pickle.dumps(scanned)) < 20_000 * 8 + 2000
    monkeypatch.chdir(tmp_path.parent)
    for dataset in scanned, indexed:
        copy = pickle.loads(pickle.dumps(dataset))
        assert (len(copy), copy[-1], repr(copy)) == (20_000, b"a", repr(scanned))


def test_threads_share_it_with_few_open_files(tmp_path):
    dataset = dataset_of(tmp_path, [PAYLOADS[start : start + 2] for start in range(0, 100, 2)])
    is_linux = sys.platform == "linux"
    before = is_linux and len(os.listdir("/proc/self/fd"))
    numbers = random.Random(1).choices(range(100), k=1000)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(dataset.__getitem__, numbers)) == [PAYLOADS[number] for number in numbers]
    if is_linux:
        assert len(os.listdir("/proc/self/fd")) <= before + 32
        del dataset
        assert len(os.listdir("/proc/self/fd")) <= before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_processes_share_it(tmp_path):
    records.write(tmp_path / "a", PAYLOADS)
    source = """
        import multiprocessing, sys
        from fastproto import records
        dataset = records.Dataset(sys.argv[1])
        dataset[0]
        def read(number):
            return int(dataset[number % 100][:3])
        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(pool.map(read, range(3000), 50) == list(range(100)) * 30, read(7))
    """
    assert run_python(source, tmp_path).split() == ["True", "7"]


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be renamed")
def test_a_file_that_is_swapped_and_put_back(tmp_path):
    path = tmp_path / "a"
    records.write(path, [b"right"])
    dataset = records.Dataset(path)
    path.rename(tmp_path / "away")
    records.write(path, [b"wrong", b""])
    with pytest.raises(DecodeError, match="has changed"):
        dataset[0]
    (tmp_path / "away").replace(path)
    assert dataset[0] == b"right"


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_the_parent_of_a_linked_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("runs/1")
    os.symlink("runs/1", "latest")
    records.write("runs/a", [b"right"])
    records.write("a", [b"wrong"])
    assert list(records.Dataset("latest/../a")) == [b"right"]
