"""The input of a text reader: bring it to UTF-8, and say what stands where it goes wrong.

All but `to_utf8` run only after an error. Offsets count the bytes of the UTF-8 form.
"""

from __future__ import annotations

import json
import re
import unicodedata

from fastproto import _encoding
from fastproto._codec import plain_view
from fastproto._errors import DecodeError
from fastproto._signatures import looks_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_SAMPLE = 512  # bytes
_NOT_UTF8 = "which is not UTF-8; save the file as UTF-8"

# Patterns for what stands at an error, and what to do about it.
_ADVICE = (
    (r"[\u2018-\u201f\u00ab\u00bb\u2032\u2033\u00b4`\uff02]", 'use the straight quote "'),
    (r"[\u2010-\u2015\u2212]", "use the ASCII minus sign -"),
    (r"[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]", "use a plain space"),
    (r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]", "it is invisible: delete it"),
    (r"<{7}|={7}|>{7}", "this looks like an unresolved merge conflict"),
    (r"```", "remove the Markdown code fence"),
    (r"\+[\d.]", "a number takes no plus sign"),
)
_ADVICE_FOR_JSON = (
    (r"//|/\*|#", "JSON has no comments"),
    (r"'", "JSON takes double quotes"),
    (r"(True|False|None)\b", "JSON spells these true, false and null"),
    (r"(?i)(nan|-?inf|-?infinity)\b", 'write "NaN", "Infinity" or "-Infinity", with the quotes'),
    (r"-?0\d", "JSON allows no leading zero"),
)
_ADVICE_FOR_TEXT = ((r"//|/\*", "a comment starts with #"),)


def to_utf8(text: str | ReadableBuffer, path: str, is_json: bool) -> bytes:
    """Return the input as UTF-8 with no byte order mark. Bytes that are not UTF-8 stay for the reader to find."""
    if isinstance(text, str):
        try:
            return str.removeprefix(text, _encoding.MARK).encode("utf-8", "surrogateescape")
        except UnicodeEncodeError as error:
            reason = f"the text has the lone surrogate U+{ord(text[error.start]):04X}"
            raise _error_after(text.removeprefix(_encoding.MARK)[: error.start], reason, path) from None
    try:
        data = text if type(text) is bytes else plain_view(text).tobytes()
    except TypeError:
        advice = "; read the file first" if hasattr(text, "read") or hasattr(text, "read_bytes") else ""
        raise TypeError(f"{path}: the text must be str or bytes, not {type(text).__name__}{advice}") from None
    try:
        return _encoding.to_utf8(data)
    except DecodeError as error:
        # Zeros at the start of binary data make it pass for UTF-16 or UTF-32.
        if (mistake := mistaken_input(data, is_json)) and "text in UTF-" not in mistake:
            raise _error_after("", mistake, path) from None
        raise _error_after(_encoding.decode(data[: error.offset]), error.reason, path) from None


def _error_after(before: str, reason: str, path: str) -> DecodeError:
    data = before.encode("utf-8", "replace")
    line, column = place(data, len(data))
    return DecodeError(reason, path=path, line=line, column=column)


def place(data: bytes, offset: int) -> tuple[int, int]:
    """Return the line and the column, in characters, from 1. LF, CRLF and CR each end a line."""
    line_ends = data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset)
    line_start = max(data.rfind(b"\n", 0, offset), data.rfind(b"\r", 0, offset)) + 1
    return line_ends + 1, len(data[line_start:offset].decode("utf-8", "surrogateescape")) + 1


def mistaken_input(data: bytes, is_json: bool) -> str | None:
    """Say what the whole input seems to be, if that is not the format."""
    if not data.strip():
        return "the input is empty; a message with no fields is {} in JSON"
    what = looks_like(data, "json" if is_json else "text")
    return what and f"the input is not {'JSON' if is_json else 'the text format'}: it looks like {what}"


def describe(data: bytes, offset: int, is_json: bool) -> str:
    """Name the token at an offset, with advice if it is a common slip."""
    ahead = data[offset : offset + _SAMPLE].decode("utf-8", "surrogateescape")
    if not ahead:
        return "the end of the input"
    token = re.match(r"""(?a)"([^"\\\r\n]|\\.)*"?|'[^'\r\n]*'|[-+.\w]+|//|/\*""", ahead)
    if token is None:
        found = _character(ahead[0])
    elif token[0][0] in "\"'":
        found = f"the string {_printable(token[0])}"
    else:
        found = f"'{_printable(token[0])}'"
    for pattern, advice in _ADVICE + (_ADVICE_FOR_JSON if is_json else _ADVICE_FOR_TEXT):
        if re.match(pattern, ahead):
            return f"{found}; {advice}"
    return found


def _printable(text: str) -> str:
    shown = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text[:60])
    return f"{shown}..." if text[60:] else shown


def _character(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"the byte 0x{code - 0xDC00:02X}, {_NOT_UTF8}"
    if unicodedata.category(character) == "Cc":
        return f"the control character U+{code:04X}"
    if code < 0x80:
        return repr(character)
    name = "BYTE ORDER MARK" if code == 0xFEFF else unicodedata.name(character, "")
    label = f"U+{code:04X} {name}".rstrip()
    return f"'{character}' ({label})" if character.isprintable() else label


def unclosed_string(data: bytes, quote: int, stop: int) -> tuple[int, str]:
    """Return the place and the reason for a string that runs from `quote` into something that it cannot hold."""
    if stop < len(data) and data[stop] not in b"\r\n":
        return stop, f"a string cannot hold {_character(chr(data[stop]))} unless it is escaped"
    curly = max(data.rfind(mark.encode(), quote, stop) for mark in "\u201c\u201d\u2018\u2019")
    if curly >= 0:
        return curly, f"the string is not closed: found {describe(data, curly, False)}"
    if stop == len(data):
        return quote, "the input ends inside this string"
    return quote, "the string is not closed on its line (a line break in a string is written \\n)"


def bad_escape(data: bytes, backslash: int) -> str:
    """Say what is wrong with the escape at an offset."""
    ahead = data[backslash : backslash + 12].decode("utf-8", "replace")
    if ahead == "\\":
        return "the input ends inside an escape"
    number = re.match(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})", ahead)
    if number and 0xD800 <= int(number[1][1:], 16) < 0xE000:
        return f"the escape {number[0]} is a surrogate, not a character"
    escape = number or re.match(r"(?s)\\([0-7]{3}|[uUxX][0-9a-fA-F]*|.)", ahead)
    return f"{_printable(escape[0] if escape else ahead)} is not a valid escape (a backslash itself is written \\\\)"


def json_string(quoted: bytes) -> bytes:
    """Return the value of a JSON string, as UTF-8."""
    return str.encode(json.loads(quoted))
