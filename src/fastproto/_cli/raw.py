"""Messages without a schema, as trees of numbered fields."""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from fastproto._codec import split_fields
from fastproto._errors import DecodeError

RawField: TypeAlias = tuple[int, int, int | bytes]

FIXED64, LENGTH, FIXED32 = 1, 2, 5
DEEPEST = 100

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ESCAPES = {0x09: "\\t", 0x0A: "\\n", 0x0D: "\\r", 0x22: '\\"', 0x5C: "\\\\"}
_BYTE_ESCAPES = {code: f"\\{code:03o}" for code in range(256) if not 0x20 <= code < 0x7F} | _ESCAPES


def _as_text(data: bytes) -> str | None:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def quoted(data: bytes) -> str:
    text = _as_text(data)
    return '"' + (data.decode("latin-1").translate(_BYTE_ESCAPES) if text is None else text.translate(_ESCAPES)) + '"'


def children(wire_type: int, value: int | bytes, depth: int) -> list[RawField] | None:
    """Return the fields of a value that seems to be a message. Readable text is taken for a string."""
    if isinstance(value, int) or depth >= DEEPEST:
        return None
    # A newline is also the tag of a string in field 1, which is how many messages start.
    if wire_type == LENGTH and not value.startswith(b"\n") and _as_text(value) is not None:
        return None
    try:
        return split_fields(value)
    except DecodeError:
        return None


def scalar(wire_type: int, value: int | bytes, aside: str = "  # {}") -> str:
    """Print a value, with the other likely reading of its bits in `aside`."""
    if isinstance(value, bytes):
        return quoted(value)
    if wire_type == FIXED32:
        return f"0x{value:08x}" + aside.format(f"{struct.unpack('<f', value.to_bytes(4, 'little'))[0]:.7g}")
    if wire_type == FIXED64:
        return f"0x{value:016x}" + aside.format(struct.unpack("<d", value.to_bytes(8, "little"))[0])
    return str(value) + (aside.format(value - (1 << 64)) if value >> 63 else "")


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
            yield f"{indent}{number}: {scalar(wire_type, value)}\n"
        else:
            yield f"{indent}{number} {{\n"
            yield from lines(inner, limit, depth + 1)
            yield f"{indent}}}\n"
    if limit is not None:
        yield from (
            f"{indent}# {number}: {limit} of {count} shown\n" for number, count in seen.items() if count > limit
        )
