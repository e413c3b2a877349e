"""`fastproto diff`."""

from __future__ import annotations

import argparse
import sys
from itertools import chain, zip_longest

from fastproto._cli import terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input, share_scope
from fastproto._cli.inputs import Inputs
from fastproto._cli.progress import Progress
from fastproto._cli.values import spell
from fastproto.config._diff import changes

_WIDEST = 100
_RED, _GREEN = 31, 32


def run(options: argparse.Namespace) -> int:
    if options.old == options.new == "-":
        raise ValueError("only one of the two inputs can be standard input")
    catalog = Catalog(options)
    progress = Progress(sys.stdout.isatty() or terminal.output_is_stored())
    sides = [Inputs([name], options, catalog, progress, empty_is_message=True) for name in (options.old, options.new)]
    is_coloured = terminal.has_colour()
    listed = 0
    with progress, sides[0].of_one_type() as (old, olds), sides[1].of_one_type() as (new, news):
        scope = share_scope([old, new])
        schema = scope and scope.schema
        items = [chain.from_iterable(map(Input.items, files)) for files in (olds, news)]
        for record, pair in enumerate(zip_longest(*items)):
            for path, *values, kind in changes(*pair, schema=schema, max_depth=options.max_depth):
                if listed == options.limit:
                    return 1
                listed += 1
                is_single = old.is_single and new.is_single and all(len(side.files) == 1 for side in sides)
                before, after = _cut(*(None if value is None else spell(value, kind, schema) for value in values))
                change = f"{_side(before, _RED, is_coloured)} -> {_side(after, _GREEN, is_coloured)}"
                parts = "" if is_single else f"record {record}", terminal.one_line(path), change
                progress.print(": ".join(filter(None, parts)))
    return 1 if listed else 0


def _cut(old: str | None, new: str | None) -> list[str]:
    """Cut long values down to the place where they part."""
    start = 0
    if old is not None and new is not None and max(len(old), len(new)) > _WIDEST:
        common = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        start = common - _WIDEST // 4 if common > _WIDEST // 2 else 0
    end = start + _WIDEST
    return [
        "(absent)" if text is None else "..." * (start > 0) + text[start:end] + "..." * (len(text) > end)
        for text in (old, new)
    ]


def _side(text: str, colour: int, is_coloured: bool) -> str:
    text = terminal.one_line(text)
    return f"\x1b[{colour}m{text}\x1b[0m" if is_coloured else text
