"""The text of a generated module: its definitions, spelt out for `fastproto._schema.stable`."""

from __future__ import annotations

from typing import Any

from fastproto._codegen.layout import HEADER, Layout, Module
from fastproto._codegen.source import INDENT, LINE_LENGTH, docstring, literal
from fastproto._schema.model.definitions import Enum, Field, Message
from fastproto._schema.pickling import to_json
from fastproto._schema.stable import FORMAT

_ROWS = ("_proto.Field(", "_proto.Value(")


def render_module(module: Module, layout: Layout) -> str:
    lines = [
        *HEADER,
        *docstring(module.summary, ""),
        "",
        "from fastproto._schema import stable as _proto",
        "",
        "_proto.define_module(",
        "    globals(),",
        f"    format={FORMAT},",
        f"    module={literal(module.name)},",
        *_dict("modules", {each.name: each.package for each in layout.listed_by(module)}),
        *([f"    index={literal(layout.index.name)},"] if layout.index else []),
        "    definitions={",
    ]
    for name, definition in module.definitions.items():
        lines += _value(f"{literal(name)}: lambda: ", definition._replace(package=""), 2 * INDENT)
    lines.append("    },")
    if module.files:
        # In single quotes, the JSON needs few escapes.
        rows = (to_json(file).replace("\\", "\\\\").replace("'", "\\'") for file in module.files)
        lines += ["    files=(", *(f"{2 * INDENT}'{row}\\n'" for row in rows), "    ),"]
    comments = layout.catalog.comments
    types = [name for name, definition in module.definitions.items() if isinstance(definition, (Message, Enum))]
    lines += _dict("comments", {name: comments[name] for name in types if name in comments})
    return "\n".join([*lines, ")", ""])


def _dict(keyword: str, entries: dict[str, str]) -> list[str]:
    lines = [f"{2 * INDENT}{literal(key)}: {literal(value)}," for key, value in entries.items()]
    return [f"{INDENT}{keyword}={{", *lines, f"{INDENT}}},"] if lines else []


def _parts(value: Any) -> tuple[str, list[tuple[str, Any]]]:
    """Return what opens a record or a tuple, and each item with its keyword."""
    if not hasattr(value, "_fields"):
        return "(", [("", item) for item in value]
    items = []
    for key, item in value._asdict().items():
        if key not in value._field_defaults or (isinstance(value, Field) and key == "type" and item):
            items.append(("", item))
        elif item != value._field_defaults[key]:
            items.append((f"{key}=", item))
    return f"_proto.{type(value).__name__}(", items


def _inline(value: Any) -> str:
    if not isinstance(value, tuple):
        return literal(value)
    opening, items = _parts(value)
    closing = ",)" if opening == "(" and len(items) == 1 else ")"
    return opening + ", ".join(keyword + _inline(item) for keyword, item in items) + closing


def _value(prefix: str, value: Any, indent: str) -> list[str]:
    line = f"{indent}{prefix}{_inline(value)},"
    # A field or a value always has a line to itself, so that a change to a schema gives a short diff.
    has_rows = any(line.count(row) > line.startswith(indent + row) for row in _ROWS)
    if not isinstance(value, tuple) or (len(line) <= LINE_LENGTH and not has_rows):
        return [line]
    opening, items = _parts(value)
    body = [line for keyword, item in items for line in _value(keyword, item, indent + INDENT)]
    return [f"{indent}{prefix}{opening}", *body, f"{indent}),"]
