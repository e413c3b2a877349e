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
