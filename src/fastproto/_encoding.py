"""The one place where the bytes of a file become text, and text becomes such bytes again.

Bytes that are not UTF-8 pass as lone surrogates: a parser then names their place, and a comment keeps them.
"""

from __future__ import annotations

import codecs
import io
import json

from fastproto._errors import DecodeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

MARK = "\ufeff"


def encoding_of(head: bytes) -> str:
    """Name the codec for data that starts with these four bytes or more. It keeps a byte order mark, as `MARK`."""
    name = json.detect_encoding(head).removesuffix("-sig")
    return name + ("-le" if head[0] == 0xFF else "-be") if name in ("utf-16", "utf-32") else name


def decode(data: bytes) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32, with its line ends as they are and no byte order mark."""
    name = encoding_of(data)
    try:
        return data.decode(name, _errors(name)).removeprefix(MARK)
    except UnicodeDecodeError as error:
        raise DecodeError(f"invalid {name.upper()} ({error.reason})", offset=error.start) from None


def to_utf8(data: bytes) -> bytes:
    """Return `decode(data)` as UTF-8, with no copy if it is that already."""
    return data.removeprefix(codecs.BOM_UTF8) if encoding_of(data) == "utf-8" else decode(data).encode()


def encode_like(text: str, original: bytes) -> bytes:
    """Return `text` in the encoding of `original`, with a byte order mark if that has one."""
    name = encoding_of(original)
    mark = MARK if original.startswith(MARK.encode(name)) else ""
    return (mark + text).encode(name, _errors(name))


def reader(file: IO[bytes], head: bytes) -> io.TextIOWrapper:
    """Return the text of a file that starts with `head`, as it arrives. Lines end in LF, and `MARK` stays."""
    name = encoding_of(head)
    return io.TextIOWrapper(file, name, _errors(name))


def _errors(name: str) -> str:
    return "surrogateescape" if name == "utf-8" else "strict"
