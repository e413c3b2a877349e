"""Members taken out of a text and put into it, with their lines, indentation and commas. Offsets count UTF-8 bytes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

_BLANKS = re.compile(rb"[ \t]*")
_SPACE = re.compile(rb"(?:\s+|#[^\r\n]*)*")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:#[^\r\n]*)?(\r\n?|\n)")
_BLANK_LINE = re.compile(rb"[ \t]*(\r\n?|\n)")
_NEWLINE = re.compile(rb"\r\n?|\n")
_INDENT = re.compile(rb"[\r\n]([ \t]+)[^\s#]")


class Style(Enum):
    FIELDS = auto()  # A message in the text format: separators are optional.
    COMMAS = auto()  # A list in brackets, or a JSON object.
    BLOCK = auto()  # YAML that is held together by indentation.


@dataclass(slots=True, eq=False)
class Member:
    """A field, an entry or an item. Its name, or YAML's dash, starts at `start`; the top one has no `value` if bare."""

    name: str
    start: int
    value: int
    end: int
    node: Any = None  # YAML's
    head_end: int = 0  # YAML's: after the colon or dash, and any anchor


class Notes(NamedTuple):
    """What goes along with a member that moves."""

    above: str = ""  # Lines of comments, each with its end and no indentation.
    after: str = ""  # The comment on its last line, and the blanks before that.
    is_apart: bool = False  # A blank line parted it from its siblings.


NO_NOTES = Notes()


class Addition(NamedTuple):
    spell: Callable[[bool], str]  # Gives the member's text, on one line if so asked.
    is_short: bool  # It belongs on one line.
    notes: Notes


class Text:
    """A file, and the replacements to make in it."""

    def __init__(self, data: bytes) -> None:
        newline, indent = _NEWLINE.search(data), _INDENT.search(data)
        self.newline = newline[0] if newline else b"\n"
        self.unit = indent[1].decode() if indent else None  # One level of indentation, if the file shows any.
        self._lacks_newline = bool(data) and not data.endswith((b"\n", b"\r"))
        self.data = data + self.newline if self._lacks_newline else data
        self._edits: list[tuple[int, int, bytes]] = []

    def replace(self, start: int, end: int, text: str = "", indent: bytes = b"") -> None:
        """`indent` goes before each line of `text` but the first."""
        data = text.encode("utf-8", "surrogateescape")
        self._edits.append((start, end, data.replace(b"\n", self.newline + indent)))

    def insert_lines(self, at: int, text: str, indent: bytes) -> None:
        self.replace(at, at, "".join(f"{indent.decode() if line else ''}{line}\n" for line in text.split("\n")))

    def cuts(self) -> bytearray:
        """Tell for each byte whether it is replaced."""
        flags = bytearray(len(self.data))
        for start, end, _ in self._edits:
            flags[start:end] = b"\1" * (end - start)
        return flags

    def result(self) -> bytes:
        """Deletions may overlap. Insertions at one place keep their order, and precede what is replaced from there."""
        pieces: list[bytes] = []
        done = 0
        for start, end, data in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += self.data[done:start], data
            done = max(done, end)
        result = b"".join([*pieces, self.data[done:]])
        return result.removesuffix(self.newline) if self._lacks_newline else result

    def blanks_before(self, at: int) -> int:
        while at and self.data[at - 1] in b" \t":
            at -= 1
        return at

    def blanks_after(self, at: int) -> int:
        return _BLANKS.match(self.data, at).end()  # type: ignore[union-attr]

    def next_token(self, at: int) -> int:
        return _SPACE.match(self.data, at).end()  # type: ignore[union-attr]

    def starts_line(self, at: int) -> bool:
        at = self.blanks_before(at)
        return at == 0 or self.data[at - 1] in b"\r\n"

    def line_start(self, at: int) -> int:
        return self.data.rfind(self.newline[-1:], 0, at) + 1

    def indent_at(self, at: int) -> bytes:
        start = self.line_start(at)
        return self.data[start : self.blanks_after(start)]

    def has_lines(self, start: int, end: int) -> bool:
        return _NEWLINE.search(self.data, start, end) is not None


