import random
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from google.protobuf import duration_pb2, field_mask_pb2, struct_pb2, timestamp_pb2
from google.protobuf.message import DecodeError as UpbDecodeError
from hypothesis import given
from hypothesis import strategies as st

from fastproto import wellknown
from fastproto.schemas.google.protobuf import Duration, FieldMask, Struct, Timestamp, Value
from tests.support.inputs import random_message
from tests.support.oracle import assert_same_values
from tests.support.schemas import ALL_NAMES, OWN, Node, Three

ZONES = st.sampled_from([timezone.utc, timezone(timedelta(hours=5, minutes=30)), timezone(timedelta(hours=-8))])
PLAIN = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | st.integers(-(2**53), 2**53) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=ZONES))
def test_timestamps_agree_with_google(moment):
    theirs = timestamp_pb2.Timestamp()
    theirs.FromDatetime(moment)
    assert wellknown.from_datetime(moment).encode() == theirs.SerializeToString()
    assert wellknown.to_datetime(Timestamp.decode(theirs.SerializeToString())) == moment


@given(st.timedeltas(timedelta(days=-3_000_000), timedelta(days=3_000_000)))
def test_durations_agree_with_google(span):
    theirs = duration_pb2.Duration()
    theirs.FromTimedelta(span)
    assert wellknown.from_timedelta(span).encode() == theirs.SerializeToString()
    assert wellknown.to_timedelta(Duration.decode(theirs.SerializeToString())) == span


@given(st.dictionaries(st.text(max_size=2), PLAIN, max_size=3))
def test_structs_agree_with_google(values):
    theirs = struct_pb2.Struct()
    theirs.update(values)
    assert struct_pb2.Struct.FromString(wellknown.from_dict(values).encode()) == theirs
    assert wellknown.to_dict(Struct.decode(theirs.SerializeToString())) == values


def test_nanoseconds_are_dropped_on_the_way_out_and_kept_from_pandas():
    assert wellknown.to_timedelta(Duration(nanos=-1999)) == timedelta(microseconds=-1)
    pandas = pytest.importorskip("pandas")
    assert wellknown.from_datetime(pandas.Timestamp(-1, tz="UTC")) == Timestamp(seconds=-1, nanos=999_999_999)
    assert wellknown.from_timedelta(pandas.Timedelta(-1)) == Duration(nanos=-1)


def test_numpy_values_are_plain_values():
    value = wellknown.from_value((np.bool_(True), np.float32(0.5), np.eye(2, dtype="i4")))
    assert wellknown.to_value(value) == [True, 0.5, [[1, 0], [0, 1]]]
    assert wellknown.to_value(value)[0] is True
    assert wellknown.to_value(Value()) is None


@pytest.mark.parametrize(
    ("function", "argument", "error", "complaint"),
    [
        (wellknown.from_datetime, datetime(2020, 1, 1), ValueError, "no time zone"),
        (wellknown.from_datetime, 5, TypeError, "expected datetime.datetime"),
        (wellknown.to_datetime, Timestamp(seconds=1575237813000), ValueError, "seconds.* to 253402300799"),
        (wellknown.to_datetime, Timestamp(nanos=-1), ValueError, "Timestamp.nanos"),
        (wellknown.to_datetime, Duration(), TypeError, "Timestamp"),
        (wellknown.to_timedelta, Duration(seconds=1, nanos=-1), ValueError, "Duration.nanos"),
        (wellknown.from_timedelta, timedelta.max, ValueError, "Duration.seconds"),
        (wellknown.from_dict, {"a": [b""]}, TypeError, r"value\['a'\]\[0\].* bytes"),
        (wellknown.from_dict, {1: 2}, TypeError, "key must be a str"),
        (wellknown.from_dict, [], TypeError, "Mapping"),
        (wellknown.from_value, 2**53 + 1, ValueError, "exactly"),
        (wellknown.from_value, np.datetime64(1, "ns"), TypeError, "datetime64"),
        (wellknown.to_value, {}, TypeError, "not dict"),
    ],
)
def test_what_does_not_fit_is_refused(function, argument, error, complaint):
    with pytest.raises(error, match=complaint):
        function(argument)


def test_a_cycle_is_an_error():
    items, struct = [], Struct()
    items.append(items)
    struct.fields["self"] = Value(struct_value=struct)
    for function, argument in ((wellknown.from_value, items), (wellknown.to_dict, struct)):
        with pytest.raises(ValueError, match="holds itself"):
            function(argument)


def random_path(rng, message):
    """Mostly a field that `message` has, since a mask of unset fields shows little."""
    present = [field for field, _ in message.ListFields() if not field.is_extension]
    field = rng.choice(present if present and rng.random() < 0.7 else message.DESCRIPTOR.fields)
    if field.message_type and field.message_type.fields and not field.is_repeated and rng.random() < 0.6:
        return f"{field.name}.{random_path(rng, getattr(message, field.name))}"
    return field.name


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("name", ALL_NAMES)
def test_a_mask_is_applied_as_google_applies_it(name, replace):
    rng, upb, ours, compared = random.Random(1), OWN.upb(name), OWN.schema[name], 0
    for _ in range(150):
        try:
            theirs = [upb.FromString(random_message(rng, upb.DESCRIPTOR)) for _ in range(2)]
        except UpbDecodeError:
            continue
        for each in theirs:
            each.DiscardUnknownFields()
        source, target = (ours.decode(each.SerializePartialToString()) for each in theirs)
        paths = [random_path(rng, rng.choice(theirs)) for _ in range(6)]
        try:
            field_mask_pb2.FieldMask(paths=paths).MergeMessage(*theirs, replace, replace)
        except ValueError:  # Google cannot assign a proto2 string that is not UTF-8.
            continue
        wellknown.apply_mask(FieldMask(paths=paths), source, target, replace=replace)
        assert_same_values(OWN.schema, target, theirs[1], str(paths))
        compared += 1
    assert compared > 50


def test_a_mask_copies_and_shares_nothing():
    source, target = Node(next={"next": {}}), Node()
    wellknown.apply_mask(["next"], source, target)
    source.next.next = None
    assert target == Node(next={"next": {}})
    wellknown.apply_mask(["next"], target, target, replace=True)
    assert target == Node(next={"next": {}})


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("optional_int3", "did you mean 'optional_int32'"),
        ("optional_int32.x", "not a single message"),
        ("", "no field ''"),
    ],
)
def test_a_bad_mask_changes_nothing(path, complaint):
    target = Three(optional_int64=1)
    with pytest.raises(ValueError, match=complaint):
        wellknown.apply_mask(["optional_int64", path], Three(), target)
    assert target == Three(optional_int64=1)


@pytest.mark.parametrize(
    "arguments", [("seconds", Duration(), Duration()), ([], Duration(), Timestamp()), ([], {}, {})]
)
def test_a_mask_needs_paths_and_two_messages_of_one_type(arguments):
    with pytest.raises(TypeError):
        wellknown.apply_mask(*arguments)
