"""The `fastproto` command."""

from __future__ import annotations

import errno
import importlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fastproto._cli import arguments
from fastproto._cli.terminal import describe, drop, report

_FAILED = 2
_INTERRUPTED = 130
# What a closed pipe leaves known: `diff` has found a difference, and the others have not finished.
_STATUS_ON_CLOSED_PIPE = {"diff": 1, "verify": 141, "index": 141}
# Their status or their files say enough, so they can do without standard output.
_REPORTING = ("diff", "verify", "index", "generate")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0, 1 if `diff` or `verify` found something, or 2 after an error."""
    argv = sys.argv[1:] if argv is None else argv
    command = argv[0] if argv else ""
    has_output = sys.stdout is not None
    _fill_closed_streams(needs_output=command not in _REPORTING)
    try:
        try:
            options = arguments.parse(argv)
            with _unwinding_on_termination(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: report(f"warning: {message}")
                status: int = importlib.import_module(f"{__name__}.commands.{command}").run(options)
            return status
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        drop(sys.stdout)
        return _STATUS_ON_CLOSED_PIPE.get(command, 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError, RecursionError) as error:
        is_closed = not has_output and getattr(error, "errno", None) == errno.EBADF
        report("standard output is closed" if is_closed else describe(error))
        try:
            sys.stdout.flush()
        except OSError:
            drop(sys.stdout)
        return _FAILED


def _fill_closed_streams(needs_output: bool) -> None:
    """Stand in for what `>&-` and `2>&-` closed. Writing to an output that is needed fails, as it does in `cat`."""
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY if needs_output else os.O_WRONLY), "w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let `kill` and `timeout` end the command as Ctrl-C does, with no half-written file left behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
