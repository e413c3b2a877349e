import threading

import numpy as np
import pytest

import fastproto
from fastproto import batch
from fastproto.batch import Column
from tests.support.schemas import INTEGERS, OWN, Color, Holder, Leaf, Needy, Node, Three, Two
from tests.support.wire import delimited, group, integer


def by_upb(name, *rows):
    return [OWN.upb(name)(**row).SerializeToString() for row in rows]


@pytest.mark.parametrize("name", ["two.All", "three.All"])
@pytest.mark.parametrize("kind", INTEGERS)
def test_integers_are_written_as_upb_writes_them(name, kind):
    least, greatest, dtype = INTEGERS[kind]
    values = [least, greatest, 0, 1]
    expected = by_upb(
        name, *({f"optional_{kind}": n, f"repeated_{kind}": [n, n], f"unpacked_{kind}": [n]} for n in values)
    )
    for convert in (
        list,
        lambda rows: np.array(rows, dtype),
        lambda rows: np.array(rows, np.dtype(dtype).newbyteorder()),
    ):
        columns = {
            f"unpacked_{kind}": convert([[n] for n in values]),
            f"repeated_{kind}": convert([[n, n] for n in values]),
            f"optional_{kind}": convert(values),
        }
        assert batch.from_columns(OWN.schema[name], columns) == expected


@pytest.mark.parametrize("kind", INTEGERS)
def test_integers_are_range_checked(kind):
    least, greatest, dtype = INTEGERS[kind]
    for bad in (least - 1, greatest + 1):
        arrays = [np.array([0, bad], wide) for wide in ("i8", "u8") if np.iinfo(wide).min <= bad <= np.iinfo(wide).max]
        for column in [[0, bad], *arrays]:
            with pytest.raises(ValueError, match=f"optional_{kind}: {bad} is out of range for {dtype}, in row 1"):
                batch.from_columns(Three, {f"optional_{kind}": column})
        with pytest.raises(ValueError, match="in row 2"):
            batch.from_columns(Three, {f"repeated_{kind}": [[1, 2], [], [3, bad]]})


def test_reals_and_bools():
    columns = {"optional_float": [0.95, -0.0, 3], "optional_double": np.array([0, 1, 2]), "optional_bool": [True] * 3}
    rows = [dict(zip(columns, row, strict=True)) for row in [(0.95, 0, True), (-0.0, 1, True), (3, 2, True)]]
    assert batch.from_columns(Three, columns) == by_upb("three.All", *rows)
    odd_bools = np.array([[2, 0, 255]], np.uint8).view(bool)
    assert batch.from_columns(Three, {"repeated_bool": odd_bools}) == [delimited(43, b"\x01\x00\x01")]


@pytest.mark.parametrize(
    "column",
    [
        ["a", "é"],
        ("a", "é"),
        np.array(["a", "é"]),
        np.array(["a", "é"], object),
        Column(["a", "é"]),
        Column(np.frombuffer("-aé".encode(), np.uint8), [1, 2, 4]),
    ],
)
def test_the_forms_of_strings(column):
    assert batch.from_columns(Leaf, {"s": column}) == [b"\x12\x01a", b"\x12\x02\xc3\xa9"]


@pytest.mark.parametrize(
    "column",
    [
        [[1, 2], [3, 4]],
        [range(1, 3), (3, 4)],
        [np.array([1, 2]), np.array([3, 4])],
        [np.array([1, 2], "u8"), np.array([3, 4], "i1")],
        np.array([[1, 3], [2, 4]]).T,
        np.array([[1, 2], [3, 4]], np.uint8),
        Column(np.array([[1, 2], [3, 4]], np.uint8)),
        Column([9, 1, 2, 3, 4, 2**40], [1, 3, 5]),
        [Three(repeated_int32=[1, 2]).repeated_int32, [3, 4]],
    ],
)
def test_the_forms_of_lists(column):
    assert batch.from_columns(Leaf, {"r": column}) == [b"\x1a\x02\x02\x04", b"\x1a\x02\x06\x08"]


