"""Where output goes. A file named by path changes all at once, on `commit`, or not at all."""

from __future__ import annotations

import errno
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeAlias

from fastproto._files.compression import WINDOW_BITS
from fastproto._files.sources import Path, file_system, is_url, require_binary


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


Destination: TypeAlias = "Path | Writable"

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_MOST_LINKS = 40


class Target:
    """A file object, a pipe or a device: what is written cannot be taken back.

    As a context manager, any target commits at the end. After an exception an atomic one discards instead.
    """

    is_atomic = False
    deflater: Any = None

    def __init__(self, file: Any, name: str | None = None) -> None:
        """A file with a `name` was opened here, and is closed here."""
        self._file = file
        self._name = name

    def write(self, data: bytes) -> None:
        self._put(data if self.deflater is None else self.deflater.compress(data))

    def flush(self, mode: int = zlib.Z_SYNC_FLUSH) -> None:
        """Let a reader at the other end see all that was written."""
        if self.deflater is not None:
            self._put(self.deflater.flush(mode))
        if hasattr(self._file, "flush"):
            self._file.flush()

    def commit(self) -> None:
        try:
            with _naming(self._name):
                self.flush(zlib.Z_FINISH)
                self._finish()
        except BaseException:
            self.discard()
            raise

    def discard(self) -> None:
        if self._name is not None:
            with suppress(OSError):
                self._file.close()

    def __enter__(self) -> Target:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.commit()
        elif self.is_atomic:
            self.discard()
        else:
            with suppress(OSError, ValueError):  # The error on its way says more.
                self.commit()

    def _put(self, data: bytes) -> None:
        with _naming(self._name):
            _write_fully(self._file, data)

    def _finish(self) -> None:
        if self._name is not None:
            self._file.close()


class _Replacement(Target):
    """A hidden file beside the target, renamed over it at the end."""

    is_atomic = True

    def __init__(self, name: str, old: os.stat_result | None) -> None:
        self._path = os.path.realpath(name)  # A symbolic link stays, and leads to the new content.
        folder, base = os.path.split(self._path)
        self._temporary = os.path.join(folder, _hidden_name(base))
        self._old = old
        mode = 0o666 if old is None else 0o600
        file = open(self._temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        super().__init__(file, name)

    def _finish(self) -> None:
        if self._old is not None:
            if sys.platform != "win32":
                for user, group in (-1, self._old.st_gid), (self._old.st_uid, -1):
                    with suppress(OSError):  # Only some users may give a file away.
                        os.fchown(self._file.fileno(), user, group)
            with suppress(OSError):  # Some file systems have no modes.
                os.chmod(self._temporary, stat.S_IMODE(self._old.st_mode))
            os.fsync(self._file.fileno())  # The old content may go only once the new is on the disk.
        self._file.close()
        os.replace(self._temporary, self._path)

    def discard(self) -> None:
        super().discard()
        with suppress(OSError):
            os.unlink(self._temporary)


class _Addition(Target):
    """A nameless file, copied to the end of the target at the end. A copy that fails is cut off again."""

    is_atomic = True

    def __init__(self, name: str) -> None:
        import tempfile

        self._path = os.path.realpath(name)
        folder = os.path.dirname(self._path)
        is_closed_folder = os.path.exists(self._path) and not os.access(folder, os.W_OK)
        super().__init__(tempfile.TemporaryFile(dir=None if is_closed_folder else folder), name)  # noqa: SIM115

    def _finish(self) -> None:
        self._file.seek(0)
        with open(self._path, "ab", 0) as target:
            lock(target, exclusive=True)
            size = target.seek(0, os.SEEK_END)
            try:
                while data := self._file.read(1 << 20):
                    _write_fully(target, data)
            except BaseException:
                target.truncate(size)
                raise
        self._file.close()


class _RemoteReplacement(Target):
    is_atomic = True

    def __init__(self, url: str) -> None:
        self._system, self._path = file_system(url)
        folder, separator, base = self._path.rpartition("/")
        self._temporary = folder + separator + _hidden_name(base)
        super().__init__(self._system.open(self._temporary, "wb"), url)

    def _finish(self) -> None:
        self._file.close()
        # `mv` would take wildcards in the names for patterns.
        self._system.cp_file(self._temporary, self._path)
        self._system.rm_file(self._temporary)

    def discard(self) -> None:
        with suppress(Exception):  # Each file system has errors of its own, and one is on its way already.
            self._file.close()
        with suppress(Exception):
            self._system.rm_file(self._temporary)


def path_of(destination: Destination) -> str | None:
    """Return the path or URL that `destination` is, or None for a file object."""
    if not isinstance(destination, str | os.PathLike):
        if not hasattr(destination, "write"):
            raise TypeError(f"expected a path, a URL or a binary file, got {type(destination).__name__}")
        require_binary(destination)
        return None
    name = os.fsdecode(destination)
    return file_system(name)[1] if name.startswith(("file://", "local://")) else name


def has_content(name: str) -> bool:
    """Tell whether `name` is a stored file, and not empty."""
    if is_url(name):
        system, path = file_system(name)
        return bool(system.isfile(path) and system.size(path))
    return _descriptor(name) is None and os.path.isfile(name) and os.path.getsize(name) > 0


def open_target(destination: Destination, compression: str = "none", *, append: bool = False) -> Target:
    """Start the output. A URL is always replaced."""
    target = _open(destination, append)
    if compression != "none":
        target.deflater = zlib.compressobj(wbits=WINDOW_BITS[compression])
    return target


def _open(destination: Destination, append: bool) -> Target:
    name = path_of(destination)
    if name is None:
        return Target(destination)
    if is_url(name):
        return _RemoteReplacement(name)
    with _naming(name):
        descriptor = _descriptor(name)
        if descriptor is not None:  # Opening it anew would undo the shell's `>>`.
            return Target(open(os.dup(descriptor), "wb", 0), name)
        try:
            old = os.stat(name)
        except FileNotFoundError:
            if not os.path.basename(name):
                raise
            old = None
        if old is not None and not stat.S_ISREG(old.st_mode):
            return Target(open(name, "wb", 0), name)
        if old is not None and not os.access(name, os.W_OK):  # A rename would not ask.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return _Addition(name) if append else _Replacement(name, old)


def lock(file: Any, *, exclusive: bool) -> None:
    """Keep other appenders away until `file` is closed, where the system can."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)


def _descriptor(name: str) -> int | None:
    """Return the open descriptor that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        name = os.path.abspath(name)
        if match := _DESCRIPTOR.fullmatch(name):
            return int(match[1])
        if name in _STANDARD_STREAMS or not os.path.islink(name):
            break
        name = os.path.join(os.path.dirname(name), os.readlink(name))
    return _STANDARD_STREAMS.get(name)


def _hidden_name(base: str) -> str:
    return f".{base[:40]}.{os.urandom(6).hex()}.tmp"


def _write_fully(file: Any, data: bytes) -> None:
    while data:
        count = file.write(data)
        if not isinstance(file, io.RawIOBase):  # Only a raw file may take a part.
            return
        if count is None:
            raise BlockingIOError(errno.EAGAIN, "Records cannot be written to a file that does not block")
        data = memoryview(data)[count:]  # type: ignore[assignment]


@contextmanager
def _naming(name: str | None) -> Iterator[None]:
    """Make a system error name the target, not a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        if name is None or error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, name) from None
