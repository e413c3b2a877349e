"""Giving the last node of a trail the type that a field needs, in place, with the checks of an assignment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastproto._columns._engine import join_strings
from fastproto._suggest import did_you_mean
from fastproto._tree.node import Node
from fastproto._tree.python import STRING_TYPES
from fastproto._tree.rows import NUMBERS, STRINGS, Trail, first_flagged, nulls_node, to_list

_INTEGERS = (int, np.integer)
_REALS = (float, np.floating)
_BOOLS = (bool, np.bool_)


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Put the place before the message of an error."""
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def natural_type(node: Node) -> str:
    """The type that holds a node's values when there is no field to ask."""
    if node.type != "objects":
        return node.type
    types = set(map(type, node.values)) - {type(None)}
    for wanted, name in ((str, "str"), (STRING_TYPES, "bytes"), (_REALS, "float64")):
        if any(issubclass(kind, wanted) for kind in types):
            return name
    return "bool" if types and types <= set(_BOOLS) else "int64"


def convert(trail: Trail, target: str, members: Mapping[str, int] | None = None, *, bools_count: bool = False) -> None:
    """An array that has the type already is not copied. `members` has the numbers of an enum's names."""
    node = trail[-1]
    if node.type not in NUMBERS and node.type not in (*STRINGS, "objects"):
        _refuse_array(node, target)
        node.become(nulls_node(node.length))
    if node.type == "str" and members is not None:
        node.type, node.values, node.offsets = "objects", to_list(node), None
    if target in STRINGS:
        _to_strings(trail, target)
    elif node.type in STRINGS:
        raise TypeError(f"expected {target}, got strings")
    else:
        if node.type == "objects":
            node.values = _array_of_objects(trail, np.dtype(target), members, bools_count)
        if node.values.dtype != target and node.length:
            node.values = _cast(trail, np.dtype(target), bools_count)
        node.values = np.require(node.values, target, ["C", "A", "E"])
    node.type = target


def first_value(trail: Trail, flags: Any) -> tuple[Any, int] | None:
    """The first flagged value that is no null and lies under none, and its row."""
    found = first_flagged(trail, flags)
    return found and (trail[-1].values[found[0]], found[1])


def _refuse_range(trail: Trail, flags: Any, target: np.dtype[Any]) -> None:
    if found := first_value(trail, flags):
        value, row = found
        shown = f"an integer of {value.bit_length()} bits" if isinstance(value, int) and abs(value) >> 128 else value
        raise ValueError(f"{shown} is out of range for {target}, in row {row}")


def _refuse_array(node: Node, target: object) -> None:
    if not node.is_all_null:
        raise TypeError(f"expected {target}, got an array of {node.type}")


def _cast(trail: Trail, target: np.dtype[Any], bools_count: bool) -> Any:
    values = trail[-1].values
    if values.dtype.kind not in {"b": "b", "f": "fiu"}.get(target.kind, "iu") + "b" * bools_count:
        _refuse_array(trail[-1], target)
    with np.errstate(over="ignore", invalid="ignore"):
        cast = values.astype(target)
    if np.can_cast(values.dtype, target):
        return cast
    if target.kind == "f":
        _refuse_range(trail, np.isinf(cast) & np.isfinite(values), target)
    else:
        _refuse_range(trail, (cast != values) | ((cast < 0) != (values < 0)), target)
    return cast


def _typed_objects(trail: Trail, wanted: tuple[type, ...], name: str, filler: Any) -> list[Any]:
    """The node's objects, with `filler` in place of those that do not count."""
    node = trail[-1]
    items: list[Any] = node.values if node.valid is None else [filler if x is None else x for x in to_list(node)]
    wrong = {
        kind for kind in set(map(type, items)) if not issubclass(kind, wanted) or (kind is bool and bool not in wanted)
    }
    if wrong and (found := first_value(trail, [type(item) in wrong for item in items])):
        raise TypeError(f"expected {name}, got {type(found[0]).__name__} in row {found[1]}")
    return [filler if type(item) in wrong else item for item in items] if wrong else items


def _array_of_objects(trail: Trail, target: np.dtype[Any], members: Mapping[str, int] | None, bools_count: bool) -> Any:
    node = trail[-1]
    if target.kind == "b":
        return np.array(_typed_objects(trail, _BOOLS, "bool", False), bool)
    if members is not None:
        node.values = [members.get(item, item) if isinstance(item, str) else item for item in node.values]
        if found := first_value(trail, [isinstance(item, str) for item in node.values]):
            raise ValueError(f"the enum has no value {found[0]!r}, in row {found[1]}{did_you_mean(found[0], members)}")
    wanted = _INTEGERS + _REALS * (target.kind == "f") + _BOOLS * bools_count
    items = _typed_objects(trail, wanted, target.name, 0)
    items, wide = (items, np.dtype(np.float64)) if target.kind == "f" else (list(map(int, items)), target)
    limits = np.finfo(wide) if target.kind == "f" else np.iinfo(target)
    low, high = int(limits.min), int(limits.max)
    try:
        # NumPy 1 wraps some integers around where NumPy 2 raises.
        if target.kind == "f" or low <= min(items, default=0) <= max(items, default=0) <= high:
            return np.array(items, wide)
    except OverflowError:
        pass
    outside = [isinstance(item, int) and not low <= item <= high for item in items]
    _refuse_range(trail, outside, target)
    return np.array([0 if is_outside else item for item, is_outside in zip(items, outside, strict=True)], wide)


def _to_strings(trail: Trail, target: str) -> None:
    node, is_text = trail[-1], target == "str"
    if node.type == "str" and not is_text:
        raise TypeError("expected bytes, got str")
    if node.type in STRINGS:
        return
    if node.type != "objects":
        _refuse_array(node, target)
        node.become(nulls_node(node.length))
    items = _typed_objects(trail, STRING_TYPES[:1] if is_text else STRING_TYPES[1:], target, "" if is_text else b"")
    try:
        data, offsets = join_strings(items, is_text)
    except UnicodeEncodeError as error:
        found = first_value(trail, [item is error.object for item in items])
        raise ValueError(f"a lone surrogate cannot be written as UTF-8, in row {found and found[1]}") from None
    node.values, node.offsets = np.frombuffer(data, np.uint8), np.require(np.frombuffer(offsets, np.int64), None, "A")
