"""Tables to payloads, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastproto import _foreign
from fastproto._columns import _engine
from fastproto._columns.convert import blame, convert
from fastproto._columns.plans import fields_of
from fastproto._columns.schedule import Schedule, checked_threads
from fastproto._suggest import did_you_mean
from fastproto._tree import rows
from fastproto._tree.arrow import Export, from_arrow
from fastproto._tree.detect import has_capsules, is_pandas
from fastproto._tree.node import Node
from fastproto.arrow._binding import bind
from fastproto.arrow._pyarrow import pa

_PAYLOADS = pa.large_binary()


def chunks_of(table: Any, first_row: int, *, keep_dictionaries: bool) -> Iterator[Node]:
    """Yield a struct for each chunk of a table, and at least one."""
    if is_pandas(table) and hasattr(table, "columns"):
        chunks = iter([Node("struct", len(table), children=_pandas_columns(table, keep_dictionaries))])
    elif has_capsules(table) and not is_pandas(table):
        chunks = from_arrow(table, keep_dictionaries=keep_dictionaries)
    else:
        raise TypeError(f"expected a table of Arrow, Polars, DuckDB or pandas, got {type(table).__name__}")
    for top in chunks:
        if top.type != "struct":
            raise TypeError(f"expected a table or an array of structs, got an array of {top.type}")
        top.first_row = first_row
        first_row += top.length
        yield top


def _pandas_columns(frame: Any, keep_dictionaries: bool) -> Iterator[Node]:
    for name, column in frame.items():
        if not isinstance(name, str):
            raise TypeError(f"the name of a column must be a str, not {type(name).__name__}")
        node = _foreign.from_pandas(column, keep_dictionaries=keep_dictionaries)
        node.name = name
        yield node


def write_chunks(make_writer: Callable[[], _engine.RowWriter], tops: Iterator[Node], threads: int) -> Node:
    """Return the payloads of all the chunks as one node. One thread lets go of each chunk before it takes the next."""
    schedule = Schedule(0, 0, threads)
    if threads == 1:
        writers = [make_writer()]
        for top in tops:
            writers[0].load(top, 0, top.length).append()
    else:
        ranges = [(top, *bounds) for top in tops for bounds in Schedule(top.length, top.nbytes, threads).ranges]
        writers = [make_writer().load(*each) for each in ranges]
        schedule.run(_engine.RowWriter.append, writers)
    return _engine.join_blocks(writers, schedule)


def to_array(payloads: Node) -> Any:
    return pa.array(Export(payloads, _PAYLOADS))


def encode_table(
    message_type: type[Any],
    table: Any,
    *,
    valid: str | None = None,
    ignore_unknown: bool = False,
    threads: int = 1,
    first_row: int = 0,
) -> Any:
    """Errors count the rows from `first_row`."""
    fields_of(message_type)
    masks = []

    def bound() -> Iterator[Node]:
        for top in chunks_of(table, first_row, keep_dictionaries=True):
            if valid is not None:
                masks.append(rows.with_valid(top, _take_valid(top, valid)).valid)
            bind(message_type, top, ignore_unknown)
            yield top

    payloads = write_chunks(lambda: _engine.MessageWriter(message_type), bound(), checked_threads(threads))
    if masks:
        payloads.valid = np.concatenate(masks).view(np.uint8) != 0
    return to_array(payloads)


def _take_valid(top: Node, name: str) -> Any:
    names = [child.name for child in top.children]
    _foreign.refuse_twins(names)
    if name not in names:
        raise ValueError(f"the table has no column {name!r} for valid={did_you_mean(str(name), names)}")
    node = top.children.pop(names.index(name))
    with blame(f"the column {name!r}"):
        convert([top, node], "bool")
    return node.values & rows.valid_rows(node)
