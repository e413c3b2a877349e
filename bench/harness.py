"""Time one job in several libraries, after checking that they give the same answer.

A module in `bench/jobs/` defines `rows()`, a generator, and does its set-up and its imports of
peers inside it or at module level: it is imported only when selected.

    def rows():
        data = ...
        yield Row(
            "decode a graph",
            {OURS: lambda: Ours.decode(data), UPB: "parse(data)"},
            names={"parse": Theirs.FromString, "data": data},
            answer={OURS: Ours.encode, UPB: Theirs.SerializeToString},
            target=3,
        )
"""

from __future__ import annotations

import ast
import importlib
import os
import sys
import textwrap
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

OURS = "fastproto"
UPB = "upb"
PROTOBUF_PY = "protobuf-py"

# A callable of no arguments, or source code whose last line is an expression that gives the result.
# Source is compiled into the timing loop, with `Row.names` as locals: use it below a few microseconds.
Run = Callable[[], Any] | str


@dataclass
class Row:
    """One job.

    Attributes:
        job: The name in the table.
        runs: What to time, by library. `OURS` must be there; the others are peers. A list gives
            several ways to do the job, and the fastest counts.
        answer: Turns a result into a value to compare with ours: one function, or one by library
            (a library left out is compared as it is). Arrays, dicts, lists and NaN compare deeply.
        check: Replaces that comparison. It gets the answers by library, and asserts or returns False.
        target: The least ratio to the fastest peer, or the least ratio to each named peer.
        references: Runs to time and show the distance to, such as `{"memcpy": array.copy}`.
            They are not peers and are not checked.
        names: What source code in `runs` and `references` can refer to.
        note: A few words for the table.
    """

    job: str
    runs: Mapping[str, Run | list[Run]]
    answer: Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    check: Callable[[dict[str, Any]], bool | None] | None = None
    target: float | Mapping[str, float] | None = None
    references: Mapping[str, Run] = field(default_factory=dict)
    names: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""


