"""Many variants of one message, as payloads.

The first row is encoded, and cut into a template with a hole at each place that an axis sets. `_fill` then writes the
rows. Axes that bear on each other, or that unset a field, have no fixed holes: their rows are made one by one.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager, suppress
from itertools import combinations, islice, product
from typing import Any, NamedTuple

from fastproto import _foreign, _paths
from fastproto._codec import Message, encode_packed
from fastproto.config import _places
from fastproto.config._fields import ANY, Scope, type_name
from fastproto.config._places import ItemPlace, PackedPlace, Place
from fastproto.config._template import bare_value, build, wire_type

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
    sized = {path: _sized(path, column) for path, column in _foreign.named_columns(columns).items()}
    counts = [*map(len, sized.values())]
    if not grid and len(set(counts)) > 1:
        lengths = ", ".join(f"{path!r} has {len(column):,}" for path, column in sized.items())
        raise ValueError(f"the axes must be equally long, unless grid=True: {lengths}")
    rows = math.prod(counts) if grid else counts[0]
    if max(rows, *counts) > MOST_ROWS:
        raise ValueError(f"a sweep has {MOST_ROWS:,} rows at most, not {max(rows, *counts):,}: make it in parts")
    axes = [Axis(_paths.parse(path), _values_of(column)) for path, column in sized.items()]
    if rows == 0:
        _places.find(base, axes[0].path, scope, creating=True)
        return []
    first, places = _row(base, axes, [0] * len(axes), scope)
    if any(map(_has_none, axes)) or not _are_independent(places):
        picks = product(*map(range, counts)) if grid else ([row] * len(axes) for row in range(rows))
        return [_row(base, axes, pick, scope)[0].encode(deterministic=True) for pick in picks]
    strides = [math.prod(counts[index + 1 :]) if grid else 1 for index in range(len(axes))]
    holes = [
        (place, values, len(axis.values), stride)
        for axis, leaves, stride in zip(axes, places, strides, strict=True)
        for place, values in _encoded(axis, leaves)
    ]
    return build(first.encode(deterministic=True), holes).rows(rows)


def _sized(path: str, column: Any) -> Any:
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


def _are_independent(places: list[list[Place]]) -> bool:
    """Tell whether each axis has the same places in every row, and no other axis changes them."""
    lineages = [[leaf.lineage() for leaf in leaves] for leaves in places]
    for lineage in (lineage for axis in lineages for lineage in axis):
        if not lineage or isinstance(lineage[-1], PackedPlace) or type_name(lineage[-1].field.owner) == ANY:
            return False
        if any(wire_type(place) is None for place in lineage):
            return False
    return not any(_collide(a, b) for one, other in combinations(lineages, 2) for a in one for b in other)


def _collide(a: list[Place], b: list[Place]) -> bool:
    """Tell whether the place at the end of `a`, which is set first, and that of `b` bear on each other."""
    for depth, (x, y) in enumerate(zip(a, b, strict=False)):
        if isinstance(x, ItemPlace) and isinstance(y, ItemPlace):
            if y.matched and (x is a[-1] or a[depth + 1].field.name == y.matched):
                return True
            if x.key != y.key:
                return False
        elif x.field.number != y.field.number:
            return x.field.oneof is not None and x.field.oneof == y.field.oneof
    return True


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
