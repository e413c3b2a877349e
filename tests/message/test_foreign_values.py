"""NumPy's scalars and other libraries' arrays as the values of fields."""

import numpy as np
import pytest

from fastproto import wire
from tests.support.schemas import INTEGERS, Leaf, Three, Two

SCALARS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64, np.longlong, np.intc]


def stored(cls, name, value):
    try:
        return cls(**{name: value}).encode()
    except (TypeError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("kind", [*INTEGERS, "float", "double", "bool", "enum", "string", "bytes"])
@pytest.mark.parametrize("cls", [Three, Two])
def test_a_numpy_scalar_is_taken_as_its_python_value(cls, kind):
    values = [each(edge) for each in SCALARS for edge in (np.iinfo(each).min, 0, 1, 7, np.iinfo(each).max)]
    for each in (np.float16, np.float32, np.float64):
        limits = np.finfo(each)
        values += map(each, [-0.0, 0.1, 1, limits.min, limits.max, limits.smallest_subnormal, np.inf, np.nan])
    for value in [*values, np.True_, np.False_, np.str_("RED"), np.bytes_(b"a")]:
        assert stored(cls, f"optional_{kind}", value) == stored(cls, f"optional_{kind}", value.item()), repr(value)
        assert stored(cls, f"repeated_{kind}", [value]) == stored(cls, f"repeated_{kind}", [value.item()]), repr(value)


@pytest.mark.parametrize("name", ["optional_int64", "optional_double"])
def test_what_only_looks_like_a_numpy_number_is_refused(name):
    for value in (np.timedelta64(1, "s"), np.datetime64(1, "s"), np.complex64(1), type("numpy.int64", (), {})()):
        assert stored(Three, name, value) is TypeError


def masked(values):
    filler = next(value for value in values if value is not None)
    return np.ma.array([filler if value is None else value for value in values], mask=[v is None for v in values])


def arrow(values):
    return pytest.importorskip("pyarrow").array(values)


def chunked(values):
    return pytest.importorskip("pyarrow").chunked_array([arrow(values)[:1], arrow(values)[1:]])


def polars(values):
    return pytest.importorskip("polars").Series(values)


def pandas(values):
    return pytest.importorskip("pandas").Series(pytest.importorskip("pandas").array(values))


def categorical(values):
    return pytest.importorskip("pandas").Series(values, dtype="category")


@pytest.mark.parametrize("make", [masked, arrow, chunked, polars, pandas, categorical])
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int64", [20240101123, -1]),
        ("double", [20240101123, -1]),
        ("float", [0.5, 2.5]),
        ("bool", [True, False]),
        ("string", ["a", "é"]),
    ],
)
def test_an_array_is_taken_unless_it_has_a_null(make, kind, values):
    name = f"repeated_{kind}"
    message = Three(**{name: make(values)})
    assert getattr(message, name) == values
    with_null = make([*values, None])
    with pytest.raises(ValueError, match=rf"{name}.*row 2"):
        setattr(message, name, with_null)
    if kind != "string":
        with pytest.raises(ValueError, match=r"row 2"):
            getattr(message, name).extend(with_null)
        with pytest.raises(ValueError, match=r"row 2"):
            wire.encode_packed(with_null, kind)
        assert wire.encode_packed(make(values), kind) == wire.encode_packed(values, kind)
    assert getattr(message, name) == values


class Wrapped:
    """As a tensor of PyTorch: NumPy's protocol, no buffer, and items that are arrays again."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array

    def __iter__(self):
        return map(Wrapped, self.array)


def test_numpys_protocol_is_followed_with_its_mask():
    assert Three(repeated_int64=Wrapped(np.array([2**53 + 1]))).repeated_int64 == [2**53 + 1]
    assert Three(repeated_string=Wrapped(np.array(["a"]))).repeated_string == ["a"]
    with pytest.raises(ValueError, match="row 1"):
        Three(repeated_int64=Wrapped(masked([1, None])))


@pytest.mark.parametrize("name", ["optional_int64", "optional_double", "repeated_int64", "repeated_string"])
def test_a_null_scalar_is_refused_with_its_field(name):
    for null in (arrow([1, None])[1], pandas([1, None])[1], np.ma.masked):
        with pytest.raises(TypeError, match=name):
            Three(**{name: null})


def test_a_masked_array_is_not_taken_as_bytes():
    data = np.ma.array([1, 2], mask=[False, True], dtype="u1")
    with pytest.raises(ValueError, match="masked"):
        Three(optional_bytes=data)
    with pytest.raises(ValueError, match="masked"):
        wire.decode_packed(data, "int32")
    with pytest.raises(ValueError, match="masked"):
        wire.decode_varint(data)


def test_a_frame_is_not_taken_for_its_column_names():
    with pytest.raises(TypeError, match="repeated_int64"):
        Three(repeated_int64=pytest.importorskip("pandas").DataFrame([[5, 6]]))


def test_a_series_of_objects_keeps_them():
    leaf = Leaf(a=1)
    message = Three(repeated_message=pytest.importorskip("pandas").Series([leaf, {"a": 2}]))
    assert message.repeated_message == [leaf, Leaf(a=2)]
    assert message.repeated_message[0] is leaf
