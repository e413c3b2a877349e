"""A user's values as the arrays that a field needs, with the checks that assignment makes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastproto._columns.flat import STRING_TYPES, Flat, Strings, flatten
from fastproto._suggest import did_you_mean
from fastproto.batch._column import Column, assemble

_BOOLS = (bool, np.bool_)
_INTEGERS = (int, np.integer)
_REALS = (float, np.floating)


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Put the place before the message of an error."""
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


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


def check_length(lengths: Mapping[str, int], name: str) -> None:
    first = next(iter(lengths))
    if lengths[name] != lengths[first]:
        raise ValueError(f"the column has {lengths[name]} rows, but {first!r} has {lengths[first]}")


def _present(flat: Flat, filler: Any) -> list[Any]:
    if flat.valid is None:
        items: list[Any] = flat.leaf
        return items
    return [item if valid else filler for item, valid in zip(flat.leaf, flat.valid.tolist(), strict=True)]


def _check_types(flat: Flat, items: list[Any], wanted: tuple[type, ...], name: str, *, bools: bool = False) -> None:
    wrong = {kind for kind in set(map(type, items)) if not issubclass(kind, wanted) or (kind is bool and not bools)}
    if wrong:
        index = next(index for index, item in enumerate(items) if type(item) in wrong)
        raise TypeError(f"expected {name}, got {type(items[index]).__name__} in row {flat.row_of(index)}")


def _out_of_range(flat: Flat, values: Any, index: int, dtype: str) -> ValueError:
    value = values[index]
    shown = f"an integer of {value.bit_length()} bits" if isinstance(value, int) and abs(value) >> 128 else value
    return ValueError(f"{shown} is out of range for {dtype}, in row {flat.row_of(index)}")


def numbers(flat: Flat, dtype: str, members: Mapping[str, int] | None = None, *, bools_count: bool = False) -> Any:
    """Return the leaf as a contiguous array of `dtype`, the leaf itself if it is one. Absent values are not checked."""
    values, target = flat.leaf, np.dtype(dtype)
    if isinstance(values, Strings):
        if members is None or not values.text:
            raise TypeError(f"expected {dtype}, got strings")
        flat.leaf = values = assemble(values.data, values.offsets, text=True).tolist()
    if isinstance(values, list):
        values = _array_of_list(flat, target, members, bools_count)
    if values.dtype != target and len(values):
        accepted = {"b": "b", "f": "fiu"}.get(target.kind, "iu") + "b" * bools_count
        if values.dtype.kind not in accepted and (flat.valid is None or flat.valid.any()):
            raise TypeError(f"expected {dtype}, got an array of {values.dtype}")
        with np.errstate(over="ignore", invalid="ignore"):
            converted = values.astype(target)
        if not np.can_cast(values.dtype, target):
            if target.kind == "f":
                lost = np.isinf(converted) & np.isfinite(values)
            else:
                lost = (converted != values) | ((converted < 0) != (values < 0))
            if flat.valid is not None:
                lost &= flat.valid
            if lost.any():
                raise _out_of_range(flat, values, int(lost.argmax()), dtype)
        values = converted
    return np.require(values, target, ["C", "A", "E"])


def _array_of_list(flat: Flat, target: np.dtype[Any], members: Mapping[str, int] | None, bools_count: bool) -> Any:
    if target.kind == "b":
        items = _present(flat, False)
        _check_types(flat, items, _BOOLS, "bool", bools=True)
        return np.array(items, bool)
    items = _present(flat, 0)
    if members is not None:
        items = [
            _member(flat, index, item, members) if isinstance(item, str) else item for index, item in enumerate(items)
        ]
    wanted = _INTEGERS + (_REALS if target.kind == "f" else ()) + (_BOOLS if bools_count else ())
    _check_types(flat, items, wanted, target.name, bools=bools_count)
    if target.kind == "f":
        try:
            return np.array(items, np.float64)
        except OverflowError:
            index = max((abs(item), index) for index, item in enumerate(items) if isinstance(item, int))[1]
            raise _out_of_range(flat, items, index, target.name) from None
    items = list(map(int, items))
    low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
    if items and (min(items) < low or max(items) > high):
        index = next(index for index, item in enumerate(items) if not low <= item <= high)
        raise _out_of_range(flat, items, index, target.name)
    return np.array(items, target)


