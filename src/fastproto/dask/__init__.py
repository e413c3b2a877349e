"""Record files as Dask collections. Needs the `dask` extra.

>>> import dask.bag
>>> from fastproto.schemas.tensorflow import Event
>>> events = dask.bag.from_sequence([Event(step=1), Event(step=2)], npartitions=2)
>>> with dask.config.set(scheduler="threads"):
...     paths = write_records(events, "events/*.tfrecord")
...     read_records("events/*.tfrecord", Event).map(lambda event: event.step).sum().compute()
3
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from fastproto import records as _records
from fastproto._files import compression as _compression
from fastproto._files import sources as _sources
from fastproto._files import suffixes as _suffixes
from fastproto._files import targets as _targets
from fastproto._files.remote import Url as _Url
from fastproto._suggest import did_you_mean as _did_you_mean
from fastproto.dask import _partitions
from fastproto.records import _reader

try:
    _dask: Any = importlib.import_module("dask")
    _bag: Any = importlib.import_module("dask.bag")
except ImportError as _error:
    raise ImportError("fastproto.dask needs Dask: pip install 'fastproto-codec[dask]'") from _error

if TYPE_CHECKING:
    from fastproto._codec import Message
    from fastproto._files.remote import StorageOptions
    from fastproto._files.sources import Path
    from fastproto.batch import Fixed, Ragged
    from fastproto.records._index import IndexSource

__all__ = ["read_columns", "read_records", "read_table", "write_records"]


def read_records(
    source: Path | Iterable[Path],
    M: type[Message] | None = None,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int | None = None,
    blocksize: int | str | None = None,
    index: IndexSource = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Return a `dask.bag.Bag` of messages, or of payloads without `M`.

    `source` is a path, a folder, a glob, a URL or a list of them. Each file is one partition, unless `blocksize`
    (bytes, or a string such as `"64MB"`) splits the uncompressed ones. The other options are those of
    `fastproto.records.read`.

    >>> from fastproto import records
    >>> records.write("a.tfrecord", [b"one", b"two"])
    2
    >>> read_records("a.tfrecord").compute(scheduler="threads")
    [b'one', b'two']
    """
    if M is not None:
        _reader.decoder(M, max_depth)  # Bad arguments are refused here, not on a worker.
    options = _reader.Options(format, compression, max_length)
    partitions = _partitions.plan(source, options, blocksize, index, storage_options)
    return _bag.from_sequence(partitions, partition_size=1).map_partitions(_read_records, M=M, max_depth=max_depth)


def read_columns(
    source: Path | Iterable[Path],
    M: type[Message],
    fields: Iterable[str] | Mapping[str, Fixed | Ragged],
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int = 100,
    blocksize: int | str | None = None,
    index: IndexSource = None,
    storage_options: StorageOptions = None,
) -> Any:
    """Return a `dask.dataframe.DataFrame` with a row for each record, and no message objects made.

    `fields` are dotted paths, as in `fastproto.batch.to_columns`. For `tensorflow.Example` they can be
    features instead, as in `parse_examples`. Numbers that are always present get NumPy's dtypes; the
    rest get Arrow's, with nulls for what is absent. Only the columns that a query uses are parsed. The other
    options are those of `read_records`.

    >>> from fastproto import records
    >>> from fastproto.schemas.tensorflow import Event
    >>> records.write("log.tfrecord", [Event(step=5), Event(step=7)])
    2
    >>> read_columns("log.tfrecord", Event, ["step"])["step"].compute().tolist()
    [5, 7]
    """
    from fastproto.dask import _frames

    _reader.decoder(M, max_depth)
    parser = _frames.Features(M, fields) if isinstance(fields, Mapping) else _frames.Fields(M, fields, max_depth)
    options = _reader.Options(format, compression, max_length, _frames.CHUNK_SIZE)
    return _frames.dataframe(
        parser, _partitions.plan(source, options, blocksize, index, storage_options), "read-columns"
    )


