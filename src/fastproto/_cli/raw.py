"""Messages without a schema, as trees of numbered fields."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator

import fastproto
from fastproto._paths import quoted
from fastproto.config._diff import RawField, children

_MOST_ON_A_LINE = 100


def _scalar(wire_type: int, value: int | bytes, aside: str = "  # {}") -> str:
    """Print a value, with the other likely reading of its bits in `aside`."""
    if isinstance(value, bytes):
        return quoted(value)
    if wire_type == fastproto.WireType.FIXED32:
        return f"0x{value:08x}" + aside.format(f"{struct.unpack('<f', value.to_bytes(4, 'little'))[0]:.7g}")
    if wire_type == fastproto.WireType.FIXED64:
        return f"0x{value:016x}" + aside.format(struct.unpack("<d", value.to_bytes(8, "little"))[0])
    return str(value) + (aside.format(value - (1 << 64)) if value >> 63 else "")


def one_line(field: RawField, depth: int = 0) -> str:
    _, wire_type, value = field
    fields = children(wire_type, value, depth)
    if fields is None:
        return _scalar(wire_type, value, " ({})")
    return "{" + " ".join(f"{inner[0]}: {one_line(inner, depth + 1)}" for inner in fields[:_MOST_ON_A_LINE]) + "}"


def lines(fields: list[RawField], limit: int | None = None, depth: int = 0) -> Iterator[str]:
    """Yield the tree, with at most `limit` occurrences of each field."""
    indent = "  " * depth
    seen: Counter[int] = Counter()
    for number, wire_type, value in fields:
        seen[number] += 1
        if limit is not None and seen[number] > limit:
            continue
        inner = children(wire_type, value, depth)
        if inner is None:
            yield f"{indent}{number}: {_scalar(wire_type, value)}\n"
        else:
            yield f"{indent}{number} {{\n"
            yield from lines(inner, limit, depth + 1)
            yield f"{indent}}}\n"
    if limit is not None:
        yield from (
            f"{indent}# {number}: {limit} of {count} shown\n" for number, count in seen.items() if count > limit
        )
