"""What the user sees: output, one-line errors and progress."""

from __future__ import annotations

import os
import stat
import sys
import threading
from collections.abc import Callable

from fastproto._errors import Error

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))} | {0x0A: " ", 0x0D: " "}
_OPTIONS = {
    "max_depth": "--max-depth",
    "max_length": "--max-length",
    "ignore_unknown=True": "--ignore-unknown",
    "set compression to 'none'": "pass --from-compression none",
    "needs its format named": "needs --from delimited",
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
    if isinstance(error, Error) and hasattr(error, "reason"):
        for parameter, option in _OPTIONS.items():
            error.reason = error.reason.replace(parameter, option)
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


class Progress:
    """A line on standard error, if that is a terminal and the work lasts. It is gone afterwards.

    A thread draws it, so it moves during one long call too, and costs the work nothing.
    """

    DELAY = 0.5
    PERIOD = 0.1

    def __init__(self, wanted: bool = True) -> None:
        self.records = 0
        self._file: tuple[str, int | None, Callable[[], int]] | None = None
        self._width = 0
        self._lock = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True) if wanted and sys.stderr.isatty() else None

    def __enter__(self) -> Progress:
        if self._thread is not None:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        with self._lock:
            self._draw("")

    def follow(self, name: str, size: int | None, position: Callable[[], int]) -> None:
        self.records = 0
        self._file = name, size, position

    def print(self, line: str) -> None:
        with self._lock:
            self._draw("")
            write(line + "\n")
            sys.stdout.flush()

    def _run(self) -> None:
        self._done.wait(self.DELAY)
        turn = 0
        while not self._done.wait(self.PERIOD):
            turn += 1
            with self._lock:
                if self._file is not None and not self._done.is_set():
                    self._draw("|/-\\"[turn % 4] + " " + self._status(*self._file))

    def _status(self, name: str, size: int | None, position: Callable[[], int]) -> str:
        amount = f"{min(100, 100 * position() // size)}%" if size else f"{position() / 1e6:,.1f} MB"
        records = f"{self.records:,} records  " if self.records > 1 else ""
        return f"{amount}  {records}{ascii(os.path.basename(name))[1:-1]}"

    def _draw(self, text: str) -> None:
        if text or self._width:
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            text = text[: columns - 1]
            sys.stderr.write(f"\r{text:{min(self._width, columns - 1)}}\r")
            sys.stderr.flush()
            self._width = len(text)
