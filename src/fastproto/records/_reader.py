"""Reading one stream of records, a buffer at a time."""

from __future__ import annotations

import functools
import itertools
import operator
import os
import sys
from array import array
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from fastproto._codec import Message, split_fields
from fastproto._errors import DecodeError
from fastproto._files import compression as compressions
from fastproto._files.snapshots import Snapshot
from fastproto._files.stream import CHUNK_SIZE, Stream
from fastproto._schema.arguments import message_class
from fastproto.records._faults import CUT, framing_fault, looks_like, no_tfrecord
from fastproto.records._framing import (
    FOOTER_SIZE,
    HEADER_SIZE,
    MAX_LENGTH,
    ends_of,
    read_long,
    split,
    starts_tfrecord,
)

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)

NO_END = 2**63 - 1
_HEAD_SIZE = 512  # bytes that tell what a wrong file is
_LONG = 1 << 15  # bytes of a record that is worth a read of its own


def is_delimited(format: str) -> bool:
    if format not in ("tfrecord", "delimited"):
        raise ValueError(f"format must be 'tfrecord' or 'delimited', got {format!r}")
    return format == "delimited"


class Options:
    """How to read, checked before any file is opened. `chunk_size` is about the bytes of a list of payloads."""

    def __init__(
        self, format: str, compression: str | None = None, max_length: int | None = None, chunk_size: int = CHUNK_SIZE
    ) -> None:
        self.delimited = is_delimited(format)
        self.compression = compressions.checked(compression)
        self.max_length = None if max_length is None else min(operator.index(max_length), MAX_LENGTH)
        self.chunk_size = chunk_size
        if self.max_length is not None and self.max_length < 0:
            raise ValueError(f"max_length must not be negative, got {max_length}")

    def compression_of(self, stream: Stream) -> str:
        """Name the compression of a record file, without consuming any of it."""
        if self.compression:
            return self.compression
        if self.delimited:
            return compressions.by_content(stream, _is_plain_delimited)
        return "none" if starts_tfrecord(stream.peek(HEADER_SIZE)) else compressions.by_content(stream, None)


def _is_plain_delimited(_kind: str, start: bytes, fails_early: bool) -> bool:
    """Tell plain records from a damaged stream with the same header, as a float first in 72 bytes spells one."""
    payloads, used, stop, _ = split(start, True, MAX_LENGTH)
    is_framed = used == len(start) if len(start) < compressions.TRIAL_SIZE else stop in CUT
    return (fails_early and is_framed) or any(map(is_message, payloads[:1]))


def is_message(payload: bytes) -> bool:
    try:
        split_fields(payload)
    except DecodeError:
        return False
    return True


def decoder(M: type[_M], max_depth: int | None) -> Callable[[bytes], _M]:
    message_class(M)
    if max_depth is None:
        return M.decode
    decode = functools.partial(M.decode, max_depth=max_depth)
    decode(b"")  # A bad limit is refused now, not at the first record.
    return decode


class Range(NamedTuple):
    """The records of a plain file from number `record`, at `offset`, that start before `end`.

    With `bounds`, from an index, record `i` must reach from `bounds[i]` to `bounds[i + 1]`.
    """

    data: Snapshot
    record: int
    offset: int
    end: int
    bounds: array[int] | None = None


