"""From a field's definition to its row in the codec's table."""

from __future__ import annotations

from fastproto._codec import FieldInfo
from fastproto._schema.model import definitions, names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from fastproto._schema.registry.infos import TypeInfo

    Resolve = Callable[[str], TypeInfo]


def plain_field(message_name: str, field: definitions.Field, oneof: int, resolve: Resolve) -> FieldInfo:
    # A group that is written as proto2 writes them goes by the name of its type in the text format.
    scope, _, type_name = field.type.rpartition(".")
    is_named_by_type = field.kind == "group" and scope == message_name and type_name.lower() == field.name
    return _field_info(
        field.name,
        field,
        resolve,
        attribute=names.message_attribute(field.name),
        json_name=definitions.json_name(field),
        text_name=type_name if is_named_by_type else field.name,
        oneof=oneof,
    )


def extension_field(name: str, extension: definitions.Extension, resolve: Resolve) -> FieldInfo:
    text_name = definitions.extension_text_name(name, extension)
    return _field_info(name, definitions.as_field(extension), resolve, json_name=name, text_name=text_name)


def _field_info(name: str, field: definitions.Field, resolve: Resolve, **place: Any) -> FieldInfo:
    target = resolve(field.type) if field.type else None
    is_enum = field.kind == "enum"
    return FieldInfo(
        name,
        field.number,
        field.kind,
        repeated=field.label == "repeated",
        packed=definitions.is_packed(field),
        has_presence=definitions.has_presence(field),
        required=field.label == "required",
        checks_utf8=field.kind == "string" and not field.lax_utf8,
        default=declared_default(field, target),
        message=target.value if target and not is_enum else None,
        enum=target.enum_table if target and is_enum else None,
        **place,
    )


def declared_default(field: definitions.Field, target: TypeInfo | None) -> object:
    """Return a singular field's default (a number, for an enum), or `None` where its kind's own applies."""
    if field.label == "repeated":
        return None
    if target is not None and isinstance(target.definition, definitions.Enum):
        return next(value.number for value in target.definition.values if field.default in (None, value.name))
    if field.default is None:
        return None
    if field.kind == "bool":  # The commonest by far, and `defaults` is slow to import.
        return field.default == "true"
    from fastproto._schema.model import defaults

    return defaults.parse(field.kind, field.default)
