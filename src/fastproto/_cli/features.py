"""The features of Example files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fastproto._cli.batches import Batch, regroup
from fastproto._cli.terminal import one_line, plural
from fastproto.batch._survey import LISTS, Statistics, Survey


def survey(batches: Iterable[Batch], is_sequence: bool) -> Survey:
    found = Survey(is_sequence)
    for batch in regroup(batches):
        with batch.placing_errors() as payloads:
            found.add(payloads)
    return found


def lines(found: Survey) -> Iterator[str]:
    """Yield a table of kinds, lengths, and how many records lack each. A feature list's length counts its steps."""
    named = [*found.stats.items(), *((f"{LISTS}.{name}", each) for name, each in found.list_stats.items())]
    rows = [
        ["feature", "kind", "length", "missing"],
        *([one_line(name), *_cells(each, found.rows)] for name, each in named),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield f"# {plural(found.rows, 'record')}"
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(feature: Statistics, total: int) -> list[str]:
    length = str(feature.shortest) + (f"-{feature.longest}" if feature.longest > feature.shortest else "")
    missing = total - feature.rows
    share = min(99.9, 100 * missing / total)
    amount = "0" if not missing else f"{missing:,} ({share:.3g}%)" if share >= 0.01 else f"{missing:,} (<0.01%)"
    return [feature.dtype.replace("float32", "float"), length, amount]
