"""Every call that takes a buffer refuses one whose bytes are addresses."""

import ctypes
import gzip
import pickle

import numpy as np
import pytest

from fastproto import DecodeError
from fastproto import wire as kernels
from tests.support.schemas import Leaf

CALLS = [
    Leaf.decode,
    Leaf.FromString,
    Leaf.decode_length_delimited,
    Leaf().merge,
    Leaf().merge_length_delimited,
    lambda data: Leaf().merge_field(1, 0, data),
    Leaf(a=1).encode_into,
    kernels.decode_varint,
    lambda data: kernels.decode_packed(data, "fixed64"),
]
ADDRESSES = {
    "objects": lambda: np.empty(4, object),
    "a view of objects": lambda: memoryview(np.empty(4, object)),
    "a pickle buffer": lambda: pickle.PickleBuffer(np.empty(4, object)),
    "a struct with an object": lambda: np.zeros(4, [("a", "i8"), ("b", [("c", object)])]),
    "ctypes objects": lambda: (ctypes.py_object * 4)(1, 2, 3, 4),
    "ctypes strings": lambda: (ctypes.c_char_p * 4)(b"a"),
    "ctypes wide strings": lambda: (ctypes.c_wchar_p * 4)("a"),
    "ctypes pointers": lambda: (ctypes.POINTER(ctypes.c_int) * 4)(),
}
if hasattr(np.dtypes, "StringDType"):
    ADDRESSES["NumPy strings"] = lambda: np.array(["a" * 40] * 4, np.dtypes.StringDType())


@pytest.mark.parametrize("make", ADDRESSES.values(), ids=ADDRESSES)
def test_a_buffer_of_addresses_is_refused(make):
    for call in CALLS:
        with pytest.raises(TypeError, match="bytes or numbers"):
            call(make())


@pytest.mark.parametrize("dtype", ["u1", "i2", "c8", "S8", [("Open", "i4"), ("Price", "f4")]])
def test_a_buffer_of_numbers_is_its_bytes(dtype):
    buffer = np.zeros(8, "u1").view(dtype)
    assert Leaf(s="abcdef").encode_into(buffer) == 8 and Leaf.decode(buffer).s == "abcdef"


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 3\n", "Git LFS pointer"),
        (gzip.compress(b"\x08\x01", mtime=0), "gzip"),
        (b'name: "dense"\n', "text format"),
        (bytes.fromhex("00 00000007 00 0801"), "Confluent"),
        (b"\0" + (2000).to_bytes(4, "big") + b"\x08\x01" * 1000, "gRPC"),
    ],
)
def test_an_error_says_what_wrong_input_looks_like(data, what):
    for call in (Leaf.decode, Leaf().merge):
        with pytest.raises(DecodeError, match=what) as caught:
            call(data)
        twin = pickle.loads(pickle.dumps(caught.value))
        assert what in caught.value.reason and str(twin) == str(caught.value)


def test_a_damaged_message_gets_no_guess():
    with pytest.raises(DecodeError) as caught:
        Leaf.decode(b"\x08\x01\x12\x05ab")
    assert "looks like" not in str(caught.value)
