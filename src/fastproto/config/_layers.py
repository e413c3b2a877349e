"""One message laid over another: whatever the layer names wins.

A parsed layer has lost the zeros that it named, so its source goes along: the text, the dict, or nothing for a message.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fastproto._codec import Message, set_fields, unknown_bytes
from fastproto._formats import outline
from fastproto.config._fields import ANY, OWN_JSON, Field, Scope, label, names_of, type_name
from fastproto.config._values import is_dropped

_NULL = object()  # The source of a field that the layer clears.


class Layer:
    """A message, which names the fields that it has set. Its parts become the target's, so it is used once."""

    source: Any = None

    def __init__(self, message: Message, scope: Scope) -> None:
        self.message = message
        self._scope = scope

    def lay_over(self, target: Message, appends: bool) -> None:
        if type_name(target) != ANY:
            waiting = [(target, self.message, self.source)]
            while waiting:
                waiting += self._merge(*waiting.pop(), appends)
        elif set_fields(self.message):
            target.clone_from(self.message)

    def _named(self, message: Message, source: Any) -> dict[Field, Any]:
        """Map each field that `source` names to its own source."""
        return {self._scope.field(type(message), label(info)): None for info, _ in self._scope.set_fields(message)}

    def _merge(self, target: Message, message: Message, source: Any, appends: bool) -> Iterator[tuple[Any, Any, Any]]:
        """Merge one level, and yield the same three for each child that both have."""
        for field, inner in self._named(message, source).items():
            value = field.read(message)
            if inner is _NULL:
                field.clear(target)
            elif not field.is_collection:
                old = field.read(target) if field.holds_messages else None
                if old is None or type_name(old) == ANY:
                    field.write(target, value)
                else:
                    yield old, value, inner
            elif field.map_key and (value or appends or isinstance(inner, list)):
                entries = field.read(target)
                entries.update(value)
                for key in inner if isinstance(inner, list) else ():
                    entries.pop(key, None)
            elif appends:
                field.read(target).extend(value)
            else:
                field.write(target, value)
        if source is None and (unknown := unknown_bytes(message)):
            target.merge(unknown)


class TextLayer(Layer):
    """The text format or JSON, in UTF-8. The source of a message is the offset of its bracket."""

    def __init__(self, message: Message, scope: Scope, data: bytes, is_json: bool) -> None:
        super().__init__(message, scope)
        self._data = data
        self._is_json = is_json
        self.source = outline(data, -1, True)[0][2] if is_json else -1

    def _named(self, message: Message, source: Any) -> dict[Field, Any]:
        cls, data, scope = type(message), self._data, self._scope
        if self._is_json and type_name(cls) in OWN_JSON:  # "1.5s" names both the seconds and the nanos.
            return {field: source for field in names_of(cls).values() if not field.is_absent(message)}
        names = names_of(cls, "json" if self._is_json else "text")
        extensions: dict[str, Field | None] = {}
        named: dict[Field, Any] = {}
        for name, _, value, end in outline(data, source, self._is_json):
            field = names.get(name)
            if field is None:
                found = scope.find(cls, name) if name.startswith("[") else None
                if found is None or (field := extensions.setdefault(found.name, found)) is None:
                    continue
            # In a Value, null is a value, and so it is set.
            if (
                self._is_json
                and data.startswith(b"null", value)
                and (field.is_absent(message) or not field.has_presence)
            ):
                named[field] = _NULL
            elif field.kind != "enum" or not is_dropped(field, message, data[value:end].decode().strip('"'), scope):
                named[field] = value
        return named


class DictLayer(Layer):
    """A dict as `from_dict` takes it, in which None clears a field or removes a map's entry."""

    def __init__(self, values: Mapping[str, Any], scope: Scope) -> None:
        self._scope = scope
        kept, self.source = self._sifted(scope.top, values, scope.max_depth)
        self.message = scope.top.from_dict(kept).clone()  # It must not share the caller's messages.

    def _sifted(self, cls: type[Message], values: Mapping[str, Any], depth: int) -> tuple[Any, dict[Field, Any]]:
        """Return `values` without None, and what they name. The source of a map is its keys to remove, if any."""
        if depth < 0:
            raise ValueError(f"the layer contains itself or is nested deeper than {self._scope.max_depth} levels")
        kept, named = {}, {}
        for name, value in values.items():
            if not isinstance(name, str):
                raise TypeError(f"{type_name(cls)}: a field's name is a str, not {type(name).__name__}")
            if self._scope.ignore_unknown and self._scope.find(cls, name, "python") is None:
                continue
            field = self._scope.field(cls, name, "python")
            source: Any = _NULL if value is None else None
            if isinstance(value, Mapping) and field.map_key:
                source = [key for key in value if value[key] is None] or None
                value = {key: self._item(field, item, depth) for key, item in value.items() if item is not None}
            elif isinstance(value, list | tuple) and field.holds_messages and field.repeated:
                value = [self._item(field, item, depth) for item in value]
            elif isinstance(value, Mapping) and field.holds_messages and not field.repeated:
                value, source = self._sifted(field.type, value, depth - 1)
            named[field] = source
            if value is not None:
                kept[name] = value
        return kept, named

    def _item(self, field: Field, item: Any, depth: int) -> Any:
        is_dict = field.holds_messages and isinstance(item, Mapping)
        return self._sifted(field.type, item, depth - 1)[0] if is_dict else item

    def _named(self, message: Message, source: Any) -> dict[Field, Any]:
        if source is None:
            return super()._named(message, None)
        # Of two members of a oneof, only the last is set.
        return {field: inner for field, inner in source.items() if inner is _NULL or not field.is_absent(message)}
