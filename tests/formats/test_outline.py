"""The places of members in text, and whole columns of JSON: what the configs and the Arrow tables build on."""

from itertools import pairwise

import numpy as np
import pytest

import fastproto
from fastproto._formats import json_of_many, many_of_json, outline
from fastproto.schemas.google.protobuf import Struct, Value


def spans(data, offset, is_json):
    return [(name, data[start:value], data[value:end]) for name, start, value, end in outline(data, offset, is_json)]


def test_text_fields_end_at_their_last_byte():
    data = b"a: - 1; s : 'x' # c\n \"y\"  # d\n[ p.e ] < b: [] >, l: [ {}, 'z' , 3f ]\n[a/p.T]{}"
    assert spans(data, -1, False) == [
        ("a", b"a: ", b"- 1"),
        ("s", b"s : ", b"'x' # c\n \"y\""),
        ("[p.e]", b"[ p.e ] ", b"< b: [] >"),
        ("l", b"l: ", b"[ {}, 'z' , 3f ]"),
        ("[a/p.T]", b"[a/p.T]", b"{}"),
    ]
    assert spans(data, data.index(b"<"), False) == [("b", b"b: ", b"[]")]
    assert spans(data, data.index(b"[]"), False) == []
    assert spans(data, data.index(b"[ {"), False) == [("", b"", b"{}"), ("", b"", b"'z'"), ("", b"", b"3f")]


def test_json_members_end_at_their_last_byte():
    data = b' {"\\u00e9" : null , "b": [1, {"c": ""} ] }\n'
    assert outline(data, -1, True) == [("", 1, 1, len(data) - 1)]
    assert spans(data, 1, True) == [("é", b'"\\u00e9" : ', b"null"), ("b", b'"b": ', b'[1, {"c": ""} ]')]
    assert spans(data, data.index(b"["), True) == [("", b"", b"1"), ("", b"", b'{"c": ""}')]


@pytest.mark.parametrize(
    ("data", "offset", "is_json"),
    [(b"a {", -1, False), (b"a: 1", 0, False), (b"{} {}", -1, True), (b"1", 0, True), (b"[" * 2000, 0, True)],
)
def test_bad_syntax_is_refused_with_its_place(data, offset, is_json):
    with pytest.raises(fastproto.DecodeError, match=r"at 1:\d+$"):
        outline(data, offset, is_json)


@pytest.mark.parametrize("offset", [-2, 2])
def test_an_offset_outside_the_input_is_refused(offset):
    with pytest.raises(ValueError, match="outside"):
        outline(b"{}", offset, True)


def column(rows):
    return b"".join(rows), np.cumsum([0, *map(len, rows)], dtype=np.int64)


def rows_of(data, offsets, _errors):
    ends = np.frombuffer(offsets, np.int64)
    return [data[start:stop] for start, stop in pairwise(ends)]


def test_a_column_of_values_becomes_json():
    values = [Value(bool_value=True), Value(), Value(number_value=np.nan), Value(string_value="a"), Value(null_value=0)]
    result = json_of_many(Value, *column([*(value.encode() for value in values), b"\xff"]), b"\1\1\1\0\1\1")
    assert rows_of(*result) == [b"true", b"", b"", b"", b"null", b""]
    assert {row: type(error) for row, error in result[2].items()} == {
        2: fastproto.EncodeError,
        5: fastproto.DecodeError,
    }


def test_a_column_of_json_becomes_payloads():
    result = many_of_json(Struct, *column([b'{"a":true}', b"1", b"2", b"{}"]), None)
    assert rows_of(*result) == [b"\n\x07\n\x01a\x12\x02 \x01", b"", b"", b""]
    assert list(result[2]) == [1, 2]
    with pytest.raises(ValueError, match="outside"):
        many_of_json(Struct, b"{}", np.array([0, 3], np.int64), None)
