"""What editing needs of the text format and of JSON: where the members are, and how to spell new ones."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from decimal import Decimal
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

from fastproto._codec import Message
from fastproto._formats import outline
from fastproto._paths import literal
from fastproto.config._edit.layout import NO_NOTES, Addition, Box, Member, Notes, Style, Text
from fastproto.config._fields import Field, Scope

WHOLE: Any = object()


class Piece(NamedTuple):
    """Something to write: all of a field's value if `key` is WHOLE, or else an item or an entry. None is null."""

    field: Field
    value: Any
    key: Any = WHOLE
    source: str | None = None  # The text that the value had, if it only moves.


class Syntax(ABC):
    spelling: str  # of field names

    def __init__(self, text: Text, scope: Scope) -> None:
        self.text = text
        self._scope = scope

    @abstractmethod
    def root(self) -> Member: ...

    @abstractmethod
    def key(self, entry: Member, field: Field) -> Any:
        """Return the key of a map's entry."""

    @abstractmethod
    def value(self, piece: Piece, one_line: bool, old: Member | None = None) -> str:
        """Spell a value, as `old` is spelled where there is a choice."""

    @abstractmethod
    def member(self, piece: Piece, box: Box, one_line: bool, like: Member | None) -> str:
        """Spell a value with its name, as its sibling `like` is spelled where there is a choice."""

    def open(self, member: Member) -> Box | None:
        """Return the members of a message, a list or a map; None for a scalar."""
        data, is_json = self.text.data, self.spelling == "json"
        if member.value >= 0 and data[member.value] not in b"{<[":
            return None
        is_fields = not is_json and (member.value < 0 or data[member.value] != ord("["))
        members = list(starmap(Member, outline(data, member.value, is_json)))
        return Box(self.text, member, members, Style.FIELDS if is_fields else Style.COMMAS)

    def source(self, member: Member) -> str:
        return self.text.data[member.value : member.end].decode("utf-8", "surrogateescape")

    def is_null(self, member: Member) -> bool:
        return False

    def is_flat(self, piece: Piece, box: Box) -> bool:
        """Tell whether a piece belongs on the line of the brackets around it."""
        return (
            box.style is Style.COMMAS
            and piece.key is not WHOLE
            and piece.field.repeated
            and not piece.field.holds_messages
        )

    def add(self, box: Box, after: int, piece: Piece, like: Member | None = None, notes: Notes = NO_NOTES) -> None:
        is_low = like is not None and not self.text.has_lines(like.start, like.end)

        def spell(one_line: bool) -> str:
            return self.member(piece, box, one_line or is_low, like)

        box.add(after, Addition(spell, self.is_flat(piece, box), notes))

    def replace(self, box: Box, index: int, piece: Piece) -> None:
        old = box.members[index]
        is_tall = self.text.data[old.value] in b"{<[" and self.text.has_lines(old.value, old.end)
        indent = self.text.indent_at(old.start) if is_tall else b""
        self.text.replace(old.value, old.end, self.value(piece, not is_tall, old), indent)

    def moved(self, member: Member) -> str | None:
        """Return the text of an item for another place in its list, less the indentation that it will get there."""
        return outdented(self.source(member), self.text.indent_at(member.start).decode())

    def finish(self) -> None:  # noqa: B027 - Only YAML has something to do.
        """Mend what the changes have broken elsewhere in the text."""


