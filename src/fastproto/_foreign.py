"""The door for others' arrays: whatever a user gives as a column becomes a column tree here, once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from fastproto._tree.arrow import from_arrow
from fastproto._tree.node import Node
from fastproto._tree.rows import list_node, numbers_node, with_valid

_DEEPEST = 101  # a list can hold itself
STRING_TYPES = (str, bytes, bytearray, memoryview)


def named_columns(columns: Any) -> dict[str, Any]:
    """Take a mapping, or a table of pandas or Arrow."""
    if hasattr(columns, "column_names"):
        columns = zip(columns.column_names, columns.columns, strict=True)
    elif not hasattr(columns, "keys"):
        raise TypeError(f"columns must map names to columns, not be a {type(columns).__name__}")
    named = dict(columns)
    if not named:
        raise ValueError("there must be at least one column, to give the number of rows")
    return named


def to_tree(column: Any, *, whole_rows: bool = False) -> Node:
    """The nodes are new, and share the column's arrays. With `whole_rows`, all axes after the first make one list."""
    if hasattr(column, "_tree"):  # our own `Column`
        return column._tree(0, len(column))  # type: ignore[no-any-return]
    if type(column).__module__.startswith("pyarrow") and hasattr(column, "null_count"):
        return from_arrow(column)
    if isinstance(column, (*STRING_TYPES[:3], Mapping, Set)) or not isinstance(column, Iterable):
        raise TypeError(f"expected an array, a list or a Column with an item for each row, got {type(column).__name__}")
    if not isinstance(column, (np.ndarray, list, tuple)):
        if _has_pandas_nulls(column):
            column = _with_none(column)
        elif hasattr(column, "__array__") or _is_buffer(column):
            column = np.asarray(column)
    return _from_array(column, whole_rows) if isinstance(column, np.ndarray) else _from_list(list(column))


def _has_pandas_nulls(column: Any) -> bool:
    """To pandas every NaN is a null; in a column of NumPy reals we keep it as a value."""
    if not hasattr(column, "isna") or column.ndim != 1:
        return False
    return not (isinstance(column.dtype, np.dtype) and column.dtype.kind == "f") and bool(column.isna().any())


def _with_none(series: Any) -> list[Any]:
    return [None if is_null else item for item, is_null in zip(series, series.isna(), strict=True)]


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _from_array(array: Any, whole_rows: bool = False) -> Node:
    if array.ndim == 0:
        raise TypeError("expected an item for each row, got an array with no axes")
    values = np.asarray(array).reshape(-1)
    if values.dtype.kind in "biuf":
        node = numbers_node(values)
    elif values.dtype.kind not in "OSUT":
        raise TypeError(f"expected numbers or strings, got an array of {values.dtype}")
    elif values.size or values.dtype.kind == "O":
        node = _from_list(values.tolist())
    else:
        node = Node("bytes" if values.dtype.kind == "S" else "str", 0, np.zeros(0, np.uint8), np.zeros(1, np.int64))
    if hasattr(array, "mask"):
        with_valid(node, ~np.ma.getmaskarray(array).reshape(-1))
    shape = (len(array), math.prod(array.shape[1:])) if whole_rows and array.ndim > 2 else array.shape
    for axis in range(len(shape) - 1, 0, -1):
        node = list_node(node, np.arange(math.prod(shape[:axis]) + 1, dtype=np.int64) * shape[axis])
    return node


def _from_list(items: list[Any], depth: int = 0) -> Node:
    if depth == _DEEPEST:
        raise ValueError("the lists of the column are nested too deeply")
    types = set(map(type, items))
    valid = np.array([item is not None for item in items]) if type(None) in types else None
    types.discard(type(None))
    nested = set(filter(_is_list_type, types))
    if not nested:
        return Node("objects", len(items), items, None, valid)
    if nested != types:
        raise TypeError("the column mixes lists with single values")
    rows = [item for item in items if item is not None]
    offsets = np.cumsum([0, *(0 if item is None else len(item) for item in items)], dtype=np.int64)
    if types == {np.ndarray} and len({(row.dtype, row.shape[1:]) for row in rows}) == 1:
        return list_node(_from_array(np.concatenate(rows)), offsets, valid)
    return list_node(_from_list(list(chain.from_iterable(rows)), depth + 1), offsets, valid)


def _is_list_type(kind: type) -> bool:
    """A flag enum and a message can be iterated too."""
    is_single = issubclass(kind, (*STRING_TYPES, Mapping, int)) or hasattr(kind, "__fastproto__")
    return issubclass(kind, Iterable) and not is_single
