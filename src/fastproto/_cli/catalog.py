"""The types that a command can name: those of `--schema`, then the bundled ones."""

from __future__ import annotations

import argparse
import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import fastproto
from fastproto._codec import Message
from fastproto._schema.building.extension import Extension
from fastproto._schema.building.schema import Schema, bundled
from fastproto._schema.reflection import FieldDescription
from fastproto._suggest import did_you_mean

_MOST_CHOICES = 5


class Catalog:
    def __init__(self, options: argparse.Namespace) -> None:
        self.loaded: Schema | None = None
        if options.schema:
            self.loaded = fastproto.load(options.schema, include=options.include)

    @cached_property
    def any_type(self) -> Any:
        return bundled()["google.protobuf.Any"]

    @cached_property
    def _schemas(self) -> list[Mapping[str, Any]]:
        return [bundled()] if self.loaded is None else [self.loaded, bundled()]

    def find(self, name: str) -> Any:
        """Return the type of that full name, or the only one whose name ends so."""
        name = name.rpartition("/")[2].removeprefix(".")
        for schema in self._schemas:
            if name in schema:
                return schema[name]
            endings = sorted(known for known in schema if known.endswith("." + name))
            if len(endings) == 1:
                return schema[endings[0]]
            if endings:
                more = ", ..." if len(endings) > _MOST_CHOICES else ""
                raise ValueError(f"type {name!r} is ambiguous: {', '.join(endings[:_MOST_CHOICES])}{more}")
        raise ValueError(f"no type {name!r}{self.hint(name) or '; name its schema with --schema'}")

    def message(self, name: str | None) -> type[Message] | None:
        if name is None:
            return None
        found = self.find(name)
        if not (isinstance(found, type) and issubclass(found, Message)):
            raise ValueError(f"{name} is an {'enum' if isinstance(found, type) else 'extension'}, not a message")
        return found

    def hint(self, name: str) -> str:
        """Suggest by the last part of the name, so that a package that all types share does not count as likeness."""
        names = [known for schema in self._schemas for known in schema]
        lasts = {known.rpartition(".")[2] for known in names}
        nearest = did_you_mean(name.rpartition(".")[2], sorted(lasts))
        alike = sorted((known for known in names if nearest.endswith(f"'{known.rpartition('.')[2]}'?")), key=len)
        return did_you_mean(name, alike) or (f"; did you mean {alike[0]!r}?" if alike else "")

    def search(self, words: Sequence[str]) -> list[str]:
        patterns = [f"*{word.lower()}*" if "*" not in word else word.lower() for word in words]
        names = self._schemas[0]
        return sorted(name for name in names if all(fnmatch.fnmatchcase(name.lower(), each) for each in patterns))

    def __contains__(self, name: str) -> bool:
        return any(name in schema for schema in self._schemas)

    def outline(self, name: str) -> Iterator[str]:
        """Yield the lines of a type's declaration."""
        found = self.find(name)
        if isinstance(found, Extension):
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
