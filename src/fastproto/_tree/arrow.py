"""The column tree to and from Arrow arrays, which have the same layout."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from fastproto._tree.node import Node
from fastproto._tree.rows import STRINGS, checked_offsets, list_node, numbers_node


def _pyarrow() -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("Column.to_arrow needs pyarrow: pip install pyarrow", name="pyarrow") from error


def to_arrow(node: Node) -> Any:
    arrow = _pyarrow()
    children = list(map(to_arrow, node.children))
    if children:
        kind, arrays = arrow.large_list(children[0].type), [node.offsets]
    elif node.type in STRINGS:
        kind, arrays = arrow.large_string() if node.type == "str" else arrow.large_binary(), [node.offsets, node.values]
    else:
        kind, arrays = arrow.from_numpy_dtype(node.type), [np.require(node.values, node.type, ["C", "A"])]
    buffers = [
        None if array is None else arrow.py_buffer(np.packbits(array, None, "little") if array.dtype == bool else array)
        for array in (node.valid, *arrays)
    ]
    return arrow.Array.from_buffers(kind, node.length, buffers, children=children or None)


def from_arrow(array: Any) -> Node:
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
        return Node("objects", len(array), [None] * len(array), None, np.zeros(len(array), bool))
    valid = array.is_valid().to_numpy(zero_copy_only=False) if array.null_count else None
    if types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind):
        if valid is not None:
            array = arrow.Array.from_buffers(kind, len(array), [None, array.buffers()[1]], offset=array.offset)
        return numbers_node(array.to_numpy(zero_copy_only=False), valid)
    if types.is_fixed_size_list(kind):
        array = array.cast(arrow.large_list(kind.value_type))
    elif types.is_fixed_size_binary(kind) or str(kind) == "binary_view":
        array = array.cast(arrow.large_binary())
    elif str(kind) == "string_view":
        array = array.cast(arrow.large_string())
    kind = array.type
    if types.is_list(kind) or types.is_large_list(kind):
        offsets = _offsets(array, types.is_large_list(kind), len(array.values))
        return list_node(from_arrow(array.values[offsets[0] : offsets[-1]]), offsets, valid)
    text = kind in (arrow.string(), arrow.large_string())
    if not text and kind not in (arrow.binary(), arrow.large_binary()):
        raise TypeError(f"expected numbers, strings or lists of them, got an Arrow array of {kind}")
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    is_large = kind in (arrow.large_string(), arrow.large_binary())
    return Node("str" if text else "bytes", len(array), data, _offsets(array, is_large, len(data)), valid)


def _offsets(array: Any, is_large: bool, limit: int) -> Any:
    if len(array) == 0:
        return np.zeros(1, np.int64)
    offsets = np.frombuffer(array.buffers()[1], np.int64 if is_large else np.int32, array.offset + len(array) + 1)
    return checked_offsets(offsets[array.offset :], limit)
