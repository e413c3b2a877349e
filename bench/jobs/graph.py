"""Building TensorFlow graphs, against `tf.raw_ops`, and converting tensors, against TensorFlow's helpers."""

import gc
import importlib.util
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from bench.harness import OURS, Figure, Row
from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import GraphDef, TensorProto
from fastproto.tensors import from_numpy, to_numpy

TENSORFLOW = "tensorflow"
FIRST_OP = """
import time
start = time.perf_counter()
from fastproto.graph import Scope, ops
scope = Scope()
ops.ResourceConditionalAccumulator().dtype("float32").shape([2]).build(scope)
scope.graph_def().encode()
print(time.perf_counter() - start)
"""


def our_chain(nodes):
    scope = Scope()
    x = y = ops.placeholder(scope, dtype="float32")
    for _ in range(nodes - 1):
        y = ops.add_v2(y, x, scope)
    return scope.graph_def().encode()


def their_chain(tf, nodes):
    add = tf.raw_ops.AddV2
    with tf.Graph().as_default() as graph:
        x = y = tf.raw_ops.Placeholder(dtype=tf.float32)
        for _ in range(nodes - 1):
            y = add(x=y, y=x)
    return graph.as_graph_def().SerializeToString()


def our_layers(nodes):
    scope = Scope()
    x = ops.placeholder(scope, dtype="float32", shape=[None, 8])
    for layer in range(nodes // 5):
        handle = ops.var_handle_op(scope, dtype="float32", shape=[8, 8], shared_name=f"w{layer}")
        x = ops.mat_mul(x, ops.read_variable_op(handle, scope, dtype="float32"), scope, transpose_b=True)
        x = ops.add_v2(x, ops.constant(layer / 2, scope), scope)
    return scope.graph_def().encode()


def their_layers(tf, nodes):
    raw = tf.raw_ops
    with tf.Graph().as_default() as graph:
        x = raw.Placeholder(dtype=tf.float32, shape=[None, 8])
        for layer in range(nodes // 5):
            handle = raw.VarHandleOp(dtype=tf.float32, shape=[8, 8], shared_name=f"w{layer}")
            x = raw.MatMul(a=x, b=raw.ReadVariableOp(resource=handle, dtype=tf.float32), transpose_b=True)
            x = raw.AddV2(x=x, y=tf.constant(layer / 2))
    return graph.as_graph_def().SerializeToString()


def public_nodes(data):
    nodes = GraphDef.decode(data).node
    for node in nodes:
        node.attr = {name: value for name, value in node.attr.items() if not name.startswith("_")}
    return nodes


def seconds(build, nodes, times):
    gc.collect()
    start = time.process_time()
    for _ in range(times):
        build(nodes)
    return (time.process_time() - start) / times


def growth():
    """Both samples last equally long, because the best of several short ones would dodge more noise."""
    samples = [(seconds(our_layers, 10_000, 10), seconds(our_layers, 100_000, 1)) for _ in range(3)]
    small, large = map(min, zip(*samples, strict=True))
    return large / small


def first_op():
    """Time a fresh interpreter that has bytecode, as an installed package does, even in a tree that has none."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        command = [sys.executable, "-c", FIRST_OP]
        return 1000 * min(float(subprocess.check_output(command, env=environment)) for _ in range(7))


def load_tensorflow():
    """Import TensorFlow without letting it look for accelerators or cloud credentials."""
    quiet = {"JAX_PLATFORMS": "cpu", "NO_GCE_CHECK": "true", "TPU_SKIP_MDS_QUERY": "1", "TF_CPP_MIN_LOG_LEVEL": "2"}
    for name, value in quiet.items():
        os.environ.setdefault(name, value)
    return importlib.import_module("tensorflow")


def tensorflow_rows(tf):
    for job, ours, theirs in [
        ("a chain", our_chain, their_chain),
        ("layers with attributes", our_layers, their_layers),
    ]:
        runs = {OURS: lambda ours=ours: ours(10_000), TENSORFLOW: lambda theirs=theirs: theirs(tf, 10_000)}
        yield Row(f"build and encode 10,000 nodes: {job}", runs, answer=public_nodes, target=10)

    values = np.random.default_rng(0).normal(size=(500, 500)).astype(np.float32)
    content = tf.make_tensor_proto(values)
    listed = type(content)(dtype=content.dtype, tensor_shape=content.tensor_shape, float_val=values.ravel().tolist())
    for form, proto in [("tensor_content", content), ("float_val", listed)]:
        yield Row(
            f"decode a 1 MB tensor to NumPy: {form}",
            {
                OURS: "to_numpy(TensorProto.decode(data))",
                TENSORFLOW: ["tf.make_ndarray(parse(data))", "tf.io.parse_tensor(data, tf.float32).numpy()"],
            },
            names={
                "to_numpy": to_numpy,
                "TensorProto": TensorProto,
                "tf": tf,
                "parse": type(content).FromString,
                "data": proto.SerializeToString(),
            },
        )
    yield Row(
        "encode a 1 MB array as a tensor",
        {
            OURS: lambda: from_numpy(values).encode(),
            TENSORFLOW: [
                lambda: tf.make_tensor_proto(values).SerializeToString(),
                lambda: tf.io.serialize_tensor(values).numpy(),
            ],
        },
    )


def rows():
    installed = importlib.util.find_spec("tensorflow") is not None
    note = "" if installed else "TensorFlow is not installed: the rows that race it are left out"
    yield Figure("import fastproto.graph and build one op", first_op, "ms", at_most=100, note="with cached bytecode")
    yield Figure("100,000 nodes, over the time of 10,000", growth, "x", at_most=13, note=note)
    if installed:
        yield from tensorflow_rows(load_tensorflow())
