"""Default values, as descriptors spell them."""

from __future__ import annotations

import re
import struct

_RANGES = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), range(-(2**31), 2**31)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), range(-(2**63), 2**63)),
    **dict.fromkeys(("uint32", "fixed32"), range(2**32)),
    **dict.fromkeys(("uint64", "fixed64"), range(2**64)),
}
_LETTER_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_WRITTEN_ESCAPES = {_LETTER_ESCAPES[letter]: "\\" + chr(letter) for letter in b"nrt\\'\""}


def parse(kind: str, text: str) -> bool | int | float | str | bytes:
    """Return the value that `text` spells; an enum's is its name. Raise `ValueError` if there is none."""
    if kind in ("string", "enum"):
        return text
    if kind == "bytes":
        return unescape(text)
    if kind == "bool" and text in ("true", "false"):
        return text == "true"
    if kind in ("float", "double"):
        return float(text) if kind == "double" else _round_to_float(float(text))
    if kind in _RANGES:
        value = int(text, 8 if re.fullmatch(r"-?0\d+", text) else 0)
        if value in _RANGES[kind]:
            return value
    raise ValueError(f"not a valid {kind}")


def unescape(text: str) -> bytes:
    """Return the bytes that C's escapes spell. Raise `ValueError` for an unknown one."""
    return re.sub(rb"\\([0-7]{1,3}|[xX][0-9a-fA-F]{1,2}|.?)", _unescape, text.encode("utf-8", "surrogateescape"))


def normalise(kind: str, text: str) -> str:
    """Return one spelling for all that mean the same: protoc and the runtimes do not agree on one."""
    value = parse(kind, text)
    if isinstance(value, bytes):
        return "".join(_WRITTEN_ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in value)
    if isinstance(value, float):
        short, exact = (f"{value:.{digits}g}" for digits in ((6, 9) if kind == "float" else (15, 17)))
        return short if parse(kind, short) == value else exact
    return text if isinstance(value, str) else str(value).lower()


def _round_to_float(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return value * float("inf")


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if len(escape) == 1 and escape[0] in _LETTER_ESCAPES:
        return bytes([_LETTER_ESCAPES[escape[0]]])
    return bytes([int(escape[1:], 16) if escape[:1] in b"xX" else int(escape, 8)])
