"""What the schema expects at each node of a JSON or YAML document."""

from __future__ import annotations

from typing import Any, NamedTuple

from fastproto._codec import Message
from fastproto.config._fields import ANY, JSON_STRINGS, OWN_JSON, WRAPPERS, Field, Scope, names_of, type_name

TEXT_KINDS = ("string", "bytes", "enum")


class Shape(NamedTuple):
    """`kind` is "" where anything may stand: in a `Value`, or under a name that the schema lacks."""

    kind: str = ""
    type: Any = None
    map_key: str | None = None

    def holding(self, url: object, scope: Scope) -> Shape:
        """Return the shape of an `Any` whose "@type" is `url`; any other stays as it is."""
        if self.kind != "message" or self.map_key or type_name(self.type) != ANY or not isinstance(url, str):
            return self
        inner = scope.packed_type(url)
        return self if inner is None else Shape("packed" if type_name(inner) in OWN_JSON else "message", inner)

    def under(self, key: str, scope: Scope) -> Shape:
        """Return the shape of a member. The items of a list have the list's own."""
        if self.map_key:
            return Shape(self.kind, self.type)
        if self.kind == "packed" and key == "value":
            return of_message(self.type)
        field = scope.find(self.type, key, "json") if self.kind == "message" else None
        return Shape() if field is None else of_field(field)


def of_message(cls: type[Message]) -> Shape:
    name = type_name(cls)
    if name in WRAPPERS:
        return Shape(names_of(cls)["value"].kind)
    if name in JSON_STRINGS:
        return Shape("string")
    return Shape() if name in OWN_JSON and name != ANY else Shape("message", cls)


def of_field(field: Field) -> Shape:
    kind, cls, _ = of_message(field.type) if field.holds_messages else (field.kind, field.type, None)
    return Shape(kind, cls, field.map_key)
