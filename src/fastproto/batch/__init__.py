"""Many messages at once: lists of payloads to and from NumPy columns, with no message objects made.

>>> from fastproto.schemas.tensorflow import Event
>>> payloads = from_columns(Event, {"step": [10, 20]})
>>> to_columns(Event, payloads, ["step"])["step"].values
array([10, 20])
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from fastproto.batch._column import Column
from fastproto.batch._features import Fixed, Ragged

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from fastproto._codec import Message

__all__ = [
    "Column",
    "Fixed",
    "Ragged",
    "build_examples",
    "decode",
    "encode",
    "from_columns",
    "parse_examples",
    "to_columns",
]

_M = TypeVar("_M", bound="Message")


def decode(message_type: type[_M], payloads: Iterable[Any] | Column, *, max_depth: int = 100) -> list[_M]:
    """Decode each payload. A `DecodeError` has the index of the first bad one in `.record`.

    >>> from fastproto.schemas.tensorflow import Event
    >>> [event.step for event in decode(Event, [b"\\x10\\x01", b"\\x10\\x02"])]
    [1, 2]
    """
    from fastproto._columns import _engine
    from fastproto._columns import payloads as sources

    return _engine.decode_all(message_type, sources.gather(payloads, message_type), max_depth)


def encode(messages: Iterable[Message], *, deterministic: bool = False) -> list[bytes]:
    """Encode each message.

    >>> from fastproto.schemas.tensorflow import Event
    >>> encode([Event(step=1), Event(step=2)])
    [b'\\x10\\x01', b'\\x10\\x02']
    """
    from fastproto._columns import _engine

    return _engine.encode_all(messages, deterministic)


def to_columns(
    message_type: type[Message],
    payloads: Iterable[Any] | Column,
    fields: Iterable[str],
    *,
    threads: int = 1,
    max_depth: int = 100,
) -> dict[str, Column]:
    """Read the fields at the given dotted paths into columns, with a row for each payload.

    `payloads` holds buffers or messages, or is an Arrow binary array or a `Column` of bytes.
    Each repeated field on a path adds a level of offsets. A map is read as `name.key` and
    `name.value`, and a path that ends at a message gives its encoded bytes.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> nodes = [NodeDef(op="Const"), NodeDef(op="Add", input=["x", "y"])]
    >>> columns = to_columns(NodeDef, encode(nodes), ["op", "input"])
    >>> columns["op"].tolist(), columns["input"].tolist()
    (['Const', 'Add'], [[], ['x', 'y']])
    """
    from fastproto.batch._fields import read_columns

    return read_columns(message_type, payloads, fields, threads, max_depth)


def from_columns(message_type: type[Message], columns: Mapping[str, Any], *, threads: int = 1) -> list[bytes]:
    """Encode a message for each row: the inverse of `to_columns`.

    A column is a `Column`, a NumPy or Arrow array, or a list, in which `None` leaves the field unset.

    >>> import numpy as np
    >>> from fastproto.schemas.tensorflow import Event
    >>> from_columns(Event, {"step": np.arange(1, 3), "file_version": ["a", None]})
    [b'\\x10\\x01\\x1a\\x01a', b'\\x10\\x02']
    """
    from fastproto.batch._fields import write_columns

    return write_columns(message_type, columns, threads)


def parse_examples(
    payloads: Iterable[Any] | Column, features: Mapping[str, Fixed | Ragged], *, threads: int = 1
) -> dict[str, Any]:
    """Read `tf.train.Example`s as `tf.io.parse_example` does: an array for each `Fixed`, a `Column` for each `Ragged`.

    >>> payloads = build_examples({"label": [1, None], "ids": [[7, 8], [9]]})
    >>> parsed = parse_examples(payloads, {"label": Fixed("int64", default=-1), "ids": Ragged("int64")})
    >>> parsed["label"].tolist(), parsed["ids"].tolist()
    ([1, -1], [[7, 8], [9]])
    """
    from fastproto.batch._examples import read_examples

    return read_examples(payloads, features, threads)


def build_examples(columns: Mapping[str, Any], *, threads: int = 1) -> list[bytes]:
    """Encode a `tf.train.Example` for each row.

    Integers and bools become an `int64_list`, reals a `float_list`, and strings a `bytes_list`.
    A row that is not valid lacks the feature.

    >>> from fastproto.schemas.tensorflow import Example
    >>> (payload,) = build_examples({"ids": [[7, 8]]})
    >>> list(Example.decode(payload).features.feature["ids"].int64_list.value)
    [7, 8]
    """
    from fastproto.batch._examples import write_examples

    return write_examples(columns, threads)
