"""`fastproto.wire`. The expected bytes follow the encoding guide."""

import array

import numpy as np
import pytest

from fastproto import DecodeError, _codec, wire
from tests import support

MINUS_ONE = "ff" * 9 + "01"
VARINTS = [(0, "00"), (127, "7f"), (128, "8001"), (150, "9601"), (2**63, "80" * 9 + "01"), (2**64 - 1, MINUS_ONE)]
RUNS = [
    ("int32", "i4", [3, 270, 86942, -1], "03 8e02 9ea705" + MINUS_ONE),
    ("enum", "i4", [1, -1], "01" + MINUS_ONE),
    ("int64", "i8", [-(2**63), 2**63 - 1], "80" * 9 + "01" + "ff" * 8 + "7f"),
    ("uint32", "u4", [2**32 - 1], "ffffffff0f"),
    ("uint64", "u8", [2**64 - 1], MINUS_ONE),
    ("sint32", "i4", [0, -1, 1, 2**31 - 1, -(2**31)], "00 01 02 feffffff0f ffffffff0f"),
    ("sint64", "i8", [-2, -(2**63)], "03" + MINUS_ONE),
    ("fixed32", "u4", [1], "01000000"),
    ("sfixed32", "i4", [-2], "feffffff"),
    ("fixed64", "u8", [1], "0100000000000000"),
    ("sfixed64", "i8", [-2], "feffffffffffffff"),
    ("float", "f4", [1.0], "0000803f"),
    ("double", "f8", [-2.0], "00000000000000c0"),
    ("bool", "?", [True, False], "01 00"),
]


@pytest.mark.parametrize(("kind", "dtype", "values", "body"), RUNS, ids=[run[0] for run in RUNS])
def test_packed_runs(kind, dtype, values, body):
    body = bytes.fromhex(body)
    assert wire.encode_packed(values, kind) == body
    assert wire.encode_packed(iter(values), kind) == body
    assert wire.encode_packed(np.array(values, dtype), kind) == body
    assert wire.encode_packed([], kind) == b""
    for data, expected in ((body, values), (b"", [])):
        decoded = wire.decode_packed(data, kind)
        assert (type(decoded), decoded.dtype, decoded.tolist()) == (np.ndarray, dtype, expected)


@pytest.mark.parametrize("kind", ["int32", "fixed32"])
def test_a_decoded_array_is_writable_and_its_own(kind):
    data = bytearray(4)
    decoded = wire.decode_packed(data, kind)
    decoded[0] = 7
    assert data == bytes(4)
    data.clear()
    assert decoded[0] == 7


@pytest.mark.parametrize(
    "values",
    [np.array([1, 300], "u2"), np.array([1, 300], ">i8"), np.array([1, 0, 300])[::2], array.array("h", [1, 300])],
)
def test_any_integer_array_is_encoded(values):
    assert wire.encode_packed(values, "int32") == b"\x01\xac\x02"


def test_varints_that_are_padded_or_too_wide():
    assert wire.decode_packed(bytes.fromhex("818000 8580808010"), "uint32").tolist() == [1, 5]
    assert wire.decode_packed(bytes.fromhex("02 8000 8080808010"), "bool").tobytes() == b"\x01\x00\x01"


@pytest.mark.parametrize(
    ("kind", "body"),
    [("int64", "01 80"), ("int64", "80" * 10 + "00"), ("bool", "80"), ("float", "000000"), ("double", "00" * 12)],
)
def test_a_damaged_run_is_refused(kind, body):
    with pytest.raises(DecodeError):
        wire.decode_packed(bytes.fromhex(body), kind)


@pytest.mark.parametrize(
    ("kind", "values", "error"),
    [
        ("int32", [2**31], ValueError),
        ("int32", np.array([2**31]), ValueError),
        ("uint64", np.array([-1]), ValueError),
        ("int32", [1.5], TypeError),
        ("int32", np.array([True]), TypeError),
        ("int32", 5, TypeError),
    ],
)
def test_wrong_values_are_refused(kind, values, error):
    with pytest.raises(error):
        wire.encode_packed(values, kind)


@pytest.mark.parametrize("kind", ["string", "bytes", "message", "group", "int"])
def test_a_kind_that_cannot_be_packed_is_named(kind):
    with pytest.raises(ValueError, match=kind):
        wire.encode_packed([], kind)
    with pytest.raises(ValueError, match=kind):
        wire.decode_packed(b"", kind)


@pytest.mark.parametrize(("value", "varint"), VARINTS)
def test_single_varints(value, varint):
    varint = bytes.fromhex(varint)
    assert wire.encode_varint(value) == varint
    assert wire.decode_varint(varint) == (value, len(varint))
    assert wire.decode_varint(bytearray(b"\xff\xff" + varint + b"\xff"), 2) == (value, 2 + len(varint))


def test_a_negative_varint_takes_ten_bytes():
    assert wire.encode_varint(-1).hex() == MINUS_ONE


@pytest.mark.parametrize("value", [2**64, -(2**63) - 1])
def test_a_varint_holds_64_bits(value):
    with pytest.raises(ValueError):
        wire.encode_varint(value)


@pytest.mark.parametrize("varint", ["", "80", "80" * 10 + "00"])
def test_a_damaged_varint_is_refused(varint):
    with pytest.raises(DecodeError):
        wire.decode_varint(bytes.fromhex(varint))


@pytest.mark.parametrize("offset", [-1, 2, 3])
def test_an_offset_outside_the_data_is_refused(offset):
    with pytest.raises(ValueError):
        wire.decode_varint(b"\x01\x01", offset)


def test_the_kernel_is_a_usable_one():
    assert wire.kernel() in _codec.usable_kernels()
    assert "portable" in _codec.usable_kernels()


@pytest.mark.parametrize("name", sorted({"avx2", "avx512", "neon", "mmx"} - set(_codec.usable_kernels())))
def test_forcing_a_kernel_that_cannot_run_fails_at_import(name):
    source = """
        try:
            import fastproto.wire
        except ImportError as error:
            print(error)
    """
    message = support.run_python(source, FASTPROTO_KERNEL=name)
    assert "FASTPROTO_KERNEL" in message and name in message and "portable" in message


def test_numpy_is_imported_on_first_need():
    source = """
        import sys
        from fastproto import wire
        wire.decode_varint(wire.encode_packed([1], "int32"))
        print("numpy" in sys.modules)
    """
    assert support.run_python(source) == "False\n"
