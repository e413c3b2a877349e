"""The rules that untrusted definitions must meet before any class is built from them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping

from fastproto._schema.model import defaults
from fastproto._schema.model.definitions import (
    KINDS,
    MESSAGE_KINDS,
    Definition,
    Enum,
    Extension,
    Field,
    Message,
    as_field,
    has_presence,
    is_map_entry,
)
from fastproto._schema.model.names import local_name

MAX_FIELD_NUMBER = 2**29 - 1
MAX_FIELDS = 2**16 - 1
_INT32 = range(-(2**31), 2**31)
_MAP_KEY_KINDS = frozenset(KINDS) - MESSAGE_KINDS - {"double", "float", "bytes", "enum"}


def check(definitions: Mapping[str, Definition], outside: Callable[[str], Definition | None]) -> None:
    """Raise `ValueError` for the first fault, naming its place."""
    checker = _Checker(definitions, outside)
    for name, definition in definitions.items():
        checker.check_place(name, definition)
        _require(all(map(_is_unicode, getattr(definition, "reserved_names", ()))), name, "a reserved name is not text")
        if isinstance(definition, Message):
            checker.check_message(name, definition)
        elif isinstance(definition, Enum):
            _check_enum(name, definition)
        else:
            checker.check_extension(name, definition)


def _require(condition: object, place: str, fault: str) -> None:
    if not condition:
        raise ValueError(f"{place}: {fault}")


def _require_names(place: str, names: Iterable[str]) -> None:
    for name in names:
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{place}: {name!r} is not a valid name")


def _require_distinct(place: str, what: str, values: Iterable[Hashable]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{place}: the {what} {value!r} is used twice")
        seen.add(value)


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)


def _check_enum(name: str, enum: Enum) -> None:
    _require(enum.values, name, "an enum needs a value")
    _require(enum.closed or enum.values[0].number == 0, name, "the first value of an open enum must be 0")
    _require_names(name, (value.name for value in enum.values))
    _require_distinct(name, "name", (value.name for value in enum.values))
    for value in enum.values:
        _require(value.number in _INT32, f"{name}.{value.name}", "the number does not fit 32 bits")


class _Checker:
    def __init__(self, definitions: Mapping[str, Definition], outside: Callable[[str], Definition | None]) -> None:
        self._definitions = definitions
        self._outside = outside

    def _lookup(self, name: str) -> Definition | None:
        return self._definitions.get(name) or self._outside(name)

    def _find(self, place: str, name: str) -> Definition:
        found = self._lookup(name)
        if found is None:
            raise ValueError(
                f"{place}: the type {name!r} is not in the schema; was the set written with --include_imports?"
            )
        return found

    def check_place(self, name: str, definition: Definition) -> None:
        _require_names(repr(name), name.split("."))
        package = definition.package
        _require(not package or name.startswith(package + "."), name, f"it is not in its package, {package!r}")
        if "." in local_name(name, package):
            parent = self._lookup(name.rpartition(".")[0])
            _require(isinstance(parent, Message) and parent.package == package, name, "it is not inside a message")

    def check_message(self, name: str, message: Message) -> None:
        oneofs = [oneof.name for oneof in message.oneofs]
        members = [*(field.name for field in message.fields), *oneofs, *message.nested]
        _require_names(name, members)
        _require_distinct(name, "name", members)
        _require(set(oneofs) == {field.oneof for field in message.fields} - {""}, name, "its oneofs lack fields")
        for nested in message.nested:
            _require(self._find(name, f"{name}.{nested}").package == message.package, name, "a package has its name")
        for field in message.fields:
            self._check_field(f"{name}.{field.name}", field)
        numbers = [field.number for field in message.fields]
        for extension_name in message.extensions:
            extension = self._find(name, extension_name)
            if not (isinstance(extension, Extension) and extension.extendee == name):
                raise ValueError(f"{name}: {extension_name!r} does not extend it")
            numbers.append(extension.field.number)
        _require_distinct(name, "field number", numbers)
        _require(len(numbers) <= MAX_FIELDS, name, f"a message can have at most {MAX_FIELDS} fields")
        _require(not (message.message_set and message.fields), name, "a MessageSet can have only extensions")
        if message.map_entry:
            self._check_map_entry(name, message)

    def _check_map_entry(self, name: str, entry: Message) -> None:
        shape = [(field.number, field.name) for field in entry.fields]
        _require(shape == [(1, "key"), (2, "value")], name, "a map entry must have just key = 1 and value = 2")
        _require(not (entry.oneofs or entry.nested or entry.extension_ranges), name, "a map entry has only fields")
        key, value = entry.fields
        _require(key.kind in _MAP_KEY_KINDS, name, f"a map key cannot be of type {key.kind}")
        _require(value.kind != "group", name, "a map value cannot be a group")
        for field in entry.fields:
            is_plain = field.label in ("", "optional") and field.default is None
            _require(is_plain, name, "a map key or value cannot be repeated or required, or have a default")

    def check_extension(self, name: str, extension: Extension) -> None:
        field = extension.field
        extendee = self._find(name, extension.extendee)
        if not isinstance(extendee, Message):
            raise ValueError(f"{name}: {extension.extendee} is not a message")
        self._check_field(name, as_field(extension))
        _require(name.rpartition(".")[2] == field.name, name, f"its field is named {field.name!r}")
        is_allowed = any(start <= field.number < end for start, end, _ in extendee.extension_ranges)
        _require(is_allowed, name, f"{extension.extendee} has no extension range that holds {field.number}")
        is_plain = field.label != "required" and not field.oneof
        _require(is_plain, name, "an extension cannot be required or in a oneof")
        _require(not (field.type and is_map_entry(self._lookup(field.type))), name, "an extension cannot be a map")
        _require(extension.message_set == extendee.message_set, name, "it mistakes the format of its extendee")
        if extendee.message_set:
            is_item = field.kind == "message" and field.label != "repeated"
            _require(is_item, name, "an extension of a MessageSet must be an optional message")

    def _check_field(self, place: str, field: Field) -> None:
        is_in_range = 1 <= field.number <= MAX_FIELD_NUMBER
        _require(is_in_range, place, f"the number {field.number} is not from 1 to {MAX_FIELD_NUMBER}")
        _require(field.kind in KINDS, place, f"unknown kind {field.kind!r}")
        _require(field.label in ("", "optional", "required", "repeated"), place, f"unknown label {field.label!r}")
        _require(not (field.oneof and field.label), place, f"a member of a oneof cannot be {field.label}")
        if field.json_name is not None:
            _require(_is_unicode(field.json_name) and "\0" not in field.json_name, place, "json_name is not valid text")
        target = self._find(place, field.type) if field.kind in MESSAGE_KINDS or field.kind == "enum" else None
        if target is None:
            _require(not field.type, place, f"a field of kind {field.kind} cannot name a type")
        elif field.kind == "enum":
            _require(isinstance(target, Enum), place, f"{field.type} is not an enum")
        else:
            _require(isinstance(target, Message), place, f"{field.type} is not a message")
        if is_map_entry(target):
            _require((field.kind, field.label) == ("message", "repeated"), place, "a map must be a repeated message")
        if isinstance(target, Enum) and target.values and not (has_presence(field) or field.label):
            _require(target.values[0].number == 0, place, f"{field.type} must start at 0 for a field with no presence")
        if field.default is not None:
            self._check_default(place, field, field.default, target)

    def _check_default(self, place: str, field: Field, default: str, target: Definition | None) -> None:
        _require(has_presence(field), place, "only a singular field with presence can have a default")
        try:
            defaults.parse(field.kind, default)
            default.encode("utf-8", "surrogateescape" if field.lax_utf8 or field.kind == "bytes" else "strict")
        except ValueError:
            raise ValueError(f"{place}: {default!r} is not a default for {field.kind}") from None
        if isinstance(target, Enum):
            is_declared = any(value.name == default for value in target.values)
            _require(is_declared, place, f"the default {default!r} is not a value of {field.type}")
