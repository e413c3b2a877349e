"""Where two messages differ, by path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import fastproto
from fastproto._codec import DEFAULT_MAX_DEPTH, MAX_DEPTH_CEILING, FieldInfo, Message, split_fields, unknown_bytes
from fastproto._errors import DecodeError
from fastproto._paths import join, key_path, readable
from fastproto.config._align import align, identity
from fastproto.config._fields import ANY, Scope, label, names_of, type_name

RawField: TypeAlias = tuple[int, int, int | bytes]  # number, wire type, value
Difference: TypeAlias = tuple[str, Any, Any, str]  # path, old, new, and their kind, which is "raw" for a RawField


class Change(NamedTuple):
    """One difference that `diff` found.

    Attributes:
        path: The place, as `get` takes it. An index counts in the new list, unless the item is gone.
        old: The value before, or `None` if it was absent.
        new: The value after, or `None` if it is absent.

    >>> Change("versions.producer", 1, 2).new
    2
    """

    path: str
    old: Any
    new: Any


Change.__module__ = "fastproto.config"


def changes(
    old: Message | bytes | None,
    new: Message | bytes | None,
    *,
    schema: Any = None,
    max_depth: int = DEFAULT_MAX_DEPTH,
) -> Iterator[Difference]:
    """Compare two messages, or two payloads of no known type. None is a side that has no message."""
    if isinstance(old, Message) or isinstance(new, Message):
        top: Any = type(new if old is None else old)
        return _descend(("", old, new, "message"), Scope(top, schema, max_depth=max_depth))
    before, after = (None if data is None else (0, fastproto.WireType.LENGTH_DELIMITED, data) for data in (old, new))
    if old is not None and new is not None:
        with suppress(DecodeError):
            return _raw_messages("", split_fields(old, max_depth), split_fields(new, max_depth), 0)
    return iter([] if old == new else [("", before, after, "raw")])


def unpacked(old: Any, new: Any, scope: Scope) -> tuple[Message, Message] | None:
    """Return the messages inside two `Any`s of one known type, or else None."""
    if type_name(old) == ANY and old.type_url == new.type_url and not (unknown_bytes(old) or unknown_bytes(new)):
        inner = scope.packed_type(old.type_url)
        with suppress(DecodeError):  # Not what it claims to be: its bytes can still be compared.
            if inner is not None:
                return inner.decode(old.value, max_depth=scope.max_depth), inner.decode(
                    new.value, max_depth=scope.max_depth
                )
    return None


def _descend(top: Difference, scope: Scope) -> Iterator[Difference]:
    """A stack of its own takes messages of any depth."""
    levels = [iter([top])]
    while levels:
        if (pair := next(levels[-1], None)) is None:
            levels.pop()
            continue
        path, old, new, _ = pair
        if identity(old) == identity(new):
            continue
        if isinstance(old, Message) and new is not None:
            old, new = unpacked(old, new, scope) or (old, new)
            levels.append(_messages(path, old, new, scope))
        else:
            yield pair


def _messages(path: str, old: Message, new: Message, scope: Scope) -> Iterator[Difference]:
    """Yield the pairs of values, one level down, that may differ."""
    fields: dict[int, FieldInfo] = {}
    olds: dict[int, Any] = {}
    news: dict[int, Any] = {}
    for message, values in (old, olds), (new, news):
        for info, value in scope.set_fields(message):
            fields[info.number], values[info.number] = info, value
    known = names_of(type(old))
    for number, info in sorted(fields.items()):
        inner, field = join(path, label(info)), known.get(label(info))
        before: Any = olds.get(number)
        after: Any = news.get(number)
        if field is not None and not field.has_presence:  # It is never absent: it has its default.
            before, after = field.read(old), field.read(new)
        if field is not None and field.map_key:
            for key in sorted(before.keys() | after.keys()):
                yield key_path(inner, key), before.get(key), after.get(key), field.kind
        elif info.repeated:
            yield from ((*pair, info.kind) for pair in _lists(inner, before or [], after or []))
        else:
            yield inner, before, after, info.kind
    old_unknown, new_unknown = (split_fields(unknown_bytes(each), MAX_DEPTH_CEILING) for each in (old, new))
    yield from _raw_messages(path, old_unknown, new_unknown, 0)


def _lists(path: str, old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[str, Any, Any]]:
    for i, j, is_same in align(old, new):
        if not is_same:
            yield f"{path}[{i if j is None else j}]", None if i is None else old[i], None if j is None else new[j]


def children(wire_type: int, value: int | bytes, depth: int) -> list[RawField] | None:
    """Return the fields of a raw value that seems to be a message. Readable text is taken for a string."""
    if isinstance(value, int) or depth >= DEFAULT_MAX_DEPTH:
        return None
    # A newline is also the tag of a string in field 1, which is how many messages start.
    if wire_type == fastproto.WireType.LENGTH_DELIMITED and not value.startswith(b"\n") and readable(value) is not None:
        return None
    try:
        return split_fields(value)
    except DecodeError:
        return None


def _raw_messages(path: str, old: list[RawField], new: list[RawField], depth: int) -> Iterator[Difference]:
    by_number: dict[int, tuple[list[RawField], list[RawField]]] = {}
    for side, fields in enumerate((old, new)):
        for field in fields:
            by_number.setdefault(field[0], ([], []))[side].append(field)
    for number, (olds, news) in sorted(by_number.items()):
        inner = join(path, str(number))
        if len(olds) > 1 or len(news) > 1:
            for place, before, after in _lists(inner, olds, news):
                yield from _raw_values(place, before, after, depth)
        elif olds != news:
            yield from _raw_values(inner, olds[0] if olds else None, news[0] if news else None, depth)


def _raw_values(path: str, old: RawField | None, new: RawField | None, depth: int) -> Iterator[Difference]:
    old_fields, new_fields = (field and children(field[1], field[2], depth) for field in (old, new))
    if old and new and old[1] == new[1] and old_fields is not None and new_fields is not None:
        yield from _raw_messages(path, old_fields, new_fields, depth + 1)
    else:
        yield path, old, new, "raw"
