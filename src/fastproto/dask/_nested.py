"""Columns of lists, structs and maps that survive the way from pandas to Arrow and back.

Dask goes that way in a shuffle and for Parquet. pyarrow notes `str(dtype)` beside the data and later asks pandas to
parse it, which pandas cannot do for a nested `ArrowDtype`. So ours calls itself "(1,)object". To any process that is
a NumPy dtype, and the column comes back as objects. Where this module is loaded, it comes back as it was.
"""

from __future__ import annotations

from typing import Any

import pandas as pd  # type: ignore[import-untyped, import-not-found, unused-ignore]
import pyarrow as pa  # type: ignore[import-untyped, import-not-found, unused-ignore]
from dask.dataframe.extensions import make_array_nonempty

_NAME = "(1,)object"


@pd.api.extensions.register_extension_dtype
class NestedDtype(pd.ArrowDtype):  # type: ignore[misc]
    def __str__(self) -> str:
        return _NAME

    def __eq__(self, other: object) -> bool:
        return bool(pd.ArrowDtype(self.pyarrow_dtype) == other)

    def __hash__(self) -> int:
        return hash(self.name)

    @classmethod
    def construct_from_string(cls, string: str) -> NestedDtype:
        if string != _NAME:
            raise TypeError(f"Cannot construct a 'NestedDtype' from {string!r}")
        return cls(pa.null())  # It stands for whatever type `__from_arrow__` is given.

    @classmethod
    def construct_array_type(cls) -> type[NestedArray]:
        return NestedArray

    def __from_arrow__(self, array: Any) -> NestedArray:
        return NestedArray(array if self.pyarrow_dtype == pa.null() else array.cast(self.pyarrow_dtype))


class NestedArray(pd.arrays.ArrowExtensionArray):  # type: ignore[misc]
    """pandas builds the result of each operation with the class of its operand, whatever the result's type."""

    @property
    def dtype(self) -> Any:
        kind = self.__arrow_array__().type
        return NestedDtype(kind) if pa.types.is_nested(kind) else pd.ArrowDtype(kind)


@make_array_nonempty.register(NestedDtype)  # type: ignore[untyped-decorator, no-untyped-call, unused-ignore]
def _sample(dtype: NestedDtype) -> NestedArray:
    """The two rows on which Dask tries an operation, to learn its result's type."""
    kind = dtype.pyarrow_dtype
    return NestedArray(pa.array([{} if pa.types.is_struct(kind) else [], None], kind))
