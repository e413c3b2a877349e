"""NumPy arrays and Python lists as nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fastproto._tree.node import Node
from fastproto._tree.rows import even_offsets, list_node, numbers_node, offsets_of, with_valid

STRING_TYPES = (str, bytes, bytearray, memoryview)
_DEEPEST = 101  # a list can hold itself
_NULL_TYPES = ("NAType", "NaTType", "MaskedConstant")  # pandas and NumPy have their own kinds of None

Unwrap = Callable[[Any], Any]  # turns a row that is a list of some other kind into one that iterates as values


def from_array(array: Any, unwrap: Unwrap, *, whole_rows: bool = False) -> Node:
    """Each axis after the first is a list; with `whole_rows`, they make one list together."""
    if array.ndim == 0:
        raise TypeError("expected an item for each row, got an array with no axes")
    values = np.asarray(array).reshape(-1)
    if values.dtype.kind in "biuf":
        node = numbers_node(values)
    elif values.dtype.kind not in "OSUT":
        raise TypeError(f"expected numbers or strings, got an array of {values.dtype}")
    elif values.size or values.dtype.kind == "O":
        node = from_list(values.tolist(), unwrap)
    else:
        node = Node("bytes" if values.dtype.kind == "S" else "str", 0, np.zeros(0, np.uint8), np.zeros(1, np.int64))
    if isinstance(array, np.ma.MaskedArray):
        with_valid(node, ~np.ma.getmaskarray(array).reshape(-1))
    shape = (len(array), math.prod(array.shape[1:])) if whole_rows and array.ndim > 2 else array.shape
    for axis in range(len(shape) - 1, 0, -1):
        node = list_node(node, even_offsets(math.prod(shape[:axis]), shape[axis]))
    return node


def with_none(items: list[Any]) -> list[Any]:
    return [None if type(item).__name__ in _NULL_TYPES else item for item in items]


def from_list(items: list[Any], unwrap: Unwrap, depth: int = 0) -> Node:
    if depth == _DEEPEST:
        raise ValueError("the lists of the column are nested too deeply")
    types = set(map(type, items))
    if any(kind.__name__ in _NULL_TYPES for kind in types):
        return from_list(with_none(items), unwrap, depth)
    valid = np.array([item is not None for item in items]) if type(None) in types else None
    types.discard(type(None))
    nested = set(filter(_is_list_type, types))
    if not nested:
        return Node("objects", len(items), items, None, valid)
    if nested != types:
        raise TypeError("the column mixes lists with single values")
    if not types <= {list, tuple, np.ndarray}:
        items = [None if item is None else unwrap(item) for item in items]
    rows = [item for item in items if item is not None]
    offsets = offsets_of([0 if item is None else len(item) for item in items])
    if set(map(type, rows)) == {np.ndarray} and len({(row.dtype, row.shape[1:]) for row in rows}) == 1:
        return list_node(from_array(np.concatenate(rows), unwrap), offsets, valid)
    return list_node(from_list(list(chain.from_iterable(rows)), unwrap, depth + 1), offsets, valid)


def _is_list_type(kind: type) -> bool:
    """A flag enum and a message can be iterated too."""
    is_single = issubclass(kind, (*STRING_TYPES, Mapping, int)) or hasattr(kind, "__fastproto__")
    return issubclass(kind, Iterable) and not is_single
