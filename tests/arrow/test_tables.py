"""What `decode`, `encode` and `read` promise, a case at a time."""

import datetime
import gc
import io
import math
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from google.protobuf.descriptor import FieldDescriptor as F

from fastproto import DecodeError, EncodeError, arrow, records
from fastproto._columns import schedule
from fastproto.schemas.google.protobuf import FileDescriptorSet
from tests.arrow.schemas import add_field, new_file, one_field
from tests.support.schemas import Leaf, Needy, Node, Pair, Three, Two
from tests.support.wire import delimited, integer, varint

GOOGLE = ".google.protobuf."
Times, Durations, Values = (one_field(GOOGLE + name) for name in ("Timestamp", "Duration", "Value"))
Dates = one_field(".google.type.Date")


@pytest.mark.parametrize(
    ("kind", "shape", "expected"),
    [
        (F.TYPE_SFIXED32, {}, "int32"),
        (F.TYPE_FIXED64, {}, "uint64"),
        (F.TYPE_FLOAT, {}, "float"),
        (F.TYPE_BYTES, {}, "binary"),
        (".t.Color", {}, "dictionary<values=string, indices=int32, ordered=0>"),
        (".t.Color", {"enums": "number"}, "int32"),
        (GOOGLE + "Any", {}, "struct<type_url: string, value: binary>"),
        (GOOGLE + "Timestamp", {}, "timestamp[ns, tz=UTC]"),
        (GOOGLE + "Duration", {"time_unit": "ms"}, "duration[ms]"),
        (GOOGLE + "Duration", {"wellknown": False}, "struct<seconds: int64, nanos: int32>"),
        (GOOGLE + "UInt32Value", {}, "uint32"),
        (GOOGLE + "UInt32Value", {"wellknown": False}, "struct<value: uint32>"),
        (GOOGLE + "ListValue", {}, "string"),
        (GOOGLE + "Empty", {"wellknown": False}, "bool"),
        (".google.type.Date", {}, "date32[day]"),
        (".google.type.TimeOfDay", {}, "time64[ns]"),
        (".t.M", {}, "binary"),
    ],
)
def test_the_type_of_each_field(kind, shape, expected):
    one, many, named = schema = arrow.schema(one_field(kind), **shape)
    assert str(one.type) == str(many.type.value_type) == str(named.type.item_type) == expected
    assert [(field.nullable, field.metadata[b"PARQUET:field_id"]) for field in schema] == [
        (True, b"%d" % number) for number in (1, 2, 3)
    ]


def test_fields_keeps_only_those_paths():
    message = Three(optional_int32=1, repeated_message=[Leaf(a=2, s="x")], map_string_message={"k": Leaf(a=3, s="y")})
    table = arrow.decode(Three, [message], fields=["map_string_message.value.s", "repeated_message.a"], maps="list")
    assert table.to_pylist() == [
        {"repeated_message": [{"a": 2}], "map_string_message": [{"key": "k", "value": {"s": "y"}}]}
    ]
    assert arrow.decode(Three, [message] * 3, fields=[]).shape == (3, 0)
    with pytest.raises(ValueError, match=r"no field 'optional_int23'.*optional_int32"):
        arrow.schema(Three, fields=["optional_int23"])


def test_recursion_unrolls_a_type():
    node = Node(next=Node(value=1, next=Node(value=2)))
    assert arrow.decode(Node, [node])["next"].to_pylist() == [node.next.encode()]
    assert arrow.decode(Node, [node], recursion=1)["next"][0].as_py()["next"] == node.next.next.encode()
    assert arrow.decode(Node, [node], fields=["next.next.value"]).to_pylist() == [{"next": {"next": {"value": 2}}}]


def test_enums_by_first_name_or_in_digits():
    payloads = [integer(21, number) for number in (1, 7, 300, -1, -5)]
    table = arrow.decode(Three, [b"", *payloads], fields=["optional_enum"])
    assert table["optional_enum"].to_pylist() == ["BLACK", "RED", "7", "FAR", "NEGATIVE", "-5"]
    assert arrow.encode(Three, table.slice(1)).to_pylist() == payloads
    with pytest.raises(EncodeError, match=r"optional_enum: .*'GREN', in row 1.*GREEN"):
        arrow.encode(Three, pa.table({"optional_enum": ["CRIMSON", "GREN"]}))


def test_a_schema_with_too_many_columns_is_refused():
    files, file = new_file()
    for level in range(40):
        message = file.message_type.add(name=f"M{level}")
        for name in "ab":
            add_field(message, name, f".t.M{level + 1}" if level < 39 else F.TYPE_INT32)
    wide = Pair(files.SerializeToString()).schema["t.M0"]
    for call in (lambda: arrow.decode(wide, []), lambda: arrow.schema(FileDescriptorSet, recursion=10**9)):
        with pytest.raises(ValueError, match=r"more than (10,000 columns|60 levels).*fields="):
            call()
    assert arrow.decode(wide, [b""], fields=["a." * 39 + "b"]).num_rows == 1


