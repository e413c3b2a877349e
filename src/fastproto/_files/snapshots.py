"""Files that are read in pieces, at different times or by different processes, and so must not change."""

from __future__ import annotations

import errno
import io
import os
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from fastproto._errors import DecodeError
from fastproto._files.remote import BLOCK_SIZE, Url
from fastproto._files.sources import File, name_of, opened

_TICK = 0.011  # seconds. The clock that dates files on Linux may stand still for a hundredth.


class Snapshot(NamedTuple):
    """A file as it was when it was first seen. A file object starts at `origin`, and is put back there."""

    file: File
    size: int
    version: object
    origin: int = 0

    @property
    def name(self) -> str:
        return name_of(self.file)

    def check(self, record: int | None = None, offset: int | None = None) -> None:
        """Refuse a file that has changed. The arguments are the place to report."""
        if isinstance(self.file, str | Url) and _version(self.file) != (self.size, self.version):
            raise DecodeError(
                "the file has changed since it was first read", file=self.name, record=record, offset=offset
            )

    @contextmanager
    def opened(
        self, record: int = 0, offset: int = 0, block_size: int = BLOCK_SIZE, *, seeks: bool = True
    ) -> Iterator[Any]:
        """Give the file at `offset`. It is checked before and after, since it can also be rewritten in place."""
        file = self.file
        with closing(file.open(block_size, seeks=seeks)) if isinstance(file, Url) else opened(file) as binary:
            self.check(record, offset)
            binary.seek(self.origin + offset)
            try:
                yield binary
            finally:
                if not isinstance(file, str | Url) and not binary.closed:
                    binary.seek(self.origin)
            self.check(record, offset)


def size_of(file: File) -> int:
    """Return the bytes to be read from a file that can be entered anywhere."""
    size = None
    if isinstance(file, str | Url):
        size = file.size if isinstance(file, Url) and file.size is not None else _version(file)[0]
    elif isinstance(file, io.IOBase) and file.seekable():
        position = file.tell()
        size = file.seek(0, os.SEEK_END) - position
        file.seek(position)
    if size is None:
        raise OSError(errno.ESPIPE, "A stream of unknown size can only be read whole", name_of(file))
    return size


def snapshot_of(file: File) -> Snapshot:
    if not isinstance(file, str | Url):
        return Snapshot(file, size_of(file), None, file.tell())  # type: ignore[attr-defined]
    size, version = _version(file)
    if isinstance(version, int) and 0 <= (age := time.time() - version / 1e9) < _TICK:
        time.sleep(_TICK - age)  # So that any later change gets another date.
        size, version = _version(file)
    return Snapshot(file, size_of(file) if size is None else size, version)


def _version(file: str | Url) -> tuple[int | None, object]:
    if isinstance(file, Url):
        return file.version()
    status = os.stat(file)
    return status.st_size if stat.S_ISREG(status.st_mode) else None, status.st_mtime_ns
