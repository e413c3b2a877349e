"""What editing needs of YAML."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import accumulate
from typing import Any

from fastproto._codec import Message
from fastproto.config._edit.layout import NO_NOTES, Box, Member, Notes, Style, Text
from fastproto.config._edit.syntaxes import WHOLE, JsonSyntax, Piece, outdented
from fastproto.config._fields import Field, Scope
from fastproto.config._yaml import read, shapes, write
from fastproto.config._yaml.tree import Node, compose

_HEAD = re.compile(rb"(?:\s+|#[^\r\n]*|(:|[&!]\S*))*")
_WORD = re.compile(r"[\w.+-]+|~|<<")  # Any other plain scalar is a string, so quotes do not change it.
_NESTED_LIST = re.compile(rb"(?m)^([ -]*)[^\s#-][^\r\n]*: *(?:#[^\r\n]*)?[\r\n]+( *)- ")
_NESTED_MAPPING = re.compile(rb"(?m)^([ -]*)[^\s#-][^\r\n]*: *(?:#[^\r\n]*)?[\r\n]+( +)[^\s#-]")


class YamlSyntax(JsonSyntax):
    _prefers_proto_names = True

    def __init__(self, text: Text, scope: Scope) -> None:
        super().__init__(text, scope)
        source = text.data.decode()
        self._tree = compose(source)
        sizes = (len(character.encode()) for character in source)
        self._offsets = range(len(source) + 1) if source.isascii() else [*accumulate(sizes, initial=0)]

    def _member(self, name: str, start: int, head: int, node: Node) -> Member:
        value = self._offsets[node.value]
        found: Any = _HEAD.match(self.text.data, head, value)
        return Member(name, start, value, self._offsets[node.end], node, max(found.end(1), head))

    def root(self) -> Member:
        if self._tree is None:
            return Member("", -1, -1, len(self.text.data))
        return Member("", -1, self._offsets[self._tree.value], self._offsets[self._tree.end], self._tree)

    def open(self, member: Member) -> Box | None:
        """An alias is not opened, so a change under it replaces it. Nor is a pair in brackets with no braces."""
        node: Node | None = member.node
        if node is None:
            return Box(self.text, member, [], Style.BLOCK)
        if node.items is None or not (node.is_block or self.text.data[member.value] in b"[{"):
            return None
        members: list[Member] = []
        for index, item in enumerate(node.items):
            # It starts at its dash, or the question mark of an explicit key, which the parser does not report.
            start = self.text.next_token(members[-1].end if members else member.value + (not node.is_block))
            if self.text.data.startswith(b",", start):
                start = self.text.next_token(start + 1)
            if node.keys is not None:
                key = node.keys[index]
                members.append(self._member(key.text or "", start, self._offsets[key.end], item))
            else:
                members.append(self._member("", start, start + node.is_block, item))
        return Box(self.text, member, members, Style.BLOCK if node.is_block else Style.COMMAS)

    def key(self, entry: Member, field: Field) -> Any:
        if self.text.data.startswith(b"<<", entry.start) and entry.name == "<<":
            return None
        return super().key(Member(read.key_text(entry.name, field.map_key), 0, 0, 0), field)

    def is_null(self, member: Member) -> bool:
        return bool(member.node.is_plain and member.node.text in read.NULLS)

    def is_flat(self, piece: Piece, box: Box) -> bool:
        return box.style is Style.COMMAS

    def moved(self, member: Member) -> str | None:
        """The text is the whole member's, since a block's lines hang on its dash."""
        indent = " " * (member.start - self.text.line_start(member.start))
        if any(node.anchor or node.target for node in member.node.walk()):  # An anchor must precede its aliases.
            return None
        return outdented(self.text.data[member.start : member.end].decode(), indent)

    def finish(self) -> None:
        """The value of an anchor that is cut goes to the first of its aliases that stays."""
        is_cut, at = self.text.cuts(), self._offsets
        heirs: dict[Node, Node] = {}
        for node in sorted(self._tree.walk() if self._tree else (), key=lambda node: node.start):
            if node.target and is_cut[at[node.target.start]] and not is_cut[at[node.start]]:
                heirs.setdefault(node.target, node)
        for lost, alias in heirs.items():
            self.text.replace(at[alias.start], at[alias.end], f"&{lost.anchor} {_on_one_line(lost)}")

    def add(self, box: Box, after: int, piece: Piece, like: Member | None = None, notes: Notes = NO_NOTES) -> None:
        is_flow = like is not None and like.node.items is not None and not like.node.is_block
        super().add(box, after, piece, like if is_flow else None, notes)

    def replace(self, box: Box, index: int, piece: Piece) -> None:
        old = box.members[index]
        if old.node.is_block:
            self.text.replace(old.head_end, old.end, " " + self.value(piece, True))
        else:
            self.text.replace(old.value, old.end, self.value(piece, True, old))

    def _unquoted(self, piece: Piece) -> Any:
        shape = shapes.of_field(piece.field)
        if isinstance(piece.value, Message):
            shape = shapes.of_message(type(piece.value))
        return write.unquoted(
            self.plain(piece), shape if piece.key is WHOLE else shape._replace(map_key=None), self._scope
        )

    def value(self, piece: Piece, one_line: bool, old: Member | None = None) -> str:
        value = self._unquoted(piece)
        text = self._integer(piece, old) or write.dump(value, flow=True)
        quote = "" if old is None or not isinstance(value, str) else self.source(old)[:1]
        if quote == "'" and value.isprintable():
            return "'" + str(value).replace("'", "''") + "'"
        return f'"{text}"' if quote == '"' and not text.startswith('"') else text

    def member(self, piece: Piece, box: Box, one_line: bool, like: Member | None) -> str:
        if piece.source is not None:
            return piece.source
        name, value = self.name(piece), self._unquoted(piece)
        if box.style is Style.COMMAS:
            return write.dump([value] if name is None else {name: value}, flow=True)[1:-1]
        if one_line:
            return ("- " if name is None else f"{write.dump(name)}: ") + write.dump(value, flow=True)
        if name is None:  # Alone, a list of numbers would be in brackets.
            return "- " + self._block(value).replace("\n", "\n  ")
        return self._block({name: value})

    def _block(self, value: Any) -> str:
        return write.dump(value, indent=self._indents[0] or 2, dash_offset=self._indents[1])

    @cached_property
    def _indents(self) -> list[int]:
        """How far a nested mapping, and the dashes of a nested list, stand in from their key."""
        found = [pattern.search(self.text.data) for pattern in (_NESTED_MAPPING, _NESTED_LIST)]
        return [max(len(each[2]) - len(each[1]), 0) if each else 2 for each in found]


def _on_one_line(node: Node) -> str:
    node = node.target or node
    if node.text is not None:
        return node.text if node.is_plain and _WORD.fullmatch(node.text) else write.dump(node.text, flow=True)
    items = map(_on_one_line, node.items or ())
    if node.keys is None:
        return f"[{', '.join(items)}]"
    return "{" + ", ".join(f"{_on_one_line(key)}: {item}" for key, item in zip(node.keys, items, strict=True)) + "}"
