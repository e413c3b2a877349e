"""Records by number."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, SupportsIndex, TypeVar, overload

from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto._files import sources
from fastproto._files.ranges import OpenFile
from fastproto._files.remote import StorageOptions, Url
from fastproto._files.snapshots import Snapshot, snapshot_of
from fastproto._files.sources import Path
from fastproto.records._framing import FOOTER_SIZE, unframe
from fastproto.records._index import (
    IndexFile,
    IndexSource,
    bounds_of,
    index_file,
    paired,
    raise_fault,
    require_plain,
    scan,
)
from fastproto.records._reader import Options, decoder

_T = TypeVar("_T", covariant=True)
_M = TypeVar("_M", bound=Message)

_MOST_OPEN_FILES = 32
_MOST_THREADS = 8


class Dataset(Generic[_T]):
    """The records of uncompressed files, by number: messages of class `M`, or `bytes` without one.

    It is a map-style dataset for PyTorch and a source for Grain. Threads and forked processes can share it, and it
    can be pickled. Every read checks the record's checksums, and that its file has not changed.

    Args:
        source: A path, a folder, a glob, a URL or a list of them.
        M: The message class.
        format: `"tfrecord"` or `"delimited"`.
        index: An index file, a list of them in the order of the files, or a folder with `NAME.idx` for each file
            `NAME`. Without it, one scan finds the records.
        max_depth: As in `M.decode`.
        storage_options: Passed to fsspec for each URL.

    >>> from fastproto import records
    >>> records.write("words.tfrecord", [b"zero", b"one", b"two"])
    3
    >>> words = records.Dataset("words.tfrecord")
    >>> len(words), words[-1], words.__getitems__([1, 0])
    (3, b'two', [b'one', b'zero'])
    """

    __module__ = "fastproto.records"

    @overload
    def __init__(
        self: Dataset[bytes],
        source: Path | Iterable[Path],
        M: None = None,
        *,
        format: str = "tfrecord",
        index: IndexSource = None,
        max_depth: int | None = None,
        storage_options: StorageOptions = None,
    ) -> None: ...
    @overload
    def __init__(
        self: Dataset[_M],
        source: Path | Iterable[Path],
        M: type[_M],
        *,
        format: str = "tfrecord",
        index: IndexSource = None,
        max_depth: int | None = None,
        storage_options: StorageOptions = None,
    ) -> None: ...
    def __init__(
        self,
        source: Path | Iterable[Path],
        M: type[Message] | None = None,
        *,
        format: str = "tfrecord",
        index: IndexSource = None,
        max_depth: int | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        self._options = options = Options(format)
        self._type, self._max_depth = M, max_depth
        self._start_process()
        files = sources.stored(source, storage_options)
        self._is_remote = len(files) > 1 and all(isinstance(file, Url) and file.is_concurrent() for file in files)
        self._files = self._each(snapshot_of, files)
        self._each(functools.partial(require_plain, options=options), self._files)
        texts = [text for text in paired(files, index, storage_options) if text is not None]
        self._indexes = self._each(functools.partial(index_file, options=options), texts, self._files)
        self._bounds: list[array[int] | None] = self._each(IndexFile.bounds, self._indexes) or self._each(
            lambda data: bounds_of(scan(data, options)), self._files
        )
        self._firsts = list(itertools.accumulate((len(bounds or ()) - 1 for bounds in self._bounds), initial=0))

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, number: SupportsIndex) -> _T:
        item: _T = self._fetch([number])[0]
        return item

    def __getitems__(self, numbers: Iterable[SupportsIndex]) -> list[_T]:
        """Return these records, in this order, faster than one at a time. A `DataLoader` calls it for each batch."""
        # PyTorch prefers this method, which must not bypass a subclass that transforms each item.
        if type(self).__getitem__ is not Dataset.__getitem__ and type(self).__getitems__ is Dataset.__getitems__:
            return [self[number] for number in numbers]
        return self._fetch(numbers)

    def __iter__(self) -> Iterator[_T]:
        return (self[number] for number in range(len(self)))

    def __repr__(self) -> str:
        """Grain compares it with that in a checkpoint, so it tells the data and not the process."""
        names = [data.name for data in self._files]
        mark = zlib.crc32(ascii([names, self._firsts]).encode())
        kind = "bytes" if self._type is None else self._type.__fastproto__.full_name
        return f"<{type(self).__name__} of {len(self)} {kind} in {len(names)} files, {mark:08x}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("_open", "_decode")}
        return state | {"_bounds": [None] * len(self._indexes)} if self._indexes else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_process()

    def _start_process(self) -> None:
        self._decode = None if self._type is None else decoder(self._type, self._max_depth)
        self._open = functools.lru_cache(_MOST_OPEN_FILES)(OpenFile)

    def _each(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        """Do something for several files. Remote ones are waited for side by side."""
        if not self._is_remote:
            return list(map(function, *arguments))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_MOST_THREADS) as pool:
            return list(pool.map(function, *arguments))

    def _fetch(self, numbers: Iterable[SupportsIndex]) -> list[Any]:
        firsts = self._firsts
        length = firsts[-1]
        wanted = list(map(operator.index, numbers))
        if wanted and not 0 <= min(wanted) <= max(wanted) < length:
            if beyond := [number for number in wanted if not -length <= number < length]:
                raise IndexError(f"there is no record {beyond[0]} among {length}")
            wanted = [number % length for number in wanted]
        if len(firsts) == 2:
            return self._read(0, wanted) if wanted else []
        by_file: dict[int, list[int]] = {}
        files = [bisect.bisect_right(firsts, number) - 1 for number in wanted]
        for file, number in zip(files, wanted, strict=True):
            by_file.setdefault(file, []).append(number - firsts[file])
        found = dict(zip(by_file, map(iter, self._each(self._read, by_file, by_file.values())), strict=True))
        return [next(found[file]) for file in files]

    def _check(self, data: Snapshot, record: int, offset: int) -> None:
        try:
            data.check(record, offset)
        except BaseException:
            self._open.cache_clear()  # Another file may be open under its name, and the right one may be put back.
            raise

    def _read(self, file: int, records: list[int]) -> list[Any]:
        data, bounds = self._files[file], self._bounds[file]
        if bounds is None:
            bounds = self._bounds[file] = self._indexes[file].bounds()
        source: Any = self._open(data.file) if isinstance(data.file, str) else data.file
        try:
            payloads = unframe(source.read_ranges(bounds, records), self._options.delimited)
        finally:  # Afterwards, so that no change slips between the check and the read.
            self._check(data, records[0], bounds[records[0]])
        if (bad := len(payloads)) < len(records):
            raise_fault(data, self._options, records[bad], bounds[records[bad]], bounds if self._indexes else None)
        if self._decode is None:
            return payloads
        messages: list[Message] = []
        try:
            messages.extend(map(self._decode, payloads))
        except DecodeError as error:
            bad = len(messages)
            end = bounds[records[bad] + 1] - (0 if self._options.delimited else FOOTER_SIZE)
            error.file, error.record = data.name, records[bad]
            error.offset = end - len(payloads[bad]) + (error.offset or 0)
            raise
        return messages
