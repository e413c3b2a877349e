"""From descriptors to definitions and files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from fastproto._codec import MAX_DEPTH_CEILING
from fastproto._errors import DecodeError
from fastproto._schema.building import protos
from fastproto._schema.loading._index import index_files
from fastproto._schema.loading.comments import read_comments
from fastproto._schema.model import defaults
from fastproto._schema.model.checking import check
from fastproto._schema.model.definitions import (
    KINDS,
    MESSAGE_KINDS,
    PACKABLE_KINDS,
    Definition,
    Enum,
    Extension,
    Field,
    Message,
    Oneof,
    Range,
    Value,
)
from fastproto._schema.model.files import EDITION_PROTO2, EDITION_PROTO3, EDITION_UNSTABLE, File, Method, Service
from fastproto._schema.model.names import derive_json_name, join
from fastproto._schema.registry.catalogs import Catalog

MAX_NESTING = 100
_TOO_DEEP = f"messages are nested more than {MAX_NESTING} deep"
_PROTOS = (protos.MessageProto, protos.EnumProto, protos.FieldProto)  # By the kinds of `index_files`.
_PACKAGE = re.compile(r"(?:[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)?", re.ASCII)
Lookup = Callable[[str], Definition | None]
_joined = b"".join


class _Features(NamedTuple):
    """The features that change what is read or written."""

    field_presence: int
    enum_type: int
    repeated_field_encoding: int
    utf8_validation: int
    message_encoding: int

    def overridden(self, options: Any) -> _Features:
        own = options.features
        return _Features(*(getattr(own, key) or old for key, old in self._asdict().items())) if own else self


_DEFAULT_FEATURES = {
    "proto2": _Features(protos.EXPLICIT, protos.CLOSED, protos.EXPANDED, protos.NO_VERIFY, protos.LENGTH_PREFIXED),
    "proto3": _Features(protos.IMPLICIT, protos.OPEN, protos.PACKED, protos.VERIFY, protos.LENGTH_PREFIXED),
    "editions": _Features(protos.EXPLICIT, protos.OPEN, protos.PACKED, protos.VERIFY, protos.LENGTH_PREFIXED),
}


class _Declaration(NamedTuple):
    """A file, message, enum or extension, with what it passes on to its members."""

    proto: Any
    file: Any
    syntax: str
    features: _Features  # A message's include its own.
    depth: int = 0
    map_entry: bool = False
    message_set: bool = False


def decode_file(data: bytes) -> Any:
    try:
        return protos.FileProto.decode(data, max_depth=MAX_DEPTH_CEILING)
    except DecodeError as error:
        raise DecodeError(_TOO_DEEP if "max_depth" in error.args[0] else error.args[0]) from None


class DescriptorCatalog(Catalog):
    """FileDescriptorProtos, from which each definition is read when it is asked for. Call `check` on untrusted ones.

    `outside` gives the types that the files use and do not declare. A type that `preferred` gives replaces theirs.
    """

    def __init__(self, files: Iterable[bytes], outside: Lookup, preferred: Lookup = lambda name: None) -> None:
        super().__init__({})
        self._outside, self._preferred = outside, preferred
        self._data = list(files)
        self._roots = [_file_declaration(decode_file(data)) for data in self._data]
        for root in self._roots:
            if root.file.has_field("source_code_info"):
                self.comments.update(read_comments(root.file))
        self._entries, self._doubted = index_files(
            [
                (data, root.file.package, root.syntax == "proto2", _is_ordinary(root))
                for data, root in zip(self._data, self._roots, strict=True)
            ],
            self._is_plain_outside,
        )
        self._positions: dict[str, int] = {}  # In `_entries`, of the first declaration of each name.
        self._repeats = [
            position
            for position, entry in enumerate(self._entries)
            if self._positions.setdefault(entry[0], position) != position
        ]
        self._extensions: dict[str, list[str]] = {}  # By extendee.
        for position in self._doubted:
            name, kind = self._entries[position][:2]
            if _PROTOS[kind] is protos.FieldProto and self._positions[name] == position:
                extendee = self._full_name(name, self._declaration(position).proto.extendee)
                self._extensions.setdefault(extendee, []).append(name)

    def _is_plain_outside(self, name: str) -> bool:
        found = (self._preferred if name.startswith("google.protobuf.") else self._outside)(name)
        return isinstance(found, Message) and not found.map_entry

    def check(self) -> None:
        """Raise `ValueError` for the first fault."""
        doubted = {}
        for position in sorted({*self._doubted, *self._repeats}):
            name, _, file, *_ = self._entries[position]
            if not self._preferred(name):
                doubted[name] = definition = self._read(name, self._declaration(position))
                if position != self._positions[name] and definition != self.get(name):
                    first = self._declaration(self._positions[name]).file
                    raise ValueError(
                        f"{name}: declared differently in {first.name!r} and {self._roots[file].file.name!r}"
                    )
        check(doubted, lambda name: self.get(name) or self._outside(name))
        protos.check_options(doubted)

    def _declaration(self, position: int) -> _Declaration:
        name, kind, file, start, end, above = self._entries[position]
        parent = self._roots[file] if above < 0 else self._declaration(above)
        proto = _PROTOS[kind].decode(self._data[file][start:end], max_depth=MAX_DEPTH_CEILING)
        if not (proto.name.isascii() and proto.name.isidentifier()):
            scope = name.removesuffix(proto.name)[:-1]
            raise ValueError(f"{scope or repr(parent.file.name)}: {proto.name!r} is not a valid name")
        found = _Declaration(proto, parent.file, parent.syntax, parent.features, parent.depth + 1)
        if type(proto) is not protos.MessageProto:
            return found
        if found.depth > MAX_NESTING:
            raise ValueError(f"{parent.file.name!r}: {_TOO_DEEP}")
        if not proto.options:
            return found
        options = protos.read_options("Message", _joined(proto.options), name)
        features = found.features.overridden(options)
        return found._replace(
            features=features, map_entry=options.map_entry, message_set=options.message_set_wire_format
        )

    def names(self) -> Iterable[str]:
        return self._positions

    def extension_names(self) -> Iterable[str]:
        return [name for names in self._extensions.values() for name in names]

    def get(self, name: str) -> Definition | None:
        if name not in self._definitions and name in self._positions:
            found = self._preferred(name) or self._read(name, self._declaration(self._positions[name]))
            self._definitions.setdefault(name, found)
        return self._definitions.get(name)

    def files(self) -> list[File]:
        files = [
            File(
                file.name,
                file.package,
                tuple([proto.name for proto in _members(file)]),
                _syntax(file),
                file.edition if _syntax(file) == "editions" else 0,
                tuple(file.dependency),
                tuple([name for index, name in enumerate(file.dependency) if index in file.public_dependency]),
                tuple(file.option_dependency),
                tuple([self._service(join(file.package, proto.name), proto) for proto in file.service]),
                _joined(file.options),
            )
            for _, file, *_ in self._roots
        ]
        return list(dict.fromkeys(files))

    def _service(self, name: str, proto: Any) -> Service:
        methods = []
        for each in proto.method:
            types = self._full_name(name, each.input_type), self._full_name(name, each.output_type)
            methods.append(
                Method(each.name, *types, each.client_streaming, each.server_streaming, _joined(each.options))
            )
        return Service(proto.name, tuple(methods), _joined(proto.options))

    def _find(self, name: str) -> Any:
        return self._declaration(self._positions[name]) if name in self._positions else self._outside(name)

    def _full_name(self, scope: str, name: str) -> str:
        """Find a name as protoc does: from the innermost scope out, unless it starts with a dot."""
        if name.startswith("."):
            return name[1:]
        while scope and not (f"{scope}.{name}" in self._positions or self._outside(f"{scope}.{name}")):
            scope = scope.rpartition(".")[0]
        return join(scope, name)

    def _read(self, name: str, found: _Declaration) -> Definition:
        proto, package = found.proto, found.file.package
        if type(proto) is protos.FieldProto:
            extendee = self._full_name(name, proto.extendee)
            field = self._field(name.rpartition(".")[0], proto, found, [])._replace(json_name=None)
            return Extension(
                extendee, field, found.syntax, getattr(self._find(extendee), "message_set", False), package
            )
        options = _joined(proto.options)
        reserved = tuple([Range(each.start, each.end) for each in proto.reserved_range]), tuple(proto.reserved_name)
        if type(proto) is protos.EnumProto:
            values = tuple([Value(each.name, each.number, _joined(each.options)) for each in proto.value])
            features = (
                found.features.overridden(protos.read_options("Enum", options, name)) if options else found.features
            )
            return Enum(values, features.enum_type == protos.CLOSED, *reserved, options, proto.visibility, package)
        oneofs = [Oneof(each.name, _joined(each.options)) for each in proto.oneof_decl]
        fields = tuple([self._field(name, each, found, oneofs) for each in proto.field])
        used = {field.oneof for field in fields}
        return Message(
            fields,
            tuple([oneof for oneof in oneofs if oneof.name in used]),
            tuple([each.name for each in _members(proto)]),
            found.syntax,
            found.map_entry,
            found.message_set,
            tuple([Range(each.start, each.end, _joined(each.options)) for each in proto.extension_range]),
            tuple(sorted(self._extensions.get(name, ()))),
            *reserved,
            b"" if options == protos.ONLY_MAP_ENTRY else options,
            proto.visibility,
            package,
        )

    def _field(self, scope: str, proto: Any, parent: _Declaration, oneofs: list[Oneof]) -> Field:
        name, options, features, oneof = proto.name, _joined(proto.options), parent.features, ""
        if proto.has_field("oneof_index") and not proto.proto3_optional:
            if not 0 <= proto.oneof_index < len(oneofs):
                raise ValueError(f"{join(scope, name)}: there is no oneof with index {proto.oneof_index}")
            oneof, oneof_options = oneofs[proto.oneof_index]
            if oneof_options:
                features = features.overridden(protos.read_options("Oneof", oneof_options, scope))
        is_expanded = features.repeated_field_encoding == protos.EXPANDED
        if options:
            flags = protos.read_options("Field", options, scope)
            features = features.overridden(flags)
            is_packed = (
                flags.packed if flags.has_field("packed") else features.repeated_field_encoding != protos.EXPANDED
            )
            is_expanded = not is_packed

        if proto.label == protos.LABEL_REPEATED:
            label = "repeated"
        elif proto.label == protos.LABEL_REQUIRED or features.field_presence == protos.LEGACY_REQUIRED:
            label = "required"
        else:
            has_presence = proto.proto3_optional or features.field_presence == protos.EXPLICIT
            label = "optional" if has_presence and not oneof else ""

        if not 0 <= proto.type <= len(KINDS):
            raise ValueError(f"{join(scope, name)}: unknown field type {proto.type}")
        kind, type_name = KINDS[proto.type - 1] if proto.type else "", ""
        if kind in MESSAGE_KINDS or kind in ("enum", ""):
            type_name = self._full_name(scope, proto.type_name)
            if not kind:  # A descriptor may leave it to be told from the type.
                target = self._find(type_name)
                kind = "enum" if isinstance(getattr(target, "proto", target), (Enum, protos.EnumProto)) else "message"
            if kind == "message" and features.message_encoding == protos.DELIMITED:
                is_map = parent.map_entry or getattr(self._find(type_name), "map_entry", False)
                kind = "message" if is_map else "group"

        default = None
        if proto.has_field("default_value"):
            try:
                default = defaults.normalise(kind, proto.default_value)
            except ValueError:
                raise ValueError(f"{join(scope, name)}: {proto.default_value!r} is not a default for {kind}") from None
        return Field(
            proto.number,
            name,
            kind,
            type_name,
            label,
            oneof,
            default,
            proto.json_name if proto.has_field("json_name") and proto.json_name != derive_json_name(name) else None,
            is_expanded and label == "repeated" and kind in PACKABLE_KINDS,
            kind == "string" and features.utf8_validation == protos.NO_VERIFY,
            options,
        )


def _members(proto: Any) -> list[Any]:
    messages = proto.message_type if type(proto) is protos.FileProto else proto.nested_type
    return [*messages, *proto.enum_type, *proto.extension]


def _file_declaration(file: Any) -> _Declaration:
    syntax = _syntax(file)
    features = _DEFAULT_FEATURES[syntax]
    if syntax == "editions":
        features = features.overridden(protos.read_options("File", _joined(file.options), repr(file.name)))
    return _Declaration(file, file, syntax, features)


def _is_ordinary(root: _Declaration) -> bool:
    return root.features.field_presence != protos.LEGACY_REQUIRED and bool(_PACKAGE.fullmatch(root.file.package))


def _syntax(file: Any) -> str:
    syntax: str = file.syntax or "proto2"
    if syntax not in _DEFAULT_FEATURES:
        raise ValueError(f"{file.name!r}: unknown syntax {syntax!r}")
    if syntax != "editions":
        return syntax
    if not EDITION_PROTO2 <= file.edition <= EDITION_UNSTABLE:
        raise ValueError(f"{file.name!r}: unknown edition {file.edition}")
    return {EDITION_PROTO2: "proto2", EDITION_PROTO3: "proto3"}.get(file.edition, syntax)