def test_times_round_down_and_name_the_option_when_out_of_range():
    early = Times(one={"seconds": -1, "nanos": 999_999_999})
    assert arrow.decode(Times, [early], time_unit="ms")["one"][0].value == -1
    assert arrow.decode(Durations, [Durations(one={"nanos": -1})], time_unit="s")["one"][0].value == -1
    late = Times(many=[{}, {"seconds": 253402300799}])
    with pytest.raises(DecodeError, match=r'record 1: .*t\.M\.many.*time_unit="us"'):
        arrow.decode(Times, [early, late])
    assert arrow.decode(Times, [late], time_unit="us")["many"][0][1].as_py().year == 9999


@pytest.mark.parametrize(
    "bad",
    [
        Dates(named={"k": {"year": 2024, "month": 2}}),
        Dates(one={"year": 2023, "month": 2, "day": 29}),
        Values(many=[{"number_value": math.nan}]),
        Durations(one={"seconds": 1, "nanos": -1}),
    ],
    ids=["partial date", "no such date", "NaN", "mixed signs"],
)
def test_a_value_with_no_arrow_form_makes_its_row_bad(bad):
    errors = []
    table = arrow.decode(type(bad), [b"", bad, b"\xff", bad, b""], on_error=errors.append, valid="ok")
    assert [error.record for error in errors] == [1, 2, 3] and "wellknown=False" in str(errors[0])
    assert table.to_pylist()[1] == {"one": None, "many": None, "named": None, "ok": False}
    assert arrow.encode(type(bad), table, valid="ok").to_pylist() == [b"", None, None, None, b""]
    assert arrow.encode(type(bad), arrow.decode(type(bad), [bad], wellknown=False)).to_pylist() == [bad.encode()]


def test_null_and_bad_rows_stay_aligned(threads):
    kinds = [Leaf(a=5, s="kept", r=[1]).encode(), None, Leaf(a=6, s="lost", r=[2]).encode() + b"\x08"]
    errors = []
    table = arrow.decode(Leaf, kinds * 100, on_error=errors.append, threads=threads)
    assert table.to_pylist() == [{"a": 5, "s": "kept", "r": [1]}, *[dict.fromkeys("asr")] * 2] * 100
    assert [error.record for error in errors] == list(range(2, 300, 3))
    assert arrow.encode(Leaf, table, threads=threads).to_pylist() == [kinds[0], b"", b""] * 100
    with pytest.raises(DecodeError, match=r"record 2: .*three\.Leaf"):
        arrow.decode(Leaf, pa.array(kinds * 100), threads=threads)


def test_the_confluent_prefix():
    header, body = b"\0\0\0\0\7", Leaf(a=1).encode()
    payloads = [header + b"\0" + body, header + b"\4\2\0" + body, header + b"\0", None, body, header, header + b"\2"]
    errors = []
    table = arrow.decode(Leaf, payloads, framing="confluent", on_error=errors.append)
    assert table["a"].to_pylist() == [1, 1, 0, None, None, None, None]
    assert [error.record for error in errors if "Confluent prefix" in str(error)] == [4, 5, 6]


