"""Saying what is wrong with a record file."""

from __future__ import annotations

from fastproto._errors import DecodeError
from fastproto._files.stream import TruncatedError
from fastproto.records._framing import MAX_LENGTH

CUT = ("in header", "in payload")  # Why `split` stops at a record that is not whole yet.


def framing_fault(stop: str, length: int, held: int, max_length: int, delimited: bool) -> DecodeError:
    """Explain why `split` stopped at a record of this length, of which `held` bytes came."""
    if stop == "in header":
        return TruncatedError("truncated length")
    if stop == "in payload":
        return TruncatedError(
            f"truncated record (its length is {length}, and the file ends {held} bytes after its start)"
        )
    if stop == "too long":
        limit = "2 GiB" if length > MAX_LENGTH else f"{max_length} (raise max_length to read it)"
        return DecodeError(f"a record of {length} bytes is over the limit of {limit}")
    if stop == "bad payload":
        return DecodeError("corrupt record (wrong checksum)")
    return DecodeError(f"corrupt length ({'not a varint' if delimited else 'wrong checksum'})")


def no_tfrecord(fault: DecodeError, head: bytes, name: str) -> DecodeError:
    """Explain a fault in the very first length."""
    if guess := looks_like(head, "tfrecord", name):
        return DecodeError(f"not a TFRecord file (it looks like {guess}): {fault.reason}")
    return type(fault)(
        f'not a TFRecord file, or a damaged one (a delimited file needs format="delimited"): {fault.reason}'
    )


def looks_like(head: bytes, format: str, name: str) -> str | None:
    from fastproto import _signatures

    return _signatures.looks_like(head, format, name) if head else None
