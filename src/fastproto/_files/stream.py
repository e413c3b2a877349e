"""One way to read from files of every kind."""

from __future__ import annotations

import errno
import io
from typing import Any

CHUNK_SIZE = 1 << 18  # Stays in the L2 cache between a read, the checksums and the copies.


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
            self._fetch(size - len(self._ahead))
        return self._ahead[:size].tobytes()

    def readinto(self, room: Any) -> int:
        if not self._ahead and not self._ended:
            if type(self._file) is io.FileIO:  # Spares a copy.
                return self._count(self._file.readinto(room))
            self._fetch(len(room))
        count = min(len(room), len(self._ahead))
        room[:count] = self._ahead[:count]
        self._ahead = self._ahead[count:]
        return count

    def _fetch(self, size: int) -> None:
        data = self._next(size)
        if isinstance(data, str):
            raise TypeError("records are binary: open the file with 'b' in its mode")
        self._count(None if data is None else len(data))
        self._ahead = memoryview(self._ahead.tobytes() + data)

    def _next(self, size: int) -> Any:
        """Return the next bytes. A subclass may give more than `size`."""
        file = self._file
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
