"""From definitions back to the messages of descriptor.proto."""

from __future__ import annotations

from typing import Any

from fastproto._schema.building import strong_components
from fastproto._schema.catalogs import bundled
from fastproto._schema.definitions import KINDS, Enum, Extension, Field, Message, Range, dependencies
from fastproto._schema.infos import TypeInfo
from fastproto._schema.names import derive_json_name, outermost_name


def describe(info: TypeInfo) -> Any:
    """Return a new DescriptorProto, EnumDescriptorProto or FieldDescriptorProto."""
    name, definition = info.full_name.rpartition(".")[2], info.definition
    if isinstance(definition, Message):
        return _message(name, definition, info)
    if isinstance(definition, Enum):
        return _enum(name, definition)
    proto = _field(definition.field, definition.syntax)
    proto.extendee = "." + definition.extendee
    return proto


def descriptor_set(*classes: Any) -> bytes:
    """Return a FileDescriptorSet from which another runtime can build these messages, for comparing with it.

    The files are made up, one for each group of types that refer to each other, and come in the
    order of their imports. Only proto2 and proto3 without extensions can be written.
    """
    infos: dict[str, TypeInfo] = {}
    edges: dict[str, list[str]] = {}
    pending: list[TypeInfo] = [cls.__fastproto__ for cls in classes]
    while pending:
        info = pending.pop()
        if infos.setdefault(info.full_name, info) is info and info.full_name not in edges:
            name, definition = info.full_name, info.definition
            if isinstance(definition, Extension) or getattr(definition, "syntax", "") == "editions":
                raise ValueError(f"{name}: only proto2 and proto3 without extensions can be written")
            edges[name] = [outermost_name(name, definition.package), *dependencies(name, definition)]
            pending += map(info.schema._resolve, edges[name])
    files: list[dict[str, Any]] = []
    file_names: dict[str, str] = {}
    for members in strong_components(edges):
        tops = [infos[name] for name in sorted(members) if edges[name][0] == name]
        first = tops[0].definition
        file_names.update(dict.fromkeys(members, tops[0].full_name + ".proto"))
        imports = {file_names[edge] for name in members for edge in edges[name] if edge not in members}
        files.append(
            {
                "name": file_names[members[0]],
                "package": first.package,
                "syntax": ("proto2" if first.closed else "proto3") if isinstance(first, Enum) else first.syntax,
                "dependency": sorted(imports),
                "enum_type" if isinstance(first, Enum) else "message_type": [describe(top) for top in tops],
            }
        )
    data: bytes = bundled()["google.protobuf.FileDescriptorSet"](file=files).encode()
    return data


def _new(type_name: str, options_type: str, options: bytes, **fields: Any) -> Any:
    proto = bundled()[f"google.protobuf.{type_name}"](**fields)
    if options:
        proto.options = bundled()[f"google.protobuf.{options_type}"].decode(options)
    return proto


def _reserved(ranges: tuple[Range, ...]) -> list[dict[str, int]]:
    return [{"start": start, "end": end} for start, end, _ in ranges]


def _message(name: str, message: Message, info: TypeInfo) -> Any:
    proto = _new(
        "DescriptorProto",
        "MessageOptions",
        message.options,
        name=name,
        oneof_decl=[
            _new("OneofDescriptorProto", "OneofOptions", each.options, name=each.name) for each in message.oneofs
        ],
        extension_range=[
            _new("DescriptorProto.ExtensionRange", "ExtensionRangeOptions", options, start=start, end=end)
            for start, end, options in message.extension_ranges
        ],
        reserved_range=_reserved(message.reserved_ranges),
        reserved_name=message.reserved_names,
    )
    if message.map_entry and not message.options:
        proto.options = {"map_entry": True}
    _set_visibility(proto, message.visibility)
    oneofs = {oneof.name: index for index, oneof in enumerate(message.oneofs)}
    taken = {*oneofs, *(field.name for field in message.fields)}
    for field in message.fields:
        field_proto = _field(field, message.syntax)
        if field.oneof:
            field_proto.oneof_index = oneofs[field.oneof]
        elif field_proto.proto3_optional:
            field_proto.oneof_index = len(proto.oneof_decl)
            proto.oneof_decl.append(_new("OneofDescriptorProto", "", b"", name=_synthetic_oneof(field.name, taken)))
        proto.field.append(field_proto)
    homes = {Message: proto.nested_type, Enum: proto.enum_type, Extension: proto.extension}
    for short in message.nested:
        nested = info.schema._resolve(f"{info.full_name}.{short}")
        homes[type(nested.definition)].append(describe(nested))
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
    is_required = field.label == "required" and syntax != "editions"
    proto = _new(
        "FieldDescriptorProto",
        "FieldOptions",
        field.options,
        name=field.name,
        number=field.number,
        label="LABEL_REPEATED" if field.label == "repeated" else "LABEL_REQUIRED" if is_required else "LABEL_OPTIONAL",
        type=KINDS.index(kind) + 1,
        json_name=derive_json_name(field.name) if field.json_name is None else field.json_name,
    )
    if field.type:
        proto.type_name = "." + field.type
    if field.default is not None:
        proto.default_value = field.default
    if syntax == "proto3" and field.label == "optional":
        proto.proto3_optional = True
    return proto


def _enum(name: str, enum: Enum) -> Any:
    proto = _new(
        "EnumDescriptorProto",
        "EnumOptions",
        enum.options,
        name=name,
        value=[
            _new("EnumValueDescriptorProto", "EnumValueOptions", value.options, name=value.name, number=value.number)
            for value in enum.values
        ],
        reserved_range=_reserved(enum.reserved_ranges),
        reserved_name=enum.reserved_names,
    )
    _set_visibility(proto, enum.visibility)
    return proto


def _set_visibility(proto: Any, visibility: int) -> None:
    if visibility in (1, 2):
        proto.visibility = visibility
