"""Free-threaded CPython: two threads against one, and one thread against the peers. Other builds have no rows."""

from __future__ import annotations

import dataclasses
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench import peers, readers
from bench.harness import OURS, Figure, Row
from bench.jobs import corpus, small
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingOutputLayout

TARGET = 1.7
SAMPLE_SECONDS = 0.05
ROUNDS = 15
GRAPHS = ("ResNet-50 graph", "transformer HLO", "synthetic graph", "synthetic HLO")

# Called in each thread, to make what that thread alone uses. The result does the job some number of times.
Worker = Callable[[], Callable[[int], object]]


def _seconds(worker: Worker, threads: int, times: int) -> float:
    barrier = threading.Barrier(threads)

    def run(_: int) -> tuple[float, float]:
        work = worker()
        work(1)
        barrier.wait()
        start = time.perf_counter()
        work(times)
        return start, time.perf_counter()

    with ThreadPoolExecutor(threads) as pool:
        starts, ends = zip(*pool.map(run, range(threads)), strict=True)
    return max(ends) - min(starts)


def _speed_up(worker: Worker) -> float:
    """Return how many times the work of one thread two threads do in the same time."""
    times = 1
    while _seconds(worker, 1, times) < SAMPLE_SECONDS:
        times *= 2
    one, two = zip(*((_seconds(worker, 1, times), _seconds(worker, 2, times)) for _ in range(ROUNDS)), strict=True)
    return 2 * min(one) / min(two)


def _reading(cls: type, data: bytes) -> Callable[[int], None]:
    read, own = readers.straight_line(OURS, peers.classes(cls), None, way="guarded"), bytes(memoryview(data))

    def work(times: int) -> None:
        for _ in range(times):
            read(cls.decode(own))

    return work


def _floats(times: int) -> None:
    for _ in range(times):
        AdadeltaParameters(rho=0.95, epsilon=1e-6, initial_accumulator=0.1, initial_update=0.25).encode()


def _locations(times: int) -> None:
    feature, location = TPUEmbeddingOutputLayout.FeatureDescriptor, TPUEmbeddingOutputLayout.OutputLocation
    for _ in range(times):
        feature(output_location=[location(tensor_index=i, dim0_offset=4, dim1_offset=16) for i in range(8)]).encode()


def _plain_objects(times: int) -> None:
    for _ in range(times):
        [{"index": i, "offsets": [i, 4.0 * i]} for i in range(8)]


def _two_threads(job: str, worker: Worker, **options: object) -> Figure:
    return Figure(f"two threads: {job}", partial(_speed_up, worker), "times one thread", **options)


def _without_gil(row: Row, target: float) -> Row:
    return dataclasses.replace(row, job=f"one thread: {row.job}", target=target)


def rows() -> Iterator[Row | Figure]:
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        return
    if sys._is_gil_enabled():
        raise RuntimeError("importing upb turned the GIL on: set PYTHON_GIL=0")

    graphs = [(label, cls, data) for label, cls, data in corpus._inputs() if label in GRAPHS]
    for label, cls, data in graphs:
        yield _two_threads(f"{label}, decode and read every field", partial(_reading, cls, data), at_least=TARGET)
    yield _two_threads("4 Adadelta floats, build and encode", lambda: _floats, at_least=TARGET)
    yield _two_threads("8 output locations, build and encode", lambda: _locations, at_least=TARGET)
    yield _two_threads("dicts and lists", lambda: _plain_objects, note="no messages: what the machine allows")

    yield from (_without_gil(row, 2) for row in small.rows())
    yield from (_without_gil(row, 1) for graph in graphs for row in corpus._rows_for(*graph))
