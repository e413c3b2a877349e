"""Threads that share one `Array`. Without the GIL these race in earnest."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.schemas import Three

THREADS = 4


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, range(THREADS)))


def test_no_append_is_lost_and_no_item_is_yielded_twice():
    values = Three().repeated_int64
    in_threads(lambda thread: [values.append(number) for number in range(thread, 20_000, THREADS)])
    assert sorted(values) == list(range(20_000))
    shared = iter(values)
    assert sorted(number for part in in_threads(lambda _: list(shared)) for number in part) == list(range(20_000))


def test_readers_see_only_values_that_were_written():
    values, other = Three().repeated_int64, Three(repeated_int64=[7] * 50).repeated_int64
    changes = [
        lambda: values.extend([7] * 300),
        lambda: values.extend(other),
        lambda: other.__setitem__(slice(None), values),
        lambda: values.insert(3, 7),
        lambda: values.__setitem__(slice(2, 90), values[:40]),
        lambda: values.__delitem__(slice(None, None, 2)),
        lambda: values.remove(7),
        values.reverse,
        values.sort,
        values.pop,
        values.clear,
    ]
    reads = [values.tolist, lambda: memoryview(values).tolist(), lambda: list(reversed(values)), lambda: [values[-1]]]

    def work(seed):
        rng = random.Random(seed)
        for _ in range(3000):
            with contextlib.suppress(IndexError, ValueError):
                rng.choice(changes)()
                assert set(rng.choice(reads)()) <= {7}
                assert 8 not in values and values != [*[7] * 49, 8]

    in_threads(work)
