"""A record file reads the same whole, in shards and a few bytes at a time."""

import gzip
import io
import zlib

from fastproto import DecodeError, records
from fastproto.records._entries import parse_entries, print_entries
from fuzz.targets._messages import (
    split,
)
from tests.support import wire as plain


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:13])


def check_entries(text):
    """Whatever is accepted as the lines of an index has the numbers that Python finds there."""
    ends, used = parse_entries(text, 0, 1 << 40, 1)
    assert print_entries(0, ends).split() == [b"%d" % int(word) for word in text[:used].split()]


def run(data):
    choice, data = split(data)
    options = {"format": "delimited" if choice & 1 else "tfrecord", "max_length": 1 << 16}
    if choice & 8:  # The fuzzer cannot mend a checksum, so the first length gets a right one, and so does zlib.
        data = data[:8] + plain.masked_crc(data[:8]) + data[12:]
    if choice & 2:
        data = zlib.compress(data, 1)
    elif choice & 4:
        options["compression"] = "none"

    def read(stream, shard=None):
        found = []
        try:
            found.extend(records.read(stream, shard=shard, **options))
        except DecodeError as error:
            return found, str(error)
        return found, None

    payloads, fault = read(io.BytesIO(data))
    trickled, trickled_fault = read(Trickle(data))
    assert (fault is None) == (trickled_fault is None)
    shorter = min(len(payloads), len(trickled)) if fault else None
    assert payloads[:shorter] == trickled[:shorter]
    joined = []
    for number in range(3):
        found, shard_fault = read(io.BytesIO(data), (number, 3))
        joined += found
        if shard_fault:
            break
    assert (fault is None) == (shard_fault is None)
    assert fault or joined == payloads
    check_entries(data)
    out = io.BytesIO()
    records.write(out, payloads, format=options["format"])
    assert list(records.read(io.BytesIO(out.getvalue()), format=options["format"], compression="none")) == payloads
    if fault is None and choice & 7 == 4:
        assert out.getvalue() == data


def seeds():
    yield b"\x000 16\n16\t19 \n\n35 21"
    for payloads in ([], [b""], [b"one", b"", b"x" * 200], [bytes(range(256))] * 3):
        for choice, name in enumerate(["tfrecord", "delimited"]):
            out = io.BytesIO()
            records.write(out, payloads, format=name)
            data = out.getvalue()
            yield from (bytes([choice | flag]) + data for flag in (0, 2, 4, 8, 10))
            yield bytes([choice]) + zlib.compress(data)
            yield bytes([choice]) + gzip.compress(data, mtime=0) * 2
