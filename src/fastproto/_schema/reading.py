"""From descriptor sets to definitions.

Descriptors are read by field number, with no classes, because the classes of descriptor.proto
are themselves generated from what this module reads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fastproto._codec import split_fields
from fastproto._errors import DecodeError
from fastproto._schema import defaults
from fastproto._schema.definitions import (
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
from fastproto._schema.names import derive_json_name, join

Lookup = Callable[[str], Definition | None]

EDITION_PROTO2, EDITION_PROTO3, EDITION_2023, EDITION_UNSTABLE = 998, 999, 1000, 9999
MAX_NESTING = 100
_VARINT, _LENGTH_DELIMITED = 0, 2
_LABEL_REQUIRED, _LABEL_REPEATED = 2, 3
_ONLY_MAP_ENTRY = b"\x38\x01"


class Node:
    """A message of descriptor.proto, whose fields are asked for by number."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[tuple[int, int | bytes]]] = {}
        if data:
            for number, wire_type, value in split_fields(data):
                self._fields.setdefault(number, []).append((wire_type, value))

    def __contains__(self, number: int) -> bool:
        return number in self._fields

    def _values(self, number: int, wire_type: int) -> Iterator[int | bytes]:
        for found, value in self._fields.get(number, ()):
            if found != wire_type:
                raise DecodeError(f"field {number} has wire type {found}, not {wire_type}")
            yield value

    def blobs(self, number: int) -> list[bytes]:
        return [value for value in self._values(number, _LENGTH_DELIMITED) if isinstance(value, bytes)]

    def merged(self, number: int) -> bytes:
        """Return the bytes of a singular message, which may come in pieces."""
        return b"".join(self.blobs(number)) if number in self._fields else b""

    def child(self, number: int) -> Node:
        return Node(self.merged(number))

    def children(self, number: int) -> list[Node]:
        return [Node(blob) for blob in self.blobs(number)]

    def texts(self, number: int) -> tuple[str, ...]:
        return tuple(blob.decode("utf-8", "surrogateescape") for blob in self.blobs(number))

    def text(self, number: int) -> str:
        return self.texts(number)[-1] if number in self._fields else ""

    def int32(self, number: int) -> int:
        if number not in self._fields:
            return 0
        *_, value = self._values(number, _VARINT)
        return (int(value) + 2**31) % 2**32 - 2**31


class _Features(NamedTuple):
    """The features that change what is read or written, with their numbers in FeatureSet."""

    field_presence: int  # 1 explicit, 2 implicit, 3 required
    enum_type: int  # 1 open, 2 closed
    repeated_field_encoding: int  # 1 packed, 2 expanded
    utf8_validation: int  # 2 verify, 3 none
    message_encoding: int  # 1 length-prefixed, 2 delimited

    def overridden(self, options: bytes, number: int) -> _Features:
        """Apply the FeatureSet that is field `number` of `options`."""
        if not options:
            return self
        own = Node(options).child(number)
        return _Features(*(own.int32(feature) or inherited for feature, inherited in enumerate(self, 1)))


_DEFAULT_FEATURES = {
    "proto2": _Features(1, 2, 2, 3, 1),
    "proto3": _Features(2, 1, 1, 2, 1),
    "editions": _Features(1, 1, 1, 2, 1),
}


class _Scope(NamedTuple):
    """A file or a message, as what is declared in it sees it."""

    name: str
    package: str
    syntax: str
    features: _Features
    path: tuple[int, ...]  # As in SourceCodeInfo.
    comments: dict[tuple[int, ...], str]


class Contents(NamedTuple):
    """What some descriptor files declare, by full name."""

    definitions: dict[str, Definition]
    comments: dict[str, str]  # Of types, and of their fields and values.
    files: dict[str, str]  # The file that declares each definition.


def split_set(data: bytes) -> list[bytes]:
    """Return each FileDescriptorProto of a FileDescriptorSet."""
    return Node(data).blobs(1)


def read_files(files: Iterable[bytes], outside: Lookup) -> Contents:
    """Read FileDescriptorProtos. `outside` gives the types that they use and do not declare.

    The result is not yet checked: see `checking`.
    """
    reader = _Reader()
    for file in files:
        reader.read_file(Node(file))
    declared = {name: definition for name, definition, _ in reader.declared}
    linker = _Linker(lambda name: declared.get(name) or outside(name))
    contents = Contents({}, reader.comments, {})
    for name, unlinked, file_name in reader.declared:
        definition = linker.link(name, unlinked)
        if contents.definitions.setdefault(name, definition) != definition:
            raise ValueError(f"{name}: declared differently in {contents.files[name]!r} and {file_name!r}")
        contents.files.setdefault(name, file_name)
    _list_extensions(contents.definitions)
    return contents


