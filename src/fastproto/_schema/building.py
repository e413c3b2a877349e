"""From definitions to classes, one strongly connected component at a time.

A component is known by its definitions and by the identity of all that it depends on. So equal
descriptors give the same class, whichever schema asks, for as long as anything uses that class.
"""

from __future__ import annotations

import copyreg
import os
from _thread import RLock
from _weakref import ref
from enum import EnumMeta, IntEnum

from fastproto._codec import EnumTable, FieldInfo, MessageType, declare_message, define_messages
from fastproto._schema import definitions, names
from fastproto._schema.definitions import Enum, Field, Message
from fastproto._schema.infos import Component, Extension, TypeInfo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    from fastproto import _codec
    from fastproto._schema.schema import Schema


class _Registry:
    """The live components, by key. Use it under the lock."""

    def __init__(self) -> None:
        self._references: dict[object, ref[Component]] = {}
        self._sweep_at = 256

    def get(self, key: object) -> Component | None:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def add(self, key: object, component: Component) -> None:
        if len(self._references) >= self._sweep_at:
            self._references = {old: each for old, each in self._references.items() if each() is not None}
            self._sweep_at = 2 * len(self._references) + 256
        self._references[key] = ref(component)


_components = _Registry()
_lock = RLock()


def _renew_lock() -> None:
    global _lock
    _lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)  # The thread that holds it may not exist in the child.


class EnumType(EnumMeta):
    """The metaclass of our enums. It exists so that `pickle` can be taught about them."""


class _ProtoEnum(IntEnum, metaclass=EnumType):
    pass


def _reduce_class(cls: type) -> Any:
    info = getattr(cls, "__fastproto__", None)
    return info.__reduce__() if info is not None and info.value is cls else cls.__qualname__


copyreg.pickle(MessageType, _reduce_class)
copyreg.pickle(EnumType, _reduce_class)


def build(schema: Schema, name: str, bundled: Schema) -> None:
    """Put `name`, and all that it depends on, in `schema._built`."""
    # Finding a definition can import a module, which must not happen under the lock.
    found: dict[str, definitions.Definition] = {}
    edges: dict[str, list[str]] = {}
    borrowed: dict[str, TypeInfo] = {}
    pending = [name]
    while pending:
        current = pending.pop()
        if current in found or current in borrowed or current in schema._built:
            continue
        definition = schema._catalog.get(current)
        if schema is not bundled:
            twin = bundled._catalog.get(current)
            if twin is not None and definition in (None, twin):
                # Built first, so that a class that turns out to be shared has its bundled module and pickles by name.
                info = bundled._resolve(current)
                if definition is None or definition is twin:
                    borrowed[current] = info
                    continue
        if definition is None:
            raise ImportError(f"no generated module declares {current}: generate all of a schema's files in one run")
        found[current] = definition
        edges[current] = list(definitions.dependencies(current, definition))
        pending += edges[current]

    with _lock:
        _adopt(schema, borrowed)
        for members in strong_components(edges):
            if members[0] in schema._built:  # Another thread was first.
                continue
            own = {member: found[member] for member in sorted(members)}
            outside = [schema._built[edge].serial for member in own for edge in edges[member] if edge not in own]
            key = (tuple(own.items()), tuple(outside))
            component = _components.get(key)
            if component is None:
                component = _build_component(schema, own)
                _components.add(key, component)
            _adopt(schema, component)


def _adopt(schema: Schema, infos: Mapping[str, TypeInfo]) -> None:
    for info in infos.values():
        info.share_with(schema)
    schema._built.update(infos)


def strong_components(edges: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Tarjan's algorithm, with no recursion. Each component comes after those that it depends on."""
    done = len(edges)
    lowest: dict[str, int] = {}
    waiting: list[str] = []
    for root in edges:
        if root in lowest:
            continue
        lowest[root] = 0
        waiting.append(root)
        path = [(root, 0, iter(edges[root]))]
        while path:
            node, position, targets = path[-1]
            for target in targets:
                if target in lowest:
                    lowest[node] = min(lowest[node], lowest[target])
                elif target in edges:
                    lowest[target] = len(waiting)
                    path.append((target, len(waiting), iter(edges[target])))
                    waiting.append(target)
                    break
            else:
                path.pop()
                if lowest[node] == position:
                    members = waiting[position:]
                    del waiting[position:]
                    lowest.update(dict.fromkeys(members, done))
                    yield members
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])


def _build_component(schema: Schema, own: Mapping[str, definitions.Definition]) -> Component:
    component = Component()
    for name, definition in own.items():
        info = component[name] = TypeInfo(name, definition, schema)
        info.component = component
        if isinstance(definition, Message):
            info.value = _declare_message(info, definition)
        elif isinstance(definition, Enum):
            _build_enum(info, definition)
        else:
            info.value = Extension._create(info)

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


