"""The types that a command can name: those of `--schema`, then the bundled ones."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import fastproto
from fastproto._cli.headers import Header
from fastproto._codec import Message
from fastproto._schema.building.schema import Schema, bundled
from fastproto._suggest import did_you_mean

_MOST_CHOICES = 5


class Catalog:
    def __init__(self, options: argparse.Namespace) -> None:
        self._include = options.include
        self._loaded = fastproto.load(options.schema, include=options.include) if options.schema else None
        self._of_headers: dict[tuple[Path, ...], Schema] = {}
        self._found: dict[str, Any] = {}

    @property
    def schemas(self) -> list[Schema]:
        return [bundled()] if self._loaded is None else [self._loaded, bundled()]

    def message(self, name: str, header: Header, file: str) -> tuple[type[Message], Any]:
        """Return a type and the `schema=` for it. Only if it is not known is the schema in `file`'s header read."""
        name = name.rpartition("/")[2].removeprefix(".")
        schema: Any = self._loaded
        try:
            found = self._found[name] = self._found.get(name) or _find(name, self.schemas)
        except ValueError:
            if not header.files:
                raise
            paths = header.paths(file, self._include)
            if paths not in self._of_headers:
                self._of_headers[paths] = fastproto.load(paths, include=self._include)
            found = _find(name, [self._of_headers[paths]])
            schema = [each for each in (self._loaded, self._of_headers[paths]) if each is not None]
        if not (isinstance(found, type) and issubclass(found, Message)):
            raise ValueError(f"{name} is an {'enum' if isinstance(found, type) else 'extension'}, not a message")
        return found, schema


def _find(name: str, schemas: list[Schema]) -> Any:
    """Return the type of that full name, or the only one whose name ends so."""
    for schema in schemas:
        if name in schema:
            return schema[name]
        endings = sorted(known for known in schema if known.endswith("." + name))
        if len(endings) == 1:
            return schema[endings[0]]
        if endings:
            more = ", ..." if len(endings) > _MOST_CHOICES else ""
            raise ValueError(f"type {name!r} is ambiguous: {', '.join(endings[:_MOST_CHOICES])}{more}")
    raise ValueError(f"no type {name!r}{hint(name, schemas) or '; name its schema with --schema'}")


def hint(name: str, schemas: list[Schema]) -> str:
    """Suggest by the last part of the name, so that a package that all types share does not count as likeness."""
    names = [known for schema in schemas for known in schema]
    lasts = {known.rpartition(".")[2] for known in names}
    nearest = did_you_mean(name.rpartition(".")[2], sorted(lasts))
    alike = sorted((known for known in names if nearest.endswith(f"'{known.rpartition('.')[2]}'?")), key=len)
    package, _, last = name.lower().rpartition(".")
    # In an unknown package, only the very same name is likely to be meant.
    near = [known for known in alike if package in known.lower() or known.lower().endswith("." + last)]
    return did_you_mean(name, alike) or (f"; did you mean {near[0]!r}?" if near else "")
