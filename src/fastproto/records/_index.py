"""Where the records of a plain file lie: by following their lengths, or from an index file.

The *bounds* of a file are the offset of each record and then the file's size. Nothing searches for a good
checksum, because a payload may itself hold records.
"""

from __future__ import annotations

import io
import os
import re
from array import array
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import NamedTuple, NoReturn, TypeAlias

from fastproto._errors import DecodeError
from fastproto._files import sources
from fastproto._files.remote import StorageOptions, Url
from fastproto._files.snapshots import Snapshot, snapshot_of
from fastproto._files.sources import INDEX_SUFFIX, File, Path, Stored
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._files.targets import Destination, open_target
from fastproto.records._entries import parse_entries, print_entries
from fastproto.records._faults import looks_like
from fastproto.records._framing import FOOTER_SIZE, HEADER_SIZE, ends_of, starts_tfrecord
from fastproto.records._reader import Options, Range, Reader

IndexSource: TypeAlias = "Path | Iterable[Path] | None"

_PAGE_SIZE = 1 << 12
_LONG_RECORD = 1 << 14  # From here on, a read for each header costs less than reading everything.
_ENTRY = re.compile(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s*")


def is_plain(data: Snapshot, options: Options, *, seeks: bool = False) -> bool:
    with data.opened(block_size=_PAGE_SIZE, seeks=seeks) as file:
        return options.compression_of(Stream(file)) == "none"


def require_plain(data: Snapshot, options: Options) -> None:
    if not is_plain(data, options, seeks=True):
        raise ValueError(
            f"{data.name} is compressed, so it cannot be entered in the middle:"
            " make a plain copy with `fastproto convert`"
        )


def raise_fault(
    data: Snapshot, options: Options, record: int, offset: int, bounds: array[int] | None = None
) -> NoReturn:
    """Read a record that has failed a quicker check, for the reader to say what is wrong with it."""
    with data.opened(record, offset, _PAGE_SIZE) as file:
        for _ in Reader(Stream(file), data.name, options, Range(data, record, offset, offset + 1, bounds)).chunks():
            pass
    raise DecodeError("the record differs from one read to the next", file=data.name, record=record, offset=offset)


def scan(data: Snapshot, options: Options) -> Generator[memoryview, None, None]:
    """Yield the records' ends, some at a time. Only the lengths are checked."""
    record = offset = 0
    size = CHUNK_SIZE
    with data.opened() as file:
        while offset < data.size:
            block = file.read(size)
            if options.delimited and not offset and starts_tfrecord(block[:HEADER_SIZE]):
                break
            ends = memoryview(ends_of(block, options.delimited, offset, data.size)).cast("Q")
            if not ends:
                break
            yield ends
            file.seek(ends[-1] - offset - len(block), os.SEEK_CUR)
            size = _PAGE_SIZE if ends[-1] - offset > len(ends) * _LONG_RECORD else CHUNK_SIZE
            record += len(ends)
            offset = ends[-1]
    if offset < data.size:
        raise_fault(data, options, record, offset)


def bounds_of(ends: Iterable[memoryview]) -> array[int]:
    bounds = array("Q", [0])
    for some in ends:
        bounds.frombytes(some.cast("B"))
    return bounds


class IndexFile(NamedTuple):
    """An index, and the file that it is for."""

    text: Snapshot
    data: Snapshot
    delimited: bool

    def bounds(self) -> array[int]:
        """Read the index, whose entries must tile the file."""
        return bounds_of(self._ends())

    def _ends(self) -> Iterator[memoryview]:
        from fastproto import _encoding

        record = offset = line = 0
        least = 1 if self.delimited else HEADER_SIZE + FOOTER_SIZE
        with self.text.opened(seeks=False) as file:
            stream = Stream(file)
            head = stream.peek(512)
            lines = _encoding.reader(io.BufferedReader(stream), head)
            try:
                while text := lines.read(CHUNK_SIZE) + lines.readline(CHUNK_SIZE):
                    text = text if line else text.removeprefix(_encoding.MARK)
                    found, used = parse_entries(text.encode("ascii", "replace"), offset, self.data.size, least)
                    yield (ends := memoryview(found).cast("Q"))
                    record += len(ends)
                    offset = ends[-1] if ends else offset
                    line += text.count("\n", 0, used)
                    if used < len(text):
                        what = self._explain(text[used:].partition("\n")[0], offset, b"" if record else head)
                        raise self._fault(f"{what}, in line {line + 1}", record, offset)
            except UnicodeError as error:
                raise self._fault(f"is not text{self._guess(head) or f' ({error})'}", record, offset) from None
        if offset != self.data.size:
            raise self._fault(f"ends before the file of {self.data.size} bytes does", record, offset)

    def _explain(self, line: str, offset: int, head: bytes) -> str:
        if not (entry := _ENTRY.fullmatch(line)):
            return f"has {line[:40]!a} in place of an offset and a size{self._guess(head)}"
        if int(entry[1]) != offset:
            return f"does not tile the file: it puts the record at byte {entry[1]}"
        return f"does not fit the file of {self.data.size} bytes: it gives the record a size of {entry[2]}"

    def _guess(self, head: bytes) -> str:
        guess = looks_like(head, "index", self.text.name)
        return "" if guess in (None, "text") else f" (it looks like {guess})"

    def _fault(self, what: str, record: int, offset: int) -> DecodeError:
        return DecodeError(f"the index {self.text.name} {what}", file=self.data.name, record=record, offset=offset)


def index_file(index: Stored, data: Snapshot, options: Options) -> IndexFile:
    return IndexFile(snapshot_of(index), data, options.delimited)


def index_name(file: File) -> str:
    """Return what the index of `file` is called in a folder of indexes."""
    return os.path.basename(file.path() if isinstance(file, Url) else sources.name_of(file)) + INDEX_SUFFIX


def paired(files: Sequence[File], index: IndexSource, storage_options: StorageOptions) -> Sequence[Stored | None]:
    """Return the index of each file."""
    if index is None:
        return [None] * len(files)
    if isinstance(index, str | os.PathLike) and sources.is_folder(folder := sources.one(index, storage_options)):
        names = [index_name(file) for file in files]
        counts = Counter(name for name, _ in set(zip(names, map(sources.name_of, files), strict=True)))
        if twins := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"several files would have the index {twins[0]}: pass a list of index files")
        return [
            folder.child(name) if isinstance(folder, Url) else sources.absolute(os.path.join(folder, name))
            for name in names
        ]
    indexes = sources.stored(index, storage_options)
    if len(indexes) != len(files):
        raise ValueError(f"there must be an index for each file, got {len(indexes)} for {len(files)}")
    return indexes


def write_index(
    file: File, target: Destination | Url, *, format: str = "tfrecord", storage_options: StorageOptions = None
) -> int:
    """Write the index of one plain file, and return the number of its records."""
    options = Options(format)
    data = snapshot_of(file)
    require_plain(data, options)
    count = offset = 0
    with open_target(target, storage_options=storage_options) as output:
        for ends in scan(data, options):
            output.write(print_entries(offset, ends.tobytes()))
            count += len(ends)
            offset = ends[-1]
    return count
