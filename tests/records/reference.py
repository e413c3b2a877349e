"""The two formats, written from their specifications, slowly and with nothing of ours."""

import io
import itertools
import struct


def _entry(byte):
    for _ in range(8):
        byte = byte >> 1 ^ (0x82F63B78 if byte & 1 else 0)
    return byte


TABLE = [_entry(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def mask(crc):
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length, format="tfrecord"):
    if format == "tfrecord":
        return struct.pack("<Q", length) + mask(crc32c(struct.pack("<Q", length)))
    return bytes([length]) if length < 128 else bytes([length & 127 | 128]) + header(length >> 7, format)


def frame(payloads, format="tfrecord"):
    return b"".join(
        header(len(payload), format) + payload + (mask(crc32c(payload)) if format == "tfrecord" else b"")
        for payload in payloads
    )


def until_fault(iterator, kind):
    """Return what an iterator yields, and the error that must end it."""
    items = []
    try:
        for item in iterator:
            items.append(item)
    except kind as error:
        return items, error
    raise AssertionError(f"no {kind.__name__} after {len(items)} items")


class Trickle:
    """A file that has only `read`, and gives a few bytes a call."""

    def __init__(self, data, step=1):
        self.file, self.step = io.BytesIO(data), step

    def read(self, size):
        return self.file.read(min(size, self.step))


def index_of(payloads, format="tfrecord"):
    """The index that DALI and the tfrecord package read: each record's offset and its size with the framing."""
    sizes = [len(header(len(payload), format)) + len(payload) + 4 * (format == "tfrecord") for payload in payloads]
    return "".join(
        f"{end - size} {size}\n" for end, size in zip(itertools.accumulate(sizes), sizes, strict=True)
    ).encode()
