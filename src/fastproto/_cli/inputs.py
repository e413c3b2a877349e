"""Messages from a file of any format."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from fastproto import _encoding
from fastproto._cli.catalog import Catalog
from fastproto._cli.json_values import check_length, json_messages
from fastproto._cli.progress import Progress
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto._files import compression, sources
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._files.suffixes import format_by_name
from fastproto._signatures import looks_like
from fastproto.config import _detect
from fastproto.records._framing import MAX_LENGTH, split, starts_tfrecord
from fastproto.records._reader import Options, Reader, is_message

Item: TypeAlias = Message | bytes

RECORD_FORMATS = ("tfrecord", "delimited")
MANY_FORMATS = (*RECORD_FORMATS, "jsonl")

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?{[^\0-\x08\x0e-\x1f]*")
_TYPE_HEADER = re.compile(r"^#\s*proto-message:\s*(\S+)", re.MULTILINE)


def expand(names: Sequence[str]) -> list[sources.File]:
    return [file for name in names or ["-"] for file in ([_standard_input()] if name == "-" else sources.expand(name))]


def _standard_input() -> sources.File:
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("no input: name a file, or pipe one in")
    return sys.stdin.buffer


def follow(file: sources.File, binary: Any, progress: Progress) -> Stream:
    """Return a stream of an open file, whose position `progress` shows."""
    stream = Stream(binary)
    try:
        size = os.fstat(binary.fileno()).st_size
    except (OSError, AttributeError):
        size = None
    progress.follow(sources.name_of(file), size, lambda: stream.fetched)
    return stream


class Inputs:
    """The messages of some files, or their payloads if there is no type.

    `name`, `record` and `is_single` describe the latest item.
    """

    def __init__(self, names: Sequence[str], options: argparse.Namespace, catalog: Catalog, progress: Progress) -> None:
        self._type = catalog.message(options.type)
        self.files = expand(names)
        self.name = ""
        self.record = 0
        self.is_single = False
        self._options = options
        self._catalog = catalog
        self._parser_options = {
            "ignore_unknown": options.ignore_unknown,
            "schema": catalog.loaded,
            "max_depth": options.max_depth,
        }
        self._progress = progress
        self._max_length = MAX_LENGTH

    @property
    def place(self) -> str:
        return self.name if self.is_single else f"{self.name}: record {self.record}"

    def items(self, *, empty_is_message: bool) -> Generator[Item, None, None]:
        """`empty_is_message` says what no bytes of unknown format are: one message, or no records."""
        for file in self.files:
            self.name = sources.name_of(file)
            self.record = 0
            with sources.opened(file) as binary:
                try:
                    for item in self._file(follow(file, binary, self._progress), empty_is_message):
                        yield item
                        self.record += 1
                        self._progress.records = self.record
                except DecodeError as error:
                    error.file = self.name
                    raise

    def _file(self, stream: Stream, empty_is_message: bool) -> Iterable[Item]:
        options = self._options
        self.is_single = False
        format = options.source_format or format_by_name(self.name)
        if format in RECORD_FORMATS:
            return self._records(
                Reader(stream, self.name, Options(format, options.from_compression, options.max_length))
            )
        said = options.from_compression or ("none" if starts_tfrecord(stream.peek(12)) else None)
        stream, kind = compression.unpacked(stream, said, self.name)
        self._max_length = MAX_LENGTH if kind == "none" else compression.MAX_INFLATED_LENGTH
        if options.max_length is not None:
            self._max_length = min(options.max_length, MAX_LENGTH)
        head = stream.peek(12)
        if options.source_format is None and starts_tfrecord(head):
            return self._records(Reader(stream, self.name, Options("tfrecord", "none", self._max_length)))
        if format is None and _JSON_START.fullmatch(head):
            format = "json"
        if format in ("json", "jsonl"):
            return self._json(stream, by_lines=format == "jsonl")
        if format is None and not head and not empty_is_message:
            return []
        self.is_single = True
        data = self._whole(stream)
        format = format or _detect.by_content(data, self._type, **self._parser_options)
        if format == "json":
            return self._json(Stream(io.BytesIO(data)), by_lines=False)
        return [self._binary(data) if format == "binary" else self._text(data)]

    def _whole(self, stream: Stream) -> bytes:
        whole = io.BytesIO()
        while data := stream.read(CHUNK_SIZE):
            whole.write(data)
            check_length(whole.tell(), self._max_length)
        return whole.getvalue()

    def _records(self, reader: Reader) -> Iterator[Item]:
        for chunk in reader.chunks():
            if self._type is None:
                yield from chunk
            else:
                yield from reader.decode(chunk, partial(self._type.decode, max_depth=self._options.max_depth))

    def _binary(self, data: bytes) -> Item:
        if self._type is None:
            return data
        try:
            return self._type.decode(data, max_depth=self._options.max_depth)
        except DecodeError as error:
            error.reason += binary_hint(data)
            raise

    def _text(self, data: bytes) -> Message:
        text = _encoding.to_utf8(data)
        header = _TYPE_HEADER.search(text[:4096].decode(errors="replace"))
        message_type = self._type or self._catalog.message(header and header[1])
        return self._parser(message_type, "text")(text)

    def _parser(self, message_type: type[Message] | None, format: str) -> Callable[[str | bytes], Message]:
        if message_type is None:
            raise ValueError(f"{self.name} is {format}, which cannot be read without --type")
        parse = message_type.from_text if format == "text" else message_type.from_json
        return partial(parse, **self._parser_options)

    def _json(self, stream: Stream, *, by_lines: bool) -> Iterator[Item]:
        parse = self._parser(self._type, "JSON")
        for message, is_single in json_messages(stream, parse, self._max_length, by_lines=by_lines):
            self.is_single = is_single
            yield message


def binary_hint(data: bytes) -> str:
    """Say what else bytes that are not a message may be."""
    if (format := _detect.by_content(data, None)) != "binary" and not looks_like(data, format):
        return f" (try --from {format})"
    payloads, used, _, _ = split(data[:CHUNK_SIZE], True, MAX_LENGTH)
    if payloads and used >= min(len(data), CHUNK_SIZE // 2) and all(map(is_message, payloads[:10])):
        return " (the file looks length-delimited: try --from delimited)"
    return ""
