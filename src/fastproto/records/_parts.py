"""Dividing record files into parts, by bytes. A part has the records that start in its range."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
import os
from array import array
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from fastproto._files import sources
from fastproto._files.remote import StorageOptions
from fastproto._files.snapshots import size_of, snapshot_of
from fastproto._files.sources import File, Source, Stored, name_of
from fastproto._files.stream import GrowingStream, Stream
from fastproto.records._index import IndexFile, IndexSource, index_file, is_plain, paired, scan
from fastproto.records._reader import Options, Range, Reader


class Block(NamedTuple):
    """A range that is small to pickle: it names its index, and does not hold it."""

    part: Range
    index_file: IndexFile | None

    def loaded(self) -> Range:
        return self.part._replace(bounds=self.index_file and _remembered_bounds(self.index_file))


def readers(
    source: Source,
    options: Options,
    *,
    shard: tuple[int, int] | None = None,
    index: IndexSource = None,
    follow: bool = False,
    storage_options: StorageOptions = None,
) -> Generator[Reader, None, None]:
    """Check the arguments, and return a generator of readers. Each is open until the next is asked for."""
    files = sources.expand(source, storage_options)
    if follow:
        if shard is not None or index is not None:
            raise ValueError("a file that grows has no fixed parts: follow=True takes no shard and no index")
        if len(files) != 1 or not isinstance(files[0], str):
            raise ValueError("follow=True needs the path of one local file")
        if os.path.isfile(files[0]):  # A pipe waits by itself.
            return _follow(files[0], options)
    number, count = (0, 1) if shard is None else _checked(shard)
    if count == 1 and index is None:
        return open_parts(files, options)
    indexes = paired(files, index, storage_options)
    return open_parts(_shard(files, [size_of(file) for file in files], indexes, options, number, count), options)


def open_parts(parts: Iterable[File | Range], options: Options) -> Generator[Reader, None, None]:
    for part in parts:
        if isinstance(part, Range):
            with part.data.opened(part.record, part.offset) as file:
                yield Reader(Stream(file), part.data.name, options, part)
        else:
            with sources.opened(part) as file:
                yield Reader(Stream(file), name_of(part), options)


def blocks(
    files: Sequence[Stored], indexes: Sequence[Stored | None], options: Options, size: int | None
) -> Iterator[Stored | Block]:
    """Cut each plain file into parts of about `size` bytes, in one pass."""
    for file, index in zip(files, indexes, strict=True):
        is_whole = index is None and (size is None or size_of(file) <= size)
        if is_whole or not is_plain(data := snapshot_of(file), options):
            yield file
            continue
        known = None if index is None else index_file(index, data, options)
        ends = scan(data, options) if known is None else [memoryview(known.bounds())[1:]]
        count = max(1, -(-data.size // (size or max(data.size, 1))))
        places = _first_records(ends, (data.size * number // count for number in range(count)))
        starts = dict.fromkeys(place for place in places if place[1] < data.size or not data.size)
        stops = [offset for _, offset in starts][1:]
        for (record, offset), end in zip(starts, [*stops, data.size], strict=True):
            yield Block(Range(data, record, offset, end), known)


@functools.lru_cache(maxsize=1)
def _remembered_bounds(index: IndexFile) -> array[int]:
    """A worker is given the parts of a file one after another, and should not read its index for each."""
    return index.bounds()


def _checked(shard: tuple[int, int]) -> tuple[int, int]:
    try:
        number, count = map(operator.index, shard)
    except (TypeError, ValueError):
        raise TypeError(f"shard must be a pair of integers, (i, n), got {shard!r}") from None
    if not 0 <= number < count:
        raise ValueError(f"shard must be (i, n) with 0 <= i < n, got {shard!r}")
    return number, count


def _shard(
    files: list[File], sizes: list[int], indexes: Sequence[Stored | None], options: Options, number: int, count: int
) -> Iterator[File | Range]:
    """Yield what lies in this share of all the files' bytes. A compressed file goes, whole, where its middle lies."""
    total = sum(sizes)
    for file, size, index, base in zip(files, sizes, indexes, itertools.accumulate(sizes, initial=0), strict=False):
        start, end = max(total * number // count - base, 0), min(total * (number + 1) // count - base, size)
        if start >= end and (size or index is None):  # An index may tell that an empty file was cut.
            continue
        if index is None and end - start == size:
            yield file
            continue
        data = snapshot_of(file)._replace(size=size)  # A file of another size by now is refused.
        if not is_plain(data, options):
            yield from [file] if start <= size // 2 < end else []
        elif index is None:
            with closing(scan(data, options)) as ends:
                record, offset = next(_first_records(ends, [start]))
            yield Range(data, record, offset, end)
        else:
            bounds = index_file(index, data, options).bounds()
            record = bisect.bisect_left(bounds, min(start, size))
            yield Range(data, record, bounds[record], end, bounds)


def _first_records(ends: Iterable[memoryview], starts: Iterable[int]) -> Iterator[tuple[int, int]]:
    """For each of some rising offsets, yield the number and offset of the first record there or later, or the end."""
    chunks = iter(ends)
    bounds, before = memoryview(array("Q", [0])), 0
    for start in starts:
        while bounds[-1] < start:
            before += len(bounds)
            bounds = next(chunks)
        position = bisect.bisect_left(bounds, start)
        yield before + position, bounds[position]


def _follow(path: str, options: Options) -> Generator[Reader, None, None]:
    with sources.opened(sources.absolute(path)) as file:
        yield Reader(GrowingStream(file), path, options)
