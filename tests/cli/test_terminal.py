"""The command as a process, with real pipes and terminals."""

import os
import select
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
