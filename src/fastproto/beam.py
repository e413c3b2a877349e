"""Messages in Apache Beam pipelines. Needs the `beam` extra.

>>> import apache_beam
>>> from fastproto.schemas.tensorflow import Event
>>> register(Event)
>>> apache_beam.coders.registry.get_coder(Event)
Coder(tensorflow.Event)
"""

from __future__ import annotations

from typing import Any

from fastproto._codec import Message as _Message
from fastproto._errors import DecodeError as _DecodeError
from fastproto._schema.arguments import message_class as _message_class

try:
    from apache_beam import coders as _coders  # type: ignore[import-not-found, import-untyped, unused-ignore]
except ImportError as _error:
    raise ImportError("fastproto.beam needs Apache Beam: pip install 'fastproto-codec[beam]'") from _error

__all__ = ["Coder", "register"]

_DEEPEST = 1000  # Whatever was encoded must decode again.


class Coder(_coders.Coder):  # type: ignore[misc]
    """Encodes messages of class `M` as their deterministic bytes, so that they can be keys.

    >>> from fastproto.schemas.tensorflow import Event
    >>> Coder(Event).encode(Event(step=3))
    b'\\x10\\x03'
    """

    def __init__(self, M: type[_Message]) -> None:
        self._type = _message_class(M)

    def encode(self, value: _Message) -> bytes:
        if not isinstance(value, self._type):  # Its bytes would decode, as another message.
            raise TypeError(f"{self!r} cannot encode a {type(value).__name__}")
        return value.encode(deterministic=True)

    def decode(self, encoded: bytes) -> _Message:
        try:
            return self._type.decode(encoded)  # A keyword would cost as much as a small message.
        except _DecodeError:
            return self._type.decode(encoded, max_depth=_DEEPEST)

    def is_deterministic(self) -> bool:
        return True

    def to_type_hint(self) -> type[_Message]:
        return self._type

    @classmethod
    def from_type_hint(cls, typehint: Any, registry: Any) -> Coder:
        if isinstance(typehint, str):  # Beam knows a class of `__main__` by its name alone.
            known = (M for M in reversed(registry.custom_types) if M.__module__ == "__main__")
            typehint = next(M for M in known if M.__name__ == typehint)
        return cls(typehint)

    def __repr__(self) -> str:
        return f"Coder({self._type.__fastproto__.full_name})"


def register(*classes: type[_Message]) -> None:
    """Make Beam use `Coder` wherever a type hint names one of these classes.

    >>> from fastproto.schemas.tensorflow import Event, Example
    >>> register(Event, Example)
    """
    for M in [_message_class(M) for M in classes]:
        _coders.registry.register_coder(M, Coder)
