"""Making, joining and searching the nodes of a column tree."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fastproto._tree.node import Node, join_runs, split_strings

STRINGS = ("str", "bytes")
NUMBERS = frozenset(np.dtype(code).name for code in "?bBhHiIqQefdg")
Trail = list[Node]  # the nodes from the top of a tree down to one of them


def numbers_node(values: Any, valid: Any = None) -> Node:
    return Node(values.dtype.name, len(values), values, None, valid)


def objects_node(items: list[Any]) -> Node:
    valid = np.array([item is not None for item in items], bool)
    return Node("objects", len(items), items, None, None if valid.all() else valid)


def nulls_node(length: int) -> Node:
    """Nulls of no type."""
    return Node("objects", length, [None] * length, None, np.zeros(length, bool))


def list_node(child: Node, offsets: Any, valid: Any = None) -> Node:
    """`child` holds only the rows from the first of the offsets to the last."""
    return Node("list", len(offsets) - 1, None, offsets - offsets[0] if offsets[0] else offsets, valid, [child])


def even_offsets(length: int, size: int) -> Any:
    return np.arange(length + 1, dtype=np.int64) * size


def offsets_of(sizes: Any) -> Any:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def checked_offsets(offsets: Any, limit: int) -> Any:
    array = np.asarray(offsets)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise TypeError("offsets must be a flat array of integers, one more than there are rows")
    if array[0] < 0 or array[-1] > limit or (array[1:] < array[:-1]).any():
        raise ValueError(f"offsets must not decrease, and must lie between 0 and {limit}, the number of values")
    return np.require(array, np.int64, ["C", "A", "E"])


def with_valid(node: Node, valid: Any) -> Node:
    """Make more of the node's rows null."""
    if valid is not None:
        node.valid = valid if node.valid is None else valid & node.valid
        if node.type == "objects":
            node.values = to_list(node)
    return node


def valid_rows(node: Node) -> Any:
    return np.ones(node.length, bool) if node.valid is None else node.valid


def trail_of(node: Node) -> Trail:
    """The lists from this node down, and what the last of them holds."""
    return [node, *trail_of(node.children[0])] if node.type == "list" else [node]


def flagged_rows(trail: Trail, flags: Any) -> tuple[Any, Any]:
    """Find the flagged rows of the trail's last node that lie under no null: their indexes there, and at the top."""
    indexes = rows = np.flatnonzero(flags)
    for node in reversed(trail[:-1]):
        if node.type == "list":
            rows = np.searchsorted(node.offsets, rows, side="right") - 1
        if node.valid is not None:
            indexes, rows = indexes[node.valid[rows]], rows[node.valid[rows]]
    return indexes, rows + trail[0].first_row


def first_flagged(trail: Trail, flags: Any) -> tuple[int, int] | None:
    """The first of `flagged_rows` that is not null itself."""
    valid = trail[-1].valid
    indexes, rows = flagged_rows(trail, flags if valid is None else valid & flags)
    return (int(indexes[0]), int(rows[0])) if len(rows) else None


def refuse_nulls(trail: Trail) -> None:
    if trail[-1].valid is not None and len(rows := flagged_rows(trail, ~trail[-1].valid)[1]):
        raise ValueError(f"row {rows[0]} has None among its values")


def to_list(node: Node) -> list[Any]:
    """The rows of a tree of lists as Python values, with None for a null."""
    if node.type == "list":
        items = to_list(node.children[0])
        rows = [items[low:high] for low, high in pairwise(node.offsets.tolist())]
    elif node.type in STRINGS:
        rows = split_strings(node)
    else:
        rows = node.values if node.type == "objects" else node.values.tolist()
    if node.valid is None:
        return rows
    return [row if valid else None for row, valid in zip(rows, node.valid.tolist(), strict=True)]


def _like(model: Node, length: int, valid: Any) -> Node:
    node = Node(model.type, length, valid=valid, name=model.name)
    node.unit = model.unit
    return node


