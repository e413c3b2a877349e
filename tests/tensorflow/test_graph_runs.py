"""TensorFlow imports and runs our graphs."""

import itertools

import numpy as np
import tensorflow as tf

from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import FunctionDef, GraphDef
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters
from tests.graph.test_builders import accumulator_graph


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(tf.compat.v1.GraphDef.FromString(graph_def.encode()), name="")
    return graph


def session(graph_def):
    return tf.compat.v1.Session(graph=imported(graph_def))


def test_the_accumulator_gives_the_mean_gradient():
    with session(accumulator_graph()) as running:
        assert running.run("take:0").tolist() == [2, 4]


def test_a_linear_model_trains_with_adadelta():
    parameters = AdadeltaParameters.decode(AdadeltaParameters(rho=0.9, epsilon=1e-2).encode())
    inputs = np.random.default_rng(0).normal(size=(16, 3)).astype(np.float32)
    targets = inputs @ np.array([[1], [-2], [0.5]], np.float32)

    scope = Scope()
    zeros = ops.constant(0.0, scope, shape=[3, 1])
    slots = [ops.var_handle_op(scope, dtype=float, shape=[3, 1], shared_name=name) for name in ("w", "g2", "d2")]
    start = ops.no_op(scope.with_control_dependencies([ops.assign_variable_op(slot, zeros, scope) for slot in slots]))
    x = ops.placeholder(scope, dtype=float, shape=[None, 3])
    weights = ops.read_variable_op(slots[0], scope, dtype=float)
    error = ops.sub(ops.mat_mul(x, weights, scope), ops.constant(targets, scope), scope)
    loss = ops.l2_loss(error, scope)
    gradient = ops.mat_mul(x, error, scope, transpose_a=True)
    rate, rho, epsilon = (ops.constant(value, scope) for value in (1.0, parameters.rho, parameters.epsilon))
    step = ops.ResourceApplyAdadelta().add_control_input(loss).build(*slots, rate, rho, epsilon, gradient, scope)

    expected, squares, updates = np.zeros((3, 3, 1))
    losses = []
    with session(scope.graph_def()) as running:
        running.run(start.name)
        for _ in range(10):
            losses.append(running.run([loss.output(0).name, step.name], {x.output(0).name: inputs})[0])
            slope = inputs.T @ (inputs @ expected - targets)
            squares = 0.9 * squares + 0.1 * slope**2
            update = slope * np.sqrt(updates + 1e-2) / np.sqrt(squares + 1e-2)
            updates = 0.9 * updates + 0.1 * update**2
            expected = expected - update
        np.testing.assert_allclose(running.run(weights.output(0).name), expected, rtol=1e-3, atol=1e-4)
    assert losses[-1] < losses[0] / 10


def test_a_dataset_is_iterated():
    scope = Scope()
    element = {"output_types": [int], "output_shapes": [[]]}
    dataset = ops.tensor_slice_dataset([ops.constant([4, 5], scope)], scope, output_shapes=[[]])
    iterator = ops.iterator_v2(scope, shared_name="", container="", **element)
    start = ops.make_iterator(dataset, iterator, scope)
    item = ops.iterator_get_next(iterator, scope, **element).output(0)
    with session(scope.graph_def()) as running:
        running.run(start.name)
        assert [running.run(item.name) for _ in range(2)] == [4, 5]


def test_a_scalar_shape_is_read_as_a_scalar():
    scope = Scope()
    ops.placeholder(scope, dtype=float, shape=[])
    assert imported(scope.graph_def()).get_tensor_by_name("Placeholder:0").shape.rank == 0


def test_a_graph_of_tensorflows_is_extended_and_calls_a_function():
    with tf.Graph().as_default() as graph:
        tf.unique([3.0, 3.0, 4.0], name="unique")
    double = tf.function(lambda x: 2 * x).get_concrete_function(tf.TensorSpec([None]))
    scope = Scope.from_graph_def(GraphDef.decode(graph.as_graph_def().SerializeToString()))
    function = FunctionDef.decode(double.function_def.SerializeToString())
    call = ops.partitioned_call(
        [scope.operation("unique")], scope.with_device("/device:CPU:0"), Tout=[float], f=function
    )
    with session(scope.graph_def()) as running:
        assert running.run(call.output(0).name).tolist() == [6, 8]


def test_we_refuse_exactly_the_names_that_tensorflow_refuses():
    def accepts(attempt):
        try:
            attempt()
        except ValueError:
            return False
        return True

    names = ["".join(letters) for size in range(4) for letters in itertools.product("a._/>", repeat=size)]
    names += [form.format(chr(code)) for code in (*range(32, 127), 10, 233) for form in ("{}", "a{}")]
    for name in names:
        ours = accepts(lambda name=name: ops.no_op(Scope().with_op_name(name)))
        assert ours == accepts(lambda name=name: imported(GraphDef(node=[{"name": name, "op": "NoOp"}]))), name
