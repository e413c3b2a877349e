"""The forms in which a batch of payloads can be given."""

from __future__ import annotations

from typing import Any

from fastproto._columns import _engine
from fastproto.batch._column import Column


def is_arrow(value: object) -> bool:
    return type(value).__module__.startswith("pyarrow") and hasattr(value, "null_count")


def gather(payloads: Any, message_type: type[Any]) -> _engine.Payloads:
    if type(payloads) is not list:
        if isinstance(payloads, Column) or is_arrow(payloads):
            return _from_column(payloads)
        if isinstance(payloads, str | bytes | bytearray | memoryview):
            raise TypeError(f"expected many payloads, got one {type(payloads).__name__}: put it in a list")
        if getattr(getattr(payloads, "dtype", None), "kind", None) == "S":
            raise TypeError("an array of dtype S drops the zero bytes at the end of a payload: use dtype=object")
        payloads = list(payloads)
    return _engine.list_payloads(payloads, message_type)


def _from_column(column: Any) -> _engine.Payloads:
    from fastproto._columns.flat import Strings, flatten

    flat = flatten(column)
    if flat.levels or not isinstance(flat.leaf, Strings) or flat.leaf.text:
        raise TypeError("a column of payloads must hold one binary value in each row")
    if flat.valid is not None and not flat.valid.all():
        raise ValueError(f"payload {flat.valid.argmin()} is null")
    offsets = flat.leaf.offsets
    return _engine.block_payloads(flat.leaf.data[offsets[0] : offsets[-1]].tobytes(), (offsets - offsets[0]).tobytes())
