"""Giving a column the type of a feature."""

from __future__ import annotations

from fastproto._columns.convert import convert, natural_type
from fastproto._tree.node import Node
from fastproto._tree.rows import STRINGS, Trail, list_node, refuse_nulls, trail_of


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a feature's name must be a str, not {type(name).__name__}")
    return name


def make_feature(above: Trail, node: Node) -> None:
    """Leave a value or a list of values in each row. Nested lists are joined, as a tensor's rows are."""
    *lists, leaf = own = trail_of(node)
    for count in range(2, len(own) + 1):
        refuse_nulls(above + own[:count])
    if lists and node.length and leaf.type == "objects" and not leaf.length:
        raise TypeError("empty lists do not show their type: give a Column whose values are an empty array")
    kind = natural_type(leaf)
    target = kind if kind in STRINGS else "float32" if kind.startswith("float") else "int64"
    convert(above + own, target, bools_count=True)
    if len(lists) > 1:
        offsets = node.offsets
        for inner in lists[1:]:
            offsets = inner.offsets[offsets]
        node.become(list_node(leaf, offsets, node.valid))
