"""From the differences of two messages to changes in the members of the first one's text."""

from __future__ import annotations

from typing import Any, TypeAlias

from fastproto._codec import Message, encode_partial
from fastproto.config._align import Step, align, identity, name_of
from fastproto.config._diff import unpacked
from fastproto.config._edit.layout import NO_NOTES, Box, Member
from fastproto.config._edit.syntaxes import Piece, Syntax
from fastproto.config._fields import ANY, LIST_VALUE, OWN_JSON, STRUCT, VALUE, Field, Scope, label, names_of, type_name
from fastproto.config._fill import cut

# Fields to write or to remove though the messages agree on them: a tree of names, indices and keys, with True
# (write) or False (remove) at its leaves.
Pins: TypeAlias = dict[Any, Any]
Slot: TypeAlias = tuple[Box, int]  # a member, by its index


class Rewriter:
    def __init__(self, syntax: Syntax, scope: Scope) -> None:
        self._syntax = syntax
        self._scope = scope
        self._is_json = syntax.spelling == "json"
        self._boxes: list[Box] = []
        self._item_depth = 0  # An item or an entry of a layer does not merge, so what it names makes no difference.

    def rewrite(self, old: Message, new: Message, pins: Pins) -> bool:
        """Return False if no part of the text can stay, as when the top message is an `Any` and gets another type."""
        is_done = self._inside(self._syntax.root(), old, new, pins)
        for box in reversed(self._boxes):  # What is added at the end of a block goes before what is added after it.
            box.close()
        self._syntax.finish()
        return is_done

    def _open(self, member: Member) -> Box | None:
        box = self._syntax.open(member)
        if box is not None:
            self._boxes.append(box)
        return box

    def _value(self, slot: Slot, piece: Piece, old: Any, pin: Any) -> None:
        box, index = slot
        is_same = identity(old) == identity(piece.value)
        if is_same and not pin:
            return
        member = box.members[index]
        if isinstance(old, Message) and self._inside(member, old, piece.value, pin if isinstance(pin, dict) else {}):
            return
        if not is_same or self._syntax.is_null(member):
            self._syntax.replace(box, index, piece)

    def _inside(self, member: Member, old: Any, new: Any, pins: Pins) -> bool:
        """Change the members of a message. Return False if it must be written anew."""
        name = type_name(old)
        if self._is_json and name == VALUE:
            kind = old.which_oneof("kind")
            is_open = kind in ("struct_value", "list_value") and kind == new.which_oneof("kind")
            return is_open and self._inside(member, getattr(old, kind), getattr(new, kind), {})
        box = self._open(member)
        if box is None:
            return False
        if name == ANY:
            return self._any(box, old, new, pins)
        if self._is_json and name in (STRUCT, LIST_VALUE):
            (field,) = names_of(type(old)).values()
            return self._collection(field, _slots(box), box, field.read(old), field.read(new), {})
        self._fields(box, old, new, pins)
        return True

    def _any(self, box: Box, old: Message, new: Message, pins: Pins) -> bool:
        inner = unpacked(old, new, self._scope)
        if self._is_json and inner is not None and type_name(inner[0]) not in OWN_JSON:
            self._fields(box, *inner, pins)
            return True
        for member in box.members:
            if member.name == "value" if self._is_json else member.name.startswith("["):
                return inner is not None and self._inside(member, *inner, pins)
        if self._is_json or not box.members:
            return False
        self._fields(box, old, new, {})  # It is written as a type URL and bytes.
        return True

    def _fields(self, box: Box, old: Message, new: Message, pins: Pins) -> None:
        cls, scope = type(old), self._scope
        olds, news = _by_number(old), _by_number(new)
        same = {number for number, records in olds.items() if records == news.get(number)}
        names = {label(info) for each in (old, new) for info, _ in scope.set_fields(each) if info.number not in same}
        indices: dict[int, list[int]] = {}
        own = names_of(cls, self._syntax.spelling)
        for index, member in enumerate(box.members):
            if (known := own.get(member.name) or scope.find(cls, member.name)) is not None:
                indices.setdefault(known.number, []).append(index)
        for field in sorted((scope.field(cls, name) for name in names | pins.keys()), key=lambda field: field.number):
            before, after = (None if field.is_absent(message) else field.read(message) for message in (old, new))
            self._field(box, indices.get(field.number, []), Piece(field, after), before, pins.get(field.name))

    def _field(self, box: Box, indices: list[int], piece: Piece, old: Any, pin: Any) -> None:
        field, new = piece.field, piece.value
        if pin is False or (new is None and indices):
            for index in indices:
                box.remove(index)
        elif not indices:  # If `old` is set all the same, it came by YAML's merge key, and is overruled.
            if pin is True or not _is_same(field, old, new):
                self._syntax.add(box, len(box.members) - 1, piece)
        elif not field.is_collection:
            self._value((box, indices[0]), piece, old, pin)
        elif pin or (field.holds_messages and field.repeated) or not _is_same(field, old, new):
            self._repeated(box, indices, piece, old, pin if isinstance(pin, dict) else {})

    def _repeated(self, box: Box, indices: list[int], piece: Piece, old: Any, pins: Pins) -> None:
        slots: list[Slot] = []
        brackets = None
        data = self._syntax.text.data
        for index in indices:
            member = box.members[index]
            if self._is_json or data[member.value] == ord("["):
                brackets = self._open(member)
                slots += _slots(brackets) if brackets else ()
            else:
                slots.append((box, index))
        # Without brackets an empty list has no text, and a layer would no longer empty the list below it.
        if brackets is not None or (not self._is_json and (piece.value or self._item_depth)):
            self._item_depth += 1
            is_done = self._collection(piece.field, slots, brackets, old, piece.value, pins)
            self._item_depth -= 1
            if is_done:
                return
        if self._is_json:
            self._syntax.replace(box, indices[0], piece)
        else:
            self._syntax.add(box, indices[0], piece)
            for index in indices:
                box.remove(index)

    def _collection(
        self, field: Field, slots: list[Slot], brackets: Box | None, old: Any, new: Any, pins: Pins
    ) -> bool:
        """Return False, with nothing changed, if the text has other items than `old`: ignored or inherited ones."""
        front: Any = (slots[0][0], slots[0][1] - 1) if slots else (brackets, -1)
        if field.map_key:
            return self._map(field, slots, slots[-1] if slots else front, old, new, pins)
        if len(slots) != len(old):
            return False
        pairs = align(old, new)
        origins = _origins(old, new, pairs) if field.holds_messages else {}
        moved = set(origins.values())
        after, like = front, _member(slots[0]) if slots else None
        for i, j, is_same in pairs:
            if i is not None:
                after, like = slots[i], _member(slots[i])
                if j is not None and j not in origins and i not in moved:
                    if not is_same or j in pins:
                        self._value(after, Piece(field, new[j], j), old[i], pins.get(j))
                    continue
                after[0].remove(after[1])
            if j is not None:
                piece, notes, model = Piece(field, new[j], j), NO_NOTES, like
                if j in origins:  # If it has changed too, the next pass finds that.
                    home, index = slots[origins[j]]
                    piece, notes = (
                        piece._replace(source=self._syntax.moved(home.members[index])),
                        home.take_notes(index),
                    )
                    model = home.members[index] if home.style is after[0].style else like
                self._syntax.add(after[0], after[1], piece, model, notes)
        return True

    def _map(self, field: Field, slots: list[Slot], last: Slot, old: Any, new: Any, pins: Pins) -> bool:
        keys = [self._syntax.key(_member(slot), field) for slot in slots]
        by_key = dict(zip(keys, slots, strict=True))  # Of two with one key, the last counts.
        if any(key not in by_key and key not in new for key in old):
            return False
        for key, (box, index) in zip(keys, slots, strict=True):
            if key in old and key not in new:
                box.remove(index)
        for key, value in new.items():
            if key in old and identity(old[key]) == identity(value) and key not in pins:
                continue
            piece = Piece(field, value, key)
            if key not in by_key:
                self._syntax.add(*last, piece, _member(slots[-1]) if slots else None)
            elif self._is_json:
                self._value(by_key[key], piece, old.get(key), pins.get(key))
            else:
                self._entry(by_key[key], piece, old[key], pins.get(key))
        return True

    def _entry(self, slot: Slot, piece: Piece, old: Any, pin: Any) -> None:
        """Change the value in an entry of the text format, which is a message with a key and a value."""
        box: Any = self._open(_member(slot))
        index = next((index for index, member in enumerate(box.members) if member.name == "value"), None)
        piece = Piece(piece.field.entry_value(), piece.value)
        if index is not None:
            self._value((box, index), piece, old, pin)
        elif identity(old) != identity(piece.value):
            self._syntax.add(box, len(box.members) - 1, piece)


def _origins(old: Any, new: Any, pairs: list[Step]) -> dict[int, int]:
    """Map each message that moves to its old index. It is known by its content, or else by its name."""
    origins: dict[int, int] = {}
    others = [(i, j) for i, j, is_same in pairs if not is_same]
    for key in identity, name_of:
        taken = set(origins.values())
        others = [(i, j) for i, j in others if i is None or j is None or key(old[i]) != key(new[j])]
        leavers = {key(old[i]): i for i, _ in others if i is not None and i not in taken}
        for _, j in others:
            if j is not None and j not in origins and (known := key(new[j])) is not None and known in leavers:
                origins[j] = leavers.pop(known)
    return origins


def _by_number(message: Message) -> dict[int, list[bytes]]:
    values: dict[int, list[bytes]] = {}
    for number, value, _ in cut(encode_partial(message, True)):
        values.setdefault(number, []).append(value)
    return values


def _slots(box: Box) -> list[Slot]:
    return [(box, index) for index in range(len(box.members))]


def _member(slot: Slot) -> Member:
    return slot[0].members[slot[1]]


def _is_same(field: Field, old: Any, new: Any) -> bool:
    if field.is_collection:
        old, new = field.alone(old), field.alone(new)
    return identity(old) == identity(new)
