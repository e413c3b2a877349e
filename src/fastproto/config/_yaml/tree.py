"""A YAML document as a tree of source text and places. No tag makes an object, and no alias is expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import Reader, ReaderError

from fastproto._errors import DecodeError
from fastproto._formats._source import place

MOST_REPEATED = 1_000_000  # values that aliases may add
CHARACTERS_PER_VALUE = 100  # A long scalar counts as several.
DEEPEST = 200

_CORE = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_CORE + name for name in ("str", "binary", "int", "float", "bool", "null", "map", "seq"))}
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:\s+|#[^\r\n]*)*){0,2}")
# What stays a tab: those that indent content or open a block scalar's text, and an escaped one. Group 1 is any other.
_TABS = re.compile(r"(?:\A|(?<=[\r\n]))[ \t]+(?=[^\s#])|(?<!\S)[|>][-+\d]*(?: +#[^\r\n]*| *)[\r\n]\s*|\\\t|(\t)")


@dataclass(slots=True, eq=False)
class Node:
    """A scalar has `text`, a sequence `items`, a mapping `keys` too, and an alias a `target`.

    Offsets count characters. An anchor or a tag lies between `start` and `value`.
    """

    start: int
    value: int
    end: int
    line: int
    column: int
    text: str | None = None
    is_plain: bool = False
    is_block: bool = False
    items: list[Node] | None = None
    keys: list[Node] | None = None
    target: Node | None = None
    anchor: str | None = None
    size: int = 1  # in values, with aliases expanded
    height: int = 0

    def fault(self, reason: str) -> DecodeError:
        return DecodeError(reason, line=self.line, column=self.column)

    def is_merge_key(self) -> bool:
        return self.is_plain and self.text == "<<"

    def walk(self) -> Iterator[Node]:
        """Yield this node and those inside it, and follow no alias."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += (*(node.keys or ()), *(node.items or ()))


def compose(text: str) -> Node | None:
    """Return the one document of `text`, or None if it holds only comments."""
    composer = _Composer(text)
    root = None
    for event in composer.events:
        if isinstance(event, events.DocumentStartEvent):
            if root is not None:
                raise composer.start(event).fault("a second document starts here, and a config is one")
            root = composer.node(next(composer.events), 0)
    return None if root is None or (root.is_plain and not root.text) else root


class _TabReader(Reader):
    """YAML takes a tab between tokens, and `ruamel.yaml` does not. It finds its way by `peek`, which here shows such
    a tab as a space, and takes the text of scalars by `prefix`, which does not.
    """

    _shown = ""

    def peek(self, index: int = 0) -> str:
        if not self._shown:
            self._shown = _TABS.sub(lambda found: " " if found[1] else found[0], self.buffer)
        return self._shown[self.index + index]


def _events(text: str) -> Iterator[Any]:
    parser = YAML(typ="safe", pure=True)
    if "\t" in text:
        parser.Reader = _TabReader
    try:
        yield from parser.parse(text)
    except MarkedYAMLError as error:
        mark, context = error.problem_mark or error.context_mark, error.context_mark
        reason = " ".join(filter(None, [error.problem, error.context]))
        if "'\\t'" in reason:
            reason = "found a tab, where only spaces will do"
        elif "cannot start any token" in reason:
            reason = str(error.problem)
        elif (space := text.rfind(":\xa0", 0, mark.index)) >= 0:
            raise _fault_at(text, space + 1, "a colon needs a plain space after it, not U+00A0") from None
        elif context is not None and context.line != mark.line:
            reason += f" from line {context.line + 1}"
        raise DecodeError(f"invalid YAML: {reason}", line=mark.line + 1, column=mark.column + 1) from None
    except ReaderError as error:
        code = ord(text[error.position])
        what = (
            f"the byte 0x{code - 0xDC00:02X} is not UTF-8"
            if 0xDC80 <= code <= 0xDCFF
            else f"U+{code:04X} is not allowed"
        )
        raise _fault_at(text, error.position, what) from None
    except (AssertionError, OverflowError, ValueError) as error:  # `%YAML 1.3`, or an escape past U+10FFFF.
        raise DecodeError(f"invalid YAML: {error}") from None


def _fault_at(text: str, offset: int, reason: str) -> DecodeError:
    before = text[:offset].encode("utf-8", "surrogateescape")
    line, column = place(before, len(before))
    return DecodeError(f"invalid YAML: {reason}", line=line, column=column)


class _Composer:
    def __init__(self, text: str) -> None:
        self.events = _events(text)
        self._text = text
        self._anchors: dict[str, Node] = {}
        self._repeated = 0

    def start(self, event: Any) -> Node:
        mark = event.start_mark
        return Node(mark.index, mark.index, event.end_mark.index, mark.line + 1, mark.column + 1)

    def node(self, event: Any, depth: int) -> Node:
        node = self.start(event)
        if isinstance(event, events.AliasEvent):
            self._alias(node, event.anchor)
        if depth + node.height > DEEPEST:
            raise node.fault(f"YAML may be nested {DEEPEST} levels deep at most")
        if node.target is not None:
            return node
        if event.tag not in _TAGS:
            raise node.fault(f"the tag {event.tag!r} is not one of YAML's own for plain data")
        if event.anchor is not None or event.tag is not None:
            node.value = _PROPERTIES.match(self._text, node.start).end()  # type: ignore[union-attr]
        if isinstance(event, events.ScalarEvent):
            self._scalar(node, event)
        else:
            self._collection(node, event, depth)
        if event.anchor is not None:
            self._anchors[event.anchor], node.anchor = node, event.anchor
        return node

    def _alias(self, node: Node, name: str) -> None:
        node.target = self._anchors.get(name)
        if node.target is None:
            raise node.fault(f"the alias {'*' + name!r} has no anchor whose value ends before it")
        node.size, node.height = node.target.size, node.target.height
        self._repeated += node.size
        if self._repeated > MOST_REPEATED:
            raise node.fault(f"aliases may repeat {MOST_REPEATED:,} values at most")

    def _scalar(self, node: Node, event: Any) -> None:
        node.text = "".join(event.value.split()) if event.tag == _CORE + "binary" else str(event.value)
        node.is_plain = not event.style if event.tag is None else not event.tag.endswith(("!", ":str", ":binary"))
        node.size += len(node.text) // CHARACTERS_PER_VALUE
        if event.style in ("|", ">"):
            node.end = node.start + len(self._text[node.start : node.end].rstrip(" \r\n"))

    def _collection(self, node: Node, event: Any, depth: int) -> None:
        children = []
        while not isinstance(inner := next(self.events), events.CollectionEndEvent):
            children.append(self.node(inner, depth + 1))
        node.is_block = not event.flow_style
        has_brackets = not node.is_block and self._text[node.value] in "[{"  # A pair in a flow list may have none.
        node.end = inner.end_mark.index if has_brackets else children[-1].end
        node.size += sum(child.size for child in children)
        node.height = 1 + max((child.height for child in children), default=0)
        node.items = children
        if isinstance(event, events.MappingStartEvent):
            node.keys, node.items = children[::2], children[1::2]
            seen: dict[str, Node] = {}
            for key in node.keys:
                key.text = (key.target or key).text
                if key.text is None:
                    raise key.fault("a key must be a scalar")
                if (first := seen.setdefault(key.text, key)) is not key:
                    raise key.fault(f"the key {key.text!r} is given twice, first on line {first.line}")
