"""One function for each command. Each returns the exit status."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest

from fastproto._cli import raw, terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.differences import Comparer, Difference, join, key_path, label
from fastproto._cli.inputs import MANY_FORMATS, Inputs, Item, binary_hint, expand, follow
from fastproto._cli.outputs import Output
from fastproto._cli.progress import Progress
from fastproto._codec import Message, set_fields, split_fields
from fastproto._errors import DecodeError
from fastproto._files import sources
from fastproto._files.suffixes import format_by_name
from fastproto.records._reader import Options, Reader

_MOST_NOTES = 10


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def convert(options: argparse.Namespace) -> int:
    catalog = Catalog(options)
    output = Output(options, catalog)
    progress = Progress(output.path is not None or terminal.output_is_stored())
    inputs = Inputs([options.input], options, catalog, progress)
    end = None if options.limit is None else options.skip + options.limit
    with progress, closing(inputs.items(empty_is_message=output.format not in MANY_FORMATS)) as items:
        output.write(islice(items, options.skip, end), inputs)
    if output.lossy:
        terminal.report(
            f"warning: {_plural(output.lossy, 'message')} had fields that the type lacks, and {output.format}"
            " leaves them out; are --type and --schema right?"
        )
    return 0


def show(options: argparse.Namespace) -> int:
    catalog = Catalog(options)
    progress = Progress(terminal.output_is_stored())
    inputs = Inputs(options.inputs, options, catalog, progress)
    has_many_files = len(inputs.files) > 1
    shown = 0
    with progress, closing(inputs.items(empty_is_message=False)) as items:
        for item in islice(items, options.skip, None):
            limit = options.limit if inputs.is_single else None
            if options.limit == 0 and not inputs.is_single:
                break
            if has_many_files or not inputs.is_single:
                heading = inputs.place if has_many_files else f"record {inputs.record}"
                terminal.write(("\n" if shown else "") + f"# {terminal.one_line(heading)}\n")
            terminal.write("".join(_shown(item, limit, inputs, options, catalog)))
            shown += 1
            if options.limit is not None and shown >= options.limit and not inputs.is_single:
                break
    return 0


def _shown(
    item: Item, limit: int | None, inputs: Inputs, options: argparse.Namespace, catalog: Catalog
) -> Iterator[str]:
    if isinstance(item, Message):
        notes = [] if limit is None else list(_shorten(item, limit, ""))
        yield item.to_text(unknown_fields=True, schema=catalog.loaded)
        yield from notes[:_MOST_NOTES]
        if len(notes) > _MOST_NOTES:
            yield f"# and {_plural(len(notes) - _MOST_NOTES, 'more field')} cut short\n"
        return
    try:
        fields = split_fields(item, options.max_depth)
    except DecodeError as error:
        if inputs.is_single:
            error.file = inputs.name
            error.reason += binary_hint(item)
            raise
        yield f"{raw.quoted(item)}  # not a message\n"
    else:
        yield from raw.lines(fields, limit)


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


def diff(options: argparse.Namespace) -> int:
    if options.old == options.new == "-":
        raise ValueError("only one of the two inputs can be standard input")
    catalog = Catalog(options)
    progress = Progress(sys.stdout.isatty() or terminal.output_is_stored())
    old, new = (Inputs([name], options, catalog, progress) for name in (options.old, options.new))
    comparer = Comparer(catalog, options.max_depth)
    is_coloured = terminal.has_colour()
    status = listed = 0
    with (
        progress,
        closing(old.items(empty_is_message=True)) as old_items,
        closing(new.items(empty_is_message=True)) as new_items,
    ):
        for record, pair in enumerate(zip_longest(old_items, new_items)):
            for difference in comparer.items(*pair):
                status = 1
                if listed == options.limit:
                    return status
                listed += 1
                place = "" if old.is_single and new.is_single else f"record {record}"
                progress.print(_line(place, difference, is_coloured))
    return status


def _line(place: str, difference: Difference, is_coloured: bool) -> str:
    def side(text: str | None, colour: int) -> str:
        text = terminal.one_line("(absent)" if text is None else text)
        return f"\x1b[{colour}m{text}\x1b[0m" if is_coloured else text

    change = f"{side(difference.old, 31)} -> {side(difference.new, 32)}"
    return ": ".join(filter(None, [place, terminal.one_line(difference.path), change]))


def verify(options: argparse.Namespace) -> int:
    message_type = Catalog(options).message(options.type)
    files = expand(options.inputs)
    total = damaged = 0
    with Progress() as progress:
        for file in files:
            name = sources.name_of(file)
            format = options.source_format or ("delimited" if format_by_name(name) == "delimited" else "tfrecord")
            progress.records = 0
            try:
                with sources.opened(file) as binary:
                    stream = follow(file, binary, progress)
                    reader = Reader(stream, name, Options(format, options.from_compression, options.max_length))
                    for chunk in reader.chunks():
                        if message_type is not None:
                            for _ in reader.decode(chunk, partial(message_type.decode, max_depth=options.max_depth)):
                                pass
                        progress.records += len(chunk)
            except DecodeError as error:
                damaged += 1
                total += error.record or 0
                line = f"{terminal.describe(error)}, after {_plural(error.record or 0, 'good record')}"
            except OSError as error:
                if len(files) == 1:
                    raise
                damaged += 1
                line = f"{name}: {error.strerror or error}"
            else:
                total += progress.records
                line = f"{name}: ok, {_plural(progress.records, 'record')}"
            progress.print(terminal.one_line(line))
        if len(files) > 1:
            progress.print(f"{len(files):,} files, {damaged:,} bad, {_plural(total, 'good record')}")
    return 1 if damaged else 0


def types(options: argparse.Namespace) -> int:
    catalog = Catalog(options)
    words = options.words
    lines = list(catalog.outline(words[0])) if len(words) == 1 and words[0] in catalog else catalog.search(words)
    if not lines:
        terminal.report(f"no type matches {' '.join(words)!r}{catalog.hint(''.join(words))}")
        return 1
    terminal.write("".join(f"{line}\n" for line in lines))
    return 0


def generate(options: argparse.Namespace) -> int:
    from fastproto import _codegen

    names = options.sources + options.schema
    if not names:
        raise ValueError("name the .proto files or descriptor sets to generate from")
    for path in _codegen.generate(names, options.out, include=options.include):
        terminal.write(f"{path}\n")
    return 0
