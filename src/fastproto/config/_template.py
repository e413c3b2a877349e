"""Deterministic wire bytes, cut into the program of a `_fill.Template` with holes at some places."""

from __future__ import annotations

from collections.abc import Container, Iterable
from itertools import zip_longest
from typing import Any, TypeAlias

from fastproto import WireType
from fastproto._codec import MAX_DEPTH_CEILING, encode_packed, encode_partial, encode_varint, unknown_bytes
from fastproto.config._fields import ANY, type_name
from fastproto.config._fill import Action, Template, Values, cut, wire_type_of
from fastproto.config._places import ItemPlace, PackedPlace, Place

Record: TypeAlias = tuple[int, bytes, bytes]  # What `cut` gives: a field's number, its bare value, and all its bytes.

_ENTRY_VALUE = 2
_LENGTH, _GROUP = WireType.LENGTH_DELIMITED, WireType.START_GROUP


class Branch:
    """A place on the way to holes, with the next ones by field number, index or key; or a hole, with none."""

    def __init__(self, place: Any) -> None:
        self.place = place
        self.below: dict[Any, Branch] = {}
        self.is_hole = False
        self.oneofs: dict[str, int] = {}  # Of a message: the member that is set, by oneof.
        self.changed: set[str] = set()  # Of a list: the fields that are set in its items, and "" for a whole item.


def tree_of(holes: Iterable[Place], unset: Container[Place] = ()) -> Branch | None:
    """Gather places, in the order of their axes. Return None unless they are the same in every row, and apart.

    To unset a place picks no member of a oneof, but it may move other items.
    """
    root = Branch(None)
    for hole in holes:
        if not hole.depth or type_name(hole.field.owner) == ANY or (hole in unset and isinstance(hole, ItemPlace)):
            return None
        branch, lineage = root, hole.lineage()
        for step, deeper in zip_longest(lineage, lineage[1:]):
            field = step.field
            if branch.is_hole or wire_type(step) is None:
                return None
            if isinstance(step, ItemPlace):
                if step.matched and branch.changed & {"", step.matched}:
                    return None
                branch.changed.add("" if deeper is None else deeper.field.name)
            elif (
                field.oneof
                and hole not in unset
                and branch.oneofs.setdefault(field.oneof, field.number) != field.number
            ):
                return None
            branch = branch.below.setdefault(step.key if isinstance(step, ItemPlace) else field.number, Branch(step))
            branch.place = step  # Each axis unpacks an `Any` anew, and the last sees all the changes in it.
        if branch.is_hole or branch.below:
            return None
        branch.is_hole = True
    return root


def wire_type(place: Place) -> Any:
    """Return that of one value, or None for what is not written by its own number in its message's table."""
    return wire_type_of(place.field.owner, place.field.number)


def bare_value(place: Place, value: Any) -> bytes:
    """Return what fills the hole at `place`: all the bytes of a list or a map, or else a value with no tag."""
    field = place.field
    holder = field.alone(field.collection_of(value, place.key) if isinstance(place, ItemPlace) else value)
    if field.holds_messages:
        held = field.read(holder)
        for message in held.values() if field.map_key else held if field.repeated else [held]:
            message.encode()  # It may lack a required field.
    data = encode_partial(holder, True)
    if place.is_collection:
        return data
    if not data:  # A zero with no presence.
        return b"" if wire_type(place) == _LENGTH else b"\0"
    body = cut(data)[0][1]
    return cut(body)[1][1] if field.map_key else body


def build(data: bytes, root: Branch, holes: dict[Place, Values]) -> Template:
    program = _Program(holes)
    program.message(data, root)
    program.add(Action.COPY)
    return Template(tuple(program.instructions))


class _Program:
    def __init__(self, operands: dict[Place, Values]) -> None:
        self._operands = operands
        self.instructions: list[tuple[Action, bytes, Values | int]] = []
        self._waiting: list[bytes] = []

    def add(self, action: Action, tag: bytes = b"", operand: Values | int = 0, *, is_optional: bool = False) -> int:
        """The bytes that wait go with the instruction, unless it may leave its own out."""
        if is_optional and self._waiting:
            self.add(Action.COPY)
        self.instructions.append((action, b"".join([*self._waiting, tag]), operand))
        self._waiting = []
        return len(self.instructions) - 1

    def message(self, data: bytes, branch: Branch) -> None:
        """Known fields stand by number, and after them the unknown ones, whose numbers may be any."""
        unknown = b""
        if branch.below:
            cls = next(iter(branch.below.values())).place.field.owner
            unknown = unknown_bytes(cls.decode(data, max_depth=MAX_DEPTH_CEILING))
        by_number: dict[int, list[Record]] = {number: [] for number in branch.below}
        for record in cut(data[: len(data) - len(unknown)]):
            by_number.setdefault(record[0], []).append(record)
        for number, records in sorted(by_number.items()):
            inner = branch.below.get(number)
            if inner is None:
                self._waiting += (record[2] for record in records)
            elif not inner.place.is_collection:
                self._value(number, records[0][1] if records else b"", inner, not inner.place.field.has_presence)
            elif inner.is_hole:
                self.add(Action.FILL, b"", self._operands[inner.place])
            elif inner.place.field.packed:
                self._run(inner)
            else:
                self._items(records, inner)
        self._waiting.append(unknown)

    def _value(self, number: int, data: bytes, branch: Branch, omits_zero: bool = False) -> None:
        layout = wire_type(branch.place)
        tag = _tag(number, layout)
        if branch.is_hole:
            self.add(
                Action.FILL_UNLESS_ZERO if omits_zero else Action.FILL,
                tag,
                self._operands[branch.place],
                is_optional=omits_zero,
            )
        elif layout == _GROUP:
            self._waiting.append(tag)
            self.message(data, branch)
        else:
            is_packed = isinstance(branch.place, PackedPlace)
            opened = self.add(Action.OPEN, tag, is_optional=is_packed)
            self.message(data, branch)
            self.add(Action.CLOSE_OR_DROP if is_packed else Action.CLOSE, b"", opened)
        if layout == _GROUP:
            self._waiting.append(_tag(number, WireType.END_GROUP))

    def _run(self, branch: Branch) -> None:
        field, items = branch.place.field, branch.place.value
        opened, start = self.add(Action.OPEN, _tag(field.number, _LENGTH)), 0
        for index in [*sorted(branch.below), len(items)]:
            self._waiting.append(encode_packed(items[start:index], "int32" if field.kind == "enum" else field.kind))
            if index < len(items):
                self.add(Action.FILL, b"", self._operands[branch.below[index].place])
            start = index + 1
        self.add(Action.CLOSE, b"", opened)

    def _items(self, records: list[Record], branch: Branch) -> None:
        field = branch.place.field
        keys: Any = range(len(records)) if field.repeated else sorted(branch.place.value, key=_wire_order)
        for key, (number, body, whole) in zip(keys, records, strict=True):
            if key not in branch.below:
                self._waiting.append(whole)
            elif field.repeated:
                self._value(number, body, branch.below[key])
            else:
                opened = self.add(Action.OPEN, _tag(number, _LENGTH))
                entry_key, entry_value = cut(body)
                self._waiting.append(entry_key[2])
                self._value(_ENTRY_VALUE, entry_value[1], branch.below[key])
                self.add(Action.CLOSE, b"", opened)


def _tag(number: int, layout: int) -> bytes:
    return encode_varint(number << 3 | layout)


def _wire_order(key: Any) -> Any:
    return key.encode("utf-8", "surrogateescape") if isinstance(key, str) else key
