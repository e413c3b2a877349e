"""Cutting a batch into parts, and running those on threads."""

from __future__ import annotations

import operator
import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

_T = TypeVar("_T")

MOST_COLUMNS = 10_000  # of a table, counting those inside others
MOST_CHUNK_BYTES = (1 << 31) - 1  # of payloads, so that the offsets of a chunk fit 32 bits
SMALLEST_PART = 1 << 16  # bytes; less is not worth starting a thread
_LARGEST_PART = 1 << 21  # a part goes over its rows more than once, so they should stay in the cache
_PARTS_OF_THREAD = 4  # so that uneven rows, or a busy core, leave no thread idle for long
_ROW_COST = 16  # as bytes, since an empty row is work too


def checked_threads(threads: Any) -> int:
    if isinstance(threads, bool) or not hasattr(threads, "__index__"):
        raise TypeError(f"threads must be an int, not {type(threads).__name__}")
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return operator.index(threads)


class Schedule:
    """The ranges of `rows` rows, of `size` bytes in all, that are worked on one at a time."""

    def __init__(self, rows: int, size: int, threads: int) -> None:
        self.threads = checked_threads(threads)
        size += rows * _ROW_COST
        count = 1 if self.threads == 1 else min(self.threads * _PARTS_OF_THREAD, size // SMALLEST_PART)
        count = max(count, size // _LARGEST_PART)
        if count > self.threads:
            count += -count % self.threads
        count = max(1, min(count, rows))
        self.ranges = [(0, rows)] if count == 1 else list(pairwise(rows * n // count for n in range(count + 1)))

    def run(self, work: Callable[[Any], object], parts: Sequence[Any]) -> None:
        """Work on every part. If any fails, raise the error of the earliest, as one thread would."""
        if self.threads == 1 or len(parts) < 2:
            for part in parts:
                work(part)
            return
        errors: dict[int, Exception] = {}
        # Without a GIL, two threads can get the same item from an iterator. Each thread stops at a -1.
        indexes = deque([*range(len(parts)), *[-1] * len(parts)])
        stopped = False

        def serve() -> None:
            # Parts are taken in order, and one that is taken is run.
            while not (errors or stopped) and (index := indexes.popleft()) >= 0:
                try:
                    work(parts[index])
                except Exception as error:
                    errors[index] = error

        helpers = []
        try:
            for _ in range(min(self.threads, len(parts)) - 1):
                helper = threading.Thread(target=serve, name="fastproto.batch")
                helper.start()
                helpers.append(helper)
            serve()
        finally:
            stopped = True
            for helper in helpers:
                helper.join()
        if errors:
            try:
                raise errors[min(errors)]
            finally:
                errors.clear()


def read_chunks(payloads: Any, threads: int, read: Callable[[Any, int, int], _T]) -> list[_T]:
    """Call `read` for each range of the payloads, in order. A range that makes it overflow is halved."""
    schedule = Schedule(payloads.count, payloads.size, threads)
    if len(schedule.ranges) == 1:
        return _read_range(read, payloads, 0, payloads.count)
    results: dict[tuple[int, int], list[_T]] = {}
    schedule.run(lambda bounds: results.update({bounds: _read_range(read, payloads, *bounds)}), schedule.ranges)
    return [result for bounds in schedule.ranges for result in results[bounds]]


def _read_range(read: Callable[[Any, int, int], _T], payloads: Any, start: int, stop: int) -> list[_T]:
    """A closure that called itself would be a cycle, and keep the payloads until the collector ran."""
    try:
        return [read(payloads, start, stop)]
    except OverflowError:
        if stop - start < 2:
            raise
    middle = (start + stop) // 2
    return _read_range(read, payloads, start, middle) + _read_range(read, payloads, middle, stop)
