"""One way to read from files of every kind."""

from __future__ import annotations

import errno
import io
import os
import stat
import time
from typing import Any

from fastproto._errors import DecodeError

CHUNK_SIZE = 1 << 18  # Stays in the L2 cache between a read, the checksums and the copies.

_PAGE_SIZE = 1 << 12  # A look ahead takes this much if it is there, so that the first read is not a sliver.
_SMALL_FILE = 1 << 16  # Of a local file it takes this much, so that a small one comes in one read.
_POLL = 0.05  # seconds
_TAIL_SIZE = 64


class TruncatedError(DecodeError):
    """The file ends inside a record, as one does that is still being written or was cut off.

    >>> import io
    >>> from fastproto import records
    >>> try:
    ...     list(records.read(io.BytesIO(b"\\x03one\\x03tw"), format="delimited"))
    ... except records.TruncatedError as error:
    ...     print(error.record, error.offset)
    1 4
    """

    __module__ = "fastproto.records"


class Stream(io.RawIOBase):
    """A binary file with look-ahead. A read may be short, and an empty one is the end.

    `fetched` counts the bytes taken from the file. Closing the stream leaves the file open.
    """

    def __init__(self, file: Any) -> None:
        self.fetched = 0
        self._file = file
        self._ahead = memoryview(b"")
        self._ended = False  # A terminal reports its end only once.

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        """Return the next `size` bytes, or all that are left, and leave them to be read."""
        while len(self._ahead) < size and not self._ended:
            self._fetch(max(size - len(self._ahead), _PAGE_SIZE))
        return self._ahead[:size].tobytes()

    def readinto(self, room: Any) -> int:
        if not self._ahead and not self._ended:
            if type(self) is Stream and type(self._file) is io.FileIO:  # Spares a copy.
                return self._count(self._file.readinto(room))
            self._fetch(len(room))
        count = min(len(room), len(self._ahead))
        room[:count] = self._ahead[:count]
        self._ahead = self._ahead[count:]
        return count

    @property
    def is_ahead(self) -> bool:
        return bool(self._ahead)

    def local_file(self) -> tuple[io.FileIO, int] | None:
        """Return the file itself and its size, if it is a regular one."""
        file = self._file
        if type(self) is Stream and type(file) is io.FileIO:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode):
                return file, status.st_size
        return None

    def _fetch(self, size: int) -> None:
        data = self._next(size)
        if isinstance(data, str):
            raise TypeError("expected a binary file: open it with 'b' in its mode")
        self._count(None if data is None else len(data))
        self._ahead = memoryview(self._ahead.tobytes() + data)

    def _next(self, size: int) -> Any:
        """Return the next bytes. There may be more than `size`."""
        file = self._file
        if type(file) is io.FileIO:
            return file.read(max(size, _SMALL_FILE))
        try:
            data = file.read1(size)  # Never waits for more, which would hold back a pipe's records.
        except (AttributeError, io.UnsupportedOperation, NotImplementedError):
            return file.read(size)
        # Only `read` tells the end from a file that does not block and has nothing yet.
        return file.read(1) if not data and isinstance(file, io.BufferedReader) and not file.isatty() else data

    def _count(self, count: int | None) -> int:
        if count is None:
            raise BlockingIOError(errno.EAGAIN, "Records cannot be read from a file that does not block")
        self._ended = count == 0
        self.fetched += count
        return count


class GrowingStream(Stream):
    """A local file, opened by its path, that has no end: a read waits until there is more."""

    _tail = b""

    def _next(self, size: int) -> bytes:
        file = self._file
        while True:
            # The last bytes are read again: the file may have been emptied and have outgrown our place since.
            file.seek(self.fetched - len(self._tail))
            data: bytes = file.read(len(self._tail) + size)
            if not data.startswith(self._tail):
                raise DecodeError("the file was cut or rewritten while it was followed")
            if new := data[len(self._tail) :]:
                self._tail = data[-_TAIL_SIZE:]
                return new
            try:
                is_in_place = os.path.samestat(os.stat(file.name), status := os.fstat(file.fileno()))
            except FileNotFoundError:
                is_in_place, status = False, os.fstat(file.fileno())
            if is_in_place:
                time.sleep(_POLL)
            elif status.st_size <= self.fetched:
                raise DecodeError("the file was replaced or removed while it was followed")
