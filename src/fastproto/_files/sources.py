"""From what a caller names to open files: paths, folders, globs, URLs and file objects."""

from __future__ import annotations

import errno
import glob
import io
import os
import re
import stat
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import PurePath
from typing import Any, Protocol, TypeAlias, TypeVar

from fastproto._files.remote import WILDCARD, StorageOptions, Url


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


Path: TypeAlias = "str | os.PathLike[str]"
Source: TypeAlias = "Path | Readable | Iterable[Path | Readable]"
Stored: TypeAlias = "str | Url"  # A `str` here is never a pattern; from `one` and `expand` it is a local path.
File: TypeAlias = "Stored | Readable"

_F = TypeVar("_F", bound=File)

INDEX_SUFFIX = ".idx"
_INDEX_HEAD = 64  # bytes

_INDEX_START = re.compile(rb"0[ \t]+\d+\s|\Z")  # The first record is at offset 0, if there is one.
_URL = re.compile(r"[A-Za-z][\w+.-]+(://|::.*://)")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def require_binary(file: object) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError("expected a binary file: open it with 'b' in its mode, or pass its .buffer")


def one(path: Path | Url, storage_options: StorageOptions = None) -> Stored:
    """Return the file or folder with just this name. It need not exist."""
    if isinstance(path, Url):
        return path
    name = os.fsdecode(path)
    if not is_url(name):
        return name
    url = Url(name, storage_options)
    return url.local_path() or url


def expand(source: Source, storage_options: StorageOptions = None) -> list[File]:
    """Return the files that `source` names, in order. Those named by path exist."""
    if isinstance(source, str | os.PathLike | Url):
        file = one(source, storage_options)
        return list(_expand_url(file) if isinstance(file, Url) else _expand_path(file))
    if hasattr(source, "read"):
        require_binary(source)
        return [source]  # type: ignore[list-item]
    if isinstance(source, bytes | bytearray | memoryview):
        raise TypeError("the source is bytes: pass io.BytesIO(data) to read from memory")
    if not isinstance(source, Iterable):
        raise TypeError(f"expected a path, a glob, a URL, a binary file or a list of them, got {type(source).__name__}")
    return [file for part in source for file in expand(part, storage_options)]


def stored(source: Source, storage_options: StorageOptions = None) -> list[Stored]:
    """Return the files that `source` names, for other processes too, which have working folders of their own."""
    files = expand(source, storage_options)
    names = [file if isinstance(file, Url) else absolute(file) for file in files if isinstance(file, str | Url)]
    if len(names) < len(files):
        raise TypeError("workers cannot share an open file: pass paths, folders, globs or URLs")
    return names


def absolute(path: str) -> str:
    """Unlike `os.path.abspath`, keep "..": after a symbolic link it leads elsewhere than it seems to."""
    return str(PurePath(path if os.path.isabs(path) else os.path.join(os.getcwd(), path)))


def is_folder(file: Stored) -> bool:
    try:
        return file.is_folder() if isinstance(file, Url) else os.path.isdir(file)
    except FileNotFoundError:
        return False


def name_of(file: File) -> str:
    name = file if isinstance(file, str) else getattr(file, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "<stream>"


def opened(file: File, *, cached: bool = True) -> AbstractContextManager[Any]:
    """Open a stored file for the length of a block; a file object is the caller's to close.

    What is read in order to be written back must not be `cached` by a URL's chain.
    """
    if isinstance(file, str) and isinstance(file := one(file), str):
        return open(file, "rb", buffering=0)
    return closing(file.open(cached=cached)) if isinstance(file, Url) else nullcontext(file)


def _is_data(name: str) -> bool:
    """Tell a folder's records from its indexes, temporary files and markers such as `_SUCCESS`."""
    return not name.startswith((".", "_")) and not name.endswith(INDEX_SUFFIX)


def less_indexes(matches: list[_F]) -> list[_F]:
    """Leave out the indexes that a glob matches beside other files. A record file may have their suffix too."""
    named = {file for file in matches if str(file).partition("::")[0].endswith(INDEX_SUFFIX)}
    if len(named) in (0, len(matches)):
        return matches
    return [file for file in matches if not (file in named and _starts_as_index(file))]


def _starts_as_index(file: File) -> bool:
    with closing(file.open(_INDEX_HEAD)) if isinstance(file, Url) else opened(file) as binary:
        return _INDEX_START.match(binary.read(_INDEX_HEAD)) is not None


def _some(files: list[Any], name: str, *, is_folder: bool) -> list[Any]:
    if not files:
        reason = "The folder has no files of its own" if is_folder else "No file matches"
        raise FileNotFoundError(errno.ENOENT, reason, name)
    return files


def _expand_path(name: str) -> list[str]:
    if not WILDCARD.search(name) or os.path.exists(name):
        if not stat.S_ISDIR(os.stat(name).st_mode):
            return [name]
        with os.scandir(name) as entries:
            files = sorted(entry.path for entry in entries if _is_data(entry.name) and not entry.is_dir())
        return _some(files, name, is_folder=True)
    # What exists is taken literally, so that the brackets in "run[1]/*.tfrecord" are not a pattern.
    path = PurePath(name)
    folder = next((parent for parent in path.parents if os.path.isdir(parent)), None)
    pattern = name
    if folder is not None and WILDCARD.search(str(folder)):
        pattern = os.path.join(glob.escape(str(folder)), path.relative_to(folder))
    matches = sorted({match for match in glob.iglob(pattern, recursive=True) if not os.path.isdir(match)})
    return _some(less_indexes(matches), name, is_folder=False)


def _expand_url(url: Url) -> list[Url]:
    try:
        is_listed = url.is_folder()
    except (FileNotFoundError, PermissionError):  # S3 says the second to those who may list only a prefix.
        if not WILDCARD.search(url.path()):
            raise
        return _some(less_indexes(url.matches()), url.name, is_folder=False)
    return (
        _some([file for name, file in url.children() if _is_data(name)], url.name, is_folder=True)
        if is_listed
        else [url]
    )
