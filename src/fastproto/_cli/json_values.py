"""JSON as people have it: one value, an array, or a value a line."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterator

from fastproto import _encoding
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto.records._framing import MAX_LENGTH

_SPACE = re.compile(r"[ \t\r\n]*")
# Only finds where a value ends. Numbers stay text, so that none is too long to convert.
_SCANNER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def check_length(length: int, max_length: int) -> None:
    if length > max_length:
        hint = " (raise max_length to read it)" if max_length < MAX_LENGTH else ""
        raise DecodeError(f"the message is over the limit of {max_length} bytes{hint}")


def json_messages(
    stream: Stream, parse: Callable[[str], Message], max_length: int, *, by_lines: bool
) -> Iterator[tuple[Message, bool]]:
    """Yield each message, and whether it is known to be the only one. Only a value a line is read as it comes."""
    file = _encoding.reader(io.BufferedReader(stream, CHUNK_SIZE), stream.peek(4))
    number = 0

    def next_line() -> str:
        nonlocal number
        while line := file.readline(max_length + 2):
            number += 1
            check_length(len(line) - 1, max_length)
            if line.strip(" \t\n" + _encoding.MARK):
                return line.removeprefix(_encoding.MARK)  # Each of several joined files may have a byte order mark.
        return ""

    try:
        line = next_line()
        if not line:
            return
        try:
            first = _parse_span(parse, line, 0, len(line.rstrip("\n")), number)
        except DecodeError:
            if by_lines and line.strip() != "{" and not line.lstrip().startswith("["):
                raise
            pieces, length = [line], len(line)
            while piece := file.read(CHUNK_SIZE):
                pieces.append(piece)
                length += len(piece)
                check_length(length, max_length)
        else:
            line = "" if by_lines else next_line()
            yield first, not by_lines and not line
            while line := line or next_line():
                yield _parse_span(parse, line, 0, len(line.rstrip("\n")), number), False
                line = ""
            return
    except UnicodeDecodeError as error:
        raise DecodeError(f"invalid {file.encoding.upper()} after line {number}") from error
    yield from _document(parse, "".join(pieces), number)


def _parse_span(parse: Callable[[str], Message], text: str, start: int, end: int, first_line: int) -> Message:
    try:
        return parse(text[start:end])
    except DecodeError as error:
        if (error.line or 1) == 1:
            error.column = (error.column or 1) + start - text.rfind("\n", 0, start) - 1
        error.line = (error.line or 1) + text.count("\n", 0, start) + first_line - 1
        raise


def _document(parse: Callable[[str], Message], text: str, first_line: int) -> Iterator[tuple[Message, bool]]:
    try:
        message = _parse_span(parse, text, 0, len(text), first_line)
    except DecodeError:
        for start, end in _spans(text, first_line):
            yield _parse_span(parse, text, start, end, first_line), False
    else:
        yield message, True


def _spans(text: str, first_line: int) -> Iterator[tuple[int, int]]:
    """Yield the items of an array, or values that follow each other as `jq` prints them.

    A value with no sound end runs to the end of the text, so that the message's parser explains the fault.
    """

    def skip(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]

    def fault(reason: str, position: int) -> DecodeError:
        line = first_line + text.count("\n", 0, position)
        return DecodeError(reason, line=line, column=position - text.rfind("\n", 0, position))

    position = skip(0)
    is_array = text.startswith("[", position)
    position = skip(position + is_array)
    has_more = not (is_array and text.startswith("]", position))
    while has_more:
        try:
            end = _SCANNER.raw_decode(text, position)[1]
        except (json.JSONDecodeError, RecursionError):
            end = len(text)
        yield position, end
        position = skip(end)
        has_more = text.startswith(",", position) if is_array else position < len(text)
        position = skip(position + (is_array and has_more))
    if is_array and not text.startswith("]", position):
        raise fault("expected ',' or ']'", position)
    if is_array and skip(position + 1) < len(text):
        raise fault("unexpected text after the array", skip(position + 1))
