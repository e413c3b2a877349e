"""Other libraries' arrays as tensors and as lists of attributes."""

import numpy as np
import pytest

from fastproto.graph import Scope, ops
from fastproto.tensors import from_numpy, to_numpy

BIG = 2**53 + 1  # A detour through floats would change it.


def masked(values):
    return np.ma.array([value or 0 for value in values], np.int64, mask=[value is None for value in values])


MAKERS = {
    "numpy": lambda _, values: masked(values),
    "pandas": lambda pd, values: pd.Series(values, dtype="Int64"),
    "polars": lambda pl, values: pl.Series(values, dtype=pl.Int64),
    "pyarrow": lambda pa, values: pa.array(values, pa.int64()),
}


@pytest.fixture(params=MAKERS)
def column(request):
    library = pytest.importorskip(request.param)
    return lambda values: MAKERS[request.param](library, values)


@pytest.mark.parametrize("values", [[], [1, BIG]])
def test_values_and_type_are_kept(column, values):
    array = to_numpy(from_numpy(column(values)))
    assert array.dtype == np.int64 and array.tolist() == values


def test_a_null_is_refused_with_its_row(column):
    for make in (from_numpy, lambda value: ops.constant(value, Scope())):
        with pytest.raises(ValueError, match="row 1 is null"):
            make(column([BIG, None]))
        with pytest.raises(ValueError, match="row 0 holds a null"):
            make([column([BIG, None])])


def test_lists_of_attributes(column):
    scope = Scope()
    one = ops.constant([[1]], scope)
    assert ops.squeeze(one, scope, squeeze_dims=column([0, 1])).node_def().attr["squeeze_dims"].list.i == [0, 1]
    with pytest.raises(TypeError, match="expected an int, got NoneType"):
        ops.squeeze(one, scope, squeeze_dims=column([0, None]))


def test_a_masked_scalar_is_no_value():
    scope = Scope()
    with pytest.raises(ValueError, match="null"):
        from_numpy(np.ma.masked)
    with pytest.raises(TypeError, match="expected a float"):
        ops.leaky_relu(ops.constant(1.0, scope), scope, alpha=np.ma.masked)


def test_a_buffer_of_objects_is_no_string():
    with pytest.raises(TypeError, match="shared_name"):
        ops.hash_table_v2(Scope(), key_dtype=int, value_dtype=int, shared_name=memoryview(np.empty(2, object)))
