"""Repeated numbers, bools and enums: native arrays with the methods of a list."""

import array
import bisect
import collections
import copy
import gc
import operator
import pickle
import random
import sys
from collections.abc import MutableSequence
from fractions import Fraction

import numpy as np
import pytest

from tests.support.schemas import INTEGERS, OWN, Color, Three, Two

DTYPES = {**{kind: row[2] for kind, row in INTEGERS.items()}, "float": "f4", "double": "f8", "bool": "?", "enum": "i4"}
INTEGER_DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i2", ">u4", ">i8"]


@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("packing", ["repeated", "unpacked"])
def test_numpy_sees_the_right_type_without_a_copy(kind, packing):
    name, values = f"{packing}_{kind}", np.array([1, 0, 1], DTYPES[kind])
    data = OWN.upb("three.All")(**{name: values.tolist()}).SerializeToString()
    assert Three(**{name: values}).encode() == data
    for message in (Three.decode(data), Three(**{name: values})):
        view = np.asarray(getattr(message, name))
        assert view.dtype == values.dtype and view.tolist() == values.tolist()
        assert not view.flags.writeable and view.flags.aligned and memoryview(getattr(message, name)).readonly
        assert np.shares_memory(view, np.asarray(getattr(message, name)))
    empty = np.asarray(getattr(Three(), name))
    assert empty.shape == (0,) and empty.dtype == values.dtype


CHANGES = {
    "append": lambda a: a.append(9),
    "extend": lambda a: a.extend(range(1000)),
    "extend with itself": lambda a: a.extend(a),
    "+=": lambda a: operator.iadd(a, [7, 8]),
    "*=": lambda a: operator.imul(a, 2),
    "extend with another": lambda a: a.extend(Three(repeated_int32=[7, 8]).repeated_int32),
    "set slice to another": lambda a: operator.setitem(a, slice(0, 4, 4), Three(repeated_int32=[7]).repeated_int32),
    "insert": lambda a: a.insert(1, 9),
    "insert far": lambda a: a.insert(-99, 9),
    "set": lambda a: operator.setitem(a, -1, 9),
    "set slice": lambda a: operator.setitem(a, slice(1, 2), [7, 8, 9]),
    "set slice to itself": lambda a: operator.setitem(a, slice(1, 2), a),
    "set stepped slice": lambda a: operator.setitem(a, slice(None, None, -2), [7, 8]),
    "delete": lambda a: operator.delitem(a, 0),
    "delete stepped slice": lambda a: operator.delitem(a, slice(None, None, 2)),
    "pop": lambda a: a.pop(),
    "pop first": lambda a: a.pop(0),
    "remove": lambda a: a.remove(1),
    "reverse": lambda a: a.reverse(),
    "sort": lambda a: a.sort(),
    "sort by key": lambda a: a.sort(key=lambda value: value % 3, reverse=True),
    "clear": lambda a: a.clear(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("name", ["repeated_int32", "repeated_fixed64", "unpacked_double"])
def test_a_change_acts_as_on_a_list_and_leaves_views_alone(change, name):
    expected = [3, 1, 2, 1]
    message = Three.decode(Three(**{name: expected}).encode())
    values = getattr(message, name)
    twin = message.clone()
    view, raw = np.asarray(values), memoryview(values)
    assert change(values) == change(expected)
    assert list(getattr(message, name)) == expected == np.asarray(values).tolist()
    assert message.encode() == OWN.upb("three.All")(**{name: expected}).SerializeToString()
    assert view.tolist() == raw.tolist() == list(getattr(twin, name)) == [3, 1, 2, 1]


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except (IndexError, ValueError, TypeError) as error:
        return type(error)


def test_random_indices_and_slices_act_as_on_a_list():
    rng = random.Random(0)
    for _ in range(1500):
        model = [rng.randrange(5) for _ in range(rng.randrange(7))]
        values = Three(repeated_sint64=model).repeated_sint64
        ends = [rng.choice([None, 2**70, -(2**70), *range(-8, 9)]) for _ in range(2)]
        span, index = slice(*ends, rng.choice([None, 0, 1, -1, 2, -3, 2**70])), rng.randint(-8, 8)
        action, *arguments = rng.choice(
            [
                (operator.getitem, span),
                (operator.getitem, index),
                (operator.getitem, "0"),
                (operator.delitem, span),
                (operator.delitem, index),
                (operator.setitem, span, list(range(rng.randrange(4)))),
                (operator.setitem, index, 7),
                (operator.contains, index),
                (operator.mul, index),
                (operator.methodcaller("pop", index),),
                (operator.methodcaller("insert", index, 7),),
                (operator.methodcaller("index", 1, index),),
                (operator.methodcaller("count", 1),),
                (operator.methodcaller("remove", 1),),
            ]
        )
        assert outcome(action, values, *arguments) == outcome(action, model, *arguments), (action, arguments)
        assert values == model


def test_it_reads_like_a_list():
    values = Three(repeated_int32=[1, 2]).repeated_int32
    assert isinstance(values, MutableSequence)
    assert values == [1, 2] and [1, 2] == values and values != [1, 3] and values != "12"  # noqa: SIM300
    assert values == Three(repeated_int64=[1, 2]).repeated_int64
    assert list(reversed(values)) == [2, 1] and operator.add(values, [3]) == [1, 2, 3]
    assert values.copy() == values.tolist() == copy.deepcopy(values) == pickle.loads(pickle.dumps(values)) == [1, 2]
    assert "x" not in values and 2**70 not in values and 1.0 in values
    assert values and not Three().repeated_int32 and "1, 2" in repr(values)
    with pytest.raises(TypeError):
        hash(values)


SOUGHT = [0, 1, 2, -1, True, False, 1.0, -0.0, 0.1, 0.5, float("nan"), 2**32 + 1, 2**64 - 1, 2**64 + 1, "RED", None]
SOUGHT += [Color.RED, np.int64(-1), np.uint64(2**64 - 1), np.float32(0.1), Fraction(1, 2), 1 + 0j]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int32", [2, -1, 1, 0, 1]),
        ("uint32", [2**32 - 1, 1, 0]),
        ("uint64", [2**64 - 1, 1, 1]),
        ("float", [0.1, 0.5, 0.0, float("nan"), 1.0]),
        ("double", [0.1, 2.0**64, -1.0]),
        ("bool", [True, False, True]),
        ("enum", [2, 1, 7]),
    ],
)
def test_a_search_finds_what_a_list_would(kind, values):
    for value in SOUGHT:
        ours = getattr(Three(**{f"repeated_{kind}": values}), f"repeated_{kind}")
        plain = ours.tolist()
        assert (value in ours) == (value in plain)
        assert ours.count(value) == plain.count(value)
        assert (ours == [*ours[:-1], value]) == (plain == [*ours[:-1], value]) != (ours != [*ours[:-1], value])
        for bounds in [(), (1,), (-2,), (0, -1), (3, 1), (-(2**70), 2**70)]:
            assert outcome(ours.index, value, *bounds) == outcome(plain.index, value, *bounds)
        assert outcome(ours.remove, value) == outcome(plain.remove, value)
        assert repr(list(reversed(ours))) == repr(plain[::-1])


