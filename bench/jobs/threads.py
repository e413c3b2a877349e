"""Free-threaded CPython: two threads against one, and one thread against the peers. Other builds have no rows."""

from __future__ import annotations

import dataclasses
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier

from bench import peers, readers
from bench.harness import OURS, Figure, Row, Timer
from bench.jobs import corpus, small
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingOutputLayout

TARGET = 1.7
SAMPLE_SECONDS = 0.05
ROUNDS = 40
GRAPHS = ("ResNet-50 graph", "transformer HLO", "synthetic graph", "synthetic HLO")

# Called in each thread or process, to make what it alone uses. That includes the loop's code: CPython counts references
# to the constants of a module that it did not load from a .pyc file, and threads that share those slow each other.
Worker = Callable[[], Timer]

_barrier: Barrier  # at which two workers meet


def _set_barrier(barrier: Barrier) -> None:
    global _barrier
    _barrier = barrier


def _run(worker: Worker, times: int, is_paired: bool) -> tuple[float, float]:
    timer = worker()
    timer.once()
    if is_paired:
        _barrier.wait()
    start = time.perf_counter()
    return start, start + timer.seconds_for(times)


def _seconds(pool: Executor, count: int, worker: Worker, times: int) -> float:
    runs = [pool.submit(_run, worker, times, count > 1) for _ in range(count)]
    starts, ends = zip(*(run.result() for run in runs), strict=True)
    return max(ends) - min(starts)


@cache
def _best_seconds(worker: Worker) -> list[float]:
    """Return the times of one thread, two threads and two processes, when each does the same work."""
    context = get_context("spawn")
    options = {"initializer": _set_barrier, "initargs": (context.Barrier(2),)}
    with ThreadPoolExecutor(2, **options) as threads, ProcessPoolExecutor(2, context, **options) as processes:
        times = 1
        while _seconds(threads, 1, worker, times) < SAMPLE_SECONDS:
            times *= 2
        ways = [(threads, 1), (threads, 2), (processes, 2)]
        rounds = [[_seconds(*way, worker, times) for way in ways] for _ in range(ROUNDS)]
    return [min(samples) for samples in zip(*rounds, strict=True)]


def _speed_up(worker: Worker, way: int) -> float:
    return 2 * _best_seconds(worker)[0] / _best_seconds(worker)[way]


def _reading(cls: type, data: bytes) -> Timer:
    read = readers.straight_line(OURS, peers.classes(cls), None, way="guarded")
    return Timer("read(M.decode(data))", {"read": read, "M": cls, "data": bytes(memoryview(data))})


def _floats() -> Timer:
    source = "M(rho=0.95, epsilon=1e-6, initial_accumulator=0.1, initial_update=0.25).encode()"
    return Timer(source, {"M": AdadeltaParameters})


def _locations() -> Timer:
    source = "M(output_location=[L(tensor_index=i, dim0_offset=4, dim1_offset=16) for i in range(8)]).encode()"
    layout = TPUEmbeddingOutputLayout
    return Timer(source, {"M": layout.FeatureDescriptor, "L": layout.OutputLocation})


def _in_parallel(job: str, worker: Worker) -> Iterator[Figure]:
    unit = "times one thread"
    yield Figure(f"two threads: {job}", partial(_speed_up, worker, 1), unit, at_least=TARGET)
    yield Figure(f"two processes: {job}", partial(_speed_up, worker, 2), unit, note="what the machine allows")


def _without_gil(row: Row, target: float) -> Row:
    return dataclasses.replace(row, job=f"one thread: {row.job}", target=target)


def rows() -> Iterator[Row | Figure]:
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        return
    if sys._is_gil_enabled():
        raise RuntimeError("importing upb turned the GIL on: set PYTHON_GIL=0")

    graphs = [(label, cls, data) for label, cls, data in corpus._inputs() if label in GRAPHS]
    for label, cls, data in graphs:
        yield from _in_parallel(f"{label}, decode and read every field", partial(_reading, cls, data))
    yield from _in_parallel("4 Adadelta floats, build and encode", _floats)
    yield from _in_parallel("8 output locations, build and encode", _locations)

    yield from (_without_gil(row, 2) for row in small.rows())
    yield from (_without_gil(row, 1) for graph in graphs for row in corpus._rows_for(*graph))
