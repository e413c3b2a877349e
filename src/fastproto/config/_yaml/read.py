"""YAML to the JSON that means the same, guided by the schema."""

from __future__ import annotations

import re
from json.encoder import encode_basestring_ascii as quoted

from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto.config._fields import Scope, has_value_named
from fastproto.config._yaml import shapes
from fastproto.config._yaml.shapes import Shape
from fastproto.config._yaml.tree import Node, compose

# The core schema of YAML 1.2.
NULLS = ("null", "Null", "NULL", "~")
_BOOLS = {spell(word): word for word in ("true", "false") for spell in (str.lower, str.title, str.upper)}
_NOT_FINITE = {
    f"{sign}.{word}": f'"{sign.strip("+")}Infinity"' for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")
}
_NOT_FINITE |= dict.fromkeys((".nan", ".NaN", ".NAN"), '"NaN"')
_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?")
_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]{1,64}|0o[0-7]{1,64}")


def parse(text: str, scope: Scope) -> tuple[Message, bytes]:
    """Return the message, and the JSON that it was parsed from."""
    root = compose(text)
    if root is None:
        return scope.top(), b"{}"
    lines = _Lines(scope)
    lines.value(root, shapes.of_message(scope.top))
    data = "\n".join(lines.tokens).encode()
    try:
        return scope.parse(scope.top, data, is_json=True), data
    except DecodeError as error:
        node = lines.nodes[(error.line or 1) - 1]
        error.line, error.column = node.line, node.column
        raise


def key_text(text: str, kind: str | None) -> str:
    """Return a key as JSON spells it. `kind` is that of a map's keys."""
    return text if kind in (None, "string") else _BOOLS.get(text) or _number(text) or text


def _number(text: str) -> str | None:
    if found := _DECIMAL.fullmatch(text):
        sign, whole, fraction, exponent = found.groups("")
        return f"{sign.strip('+')}{whole.lstrip('0') or '0'}{fraction and '.'}{fraction}{exponent}"
    return str(int(text, 0)) if _OTHER_BASE.fullmatch(text) else None


def _scalar(node: Node, text: str, shape: Shape) -> str:
    if not node.is_plain:
        return quoted(text)
    if text in NULLS and not (shape.kind == "enum" and has_value_named(shape.type, text)):
        return "null"
    if shape.kind in shapes.TEXT_KINDS:
        return quoted(text)
    if text in _NOT_FINITE and not shape.kind:
        raise node.fault(f"a Value cannot hold {text}, since JSON has no such number")
    return _BOOLS.get(text) or _NOT_FINITE.get(text) or _number(text) or quoted(text)


def _members(node: Node) -> dict[str | None, tuple[Node, Node]]:
    """Return a mapping's keys and values, with those that it takes from others by the merge key `<<`."""
    members: dict[str | None, tuple[Node, Node]] = {}
    inherited: list[Node] = []
    for key, value in zip(node.keys or (), node.items or (), strict=True):
        if key.is_merge_key():
            inherited = [value] if value.keys is not None or value.items is None else value.items
        else:
            members[key.text] = key, value
    for other in inherited:
        if (other.target or other).keys is None:
            raise other.fault("the merge key << takes a mapping, or a list of them")
        for name, member in _members(other.target or other).items():
            members.setdefault(name, member)
    return members


class _Lines:
    """JSON with a key or a value on each line, so that the line of a fault tells its node."""

    def __init__(self, scope: Scope) -> None:
        self.tokens: list[str] = []
        self.nodes: list[Node] = []
        self._scope = scope

    def _add(self, token: str, node: Node) -> None:
        self.tokens.append(token)
        self.nodes.append(node)

    def value(self, node: Node, shape: Shape, key: Node | None = None) -> None:
        place, node = node, node.target or node
        if node.is_plain and not node.text:
            what = "the item" if key is None else repr(key.text)
            raise (key or place).fault(f'{what} has no value: write null to clear it, or "", [] or {{}}')
        if node.text is not None:
            self._add(_scalar(node, node.text, shape), place)
        elif node.keys is None:
            self._add("[", place)
            for item in node.items or ():
                self.value(item, shape)
                self.tokens[-1] += ","
            self.tokens[-1] = self.tokens[-1].removesuffix(",") + "]"
        else:
            self._add("{", place)
            members = _members(node)
            if "@type" in members:
                url = members["@type"][1]
                shape = shape.holding((url.target or url).text, self._scope)
            for key, item in members.values():
                name = key_text(key.text or "", shape.map_key)
                self._add(quoted(name) + ":", key)
                self.value(item, shape.under(name, self._scope), key)
                self.tokens[-1] += ","
            self.tokens[-1] = self.tokens[-1].removesuffix(",") + "}"
