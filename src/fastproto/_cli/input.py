"""One open file of any format."""

from __future__ import annotations

import argparse
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any, TypeAlias

from fastproto._cli import headers, parquet_rows
from fastproto._cli.catalog import Catalog
from fastproto._cli.json_values import check_length, json_messages
from fastproto._codec import Message, encode_partial, split_fields
from fastproto._errors import DecodeError
from fastproto._files import compression
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._files.suffixes import format_by_name
from fastproto._signatures import looks_like
from fastproto.config import _detect, _documents
from fastproto.config._documents import RECORD_FORMATS, TEXT_FORMATS
from fastproto.config._fields import Scope, type_name
from fastproto.config._storage import whole
from fastproto.records._framing import HEADER_SIZE, MAX_LENGTH, split, starts_tfrecord
from fastproto.records._reader import Options, Reader, is_message

Item: TypeAlias = Message | bytes

MANY_FORMATS = (*RECORD_FORMATS, "jsonl", "parquet")

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?{[^\0-\x08\x0e-\x1f]*")


class Input:
    """The messages of a file, or their payloads if there is no type.

    `record` counts those that have been dealt with, and `is_single` says that the file is one message.
    """

    format: str

    def __init__(self, name: str, binary: Any, options: argparse.Namespace) -> None:
        self.name = name
        self.record = 0
        self.is_single = False
        self.compression = "none"
        self.size = getattr(binary, "size", None)
        with suppress(OSError, AttributeError):
            self.size = self.size or os.fstat(binary.fileno()).st_size
        self._binary = binary
        self._stored = self._stream = Stream(binary)
        self._options = options
        self._scope: Scope | ValueError | None = None
        self._rows: parquet_rows.Rows | None = None
        self._reader: Reader | None = None

    @property
    def place(self) -> str:
        return self.name if self.is_single else f"{self.name}: record {self.record}"

    @property
    def position(self) -> int:
        """How much of `size` has been read."""
        if self._rows is not None and self.size:
            return int(self.size * self.record // max(1, self._rows.count))
        return self._stored.fetched

    @property
    def scope(self) -> Scope | None:
        """The type, its schema and the options for parsing. A type that was not found is an error only now."""
        if isinstance(self._scope, ValueError):
            raise self._scope
        return self._scope

    @scope.setter
    def scope(self, scope: Scope | None) -> None:
        self._scope = scope

    @property
    def typed_scope(self) -> Scope:
        if self.scope is not None:
            return self.scope
        is_text = self.format in TEXT_FORMATS
        expected = "json" if self.format == "jsonl" else self.format
        if is_text and (what := looks_like(self._stream.peek(512) or self.content, expected, self.name)):
            raise DecodeError(f"not {self.format}: it looks like {what}", file=self.name)
        raise ValueError(f"{self.name} is {self.format}, and this needs its type: pass --type")

    @cached_property
    def content(self) -> bytes:
        """The whole file, inflated."""
        with self._naming_errors():
            data = whole(self._stream.read, self._max_length)
            check_length(len(data), self._max_length)
        self._stream = Stream(io.BytesIO(data))
        return data

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except DecodeError as error:
            error.file = self.name
            raise

    def identify(self, catalog: Catalog, empty_is_message: bool) -> None:
        """Find the format and the type."""
        self._find_scope(catalog, headers.Header())
        self.format = self._find_format(empty_is_message)
        self.is_single = self.format in ("binary", "text", "yaml")
        if self.format in ("text", "yaml"):
            with suppress(DecodeError):  # The parser says more of a broken encoding.
                self._find_scope(catalog, headers.read(self.content))
        elif self.format == "parquet":
            is_seekable = self.compression == "none" and getattr(self._binary, "seekable", bool)()
            self._rows = parquet_rows.Rows(self._binary if is_seekable else self._stream, self.name)
            self._find_scope(catalog, headers.Header(self._rows.type))

    def _find_scope(self, catalog: Catalog, header: headers.Header) -> None:
        options = self._options
        if (name := options.type or header.type) is not None:
            try:
                cls, schema = catalog.message(name, header, self.name)
                self._scope = Scope(cls, schema, options.ignore_unknown, options.max_depth)
            except ValueError as error:
                self._scope = ValueError(f"{self.name}: {error}") if header.type or header.files else error

    def _find_format(self, empty_is_message: bool) -> str:
        options = self._options
        format = options.source_format or format_by_name(self.name)
        if format == "delimited" and not options.source_format and _hides_tfrecord(self._stream):
            format = "tfrecord"
        if format in RECORD_FORMATS:
            self._reader = Reader(
                self._stream, self.name, Options(format, options.from_compression, options.max_length)
            )
            return format
        said = options.from_compression or ("none" if starts_tfrecord(self._stream.peek(HEADER_SIZE)) else None)
        self._stream, self.compression = compression.unpacked(self._stream, said, self.name)
        head = self._stream.peek(HEADER_SIZE)
        is_empty = not (format or head or empty_is_message)
        if is_empty or (not options.source_format and starts_tfrecord(head)):
            self._reader = self._inflated_records()
            return "tfrecord"
        if format is not None:
            return format
        if head.startswith(b"PAR1"):
            return "parquet"
        if _JSON_START.fullmatch(head):
            return "json"
        return _detect.by_content(self.content, self._scope if isinstance(self._scope, Scope) else None)

    @property
    def _max_length(self) -> int:
        if self._options.max_length is not None:
            return min(int(self._options.max_length), MAX_LENGTH)
        return MAX_LENGTH if self.compression == "none" else compression.MAX_INFLATED_LENGTH

    def _inflated_records(self) -> Reader:
        return Reader(self._stream, self.name, Options("tfrecord", "none", self._max_length))

    def items(self) -> Iterator[Item]:
        with self._naming_errors():
            for item in self._items():
                yield item
                self.record += 1

    def chunks(self) -> Iterator[list[bytes]]:
        """Yield the payloads in lists. Those of a record file are not decoded."""
        chunks: Iterable[list[bytes]]
        if self._reader is not None:
            chunks = self._reader.chunks()
        elif self._rows is not None:
            chunks = self._rows.chunks(self.typed_scope, self._options.fields)
        else:
            chunks = ([item if isinstance(item, bytes) else encode_partial(item)] for item in self._items())
        with self._naming_errors():
            for chunk in chunks:
                yield chunk
                self.record += len(chunk)

    def _items(self) -> Iterator[Item]:
        scope = self.scope
        decode = None if scope is None else partial(scope.top.decode, max_depth=scope.max_depth)
        if self._reader is not None:
            for chunk in self._reader.chunks():
                yield from chunk if decode is None else self._reader.decode(chunk, decode)
        elif self.format == "binary":
            with self._explaining_binary():
                item = self.content if decode is None else decode(self.content)
            yield item
        elif self._rows is not None:
            scope = self.typed_scope
            for chunk in self._rows.chunks(scope, self._options.fields):
                yield from map(partial(scope.top.decode, max_depth=scope.max_depth), chunk)
        elif self.format in ("json", "jsonl"):
            scope = self.typed_scope
            parse = partial(scope.parse, scope.top, is_json=True)
            messages = json_messages(self._stream, parse, self._max_length, by_lines=self.format == "jsonl")
            for message, self.is_single in messages:
                yield message
            if self.format == "json" and not self._options.source_format and not self.position:
                parse("")  # No lines are no messages, but a failed export must not pass for a message's file.
        else:
            yield _documents.parse(self.content, self.format, self.typed_scope)

    @contextmanager
    def reading_one_message(self) -> Iterator[bytes]:
        """Give the content to a block that parses it, and explain that block's errors."""
        if self.format in MANY_FORMATS:
            raise ValueError(f"{self.name} is {self.format}, and this takes a file of one message: see `convert`")
        self.is_single = True
        with self._naming_errors(), self._explaining_binary() if self.format == "binary" else nullcontext():
            yield self.content

    def raw_fields(self) -> list[tuple[int, int, int | bytes]]:
        """Return the fields of a binary message that has no type."""
        with self.reading_one_message() as data:
            return split_fields(data, self._options.max_depth)

    @contextmanager
    def _explaining_binary(self) -> Iterator[None]:
        """Say what else a file that is not a binary message may be."""
        data = self.content
        try:
            yield
        except DecodeError as error:
            what = looks_like(data, "binary", self.name)
            is_guessed = not (self._options.source_format or format_by_name(self.name))
            if is_guessed and what and not looks_like(data, "tfrecord"):
                next(self._inflated_records().chunks(), None)  # It may be a damaged record file, whose error says more.
            if what and what not in error.reason:
                error.reason += f" (the input looks like {what})"
            if not what and _is_delimited(data):
                error.reason += " (the file looks length-delimited: try --from delimited)"
            raise


def share_scope(inputs: Sequence[Input]) -> Scope | None:
    """Give the type that one of the files names to them all."""
    found = [(input.name, input._scope) for input in inputs if isinstance(input._scope, Scope)]
    if len({type_name(scope.top) for _, scope in found}) > 1:
        raise ValueError(", and ".join(f"{name} is a {type_name(scope.top)}" for name, scope in found))
    for input in inputs if found else ():
        input._scope = found[0][1]
    return [input.scope for input in inputs][0]  # noqa: RUF015 - Any of them may raise.


def _hides_tfrecord(stream: Stream) -> bool:
    start = stream.peek(compression.TRIAL_SIZE)
    with suppress(DecodeError):
        return starts_tfrecord(start) or starts_tfrecord(
            compression.unpacked(Stream(io.BytesIO(start)))[0].peek(HEADER_SIZE)
        )
    return False


def _is_delimited(data: bytes) -> bool:
    payloads, used, _, _ = split(data[:CHUNK_SIZE], True, MAX_LENGTH)
    return any(payloads) and used >= min(len(data), CHUNK_SIZE // 2) and all(map(is_message, payloads[:10]))
