"""Other projects' copies of TensorFlow's messages, such as TensorBoard's: the same fields under another class."""

from __future__ import annotations

from functools import lru_cache

from fastproto._codec import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INT32, _ENUM = 5, 14  # A trimmed copy may declare a dtype as a plain number.


@lru_cache(maxsize=64)
def declared(cls: Any) -> dict[str, tuple[int, int]]:
    """Return the number and type of each field of a message class, ours or Google's."""
    from fastproto._schema.reflection import descriptor

    fields = descriptor(cls).field if issubclass(cls, Message) else cls.DESCRIPTOR.fields
    return {field.name: (field.number, _INT32 if field.type == _ENUM else field.type) for field in fields}


def is_copy(cls: Any, original: type[Message]) -> bool:
    """Say whether `cls` is `original` by another package's name, with fields added or left out but none changed."""
    if not (isinstance(cls, type) and (issubclass(cls, Message) or hasattr(cls, "DESCRIPTOR"))):
        return False
    if original.__name__ not in (base.__name__ for base in cls.__mro__):
        return False
    return _agrees(cls, original)  # type: ignore[arg-type]  # mypy takes the hash of a message for that of its class


@lru_cache(maxsize=64)
def _agrees(cls: type, original: type) -> bool:
    theirs, ours = declared(cls), declared(original)
    numbers = {number for number, _ in ours.values()}
    shared = {name: field for name, field in theirs.items() if name in ours or field[0] in numbers}
    return bool(shared) and shared.items() <= ours.items()


def adopt(value: Any, original: type[Message]) -> Any:
    """Return a message of a copy of `original` as an `original`, and anything else as it is."""
    if isinstance(value, original) or not hasattr(value, "SerializeToString") or not is_copy(type(value), original):
        return value
    return original.decode(value.SerializeToString())
