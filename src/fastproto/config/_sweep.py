"""Many variants of one message, as payloads.

The first row is encoded, and cut into a template with a hole at each place that an axis sets. `_fill` then writes the
rows. Axes that bear on each other, or that unset a field, have no fixed holes: their rows are made one by one.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager, suppress
from itertools import islice, product
from typing import Any, NamedTuple

from fastproto import _foreign, _paths
from fastproto._codec import Message, encode_packed
from fastproto._tree.node import Node
from fastproto.config import _places
from fastproto.config._fields import Scope
from fastproto.config._places import Place
from fastproto.config._template import bare_value, build, tree_of

MOST_ROWS = 10_000_000


class Axis(NamedTuple):
    path: _paths.Path
    values: Any  # a list, or an array of numbers

    @contextmanager
    def naming(self, index: int) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"axis {self.path.text!r}, value {index}: {error}") from None


def sweep(base: Message, columns: Mapping[str, Any], grid: bool, scope: Scope) -> list[bytes]:
    if isinstance(columns, Mapping) and not columns:
        raise ValueError("a sweep needs at least one axis")
    sized = {path: _sized(path, column) for path, column in _foreign.named_columns(columns).items()}
    _count_rows(sized, grid)  # Before a `range` takes memory.
    axes = [Axis(_paths.parse(path), _values_of(column)) for path, column in sized.items()]
    rows = _count_rows({axis.path.text: axis.values for axis in axes}, grid)
    counts = [len(axis.values) for axis in axes]
    if rows == 0:
        _places.find(base, axes[0].path, scope, creating=True)
        return []
    first, places = _row(base, axes, [0] * len(axes), scope)
    tree = None if any(map(_has_none, axes)) else tree_of(places)
    if tree is None:
        picks = product(*map(range, counts)) if grid else ([row] * len(axes) for row in range(rows))
        return [_row(base, axes, pick, scope)[0].encode(deterministic=True) for pick in picks]
    strides = [math.prod(counts[index + 1 :]) if grid else 1 for index in range(len(axes))]
    holes = [
        (place, values, len(axis.values), stride)
        for axis, leaves, stride in zip(axes, places, strides, strict=True)
        for place, values in _encoded(axis, leaves)
    ]
    return build(first.encode(deterministic=True), tree, holes).rows(rows)


def _count_rows(columns: Mapping[str, Sized], grid: bool) -> int:
    counts = [*map(len, columns.values())]
    if not grid and len(set(counts)) > 1:
        lengths = ", ".join(f"{path!r} has {count:,}" for path, count in zip(columns, counts, strict=True))
        raise ValueError(f"the axes must be equally long, unless grid=True: {lengths}")
    rows = math.prod(counts) if grid else counts[0]
    if max(rows, *counts) > MOST_ROWS:
        raise ValueError(f"a sweep has {MOST_ROWS:,} rows at most, not {max(rows, *counts):,}: make it in parts")
    return rows


def _sized(path: str, column: Any) -> Any:
    if isinstance(column, Node):  # A table's column.
        return _foreign.to_values(column)
    if isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        raise TypeError(f"axis {path!r} must be a sequence or an array of values, not {type(column).__name__}")
    return column if isinstance(column, Sized) else list(islice(column, MOST_ROWS + 1))


def _values_of(column: Any) -> Any:
    return list(column) if isinstance(column, list | tuple | range) else _foreign.to_values(column)


def _has_none(axis: Axis) -> bool:
    return isinstance(axis.values, list) and type(None) in map(type, axis.values)


def _row(base: Message, axes: list[Axis], pick: Iterable[int], scope: Scope) -> tuple[Message, list[list[Place]]]:
    message, places = base.clone(), []
    for axis, index in zip(axes, pick, strict=True):
        with axis.naming(index):  # A later axis may change a message that this one sets, so it gets a copy.
            places.append(_places.set_value(message, axis.path, copy.deepcopy(axis.values[index]), scope))
    return message, places


def _encoded(axis: Axis, leaves: list[Place]) -> Iterator[tuple[Place, Any]]:
    """Give each place the axis's values on the wire. Places of one field share them."""
    by_field: dict[Any, Any] = {}
    for place in leaves:
        key = place.field.owner, place.field.number
        if key not in by_field:
            by_field[key] = _wire_values(axis, place)
        yield place, by_field[key]


def _wire_values(axis: Axis, place: Place) -> Any:
    values, kind = axis.values, "" if place.is_collection else place.field.kind
    with suppress(TypeError, ValueError):  # One by one, the value at fault is found and named.
        if kind == "string":
            return tuple(map(str.encode, values))
        if kind not in ("", "bytes", "enum", "message", "group") and getattr(values, "ndim", 1) == 1:
            return encode_packed(values, kind)
    known: dict[Any, bytes] = {}
    pieces = []
    for index, value in enumerate(values):
        key = (type(value), value) if kind == "enum" and isinstance(value, Hashable) else index
        if key not in known:
            with axis.naming(index):
                known[key] = bare_value(place, value)
        pieces.append(known[key])
    return tuple(pieces)
