"""The format of a file, by its content."""

from __future__ import annotations

import re

from fastproto import _encoding
from fastproto._codec import set_fields, split_fields, unknown_bytes
from fastproto._errors import DecodeError
from fastproto.config._fields import Scope

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")


def by_content(data: bytes, scope: Scope | None) -> str:
    """Return "binary", "json" or "text" for one message.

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
    if is_plausible and not _CONTROL.search(text) and not _is_sound_binary(data, scope):
        return format
    try:
        # A string of 35 bytes in field 1 is a newline and a comment, which parses and sets nothing.
        is_text = scope is not None and set_fields(scope.parse(scope.top, text, is_json=format == "json"))
    except DecodeError:
        return "binary"
    return format if is_text else "binary"


def _is_sound_binary(data: bytes, scope: Scope | None) -> bool:
    try:
        return bool(split_fields(data)) if scope is None else not unknown_bytes(scope.top.decode(data))
    except DecodeError:
        return False
