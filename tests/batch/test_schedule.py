import sys
import threading

import numpy as np
import pytest

from fastproto import batch
from fastproto._columns.schedule import Schedule
from tests.support.schemas import Leaf


@pytest.mark.parametrize("rows", [0, 1, 5, 1000, 10**6])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_ranges_cover_the_rows(rows, count):
    starts, stops = zip(*Schedule(rows, rows * 10**5 if rows < 10**6 else 0, count).ranges, strict=True)
    assert (0, *stops) == (*starts, rows)
    assert len(starts) >= min(rows, count)


def test_a_small_batch_stays_in_one_part():
    assert Schedule(100, 1000, 8).ranges == [(0, 100)]


def test_parts_run_at_once_and_the_earliest_error_wins():
    second_failed = threading.Event()

    def work(part):
        if part == "second":
            second_failed.set()
        assert second_failed.wait(30)
        raise KeyError(part)

    before = threading.active_count()
    with pytest.raises(KeyError, match="first"):
        Schedule(2, 0, 2).run(work, ["first", "second"])
    assert threading.active_count() == before


CALLS = {
    "to_columns": lambda: batch.to_columns(Leaf, [b"\x08\x01"] * 100_000, ["a"]),
    "from_columns": lambda: batch.from_columns(Leaf, {"a": np.zeros(100_000, np.int32)}),
    "parse_examples": lambda: batch.parse_examples([b"\x0a\x00"] * 100_000, {}),
    "build_examples": lambda: batch.build_examples({"x": np.zeros(100_000, np.int64)}),
}


@pytest.mark.parametrize("name", CALLS)
def test_another_thread_runs_during_the_call(name):
    def watch():
        start.wait()
        ran.append(True)

    CALLS[name]()  # Its imports would let go of the GIL too.
    start, ran, interval = threading.Event(), [], sys.getswitchinterval()
    watcher = threading.Thread(target=watch)
    sys.setswitchinterval(1000)  # Now the GIL changes hands only where it is let go.
    try:
        watcher.start()
        start.set()
        assert any(CALLS[name]() is not None and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


def test_a_list_that_shrinks_between_parts_is_an_error(monkeypatch):
    def shrink_and_run(self, work, parts, run=Schedule.run):
        payloads.clear()
        run(self, work, parts)

    payloads = [b""] * 10
    monkeypatch.setattr(Schedule, "run", shrink_and_run)
    with pytest.raises(RuntimeError, match="changed size"):
        batch.to_columns(Leaf, payloads, ["a"])
