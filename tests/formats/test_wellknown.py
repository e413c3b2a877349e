"""The well-known types."""

import datetime
import json
import random

import pytest
from google.protobuf import json_format, text_format

from fastproto import DecodeError, EncodeError
from fastproto.schemas.google.protobuf import Any, Duration, Struct, Timestamp, Value
from tests.formats.schemas import KNOWN, Known
from tests.support import wire
from tests.support.schemas import SCHEMA, Leaf, Three

URL = "type.googleapis.com/"
DOCUMENTS = [
    {"time": "1972-01-01T10:00:20.021Z", "times": {"a": "0001-01-01T00:00:00Z", "b": "9999-12-31T23:59:59.999999999Z"}},
    {"duration": "-0.000001s", "grouped": "315576000000.100s", "note": "after the group"},
    {"mask": "user.displayName,photo"},
    {"mask": "", "empty": {}, "struct": {}, "list": []},
    {"struct": {"a": [1.5, None, True, "s", {"b": {}}, []], "": False}},
    {"value": None, "null": None, "values": [None, 0, ""]},
    {"int64": "-5", "float": 0.0, "bool": False, "string": "", "bytes": "AQI="},
    {"any": {}},
    {"any": {"@type": URL + "known.Known", "note": "n", "any": {"@type": URL + "known.Known"}}},
    {"any": {"@type": URL + "google.protobuf.Empty"}},
    {"any": {"@type": URL + "google.protobuf.Value", "value": None}},
    {
        "any": {
            "@type": URL + "google.protobuf.Any",
            "value": {"@type": URL + "google.protobuf.Duration", "value": "1s"},
        }
    },
    {"options": {"deprecated": True, "[known.weight]": 3}},
]


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda document: "-".join(document))
def test_agrees_with_google(document):
    upb = KNOWN.upb("known.Known")
    theirs = json_format.ParseDict(document, upb(), descriptor_pool=KNOWN.pool)
    ours = Known.decode(theirs.SerializeToString())
    assert Known.from_json(json.dumps(document)) == ours
    assert json.loads(ours.to_json()) == document
    assert Known.from_text(text_format.MessageToString(theirs, descriptor_pool=KNOWN.pool)) == ours
    assert text_format.Parse(ours.to_text(), upb(), descriptor_pool=KNOWN.pool) == theirs


def test_a_well_known_type_can_be_the_top_message():
    assert Duration.from_json(' "1.5s" ') == Duration(seconds=1, nanos=500_000_000)
    assert Value.from_json("null").to_json() == "null"
    assert Struct.from_json('{"a": [true]}').to_json(indent=1) == json.dumps({"a": [True]}, indent=1)


def test_timestamps_follow_the_calendar():
    rng, epoch = random.Random(1), datetime.datetime(1970, 1, 1)
    moments = [epoch + datetime.timedelta(seconds=rng.randint(-62135596800, 253402300799)) for _ in range(3000)]
    for year in (1, 4, 100, 400, 1900, 2000, 2023, 2024, 9999):
        march = datetime.datetime(year, 3, 1)
        moments += [
            march.replace(month=1),
            march - datetime.timedelta(seconds=1),
            march,
            march.replace(month=12, day=31),
        ]
    for moment in moments:
        message = Timestamp(seconds=(moment - epoch) // datetime.timedelta(seconds=1))
        assert message.to_json() == f'"{moment.isoformat()}Z"'
        assert Timestamp.from_json(message.to_json()) == message


def test_a_timestamp_with_an_offset():
    assert Timestamp.from_json('"1970-01-01T00:00:00.5-01:30"') == Timestamp(seconds=5400, nanos=500_000_000)


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        *(
            ({"time": text}, "RFC 3339")
            for text in [
                0,
                "",
                "2023-02-29T00:00:00Z",
                "2023-13-01T00:00:00Z",
                "2023-01-01T24:00:00Z",
                "2023-01-01T00:00:00",
                "2023-01-01T00:00:00.Z",
                "2023-01-01T00:00:00.0123456789Z",
                "2023-01-01T00:00:00+24:00",
                "2023-01-01T00:00:00Z\0",
            ]
        ),
        ({"time": "0001-01-01T00:00:00+00:01"}, "out of range"),
        *(({"duration": text}, "such as") for text in [1, "", "s", "-s", "1", "1.s", "1ms", "+1s", "1s ", "1e3s"]),
        ({"duration": "9" * 40 + "s"}, "out of range"),
        ({"mask": "a_b"}, "lowerCamelCase"),
        ({"struct": []}, "expected an object"),
        ({"any": {"note": "n"}}, 'needs the key "@type"'),
        ({"any": {"@type": 1}}, "expected a type URL"),
        ({"any": {"@type": "known.Known"}}, "not a type URL"),
        ({"any": {"@type": URL + "no.Such"}}, "no.Such' is not in this message's schema"),
        ({"any": {"@type": URL + "google.protobuf.Duration"}}, 'needs the key "value"'),
        ({"any": {"@type": URL + "google.protobuf.Duration", "seconds": 1}}, 'expected the key "value"'),
    ],
)
def test_refused_json(document, reason):
    with pytest.raises(DecodeError, match=reason) as caught:
        Known.from_json(json.dumps(document))
    assert caught.value.path == f"known.Known.{next(iter(document))}" + ".fields" * ("struct" in document)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"time": {"seconds": 1575237813000}}, "time.seconds: 1575237813000 is .* -62135596800 to 253402300799"),
        ({"times": {"a": {"nanos": -1}}}, r"times\['a'\].nanos: -1 is .* 0 to 999999999"),
        ({"duration": {"seconds": 1, "nanos": -1}}, "duration.nanos: .*sign"),
        ({"values": [{}, {"number_value": float("nan")}]}, r"values\[1\].number_value: .*NaN"),
        ({"mask": {"paths": ["a", "b_1"]}}, r"mask.paths\[1\]: 'b_1'"),
        ({"any": {"type_url": URL + "no.Such"}}, "any: .*no.Such.*schema="),
        ({"any": {"type_url": URL + "known.Known", "value": b"\xff"}}, "any: it holds an invalid message"),
    ],
)
def test_what_json_cannot_hold_still_prints_as_text(fields, error):
    message = Known(**fields)
    with pytest.raises(EncodeError, match=f"^known.Known.{error}"):
        message.to_json()
    assert Known.from_text(message.to_text()) == message


