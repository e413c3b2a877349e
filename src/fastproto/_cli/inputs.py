"""The files that a command reads, one after another."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

from fastproto._cli import clashes
from fastproto._cli.batches import Batch
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input, Item, share_scope
from fastproto._cli.progress import Progress
from fastproto._errors import DecodeError
from fastproto._files import sources

_T = TypeVar("_T")


def expand(names: Sequence[str]) -> list[sources.File]:
    files: list[sources.File] = []
    for name in names or ["-"]:
        if name == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise ValueError("no input: name a file, or pipe one in")
        files += [sys.stdin.buffer] if name == "-" else sources.expand(name)
    clashes.check_standard_output(files)
    return sources.less_indexes(files) if len(names) > 1 else files  # The shell may have expanded a glob.


class Inputs:
    """`empty_is_message` says what no bytes of unknown format are: one message, or no records."""

    def __init__(
        self,
        names: Sequence[str],
        options: argparse.Namespace,
        catalog: Catalog,
        progress: Progress,
        *,
        empty_is_message: bool = False,
    ) -> None:
        self.files = expand(names)
        self._options = options
        self._catalog = catalog
        self._progress = progress
        self._empty_is_message = empty_is_message

    @contextmanager
    def opened(self, file: sources.File) -> Iterator[Input]:
        with sources.opened(file) as binary:
            input = Input(sources.name_of(file), binary, self._options)
            self._progress.follow(input)
            try:
                input.identify(self._catalog, self._empty_is_message)
            except DecodeError as error:
                error.file = error.file or input.name
                raise
            yield input

    def each(self) -> Generator[Input, None, None]:
        """Yield each file, which is open until the next is asked for."""
        for file in self.files:
            with self.opened(file) as input:
                yield input

    def items(self) -> Generator[tuple[Input, Item], None, None]:
        for file in self.files:
            with self.opened(file) as input:
                for item in input.items():
                    yield input, item

    @contextmanager
    def of_one_type(self) -> Iterator[tuple[Input, Iterator[Input]]]:
        """Give the first file, open, and an iterator of them all, in which the others take its type."""

        def each() -> Iterator[Input]:
            yield first
            for input in others:
                share_scope([first, input])
                yield input

        with closing(self.each()) as others:
            first = next(others)
            yield first, each()


def in_range(files: Iterable[Input], skip: int, limit: int | None) -> Iterator[Batch]:
    """Yield the payloads after the first `skip`, and read no further than `limit` needs."""
    for input in files if limit != 0 else ():
        for chunk in input.chunks():
            if taken := chunk[skip : None if limit is None else skip + limit]:
                yield Batch(input.name, None if input.is_single else input.record + skip, taken)
            skip = max(0, skip - len(chunk))
            limit = None if limit is None else limit - len(taken)
            if limit == 0:
                return


def then_close(items: Iterable[_T], close: Callable[[], object]) -> Iterator[_T]:
    """Let go of the inputs before the output is put in place: it may be one, and Windows replaces no open file."""
    yield from items
    close()