def _spread(starts: Any, offsets: Any) -> Any:
    """The indexes of runs that begin at `starts`, and are as long as the rows between `offsets`."""
    return np.repeat(starts - offsets[:-1], np.diff(offsets)) + np.arange(offsets[-1])


def take(node: Node, indexes: Any) -> Node:
    """A new node of those rows."""
    if node.length == 0:
        return node if len(indexes) == 0 else nulls_node(len(indexes))
    taken = _like(node, len(indexes), None if node.valid is None else node.valid[indexes])
    if node.offsets is not None:
        starts = node.offsets[indexes].astype(np.int64)
        taken.offsets = offsets_of(node.offsets[1:][indexes] - starts)
        if node.type == "list":
            taken.children = [take(node.children[0], _spread(starts, taken.offsets))]
        else:
            taken.values = join_runs(node.values, starts, taken.offsets)
    elif node.type == "struct":
        taken.children = [take(child, indexes) for child in node.children]
    elif node.type == "objects":
        taken.values = [node.values[index] for index in indexes.tolist()]
    elif node.values is not None:
        taken.values, taken.children = node.values[indexes], node.children
    return taken


def look_up(node: Node) -> None:
    """Make a dictionary node the column that it stands for."""
    entries, valid = node.children[0], node.valid
    if entries.length == 0 and entries.type in STRINGS:  # Every row is null, but the type can be kept.
        entries = Node(entries.type, 1, entries.values, np.zeros(2, np.int64))
    node.become(with_valid(take(entries, node.values if valid is None else np.where(valid, node.values, 0)), valid))


def list_of_views(child: Node, starts: Any, sizes: Any, valid: Any) -> Node:
    """Arrow's list views, whose rows lie anywhere in their child."""
    starts, sizes = (array.astype(np.int64) * (True if valid is None else valid) for array in (starts, sizes))
    if (starts < 0).any() or (sizes < 0).any() or (sizes > child.length - starts).any():
        raise ValueError("the Arrow array is not valid: the offsets of a view are out of range")
    offsets = offsets_of(sizes)
    return list_node(take(child, _spread(starts, offsets)), offsets, valid)


def decimals_node(data: Any, width: int, scale: int, valid: Any, *, signed: bool = True) -> Node:
    """Arrow's decimals, which DuckDB makes of sums and of literals: as ints if they have no places, else as floats."""
    block, unit = bytes(data), 10 ** abs(scale)
    numbers = [int.from_bytes(block[at : at + width], "little", signed=signed) for at in range(0, len(block), width)]
    return with_valid(Node("objects", len(numbers), [n / unit if scale > 0 else n * unit for n in numbers]), valid)


def expand_runs(ends: Node, values: Node, start: int, length: int) -> Node:
    """Arrow's run-end encoding."""
    indexes = np.searchsorted(ends.values, np.arange(start, start + length), side="right")
    if (np.diff(ends.values) <= 0).any() or (length and indexes[-1] >= values.length):
        raise ValueError("the Arrow array is not valid: the ends of its runs are out of order or out of range")
    return take(values, indexes)


def concatenate(nodes: Sequence[Node]) -> Node:
    """Join the chunks of one column, which holds no dictionary."""
    nodes = [node for node in nodes if node.length] or nodes[:1]
    first = nodes[0]
    if len(nodes) == 1:
        return first
    valid = None if all(node.valid is None for node in nodes) else np.concatenate(list(map(valid_rows, nodes)))
    joined = _like(first, sum(node.length for node in nodes), valid)
    joined.children = list(map(concatenate, zip(*(node.children for node in nodes), strict=True)))
    if first.offsets is not None:
        joined.offsets = offsets_of(np.concatenate([np.diff(node.offsets) for node in nodes]))
    if first.type in STRINGS:
        joined.values = np.concatenate([node.values[node.offsets[0] : node.offsets[-1]] for node in nodes])
    elif first.type == "objects":
        joined.values = [item for node in nodes for item in node.values]
    elif first.values is not None:
        joined.values = np.concatenate([node.values for node in nodes])
    return joined
