import sys

import numpy as np
import pytest

from fastproto import batch
from fastproto.batch import Column
from tests.support.schemas import Leaf, Three, Two
from tests.support.wire import delimited

pa = pytest.importorskip("pyarrow")

ROWS = {
    "optional_uint64": ([1, 2**64 - 1, 0], pa.uint64()),
    "optional_string": (["a", "", "é"], pa.large_string()),
    "repeated_float": ([[1.5], [], [2.0, 3.0]], pa.large_list(pa.float32())),
    "explicit_bool": ([True, None, False], pa.bool_()),
    "explicit_bytes": ([None, b"", b"\0"], pa.large_binary()),
    "optional_message.r": ([[1], None, []], pa.large_list(pa.int32())),
    "repeated_recursive.explicit_string": ([["a", None], [], [None]], pa.large_list(pa.large_string())),
    "repeated_recursive.repeated_bool": ([[[], [True]], [], [[False]]], pa.large_list(pa.large_list(pa.bool_()))),
}
PAYLOADS = [b"\x08\x01", b"", b"\x08\x02", b"\x08\x03"]


def test_every_layout_goes_to_arrow_and_back():
    payloads = batch.from_columns(Three, {path: rows for path, (rows, _) in ROWS.items()})
    columns = batch.to_columns(Three, payloads, ROWS)
    for path, (rows, kind) in ROWS.items():
        assert columns[path].to_arrow() == pa.array(columns[path]) == pa.array(rows, kind)
    table = pa.table(columns)
    assert batch.from_columns(Three, table) == payloads
    assert batch.from_columns(Three, table.slice(1)) == payloads[1:]
    assert batch.from_columns(Three, table.slice(3)) == []
    assert batch.from_columns(Three, pa.concat_tables([table, table.slice(2)])) == payloads + payloads[2:]


def test_values_and_offsets_are_shared():
    a, s, r = batch.to_columns(Leaf, [Leaf(a=1, s="x", r=[2])], ["a", "s", "r"]).values()
    for column, arrays in [(a, [a.values]), (s, [s.values.offsets, s.values.values]), (r, [r.offsets, r.values])]:
        addresses = [buffer.address for buffer in pa.array(column).buffers() if buffer is not None]
        assert addresses == [array.ctypes.data for array in arrays]


def test_a_type_can_be_asked_for():
    assert pa.array(Column(["a"]), pa.string()) == pa.array(["a"], pa.string())


def test_arrow_is_given_no_stray_bytes():
    column = batch.to_columns(Two, [delimited(14, b"\xff")], ["optional_string"])["optional_string"]
    with pytest.raises(ValueError, match="UTF8"):
        column.to_arrow()


def test_other_arrow_types():
    columns = {
        "s": pa.array(["x", "x"]).dictionary_encode(),
        "r": pa.array([[9], [1], [2]], pa.list_(pa.int8(), 1))[1:],
    }
    assert batch.from_columns(Leaf, {**columns, "a": pa.nulls(2)}) == [
        b"\x12\x01x\x1a\x01\x02",
        b"\x12\x01x\x1a\x01\x04",
    ]
    with pytest.raises(TypeError, match=r"three\.Leaf\.a: .* Arrow array of struct"):
        batch.from_columns(Leaf, {"a": pa.array([{"x": 1}])})


@pytest.mark.parametrize(
    "payloads",
    [
        pa.array(PAYLOADS),
        pa.array(PAYLOADS, pa.large_binary()),
        pa.array([None, b"\xff", *PAYLOADS, None])[2:-1],
        pa.chunked_array([PAYLOADS[:1], [], PAYLOADS[1:]], pa.binary()),
    ],
)
def test_payloads_in_arrow(payloads, threads):
    assert batch.to_columns(Leaf, payloads, ["a"], threads=threads)["a"].tolist() == [1, 0, 2, 3]
    assert [leaf.a for leaf in batch.decode(Leaf, payloads)] == [1, 0, 2, 3]


def test_bad_payloads_in_arrow():
    with pytest.raises(ValueError, match="payload 1 is null"):
        batch.decode(Leaf, pa.array([b"", None]))
    with pytest.raises(TypeError, match="binary"):
        batch.decode(Leaf, pa.array(["text"]))
    offsets = np.array([0, 1, 2], np.int32)
    array = pa.Array.from_buffers(pa.binary(), 2, [None, pa.py_buffer(offsets), pa.py_buffer(b"ab")])
    offsets[1] = 1000
    with pytest.raises(ValueError, match="offsets"):
        batch.decode(Leaf, array)


def test_without_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match="pip install pyarrow"):
        Column([1]).to_arrow()
