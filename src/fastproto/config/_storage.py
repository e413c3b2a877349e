"""Config files, read and written whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from io import BytesIO
from pathlib import PurePath
from typing import Any, NamedTuple

from fastproto._errors import DecodeError, Error
from fastproto._files import compression, sources, suffixes, targets
from fastproto._files.remote import StorageOptions
from fastproto._files.stream import Stream
from fastproto.config import _detect, _documents
from fastproto.config._fields import Scope
from fastproto.records._framing import MAX_LENGTH, starts_tfrecord

_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PIECE_SIZE = 1 << 16  # Room for a larger one is mapped anew for each read.


class Content(NamedTuple):
    data: bytes  # inflated
    compression: str


def whole(read: Callable[[int], bytes], max_length: int) -> bytes:
    """Read to the end, or a little past `max_length`."""
    out = BytesIO()
    while out.tell() <= max_length and (piece := read(_PIECE_SIZE)):
        out.write(piece)
    return out.getvalue()


def _stored(name: str) -> bytes:
    """Read a local file. With a file object, `load` of a small one would take half as long again."""
    descriptor = os.open(name, _READ_BYTES)
    try:
        data = os.read(descriptor, _PIECE_SIZE)
        more = os.read(descriptor, _PIECE_SIZE)
        return data + more + whole(partial(os.read, descriptor), MAX_LENGTH) if more else data
    except OSError as error:
        error.filename = name
        raise
    finally:
        os.close(descriptor)


def _inflated(data: bytes, name: str) -> tuple[bytes, str]:
    kind, limit = "none", MAX_LENGTH
    is_text = data[:64].isascii() and data[:1] != b"x"  # A short zlib stream may be all ASCII.
    if not (is_text or starts_tfrecord(data)):
        stream, kind = compression.unpacked(Stream(BytesIO(data)), None, name)
        if kind != "none":
            data = whole(stream.read, limit := compression.MAX_INFLATED_LENGTH)
    if len(data) > limit:
        raise DecodeError(f"the config is over the limit of {limit:,} bytes")
    return data, kind


def read(file: sources.File, *, cached: bool = False) -> Content:
    if isinstance(file, str):
        return Content(*_inflated(_stored(file), file))
    with sources.opened(file, cached=cached) as binary:
        return Content(*_inflated(whole(Stream(binary).read, MAX_LENGTH), sources.name_of(file)))


def format_of(name: str, data: bytes, scope: Scope) -> str:
    if format := suffixes.format_by_name(name):
        _documents.check_format(format)
        return format
    return "tfrecord" if starts_tfrecord(data) else _detect.by_content(data, scope) if data else "text"


def load(named: Iterable[Any], format: str | None, appends: bool, scope: Scope, options: StorageOptions) -> Any:
    message = None
    for source in named:
        plain = None
        if isinstance(source, (str, PurePath)):
            try:  # noqa: SIM105 - To try a name is quicker than to ask what it is, and `suppress` is slow.
                plain = _stored(source := str(source))
            except OSError:
                pass
        elif isinstance(source, Mapping):
            raise TypeError("load() reads files; lay a dict over its result with merge()")
        for file in sources.expand(source, options) if plain is None else [source]:
            name = file if isinstance(file, str) else sources.name_of(file)
            try:
                data, _ = read(file, cached=True) if plain is None else _inflated(plain, name)
                message = _documents.lay_over(message, data, format or format_of(name, data, scope), appends, scope)
            except DecodeError as error:
                error.file = name
                raise
    return scope.top() if message is None else message


def editable(path: sources.Path, options: StorageOptions) -> sources.Stored:
    """Name a file so that it is found again, though the working folder may change."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path or the URL of a file, got {type(path).__name__}")
    file = sources.one(path, options)
    return sources.absolute(file) if isinstance(file, str) else file


def replace(file: Any, old: Content, data: bytes) -> None:
    """Give a stored file that was read as `old` a new content, unless it has changed meanwhile."""
    if data != old.data:
        with targets.open_target(file, old.compression) as target:
            target.write(data)
            if read(file) != old:
                raise Error(f"{file} changed while it was being edited, so the edit was not written")
