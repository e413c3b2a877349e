from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from _typeshed import ReadableBuffer

from fastproto._codec import Message
from fastproto._errors import Error

_M = TypeVar("_M", bound=Message)
_Column: TypeAlias = tuple[bytes, bytes, dict[int, Error]]
_Paths: TypeAlias = list[tuple[int, ...]]

def to_json(
    message: Message,
    indent: int | None,
    proto_names: bool,
    defaults: bool,
    schema: object,
    enum_numbers: bool = False,
    /,
) -> str: ...
def from_json(
    cls: type[_M], text: str | ReadableBuffer, ignore_unknown: bool, schema: object, max_depth: int, /
) -> _M: ...
def to_text(
    message: Message, one_line: bool, unknown_fields: bool, schema: object, short_lists: bool = False, /
) -> str: ...
def from_text(
    cls: type[_M], text: str | ReadableBuffer, ignore_unknown: bool, schema: object, max_depth: int, /
) -> _M: ...
def outline(data: bytes, offset: int, is_json: bool, /) -> list[tuple[str, int, int, int]]:
    """List the members of the message, object or list whose bracket is at `offset` in UTF-8 text.

    Each row has a member's name ("" for an item), its start, the start of its value, and the end of that value. The
    offset -1 stands for the whole input: the fields of the text format, or the one value of JSON.
    """

def json_of_many(
    cls: type[Message], data: ReadableBuffer, offsets: ReadableBuffer, valid: ReadableBuffer | None, /
) -> _Column:
    """Turn a column of payloads into compact JSON: its bytes, its int64 offsets, and the errors by row.

    A row is empty if it failed, if its byte in `valid` is zero, or if it is a `Value` with no kind.
    """

def many_of_json(
    cls: type[Message], data: ReadableBuffer, offsets: ReadableBuffer, valid: ReadableBuffer | None, /
) -> _Column:
    """Turn a column of JSON into payloads, in the manner of `json_of_many`."""

def google_to_json(
    host: ModuleType,
    message: Any,
    pool: Any,
    proto_names: bool,
    enum_numbers: bool,
    defaults: bool,
    indent: int | None,
    sort_keys: bool,
    ascii_only: bool,
    /,
) -> str: ...
def google_to_dict(
    host: ModuleType, message: Any, pool: Any, proto_names: bool, enum_numbers: bool, defaults: bool, /
) -> Any: ...
def google_to_text(
    host: ModuleType, message: Any, pool: Any, one_line: bool, as_utf8: bool, short_lists: bool, indent: int, /
) -> str: ...
def google_from_json(
    host: ModuleType,
    message: Any,
    pool: Any,
    source: Any,
    is_text: bool,
    ignore_unknown: bool,
    max_depth: int,
    named: _Paths | None,
    /,
) -> bytes: ...
def google_from_text(
    host: ModuleType,
    message: Any,
    pool: Any,
    text: str | bytes,
    merges: bool,
    unknown_fields: bool,
    unknown_extensions: bool,
    max_depth: int | None,
    named: _Paths | None,
    /,
) -> bytes: ...