class _Reader:
    """Makes definitions whose type names are still as the descriptor wrote them."""

    def __init__(self) -> None:
        self.declared: list[tuple[str, Definition, str]] = []
        self.comments: dict[str, str] = {}
        self._file_name = ""

    def read_file(self, file: Node) -> None:
        self._file_name = file.text(1)
        package, syntax, edition = file.text(2), file.text(12) or "proto2", file.int32(14)
        if syntax not in _DEFAULT_FEATURES:
            raise ValueError(f"{self._file_name!r}: unknown syntax {syntax!r}")
        if syntax == "editions":
            if not EDITION_PROTO2 <= edition <= EDITION_UNSTABLE:
                raise ValueError(f"{self._file_name!r}: unknown edition {edition}")
            syntax = {EDITION_PROTO2: "proto2", EDITION_PROTO3: "proto3"}.get(edition, syntax)
        features = _DEFAULT_FEATURES[syntax].overridden(file.merged(8), 50)
        scope = _Scope(package, package, syntax, features, (), _read_comments(file.child(9)))
        self._read_declarations(file, scope, messages=4, enums=5, extensions=7)

    def _read_declarations(
        self, node: Node, scope: _Scope, *, messages: int, enums: int, extensions: int
    ) -> tuple[str, ...]:
        names = []
        for number, read in ((messages, self._message), (enums, self._enum), (extensions, self._extension)):
            for child, inner in self._enter(node, number, scope):
                names.append(child.text(1))
                self.declared.append((inner.name, read(child, inner), self._file_name))
        return tuple(names)

    def _enter(self, node: Node, number: int, scope: _Scope) -> Iterator[tuple[Node, _Scope]]:
        """Yield each named child in field `number` with its scope, and note its comment."""
        for index, child in enumerate(node.children(number)):
            name = child.text(1)
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"{scope.name or repr(self._file_name)}: {name!r} is not a valid name")
            inner = scope._replace(name=join(scope.name, name), path=(*scope.path, number, index))
            if inner.path in scope.comments:
                self.comments[inner.name] = scope.comments[inner.path]
            yield child, inner

    def _message(self, node: Node, scope: _Scope) -> Message:
        if len(scope.path) > 2 * MAX_NESTING:
            raise ValueError(f"{self._file_name!r}: messages are nested more than {MAX_NESTING} deep")
        options = node.merged(7)
        scope = scope._replace(features=scope.features.overridden(options, 12))
        oneofs = [Oneof(oneof.text(1), oneof.merged(2)) for oneof in node.children(8)]
        fields = tuple(self._field(child, inner, oneofs) for child, inner in self._enter(node, 2, scope))
        used = {field.oneof for field in fields}
        flags = Node(options)
        return Message(
            fields,
            oneofs=tuple(oneof for oneof in oneofs if oneof.name in used),
            nested=self._read_declarations(node, scope, messages=3, enums=4, extensions=6),
            syntax=scope.syntax,
            map_entry=bool(flags.int32(7)),
            message_set=bool(flags.int32(1)),
            extension_ranges=_ranges(node, 5),
            reserved_ranges=_ranges(node, 9),
            reserved_names=node.texts(10),
            options=b"" if options == _ONLY_MAP_ENTRY else options,
            visibility=node.int32(11),
            package=scope.package,
        )

    def _enum(self, node: Node, scope: _Scope) -> Enum:
        options = node.merged(3)
        return Enum(
            tuple(Value(value.text(1), value.int32(2), value.merged(3)) for value, _ in self._enter(node, 2, scope)),
            closed=scope.features.overridden(options, 7).enum_type == 2,
            reserved_ranges=_ranges(node, 4),
            reserved_names=node.texts(5),
            options=options,
            visibility=node.int32(6),
            package=scope.package,
        )

    def _extension(self, node: Node, scope: _Scope) -> Extension:
        field = self._field(node, scope, [])
        return Extension(node.text(2), field._replace(json_name=None), scope.syntax, package=scope.package)

    def _field(self, node: Node, scope: _Scope, oneofs: list[Oneof]) -> Field:
        name, options, features = node.text(1), node.merged(8), scope.features
        is_proto3_optional = bool(node.int32(17))
        oneof = ""
        if 9 in node and not is_proto3_optional:
            if not 0 <= node.int32(9) < len(oneofs):
                raise ValueError(f"{scope.name}: there is no oneof with index {node.int32(9)}")
            oneof, oneof_options = oneofs[node.int32(9)]
            features = features.overridden(oneof_options, 1)
        features = features.overridden(options, 21)

        if node.int32(4) == _LABEL_REPEATED:
            label = "repeated"
        elif node.int32(4) == _LABEL_REQUIRED or features.field_presence == 3:
            label = "required"
        else:
            label = "optional" if not oneof and (is_proto3_optional or features.field_presence == 1) else ""

        # A descriptor may leave the kind to be told from the type's name. "delimited" and "" last until linking.
        if 5 in node and not 1 <= node.int32(5) <= len(KINDS):
            raise ValueError(f"{scope.name}: unknown field type {node.int32(5)}")
        kind = KINDS[node.int32(5) - 1] if 5 in node else ""
        if kind in ("message", "") and features.message_encoding == 2:
            kind = "delimited"
        flags = Node(options)
        return Field(
            node.int32(3),
            name,
            kind,
            node.text(6),
            label,
            oneof,
            default=node.text(7) if 7 in node else None,
            json_name=node.text(10) if 10 in node and node.text(10) != derive_json_name(name) else None,
            expanded=not flags.int32(2) if 2 in flags else features.repeated_field_encoding == 2,
            lax_utf8=kind == "string" and features.utf8_validation == 3,
            options=options,
        )


