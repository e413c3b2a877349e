"""Making the nodes of a column tree, and finding its rows."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from fastproto._tree.node import Node, split_strings

STRINGS = ("str", "bytes")
Trail = list[Node]  # the nodes from the top of a tree down to one of them


def numbers_node(values: Any, valid: Any = None) -> Node:
    return Node(values.dtype.name, len(values), values, None, valid)


def list_node(child: Node, offsets: Any, valid: Any = None) -> Node:
    """`child` holds only the rows from the first of the offsets to the last."""
    return Node("list", len(offsets) - 1, None, offsets - offsets[0] if offsets[0] else offsets, valid, [child])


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
    return node


def trail_of(node: Node) -> Trail:
    """The lists from this node down, and what the last of them holds."""
    return [node, *trail_of(node.children[0])] if node.type == "list" else [node]


def first_row(trail: Trail, flags: Any) -> tuple[int, int] | None:
    """Find the first flagged row of the trail's last node that lies under no null: its index there, and at the top."""
    indexes = rows = np.flatnonzero(flags)
    for node in reversed(trail[:-1]):
        if node.type == "list":
            rows = np.searchsorted(node.offsets, rows, side="right") - 1
        if node.valid is not None:
            indexes, rows = indexes[node.valid[rows]], rows[node.valid[rows]]
    return (int(indexes[0]), int(rows[0])) if len(rows) else None


def refuse_nulls(trail: Trail) -> None:
    if trail[-1].valid is not None and (found := first_row(trail, ~trail[-1].valid)):
        raise ValueError(f"row {found[1]} has None among its values")


def to_list(node: Node) -> list[Any]:
    """The rows as Python values, with None for a null."""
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
