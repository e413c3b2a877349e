"""Partitions as pandas frames, with only the columns that a query asks for."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any, Protocol

import dask.dataframe
import numpy as np
import pandas as pd  # type: ignore[import-untyped, import-not-found, unused-ignore]
import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]

from fastproto import arrow, batch
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto.arrow._plans import Shape
from fastproto.dask._nested import NestedArray
from fastproto.dask._partitions import Partition

CHUNK_SIZE = 1 << 21  # A smaller chunk spends more on the calls for each column, and a larger one on cache misses.
SHAPE_OPTIONS = Shape._fields


class Parser(Protocol):
    names: list[str]
    nullable: set[str]

    def parse(self, payloads: list[bytes], names: list[str]) -> Any:
        """Return a `pyarrow.Table` with at least these columns. Its types do not depend on the payloads."""


class Fields:
    """A column for each dotted path."""

    def __init__(self, M: type[Message], fields: Iterable[str], max_depth: int) -> None:
        self._type, self._max_depth = M, max_depth
        table = self.parse([b""], [fields] if isinstance(fields, str) else list(fields))
        self.names, self.nullable = table.column_names, _absent(table)

    def parse(self, payloads: list[bytes], names: list[str]) -> Any:
        columns = batch.to_columns(self._type, payloads, names, max_depth=self._max_depth)
        return pa.table({name: column.to_arrow() for name, column in columns.items()})


class Features:
    """A column for each feature of an `Example`."""

    def __init__(self, M: type[Message], features: Mapping[str, batch.Fixed | batch.Ragged]) -> None:
        if (name := M.__fastproto__.full_name) != "tensorflow.Example":
            raise TypeError(f"features are for tensorflow.Example; for {name}, pass a list of field paths")
        self._features = dict(features)
        self.names = list(features)
        self.nullable: set[str] = set()

    def parse(self, payloads: list[bytes], names: list[str]) -> Any:
        columns = batch.parse_examples(payloads, {name: self._features[name] for name in names})
        return pa.table({name: self._to_arrow(name, column) for name, column in columns.items()})

    def _to_arrow(self, name: str, column: Any) -> Any:
        if isinstance(column, batch.Column):
            return column.to_arrow()
        kind = {"bytes": pa.large_binary(), "str": pa.large_string()}.get(self._features[name].dtype)
        array = pa.array(column.reshape(-1), kind)
        for axis in range(column.ndim - 1, 0, -1):
            offsets = np.arange(math.prod(column.shape[:axis]) + 1, dtype=np.int64) * column.shape[axis]
            array = pa.LargeListArray.from_arrays(offsets, array)
        return array


class Messages:
    """A column for each field of a message."""

    def __init__(self, M: type[Message], shape: dict[str, Any], max_depth: int) -> None:
        fields = shape.pop("fields", None)
        fields = [fields] if isinstance(fields, str) else None if fields is None else list(fields)
        self.names = arrow.schema(M, fields=fields, **shape).names
        self._paths = fields or self.names
        self._type, self._options = M, {**shape, "max_depth": max_depth}
        self.nullable = _absent(self.parse([b""], self.names))

    def parse(self, payloads: list[bytes], names: list[str]) -> Any:
        wanted = set(names)
        paths = [path for path in self._paths if path.partition(".")[0] in wanted]
        return arrow.decode(self._type, payloads, fields=paths, **self._options)


def dataframe(parser: Parser, partitions: list[Partition], label: str) -> Any:
    if not parser.names:
        raise ValueError("name at least one field")
    meta = _frame(parser, parser.parse([], parser.names), parser.names)
    # Dask passes the columns that a query needs to a function with a parameter `columns`.
    return dask.dataframe.from_map(_read, partitions, args=[parser], meta=meta, label=label)  # type: ignore[no-untyped-call, unused-ignore]


def _read(partition: Partition, parser: Parser, columns: list[str] | None = None) -> Any:
    names = parser.names if columns is None else columns
    parsed = names or parser.names[:1]  # With no column, the rows are still counted.
    tables = [parser.parse([], parsed)]
    with closing(partition.readers()) as readers:
        for reader in readers:
            for chunk in reader.chunks():
                try:
                    tables.append(parser.parse(chunk, parsed))
                except DecodeError as error:
                    reader.place(error, error.record or 0)
                    raise
    return _frame(parser, pa.concat_tables(tables[1:] or tables), names)


def _absent(table: Any) -> set[str]:
    """Return the columns that can have nulls, given the table of an empty message."""
    return {name for name in table.column_names if table[name].null_count}


def _frame(parser: Parser, table: Any, names: list[str]) -> Any:
    columns = {}
    for name in names:
        array = table[name]
        if pa.types.is_dictionary(array.type):  # pandas cannot sort or join on these.
            array = array.cast(pa.large_string())
        if pa.types.is_nested(array.type):
            columns[name] = NestedArray(array)
        elif pa.types.is_primitive(array.type) and name not in parser.nullable:
            columns[name] = array.combine_chunks().to_numpy(zero_copy_only=False, writable=True)
        else:
            columns[name] = pd.arrays.ArrowExtensionArray(array)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
