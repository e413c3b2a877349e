"""The edges of the binary format. Each row holds the specified result, and is put to upb as well."""

import pytest
from google.protobuf import descriptor_pb2

import fastproto
from tests.support import wire
from tests.support.oracle import assert_agrees
from tests.support.schemas import OWN, SCHEMA, Three, Two

TEN = "ff" * 9

# Input, and its deterministic form.
ACCEPTED = {
    "empty": ("three.All", "", ""),
    "last value wins": ("three.All", "0801 0802", "0802"),
    "implicit zero after a value": ("three.All", "0801 0800", ""),
    "explicit zero": ("two.All", "0800", "0800"),
    "negative zero": ("three.All", "5d00000080", "5d00000080"),
    "signalling NaN": ("three.All", "5d0100807f", "5d0100807f"),
    "NaN with a payload": ("three.All", "61010000000000f8ff", "61010000000000f8ff"),
    "padded tag": ("three.All", "8880808000 01", "0801"),
    "padded length": ("three.All", "72 8180808000 61", "720161"),
    "padded value": ("three.All", "08 81808080808080808000", "0801"),
    "spare bits of a tenth byte": ("three.All", f"10 {TEN}7f", f"10 {TEN}01"),
    "five-byte negative int32": ("three.All", "08 ffffffff0f", f"08 {TEN}01"),
    "uint32 is truncated": ("three.All", "18 8180808010", "1801"),
    "truncated to an implicit zero": ("three.All", "18 8080808010", ""),
    "sint32 is truncated first": ("three.All", "28 8380808010", "2803"),
    "bool from a high bit": ("three.All", "68 8080808010", "6801"),
    "packed bools": ("three.All", "da02 04 02008001", "da02 03 010001"),
    "greatest field number": ("three.All", "f8ffffff0f 01", "f8ffffff0f 01"),
    "empty packed run": ("three.All", "fa01 00", ""),
    "unpacked for packed": ("three.All", "f80101 f80102", "fa01 02 0102"),
    "packed for unpacked": ("three.All", "ca05 02 0102", "c80501 c80502"),
    "mixed runs": ("three.All", "fa010101 f80102 0801 fa010103", "0801 fa01 03 010203"),
    "message in pieces": ("three.All", "9201 04 08011802 0801 9201 04 08021804", "0801 9201 06 0802 1a020204"),
    "empty message": ("three.All", "9201 00", "9201 00"),
    "oneof changes hands": ("three.All", "8207 02 0801 f806 01 8207 02 1200", "8207 00"),
    "oneof member in pieces": ("three.All", "8207 02 0801 8207 03 120161", "8207 05 0801 120161"),
    "two oneofs": ("three.All", "f80600 800100", "800100 f80600"),
    "empty map entry": ("three.All", "c203 00", "c203 04 0800 1000"),
    "map entry without its message": ("three.All", "ba04 03 0a0161", "ba04 05 0a0161 1200"),
    "map value before key": ("three.All", "c203 04 1002 0801", "c203 04 0801 1002"),
    "last key in an entry wins": ("three.All", "c203 06 0801 1002 0803", "c203 04 0803 1002"),
    "last entry wins": ("three.All", "ba04 04 12020801 ba04 02 1200", "ba04 04 0a00 1200"),
    "map value in pieces": ("three.All", "ba04 08 12020801 12021802", "ba04 09 0a00 1205 0801 1a0102"),
    "unknown field in a map entry": ("three.All", "c203 06 080110021803 0801", "0801 c203 06 080110021803"),
    "wrong wire type": ("three.All", "0a0101 1001", "1001 0a0101"),
    "group for a message": ("two.All", "9301 0801 9401 a80101", "a80101 9301 0801 9401"),
    "message for a group": ("two.All", "ca0c 02 0801", "ca0c 02 0801"),
    "group in pieces": ("two.All", "cb0c 0801 cc0c cb0c 1200 cc0c", "cb0c 0801 1200 cc0c"),
    "repeated group": ("two.All", "d30c d40c d30c 0801 d40c", "d30c d40c d30c 0801 d40c"),
    "delimited edition field": ("edition.All", "cb0c 0801 cc0c 0801", "0801 cb0c 0801 cc0c"),
    "undeclared open enum": ("three.All", "b00101 a80107", "a80107 b00101"),
    "undeclared closed enum": ("two.All", "a80101 a80107 f80600", "a80101 f80600 a80107"),
    "closed enum is truncated first": ("two.All", "a801 8180808010", "a80101"),
    "undeclared in a closed run": ("two.All", "9a03 03 010702", "9a03 02 0102 980307"),
    "undeclared leaves a oneof alone": ("two.All", "f80601 b80707", "f80601 b80707"),
    "undeclared in a closed map": ("two.All", "ca04 05 0a0161 1007 f80600", "f80600 ca04 05 0a0161 1007"),
    "closed edition enum": ("edition.All", "a80802 880f01", "880f01 a80802"),
    "stray bytes in proto2": ("two.All", "7202 ffc3", "7202 ffc3"),
    "stray bytes by feature": ("edition.All", "a208 01 ff", "a208 01 ff"),
    "unknown fields are sorted stably": ("three.Empty", "1002 0a00 1001 088100", "0a00 0801 1002 1001"),
    "unknown group": ("three.Empty", "8b00 088100 8c00", "0b 0801 0c"),
}

