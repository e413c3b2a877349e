"""Binding the nodes of a table to the fields of a message, and giving each the form that the writer takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastproto._columns._engine import FieldRef, bind_by_name
from fastproto._columns.convert import convert
from fastproto._columns.plans import fields_of
from fastproto._errors import EncodeError
from fastproto._foreign import refuse_twins
from fastproto._suggest import did_you_mean
from fastproto._tree import rows
from fastproto._tree.node import Node
from fastproto._tree.rows import Trail
from fastproto.arrow import _forms, _objects
from fastproto.arrow._plans import place_of

_INTEGERS = ("int32", "int64", "uint32", "uint64")
_MOST_LEVELS = 200  # a dict can hold itself


def bind(message_type: type[Any], top: Node, ignore_unknown: bool) -> None:
    """A node stays on the trail while it is worked on, so after an error the trail leads to its place."""
    trail = [top]
    try:
        _bind_fields(trail, message_type, ignore_unknown)
    except (TypeError, ValueError) as error:
        place = place_of(message_type.__fastproto__.full_name, trail)
        if isinstance(error, TypeError):
            raise TypeError(f"{place}: {error}") from None
        raise EncodeError(str(error), path=place) from None


def _bind_fields(trail: Trail, owner: type[Any], ignore_unknown: bool) -> None:
    node = trail[-1]
    if len(trail) > _MOST_LEVELS:
        raise ValueError(f"the values are nested more than {_MOST_LEVELS} levels deep")
    if not (unfit := bind_by_name(node, owner, fields_of)):
        return
    refuse_twins([child.name for child in node.children])
    dropped = set()
    for child in unfit:
        if (field := child.field) is None:
            if not ignore_unknown:
                advice = did_you_mean(child.name, fields_of(owner)) or "; ignore_unknown=True leaves it out"
                raise ValueError(f"there is no field for the column {child.name!r}{advice}")
            dropped.add(child)
        elif child.type in ("list", "struct") or not child.is_all_null:
            trail.append(child)
            (_bind_list if field.repeated else _bind_value)(trail, field, ignore_unknown)
            trail.pop()
        else:  # Mere nulls can have any type.
            dropped.add(child)
    if dropped:
        node.children = [child for child in node.children if child not in dropped]


def _bind_list(trail: Trail, field: FieldRef, ignore_unknown: bool) -> None:
    node = trail[-1]
    if node.type == "dictionary":
        rows.look_up(node)
    if node.type == "objects":
        _objects.open_lists(trail, is_map=field.is_map)
    if node.type != "list":
        raise TypeError(f"expected a list in each row, got an array of {node.type}")
    element = node.children[0]
    element.field = field
    trail.append(element)
    if element.type != field.type or field.message is not None:
        _bind_value(trail, field, ignore_unknown)
    if field.is_map:
        _check_entries(trail, field)
    elif element.valid is not None:
        _refuse_nulls(trail, field)
    trail.pop()


def _check_entries(trail: Trail, field: FieldRef) -> None:
    entries = trail[-1]
    if entries.type != "struct":
        raise TypeError(f"expected a map, or a list of key and value, got a list of {entries.type}")
    rows.refuse_nulls(trail)
    if len(entries.children) < 2:  # A column that is absent is null in every entry.
        absent = fields_of(field.message).values()
        for each in (each for each in absent if all(child.name != each.name for child in entries.children)):
            _refuse_nulls([*trail, rows.nulls_node(entries.length)], each)
    for child in entries.children:
        if child.valid is not None:
            _refuse_nulls([*trail, child], child.field)


def _refuse_nulls(trail: Trail, field: FieldRef) -> None:
    """Only a field can be unset. Under the null of a `Value` lies one with no kind."""
    node = trail[-1]
    if _forms.is_value(field.message) and node.type == "struct":
        for child in node.children:
            rows.with_valid(child, node.valid)
    elif not _forms.is_value(field.message) or (node.type == "bytes" and np.diff(node.offsets)[~node.valid].any()):
        rows.refuse_nulls(trail)


def _bind_value(trail: Trail, field: FieldRef, ignore_unknown: bool) -> None:
    node = trail[-1]
    if node.type == field.type and field.message is None:
        return
    if node.type == "dictionary" and not (field.members and node.children[0].type == "str"):
        rows.look_up(node)
    if field.message is not None:
        if node.type != "struct":
            _open_message(trail, field)
        if node.type == "struct":
            _bind_fields(trail, field.message, ignore_unknown)
        return
    if field.members and node.type == "objects" and all(isinstance(item, str | None) for item in node.values):
        convert(trail, "str")
    if field.members and node.type in ("str", "dictionary"):
        _forms.enum_numbers(trail, field.members)
        return
    if field.type in _INTEGERS and node.type.startswith("float"):
        _forms.whole_numbers(trail)
    elif field.type in _INTEGERS and node.type == "objects":
        _objects.open_integers(trail)
    if node.type in rows.STRINGS and node.is_all_null:
        node.become(rows.nulls_node(node.length))
    convert(trail, field.type, field.members)


def _open_message(trail: Trail, field: FieldRef) -> None:
    """Leave a struct, or the bytes of encoded messages."""
    node, form = trail[-1], _forms.form_of(field.message)
    if node.type == "objects":
        if field.is_map or _objects.holds_dicts(node):
            _objects.open_dicts(trail)
            return
        if any(isinstance(item, bytes) for item in node.values):
            convert(trail, "bytes")
        elif form in ("timestamp", "duration", "date", "time"):
            _objects.open_times(trail, form)
    if node.type == "bytes" and not (form == "wrapper" and fields_of(field.message)["value"].type == "bytes"):
        return
    if node.type != "list" and node.is_all_null:
        node.become(Node("struct", node.length, valid=node.valid))
    elif form is None:
        raise TypeError(f"expected a struct or encoded messages, got an array of {node.type}")
    else:
        if form == "wrapper":  # first, because a NaN for an integer makes the whole wrapper null
            _bind_value(trail, fields_of(field.message)["value"], False)
        _forms.INVERSES[form](trail)
