"""Numbers to and from decimal, against Python's and NumPy's own conversions and exact fractions."""

import decimal
import json
import locale
import random
import struct
from fractions import Fraction

import numpy as np
import pytest

from fastproto import DecodeError
from tests.support.schemas import INTEGERS, Three

COUNT = 20_000


def random_reals(dtype, seed):
    """Random bits, ordinary values, and every power of two with its neighbours."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp))
    values = np.concatenate(
        [
            np.frombuffer(rng.bytes(COUNT * info.bits // 8), dtype),
            rng.normal(size=COUNT).astype(dtype),
            (rng.integers(0, 10**5, COUNT) * 10.0 ** rng.integers(-8, 20, COUNT)).astype(dtype),
            powers,
            np.nextafter(powers, dtype(0)),
            np.nextafter(powers, dtype("inf")),
            np.array([0.0, -0.0, info.max], dtype),
        ]
    )
    return values[np.isfinite(values)]


def printed(field, values):
    return [line.partition(": ")[2] for line in Three(**{field: values}).to_text().splitlines()]


def read(field, numbers):
    return np.asarray(getattr(Three.from_text(f"{field}: [{', '.join(numbers)}]"), field))


def nearest_float(text):
    exact = Fraction(text)
    near = np.float32(float(exact))
    candidates = [np.nextafter(near, np.float32("-inf")), near, np.nextafter(near, np.float32("inf"))]
    return min(candidates, key=lambda value: (abs(Fraction(float(value)) - exact), value.view(np.uint32) & 1))


def test_doubles_print_as_repr():
    values = random_reals(np.float64, 1)
    assert printed("repeated_double", values) == [repr(value) for value in values.tolist()]


def test_floats_print_their_shortest_digits():
    values = random_reals(np.float32, 2)
    assert printed("repeated_float", values) == [repr(float(str(value))) for value in values]


@pytest.mark.parametrize(("field", "dtype"), [("repeated_float", np.float32), ("repeated_double", np.float64)])
def test_reals_come_back_exactly(field, dtype):
    message = Three(**{field: random_reals(dtype, 3)})
    assert Three.from_text(message.to_text()) == message
    assert Three.from_json(message.to_json()) == message


def test_floats_survive_parsers_that_go_through_a_double():
    values = np.array([0x15AE43FD, 0x95AE43FD, 0x7F7FFFFF, 0xFF7FFFFF], np.uint32).view(np.float32)
    doubles = np.array(json.loads(Three(repeated_float=values).to_json())["repeatedFloat"])
    assert doubles.astype(np.float32).tolist() == values.tolist()
    assert abs(doubles).max() <= float(np.finfo(np.float32).max)


def test_doubles_are_rounded_correctly():
    rng = random.Random(4)
    numbers = [f"{rng.randrange(10 ** rng.randint(1, 30))}e{rng.randint(-360, 320)}" for _ in range(COUNT)]
    numbers += [f"0.{rng.randrange(10**25):0{rng.randint(1, 40)}}" for _ in range(COUNT)]
    numbers += ["9007199254740993", "2.4703282292062327e-324", "2.4703282292062328e-324", "1.7976931348623158e308"]
    numbers += ["1.7976931348623159e308", "1" + "0" * 400 + "e-400", "0." + "0" * 400 + "1e401", "1e-" + "9" * 30]
    assert read("repeated_double", numbers).tolist() == [float(number) for number in numbers]


def around_ties(values):
    """The point midway to each value's successor, and numbers a hair to each side."""
    with decimal.localcontext(decimal.Context(prec=1200)):
        for value in values:
            tie = (decimal.Decimal(float(value)) + decimal.Decimal(float(np.nextafter(value, np.inf)))) / 2
            for hair in ("0", "1e-17", "-1e-17", "1e-19", "-1e-19", "1e-60", "-1e-60"):
                yield str(tie * (1 + decimal.Decimal(hair)))


def test_doubles_near_a_tie():
    numbers = list(around_ties(random_reals(np.float64, 5)[:-3:150]))
    assert read("repeated_double", numbers).tolist() == [float(number) for number in numbers]


def test_floats_are_rounded_once():
    numbers = list(around_ties(random_reals(np.float32, 6)[:-3:150]))
    assert read("repeated_float", numbers).tolist() == [nearest_float(number) for number in numbers]