class Reader:
    """The records of one stream. `record` and `offset` are the place of the latest chunk.

    With `part`, the stream stands at the start of that.
    """

    def __init__(self, stream: Stream, name: str, options: Options, part: Range | None = None) -> None:
        self.name = name
        self.record, self.offset, self._end = (part.record, part.offset, part.end) if part else (0, 0, NO_END)
        self._data: Snapshot | None = part.data if part else None
        self._bounds: array[int] | None = part.bounds if part else None
        self.compression = "none" if part else options.compression_of(stream)
        self._input = stream if self.compression == "none" else compressions.inflated(stream, self.compression)
        self._options = options
        default_length = MAX_LENGTH if self.compression == "none" else compressions.MAX_INFLATED_LENGTH
        self._max_length = default_length if options.max_length is None else options.max_length
        self._head = b""
        # The descriptor of a whole local file, which may grow while it is read, but must keep its start.
        self._watched: int | None = None
        self._expected = max(self._end - self.offset, 0)  # bytes, as far as is known
        self._looked_at = stream.fetched
        if not part and (local := self._input.local_file()):
            file, self._expected = local
            self._watched = file.fileno() if file.tell() == stream.fetched else None
        self._payloads: list[bytes] = []
        self._known_ends: memoryview | None = None
        self._late_fault: DecodeError | None = None
        self._framed = memoryview(b"")  # The latest chunk as the file has it, unless its records are long.

    def chunks(self) -> Iterator[list[bytes]]:
        """Yield the payloads in lists, none empty, as they arrive."""
        delimited, chunk_size = self._options.delimited, self._options.chunk_size
        # To clear a whole chunk would take as long as to read a small file.
        buffer = memoryview(bytearray(min(CHUNK_SIZE, self._expected + _HEAD_SIZE)))
        held = 0  # Bytes of a record that is not whole yet.
        length = filled = 0
        while self.offset < self._end:
            wanted = max(length + HEADER_SIZE + FOOTER_SIZE, held + chunk_size // 2, chunk_size)
            if held == len(buffer) or filled == len(buffer) < chunk_size:
                # Room follows the bytes that came, never the length that they claim.
                larger = memoryview(bytearray(min(4 * len(buffer), wanted + chunk_size)))
                larger[:held] = buffer[:held]
                buffer = larger
            count = self._read(buffer[held:wanted])
            filled = held = held + count
            if not held and self._end == NO_END:
                self._check_file()
                return
            if not self.offset:
                self._head = buffer[: min(held, _HEAD_SIZE)].tobytes()
                if delimited and starts_tfrecord(self._head):
                    raise self._here(DecodeError("this is a TFRecord file, not a delimited one"))
            payloads, used, stop, length = split(buffer[:held], delimited, self._max_length, self._end - self.offset)
            if payloads:
                self._framed = buffer[:used]
                yield from self._hand_out(payloads, used)
                held -= used
                buffer[:held] = buffer[used : used + held]
            if stop != "at end" and (not count or stop not in CUT):
                raise self._explain(stop, length, held)
            if stop == "in payload" and length >= _LONG and not delimited:
                held = yield from self._long_records(buffer.obj, held)
                length = 0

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
        end = self._ends()[index] - (0 if self._options.delimited else FOOTER_SIZE)
        error.file = self.name
        error.record = self.record + index
        error.offset = end - len(self._payloads[index]) + (error.offset or 0)
        if doubt := self._doubt():
            error.reason = error.args[0] + doubt

    def _long_records(self, buffer: Any, held: int) -> Generator[list[bytes], None, int]:
        """Read long records straight into their `bytes`, which spares a copy. Return what `buffer` then holds.

        Anything unusual is left for `chunks` to read and explain.
        """
        if (local := self._input.local_file()) is None or self._input.is_ahead:
            return held
        file, size = local
        descriptor, self._framed = file.fileno(), memoryview(b"")
        file_end = self.offset + held + size - file.tell()
        while True:
            limit = min(self._options.chunk_size, self._end - self.offset)
            payloads, used, held_now = read_long(
                descriptor, buffer, held, _LONG, self._max_length, file_end - self.offset, limit
            )
            if not payloads:
                break
            self._input.fetched += used + held_now - held
            held = held_now
            yield from self._hand_out(payloads, used)
        return held

    def _hand_out(self, payloads: list[bytes], size: int) -> Iterator[list[bytes]]:
        self._payloads, self._known_ends = payloads, None
        self._check_file()
        if self._bounds is not None:
            ends, expected = self._ends(), memoryview(self._bounds)[self.record :]
            if ends != expected[1 : len(ends) + 1]:
                sound = next(i for i, end in enumerate(ends) if end != expected[i + 1])
                yield from [payloads[:sound]] if sound else []
                self.record += sound
                self.offset = expected[sound]
                said, size = expected[sound + 1] - self.offset, ends[sound] - self.offset
                raise self._here(DecodeError(f"the index gives the record a size of {said} bytes, but it has {size}"))
        yield payloads
        self.record += len(payloads)
        self.offset += size

    def _check_file(self) -> None:
        """A local file can be rewritten in place at any time, and its new records would follow the old."""
        if sys.platform != "win32" and self._watched is not None:
            came_at_once = self._input.fetched == self._looked_at == self._expected
            if not came_at_once and os.pread(self._watched, len(self._head), 0) != self._head:
                raise self._here(DecodeError("the file was rewritten while it was read"))
        elif self._data is not None and isinstance(self._data.file, str):
            self._data.check(self.record, self.offset)

    def _ends(self) -> memoryview:
        """Return where each record of the latest chunk ends in the file."""
        if self._known_ends is not None:  # A caller may place an error in every record.
            return self._known_ends
        if self._framed:
            ends = memoryview(ends_of(self._framed.tobytes(), self._options.delimited, self.offset, NO_END)).cast("Q")
        else:
            sizes = (HEADER_SIZE + len(payload) + FOOTER_SIZE for payload in self._payloads)
            ends = memoryview(array("Q", itertools.accumulate(sizes, initial=self.offset)))[1:]
        self._known_ends = ends
        return ends

    def _read(self, room: memoryview) -> int:
        """Read once. For larger chunks than inflating gives, go on until `room` is full or a fault comes."""
        fills = self.compression != "none" and self._options.chunk_size > CHUNK_SIZE
        count = 0
        while self._late_fault is None:
            try:
                count += (more := self._input.readinto(room[count:]))
            except DecodeError as error:
                self._late_fault = error
                break
            if not (fills and more and count < len(room)):
                break
        if self._late_fault is not None and not count:
            fault = self._late_fault
            is_a_guess = self._options.delimited and not self._options.compression and self.compression != "none"
            hint = '; if the file is not compressed, pass compression="none"' if is_a_guess and not self.record else ""
            raise self._here(type(fault)(fault.reason + hint))
        return count

    def _here(self, error: DecodeError) -> DecodeError:
        error.file, error.record, error.offset = self.name, self.record, self.offset
        return error

    def _explain(self, stop: str, length: int, held: int) -> DecodeError:
        if self._data is None:
            self._check_file()
        else:  # A remote file too.
            self._data.check(self.record, self.offset)
        fault = framing_fault(stop, length, held, self._max_length, self._options.delimited)
        if not self._options.delimited and not self.offset and stop in ("in header", "bad length"):
            fault = no_tfrecord(fault, self._head, self.name)
        elif doubt := self._doubt():
            fault = DecodeError(fault.reason + doubt)
        elif self._bounds is not None and stop != "bad payload":
            fault.reason += "; the index may be that of another file"
        return self._here(fault)

    def _doubt(self) -> str:
        """Say what else a delimited file may be. Any bytes pass for its records, so the fault can come late."""
        if not self._options.delimited or any(map(is_message, split(self._head, True, MAX_LENGTH, 1)[0])):
            return ""
        guess = looks_like(self._head, "delimited", self.name)
        return "" if guess in (None, "text") else f" (the file looks like {guess})"


def items(readers: Generator[Reader, None, None], decode: Callable[[bytes], Any] | None) -> Generator[Any, None, None]:
    with closing(readers):
        for reader in readers:
            for chunk in reader.chunks():
                yield from chunk if decode is None else reader.decode(chunk, decode)


def batches(readers: Generator[Reader, None, None], size: int) -> Generator[list[bytes], None, None]:
    batch: list[bytes] = []
    try:
        with closing(readers):
            for reader in readers:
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
