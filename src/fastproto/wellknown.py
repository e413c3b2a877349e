"""`Timestamp`, `Duration` and `Struct` to and from `datetime`, `timedelta` and plain values; `FieldMask`."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from fastproto._codec import MAX_DEPTH_CEILING, Array, Message, encode_partial
from fastproto._schema.reflection import FieldDescription, fields_by_name, full_name
from fastproto._suggest import did_you_mean
from fastproto.schemas.google.protobuf import Duration, FieldMask, ListValue, NullValue, Struct, Timestamp, Value

__all__ = [
    "apply_mask",
    "from_datetime",
    "from_dict",
    "from_timedelta",
    "from_value",
    "to_datetime",
    "to_dict",
    "to_timedelta",
    "to_value",
]

_M = TypeVar("_M", bound=Message)
_Mask = dict[str, tuple[FieldDescription, Any]]  # With the mask of the child, which is empty for the whole field.

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_SECOND = timedelta(seconds=1)
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799  # The years 1 to 9999.
_LONGEST_DURATION = 315_576_000_000  # 10,000 years.
_LAST_NANO = 999_999_999
_MAX_NESTING = MAX_DEPTH_CEILING // 3  # A dict is three levels of messages, so no deeper one could be encoded.


def _require_type(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        found = type(value)
        raise TypeError(f"expected {expected.__module__}.{expected.__name__}, not {found.__module__}.{found.__name__}")


def _require_range(place: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise ValueError(f"google.protobuf.{place}: {value} is not from {lowest} to {highest}")


def from_datetime(moment: datetime, /) -> Timestamp:
    """Return the `Timestamp` of a `datetime`. One with no time zone is refused, as it names no moment.

    >>> from datetime import datetime, timezone
    >>> from_datetime(datetime(1970, 1, 2, tzinfo=timezone.utc)).seconds
    86400
    """
    _require_type(moment, datetime)
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} has no time zone: use .astimezone() for local time, or .replace(tzinfo=...)")
    seconds, rest = divmod(datetime.__sub__(moment, _EPOCH), _SECOND)
    _require_range("Timestamp.seconds", seconds, _FIRST_SECOND, _LAST_SECOND)
    return Timestamp(seconds=seconds, nanos=rest.microseconds * 1000 + getattr(moment, "nanosecond", 0))  # pandas


def to_datetime(timestamp: Timestamp, /) -> datetime:
    """Return a `Timestamp` as a `datetime` in UTC, rounded down to a microsecond.

    >>> to_datetime(Timestamp(seconds=86400, nanos=1999)).isoformat()
    '1970-01-02T00:00:00.000001+00:00'
    """
    _require_type(timestamp, Timestamp)
    _require_range("Timestamp.seconds", timestamp.seconds, _FIRST_SECOND, _LAST_SECOND)
    _require_range("Timestamp.nanos", timestamp.nanos, 0, _LAST_NANO)
    return _EPOCH + timedelta(seconds=timestamp.seconds, microseconds=timestamp.nanos // 1000)


def from_timedelta(span: timedelta, /) -> Duration:
    """Return the `Duration` of a `timedelta`.

    >>> from datetime import timedelta
    >>> duration = from_timedelta(timedelta(seconds=-1.5))
    >>> duration.seconds, duration.nanos
    (-1, -500000000)
    """
    _require_type(span, timedelta)
    total = (span.days * 86_400 + span.seconds) * 10**9 + span.microseconds * 1000
    total += getattr(span, "nanoseconds", 0)  # pandas
    sign, (seconds, nanos) = -1 if total < 0 else 1, divmod(abs(total), 10**9)
    _require_range("Duration.seconds", sign * seconds, -_LONGEST_DURATION, _LONGEST_DURATION)
    return Duration(seconds=sign * seconds, nanos=sign * nanos)


def to_timedelta(duration: Duration, /) -> timedelta:
    """Return a `Duration` as a `timedelta`, rounded towards zero to a microsecond.

    >>> to_timedelta(Duration(seconds=90)).total_seconds()
    90.0
    """
    _require_type(duration, Duration)
    seconds, nanos = duration.seconds, duration.nanos
    if abs(seconds) > _LONGEST_DURATION or abs(nanos) > _LAST_NANO or seconds * nanos < 0:
        _require_range("Duration.seconds", seconds, -_LONGEST_DURATION, _LONGEST_DURATION)
        _require_range("Duration.nanos", nanos, 0 if seconds > 0 else -_LAST_NANO, 0 if seconds < 0 else _LAST_NANO)
    return timedelta(0, seconds, int(nanos / 1000))


def from_dict(values: Mapping[str, Any], /) -> Struct:
    """Return the `Struct` of a mapping whose values `from_value` accepts.

    >>> from_dict({"rate": 0.5}).fields["rate"].number_value
    0.5
    """
    _require_type(values, Mapping)
    struct = from_value(values).struct_value
    assert struct is not None
    return struct


def to_dict(struct: Struct, /) -> dict[str, Any]:
    """Return a `Struct` as a `dict` of plain values. Every number is a `float`.

    >>> to_dict(from_dict({"sizes": [1, None]}))
    {'sizes': [1.0, None]}
    """
    _require_type(struct, Struct)
    values: dict[str, Any] = to_value(struct)
    return values


def from_value(value: Any, /) -> Value:
    """Return the `Value` of `None`, a `bool`, a number, a `str`, or a list, tuple, array or mapping of these.

    An integer that a double cannot hold exactly is refused.

    >>> from_value("on").string_value
    'on'
    """
    try:
        return _from_value(value, 0)
    except _Refused as refusal:
        kind, reason, *path = refusal.args
        place = "".join(f"[{step!r}]" for step in path[::-1][:20]) + "..." * (len(path) > 20)
        raise kind(f"value{place}: {reason}") from None


class _Refused(Exception):
    """Its arguments are the exception to raise and the reason. Each container adds its key on the way out."""


def _from_value(value: Any, depth: int) -> Value:
    if isinstance(value, str):
        return Value(string_value=value)
    if type(value) is float or (type(value) is int and abs(value) <= 2**53):
        return Value(number_value=value)
    if value is None:
        return Value(null_value=NullValue.NULL_VALUE)
    if type(value) is bool:
        return Value(bool_value=value)
    is_sequence = isinstance(value, (list, tuple))
    if not (
        is_sequence or type(value) is dict or isinstance(value, Mapping) or (is_sequence := isinstance(value, Array))
    ):
        return _from_other(value, depth)
    if depth >= _MAX_NESTING:
        raise _Refused(ValueError, f"it holds itself, or is nested more than {_MAX_NESTING} deep")
    items: dict[Any, Value] = {}
    for key, item in enumerate(value) if is_sequence else value.items():
        if not (is_sequence or isinstance(key, str)):
            raise _Refused(TypeError, f"a key must be a str, not {key!r}")
        try:
            items[key] = _from_value(item, depth + 1)
        except _Refused as refusal:
            refusal.args += (key,)
            raise
    if is_sequence:
        return Value(list_value=ListValue(values=list(items.values())))
    return Value(struct_value=Struct(fields=items))


def _from_other(value: Any, depth: int) -> Value:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        if value.dtype.kind in "mM":  # These would turn into bare integers.
            raise _Refused(TypeError, f"a Value cannot hold {value.dtype}")
        if not isinstance(value := value.tolist(), (numpy.ndarray, numpy.generic)):  # A long double stays one.
            return _from_value(value, depth)
    if not isinstance(value, numbers.Real):
        raise _Refused(TypeError, f"a Value cannot hold {type(value).__name__}")
    if isinstance(value, int) and (value.bit_length() > 1023 or float(value) != value):
        raise _Refused(ValueError, "a double cannot hold this integer exactly; pass it as a str")
    return Value(number_value=float(value))


def to_value(message: Value | ListValue | Struct, /) -> Any:
    """Return a `Value`, a `ListValue` or a `Struct` as plain values. A `Value` with nothing set is `None`.

    >>> to_value(from_value([True, "a"]))
    [True, 'a']
    """
    return _to_value(message, 0)


def _to_value(message: Value | ListValue | Struct, depth: int) -> Any:
    if isinstance(message, Value):
        kind = message.which_oneof("kind")
        if kind is None or kind == "null_value":
            return None
        if kind not in ("struct_value", "list_value"):
            return getattr(message, kind)
        message = getattr(message, kind)
    if depth >= _MAX_NESTING:
        raise ValueError(f"the message holds itself, or is nested more than {_MAX_NESTING} deep")
    if isinstance(message, Struct):
        return {key: _to_value(item, depth + 1) for key, item in message.fields.items()}
    if isinstance(message, ListValue):
        return [_to_value(item, depth + 1) for item in message.values]
    raise TypeError(f"expected fastproto's Value, ListValue or Struct, not {type(message).__name__}")


def apply_mask(mask: FieldMask | Iterable[str], source: _M, target: _M, *, replace: bool = False) -> None:
    """Copy the fields that `mask` names from `source` into `target`, as Google's `FieldMask.MergeMessage` does.

    A scalar that is unset in `source` is cleared. A child is merged, a list is extended and a map is updated, unless
    `replace` is true. A path that names no field is a `ValueError`, and nothing is changed.

    >>> target = Duration(seconds=1, nanos=2)
    >>> apply_mask(FieldMask(paths=["nanos"]), Duration(seconds=8, nanos=9), target)
    >>> target.seconds, target.nanos
    (1, 9)
    """
    _require_type(source, Message)
    cls = source.__fastproto__.value
    _require_type(target, cls)
    if isinstance(mask, (str, bytes)):
        raise TypeError("the mask must be a FieldMask or a list of paths, not one string")
    # All is read before anything is written, since the two messages may share parts.
    for parents, field, value in _mask_steps(_mask_tree(cls, getattr(mask, "paths", mask)), source, replace):
        holder: Any = target
        for parent in parents:
            if getattr(holder, parent) is None:
                setattr(holder, parent, {})
            holder = getattr(holder, parent)
        is_scalar = field.default is not None
        if value is None or (replace and not is_scalar):
            holder.clear_field(field.name)
        if is_scalar and value is not None:
            setattr(holder, field.attribute, value)
        elif value:
            holder.merge(value, max_depth=MAX_DEPTH_CEILING)


def _mask_tree(cls: type[Message], paths: Any) -> _Mask:
    tree: _Mask = {}
    for path in paths:
        _require_type(path, str)
        node = tree
        holder: Any = cls
        for name in path.split("."):
            if holder is None:
                raise ValueError(f"mask path {path!r}: the step before {name!r} is not a single message")
            field = fields_by_name(holder).get(name)
            if field is None:
                hint = did_you_mean(name, fields_by_name(holder))
                raise ValueError(f"mask path {path!r}: {full_name(holder)} has no field {name!r}{hint}")
            holder = field.type if field.default is None and field.has_presence else None
            if name not in node:
                node[name] = (field, {})
                node = node[name][1]
            else:  # If the whole field is in the mask already, the rest of the path is only checked.
                node = node[name][1] or {}
        node.clear()
    return tree


def _mask_steps(tree: _Mask, source: Message, replace: bool) -> list[tuple[tuple[str, ...], FieldDescription, Any]]:
    """List the attributes that lead to each field, and its value: a scalar, encoded bytes, or `None` to clear it."""
    steps: list[tuple[tuple[str, ...], FieldDescription, Any]] = []
    pending: list[tuple[tuple[str, ...], _Mask, Any]] = [((), tree, source)]
    for parents, node, message in pending:
        for field, below in node.values():
            value = getattr(message, field.attribute)
            if field.has_presence and not message.has_field(field.name):
                if not below and (replace or field.default is not None):
                    steps.append((parents, field, None))
            elif below:
                pending.append(((*parents, field.attribute), below, value))
            elif field.default is not None:
                steps.append((parents, field, value))
            else:
                steps.append((parents, field, encode_partial(message.__fastproto__.value(**{field.attribute: value}))))
    return steps
