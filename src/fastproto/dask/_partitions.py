"""Which records each task reads."""

from __future__ import annotations

import os
from collections.abc import Generator

from fastproto._files import sources
from fastproto._files.remote import StorageOptions
from fastproto.records._index import IndexSource, paired
from fastproto.records._parts import Block, blocks, open_parts
from fastproto.records._reader import Options, Reader


class Partition:
    """A file or a range of one. It is no tuple, because Dask would look inside for tasks."""

    def __init__(self, part: sources.Stored | Block, options: Options) -> None:
        self._part = part
        self._options = options
        # Dask takes equal arguments for equal results, but a file can be rewritten under its name.
        self._token = os.urandom(16).hex()

    def __dask_tokenize__(self) -> str:
        return self._token

    def readers(self) -> Generator[Reader, None, None]:
        return open_parts([self._part.loaded() if isinstance(self._part, Block) else self._part], self._options)


def plan(
    source: sources.Source,
    options: Options,
    blocksize: int | str | None,
    index: IndexSource,
    storage_options: StorageOptions,
) -> list[Partition]:
    """Find the boundaries of all partitions, here and once."""
    from dask.utils import parse_bytes

    size = None if blocksize is None else parse_bytes(blocksize if isinstance(blocksize, str) else float(blocksize))
    if size is not None and size < 1:
        raise ValueError(f"blocksize must be at least 1 byte, got {blocksize!r}")
    files = sources.stored(source, storage_options)
    if not files:
        raise ValueError("the list of files is empty")
    return [Partition(part, options) for part in blocks(files, paired(files, index, storage_options), options, size)]
