"""Tables to payloads, a chunk at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from fastproto import _foreign
from fastproto._columns import _engine
from fastproto._columns.convert import blame, convert
from fastproto._columns.plans import fields_of
from fastproto._columns.schedule import Schedule, checked_threads
from fastproto._suggest import did_you_mean
from fastproto._tree import rows
from fastproto._tree.arrow import from_arrow, hand_over
from fastproto._tree.detect import has_capsules, is_pandas
from fastproto._tree.node import Node
from fastproto.arrow._binding import bind
from fastproto.arrow._pyarrow import pa

_PAYLOADS = pa.large_binary()


def chunks_of(table: Any, first_row: int, *, keep_dictionaries: bool) -> Iterator[Node]:
    """Yield a struct for each chunk of a table, and at least one."""
    is_frame = type(table) is not pa.Table and is_pandas(table)
    if is_frame and hasattr(table, "columns"):
        chunks = iter([Node("struct", len(table), children=_pandas_columns(table, keep_dictionaries))])
    elif has_capsules(table) and not is_frame:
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


def write_chunks(make_writer: Callable[[], _engine.RowWriter], tops: Iterator[Node], threads: int, table: Any) -> Node:
    """Return the payloads of all the chunks as one node. A chunk is let go of once it is written."""
    whole = make_writer()
    whole.expected_rows = table.num_rows if isinstance(table, pa.Table) else 0
    if threads == 1:
        for top in tops:
            whole.load(top, 0, top.length).append()
        return whole.take_block()
    pending: deque[Future[_engine.RowWriter]] = deque()

    def collect(keep: int) -> None:
        while len(pending) > keep:
            whole.extend(pending[0].result())  # One that has failed stays first.
            pending.popleft()

    # Only this thread reads the table, since a stream may belong to it.
    with ThreadPoolExecutor(threads, "fastproto.arrow") as pool:
        try:
            for index, top in enumerate(tops):  # The first chunk may be the only one, so it is cut finer.
                for start, stop in Schedule(top.length, top.nbytes, 1 if index else threads).ranges:
                    pending.append(pool.submit(make_writer().load(top, start, stop).append))
                    collect(2 * threads)
        finally:
            collect(0)  # The error of an earlier row wins, as it does on one thread.
    return whole.take_block()


def to_array(payloads: Node) -> Any:
    return hand_over(payloads, pa.Array, _PAYLOADS)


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

    payloads = write_chunks(lambda: _engine.MessageWriter(message_type), bound(), checked_threads(threads), table)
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
