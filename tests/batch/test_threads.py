"""Threads share cached plans, and may change a batch while it is read."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from fastproto import batch
from tests.support.schemas import Leaf, Three

PATHS = ["optional_int64", "repeated_message.s", "map_string_string.key", "map_string_string.value"]


def test_threads_share_plans(threads):
    def work(number):
        columns = dict(zip(PATHS, ([value] * 50 for value in (number, ["a"] * number, ["k"], ["v"])), strict=True))
        found = batch.to_columns(Three, batch.from_columns(Three, columns, threads=threads), PATHS, threads=threads)
        return {path: column.tolist() for path, column in found.items()} == columns

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 100)))


def test_a_list_may_change_while_it_is_read(threads):
    def change():
        while not done.is_set():
            payloads[:] = [Leaf(s="x" * 200).encode() for _ in range(500)]
            del payloads[100:]

    payloads, done = [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(change)
        try:
            for _ in range(20):
                with contextlib.suppress(RuntimeError):  # It changed size.
                    assert set(batch.to_columns(Leaf, payloads, ["s"], threads=threads)["s"]) <= {"x" * 200}
        finally:
            done.set()
        changing.result()
