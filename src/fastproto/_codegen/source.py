"""Python source text that is the same on every run and on every version of Python."""

from __future__ import annotations

from collections.abc import Sequence

LINE_LENGTH = 120
INDENT = "    "
_UNSEEN = "\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def literal(value: object) -> str:
    if isinstance(value, bytes):
        return 'b"' + "".join(f"\\x{byte:02x}" for byte in value) + '"'
    if isinstance(value, str):
        return '"' + "".join(_ESCAPES.get(character) or _printable(character) for character in value) + '"'
    return repr(value)


def _printable(character: str) -> str:
    """Escape control characters, surrogates, and what breaks or reorders a line."""
    is_plain = " " <= character <= "~" or ("\xa0" <= character < "\ud800" and character not in _UNSEEN)
    return character if is_plain else character.encode("unicode_escape").decode()


def docstring(text: str, indent: str) -> list[str]:
    """Return the lines of a docstring, or none for no text."""
    if not text:
        return []
    escaped = "".join(c if c == "\n" else "\\\\" if c == "\\" else _printable(c) for c in text.expandtabs(4))
    first, *rest = escaped.replace('"""', '\\"\\"\\"').split("\n")
    if not rest and not first.endswith('"'):
        return [f'{indent}"""{first}"""']
    return [f'{indent}"""{first}', *(indent + line if line else "" for line in rest), f'{indent}"""']


def bracketed(opening: str, items: Sequence[str], closing: str, indent: str) -> list[str]:
    """Return comma-separated items on one line if they fit, or else one to a line."""
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    if len(line) <= LINE_LENGTH:
        return [line]
    return [indent + opening, *(f"{indent}{INDENT}{item}," for item in items), indent + closing]
