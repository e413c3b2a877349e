"""TensorFlow's own dtypes, shapes and messages, given to the builders and to `tensors`."""

import numpy as np
import pytest
import tensorflow as tf

import fastproto
from fastproto.graph import Scope, ops
from fastproto.tensors import from_numpy, to_numpy


@pytest.mark.parametrize(
    "dtype", [tf.float32, tf.half, tf.bfloat16, tf.int64, tf.string, tf.qint8, tf.bool, tf.variant]
)
@pytest.mark.parametrize("shape", [None, [], [None, 3]])
def test_dtypes_and_shapes(dtype, shape):
    with tf.Graph().as_default():
        theirs = tf.compat.v1.placeholder(dtype, tf.TensorShape(shape)).op.node_def
    ours = ops.placeholder(Scope(), dtype=dtype, shape=tf.TensorShape(shape)).node_def()
    assert type(theirs).FromString(ours.encode()) == theirs


@pytest.mark.parametrize("name", ["half", "float", "double", object, np.int32(9)])
def test_a_type_is_named_as_tensorflow_names_it(name):
    assert ops.placeholder(Scope(), dtype=name).dtype == tf.as_dtype(name).as_datatype_enum


@pytest.mark.parametrize("dtype", [tf.qint8, tf.quint16, tf.int8, tf.bfloat16])
def test_a_tensor_keeps_its_type(dtype):
    assert ops.constant(tf.constant([1, 2], dtype), Scope()).dtype == dtype.as_datatype_enum


def test_tensors_and_repeated_fields_as_attributes():
    listed = tf.compat.v1.AttrValue(list={"i": [4, 2]}).list.i
    for shape in (tf.constant([4, 2]), [tf.constant(4), 2], listed):
        node = ops.placeholder(Scope(), dtype=float, shape=shape).node_def()
        assert [dim.size for dim in node.attr["shape"].shape.dim] == [4, 2]


def test_tensors_and_graphs():
    array = np.arange(6, dtype=np.int16).reshape(2, 3)
    theirs = tf.make_tensor_proto(array)
    assert np.array_equal(to_numpy(theirs), array)
    assert from_numpy(array.tolist(), tf.int16, cls=type(theirs)) == theirs
    assert from_numpy(tf.constant(array), cls=type(theirs)) == theirs
    with tf.Graph().as_default() as graph:
        tf.constant(array, name="given")
    assert Scope.from_graph_def(graph.as_graph_def()).operation("given").dtype.name == "DT_INT16"


def test_tensorboards_tensors():
    tensor_pb2 = pytest.importorskip("tensorboard.compat.proto.tensor_pb2")
    tensor_util = pytest.importorskip("tensorboard.util.tensor_util")
    array = np.array([[0.5, 2]], np.float32)
    theirs, cls = tensor_util.make_tensor_proto(array), fastproto.load(tensor_pb2)["tensorboard.TensorProto"]
    assert np.array_equal(to_numpy(theirs), array)
    assert np.array_equal(to_numpy(cls.decode(theirs.SerializeToString())), array)
    assert tensor_pb2.TensorProto.FromString(from_numpy(array, cls=cls).encode()) == theirs
