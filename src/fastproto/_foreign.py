"""The door for others' arrays. Whatever a user gives as a column becomes a column tree here, once.

In this order:

1. A pandas column with a NumPy dtype goes by NumPy, and its NaN is a value; among objects it is a null.
2. Whatever has the Arrow PyCapsule interface goes by that, with its nulls.
3. Whatever has the buffer or the NumPy protocol goes by that, with its mask.
4. Any other iterable is read item by item, and None is a null.

Importing this module imports NumPy. `_tree.detect` tells without it whether a value needs the door.
"""

from __future__ import annotations

import copy
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from fastproto._tree import rows
from fastproto._tree.arrow import from_arrow
from fastproto._tree.detect import FIXED_WIDTH, has_capsules, is_fixed_width, is_foreign, is_pandas
from fastproto._tree.node import Node
from fastproto._tree.python import STRING_TYPES, from_array, from_list

_PLAIN_TYPES = frozenset({*rows.NUMBERS, *rows.STRINGS, "objects"})
_MOST_AXES = 64  # NumPy's limit; a list can hold itself
_FLAT_SEQUENCES = (*STRING_TYPES, range)
_UNCHANGING = frozenset({int, float, bool, str, bytes, type(None)})


def to_tree(column: Any, *, whole_rows: bool = False) -> Node:
    """Take numbers, strings or lists of them. The nodes are new, and share the column's arrays.

    With `whole_rows`, all the axes of an array after the first make one list.
    """
    node = _take_column(column, whole_rows)
    if (kind := rows.trail_of(node)[-1].type) not in _PLAIN_TYPES:
        raise TypeError(f"expected numbers, strings or lists of them, got an Arrow array of {kind}")
    return node


def to_values(column: Any) -> Any:
    """Return a flat NumPy array if the rows are numbers and none is null, and else a list, with None for a null."""
    node = to_tree(column)
    return node.values if node.type in rows.NUMBERS and rows.valid_rows(node).all() else rows.to_list(node)


def to_numpy(value: Any) -> Any:
    """`np.asarray` that refuses a null or a masked item, naming its row. Arrow's lists must have one length."""
    if _goes_by_numpy(value):
        value = np.asanyarray(value)
    if isinstance(value, np.ma.MaskedArray) and (masked := np.argwhere(np.atleast_1d(np.ma.getmaskarray(value)))).size:
        raise ValueError(f"row {masked[0, 0]} is null (masked)")
    if isinstance(value, np.ndarray) or not _holds_foreign(value) or _is_numpy_backed(value):
        return np.asarray(value)
    *lists, leaf = trail = rows.trail_of(to_tree(value))
    for count, node in enumerate(trail, 1):
        if len(found := rows.flagged_rows(trail[:count], ~rows.valid_rows(node))[1]):
            raise ValueError(f"row {found[0]} {'is' if count == 1 else 'holds a'} null")
    if hasattr(value, "to_numpy_ndarray"):  # Arrow's tensors keep the shape of a row in their type.
        return value.to_numpy_ndarray()
    shape = [trail[0].length]
    for count, node in enumerate(lists, 1):
        sizes = np.diff(node.offsets)
        shape.append(int(sizes[0]) if node.length else 0)
        if uneven := rows.first_flagged(trail[:count], sizes != shape[-1]):
            raise ValueError(f"the lists differ in length, in row {uneven[1]}")
    if leaf.type in rows.NUMBERS:
        return leaf.values.reshape(shape)
    items = rows.to_list(leaf)
    is_strings = leaf.type in rows.STRINGS or any(isinstance(item, STRING_TYPES) for item in items)
    return np.array(items, object if is_strings else None).reshape(shape)


def _holds_foreign(value: Any) -> bool:
    """Look through nested sequences a level at a time."""
    level = [value]
    for _ in range(_MOST_AXES):
        by_type = dict(zip(map(type, level), level, strict=True))
        if any(map(is_foreign, by_type.values())):
            return True
        nested = {kind for kind in by_type if issubclass(kind, Sequence) and not issubclass(kind, _FLAT_SEQUENCES)}
        if not nested:
            break
        level = list(chain.from_iterable({id(item): item for item in level if type(item) in nested}.values()))
    return False


def _goes_by_numpy(value: Any) -> bool:
    """Whether it has the NumPy protocol and no better one. The array that it gives can have a mask."""
    return hasattr(type(value), "__array__") and not (has_capsules(value) or is_pandas(value))


def _is_numpy_backed(value: Any) -> bool:
    return is_pandas(value) and isinstance(dtype := getattr(value, "dtype", None), np.dtype) and dtype.kind != "O"


def warn_of_fixed_width(payloads: Any) -> None:
    """The warning is for the first caller outside this package."""
    if is_fixed_width(payloads):
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastproto."):
            level, frame = level + 1, frame.f_back
        warnings.warn(FIXED_WIDTH, stacklevel=level)


def payload_node(column: Any, *, keep_nulls: bool = False) -> Node:
    """Take a column of payloads: as bytes, or as objects, among which a null is None."""
    warn_of_fixed_width(column)
    if isinstance(column, np.ndarray):
        node = rows.objects_node(column.tolist())
    else:
        node = from_pandas(column) if is_pandas(column) and getattr(column, "ndim", 0) == 1 else to_tree(column)
    if node.type not in ("bytes", "objects"):
        if not node.is_all_null:
            raise TypeError("a column of payloads must hold one binary value in each row")
        node = rows.nulls_node(node.length)
    if not keep_nulls and node.valid is not None and not node.valid.all():
        raise ValueError(f"payload {node.valid.argmin()} is null")
    return node