@pytest.mark.parametrize("search", ["__contains__", "count", "index", "remove", "__eq__"])
def test_a_comparison_may_empty_the_array(search):
    class Clears:
        __hash__ = None

        def __eq__(self, other):
            values.clear()
            return True

    values = Three(repeated_int64=range(1000)).repeated_int64
    outcome(getattr(values, search), [Clears()] * 1000 if search == "__eq__" else Clears())
    assert values == []


def test_reversed_follows_changes_as_on_a_list():
    for values in ([1, 2, 3], Three(repeated_int32=[1, 2, 3]).repeated_int32):
        backwards = reversed(values)
        values[1] = 7
        assert [next(backwards), next(backwards)] == [3, 7]
        values.clear()
        assert list(backwards) == []


def test_c_code_indexes_it_as_a_list():
    ctypes = pytest.importorskip("ctypes")
    get = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)
    get = get(("PySequence_GetItem", ctypes.pythonapi))
    values = Three(repeated_int32=[10, 20, 30]).repeated_int32
    for index in range(-8, 8):
        assert outcome(get, values, index) == outcome(operator.getitem, [10, 20, 30], index)
    assert bisect.bisect(values, 25) == 2


def test_getsizeof_counts_the_values():
    assert sys.getsizeof(Three(repeated_int64=range(1000)).repeated_int64) > 8000


def test_augmented_assignment_extends_the_field():
    message = Three(repeated_int32=[1])
    message.repeated_int32 += [2]
    assert message.repeated_int32 == [1, 2]


def test_a_view_outlives_everything_else():
    message = Three.decode(Three(repeated_float=range(1000), repeated_int64=range(1000)).encode())
    views = np.asarray(message.repeated_float), np.asarray(message.repeated_int64)
    message.merge(Three(repeated_float=[1], repeated_int64=[1]).encode())
    message.clear()
    del message
    gc.collect()
    assert views[0].tolist() == views[1].tolist() == list(range(1000))
    with pytest.raises(ValueError):
        views[0].flags.writeable = True


