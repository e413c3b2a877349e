"""`fastproto convert`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

from fastproto._cli import clashes, terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import MANY_FORMATS, Input, Item
from fastproto._cli.inputs import Inputs, then_close
from fastproto._cli.outputs import Output
from fastproto._cli.progress import Progress
from fastproto._errors import DecodeError
from fastproto._files import sources


def run(options: argparse.Namespace) -> int:
    if options.target is not None and options.output is not None:
        raise ValueError("the output is named twice; for several inputs, quote a glob")
    output = Output(options.output if options.target is None else options.target, options)
    with Progress(output.path is not None or terminal.output_is_stored()) as progress:
        is_one = output.format not in MANY_FORMATS
        inputs = Inputs([options.input], options, Catalog(options), progress, empty_is_message=is_one)
        if output.path is not None:
            _check_target(output.path, output.format, inputs, options)
        if output.format == "parquet":
            from fastproto._cli import parquet_tables

            parquet_tables.write(inputs, output, options)
        else:
            end = None if options.limit is None else options.skip + options.limit
            with closing(inputs.items()) as items:
                chosen = islice(_from_parquet(items) if options.fields else items, options.skip, end)
                output.write(then_close(chosen, items.close), sources.name_of(inputs.files[-1]))
    output.warn_of_losses()
    return 0


def _check_target(path: str, format: str, inputs: Inputs, options: argparse.Namespace) -> None:
    def format_of(name: str) -> str | None:
        try:
            with inputs.opened(sources.expand(name)[0]) as input:
                return input.format
        except DecodeError:
            return None

    clashes.check_target(path, inputs.files)
    if options.target is not None:
        clashes.check_second_match(options.input, path, format, format_of, is_format_said=options.to is not None)


def _from_parquet(items: Iterable[tuple[Input, Item]]) -> Iterator[tuple[Input, Item]]:
    for input, item in items:
        if input.format != "parquet":
            raise ValueError(f"--fields picks columns, so {input.name} or the output must be Parquet")
        yield input, item
