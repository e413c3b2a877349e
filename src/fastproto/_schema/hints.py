"""The types that generated stubs are written in. Nothing imports this module at run time.

Users keep their stubs, so no name here may go away.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any, ClassVar, Protocol, SupportsFloat, SupportsIndex, TypeAlias, TypeVar, overload

    import numpy as np
    from _typeshed import ReadableBuffer
    from typing_extensions import Self

    from fastproto._codec import Array, Message
    from fastproto._schema.building.extension import Extension

    __all__ = [
        "Array",
        "Bool",
        "Bytes",
        "ClassVar",
        "Dict",
        "Extension",
        "Field",
        "Float",
        "Int",
        "Iterable",
        "Iterator",
        "Mapping",
        "Message",
    ]

    _Read_co = TypeVar("_Read_co", covariant=True)
    _Written_contra = TypeVar("_Written_contra", contravariant=True)

    Bool: TypeAlias = bool | np.bool_
    Bytes: TypeAlias = ReadableBuffer | np.ndarray[Any, Any]
    Dict: TypeAlias = dict[str, Any]
    Float: TypeAlias = SupportsFloat
    Int: TypeAlias = SupportsIndex

    class Field(Protocol[_Read_co, _Written_contra]):
        """A field that reads as its first type and accepts its second."""

        @overload
        def __get__(self, message: None, owner: type, /) -> Self: ...
        @overload
        def __get__(self, message: Message, owner: type, /) -> _Read_co: ...
        def __get__(self, message: Message | None, owner: type, /) -> Self | _Read_co: ...
        def __set__(self, message: Message, value: _Written_contra, /) -> None: ...
