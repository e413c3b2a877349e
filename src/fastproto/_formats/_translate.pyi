from typing import TypeVar

from _typeshed import ReadableBuffer

from fastproto._codec import Message
from fastproto._schema.build.schema import Schema

_M = TypeVar("_M", bound=Message)

def to_json(
    message: Message, indent: int | None, proto_names: bool, defaults: bool, schema: Schema | None, /
) -> str: ...
def from_json(
    cls: type[_M], text: str | ReadableBuffer, ignore_unknown: bool, schema: Schema | None, max_depth: int, /
) -> _M: ...
def to_text(message: Message, one_line: bool, unknown_fields: bool, schema: Schema | None, /) -> str: ...
def from_text(
    cls: type[_M], text: str | ReadableBuffer, ignore_unknown: bool, schema: Schema | None, max_depth: int, /
) -> _M: ...
