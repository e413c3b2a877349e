"""`Timestamp`, `Duration` and `Struct` to and from `datetime`, `timedelta` and plain values."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from fastproto._codec import MAX_DEPTH_CEILING, Array
from fastproto.schemas.google.protobuf import Duration, ListValue, NullValue, Struct, Timestamp, Value

__all__ = [
    "from_datetime",
    "from_dict",
    "from_timedelta",
    "from_value",
    "to_datetime",
    "to_dict",
    "to_timedelta",
    "to_value",
]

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
    _require_range("Duration.seconds", seconds, -_LONGEST_DURATION, _LONGEST_DURATION)
    _require_range("Duration.nanos", nanos, 0 if seconds > 0 else -_LAST_NANO, 0 if seconds < 0 else _LAST_NANO)
    return timedelta(seconds=seconds, microseconds=int(nanos / 1000))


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
    return _from_value(value, ())


def _place(path: tuple[object, ...]) -> str:
    return "value" + "".join(f"[{step!r}]" for step in path[:20]) + "..." * (len(path) > 20)


def _from_value(value: Any, path: tuple[object, ...]) -> Value:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        if value.dtype.kind in "mM":  # These would turn into bare integers.
            raise TypeError(f"{_place(path)}: a Value cannot hold {value.dtype}")
        value = value.tolist()
    if value is None:
        return Value(null_value=NullValue.NULL_VALUE)
    if isinstance(value, bool):
        return Value(bool_value=value)
    if isinstance(value, str):
        return Value(string_value=value)
    if isinstance(value, numbers.Real):
        if isinstance(value, int) and (value.bit_length() > 1023 or float(value) != value):
            raise ValueError(f"{_place(path)}: a double cannot hold this integer exactly; pass it as a str")
        return Value(number_value=float(value))
    if len(path) >= _MAX_NESTING:
        raise ValueError(f"{_place(path)}: it holds itself, or is nested more than {_MAX_NESTING} deep")
    if isinstance(value, Mapping):
        fields = {}
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"{_place(path)}: a key must be a str, not {key!r}")
            fields[key] = _from_value(item, (*path, key))
        return Value(struct_value=Struct(fields=fields))
    if isinstance(value, (list, tuple, Array)):
        items = [_from_value(item, (*path, index)) for index, item in enumerate(value)]
        return Value(list_value=ListValue(values=items))
    raise TypeError(f"{_place(path)}: a Value cannot hold {type(value).__name__}")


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