@pytest.mark.parametrize(
    "column",
    [[0, None], Column([0, 2**40], valid=[True, False]), np.ma.array([0, 2**40], mask=[False, True])],
)
def test_the_forms_of_absence(column):
    assert batch.from_columns(Two, {"optional_int32": column}) == [b"\x08\x00", b""]
    assert batch.from_columns(Three, {"optional_message.a": column}) == [delimited(18), b""]


def test_a_data_frame_is_a_set_of_columns():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": pandas.array([1, None], "Int64"), "s": [None, "x"], "r": [[1], []]})
    assert batch.from_columns(Leaf, frame) == [b"\x08\x01\x1a\x01\x02", b"\x12\x01x"]


def test_columns_without_values():
    assert batch.from_columns(Leaf, {"a": [], "s": [], "r": []}) == []
    assert batch.from_columns(Leaf, {"a": [None, None], "s": [None, None], "r": [None, None]}) == [b"", b""]
    assert batch.from_columns(Node, {"children.children.value": [[], None, [[]]]}) == [b"", b"", b"\x12\x00"]


def test_enums_by_member_number_or_name():
    expected = [integer(21, 1), integer(21, 9), integer(21, -1)]
    assert batch.from_columns(Three, {"optional_enum": [Color.RED, 9, "NEGATIVE"]}) == expected
    assert batch.from_columns(Three, {"optional_enum": Column(["CRIMSON"])}) == expected[:1]


def test_messages_maps_and_groups(threads):
    sizes = [0, 1, 120, 130, 20_000]
    columns = {
        "recursive_message.optional_message.s": ["x" * size for size in sizes],
        "repeated_message.a": [[size, 0] for size in sizes],
        "repeated_message.r": [[[], [1] * size] for size in sizes],
        "map_string_message.key": [[""]] * 5,
        "map_string_message.value.a": [[size or None] for size in sizes],
        "many.s": [[["g"]]] * 5,
    }
    rows = [
        {
            "recursive_message": {"optional_message": {"s": "x" * size}},
            "repeated_message": [{"a": size}, {"a": 0, "r": [1] * size}],
            "map_string_message": {"": {"a": size} if size else {}},
            "many": [{"s": ["g"]}],
        }
        for size in sizes
    ]
    assert batch.from_columns(Two, columns, threads=threads) == by_upb("two.All", *rows)


def test_a_message_can_be_given_as_its_bytes():
    columns = {"optional_message": [b"\x08\x01", b""], "single": [None, b"\x08\x02"]}
    assert batch.from_columns(Two, columns) == [delimited(18, b"\x08\x01"), delimited(18) + group(201, b"\x08\x02")]


def test_stray_bytes_are_written_back_where_the_schema_allows_them():
    assert batch.from_columns(Two, {"optional_string": ["\udcff"]}) == [delimited(14, b"\xff")]


