"""Files behind URLs. Nothing else talks to fsspec.

Its `exists`, `isfile`, `glob` and `walk` take any failure for "not there", so only `info` and `ls` are asked.
"""

from __future__ import annotations

import errno
import fnmatch
import importlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias

StorageOptions: TypeAlias = "Mapping[str, Any] | None"

BLOCK_SIZE = 1 << 23  # bytes of one request
WILDCARD = re.compile(r"[*?[]")

_CACHES = {"simplecache", "filecache", "blockcache", "cached"}
_STORES_WITH_FOLDERS = {"file", "ftp", "sftp", "smb", "webhdfs", "hdfs"}
_STORES_THAT_RENAME = {"ftp", "sftp"}
_VERSIONS = ("ETag", "etag", "generation", "Last-Modified", "last_modified", "mtime", "modify", "created")
_STATUSES = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_PATIENCE = 300  # seconds without a byte


class Url:
    """A URL with its options for fsspec. It holds no connection, so it can be pickled and used after a fork.

    `size` is that of the last listing or `info`, if there was one and it told.
    """

    def __init__(self, name: str, options: StorageOptions, size: int | None = None) -> None:
        self.name = name
        self.options = dict(options or {})
        self.size = size

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and (self.name, self.options) == (other.name, other.options)

    def __hash__(self) -> int:
        return hash(self.name)

    def path(self) -> str:
        """Return the path in the store, without a web address's query."""
        system, path = self._locate()
        return path.partition("?")[0] if _speaks(system, {"http"}) else path

    def local_path(self) -> str | None:
        """Return the path that a `file://` URL stands for."""
        return self._locate()[1] if self.name.startswith(("file://", "local://")) and "::" not in self.name else None

    def is_concurrent(self) -> bool:
        """Tell whether threads share one client. Otherwise fsspec gives each its own connection, or its own cache."""
        return bool(type(self._locate()[0]).async_impl)

    def require_writable(self) -> None:
        """Refuse, without connecting, what could never be uploaded to."""
        if self.name.endswith("/"):
            raise _is_a_folder(self.name)
        for protocol in re.findall(r"(?:^|::)([A-Za-z][\w+.-]+)://", self.name):
            if "http" in _protocols(self._fsspec().get_filesystem_class(protocol)):
                raise OSError(errno.EROFS, "A web address can only be read", self.name)

    def info(self) -> dict[str, Any]:
        """Return fsspec's facts about the file as it is now. Only "not found" is a `FileNotFoundError`."""
        with self._store() as (system, path):
            try:
                details: dict[str, Any] = system.info(path)
            except FileNotFoundError as error:
                # The drivers for HTTP and FTP say so whatever went wrong.
                if _speaks(system, {"http"}) and error.__cause__ is not None:
                    raise error.__cause__ from None
                if _speaks(system, {"ftp"}):
                    _layers(system)[-1].ftp.dir(path.rpartition("/")[0] or "/", lambda line: None)
                raise
        self.size = details.get("size")
        return details

    def version(self) -> tuple[int | None, str]:
        """Return the size, and a mark that changes with the content."""
        details = self.info()
        return details.get("size"), next((str(details[key]) for key in _VERSIONS if details.get(key)), "")

    def has_content(self) -> bool:
        """Tell whether the file exists and is not empty."""
        try:
            details = self.info()
        except FileNotFoundError:
            return False
        if details["type"] == "directory":  # In an object store, a file of its name would hide it.
            raise _is_a_folder(self.name)
        return details.get("size") != 0

    def is_folder(self) -> bool:
        return self.name.endswith("/") or self.info()["type"] == "directory"

    def child(self, name: str) -> Url:
        path = self._locate()[1]
        return self._at(path, [(f"{path.rstrip('/')}/{name}", None)])[0]

    def children(self) -> list[tuple[str, Url]]:
        """Return the files of a folder, with their names, sorted."""
        with self._store() as (system, path):
            found = sorted((name, entry) for name, entry in _list(system, path).items() if entry["type"] != "directory")
        urls = self._at(path, [(entry["name"], entry.get("size")) for _, entry in found])
        return [(name, url) for (name, _), url in zip(found, urls, strict=True)]

    def matches(self) -> list[Url]:
        """Return the files that match, sorted, by the rules of a local glob."""
        with self._store() as (system, path):
            start = path.rfind("/", 0, len(WILDCARD.split(path)[0])) + 1
            found = {entry["name"]: entry.get("size") for entry in _glob(system, path[:start], path[start:].split("/"))}
        return self._at(path, sorted(found.items()))

    def open(self, block_size: int = BLOCK_SIZE, *, seeks: bool = False, cached: bool = True) -> RemoteFile:
        """Open for reading. Without `cached`, a cache in the URL's chain is passed by."""
        with self._store() as (system, path):
            while not cached and _protocols(system) & _CACHES:
                system = system.fs
            if "http" not in _protocols(system):
                file = system.open(path, "rb", block_size=block_size)
                if getattr(file, "details", {}).get("type") == "directory":  # s3fs opens one as an empty file.
                    raise _is_a_folder(self.name)
                size = getattr(file, "size", None) or self.size
            elif (size := self.info()["size"]) == 0:
                file = io.BytesIO()
            elif size is not None and _takes_ranges(system, path, size):
                file = system.open(path, "rb", block_size=block_size, size=size)
            elif seeks:
                raise OSError(errno.ESPIPE, "The server does not give ranges of a file, so it can only be read whole")
            else:
                import aiohttp  # type: ignore[import-not-found, unused-ignore]

                # By default aiohttp ends a response after five minutes. Any size spares a request.
                timeout = aiohttp.ClientTimeout(total=None, sock_read=_PATIENCE)
                file = system.open(path, "rb", block_size=0, size=1, timeout=timeout)
                size = file.size = None
        if isinstance(file, io.BytesIO):  # All readers of a file in `memory://` may get one object, with one position.
            file = io.BytesIO(file.getvalue())
        return RemoteFile(file, system, self.name, size)

    def read_ranges(self, bounds: Sequence[int], numbers: Sequence[int]) -> list[bytes]:
        """As `OpenFile.read_ranges`. They are fetched side by side where the store can."""
        starts, ends = [bounds[number] for number in numbers], [bounds[number + 1] for number in numbers]
        with self._store() as (system, path):
            pieces: list[bytes] = system.cat_ranges([path] * len(starts), starts, ends)
            for done, piece in enumerate(pieces):
                if isinstance(piece, BaseException):
                    raise piece
                if len(piece) != ends[done] - starts[done]:
                    return pieces[:done]
        return pieces

    def make_folder(self) -> None:
        """Make the folder that the file is in. An object store needs none, and fsspec would create the bucket."""
        with self._store() as (system, path):
            if _speaks(system, _STORES_WITH_FOLDERS):
                system.makedirs(path.rpartition("/")[0], exist_ok=True)

    def upload(self, content: IO[bytes], hidden_name: str) -> None:
        """Replace the file. That takes no right but to write, and leaves nothing in an object store if it fails."""
        with self._store() as (system, path):
            # FTP and SFTP write in place. Renaming a file to its own name tells that it exists and may be renamed.
            staged = path
            if _protocols(system) & _STORES_THAT_RENAME:
                with suppress(Exception):
                    system.mv(path, path)
                    staged = f"{path.rpartition('/')[0]}/{hidden_name}"
            file = system.open(staged, "wb")
            try:
                while data := content.read(BLOCK_SIZE):
                    file.write(data)
                file.close()
                if staged != path:
                    system.mv(staged, path)
            except BaseException:
                with suppress(Exception):  # The error on its way says more.
                    file.closed = True  # Or the collector would close it, which commits what it has.
                with suppress(Exception):
                    if staged != path:
                        system.rm_file(staged)
                    elif system.async_impl:
                        file.discard()  # Aborts an upload in parts. For other stores it would delete the file.
                raise

    def _fsspec(self) -> Any:
        try:
            return importlib.import_module("fsspec.core")
        except ImportError as error:
            raise ImportError(f"{self.name} is a URL, which needs fsspec: pip install fsspec") from error

    def _locate(self) -> tuple[Any, str]:
        # For a chain, fsspec changes the dicts that it is given.
        options = {key: dict(value) if type(value) is dict else value for key, value in self.options.items()}
        system, path = self._fsspec().url_to_fs(self.name, **options)
        return system, path

    @contextmanager
    def _store(self) -> Iterator[tuple[Any, str]]:
        """Give the file system, with no listing that it remembers, and the path in it."""
        with _naming(self.name):
            system, path = self._locate()
            for layer in _layers(system):
                layer.invalidate_cache()
            yield system, path

    def _at(self, path: str, others: list[tuple[str, int | None]]) -> list[Url]:
        """Return the URLs of other paths, with their sizes. The host, the user and the rest of a chain stay."""
        links = self.name.split("::")
        tail = path.strip("/")
        for number, link in enumerate(links):
            if "://" in link and (link.rstrip("/") if tail else link).endswith(tail):
                before = "::".join([*links[:number], link.rstrip("/").removesuffix(tail) if tail else link])
                after = "::".join(["", *links[number + 1 :]])
                return [Url(before + other.lstrip("/") + after, self.options, size) for other, size in others]
        system = self._locate()[0]
        return [Url(system.unstrip_protocol(other), self.options, size) for other, size in others]


