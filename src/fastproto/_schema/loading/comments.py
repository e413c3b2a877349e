"""The comments of a file, from its source info."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fastproto._schema.model.names import join

# The lists of named things in each kind of descriptor, by field number.
_MEMBERS = {
    "FileDescriptorProto": {4: "message_type", 5: "enum_type", 6: "service", 7: "extension"},
    "DescriptorProto": {2: "field", 3: "nested_type", 4: "enum_type", 6: "extension"},
    "EnumDescriptorProto": {2: "value"},
    "ServiceDescriptorProto": {2: "method"},
}


def read_comments(file: Any) -> Iterator[tuple[str, str]]:
    """Yield full names with their comments."""
    for location in file.source_code_info.location if file.source_code_info else ():
        parts = [_tidy(part) for part in (location.leading_comments, location.trailing_comments) if part]
        if any(parts) and (name := _name_at(file, list(location.path))):
            yield name, "\n\n".join(filter(None, parts))


def _name_at(file: Any, path: list[int]) -> str | None:
    proto, name = file, file.package
    for number, index in zip(path[::2], path[1::2], strict=False):
        members = getattr(proto, _MEMBERS.get(type(proto).__name__, {}).get(number, ""), ())
        if not 0 <= index < len(members):
            return None
        proto = members[index]
        name = join(name, proto.name)
    return name if path and len(path) % 2 == 0 else None


def _tidy(comment: str) -> str:
    text = comment.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    lines = [line.rstrip() for line in text.replace("\0", "").splitlines()]
    if lines[:1] == ["*"]:  # All that protoc leaves of the opening of a /** comment */.
        del lines[0]
    margin = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[margin:] for line in lines).strip("\n")
