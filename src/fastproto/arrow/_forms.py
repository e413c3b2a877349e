"""The values that have a form of their own in a table, and how a column gets that form and loses it again.

A *finisher* changes a node that was just read, in place. It returns the values that have no such form, as pairs
of a flag for each row and a reason. Its inverse changes the last node of a trail into what the writer takes.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from fastproto._columns import _engine
from fastproto._columns.convert import convert, first_value
from fastproto._columns.plans import fields_of
from fastproto._formats import json_of_many, many_of_json
from fastproto._suggest import did_you_mean
from fastproto._tree import rows
from fastproto._tree.node import Node
from fastproto._tree.rows import Trail

Faults = list[tuple[Any, str]]
Finisher = Callable[[Node], Faults | None]

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}  # in nanoseconds
_SECOND, _DAY = UNITS["s"], 86_400 * UNITS["s"]
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 to 9999, counted from 1970
_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
_FORMS = {
    "google.protobuf.Timestamp": "timestamp",
    "google.protobuf.Duration": "duration",
    **{f"google.protobuf.{name}Value": "wrapper" for name in _WRAPPED},
    **dict.fromkeys(["google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue"], "json"),
    "google.type.Date": "date",
    "google.type.TimeOfDay": "time",
}
_PARTS = {"date": ["year", "month", "day"], "time": ["hours", "minutes", "seconds", "nanos"]}


@lru_cache(maxsize=1024)
def form_of(message_type: type[Any]) -> str | None:
    """Name the form of a message type. The types of `google.type` are a user's own copies, so they are checked."""
    fields = fields_of(message_type)
    form = _FORMS.get(message_type.__fastproto__.full_name) if fields else "empty"
    if form in _PARTS:
        found = [(name, field.type, field.repeated or field.is_optional) for name, field in fields.items()]
        return form if found == [(name, "int32", False) for name in _PARTS[form]] else None
    return form


def is_value(message_type: type[Any] | None) -> bool:
    """A `Value` with no kind is the one null that a list or a map can hold."""
    return message_type is not None and message_type.__fastproto__.full_name == "google.protobuf.Value"


def _refuse(trail: Trail, flags: Any, reason: str) -> None:
    if found := rows.first_flagged(trail, flags):
        raise ValueError(f"{reason}, in row {found[1]}")


def _make_struct(node: Node, parts: dict[str, Any]) -> None:
    children = [Node(part.dtype.name, node.length, part, name=name) for name, part in parts.items()]
    node.become(Node("struct", node.length, valid=node.valid, children=children))


def _make_values(node: Node, values: Any) -> None:
    node.become(rows.numbers_node(values, node.valid))


def finish_text(node: Node) -> Faults | None:
    flags = _engine.flag_stray_bytes(node)
    return flags and [(np.asarray(flags), "the string is not valid UTF-8, which Arrow needs")]


def enum_finisher(members: dict[str, int]) -> Finisher:
    """An alias reads as the first name of its number."""
    by_number = dict(sorted({number: name for name, number in reversed(members.items())}.items()))
    numbers, names = list(by_number), list(by_number.values())
    declared = _strings_node(names)

    def finish(node: Node) -> None:
        undeclared = _engine.index_enum(node, numbers)
        node.type = "dictionary"
        node.children = [_strings_node([*names, *map(str, undeclared)]) if undeclared else declared]

    return finish


def _strings_node(strings: list[str]) -> Node:
    node = Node("objects", len(strings), strings)
    convert([node], "str")
    node.offsets = node.offsets.astype(np.int32)
    return node


