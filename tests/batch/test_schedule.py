import threading

import pytest

from fastproto._batch.schedule import Schedule


@pytest.mark.parametrize("rows", [0, 1, 5, 1000, 10**6])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_ranges_cover_the_rows(rows, count):
    starts, stops = zip(*Schedule(rows, rows * 10**5, count, largest_part=10**7).ranges, strict=True)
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
