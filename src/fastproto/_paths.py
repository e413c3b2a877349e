"""How a path to places in a message is written: `input[name="image"].dims[0]`. `config` follows it."""

from __future__ import annotations

import re
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from fastproto.schemas.google import protobuf

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_NAME = re.compile(r"\.?(?:(?P<field>\w+)|\[(?P<bracketed>[^\]\s\"']+)\])", re.ASCII)
_SUBSCRIPT = re.compile(rf"\[ *(?:(?P<field>\w+) *= *)?(?P<literal>{_STRING}|[^\]\s\"'=]+) *\]")
_OPERATOR = re.compile(r"(\s*)(\+?)=")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ESCAPES = {0x09: "\\t", 0x0A: "\\n", 0x0D: "\\r", 0x22: '\\"', 0x5C: "\\\\"}
_BYTE_ESCAPES = {code: f"\\{code:03o}" for code in range(256) if not 0x20 <= code < 0x7F} | _ESCAPES


class Form(Enum):
    FIELD = auto()  # `.name` or `.[pkg.extension]`
    PACKED = auto()  # `.[type.googleapis.com/pkg.T]`
    KEY = auto()  # `[3]` or `["k"]`
    MATCH = auto()  # `[name="conv1"]`
    EVERY = auto()  # `[*]`


class Step(NamedTuple):
    form: Form
    text: str  # as it was written
    name: str = ""  # of a field, an extension with its brackets, or a type URL
    literal: str = ""


class Path(NamedTuple):
    text: str
    steps: list[Step]

    def fault(self, step: str, reason: object) -> ValueError:
        return ValueError(f"bad path {self.text!r} at {step!r}: {reason}")


class Assignment(NamedTuple):
    path: Path
    value: str
    appends: bool


def _leading_path(text: str) -> Path:
    steps: list[Step] = []
    end = 0
    while True:
        if (not steps or text.startswith(".", end)) and (found := _NAME.match(text, end)):
            url = found["bracketed"] or ""
            form, name = (Form.PACKED, url) if "/" in url else (Form.FIELD, found[0].removeprefix("."))
            steps.append(Step(form, found[0].removeprefix("."), name))
        elif steps and (found := _SUBSCRIPT.match(text, end)):
            form = Form.MATCH if found["field"] else Form.EVERY if found["literal"] == "*" else Form.KEY
            steps.append(Step(form, found[0], found["field"] or "", found["literal"]))
        else:
            return Path(text[:end], steps)
        end = found.end()


def _bad_syntax(text: str, end: int) -> ValueError:
    return Path(text, []).fault(text[end:], 'expected .name, [index], ["key"], [name="value"] or [*]')


def parse(text: str) -> Path:
    """The empty path names the message itself."""
    if not isinstance(text, str):
        raise TypeError(f"a path is a str, not {type(text).__name__}")
    path = _leading_path(text)
    if path.text != text:
        raise _bad_syntax(text, len(path.text))
    return path


def parse_assignment(text: str) -> Assignment:
    """Split `path=value` or `path+=item`. Blanks are part of the value unless they also stand before the sign."""
    text = text.lstrip()
    path = _leading_path(text)
    operator = _OPERATOR.match(text, len(path.text))
    if not (operator and path.steps):
        if not operator and "=" in text[len(path.text) :]:
            raise _bad_syntax(text.rpartition("=")[0], len(path.text))
        raise ValueError("expected PATH=VALUE or PATH+=ITEM")
    value = text[operator.end() :]
    return Assignment(path, value.strip() if operator[1] else value, bool(operator[2]))


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def key_path(path: str, key: object) -> str:
    return f"{path}[{literal(key)}]"


def literal(value: Any, kind: str = "") -> str:
    """Spell a scalar as the text format does. Only its `kind` tells that a float has 32 bits."""
    if isinstance(value, IntEnum):
        values = value.__fastproto__.definition.values  # type: ignore[attr-defined]
        return str(next(each.name for each in values if each.number == value))  # `value.name` may be escaped.
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | bytes):
        return quoted(value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value)
    if kind == "float" and value:
        return repr(float(protobuf.FloatValue(value=value).to_text().removeprefix("value:")))
    return repr(value)


def readable(data: bytes) -> str | None:
    """Return the text that `data` is, or None if it is not UTF-8 or has control characters."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def quoted(data: bytes) -> str:
    text = readable(data)
    return '"' + (data.decode("latin-1").translate(_BYTE_ESCAPES) if text is None else text.translate(_ESCAPES)) + '"'
