"""The messages of descriptor.proto, as this package reads and writes them.

They differ from the bundled classes in two ways. An enum is a plain number, so a value from a later release is not
taken for an unknown field. Options are bytes, in a list since a message may come in pieces, so they stay as written.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fastproto._errors import DecodeError
from fastproto._schema.building.schema import Schema, bundled
from fastproto._schema.model.definitions import Definition, Enum, Field, Message
from fastproto._schema.registry.catalogs import Catalog


class _PlainCatalog(Catalog):
    def get(self, name: str) -> Definition:
        message: Any = bundled()._catalog.get(name)
        return Message(tuple(map(_plain, message.fields)), package=message.package)


def _plain(field: Field) -> Field:
    if field.name in ("options", "file"):
        return field._replace(kind="bytes", type="", label="repeated")
    return field._replace(kind="int32", type="") if field.kind == "enum" else field


_schema = Schema(_PlainCatalog({}))
FileSet, FileProto, MessageProto, EnumProto, FieldProto = (
    _schema._resolve(f"google.protobuf.{name}").value
    for name in (
        "FileDescriptorSet",
        "FileDescriptorProto",
        "DescriptorProto",
        "EnumDescriptorProto",
        "FieldDescriptorProto",
    )
)
LABEL_OPTIONAL, LABEL_REQUIRED, LABEL_REPEATED = 1, 2, 3
ONLY_MAP_ENTRY = b"\x38\x01"  # The MessageOptions of nearly every map entry. A definition leaves them out.

# The values of the features that change what is read or written.
EXPLICIT, IMPLICIT, LEGACY_REQUIRED = 1, 2, 3  # field_presence
OPEN, CLOSED = 1, 2  # enum_type
PACKED, EXPANDED = 1, 2  # repeated_field_encoding
VERIFY, NO_VERIFY = 2, 3  # utf8_validation
LENGTH_PREFIXED, DELIMITED = 1, 2  # message_encoding


def read_options(kind: str, data: bytes, place: str) -> Any:
    """Return the bundled `FieldOptions`, for the kind "Field", and so on."""
    try:
        return bundled()._resolve(f"google.protobuf.{kind}Options").value.decode(data)
    except DecodeError as error:
        raise ValueError(f"{place}: damaged options: {error}") from None


def check_options(definitions: Mapping[str, Definition]) -> None:
    """Raise `ValueError` for options that `descriptor` could not decode."""
    for name, definition in definitions.items():
        for kind, holders in _option_holders(definition):
            for holder in holders:
                if holder.options:
                    read_options(kind, holder.options, name)


def _option_holders(definition: Definition) -> Iterator[tuple[str, Any]]:
    if isinstance(definition, Message):
        yield from (("Message", [definition]), ("Field", definition.fields), ("Oneof", definition.oneofs))
        yield "ExtensionRange", definition.extension_ranges
    elif isinstance(definition, Enum):
        yield from (("Enum", [definition]), ("EnumValue", definition.values))
    else:
        yield "Field", [definition.field]
