"""The check of an argument that must be a message class."""

from __future__ import annotations

from typing import TypeVar

from fastproto._codec import Message

_M = TypeVar("_M", bound=Message)


def message_class(M: type[_M]) -> type[_M]:
    if not (isinstance(M, type) and issubclass(M, Message) and hasattr(M, "__fastproto__")):
        found = f"the class {M.__module__}.{M.__qualname__}" if isinstance(M, type) else f"a {type(M).__name__}"
        raise TypeError(f"expected a fastproto message class, got {found}")
    return M
