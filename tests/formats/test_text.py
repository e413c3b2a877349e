"""The text format of ordinary messages."""

import pytest
from google.protobuf import text_format

from fastproto import DecodeError
from fastproto._formats import text_to_merge
from tests.formats.schemas import Known
from tests.support import wire
from tests.support.schemas import OWN, SCHEMA, Empty, Three, Two


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("", {}),
        ("# only a comment", {}),
        ("optional_int32:- # c\n 0x1F;", {"optional_int32": -31}),
        ("optional_int32: 017,optional_bool:t", {"optional_int32": 15, "optional_bool": True}),
        ("repeated_bool: [True, f, 1, 0x0, False]", {"repeated_bool": [True, False, True, False, False]}),
        ("repeated_float: [1f, .5, 2., 1E2F, -INF]", {"repeated_float": [1, 0.5, 2, 100, float("-inf")]}),
        ("repeated_int32: [] repeated_int32: 1 repeated_int32: [2, 3]", {"repeated_int32": [1, 2, 3]}),
        ("repeated_enum: [CRIMSON, -1, 77]", {"repeated_enum": [1, -1, 77]}),
        ("optional_string: 'a\"' # c\n \"'b\"", {"optional_string": "a\"'b"}),
        (r"optional_string: '\303' '\251\u00e9\U0001F600é'", {"optional_string": "éé\U0001f600é"}),
        (
            r"optional_bytes: '\a\b\f\n\r\t\v\?\0\18\1011\xF\xfff'",
            {"optional_bytes": b"\a\b\f\n\r\t\v?\0\x018A1\x0f\xfff"},
        ),
        (
            "optional_message: <a: 1> repeated_message [{}, <a: 2>]",
            {"optional_message": {"a": 1}, "repeated_message": [{}, {"a": 2}]},
        ),
        ("map_int32_int32 {value: 1} map_int32_int32: [{value: 2 key: 3}]", {"map_int32_int32": {0: 1, 3: 2}}),
        ("map_int32_int32 {key: 1 value: 1} map_int32_int32 {key: 1}", {"map_int32_int32": {1: 0}}),
    ],
)
def test_reads(text, fields):
    assert Three.from_text(text) == Three(**fields)


def test_layout():
    message = Three(optional_message={"s": "é'\n"}, repeated_enum=[1, 77], map_int32_int32={2: 0, -1: 5})
    lines = ["optional_message {", '  s: "é\\\'\\n"', "}", "repeated_enum: RED", "repeated_enum: 77"]
    lines += ["map_int32_int32 {", "  key: -1", "  value: 5", "}", "map_int32_int32 {", "  key: 2", "  value: 0", "}"]
    assert message.to_text() == "".join(f"{line}\n" for line in lines)
    assert message.to_text(one_line=True) == " ".join(line.strip() for line in lines)
    assert Three().to_text() == Three().to_text(one_line=True) == ""


def test_names_are_the_schemas_own():
    k, names = SCHEMA["awkward.K"], SCHEMA["awkward.Names"]
    assert k.from_text("from: 1").to_text() == "from: 1\n"
    assert names.from_text("e: [None, mro]").to_text() == "e: None\ne: mro\n"


def test_every_byte_comes_back():
    values = [b"x" * before + bytes([byte]) + b"7" * 9 for byte in range(256) for before in (0, 7, 8, 4095)]
    message = Two(repeated_bytes=values, repeated_string=[value.decode("utf-8", "surrogateescape") for value in values])
    assert message.to_text().isascii()
    assert Two.from_text(message.to_text()) == message


def test_values_in_a_row_make_one_packed_run():
    text = "recursive_message { optional_int32: 0 repeated_int32: 1 repeated_int32: [2] repeated_int64: [] }"
    assert Three.from_text(text).encode() == wire.delimited(27, wire.delimited(31, b"\1\2"))


def test_a_reserved_name_is_skipped():
    assert Known.from_text("retired { a: [1, 'b'] } note: 'n' retired: -1.5f") == Known(note="n")


def test_ignore_unknown_drops_fields_and_enum_values():
    text = """x < y: [1, -inf, "a" 'b'] [a.b/c.D] { z: [{}, <>] }; 7: 0x1f > [no.such]: E optional_enum: PINK
        repeated_enum: [PINK, RED, 77] map_string_enum { value: PINK key: "a" }
        map_string_enum { key: "b" value: RED }"""
    assert Two.from_text(text, ignore_unknown=True) == Two(repeated_enum=["RED"], map_string_enum={"b": "RED"})


@pytest.mark.parametrize("text", ["x", "x 1", "x: [1,]", "x { >", "x: 1x", "x: '\\q'", "x: [[1]]", "x {"])
def test_what_is_ignored_must_still_be_well_formed(text):
    with pytest.raises(DecodeError):
        Three.from_text(text, ignore_unknown=True)


def test_unknown_fields_print_by_number():
    data = b"".join(
        [
            wire.integer(1, 2**64 - 1),
            wire.tag(2, wire.FIXED32) + b"\1\0\0\xff",
            wire.tag(3, wire.FIXED64) + b"\2" + bytes(7),
            wire.delimited(4, b"hello"),
            wire.delimited(5, wire.integer(1, 7)),
            wire.delimited(6),
            wire.group(7, wire.group(1), wire.integer(2, 3)),
        ]
    )
    assert Empty.decode(data).to_text() == ""
    assert Empty.decode(data).to_text(one_line=True, unknown_fields=True) == (
        '1: 18446744073709551615 2: 0xff000001 3: 0x0000000000000002 4: "hello" 5 { 1: 7 } 6: "" 7 { 1 { } 2: 3 }'
    )


def test_unknown_fields_with_known_numbers_are_not_taken_for_those_fields():
    entry = wire.delimited(73, wire.delimited(1, b"\xff"), wire.integer(2, 77))
    message = Two.decode(wire.delimited(1, b"\xff") + wire.integer(21, 77) + entry)
    assert (message.to_text(), message.to_json()) == ("", "{}")
    assert message.to_text(one_line=True, unknown_fields=True) == r'1: "\377" 21: 77 73 { 1: "\377" 2: 77 }'


def test_text_to_merge_does_as_googles_merge():
    before = Three(optional_int32=5, optional_string="s", repeated_int32=[1], recursive_message={"optional_int32": 2})
    text = """optional_int32: 1 optional_int32: 0 optional_string: "" repeated_int32: 2
        recursive_message { optional_bool: true } recursive_message { optional_int32: 0 }"""
    theirs = text_format.Merge(text, OWN.upb("three.All").FromString(before.encode()))
    before.merge(text_to_merge(Three, text, False, None, 100))
    assert before == Three.decode(theirs.SerializeToString())
