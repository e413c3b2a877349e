"""What the user sees: output and one-line errors."""

from __future__ import annotations

import os
import re
import stat
import sys

from fastproto._errors import Error

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))} | {0x0A: " ", 0x0D: " "}
# The library's advice names a keyword as "raise name" or "name=value". These have an option here.
_KEYWORD = re.compile(r"""\braise (\w+)|(?<!\S)(\w+)=(?:["'](\w+))?""")
_OPTIONS = {
    "max_depth": "--max-depth",
    "max_length": "--max-length",
    "ignore_unknown": "--ignore-unknown",
    "compression": "--from-compression",
    "format": "--from",
}


def to_utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def write(text: str) -> None:
    """Write to standard output as UTF-8, whatever the locale."""
    sys.stdout.buffer.write(to_utf8(text))
    if sys.stdout.line_buffering:
        sys.stdout.buffer.flush()


def one_line(text: str) -> str:
    """Names and values from a file must not break the line or steer the terminal."""
    return text.translate(_CONTROLS)


def report(text: str) -> None:
    print(f"fastproto: {one_line(text.strip())}", file=sys.stderr)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        # Windows has its own wording for the same faults, which depends on the call that met them.
        reason = os.strerror(error.errno) if getattr(error, "winerror", None) and error.errno else error.strerror
        return f"{error.filename}: {reason}" if error.filename is not None else reason
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, RecursionError):
        return "the input is nested too deeply"
    for raised, named, value in _KEYWORD.findall(getattr(error, "reason", "") if isinstance(error, Error) else ""):
        if option := _OPTIONS.get(raised or named):
            return f"{error} (the option is {option} {value}".rstrip() + ")"
    return str(error)


def has_colour() -> bool:
    is_capable = os.environ.get("TERM", "dumb") != "dumb" or "WT_SESSION" in os.environ
    return is_capable and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def output_is_stored() -> bool:
    """Tell whether standard output goes where no one reads it now: not to a terminal, nor a pager."""
    try:
        return not sys.stdout.isatty() and not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False
