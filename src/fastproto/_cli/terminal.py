"""What the user sees: output and one-line errors."""

from __future__ import annotations

import os
import re
import stat
import sys
from contextlib import suppress
from typing import TextIO

# What steers a terminal, breaks a line or reorders it. Tabs and line ends are layout, and the printers escape the rest.
_STEERING = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_BLANKS = str.maketrans("\t\n\r", "   ")
# The library's advice names a keyword as "raise name" or "name=value", or a method. These have an option here.
_KEYWORD = re.compile(r"""\b(?:raise|read it with) (\w+)|(?<![^\s(])(\w+)=(?:["'](\w+))?""")
_OPTIONS = {
    "max_depth": "--max-depth",
    "max_length": "--max-length",
    "ignore_unknown": "--ignore-unknown",
    "compression": "--from-compression",
    "format": "--from",
    "from_text": "--from text",
    "from_json": "--from json",
    "decode": "--from binary",
    "schema": "--schema",
    "proto_names": "--proto-names",
    "fields": "--fields",
    "time_unit": "--time-unit",
    "recursion": "--recursion",
    "wellknown": "--no-wellknown",
}


def write(text: str) -> None:
    """Write to standard output as UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    if sys.stdout.line_buffering:
        sys.stdout.buffer.flush()


def escaped(text: str, format: str = "text") -> str:
    """Escape what would steer a terminal. Inside a quoted string of that format, the escape means the same."""
    if format == "text":
        return _STEERING.sub(lambda found: "".join(f"\\{byte:03o}" for byte in found[0].encode()), text)
    return _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    """Names and values from a file must not break the line or steer the terminal."""
    return escaped(text.translate(_BLANKS))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def report(text: str) -> None:
    try:
        print(f"fastproto: {one_line(text.strip())}", file=sys.stderr, flush=True)
    except OSError:  # No one listens, and the exit status still tells.
        drop(sys.stderr)


def drop(stream: TextIO) -> None:
    """Keep the interpreter's last flush of a broken stream from failing."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        # Windows has its own wording for the same faults, which depends on the call that met them.
        reason = os.strerror(error.errno) if getattr(error, "winerror", None) and error.errno else error.strerror
        return f"{error.filename}: {reason}" if error.filename is not None else reason
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, RecursionError):
        return "the input is nested too deeply"
    is_about_record = getattr(error, "record", None) is not None  # Then --from is no cure for what it holds.
    for raised, named, value in _KEYWORD.findall(str(error)):
        if (option := _OPTIONS.get(raised or named)) and not (is_about_record and option.startswith("--from ")):
            return f"{error} (the option is {option} {value}".rstrip() + ")"
    return str(error)


def has_colour() -> bool:
    is_capable = os.environ.get("TERM", "dumb") != "dumb" or "WT_SESSION" in os.environ
    return is_capable and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def output_is_stored() -> bool:
    """Tell whether standard output goes where no one reads it now: not to a terminal, nor a pager."""
    with suppress(OSError):
        return not sys.stdout.isatty() and not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return False