def test_float_limits():
    assert Three.from_json('{"optionalFloat": 3.4028235e38}').encode() == bytes.fromhex("5d ff ff 7f 7f")
    with pytest.raises(DecodeError, match=r"optional_float: 3\.5e38 is out of range for float"):
        Three.from_json('{"optionalFloat": 3.5e38}')
    tie = 2**128 - 2**103
    assert read("repeated_float", [str(tie - 1), str(tie), "-1e39"]).tolist() == [2.0**128 - 2**104, np.inf, -np.inf]


def test_a_float_prints_as_it_was_typed():
    assert Three(optional_float=0.95).to_json() == '{"optionalFloat":0.95}'
    assert Three(optional_float=0.95).to_text() == "optional_float: 0.95\n"


def test_values_that_are_not_finite():
    message = Three(repeated_double=[np.inf, -np.inf, np.nan])
    assert message.to_json() == '{"repeatedDouble":["Infinity","-Infinity","NaN"]}'
    assert printed("repeated_double", message.repeated_double) == ["inf", "-inf", "nan"]
    assert Three.from_json(message.to_json()) == Three.from_text(message.to_text()) == message


def test_negative_zero_is_kept():
    expected = b"\x61" + struct.pack("<d", -0.0)
    assert Three.from_json('{"optionalDouble": -0}').encode() == expected
    assert Three.from_text("optional_double: -0").encode() == expected


def test_the_locale_does_not_matter():
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        for name in ("de_DE.UTF-8", "fr_FR.UTF-8", "de-DE"):
            try:
                locale.setlocale(locale.LC_NUMERIC, name)
                break
            except locale.Error:
                continue
        else:
            pytest.skip("no locale with a decimal comma is installed")
        assert printed("repeated_double", read("repeated_double", ["1.5", "1.5e-310"])) == ["1.5", "1.5e-310"]
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_limits(kind):
    least, greatest, _ = INTEGERS[kind]
    field = f"repeated_{kind}"
    values = [least, greatest, *(10**n + step for n in range(20) for step in (-1, 0) if 10**n < greatest)]
    assert printed(field, values) == [str(value) for value in values]
    for spell in (str, hex, lambda value: oct(value).replace("o", "")):
        assert read(field, map(spell, values)).tolist() == values
        for value in (least - 1, greatest + 1, 2**64 + 4, 2**80):
            with pytest.raises(DecodeError, match=rf"out of range for {kind} \({least} to {greatest}\)"):
                read(field, [spell(value)])
    for spell in ("{}", '"{}"', "{}.000", "{}e0"):
        assert (
            list(getattr(Three.from_json(f'{{"{field}": [{",".join(map(spell.format, values))}]}}'), field)) == values
        )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.8446744073709551615e19", 2**64 - 1),
        ("9007199254740993.0", 2**53 + 1),
        ("1" + "0" * 30 + "e-29", 10),
        ("0e999", 0),
    ],
)
def test_json_integers_never_pass_through_a_double(text, value):
    assert Three.from_json(f'{{"optionalUint64": {text}}}').optional_uint64 == value


@pytest.mark.parametrize("text", ["0.5", "1.00000000000000000000000001", "1e-1", "1e-99999999999999999999"])
def test_json_integers_must_be_whole(text):
    with pytest.raises(DecodeError, match="expected a whole number"):
        Three.from_json(f'{{"optionalInt64": {text}}}')


@pytest.mark.parametrize("separator", [",", ", ", ",\r\n" + " " * 14, " ,", "," + " " * 40])
@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_list_of_reals_reads_as_its_items_do(kind, separator):
    rng = random.Random(kind + separator)
    ties = ["1.0000000596046448", "1.0000000596046447", "256.0000152587890625", "128.00000762939453", "999." + "9" * 16]
    others = ["0.0", "-0.0", "1", "1.5e3", "1234.5", '"NaN"', '"0.5"', *ties]
    items = [f"{rng.gauss(0, 10 ** rng.randrange(4)):.{rng.randint(1, 18)}f}" for _ in range(3000)] + others * 20
    rng.shuffle(items)
    quoted = (item if item[0] == '"' else f'"{item}"' for item in items)  # The general path takes these.
    fast, general = (Three.from_json(f'{{"repeated_{kind}":[{separator.join(each)}]}}') for each in (items, quoted))
    assert fast.encode() == general.encode()
    for bad in "01.5", "1.", "-.5", "1.5.5", "--1.5", "", "1.5x", "/":
        with pytest.raises(DecodeError, match=rf"repeated_{kind}\[9\]|repeated_{kind}\[8\]: expected ','"):
            Three.from_json(f'{{"repeated_{kind}":[{separator.join(["0.5"] * 9 + [bad] + ["0.5"] * 30)}]}}')
