"""Refusing an output that would destroy or feed an input."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from fastproto._files import sources, targets
from fastproto._files.remote import Url
from fastproto._files.suffixes import format_by_name

# Content does not tell these from the format beside them.
_SEEN_AS = {"jsonl": "json", "delimited": "binary", "yaml": "text"}


def _identity(file: Any) -> object:
    """Return what is equal for two names or streams of one stored file, or None for a pipe or a device."""
    if isinstance(file, str):
        file = sources.one(file)
    if isinstance(file, Url):
        return file
    with suppress(OSError, AttributeError):
        status = os.stat(file if isinstance(file, str) else file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


def same_file(output: Any, files: Sequence[sources.File]) -> str | None:
    """Name the input that `output` is."""
    identity = _identity(output)
    return next((sources.name_of(file) for file in files if identity == _identity(file)), None) if identity else None


def check_standard_output(files: Sequence[sources.File]) -> None:
    """`>>` would make the input grow as fast as it is read, and `>` has emptied it."""
    if name := same_file(sys.stdout, files):
        raise ValueError(f"{name}: the input is also the output")


def check_target(path: str, files: Sequence[sources.File]) -> None:
    """One file may be replaced by its own conversion. Among several, it is left from a run before, and would repeat."""
    if (name := same_file(path, files)) and (len(files) > 1 or targets.descriptor_of(path) is not None):
        raise ValueError(f"{name}: the input is also the output")


def check_second_match(
    first: str, second: str, format: str, format_of: Callable[[str], str | None], *, is_format_said: bool
) -> None:
    """Refuse to write `format` to `second` if it seems to be the second match of a glob that the shell expanded."""
    named = format_by_name(second)
    if named != format_by_name(first) or first == "-" or not all(map(targets.has_content, (second, first))):
        return
    is_next_shard = first != second and re.sub(r"\d", "", first) == re.sub(r"\d", "", second)
    if named is not None:
        redirected = os.path.realpath("/dev/stdout")  # The name behind `>`, where the system tells it.
        awaited = format_by_name(redirected) if os.path.isfile(redirected) else None
        is_input = named != format or (awaited is not None and not redirected.endswith(".txt"))  # That may be a log.
        is_input = is_input or (is_next_shard and is_format_said)  # Only standard output needs its format said.
    else:
        suffix = os.path.splitext(first)[1]
        is_alike = second.endswith(suffix) if suffix else is_next_shard
        is_input = is_alike and format_of(first) == format_of(second) not in (format, _SEEN_AS.get(format))
    if is_input:
        raise ValueError(
            f"{second} exists and is named like the input, so it is not overwritten with {format}:"
            " for several inputs, quote the glob; to overwrite it, name it with -o"
        )
