"""How far a command has read."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from fastproto._cli import terminal
from fastproto._cli.input import Input

_DELAY = 0.5  # seconds
_PERIOD = 0.1


class Progress:
    """A bar on standard error, if that is a terminal and the work lasts. It is gone afterwards.

    A thread moves it, so it shows during one long call too, and costs the work nothing.
    """

    def __init__(self, wanted: bool = True) -> None:
        self._input: Input | None = None
        self._bar: Any = None
        self._lock = threading.RLock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._is_wanted = wanted and sys.stderr.isatty()

    def __enter__(self) -> Progress:
        if self._is_wanted:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._is_wanted:
            self._thread.join()

    def follow(self, input: Input) -> None:
        self._input = input

    def print(self, line: str) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.clear()
            terminal.write(line + "\n")
            sys.stdout.flush()

    def _run(self) -> None:
        if self._done.wait(_DELAY):
            return
        from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

        tqdm.set_lock(self._lock)  # Its own would start a process to track a semaphore.
        columns, lines = os.get_terminal_size(sys.stderr.fileno())
        shape: Any = {"dynamic_ncols": True} if columns and lines else {"ncols": 79, "nrows": 24}
        while not self._done.wait(_PERIOD):
            if (input := self._input) is None:
                continue
            name = terminal.one_line(os.path.basename(input.name))
            amount: Any = {"total": input.size or None, "initial": input.position, "unit": "B", "unit_scale": True}
            with tqdm(desc=name, leave=False, **amount, **shape) as self._bar:
                while not self._done.wait(_PERIOD) and self._input is input:
                    self._bar.n = input.position
                    self._bar.set_postfix_str(f"{input.record:,} records" if input.record > 1 else "")
