"""Config files, read and written whole."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from fastproto._errors import DecodeError, Error
from fastproto._files import compression, sources, suffixes, targets
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto.config import _detect, _documents
from fastproto.config._fields import Scope
from fastproto.records._framing import MAX_LENGTH, starts_tfrecord


class Content(NamedTuple):
    data: bytes  # inflated
    compression: str


def read(file: sources.File) -> Content:
    with sources.opened(file) as binary:
        stream = Stream(binary)
        stream, kind = compression.unpacked(
            stream, "none" if starts_tfrecord(stream.peek(12)) else None, sources.name_of(file)
        )
        limit = MAX_LENGTH if kind == "none" else compression.MAX_INFLATED_LENGTH
        pieces, size = [], 0
        while piece := stream.read(CHUNK_SIZE):
            pieces.append(piece)
            if (size := size + len(piece)) > limit:
                raise DecodeError(f"the config is over the limit of {limit:,} bytes")
        return Content(b"".join(pieces), kind)


def format_of(file: sources.File, data: bytes, scope: Scope) -> str:
    if format := suffixes.format_by_name(sources.name_of(file)):
        _documents.check_format(format)
        return format
    if starts_tfrecord(data[:12]):
        return "tfrecord"
    options = {"schema": scope.schema, "ignore_unknown": scope.ignore_unknown}
    return _detect.by_content(data, scope.top, **options) if data else "text"


def load(named: Iterable[Any], format: str | None, appends: bool, scope: Scope) -> Any:
    message = None
    for file in sources.expand(named):
        try:
            data = read(file).data
            if message is None:  # Over nothing, a layer's zeros make no difference.
                message = _documents.parse(data, format or format_of(file, data, scope), scope)
            else:
                _documents.parse_layer(data, format or format_of(file, data, scope), scope).lay_over(message, appends)
        except DecodeError as error:
            error.file = sources.name_of(file)
            raise
    return scope.top() if message is None else message


def editable(path: sources.Path) -> sources.File:
    """Name a file so that it is found again, though the working folder may change."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path or the URL of a file, got {type(path).__name__}")
    name = os.fsdecode(path)
    return name if sources.is_url(name) else os.path.join(os.getcwd(), name)


def replace(file: sources.File, old: Content, data: bytes) -> None:
    """Give a file that was read as `old` a new content, unless it has changed meanwhile."""
    if data != old.data:
        name = sources.name_of(file)
        with targets.open_target(name, old.compression) as target:
            target.write(data)
            if read(file) != old:
                raise Error(f"{name} changed while it was being edited, so the edit was not written")
