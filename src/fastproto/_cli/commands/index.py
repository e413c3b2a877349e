"""`fastproto index`."""

from __future__ import annotations

import argparse
import os
from collections import Counter

from fastproto._cli import clashes, terminal
from fastproto._cli.inputs import expand
from fastproto._cli.progress import Progress
from fastproto._files import sources
from fastproto._files.sources import INDEX_SUFFIX
from fastproto._files.suffixes import format_by_name
from fastproto._files.targets import make_folder
from fastproto.records._index import index_name, write_index


def run(options: argparse.Namespace) -> int:
    names, output = options.inputs, options.output
    if output is None and len(names) == 2 and names[1].endswith(INDEX_SUFFIX):  # As `tfrecord2idx` is called.
        names, output = names[:1], names[1]
    files = [file for file in expand(names) if not sources.name_of(file).endswith(INDEX_SUFFIX)]
    if not files or "-" in names:
        raise ValueError("name the record files to index: an index is for a stored file")
    targets = _targets(files, output)
    with Progress() as progress:
        for file, target in zip(files, targets, strict=True):
            format = options.source_format or format_by_name(sources.name_of(file))
            count = write_index(file, target, format="delimited" if format == "delimited" else "tfrecord")
            progress.print(terminal.one_line(f"{target}: {terminal.plural(count, 'record')}"))
    return 0


def _targets(files: list[sources.File], output: str | None) -> list[str]:
    if output is None:
        targets = [sources.name_of(file) + INDEX_SUFFIX for file in files]
    elif not output:  # As from a variable that is not set. It must not stand for the root.
        raise ValueError("the name of the output is empty")
    elif len(files) == 1 and os.path.splitext(output)[1] and not os.path.isdir(output):
        targets = [output]
    elif output.endswith(INDEX_SUFFIX):
        raise ValueError(f"each input has an index of its own, so name a folder instead of {output}")
    else:
        targets = [f"{output.rstrip('/')}/{index_name(file)}" for file in files]
    target, count = Counter(targets).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} inputs have the same name, and would share the index {target}")
    if name := clashes.same_file(targets[0], files):
        raise ValueError(f"{name}: the input is also the output")
    if format_by_name(target) not in (None, "text") and not target.endswith(INDEX_SUFFIX):
        raise ValueError(f"{target} is named like data, not like an index: end its name in {INDEX_SUFFIX}")
    if output not in (None, target):
        make_folder(sources.one(target))
    return targets
