"""The door for others' arrays: the same values give the same bytes, or the same error, whichever library holds them."""

import collections
import ctypes
import functools
import math
import random

import numpy as np
import pytest

from fastproto import batch, config, records, tensors
from fastproto.batch import Column, Fixed, Ragged
from fastproto.schemas.tensorflow import Example
from tests.support.schemas import OWN, Leaf, Three

pa, pd, pl, duckdb = map(pytest.importorskip, ["pyarrow", "pandas", "polars", "duckdb"])

BIG = 2**53 + 1  # A detour through floats would change it.
VALUES = {
    "int64": [0, 1, -1, 2**31, BIG, -(2**63)],
    "uint64": [0, 7, 2**64 - 1],
    "float64": [0.0, 1.5, -2.25, math.inf, 1e300],
    "bool": [True, False],
    "string": ["", "a", "é", "longer than a view's twelve bytes"],
    "binary": [b"", b"\0", b"\xff" * 20],
}
PATHS = {  # by the type of the values: a path for each depth of lists
    "int64": ["explicit_int32", "repeated_sint64", "repeated_recursive.repeated_int64"],
    "uint64": ["optional_uint64", "repeated_recursive.oneof_uint32", "repeated_recursive.repeated_uint64"],
    "float64": ["explicit_float", "repeated_double", "repeated_recursive.repeated_double"],
    "bool": ["explicit_bool", "repeated_recursive.explicit_bool", "repeated_recursive.repeated_bool"],
    "string": ["explicit_string", "repeated_recursive.explicit_string", "repeated_recursive.repeated_string"],
    "binary": ["explicit_bytes", "repeated_bytes", "repeated_recursive.repeated_bytes"],
}
NULLABLE = {"int64": "Int64", "uint64": "UInt64", "float64": "Float64", "bool": "boolean", "string": "string"}


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"threads": 1}) as opened:
        yield opened


def random_rows(rng, kind, depth, null_share, count):
    def item():
        return random_rows(rng, kind, depth - 1, null_share, rng.randint(1, 3)) if depth else rng.choice(VALUES[kind])

    return [None if index and rng.random() < null_share else item() for index in range(count)]


def forms_of(rows, kind, depth, connection):
    arrow_type = pa.type_for_alias(kind)
    for _ in range(depth):
        arrow_type = pa.list_(arrow_type)
    array, objects = pa.array(rows, arrow_type), np.empty(len(rows), object)
    for index, row in enumerate(rows):
        objects[index] = row
    yield "iterator", lambda: iter(rows)
    yield "objects", lambda: objects
    yield "pandas objects", lambda: pd.Series(objects, dtype=object)
    yield "pandas on Arrow", lambda: pd.Series(array, dtype=pd.ArrowDtype(arrow_type))
    yield "pyarrow", lambda: array
    yield "a slice", lambda: pa.array([None, *rows, *rows], arrow_type)[1 : len(rows) + 1]
    yield "chunks", lambda: pa.chunked_array([array[:2], array[:0], array[2:]])
    yield "polars", lambda: pl.Series(array)
    yield "duckdb", lambda: connection.from_arrow(pa.table({"x": array}))
    yield "Column", lambda: Column(array)
    if depth == 0:
        yield "dictionary", array.dictionary_encode
        categories = pd.Index(VALUES[kind], object)
        yield "categories of objects", lambda: pd.Series(pd.Categorical(pd.Series(objects, dtype=object), categories))
        filled = np.array([VALUES[kind][1] if row is None else row for row in rows], object)
        yield "masked objects", lambda: np.ma.array(filled, mask=[row is None for row in rows])
    if depth == 0 and kind in NULLABLE:
        yield "nullable pandas", lambda: pd.Series(rows, dtype=NULLABLE[kind])
    if depth == 0 and kind not in ("string", "binary"):
        values = np.array([row or 0 for row in rows], kind)
        yield "masked", lambda: np.ma.array(values, mask=[row is None for row in rows])
        if None not in rows:
            yield "numpy", lambda: values
            yield "buffer", lambda: memoryview(values)
            yield "plain pandas", lambda: pd.Series(values)


def outcome(write, column):
    try:
        return write(column)
    except (TypeError, ValueError) as error:
        return type(error), str(error)


