"""`to_columns` and `from_columns`: between columns and the arrays of the engine's steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from fastproto._columns import _engine, inputs, paths
from fastproto._columns.flat import Flat, Level, flatten
from fastproto._columns.paths import LIST, NUMBER, RUN, Step
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import Schedule
from fastproto.batch._column import Column, assemble

_Layer = tuple[Step, Step | None]


def read_columns(
    message_type: Any, payloads: Any, fields: Iterable[str], threads: int, max_depth: int
) -> dict[str, Column]:
    if isinstance(fields, str):
        raise TypeError(f"fields must be a list of paths, such as [{fields!r}]")
    steps, layers = _reading_plan(message_type, *map(paths.checked, fields))
    held = gather(payloads, message_type)
    outputs = _engine.read_columns(message_type, held, steps, max_depth, Schedule(held.count, held.size, threads))

    used: set[Step] = set()
    columns = {}
    for path, pairs in layers.items():
        column: Any = None
        for step, presence in reversed(pairs):
            slots, _, items = outputs[step.position]
            valid = None
            if presence is not None:
                # Siblings have one parent, but a caller who masks one column does not mean them all.
                valid = outputs[presence.position][1].copy() if presence in used else outputs[presence.position][1]
                used.add(presence)
            assert step.field is not None
            if step.role == NUMBER:
                column = assemble(slots, None, valid)
            elif step.role == RUN and step.field.is_number:
                column = assemble(items, slots, valid)
            elif step.role == RUN:
                column = assemble(assemble(items, slots, text=step.field.kind == "string"), None, valid)
            else:
                is_bare = column.offsets is None and column.valid is None
                column = assemble(column.values if is_bare else column, slots, valid)
        columns[path] = column
    return columns


@lru_cache(maxsize=32)  # A pipeline asks for the same fields of every batch.
def _reading_plan(message_type: type[Any], *fields: str) -> tuple[list[Step], dict[str, list[_Layer]]]:
    steps, chains = paths.plan(message_type, fields)
    return steps, {path: _layers(chain) for path, chain in chains.items()}


def _layers(chain: list[Step]) -> list[_Layer]:
    """Pair each list of a path, and its last step, with the step that says which of its rows are present."""
    pairs = []
    presence = None
    for step in chain:
        if step.is_optional:
            presence = step
        if step.role == LIST or step is chain[-1]:
            pairs.append((step, presence))
            if presence is not None:
                presence.has_valid = True
            presence = None
    return pairs


def write_columns(message_type: type[Any], columns: Mapping[str, Any], threads: int) -> list[bytes]:
    columns = inputs.named_columns(columns)
    steps, chains = paths.plan(message_type, columns)
    lengths = {}
    for path, chain in chains.items():
        with inputs.blame(chain[-1].place):
            flat = flatten(columns[path])
            lengths[path] = len(flat)
            inputs.check_length(lengths, path)
            _attach(flat, chain)
    for step in steps:
        if step.role == LIST and step.field is not None and step.field.is_map and 0 not in step.children[0].children:
            raise ValueError(f"{step.place} is a map, and has no column for its keys")
    rows = next(iter(lengths.values()))
    size = sum(step.values.nbytes for step in steps if step.values is not None)
    return _engine.write_columns(message_type, steps, rows, Schedule(rows, size, threads))


def _attach(flat: Flat, chain: list[Step]) -> None:
    """Hand the arrays of a column to the steps of its path."""
    last = chain[-1]
    field = last.field
    assert field is not None
    if last.children:
        raise ValueError("the message is given both whole and by its fields")
    is_array = last.role == RUN and field.is_number
    lists = [step for step in chain if step.role == LIST] + [last] * is_array
    flat.require_depth(len(lists))

    # Only a field can be unset: an element of a list, or a key, cannot.
    is_element = is_array or (len(chain) > 1 and chain[-2].role == LIST)
    is_key = len(chain) > 2 and chain[-2].field is not None and chain[-2].field.is_map and field.index == 0
    if is_element or is_key:
        flat.require_values()
    if field.is_number:
        last.values = inputs.numbers(flat, field.dtype, field.members)
    else:
        strings = inputs.strings(flat, field.kind == "string")
        last.values, last.offsets, last.limit = strings.data, strings.offsets, len(strings.data)
    if not is_element:
        last.valid = flat.valid

    limits = [len(level.offsets) - 1 for level in flat.levels[1:]] + [len(flat.leaf)]
    for step, level, limit in zip(lists, flat.levels, limits, strict=False):
        if step.offsets is None:
            step.offsets, step.valid, step.limit = level.offsets, level.valid, limit
        else:
            _share_level(step, level, limit)


def _share_level(step: Step, level: Level, limit: int) -> None:
    """Check that another column agrees on the lengths of a list, and so on the rows below it."""
    if limit != step.limit or not (level.offsets is step.offsets or np.array_equal(level.offsets, step.offsets)):
        raise ValueError(f"its lists differ in length from those of another column below {step.place}")
    if level.valid is None and step.valid is None:
        return
    mine, theirs = (
        np.ones(len(step.offsets) - 1, bool) if mask is None else mask for mask in (level.valid, step.valid)
    )
    if np.diff(step.offsets)[mine != theirs].any():
        raise ValueError(f"its valid rows differ from those of another column below {step.place}")
    step.valid = mine | theirs