def _member(flat: Flat, index: int, name: str, members: Mapping[str, int]) -> int:
    if name not in members:
        raise ValueError(f"the enum has no value {name!r}, in row {flat.row_of(index)}{did_you_mean(name, members)}")
    return members[name]


def strings(flat: Flat, text: bool) -> Strings:
    from fastproto._columns._engine import join_strings

    name = "str" if text else "bytes"
    if isinstance(flat.leaf, Strings):
        if flat.leaf.text and not text:
            raise TypeError("expected bytes, got str")
        return flat.leaf
    if not isinstance(flat.leaf, list) and len(flat.leaf) and (flat.valid is None or flat.valid.any()):
        raise TypeError(f"expected {name}, got an array of {flat.leaf.dtype}")
    items = _present(flat, "" if text else b"")
    _check_types(flat, items, STRING_TYPES[:1] if text else STRING_TYPES[1:], name)
    try:
        data, offsets = join_strings(items, text)
    except UnicodeEncodeError as error:
        row = flat.row_of(items.index(error.object))
        raise ValueError(f"a lone surrogate cannot be written as UTF-8, in row {row}") from None
    return Strings(np.frombuffer(data, np.uint8), np.require(np.frombuffer(offsets, np.int64), None, "A"), text)


def feature_dtype(flat: Flat) -> str:
    """The dtype of the Example feature that holds these values."""
    if isinstance(flat.leaf, Strings):
        return "str" if flat.leaf.text else "bytes"
    if not isinstance(flat.leaf, list):
        return "float32" if flat.leaf.dtype.kind == "f" else "int64"
    types = set(map(type, flat.leaf)) - {type(None)}
    if not types and flat.levels and len(flat):
        raise TypeError("empty lists do not show their type: give a Column whose values are an empty array")
    for wanted, dtype in ((str, "str"), (STRING_TYPES, "bytes"), (_REALS, "float32")):
        if any(issubclass(kind, wanted) for kind in types):
            return dtype
    return "int64"


def column_values(values: Any) -> Any:
    """Return `values` as a `Column` holds them: a flat array of numbers, or another column."""
    if isinstance(values, Column):
        return values
    flat = flatten(values)
    if isinstance(flat.leaf, list):
        types = set(map(type, flat.leaf)) - {type(None)}
        dtype = feature_dtype(Flat([], flat.leaf))
        if dtype in ("str", "bytes"):
            flat.leaf = strings(flat, dtype == "str")
        elif types and types <= set(_BOOLS):
            flat.leaf = numbers(flat, "bool")
        elif dtype == "float32":
            flat.leaf = numbers(flat, "float64")
        else:
            is_large = any(isinstance(item, _INTEGERS) and int(item) >> 63 > 0 for item in flat.leaf)
            flat.leaf = numbers(flat, "uint64" if is_large else "int64")
    inner = flat.leaf
    if isinstance(inner, Strings):
        inner = assemble(inner.data, inner.offsets, text=inner.text)
    elif flat.levels and inner.dtype == np.uint8:
        inner = inner.astype(np.int32)  # with offsets, uint8 would read as strings
    if flat.valid is not None:
        inner = assemble(inner, None, flat.valid)
    for level in reversed(flat.levels):
        inner = assemble(inner, level.offsets, level.valid)
    return inner


def default_row(default: Any, dtype: str, shape: tuple[int, ...]) -> Any:
    """Return the default of a Fixed feature as the bytes of a row of numbers, or as a tuple of strings."""
    with blame("default"):
        given = np.array(bytes(default) if isinstance(default, STRING_TYPES[2:]) else default, object)
        size = int(np.prod(shape))
        if given.ndim and given.size != size:
            raise ValueError(f"expected one value or the {size} of shape {shape}, got {given.size}")
        flat = Flat([], given.reshape(-1).tolist())
        if dtype in ("int64", "float32"):
            return np.resize(numbers(flat, dtype), size).tobytes()
        # As in TensorFlow, `""` will do for a feature that reads as bytes.
        flat.leaf = [item.encode() if isinstance(item, str) else item for item in flat.leaf]
        row = strings(flat, False)
        items = assemble(row.data, row.offsets, text=dtype == "str").tolist()
        return tuple(items if given.ndim else items * size)
