"""From a field's definition to its row in the codec's table."""

from __future__ import annotations

from fastproto._codec import FieldInfo
from fastproto._schema.model import definitions, names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from fastproto._schema.registry.infos import TypeInfo

    Resolve = Callable[[str], TypeInfo]


def plain_field(message_name: str, field: definitions.Field, oneof: int, resolve: Resolve) -> FieldInfo:
    name = text_name = field.name
    if field.kind == "group":  # One that is written as proto2 writes them goes by its type's name in the text format.
        scope, _, type_name = field.type.rpartition(".")
        text_name = type_name if scope == message_name and type_name.lower() == name else name
    return _field_info(
        name, names.message_attribute(name), definitions.json_name(field), text_name, field, oneof, resolve
    )


def extension_field(name: str, extension: definitions.Extension, resolve: Resolve) -> FieldInfo:
    text_name = definitions.extension_text_name(name, extension)
    return _field_info(name, None, name, text_name, definitions.as_field(extension), -1, resolve)


def _field_info(
    name: str,
    attribute: str | None,
    json_name: str,
    text_name: str,
    field: definitions.Field,
    oneof: int,
    resolve: Resolve,
) -> FieldInfo:
    kind, label, target = field.kind, field.label, resolve(field.type) if field.type else None
    is_enum = kind == "enum"
    return FieldInfo(
        name,
        field.number,
        kind,
        attribute=attribute,
        json_name=json_name,
        text_name=text_name,
        repeated=label == "repeated",
        packed=label == "repeated" and definitions.is_packed(field),
        has_presence=definitions.has_presence(field),
        required=label == "required",
        checks_utf8=kind == "string" and not field.lax_utf8,
        oneof=oneof,
        default=declared_default(field, target) if is_enum or field.default is not None else None,
        message=target.value if target and not is_enum else None,
        enum=target.enum_table if target and is_enum else None,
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
