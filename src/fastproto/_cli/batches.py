"""Payloads in batches for the column engine, with errors that name the file and the record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fastproto._errors import DecodeError

MOST_BYTES = 1 << 21
MOST_ROWS = 1 << 14


class Batch(NamedTuple):
    """Records that follow each other in one file. `first` is None if that file is one message."""

    file: str
    first: int | None
    payloads: list[bytes]

    @contextmanager
    def placing_errors(self) -> Iterator[list[bytes]]:
        try:
            yield self.payloads
        except DecodeError as error:
            error.file = self.file
            if self.first is None:
                error.record = None
            else:  # The offset counts from the start of the payload, which is not known here.
                error.record, error.offset = self.first + (error.record or 0), None
            raise


def regroup(batches: Iterable[Batch], most_rows: int = MOST_ROWS) -> Iterator[Batch]:
    """Join small batches and cut long ones."""
    held, size = Batch("", None, []), 0
    for file, first, payloads in batches:
        for start in range(0, len(payloads), most_rows):
            more = Batch(file, None if first is None else first + start, payloads[start : start + most_rows])
            follows = held.first is not None and more[:2] == (held.file, held.first + len(held.payloads))
            if follows and size < MOST_BYTES and len(held.payloads) + len(more.payloads) <= most_rows:
                held.payloads.extend(more.payloads)
            else:
                if held.payloads:
                    yield held
                held, size = more, 0
            size += sum(map(len, more.payloads))
    if held.payloads:
        yield held
