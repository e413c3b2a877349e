"""Payloads to a Parquet file, a row group at a time."""

from __future__ import annotations

import argparse
import io
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO, Any

from fastproto._cli import features
from fastproto._cli.batches import MOST_BYTES, MOST_ROWS, Batch, regroup
from fastproto._cli.inputs import Inputs, in_range, then_close
from fastproto._cli.outputs import Output
from fastproto._cli.parquet_rows import EXAMPLE, SEQUENCE_EXAMPLE, TYPE_KEY, check_features
from fastproto._files.remote import Url
from fastproto.arrow._decoding import MessageDecoder
from fastproto.arrow._examples import ExampleDecoder
from fastproto.arrow._pyarrow import pa
from fastproto.batch._survey import LISTS
from fastproto.config._fields import Scope, type_name

_GROUP_BYTES = 1 << 25  # of Arrow arrays, which wait in memory until their row group is written


def write(inputs: Inputs, output: Output, options: argparse.Namespace) -> None:
    if output.compression == "zlib":
        raise ValueError("Parquet has no zlib compression: pass --compression gzip or none")
    codec = "snappy" if output.compression == "none" and not options.compression else output.compression
    with ExitStack() as stack:
        first, files = stack.enter_context(inputs.of_one_type())
        scope = first.typed_scope
        batches: Iterable[Batch] = in_range(files, options.skip, options.limit)
        decoder: Any
        if (name := type_name(scope.top)) in (EXAMPLE, SEQUENCE_EXAMPLE):
            if all(isinstance(file, Url) or (isinstance(file, str) and os.path.isfile(file)) for file in inputs.files):
                decoder = _example_decoder(batches, name == SEQUENCE_EXAMPLE, options.fields)
                batches = in_range(stack.enter_context(inputs.of_one_type())[1], options.skip, options.limit)
            else:  # A pipe can be read only once.
                copy = stack.enter_context(tempfile.TemporaryFile())
                decoder = _example_decoder(_saved(batches, copy), name == SEQUENCE_EXAMPLE, options.fields)
                batches = _restored(copy)
            checker = MessageDecoder(scope.top)
            batches = _checked(batches, checker)
        else:
            decoder = checker = _message_decoder(scope, options)
        schema = decoder.schema.with_metadata({TYPE_KEY: name})
        output.write_bytes(then_close(_pieces(_row_groups(batches, decoder), schema, codec), stack.close))
        output.lossy = checker.rows_with_unknown


def _message_decoder(scope: Scope, options: argparse.Namespace) -> MessageDecoder:
    return MessageDecoder(
        scope.top,
        max_depth=scope.max_depth,
        fields=options.fields or None,
        enums="number" if options.enum_numbers else "name",
        time_unit=options.time_unit,
        recursion=options.recursion,
        wellknown=not options.no_wellknown,
    )


def _example_decoder(batches: Iterable[Batch], is_sequence: bool, fields: list[str]) -> ExampleDecoder:
    found = features.survey(batches, is_sequence).features
    if fields:
        lists = {f"{LISTS}.{name}": name for name in found.get(LISTS, ())} if is_sequence else {}
        wanted = check_features(fields, [*found, *lists])
        some_lists = {lists[name]: found[LISTS][lists[name]] for name in wanted if name in lists}
        found = ({LISTS: some_lists} if some_lists else {}) | {name: found[name] for name in wanted if name in found}
    return ExampleDecoder(found, sequence=is_sequence)


def _checked(batches: Iterable[Batch], checker: MessageDecoder) -> Iterator[Batch]:
    for batch in regroup(batches):
        checker.decode(batch.payloads)
        yield batch


def _saved(batches: Iterable[Batch], copy: IO[bytes]) -> Iterator[Batch]:
    for batch in regroup(batches):
        pickle.dump(batch, copy)
        yield batch


def _restored(copy: IO[bytes]) -> Iterator[Batch]:
    end = copy.tell()
    copy.seek(0)
    while copy.tell() < end:
        yield pickle.load(copy)


def _row_groups(batches: Iterable[Batch], decoder: Any) -> Iterator[Any]:
    # A null takes room too, so a wide table gets fewer rows at once.
    empty_row = decoder.decode([b""] * 8).nbytes // 8
    tables, size = [], 0
    for batch in regroup(batches, max(1, min(MOST_ROWS, 4 * MOST_BYTES // (empty_row + 1)))):
        if not decoder.schema:
            raise ValueError("the messages have no fields or features, and Parquet cannot hold rows without columns")
        with batch.placing_errors() as payloads:
            tables.append(decoder.decode(payloads))
        size += tables[-1].nbytes
        if size >= _GROUP_BYTES:
            yield pa.concat_tables(tables)
            tables, size = [], 0
    if tables:
        yield pa.concat_tables(tables)


class _Sink(io.RawIOBase):
    """Holds what pyarrow writes. After a fault it still adds a footer, which would make a part look whole."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)


def _pieces(tables: Iterator[Any], schema: Any, codec: str) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter  # type: ignore[import-untyped, import-not-found, unused-ignore]

    sink = _Sink()
    with ParquetWriter(sink, schema, compression=codec) as writer:
        for table in tables:
            writer.write_table(table)
            del table  # Before the next one is built.
            yield from sink.pieces
            sink.pieces.clear()
    yield from sink.pieces
