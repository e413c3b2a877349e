"""Record files as Dask collections, a partition for each file. Needs the `dask` extra.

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
from fastproto.records import _reader

try:
    _dask: Any = importlib.import_module("dask")
    _bag: Any = importlib.import_module("dask.bag")
except ImportError as _error:
    raise ImportError("fastproto.dask needs Dask: pip install 'dask[bag,dataframe]'") from _error

if TYPE_CHECKING:
    from fastproto._codec import Message
    from fastproto._files.sources import Path
    from fastproto.batch import Fixed, Ragged
    from fastproto.dask._frames import FrameReader

__all__ = ["read_columns", "read_records", "write_records"]


def read_records(
    source: Path | Iterable[Path],
    M: type[Message] | None = None,
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int | None = None,
) -> Any:
    """Return a `dask.bag.Bag` of messages, or of payloads without `M`.

    `source` is a path, a glob, a URL or a list of them. The options are those of `fastproto.records.read`.

    >>> from fastproto import records
    >>> records.write("a.tfrecord", [b"one", b"two"])
    2
    >>> read_records("a.tfrecord").compute(scheduler="threads")
    [b'one', b'two']
    """
    options: dict[str, Any] = {"format": format, "compression": compression, "max_length": max_length}
    _records.read([], M, max_depth=max_depth, **options)  # Bad arguments are refused here, not on a worker.
    files = _bag.from_sequence(_files(source), partition_size=1)
    return files.map_partitions(_read_files, _fresh_token(), M=M, max_depth=max_depth, **options)


def read_columns(
    source: Path | Iterable[Path],
    M: type[Message],
    fields: Iterable[str] | Mapping[str, Fixed | Ragged],
    *,
    format: str = "tfrecord",
    compression: str | None = None,
    max_length: int | None = None,
    max_depth: int = 100,
) -> Any:
    """Return a `dask.dataframe.DataFrame` with a row for each record, and no message objects made.

    `fields` are dotted paths, as in `fastproto.batch.to_columns`. For `tensorflow.Example` they can be
    features instead, as in `parse_examples`. Numbers that are always present get NumPy's dtypes; the
    rest get Arrow's, with nulls for what is absent.

    >>> from fastproto import records
    >>> from fastproto.schemas.tensorflow import Event
    >>> records.write("log.tfrecord", [Event(step=5), Event(step=7)])
    2
    >>> read_columns("log.tfrecord", Event, ["step"])["step"].compute().tolist()
    [5, 7]
    """
    dataframe = importlib.import_module("dask.dataframe")
    from fastproto.dask._frames import FrameReader

    _reader.decoder(M, max_depth)
    reader = FrameReader(M, fields, _reader.Options(format, compression, max_length), max_depth)
    return dataframe.from_map(
        _read_frame, _files(source), args=[reader, _fresh_token()], meta=reader.empty(), label="read-columns"
    )


def write_records(
    bag: Any, target: Path, *, format: str = "tfrecord", compression: str | None = None, compute: bool = True
) -> list[Any]:
    """Write each partition of a bag of messages or payloads to a file, and return the paths.

    The last `*` in `target` stands for the partition's number, of five digits or more. Without one,
    `target` is a folder, for files named `part-00000.tfrecord` and so on. Folders are made as needed.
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
    pattern = _absolute(os.fsdecode(target))
    if "*" not in pattern:
        suffix = {"gzip": ".gz", "zlib": ".zlib"}.get(compression or "", "")
        if compression is None and _suffixes.compression_by_name(pattern) != "none":
            raise ValueError(f"{target} would be a folder: put a * in the name, for the partition's number")
        pattern = f"{pattern.rstrip('/')}{'/' if _sources.is_url(pattern) else os.sep}part-*.{format}{suffix}"
    before, _, after = pattern.rpartition("*")
    digits = max(5, len(str(bag.npartitions - 1)))
    write = _dask.delayed(_write_file, pure=False)
    paths = [
        write(partition, f"{before}{number:0{digits}}{after}", format, compression)
        for number, partition in enumerate(bag.to_delayed())
    ]
    return list(_dask.compute(*paths)) if compute else paths


def _absolute(name: str) -> str:
    """Workers have working folders of their own."""
    return name if _sources.is_url(name) else os.path.abspath(name)


def _files(source: Path | Iterable[Path]) -> list[str]:
    files = _sources.expand(source)
    names = [_absolute(file) for file in files if isinstance(file, str)]
    if len(names) < len(files):
        raise TypeError("workers cannot share an open file: pass paths, globs or URLs")
    if not names:
        raise ValueError("the list of files is empty")
    return names


def _write_file(partition: Iterable[Any], path: str, format: str, compression: str | None) -> str:
    if _sources.is_url(path):
        system, inner = _sources.file_system(path)
        system.makedirs(inner.rpartition("/")[0], exist_ok=True)
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    _records.write(path, partition, format=format, compression=compression)
    return path


def _fresh_token() -> str:
    """Dask takes equal arguments for equal results, but a file can be rewritten under its name."""
    return os.urandom(16).hex()


def _read_files(files: list[str], _token: str, **options: Any) -> list[Any]:
    # Not a generator: Dask would share one between two uses of the bag, and each would get half the records.
    return list(_records.read(files, **options))


def _read_frame(file: str, reader: FrameReader, _token: str) -> Any:
    return reader.read(file)