@pytest.mark.parametrize("kind", INTEGERS)
def test_bulk_input_is_range_checked_as_single_values_are(kind):
    low, high, _ = INTEGERS[kind]
    name = f"repeated_{kind}"
    for dtype in INTEGER_DTYPES:
        info = np.iinfo(dtype)
        for value in {info.min, info.max, low, high, low - 1, high + 1}:
            if not info.min <= value <= info.max:
                continue
            source = np.array([1] * 37 + [value, 1], dtype)
            if low <= value <= high:
                assert getattr(Three(**{name: source}), name) == source.tolist()
                continue
            message = Three(**{name: [5]})
            with pytest.raises(ValueError, match=name):
                getattr(message, name).extend(source)
            assert getattr(message, name) == [5]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("repeated_int32", np.arange(10)[::3], [0, 3, 6, 9]),
        ("repeated_int32", np.arange(3, dtype="i4")[::-1], [2, 1, 0]),
        ("repeated_int32", np.broadcast_to(np.int32(7), 3), [7, 7, 7]),
        ("repeated_int32", np.frombuffer(b"\0\1\0\0\0", "<i4", offset=1), [1]),
        ("repeated_int32", np.array([1, 2], object), [1, 2]),
        ("repeated_int32", array.array("h", [-1, 2]), [-1, 2]),
        ("repeated_int32", (value for value in (1, 2)), [1, 2]),
        ("repeated_int32", collections.deque([1, 2]), [1, 2]),
        ("repeated_int32", OWN.upb("three.All")(repeated_int64=[1, 2]).repeated_int64, [1, 2]),
        ("repeated_int32", Three(repeated_uint64=[1, 2]).repeated_uint64, [1, 2]),
        ("repeated_float", np.array([0.5, np.inf]), [0.5, np.inf]),
        ("repeated_float", np.array([0.5], "f2"), [0.5]),
        ("repeated_float", np.array([0.1]), [float(np.float32(0.1))]),
        ("repeated_double", np.array([0.5], ">f4"), [0.5]),
        ("repeated_double", np.array([2**64 - 1], "u8"), [2.0**64]),
        ("repeated_bool", np.array([0, 2], "u1").view("?"), [False, True]),
        ("repeated_enum", ["RED", 2, Color.FAR, 7], [1, 2, 300, 7]),
    ],
)
def test_any_iterable_is_accepted(name, source, expected):
    assert Three(**{name: source}).encode() == OWN.upb("three.All")(**{name: expected}).SerializeToString()


@pytest.mark.parametrize(
    ("cls", "name", "source", "error"),
    [
        (Three, "repeated_int32", np.array([1.0]), TypeError),
        (Three, "repeated_int32", [1, True], TypeError),
        (Three, "repeated_int32", 1, TypeError),
        (Three, "repeated_int32", np.int32(1), TypeError),
        (Three, "repeated_int32", np.array(1), TypeError),
        (Three, "repeated_int32", np.ones((2, 2), "i4"), (TypeError, ValueError)),
        (Three, "repeated_int32", "12", TypeError),
        (Three, "repeated_float", np.array([True]), TypeError),
        (Three, "repeated_float", np.array([1j]), TypeError),
        (Three, "repeated_float", np.array([1e39]), ValueError),
        (Three, "repeated_bool", np.array([1.0]), TypeError),
        (Two, "repeated_enum", np.array([1, 7]), ValueError),
        (Two, "repeated_enum", np.array([1, 7], "i4"), ValueError),
        (Two, "repeated_enum", Three(repeated_enum=[7]).repeated_enum, ValueError),
    ],
)
def test_wrong_input_names_the_field(cls, name, source, error):
    with pytest.raises(error, match=name):
        cls(**{name: source})


def test_a_closed_enum_checks_what_comes_from_an_open_one():
    values, wider = Two(repeated_enum=[1]).repeated_enum, Three(repeated_enum=[7]).repeated_enum
    for change in (values.extend, lambda other: operator.setitem(values, slice(None), other)):
        with pytest.raises(ValueError, match="closed enum"):
            change(wider)
    assert values == [1]


def test_assignment_copies():
    source = np.array([1, 2], "i4")
    first = Three(repeated_int32=source)
    second = Three(repeated_int32=first.repeated_int32)
    source[0] = 9
    first.repeated_int32.append(3)
    second.repeated_int32[1] = 4
    assert (first.repeated_int32, second.repeated_int32) == ([1, 2, 3], [1, 4])


def test_a_read_only_view_of_changeable_memory_is_copied():
    source = np.arange(10_000, dtype="i4")
    message = Three(repeated_int32=memoryview(source).toreadonly())
    source[:] = 0
    assert message.repeated_int32[-1] == 9_999


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a.append(2**31),
        lambda a: a.insert(0, "x"),
        lambda a: a.extend([5, None]),
        lambda a: a.extend(1 // value for value in (1, 0)),
        lambda a: operator.setitem(a, 0, 1.5),
        lambda a: operator.setitem(a, slice(0, 1), [5, 2**31]),
        lambda a: a.sort(key=lambda value: 1 // (value - 1)),
    ],
)
def test_a_refused_change_changes_nothing(change):
    values = Three(repeated_int32=[2, 1]).repeated_int32
    with pytest.raises((TypeError, ValueError, ZeroDivisionError)):
        change(values)
    assert values == [2, 1]


def test_enum_helpers_deal_in_declared_members():
    message = Three(repeated_enum=[1, 7, 300])
    assert [type(value) for value in message.repeated_enum] == [Color, int, Color]
    message.push_repeated_enum(Color.GREEN)
    with pytest.raises((ValueError, TypeError), match="repeated_enum"):
        message.push_repeated_enum(7)
    assert list(Three.decode(message.encode()).iter_repeated_enum()) == [Color.RED, Color.FAR, Color.GREEN]
    assert message.repeated_enum == [1, 7, 300, 2]
