"""Payloads to tables, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fastproto._columns import _engine, schedule
from fastproto._columns.payloads import gather
from fastproto._errors import DecodeError
from fastproto._tree import rows
from fastproto._tree.arrow import hand_over
from fastproto._tree.node import Node
from fastproto.arrow._plans import place_of, plan_for
from fastproto.arrow._pyarrow import pa

OnError = Callable[[DecodeError], object]
Result = tuple[Any, list[DecodeError], int]  # a batch, the errors of its rows, and how many have unknown fields

_MEMORY = pa.default_cpu_memory_manager()


class Decoder:
    """What the tables of messages and of Examples share: the options, and what becomes of bad rows."""

    message_type: type[Any]
    schema: Any
    rows_with_unknown = 0  # so far: those with unknown fields or extensions, which a table leaves out

    def __init__(self, on_error: OnError | None, valid: str | None, framing: str | None, threads: int) -> None:
        if on_error is not None and not callable(on_error):
            raise TypeError(f"on_error must be a function or None, not {on_error!r}")
        if valid is not None and not isinstance(valid, str):
            raise TypeError(f"valid must be the name of a column, not {type(valid).__name__}")
        if framing not in (None, "confluent"):
            raise ValueError(f"framing must be 'confluent' or None, not {framing!r}")
        self.on_error, self.valid, self.is_framed = on_error, valid, framing is not None
        self.threads = schedule.checked_threads(threads)

    def decode(self, payloads: Any, place: OnError | None = None) -> Any:
        """`place` sees each error first, to say where its payload came from."""
        held = gather(payloads, self.message_type, keep_nulls=True)
        batches = []
        for batch, errors, with_unknown in schedule.read_chunks(held, self.threads, self._read):
            for error in errors:
                if place is not None:
                    place(error)
                if self.on_error is None:
                    raise error
                self.on_error(error)
            self.rows_with_unknown += with_unknown
            batches.append(batch)
        return self._join(batches)

    def _read(self, payloads: _engine.Payloads, start: int, stop: int) -> Result:
        raise NotImplementedError

    def _join(self, batches: list[Any]) -> Any:
        return pa.Table.from_batches(batches, self.schema)

    def _with_valid(self, schema: Any) -> Any:
        if self.valid is None:
            return schema
        if self.valid in schema.names:
            raise ValueError(f"two columns are named {self.valid!r}: give valid= another name")
        return schema.append(pa.field(self.valid, pa.bool_()))

    def _export(self, top: Node, schema: Any) -> Any:
        """Arrow's batches have no null rows, so each column gets them."""
        valid = top.valid
        if valid is not None:
            for child in top.children:
                if child.valid is None:
                    child.valid = valid
        if self.valid is not None:
            top.children.append(rows.numbers_node(rows.valid_rows(top)))
        top.valid = None
        is_large = top.nbytes > schedule.SMALLEST_PART
        batch = hand_over(top, pa.RecordBatch, schema)
        # Arrow's pool keeps its pages, and ours then serve the next chunk. Fresh ones cost several times the copy.
        return batch.copy_to(_MEMORY) if is_large else batch


class MessageDecoder(Decoder):
    def __init__(
        self,
        message_type: type[Any],
        /,
        *,
        on_error: OnError | None = None,
        valid: str | None = None,
        framing: str | None = None,
        threads: int = 1,
        max_depth: int = 100,
        **shape: Any,
    ) -> None:
        super().__init__(on_error, valid, framing, threads)
        self.message_type = message_type
        self._max_depth = max_depth
        self._plan = plan_for(message_type, **shape)
        self.schema = self._with_valid(self._plan.schema)

    def _read(self, payloads: _engine.Payloads, start: int, stop: int) -> Result:
        """A value with no Arrow form shows only once its column is whole. The rows are then read again, without it."""
        formless: dict[int, DecodeError] = {}
        while True:
            chunk = _engine.read_chunk(
                payloads,
                start,
                stop,
                self._plan.top,
                self._max_depth,
                self.is_framed,
                formless,
                schedule.MOST_CHUNK_BYTES,
            )
            found = self._finish(chunk.nodes)
            if not found:
                break
            formless.update(found)
        errors = sorted([*chunk.errors, *formless.values()], key=_row_of) if formless else chunk.errors
        return self._export(chunk.top, self.schema), errors, chunk.rows_with_unknown

    def _finish(self, nodes: dict[Node, Node]) -> dict[int, DecodeError]:
        found: dict[int, DecodeError] = {}
        for finisher, planned in self._plan.finishers:
            for flags, reason in finisher(nodes[planned[-1]]) or ():
                trail = [nodes[node] for node in planned]
                path = place_of(self._plan.name, planned)
                for row in rows.flagged_rows(trail, flags & rows.valid_rows(trail[-1]))[1].tolist():
                    if row not in found:
                        found[row] = DecodeError(reason, path=path, record=row)
        return found


def _row_of(error: DecodeError) -> int:
    return error.record or 0