def read_table(
    source: Path | Iterable[Path],
    M: type[Message],
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int = 100,
    blocksize: int | str | None = None,
    index: IndexSource = None,
    storage_options: StorageOptions = None,
    **shape: Any,
) -> Any:
    """Return a `dask.dataframe.DataFrame` of whole messages, with a column for each field.

    The columns and the `shape` options are those of `fastproto.arrow.decode`, but a column of an enum holds strings.
    Only the columns that a query uses are parsed. The other options are those of `read_records`.

    >>> from fastproto import records
    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> records.write("nodes.tfrecord", [NodeDef(name="a"), NodeDef(name="b", input=["a"])])
    2
    >>> read_table("nodes.tfrecord", NodeDef)["input"].compute().tolist()
    [[], ['a']]
    """
    from fastproto.dask import _frames

    for name in shape:
        if name not in _frames.SHAPE_OPTIONS:
            known = [*_frames.SHAPE_OPTIONS, *(read_table.__kwdefaults__ or ())]
            raise TypeError(f"read_table() has no option {name!r}{_did_you_mean(name, known)}")
    _reader.decoder(M, max_depth)
    parser = _frames.Messages(M, shape, max_depth)
    options = _reader.Options(format, compression, max_length, _frames.CHUNK_SIZE)
    return _frames.dataframe(parser, _partitions.plan(source, options, blocksize, index, storage_options), "read-table")


def write_records(
    bag: Any,
    target: Path,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    compute: bool = True,
    storage_options: StorageOptions = None,
) -> list[Any]:
    """Write each partition of a bag of messages or payloads to a file, and return the paths.

    The last `*` in `target` stands for the partition's number, of five digits or more. Without one,
    `target` is a folder, for files named `part-00000.tfrecord` and so on. Folders are made as needed, buckets never.
    With `compute=False` the result is a delayed path for each file.

    >>> import dask.bag
    >>> with dask.config.set(scheduler="threads"):
    ...     paths = write_records(dask.bag.from_sequence([b"a", b"b"], npartitions=2), "out/part-*.tfrecord.gz")
    >>> [os.path.basename(path) for path in paths]
    ['part-00000.tfrecord.gz', 'part-00001.tfrecord.gz']
    """
    if not isinstance(bag, _bag.Bag):
        raise TypeError(f"expected a dask.bag.Bag of messages or payloads, got {type(bag).__name__}")
    _reader.is_delimited(format)
    compression = _compression.checked(compression)
    place = _sources.one(target, storage_options)
    pattern = place.name if isinstance(place, _Url) else _sources.absolute(place)  # Workers may work elsewhere.
    if "*" not in str(place):
        suffix = {"gzip": ".gz", "zlib": ".zlib"}.get(compression or "", "")
        if compression is None and _suffixes.compression_by_name(pattern) != "none":
            raise ValueError(f"{target} would be a folder: put a * in the name, for the partition's number")
        pattern = f"{pattern.rstrip('/')}{'/' if isinstance(place, _Url) else os.sep}part-*.{format}{suffix}"
    before, _, after = pattern.rpartition("*")
    digits = max(5, len(str(bag.npartitions - 1)))
    write = _dask.delayed(_write_file, pure=False)
    paths = [
        write(partition, f"{before}{number:0{digits}}{after}", format, compression, storage_options)
        for number, partition in enumerate(bag.to_delayed())
    ]
    return list(_dask.compute(*paths)) if compute else paths


def _write_file(
    partition: Iterable[Any], path: str, format: str, compression: str | None, storage_options: StorageOptions
) -> str:
    _targets.make_folder(_sources.one(path, storage_options))
    _records.write(path, partition, format=format, compression=compression, storage_options=storage_options)
    return path


def _read_records(partitions: list[_partitions.Partition], M: type[Message] | None, max_depth: int | None) -> list[Any]:
    (partition,) = partitions
    # Not a generator: Dask would share one between two uses of the bag, and each would get half the records.
    return list(_reader.items(partition.readers(), None if M is None else _reader.decoder(M, max_depth)))
