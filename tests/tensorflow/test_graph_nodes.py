"""Our nodes and tensors equal TensorFlow's."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.framework import tensor_pb2

from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import DataType, NodeDef, TensorProto
from fastproto.tensors import from_numpy, to_numpy
from tests.graph.samples import make_inputs, our_inputs, python_name, sample_arguments
from tests.graph.test_every_op import PACKAGE, load_generator

NUMBERS = [
    dtype for dtype in DataType if 0 < dtype < 100 and dtype.name not in ("DT_STRING", "DT_RESOURCE", "DT_VARIANT")
]


@pytest.fixture(scope="module")
def installed():
    return load_generator().installed_ops()


def to_theirs(value):
    if isinstance(value, list):
        return [to_theirs(item) for item in value]
    if isinstance(value, TensorProto):
        return tensor_pb2.TensorProto.FromString(value.encode())
    return tf.as_dtype(int(value)) if isinstance(value, DataType) else value


def their_operation(op, inputs, attrs):
    def source(is_ref, dtype):
        return (tf.raw_ops.VariableV2 if is_ref else tf.raw_ops.Placeholder)(dtype=int(dtype), shape=None, name="in")

    with tf.Graph().as_default() as graph:
        function = getattr(tf.raw_ops, op.name)
        # raw_ops renames some parameters, but keeps their order: inputs, then required attributes, then the rest.
        ordered = sorted(op.attr, key=lambda attr: attr.default_value is not None)
        values = [
            *make_inputs(inputs, source).values(),
            *(to_theirs(attrs[a.name]) for a in ordered if a.name in attrs),
        ]
        function(**dict(zip(inspect.signature(function).parameters, values, strict=False)))
    return graph.get_operations()[-1]


def test_the_script_makes_the_committed_files_from_an_installed_tensorflow(installed):
    files = load_generator().render(*installed)
    assert [name for name, text in files.items() if (PACKAGE / name).read_text(encoding="utf-8") != text] == []


def test_nodes_equal_those_of_raw_ops(installed):
    compared, attr_kinds, input_kinds, different = set(), set(), set(), []
    for op in installed[0].op:
        if op.name.startswith("_") or op.deprecation or not hasattr(tf.raw_ops, op.name):
            continue
        for optional in {False, any(attr.default_value for attr in op.attr)}:
            # For the Sdca optimizers, raw_ops has a default of its own that is not the op's.
            inputs, attrs = sample_arguments(op, optional=optional or op.name.startswith("SdcaOptimizer"))
            try:
                theirs = their_operation(op, inputs, attrs)
            except ValueError:  # The op's shape function wants more of the attributes than its definition says.
                continue
            expected = NodeDef.decode(theirs.node_def.SerializeToString())
            expected.attr = {name: value for name, value in expected.attr.items() if not name.startswith("_")}

            scope, builder = Scope(), getattr(ops, python_name(op.name))()
            for name, value in attrs.items():
                getattr(builder, name)(value)
            ours = builder.build(*our_inputs(inputs, scope).values(), scope)
            if ours.node_def() != expected:
                different.append(f"{ours.node_def().to_text(one_line=True)} is not {expected.to_text(one_line=True)}")
            assert [out.dtype for out in ours.outputs] == [out.dtype.as_datatype_enum for out in theirs.outputs]

            compared.add(op.name)
            attr_kinds |= {attr.type for attr in op.attr if attr.name in attrs}
            input_kinds |= {input_kind(arg) for arg in op.input_arg}
    assert not different, "\n".join(different)
    assert len(compared) >= 1300
    exported = [op for op in installed[0].op if hasattr(tf.raw_ops, op.name) and not op.name.startswith("_")]
    assert attr_kinds == {attr.type for op in exported for attr in op.attr}
    assert input_kinds == {input_kind(arg) for op in exported for arg in op.input_arg}


@pytest.mark.parametrize("dtype", [dtype for dtype in DataType if 0 < dtype < 100], ids=lambda dtype: dtype.name)
def test_the_full_type_equals_tensorflows_for_every_dtype(dtype):
    with tf.Graph().as_default():
        theirs = tf.raw_ops.OptionalFromValue(components=[tf.raw_ops.Placeholder(dtype=int(dtype))]).op
    scope = Scope()
    ours = ops.optional_from_value([ops.placeholder(scope, dtype=dtype)], scope)
    assert ours.node_def() == NodeDef.decode(theirs.node_def.SerializeToString())


def input_kind(arg):
    return bool(arg.type_attr), bool(arg.number_attr), bool(arg.type_list_attr), arg.is_ref


@pytest.mark.parametrize("dtype", NUMBERS, ids=lambda dtype: dtype.name)
@pytest.mark.parametrize("values", [1, [[0, 1, 1], [1, 0, -1]]], ids=["scalar", "matrix"])
def test_tensors_equal_tensorflows(dtype, values):
    theirs = tf.as_dtype(int(dtype))
    array = (np.abs(values) if "UINT" in dtype.name else np.array(values)).astype(theirs.as_numpy_dtype)
    if "FNUZ" in dtype.name and not array.ndim:  # make_tensor_proto cannot write these, so TensorFlow reads ours.
        assert tf.io.parse_tensor(from_numpy(array).encode(), theirs).numpy().tobytes() == array.tobytes()
        return
    expected = TensorProto.decode(tf.make_tensor_proto(array, theirs).SerializeToString())
    assert from_numpy(array) == expected
    assert expected.dtype == dtype
    found = to_numpy(expected)
    assert (found.shape, found.tobytes()) == (array.shape, array.tobytes())


@pytest.mark.parametrize("value", [1, 2**40, 0.1, True, 1j, "é", [], [[1, 2.5]], [b"a", b"\0"], [True, False]])
def test_constants_equal_tensorflows(value):
    with tf.Graph().as_default():
        expected = NodeDef.decode(tf.constant(value).op.node_def.SerializeToString())
    assert ops.constant(value, Scope()).node_def() == expected