def enum_numbers(trail: Trail, members: dict[str, int]) -> None:
    """Take strings, or a dictionary of them: names, and undeclared numbers in digits."""
    node = trail[-1]
    if node.type == "dictionary":
        names, indexes = rows.to_list(node.children[0]), node.values
    else:
        names, indexes = _engine.index_strings(node)
    numbers = [members[name] if name in members else _number_of(name) for name in names]
    if None in numbers or not numbers:
        indexes = np.asarray(indexes).clip(0, len(names))
        if None in names:
            rows.with_valid(node, np.array([name is not None for name in [*names, None]])[indexes])
        if found := rows.first_flagged(trail, np.array([number is None for number in [*numbers, 0]])[indexes]):
            name = names[indexes[found[0]]]
            raise ValueError(f"the enum has no value {name!r}, in row {found[1]}{did_you_mean(name, members)}")
        numbers = [number or 0 for number in [*numbers, 0]]
    if node.type != "dictionary" or indexes.dtype != np.int32 or numbers != list(range(len(names))):
        node.values = np.array(numbers, np.int32).take(indexes, mode="clip")
    node.type, node.offsets, node.children = "int32", None, []


def _number_of(name: str | None) -> int | None:
    if name is None or len(name) > 11 or not (name.isascii() and name.removeprefix("-").isdigit()):
        return None
    return int(name) if -(2**31) <= int(name) < 2**31 else None


def finish_wrapper(node: Node) -> None:
    valid = node.valid
    node.become(node.children[0])
    node.valid = valid


def wrap(trail: Trail) -> None:
    node, value = trail[-1], Node("", name="value")
    value.become(node)
    node.type, node.values, node.offsets, node.children = "struct", None, None, [value]


def finish_empty(node: Node) -> None:
    _make_values(node, np.ones(node.length, bool))


def unmark_empty(trail: Trail) -> None:
    """False is no message, as null is."""
    node = trail[-1]
    convert(trail, "bool")
    node.become(Node("struct", node.length, valid=rows.valid_rows(node) & node.values))


def time_finisher(form: str, unit: str) -> Finisher:
    coarser = [f'time_unit="{name}"' for name, size in UNITS.items() if size > UNITS[unit]]
    too_far = f'the {form} is out of range for time_unit="{unit}": try {" or ".join(coarser) or "wellknown=False"}'
    broken = f"the nanos of the {form} are out of range or have the wrong sign: wellknown=False keeps them"

    def finish(node: Node) -> Faults | None:
        codes = _engine.join_time(node, form, UNITS[unit])
        return codes and [(np.asarray(codes) == 1, too_far), (np.asarray(codes) == 2, broken)]

    return finish


def _expect(node: Node, *types: str) -> None:
    if node.type not in types:
        raise TypeError(f"expected a {types[0]} or a struct, got an array of {node.type}")


def split_timestamp(trail: Trail) -> None:
    """A time with no zone is in UTC, and so is the midnight of a date."""
    node = trail[-1]
    _expect(node, "timestamp", "date")
    if node.unit == _DAY:
        node.values, node.unit = node.values.astype(np.int64) * 86_400, _SECOND
    _engine.split_time(node)


def split_duration(trail: Trail) -> None:
    node = trail[-1]
    _expect(node, "duration", "interval")
    if node.type == "duration":
        _engine.split_time(node)
        return
    packed, nanos = node.values.T
    _refuse(trail, packed & 0xFFFFFFFF != 0, "an interval with months has no fixed length")
    seconds, nanos = np.divmod(nanos, _SECOND)
    seconds += (packed >> 32) * 86_400
    borrows = (seconds < 0) & (nanos > 0)
    _make_struct(node, {"seconds": seconds + borrows, "nanos": nanos - borrows * _SECOND})


def finish_date(node: Node) -> Faults:
    year, month, day = (child.values.astype(np.int64) for child in node.children)
    is_dated = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_dated, (year - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    first, after = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + np.timedelta64(1, "M")))
    _make_values(node, (first + day - 1).astype(np.int32))
    return [(~is_dated | (day > after - first), "the date is partial or does not exist: wellknown=False keeps it")]