class RemoteFile(io.RawIOBase):
    """An open remote file, whose failures are an `OSError` with its name. `size` is None for a stream."""

    def __init__(self, file: Any, system: Any, name: str, size: int | None) -> None:
        self._file = file
        self._system = system  # That of an archive closes it when it is collected.
        self.name = name
        self.size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def read(self, size: int = -1) -> bytes:
        with _naming(self.name):
            data: bytes = self._file.read(size)
            if size and not data and self._file.tell() < (getattr(self._file, "size", None) or 0):
                raise OSError(errno.EIO, "The file has shrunk since it was opened")
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return int(self._file.tell())

    def close(self) -> None:
        super().close()
        self._file.close()


def _is_a_folder(url: str) -> OSError:
    return IsADirectoryError(errno.EISDIR, "Is a directory", url)


def _layers(system: Any) -> list[Any]:
    """Return a file system and those that it wraps."""
    inner = vars(system).get("fs")
    return [system, *(_layers(inner) if hasattr(inner, "invalidate_cache") else [])]


def _protocols(system: Any) -> set[str]:
    return {system.protocol} if isinstance(system.protocol, str) else set(system.protocol)


def _speaks(system: Any, protocols: set[str]) -> bool:
    return bool(_protocols(_layers(system)[-1]) & protocols)


