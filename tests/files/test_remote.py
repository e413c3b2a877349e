import glob
import gzip
import io
import os
import pickle
import random
import zipfile
import zlib

import pytest

from fastproto import DecodeError, records
from fastproto._files import sources
from tests.files.servers import CUT
from tests.records.reference import frame, index_of, until_fault
from tests.support import run_python

OLD = frame([b"old"])
PAYLOADS = [b"%04d" % number * (number % 50) for number in range(300)]
STATUSES = pytest.mark.parametrize("status", [403, 503])


def read(s3, name, **options):
    return list(records.read(f"{s3.url}/{name}", storage_options=s3.options, **options))


def write(s3, name, payloads, **options):
    return records.write(f"{s3.url}/{name}", payloads, storage_options=s3.options, **options)


def megabytes(count):
    payloads = [random.Random(seed).randbytes(10**6) for seed in range(count)]
    records.write(file := io.BytesIO(), payloads)
    return payloads, file.getvalue()


@pytest.mark.parametrize(("name", "unpack"), [("a", bytes), ("a.gz", gzip.decompress), ("a.zlib", zlib.decompress)])
def test_append_to_a_url(s3, name, unpack):
    for payloads in [], [b"1"], [b"2"]:
        write(s3, name, payloads, append=True)
    assert unpack(s3.get(name)) == frame([b"1", b"2"])
    assert s3.keys() == [name]


@pytest.mark.parametrize("fault", [403, 503, CUT])
def test_a_failure_at_any_request_of_an_append_loses_nothing(s3, fault):
    s3.put("a", OLD)
    s3.reset()
    write(s3, "a", [b"new"], append=True)
    outcomes = set()
    for position in range(len(s3.requests)):
        s3.reset()
        s3.put("a", OLD)
        s3.fail(".", fault, times=1, after=position)
        try:
            write(s3, "a", [b"new"], append=True)
            expected = frame([b"old", b"new"])
        except OSError as error:
            assert error.filename == f"{s3.url}/a" and not isinstance(error, FileNotFoundError)
            expected = OLD
        s3.reset()
        assert s3.get("a") == expected
        outcomes.add(expected)
    assert (OLD in outcomes) == (fault != CUT)  # s3fs tries again after a cut.


def test_the_store_is_seen_as_it_is_now(s3):
    s3.put("d/a", OLD)
    pytest.importorskip("fsspec").filesystem("s3", **s3.options).ls(f"{s3.bucket}/d")
    assert read(s3, "d/*") == [b"old"]
    s3.put("d/a", frame([b"longer"]))
    s3.put("d/b", frame([b"b"]))
    assert read(s3, "d/*") == read(s3, "d") == [b"longer", b"b"]
    s3.put("d/c", OLD)
    write(s3, "d/c", [b"new"], append=True)
    assert s3.get("d/c") == frame([b"old", b"new"])


def test_a_folder_gives_its_own_files(s3):
    for name in "b", "a", "_SUCCESS", ".a.tmp", "a.idx", "deep/c":
        s3.put(f"out/{name}", frame([name.encode()]))
    s3.put("out/", b"")
    s3.put("outer", OLD)
    assert read(s3, "out") == read(s3, "out/") == [b"a", b"b"]
    with pytest.raises(FileNotFoundError, match="none"):
        read(s3, "none")


@pytest.mark.parametrize("pattern", ["*", "*/*", "**", "**/*.rec", ".*", ".git/*", "*/x/?.rec", "[ab].rec", "**/x/**"])
def test_a_glob_matches_what_a_local_one_does(memory, tmp_path, pattern):
    for name in "a.rec", "b.rec", ".a.tmp", "_x", "d/a.rec", "d/.b.rec", "d/x/c.rec", "d-e/a.rec", ".git/a.rec":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
        memory.pipe_file(f"/top/{name}", frame([name.encode()]))
    names = glob.glob(pattern, root_dir=tmp_path, recursive=True)
    expected = sorted(name.replace("\\", "/").encode() for name in names if (tmp_path / name).is_file())
    assert list(records.read(f"memory://top/{pattern}")) == expected