def _class_namespace(info: TypeInfo, what: str) -> dict[str, Any]:
    catalog, package = info.schema._catalog, info.definition.package
    return {
        "__module__": catalog.module_name(info.full_name, package, info.schema),
        "__qualname__": names.qualified_name(info.full_name, package),
        "__doc__": catalog.comments.get(info.full_name) or f"The {what} `{info.full_name}`.",
        "__fastproto__": info,
    }


def _declare_message(info: TypeInfo, message: Message) -> type[_codec.Message]:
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
    create: Any = _ProtoEnum
    info.value = create(name, members, module=namespace["__module__"], qualname=namespace["__qualname__"])
    info.value.__doc__ = namespace["__doc__"]
    info.value.__fastproto__ = info
    by_name = info.value.__members__
    values = [(value.name, by_name[member]) for value, (member, _) in zip(enum.values, members, strict=True)]
    info.enum_table = EnumTable(info.full_name, values, closed=enum.closed)


def _message_parts(
    name: str, message: Message, resolve: Callable[[str], TypeInfo]
) -> tuple[list[FieldInfo], list[str], dict[str, object]]:
    oneofs = {oneof.name: index for index, oneof in enumerate(message.oneofs)}
    fields = [
        _field_info(
            field,
            resolve,
            name=field.name,
            attribute=names.message_attribute(field.name),
            json_name=names.derive_json_name(field.name) if field.json_name is None else field.json_name,
            text_name=_text_name(name, field),
            oneof=oneofs.get(field.oneof, -1),
        )
        for field in message.fields
    ]
    for extension_name in message.extensions:
        fields.append(_extension_field_info(extension_name, resolve(extension_name).value._definition, resolve))
    nested = {short: resolve(f"{name}.{short}") for short in message.nested}
    attributes = {
        names.message_attribute(short): info.value
        for short, info in nested.items()
        if not definitions.is_map_entry(info.definition)
    }
    return fields, list(oneofs), attributes


def _text_name(message_name: str, field: Field) -> str:
    """A group that is written as proto2 writes them goes by the name of its type."""
    if field.kind == "group":
        scope, _, type_name = field.type.rpartition(".")
        if scope == message_name and type_name.lower() == field.name:
            return type_name
    return field.name


def extension_text_name(name: str, extension: definitions.Extension) -> str:
    """An item of a MessageSet that is declared inside its own type goes by that type's name."""
    return extension.field.type if extension.message_set and name.rpartition(".")[0] == extension.field.type else name


def _extension_field_info(name: str, extension: definitions.Extension, resolve: Callable[[str], TypeInfo]) -> FieldInfo:
    field, text_name = definitions.as_field(extension), extension_text_name(name, extension)
    return _field_info(field, resolve, name=name, attribute=None, json_name=name, text_name=text_name)


def _field_info(
    field: Field,
    resolve: Callable[[str], TypeInfo],
    *,
    name: str,
    attribute: str | None,
    json_name: str,
    text_name: str,
    oneof: int = -1,
) -> FieldInfo:
    target = resolve(field.type) if field.type else None
    is_enum = field.kind == "enum"
    return FieldInfo(
        name,
        field.number,
        field.kind,
        attribute=attribute,
        json_name=json_name,
        text_name=text_name,
        repeated=field.label == "repeated",
        packed=definitions.is_packed(field),
        has_presence=definitions.has_presence(field),
        required=field.label == "required",
        checks_utf8=field.kind == "string" and not field.lax_utf8,
        oneof=oneof,
        default=declared_default(field, target),
        message=target.value if target and not is_enum else None,
        enum=target.enum_table if target and is_enum else None,
    )


def declared_default(field: Field, target: TypeInfo | None) -> object:
    """Return a singular field's default (a number, for an enum), or `None` where its kind's own applies."""
    if field.label == "repeated":
        return None
    if target is not None and isinstance(target.definition, Enum):
        return next(value.number for value in target.definition.values if field.default in (None, value.name))
    if field.default is None:
        return None
    if field.kind == "bool":  # The commonest by far, and `defaults` is slow to import.
        return field.default == "true"
    from fastproto._schema import defaults

    return defaults.parse(field.kind, field.default)


def build_carrier(info: TypeInfo, extension: definitions.Extension) -> type[_codec.Message]:
    """Make the class that `Extension._carrier` describes."""
    extendee = info.schema._catalog.get(extension.extendee)
    ranges = extendee.extension_ranges if isinstance(extendee, Message) else ()
    carrier = TypeInfo(extension.extendee, Message(extension_ranges=ranges), info.schema)
    name = extension.extendee.rpartition(".")[2]
    namespace = {"__module__": __name__, "__qualname__": name, "__doc__": None, "__fastproto__": carrier}
    cls = declare_message(extension.extendee, namespace, name=name, message_set=extension.message_set, extendable=True)
    define_messages([(cls, [_extension_field_info(info.full_name, extension, info.schema._resolve)], [], {})])
    carrier.value = cls
    return cls
