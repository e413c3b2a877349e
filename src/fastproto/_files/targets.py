"""Where output goes. A file named by path or URL changes all at once, on `commit`, or not at all."""

from __future__ import annotations

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Protocol, TypeAlias

from fastproto._files import rights
from fastproto._files.compression import WINDOW_BITS, takes_another_member, unpacked, zlib
from fastproto._files.remote import StorageOptions, Url
from fastproto._files.sources import Path, Stored, name_of, one, require_binary
from fastproto._files.stream import CHUNK_SIZE, Stream


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


Destination: TypeAlias = "Path | Writable"

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_MOST_LINKS = 40


class Target:
    """A file object, a pipe or a device: what is written cannot be taken back.

    As a context manager, any target commits at the end. After an exception an atomic one discards instead.
    It belongs to the process that opened it: in a forked child, writing is an error and the rest does nothing.
    """

    is_atomic = False

    def __init__(self, file: Any, compression: str, name: str | None = None) -> None:
        """A file with a `name` was opened here, and is closed here. It has no buffer that a child could flush."""
        self._file = file
        self._name = name
        self._compression = compression
        self._deflater = None if compression == "none" else zlib.compressobj(wbits=WINDOW_BITS[compression])
        self._process = os.getpid()
        self._waiting = bytearray()
        self._is_empty = True

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def write(self, data: bytes) -> None:
        self._is_empty = self._is_empty and not data
        if self._deflater is not None and data:
            data = self._deflater.compress(data)
        if self.is_atomic and len(self._waiting) + len(data) < CHUNK_SIZE:
            self._waiting += data
        else:
            self._put(data)

    def flush(self, mode: int = zlib.Z_SYNC_FLUSH) -> None:
        """Let a reader at the other end see all that was written."""
        # TensorFlow stops at an empty gzip member, so none goes to a file object that is being added to.
        is_due = not self._is_empty or (mode == zlib.Z_FINISH and "a" not in str(getattr(self._file, "mode", "")))
        self._put(self._deflater.flush(mode) if self._deflater is not None and is_due else b"")
        self.spill()

    def spill(self) -> None:
        """Empty the file object's own buffer, which a forked child would write once more."""
        if hasattr(self._file, "flush"):
            self._file.flush()

    def require_owner(self) -> None:
        if self.is_inherited:
            raise RuntimeError(
                f"{self._name or 'the file'} was opened for writing before a fork: give each process a file of its own"
            )

    def commit(self) -> None:
        if self.is_inherited:
            return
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
        self.require_owner()
        with _naming(self._name):
            _write_fully(self._file, self._waiting)
            self._waiting = bytearray()
            _write_fully(self._file, data)

    def _finish(self) -> None:
        if self._name is not None:
            self._file.close()

    def _join(self, *files: Any) -> None:
        """Write the content of files that have this target's compression."""
        for file in files:
            content, _ = unpacked(Stream(file), self._compression)
            while data := content.read(CHUNK_SIZE):
                self.write(data)


