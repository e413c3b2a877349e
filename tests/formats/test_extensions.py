"""Extensions of the message's own schema and of another, and MessageSet."""

import json

import pytest
from google.protobuf import json_format, text_format

from fastproto import DecodeError, EncodeError
from tests.formats.schemas import FOREIGN
from tests.support import wire
from tests.support.schemas import PROTOS, SCHEMA, Pair, Two

BOTH = Pair((PROTOS / "foreign.binpb").read_bytes(), FOREIGN)
TEXTS = [
    ("two.All", "[two.ext_int32]: 0 [two.ext_packed]: 1 [two.ext_packed]: -2 [two.extgroup] { a: 1 }"),
    ("two.All", 'optional_int32: 1 [foreign.number]: 0 [foreign.note] { text: "t" } [foreign.color]: RED'),
    (
        "two.All",
        "recursive_message { [foreign.numbers]: 1 [foreign.numbers]: 2 [foreign.notes] { } [foreign.notes] { } }",
    ),
    ("two.Set", '[two.Item] { a: 1 set { [two.OtherItem] { s: "s" } } } [foreign.Note] { text: "t" }'),
]


@pytest.mark.parametrize(("name", "text"), TEXTS)
def test_agrees_with_google(name, text):
    cls, theirs = SCHEMA[name], text_format.Parse(text, BOTH.upb(name)())
    ours = cls.decode(theirs.SerializeToString())
    assert cls.from_text(text, schema=FOREIGN) == ours
    assert ours.to_text(one_line=True, schema=FOREIGN, unknown_fields=True) == text
    assert json.loads(ours.to_json(schema=FOREIGN)) == json_format.MessageToDict(theirs)
    assert cls.from_json(json_format.MessageToJson(theirs), schema=FOREIGN) == ours


def test_without_its_schema_an_extension_is_unknown():
    message = Two.decode(wire.integer(160, 5) + wire.integer(199, 6))
    assert (message.to_json(), message.to_text()) == ("{}", "")
    assert message.to_text(one_line=True, unknown_fields=True, schema=FOREIGN) == "[foreign.number]: 5 199: 6"
    with pytest.raises(DecodeError, match=r"unknown extension 'foreign\.number' of two\.All; .*schema= at 1:1"):
        Two.from_text("[foreign.number]: 5")
    with pytest.raises(DecodeError, match=r"did you mean 'two\.ext_int32'"):
        Two.from_json('{"[two.ext_int]": 5}')


def test_a_foreign_extension_is_given_once():
    text = "repeated_recursive { [foreign.number]: 1 } repeated_recursive { [foreign.number]: 2 %s }"
    assert len(Two.from_text(text % "", schema=FOREIGN).repeated_recursive) == 2
    with pytest.raises(DecodeError, match=r"repeated_recursive\[1\]\.\[foreign\.number\]: the field is given twice"):
        Two.from_text(text % "recursive_message {} [foreign.number]: 3", schema=FOREIGN)


@pytest.mark.parametrize("method", [Two.to_json, Two.to_text])
def test_bytes_that_do_not_fit_a_foreign_extension(method):
    with pytest.raises(EncodeError, match=r"two\.All\.\[foreign\.note\]: it holds an invalid message"):
        method(Two.decode(wire.delimited(162, b"\x0a\x7f")), schema=FOREIGN)


def test_an_extension_that_was_used_as_a_key_is_printed_with_no_schema():
    message = Two(optional_int32=1, repeated_recursive=[{}])
    message.repeated_recursive[0][FOREIGN["foreign.number"]] = 5
    theirs = BOTH.upb("two.All").FromString(message.encode())
    assert message.to_text() == text_format.MessageToString(theirs)
    assert json.loads(message.to_json()) == json_format.MessageToDict(theirs)
    assert Two.decode(message.encode()).to_text(one_line=True) == "optional_int32: 1 repeated_recursive { }"


def test_a_foreign_extension_is_printed_in_its_place_by_number():
    text = "[foreign.number]: 1 Single { } [foreign.numbers]: 2 optional_int32: 3 [two.ext_int32]: 4"
    theirs = text_format.Parse(text, BOTH.upb("two.All")())
    ours = Two.decode(theirs.SerializeToString())
    assert ours.to_text(schema=[FOREIGN]) == text_format.MessageToString(theirs)
    assert list(json.loads(ours.to_json(schema=[FOREIGN]))) == list(json_format.MessageToDict(theirs))