class _Linker:
    """Makes type names full, and settles what depends on the type that a name refers to."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup

    def link(self, name: str, definition: Definition) -> Definition:
        if isinstance(definition, Message):
            fields = (self._field(name, field, in_map=definition.map_entry) for field in definition.fields)
            return definition._replace(fields=tuple(fields))
        if isinstance(definition, Extension):
            scope = name.rpartition(".")[0]
            extendee, target = self._resolve(scope, definition.extendee)
            return definition._replace(
                extendee=extendee,
                field=self._field(scope, definition.field, in_map=False),
                message_set=isinstance(target, Message) and target.message_set,
            )
        return definition

    def _field(self, scope: str, field: Field, *, in_map: bool) -> Field:
        kind, type_name, default = field.kind, "", field.default
        if kind in MESSAGE_KINDS or kind in ("enum", "delimited", ""):
            type_name, target = self._resolve(scope, field.type)
            if kind in ("delimited", ""):
                is_map = in_map or (isinstance(target, Message) and target.map_entry)
                kind = "enum" if isinstance(target, Enum) else "group" if kind and not is_map else "message"
        if default is not None:
            try:
                default = defaults.normalise(kind, default)
            except ValueError:
                raise ValueError(f"{join(scope, field.name)}: {default!r} is not a default for {kind}") from None
        expanded = field.expanded and field.label == "repeated" and kind in PACKABLE_KINDS
        return field._replace(kind=kind, type=type_name, default=default, expanded=expanded)

    def _resolve(self, scope: str, name: str) -> tuple[str, Definition | None]:
        """Find a name as protoc does: from the innermost scope out, unless it starts with a dot."""
        if name.startswith("."):
            scope, name = "", name[1:]
        while scope and self._lookup(f"{scope}.{name}") is None:
            scope = scope.rpartition(".")[0]
        return join(scope, name), self._lookup(join(scope, name))


def _ranges(node: Node, number: int) -> tuple[Range, ...]:
    return tuple(Range(child.int32(1), child.int32(2), child.merged(3)) for child in node.children(number))


def _list_extensions(definitions: dict[str, Definition]) -> None:
    by_extendee: dict[str, list[str]] = {}
    for name, definition in definitions.items():
        if isinstance(definition, Extension):
            by_extendee.setdefault(definition.extendee, []).append(name)
    for name, extensions in by_extendee.items():
        extendee = definitions.get(name)
        if isinstance(extendee, Message):
            definitions[name] = extendee._replace(extensions=tuple(sorted(extensions)))


def _read_comments(source_info: Node) -> dict[tuple[int, ...], str]:
    comments = {}
    for location in source_info.children(1):
        parts = [part for part in (_tidy(location.merged(3)), _tidy(location.merged(4))) if part]
        if parts:
            comments[tuple(_varints(location.merged(1)))] = "\n\n".join(parts)
    return comments


def _tidy(comment: bytes) -> str:
    lines = [line.rstrip() for line in comment.decode("utf-8", "replace").replace("\0", "").splitlines()]
    if lines[:1] == ["*"]:  # All that protoc leaves of the opening of a /** comment */.
        del lines[0]
    margin = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[margin:] for line in lines).strip("\n")


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift = min(shift + 7, 63)
        if byte < 0x80:
            yield value
            value = shift = 0
