"""`fastproto set`."""

from __future__ import annotations

import argparse
import os

from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input
from fastproto._cli.inputs import Inputs
from fastproto._cli.outputs import Output
from fastproto._cli.progress import Progress
from fastproto.config import _storage
from fastproto.config._edit.draft import Draft


def run(options: argparse.Namespace) -> int:
    if not options.changes:
        raise ValueError("name a change: PATH=VALUE, or --delete PATH")
    if stray := [word for deletes, word in options.changes if not (deletes or "=" in word) and os.path.isfile(word)]:
        raise ValueError(f"{stray[0]} is a second input: to change several files, quote the glob")
    if options.in_place and (options.input == "-" or options.to or options.compression):
        raise ValueError("-i changes a file as it is: not standard input, nor its format or compression")
    inputs = Inputs([options.input], options, Catalog(options), Progress(False), empty_is_message=True)
    if len(inputs.files) > 1 and not options.in_place:
        raise ValueError(f"{options.input} names several files, which only -i can change")
    drafts = [(input, _changed(input, options.changes)) for input in inputs.each()]
    if options.in_place:  # Only now that every file has taken every change.
        for file, (input, draft) in zip(inputs.files, drafts, strict=True):
            _storage.replace(file, _storage.Content(input.content, input.compression), draft.data)
        return 0
    input, draft = drafts[0]
    output = Output(options.output, options, input.format)
    if output.format == input.format:
        output.write_bytes([draft.data])
    else:
        output.write(iter([(input, draft.message)]), input.name)
        output.warn_of_losses()
    return 0


def _changed(input: Input, changes: list[tuple[bool, str]]) -> Draft:
    with input.reading_one_message() as data:
        draft = Draft(data, input.format, input.typed_scope)
    try:
        for is_deletion, change in changes:
            (draft.delete if is_deletion else draft.assign)(change)
    except ValueError as error:
        raise ValueError(f"{input.name}: {error}") from None
    return draft
