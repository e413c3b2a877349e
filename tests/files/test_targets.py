import io
import os
import stat
import subprocess
import sys

import pytest

from fastproto import records
from tests.files.old_file import OLD, assert_untouched
from tests.records.reference import frame
from tests.support import run_python

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
APPEND = pytest.mark.parametrize("append", [False, True])


@APPEND
def test_an_interruption_leaves_the_old_file(path, append):
    def messages():
        yield bytes(10**6)
        assert path.read_bytes() == OLD
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        records.write(path, messages(), append=append)
    assert_untouched(path)


@POSIX
@pytest.mark.parametrize(("append", "size"), [(False, 10**6), (False, 5000), (True, 10**6), (True, 4070)])
def test_a_full_disk_leaves_the_old_file(path, append, size):
    # The last case fits in a file of its own, so it fails halfway through being added to the old one.
    source = f"""
        import resource, sys
        from fastproto import records
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        try:
            with records.Writer(sys.argv[1], append={append}) as writer:
                try:
                    writer.write(bytes({size}))
                except OSError as error:
                    print(error.filename)
        except OSError as error:
            print(error.filename)
        except ValueError as error:
            assert "gave up" in str(error)
    """
    assert run_python(source, path).strip() == str(path)
    assert_untouched(path)


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
def test_a_file_can_be_rewritten_while_it_is_read(path):
    records.write(path, (payload.upper() for payload in records.read(path)))
    assert path.read_bytes() == frame([b"OLD"])


def test_overlapping_appenders_lose_nothing(path):
    with records.Writer(path, append=True) as first, records.Writer(path, append=True) as second:
        first.write(b"1")
        second.write(b"2")
    assert path.read_bytes() == frame([b"old", b"2", b"1"])


def test_short_writes():
    class File(io.RawIOBase):
        data = b""

        def write(self, data):
            self.data += bytes(data[:3])
            return len(data[:3])

    file = File()
    records.write(file, [b"old"])
    assert file.data == OLD


@APPEND
def test_errors_name_the_target(tmp_path, append):
    for target in tmp_path / "missing" / "a", tmp_path:
        with pytest.raises(OSError) as caught:
            records.write(target, [b"a"], append=append)
        assert caught.value.filename == str(target)


@POSIX
def test_the_longest_name_and_wildcards_are_names(tmp_path):
    for name in "n" * 255, "*[a]?":
        records.write(tmp_path / name, [b"a"])
        records.write(tmp_path / name, [b"b"], append=True)
        assert (tmp_path / name).read_bytes() == frame([b"a", b"b"])


@POSIX
@APPEND
def test_modes_are_kept_or_follow_the_umask(path, append):
    path.chmod(0o604)
    before = os.umask(0o027)
    try:
        records.write(path, [b"a"], append=append)
        records.write(path.with_name("new"), [b"a"], append=append)
    finally:
        os.umask(before)
    assert [stat.S_IMODE(file.stat().st_mode) for file in (path, path.with_name("new"))] == [0o604, 0o640]


@APPEND
def test_a_read_only_file_is_refused(path, append):
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write any file")
    with pytest.raises(PermissionError):
        records.write(path, [b"a"], append=append)
    assert_untouched(path)


@POSIX
def test_a_symbolic_link_stays(path):
    link = path.with_name("link")
    link.symlink_to("data")
    records.write(link, [b"new"])
    assert link.is_symlink() and path.read_bytes() == frame([b"new"])


@POSIX
def test_a_named_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        records.write(tmp_path / "pipe", [b"old"])
        assert pipe.read() == OLD
    assert (tmp_path / "pipe").is_fifo()


@POSIX
def test_dev_stdout_respects_the_redirection(path):
    with path.open("ab") as file:
        source = "from fastproto import records; records.write('/dev/stdout', [b'new'])"
        subprocess.run([sys.executable, "-c", source], stdout=file, check=True)
    assert path.read_bytes() == frame([b"old", b"new"])


@POSIX
@pytest.mark.parametrize("name", ["a", "a.gz", "a.zlib"])
def test_processes_append_at_once(tmp_path, name):
    records.write(tmp_path / name, [])
    source = """
        import multiprocessing, sys
        from fastproto import records
        def add(number):
            records.write(sys.argv[1], [b"%d" % number], append=True)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(add, range(40), 1)
    """
    run_python(source, tmp_path / name)
    assert sorted(map(int, records.read(tmp_path / name))) == list(range(40))


@POSIX
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_forked_child_cannot_write_and_its_exit_touches_nothing(tmp_path, compression):
    source = f"""
        import contextlib, os, sys, warnings
        from fastproto import records
        warnings.simplefilter("error")
        os.chdir(sys.argv[1])
        for leave in sys.exit, lambda: None:
            with contextlib.ExitStack() as stack:
                targets = ("new", False), ("added", True), (stack.enter_context(open("object", "wb")), False)
                writers = [records.Writer(name, append=append, compression="{compression}") for name, append in targets]
                for writer in map(stack.enter_context, writers):
                    writer.write_all([bytes(300_000), b"before"])
                if child := os.fork():
                    assert os.waitpid(child, 0)[1] == 0
                    for writer in writers:
                        writer.write(b"after")
                else:
                    for writer in writers:
                        for call in lambda: writer.write(b"child"), lambda: writer.write_all([b"child"]), writer.flush:
                            try:
                                call()
                            except RuntimeError as error:
                                print("fork" in str(error), flush=True)
                    leave()
            if not child:
                sys.exit()
    """
    assert run_python(source, tmp_path).split() == ["True"] * 18
    once = [bytes(300_000), b"before", b"after"]
    found = {path.name: list(records.read(path)) for path in tmp_path.iterdir()}
    assert found == {"new": once, "added": once * 2, "object": once}
