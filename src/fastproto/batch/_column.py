"""The `Column` class. NumPy is imported only when one is made."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_ROWS_SHOWN = 6
_CHARACTERS_SHOWN = 200


class Column:
    """One field of many rows, in Arrow's layout.

    Attributes:
        values: An array of numbers, or another `Column` for strings and for nested repetition.
        offsets: Row `i` is `values[offsets[i]:offsets[i + 1]]` (int64). `None` if a row is one value.
        valid: True for each row that is present, or `None` if all are.
        text: Whether the strings are `str` and not `bytes`.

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
        from fastproto._columns import flat, inputs

        self.values = inputs.column_values(values)
        self.offsets = None if offsets is None else flat.checked_offsets(offsets, len(self.values))
        self.valid = None if valid is None else flat.checked_valid(valid, len(self))
        self.text = self.values.text if isinstance(self.values, Column) else text
        if text and not (self.text and (holds_strings(self) or isinstance(self.values, Column))):
            raise ValueError("text=True needs uint8 values with offsets")

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    def __repr__(self) -> str:
        shown = repr(_rows(self, 0, min(len(self), _ROWS_SHOWN)))[1:-1]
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
        return _rows(self, 0, len(self))

    def to_arrow(self) -> Any:
        """Return a `pyarrow.Array` that shares this column's memory, as `pyarrow.array(column)` does.

        Only bools and `valid` are copied, because Arrow keeps them as bits.

        >>> Column([1.5, 2.5], valid=[True, False]).to_arrow().to_pylist()
        [1.5, None]
        """
        from fastproto._columns.arrow import export

        return export(self)

    def __arrow_array__(self, type: Any = None) -> Any:
        array = self.to_arrow()
        return array if type is None else array.cast(type)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Give the values of a column with one value a row, whatever `valid` says. Strings become objects."""
        import numpy as np

        if holds_strings(self):
            if copy is False:
                raise ValueError("a column of strings cannot become an array without a copy")
            strings = np.empty(len(self), object)
            strings[:] = _strings(self, 0, len(self))
            return np.asarray(strings, dtype)
        if self.offsets is not None:
            raise ValueError("the rows of this column are lists: use .values and .offsets, or .tolist()")
        if copy is None:
            return np.asarray(self.values, dtype)
        return np.array(self.values, dtype, copy=copy)


def assemble(values: Any, offsets: Any = None, valid: Any = None, text: bool = False) -> Column:
    """Make a column of parts that are known to fit, without reading them."""
    column = Column.__new__(Column)
    column.values, column.offsets, column.valid = values, offsets, valid
    column.text = values.text if isinstance(values, Column) else text
    return column


def holds_strings(column: Column) -> bool:
    """Whether each row is a string whose bytes are in `column.values`."""
    return column.offsets is not None and not isinstance(column.values, Column) and column.values.dtype == "uint8"


def _strings(column: Column, start: int, stop: int) -> list[Any]:
    import numpy as np

    from fastproto._columns._engine import split_strings

    assert column.offsets is not None
    offsets = np.require(column.offsets[start : stop + 1], np.int64, ["C", "A"])
    return split_strings(np.ascontiguousarray(column.values), offsets, column.text)


def _rows(column: Any, start: int, stop: int) -> list[Any]:
    if not isinstance(column, Column):
        numbers: list[Any] = column[start:stop].tolist()
        return numbers
    if column.offsets is None:
        rows = _rows(column.values, start, stop)
    elif holds_strings(column):
        rows = _strings(column, start, stop)
    else:
        bounds = column.offsets[start : stop + 1].tolist()
        first = bounds[0]
        items = _rows(column.values, first, bounds[-1])
        rows = [items[low - first : high - first] for low, high in pairwise(bounds)]
    if column.valid is None:
        return rows
    return [row if valid else None for row, valid in zip(rows, column.valid[start:stop].tolist(), strict=True)]
