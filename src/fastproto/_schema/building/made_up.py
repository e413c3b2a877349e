"""Files for types that have none: those of a message's pickle, and of modules that release 0.1 generated."""

from __future__ import annotations

from collections.abc import Container, Iterator

from fastproto._schema.building import protos
from fastproto._schema.building.schema import bundled, definition_of
from fastproto._schema.model.definitions import MESSAGE_KINDS, PACKABLE_KINDS, Enum, Field, Message, is_map_entry
from fastproto._schema.model.files import EDITION_2023, File
from fastproto._schema.registry.catalogs import Catalog

_LEGACY_BEST_EFFORT = 2  # The json_format that lets two fields have one JSON name.


def make_up_file(tops: list[str], catalog: Catalog, taken: Container[str]) -> File:
    """Return a file for top-level types that refer to each other, and so came from one. Its `declared` is empty."""
    first, name = definition_of(tops[0], catalog), tops[0] + ".proto"
    while name in taken:
        name = "_" + name
    if not isinstance(first, Enum):
        syntax = first.syntax
    elif protos.read_options("Enum", first.options, name).features:
        syntax = "editions"
    else:
        syntax = "proto2" if first.closed else "proto3"
    if syntax != "editions":
        return File(name, first.package, syntax=syntax)
    features = {key: value for top in tops for key, value in _inherited(top, catalog)}
    options = bundled()["google.protobuf.FileOptions"](features={**features, "json_format": _LEGACY_BEST_EFFORT})
    return File(name, first.package, syntax=syntax, edition=EDITION_2023, options=options.encode())


def _inherited(name: str, catalog: Catalog) -> Iterator[tuple[str, int]]:
    """Yield the features that `name` and its members show but do not set. They can only have had them from the file."""
    definition = definition_of(name, catalog)
    if isinstance(definition, Enum):
        shown = [("Enum", definition.options, {"enum_type": protos.CLOSED if definition.closed else protos.OPEN})]
    elif isinstance(definition, Message):
        shown = [
            ("Field", each.options, _shown(each, catalog, plain=not definition.map_entry)) for each in definition.fields
        ]
        for short in definition.nested:
            yield from _inherited(f"{name}.{short}", catalog)
    else:
        shown = [("Field", definition.field.options, _shown(definition.field, catalog, plain=True))]
    for kind, options, features in shown:
        own = protos.read_options(kind, options, name).features
        yield from ((key, value) for key, value in features.items() if not (own and own.has_field(key)))


def _shown(field: Field, catalog: Catalog, *, plain: bool) -> dict[str, int]:
    """`plain` is false inside a map entry, where a message is never delimited."""
    features = {}
    if field.label != "repeated" and not field.oneof:
        presences = {"optional": protos.EXPLICIT, "": protos.IMPLICIT, "required": protos.LEGACY_REQUIRED}
        features["field_presence"] = presences[field.label]
    if field.label == "repeated" and field.kind in PACKABLE_KINDS:
        features["repeated_field_encoding"] = protos.EXPANDED if field.expanded else protos.PACKED
    if field.kind == "string":
        features["utf8_validation"] = protos.NO_VERIFY if field.lax_utf8 else protos.VERIFY
    if field.kind in MESSAGE_KINDS and plain and not is_map_entry(catalog.get(field.type)):
        features["message_encoding"] = protos.DELIMITED if field.kind == "group" else protos.LENGTH_PREFIXED
    return features
