"""Opening a column of Python objects, as pandas keeps nested values, by what its field expects of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fastproto._foreign import to_values
from fastproto._tree import rows
from fastproto._tree.arrow import from_arrow
from fastproto._tree.detect import is_foreign
from fastproto._tree.node import Node
from fastproto._tree.python import STRING_TYPES, with_none
from fastproto._tree.rows import Trail
from fastproto.arrow._forms import whole_numbers
from fastproto.arrow._pyarrow import pa

_REALS = (float, np.floating)
_NANOSECOND_TYPES = {"timestamp": pa.timestamp("ns"), "duration": pa.duration("ns")}


def _node_of(items: Iterable[Any], name: str | None = None) -> Node:
    node = rows.objects_node(with_none(list(items)))
    node.name = name or ""
    return node


def _refuse(trail: Trail, fits: Iterable[bool], wanted: str) -> None:
    if found := rows.first_flagged(trail, ~np.fromiter(fits, bool)):
        raise TypeError(f"expected {wanted}, got {type(trail[-1].values[found[0]]).__name__} in row {found[1]}")


def open_lists(trail: Trail, *, is_map: bool) -> None:
    """A map is a dict, or a list of pairs."""
    node = trail[-1]
    lists = [_as_list(item, is_map) for item in node.values]
    _refuse(trail, (row is not None for row in lists), "a dict or a list of pairs" if is_map else "a list")
    lists = [() if row is None else row for row in lists]
    items = chain.from_iterable(lists)
    child = _node_of(map(_as_entry, items) if is_map else items)
    node.become(rows.list_node(child, rows.offsets_of(list(map(len, lists))), node.valid))


def _as_entry(item: Any) -> Any:
    return {"key": item[0], "value": item[1]} if isinstance(item, tuple | list) and len(item) == 2 else item


def _as_list(item: Any, is_map: bool) -> Any:
    if isinstance(item, Mapping):
        return list(item.items()) if is_map else None
    if isinstance(item, STRING_TYPES) or not hasattr(item, "__len__") or hasattr(item, "__fastproto__"):
        return None
    return to_values(item) if is_foreign(item) else item


def holds_dicts(node: Node) -> bool:
    return any(isinstance(item, Mapping) for item in node.values)


def open_dicts(trail: Trail) -> None:
    node = trail[-1]
    _refuse(trail, (isinstance(item, Mapping) for item in node.values), "a dict")
    dicts = [item if isinstance(item, Mapping) else {} for item in node.values]
    names = dict.fromkeys(chain.from_iterable(dicts))
    children = [_node_of((item.get(name) for item in dicts), str(name)) for name in names]
    node.become(Node("struct", node.length, valid=node.valid, children=children))


def open_times(trail: Trail, form: str) -> None:
    """Arrow would take the times of pandas as microseconds. Inside a struct, it gives nanoseconds as integers."""
    node = trail[-1]
    items = [_plain_time(item) if isinstance(item, np.generic) else item for item in node.values]
    is_fine = any(
        isinstance(item, int) or getattr(item, "nanosecond", 0) or getattr(item, "nanoseconds", 0) for item in items
    )
    is_large = np.array([isinstance(item, int) and not -(2**63) <= item < 2**63 for item in items], bool)
    if found := rows.first_flagged(trail, is_large):
        raise ValueError(f"a count of nanoseconds does not fit in 64 bits, in row {found[1]}")
    node.become(next(from_arrow(pa.array(items, _NANOSECOND_TYPES.get(form) if is_fine else None))))


def _plain_time(item: Any) -> Any:
    if item.dtype.kind not in "mM":
        return item.item()
    return None if np.isnat(item) else item


def open_integers(trail: Trail) -> None:
    """Reals among the objects of an integer field are treated as a column of them is."""
    node = trail[-1]
    for kind in {type(item) for item in node.values if isinstance(item, _REALS)}:
        valid = np.array([type(item) is kind for item in node.values])
        reals = np.array([item if type(item) is kind else 0 for item in node.values], kind)
        whole_numbers([*trail[:-1], part := rows.numbers_node(reals, valid)])
        whole = rows.to_list(part)
        node.become(rows.objects_node([whole[n] if valid[n] else item for n, item in enumerate(node.values)]))
