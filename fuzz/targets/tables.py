"""Payloads to a table and back agree with `decode`."""

import random

import pyarrow as pa

from fastproto import DecodeError, EncodeError, arrow
from fastproto.schemas.tensorflow import SequenceExample
from fuzz.targets._messages import encodings, split
from tests.arrow import schemas
from tests.arrow.examples import message_of, random_rows
from tests.support.schemas import ALL_NAMES, SCHEMA, Flat

KNOWN = [schemas.one_field(name) for name in [*schemas.TIMES, schemas.WRAPPERS[-1], schemas.JSON[1]]]
TYPES = [*(SCHEMA[name] for name in ALL_NAMES), Flat, *KNOWN, SequenceExample]
SHAPES = [{}, {"maps": "list", "enums": "number", "wellknown": False}]
AS_COLUMN, OTHER_SHAPE, SEPARATOR = 0x80, 0x40, b"\xfe\xfe"


def plain(value):
    """What a table keeps of `to_dict`: no extensions, and NaNs that compare equal."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if not str(key).startswith("[")}
    return list(map(plain, value)) if isinstance(value, list) else repr(value)


def features(message):
    """A table does not tell a feature with no list from a missing one."""
    context = message.context.feature if message.context else {}
    lists = message.feature_lists.feature_list if message.feature_lists else {}
    found = {name: plain(each.to_dict()) for name, each in context.items() if each.to_dict()}
    return found, {name: plain(each.to_dict()) for name, each in lists.items()}


def round_trip(cls, payloads, shape, errors):
    if cls is not SequenceExample:
        table = arrow.decode(cls, payloads, on_error=errors.append, valid="is good", **shape)
        table.validate(full=True)
        return arrow.encode(cls, table, valid="is good")
    table = arrow.decode_examples(payloads, sequence=True, on_error=errors.append)
    table.validate(full=True)
    return arrow.encode_examples(table, sequence=True)


def run(data):
    choice, data = split(data)
    cls, payloads, errors = TYPES[(choice & 0x3F) % len(TYPES)], data.split(SEPARATOR), []
    try:
        again = round_trip(
            cls, pa.array(payloads) if choice & AS_COLUMN else payloads, SHAPES[bool(choice & OTHER_SHAPE)], errors
        )
    except (DecodeError, EncodeError, ValueError) as error:
        assert any(words in str(error) for words in ("only one kind", "is named 'feature_lists'", "required")), error
        return
    reasons = {error.record: str(error) for error in errors}
    for row, (payload, result) in enumerate(zip(payloads, again.to_pylist(), strict=True)):
        try:
            message = cls.decode(payload)
        except DecodeError as error:
            assert reasons[row] == f"record {row}: {error}"
            continue
        if row in reasons:
            assert any(words in reasons[row] for words in ("which Arrow needs", "time_unit", "wellknown=False"))
        elif cls is SequenceExample:
            assert features(cls.decode(result)) == features(message)
        elif cls is KNOWN[-1] and not choice & OTHER_SHAPE:  # JSON has no `Value` without a kind.
            assert len(cls.decode(result).many) == len(message.many)
        else:
            assert plain(cls.decode(result).to_dict()) == plain(message.to_dict())


def seeds():
    rng = random.Random(0)
    rows = [encodings(name, 24) for name in [*ALL_NAMES, "three.Flat"]]
    times = [{"seconds": -5, "nanos": 7}, {"seconds": -5, "nanos": -7}, {"year": 2024, "month": 2, "day": 29}]
    others = [{"hours": 23, "nanos": 1}, {}, {"list_value": {"values": [{"number_value": 1.5}, {"string_value": "é"}]}}]
    for cls, value in zip(KNOWN, times + others, strict=True):
        rows.append([cls(one=value, many=[value] * count, named={"k": value}).encode() for count in range(6)])
    rows.append([message_of(*row, True).encode() for row in random_rows(rng, 24)])
    for index, payloads in enumerate(rows):
        for start in range(0, len(payloads), 3):
            yield bytes([index | rng.randrange(4) << 6]) + SEPARATOR.join(payloads[start : start + 3])
