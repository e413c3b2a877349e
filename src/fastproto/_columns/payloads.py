"""The forms in which a batch of payloads can be given."""

from __future__ import annotations

from typing import Any

from fastproto._columns._engine import Payloads
from fastproto._tree.detect import FIXED_WIDTH, is_fixed_width, is_foreign


def gather(payloads: Any, message_type: type[Any], *, keep_nulls: bool = False) -> Payloads:
    """A table keeps its nulls, and only warns of fixed-width bytes; `batch` refuses both."""
    if type(payloads) is not list:
        if isinstance(payloads, str | bytes | bytearray | memoryview):
            raise TypeError(f"expected many payloads, got one {type(payloads).__name__}: put it in a list")
        if is_fixed_width(payloads) and not keep_nulls:
            raise TypeError(FIXED_WIDTH)
        if is_foreign(payloads) or is_fixed_width(payloads):
            from fastproto._foreign import payload_node

            node = payload_node(payloads, keep_nulls=keep_nulls)
            payloads = node.values if node.type == "objects" else node
    return Payloads(payloads, message_type, keep_nulls)
