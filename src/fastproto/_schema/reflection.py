"""The module-level functions that look into classes and messages."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from fastproto import _codec
from fastproto._errors import DecodeError
from fastproto._schema.building.extension import Extension
from fastproto._schema.building.fields import declared_default
from fastproto._schema.building.schema import bundled
from fastproto._schema.model import definitions, names
from fastproto._schema.registry.infos import TypeInfo

if TYPE_CHECKING:
    from fastproto.schemas.google import protobuf

_M = TypeVar("_M", bound=_codec.Message)
_DESCRIPTORS = {
    definitions.Message: "google.protobuf.DescriptorProto",
    definitions.Enum: "google.protobuf.EnumDescriptorProto",
    definitions.Extension: "google.protobuf.FieldDescriptorProto",
}
_ZEROS: dict[str, object] = {"double": 0.0, "float": 0.0, "bool": False, "string": "", "bytes": b""}


class WireType(IntEnum):
    """How a field's value is laid out: the low three bits of its tag.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> duration = Duration()
    >>> duration.merge_field(1, WireType.VARINT, b"\\x05")
    1
    >>> duration.seconds
    5
    """

    __module__ = "fastproto"

    VARINT = 0
    FIXED64 = 1
    LENGTH_DELIMITED = 2
    START_GROUP = 3
    END_GROUP = 4
    FIXED32 = 5


_WIRE_TYPES = tuple(WireType)
_new_tuple = tuple.__new__  # A third of the cost of a named tuple's own.


@dataclass(frozen=True, kw_only=True, slots=True)
class FieldDescription:
    """One field of a message, as `fields` gives it.

    Attributes:
        name: Its name in the schema.
        attribute: Its name in Python, which has one more underscore where `name` is taken.
        json_name: Its key in JSON.
        number: Its field number.
        kind: The proto type of its values, such as `"sint64"`, `"enum"`, `"message"` or `"group"`.
        type: The message class or enum of its values, or `None`.
        repeated: Whether it is a list or an array. A map is not.
        map_key: The proto type of its keys if it is a map, or else `None`.
        oneof: The name of its oneof, or `None`.
        has_presence: Whether `has_field` can tell unset from the default.
        required: Whether encoding demands it.
        packed: Whether it is written as one run.
        default: What it reads as when unset; `None` for a message, a repeated field or a map.
    """

    name: str
    attribute: str
    json_name: str
    number: int
    kind: str
    type: Any
    repeated: bool
    map_key: str | None
    oneof: str | None
    has_presence: bool
    required: bool
    packed: bool
    default: Any


class UnknownField(NamedTuple):
    """A field that the schema does not have. A number is unsigned; a group's value is its body."""

    number: int
    wire_type: WireType
    value: int | bytes


def _message_info(subject: object, function: str) -> TypeInfo:
    info = getattr(subject, "__fastproto__", None)
    if not (isinstance(info, TypeInfo) and isinstance(info.definition, definitions.Message)):
        raise TypeError(f"{function}() needs a fastproto message or message class, not {_kind_of(subject)}")
    return info


def _any_info(subject: object, function: str) -> TypeInfo:
    info = getattr(subject, "__fastproto__", None)
    if not isinstance(info, TypeInfo):
        raise TypeError(f"{function}() needs a fastproto message class, enum or extension, not {_kind_of(subject)}")
    return info


def _kind_of(subject: object) -> str:
    return f"the class {subject.__name__}" if isinstance(subject, type) else type(subject).__name__


def _no_message(subject: object, function: str) -> TypeError:
    return TypeError(f"{function}() needs a fastproto message, not {_kind_of(subject)}")


def _describe_field(info: TypeInfo, field: definitions.Field) -> FieldDescription:
    key, value = None, field
    target = info.schema._resolve(field.type) if field.type else None
    if target and isinstance(target.definition, definitions.Message) and target.definition.map_entry:
        key, value = target.definition.fields
        target = info.schema._resolve(value.type) if value.type else None
    default = declared_default(field, target)
    if default is not None and target is not None:
        default = target.value(default)
    elif default is None and field.label != "repeated" and target is None:
        default = _ZEROS.get(field.kind, 0)
    return FieldDescription(
        name=field.name,
        attribute=names.message_attribute(field.name),
        json_name=definitions.json_name(field),
        number=field.number,
        kind=value.kind,
        type=target.value if target else None,
        repeated=field.label == "repeated" and key is None,
        map_key=key.kind if key else None,
        oneof=field.oneof or None,
        has_presence=definitions.has_presence(field),
        required=field.label == "required",
        packed=definitions.is_packed(field),
        default=default,
    )


def fields_by_name(message_type: Any) -> dict[str, FieldDescription]:
    info = message_type.__fastproto__
    if info.fields_by_name is None:
        info.fields_by_name = {field.name: field for field in fields(message_type)}
    return info.fields_by_name  # type: ignore[no-any-return]