class Box:
    """The members of one message, list or map, and what becomes of them."""

    def __init__(self, text: Text, owner: Member, members: list[Member], style: Style) -> None:
        self.owner = owner
        self.members = members
        self.style = style
        self._text = text
        self._removed: set[int] = set()
        self._added: dict[int, list[Addition]] = {}

    def remove(self, index: int) -> None:
        self._removed.add(index)

    def add(self, after: int, addition: Addition) -> None:
        """`after` is the index of a member, which may be removed, or -1 for the front."""
        self._added.setdefault(after, []).append(addition)

    def close(self) -> None:
        """Hand the changes to the text."""
        if not (self._added or self._removed):
            return
        if not self.members:
            self._fill(self._added[-1])
            return
        # What is left is known by (index, 0) for a member and (index, 1) for the additions after it.
        left = [(index, 1) for index in self._added]
        kept = [index for index in range(len(self.members)) if index not in self._removed]
        left += [(index, 0) for index in kept[:1] + kept[-1:]]
        first, last = min(left, default=(len(self.members), 0)), max(left, default=None)
        if self.style is Style.COMMAS and self._separator(self.members[-1]) is not None:
            last = None  # Every member has a comma.
        if self.style is Style.BLOCK and not left:
            self._empty_block()
        for index in self._removed:
            self._cut(index, is_leading=(index, 0) < first)
        if self.style is Style.COMMAS and kept:
            self._mend_comma(self.members[kept[-1]], is_last=last == (kept[-1], 0))
        for index, additions in sorted(self._added.items()):
            self._insert(index, additions, is_first=first == (index, 1), is_last=last == (index, 1))

    def take_notes(self, index: int) -> Notes:
        """Cut out the comments of a member that moves, and a blank line beside it, if it has lines to itself."""
        text, member = self._text, self.members[index]
        rest = _REST_OF_LINE.match(text.data, self._own_end(member))
        if not (rest and text.starts_line(member.start)):
            return NO_NOTES
        top, line = self._top(index), text.blanks_before(member.start)
        gap = text.line_start(top - 1) if index and top else rest.end()
        blank = _BLANK_LINE.match(text.data, gap)
        text.replace(top, line)
        if blank:
            text.replace(*blank.span())
        above = b"".join(comment.lstrip() + b"\n" for comment in text.data[top:line].splitlines())
        after = text.data[rest.start() : rest.start(1)] if b"#" in rest[0] else b""
        return Notes(above.decode("utf-8", "surrogateescape"), after.decode("utf-8", "surrogateescape"), bool(blank))

    def _own_end(self, member: Member) -> int:
        """Return the end of a member, or of its separator if that is on the same line."""
        separator = self._separator(member)
        return (
            separator + 1 if separator is not None and separator == self._text.blanks_after(member.end) else member.end
        )

    def _separator(self, member: Member) -> int | None:
        if self.style is Style.BLOCK:
            return None
        at = self._text.next_token(member.end)
        return at if self._text.data.startswith((b",", b";"), at) else None

    def _mend_comma(self, member: Member, is_last: bool) -> None:
        comma = self._separator(member)
        if comma is None and not is_last:
            self._text.replace(member.end, member.end, ",")
        elif comma is not None and is_last:
            self._text.replace(comma, comma + 1)

    def _cut(self, index: int, is_leading: bool) -> None:
        text, member = self._text, self.members[index]
        start, end = member.start, self._own_end(member)
        if (separator := self._separator(member)) is not None:
            text.replace(separator, separator + 1)
        rest = _REST_OF_LINE.match(text.data, end)
        if rest and text.starts_line(start):
            text.replace(text.blanks_before(start), rest.end())
        elif rest and self.style is Style.BLOCK:  # The first key after a dash: the next one takes its place.
            follower = text.blanks_after(rest.end())
            moves_up = is_leading and index + 1 not in self._removed and self.members[index + 1 :]
            if moves_up and self.members[index + 1].start == follower:
                text.replace(start, follower)
            else:
                text.replace(text.blanks_before(start), rest.start(1))
        elif is_leading and index in self._added:  # The additions take its place between the blanks.
            text.replace(start, end)
        elif not rest and (is_leading or text.starts_line(start) or self._touches_name(end)):
            text.replace(start, text.blanks_after(end))
        else:
            text.replace(text.blanks_before(start), end)

    def _touches_name(self, at: int) -> bool:
        return self.style is Style.FIELDS and re.match(rb"[\w\[]", self._text.data[at : at + 1]) is not None

    def _empty_block(self) -> None:
        empty = "[]" if self.owner.node.keys is None else "{}"
        if self.owner.head_end:
            self._text.replace(self.owner.head_end, self.owner.head_end, " " + empty)
        else:
            self._text.insert_lines(self._text.line_start(self.members[0].start), empty, b"")

    def _insert(self, index: int, additions: list[Addition], is_first: bool, is_last: bool) -> None:
        text, neighbour = self._text, self.members[max(index, 0)]
        separator = self._separator(neighbour)
        end = neighbour.end if separator is None else separator + 1
        rest = _REST_OF_LINE.match(text.data, end)
        is_alone = text.starts_line(neighbour.start)
        comma = "," if self.style is Style.COMMAS else ""
        tail = "" if is_last else comma
        if self.style is Style.BLOCK:
            indent = b" " * (neighbour.start - text.line_start(neighbour.start))
            lines = _lines(additions, "", "", is_front=index < 0)
            if index < 0 and not is_alone:  # After the dash of an outer list.
                text.replace(neighbour.start, neighbour.start, lines + "\n", indent)
            else:
                text.insert_lines(self._top(0) if index < 0 or not rest else rest.end(), lines, indent)
        elif is_alone and rest:
            lines = _lines(additions, comma, tail, is_front=index < 0)
            text.insert_lines(self._top(0) if index < 0 else rest.end(), lines, text.indent_at(neighbour.start))
        else:
            is_tall = self.style is Style.COMMAS and text.has_lines(neighbour.start, neighbour.end)
            gap = self._gap()
            words = _joined(additions, comma + gap, one_line=not is_tall) + tail
            at = neighbour.start if index < 0 else end
            before = "" if is_first or index < 0 else gap
            after = gap if index < 0 or self._touches_name(at) else ""
            text.replace(at, at, before + words + after, text.indent_at(neighbour.end) if is_tall else b"")

    def _gap(self) -> str:
        """Return what follows a comma on its line."""
        first, data = self.members[0], self._text.data
        comma = self._separator(first)
        is_tight = data[first.value - 1] == ord(":") if comma is None else not data[comma + 1 : comma + 2].isspace()
        return "" if is_tight and self.style is Style.COMMAS else " "

    def _top(self, index: int) -> int:
        """Return the start of a member's line, or of the comment above it, unless that heads the file."""
        text = self._text
        at = line = text.blanks_before(self.members[index].start)
        floor = self.members[index - 1].end if index else 0  # A line of a YAML block scalar may look like a comment.
        while at and (above := text.line_start(at - 1)) >= floor and text.data[text.blanks_after(above)] == ord("#"):
            at = above
        return at or line

    def _fill(self, additions: list[Addition]) -> None:
        text, owner = self._text, self.owner
        lines = _lines(additions, "," if self.style is Style.COMMAS else "", "")
        if owner.value < 0:
            text.insert_lines(len(text.data), lines, b"")
            return
        opened, closer, unit = owner.value + 1, owner.end - 1, text.unit or "  "
        indent = text.indent_at(closer)
        is_short = all(addition.is_short for addition in additions)
        if text.starts_line(closer):
            text.insert_lines(text.blanks_before(closer), lines, indent + unit.encode())
        elif not is_short and (owner.start < 0 or text.starts_line(owner.start)):
            text.replace(opened, opened, "\n" + lines, indent + unit.encode())
            text.replace(opened, closer, "\n", indent)
        elif self.style is Style.FIELDS:
            text.replace(opened, closer, f" {_joined(additions, ' ', one_line=True)} ")
        else:
            text.replace(opened, closer, _joined(additions, ", ", one_line=True))


def _lines(additions: list[Addition], comma: str, last_comma: str, is_front: bool = False) -> str:
    lines: list[str] = []
    for (spell, _, notes), end in zip(additions, [comma] * (len(additions) - 1) + [last_comma], strict=True):
        own, gap = [notes.above + spell(False) + end + notes.after], [""] * notes.is_apart
        lines += own + gap if is_front else gap + own
    return "\n".join(lines)


def _joined(additions: list[Addition], separator: str, one_line: bool) -> str:
    return separator.join(addition.spell(one_line) for addition in additions)