class TextSyntax(Syntax):
    spelling = "text"

    def root(self) -> Member:
        return Member("", -1, -1, len(self.text.data))

    def key(self, entry: Member, field: Field) -> Any:
        entries = field.read(self._scope.parse(field.owner, f"{field.text_name} {self.source(entry)}", is_json=False))
        return next(iter(entries), None)

    def value(self, piece: Piece, one_line: bool, old: Member | None = None) -> str:
        field, value, key, source = piece
        if source is not None:
            return source
        if key is WHOLE and field.is_collection:
            return f"[{', '.join(self.value(item, one_line) for item in _items(piece))}]"
        text = self._one(value, field.kind, one_line)
        if field.map_key:
            gap = " " if one_line else "\n"
            return self._braced(f"key: {literal(key)}{gap}value{'' if field.holds_messages else ':'} {text}", one_line)
        if old is not None and text.startswith('"') and self.text.data.startswith(b"'", old.value):
            return (
                "'" + re.sub(r"\\.|'", lambda found: {'\\"': '"', "'": "\\'"}.get(found[0], found[0]), text[1:-1]) + "'"
            )
        return text

    def member(self, piece: Piece, box: Box, one_line: bool, like: Member | None) -> str:
        field = piece.field
        if box.style is Style.COMMAS:
            return self.value(piece, one_line)
        has_braces = field.holds_messages or field.map_key is not None
        if piece.key is WHOLE and field.is_collection:
            if piece.value and (has_braces or not self._has_short_lists):
                return (" " if one_line else "\n").join(
                    self.member(item, box, one_line, None) for item in _items(piece)
                )
            has_braces = False
        head = field.text_name + (" " if has_braces else ": ")
        if like is not None and not self.text.has_lines(like.start, like.value):
            head = self.text.data[like.start : like.value].decode()
        return head + self.value(piece, one_line)

    @cached_property
    def _has_short_lists(self) -> bool:
        return re.search(rb"\w *: *\[", self.text.data) is not None

    def _one(self, value: Any, kind: str, one_line: bool) -> str:
        if not isinstance(value, Message):
            return literal(value, kind)
        schema = self._scope.schemas(type(value))
        body = value.to_text(one_line=one_line, short_lists=self._has_short_lists, schema=schema).strip(" \n")
        unit = self.text.unit or "  "
        return self._braced(re.sub(r"(?m)^(  )+", lambda found: unit * (len(found[0]) // 2), body), one_line)

    def _braced(self, body: str, one_line: bool) -> str:
        if one_line or not body:
            return f"{{ {body} }}" if body else "{}"
        return ("{\n" + body).replace("\n", "\n" + (self.text.unit or "  ")) + "\n}"


def outdented(source: str, indent: str) -> str:
    return re.sub(rf"(?:\r\n?|\n)(?:{indent})?", "\n", source)


def _items(piece: Piece) -> list[Piece]:
    items = sorted(piece.value.items()) if piece.field.map_key else enumerate(piece.value)
    return [Piece(piece.field, value, key) for key, value in items]


class JsonSyntax(Syntax):
    spelling = "json"
    _prefers_proto_names = False

    def root(self) -> Member:
        _, _, value, end = outline(self.text.data, -1, True)[0]
        return Member("", -1, value, end)

    def key(self, entry: Member, field: Field) -> Any:
        if field.map_key == "string":
            return entry.name
        return entry.name == "true" if field.map_key == "bool" else int(Decimal(entry.name))

    def is_null(self, member: Member) -> bool:
        return self.source(member) == "null"

    def is_flat(self, piece: Piece, box: Box) -> bool:
        return super().is_flat(piece, box) or (self.text.unit is None and not self._is_bare_file())

    def _is_bare_file(self) -> bool:
        return self.text.data.strip() == b"{}"

    @cached_property
    def _has_proto_names(self) -> bool:
        snakes, camels = (
            len(re.findall(rb"[a-z0-9]%s\w*[\"']? *:" % mark, self.text.data)) for mark in (b"_", b"[A-Z]")
        )
        return snakes > camels or (snakes == camels and self._prefers_proto_names)

    def name(self, piece: Piece) -> Any:
        """Return the field's name, the entry's key, or None for an item."""
        if piece.key is WHOLE:
            return piece.field.name if self._has_proto_names else piece.field.json_name
        return piece.key if piece.field.map_key else None

    def plain(self, piece: Piece) -> Any:
        """Return what `json.loads` makes of a piece."""
        field, value, key, _ = piece
        if isinstance(value, Message):
            return json.loads(value.to_json(proto_names=self._has_proto_names, schema=self._scope.schemas(type(value))))
        if value is None:
            return None
        if key is WHOLE and field.is_collection:
            items = {
                json.dumps(item.key).strip('"') if field.map_key != "string" else item.key: self.plain(item)
                for item in _items(piece)
            }
            return items if field.map_key else list(items.values())
        holder = field.alone(value if key is WHOLE else field.collection_of(value, key))
        printed = json.loads(holder.to_json(proto_names=True, defaults=True, schema=self._scope.schemas(field.owner)))
        value = printed[field.name]
        return value if key is WHOLE else value[0] if field.repeated else next(iter(value.values()))

    def value(self, piece: Piece, one_line: bool, old: Member | None = None) -> str:
        if piece.source is not None:
            return piece.source
        if digits := self._integer(piece, old):
            return digits
        indent = None if one_line else self.text.unit or "  "
        return json.dumps(self.plain(piece), ensure_ascii=False, indent=indent, separators=self._separators(one_line))

    def member(self, piece: Piece, box: Box, one_line: bool, like: Member | None) -> str:
        name, value = self.name(piece), self.value(piece, one_line, like)
        if name is None:
            return value
        key = json.dumps(name if isinstance(name, str) else literal(name), ensure_ascii=False)
        return key + self._separators(one_line)[1] + value

    def _integer(self, piece: Piece, old: Member | None) -> str | None:
        """An integer has quotes if the one that it follows had, whatever its width."""
        found = (
            None if old is None or type(piece.value) is not int else re.fullmatch(r"([\"']?)-?\d+\1", self.source(old))
        )
        return found and f"{found[1]}{piece.value}{found[1]}"

    def _separators(self, one_line: bool) -> tuple[str, str]:
        gap = " " if self._has_gaps else ""
        return "," + gap * one_line, ":" + gap

    @cached_property
    def _has_gaps(self) -> bool:
        return re.search(rb'":\S', self.text.data) is None or b'": ' in self.text.data
