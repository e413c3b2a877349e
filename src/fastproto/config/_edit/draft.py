"""The content of a file on its way to being changed."""

from __future__ import annotations

from itertools import islice
from typing import Any

from fastproto import _encoding, _paths
from fastproto._codec import Message
from fastproto._errors import DecodeError, EncodeError
from fastproto.config import _documents, _places
from fastproto.config._diff import changes
from fastproto.config._edit.changes import Pins, Rewriter
from fastproto.config._edit.layout import Text
from fastproto.config._edit.syntaxes import JsonSyntax, Syntax, TextSyntax
from fastproto.config._fields import Scope, type_name
from fastproto.config._places import FieldPlace, ItemPlace, Place

_MOST_PASSES = 8  # A further pass changes an item that has moved, and the aliases of a YAML anchor that has changed.


class Draft:
    """`data` is the content of a file, and `message` what it means. Both change together, or not at all."""

    def __init__(self, data: bytes, format: str, scope: Scope) -> None:
        self.data = data
        self.message: Any = _documents.parse(data, format, scope)
        self._format = format
        self._scope = scope

    def assign(self, assignment: str) -> None:
        """Apply `path=value`, and write the value even if it is a zero that was absent."""
        new = self.message.clone()
        self.change_to(new, _pins(_places.assign(new, assignment, self._scope), True))

    def delete(self, path: str) -> None:
        """Remove what `path` names, even if it is a zero."""
        new = self.message.clone()
        places = _places.delete(new, _paths.parse(path), self._scope)
        self.change_to(new, _pins(places, False))

    def change_to(self, new: Message, pins: Pins | None = None) -> None:
        if self._format in _documents.BINARY_FORMATS:
            if new != self.message:
                self.data, self.message = _documents.render(new, self._format, self._scope), new
            return
        before = data = _encoding.to_utf8(self.data)
        message = self.message
        if message != new:
            data, message = self._reach(data, message, new, {})
        if pins:  # They come last, when the messages around them have their text.
            data, message = self._reach(data, message, new, pins)
        if data != before:
            self.data = (
                data
                if before == self.data
                else _encoding.encode_like(data.decode("utf-8", "surrogateescape"), self.data)
            )
        self.message = message

    def _reach(self, data: bytes, old: Message, new: Message, pins: Pins) -> tuple[bytes, Message]:
        """Return text that means `new`, and its message, where an `Any` may have its bytes in another order."""
        for _ in range(_MOST_PASSES):
            data = self._rewritten(data, old, new, pins)
            try:
                old = _documents.parse(data, self._format, self._scope)
            except DecodeError as error:
                raise EncodeError(f"the change would leave a file that does not parse ({error})") from None
            left = [path for path, *_ in islice(changes(old, new, schema=self._scope.schema), 1)]
            if not left:
                return data, old
        raise EncodeError(f"{self._format} cannot hold this change", path=_paths.join(type_name(new), left[0]))

    def _rewritten(self, data: bytes, old: Message, new: Message, pins: Pins) -> bytes:
        text = Text(data)
        syntax = self._syntax(text)
        if not Rewriter(syntax, self._scope).rewrite(old, new, pins) and not pins:
            root = syntax.root()
            box = syntax.open(root) if root.value < 0 else None
            start, end = (box.members[0].start, box.members[-1].end) if box and box.members else (root.value, root.end)
            whole = _documents.render(new, self._format, self._scope).decode()
            text.replace(end if start < 0 else start, end, whole if start < 0 else whole.removesuffix("\n"))
        return text.result()

    def _syntax(self, text: Text) -> Syntax:
        if self._format == "yaml":
            from fastproto.config._edit.yaml_syntax import YamlSyntax

            return YamlSyntax(text, self._scope)
        return (TextSyntax if self._format == "text" else JsonSyntax)(text, self._scope)


def _pins(places: list[Place], leaf: bool) -> Pins:
    pins: Pins = {}
    for place in (place for place in places if isinstance(place, FieldPlace)):
        lineage = [each for each in place.lineage() if isinstance(each, FieldPlace | ItemPlace)]
        branch = pins
        for each in lineage[:-1]:
            branch = branch.setdefault(each.key if isinstance(each, ItemPlace) else each.field.name, {})
        branch[place.field.name] = leaf
    return pins
