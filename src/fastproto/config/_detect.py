"""The format of a file, by its name or its content."""

from __future__ import annotations

import os
import re
from typing import Any

from fastproto import _encoding
from fastproto._codec import Message, set_fields, split_fields, unknown_bytes
from fastproto._errors import DecodeError
from fastproto._files import compression

SUFFIXES = {
    suffix: format
    for format, suffixes in {
        "binary": "binpb pb bin onnx",
        "json": "json",
        "jsonl": "jsonl ndjson",
        "text": "txtpb pbtxt textproto textpb prototxt txt",
        "tfrecord": "tfrecord tfrecords tfrec",
        "delimited": "delimited",
    }.items()
    for suffix in suffixes.split()
}
_SHARD = re.compile(r"-\d+(-of-\d+)?$")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")


def by_name(name: str) -> str | None:
    """Name the format of `data.jsonl.gz`, `train.tfrecord-00001-of-00010` or `events.out.tfevents.1.host`."""
    parts = os.path.basename(name).lower().split(".")[1:]
    if parts and f".{parts[-1]}" in compression.SUFFIXES:
        parts.pop()
    format = SUFFIXES.get(_SHARD.sub("", parts[-1])) if parts else None
    return format or ("tfrecord" if "tfevents" in parts else None)


def by_content(data: bytes, M: type[Message] | None, **options: Any) -> str:
    """Return "binary", "json" or "text" for one message. `options` are those of the parsers.

    A short binary message can be all printable, so what may be either is text only if it parses as text.
    """
    try:
        text = _encoding.decode(data)
    except DecodeError:
        return "binary"
    if not text or _CONTROL.search(text):
        return "binary"
    format = "json" if _JSON_START.match(text) else "text"
    # Binary data with a zero among its first bytes reads as UTF-16, but seldom as ASCII.
    is_plausible = text[:8].isascii() if b"\0" in data[:2] else not _STRAY_BYTE.search(text)
    if is_plausible and not _is_sound_binary(data, M):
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
