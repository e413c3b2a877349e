"""What `parse_examples` is asked to read."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable

_NAMED = {"bytes": "bytes", "string": "bytes", "object": "bytes", "str": "str", "float": "float32", "int": "int64"}


def _dtype_name(dtype: Any) -> str:
    import numpy as np

    # TensorFlow's dtypes have a name, and so have NumPy's.
    name = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", None) or getattr(dtype, "name", None)
    if name in _NAMED:
        return _NAMED[name]
    try:
        name = np.dtype(name or "void").name
    except TypeError:
        name = None
    if name in ("int64", "float32"):
        return name
    if name in _NAMED:
        return _NAMED[name]
    raise TypeError(f"an Example holds int64, float32, bytes or str, not {dtype!r}")


def _default_row(default: Any, dtype: str, shape: tuple[int, ...]) -> Any:
    """Return the default as the bytes of a row of numbers, or as a tuple of strings."""
    import numpy as np

    from fastproto._columns.convert import blame, convert
    from fastproto._foreign import to_numpy
    from fastproto._tree.detect import is_foreign
    from fastproto._tree.node import Node, split_strings

    size = math.prod(shape)
    with blame("default"):
        default = to_numpy(default) if is_foreign(default) else default
        given = np.array(bytes(default) if isinstance(default, (bytearray, memoryview)) else default, object)
        if given.ndim and given.size != size:
            raise ValueError(f"expected one value or the {size} of shape {shape}, got {given.size}")
        node = Node("objects", given.size, given.reshape(-1).tolist())
        if dtype in ("int64", "float32"):
            convert([node], dtype)
            return np.resize(node.values, size).tobytes()
        # As in TensorFlow, `""` will do for a feature that reads as bytes.
        node.values = [item.encode() if isinstance(item, str) else item for item in node.values]
        convert([node], "bytes")
        node.type = dtype
        return tuple(split_strings(node) * (1 if given.ndim else size))


class Fixed:
    """A feature with the same number of values in every record, read as an array of shape `(rows, *shape)`.

    `dtype` is int64, float32, `bytes` or `str`; strings give an array of objects. A record that
    lacks the feature reads as `default`, one value or a whole row, and is an error without one.

    >>> Fixed("float32", shape=(2,), default=0)
    Fixed('float32', shape=(2,), default=0)
    """

    __module__ = "fastproto.batch"
    __slots__ = ("_default", "_spec")

    def __init__(self, dtype: Any, shape: int | Iterable[int] = (), default: Any = None) -> None:
        name = _dtype_name(dtype)
        given = tuple(shape) if hasattr(shape, "__iter__") else (shape,)
        if None in given:
            raise TypeError(f"shape {given} has an unknown size; use Ragged for a length that varies")
        sizes = tuple(map(operator.index, given))
        if any(size < 0 for size in sizes):
            raise ValueError(f"shape {sizes} has a negative size; use Ragged for a length that varies")
        self._default = default
        self._spec = (name, sizes, math.prod(sizes), None if default is None else _default_row(default, name, sizes))

    @property
    def dtype(self) -> str:
        """`"int64"`, `"float32"`, `"bytes"` or `"str"`."""
        return self._spec[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row."""
        return self._spec[1]

    @property
    def default(self) -> Any:
        """The default as it was given, or `None`."""
        return self._default

    def __repr__(self) -> str:
        return f"Fixed({self.dtype!r}, shape={self.shape}, default={self.default!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Fixed, (self.dtype, self.shape, self.default)


class Ragged:
    """A feature with any number of values, read as a `Column`. A record that lacks it gives an empty row.

    >>> Ragged(bytes)
    Ragged('bytes')
    """

    __module__ = "fastproto.batch"
    __slots__ = ("_spec",)

    def __init__(self, dtype: Any) -> None:
        self._spec = (_dtype_name(dtype), None, 0, None)

    @property
    def dtype(self) -> str:
        """`"int64"`, `"float32"`, `"bytes"` or `"str"`."""
        return self._spec[0]

    def __repr__(self) -> str:
        return f"Ragged({self.dtype!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.dtype,)
