"""TensorFlow's and ONNX's own messages, converted to ours and back."""

import numpy as np
import pytest
import tensorflow as tf

from fastproto import tensors
from fastproto.compat import from_google, to_google
from fastproto.schemas.tensorflow import GraphDef


def test_tensorflow_runs_a_graph_that_was_changed_as_ours():
    function = tf.function(lambda x: x * 2 + 1).get_concrete_function(tf.TensorSpec([2]))
    graph = from_google(function.graph.as_graph_def())
    assert type(graph) is GraphDef
    next(node for node in graph.node if node.op == "Const").attr["value"].tensor = tensors.from_numpy(np.float32(10))
    changed = tf.compat.v1.wrap_function(
        lambda x: tf.import_graph_def(to_google(graph), {"x": x}, ["Identity:0"])[0], [tf.TensorSpec([2])]
    )
    assert changed(tf.constant([1.0, 2.0])).numpy().tolist() == [11, 21]


def test_onnx_checks_a_model_that_was_changed_as_ours():
    onnx = pytest.importorskip("onnx")
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy")
    model = from_google(
        onnx.helper.make_model(onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y]))
    )
    model.graph.node[0].op_type = "Tanh"
    theirs = to_google(model)
    onnx.checker.check_model(theirs)
    assert (type(theirs), theirs.graph.node[0].op_type) == (onnx.ModelProto, "Tanh")
