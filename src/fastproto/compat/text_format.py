"""Google's `text_format`, with the same results, in native code. Any other name here is Google's own.

>>> from google.protobuf.type_pb2 import Field
>>> from fastproto.compat import text_format
>>> text_format.MessageToString(text_format.Parse("name: 'id' number: 7", Field()), as_one_line=True)
'number: 7 name: "id"'
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from google.protobuf import text_format as _google

from fastproto.compat._fallback import NATIVE, in_place_of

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


def _print_message(message: Any, out: IO[str], **options: Any) -> None:
    if text := NATIVE.to_text(message, **options):
        out.write(text + " " if options.get("as_one_line") else text)


def _by_lines(google_function: _F, native: Callable[..., Any]) -> _F:
    """A file can be read only once, and Google's function may need its lines after ours."""

    def read(lines: list[Any], message: Any, **options: Any) -> Any:
        return native("\n".join(line if isinstance(line, str) else line.decode() for line in lines), message, **options)

    function = in_place_of(google_function, read)

    @functools.wraps(function)
    def call(lines: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        listed: list[Any] = []
        try:
            listed.extend(lines)
        except Exception as error:
            failing = _replay(listed, error)
        else:
            return function(listed, *args, **kwargs)
        return google_function(failing, *args, **kwargs)

    return cast(_F, call)


def _replay(lines: list[Any], error: Exception) -> Iterator[Any]:
    yield from lines
    raise error


def MessageToBytes(message: Any, **kwargs: Any) -> bytes:
    """Return `MessageToString(message, **kwargs)` as ASCII, or as UTF-8 with `as_utf8=True`."""
    return MessageToString(message, **kwargs).encode("utf-8" if kwargs.get("as_utf8") else "ascii")


_parse_lines: Callable[..., Any] = _google.ParseLines  # type: ignore[attr-defined]  # The stubs lack it.
MessageToString = in_place_of(_google.MessageToString, NATIVE.to_text)
PrintMessage = in_place_of(_google.PrintMessage, _print_message)
Parse = in_place_of(_google.Parse, NATIVE.parse_text)
Merge = in_place_of(_google.Merge, NATIVE.merge_text)
ParseLines = _by_lines(_parse_lines, NATIVE.parse_text)
MergeLines = _by_lines(_google.MergeLines, NATIVE.merge_text)