def split_date(trail: Trail) -> None:
    node = trail[-1]
    _expect(node, "date", "timestamp")
    days, rest = np.divmod(node.values.astype(np.int64), _DAY // node.unit)
    _refuse(trail, rest != 0, "the date has a time of day")
    _refuse(trail, (days < _FIRST_DAY) | (days > _LAST_DAY), "the date is outside the years 1 to 9999")
    days = days.clip(_FIRST_DAY, _LAST_DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    day = days - months.astype("datetime64[D]").astype(np.int64)
    _make_struct(node, {"year": years + 1970, "month": month + 1, "day": day + 1})


def finish_time(node: Node) -> Faults:
    nanos, is_wrong = np.zeros(node.length, np.int64), np.zeros(node.length, bool)
    for child, limit in zip(node.children, (24, 60, 60, _SECOND), strict=True):
        nanos = nanos * limit + child.values
        is_wrong |= (child.values < 0) | (child.values >= limit)
    _make_values(node, nanos)
    return [(is_wrong, "the time is not from 00:00:00 to 23:59:59: wellknown=False keeps it")]


def split_time_of_day(trail: Trail) -> None:
    node = trail[-1]
    _expect(node, "time")
    ticks = node.values.astype(np.int64)
    _refuse(trail, (ticks < 0) | (ticks > _DAY // node.unit), "the time is not within a day")
    seconds, nanos = np.divmod(ticks * node.unit, _SECOND)
    _make_struct(
        node, {"hours": seconds // 3600, "minutes": seconds // 60 % 60, "seconds": seconds % 60, "nanos": nanos}
    )


def _translate(node: Node, translate: Callable[..., Any]) -> dict[int, Exception]:
    data, offsets, errors = translate(node.field.message, node.values, node.offsets.astype(np.int64), node.valid)
    node.values, node.offsets = np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64).copy()
    return errors  # type: ignore[no-any-return]


def finish_json(node: Node) -> Faults:
    errors = _translate(node, json_of_many)
    if node.offsets[-1] >> 31:
        raise OverflowError("the JSON of one row is larger than 2 GiB: wellknown=False keeps it as it is")
    by_reason: dict[str, Any] = {}
    for index, error in errors.items():
        reason = f"{getattr(error, 'reason', error)}: wellknown=False keeps it"
        if reason not in by_reason:
            by_reason[reason] = np.zeros(node.length, bool)
        by_reason[reason][index] = True
    node.type, node.offsets = "str", node.offsets.astype(np.int32)
    node.valid = np.diff(node.offsets) > 0
    node.valid[list(errors)] = True
    return [(flags, reason) for reason, flags in by_reason.items()]


def parse_json(trail: Trail) -> None:
    node = trail[-1]
    convert(trail, "str")
    if errors := _translate(node, many_of_json):
        flags = np.zeros(node.length, bool)
        flags[list(errors)] = True
        if found := rows.first_flagged(trail, flags):
            raise ValueError(f"the JSON does not fit ({errors[found[0]]}), in row {found[1]}")
    node.type = "bytes"


def whole_numbers(trail: Trail) -> None:
    """Take reals for an integer field, as pandas makes of a column with nulls: NaN is a null."""
    node = trail[-1]
    values, bits = node.values, np.finfo(node.type).nmant + 1
    rows.with_valid(node, ~np.isnan(values))
    if found := first_value(trail, np.abs(values) >= 2**bits):
        reason = f"is too large for {node.type} to hold exactly (2**{bits} or more), so it may have been rounded"
        raise ValueError(f"{found[0]} {reason}, in row {found[1]}")
    if found := first_value(trail, values != np.trunc(values)):
        raise ValueError(f"{found[0]} is not a whole number, in row {found[1]}")
    with np.errstate(invalid="ignore"):
        _make_values(node, values.astype(np.int64))


INVERSES: dict[str, Callable[[Trail], None]] = {
    "timestamp": split_timestamp,
    "duration": split_duration,
    "date": split_date,
    "time": split_time_of_day,
    "wrapper": wrap,
    "empty": unmark_empty,
    "json": parse_json,
}
