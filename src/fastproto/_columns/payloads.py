"""The forms in which a batch of payloads can be given."""

from __future__ import annotations

from typing import Any

from fastproto._columns import _engine


def gather(payloads: Any, message_type: type[Any]) -> _engine.Payloads:
    if type(payloads) is not list:
        if hasattr(payloads, "_tree") or type(payloads).__module__.startswith("pyarrow"):
            return _from_column(payloads)
        if isinstance(payloads, str | bytes | bytearray | memoryview):
            raise TypeError(f"expected many payloads, got one {type(payloads).__name__}: put it in a list")
        if getattr(getattr(payloads, "dtype", None), "kind", None) == "S":
            raise TypeError("an array of dtype S drops the zero bytes at the end of a payload: use dtype=object")
        payloads = list(payloads)
    return _engine.list_payloads(payloads, message_type)


def _from_column(column: Any) -> _engine.Payloads:
    from fastproto._foreign import to_tree

    node = to_tree(column)
    if node.type != "bytes":
        raise TypeError("a column of payloads must hold one binary value in each row")
    if node.valid is not None and not node.valid.all():
        raise ValueError(f"payload {node.valid.argmin()} is null")
    offsets = node.offsets
    return _engine.block_payloads(node.values[offsets[0] : offsets[-1]].tobytes(), (offsets - offsets[0]).tobytes())