def to_payloads(column: Any) -> list[Any]:
    """Take a column of payloads, none of them null, as a list."""
    return rows.to_list(payload_node(column))


def named_columns(columns: Any) -> dict[str, Any]:
    """Take a mapping or a table apart, into values that `to_tree` takes."""
    if is_pandas(columns) and hasattr(columns, "columns"):
        pairs = list(columns.items())
    elif has_capsules(columns) and (table := _join_chunks(columns)).type == "struct":
        pairs = [(child.name, rows.with_valid(child, table.valid)) for child in table.children]
    elif hasattr(columns, "keys"):
        pairs = [(name, columns[name]) for name in columns.keys()]  # noqa: SIM118 - it need not be a Mapping
    elif hasattr(columns, "column_names"):
        pairs = list(zip(columns.column_names, columns.columns, strict=True))
    else:
        raise TypeError(f"columns must map names to columns, not be a {type(columns).__name__}")
    if not pairs:
        raise ValueError("there must be at least one column, to give the number of rows")
    refuse_twins([name for name, _ in pairs])
    return dict(pairs)


def refuse_twins(names: list[Any]) -> None:
    if len(set(names)) != len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")


def from_pandas(column: Any, *, keep_dictionaries: bool = False) -> Node:
    """Take a Series, an Index or an extension array. The objects of a column of them are left as they are."""
    dtype, array = column.dtype, getattr(column, "array", column)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return rows.numbers_node(np.require(column, dtype.name, ["C", "A", "E"]))
    nulls = np.asarray(column.isna())
    valid = ~nulls if nulls.any() else None
    if getattr(dtype, "numpy_dtype", np.dtype(object)).kind in "biuf":
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return rows.numbers_node(np.require(values, None, ["C", "A"]), valid)
    if hasattr(array, "codes"):
        node = Node("dictionary", len(array), array.codes, None, valid, [_take_column(array.categories, False)])
        if not keep_dictionaries:
            rows.look_up(node)
        return node
    if dtype.kind in "mM" and hasattr(array, "asi8"):
        node = Node(
            "timestamp" if dtype.kind == "M" else "duration", len(array), np.ascontiguousarray(array.asi8), None, valid
        )
        node.unit = int(np.timedelta64(1, getattr(array, "unit", "ns")) // np.timedelta64(1, "ns"))
        return node
    if getattr(dtype, "storage", None) == "pyarrow":
        return _join_chunks(array.__arrow_array__())
    items = [None if is_null else item for item, is_null in zip(column, nulls.tolist(), strict=True)]
    if dtype.name in ("str", "string") and nulls.all():
        return Node("str", len(items), np.zeros(0, np.uint8), np.zeros(len(items) + 1, np.int64), valid)
    return Node("objects", len(items), items, None, valid)


def _take_column(column: Any, whole_rows: bool) -> Node:
    if type(column) is Node:
        return column
    if hasattr(type(column), "_tree"):  # our own `Column`, whose strings need not be valid for Arrow
        return column._tree(0, len(column))  # type: ignore[no-any-return]
    if not isinstance(column, (np.ndarray, list, tuple)):
        if is_pandas(column) and getattr(column, "ndim", 0) == 1:
            node = from_pandas(column)
            return from_list(node.values, _unwrap) if node.type == "objects" else node
        if is_pandas(column) and hasattr(column, "columns"):
            return _side_by_side([to_tree(each) for _, each in column.items()], len(column))
        if has_capsules(column):
            return _from_capsules(column)
        is_array = hasattr(column, "__array__") or _is_buffer(column)
        if isinstance(column, (*STRING_TYPES[:3], Mapping, Set)) or not (is_array or isinstance(column, Iterable)):
            raise TypeError(
                f"expected an array, a list or a Column with an item for each row, got {type(column).__name__}"
            )
        if is_array:
            column = np.asanyarray(column)
        else:  # An iterator may change an item after it has yielded it.
            column = [item if type(item) in _UNCHANGING else _snapshot(item) for item in column]
    if isinstance(column, np.ndarray):
        return from_array(column, _unwrap, whole_rows=whole_rows)
    return from_list(list(column), _unwrap)


def _join_chunks(source: Any) -> Node:
    return rows.concatenate(list(from_arrow(source)))


def _from_capsules(source: Any) -> Node:
    """A frame is a matrix, as it is to NumPy. The result of a query can stand for its only column."""
    node = _join_chunks(source)
    if node.type != "struct" or not hasattr(source, "columns"):
        return node
    is_query = len(node.children) == 1 and not hasattr(type(source), "__array__")
    return node.children[0] if is_query else _side_by_side(list(map(to_tree, node.children)), node.length)


def _side_by_side(columns: list[Node], length: int) -> Node:
    types = {node.type for node in columns}
    if not columns or not types <= rows.NUMBERS:
        return from_list(list(zip(*map(rows.to_list, columns), strict=True)) or [()] * length, _unwrap)
    values = np.column_stack([node.values for node in columns])
    return from_array(np.ma.array(values, mask=~np.column_stack(list(map(rows.valid_rows, columns)))), _unwrap)


def _unwrap(row: Any) -> Any:
    return to_values(row) if is_foreign(row) else row


def _snapshot(item: Any) -> Any:
    if isinstance(item, (bytearray, memoryview)):
        return bytes(item)
    if isinstance(item, (list, tuple)):
        return [each if type(each) in _UNCHANGING else _snapshot(each) for each in item]
    return copy.copy(item) if isinstance(item, Iterable) and not isinstance(item, Iterator) else item


def _is_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True
