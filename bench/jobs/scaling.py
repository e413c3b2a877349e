"""Awkward input: ten times as much must cost about ten times as much, and input past a limit almost nothing."""

from __future__ import annotations

import gc
import io
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fastproto
from bench.harness import Figure
from fastproto import records, tensors
from fastproto.schemas.google.protobuf import DescriptorProto, Empty, ListValue, Struct, Value
from fastproto.schemas.tensorflow import ConfigProto, GraphDef, Int64List, TensorProto
from fastproto.schemas.xla import HloComputationProto, ShapeProto
from fastproto.wire import encode_varint

Job = Callable[[], Any]
MILLION = 1_000_000
# Linear growth gives 10, or somewhat more once the data leaves the cache. Quadratic growth gives 100.
MOST_GROWTH = 25


def _delimited(number: int, body: bytes) -> bytes:
    return encode_varint(number << 3 | 2) + encode_varint(len(body)) + body


def _nest(levels: int, filler: bytes) -> bytes:
    """A `DescriptorProto` with `filler` at every level."""
    data = b""
    for _ in range(levels):
        data = filler + _delimited(3, data)
    return data


def _top_down(levels: int) -> Job:
    data = _nest(levels - 1, _delimited(2, b"\x0a\x01x") * 2000)

    def job() -> Any:
        top = message = DescriptorProto.decode(data)
        while message.nested_type:
            message = message.nested_type[0]
        return top

    return job


def _deep_deterministic(levels: int) -> Job:
    message = DescriptorProto.decode(_nest(levels - 1, _delimited(2, b"\x0a\x01x") * 2000))
    return partial(message.encode, deterministic=True)


def _merges(cls: Any, piece: bytes, count: int) -> Job:
    def job() -> Any:
        message = cls()
        for _ in range(count):
            message.merge(piece)
        return message, message.encode()

    return job


def _all_of(cls: Any, data: bytes) -> Job:
    def job() -> Any:
        message = cls.decode(data)
        return message, message.to_dict(), message.encode(), message.encode(deterministic=True)

    return job


def _scattered(count: int) -> Iterator[int]:
    return (index * 2654435761 % 2**28 + 1 for index in range(count))


def _map(count: int) -> bytes:
    return b"".join(_delimited(1, _delimited(1, b"%07x" % key) + b"\x10\x01") for key in _scattered(count))


def _appends(count: int) -> Job:
    def job() -> Any:
        values = Int64List().value
        for index in range(count):
            values.append(index)
        return values

    return job


def _json_keys(count: int) -> Job:
    return partial(Struct.from_json, "{" + ",".join(f'"{key:07x}":1' for key in _scattered(count)) + "}")


