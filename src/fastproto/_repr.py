"""The `repr` of messages and arrays: short whatever their size, and safe on cycles."""

from __future__ import annotations

from enum import Enum
from itertools import islice
from typing import Any

from fastproto._codec import Array, Message, set_fields, unknown_bytes

_ITEMS = 8
_CHARACTERS = 80
_LEVELS = 16
_VALUES = 300  # in all, so that a wide tree stays short too


class _Printer:
    def __init__(self) -> None:
        self.values_left = _VALUES
        self.open_messages: list[int] = []

    def show(self, value: object, level: int) -> str:
        self.values_left -= 1
        if isinstance(value, Enum):
            return f"{type(value).__name__}.{value.name}"
        if isinstance(value, (str, bytes)) and len(value) > _CHARACTERS:
            unit = "characters" if isinstance(value, str) else "bytes"
            return f"{value[: _CHARACTERS // 2]!r}...({len(value)} {unit})"
        if isinstance(value, Message):
            return f"{type(value).__qualname__}({self.fields(value, level)})"
        if isinstance(value, (list, tuple, Array)):
            return f"[{self.items(value, level)}]"
        if isinstance(value, dict):
            return f"{{{self.items(value, level)}}}"
        try:
            return repr(value)
        except Exception:  # A list can hold anything, and the repr is how its owner finds out.
            return f"<{type(value).__name__}>"

    def fields(self, message: Message, level: int) -> str:
        found = set_fields(message)
        if found and (level >= _LEVELS or self.values_left <= 0 or id(message) in self.open_messages):
            return "..."
        self.open_messages.append(id(message))
        parts = [f"{info.attribute or f'[{info.name}]'}={self.show(value, level + 1)}" for info, value in found]
        self.open_messages.pop()
        if unknown := len(unknown_bytes(message)):
            parts.append(f"<{unknown} bytes of unknown fields>")
        return ", ".join(parts)

    def items(self, values: Any, level: int) -> str:
        parts: list[str] = []
        is_map = isinstance(values, dict)
        for item in list(islice(values.items() if is_map else values, _ITEMS)):
            if self.values_left <= 0 or level >= _LEVELS:
                break
            parts.append(": ".join(self.show(part, level + 1) for part in (item if is_map else (item,))))
        if len(values) > len(parts):
            parts.append(f"...({len(values) - len(parts)} more)")
        return ", ".join(parts)


def show_message(message: Message) -> str:
    """Show the set fields, with enum names, shortening what is long."""
    return _Printer().show(message, 0)


def show_array(array: Array[Any]) -> str:
    """Show an array as a list, in full unless it is long."""
    printer = _Printer()
    if len(array) > _VALUES:
        return printer.show(array, 0)
    return f"[{', '.join(printer.show(value, 0) for value in array)}]"
