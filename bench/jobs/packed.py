"""Packed runs to and from NumPy. Set FASTPROTO_KERNEL to time a kernel that is not the default."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench import peers
from bench.harness import OURS, PROTOBUF_PY, UPB, Row
from fastproto import wire
from fastproto.schemas.tensorflow import Int64List, TensorProto
from fastproto.schemas.xla import PrecisionConfig

MILLION = 1_000_000
VOCABULARY = 50_000

# Each way is an expression of the class `{M}`, the field `{f}`, and the bytes `data` or the array `array`.
DECODE = {
    OURS: ["asarray({M}.decode(data).{f})"],
    UPB: ["asarray({M}.FromString(data).{f}, dtype)"],
    PROTOBUF_PY: ["fromiter({M}.from_binary(data).{f}, dtype)", "asarray({M}.from_binary(data).{f}, dtype)"],
}
ENCODE = {
    OURS: ["{M}({f}=array).encode()"],
    UPB: ["{M}({f}=array.tolist()).SerializeToString()", "{M}({f}=array.data).SerializeToString()"],
    PROTOBUF_PY: ["{M}({f}=array.tolist()).to_binary()"],
}
CLASS_NAMES = {OURS: "Ours", UPB: "Upb", PROTOBUF_PY: "Buf"}


def _token_ids(rng: np.random.Generator, count: int) -> Any:
    """Zipf's law: the chance of an id is inversely proportional to its rank."""
    weights = 1 / np.arange(1, VOCABULARY + 1)
    return rng.choice(VOCABULARY, count, p=weights / weights.sum()).astype(np.int64)


def _mixed_widths(rng: np.random.Generator, count: int) -> Any:
    bits = rng.integers(0, 2**64, count, dtype=np.uint64)
    return (bits >> rng.integers(0, 64, count, dtype=np.uint64)).view(np.int64)


def _both_ways(label: str, ours: type, field: str, arrays: list[Any], targets: tuple[int, int]) -> Iterator[Row]:
    """Each array is one message. The portable kernel has only to win."""
    classes = peers.classes(ours)
    names = {CLASS_NAMES[library]: classes[library] for library in classes}
    names.update(asarray=np.asarray, fromiter=np.fromiter, dtype=arrays[0].dtype, arrays=arrays)
    names["payloads"] = [classes[UPB](**{field: array.tolist()}).SerializeToString() for array in arrays]
    directions = (
        ("bytes to NumPy", DECODE, "data in payloads"),
        ("NumPy to bytes", ENCODE, "array in arrays"),
    )
    for (direction, ways, loop), target in zip(directions, targets, strict=True):
        yield Row(
            f"{label}: {direction}",
            {
                library: [f"[{way.format(M=name, f=field)} for {loop}]" for way in ways[library]]
                for library, name in CLASS_NAMES.items()
            },
            names=names,
            target=1 if wire.kernel() == "portable" else target,
            references={"memcpy": "[array.copy() for array in arrays]"},
            note=wire.kernel(),
        )


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2)
    enums = rng.integers(0, 3, MILLION, dtype=np.int32)
    yield from _both_ways("a million one-byte enums", PrecisionConfig, "operand_precision", [enums], (10, 10))
    yield from _both_ways("a million token ids", Int64List, "value", [_token_ids(rng, MILLION)], (4, 10))
    yield from _both_ways("a million mixed-width int64s", Int64List, "value", [_mixed_widths(rng, MILLION)], (4, 10))
    signed = rng.integers(-1000, 1000, MILLION, dtype=np.int32)
    yield from _both_ways("a million int32s, half negative", TensorProto, "int_val", [signed], (1, 1))
    ends = np.cumsum(rng.integers(128, 513, 1000))
    runs = np.split(_token_ids(rng, ends[-1]), ends[:-1])
    yield from _both_ways("1000 runs of 128 to 512 token ids", Int64List, "value", runs, (1, 1))
