"""Messages to a file of any format."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from fastproto._cli import terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.inputs import MANY_FORMATS, RECORD_FORMATS, Inputs, Item
from fastproto._codec import Message, set_fields, unknown_bytes
from fastproto._errors import EncodeError
from fastproto._files import targets
from fastproto._files.suffixes import compression_by_name, format_by_name
from fastproto.records._writer import Writer


class Output:
    """The target of `convert`. `lossy` counts the messages whose unknown fields the format cannot hold."""

    def __init__(self, options: argparse.Namespace, catalog: Catalog) -> None:
        if options.target is not None and options.output is not None:
            raise ValueError("the output is named twice; for several inputs, quote a glob")
        name = options.output if options.target is None else options.target
        self.path: str | None = None if name == "-" else name
        self.format: str = options.to or format_by_name(self.path or "") or ""
        if not self.format:
            where = "standard output" if self.path is None else self.path
            raise ValueError(f"cannot tell the format for {where}: pass --to")
        self.lossy = 0
        self._compression = options.compression or compression_by_name(self.path or "")
        self._is_text = self.format in ("json", "jsonl", "text")
        if self.path is None and sys.stdout.isatty() and not (self._is_text and self._compression == "none"):
            raise ValueError("binary output would garble the terminal: name an output file, or redirect it")
        self._options = options
        self._schema = catalog.loaded

    def write(self, items: Iterator[Item], inputs: Inputs) -> None:
        destination = sys.stdout.buffer if self.path is None else self.path
        if self.format not in MANY_FORMATS:
            pieces = [self._encode(item, inputs) for item in islice(items, 1)]
            if not pieces:
                raise ValueError(f"{inputs.name} has no message to write as {self.format}")
            if next(items, None) is not None:
                raise ValueError(
                    f"the input has several messages, and {self.format} holds one:"
                    " convert to jsonl, tfrecord or delimited, or pick one with --skip N --limit 1"
                )
            self._write_pieces(destination, pieces)
        elif self.format in RECORD_FORMATS:
            with Writer(destination, format=self.format, compression=self._compression) as writer:
                writer.write_all(self._encode(item, inputs) for item in items)
        else:
            self._write_pieces(destination, (self._encode(item, inputs) for item in items))

    def _encode(self, item: Item, inputs: Inputs) -> bytes:
        options = self._options
        if isinstance(item, bytes):
            if self._is_text or options.deterministic:
                raise ValueError(
                    f"{'--deterministic' if options.deterministic else self.format + ' output'} needs --type"
                )
            return item
        try:
            if not self._is_text:
                return item.encode(deterministic=options.deterministic)
            self.lossy += _has_unknown_fields(item)
            if self.format == "text":
                return terminal.to_utf8(item.to_text(schema=self._schema))
            indent = options.indent if self.format == "json" and options.indent else None
            text = item.to_json(
                indent=indent, proto_names=options.proto_names, defaults=options.defaults, schema=self._schema
            )
            return terminal.to_utf8(text + "\n")
        except EncodeError as error:
            raise ValueError(f"{inputs.place}: {terminal.describe(error)}") from error

    def _write_pieces(self, destination: targets.Destination, pieces: Iterable[bytes]) -> None:
        is_watched = self.path is None and sys.stdout.isatty()
        with targets.open_target(destination, self._compression) as target:
            for piece in pieces:
                target.write(piece)
                if is_watched:
                    target.flush()


def _has_unknown_fields(message: Message) -> bool:
    pending = [message]
    while pending:
        message = pending.pop()
        if unknown_bytes(message):
            return True
        for _, value in set_fields(message):
            if isinstance(value, Message):
                pending.append(value)
            elif isinstance(value, list | dict):
                members = value.values() if isinstance(value, dict) else value
                if isinstance(next(iter(members), None), Message):
                    pending += members
    return False
