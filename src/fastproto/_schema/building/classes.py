"""From definitions to classes, one component at a time."""

from __future__ import annotations

import copyreg
from enum import EnumMeta, IntEnum
from functools import partial
from operator import attrgetter

from fastproto import _hooks
from fastproto._codec import (
    EnumTable,
    FieldInfo,
    MessageType,
    declare_message,
    define_messages,
    set_module,
    split_fields,
)
from fastproto._schema.building.fields import extension_field, plain_field
from fastproto._schema.model import definitions, names
from fastproto._schema.model.definitions import Enum, Message
from fastproto._schema.model.graphs import reach, strong_components
from fastproto._schema.registry import components
from fastproto._schema.registry.infos import Registry, TypeInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any

_JSON_OPTION = 998


class EnumType(EnumMeta):
    """The metaclass of our enums. It exists so `pickle` can be taught about them, and to find members quickly."""

    def __call__(cls, value: Any) -> Any:  # type: ignore[override]  # The other forms need an enum with no members.
        try:
            return cls._value2member_map_[value]
        except (KeyError, TypeError):
            pass
        return super().__call__(value)

    def __iter__(cls) -> Iterator[Any]:
        return map(cls._member_map_.__getitem__, cls._member_names_)


def _reduce_class(cls: type) -> Any:
    info = getattr(cls, "__fastproto__", None)
    return info.__reduce__() if info is not None and info.value is cls else cls.__qualname__


copyreg.pickle(MessageType, _reduce_class)
copyreg.pickle(EnumType, _reduce_class)


def build(schema: Registry, root: str) -> None:
    """Put `root`, and all that it depends on, in `schema._built`."""
    bundled: Registry = _hooks._bundled
    found: dict[str, definitions.Definition] = {}
    borrowed: dict[str, TypeInfo] = {}

    def find(name: str) -> Iterable[str]:
        if name in schema._built:
            return ()
        definition = schema._catalog.get(name)
        twin = None if schema is bundled else bundled._catalog.get(name)
        if twin is not None and definition in (None, twin):
            # Built first, so that a class that turns out to be shared has its bundled module and pickles by name.
            info = bundled._resolve(name)
            if definition is None or definition is twin:
                borrowed[name] = info
                return ()
        if definition is None:
            raise ImportError(f"no generated module declares {name}: generate all of a schema's files in one run")
        found[name] = definition
        return definitions.dependencies(name, definition)

    edges = reach([root], find)  # Finding a definition can import a module, which must not happen under the lock.
    with components.lock:
        _adopt(schema, borrowed)
        for members in strong_components(edges):
            if members[0] not in schema._built:
                own = {member: found[member] for member in sorted(members)}
                outside = [schema._built[edge].serial for member in own for edge in edges[member] if edge not in own]
                key = (tuple(own.items()), tuple(outside))
                _adopt(schema, components.intern(key, partial(_build_component, schema, own)))


def _adopt(schema: Registry, infos: Mapping[str, TypeInfo]) -> None:
    for info in infos.values():
        info.share_with(schema)
        # cloudpickle must find a class through its module. This one has outlived its own.
        if isinstance(info.value, type) and info.schema._catalog.has_lost_module(info.full_name):
            if isinstance(info.value, MessageType):
                set_module(info.value, _loaded_module(info))
            else:
                info.value.__module__ = _loaded_module(info)
    schema._built.update(infos)


def _build_component(schema: Registry, own: Mapping[str, definitions.Definition]) -> components.Component:
    component = components.Component()
    for name, definition in own.items():
        info = component[name] = TypeInfo(name, definition, schema)
        if isinstance(definition, Message):
            info.value = _declare_message(info, definition)
        elif isinstance(definition, Enum):
            _build_enum(info, definition)
        else:
            from fastproto._schema.building.extension import Extension  # Few schemas pay for this import.

            info.value = Extension._create(info, definition)

    def resolve(name: str) -> TypeInfo:
        return component.get(name) or schema._built[name]

    group = [
        (component[name].value, *_message_parts(name, definition, resolve))
        for name, definition in own.items()
        if isinstance(definition, Message)
    ]
    if group:
        define_messages(group)
    return component


def _loaded_module(info: TypeInfo) -> str:
    from fastproto._schema.registry.loaded import loaded_module_name

    return loaded_module_name(info.schema, info.definition.package)


def _class_namespace(info: TypeInfo, what: str) -> dict[str, Any]:
    catalog, package = info.schema._catalog, info.definition.package
    return {
        "__module__": catalog.module_names.get(info.full_name) or _loaded_module(info),
        "__qualname__": names.qualified_name(info.full_name, package),
        "__doc__": catalog.comments.get(info.full_name) or f"The {what} `{info.full_name}`.",
        "__fastproto__": info,
    }


def _declare_message(info: TypeInfo, message: Message) -> type:
    namespace = _class_namespace(info, "message")
    return declare_message(
        info.full_name,
        namespace,
        name=namespace["__qualname__"].rpartition(".")[2],
        map_entry=message.map_entry,
        message_set=message.message_set,
        extendable=bool(message.extension_ranges),
    )


def _build_enum(info: TypeInfo, enum: Enum) -> None:
    namespace = _class_namespace(info, "enum")
    name = namespace["__qualname__"].rpartition(".")[2]
    members = [(names.enum_member(name, value.name), value.number) for value in enum.values]
    body: Any = EnumType.__prepare__(name, (IntEnum,))
    for member, number in members:
        body[member] = number
    info.value = EnumType(name, (IntEnum,), body)
    for key, value in namespace.items():
        setattr(info.value, key, value)
    by_name = info.value.__members__
    for key in {"name", "value"}.difference(by_name):  # Three times as fast as those of `Enum`, which yield to members.
        setattr(info.value, key, property(attrgetter(f"_{key}_")))
    values = [(value.name, by_name[member]) for value, (member, _) in zip(enum.values, members, strict=True)]
    lasting = info.full_name in info.schema._catalog.module_names
    info.enum_table = EnumTable(info.full_name, values, closed=enum.closed, lasting=lasting)
    info.json_names = {
        each.name: text for each in enum.values if each.options and (text := _json_name(each.options)) is not None
    }


def _json_name(options: bytes) -> str | None:
    """Return the `string` in the option `(pb.enumvalue.json)` of an enum value."""
    found = None
    for number, _, option in split_fields(options):
        if number == _JSON_OPTION and isinstance(option, bytes):
            try:
                texts = [text for inner, _, text in split_fields(option) if inner == 1 and isinstance(text, bytes)]
                found = texts[-1].decode() if texts else found
            except ValueError:  # Some other option has the number.
                pass
    return found


def _message_parts(
    name: str, message: Message, resolve: Callable[[str], TypeInfo]
) -> tuple[list[FieldInfo], list[str], dict[str, object]]:
    oneofs = {oneof.name: index for index, oneof in enumerate(message.oneofs)}
    fields = [plain_field(name, field, oneofs.get(field.oneof, -1), resolve) for field in message.fields]
    fields += [extension_field(each, resolve(each).value._definition, resolve) for each in message.extensions]
    nested = {short: resolve(f"{name}.{short}") for short in message.nested}
    attributes = {
        names.message_attribute(short): info.value
        for short, info in nested.items()
        if not definitions.is_map_entry(info.definition)
    }
    return fields, list(oneofs), attributes