@pytest.mark.parametrize("depth", range(3))
@pytest.mark.parametrize("kind", VALUES)
def test_every_library_gives_the_same_bytes_or_the_same_error(kind, depth, connection):
    rng = random.Random(f"{kind}{depth}")
    writers = [
        lambda column: batch.from_columns(Three, {PATHS[kind][depth]: column}),
        lambda column: batch.build_examples({"x": column}),
    ]
    for null_share in (0, 0.1, 0.2, 0.5):
        rows = random_rows(rng, kind, depth, null_share, rng.randint(3, 11))
        for write in writers:
            expected = outcome(write, rows)
            for name, make in forms_of(rows, kind, depth, connection):
                assert outcome(write, make()) == expected, (name, rows)


@pytest.mark.parametrize("kind", ["categorical", "masked"])
def test_a_null_among_objects_is_not_the_value_under_it(kind, tmp_path):
    from fastproto import arrow

    rows = [b"\x08\x01", None]
    column = (
        pd.Series(rows, dtype="category") if kind == "categorical" else np.ma.array(rows[:1] * 2, object, mask=[0, 1])
    )
    with pytest.raises(ValueError, match="row 1 is null"):
        Three(repeated_bytes=column)
    with pytest.raises(ValueError, match="1 is null"):
        records.write(tmp_path / "out", column)
    assert config.sweep(Three(), {"explicit_bytes": column}) == [Three(explicit_bytes=rows[0]).encode(), b""]
    assert arrow.decode(Leaf, column)["a"].to_pylist() == [1, None]
    if kind == "categorical":
        frame = pd.DataFrame({"explicit_bytes": column})
        assert arrow.encode(Three, frame).to_pylist() == [Three(explicit_bytes=rows[0]).encode(), b""]
        assert not Example.decode(arrow.encode_examples(frame)[1].as_py()).features.feature


def test_a_null_does_not_make_integers_reals():
    payloads = batch.build_examples({"x": pl.Series([20240101123, None])})
    first, second = (Example.decode(payload).features.feature for payload in payloads)
    assert list(first["x"].int64_list.value) == [20240101123] and not second


def test_nan_is_a_value_unless_the_library_calls_it_missing():
    def is_set(column):
        (payload,) = batch.from_columns(Three, {"explicit_float": column})
        return OWN.upb("three.All").FromString(payload).HasField("explicit_float")

    nan = [math.nan]
    assert all(map(is_set, [nan, np.array(nan), pd.Series(nan), pl.Series(nan), pa.array(nan)]))
    assert not any(map(is_set, [pd.Series(nan, dtype=object), pd.Series([None], dtype="Float64")]))


@pytest.mark.parametrize(
    "column",
    [np.array([], np.float32), pd.Series([], dtype="Float64"), pl.Series([], dtype=pl.Float32), pa.array([], "f4")],
    ids=lambda column: type(column).__module__,
)
def test_an_empty_array_shows_its_type(column):
    assert Column(column).values.dtype.kind == "f"
    (payload,) = batch.build_examples({"x": Column(column, [0, 0])})
    assert Example.decode(payload).features.feature["x"].float_list is not None


class OnlyNumPy:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def test_the_numpy_and_buffer_protocols_are_enough_and_keep_a_mask():
    masked = np.ma.array([1, 2], mask=[False, True])
    assert batch.from_columns(Leaf, {"a": OnlyNumPy(masked)}) == [b"\x08\x01", b""]
    assert batch.from_columns(Leaf, {"a": (ctypes.c_int16 * 2)(1, 2)}) == [b"\x08\x01", b"\x08\x02"]
    with pytest.raises(ValueError, match="row 1 is null"):
        tensors.from_numpy(OnlyNumPy(masked))
    with pytest.raises(ValueError, match="row 0 holds a null"):
        tensors.from_numpy(collections.deque([masked, masked]))


@pytest.mark.parametrize(
    "pair", [np.ma.array([0, 1], mask=[False, True]), pl.Series([0, None])], ids=["numpy", "polars"]
)
def test_a_null_in_another_argument_is_refused(pair):
    for call in (lambda: Column([1], pair), lambda: Column([1, 2], valid=pair == 0), lambda: Fixed(int, 2, pair)):
        with pytest.raises(ValueError, match="row 1 is null"):
            call()


