"""A MkDocs hook: replace each `::: module` line with that module's public names and their docstrings.

It imports the package instead of reading its source, because the compiled classes' docstrings exist only at run time.
"""

from __future__ import annotations

import enum
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

DIRECTIVE = re.compile(r"^::: (\S+)$", re.MULTILINE)
SECTION = re.compile(r"^(\w+):\n((?:    .*\n?)+)", re.MULTILINE)
EXAMPLE = re.compile(r"^( *>>> .*(?:\n.+)*)", re.MULTILINE)


def prose(value: object) -> str:
    """Return a docstring as Markdown: sections become lists and examples become code."""

    def as_list(section: re.Match[str]) -> str:
        items = re.sub(r"^    (\S+?):", r"- `\1`:", section[2], flags=re.MULTILINE)
        return f"{section[1]}:\n\n{items}"

    text = inspect.cleandoc(value.__doc__ or "")
    return EXAMPLE.sub(r"```pycon\n\1\n```", SECTION.sub(as_list, text))


def call(name: str, value: Any) -> str:
    """Return the name with its parameters, if it has any to show."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return name
    bare = [each.replace(annotation=each.empty) for each in parameters]
    bare = bare[1:] if bare and bare[0].name in ("self", "cls") else bare
    return f"{name}{inspect.Signature(bare)}"


def has_public_constructor(value: Any) -> bool:
    """A class that only fastproto makes has private parameters."""
    init = vars(value).get("__init__")
    return init is not None and not any(name[0] == "_" for name in inspect.signature(init).parameters)


def describe(name: str, value: Any) -> Iterator[str]:
    if not value.__doc__:
        raise ValueError(f"{name} is public and has no docstring")
    yield f"### {name}"
    if inspect.isroutine(value) or has_public_constructor(value):
        yield f"`{call(name, value)}`"
    yield prose(value)
    if isinstance(value, enum.EnumMeta):
        yield ", ".join(f"`{key} = {member.value}`" for key, member in value.__members__.items())
    for member_name in vars(value) if isinstance(value, type) else ():
        member = getattr(value, member_name, None)
        if not member_name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            yield f"**`{call(f'{name}.{member_name}', member)}`**"
            yield prose(member)


def reference(directive: re.Match[str]) -> str:
    module = importlib.import_module(directive[1])
    parts = [f"## {module.__name__}", prose(module)]
    for name in module.__all__:
        parts += describe(name, getattr(module, name))
    return "\n\n".join(parts)


def on_page_markdown(markdown: str, **_: object) -> str:
    return DIRECTIVE.sub(reference, markdown)
