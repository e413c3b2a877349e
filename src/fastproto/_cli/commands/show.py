"""`fastproto show`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from fastproto._cli import raw, terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input, Item
from fastproto._cli.inputs import Inputs, in_range
from fastproto._cli.parquet_rows import EXAMPLE, SEQUENCE_EXAMPLE
from fastproto._cli.progress import Progress
from fastproto._codec import Message, set_fields, split_fields
from fastproto._errors import DecodeError
from fastproto._paths import join, key_path, quoted
from fastproto.config._fields import label, type_name

_MOST_NOTES = 10


def run(options: argparse.Namespace) -> int:
    with Progress(options.features or terminal.output_is_stored()) as progress:
        inputs = Inputs(options.inputs, options, Catalog(options), progress)
        if options.features:
            for line in _features(inputs, options):
                progress.print(line)
        else:
            _show_messages(inputs, options)
    return 0


def _features(inputs: Inputs, options: argparse.Namespace) -> Iterator[str]:
    from fastproto._cli import features

    with inputs.of_one_type() as (first, files):
        # On the wire, an Example is a SequenceExample with no feature lists.
        name = SEQUENCE_EXAMPLE if first.scope is None else type_name(first.scope.top)
        if name not in (EXAMPLE, SEQUENCE_EXAMPLE):
            raise ValueError(f"--features is for Example and SequenceExample, not {name}")
        return features.lines(features.survey(in_range(files, options.skip, options.limit), name == SEQUENCE_EXAMPLE))


def _show_messages(inputs: Inputs, options: argparse.Namespace) -> None:
    has_many_files = len(inputs.files) > 1
    with closing(inputs.items()) as items:
        for shown, (input, item) in enumerate(islice(items, options.skip, None), 1):
            if options.limit == 0 and not input.is_single:
                break
            if has_many_files or not input.is_single:
                heading = input.place if has_many_files else f"record {input.record}"
                terminal.write(("\n" if shown > 1 else "") + f"# {terminal.one_line(heading)}\n")
            lines = _lines(input, item, options.limit if input.is_single else None, options.max_depth)
            terminal.write(terminal.escaped("".join(lines)))
            if options.limit is not None and shown >= options.limit and not input.is_single:
                break


def _lines(input: Input, item: Item, limit: int | None, max_depth: int) -> Iterator[str]:
    if isinstance(item, Message):
        notes = [] if limit is None else list(_shorten(item, limit, ""))
        yield item.to_text(unknown_fields=True, schema=input.typed_scope.schema)
        yield from notes[:_MOST_NOTES]
        if len(notes) > _MOST_NOTES:
            yield f"# and {terminal.plural(len(notes) - _MOST_NOTES, 'more field')} cut short\n"
    elif input.is_single:
        yield from raw.lines(input.raw_fields(), limit)
    else:
        try:
            yield from raw.lines(split_fields(item, max_depth))
        except DecodeError:
            yield f"{quoted(item)}  # not a message\n"


def _shorten(message: Message, limit: int, path: str) -> Iterator[str]:
    """Cut each repeated field down to `limit` items, and yield a comment for it. Maps are cut by key."""
    for field, value in set_fields(message):
        inner = join(path, label(field))
        if field.repeated and len(value) > limit:
            yield f"# {inner}: {limit:,} of {len(value):,} shown\n"
            for key in sorted(value)[limit:] if isinstance(value, dict) else [slice(limit, None)]:
                del value[key]
        if isinstance(value, Message):
            yield from _shorten(value, limit, inner)
        elif isinstance(value, list | dict):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(member, Message):
                    yield from _shorten(member, limit, key_path(inner, key))
