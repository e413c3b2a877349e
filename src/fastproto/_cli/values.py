"""Values on one line, as the text format spells them."""

from __future__ import annotations

from typing import Any

from fastproto._cli import raw
from fastproto._codec import Array, Message
from fastproto._paths import literal


def spell(value: Any, kind: str, schema: Any) -> str:
    """`kind` is that of the value's field, or "raw" for a field with no schema."""
    if kind == "raw":
        return raw.one_line(value)
    if isinstance(value, Message):
        return "{" + value.to_text(one_line=True, unknown_fields=True, schema=schema).strip() + "}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {spell(value[key], kind, schema)}" for key in sorted(value)) + "}"
    if isinstance(value, list | Array):
        return "[" + ", ".join(spell(item, kind, schema) for item in value) + "]"
    return literal(value, kind)
