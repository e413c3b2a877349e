"""From definitions and services back to their descriptors."""

from __future__ import annotations

from typing import Any

from fastproto._schema.building import protos
from fastproto._schema.building.schema import definition_of
from fastproto._schema.model.definitions import KINDS, Enum, Field, Message, Range, json_name
from fastproto._schema.model.files import Service
from fastproto._schema.registry.catalogs import Catalog


def describe(name: str, catalog: Catalog) -> Any:
    """Return the descriptor of a message, an enum or an extension, as a message of `protos`."""
    definition = definition_of(name, catalog)
    if isinstance(definition, Message):
        proto = _message(name, definition, catalog)
    elif isinstance(definition, Enum):
        values = [_with_options(each, name=each.name, number=each.number) for each in definition.values]
        proto = protos.EnumProto(**_with_options(definition), value=values)
    else:
        proto = _field(definition.field, definition.syntax)
        proto.extendee = "." + definition.extendee
        return proto
    proto.name = name.rpartition(".")[2]
    proto.reserved_range, proto.reserved_name = map(_range, definition.reserved_ranges), definition.reserved_names
    if definition.visibility in (1, 2):
        proto.visibility = definition.visibility
    return proto


def declare(parent: Any, name: str, catalog: Catalog) -> None:
    """Add the descriptor of `name` to that of the file or message which declares it."""
    proto = describe(name, catalog)
    if isinstance(proto, protos.MessageProto):
        (parent.message_type if isinstance(parent, protos.FileProto) else parent.nested_type).append(proto)
    else:
        (parent.enum_type if isinstance(proto, protos.EnumProto) else parent.extension).append(proto)


def describe_service(service: Service) -> dict[str, Any]:
    methods = [
        _with_options(each, name=each.name, input_type="." + each.input, output_type="." + each.output)
        | {key: True for key in ("client_streaming", "server_streaming") if getattr(each, key)}
        for each in service.methods
    ]
    return _with_options(service, name=service.name, method=methods)


def _with_options(record: Any, **fields: Any) -> dict[str, Any]:
    return {**fields, "options": [record.options]} if record.options else fields


def _range(each: Range) -> dict[str, int]:
    return {"start": each.start, "end": each.end}


def _message(name: str, message: Message, catalog: Catalog) -> Any:
    proto = protos.MessageProto(
        **_with_options(message),
        oneof_decl=[_with_options(each, name=each.name) for each in message.oneofs],
        extension_range=[_with_options(each, **_range(each)) for each in message.extension_ranges],
    )
    if message.map_entry and not message.options:
        proto.options = [protos.ONLY_MAP_ENTRY]
    oneofs = {oneof.name: index for index, oneof in enumerate(message.oneofs)}
    taken = {*oneofs, *(field.name for field in message.fields)}
    for field in message.fields:
        field_proto = _field(field, message.syntax)
        if field.oneof:
            field_proto.oneof_index = oneofs[field.oneof]
        elif field_proto.proto3_optional:
            field_proto.oneof_index = len(proto.oneof_decl)
            proto.oneof_decl = [*proto.oneof_decl, {"name": _synthetic_oneof(field.name, taken)}]
        proto.field.append(field_proto)
    for short in message.nested:
        declare(proto, f"{name}.{short}", catalog)
    return proto


def _synthetic_oneof(field_name: str, taken: set[str]) -> str:
    """Name the oneof of a proto3 `optional` field as protoc does."""
    name = field_name if field_name.startswith("_") else "_" + field_name
    while name in taken:
        name = "X" + name
    taken.add(name)
    return name


def _field(field: Field, syntax: str) -> Any:
    # Editions say "group" and "required" with features, not with the type and the label.
    kind = "message" if field.kind == "group" and syntax == "editions" else field.kind
    label = protos.LABEL_REQUIRED if field.label == "required" and syntax != "editions" else protos.LABEL_OPTIONAL
    proto = protos.FieldProto(
        **_with_options(field, name=field.name, number=field.number, json_name=json_name(field)),
        label=protos.LABEL_REPEATED if field.label == "repeated" else label,
        type=KINDS.index(kind) + 1,
    )
    if field.type:
        proto.type_name = "." + field.type
    if field.default is not None:
        proto.default_value = field.default
    if syntax == "proto3" and field.label == "optional":
        proto.proto3_optional = True
    return proto
