"""Where two messages differ, by field path."""

from __future__ import annotations

import difflib
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

from fastproto._cli import raw
from fastproto._cli.catalog import Catalog
from fastproto._codec import FieldInfo, Message, encode_partial, set_fields, split_fields, unknown_bytes
from fastproto._errors import DecodeError
from fastproto._schema.reflection import fields as describe_fields

Keys: TypeAlias = Sequence[Hashable]

_WIDEST = 100
_LONGEST_ALIGNED = 20_000  # Alignment is quadratic at worst.


class Difference(NamedTuple):
    """`None` stands for a side on which the field is absent."""

    path: str
    old: str | None
    new: str | None


def label(field: FieldInfo) -> str:
    return field.name if field.attribute is not None else f"[{field.name}]"


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def key_path(path: str, key: object) -> str:
    return f"{path}[{_render(key)}]"


def _render(value: Any, kind: str = "") -> str:
    if isinstance(value, Message):
        return "{" + value.to_text(one_line=True, unknown_fields=True).strip() + "}"
    if isinstance(value, IntEnum):
        return value.name
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | bytes):
        return raw.quoted(value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value)
    if kind == "float":
        # The fewest digits that give the same 32 bits.
        for digits in range(1, 10):
            short = float(f"{value:.{digits}g}")
            if abs(short) <= 3.4028235e38 and struct.pack("<f", short) == struct.pack("<f", value):
                return repr(short)
    return repr(value)


def _difference(path: str, old: str | None, new: str | None) -> Difference:
    """Cut long values down to the place where they part."""
    start = 0
    if old is not None and new is not None and max(len(old), len(new)) > _WIDEST:
        common = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        start = common - _WIDEST // 4 if common > _WIDEST // 2 else 0

    def cut(text: str | None) -> str | None:
        end = start + _WIDEST
        return text and ("..." if start else "") + text[start:end] + ("..." if len(text) > end else "")

    return Difference(path, cut(old), cut(new))


def _identity(value: Any) -> Hashable:
    """Equal for equal content: a NaN equals itself, and 0.0 is not -0.0."""
    if isinstance(value, Message):
        return encode_partial(value, True)
    return struct.pack("<d", value) if isinstance(value, float) else value


def _aligned(keys: Sequence[tuple[Keys, Keys]], old: range, new: range) -> Iterator[tuple[int | None, int | None]]:
    """Pair up indices: first those with equal keys, then the rest by the next keys, and at last by position."""
    if not (keys and old and new):
        yield from zip_longest(old, new)
        return
    a, b = keys[0][0][old.start : old.stop], keys[0][1][new.start : new.stop]
    shorter = min(len(a), len(b))
    head = next((i for i in range(shorter) if a[i] != b[i]), shorter)
    tail = next((i for i in range(shorter - head) if a[-1 - i] != b[-1 - i]), shorter - head)
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    blocks = [(0, 0, head)]
    if max(len(a), len(b)) <= _LONGEST_ALIGNED:
        blocks += [
            (head + i, head + j, n) for i, j, n in difflib.SequenceMatcher(None, a, b).get_matching_blocks() if n
        ]
    old_done = new_done = 0
    for i, j, size in [*blocks, (len(old) - tail, len(new) - tail, tail)]:
        yield from _aligned(keys[1:], old[old_done:i], new[new_done:j])
        old_done, new_done = i + size, j + size
        yield from zip(old[i:old_done], new[j:new_done], strict=True)


def _lists(
    path: str, old: Sequence[Any], new: Sequence[Any], compare: Callable[[str, Any, Any], Iterator[Difference]]
) -> Iterator[Difference]:
    """Align the items, so that one insertion is one difference. An index is the new one, if there is one."""
    contents = [*map(_identity, old)], [*map(_identity, new)]
    keys: list[tuple[Keys, Keys]] = [contents]
    sample = (old or new)[0]
    if isinstance(sample, int | float) and len(old) == len(new):
        keys = []  # A vector, in which each position has its meaning.
    elif isinstance(sample, Message) and isinstance(getattr(sample, "name", None), str):
        keys.append(([item.name for item in old], [item.name for item in new]))
    for i, j in _aligned(keys, range(len(old)), range(len(new))):
        if i is None or j is None or contents[0][i] != contents[1][j]:
            before, after = None if i is None else old[i], None if j is None else new[j]
            yield from compare(f"{path}[{i if j is None else j}]", before, after)