def test_many_blocks_of_rows(threads):
    payloads = batch.from_columns(Node, {"value": np.arange(1, 3001), "blob": [bytes(1500)] * 3000}, threads=threads)
    assert payloads == [integer(4, n) + delimited(5, bytes(1500)) for n in range(1, 3001)]


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"optional_int32": np.array([1.0])}, "optional_int32: expected int32, got an array of float64"),
        ({"optional_int32": np.array([True])}, "expected int32, got an array of bool"),
        ({"optional_int32": [1, True]}, "expected int32, got bool in row 1"),
        ({"optional_int32": ["1"]}, "expected int32, got str in row 0"),
        ({"optional_float": [1.0, False]}, "expected float32, got bool in row 1"),
        ({"optional_bool": [1]}, "expected bool, got int"),
        ({"optional_bool": np.array([1])}, "expected bool, got an array of int"),
        ({"optional_float": np.array([1j])}, "got an array of complex128"),
        ({"optional_string": [b"a"]}, "expected str, got bytes"),
        ({"optional_string": np.array([1], "i4")}, "expected str, got an array of int32"),
        ({"optional_bytes": ["a"]}, "expected bytes, got str"),
        ({"optional_bytes": Column(["a"])}, "expected bytes, got str"),
        ({"optional_string": "abc"}, "an item for each row, got str"),
        ({"optional_int32": 1}, "an item for each row, got int"),
        ({"optional_int32": np.zeros((1, 1), "i4")}, "expected one value in each row, got a list"),
        ({"repeated_int32": [1]}, "expected a list in each row, got one value"),
        ({"repeated_int32": [1, [1]]}, "mixes lists with single values"),
        ([[1]], "must map names to columns"),
    ],
)
def test_wrong_types(columns, text):
    with pytest.raises(TypeError, match=text):
        batch.from_columns(Three, columns)


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({}, "at least one column"),
        (
            {"optional_int32": [1], "optional_bool": []},
            "optional_bool: the column has 0 rows, but 'optional_int32' has 1",
        ),
        ({"optional_float": [0.0, 1e39]}, "1e.39 is out of range for float32, in row 1"),
        ({"optional_double": [10**400]}, "out of range for float64, in row 0"),
        ({"optional_enum": ["REED"]}, "no value 'REED', in row 0; did you mean 'RED'"),
        ({"optional_string": ["", "\ud800"]}, "lone surrogate .* in row 1"),
        ({"repeated_int32": [[1], [None]]}, "row 1 has None among its values"),
        ({"repeated_string": [[None]]}, "row 0 has None among its values"),
        ({"map_bool_bool.key": [[None]]}, "row 0 has None among its values"),
        ({"map_bool_bool.value": [[True]]}, "no column for its keys"),
        ({"repeated_message.a": [[1], []], "repeated_message.s": [[], ["a"]]}, "lists differ in length"),
        ({"repeated_message.a": [[1]], "repeated_message.s": Column(["a"], [0, 1], [False])}, "valid rows differ"),
        ({"optional_message.a": [1], "optional_message": [b""]}, "both whole and by its fields"),
    ],
)
def test_wrong_values(columns, text):
    with pytest.raises(ValueError, match=text):
        batch.from_columns(Three, columns)


@pytest.mark.parametrize(
    ("message_type", "columns", "text"),
    [
        (Three, {"optional_string": ["", "\udcff"]}, "three.All.optional_string: invalid UTF-8"),
        (Two, {"optional_enum": [1, 9]}, "optional_enum: 9 is not a value of two.Color"),
        (Two, {"repeated_enum": [[1], [2, -9]]}, "repeated_enum: -9 is not a value of two.Color"),
        (Two, {"unpacked_enum": [[1], [9, 2]]}, "unpacked_enum: 9 is not a value of two.Color"),
        (Two, {"oneof_uint32": [1, 0], "oneof_bool": [None] * 2, "oneof_string": [None, ""]}, "'oneof_uint32' .* too"),
        (Three, {"optional_message": [b"", b"\x12\x01\xff"]}, r"not a valid message \(three.Leaf.s: invalid UTF-8.*"),
        (Needy, {"id": [1, None]}, "two.Needy.id: required field is missing"),
        (Holder, {"leaf": [b""] * 2, "one.note": [None, "x"]}, "two.Holder.one.id: required field is missing"),
        (Holder, {"leaf": [b""] * 2, "many": [[], [b""]]}, "two.Holder.many: a required field is missing.*"),
    ],
)
def test_rows_that_are_not_valid_messages(message_type, columns, text, threads):
    with pytest.raises(fastproto.EncodeError, match=f"{text}, in row 1"):
        batch.from_columns(message_type, columns, threads=threads)


def test_a_column_that_was_changed_is_checked_again():
    column = Column([1, 2], [0, 1, 2])
    column.offsets[1] = 7
    with pytest.raises(ValueError, match="offsets must not decrease"):
        batch.from_columns(Leaf, {"r": column})


def test_values_may_change_during_the_call():
    def churn():
        while not done.wait(0.0001):
            np.subtract(-1, values, out=values)

    values, done = np.zeros((500, 400), np.int64), threading.Event()
    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(5):
            payloads = batch.from_columns(Three, {"repeated_int64": values})
            read = batch.to_columns(Three, payloads, ["repeated_int64"])["repeated_int64"].values
            # A copy that races with a write can tear a value, but each byte is one that was there.
            assert read.size == values.size and np.isin(read.view(np.uint8), [0, 255]).all()
    finally:
        done.set()
        thread.join()
