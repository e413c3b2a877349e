"""Gzip and zlib: recognising them, and inflating in bounded memory."""

from __future__ import annotations

import os
import zlib

from fastproto._errors import DecodeError
from fastproto._files.sources import Stream
from fastproto.records._framing import MAX_LENGTH, split, starts_tfrecord

WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
SUFFIXES = {".gz": "gzip", ".gzip": "gzip", ".zlib": "zlib", ".zz": "zlib"}

_OTHER_SUFFIXES = (".bz2", ".xz", ".zst", ".lz4", ".zip", ".snappy")
_INPUT_SIZE = 1 << 16
_PROBE_SIZE = 1 << 13  # Inflates to 8 MiB at most.
_EARLY = 256  # Bytes that only resemble a compressed stream break its rules before this.


def checked(compression: str | None) -> str | None:
    """Return "gzip", "zlib", "none", or None for "not said". TensorFlow's spellings are accepted."""
    if compression is None:
        return None
    name = (compression.lower() or "none") if isinstance(compression, str) else None
    if name not in ("gzip", "zlib", "none"):
        raise ValueError(f"compression must be 'gzip', 'zlib' or 'none', got {compression!r}")
    return name


def by_suffix(name: str) -> str:
    suffix = os.path.splitext(name)[1].lower()
    if suffix in _OTHER_SUFFIXES:
        raise ValueError(f"{name}: {suffix} compression is not supported; use .gz or .zlib")
    return SUFFIXES.get(suffix, "none")


def by_header(head: bytes) -> str:
    """Name the compression whose header `head` starts with. Plain bytes can start so too."""
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    if len(head) >= 2 and head[0] & 0x8F == 8 and not head[1] & 0x20 and (head[0] << 8 | head[1]) % 31 == 0:
        return "zlib"
    return "none"


def by_content(stream: Stream, delimited: bool) -> str:
    """Name the compression of a record file, without consuming any of it."""
    if not delimited:
        head = stream.peek(12)
        return "none" if starts_tfrecord(head) else by_header(head)
    first = stream.peek(1)
    # Wait for more bytes only if the first could start a header: a pipe may hold one short record.
    if not first or (first[0] != 0x1F and first[0] & 0x8F != 8):
        return "none"
    kind = by_header(stream.peek(3))
    return "none" if kind == "none" or _only_resembles(kind, stream.peek(_PROBE_SIZE)) else kind


def by_trial(stream: Stream) -> str:
    """Name the compression of a file of unknown format. A message can start like zlib, but never like gzip."""
    head = stream.peek(2)
    if head != b"\x1f\x8b" and by_header(head) == "none":
        return "none"
    kind = by_content(stream, False)
    if kind != "zlib":
        return kind
    probe = stream.peek(_PROBE_SIZE)
    inflater = zlib.decompressobj()
    try:
        if starts_tfrecord(inflater.decompress(probe, 12)):
            return kind
        inflater.decompress(inflater.unconsumed_tail)
    except zlib.error:
        return "none"
    return kind if inflater.eof or len(probe) == _PROBE_SIZE else "none"


def _only_resembles(kind: str, probe: bytes) -> bool:
    """Tell plain delimited records from a compressed stream, sound or damaged, with the same header.

    A record of 72 bytes whose first field is a float starts with a valid zlib header, for one.
    """
    is_whole_file = len(probe) < _PROBE_SIZE
    inflater = zlib.decompressobj(WINDOW_BITS[kind])
    fails_early = True
    try:
        inflater.decompress(probe[:_EARLY])
        fails_early = False
        inflater.decompress(probe[_EARLY:])
        if inflater.eof or not is_whole_file:
            return False
    except zlib.error:
        pass
    payloads, used, stop, _ = split(probe, True, MAX_LENGTH)
    if payloads and is_message(payloads[0]):
        return True
    return fails_early and (used == len(probe) if is_whole_file else stop in ("in header", "in payload"))


def is_message(payload: bytes) -> bool:
    from fastproto._codec import split_fields

    try:
        split_fields(payload)
    except DecodeError:
        return False
    return True


class Inflater:
    """The content of a compressed stream of one member or several.

    Everything before a fault is delivered; the next read raises a `DecodeError` with no place.
    """

    def __init__(self, stream: Stream, kind: str) -> None:
        self._stream = stream
        self._kind = kind
        self._member = zlib.decompressobj(WINDOW_BITS[kind])
        self._input = b""
        self._is_empty = not stream.peek(1)
        self._fault: str | None = None

    def readinto(self, room: memoryview) -> int:
        data = self.read(min(len(room), 1 << 20))
        room[: len(data)] = data
        return len(data)

    def read(self, size: int) -> bytes:
        while self._fault is None:
            if self._is_empty or (self._member.eof and not self._start_member()):
                return b""
            if data := self._inflate(size):
                return data
            if not self._input and not self._member.eof and self._fault is None:
                self._input = self._stream.read(_INPUT_SIZE)
                if not self._input:
                    self._fault = f"truncated {self._kind} stream"
        raise DecodeError(self._fault)

    def _start_member(self) -> bool:
        self._input = self._input.lstrip(b"\0")  # Tapes and block devices pad with zeros.
        while not self._input:
            data = self._stream.read(_INPUT_SIZE)
            if not data:
                return False
            self._input = data.lstrip(b"\0")
        self._member = zlib.decompressobj(WINDOW_BITS[self._kind])
        return True

    def _inflate(self, size: int) -> bytes:
        before = self._member.copy()
        try:
            data = self._member.decompress(self._input, size)
        except zlib.error as error:
            self._fault = f"corrupt {self._kind} stream ({str(error).rpartition(': ')[2]})"
            # zlib drops what it had inflated in the call that failed, so go over that input again.
            rescued = bytearray()
            try:
                for i in range(len(self._input)):
                    rescued += before.decompress(self._input[i : i + 1])
            except zlib.error:
                pass
            return bytes(rescued[:size])
        self._input = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
        return data
