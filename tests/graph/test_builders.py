import copy
import inspect
import pickle

import numpy as np
import pytest

from fastproto.graph import Output, Scope, ops
from fastproto.schemas.tensorflow import AttrValue, DataType, GraphDef, NameAttrList, TensorProto, TensorShapeProto
from fastproto.tensors import to_numpy
from tests.support import run_python


def accumulator_graph():
    """The mean of the gradients [1, 2] and [3, 6], as `take:0`."""
    scope = Scope()
    handle = ops.ResourceConditionalAccumulator().dtype(DataType.DT_FLOAT).shape([2]).build(scope)
    step = ops.constant(0, scope, dtype=DataType.DT_INT64)
    applied = [
        ops.resource_accumulator_apply_gradient(handle, step, ops.constant(gradient, scope), scope)
        for gradient in ([1.0, 2.0], [3.0, 6.0])
    ]
    count = ops.constant(2, scope.with_control_dependencies(applied))
    ops.resource_accumulator_take_gradient(handle, count, scope.with_op_name("take"), dtype=DataType.DT_FLOAT)
    return scope.graph_def()


def test_the_accumulator_equals_the_graph_that_tensorflow_wrote(shared):
    expected = GraphDef.decode((shared / "corpus" / "accumulator.graphdef.binpb").read_bytes())
    for node in expected.node:
        node.attr.pop("_has_manual_control_dependencies", None)
    assert accumulator_graph() == expected


def test_an_instance_names_its_inputs(scope):
    handle = ops.ResourceConditionalAccumulator().dtype(DataType.DT_FLOAT).shape([2]).build(scope)
    step = ops.constant(0, scope, dtype=DataType.DT_INT64)
    gradient = ops.constant([1.0, 2.0], scope)
    first = ops.resource_accumulator_apply_gradient(handle, step, gradient, scope)
    builder = ops.ResourceAccumulatorApplyGradient().dtype(DataType.DT_FLOAT).add_control_input(first)
    second = builder.build_instance(handle, step, gradient, scope.new_sub_scope("train"))
    assert (second.handle, second.local_step, second.gradient) == (Output(handle), Output(step), Output(gradient))
    assert second.op.name == "train/ResourceAccumulatorApplyGradient"
    assert second.op.node_def().input == [handle.name, "Const", "Const_1", "^ResourceAccumulatorApplyGradient"]
    assert "gradient=<Output 'Const_1:0' of dtype DT_FLOAT>" in repr(second)
    assert repr(builder) == f"ResourceAccumulatorApplyGradient().dtype(DataType.DT_FLOAT).add_control_input({first!r})"


def test_an_instance_groups_list_inputs_and_outputs(scope):
    indices, values = ops.constant([[0]], scope, dtype="int64"), ops.constant([1.0], scope)
    split = ops.SparseSplit().num_split(2).build_instance(indices, indices, values, indices, scope)
    assert [output.name for output in split.output_values] == ["SparseSplit:2", "SparseSplit:3"]
    merge = ops.Merge().build_instance((value for value in split.output_values), scope)
    assert merge.inputs == split.output_values
    assert (merge.output.dtype, merge.value_index.name) == (DataType.DT_FLOAT, "Merge:1")
    assert merge.op.node_def().attr == {"N": AttrValue(i=2), "T": AttrValue(type="DT_FLOAT")}
    assert ops.neg(merge, scope).node_def().input == ["Merge"]


def test_a_reference_is_also_a_value(scope):
    variable = ops.variable_v2(scope, shape=[], dtype="float32")
    assert variable.dtype == DataType.DT_FLOAT_REF
    assert ops.assign(variable, ops.constant(1.0, scope), scope).node_def().attr["T"].type == DataType.DT_FLOAT
    assert ops.identity_n([variable], scope).dtype == DataType.DT_FLOAT
    assert ops.placeholder(scope, dtype=variable.dtype).dtype == DataType.DT_FLOAT


@pytest.mark.parametrize(
    ("op", "name", "values", "expected"),
    [
        ("Attr", "a", [3, np.int8(3)], {"i": 3}),
        ("AttrBool", "a", [False, np.False_], {"b": False}),
        ("AttrFloat", "a", [2, 2.0, np.float16(2)], {"f": 2}),
        ("AttrDefault", "a", ["é", b"\xc3\xa9"], {"s": b"\xc3\xa9"}),
        ("OutT", "T", [1, "DT_FLOAT", "float32", float, np.float32, np.dtype("f4")], {"type": "DT_FLOAT"}),
        ("AttrShape", "a", [[], (), TensorShapeProto()], {"shape": {}}),
        ("AttrShape", "a", [None], {"shape": {"unknown_rank": True}}),
        ("AttrShape", "a", [[None, 0], np.array([-1, 0])], {"shape": {"dim": [{"size": -1}, {}]}}),
        ("AttrListMin", "a", [[0, 1], range(2), np.arange(2)], {"list": {"i": [0, 1]}}),
        ("AttrShapeList", "a", [[]], {"list": {}}),
        ("AttrShapeList", "a", [[[], None]], {"list": {"shape": [{}, {"unknown_rank": True}]}}),
        ("FuncAttr", "f", ["g", NameAttrList(name="g")], {"func": {"name": "g"}}),
        ("FuncListAttr", "f", [["g"]], {"list": {"func": [{"name": "g"}]}}),
        ("Const", "value", [7, np.int32(7)], {"tensor": {"dtype": "DT_INT32", "tensor_shape": {}, "int_val": [7]}}),
    ],
)
def test_attributes_take_natural_values(scope, op, name, values, expected):
    for value in values:
        node = getattr(getattr(ops, op)(), name)(value).build(scope).node_def()
        assert node.attr[name] == AttrValue(**expected)