def test_decimals_are_numbers(connection):
    from fastproto import arrow

    query = f"from (values (-1.5, {2**64 - 1}::hugeint), (null, null)) t(explicit_float, optional_uint64)"
    expected = [Three(explicit_float=-1.5, optional_uint64=2**64 - 1).encode(), b""]
    assert batch.from_columns(Three, connection.sql(query)) == expected
    assert arrow.encode(Three, connection.sql(query)).to_pylist() == expected
    examples = arrow.encode_examples(connection.sql("from (values (1.5), (null)) t(x)")).to_pylist()
    assert [list(Example.decode(each).features.feature) for each in examples] == [["x"], []]
    with pytest.raises(ValueError, match="out of range for int32, in row 0"):
        arrow.encode(Leaf, connection.sql("select sum(range) a from range(100000)"))


def write_table(table):
    from fastproto import arrow

    return arrow.encode(Three, table).to_pylist()


@pytest.mark.parametrize("write", [write_table, functools.partial(batch.from_columns, Three)], ids=["arrow", "batch"])
def test_integers_of_128_bits_and_bools_of_8(write):
    frame = pl.DataFrame(
        {"repeated_int64": [[0], [-(2**63), 7], None], "optional_uint64": [0, 2**64 - 1, None]},
        {"repeated_int64": pl.List(pl.Int128), "optional_uint64": pl.UInt128},
    )
    assert write(frame[1:]) == [Three(repeated_int64=[-(2**63), 7], optional_uint64=2**64 - 1).encode(), b""]
    for number, kind in [(-1, pl.Int128), (2**64, pl.Int128), (2**128 - 1, pl.UInt128)]:
        with pytest.raises(ValueError, match=f"optional_uint64: {number} is out of range for uint64, in row 1"):
            write(pl.DataFrame({"optional_uint64": [0, number]}, {"optional_uint64": kind}))

    bools = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, -3, None], pa.int8()))
    schema = pa.schema([pa.field("optional_bool", pa.bool8(), metadata={"note": "comes first"})])
    assert write(pa.table([bools[1:]], schema=schema)) == [b"", Three(optional_bool=True).encode(), b""]
    lists = pa.table({"repeated_bool": pa.ListArray.from_arrays([0, 3], bools[:3])})
    assert write(lists) == [Three(repeated_bool=[True, False, True]).encode()]
    with pytest.raises(TypeError, match="expected bool, got an array of int8"):
        write(pa.table({"optional_bool": bools.storage}))


def test_a_missing_value_is_no_column():
    with pytest.raises(TypeError, match="got NAType"):
        batch.from_columns(Leaf, {"a": pd.NA})


def test_arrow_tensors_keep_their_shape():
    cube = np.arange(8).reshape(2, 2, 2)
    assert np.array_equal(tensors.to_numpy(tensors.from_numpy(pa.FixedShapeTensorArray.from_numpy_ndarray(cube))), cube)


def reusing(item, change):
    for number in (1, 2, 3):
        change(item, number)
        yield item


def test_an_iterator_may_reuse_its_item():
    def last(item, number):
        item[-1] = number

    payloads = [b"\x08\x01", b"\x08\x02", b"\x08\x03"]
    for make in (
        lambda: reusing(Leaf(), lambda item, number: setattr(item, "a", number)),
        lambda: reusing(bytearray(b"\x08\x00"), last),
        lambda: reusing(np.array([8, 0], np.uint8), last),
    ):
        assert batch.to_columns(Leaf, make(), ["a"])["a"].tolist() == [1, 2, 3]
        assert batch.encode(batch.decode(Leaf, make())) == payloads
    assert batch.encode(reusing(Leaf(), lambda item, number: setattr(item, "a", number))) == payloads
    for row in ([0], np.zeros(1, int), collections.deque([0])):
        assert batch.from_columns(Leaf, {"r": reusing(row, last)}) == batch.from_columns(Leaf, {"r": [[1], [2], [3]]})
    assert Column(reusing(bytearray(1), last)).tolist() == [b"\1", b"\2", b"\3"]


def test_fixed_width_bytes_are_not_silently_cut(tmp_path):
    from fastproto import arrow

    cut = np.array([b"\x08\x01", b"\x08\x02"])
    for call in (
        lambda: records.write(tmp_path / "a", cut),
        lambda: arrow.decode(Leaf, cut),
        lambda: arrow.decode_examples(np.array([b"\x0a\x02\x0a\x00"]), on_error=id),
        lambda: batch.from_columns(Three, {"optional_message": cut}),
    ):
        with pytest.warns(UserWarning, match="drops the zero bytes") as caught:
            call()
        assert caught[0].filename == __file__
    with pytest.raises(TypeError, match="drops the zero bytes"):
        batch.decode(Leaf, cut)


