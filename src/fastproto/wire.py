"""The kernels on their own: packed runs and single varints, with no tag, length or schema.

A `kind` is the name of a proto type that can be packed:

| kind | dtype |
|---|---|
| `"int32"`, `"sint32"`, `"sfixed32"`, `"enum"` | `int32` |
| `"int64"`, `"sint64"`, `"sfixed64"` | `int64` |
| `"uint32"`, `"fixed32"` | `uint32` |
| `"uint64"`, `"fixed64"` | `uint64` |
| `"float"` | `float32` |
| `"double"` | `float64` |
| `"bool"` | `bool` |
"""

from __future__ import annotations

from fastproto import _codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from _typeshed import ReadableBuffer
    from numpy.typing import NDArray

__all__ = ["decode_packed", "decode_varint", "encode_packed", "encode_varint", "kernel"]


def encode_packed(values: Iterable[Any], kind: str) -> bytes:
    r"""Return the body of a packed field.

    `values` is what a repeated field of that kind accepts; arrays and buffers are read in bulk.

    Raises:
        TypeError: A value has the wrong type.
        ValueError: A value is out of range, or `kind` cannot be packed.

    >>> encode_packed([3, 270], "int32")
    b'\x03\x8e\x02'
    >>> encode_packed([-1, 1], "sint64")
    b'\x01\x02'
    """
    return _codec.encode_packed(values, kind)


def decode_packed(data: ReadableBuffer, kind: str) -> NDArray[Any]:
    r"""Return the body of a packed field as a new, writable array.

    A varint that is too wide for its kind loses its high bits, as it does in a message.

    Raises:
        DecodeError: The last value is cut off, or a varint is longer than ten bytes.
        ValueError: `kind` cannot be packed.

    >>> values = decode_packed(b"\x03\x8e\x02", "int32")
    >>> values.tolist(), values.dtype.name
    ([3, 270], 'int32')
    """
    import numpy

    return numpy.asarray(_codec.decode_packed(data, kind))


def encode_varint(value: int) -> bytes:
    r"""Return the shortest varint of a number. A negative one takes ten bytes, as an `int64` does.

    Raises:
        ValueError: `value` does not fit in 64 bits.

    >>> encode_varint(300)
    b'\xac\x02'
    """
    return _codec.encode_varint(value)


def decode_varint(data: ReadableBuffer, offset: int = 0) -> tuple[int, int]:
    r"""Return the unsigned number that starts at `offset`, and the offset just after it.

    Raises:
        DecodeError: The varint is cut off, or is longer than ten bytes.

    >>> decode_varint(b"\x08\xac\x02", 1)
    (300, 3)
    """
    return _codec.decode_varint(data, offset)


def kernel() -> str:
    """Return the instruction set in use: `"portable"`, `"avx2"`, `"avx512"` or `"neon"`.

    It is chosen for the CPU when `fastproto` is imported. The environment variable
    `FASTPROTO_KERNEL` forces one. All give the same results.

    >>> kernel() in ("portable", "avx2", "avx512", "neon")
    True
    """
    return _codec.kernel()
