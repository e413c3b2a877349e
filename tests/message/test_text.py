"""Strings that are not ASCII, at the sizes where the kernels take over. Python's own codec is the reference."""

import random
import sys

import pytest

from fastproto import DecodeError, EncodeError, _codec
from tests import support
from tests.support import wire
from tests.support.schemas import Three, Two

NUMBER = 14  # optional_string
EDGES = [0x7F, 0x80, 0xFF, 0x100, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
FAULTS = ["80", "c0af", "c2", "e080af", "e282", "eda080", "f08080af", "f09f98", "f4908080", "f5808080", "ff"]


def texts():
    rng = random.Random(1)
    for widest in range(len(EDGES)):
        for length in (1, 2, 7, 20, 31, 32, 63, 64, 65, 130, 1000):
            yield "".join(chr(rng.choice([97, *EDGES[: widest + 1]])) for _ in range(length))
            at = rng.randrange(length)
            yield "a" * at + chr(EDGES[widest]) + "a" * (length - at)


def test_text_goes_both_ways_as_python_has_it():
    for text in texts():
        data = wire.delimited(NUMBER, text.encode())
        assert Three(optional_string=text).encode() == data
        found = Three.decode(data).optional_string
        assert found == text
        assert sys.getsizeof(found) == sys.getsizeof(text.encode().decode()), "the str is not the narrowest"
        assert Three(optional_string=found).encode() == data
        assert found.encode() == text.encode()  # This reads the form that was left in the str.


@pytest.mark.parametrize("kernel", _codec.usable_kernels())
def test_each_kernel_does_so_and_python_frees_what_it_made(kernel):
    source = "from tests.message import test_text as t; t.test_text_goes_both_ways_as_python_has_it()"
    debug = {} if support.SANITIZED else {"PYTHONMALLOC": "debug"}
    support.run_python(source, FASTPROTO_KERNEL=kernel, **debug)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 90), (1, 90), (31, 90), (90, 0), (90, 1), (500, 500)])
def test_a_fault_is_found_at_its_offset_or_else_kept(fault, before, after):
    body = "é".encode() * before + bytes.fromhex(fault) + b"a" * after
    data = wire.delimited(NUMBER, body)
    with pytest.raises(DecodeError, match="invalid UTF-8") as caught:
        Three.decode(data)
    assert caught.value.offset == len(data) - len(body) + 2 * before
    text = Two.decode(data).optional_string
    assert text == body.decode("utf-8", "surrogateescape")
    assert Two(optional_string=text).encode() == data


@pytest.mark.parametrize("letter", ["a", "я", "😀"])
@pytest.mark.parametrize("before", [0, 10, 63, 200, 300])
def test_a_surrogate_is_refused_wherever_it_stands(letter, before):
    text = letter * before + "\ud800" + letter * 5
    for name, value in (("optional_string", text), ("repeated_string", [text]), ("map_string_string", {"k": text})):
        with pytest.raises(ValueError, match=f"{name}.*surrogate at index {before}"):
            Three(**{name: value})
    message = Three()
    message.repeated_string.append(text)
    with pytest.raises(EncodeError, match="surrogate"):
        message.encode()
