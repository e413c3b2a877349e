"""Faults that users have reported in other Protocol Buffers and TFRecord libraries."""

import array
import importlib
import json
import sys
import zlib

import numpy as np
import pytest

import fastproto
from fastproto import _codegen, records
from fastproto.schemas.google.protobuf import Struct, Timestamp
from tests.safety.test_memory import malloc_bytes
from tests.support import wire
from tests.support.schemas import PROTOS, SCHEMA
from tests.support.schemas import Three as M


def test_memory_on_reassignment():
    message = M()
    before = sys.getallocatedblocks(), malloc_bytes()
    for number in range(1_000_000):
        message.optional_string = f"{number:0100}"
    assert sys.getallocatedblocks() - before[0] < 1000 and malloc_bytes() - before[1] < 100_000


def test_float_limits():
    assert M.from_json('{"optionalFloat": 3.4028235e38}').encode() == bytes.fromhex("5d ff ff 7f 7f")
    with pytest.raises(fastproto.DecodeError):
        M.from_json('{"optionalFloat": 3.5e38}')


def test_float_rounding():
    assert M(optional_float=0.95).optional_float == 0.949999988079071
    assert json.loads(M(optional_float=0.95).to_json(), parse_float=str) == {"optionalFloat": "0.95"}


def test_any_buffer_in():
    assert M.decode(array.array("B", [8, 1])).optional_int32 == 1


def test_any_buffer_for_bytes():
    assert M(optional_bytes=memoryview(b"ab")).encode() == bytes.fromhex("7a 02 61 62")


def test_bulk_and_single_agree():
    with pytest.raises(TypeError):
        M(repeated_int32=np.array([True]))


def test_array_for_a_scalar():
    with pytest.raises(TypeError):
        M(optional_fixed32=np.array([4]))


def test_widening_in_bulk():
    assert M(repeated_float=np.array([1, 2], "i4")).encode() == bytes.fromhex("ca 02 08 00 00 80 3f 00 00 00 40")


def test_depth():
    data = b""
    for _ in range(35):
        data = wire.delimited(1, wire.delimited(1, b"k"), wire.delimited(2, wire.delimited(5, data)))
    with pytest.raises(fastproto.DecodeError, match="max_depth"):
        Struct.decode(data)
    assert Struct.decode(data, max_depth=105).encode() == data


def test_keyword_field():
    message = SCHEMA["awkward.K"](from_=1)
    assert message.encode() == bytes.fromhex("08 01") and json.loads(message.to_json()) == {"from": 1}


def test_awkward_enum_names(tmp_path, monkeypatch):
    _codegen.generate([str(PROTOS / "own.binpb")], str(tmp_path / "awkward_cases"))
    monkeypatch.syspath_prepend(tmp_path)
    for cls in (SCHEMA["awkward.Names"], importlib.import_module("awkward_cases.awkward").Names):
        message = cls(e=["None", "mro"])
        assert message.e == [0, 1] and json.loads(message.to_json()) == {"e": ["None", "mro"]}
        assert message.to_text().split() == ["e:", "None", "e:", "mro"]
        assert cls.from_json(message.to_json()) == cls.from_text(message.to_text()) == message


def test_map_order():
    first, second = M(map_string_string={"a": "1", "b": "2"}), M(map_string_string={"b": "2", "a": "1"})
    assert first.encode(deterministic=True) == second.encode(deterministic=True)


def test_empty_oneof_member():
    message = M.decode(bytes.fromhex("82 07 00"))
    assert message.which_oneof("choice") == "oneof_message" and message.encode() == bytes.fromhex("82 07 00")


def test_zero_oneof_member():
    message = M.from_json('{"oneofUint32": 0}')
    assert message.encode() == bytes.fromhex("f8 06 00") and json.loads(message.to_json()) == {"oneofUint32": 0}


def test_recursive_type():
    message = M()
    assert message.recursive_message is None and message.encode() == b""


def test_range_errors():
    with pytest.raises(fastproto.EncodeError) as caught:
        Timestamp(seconds=1575237813000).to_json()
    assert all(part in str(caught.value) for part in ("seconds", "0001", "9999"))


def test_byte_order_mark():
    assert M.from_text(b"\xef\xbb\xbf# c\noptional_int32: 1").optional_int32 == 1


def test_pasted_quotes():
    with pytest.raises(fastproto.DecodeError, match=r"(?i)\u201c|U\+201C") as caught:
        M.from_text("optional_string: \u201ca\u201d")
    assert (caught.value.line, caught.value.column) == (1, 18)


def test_wrong_download():
    with pytest.raises(fastproto.DecodeError, match="HTML") as caught:
        M.from_text("<!DOCTYPE html>")
    assert (caught.value.line, caught.value.column) == (1, 1)


def test_compression_unsaid(tmp_path):
    payloads = [b"one", b"", b"three"]
    records.write(tmp_path / "plain", payloads)
    (tmp_path / "data.tfrecord").write_bytes(zlib.compress((tmp_path / "plain").read_bytes()))
    assert list(records.read(tmp_path / "data.tfrecord")) == payloads