REFUSED = {
    "field number 0": "0000",
    "field number 0 in an unknown group": "f301 0001 f401",
    "wire type 6": "0e",
    "wire type 7": "0f",
    "cut tag": "88",
    "six-byte tag": "888080808000 01",
    "tag past 32 bits": "8880808010 01",
    "no value": "08",
    "cut varint": "0880",
    "eleven-byte varint": f"08 {TEN}ff01",
    "eleven-byte unknown varint": f"f001 {TEN}ff01",
    "cut fixed32": "3d 000000",
    "cut fixed64": "41 00000000000000",
    "no length": "72",
    "six-byte length": "72 818080808000 61",
    "length past 32 bits": "72 8180808010 61",
    "negative length": f"72 {TEN}01",
    "length past the end": "72 02 61",
    "length past the parent's end": "9201 02 1201 61",
    "varint past the parent's end": "9201 02 0880 01",
    "cut packed varint": "fa01 02 0180 01",
    "eleven-byte packed varint": f"fa01 0b {TEN}ff01",
    "ragged packed fixed32": "aa02 03 000000",
    "ragged packed fixed64": "b202 04 00000000",
    "open group": "f301",
    "stray end of group": "f401",
    "wrong end of group": "f301 fc01",
    "group that leaves its message": "9201 01 23 24",
    "end of group inside a message": "f301 f401 9201 02 9401",
    "fault in an overwritten value": "9201 01 08 9201 00",
    "fault in a displaced oneof member": "8207 01 08 f80600",
    "fault in a replaced map entry": "ba04 03 120108 ba04 00",
}

BAD_UTF8 = [
    "80",
    "c3",
    "c080",
    "c1bf",
    "e08080",
    "e09fbf",
    "eda080",
    "edbfbf",
    "f08f8080",
    "f4908080",
    "f5808080",
    "ff",
]


