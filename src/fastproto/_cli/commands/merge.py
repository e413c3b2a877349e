"""`fastproto merge`."""

from __future__ import annotations

import argparse

from fastproto._cli.catalog import Catalog
from fastproto._cli.input import share_scope
from fastproto._cli.inputs import Inputs
from fastproto._cli.outputs import Output
from fastproto._cli.progress import Progress
from fastproto.config import _documents, _places


def run(options: argparse.Namespace) -> int:
    inputs = Inputs(options.inputs, options, Catalog(options), Progress(False), empty_is_message=True)
    layers = []
    for input in inputs.each():
        with input.reading_one_message():  # Now, while it is open: a later file may name the type.
            layers.append(input)
    share_scope(layers)
    first = layers[0]
    scope = first.typed_scope
    output = Output(
        options.output, options, "text" if first.format == "binary" and not options.output else first.format
    )
    message = scope.top()
    for input in layers:
        with input.reading_one_message() as data:
            _documents.lay_over(message, data, input.format, options.lists == "append", scope)
    for assignment in options.set:
        _places.assign(message, assignment, scope)
    output.write(iter([(first, message)]), first.name)
    output.warn_of_losses()
    return 0
