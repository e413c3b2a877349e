"""Writing one record file."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, Protocol, TypeAlias

from fastproto._errors import EncodeError
from fastproto._files import compression as compressions
from fastproto._files import targets
from fastproto._files.remote import StorageOptions, Url
from fastproto._files.sources import Stored, name_of, one
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._files.suffixes import compression_by_name
from fastproto._tree.detect import is_fixed_width, is_foreign
from fastproto.records._framing import MAX_LENGTH, Framer
from fastproto.records._reader import Options, Reader, is_delimited


class Serializable(Protocol):
    def SerializeToString(self) -> bytes: ...


Record: TypeAlias = "Serializable | bytes | bytearray | memoryview"


class Writer:
    """Write messages or payloads to a record file, one at a time.

    A file named by path changes only when the writer closes, and not at all if the `with` block raises.
    A file object gets whole records as they come, and is left open. Threads can share a writer; in a forked child,
    writing raises `RuntimeError`.

    Args:
        target: A path, a URL or a binary file object.
        format: `"tfrecord"` or `"delimited"`.
        compression: `"gzip"`, `"zlib"` or `"none"`. By default the path's suffix decides.
        append: Keep the records that the file has, and its compression. It is read first, and must be sound.
        storage_options: Passed to fsspec for a URL.

    >>> from fastproto.records import Writer, read
    >>> with Writer("log.tfrecord") as writer:
    ...     writer.write(b"first")
    >>> with Writer("log.tfrecord", append=True) as writer:
    ...     writer.write(b"second")
    >>> list(read("log.tfrecord"))
    [b'first', b'second']
    """

    __module__ = "fastproto.records"

    def __init__(
        self,
        target: targets.Destination,
        *,
        format: str = "tfrecord",
        compression: str | None = None,
        append: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self._framer = Framer(is_delimited(format), CHUNK_SIZE)
        compression = compressions.checked(compression)
        name = targets.path_of(target)
        if append and name is not None and targets.has_content(file := one(name, storage_options)):
            compression = _check_old(file, format, compression)
        compression = compression or compression_by_name(name or "")
        self._lock = threading.RLock()
        self._is_open = True
        self._has_failed = False
        self._target = targets.open_target(target, compression, append=append, storage_options=storage_options)
        self._finalizer = weakref.finalize(self, _abandon, self._target, name or "a file object")
        _writers.add(self)

    def write(self, message: Record) -> None:
        """Add one message or payload. If it is refused, the writer can go on."""
        with self._lock:
            self._require_open()
            try:
                is_full = self._framer.add(message)
            except EncodeError as error:
                error.reason += f" in record {self._framer.count}"
                raise
            if is_full:
                self._drain()

    def write_all(self, messages: Iterable[Record]) -> int:
        """Add messages or payloads, or a column of them, faster than a loop would; return how many."""
        if isinstance(messages, str | bytes | bytearray | memoryview) or hasattr(messages, "SerializeToString"):
            raise TypeError(f"expected an iterable of records, got one {type(messages).__name__}: put it in a list")
        iterator = iter(_payloads_of(messages) if is_foreign(messages) or is_fixed_width(messages) else messages)
        with self._lock:
            self._require_open()
            before = self._framer.count
            try:
                while self._framer.fill(iterator):
                    self._drain()
            except EncodeError as error:
                error.reason += f" in record {self._framer.count}"
                raise
            return self._framer.count - before

    def flush(self) -> None:
        """Hand every record so far to a file object or a pipe, so that its reader sees them."""
        with self._lock:
            self._require_open()
            self._drain(flush=True)

    def close(self) -> None:
        """Finish the file and put it in place."""
        with self._lock:
            if self._is_open or self._has_failed:
                self._require_open()
                self._drain()
                self._is_open = False
                self._finalizer.detach()
                self._target.commit()

    def __enter__(self) -> Writer:
        self._require_open()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: object) -> None:
        if kind is None:
            self.close()
        elif self._target.is_atomic:
            self._discard()
        else:
            with suppress(OSError, ValueError):  # The error on its way says more.
                self.close()

    def _require_open(self) -> None:
        if not self._is_open:
            self._target.require_owner()
            raise ValueError("the writer gave up after a failed write" if self._has_failed else "the writer is closed")

    def _drain(self, *, flush: bool = False) -> None:
        try:
            self._target.write(self._framer.take())
            if flush:
                self._target.flush()
            else:
                self._target.spill()
        except BaseException:
            # Records are missing now, so the file must never be put in place.
            self._has_failed = True
            self._discard()
            raise

    def _discard(self) -> None:
        self._is_open = False
        if self._finalizer.detach():
            self._target.discard()


def _payloads_of(column: Any) -> Iterable[Any]:
    """Take another library's column, with its nulls refused before any record is written."""
    from fastproto import _foreign

    if hasattr(column, "filled") and column.ndim == 2:  # Each row of a masked array is a buffer, with its mask.
        return list(column)
    if str(getattr(column, "type", "")) in ("string", "large_string", "string_view"):
        column = column.cast("large_binary")  # Arrow's strings are buffers, unlike Python's.
    return _foreign.to_payloads(column)


def _check_old(file: Stored, format: str, compression: str | None) -> str:
    """Return the compression of a file to append to. Records after a fault could never be read, so it must be sound."""
    name = name_of(file)
    with closing(file.open(cached=False)) if isinstance(file, Url) else targets.locked(file, "rb") as old:
        reader = Reader(Stream(old), name, Options(format, None, MAX_LENGTH))
        if compression not in (None, reader.compression):
            raise ValueError(f"{name}: cannot append with compression {compression!r}: it has {reader.compression!r}")
        for _ in reader.chunks():
            pass
    return reader.compression


def _abandon(target: targets.Target, name: str) -> None:
    if not target.is_inherited:
        target.discard()
        warnings.warn(f"the Writer of {name} was never closed, so records were not saved", RuntimeWarning, stacklevel=1)


def _close_inherited() -> None:
    """After a fork, make the next write fail. To ask for the process at each would cost a system call a record."""
    for writer in _writers:
        writer._lock = threading.RLock()  # The thread that held it is gone.
        writer._is_open = writer._has_failed = False


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)