# Name: (the larger size, a function from a size to a job).
GROWING: dict[str, tuple[int, Callable[[int], Job]]] = {
    "levels read from the top down": (100, _top_down),
    "levels encoded deterministically": (100, _deep_deterministic),
    "merges of a number": (MILLION, partial(_merges, Int64List, b"\x0a\x01\x05")),
    "merges of a list element": (MILLION, partial(_merges, ConfigProto, b"\x22\x01a")),
    "merges into a child": (MILLION, partial(_merges, GraphDef, b"\x22\x03\x1a\x01\x05")),
    "merges of an unknown field": (MILLION, partial(_merges, Empty, b"\x08\x01")),
    "pieces of one child": (MILLION, lambda n: _all_of(GraphDef, b"\x22\x03\x1a\x01\x05" * n)),
    "packed and unpacked runs": (MILLION, lambda n: _all_of(Int64List, b"\x0a\x01\x05\x08\x05" * (n // 2))),
    "changes of a oneof": (MILLION, lambda n: _all_of(Value, b"\x2a\x00\x32\x00" * (n // 2))),
    "unknown fields": (
        MILLION,
        lambda n: _all_of(Empty, b"".join(encode_varint(k << 3) + b"\1" for k in _scattered(n))),
    ),
    "map keys": (MILLION, lambda n: _all_of(ConfigProto, _map(n))),
    "children": (MILLION, lambda n: _all_of(ListValue, b"\x0a\x02\x20\x01" * n)),
    "appends": (MILLION, _appends),
    "JSON keys": (MILLION, _json_keys),
    "text fields": (MILLION, lambda n: partial(GraphDef.from_text, "node { name: 'a' }\n" * n)),
}


def _seconds(job: Job, rounds: int = 3) -> float:
    best = float("inf")
    for _ in range(rounds):
        gc.collect()
        start = time.process_time()
        job()
        best = min(best, time.process_time() - start)
    return max(best, 1e-7)


def _time_growth(name: str) -> float:
    size, make = GROWING[name]
    return _seconds(make(size)) / _seconds(make(size // 10))


def _status(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key))


def _peak_here(expression: str) -> int:
    import ctypes

    job = eval(expression)
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before = _status("VmRSS")
    job()
    return _status("VmHWM") - before


def _peak(expression: str) -> int:
    """Return the most memory that a job adds, in a process where no earlier one has left any to reuse."""
    source = f"from bench.jobs.scaling import _peak_here; print(_peak_here({expression!r}))"
    return int(subprocess.check_output([sys.executable, "-c", source], cwd=Path(__file__).parents[2]))


def _memory_growth(name: str) -> float:
    size = GROWING[name][0]
    large, small = (_peak(f"GROWING[{name!r}][1]({each})") for each in (size, size // 10))
    return max(large, 2**20) / max(small, 2**20)  # Below that, the figure is the allocator's noise.


def _read_children(cls: Any, name: str, unit: bytes, count: int) -> Job:
    data = unit * count
    return lambda: getattr(cls.decode(data), name)


# Name: (bytes of input, a function that makes the job).
COSTLY: dict[str, tuple[int, Callable[[], Job]]] = {
    "decode, nothing read": (2 * MILLION, lambda: partial(GraphDef.decode, b"\x0a\x00" * MILLION)),
    "one-byte int64s, read": (MILLION, lambda: _read_children(Int64List, "value", _delimited(1, bytes(1000)), 1000)),
    "unknown fields, deterministic": (2 * MILLION, lambda: _all_of(Empty, b"\x10\x00\x08\x00" * (MILLION // 2))),
    "empty shapes, read": (2 * MILLION, lambda: _read_children(ShapeProto, "tuple_shapes", b"\x22\x00", MILLION)),
    "empty graph nodes, read": (2 * MILLION, lambda: _read_children(GraphDef, "node", b"\x0a\x00", MILLION)),
    "empty HLO instructions, read": (
        MILLION // 5,
        lambda: _read_children(HloComputationProto, "instructions", b"\x12\x00", MILLION // 10),
    ),
}

REFUSALS: dict[str, Job] = {
    "a 2 GiB length on ten bytes": partial(GraphDef.decode, b"\x0a\xff\xff\xff\xff\x07\0\0\0\0"),
    "a 2 GiB record on ten bytes": lambda: [
        *records.read(io.BytesIO(b"\xff" * 4 + b"\7" + bytes(5)), format="delimited")
    ],
    "a million open groups": partial(Empty.decode, b"\x0b" * MILLION),
    "a million open brackets of JSON": partial(Value.from_json, "[" * MILLION),
    "a million open braces of text": partial(DescriptorProto.from_text, "nested_type{" * MILLION),
    "a tensor of 2^40 elements": lambda: tensors.to_numpy(
        TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 2**40}]}, float_val=[1])
    ),
}


def _milliseconds_to_refuse(job: Job) -> float:
    start = time.perf_counter()
    try:
        job()
    except fastproto.DecodeError:
        return (time.perf_counter() - start) * 1000
    raise AssertionError("the input was accepted")


def rows() -> Iterator[Figure]:
    for name, job in REFUSALS.items():
        yield Figure(f"refuse {name}", partial(_milliseconds_to_refuse, job), "ms", at_most=1000)
    for name, (size, _) in GROWING.items():
        label = f"{size:,} {name}, over a tenth as many"
        yield Figure(f"time of {label}", partial(_time_growth, name), "times", at_most=MOST_GROWTH)
        if sys.platform == "linux":
            yield Figure(f"memory of {label}", partial(_memory_growth, name), "times", at_most=MOST_GROWTH)
    for name, (size, _) in COSTLY.items() if sys.platform == "linux" else ():
        yield Figure(f"memory per input byte: {name}", lambda n=name, s=size: _peak(f"COSTLY[{n!r}][1]()") / s, "bytes")
