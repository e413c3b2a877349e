"""Tables from record files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from fastproto._errors import DecodeError
from fastproto._files import sources
from fastproto.arrow._decoding import Decoder
from fastproto.arrow._pyarrow import pa
from fastproto.batch._survey import Survey
from fastproto.records._parts import readers
from fastproto.records._reader import Options, Reader

_CHUNK_SIZE = 1 << 22  # bytes of records for each thread at a time


class RecordFiles:
    def __init__(self, source: sources.Source, options: dict[str, Any]) -> None:
        """Take the options for files out of `options`, and leave those for tables."""
        self._format = (
            options.pop("format", "tfrecord"),
            options.pop("compression", None),
            options.pop("max_length", None),
        )
        self._shard, self._index = options.pop("shard", None), options.pop("index", None)
        self._storage_options = options.pop("storage_options", None)
        self._files: list[Any] = sources.expand(source, self._storage_options)

    def _readers(self, threads: int, shard: Any, index: Any) -> Any:
        options = Options(*self._format, chunk_size=_CHUNK_SIZE * threads)
        return readers(self._files, options, shard=shard, index=index, storage_options=self._storage_options)

    def batches(self, decoder: Decoder) -> Any:
        opened = self._readers(decoder.threads, self._shard, self._index)

        def each() -> Iterator[Any]:
            with closing(opened):
                for reader in opened:
                    for chunk in reader.chunks():
                        yield from decoder.decode(chunk, _placer(reader)).to_batches()

        return pa.RecordBatchReader.from_batches(decoder.schema, each())

    def first_pass(self, survey: Survey, decoder: Decoder) -> dict[str, Any]:
        """Find the features of all the files, not of one shard, so that every shard has the same schema."""
        for file in self._files:
            if not _can_be_read_twice(file):
                raise ValueError(
                    f"{sources.name_of(file)} can be read only once, so its features must be given: features="
                )
        places = [(file, file.tell()) for file in self._files if hasattr(file, "tell")]
        with closing(self._readers(decoder.threads, None, None)) as opened:
            for reader in opened:
                for chunk in reader.chunks():
                    try:
                        survey.add(chunk, skip_bad=decoder.on_error is not None, threads=decoder.threads)
                    except DecodeError as error:
                        _placer(reader)(error)
                        raise
        for file, place in reversed(places):
            file.seek(place)
        return survey.features


def _placer(reader: Reader) -> Callable[[DecodeError], None]:
    return lambda error: reader.place(error, error.record or 0)


def _can_be_read_twice(file: Any) -> bool:
    if hasattr(file, "read"):
        return hasattr(file, "seekable") and bool(file.seekable())
    return not isinstance(file, str) or os.path.isfile(file)