def test_names_that_exist_are_no_patterns(s3):
    for name in "run[1]/a[1]", "run1/a1", "run[1]/.part.tmp":
        s3.put(name, frame([name.encode()]))
    assert read(s3, "run[1]/*") == read(s3, "run[1]/a[1]") == read(s3, "run[1]") == [b"run[1]/a[1]"]


@STATUSES
def test_a_folder_that_cannot_be_listed_is_not_left_out(s3, status):
    s3.put("d/1/a", OLD)
    s3.put("d/2/a", OLD)
    s3.fail("GET .*prefix=d(/|%2F)2", status)
    with pytest.raises(OSError) as caught:
        read(s3, "d/*/a")
    assert not isinstance(caught.value, FileNotFoundError)


def test_a_glob_needs_no_right_to_names_that_do_not_exist(s3):
    for name in "d/a1", "d/a[1]":
        s3.put(name, frame([name.encode()]))
    s3.fail(r"HEAD .*[*[]", 403)
    assert read(s3, "d/*1") == [b"d/a1"]
    with pytest.raises(PermissionError):
        read(s3, "d/a[1]")


def test_a_folder_is_not_taken_for_an_empty_file(s3):
    s3.put("d/a", OLD)
    for name, append in ("d", True), ("d/", False), ("new/", False):
        with pytest.raises(IsADirectoryError):
            write(s3, name, [b"new"], append=append)
    with pytest.raises(IsADirectoryError), sources.opened(sources.one(f"{s3.url}/d", s3.options)):
        pass
    assert s3.keys() == ["d/a"]


def test_writing_needs_only_the_right_to_put(s3):
    s3.fail("(?!PUT)", 403)
    write(s3, "new/a", [b"old"])
    write(s3, "new/empty", [])
    assert s3.requests == [f"PUT /{s3.bucket}/new/{name}?" for name in ("a", "empty")]
    s3.reset()
    assert [s3.get(key) for key in s3.keys()] == [OLD, b""]  # noqa: SIM118


def test_an_upload_that_fails_is_aborted(s3):
    payloads, data = megabytes(14)
    s3.put("a", OLD)
    with pytest.raises(TypeError):
        write(s3, "a", [*payloads, None])
    s3.fail("PUT .*partNumber=2", 503)
    with pytest.raises(OSError, match="Unavailable"):
        write(s3, "a", payloads)
    s3.reset()
    assert (s3.keys(), s3.get("a")) == (["a"], OLD)
    assert not s3.client.list_multipart_uploads(Bucket=s3.bucket).get("Uploads")
    write(s3, "a", payloads)
    assert s3.get("a") == data


@pytest.mark.parametrize("chain", ["", "simplecache::"])
def test_no_bucket_is_created(s3, chain):
    bag = pytest.importorskip("dask.bag").from_sequence([b"a"])
    from fastproto.dask import write_records

    options = {"s3": s3.options} if chain else s3.options
    with pytest.raises(FileNotFoundError):
        records.write(f"{chain}s3://misspelt/a", [b"a"], storage_options=options)
    with pytest.raises(FileNotFoundError):
        write_records(bag, f"{chain}s3://misspelt/out", storage_options=options, compute=False)[0].compute(
            scheduler="sync"
        )
    assert "misspelt" not in [bucket["Name"] for bucket in s3.client.list_buckets()["Buckets"]]


def test_a_cut_download_is_an_error(s3):
    s3.put("a", frame(PAYLOADS))
    s3.fail("GET .*/a", CUT)
    with pytest.raises(OSError) as caught:
        read(s3, "a")
    assert caught.value.filename == f"{s3.url}/a"


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_chained_urls(s3, tmp_path, cache):
    options = {"s3": s3.options, cache: {"cache_storage": str(tmp_path)}}
    s3.put("d/a", OLD)
    s3.put("d/b", frame([b"b"]))
    for name in "d/*", "d":
        assert list(records.read(f"{cache}::{s3.url}/{name}", storage_options=options)) == [b"old", b"b"]
        assert records.Dataset(f"{cache}::{s3.url}/{name}", storage_options=options).__getitems__([1, 0]) == [
            b"b",
            b"old",
        ]
    s3.put("d/a", frame([b"old", b"theirs"]))
    records.write(f"{cache}::{s3.url}/d/a", [b"ours"], append=True, storage_options=options)
    assert s3.get("d/a") == frame([b"old", b"theirs", b"ours"])


