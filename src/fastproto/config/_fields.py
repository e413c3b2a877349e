"""Fields and extensions behind one interface, found by the names that paths and files give them."""

from __future__ import annotations

import copy
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import fastproto
from fastproto._codec import (
    DEFAULT_MAX_DEPTH,
    MAX_DEPTH_CEILING,
    FieldInfo,
    Message,
    set_fields,
    split_fields,
    unknown_bytes,
)
from fastproto._errors import DecodeError
from fastproto._suggest import did_you_mean

# Reflection and loading are imported when they are used: they would be a fifth of the command's start.
if TYPE_CHECKING:
    from fastproto._schema.building.extension import Extension
    from fastproto._schema.reflection import FieldDescription

ANY = "google.protobuf.Any"
VALUE = "google.protobuf.Value"
STRUCT = "google.protobuf.Struct"
LIST_VALUE = "google.protobuf.ListValue"
WRAPPERS = frozenset(
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
)
JSON_STRINGS = frozenset(f"google.protobuf.{name}" for name in ("Timestamp", "Duration", "FieldMask"))
# The types whose JSON is not an object of their fields.
OWN_JSON = frozenset({ANY, VALUE, STRUCT, LIST_VALUE}) | WRAPPERS | JSON_STRINGS


def type_name(subject: Any) -> str:
    name: str = subject.__fastproto__.full_name
    return name


def has_value_named(enum: Any, name: str) -> bool:
    return any(
        name in (value.name, enum.__fastproto__.json_names.get(value.name))
        for value in enum.__fastproto__.definition.values
    )


def label(field: FieldInfo) -> str:
    """Return the name that a path gives one of the codec's `set_fields`."""
    return field.name if field.attribute is not None else f"[{field.name}]"


class Field:
    """One field of the class `owner`. `kind` and `type` are those of its values, as in `fastproto.fields`."""

    def __init__(self, owner: type[Message], about: FieldDescription) -> None:
        self.owner = owner
        self.name = self.text_name = about.name
        self.attribute = about.attribute
        self.json_name = about.json_name
        self.number = about.number
        self.kind = about.kind
        self.type = about.type
        self.repeated = about.repeated
        self.map_key = about.map_key
        self.oneof = about.oneof
        self.has_presence = about.has_presence
        self.packed = about.packed
        self.is_collection = about.repeated or about.map_key is not None
        self.holds_messages = about.kind in ("message", "group")
        if about.kind == "group" and (group := type_name(about.type).rpartition(".")[2]).lower() == about.name:
            self.text_name = group

    def read(self, message: Message) -> Any:
        return getattr(message, self.attribute)

    def write(self, message: Message, value: Any) -> None:
        setattr(message, self.attribute, value)

    def clear(self, message: Message) -> None:
        delattr(message, self.attribute)

    def is_absent(self, message: Message) -> bool:
        """A field without presence never is: it has its default."""
        return self.has_presence and not message.has_field(self.name)

    def alone(self, value: Any) -> Message:
        """Return a message with only this field. It refuses what an assignment refuses."""
        message = self.owner()
        self.write(message, value)
        return message

    def entry_value(self) -> Field:
        """Return the `value` of a map's entry, for spelling it: no class has that field."""
        field = copy.copy(self)
        field.text_name, field.map_key, field.is_collection = "value", None, False
        return field

    def collection_of(self, item: Any, key: Any) -> Any:
        return [item] if self.repeated else {key: item}


class ExtensionField(Field):
    def __init__(self, owner: type[Message], extension: Extension[Any]) -> None:
        from fastproto._schema.reflection import describe_extension

        super().__init__(owner, describe_extension(extension))
        self.name = self.text_name = self.json_name = f"[{extension.full_name}]"
        self._extension = extension

    def read(self, message: Message) -> Any:
        return message[self._extension]

    def write(self, message: Message, value: Any) -> None:
        message[self._extension] = value

    def clear(self, message: Message) -> None:
        del message[self._extension]

    def is_absent(self, message: Message) -> bool:
        return self.has_presence and self._extension not in message


def names_of(cls: type[Message], spelling: str = "proto") -> dict[str, Field]:
    """Map a class's field names to its fields, as they are spelled in "proto", "python", "text" or "json"."""
    info = cls.__fastproto__
    if info.accessors is None:
        own = {about.name: Field(info.value, about) for about in fastproto.fields(cls)}
        others = {"proto": "name", "python": "attribute", "text": "text_name", "json": "json_name"}
        info.accessors = {
            key: {getattr(field, other): field for field in own.values()} | own for key, other in others.items()
        }
    names: dict[str, Field] = info.accessors[spelling]
    return names


class Scope:
    """What one call knows beside its message: the top class, where to look for types, and how to parse."""

    __slots__ = ("ignore_unknown", "max_depth", "schema", "top")

    def __init__(
        self, top: type[Message], schema: Any = None, ignore_unknown: bool = False, max_depth: int = DEFAULT_MAX_DEPTH
    ) -> None:
        if schema is not None:
            from fastproto._schema.loading import as_schema

            schema = as_schema(schema)
        self.top = top
        self.schema: Any = schema
        self.ignore_unknown = ignore_unknown
        self.max_depth = max_depth

    def parse(self, cls: type[Message], text: str | bytes, is_json: bool) -> Any:
        parser = cls.from_json if is_json else cls.from_text
        schema = self.schema if cls is self.top else self.schemas(cls)
        return parser(text, ignore_unknown=self.ignore_unknown, schema=schema, max_depth=self.max_depth)

    def schemas(self, cls: type[Message]) -> Any:
        """Return the `schema=` under which a part of the top message knows all that the whole does."""
        own = self.top.__fastproto__.latest_schema
        if cls.__fastproto__.latest_schema is own:
            return self.schema
        named = self.schema if isinstance(self.schema, tuple) else () if self.schema is None else (self.schema,)
        return (own, *named)

    def _extension(self, cls: type[Message], name_or_number: str | int) -> Any:
        return cls.__fastproto__.find_extension(name_or_number, self.schemas(cls))

    def packed_type(self, url: str) -> type[Message] | None:
        _, slash, name = url.rpartition("/")
        found: type[Message] | None = self.top.__fastproto__.find_type(name, self.schema) if slash else None
        return found

    def find(self, cls: type[Message], name: str, spelling: str = "proto") -> Field | None:
        """Find a field, or an extension by its name in brackets."""
        field = names_of(cls, spelling).get(name)
        if field is None and name.startswith("["):
            extension = self._extension(cls, name[1:-1])
            return None if extension is None else ExtensionField(cls, extension)
        return field

    def field(self, cls: type[Message], name: str, spelling: str = "proto") -> Field:
        field = self.find(cls, name, spelling)
        if field is not None:
            return field
        if name.startswith("["):
            hint = did_you_mean(name[1:-1], cls.__fastproto__.extension_names(self.schemas(cls)))
            hint = hint or "; pass the schema that declares it as schema="
            raise ValueError(f"unknown extension {name[1:-1]!r} of {type_name(cls)}{hint}")
        raise ValueError(f"unknown field {name!r} in {type_name(cls)}{did_you_mean(name, names_of(cls))}")

    def set_fields(self, message: Message) -> list[tuple[FieldInfo, Any]]:
        """List what is set, with the extensions of other schemas, which are unknown fields until they are read."""
        cls = type(message)
        for number in {field[0] for field in split_fields(unknown_bytes(message), MAX_DEPTH_CEILING)}:
            if (extension := self._extension(cls, number)) is not None:
                with suppress(DecodeError, KeyError):  # It is something else with that number.
                    message[extension]
        return set_fields(message)
