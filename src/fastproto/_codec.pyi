from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Sequence
from enum import IntEnum
from types import ModuleType
from typing import Any, ClassVar, Generic, SupportsIndex, TypeAlias, TypeVar, final, overload

from _typeshed import ReadableBuffer, WriteableBuffer
from typing_extensions import Self

from fastproto import Extension, Schema

_Schemas: TypeAlias = Schema | ModuleType | Sequence[Schema | ModuleType]
_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)

DEFAULT_MAX_DEPTH: int
MAX_DEPTH_CEILING: int
MESSAGE_METHODS: frozenset[str]

class MessageType(type): ...

class Message:
    __fastproto__: ClassVar[Any]
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __init__(self, /, **fields: Any) -> None: ...
    def encode(self, *, deterministic: bool = False) -> bytes: ...
    def encode_into(self, buffer: WriteableBuffer, offset: int = 0) -> int: ...
    def encode_raw(self, out: bytearray) -> None: ...
    def encoded_len(self) -> int: ...
    def encode_length_delimited(self) -> bytes: ...
    @classmethod
    def decode(cls, data: ReadableBuffer, *, max_depth: int = 100) -> Self: ...
    @classmethod
    def decode_length_delimited(cls, data: ReadableBuffer, offset: int = 0, *, max_depth: int = 100) -> Self: ...
    def merge(self, data: ReadableBuffer, *, max_depth: int = 100) -> None: ...
    def merge_from(self, other: Self) -> None: ...
    def merge_length_delimited(self, data: ReadableBuffer, offset: int = 0, *, max_depth: int = 100) -> int: ...
    def merge_field(self, number: int, wire_type: int, data: ReadableBuffer, *, max_depth: int = 100) -> int: ...
    def clear(self) -> None: ...
    def clone(self) -> Self: ...
    def clone_from(self, other: Self) -> None: ...
    def has_field(self, name: str) -> bool: ...
    def clear_field(self, name: str) -> None: ...
    def which_oneof(self, name: str) -> str | None: ...
    def to_dict(self) -> dict[str, Any]: ...
    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self: ...
    def to_json(
        self,
        *,
        indent: int | None = None,
        proto_names: bool = False,
        defaults: bool = False,
        enum_numbers: bool = False,
        schema: _Schemas | None = None,
    ) -> str: ...
    @classmethod
    def from_json(
        cls,
        text: str | ReadableBuffer,
        *,
        ignore_unknown: bool = False,
        schema: _Schemas | None = None,
        max_depth: int = 100,
    ) -> Self: ...
    def to_text(
        self,
        *,
        one_line: bool = False,
        unknown_fields: bool = False,
        short_lists: bool = False,
        schema: _Schemas | None = None,
    ) -> str: ...
    @classmethod
    def from_text(
        cls,
        text: str | ReadableBuffer,
        *,
        ignore_unknown: bool = False,
        schema: _Schemas | None = None,
        max_depth: int = 100,
    ) -> Self: ...
    def SerializeToString(self, *, deterministic: bool = False) -> bytes: ...
    @classmethod
    def FromString(cls, data: ReadableBuffer, *, max_depth: int = 100) -> Self: ...
    def __getitem__(self, extension: Extension[_T]) -> _T: ...
    def __setitem__(self, extension: Extension[Any], value: Any) -> None: ...
    def __delitem__(self, extension: Extension[Any]) -> None: ...
    def __contains__(self, extension: Extension[Any]) -> bool: ...
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object) -> Self: ...

@final
class Array(MutableSequence[_T], Generic[_T]):
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: SupportsIndex) -> _T: ...
    @overload
    def __getitem__(self, index: slice) -> list[_T]: ...
    @overload
    def __setitem__(self, index: SupportsIndex, value: _T) -> None: ...
    @overload
    def __setitem__(self, index: slice, value: Iterable[_T]) -> None: ...
    def __delitem__(self, index: SupportsIndex | slice) -> None: ...
    def __iter__(self) -> Iterator[_T]: ...
    def __add__(self, other: Iterable[_T]) -> list[_T]: ...
    def __mul__(self, times: SupportsIndex) -> list[_T]: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def insert(self, index: SupportsIndex, value: _T) -> None: ...
    def sort(self, *, key: Any = None, reverse: bool = False) -> None: ...
    def copy(self) -> list[_T]: ...
    def tolist(self) -> list[_T]: ...

@final
class EnumTable:
    """`values` is in declaration order, aliases included: (proto name, member)."""

    full_name: str
    def __init__(
        self, full_name: str, values: Sequence[tuple[str, IntEnum]], *, closed: bool, lasting: bool = False
    ) -> None: ...

@final
class FieldInfo:
    """One field, with its features resolved. An instance serves one class.

    `kind` is a proto type name. A map is a repeated "message" whose `message` is a map entry.
    An extension has its full name as `name` and no `attribute`. `default` is a Python value (a
    number for an enum), or None for the kind's own. `oneof` counts real oneofs only.
    """

    name: str
    attribute: str | None
    number: int
    kind: str
    repeated: bool
    def __init__(
        self,
        name: str,
        number: int,
        kind: str,
        *,
        attribute: str | None = None,
        json_name: str | None = None,
        text_name: str | None = None,
        repeated: bool = False,
        packed: bool = False,
        has_presence: bool = False,
        required: bool = False,
        checks_utf8: bool = False,
        oneof: int = -1,
        default: object = None,
        message: type[Message] | None = None,
        enum: EnumTable | None = None,
    ) -> None: ...

def declare_message(
    full_name: str,
    namespace: dict[str, Any],
    *,
    name: str,
    map_entry: bool = False,
    message_set: bool = False,
    extendable: bool = False,
) -> type[Message]:
    """Make a class that fields can refer to, but that has no instances until it is defined."""

def define_messages(
    group: Sequence[tuple[type[Message], Sequence[FieldInfo], Sequence[str], Mapping[str, object]]],
) -> None:
    """Give each (class, fields, real oneof names, more class attributes) its table, and freeze it.

    A field's message is in `group` or is defined already. The `iter_` and `push_` helpers are
    added here, after the attributes.
    """

def split_fields(data: ReadableBuffer, max_depth: int = 100) -> list[tuple[int, int, int | bytes]]:
    """Return (number, wire type, value) for each field, with no schema.

    A varint or fixed value is an unsigned int; a length-delimited value or a group's body is bytes.
    """

def plain_view(data: object) -> memoryview:
    """`memoryview(data)`, but a `TypeError` for a buffer of objects or pointers, and for one with no format."""

def carriers_in(message: Message) -> list[type[Message]]:
    """Return the classes of the carriers in the message and in those of its children that are built."""

def show_array(array: Array[Any]) -> str: ...
def unknown_bytes(message: Message) -> bytes: ...
def encode_partial(message: Message, deterministic: bool = False) -> bytes: ...
def set_fields(message: Message) -> list[tuple[FieldInfo, Any]]: ...
def encode_packed(values: Iterable[Any], kind: str) -> bytes: ...
def decode_packed(data: ReadableBuffer, kind: str) -> memoryview: ...
def encode_varint(value: int) -> bytes: ...
def decode_varint(data: ReadableBuffer, offset: int = 0) -> tuple[int, int]: ...
def kernel() -> str: ...
def usable_kernels() -> list[str]: ...