def test_two_columns_with_one_name():
    from fastproto import arrow

    table = pa.table([[1], [2]], names=["a", "a"])
    for twins in (table, table.to_batches()[0], pd.DataFrame([[1, 2]], columns=["a", "a"])):
        for write in (batch.build_examples, arrow.encode_examples):
            with pytest.raises(ValueError, match="two columns are named 'a'"):
                write(twins)
        for write in (batch.from_columns, arrow.encode):
            with pytest.raises(ValueError, match="two columns are named 'a'"):
                write(Leaf, twins)
    with pytest.raises(ValueError, match="optional_message: two columns are named 'a'"):
        arrow.encode(Three, pa.table({"optional_message": table.to_struct_array()}))


@pytest.mark.parametrize("rows", [[[1, 2], [], [3]], [[1, 2], [3, 4]], [["a"], ["b", "c"]], [[b"x"]]], ids=str)
def test_a_ragged_feature_in_other_libraries(rows):
    dtype = {int: "int64", str: "str", bytes: "bytes"}[type(rows[0][0])]
    parsed = batch.parse_examples(batch.build_examples({"x": rows}), {"x": Ragged(dtype)})
    assert pd.DataFrame(parsed)["x"].tolist() == pd.Series(parsed["x"]).tolist() == rows
    assert pl.DataFrame(parsed)["x"].to_list() == pl.Series(parsed["x"]).to_list() == rows
    assert pa.table(parsed)["x"].to_pylist() == list(parsed["x"]) == rows
    assert (
        parsed["x"][-1] == rows[-1] and parsed["x"][1:].tolist() == rows[1:] and list(parsed["x"][::-1]) == rows[::-1]
    )


@pytest.mark.parametrize("path", ["explicit_int32", "explicit_string"])
def test_unset_rows_stay_null_in_other_libraries(path):
    rows = [7 if path == "explicit_int32" else "a", None]
    columns = batch.to_columns(Three, batch.from_columns(Three, {path: rows}), [path])
    assert pl.DataFrame(columns)[path].to_list() == pa.table(columns)[path].to_pylist() == rows
    assert pa.table(columns).to_pandas()[path].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("path", "array"),
    [
        ("r", pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int32(), 2))),
        ("r", pa.array([[1, 2], None, [3]], pa.list_view(pa.int8()))),
        ("r", pa.array([[1, 2], None, [3]], pa.large_list_view(pa.uint16()))[1:]),
        ("s", pa.DictionaryArray.from_arrays([1, None, 0], pa.array(["a", "b" * 20], pa.string_view()))),
        ("s", pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None])),
        ("a", pa.array([None, None])),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_every_valid_layout_is_taken(path, array):
    expected = [b"" if row is None else Leaf(**{path: row}).encode() for row in array.to_pylist()]
    assert batch.from_columns(Leaf, {path: array}) == expected


def test_frames_and_queries_are_sets_of_columns(connection):
    frame = pl.DataFrame({"a": [1, None], "s": pl.Series(["x", "y"], dtype=pl.Categorical), "r": [[1], []]})
    expected = [Leaf(a=1, s="x", r=[1]).encode(), Leaf(s="y").encode()]
    assert (
        batch.from_columns(Leaf, frame) == batch.from_columns(Leaf, connection.from_arrow(frame.to_arrow())) == expected
    )


def test_a_null_that_cannot_be_written_names_its_row(tmp_path):
    for lists in (pa.array([[1], [], [2, None]]), pl.Series([[1], [], [2, None]])):
        with pytest.raises(ValueError, match=r"three\.Leaf\.r: row 2 has None"):
            batch.from_columns(Leaf, {"r": lists})
    for payloads in (pa.chunked_array([[b""], [b"", None]]), pl.Series([b"", b"", None]), pd.Series([b"", b"", None])):
        with pytest.raises(ValueError, match="payload 2 is null"):
            batch.decode(Leaf, payloads)
        with pytest.raises(ValueError, match="payload 2 is null"):
            records.write(tmp_path / "a", payloads)
