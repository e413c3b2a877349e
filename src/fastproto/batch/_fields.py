"""`to_columns` and `from_columns`: between a column for each path, and the one tree that holds them all."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from fastproto import _foreign
from fastproto._columns import _engine, plans
from fastproto._columns.convert import blame, convert
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import Schedule
from fastproto._tree.node import Node
from fastproto._tree.rows import STRINGS, Trail, refuse_nulls, trail_of, valid_rows
from fastproto.batch._column import Column, assemble

_Layer = tuple[Node, Node | None]  # a list or the last node of a path, and the node that says where it is present


def read_columns(
    message_type: Any, payloads: Any, fields: Iterable[str], threads: int, max_depth: int
) -> dict[str, Column]:
    if isinstance(fields, str):
        raise TypeError(f"fields must be a list of paths, such as [{fields!r}]")
    plan, layers = _reading_plan(message_type, *map(plans.checked_path, fields))
    held = gather(payloads, message_type)
    filled = _engine.read_tree(held, plan, max_depth, Schedule(held.count, held.size, threads))
    used = set()
    columns = {}
    for path, pairs in layers.items():
        column: Any = None
        for planned, presence in reversed(pairs):
            node, valid = filled[planned], presence and filled[presence].valid
            if presence is not None:
                # Siblings have one parent, but a caller who masks one column does not mean them all.
                valid = filled[presence].valid.copy() if presence in used else valid
                used.add(presence)
            if node.type == "list":
                is_bare = column.offsets is None and column.valid is None
                column = assemble(column.values if is_bare else column, node.offsets, valid)
            elif node.type in STRINGS:
                column = assemble(assemble(node.values, node.offsets, text=node.type == "str"), None, valid)
            else:
                column = assemble(node.values, None, valid)
        columns[path] = column
    return columns


@lru_cache(maxsize=32)  # A pipeline asks for the same fields of every batch.
def _reading_plan(message_type: type[Any], *paths: str) -> tuple[Node, dict[str, list[_Layer]]]:
    plan = Node("struct")
    layers: dict[str, list[_Layer]] = {path: [] for path in paths}
    for path, pairs in layers.items():
        trail = plans.grow(plan, plans.follow(message_type, path))
        trail[-1].type = trail[-1].field.type
        presence = None
        for node in trail:
            presence = node if node.field.is_optional else presence
            if node.type == "list" or node is trail[-1]:
                pairs.append((node, presence))
                if presence is not None:
                    presence.nullable, presence = True, None
    return plan, layers


def write_columns(message_type: Any, columns: Mapping[str, Any], threads: int) -> list[bytes]:
    columns = _foreign.named_columns(columns)
    nodes: dict[Node, Node] = {}
    plan, planned = _writing_plan(message_type, *map(plans.checked_path, columns))
    top = _engine.copy_plan(plan, nodes)
    trails = {path: [nodes[node] for node in trail] for path, trail in planned.items()}
    first, name = next(iter(columns)), plans.place_of(message_type, [])
    for path, trail in trails.items():
        with blame(f"{name}.{path}"):
            if trail[-1].field.message is not None:
                _foreign.warn_of_fixed_width(columns[path])
            column = _foreign.to_tree(columns[path])
            top.length = column.length if path == first else top.length
            if column.length != top.length:
                raise ValueError(f"the column has {column.length} rows, but {first!r} has {top.length}")
            _fill(trail, trail_of(column))
    for node in top.children:
        _infer_presence(node, f"{name}.{node.field.name}")
    return _engine.write_payloads(_engine.MessageWriter, message_type, top, Schedule(top.length, top.nbytes, threads))


@lru_cache(maxsize=32)
def _writing_plan(message_type: type[Any], *paths: str) -> tuple[Node, dict[str, Trail]]:
    plan = Node("struct")
    return plan, {path: plans.grow(plan, plans.follow(message_type, path)) for path in paths}


def _fill(trail: Trail, given: Trail) -> None:
    """Hand the arrays of a column to the nodes of its path."""
    last, field = trail[-1], trail[-1].field
    if last.children:
        raise ValueError("the message is given both whole and by its fields")
    targets = [node for node in trail if node.type == "list" or node is last]
    _deepen(given, len(targets))
    if field.repeated or field.is_key:  # Only a field can be unset.
        refuse_nulls(given)
    convert(given, field.type, field.members)
    for node, source in zip(targets, given, strict=True):
        if node.offsets is None:
            node.type, node.length, node.valid = source.type, source.length, source.valid
            node.values, node.offsets = source.values, source.offsets
        else:
            _share_list(node, source)


def _deepen(given: Trail, count: int) -> None:
    """Check how deep a column's lists are. One with no values, or only None, does not show that."""
    while len(given) < count and (last := given[-1]).is_all_null:
        last.type, last.values, last.offsets = "list", None, np.zeros(last.length + 1, np.int64)
        given.append(Node("objects", values=[]))
    if len(given) != count:
        wanted, found = ("a list" + " of lists" * (n - 2) if n > 1 else "one value" for n in (count, len(given)))
        raise TypeError(f"expected {wanted} in each row, got {found}")


def _share_list(node: Node, other: Node) -> None:
    """Check that another column agrees on the lengths of a list, and so on the rows below it."""
    if other.offsets is not node.offsets and not np.array_equal(other.offsets, node.offsets):
        raise ValueError(f"its lists differ in length from those of another column below {node.field.name}")
    if other.valid is not None or node.valid is not None:
        mine, theirs = valid_rows(other), valid_rows(node)
        if np.diff(node.offsets)[mine != theirs].any():
            raise ValueError(f"its valid rows differ from those of another column below {node.field.name}")
        node.valid = mine | theirs


def _infer_presence(node: Node, place: str) -> None:
    """A child is written where any column below it is valid. An element of a list always is."""
    for child in node.children:
        _infer_presence(child, place if node.type == "list" else f"{place}.{child.field.name}")
    if node.type == "struct":
        if node.field.is_map and not any(child.field.is_key for child in node.children):
            raise ValueError(f"{place} is a map, and has no column for its keys")
        masks = [child.valid for child in node.children]
        is_always = not node.field.is_optional or any(mask is None for mask in masks)
        node.length, node.valid = node.children[0].length, None if is_always else np.logical_or.reduce(masks)
