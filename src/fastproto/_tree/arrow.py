"""The column tree to and from Arrow arrays, which have the same layout."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastproto._tree import c_data
from fastproto._tree.node import Node
from fastproto._tree.rows import STRINGS


def import_pyarrow(user: str) -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ModuleNotFoundError as error:
        advice = f"{user} needs pyarrow: pip install pyarrow, or the extra fastproto-codec[arrow]"
        raise ModuleNotFoundError(advice, name="pyarrow") from error


def from_arrow(source: Any, *, keep_dictionaries: bool = False) -> Iterator[Node]:
    """Yield a node for each chunk, and at least one, of whatever has the PyCapsule interface."""
    # Only pyarrow knows how long its buffers are, and it lets a user make an array that overruns them.
    if type(source).__module__ == "pyarrow.lib":
        if hasattr(source, "read_next_batch"):
            yield from _from_reader(source, keep_dictionaries)
            return
        if hasattr(source, "validate"):
            source.validate()
    if hasattr(source, "__arrow_c_array__"):
        schema, array = source.__arrow_c_array__()
        yield c_data.import_array(schema, array, keep_dictionaries)
    else:
        yield from c_data.import_stream(source.__arrow_c_stream__(), keep_dictionaries)


def _from_reader(reader: Any, keep_dictionaries: bool) -> Iterator[Node]:
    batch = None
    for batch in reader:
        yield from from_arrow(batch, keep_dictionaries=keep_dictionaries)
    if batch is None:
        yield from from_arrow(reader.schema.empty_table(), keep_dictionaries=keep_dictionaries)


def hand_over(node: Node, arrow_class: Any, kind: Any) -> Any:
    """Move a tree's memory into an `Array` of that type, or a `RecordBatch` of that schema. It is not checked.

    The PyCapsule interface would export and parse the schema again, which takes longer than a small batch does.
    """
    export = c_data.Export(node)
    return arrow_class._import_from_c(export.address, kind)


def share(node: Node) -> Any:
    """Return a `pyarrow.Array` on the memory of a tree of lists, which its owner keeps."""
    arrow = import_pyarrow("Column.to_arrow")
    children = list(map(share, node.children))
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
