"""`fastproto verify`."""

from __future__ import annotations

import argparse

from fastproto._cli import terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.input import Input
from fastproto._cli.inputs import Inputs
from fastproto._cli.progress import Progress
from fastproto._cli.terminal import describe, plural
from fastproto._codec import Message
from fastproto._errors import DecodeError, EncodeError
from fastproto._files.sources import name_of
from fastproto.config._documents import TEXT_FORMATS
from fastproto.config._fields import Scope
from fastproto.schemas.google import protobuf


def run(options: argparse.Namespace) -> int:
    total = bad = 0
    with Progress() as progress:
        inputs = Inputs(options.inputs, options, Catalog(options), progress)
        for file in inputs.files:
            name = name_of(file)
            input = None
            try:
                with inputs.opened(file) as input:
                    note = _check(input)
                line = f"{name}: ok, {plural(input.record, 'message' if input.is_single else 'record')}{note}"
            except DecodeError as error:
                bad += 1
                line = describe(error)
                if input is not None and (input.record or error.record is not None):
                    line += f", after {plural(input.record, 'good record')}"
            except (OSError, ValueError) as error:  # The file could not be checked.
                if len(inputs.files) == 1:
                    raise
                bad += 1
                line = describe(error)
                line = line if line.startswith(name) else f"{name}: {line}"
            total += 0 if input is None else input.record
            progress.print(terminal.one_line(line))
        if len(inputs.files) > 1:
            progress.print(f"{len(inputs.files):,} files, {bad:,} bad, {plural(total, 'good record')}")
    return 1 if bad else 0


def _check(input: Input) -> str:
    """Return a word on what was left unchecked."""
    if input.scope is None and input.format in TEXT_FORMATS:
        input.scope = Scope(protobuf.Empty, ignore_unknown=True)
        try:
            _check(input)
        except DecodeError as error:
            error.path = ""
            raise
        return " (only the syntax: pass --type to check the fields)"
    if input.scope is None:
        if input.format == "binary":
            input.raw_fields()
        for _ in input.chunks():
            pass
        return ""
    for message in input.items():
        assert isinstance(message, Message)
        try:
            message.encoded_len()  # Parsing does not ask for required fields, and encoding does.
        except EncodeError as error:
            record = None if input.is_single else input.record
            raise DecodeError(error.reason, path=error.path, file=input.name, record=record) from None
    return ""