def _takes_ranges(system: Any, path: str, size: int) -> bool:
    """Try one: servers leave out `Accept-Ranges` either way."""
    try:
        with system.open(path, "rb", cache_type="none", size=size) as file:
            file.seek(1)
            file.read(1)
    except ValueError:
        return False
    return True


def _list(system: Any, folder: str) -> dict[str, dict[str, Any]]:
    """Return a folder's entries by name, less its own marker and the links of a web page that lead elsewhere."""
    is_page = _speaks(system, {"http"})
    entries = system.ls(folder, detail=True)
    named = {entry["name"].strip("/").removeprefix(folder.strip("/")).strip("/"): entry for entry in entries}
    return {
        name: entry for name, entry in named.items() if name and "/" not in name and not (is_page and name[0] in "?#")
    }


def _glob(system: Any, folder: str, steps: list[str]) -> Iterator[dict[str, Any]]:
    try:
        entries = _list(system, folder)
    except FileNotFoundError:
        return
    step, *rest = steps
    while step == "**":  # No folder, or one and then any number.
        for name, entry in entries.items():
            if entry["type"] == "directory" and not name.startswith("."):
                yield from _glob(system, entry["name"], ["**", *rest])
        step, *rest = rest or ["*"]
    if step in entries and (rest or entries[step]["type"] != "directory"):  # What exists is taken literally.
        names = [step]
    else:
        names = [name for name in entries if fnmatch.fnmatchcase(name, step) and (name[0] != "." or step[0] == ".")]
    for entry in map(entries.__getitem__, names):
        if entry["type"] != "directory":
            yield from [] if rest else [entry]
        elif rest:
            yield from _glob(system, entry["name"], rest)


@contextmanager
def _naming(url: str) -> Iterator[None]:
    """Turn the errors of a store's own client into an `OSError` that names the URL."""
    try:
        yield
    except (ImportError, MemoryError, TypeError):
        raise
    except Exception as error:
        if getattr(error, "filename", None) == url:
            raise
        status = getattr(error, "status", None)
        if isinstance(status, int) and status >= 400:
            code, reason = _STATUSES.get(status, errno.EIO), f"HTTP status {status} ({getattr(error, 'message', '')})"
        elif isinstance(error, FileNotFoundError) or re.match(r"550 .*(?i:no such|not found|not exist)", str(error)):
            code, reason = errno.ENOENT, "No such file or directory"
        elif isinstance(error, OSError):
            code = error.errno or (errno.EACCES if isinstance(error, PermissionError) else errno.EIO)
            reason = error.strerror or str(error) or type(error).__name__
        elif isinstance(error, ValueError):  # An unknown protocol, or a bad option.
            raise
        else:
            code, reason = errno.EIO, f"{type(error).__name__}: {error}"
        raise OSError(code, reason, url) from error
