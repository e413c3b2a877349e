import io
import os
import sys
import threading

import pytest

from fastproto import DecodeError, records
from fastproto.schemas.tensorflow import Event
from tests.records.reference import frame


@pytest.fixture
def pauses(monkeypatch):
    """What happens each time that the reader waits. If it waits more often, the test fails."""
    steps = []
    monkeypatch.setattr("fastproto._files.stream.time.sleep", lambda seconds: steps.pop(0)())
    return steps


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_file_that_grows_a_byte_at_a_time(tmp_path, pauses, format, compression):
    events = [Event(step=step) for step in range(1, 4)]
    records.write(whole := io.BytesIO(), events, format=format, compression=compression)
    with open(tmp_path / "log", "wb", 0) as file:
        pauses += [lambda byte=byte: file.write(bytes([byte])) for byte in whole.getvalue()]
        said = compression if format == "delimited" else None
        following = records.read(tmp_path / "log", Event, format=format, compression=said, follow=True)
        assert [next(following) for _ in events] == events
    following.close()


def test_it_waits_for_an_appender(tmp_path):
    records.write(tmp_path / "log", [b"a"])
    following = records.read(tmp_path / "log", follow=True)
    assert next(following) == b"a"
    threading.Timer(0.02, records.write, [tmp_path / "log", [bytes(10**6)]], {"append": True}).start()
    assert next(following) == bytes(10**6)
    following.close()


@pytest.mark.parametrize("change", ["emptied", "outgrown", "replaced", "removed", "damaged"])
def test_a_file_that_does_not_just_grow_is_an_error(tmp_path, pauses, change):
    if change in ("replaced", "removed") and sys.platform == "win32":
        pytest.skip("an open file cannot be replaced")
    path = tmp_path / "log"
    records.write(path, [b"a"])
    following = records.read(path, follow=True)
    assert next(following) == b"a"
    changes = {
        "emptied": lambda: os.truncate(path, 0),
        "outgrown": lambda: path.write_bytes(frame([b"x", b"y"])),
        "replaced": lambda: records.write(path, [b"a", b"b"]),
        "removed": path.unlink,
        "damaged": lambda: path.write_bytes(frame([b"a"]) + bytes(20)),
    }
    pauses.append(changes[change])
    with pytest.raises(DecodeError) as caught:
        next(following)
    assert (caught.value.file, caught.value.record, caught.value.offset) == (str(path), 1, 17)


def test_only_one_whole_local_file_is_followed(tmp_path):
    records.write(path := tmp_path / "log", [])
    for source, options in ([path, path], {}), (io.BytesIO(), {}), (path, {"shard": (0, 2)}):
        with pytest.raises(ValueError, match="follow"):
            records.read(source, follow=True, **options)