def test_a_table_is_cut_before_its_offsets_overflow(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_CHUNK_BYTES", 100)
    texts = [str(row) * 20 for row in range(9)]
    column = arrow.decode(Leaf, [Leaf(s=text) for text in texts])["s"]
    assert column.to_pylist() == texts and max(len(chunk) for chunk in column.chunks) <= 4


def test_large_tables_keep_every_row(threads):
    """They are copied to Arrow's memory, and their sizes are guessed from first rows that mislead."""
    leaves = [Leaf(a=row, s="é" * (row // 200), r=[row] * (row % 3 * (row > 3000))) for row in range(9000)]
    for rows in (leaves, leaves[::-1]):
        table = arrow.decode(Leaf, rows, threads=threads)
        assert table["s"].to_pylist() == [leaf.s for leaf in rows]
        assert arrow.encode(Leaf, table, threads=threads).to_pylist() == [leaf.encode() for leaf in rows]


@pytest.mark.parametrize(
    ("message_type", "column", "value"),
    [
        (Times, pa.array([-1], pa.timestamp("ms", "Asia/Tokyo")), {"seconds": -1, "nanos": 999_000_000}),
        (Times, pa.array([2**40], pa.timestamp("s")), {"seconds": 2**40}),
        (Durations, pa.array([-1500], pa.duration("ms")), {"seconds": -1, "nanos": -500_000_000}),
        (Durations, pa.array([(0, 1, -1)], pa.month_day_nano_interval()), {"seconds": 86399, "nanos": 999_999_999}),
        (Dates, pa.array([datetime.date(2024, 2, 29)], pa.date64()), {"year": 2024, "month": 2, "day": 29}),
        (Values, pa.array(["[1]"], pa.string_view()), {"list_value": {"values": [{"number_value": 1}]}}),
    ],
)
def test_other_units_and_widths(message_type, column, value):
    assert arrow.encode(message_type, pa.table({"one": column})).to_pylist() == [message_type(one=value).encode()]


def test_objects_of_pandas_for_times_and_maps():
    pd = pytest.importorskip("pandas")

    def encode(name, *items):
        return arrow.encode(Times, pd.DataFrame({name: pd.Series(items, dtype=object)})).to_pylist()

    assert encode("one", np.int64(5), np.datetime64("NaT", "ns")) == [Times(one={"nanos": 5}).encode(), b""]
    assert encode("named", [("a", 5)], [["a", 5]], {"a": 5}) == [Times(named={"a": {"nanos": 5}}).encode()] * 3
    with pytest.raises(EncodeError, match=r"one: .* does not fit in 64 bits, in row 1"):
        encode("one", 0, 2**63)
    with pytest.raises(TypeError, match="named: expected a dict, got tuple in row 1"):
        encode("named", [], [("a", 5, 6)])


def test_integers_take_whole_floats():
    table = pa.table({"oneof_sint64": [2.0**53 - 1, math.nan, -0.0]})
    expected = [Three(oneof_sint64=2**53 - 1), Three(), Three(oneof_sint64=0)]
    assert arrow.encode(Three, table).to_pylist() == [message.encode() for message in expected]


@pytest.mark.parametrize(
    ("message_type", "name", "rows", "text"),
    [
        (Three, "optional_int64", pa.array([1, 2.0**53]), "optional_int64: .*may have been rounded, in row 3"),
        (Three, "optional_int64", pa.array([1, 2.0**24], "f4"), "optional_int64: .*may have been rounded, in row 3"),
        (Three, "optional_int64", pa.array([1, 0.5]), "optional_int64: 0.5 is not a whole number, in row 3"),
        (Three, "repeated_uint32", pa.array([[], [1, -1]]), "repeated_uint32: -1 is out of range for uint32, in row 3"),
        (Three, "optional_message", pa.array([None, {"a": 2**31}]), r"optional_message\.a: .*out of range.*row 3"),
        (Three, "repeated_string", pa.array([[], [None]], pa.list_(pa.string())), "repeated_string: row 3 has None"),
        (Three, "recursive_message", pa.array([b"", b"\x08"]), "recursive_message: .*not a valid message.*row 3"),
        (Three, "optional_string", pa.array([b"", b"\xff"]).view("string"), "optional_string: invalid UTF-8, in row 3"),
        (Durations, "one", pa.array([None, (1, 0, 0)], pa.month_day_nano_interval()), "one: .*months.*row 3"),
        (Values, "one", pa.array(["1", "{"]), "one: the JSON does not fit.*row 3"),
    ],
)
def test_a_bad_value_is_named_with_its_field_and_row(message_type, name, rows, text, threads):
    table = pa.table({name: pa.chunked_array([rows[:1], rows[:1], rows, rows])})
    with pytest.raises(EncodeError, match=text):
        arrow.encode(message_type, table, threads=threads)


def test_rows_that_are_no_valid_messages():
    with pytest.raises(EncodeError, match="same oneof is set too, in row 1"):
        arrow.encode(Three, pa.table({"oneof_bool": [True, True], "oneof_string": [None, ""]}))
    with pytest.raises(EncodeError, match="required field is missing, in row 0"):
        arrow.encode(Needy, arrow.decode(Needy, [b""]))
    with pytest.raises(DecodeError, match=r"two\.All\.optional_string.*not valid UTF-8"):
        arrow.decode(Two, [delimited(14, b"\xff")])


def test_a_column_that_the_message_lacks():
    table = pa.table({"optional_mesage": [1], "optional_message": [{"a": 1, "extra": 2}]})
    with pytest.raises(EncodeError, match=r"no field for the column 'optional_mesage'.*'optional_message'"):
        arrow.encode(Three, table)
    assert arrow.encode(Three, table, ignore_unknown=True).to_pylist() == [delimited(18, integer(1, 1))]
    with pytest.raises(TypeError, match=r"three\.Leaf\.a: expected int32, got strings"):
        arrow.encode(Leaf, pa.table({"a": ["1"]}))


class OnlyCapsules:
    """As another library's array, which pyarrow is not asked to validate."""

    def __init__(self, array):
        self.array = array

    def __arrow_c_array__(self, requested_schema=None):
        return self.array.__arrow_c_array__()


@pytest.mark.parametrize(("place", "number"), [(0, -1), (1, 3), (1, -(2**31)), (2, 0)])
@pytest.mark.parametrize("name", ["s", "r"])
def test_offsets_from_outside_are_checked(name, place, number):
    offsets = np.array([0, 1, 2], np.int32)
    if name == "s":
        column = pa.Array.from_buffers(pa.string(), 2, [None, pa.py_buffer(offsets), pa.py_buffer(b"ab")])
    else:
        column = pa.Array.from_buffers(
            pa.list_(pa.int32()), 2, [None, pa.py_buffer(offsets)], children=[pa.array([1, 2], "i4")]
        )
    rows = pa.record_batch({name: column})
    offsets[place] = number
    for table in (rows, OnlyCapsules(rows)):
        with pytest.raises(ValueError, match=r"(?i)offset"):
            arrow.encode(Leaf, table)


def test_buffers_and_dictionaries_from_outside_are_checked():
    offsets, indexes = np.array([0, 2], np.int32), np.array([0], np.int8)
    strings = pa.table({"s": pa.Array.from_buffers(pa.string(), 1, [None, *map(pa.py_buffer, (offsets, b"ab"))])})
    names = pa.record_batch({"s": pa.DictionaryArray.from_arrays(indexes, ["a"])})
    offsets[1], indexes[0] = 10**6, -1
    with pytest.raises(ValueError, match=r"(?i)offset"):
        arrow.encode(Leaf, strings)
    with pytest.raises(ValueError, match="outside its dictionary"):
        arrow.encode(Leaf, OnlyCapsules(names))


def test_offsets_are_checked_where_only_some_rows_of_a_child_are_used():
    offsets = np.array([0, 1, 2], np.int32)
    strings = pa.Array.from_buffers(pa.string(), 2, [None, *map(pa.py_buffer, (offsets, b"ab"))])
    table = pa.table({"repeated_bytes": pa.ListArray.from_arrays([0, 1], strings.view("binary"))})
    offsets[1] = 100
    with pytest.raises(ValueError, match="offsets are out of order"):
        arrow.encode(Three, table)


@pytest.mark.parametrize("decode", [partial(arrow.decode, Leaf), arrow.decode_examples], ids=["messages", "examples"])
def test_a_stream_does_not_wait_for_the_collector(decode, threads):
    payloads = [b""] * 100
    before = sys.getrefcount(payloads)
    gc.disable()
    try:
        decode(payloads, threads=threads)
        assert sys.getrefcount(payloads) == before
    finally:
        gc.enable()


def test_no_rows():
    table = arrow.decode(Three, [])
    assert table.num_rows == 0 and table.schema == arrow.schema(Three)
    for empty in (table, table.to_reader(), pa.RecordBatchReader.from_batches(table.schema, [])):
        assert arrow.encode(Three, empty, threads=2) == pa.array([], pa.large_binary())


def test_read_streams_shards_and_names_the_file(tmp_path):
    records.write(path := tmp_path / "leaves.tfrecord", [*(Leaf(a=row) for row in range(50)), b"\x08"])
    errors = []
    shards = [arrow.read(path, Leaf, shard=(n, 3), on_error=errors.append, fields=["a"]).read_all() for n in range(3)]
    assert pa.concat_tables(shards)["a"].to_pylist() == [*range(50), None] and all(shards)
    assert len(errors) == 1 and "leaves.tfrecord" in str(errors[0])
    with pytest.raises(DecodeError, match=r"leaves\.tfrecord.*record 50"):
        arrow.read(path, Leaf).read_all()
    stream = io.BytesIO(varint(2) + b"\x08\x07")
    assert arrow.read(stream, Leaf, format="delimited").read_all()["a"].to_pylist() == [7]


@pytest.mark.parametrize(
    "options",
    [{"maps": "dict"}, {"time_unit": "m"}, {"recursion": -1}, {"framing": "glue"}, {"threads": 0}, {"valid": "a"}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        arrow.decode(Leaf, [], **options)


def test_a_misspelt_option_gets_the_nearest_name():
    with pytest.raises(TypeError, match="no option 'on_errors'; did you mean 'on_error'"):
        arrow.decode(Leaf, [], on_errors=print)
    with pytest.raises(TypeError, match="no option 'thread'; did you mean 'threads'"):
        arrow.read_examples(io.BytesIO(), thread=2)
    with pytest.raises(TypeError, match="no option 'max_depth' for this function"):
        arrow.schema(Leaf, max_depth=5)