@dataclass
class Figure:
    """A measurement that is not a race between libraries. `measure` is called only if it is selected."""

    job: str
    measure: Callable[[], float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""


@dataclass
class Effort:
    """How long to time: `rounds` samples of about `sample` seconds, fewer once a row has taken `budget`."""

    sample: float = 0.004
    rounds: int = 40
    least_rounds: int = 3
    budget: float = 3.0


QUICK = Effort(sample=0.001, rounds=12, least_rounds=1, budget=0.4)


class Disagreement(AssertionError):
    """The libraries of a row gave different answers."""


def shared(*parts: str) -> Path | None:
    """Return a path in the `shared` folder beside the checkout, or None if it is not there."""
    root = os.environ.get("FASTPROTO_SHARED") or Path(__file__).resolve().parents[2] / "shared"
    path = Path(root).joinpath(*parts)
    return path if path.exists() else None


def require_upb() -> None:
    """Refuse to race Google's pure-Python backend."""
    from google.protobuf.internal import api_implementation

    if api_implementation.Type() != "upb":
        raise RuntimeError(f"protobuf's backend is {api_implementation.Type()}, not upb")


def same(left: Any, right: Any) -> bool:
    """Compare deeply, with NaN equal to NaN."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        left, right = np.asarray(left), np.asarray(right)
        return bool(np.array_equal(left, right, equal_nan=left.dtype.kind in "fc" and right.dtype.kind in "fc"))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right or (left != left and right != right))


class Timer:
    """A run compiled into a loop. The collector stays on, and freeing each result is timed."""

    def __init__(self, run: Run, names: Mapping[str, Any]) -> None:
        if not isinstance(run, str):
            run, names = "run()", {"run": run}
        *steps, last = [ast.unparse(step) for step in ast.parse(textwrap.dedent(run)).body]
        parameters = "".join(f", {name}={name}" for name in names)
        source = (
            f"def once(_=None{parameters}):\n{_block([*steps, f'return {last}'], 1)}\n"
            f"def loop(_times, _clock{parameters}):\n"
            f"    _start = _clock()\n"
            f"    for _ in _times:\n{_block([*steps, last], 2)}\n"
            f"    return _clock() - _start\n"
        )
        scope = dict(names)
        exec(source, scope)
        self.once, self._loop = scope["once"], scope["loop"]
        self._times = 1
        self.best = float("inf")

    def seconds_for(self, times: int) -> float:
        return self._loop(repeat(None, times), time.perf_counter)

    def sample(self, seconds: float) -> None:
        """Time the loop once, then size the next sample to last `seconds`."""
        each = self.seconds_for(self._times) / self._times
        if each * self._times >= seconds / 4 or self._times > 1:
            self.best = min(self.best, each)
        self._times = max(1, int(seconds / max(min(each, self.best), 1e-8)))


def _block(steps: list[str], depth: int) -> str:
    return textwrap.indent("\n".join(steps), "    " * depth)


def _check(row: Row, timers: Mapping[str, list[Timer]]) -> None:
    def answer_of(library: str, timer: Timer) -> Any:
        convert = row.answer if callable(row.answer) else row.answer.get(library)
        return convert(timer.once()) if convert else timer.once()

    for way in range(max(map(len, timers.values()))):
        answers = {library: answer_of(library, ways[min(way, len(ways) - 1)]) for library, ways in timers.items()}
        if row.check is not None:
            verdict = row.check(answers)
            if verdict is not None and not verdict:
                raise Disagreement(f"{row.job}: the check failed")
            continue
        if answers[OURS] is None:
            raise Disagreement(f"{row.job}: the run gives no answer to compare")
        for library, answer in answers.items():
            if not same(answers[OURS], answer):
                raise Disagreement(f"{row.job}: {library} gives {answer!r:.200}, {OURS} {answers[OURS]!r:.200}")


def measure_row(row: Row, effort: Effort) -> dict[str, Any]:
    """Check a row, time its runs in turn, and return the result as plain data."""
    timers = {
        library: [Timer(run, row.names) for run in (runs if isinstance(runs, list) else [runs])]
        for library, runs in row.runs.items()
    }
    _check(row, timers)
    references = {name: Timer(run, row.names) for name, run in row.references.items()}
    everything = [*(timer for ways in timers.values() for timer in ways), *references.values()]
    deadline = time.perf_counter() + effort.budget
    for done in range(1, effort.rounds + 1):
        for timer in everything:
            timer.sample(effort.sample)
        timed = all(timer.best < float("inf") for timer in everything)
        if timed and done >= effort.least_rounds and time.perf_counter() > deadline:
            break

    seconds = {library: min(timer.best for timer in ways) for library, ways in timers.items()}
    ratios = {library: time / seconds[OURS] for library, time in seconds.items() if library != OURS}
    if isinstance(row.target, Mapping):
        targets = {peer: least for peer, least in row.target.items() if peer in ratios}
    else:
        targets = dict.fromkeys(ratios, row.target) if row.target else {}
    return {
        "job": row.job,
        "seconds": seconds,
        "ratios": ratios,
        "ratio": min(ratios.values(), default=None),
        "target": targets if isinstance(row.target, Mapping) else row.target,
        "missed": any(ratios[peer] < least for peer, least in targets.items()),
        "references": {name: timer.best for name, timer in references.items()},
        "note": row.note,
    }


def measure_figure(figure: Figure) -> dict[str, Any]:
    """Take a figure, and return it as plain data."""
    value = figure.measure()
    too_high = figure.at_most is not None and value > figure.at_most
    too_low = figure.at_least is not None and value < figure.at_least
    return {
        "job": figure.job,
        "value": value,
        "unit": figure.unit,
        "at_most": figure.at_most,
        "at_least": figure.at_least,
        "missed": too_high or too_low,
        "note": figure.note,
    }


def run_family(name: str, filters: list[str], effort: Effort) -> list[dict[str, Any]]:
    """Measure the rows of one module of `bench/jobs/` whose names hold every filter."""
    results = []
    for row in importlib.import_module(f"bench.jobs.{name}").rows():
        if all(word in row.job.lower() for word in filters):
            if sys.stderr.isatty():
                print(f"{name}: {row.job}", file=sys.stderr)
            result = measure_figure(row) if isinstance(row, Figure) else measure_row(row, effort)
            results.append({"family": name, **result})
    return results
