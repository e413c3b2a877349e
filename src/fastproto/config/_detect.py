"""The format of a file, by its content."""

from __future__ import annotations

import re
from typing import Any

from fastproto import _encoding
from fastproto._codec import Message, set_fields, split_fields, unknown_bytes
from fastproto._errors import DecodeError

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")


def by_content(data: bytes, M: type[Message] | None, **options: Any) -> str:
    """Return "binary", "json" or "text" for one message. `options` are those of the parsers.

    A short binary message can be all printable, so what may be either is text only if it parses as text.
    """
    try:
        text = _encoding.decode(data)
    except DecodeError:
        return "binary"
    if not text:
        return "binary"
    format = "json" if _JSON_START.match(text) else "text"
    # Binary data with a zero among its first bytes reads as UTF-16, but seldom as ASCII.
    is_plausible = text[:8].isascii() if b"\0" in data[:2] else not _STRAY_BYTE.search(text)
    if is_plausible and not _CONTROL.search(text) and not _is_sound_binary(data, M):
        return format
    try:
        # A string of 35 bytes in field 1 is a newline and a comment, which parses and sets nothing.
        is_text = M is not None and set_fields((M.from_json if format == "json" else M.from_text)(text, **options))
    except DecodeError:
        return "binary"
    return format if is_text else "binary"


def _is_sound_binary(data: bytes, M: type[Message] | None) -> bool:
    try:
        return bool(split_fields(data)) if M is None else not unknown_bytes(M.decode(data))
    except DecodeError:
        return False
