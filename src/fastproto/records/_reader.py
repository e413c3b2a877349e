"""Reading record files, a buffer at a time."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from fastproto._codec import Message, split_fields
from fastproto._errors import DecodeError
from fastproto._files import compression as compressions
from fastproto._files.sources import File, name_of, opened
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._signatures import looks_like
from fastproto.records._framing import MAX_LENGTH, locate, split, starts_tfrecord

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)

_MOST_FRAMING = 16


def is_delimited(format: str) -> bool:
    if format not in ("tfrecord", "delimited"):
        raise ValueError(f"format must be 'tfrecord' or 'delimited', got {format!r}")
    return format == "delimited"


class Options:
    """How to read, checked before any file is opened."""

    def __init__(self, format: str, compression: str | None, max_length: int | None) -> None:
        self.delimited = is_delimited(format)
        self.compression = compressions.checked(compression)
        self.max_length = None if max_length is None else min(operator.index(max_length), MAX_LENGTH)
        if self.max_length is not None and self.max_length < 0:
            raise ValueError(f"max_length must not be negative, got {max_length}")


def is_message(payload: bytes) -> bool:
    try:
        split_fields(payload)
    except DecodeError:
        return False
    return True


def compression_of(stream: Stream, delimited: bool) -> str:
    """Name the compression of a record file, without consuming any of it."""
    if delimited:
        return compressions.by_content(stream, _is_plain_delimited)
    return "none" if starts_tfrecord(stream.peek(12)) else compressions.by_content(stream, None)


def _is_plain_delimited(_kind: str, start: bytes, fails_early: bool) -> bool:
    """Tell plain records from a damaged stream with the same header, as a float first in 72 bytes spells one."""
    payloads, used, stop, _ = split(start, True, MAX_LENGTH)
    is_framed = used == len(start) if len(start) < compressions.TRIAL_SIZE else stop in ("in header", "in payload")
    return (fails_early and is_framed) or any(map(is_message, payloads[:1]))


class Reader:
    """The records of one stream. `record` and `offset` are the place of the latest chunk."""

    def __init__(self, stream: Stream, name: str, options: Options) -> None:
        self.name = name
        self.record = 0
        self.offset = 0
        kind = options.compression or compression_of(stream, options.delimited)
        self._input, self.compression = compressions.unpacked(stream, kind)
        self._options = options
        default_length = MAX_LENGTH if kind == "none" else compressions.MAX_INFLATED_LENGTH
        self._max_length = default_length if options.max_length is None else options.max_length
        self._chunk = memoryview(b"")

    def chunks(self) -> Iterator[list[bytes]]:
        """Yield the payloads in lists, none empty, as they arrive."""
        delimited = self._options.delimited
        buffer = memoryview(bytearray(CHUNK_SIZE))
        held = 0  # Bytes of a record that is not whole yet.
        length = 0
        while True:
            wanted = max(length + _MOST_FRAMING, held + CHUNK_SIZE // 2, CHUNK_SIZE)
            if held == len(buffer):
                # Room follows the bytes that came, never the length that they claim.
                larger = memoryview(bytearray(min(4 * held, wanted + CHUNK_SIZE)))
                larger[:held] = buffer
                buffer = larger
            count = self._read(buffer[held:wanted])
            held += count
            if not held:
                return
            if delimited and not self.offset and starts_tfrecord(buffer[: min(held, 12)].tobytes()):
                raise self._fault("this is a TFRecord file, not a delimited one")
            payloads, used, stop, length = split(buffer[:held], delimited, self._max_length)
            if payloads:
                self._chunk = buffer[:used]
                yield payloads
                self.record += len(payloads)
                self.offset += used
                held -= used
                buffer[:held] = buffer[used : used + held]
            if not count or stop not in ("in header", "in payload"):
                raise self._fault(self._explain(stop, length, buffer[:held]))

    def decode(self, chunk: list[bytes], decode: Callable[[bytes], _T]) -> Iterator[_T]:
        """Yield the messages of the latest chunk."""
        payloads = iter(chunk)
        try:
            yield from map(decode, payloads)
        except DecodeError as error:
            self.place(error, len(chunk) - operator.length_hint(payloads) - 1)
            raise

    def place(self, error: DecodeError, index: int) -> None:
        """Move an error in payload `index` of the latest chunk to its place in the file."""
        start = locate(self._chunk.tobytes(), self._options.delimited, index)
        error.file = self.name
        error.record = self.record + index
        error.offset = self.offset + start + (error.offset or 0)

    def _read(self, room: memoryview) -> int:
        try:
            return self._input.readinto(room)
        except DecodeError as error:
            is_a_guess = self._options.delimited and not self._options.compression and not self.record
            hint = '; if the file is not compressed, pass compression="none"' if is_a_guess else ""
            raise self._fault(error.reason + hint) from None

    def _fault(self, reason: str) -> DecodeError:
        return DecodeError(reason, file=self.name, record=self.record, offset=self.offset)

    def _explain(self, stop: str, length: int, rest: memoryview) -> str:
        if stop == "bad payload":
            return "corrupt record (wrong checksum)"
        if stop == "too long":
            limit = "2 GiB" if length > MAX_LENGTH else f"{self._max_length} (raise max_length to read it)"
            return f"a record of {length} bytes is over the limit of {limit}"
        if stop == "in payload":
            return f"truncated record (its length is {length}, and the file ends {len(rest)} bytes after its start)"
        if stop == "bad length" and self._options.delimited:
            return "corrupt length (not a varint)"
        reason = "corrupt length (wrong checksum)" if stop == "bad length" else "truncated length"
        if self.offset or self._options.delimited:
            return reason
        more = memoryview(bytearray(512))
        if guess := looks_like(rest[:512].tobytes() + more[: self._read(more)], "tfrecord", self.name):
            return f"not a TFRecord file (it looks like {guess}): {reason}"
        return f'not a TFRecord file, or a damaged one (a delimited file needs format="delimited"): {reason}'


def readers(files: Iterable[File], options: Options) -> Generator[Reader, None, None]:
    """Yield a reader for each file, which is open until the next is asked for."""
    for file in files:
        with opened(file) as binary:
            yield Reader(Stream(binary), name_of(file), options)


def decoder(M: type[_M], max_depth: int | None) -> Callable[[bytes], _M]:
    if not isinstance(M, type) or not hasattr(M, "__fastproto__"):
        raise TypeError(f"M must be a fastproto message class, got {M!r}")
    if max_depth is None:
        return M.decode
    decode = functools.partial(M.decode, max_depth=max_depth)
    decode(b"")  # A bad limit is refused now, not at the first record.
    return decode


def payloads(files: Iterable[File], options: Options) -> Generator[bytes, None, None]:
    with closing(readers(files, options)) as each:
        for reader in each:
            for chunk in reader.chunks():
                yield from chunk


def messages(files: Iterable[File], options: Options, decode: Callable[[bytes], _T]) -> Generator[_T, None, None]:
    with closing(readers(files, options)) as each:
        for reader in each:
            for chunk in reader.chunks():
                yield from reader.decode(chunk, decode)


def batches(files: Iterable[File], options: Options, size: int) -> Generator[list[bytes], None, None]:
    batch: list[bytes] = []
    try:
        with closing(readers(files, options)) as each:
            for reader in each:
                for chunk in reader.chunks():
                    start = size - len(batch)
                    batch += chunk[:start]
                    while len(batch) == size:
                        yield batch
                        batch = chunk[start : start + size]
                        start += size
    except (DecodeError, OSError):
        if batch:
            yield batch
        raise
    if batch:
        yield batch