def test_the_order_of_fields_does_not_show_in_an_any():
    packed = Any(type_url=URL + "known.Known", value=Known(note="n", counts={"a": 1, "b": 2}).encode())
    document = {"any": {"counts": {"b": 2, "a": 1}, "note": "n", "@type": packed.type_url}}
    assert Known.from_json(json.dumps(document)).any == packed
    text = (
        f"any {{ [{packed.type_url}] {{ counts {{ value: 2 key: 'b' }} note: 'n' counts {{ key: 'a' value: 1 }} }} }}"
    )
    assert Known.from_text(text).any == packed


@pytest.mark.parametrize(
    ("payload", "fields"),
    [
        (wire.integer(1, 5) + wire.integer(1, 6), {"optionalInt32": 6}),
        (wire.integer(1, 2**32) + wire.delimited(14) + wire.delimited(31), {}),
        (wire.integer(31, 1) + wire.delimited(31, b"\2"), {"repeatedInt32": [1, 2]}),
        (wire.integer(111, 1) + wire.integer(115, 1), {"oneofBool": True}),
        (
            wire.delimited(18, wire.integer(1, 0)) + wire.delimited(56),
            {"optionalMessage": {}, "mapInt32Int32": {"0": 0}},
        ),
        (wire.integer(30, 1) + wire.integer(111, 1), {"oneofUint32": 1}),
    ],
)
def test_a_payload_prints_as_it_decodes(payload, fields):
    packed = Any(type_url=URL + "three.All", value=payload)
    assert json.loads(packed.to_json(schema=SCHEMA)) == {"@type": packed.type_url, **fields}
    assert Three.from_json(json.dumps(fields)).to_text() == Three.decode(payload).to_text()


def test_a_type_from_another_schema():
    message = Known(any=Any(type_url="example.com/a/three.Leaf", value=Leaf(a=1).encode()))
    assert message.to_text(one_line=True) == r'any { type_url: "example.com/a/three.Leaf" value: "\010\001" }'
    text = message.to_text(one_line=True, schema=SCHEMA)
    assert text == "any { [example.com/a/three.Leaf] { a: 1 } }"
    assert Known.from_text(text, schema=SCHEMA) == message
    assert Known.from_json(message.to_json(schema=SCHEMA), schema=SCHEMA) == message
    with pytest.raises(DecodeError, match=r"schema= at 1:7"):
        Known.from_text(text)


@pytest.mark.parametrize("url", ["a b/known.Known", "http://x/known.Known", "%z/known.Known", "/known.Known"])
def test_a_url_that_the_text_format_cannot_bracket(url):
    message = Known(any=Any(type_url=url, value=Known(note="n").encode()))
    assert Known.from_text(message.to_text()) == message


def test_an_any_takes_one_type():
    with pytest.raises(DecodeError, match="given twice"):
        Known.from_json('{"any": {"@type": "a/known.Known", "@type": "a/known.Known"}}')
    with pytest.raises(DecodeError, match="holds one message"):
        Known.from_text("any { value: '' [a/known.Known] {} }")
