"""Put the results of `python -m bench --json FILE` into the manual: the tables, and the README's chart."""

from __future__ import annotations

import argparse
import json
import math
import re
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from bench import report

DOCS = Path(__file__).resolve().parents[1] / "docs"
TABLES = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
TITLES = {
    "small": "Small messages",
    "packed": "Packed runs",
    "corpus": "Graphs, HLO modules and TPU configs",
    "everyday": "Everyday operations",
    "formats": "JSON and text format",
    "compat": "Google's classes",
    "configs": "Configs",
    "arrow": "Tables",
    "command": "The command line",
    "records": "Record files",
    "training": "Training input and clusters",
    "columns": "Batches and columns",
    "graph": "Graph builders and tensors",
    "imports": "Imports, and a user's schema",
    "scaling": "Growth and memory",
    "threads": "Free-threaded CPython",
}
# One for each kind of work.
HEADLINES = {
    "small message: decode": "4 Adadelta floats: decode",
    "small message: build and encode": "4 Adadelta floats: build and encode",
    "a million token ids: bytes to NumPy": "a million token ids: bytes to NumPy",
    "ResNet-50 graph: decode": "ResNet-50 graph: decode",
    "ResNet-50 graph: decode, change, encode": "ResNet-50 graph: decode, change one field, encode",
    "ResNet-50 graph: decode, read every field": "ResNet-50 graph: decode and read every field",
    "ResNet-50 graph: encode, built by hand": "ResNet-50 graph: encode, built field by field",
    "config: load a base and a layer": "load a base and a layer: 222 lines",
    "config: sweep 100,000 variants": "sweep 100,000 variants of a config of 715 bytes, two axes: a grid",
    "50,000 nested orders: to a table": "to a table: 50,000 orders",
    "50,000 nested orders: from a table": "from a table: 50,000 orders",
    "random records, with checksums": "random records: 16 batches of 256, 600 bytes each",
    "Google's classes: parse text, 5 kB": "text_format.Parse: graph of 5 kB",
    "Google's classes: MessageToDict, 5 kB": "json_format.MessageToDict: graph of 5 kB",
    "click logs: TFRecord file to NumPy": "TFRecord to NumPy: 20,480 click logs",
}


def tables(run: dict[str, Any]) -> str:
    order = list(TITLES)
    ranked = sorted(run["results"], key=lambda result: order.index(result["family"]))
    parts = []
    for family, members in groupby(ranked, lambda result: result["family"]):
        parts += [f"## {TITLES[family]}", report.tables(list(members))]
    return "\n\n".join(parts)


def chart(ratios: dict[str, float]) -> str:
    """Draw one bar for each ratio, on a logarithmic scale that starts at 1."""
    left, span, top, step = 300, 400, 44, 26
    doublings = math.ceil(math.log2(max(2, *ratios.values())))
    bottom = top + step * len(ratios)

    def x(ratio: float) -> float:
        return round(left + span * max(math.log2(ratio), 0) / doublings, 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{bottom + 30}" font-family="sans-serif" '
        'font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Times as fast as the fastest peer</text>',
    ]
    for mark in (2**power for power in range(doublings + 1)):
        parts.append(f'<path d="M{x(mark)} {top - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(mark)}" y="{bottom + 18}" text-anchor="middle" fill="#666">{mark}x</text>')
    for index, (label, ratio) in enumerate(ratios.items()):
        y = top + step * index
        parts.append(f'<text x="{left - 10}" y="{y + 14}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{x(ratio) - left:.1f}" height="18" fill="#2b6cb0"/>')
        parts.append(f'<text x="{x(ratio) + 6:.1f}" y="{y + 14}">{ratio:.1f}x</text>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("file", type=Path, help="the results of a whole run, with the corpus and TensorFlow")
    parser.add_argument("threads", type=Path, help="the results of the family `threads`, on a free-threaded CPython")
    options = parser.parse_args()
    run, threads = (json.loads(file.read_text()) for file in (options.file, options.threads))
    by_job = {result["job"]: result for result in run["results"]}
    if missing := [job for job in HEADLINES.values() if job not in by_job]:
        parser.error(f"the results lack {missing[0]!r}")
    page = DOCS / "results.md"
    machine, without_gil = (f"{report.describe(each['environment'])}." for each in (run, threads))
    body = "\n\n".join([machine, tables(run), tables(threads), without_gil])
    text = TABLES.sub(lambda _: f"{body}\n", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    (DOCS / "ratios.svg").write_text(chart({label: by_job[job]["ratio"] for label, job in HEADLINES.items()}), "utf-8")


if __name__ == "__main__":
    main()
