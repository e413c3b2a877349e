"""Config files, read and written whole."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, NamedTuple

from fastproto._errors import DecodeError, Error
from fastproto._files import compression, sources, suffixes, targets
from fastproto._files.remote import StorageOptions
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto.config import _detect, _documents
from fastproto.config._fields import Scope
from fastproto.records._framing import MAX_LENGTH, starts_tfrecord

_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_ZLIB_START = ord("x")


class Content(NamedTuple):
    data: bytes  # inflated
    compression: str


def read(file: sources.File) -> Content:
    if isinstance(file, str) and (plain := _plain_text(file)):
        return Content(plain, "none")
    with sources.opened(file) as binary:
        stream = Stream(binary)
        said = "none" if starts_tfrecord(stream.peek(12)) else None
        stream, kind = compression.unpacked(stream, said, sources.name_of(file))
        limit = MAX_LENGTH if kind == "none" else compression.MAX_INFLATED_LENGTH
        pieces, size = [], 0
        while piece := stream.read(CHUNK_SIZE):
            pieces.append(piece)
            if (size := size + len(piece)) > limit:
                raise DecodeError(f"the config is over the limit of {limit:,} bytes")
        return Content(b"".join(pieces), kind)


def _plain_text(name: str) -> bytes | None:
    """Return the bytes of `name`, if it is a small file that starts in ASCII. This way `load` is twice as fast."""
    try:
        size = os.stat(name).st_size  # A pipe has none, and must be opened only once.
        if not 0 < size <= CHUNK_SIZE:
            return None
        descriptor = os.open(name, _READ_BYTES)
        try:
            data = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return data if len(data) == size and data[:64].isascii() and data[0] != _ZLIB_START else None


def format_of(file: sources.File, data: bytes, scope: Scope) -> str:
    if format := suffixes.format_by_name(sources.name_of(file)):
        _documents.check_format(format)
        return format
    if starts_tfrecord(data[:12]):
        return "tfrecord"
    options = {"schema": scope.schema, "ignore_unknown": scope.ignore_unknown}
    return _detect.by_content(data, scope.top, **options) if data else "text"


def load(named: Iterable[Any], format: str | None, appends: bool, scope: Scope, options: StorageOptions) -> Any:
    message = None
    for source in named:
        plain = _plain_text(source := str(source)) if isinstance(source, (str, PurePath)) else None
        for file in sources.expand(source, options) if plain is None else [source]:
            try:
                data = plain or read(file).data
                chosen = format or format_of(file, data, scope)
                if message is None:  # Over nothing, a layer's zeros make no difference.
                    message = _documents.parse(data, chosen, scope)
                else:
                    _documents.parse_layer(data, chosen, scope).lay_over(message, appends)
            except DecodeError as error:
                error.file = sources.name_of(file)
                raise
    return scope.top() if message is None else message


def editable(path: sources.Path, options: StorageOptions) -> sources.Stored:
    """Name a file so that it is found again, though the working folder may change."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path or the URL of a file, got {type(path).__name__}")
    file = sources.one(path, options)
    return os.path.join(os.getcwd(), file) if isinstance(file, str) else file


def replace(file: Any, old: Content, data: bytes) -> None:
    """Give a stored file that was read as `old` a new content, unless it has changed meanwhile."""
    if data != old.data:
        with targets.open_target(file, old.compression) as target:
            target.write(data)
            if read(file) != old:
                raise Error(f"{file} changed while it was being edited, so the edit was not written")
