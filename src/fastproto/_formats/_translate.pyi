from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from _typeshed import ReadableBuffer

from fastproto._codec import Message
from fastproto._errors import Error

_M = TypeVar("_M", bound=Message)
_Column: TypeAlias = tuple[bytes, bytes, dict[int, Error]]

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
def text_to_merge(
    cls: type[Message], text: str | ReadableBuffer, ignore_unknown: bool, schema: object, max_depth: int, /
) -> bytes:
    """Return the bytes whose merge into a message does what Google's `text_format.Merge` does with the text.

    Zeros are written, and a singular field or a oneof may be given twice.
    """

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

class GoogleFormats:
    def __init__(self, host: ModuleType) -> None: ...
    def to_json(self, message: Any, **options: Any) -> str: ...
    def to_dict(self, message: Any, **options: Any) -> Any: ...
    def to_text(self, message: Any, **options: Any) -> str: ...
    def parse_json(self, text: str | bytes, message: Any, **options: Any) -> Any: ...
    def parse_dict(self, js_dict: Any, message: Any, **options: Any) -> Any: ...
    def parse_text(self, text: str | bytes, message: Any, **options: Any) -> Any: ...
    def merge_text(self, text: str | bytes, message: Any, **options: Any) -> Any: ...