def test_files_in_a_remote_archive(memory):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("b.rec", frame([b"b"]))
        members.writestr("a.rec", frame([b"a"]))
    memory.pipe_file("/all.zip", archive.getvalue())
    for inner in "*.rec", "":
        assert list(records.read(f"zip://{inner}::memory://all.zip")) == [b"a", b"b"]


def test_a_dataset_in_a_local_archive(tmp_path):
    pytest.importorskip("fsspec")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a", frame(PAYLOADS))
    assert records.Dataset(f"zip://a::{tmp_path / 'a.zip'}")[70] == PAYLOADS[70]


def test_shards_and_datasets_fetch_only_ranges(s3):
    payloads, data = megabytes(4)
    s3.put("d/a", data)
    s3.put("d/a.idx", index_of(payloads))
    s3.reset()
    dataset = records.Dataset(f"{s3.url}/d", index=f"{s3.url}/d", storage_options=s3.options)
    assert pickle.loads(pickle.dumps(dataset))[2] == payloads[2]
    assert read(s3, "d", shard=(3, 4), index=f"{s3.url}/d/a.idx") == payloads[3:]
    assert s3.sent < 2.1e6
    assert [payload for i in range(3) for payload in read(s3, "d", shard=(i, 3))] == payloads
    assert "made-up" not in repr(dataset)
    s3.put("d/a", data[len(data) // 2 :] + data[: len(data) // 2])
    with pytest.raises(DecodeError, match="record 1: the file has changed"):
        dataset[1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_remote_dataset_survives_a_fork(s3):
    s3.put("d/a", frame(PAYLOADS[:100]))
    s3.put("d/b", frame(PAYLOADS[100:]))
    source = f"""
        import multiprocessing
        from fastproto import records
        dataset = records.Dataset("{s3.url}/d", storage_options={s3.options})
        def read(number):
            return [int(payload[:4]) for payload in dataset.__getitems__([number, number + 100])]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(read, [1, 2]), read(3))
    """
    assert run_python(source, timeout=60).strip() == "[1, 101] [2, 102] [3, 103]"


@pytest.mark.parametrize("ranges", [False, True])
def test_a_large_file_over_http(web, ranges):
    payloads, web.files["a"] = megabytes(12)
    web.files["empty"], web.ranges = b"", ranges
    assert list(records.read([f"{web.address}/a?signature=1", f"{web.address}/empty"])) == payloads
    web.fail("GET", CUT, after=1)
    found, error = until_fault(records.read(f"{web.address}/a"), OSError)
    assert found == payloads[: len(found)] and error.filename == f"{web.address}/a"


@pytest.mark.parametrize(("status", "kind"), [(403, PermissionError), (410, FileNotFoundError), (500, OSError)])
@pytest.mark.parametrize("after", [0, 1, 3])
def test_an_http_error_has_its_status(web, status, kind, after):
    web.files["a"] = OLD
    web.fail(".", status, after=after)
    with pytest.raises(OSError, match=f"HTTP status {status}") as caught:
        list(records.read(f"{web.address}/a"))
    assert type(caught.value) is kind


def test_a_file_that_shrinks_does_not_just_end(web):
    payloads = [bytes(2**20 - 16)] * 20
    records.write(file := io.BytesIO(), payloads)
    web.files["a"] = file.getvalue()
    reading = records.read(f"{web.address}/a")
    next(reading)
    web.files["a"] = web.files["a"][: 2**20]
    with pytest.raises(OSError, match="shrunk"):
        list(reading)


def test_a_hopeless_target_is_refused_before_any_work(web):
    with pytest.raises(OSError, match="only be read"):
        records.Writer(f"{web.address}/a")
    with pytest.raises(ValueError, match="nosuch"):
        records.Writer("nosuch://a/b")
    assert web.requests == []


def test_folders_and_ranges_over_http(web):
    web.files |= {"d/b": frame(PAYLOADS[100:]), "d/a": frame(PAYLOADS[:100]), "d/.tmp": OLD}
    folder = f"{web.address}/d/"
    assert list(records.read(folder)) == list(records.read(folder + "*")) == PAYLOADS
    assert [payload for i in range(3) for payload in records.read(folder, shard=(i, 3))] == PAYLOADS
    assert records.Dataset(folder).__getitems__([299, 1, 101]) == [PAYLOADS[299], PAYLOADS[1], PAYLOADS[101]]
    web.ranges = False
    with pytest.raises(OSError, match="ranges"):
        records.Dataset(folder)


def test_what_is_read_whole_needs_no_ranges(web, tmp_path):
    web.ranges = False
    web.files = {"a": frame(PAYLOADS), "a.gz": gzip.compress(frame(PAYLOADS)), "a.idx": index_of(PAYLOADS)}
    assert [item for i in range(2) for item in records.read(f"{web.address}/a.gz", shard=(i, 2))] == PAYLOADS
    (tmp_path / "a").write_bytes(web.files["a"])
    assert records.Dataset(tmp_path / "a", index=f"{web.address}/a.idx")[70] == PAYLOADS[70]
    with pytest.raises(OSError, match="does not give ranges"):
        records.Dataset(f"{web.address}/a", index=f"{web.address}/a.idx")


@pytest.mark.parametrize("rights", ["elrdfmw", "elrw"])
def test_ftp_with_or_without_the_right_to_rename(ftp, tmp_path, rights):
    url = f"{ftp(rights)}/a"
    records.write(url, [b"first"])
    records.write(url, [b"old"])
    with pytest.raises(TypeError):
        records.write(url, [bytes(10**6), None])
    records.write(url, PAYLOADS, append=True)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", OLD + frame(PAYLOADS))]
    assert list(records.read(f"{ftp(rights)}/*")) == [b"old", *PAYLOADS]
    with pytest.raises(FileNotFoundError):
        records.read(f"{ftp(rights)}/no/such")


def test_ftp_keeps_a_file_that_it_may_not_list_or_write(ftp, tmp_path):
    (tmp_path / "a").write_bytes(OLD)
    for rights, append in ("erdw", True), ("elrd", False), ("elrdf", False):
        with pytest.raises(OSError, match="privileges"):
            records.write(f"{ftp(rights)}/a", [b"new"], append=append)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [OLD]


def test_dask_makes_folders_on_ftp(ftp, tmp_path):
    dask = pytest.importorskip("dask")
    from fastproto.dask import write_records

    with dask.config.set(scheduler="sync"):
        write_records(dask.bag.from_sequence([b"old"]), f"{ftp()}/new/out")
    assert (tmp_path / "new" / "out" / "part-00000.tfrecord").read_bytes() == OLD


def test_a_file_url_is_a_path(tmp_path):
    pytest.importorskip("fsspec")
    records.write(f"file://{tmp_path.as_posix()}/a", [b"old"])
    assert (tmp_path / "a").read_bytes() == OLD
    assert next(records.read(f"file://{tmp_path.as_posix()}/*", follow=True)) == b"old"


def test_dask_writes_and_splits_remote_files(s3):
    dask = pytest.importorskip("dask")
    from fastproto.dask import read_records, write_records

    options = {"storage_options": s3.options}
    with dask.config.set(scheduler="threads"):
        write_records(dask.bag.from_sequence(PAYLOADS, npartitions=2), f"{s3.url}/out", **options)
        assert s3.get("out/part-00001.tfrecord") == frame(PAYLOADS[150:])
        bag = read_records(f"{s3.url}/out", blocksize=10_000, **options)
        assert (bag.npartitions, bag.compute()) == (4, PAYLOADS)
