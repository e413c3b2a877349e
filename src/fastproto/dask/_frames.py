"""A record file as a pandas frame."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped, import-not-found, unused-ignore]
import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]

from fastproto import batch
from fastproto._errors import DecodeError
from fastproto.records._reader import Options, readers

if TYPE_CHECKING:
    from fastproto._codec import Message


class FrameReader:
    """Every frame has the dtypes of `empty()`, whatever its records hold."""

    def __init__(
        self,
        message_type: type[Message],
        fields: Iterable[str] | Mapping[str, batch.Fixed | batch.Ragged],
        options: Options,
        max_depth: int,
    ) -> None:
        self._options = options
        self._nullable: list[str] = []
        self._features = dict(fields) if isinstance(fields, Mapping) else {}
        if isinstance(fields, Mapping):
            name = message_type.__fastproto__.full_name
            if name != "tensorflow.Example":
                raise TypeError(f"features are for tensorflow.Example; for {name}, pass a list of field paths")
            self._parse = partial(batch.parse_examples, features=self._features)
        else:
            paths = [fields] if isinstance(fields, str) else list(fields)
            self._parse = partial(batch.to_columns, message_type, fields=paths, max_depth=max_depth)
            # Whatever can be absent is absent from the empty message.
            self._nullable = [path for path, column in self._parse([b""]).items() if column.tolist() == [None]]
        if not self._parse([]):
            raise ValueError("name at least one field")

    def empty(self) -> Any:
        return self._frame([self._parse([])])

    def read(self, file: str) -> Any:
        pieces = []
        with closing(readers([file], self._options)) as each:
            for reader in each:
                for chunk in reader.chunks():
                    try:
                        pieces.append(self._parse(chunk))
                    except DecodeError as error:
                        reader.place(error, error.record or 0)
                        raise
        return self._frame(pieces) if pieces else self.empty()

    def _frame(self, pieces: list[dict[str, Any]]) -> Any:
        columns = {}
        for name in pieces[0]:
            array = pa.concat_arrays([self._to_arrow(name, piece[name]) for piece in pieces])
            is_plain = pa.types.is_primitive(array.type) and name not in self._nullable
            columns[name] = (
                array.to_numpy(zero_copy_only=False, writable=True)
                if is_plain
                else pd.arrays.ArrowExtensionArray(array)
            )
        return pd.DataFrame(columns, copy=False)

    def _to_arrow(self, name: str, column: Any) -> Any:
        if isinstance(column, batch.Column):
            return column.to_arrow()
        kind = {"bytes": pa.large_binary(), "str": pa.large_string()}.get(self._features[name].dtype)
        array = pa.array(column.reshape(-1), kind)
        for axis in range(column.ndim - 1, 0, -1):
            offsets = np.arange(math.prod(column.shape[:axis]) + 1, dtype=np.int64) * column.shape[axis]
            array = pa.LargeListArray.from_arrays(offsets, array)
        return array
