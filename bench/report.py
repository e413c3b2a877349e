"""Describe the machine, and lay results out as Markdown."""

from __future__ import annotations

import os
import platform
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import Any

from bench.harness import OURS, PROTOBUF_PY, UPB

PACKAGES = (
    *("numpy", "zlib-ng", "pyarrow", "protobuf", "protobuf-py", "protobuf-py-ext", "ptars", "tensorflow"),
    *("tensorflow-cpu", "torch", "tfrecord", "array-record", "apache-beam", "distributed"),
)
COLUMNS = (OURS, UPB, PROTOBUF_PY)
MISSED = " **MISSED**"


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def environment() -> dict[str, str]:
    """Return what a reader needs in order to compare two runs."""
    from fastproto import _codec

    facts = {
        "CPU": f"{_cpu()} ({os.cpu_count()} cores)",
        "kernel": _codec.kernel(),
        "system": platform.system(),
        "Python": platform.python_version() + ("t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""),
    }
    for package in PACKAGES:
        try:
            facts[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return facts


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def _row_cells(row: dict[str, Any]) -> list[str]:
    seconds, target = row["seconds"], row["target"]
    if isinstance(target, dict):
        wanted = ", ".join(f"{least:g}x {peer} (is {row['ratios'][peer]:.1f}x)" for peer, least in target.items())
    else:
        wanted = f"{target:.3g}x" if target else ""
    notes = [f"{peer} {duration(time)}" for peer, time in seconds.items() if peer not in COLUMNS]
    notes += [f"{seconds[OURS] / time:.1f}x the time of {name}" for name, time in row["references"].items()]
    return [
        row["job"],
        *(duration(seconds[library]) if library in seconds else "" for library in COLUMNS),
        "" if row["ratio"] is None else f"{row['ratio']:.2f}x",
        wanted + (MISSED if row["missed"] else ""),
        "; ".join(filter(None, [*notes, row["note"]])),
    ]


def _figure_cells(figure: dict[str, Any]) -> list[str]:
    bounds = [f"{key.replace('_', ' ')} {figure[key]:g}" for key in ("at_least", "at_most") if figure[key] is not None]
    value = f"{figure['value']:.{0 if figure['value'] >= 100 else 1}f} {figure['unit']}"
    return [figure["job"], value, ", ".join(bounds) + (MISSED if figure["missed"] else ""), figure["note"]]


def _table(header: list[str], lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    lines = [header, ["-" * width for width in widths], *lines]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def describe(facts: dict[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in facts.items())


def tables(results: list[dict[str, Any]]) -> str:
    """A ratio is the fastest peer's time over ours."""
    parts = []
    if rows := [_row_cells(result) for result in results if "seconds" in result]:
        parts.append(_table(["job", *COLUMNS, "ratio", "target", "notes"], rows))
    if figures := [_figure_cells(result) for result in results if "value" in result]:
        parts.append(_table(["measure", "value", "target", "notes"], figures))
    return "\n\n".join(parts)
