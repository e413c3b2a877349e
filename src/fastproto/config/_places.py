"""The places in a message that a path leads to, and changes to them.

Finding places changes nothing. A child that is unset, or packed in an `Any`, is stood in for by a loose message, which
`commit` stores once every place has been found and every value checked.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fastproto import _paths
from fastproto._codec import Message, encode_partial
from fastproto._errors import DecodeError
from fastproto._paths import Form, Path, Step
from fastproto._suggest import did_you_mean
from fastproto.config import _values
from fastproto.config._fields import ANY, Field, Scope, names_of, type_name


class Place:
    """The top message. Subclasses are places in the value of their `parent`."""

    parent: Place
    field: Field  # that holds the value
    is_collection = False
    is_loose = False
    depth = 0

    def __init__(self, value: Any) -> None:
        self.value = value

    def _hang(self, parent: Place, field: Field) -> None:
        self.parent, self.field, self.depth = parent, field, parent.depth + 1

    def lineage(self) -> list[Place]:
        """Return the places from below the top message down to this one."""
        places, place = [], self
        while place.depth:
            places.append(place)
            place = place.parent
        return places[::-1]

    def message(self) -> Any:
        """Return the message here, for a step into it."""
        if self.is_collection:
            example = '["key"]' if self.field.map_key else "[0]"
            raise ValueError(f"{self.field.name} holds many values: pick one, as in {example}, or all with [*]")
        if self.depth and not self.field.holds_messages and not isinstance(self.value, Message):
            raise ValueError(f"{self.field.name} is of type {self.field.kind}, which has no fields")
        if self.value is None:
            self.value, self.is_loose = self.field.type(), True
        return self.value

    def checked(self, value: Any) -> Any:
        """Return `value` as this place would hold it, or raise what an assignment raises."""
        if isinstance(value, dict):
            return type(self.value).from_dict(value)
        if not isinstance(value, self.value.__fastproto__.value):
            raise TypeError(f"expected a {type_name(self.value)} or a dict, got {type(value).__name__}")
        return value

    def parse(self, text: str, scope: Scope) -> Any:
        return _values.parse_message(type(self.value), text, scope)

    def put(self, value: Any) -> None:
        self.value.clone_from(value)

    def remove(self) -> None:
        self.value.clear()


class FieldPlace(Place):
    def __init__(self, parent: Place, field: Field) -> None:
        super().__init__(field.read(parent.value))
        self._hang(parent, field)
        self.is_collection = field.is_collection

    def checked(self, value: Any) -> Any:
        return self.field.read(self.field.alone(value))

    def parse(self, text: str, scope: Scope) -> Any:
        return _values.parse_field(self.field, text, scope)

    def put(self, value: Any) -> None:
        self.field.write(self.parent.value, value)

    def remove(self) -> None:
        self.field.clear(self.parent.value)


class ItemPlace(Place):
    """An item of a list, by an index from 0, or an entry of a map. `matched` is the field that picked it, if any."""

    def __init__(self, parent: Place, key: Any, matched: str = "") -> None:
        super().__init__(parent.value[key] if parent.field.repeated else parent.value.get(key))
        self._hang(parent, parent.field)
        self.key = key
        self.matched = matched

    def checked(self, value: Any) -> Any:
        items = self.field.read(self.field.alone(self.field.collection_of(value, self.key)))
        return items[0 if self.field.repeated else self.key]

    def parse(self, text: str, scope: Scope) -> Any:
        return _values.parse_item(self.field, text, scope)

    def put(self, value: Any) -> None:
        self.parent.value[self.key] = value

    def remove(self) -> None:
        del self.parent.value[self.key]


class PackedPlace(Place):
    """The message inside an `Any`."""

    is_loose = True

    def __init__(self, parent: Place, cls: type[Message], url: str, scope: Scope) -> None:
        super().__init__(cls.decode(parent.value.value, max_depth=scope.max_depth))
        self._hang(parent, names_of(type(parent.value))["value"])
        self._url = parent.value.type_url or url

    def put(self, value: Any) -> None:
        self.parent.value.value = encode_partial(value, True)
        self.parent.value.type_url = self._url

    def remove(self) -> None:
        self.parent.value.clear()


def find(message: Message, path: Path, scope: Scope, *, creating: bool = False) -> list[Place]:
    """Return the places that `path` names, in order. `creating` allows keys that a map lacks."""
    places = [Place(message)]
    for step in path.steps:
        try:
            if step.form is Form.FIELD:
                places = [_field(place, step.name, scope) for place in places]
            elif step.form is Form.PACKED:
                places = [_packed(place, step.name, scope) for place in places]
            else:
                places = [item for place in places for item in _items(place, step, scope, creating)]
        except ValueError as error:
            raise path.fault(step.text, error) from None
    return places


def _field(place: Place, name: str, scope: Scope) -> Place:
    message = place.message()
    if type_name(message) == ANY:
        inner = scope.packed_type(message.type_url)
        is_own = name in names_of(type(message))
        if inner is not None and (not is_own or name in names_of(inner)):
            return _field(PackedPlace(place, inner, message.type_url, scope), name, scope)
        if not is_own and message.type_url:
            raise _unknown_type(message.type_url)
        if not is_own:
            raise ValueError("the Any is empty: name a type first, as in .[type.googleapis.com/package.Message]")
    return FieldPlace(place, scope.field(type(message), name))


def _packed(place: Place, url: str, scope: Scope) -> Place:
    message = place.message()
    if type_name(message) != ANY:
        raise ValueError(f"{type_name(message)} is not an Any")
    if message.type_url and message.type_url.rpartition("/")[2] != url.rpartition("/")[2]:
        raise ValueError(f"the Any holds {message.type_url!r}")
    inner = scope.packed_type(url)
    if inner is None:
        raise _unknown_type(url, did_you_mean(url.rpartition("/")[2], scope.top.__fastproto__.latest_schema))
    return PackedPlace(place, inner, url, scope)


def _unknown_type(url: str, hint: str = "") -> ValueError:
    return ValueError(f"the type {url!r} is not in this message's schema{hint or '; pass its own as schema='}")


def _items(place: Place, step: Step, scope: Scope, creating: bool) -> Iterator[Place]:
    if not place.is_collection:
        raise ValueError("only a list or a map has items")
    field, items = place.field, place.value
    if step.form is Form.KEY:
        yield ItemPlace(place, _index(place, step.literal) if field.repeated else _key(place, step, scope, creating))
        return
    keys = range(len(items)) if field.repeated else sorted(items)
    if step.form is Form.EVERY:
        yield from (ItemPlace(place, key) for key in keys)
        return
    if not field.holds_messages:
        raise ValueError(f"the items are of type {field.kind}, which has no fields")
    by = scope.field(field.type, step.name)
    if by.is_collection or by.holds_messages:
        raise ValueError(f"an item is picked by a single scalar, which {by.name} is not")
    wanted = _values.parse_field(by, step.literal, scope)
    found = [key for key in keys if by.read(items[key]) == wanted]
    if len(found) != 1:
        known = (by.read(items[key]) for key in keys)
        hint = did_you_mean(wanted, known) if isinstance(wanted, str) and not found else ""
        raise ValueError(f"{len(found) or 'no'} items of {field.name} have that {by.name}{hint}")
    yield ItemPlace(place, found[0], by.name)


def _index(place: Place, literal: str) -> int:
    count = len(place.value)
    if not re.fullmatch(r"-?[0-9]+", literal):
        raise ValueError(f'{place.field.name} is a list: pick an item by [index], [name="value"] or [*]')
    if not -count <= int(literal) < count:
        raise ValueError(f"{place.field.name} has {count} item{'' if count == 1 else 's'}")
    return int(literal) % count


def _key(place: Place, step: Step, scope: Scope, creating: bool) -> Any:
    key = _values.parse_key(place.field, step.literal, scope)
    if not creating and key not in place.value:
        hint = did_you_mean(key, place.value) if isinstance(key, str) else ""
        raise ValueError(f"{place.field.name} has no such key{hint}")
    return key


def _commit(changed: Iterable[Place]) -> None:
    """Store the loose messages around changed places, from the inside out."""
    around = {outer: None for place in changed for outer in place.lineage()[:-1] if outer.is_loose}
    for place in sorted(around, key=lambda place: -place.depth):
        place.put(place.value)


def _write(places: list[Place], values: list[Any]) -> None:
    for place, value in zip(places, values, strict=True):
        place.put(value)
    _commit(places)


def set_value(message: Message, path: Path, value: Any, scope: Scope) -> list[Place]:
    if value is None:
        return delete(message, path, scope)
    places = find(message, path, scope, creating=True)
    values: list[Any] = []
    for place in places:  # Each gets a message of its own, and an iterator is read once.
        values.append(place.checked(copy.deepcopy(values[0]) if values else value))
    _write(places, values)
    return places


def delete(message: Message, path: Path, scope: Scope) -> list[Place]:
    places = [place for place in find(message, path, scope) if not any(map(_is_made_up, place.lineage()))]
    for place in reversed(places):  # Later items go first, so that the indices hold.
        place.remove()
    _commit(places)
    return places


def _is_made_up(place: Place) -> bool:
    return not place.parent.value.type_url if isinstance(place, PackedPlace) else place.is_loose


def assign(message: Message, text: str, scope: Scope) -> list[Place]:
    """Apply one `path=value` or `path+=item`."""
    if not isinstance(text, str):
        raise TypeError(f'an override is a str such as "path=value", not {type(text).__name__}')
    try:
        path, literal, appends = _paths.parse_assignment(text)
        places = find(message, path, scope, creating=True)
        if appends and not all(place.is_collection for place in places):
            raise ValueError(f"+= adds to a list or a map, which {path.text} is not")
        values = [place.parse(literal, scope) for place in places]
    except DecodeError as error:
        raise DecodeError(f"override {text!r}: {error}") from None
    except ValueError as error:
        raise ValueError(f"override {text!r}: {error}") from None
    if any(value is None for value in values):
        return []
    if appends:
        for place, value in zip(places, values, strict=True):
            (place.value.extend if place.field.repeated else place.value.update)(value)
        _commit(places)
    else:
        _write(places, values)
    return places
