"""Messages to a file of any format."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from fastproto import _encoding
from fastproto._cli import terminal
from fastproto._cli.input import MANY_FORMATS, Input, Item
from fastproto._errors import EncodeError
from fastproto._files import targets
from fastproto._files.suffixes import compression_by_name, format_to_write
from fastproto.config import _documents
from fastproto.records._writer import Writer


class Output:
    """`lossy` counts the messages whose unknown fields the format cannot hold."""

    def __init__(self, name: str | None, options: argparse.Namespace, default_format: str | None = None) -> None:
        self.path = None if name == "-" else name
        self.format: str = options.to or format_to_write(self.path or "") or default_format or ""
        if not self.format:
            raise ValueError(f"cannot tell the format for {self.path or 'standard output'}: pass --to")
        self.lossy = 0
        self.compression: str = options.compression or compression_by_name(self.path or "")
        self._is_text = self.format in _documents.TEXT_FORMATS
        self._is_watched = self.path is None and sys.stdout.isatty()
        if self._is_watched and not (self._is_text and self.compression == "none"):
            raise ValueError("binary output would garble the terminal: name an output file, or redirect it")
        self._destination = sys.stdout.buffer if self.path is None else self.path
        self._options = options

    def write(self, items: Iterator[tuple[Input, Item]], source: str) -> None:
        """Write messages in any format but Parquet, which `parquet_tables` writes. `source` names them all."""
        if self.format == "parquet":
            raise ValueError("only `convert` writes Parquet")
        if self.format not in MANY_FORMATS:
            pieces = [self._encode(*pair) for pair in islice(items, 1)]
            if not pieces:
                raise ValueError(f"{source} has no message to write as {self.format}")
            if next(items, None) is not None:
                raise ValueError(
                    f"the input has several messages, and {self.format} holds one:"
                    " convert to jsonl, tfrecord or delimited, or pick one with --skip N --limit 1"
                )
            self.write_bytes(pieces)
        elif self.format in _documents.RECORD_FORMATS:
            with Writer(self._destination, format=self.format, compression=self.compression) as writer:
                writer.write_all(self._encode(*pair) for pair in items)
        else:
            self.write_bytes(self._encode(*pair) for pair in items)

    def write_bytes(self, pieces: Iterable[bytes]) -> None:
        if self._is_watched:
            for piece in pieces:
                terminal.write(terminal.escaped(_encoding.decode(piece), self.format))
            return
        # Parquet compresses its own columns.
        with targets.open_target(self._destination, "none" if self.format == "parquet" else self.compression) as target:
            for piece in pieces:
                target.write(piece)

    def warn_of_losses(self) -> None:
        if self.lossy:
            terminal.report(
                f"warning: {terminal.plural(self.lossy, 'message')} had fields that the type lacks, and {self.format}"
                " leaves them out; are --type and --schema right?"
            )

    def _encode(self, input: Input, item: Item) -> bytes:
        options = self._options
        if isinstance(item, bytes):
            if self._is_text or options.deterministic:
                needy = "--deterministic" if options.deterministic else f"{self.format} output"
                raise ValueError(f"{needy} needs --type")
            return item
        try:
            if not self._is_text:
                return item.encode(deterministic=options.deterministic)
            scope = input.typed_scope
            data = _documents.render(
                item,
                self.format,
                scope,
                short_lists=options.short_lists,
                indent=options.indent or None,
                proto_names=options.proto_names,
                defaults=options.defaults,
                enum_numbers=options.enum_numbers,
            )
        except EncodeError as error:
            raise ValueError(f"{input.place}: {error}") from error
        self.lossy += _documents.has_unknown_fields(item, scope)
        return data
