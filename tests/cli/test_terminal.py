"""The command as a process, with real pipes and terminals."""

import os
import select
import shlex
import signal
import subprocess
import sys

import pytest

from tests.records.reference import frame

COMMAND = [sys.executable, "-m", "fastproto"]
RECORD = frame([b"\x0a\x02\xc3\xa9"])
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX terminals and pipes")


@pytest.fixture
def terminal():
    ours, theirs = os.openpty()

    def read_until(ending):
        seen = b""
        while ending not in seen:
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 4096)
        return seen

    yield theirs, read_until
    os.close(ours)
    os.close(theirs)


def test_output_is_utf8_whatever_the_locale():
    done = subprocess.run(
        [*COMMAND, "show"], input=RECORD, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, '# record 0\n1: "é"\n'.encode(), b"")


@POSIX
@pytest.mark.parametrize("arguments", [["show"], ["convert", "--to", "delimited"], ["show", "--limit", "1"]])
def test_a_closed_pipe_is_quiet(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, *arguments], input=RECORD * 100_000, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_gets_one_line():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "show"], input=RECORD, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


@POSIX
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_progress_shows_on_a_terminal_and_an_interruption_cleans_up(terminal, tmp_path, number):
    device, read_until = terminal
    with subprocess.Popen(
        [*COMMAND, "convert", "-", tmp_path / "out.tfrecord"],
        stdin=subprocess.PIPE,
        stderr=device,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
    ) as process:
        process.stdin.write(RECORD * 1500)
        process.stdin.flush()
        read_until(b"1,500 records")
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert b"\n" not in read_until(b"\r" + b" " * 20)
    assert list(tmp_path.iterdir()) == []


@POSIX
def test_a_terminal_gets_no_binary_and_gives_no_input(terminal):
    device, _ = terminal
    done = subprocess.run([*COMMAND, "convert", "--to", "binary"], input=RECORD, stdout=device, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"terminal" in done.stderr
    done = subprocess.run([*COMMAND, "show"], stdin=device, capture_output=True, timeout=30)
    assert done.returncode == 2 and b"no input" in done.stderr


def shell(line, folder):
    script = f'fastproto() {{ {shlex.join(COMMAND)} "$@"; }}; ulimit -f 1000; fastproto {line}'
    return subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, timeout=60)


@POSIX
@pytest.mark.parametrize(
    ("line", "status", "errors"),
    [
        ("verify s 2>&-", 0, b""),
        ("verify s >&- <&-", 0, b""),
        ("convert s t.tfrecord <&- >&- 2>&-", 0, b""),
        ("show missing 2>&-", 2, b""),
        ("show missing 2<s", 2, b""),
        ("convert s --to tfrecord >&-", 2, b"standard output is closed"),
        ("show <&-", 2, b"no input"),
        ("convert s --to tfrecord >> s", 2, b"also the output"),
        ("convert --to tfrecord < s >> s", 2, b"also the output"),
        ("convert s /dev/fd/3 --to tfrecord 3>> s", 2, b"also the output"),
        ("show '*' >> s", 2, b"also the output"),
    ],
)
def test_redirections(tmp_path, line, status, errors):
    (tmp_path / "s").write_bytes(RECORD)
    done = shell(line, tmp_path)
    assert done.returncode == status and errors in done.stderr and b"fastproto:" not in done.stdout
    assert done.stderr.count(b"\n") == bool(errors)
    assert (tmp_path / "s").read_bytes() == RECORD


@pytest.mark.skipif(sys.platform != "linux", reason="needs the name behind standard output")
def test_an_unquoted_glob_into_its_own_format_is_refused(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(RECORD)
    (tmp_path / "b.tfrecord").write_bytes(RECORD * 2)
    for rest in "--to tfrecord > all.tfrec", "> all.tfrec", "> all.jsonl":
        assert b"quote the glob" in shell(f"convert *.tfrecord {rest}", tmp_path).stderr
    assert b"named like data" in shell("index -o b.tfrecord a.tfrecord", tmp_path).stderr
    assert b"quote the glob" in shell("set *.tfrecord name=x -i", tmp_path).stderr
    assert (tmp_path / "b.tfrecord").read_bytes() == RECORD * 2


@POSIX
def test_an_unquoted_glob_of_two_shards_into_a_pipe_is_refused(tmp_path):
    (tmp_path / "0.tfrecord").write_bytes(RECORD)
    (tmp_path / "1.tfrecord").write_bytes(RECORD * 2)
    assert b"quote the glob" in shell("convert *.tfrecord --to tfrecord | cat", tmp_path).stderr
    assert (tmp_path / "1.tfrecord").read_bytes() == RECORD * 2
    assert shell("convert 0.tfrecord 1.tfrecord", tmp_path).returncode == 0
    assert (tmp_path / "1.tfrecord").read_bytes() == RECORD


@POSIX
def test_json_for_a_terminal_is_escaped(terminal):
    device, read_until = terminal
    line = [*COMMAND, "convert", "-t", "NodeDef", "--to", "jsonl"]
    subprocess.run(line, input=frame(["\n\x05\x9b\u202e".encode()]), stdout=device, check=True)
    assert read_until(b"\n").strip() == rb'{"name":"\u009b\u202e"}'
