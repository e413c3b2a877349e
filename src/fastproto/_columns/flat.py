"""Whatever a user gives as a column, taken apart into levels of offsets over one run of values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from fastproto._columns.payloads import is_arrow
from fastproto.batch._column import Column, holds_strings

_DEEPEST = 101  # a list can hold itself
STRING_TYPES = (str, bytes, bytearray, memoryview)


@dataclass(slots=True)
class Strings:
    data: Any
    offsets: Any
    text: bool

    def __len__(self) -> int:
        return len(self.offsets) - 1


@dataclass(slots=True)
class Level:
    offsets: Any
    valid: Any = None


@dataclass(slots=True)
class Flat:
    """Each level's offsets run from 0 to the length of the next, or of the leaf.

    The leaf is a flat array, `Strings`, or a list of Python values whose type the field will decide.
    """

    levels: list[Level]
    leaf: Any
    valid: Any = None

    def __len__(self) -> int:
        return len(self.levels[0].offsets) - 1 if self.levels else len(self.leaf)

    def row_of(self, index: int) -> int:
        """The row that holds a value of the leaf."""
        for level in reversed(self.levels):
            index = int(np.searchsorted(level.offsets, index, side="right")) - 1
        return index

    def require_depth(self, depth: int) -> None:
        # A list with no values, or only None, does not show how deep it is.
        while len(self.levels) < depth and (len(self.leaf) == 0 or (self.valid is not None and not self.valid.any())):
            self.levels.append(Level(np.zeros(len(self.leaf) + 1, np.int64), self.valid))
            self.leaf, self.valid = [], None
        if len(self.levels) != depth:
            raise TypeError(f"expected {_nesting(depth)} in each row, got {_nesting(len(self.levels))}")

    def require_values(self) -> None:
        if self.valid is not None and not self.valid.all():
            raise ValueError(f"row {self.row_of(int(self.valid.argmin()))} has None among its values")


def _nesting(depth: int) -> str:
    return "one value" if depth == 0 else "a list" + " of lists" * (depth - 1)


def flatten(column: Any, *, whole_rows: bool = False) -> Flat:
    """With `whole_rows`, all the axes of an array after the first make one level."""
    if isinstance(column, Column):
        return _from_column(column, 0, len(column))
    if is_arrow(column):
        from fastproto._columns.arrow import flatten_arrow

        return flatten_arrow(column)
    if isinstance(column, (*STRING_TYPES[:3], Mapping, Set)) or not isinstance(column, Iterable):
        raise TypeError(f"expected an array, a list or a Column with an item for each row, got {type(column).__name__}")
    if not isinstance(column, (np.ndarray, list, tuple)):
        if _has_pandas_nulls(column):
            return _from_list(_with_none(column))
        column = np.asarray(column) if hasattr(column, "__array__") or _is_buffer(column) else list(column)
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


def checked_offsets(offsets: Any, limit: int) -> Any:
    array = np.asarray(offsets)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise TypeError("offsets must be a flat array of integers, one more than there are rows")
    if array[0] < 0 or array[-1] > limit or (array[1:] < array[:-1]).any():
        raise ValueError(f"offsets must not decrease, and must lie between 0 and {limit}, the number of values")
    return np.require(array, np.int64, ["C", "A", "E"])


def checked_valid(valid: Any, rows: int) -> Any:
    array = np.asarray(valid)
    if array.dtype != bool and array.size:
        raise TypeError(f"valid must be an array of bools, not of {array.dtype}")
    if array.shape != (rows,):
        raise ValueError(f"valid must have an item for each of the {rows} rows, but has shape {array.shape}")
    return np.require(array, bool, ["C", "A", "E"])


def from_zero(offsets: Any) -> Any:
    return offsets - offsets[0] if offsets[0] else offsets


def _from_column(column: Column, start: int, stop: int) -> Flat:
    # The attributes can have been changed since the column was made.
    valid = None if column.valid is None else checked_valid(column.valid, len(column))[start:stop]
    if column.offsets is None:
        return with_valid(_from_values(column.values, start, stop), valid)
    offsets = checked_offsets(column.offsets, len(column.values))
    if len(offsets) != stop - start + 1:
        offsets = offsets[start : stop + 1]
    if holds_strings(column):
        return Flat([], Strings(np.ascontiguousarray(column.values), offsets, column.text), valid)
    flat = _from_values(column.values, int(offsets[0]), int(offsets[-1]))
    flat.levels.insert(0, Level(from_zero(offsets), valid))
    return flat


def _from_values(values: Any, start: int, stop: int) -> Flat:
    return _from_column(values, start, stop) if isinstance(values, Column) else flatten(values[start:stop])


def with_valid(flat: Flat, valid: Any) -> Flat:
    """Mark more of the rows as absent."""
    if valid is not None:
        outermost: Level | Flat = flat.levels[0] if flat.levels else flat
        outermost.valid = valid if outermost.valid is None else valid & outermost.valid
    return flat


def _from_array(array: Any, whole_rows: bool) -> Flat:
    if array.ndim == 0:
        raise TypeError("expected an item for each row, got an array with no axes")
    shape = (len(array), math.prod(array.shape[1:])) if whole_rows and array.ndim > 2 else array.shape
    levels = [
        Level(np.arange(math.prod(shape[:axis]) + 1, dtype=np.int64) * shape[axis]) for axis in range(1, len(shape))
    ]
    values = np.asarray(array).reshape(-1)
    flat = Flat([], values) if values.dtype.kind in "biuf" else _from_objects(values)
    if hasattr(array, "mask"):
        with_valid(flat, ~np.ma.getmaskarray(array).reshape(-1))
    flat.levels[:0] = levels
    return flat


def _from_objects(values: Any) -> Flat:
    if values.dtype.kind not in "OSUT":
        raise TypeError(f"expected numbers or strings, got an array of {values.dtype}")
    if values.size == 0 and values.dtype.kind != "O":
        return Flat([], Strings(np.zeros(0, np.uint8), np.zeros(1, np.int64), values.dtype.kind != "S"))
    return _from_list(values.tolist())


def _from_list(items: list[Any]) -> Flat:
    levels: list[Level] = []
    while len(levels) < _DEEPEST:
        types = set(map(type, items))
        valid = None
        if type(None) in types:
            types.remove(type(None))
            valid = np.array([item is not None for item in items])
        nested = {
            kind for kind in types if issubclass(kind, Iterable) and not issubclass(kind, (*STRING_TYPES, Mapping))
        }
        nested -= {kind for kind in nested if hasattr(kind, "__fastproto__") or issubclass(kind, int)}
        if not nested:
            return Flat(levels, items, valid)
        if nested != types:
            raise TypeError("the column mixes lists with single values")
        rows = items if valid is None else [() if item is None else item for item in items]
        levels.append(Level(np.concatenate([[0], np.cumsum(list(map(len, rows)))], dtype=np.int64), valid))
        if types == {np.ndarray}:
            arrays = [item for item in items if item is not None]
            if len({(array.dtype, array.shape[1:]) for array in arrays}) == 1:
                flat = _from_array(np.concatenate(arrays), False)
                flat.levels[:0] = levels
                return flat
        items = list(chain.from_iterable(rows))
    raise ValueError("the lists of the column are nested too deeply")
