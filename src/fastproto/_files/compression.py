"""Gzip and zlib: recognising them, and inflating in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastproto._errors import DecodeError
from fastproto._files.stream import CHUNK_SIZE, Stream, TruncatedError

if TYPE_CHECKING:
    import zlib as zlib
else:
    try:
        from zlib_ng import zlib_ng as zlib
    except ImportError:  # It is a dependency only where it has wheels.
        import zlib

WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
MAX_INFLATED_LENGTH = 1 << 28  # The default limit for one message: a small file can inflate a thousandfold.
TRIAL_SIZE = 1 << 13  # Inflates to 8 MiB at most.

_INPUT_SIZE = 1 << 16
_TENSORFLOW_BUFFER = 1 << 18
_EARLY = 256  # Bytes that only resemble a compressed stream break its rules before this.


def checked(compression: str | None) -> str | None:
    """Return "gzip", "zlib", "none", or None for "not said". TensorFlow's spellings are accepted."""
    if compression is None:
        return None
    name = (compression.lower() or "none") if isinstance(compression, str) else None
    if name not in ("gzip", "zlib", "none"):
        raise ValueError(f"compression must be 'gzip', 'zlib' or 'none', got {compression!r}")
    return name


def by_content(stream: Stream, is_plain: Callable[[str, bytes, bool], bool] | None) -> str:
    """Name the compression of a stream, without consuming any of it.

    Plain bytes can start like a header: a message that starts with the number 29 in field 1 does. So the start is
    inflated on trial. If that fails, `is_plain` decides from the header's kind, the bytes tried, and whether they
    failed early. With None the header alone decides.
    """
    first = stream.peek(1)
    # Wait for more bytes only if the first could start a header: a pipe may hold one short record.
    head = stream.peek(3) if first == b"\x1f" or (first and first[0] & 0x8F == 8) else b""
    is_zlib = len(head) > 1 and first != b"\x1f" and not head[1] & 0x20 and (head[0] << 8 | head[1]) % 31 == 0
    kind = "zlib" if is_zlib else "gzip" if head == b"\x1f\x8b\x08" else "none"
    if kind == "none" or is_plain is None:
        return kind
    start = stream.peek(TRIAL_SIZE)
    trial = zlib.decompressobj(WINDOW_BITS[kind])
    fails_early = True
    with suppress(zlib.error):
        trial.decompress(start[:_EARLY])
        fails_early = False
        trial.decompress(start[_EARLY:])
        if trial.eof or len(start) == TRIAL_SIZE:
            return kind
    return "none" if is_plain(kind, start, fails_early) else kind


def unpacked(stream: Stream, compression: str | None = None, name: str = "") -> tuple[Stream, str]:
    """Return the content of a stream that holds a message or text, and its compression: as said, or as found."""

    def is_plain(kind: str, start: bytes, fails_early: bool) -> bool:
        # No message or text starts like gzip.
        return kind == "zlib" and not name.lower().endswith((".zlib", ".zz")) and (fails_early or len(start) < _EARLY)

    kind = compression or by_content(stream, is_plain)
    return (stream if kind == "none" else inflated(stream, kind)), kind


def inflated(stream: Stream, kind: str) -> Stream:
    return _Inflated(_inflate(stream, kind))


def takes_another_member(file: Any, kind: str) -> bool:
    """Tell whether TensorFlow would read on, if a stream of this kind were added to a file that is not empty.

    It never does after a zlib stream. In gzip it stops at padding, and wherever a call of `inflate` ends a member
    and yields nothing: at an empty member, and where the end of its buffer parts a member's data from its trailer.
    """
    if kind != "gzip":
        return kind == "none"
    member = zlib.decompressobj(WINDOW_BITS[kind])
    with suppress(zlib.error):
        while data := file.read(_TENSORFLOW_BUFFER):
            while data or not member.eof:
                if member.eof:
                    member = zlib.decompressobj(WINDOW_BITS[kind])
                if not member.decompress(data, _TENSORFLOW_BUFFER):
                    if member.eof:
                        return False
                    break
                data = member.unused_data if member.eof else member.unconsumed_tail
    return member.eof


class _Inflated(Stream):
    def _next(self, size: int) -> bytes:
        return next(filter(None, self._file), b"")


def _inflate(stream: Stream, kind: str) -> Iterator[bytes]:
    """Yield the content of one member or several: all that precedes a fault, then a `DecodeError` with no place.

    The `gzip` module would drop the last good block, hold back a pipe's records, and not read zlib.
    """
    member = zlib.decompressobj(WINDOW_BITS[kind])
    while data := stream.read(_INPUT_SIZE):
        is_full = False
        while data or is_full:
            if member.eof:
                if not (data := data.lstrip(b"\0")):  # Tapes and block devices pad with zeros.
                    break
                member = zlib.decompressobj(WINDOW_BITS[kind])
            before = member.copy()
            try:
                piece = member.decompress(data, CHUNK_SIZE)
            except zlib.error as error:
                with suppress(zlib.error):  # zlib drops what the call had inflated, so go over its input again.
                    yield from (before.decompress(data[i : i + 1]) for i in range(len(data)))
                raise DecodeError(f"corrupt {kind} stream ({str(error).rpartition(': ')[2]})") from None
            yield piece
            is_full = len(piece) == CHUNK_SIZE
            data = member.unused_data if member.eof else member.unconsumed_tail
    if stream.fetched and not member.eof:
        raise TruncatedError(f"truncated {kind} stream")
