"""From dotted paths to fields, and to the nodes of a plan."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from fastproto._columns._engine import FieldRef, describe_fields
from fastproto._suggest import did_you_mean
from fastproto._tree.node import Node

_LONGEST_PATH = 100  # names; the engine recurses along a path

fields_of: Callable[[Any], dict[str, FieldRef]] = lru_cache(maxsize=1024)(describe_fields)


def checked_path(path: object) -> str:
    if not isinstance(path, str):
        raise TypeError(f"a field path must be a str, not {type(path).__name__}")
    if path.count(".") >= _LONGEST_PATH:
        raise ValueError(f"a field path can have at most {_LONGEST_PATH} names")
    return path


def follow(message_type: type[Any], path: str, *, whole_maps: bool = False) -> list[FieldRef]:
    """Return the fields along a path."""
    chain: list[FieldRef] = []
    owner: type[Any] | None = message_type
    for name in checked_path(path).split("."):
        if owner is None:
            raise ValueError(f"{place_of(message_type, chain)} is not a message, so it has no field {name!r}")
        fields = fields_of(owner)
        if name not in fields:
            if chain and chain[-1].is_map:
                whole_maps = False
                break
            where = "" if name == path else f" (in {path!r})"
            raise ValueError(f"{place_of(owner, [])} has no field {name!r}{where}{did_you_mean(name, fields)}")
        chain.append(fields[name])
        owner = chain[-1].message
    if chain[-1].is_map and not whole_maps:
        raise ValueError(f"{place_of(message_type, chain)} is a map: a path goes on with .key or .value")
    return chain


def place_of(message_type: type[Any], chain: list[FieldRef]) -> str:
    return ".".join([message_type.__fastproto__.full_name, *(field.name for field in chain)])


def grow(top: Node, chain: list[FieldRef]) -> list[Node]:
    """Add the nodes of a path to a tree, and return them. A repeated field has two: its list, and the element."""
    trail = [top]
    for field in chain:
        node = next((child for child in trail[-1].children if child.field.number == field.number), None)
        if node is None:
            node = Node("struct" if field.message else field.type, field=field)
            node = Node("list", children=[node], field=field) if field.repeated else node
            trail[-1].children.append(node)
        trail += [node, *node.children] if field.repeated else [node]
    return trail[1:]
