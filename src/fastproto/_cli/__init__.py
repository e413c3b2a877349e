"""The `fastproto` command."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fastproto._cli import arguments
from fastproto._cli.terminal import describe, report

_FAILED = 2
_INTERRUPTED = 130
# What a closed pipe leaves known: `diff` has found a difference, and `verify` has not finished.
_STATUS_ON_CLOSED_PIPE = {"diff": 1, "verify": 141}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0, 1 if `diff` or `verify` found something, or 2 after an error."""
    command = ""
    try:
        try:
            options = arguments.parse(sys.argv[1:] if argv is None else argv)
            command = options.command
            from fastproto._cli import commands

            with _unwinding_on_termination():
                status: int = getattr(commands, command)(options)
            return status
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
        return _STATUS_ON_CLOSED_PIPE.get(command, 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError, RecursionError) as error:
        report(describe(error))
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return _FAILED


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


def _drop_output() -> None:
    """Keep the interpreter's last flush from failing aloud."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
