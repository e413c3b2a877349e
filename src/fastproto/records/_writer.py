"""Writing one record file."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol, TypeAlias

from fastproto._errors import EncodeError
from fastproto._files import compression as compressions
from fastproto._files import targets
from fastproto._files.sources import is_url, opened
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._files.suffixes import compression_by_name
from fastproto.records._framing import MAX_LENGTH, Framer
from fastproto.records._reader import Options, Reader, is_delimited, readers


class Serializable(Protocol):
    def SerializeToString(self) -> bytes: ...


Record: TypeAlias = "Serializable | bytes | bytearray | memoryview"


class Writer:
    """Write messages or payloads to a record file, one at a time.

    A file named by path changes only when the writer closes, and not at all if the `with` block raises.
    A file object gets whole records as they come, and is left open.

    Args:
        target: A path, a URL or a binary file object.
        format: `"tfrecord"` or `"delimited"`.
        compression: `"gzip"`, `"zlib"` or `"none"`. By default the path's suffix decides.
        append: Keep the records that the file has, and its compression. It is read first, and must be sound.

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
    ) -> None:
        self._framer = Framer(is_delimited(format), CHUNK_SIZE)
        compression = compressions.checked(compression)
        name = targets.path_of(target)
        to_copy = []
        if append and name is not None and targets.has_content(name):
            compression = _check_old(name, format, compression)
            # TensorFlow stops at the end of the first zlib stream, and few remote files can grow.
            if compression == "zlib" or is_url(name):
                to_copy = [name]
        compression = compression or compression_by_name(name or "")
        self._lock = threading.RLock()
        self._is_open = True
        self._has_failed = False
        self._target = targets.open_target(target, compression, append=append and not to_copy)
        self._finalizer = weakref.finalize(self, _abandon, self._target, name or "a file object", os.getpid())
        try:
            for reader in readers(to_copy, Options(format, compression, MAX_LENGTH)):
                for payloads in reader.chunks():
                    self.write_all(payloads)
        except BaseException:
            self._discard()
            raise
        self._framer.count = 0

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
        """Add messages or payloads, faster than a loop would; return how many."""
        if isinstance(messages, str | bytes | bytearray | memoryview) or hasattr(messages, "SerializeToString"):
            raise TypeError(f"expected an iterable of records, got one {type(messages).__name__}: put it in a list")
        iterator = iter(messages)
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
            raise ValueError("the writer gave up after a failed write" if self._has_failed else "the writer is closed")

    def _drain(self, *, flush: bool = False) -> None:
        try:
            self._target.write(self._framer.take())
            if flush:
                self._target.flush()
        except BaseException:
            # Records are missing now, so the file must never be put in place.
            self._has_failed = True
            self._discard()
            raise

    def _discard(self) -> None:
        self._is_open = False
        if self._finalizer.detach():
            self._target.discard()


def _check_old(name: str, format: str, compression: str | None) -> str:
    """Return the compression of a file to append to. Records after a fault could never be read, so it must be sound."""
    with opened(name) as file:
        if not is_url(name):
            targets.lock(file, exclusive=False)
        reader = Reader(Stream(file), name, Options(format, None, MAX_LENGTH))
        if compression not in (None, reader.compression):
            raise ValueError(f"{name}: cannot append with compression {compression!r}: it has {reader.compression!r}")
        for _ in reader.chunks():
            pass
    return reader.compression


def _abandon(target: targets.Target, name: str, process: int) -> None:
    if os.getpid() == process:  # A forked child must leave its parent's file alone.
        target.discard()
        warnings.warn(f"the Writer of {name} was never closed, so records were not saved", RuntimeWarning, stacklevel=1)
