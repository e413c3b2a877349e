"""`+=` on a list field and `|=` on a map."""

import pytest

from fastproto import EncodeError
from tests.support.schemas import Three


class Counted:
    """A map value that has to be converted whenever it is checked."""

    checks = 0

    def __index__(self):
        Counted.checks += 1
        return 1


class CountedFields(dict):
    def items(self):
        Counted.checks += 1
        return super().items()


def test_a_loop_does_not_check_the_old_items_again_and_again():
    message, rounds = Three(), 1000
    Counted.checks = 0
    for number in range(rounds):
        message.repeated_message += [CountedFields(a=number)]
        message.map_int32_int32 |= {number: Counted()}
    assert 2 * rounds <= Counted.checks <= 20 * rounds
    plain = Three(repeated_message=[{"a": n} for n in range(rounds)], map_int32_int32=dict.fromkeys(range(rounds), 1))
    assert message.encode(deterministic=True) == plain.encode(deterministic=True)


def test_a_mistake_is_raised_on_its_line():
    message = Three(repeated_string=["a"] * 100, map_int32_int32=dict.fromkeys(range(100), 1))
    with pytest.raises(TypeError, match=r"repeated_string\[101\]: expected a str"):
        message.repeated_string += ["b", 5]
    with pytest.raises(ValueError, match=r"map_int32_int32\[100\]: 4294967296 is out of range"):
        message.map_int32_int32 |= {100: 2**32}


def test_a_mistake_among_many_is_raised_by_encode():
    message = Three()
    message.repeated_string += [5, *"abcdefghijklmnopqrstuvwxyz"]
    with pytest.raises(EncodeError, match=r"repeated_string\[0\]"):
        message.encode()
