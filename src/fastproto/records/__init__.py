"""Files of many messages: TFRecord and length-delimited, plain or compressed.

>>> from fastproto import records
>>> from fastproto.schemas.tensorflow import NodeDef
>>> records.write("nodes.tfrecord.gz", [NodeDef(name="a"), NodeDef(name="b")])
2
>>> [node.name for node in records.read("nodes.tfrecord.gz", NodeDef)]
['a', 'b']
"""

from __future__ import annotations

import operator
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from fastproto._files.stream import TruncatedError
from fastproto.records import _parts, _reader
from fastproto.records._dataset import Dataset
from fastproto.records._writer import Writer

if TYPE_CHECKING:
    from fastproto._codec import Message
    from fastproto._files.remote import StorageOptions
    from fastproto._files.sources import Source
    from fastproto._files.targets import Destination
    from fastproto.records._index import IndexSource
    from fastproto.records._writer import Record

__all__ = ["Dataset", "TruncatedError", "Writer", "read", "read_batches", "write"]

_M = TypeVar("_M", bound="Message")


@overload
def read(
    source: Source,
    M: None = None,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int | None = None,
    shard: tuple[int, int] | None = None,
    index: IndexSource = None,
    follow: bool = False,
    storage_options: StorageOptions = None,
) -> Generator[bytes, None, None]: ...
@overload
def read(
    source: Source,
    M: type[_M],
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int | None = None,
    shard: tuple[int, int] | None = None,
    index: IndexSource = None,
    follow: bool = False,
    storage_options: StorageOptions = None,
) -> Generator[_M, None, None]: ...
def read(
    source: Source,
    M: type[Message] | None = None,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int | None = None,
    shard: tuple[int, int] | None = None,
    index: IndexSource = None,
    follow: bool = False,
    storage_options: StorageOptions = None,
) -> Generator[Any, None, None]:
    """Yield each record as a message of class `M`, or as `bytes` without one.

    Args:
        source: A path, a folder, a glob, a URL, a binary file object, or a list of them.
        M: The message class.
        format: `"tfrecord"` or `"delimited"`.
        compression: `"gzip"`, `"zlib"` or `"none"`. By default the content decides.
        max_length: The longest record to accept: by default 2 GiB, or 256 MiB in a compressed file.
        max_depth: As in `M.decode`.
        shard: `(i, n)` reads only part `i` of `n`. In order, the parts are the whole.
        index: Index files, as for `Dataset`, which spare a shard the search for its first record.
        follow: Wait for one local file to grow, as `tail -f` does.
        storage_options: Passed to fsspec for each URL.

    Raises:
        DecodeError: After every good record before a fault, with its `file`, `record` and `offset`.
            If the file ends inside a record, it is a `TruncatedError`.
        FileNotFoundError: At once, if a path does not exist or a glob matches nothing.

    >>> write("words.bin", [b"one", b"two"], format="delimited")
    2
    >>> list(read("words.bin", format="delimited"))
    [b'one', b'two']
    """
    options = _reader.Options(format, compression, max_length)
    decode = None if M is None else _reader.decoder(M, max_depth)
    readers = _parts.readers(source, options, shard=shard, index=index, follow=follow, storage_options=storage_options)
    return _reader.items(readers, decode)


def read_batches(
    source: Source,
    size: int,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    shard: tuple[int, int] | None = None,
    index: IndexSource = None,
    storage_options: StorageOptions = None,
) -> Generator[list[bytes], None, None]:
    """Yield lists of `size` payloads, for `fastproto.batch`. The other arguments are those of `read`.

    Batches run on from one file into the next. Only the last, or the last before a fault, is shorter.

    >>> write("letters.tfrecord", [b"a", b"b", b"c"])
    3
    >>> list(read_batches("letters.tfrecord", 2))
    [[b'a', b'b'], [b'c']]
    """
    if operator.index(size) < 1:
        raise ValueError(f"size must be at least 1, got {size}")
    options = _reader.Options(format, compression, max_length)
    readers = _parts.readers(source, options, shard=shard, index=index, storage_options=storage_options)
    return _reader.batches(readers, operator.index(size))


def write(
    target: Destination,
    messages: Iterable[Record],
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    append: bool = False,
    storage_options: StorageOptions = None,
) -> int:
    """Write messages or payloads as a record file, and return how many. The options are those of `Writer`.

    If anything fails, a file named by path stays as it was.

    >>> write("numbers.tfrecord.gz", (str(n).encode() for n in range(1000)))
    1000
    """
    with Writer(
        target, format=format, compression=compression, append=append, storage_options=storage_options
    ) as writer:
        return writer.write_all(messages)
