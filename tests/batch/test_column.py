import copy
import pickle

import numpy as np
import pytest

from fastproto.batch import Column


@pytest.mark.parametrize(
    "rows",
    [[], [1, -2], [2**64 - 1], [0.1, None], [True], ["é", None, ""], [b"\0"], [[1], None, []], [[["a"], []], [None]]],
)
def test_python_values_come_back(rows):
    column = Column(rows)
    assert len(column) == len(rows)
    for same in (column, pickle.loads(pickle.dumps(column)), copy.deepcopy(column)):
        assert repr(same.tolist()) == repr(rows)


def test_arrays_are_held_without_a_copy():
    values, offsets, valid = np.arange(3.0), np.array([0, 1, 3], np.int64), np.array([True, False])
    column = Column(values, offsets, valid)
    assert np.shares_memory(column.values, values) and column.offsets is offsets and column.valid is valid
    assert np.shares_memory(np.asarray(Column(values)), values)
    assert not np.shares_memory(np.array(Column(values)), values)


def test_uint8_with_offsets_is_strings():
    data = np.frombuffer(b"abc", np.uint8)
    assert Column(data, [0, 1, 3]).tolist() == [b"a", b"bc"]
    assert pickle.loads(pickle.dumps(Column(data, [0, 1, 3], text=True))).tolist() == ["a", "bc"]
    assert Column(data).tolist() == [97, 98, 99]


def test_lists_become_an_array_of_objects():
    array = np.asarray(Column([1, 2, 3, 4], [0, 2, 4, 4], [True, True, False]))
    assert array.shape == (3,) and array.tolist() == [[1, 2], [3, 4], None]


def test_repr_is_short():
    assert repr(Column([1, None])) == "<Column of 2 rows: 1, None>"
    assert repr(Column(np.arange(1000))) == "<Column of 1000 rows: 0, 1, 2, 3, 4, 5 ...>"


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"offsets": [0, 3]}, ValueError, "between 0 and 2"),
        ({"offsets": [-1, 1]}, ValueError, "between 0 and 2"),
        ({"offsets": [0, 2, 1]}, ValueError, "must not decrease"),
        ({"offsets": []}, TypeError, "one more than there are rows"),
        ({"offsets": [0.0, 1.0]}, TypeError, "integers"),
        ({"valid": [True]}, ValueError, "each of the 2 rows"),
        ({"valid": [1, 0]}, TypeError, "bools"),
        ({"text": True}, ValueError, "uint8"),
    ],
)
def test_parts_that_do_not_fit(arguments, error, text):
    with pytest.raises(error, match=text):
        Column([1, 2], **arguments)
