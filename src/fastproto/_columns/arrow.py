"""Columns to and from Arrow arrays, which have the same layout."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastproto._columns.flat import Flat, Level, Strings, checked_offsets, from_zero
from fastproto.batch._column import Column, assemble, holds_strings


def _pyarrow() -> Any:
    import importlib

    try:
        return importlib.import_module("pyarrow")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("Column.to_arrow needs pyarrow: pip install pyarrow", name="pyarrow") from error


def export(column: Column) -> Any:
    array = _export(_pyarrow(), column)
    # Arrow trusts offsets and UTF-8, but a column can be changed and a proto2 string can hold any bytes.
    array.validate(full=True)
    return array


def _export(arrow: Any, column: Any) -> Any:
    if not isinstance(column, Column):
        column = assemble(column)
    values = column.values
    if column.offsets is None and isinstance(values, Column):
        masks = [mask for mask in (column.valid, values.valid) if mask is not None]
        valid = np.logical_and.reduce(masks) if masks else None
        return _export(arrow, assemble(values.values, values.offsets, valid, values.text))

    def share(array: Any) -> Any:
        if array.dtype == bool:
            return arrow.py_buffer(np.packbits(array, bitorder="little"))
        return arrow.py_buffer(np.require(array, array.dtype.newbyteorder("="), ["C", "A"]))

    mask = None if column.valid is None else share(column.valid)
    if column.offsets is None:
        kind = arrow.from_numpy_dtype(values.dtype.newbyteorder("="))
        return arrow.Array.from_buffers(kind, len(column), [mask, share(values)])
    offsets = share(np.asarray(column.offsets, np.int64))
    if holds_strings(column):
        kind = arrow.large_string() if column.text else arrow.large_binary()
        return arrow.Array.from_buffers(kind, len(column), [mask, offsets, share(values)])
    child = _export(arrow, values)
    return arrow.Array.from_buffers(arrow.large_list(child.type), len(column), [mask, offsets], children=[child])


def flatten_arrow(array: Any) -> Flat:
    arrow = _pyarrow()
    types = arrow.types
    if isinstance(array, arrow.ChunkedArray):
        # Chunks with 32-bit offsets can be too large to join as they are.
        wide = {arrow.binary(): arrow.large_binary(), arrow.string(): arrow.large_string()}.get(array.type)
        if array.num_chunks != 1 and wide is not None:
            array = array.cast(wide)
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    if types.is_null(kind):
        return Flat([], [None] * len(array), np.zeros(len(array), bool))
    valid = array.is_valid().to_numpy(zero_copy_only=False) if array.null_count else None
    if types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind):
        if valid is not None:
            array = arrow.Array.from_buffers(kind, len(array), [None, array.buffers()[1]], offset=array.offset)
        return Flat([], array.to_numpy(zero_copy_only=False), valid)
    if types.is_fixed_size_list(kind):
        array = array.cast(arrow.large_list(kind.value_type))
    elif types.is_fixed_size_binary(kind) or str(kind) == "binary_view":
        array = array.cast(arrow.large_binary())
    elif str(kind) == "string_view":
        array = array.cast(arrow.large_string())
    kind = array.type
    if types.is_list(kind) or types.is_large_list(kind):
        offsets = _offsets(array, types.is_large_list(kind), len(array.values))
        flat = flatten_arrow(array.values[offsets[0] : offsets[-1]])
        flat.levels.insert(0, Level(from_zero(offsets), valid))
        return flat
    text = kind in (arrow.string(), arrow.large_string())
    if not text and kind not in (arrow.binary(), arrow.large_binary()):
        raise TypeError(f"expected numbers, strings or lists of them, got an Arrow array of {kind}")
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    is_large = kind in (arrow.large_string(), arrow.large_binary())
    return Flat([], Strings(data, _offsets(array, is_large, len(data)), text), valid)


def _offsets(array: Any, is_large: bool, limit: int) -> Any:
    if len(array) == 0:
        return np.zeros(1, np.int64)
    offsets = np.frombuffer(array.buffers()[1], np.int64 if is_large else np.int32, array.offset + len(array) + 1)
    return checked_offsets(offsets[array.offset :], limit)
