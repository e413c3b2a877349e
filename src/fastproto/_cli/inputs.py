"""The files that a command reads, one after another."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

from fastproto._cli import clashes
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input, Item
from fastproto._cli.progress import Progress
from fastproto._errors import DecodeError
from fastproto._files import sources


def expand(names: Sequence[str]) -> list[sources.File]:
    files: list[sources.File] = []
    for name in names or ["-"]:
        if name == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise ValueError("no input: name a file, or pipe one in")
        files += [sys.stdin.buffer] if name == "-" else sources.expand(name)
    clashes.check_standard_output(files)
    return files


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

    def chunks(self, skip: int, limit: int | None) -> Generator[tuple[Input, int, list[bytes]], None, None]:
        """Yield a range of the payloads in lists, each with its file and the number in it of its first record.

        The first file always yields, if only an empty list, so that its type is known.
        """
        for index, input in enumerate(self.each()):
            if not index:
                yield input, 0, []
            for chunk in input.chunks() if limit != 0 else ():
                taken = chunk[skip : None if limit is None else skip + limit]
                if taken:
                    yield input, input.record + skip, taken
                skip = max(0, skip - len(chunk))
                limit = None if limit is None else limit - len(taken)
                if limit == 0:
                    return
