"""`fastproto get`."""

from __future__ import annotations

import argparse
from contextlib import closing

from fastproto import _paths
from fastproto._cli import terminal
from fastproto._cli.catalog import Catalog
from fastproto._cli.inputs import Inputs
from fastproto._cli.progress import Progress
from fastproto._cli.values import spell
from fastproto._codec import Message
from fastproto.config import _places
from fastproto.config._fields import Scope


def run(options: argparse.Namespace) -> int:
    paths = [_paths.parse(path) for path in options.paths]
    progress = Progress(terminal.output_is_stored())
    inputs = Inputs([options.input], options, Catalog(options), progress, empty_is_message=True)
    with progress, closing(inputs.items()) as items:
        for input, message in items:
            scope = input.typed_scope
            assert isinstance(message, Message)
            try:
                places = [place for path in paths for place in _places.find(message, path, scope)]
            except ValueError as error:
                raise ValueError(f"{input.place}: {error}") from None
            terminal.write(terminal.escaped("".join(_text(place, scope) for place in places)))
    return 0


def _text(place: _places.Place, scope: Scope) -> str:
    value = place.message() if place.value is None and place.field.holds_messages else place.value
    if isinstance(value, Message):
        return value.to_text(unknown_fields=True, schema=scope.schemas(type(value)))
    # A shell wants a string as it is, and `set` takes it so.
    if isinstance(value, str) and value == terminal.one_line(value):
        return f"{value}\n"
    return spell(value, place.field.kind, scope.schema) + "\n"