def test_a_node_keeps_the_values_it_was_built_with(scope):
    shape, array = TensorShapeProto(dim=[{"size": 2}]), np.zeros(2)
    tensor = TensorProto(dtype="DT_INT32", int_val=[1])
    ops.placeholder(scope, dtype=int, shape=shape), ops.constant(array, scope), ops.constant(tensor, scope, shape=[3])
    before = scope.graph_def().encode()
    assert tensor.tensor_shape is None
    shape.dim[0].size, array[0], tensor.int_val[0] = 5, 5, 5
    assert scope.graph_def().encode() == before


def test_a_builder_can_be_used_again_and_copied(scope):
    builder = ops.Cast().DstT("int64")
    other = copy.copy(builder).DstT("bool")
    for value in (1.0, 1):
        source = ops.constant(value, scope)
        cast = builder.build(x=source, scope=scope)
        assert (cast.node_def().attr["SrcT"].type, cast.dtype) == (source.dtype, DataType.DT_INT64)
    assert repr(pickle.loads(pickle.dumps(other))) == "Cast().DstT('bool')"


@pytest.mark.parametrize(
    ("value", "options", "dtype", "expected"),
    [
        (1, {}, "int32", 1),
        ([1, 2**31], {}, "int64", [1, 2**31]),
        ([[1, 0.5]], {}, "float32", [[1, 0.5]]),
        ([], {}, "float32", []),
        (True, {}, "bool", True),
        ("a", {}, "object", b"a"),
        (np.float64(0.1), {}, "float64", 0.1),
        (0.1, {"dtype": "float64"}, "float64", 0.1),
        (np.arange(2), {"dtype": np.uint8}, "uint8", [0, 1]),
        (2, {"shape": [2, 1]}, "int32", [[2], [2]]),
        (range(4), {"shape": [2, 2]}, "int32", [[0, 1], [2, 3]]),
        (TensorProto(dtype="DT_INT8", tensor_content=b"\5"), {"shape": [2]}, "int8", [5, 5]),
    ],
)
def test_constants_are_typed_as_in_tensorflow(scope, value, options, dtype, expected):
    constant = ops.constant(value, scope, **options)
    attrs = constant.node_def().attr
    array = to_numpy(attrs["value"].tensor)
    assert (array.dtype.name, array.tolist()) == (dtype, expected)
    assert constant.dtype == attrs["dtype"].type == attrs["value"].tensor.dtype


def test_the_fill_limit_of_a_constant_can_be_raised(scope):
    node = ops.constant(0.0, scope, shape=[2**30], max_fill_bytes=2**32).node_def()
    assert node.attr["value"].tensor.tensor_shape.dim[0].size == 2**30


def test_an_op_that_tensorflow_removed_warns_at_the_caller(scope):
    with pytest.warns(DeprecationWarning, match="removed TopK in graph version 7") as caught:
        ops.top_k(ops.constant([1], scope), scope, k=1)
    assert caught[0].filename == __file__


def test_names_that_python_cannot_spell_are_escaped(scope):
    x = ops.constant("a", scope)
    assert ops.DtypeWithDefaultOp().build_instance(in_=x, scope=scope).in_ == Output(x)
    assert ops.assert_(ops.constant(True, scope), [x], scope).op_type == "Assert"
    assert ops.None_().build(scope).name == "None"
    assert ops.namespace_test_string_output(ops.constant(1.0, scope), scope).name == "Namespace>TestStringOutput"


def test_the_module_can_be_explored():
    assert list(inspect.signature(ops.MatMul().build).parameters) == ["a", "b", "scope"]
    assert "transpose_a (bool)" in ops.mat_mul.__doc__
    assert ops.MatMul is ops.MatMul
    assert {"conv2d", "Conv2D", "constant"} <= set(dir(ops)) & set(ops.__all__)
    with pytest.raises(AttributeError, match="did you mean 'mat_mul'"):
        _ = ops.matmul
    for name in ("_Arg", "-", "0", "x", "__wrapped__"):
        assert not hasattr(ops, name)


def test_plain_values_need_neither_numpy_nor_protobuf():
    source = """
        import sys
        from fastproto.graph import Scope, ops
        scope = Scope()
        x = ops.placeholder(scope, dtype="float32", shape=[None, 2])
        ops.mat_mul(x, ops.constant([[1.0], [2.0]], scope), scope, transpose_a=False)
        print(len(scope.graph_def().node), {"numpy", "google", "tensorflow"} & set(sys.modules))
    """
    assert run_python(source).strip() == "3 set()"
