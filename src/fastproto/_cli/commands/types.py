"""`fastproto types`."""

from __future__ import annotations

import argparse
import fnmatch
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any

import fastproto
from fastproto._cli import terminal
from fastproto._cli.catalog import Catalog, hint
from fastproto._schema.reflection import FieldDescription


def run(options: argparse.Namespace) -> int:
    catalog = Catalog(options)
    words = options.words
    named = next((schema[words[0]] for schema in catalog.schemas if len(words) == 1 and words[0] in schema), None)
    lines = _search(catalog.schemas[0], words) if named is None else list(_outline(words[0], named))
    if not lines:
        terminal.report(f"no type matches {' '.join(words)!r}{hint(''.join(words), catalog.schemas)}")
        return 1
    terminal.write("".join(f"{terminal.one_line(line)}\n" for line in lines))
    return 0


def _search(names: Iterable[str], words: Sequence[str]) -> list[str]:
    patterns = [f"*{word.lower()}*" if "*" not in word else word.lower() for word in words]
    return sorted(name for name in names if all(fnmatch.fnmatchcase(name.lower(), each) for each in patterns))


def _outline(name: str, found: Any) -> Iterator[str]:
    """Yield the lines of a type's declaration."""
    if isinstance(found, fastproto.Extension):
        yield name
        return
    if issubclass(found, IntEnum):
        yield f"enum {name} {{"
        yield from (f"  {label} = {member.value};" for label, member in found.__members__.items())
    else:
        yield f"message {name} {{"
        yield from (f"  {_declaration(field)}" for field in fastproto.fields(found))
    yield "}"


def _declaration(field: FieldDescription) -> str:
    kind = field.kind if field.type is None else field.type.__fastproto__.full_name
    if field.map_key:
        kind = f"map<{field.map_key}, {kind}>"
    elif field.repeated or field.required:
        kind = f"{'repeated' if field.repeated else 'required'} {kind}"
    elif field.has_presence and not field.oneof and field.kind not in ("message", "group"):
        kind = f"optional {kind}"
    return f"{kind} {field.name} = {field.number};" + (f"  // oneof {field.oneof}" if field.oneof else "")
