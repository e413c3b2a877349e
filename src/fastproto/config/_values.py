"""Values as people type them in a path or an override: the text format, where a string needs no quotes."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from fastproto import _formats, _paths
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto.config._fields import Field, Scope, has_value_named

_QUOTES = ("'", '"')
_NO_STRING = re.compile(r"-?\d+|true|false|True|False")


def parse_field(field: Field, text: str, scope: Scope) -> Any:
    """Return all of a field's value. One item stands for a list of one."""
    if field.kind in ("string", "bytes") and not field.map_key:
        inside = text.strip()
        if not (field.repeated and inside.startswith("[") and inside.endswith("]")):
            text = _in_quotes(text)
        elif (inside := inside[1:-1].strip()) and not any(quote in inside for quote in _QUOTES):
            text = f"[{', '.join(_in_quotes(word.strip()) for word in inside.split(','))}]"
    elif field.repeated and re.fullmatch(r"[^\[{<,#]+,.+", text):
        raise DecodeError(f"a list is written in brackets: [{text}]")
    return _parsed(field, _one_value(text), scope)


def parse_item(field: Field, text: str, scope: Scope) -> Any:
    """Return one item of a list, or one value of a map."""
    text = _one_value(_in_quotes(text) if field.kind in ("string", "bytes") else text)
    if text.lstrip().startswith("["):
        raise DecodeError("expected one item, not a list")
    items = _parsed(field, f"{{ value: {text} }}" if field.map_key else text, scope)
    return None if not items else items[0] if field.repeated else next(iter(items.values()))


def parse_message(cls: type[Message], text: str, scope: Scope) -> Any:
    """Return a message that is no field's value: the one inside an `Any`."""
    data = _one_value(text).strip().encode("utf-8", "surrogateescape")
    if not data.startswith((b"{", b"<")):
        raise DecodeError("expected a message in { }")
    end = _formats.outline(b"_" + data, -1, False)[0][3] - 1
    return _placeless(cls, data[1 : end - 1], scope)


def parse_key(field: Field, text: str, scope: Scope) -> Any:
    """Return a key of a map. It is spelled as the text format does, or as Python does in our errors."""
    if field.map_key == "string":
        if _NO_STRING.fullmatch(text):
            raise ValueError(f'the keys are strings, and entries have no positions: write ["{text}"] for that key')
        # Python's `\x85` and `\udc85` are characters; in the text format they are not UTF-8.
        if re.search(r"(?<!\\)(\\\\)*\\(x[89a]|udc)", text) and not re.search(r"\\x[c-f]", text):
            import ast

            with suppress(SyntaxError):
                return ast.literal_eval(text)
        text = _in_quotes(text)
    (key,) = _parsed(field, f"{{ key: {_one_value(text)} }}", scope)
    return key


def _in_quotes(text: str) -> str:
    return text if text.startswith(_QUOTES) else _paths.literal(text)


def _one_value(text: str) -> str:
    """Make sure that `text` cannot run on into what is put around it."""
    if not text.strip():
        raise DecodeError("the value is empty")
    try:
        members = _formats.outline(f"value: {text}".encode("utf-8", "surrogateescape"), -1, False)
    except DecodeError as error:
        raise DecodeError(error.reason) from None
    if len(members) != 1:
        raise DecodeError(f"expected one value, but {members[1][0]!r} follows it")
    return text + "\n"  # It may end in a comment.


def _placeless(cls: type[Message], text: str | bytes, scope: Scope) -> Any:
    try:
        return scope.parse(cls, text, is_json=False)
    except DecodeError as error:
        raise DecodeError(error.reason, path=error.path) from None  # Its line and column count our additions.


def _parsed(field: Field, text: str, scope: Scope) -> Any:
    """None stands for an enum value that `ignore_unknown` dropped."""
    holder = _placeless(field.owner, f"{field.text_name}: {text}", scope)
    return None if is_dropped(field, holder, text.strip(), scope) else field.read(holder)


def is_dropped(field: Field, holder: Any, text: str, scope: Scope) -> bool:
    """Tell whether `text` was an unknown enum value. In a field without presence, that reads as zero."""
    if not scope.ignore_unknown or field.kind != "enum" or field.is_collection:
        return False
    if field.has_presence:
        return field.is_absent(holder)
    return text.isidentifier() and not has_value_named(field.type, text)
