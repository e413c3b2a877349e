"""`fastproto generate`."""

from __future__ import annotations

import argparse

from fastproto import _codegen
from fastproto._cli import terminal


def run(options: argparse.Namespace) -> int:
    names = options.sources + options.schema
    if not names:
        raise ValueError("name the .proto files or descriptor sets to generate from")
    for path in _codegen.generate(names, options.out, include=options.include, grpc=options.grpc):
        terminal.write(f"{terminal.one_line(str(path))}\n")
    return 0