def describe_extension(extension: Extension[Any]) -> FieldDescription:
    return _describe_field(extension.__fastproto__, definitions.as_field(extension._definition))


def full_name(subject: type[_codec.Message | IntEnum] | _codec.Message | Extension[Any], /) -> str:
    """Return the name, with its package, that the schema gives a message class, an enum or an extension.

    >>> from fastproto.schemas.xla import PrecisionConfig
    >>> full_name(PrecisionConfig.Precision)
    'xla.PrecisionConfig.Precision'
    """
    try:
        return subject.__fastproto__.full_name  # type: ignore[union-attr]
    except AttributeError:
        return _any_info(subject, "full_name").full_name


def fields(message_type: type[_codec.Message] | _codec.Message, /) -> tuple[FieldDescription, ...]:
    """Describe the fields of a message class, in the schema's order and without extensions.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> [(field.number, field.name, field.kind) for field in fields(Duration)]
    [(1, 'seconds', 'int64'), (2, 'nanos', 'int32')]
    """
    try:
        known: tuple[FieldDescription, ...] | None = message_type.__fastproto__.fields
    except AttributeError:
        known = None
    if known is None:
        info: Any = _message_info(message_type, "fields")
        known = info.fields = tuple(map(functools.partial(_describe_field, info), info.definition.fields))
    return known


@overload
def descriptor(subject: type[_codec.Message] | _codec.Message, /) -> protobuf.DescriptorProto: ...
@overload
def descriptor(subject: type[IntEnum], /) -> protobuf.EnumDescriptorProto: ...
@overload
def descriptor(subject: Extension[Any], /) -> protobuf.FieldDescriptorProto: ...
def descriptor(subject: object, /) -> Any:
    """Return the descriptor of a message class, an enum or an extension, as a new message with all its options.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> descriptor(Duration).field[0].name
    'seconds'
    """
    info = _any_info(subject, "descriptor")
    if info.descriptor is None:
        from fastproto._schema.building.descriptors import describe  # It builds the classes of descriptor.proto.

        info.descriptor = describe(info.full_name, info.schema._catalog).encode()
    cls = bundled()._resolve(_DESCRIPTORS[type(info.definition)]).value
    return cls.decode(info.descriptor, max_depth=_codec.MAX_DEPTH_CEILING)


def unknown_fields(message: _codec.Message, /) -> list[UnknownField]:
    """List the fields of `message` that its schema does not have, in order, as `(number, wire_type, value)`.

    >>> from fastproto.schemas.google.protobuf import Empty
    >>> unknown_fields(Empty.decode(b"\\x08\\x07"))
    [UnknownField(number=1, wire_type=<WireType.VARINT: 0>, value=7)]
    """
    if not isinstance(message, _codec.Message):
        raise _no_message(message, "unknown_fields")
    found = _codec.split_fields(_codec.unknown_bytes(message), _codec.MAX_DEPTH_CEILING)
    return [_new_tuple(UnknownField, (number, _WIRE_TYPES[wire_type], value)) for number, wire_type, value in found]


@functools.cache
def _any_class() -> type[protobuf.Any]:
    cls: type[protobuf.Any] = bundled()["google.protobuf.Any"]
    return cls


def pack_any(message: _codec.Message, /, *, deterministic: bool = False) -> protobuf.Any:
    """Return a `google.protobuf.Any` that holds `message`.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> pack_any(Duration(seconds=5)).type_url
    'type.googleapis.com/google.protobuf.Duration'
    """
    if not isinstance(message, _codec.Message):
        raise _no_message(message, "pack_any")
    return _any_class()(
        type_url=f"type.googleapis.com/{message.__fastproto__.full_name}",
        value=message.encode(deterministic=deterministic),
    )


def unpack_any(packed: protobuf.Any, message_type: type[_M], /, *, max_depth: int = 100) -> _M:
    """Decode the message in a `google.protobuf.Any`. Raise `DecodeError` if it is not a `message_type`.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> unpack_any(pack_any(Duration(seconds=5)), Duration).seconds
    5
    """
    if not isinstance(packed, _any_class()):
        raise TypeError(f"unpack_any() needs fastproto's google.protobuf.Any, not {_kind_of(packed)}")
    expected = _message_info(message_type, "unpack_any").full_name
    if not packed.type_url.endswith("/" + expected):
        fault = "which lacks the slash before the name" if packed.type_url == expected else f"not {expected}"
        raise DecodeError(f"it holds {packed.type_url!r}, {fault}", path="google.protobuf.Any.type_url")
    # `decode` has a short way for a call with no keywords.
    return (
        message_type.decode(packed.value)
        if max_depth == 100
        else message_type.decode(packed.value, max_depth=max_depth)
    )