class _Replacement(Target):
    """A hidden file beside the target, renamed over it at the end."""

    is_atomic = True

    def __init__(self, name: str, compression: str, *, exists: bool) -> None:
        self._path = os.path.realpath(name)  # A symbolic link stays, and leads to the new content.
        folder, base = os.path.split(self._path)
        self._temporary = os.path.join(folder, _hidden_name(base))
        self._exists = exists
        mode = 0o600 if exists else 0o666
        file = open(self._temporary, "xb", 0, opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
        super().__init__(file, compression, name)

    def _finish(self) -> None:
        if self._exists:
            rights.inherit(self._file.fileno(), self._path)
            os.fsync(self._file.fileno())  # The old content may go only once the new is on the disk.
        self._file.close()
        os.replace(self._temporary, self._path)

    def discard(self) -> None:
        super().discard()
        if not self.is_inherited:
            with suppress(OSError):
                os.unlink(self._temporary)


class _Addition(Target):
    """A nameless file, copied to the end of the target at the end. A copy that fails is cut off again."""

    is_atomic = True

    def __init__(self, name: str, compression: str) -> None:
        self._path = os.path.realpath(name)
        folder = os.path.dirname(self._path)
        is_closed_folder = os.path.exists(self._path) and not os.access(folder, os.W_OK)
        super().__init__(_nameless_file(None if is_closed_folder else folder), compression, name)

    def _finish(self) -> None:
        with self._file, locked(self._path, "a+b") as old:
            size = old.seek(0, os.SEEK_END)
            if size and self._is_empty:
                return
            old.seek(0)
            self._file.seek(0)
            if size and not takes_another_member(old, self._compression):
                old.seek(0)
                with _Replacement(self._path, self._compression, exists=True) as new:
                    new._join(old, self._file)
                    if sys.platform == "win32":  # An open file cannot be replaced there, and it holds no lock.
                        old.close()
                return
            try:
                while data := self._file.read(1 << 20):
                    _write_fully(old, data)
            except BaseException:
                old.truncate(size)
                raise


class _Upload(Target):
    """A nameless local file, uploaded at the end. The store sees nothing until then."""

    is_atomic = True

    def __init__(self, url: Url, compression: str, *, append: bool) -> None:
        url.require_writable()
        self._url = url
        self._append = append
        super().__init__(_nameless_file(None), compression, url.name)

    def _finish(self) -> None:
        with self._file:
            self._file.seek(0)
            if self._append and has_content(self._url):
                with _Upload(self._url, self._compression, append=False) as whole:  # noqa: SIM117
                    with closing(self._url.open(cached=False)) as old:
                        whole._join(old, self._file)
            else:
                self._url.upload(self._file, _hidden_name("upload"))


def path_of(destination: Destination | Url) -> str | None:
    """Return the path or URL that `destination` is, or None for a file object."""
    if isinstance(destination, str | os.PathLike | Url):
        return name_of(one(destination))
    if not hasattr(destination, "write"):
        raise TypeError(f"expected a path, a URL or a binary file, got {type(destination).__name__}")
    require_binary(destination)
    return None


def has_content(file: Stored) -> bool:
    """Tell whether this is a stored file, and not empty."""
    if isinstance(file := one(file), str):
        return descriptor_of(file) is None and os.path.isfile(file) and os.path.getsize(file) > 0
    return file.has_content()


def make_folder(file: Stored) -> None:
    """Make the folder that a file will be in."""
    if isinstance(file, Url):
        file.make_folder()
    else:
        os.makedirs(os.path.dirname(file), exist_ok=True)


def open_target(
    destination: Destination | Url,
    compression: str = "none",
    *,
    append: bool = False,
    storage_options: StorageOptions = None,
) -> Target:
    """Start the output. To append, name the compression that the file has."""
    if (path := path_of(destination)) is None:
        return Target(destination, compression)
    name = destination if isinstance(destination, Url) else one(path, storage_options)
    if isinstance(name, Url):
        return _Upload(name, compression, append=append)
    with _naming(name):
        descriptor = descriptor_of(name)
        if descriptor is not None:  # Opening it anew would undo the shell's `>>`.
            return Target(open(os.dup(descriptor), "wb", 0), compression, name)
        try:
            old = os.stat(name)
        except FileNotFoundError:
            if not os.path.basename(name):
                raise
            old = None
        if old is not None and not stat.S_ISREG(old.st_mode):
            return Target(open(name, "wb", 0), compression, name)
        if old is not None and not os.access(name, os.W_OK):  # A rename would not ask.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return _Addition(name, compression) if append else _Replacement(name, compression, exists=old is not None)


@contextmanager
def locked(path: str, mode: str) -> Iterator[Any]:
    """Open a file and keep appenders away, where the system can. With "rb", others may read too."""
    while True:
        with open(path, mode, 0) as file:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):
                    fcntl.flock(file, fcntl.LOCK_SH if mode == "rb" else fcntl.LOCK_EX)
                if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                    continue  # The appender that we waited for has replaced it.
            yield file
            return


def descriptor_of(name: str) -> int | None:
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


def _nameless_file(folder: str | None) -> Any:
    import tempfile

    return tempfile.TemporaryFile(buffering=0, dir=folder)


def _write_fully(file: Any, data: bytes | bytearray | memoryview) -> None:
    while data:
        count = file.write(data)
        if not isinstance(file, io.RawIOBase):  # Only a raw file may take a part.
            return
        if count is None:
            raise BlockingIOError(errno.EAGAIN, "Records cannot be written to a file that does not block")
        data = memoryview(data)[count:]


@contextmanager
def _naming(name: str | None) -> Iterator[None]:
    """Make a system error name the target, not a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        if name is None or error.errno is None or error.filename == name:
            raise
        raise OSError(error.errno, error.strerror, name) from None
