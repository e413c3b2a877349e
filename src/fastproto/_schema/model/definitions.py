"""Definitions: descriptors in normal form, the only input to class building.

Features are resolved, type names are full, and options stay as their bytes. A definition is
hashable, and two are equal exactly when their descriptors mean the same.

Generated modules and pickles spell these records out, so their fields are a stored format: a new
field goes last and has a default, and none is ever renamed or given another meaning.
"""

from __future__ import annotations

from fastproto._schema.model.names import derive_json_name, local_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NamedTuple
else:
    from collections import namedtuple

    class _NamedTupleType(type):
        """Does for plain fields what `typing.NamedTuple` does, without importing `typing`.

        That import would be a third of the time that importing a bundled class takes (4.4 of 12.7 ms).
        """

        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, object]) -> type:
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = body["__annotations__"]
            record = namedtuple(name, fields, defaults=[body[key] for key in fields if key in body], module=__name__)
            record.__annotations__ = fields
            return record

    NamedTuple = _NamedTupleType("NamedTuple", (), {})

# In the order of FieldDescriptorProto.Type, which starts at 1.
KINDS = (
    "double",
    "float",
    "int64",
    "uint64",
    "int32",
    "fixed64",
    "fixed32",
    "bool",
    "string",
    "group",
    "message",
    "bytes",
    "uint32",
    "enum",
    "sfixed32",
    "sfixed64",
    "sint32",
    "sint64",
)
MESSAGE_KINDS = frozenset({"message", "group"})
PACKABLE_KINDS = frozenset(KINDS) - MESSAGE_KINDS - {"string", "bytes"}


class Field(NamedTuple):
    number: int
    name: str
    kind: str
    type: str = ""  # The full name of a message, group or enum.
    label: str = ""  # "optional", "required", "repeated", or none, as in proto3.
    oneof: str = ""
    default: str | None = None  # As `defaults.normalise` writes it.
    json_name: str | None = None  # Only where it is not the derived one.
    expanded: bool = False  # It could be packed, and is not.
    lax_utf8: bool = False
    options: bytes = b""


class Oneof(NamedTuple):
    name: str
    options: bytes = b""


class Range(NamedTuple):
    start: int
    end: int  # As in the descriptor: included for an enum, excluded for a message.
    options: bytes = b""


class Message(NamedTuple):
    fields: tuple[Field, ...] = ()
    oneofs: tuple[Oneof, ...] = ()  # Without those that proto3 makes up for `optional`.
    nested: tuple[str, ...] = ()  # The short names of messages, enums and extensions.
    syntax: str = "proto3"  # "proto2", "proto3" or "editions". It matters only to descriptors.
    map_entry: bool = False
    message_set: bool = False
    extension_ranges: tuple[Range, ...] = ()
    extensions: tuple[str, ...] = ()  # The full names of those in its own schema.
    reserved_ranges: tuple[Range, ...] = ()
    reserved_names: tuple[str, ...] = ()
    options: bytes = b""
    visibility: int = 0
    package: str = ""


class Value(NamedTuple):
    name: str
    number: int
    options: bytes = b""


class Enum(NamedTuple):
    values: tuple[Value, ...]
    closed: bool = False
    reserved_ranges: tuple[Range, ...] = ()
    reserved_names: tuple[str, ...] = ()
    options: bytes = b""
    visibility: int = 0
    package: str = ""


class Extension(NamedTuple):
    extendee: str
    field: Field
    syntax: str = "proto3"
    message_set: bool = False  # The extendee is one.
    package: str = ""


Definition = Message | Enum | Extension


def dependencies(name: str, definition: Definition) -> Iterator[str]:
    """Yield the full names of all that must be built with `name`."""
    if isinstance(definition, Message):
        for field in definition.fields:
            if field.type:
                yield field.type
        for nested in definition.nested:
            yield f"{name}.{nested}"
        yield from definition.extensions
    elif isinstance(definition, Extension) and definition.field.type:
        yield definition.field.type


def requirements(name: str, definition: Definition) -> Iterator[str]:
    """Yield the names without which `name` is no valid schema: its dependencies, its parent and its extendee."""
    yield from dependencies(name, definition)
    if "." in local_name(name, definition.package):
        yield name.rpartition(".")[0]
    if isinstance(definition, Extension):
        yield definition.extendee


def as_field(extension: Extension) -> Field:
    """Return an extension's field as it behaves: with presence, even where proto3 gives it no label."""
    return extension.field._replace(label=extension.field.label or "optional")


def extension_text_name(name: str, extension: Extension) -> str:
    """An item of a MessageSet that is declared inside its own type goes by that type's name."""
    return extension.field.type if extension.message_set and name.rpartition(".")[0] == extension.field.type else name


def json_name(field: Field) -> str:
    return derive_json_name(field.name) if field.json_name is None else field.json_name


def has_presence(field: Field) -> bool:
    return field.label != "repeated" and bool(field.label or field.oneof or field.kind in MESSAGE_KINDS)


def is_packed(field: Field) -> bool:
    return field.label == "repeated" and field.kind in PACKABLE_KINDS and not field.expanded


def is_map_entry(definition: Definition | None) -> bool:
    return isinstance(definition, Message) and definition.map_entry
