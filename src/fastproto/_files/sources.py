"""From what a caller names to streams of bytes: paths, globs, URLs and file objects."""

from __future__ import annotations

import errno
import glob
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Protocol, TypeAlias


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


Path: TypeAlias = "str | os.PathLike[str]"
Source: TypeAlias = "Path | Readable | Iterable[Path | Readable]"
File: TypeAlias = "str | Readable"  # One file: a name here is never a pattern.

_URL = re.compile(r"[A-Za-z][\w+.-]+(://|::.*://)")
_WILDCARD = re.compile(r"[*?[]")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def file_system(url: str) -> tuple[Any, str]:
    """Return the fsspec file system of a URL, and the path in it."""
    try:
        from fsspec.core import url_to_fs  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError as error:
        raise ImportError(f"{url} is a URL, which needs fsspec: pip install fsspec") from error
    system, path = url_to_fs(url)
    return system, path


def require_binary(file: object) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError("records are binary: open the file with 'b' in its mode, or pass its .buffer")


def expand(source: Source) -> list[File]:
    """Return the files that `source` names, in order. Those named by path exist."""
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        return list(_expand_url(name) if is_url(name) else _expand_path(name))
    if hasattr(source, "read"):
        require_binary(source)
        return [source]  # type: ignore[list-item]
    if isinstance(source, bytes | bytearray | memoryview):
        raise TypeError("the source is bytes: pass io.BytesIO(data) to read records from memory")
    if not isinstance(source, Iterable):
        raise TypeError(f"expected a path, a glob, a URL, a binary file or a list of them, got {type(source).__name__}")
    return [file for part in source for file in expand(part)]


def _no_match(pattern: str) -> FileNotFoundError:
    reason = "No file matches" if _WILDCARD.search(pattern) else os.strerror(errno.ENOENT)
    return FileNotFoundError(errno.ENOENT, reason, pattern)


def _expand_path(name: str) -> list[str]:
    if not _WILDCARD.search(name):
        os.stat(name)
        return [name]
    if os.path.exists(name):
        return [name]
    # What exists is taken literally, so that the brackets in "run[1]/*.tfrecord" are not a pattern.
    path = PurePath(name)
    folder = next((parent for parent in path.parents if os.path.isdir(parent)), None)
    pattern = name
    if folder is not None and _WILDCARD.search(str(folder)):
        pattern = os.path.join(glob.escape(str(folder)), path.relative_to(folder))
    matches = sorted({match for match in glob.iglob(pattern, recursive=True) if not os.path.isdir(match)})
    if not matches:
        raise _no_match(name)
    return matches


def _expand_url(url: str) -> list[str]:
    system, path = file_system(url)
    if system.exists(path):
        return [url]
    found = system.glob(path, detail=True) if _WILDCARD.search(path) else {}
    matches = sorted(match for match, details in found.items() if details["type"] != "directory")
    if not matches:
        raise _no_match(url)
    # Only the path changes: the host, the user and the rest of a chained URL must stay.
    first, separator, rest = url.partition("::")
    if first.endswith(tail := path.lstrip("/")):
        return [first.removesuffix(tail) + match.lstrip("/") + separator + rest for match in matches]
    return [system.unstrip_protocol(match) + separator + rest for match in matches]


def name_of(file: File) -> str:
    name = file if isinstance(file, str) else getattr(file, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "<stream>"


@contextmanager
def opened(file: File) -> Iterator[Any]:
    """Open a name for the length of the block; a file object is the caller's to close."""
    if not isinstance(file, str):
        yield file
    elif is_url(file):
        system, path = file_system(file)
        with system.open(path, "rb") as remote:
            yield remote
    else:
        with open(file, "rb", buffering=0) as local:
            yield local
