"""Decode with fastproto, change, encode, and let TensorFlow's own parser judge."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compiler.xla.service import hlo_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.core.protobuf.tpu import tpu_embedding_configuration_pb2

from fastproto.schemas.tensorflow import ConfigProto, GraphDef, SavedModel
from fastproto.schemas.tensorflow.tpu import TPUEmbeddingConfiguration
from fastproto.schemas.xla import HloModuleProto


def change_graph(graph):
    graph.node[-1].device = "/device:CPU:0"
    graph.node[0].input.append("^other")


def change_model(model):
    change_graph(model.meta_graphs[0].graph_def)


def change_hlo(module):
    module.computations[-1].instructions[-1].operand_ids.append(2**40)


def change_tpu(config):
    config.table_descriptor[0].optimization_parameters.adadelta.rho = 0.9


def change_config(config):
    config.device_count["CPU"] = 3


TheirTPU = tpu_embedding_configuration_pb2.TPUEmbeddingConfiguration


@pytest.mark.parametrize(
    ("file", "ours", "theirs", "change"),
    [
        ("resnet50_train.graphdef.binpb", GraphDef, tf.compat.v1.GraphDef, change_graph),
        ("saved_model.pb", SavedModel, saved_model_pb2.SavedModel, change_model),
        ("transformer_grad_optimized.hlo.binpb", HloModuleProto, hlo_pb2.HloModuleProto, change_hlo),
        ("tpu_embedding_tf2.21.binpb", TPUEmbeddingConfiguration, TheirTPU, change_tpu),
        ("tpu_embedding_tf2.3.binpb", TPUEmbeddingConfiguration, TheirTPU, change_tpu),
        ("config.binpb", ConfigProto, tf.compat.v1.ConfigProto, change_config),
    ],
)
def test_the_same_change_gives_the_same_message(shared, file, ours, theirs, change):
    data = (shared / "corpus" / file).read_bytes()
    message, expected = ours.decode(data), theirs.FromString(data)
    change(message)
    change(expected)
    assert expected != theirs.FromString(data)
    assert theirs.FromString(message.encode()) == expected
    assert theirs.FromString(ours.from_dict(message.to_dict()).encode(deterministic=True)) == expected


def test_a_changed_graph_runs():
    with tf.Graph().as_default() as original:
        tf.add(tf.constant([1.0, 2.0], name="x"), tf.constant([10.0, 20.0]), name="out")
    graph = GraphDef.decode(original.as_graph_def().SerializeToString())
    nodes = {node.name: node for node in graph.node}
    nodes["out"].op = "Mul"
    nodes["x"].attr["value"].tensor.tensor_content = np.array([3, 4], "<f4")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph.encode()), name="")
        assert session.run("out:0").tolist() == [30.0, 80.0]


def test_tensorflows_native_parser_reads_our_bytes():
    data = ConfigProto(inter_op_parallelism_threads=-1, device_filters=["a", "é"]).encode()
    _, (threads, filters) = tf.io.decode_proto(
        data, "tensorflow.ConfigProto", ["inter_op_parallelism_threads", "device_filters"], [tf.int32, tf.string]
    )
    assert threads.numpy().tolist() == [-1] and filters.numpy().tolist() == [b"a", "é".encode()]
