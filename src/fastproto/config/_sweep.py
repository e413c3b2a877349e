"""Many variants of one message, as payloads.

A row is encoded, and cut into a template with a hole at each place that an axis sets. `_fill` then writes the others.
An axis has no fixed hole where it is null, or if it bears on a later one. Then rows that agree on it go together.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fastproto import WireType, _foreign, _paths
from fastproto._codec import Message, encode_packed
from fastproto._tree.node import Node
from fastproto.config import _places
from fastproto.config._fields import Scope
from fastproto.config._fill import Values
from fastproto.config._places import Place
from fastproto.config._template import bare_value, build, tree_of, wire_type

MOST_ROWS = 10_000_000


class Axis:
    """`values` is a list, or a flat array of numbers. Each lasts `stride` rows."""

    def __init__(self, path: str, values: Any, stride: int) -> None:
        self.path = _paths.parse(path)
        self.values = values
        self.has_null = isinstance(values, list) and type(None) in map(type, values)
        self._stride = stride
        self._on_wire: dict[tuple[type, int], Values] = {}

    def index(self, rows: Any) -> Any:
        return rows // self._stride % len(self.values)

    @contextmanager
    def naming(self, index: int) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"axis {self.path.text!r}, value {index}: {error}") from None

    @cached_property
    def codes(self) -> Any:
        """A number for each value. Those with one number are the same."""
        if not isinstance(self.values, list):
            return self.values.view(f"u{self.values.itemsize}")
        known: dict[str | int, int] = {}
        return np.array([known.setdefault(each if type(each) is str else id(each), len(known)) for each in self.values])

    def on_wire(self, place: Place) -> Values:
        key = place.field.owner, place.field.number
        if key not in self._on_wire:
            layout = WireType.START_GROUP if place.is_collection else wire_type(place)
            self._on_wire[key] = Values(self._encoded(place), len(self.values), layout, self._stride)
        return self._on_wire[key]

    def _encoded(self, place: Place) -> bytes | tuple[bytes, ...]:
        values, kind = self.values, "" if place.is_collection else place.field.kind
        if self.has_null:  # No template takes a null from here, so any value can stand in.
            other = next(value for value in values if value is not None)
            values = [other if value is None else value for value in values]
        with suppress(TypeError, ValueError):  # One by one, the value at fault is found and named.
            if kind == "string":
                return tuple(map(str.encode, values))
            if kind not in ("", "bytes", "enum", "message", "group"):
                return encode_packed(values, kind)
        known: dict[int, bytes] = {}
        codes = self.codes.tolist()
        for index, code in enumerate(codes):
            if code not in known:
                with self.naming(index):
                    known[code] = b"" if self.values[index] is None else bare_value(place, values[index])
        return tuple(map(known.__getitem__, codes))


def sweep(base: Message, columns: Mapping[str, Any], grid: bool, scope: Scope) -> list[bytes]:
    if isinstance(columns, Mapping) and not columns:
        raise ValueError("a sweep needs at least one axis")
    sized = {path: _sized(path, column) for path, column in _foreign.named_columns(columns).items()}
    _count_rows(sized, grid)  # Before a `range` takes memory.
    values = {path: _values_of(column) for path, column in sized.items()}
    count, counts = _count_rows(values, grid), [*map(len, values.values())]
    axes = [Axis(path, values[path], math.prod(counts[i + 1 :]) if grid else 1) for i, path in enumerate(values)]
    if count == 0:
        _places.find(base, axes[0].path, scope, creating=True)
        return []
    rows = np.arange(count, dtype=np.uint32)
    nulls = [np.array([value is None for value in axis.values])[axis.index(rows)] for axis in axes if axis.has_null]
    return _Sweep(base, axes, scope).by_groups(rows, nulls, 0)


class _Sweep:
    def __init__(self, base: Message, axes: list[Axis], scope: Scope) -> None:
        self._base = base
        self._axes = axes
        self._scope = scope

    def by_groups(self, rows: Any, keys: list[Any], fixed: int) -> list[bytes]:
        """Return the payloads of some rows, of which those with equal `keys` are made together."""
        if not keys:
            return self._group(rows, fixed)
        order = np.lexsort(keys)
        starts = np.flatnonzero(np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)) + 1
        payloads = [payload for group in np.split(rows[order], starts) for payload in self._group(group, fixed)]
        return [payloads[index] for index in np.argsort(order).tolist()]

    def _group(self, rows: Any, fixed: int) -> list[bytes]:
        """The rows agree on the first `fixed` axes, and on which of the others are null."""
        message = self._base.clone()
        free: dict[Place, Axis] = {}
        unset: set[Place] = set()
        for number, axis in enumerate(self._axes):
            index = axis.index(int(rows[0]))
            with axis.naming(index):  # A later axis may change a message that this one sets, so it gets a copy.
                value = copy.deepcopy(axis.values[index])
                found = _places.find(message, axis.path, self._scope) if value is None else []
                places = _places.set_value(message, axis.path, value, self._scope)
            if number >= fixed:
                free |= dict.fromkeys(found or places, axis)
                unset.update(found)
        if len(rows) == 1:
            return [message.encode(deterministic=True)]
        holes = {place: axis for place, axis in free.items() if place not in unset}
        tree = tree_of(free, unset) and tree_of(holes)
        if tree is None:
            axis = self._axes[fixed]
            return self.by_groups(rows, [axis.codes[axis.index(rows)]], fixed + 1)
        filled = {place: axis.on_wire(place) for place, axis in holes.items()}
        return build(message.encode(deterministic=True), tree, filled).rows(rows.tobytes())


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