@pytest.mark.parametrize(("name", "given", "expected"), ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(name, given, expected):
    assert SCHEMA[name].decode(bytes.fromhex(given)).encode(deterministic=True) == bytes.fromhex(expected)
    assert_agrees(OWN, name, bytes.fromhex(given))


@pytest.mark.parametrize(("name", "given", "expected"), [row for row in ACCEPTED.values() if row[0].endswith("All")])
@pytest.mark.parametrize("holder", [27, 49], ids=["singular", "repeated"])
def test_accepted_below_the_top(name, given, expected, holder):
    data = wire.delimited(holder, bytes.fromhex(given))
    assert SCHEMA[name].decode(data).encode(deterministic=True) == wire.delimited(holder, bytes.fromhex(expected))
    assert_agrees(OWN, name, data)


@pytest.mark.parametrize("given", REFUSED.values(), ids=REFUSED)
def test_refused(given):
    for before in (b"", wire.delimited(15, bytes(40))):
        for data in (
            before + bytes.fromhex(given),
            wire.delimited(27, before, bytes.fromhex(given)) + b"\x08\x01" * 20,
        ):
            assert assert_agrees(OWN, "three.All", data) is None


@pytest.mark.parametrize("bad", BAD_UTF8)
def test_bad_utf8_is_found_at_every_position(bad):
    for before in range(40):
        for after in (0, 1, 40):
            text = b"a" * before + bytes.fromhex(bad) + b"z" * after
            with pytest.raises(fastproto.DecodeError, match="UTF-8") as caught:
                Three.decode(wire.delimited(14, text))
            assert caught.value.offset == 2 + before
            lenient = Two.decode(wire.delimited(14, text))
            assert lenient.optional_string == text.decode("utf-8", "surrogateescape")
            assert Two(optional_string=lenient.optional_string).encode() == wire.delimited(14, text)


@pytest.mark.parametrize("character", "\0\x7f\x80\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0010ffff", ids=ascii)
def test_good_utf8_is_read_at_every_position(character):
    for before in range(40):
        text = "a" * before + character + "z" * (before % 3)
        assert Three.decode(wire.delimited(14, text.encode())).optional_string == text


@pytest.mark.parametrize("number", [1, 15, 16, 127, 128, 1000, 2047, 2048, 2**29 - 1])
def test_a_field_is_checked_whatever_its_number(number):
    files = descriptor_pb2.FileDescriptorSet()
    declared = files.file.add(name="lines.proto", syntax="proto3").message_type.add(name="Lines")
    declared.field.add(name="lines", number=number, type="TYPE_STRING", label="LABEL_REPEATED")
    cls = fastproto.load(files.SerializeToString())["Lines"]
    lines = ["", "a" * 127, "b" * 128, "c"]
    data = b"".join(wire.delimited(number, line.encode()) for line in lines)
    assert cls.decode(data).lines == lines
    with pytest.raises(fastproto.DecodeError, match="UTF-8"):
        cls.decode(data + wire.delimited(number, b"\xff"))


def test_a_character_cannot_borrow_bytes_from_the_next_field():
    assert assert_agrees(OWN, "three.All", bytes.fromhex("7201c3 a80101")) is None


@pytest.mark.parametrize("size", [1, 126, 127, 128, 16382, 16383, 16384, 2**21 - 4, 2**21])
def test_lengths_around_each_varint_size(size):
    blob = bytes(size)
    expected = wire.delimited(27, wire.delimited(27, wire.delimited(15, blob)))
    assert Three(recursive_message={"recursive_message": {"optional_bytes": blob}}).encode() == expected
    assert Three.decode(expected).recursive_message.recursive_message.optional_bytes == blob


@pytest.mark.parametrize(
    ("length", "size"),
    [("7f", 127), ("8001", 128), ("ff7f", 16383), ("808001", 16384), ("8000", 0), ("8100", 1), ("808100", 128)],
)
def test_an_item_may_have_any_form_of_length(length, size):
    first, last = wire.delimited(45, b"a"), wire.delimited(45, b"z")
    message = Three.decode(first + bytes.fromhex("ea02" + length) + bytes(size) + last + b"\x08\x01")
    assert message.encode() == b"\x08\x01" + first + wire.delimited(45, bytes(size)) + last
    assert message.repeated_bytes == [b"a", bytes(size), b"z"]


def test_unknown_fields_keep_their_bytes_and_order():
    unknown = bytes.fromhex("f001 8100  e301 0801 e401  b501 01020304  b101 0102030405060708  ba01 02 ffff")
    message = Three.decode(unknown[:4] + b"\x08\x01" + unknown[4:])
    message.optional_int32 = 2
    assert message.encode() == b"\x08\x02" + unknown
    assert len(fastproto.unknown_fields(message)) == 5
