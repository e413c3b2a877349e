"""`Column`, the public face of one branch of the column tree. NumPy is imported only when one is made."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    import numpy as np
    from numpy.typing import NDArray

    from fastproto._tree.node import Node

_ROWS_SHOWN = 6
_ROWS_AT_ONCE = 4096
_CHARACTERS_SHOWN = 200


class Column:
    """One field of many rows, in Arrow's layout.

    Attributes:
        values: An array of numbers, or another `Column` for strings and for nested repetition.
        offsets: Row `i` is `values[offsets[i]:offsets[i + 1]]` (int64). `None` if a row is one value.
        valid: True for each row that is present, or `None` if all are.
        text: Whether the strings are `str` and not `bytes`.

    A column iterates, indexes and slices as the list of its rows does.
    The innermost column of strings has their bytes as uint8 `values`, and `offsets` into them.

    >>> column = Column([1, 2, 3], offsets=[0, 2, 2, 3], valid=[True, False, True])
    >>> len(column), column.tolist()
    (3, [[1, 2], None, [3]])
    """

    __module__ = "fastproto.batch"
    __slots__ = ("offsets", "text", "valid", "values")

    values: Any
    offsets: NDArray[np.int64] | None
    valid: NDArray[np.bool_] | None
    text: bool

    def __init__(self, values: Any, offsets: Any = None, valid: Any = None, *, text: bool = False) -> None:
        from fastproto._foreign import to_numpy
        from fastproto._tree.rows import checked_offsets

        self.values = values if isinstance(values, Column) else _held_values(values)
        self.offsets = None if offsets is None else checked_offsets(to_numpy(offsets), len(self.values))
        self.valid = None if valid is None else _checked_valid(to_numpy(valid), len(self))
        self.text = self.values.text if isinstance(self.values, Column) else text
        if text and not (self.text and (_holds_strings(self) or isinstance(self.values, Column))):
            raise ValueError("text=True needs uint8 values with offsets")

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield from self._rows(start, min(start + _ROWS_AT_ONCE, len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        """Return a row as `tolist` has it, or a slice as a column; one of adjacent rows shares this one's values."""
        import numpy as np

        from fastproto._tree.rows import take

        if not isinstance(index, slice):
            if not -len(self) <= operator.index(index) < len(self):
                raise IndexError(f"row {index} is outside a column of {len(self)} rows")
            row = operator.index(index) % len(self)
            return self._rows(row, row + 1)[0]
        start, stop, step = index.indices(len(self))
        if step != 1:
            return _column_of(take(self._tree(0, len(self)), np.arange(start, stop, step)))
        return _column_of(self._tree(start, max(start, stop)))

    def __sizeof__(self) -> int:
        """Count the arrays too, so that Dask knows what it holds."""
        arrays = (self.values, self.offsets, self.valid)
        sizes = (part.__sizeof__() if isinstance(part, Column) else getattr(part, "nbytes", 0) for part in arrays)
        return object.__sizeof__(self) + sum(sizes)

    def __repr__(self) -> str:
        shown = repr(self._rows(0, min(len(self), _ROWS_SHOWN)))[1:-1]
        if len(shown) > _CHARACTERS_SHOWN or len(self) > _ROWS_SHOWN:
            shown = shown[:_CHARACTERS_SHOWN] + " ..."
        return f"<Column of {len(self)} rows: {shown}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.values, self.offsets, self.valid), (None, {"text": self.text})

    def tolist(self) -> list[Any]:
        """Return the rows as Python values, with `None` for those that are not valid.

        >>> Column(["a", "b", "c"], offsets=[0, 1, 3]).tolist()
        [['a'], ['b', 'c']]
        """
        return self._rows(0, len(self))

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Array` that shares this column's memory, as `pyarrow.array(column)` does.

        Only bools and `valid` are copied, because Arrow keeps them as bits.

        >>> Column([1.5, 2.5], valid=[True, False]).to_arrow().to_pylist()
        [1.5, None]
        """
        from fastproto._tree.arrow import share

        array = share(self._tree(0, len(self)))
        array.validate(full=True)  # Arrow trusts UTF-8, but a proto2 string can hold any bytes.
        return array

    def __arrow_array__(self, type: Any = None) -> Any:
        array = self.to_arrow()
        return array if type is None else array.cast(type)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        capsules: tuple[object, object] = self.to_arrow().__arrow_c_array__(requested_schema)
        return capsules

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Give the values of a column with one value a row, whatever `valid` says. Strings and lists become objects."""
        import numpy as np

        from fastproto._tree.node import split_strings

        if self.offsets is not None:
            if copy is False:
                raise ValueError("a column of strings or lists cannot become an array without a copy")
            rows = split_strings(self._tree(0, len(self))) if _holds_strings(self) else self.tolist()
            return np.asarray(np.fromiter(rows, object, len(rows)), dtype)
        if copy is None:
            return np.asarray(self.values, dtype)
        return np.array(self.values, dtype, copy=copy)

    def _rows(self, start: int, stop: int) -> list[Any]:
        from fastproto._tree.rows import to_list

        return to_list(self._tree(start, stop))

    def _tree(self, start: int, stop: int) -> Node:
        """Those rows as nodes. The attributes are checked again, because they can have been changed."""
        import numpy as np

        from fastproto._foreign import to_tree
        from fastproto._tree.node import Node
        from fastproto._tree.rows import checked_offsets, list_node, with_valid

        values = self.values
        valid = None if self.valid is None else _checked_valid(self.valid, len(self))[start:stop]
        if self.offsets is not None:
            offsets = checked_offsets(self.offsets[start : stop + 1], len(values))
            if _holds_strings(self):
                return Node("str" if self.text else "bytes", stop - start, np.ascontiguousarray(values), offsets, valid)
            start, stop = int(offsets[0]), int(offsets[-1])
        node = values._tree(start, stop) if isinstance(values, Column) else to_tree(values[start:stop])
        return with_valid(node, valid) if self.offsets is None else list_node(node, offsets, valid)


def assemble(values: Any, offsets: Any = None, valid: Any = None, text: bool = False) -> Column:
    """Make a column of parts that are known to fit, without reading them."""
    column = Column.__new__(Column)
    column.values, column.offsets, column.valid = values, offsets, valid
    column.text = values.text if isinstance(values, Column) else text
    return column


def _holds_strings(column: Column) -> bool:
    """Whether each row is a string whose bytes are in `column.values`."""
    return column.offsets is not None and not isinstance(column.values, Column) and column.values.dtype == "uint8"


def _checked_valid(valid: Any, rows: int) -> Any:
    import numpy as np

    array = np.asarray(valid)
    if array.dtype != bool and array.size:
        raise TypeError(f"valid must be an array of bools, not of {array.dtype}")
    if array.shape != (rows,):
        raise ValueError(f"valid must have an item for each of the {rows} rows, but has shape {array.shape}")
    return np.require(array, bool, ["C", "A", "E"])


def _held_values(values: Any) -> Any:
    """Return `values` as a `Column` holds them: a flat array of numbers, or another column."""
    from fastproto._columns.convert import convert, natural_type
    from fastproto._foreign import to_tree
    from fastproto._tree.rows import trail_of

    *lists, leaf = trail = trail_of(to_tree(values))
    if leaf.type == "objects":
        kind = natural_type(leaf)
        is_large = kind == "int64" and any(hasattr(item, "__index__") and int(item) >> 63 > 0 for item in leaf.values)
        convert(trail, "uint64" if is_large else kind)
    elif lists and leaf.type == "uint8":
        convert(trail, "int32")  # With offsets, uint8 would read as strings.
    return _column_of(trail[0], bare=True)


def _column_of(node: Node, *, bare: bool = False) -> Any:
    """With `bare`, the result is to be the values of another column, and is an array if that will do."""
    offsets = None if node.offsets is None else node.offsets.astype("int64", copy=False)
    if node.type == "list":
        return assemble(_column_of(node.children[0], bare=True), offsets, node.valid)
    values = node.values if offsets is None else assemble(node.values, offsets, text=node.type == "str")
    return values if bare and node.valid is None else assemble(values, None, node.valid)