class Comparer:
    def __init__(self, catalog: Catalog, max_depth: int) -> None:
        self._catalog = catalog
        self._max_depth = max_depth

    def items(self, old: Message | bytes | None, new: Message | bytes | None) -> Iterator[Difference]:
        """Compare two whole messages, or two payloads."""
        if isinstance(old, Message) or isinstance(new, Message):
            yield from self._values("", old, new, "message")
        elif old is None or new is None:
            before, after = (None if data is None else (0, raw.LENGTH, data) for data in (old, new))
            yield from _raw_values("", before, after, 0)
        elif old != new:
            try:
                fields = split_fields(old, self._max_depth), split_fields(new, self._max_depth)
            except DecodeError:
                yield _difference("", raw.quoted(old), raw.quoted(new))
            else:
                yield from _raw_messages("", *fields, 0)

    def _values(self, path: str, old: Any, new: Any, kind: str) -> Iterator[Difference]:
        if old is None or new is None:
            yield _difference(path, *(None if value is None else _render(value, kind) for value in (old, new)))
        elif _identity(old) != _identity(new):
            if isinstance(old, Message):
                yield from self._messages(path, *self._unpacked(old, new))
            else:
                yield _difference(path, _render(old, kind), _render(new, kind))

    def _unpacked(self, old: Any, new: Any) -> tuple[Message, Message]:
        if type(old) is self._catalog.any_type and old.type_url == new.type_url:
            name = old.type_url.rpartition("/")[2]
            try:
                inner = self._catalog.message(name) if name in self._catalog else None
                if inner is not None and not unknown_bytes(old) and not unknown_bytes(new):
                    return inner.decode(old.value), inner.decode(new.value)
            except ValueError:  # Not what it claims to be: its bytes can still be compared.
                pass
        return old, new

    def _messages(self, path: str, old: Message, new: Message) -> Iterator[Difference]:
        fields: dict[int, FieldInfo] = {}
        old_values: dict[int, Any] = {}
        new_values: dict[int, Any] = {}
        for message, values in (old, old_values), (new, new_values):
            for field, value in set_fields(message):
                fields[field.number], values[field.number] = field, value
        # A field without presence is never absent: it has its default.
        for each in describe_fields(old):
            if each.number in fields and not each.has_presence:
                old_values.setdefault(each.number, each.default)
                new_values.setdefault(each.number, each.default)
        for number, field in sorted(fields.items()):
            yield from self._field(join(path, label(field)), field, old_values.get(number), new_values.get(number))
        old_unknown, new_unknown = (split_fields(unknown_bytes(each), self._max_depth) for each in (old, new))
        yield from _raw_messages(path, old_unknown, new_unknown, 0)

    def _field(self, path: str, field: FieldInfo, old: Any, new: Any) -> Iterator[Difference]:
        if isinstance(old, dict) or isinstance(new, dict):
            old, new = old or {}, new or {}
            for key in sorted(old.keys() | new.keys()):
                yield from self._values(key_path(path, key), old.get(key), new.get(key), "")
        elif field.repeated:
            yield from _lists(path, old or [], new or [], partial(self._values, kind=field.kind))
        else:
            yield from self._values(path, old, new, field.kind)


def _raw_messages(path: str, old: list[raw.RawField], new: list[raw.RawField], depth: int) -> Iterator[Difference]:
    by_number: dict[int, tuple[list[raw.RawField], list[raw.RawField]]] = {}
    for side, fields in enumerate((old, new)):
        for field in fields:
            by_number.setdefault(field[0], ([], []))[side].append(field)
    for number, (olds, news) in sorted(by_number.items()):
        inner = join(path, str(number))
        if len(olds) > 1 or len(news) > 1:
            yield from _lists(inner, olds, news, partial(_raw_values, depth=depth))
        elif olds != news:
            yield from _raw_values(inner, olds[0] if olds else None, news[0] if news else None, depth)


def _raw_values(path: str, old: raw.RawField | None, new: raw.RawField | None, depth: int) -> Iterator[Difference]:
    old_fields, new_fields = (field and raw.children(field[1], field[2], depth) for field in (old, new))
    if old and new and old[1] == new[1] and old_fields is not None and new_fields is not None:
        yield from _raw_messages(path, old_fields, new_fields, depth + 1)
    else:
        yield _difference(path, *(field and _render_raw(field, depth) for field in (old, new)))


def _render_raw(field: raw.RawField, depth: int) -> str:
    _, wire_type, value = field
    fields = raw.children(wire_type, value, depth)
    if fields is None:
        return raw.scalar(wire_type, value, " ({})")
    return "{" + " ".join(f"{inner[0]}: {_render_raw(inner, depth + 1)}" for inner in fields[:_WIDEST]) + "}"
