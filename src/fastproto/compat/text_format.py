"""Google's `text_format`, with the same results, in native code. Any other name here is Google's own.

>>> from google.protobuf.type_pb2 import Field
>>> from fastproto.compat import text_format
>>> text_format.MessageToString(text_format.Parse("name: 'id' number: 7", Field()), as_one_line=True)
'number: 7 name: "id"'
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from google.protobuf import text_format as _google

from fastproto import _errors
from fastproto._formats import _translate
from fastproto.compat import _host
from fastproto.compat._fallback import in_place_of

if TYPE_CHECKING:
    from google.protobuf.text_format import Error as Error
    from google.protobuf.text_format import ParseError as ParseError
else:
    __all__ = list(_google.__all__)

_F = TypeVar("_F", bound=Callable[..., Any])


def __getattr__(name: str) -> Any:
    return getattr(_google, name)


def __dir__() -> list[str]:
    return dir(_google)


@in_place_of(_google.MessageToString)
def MessageToString(
    message: Any,
    *,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    descriptor_pool: Any = None,
    indent: int = 0,
) -> str:
    text = _translate.google_to_text(
        _host, message, descriptor_pool, as_one_line, as_utf8, use_short_repeated_primitives, indent
    )
    return text[:-1] if as_one_line else text


def MessageToBytes(message: Any, **kwargs: Any) -> bytes:
    """Return `MessageToString(message, **kwargs)` as ASCII, or as UTF-8 with `as_utf8=True`."""
    return MessageToString(message, **kwargs).encode("utf-8" if kwargs.get("as_utf8") else "ascii")


@in_place_of(_google.PrintMessage)
def PrintMessage(
    message: Any,
    out: IO[str],
    *,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    descriptor_pool: Any = None,
    indent: int = 0,
) -> None:
    if text := _translate.google_to_text(
        _host, message, descriptor_pool, as_one_line, as_utf8, use_short_repeated_primitives, indent
    ):
        out.write(text)


def _reader(merges: bool, by_lines: bool) -> Callable[..., Any]:
    """Return the native side of one of the four functions that parse."""

    def read(
        text: Any,
        message: Any,
        *,
        allow_unknown_extension: bool = False,
        allow_unknown_field: bool = False,
        descriptor_pool: Any = None,
        max_recursion_depth: int | None = None,
    ) -> Any:
        present = None if merges else message.ListFields()
        named: list[tuple[int, ...]] = []
        data = _translate.google_from_text(
            _host,
            message,
            descriptor_pool,
            text,
            merges,
            allow_unknown_field,
            allow_unknown_extension,
            max_recursion_depth,
            named if present else None,
        )
        if present and not _taken_numbers(present).isdisjoint(number for (number,) in named):
            raise _errors.Error("a singular field, or its oneof, is set already")
        if data:  # Even an empty merge would make the message present in its parent.
            message.MergeFromString(data)
        return message

    def read_lines(lines: list[Any], message: Any, **options: Any) -> Any:
        return read("\n".join(line if isinstance(line, str) else line.decode() for line in lines), message, **options)

    return read_lines if by_lines else read


def _taken_numbers(present: list[tuple[Any, Any]]) -> set[int]:
    groups = (field.containing_oneof.fields if field.containing_oneof else [field] for field, _ in present)
    return {field.number for group in groups for field in group}


def _with_listed_lines(function: _F) -> _F:
    """A file can be read only once, and Google's function may need its lines after ours."""

    @functools.wraps(function)
    def call(lines: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        return function(list(lines), *args, **kwargs)

    return cast(_F, call)


_parse_lines: Callable[..., Any] = _google.ParseLines  # type: ignore[attr-defined]  # The stubs lack it.
Parse = in_place_of(_google.Parse)(_reader(merges=False, by_lines=False))
Merge = in_place_of(_google.Merge)(_reader(merges=True, by_lines=False))
ParseLines = _with_listed_lines(in_place_of(_parse_lines)(_reader(merges=False, by_lines=True)))
MergeLines = _with_listed_lines(in_place_of(_google.MergeLines)(_reader(merges=True, by_lines=True)))
