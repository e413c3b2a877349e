"""The scripts in examples/, run as a user would."""

import subprocess
import sys
from collections import Counter

import pytest

from fastproto import records
from fastproto.schemas.tensorflow import GraphDef
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingConfiguration
from tests.support import ROOT


def output_of(name, *arguments):
    done = subprocess.run([sys.executable, ROOT / "examples" / name, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.strip() for line in done.stdout.splitlines()]


def test_edit_graph():
    lines = output_of("edit_graph.py")
    assert lines[0].startswith("decoded 3 nodes")
    assert lines[-1] == "sum = AddV2(x, square) on /device:CPU:0"


def test_edit_graph_of_a_file(tmp_path):
    (tmp_path / "in.pb").write_bytes(b"\x0a\x03\x0a\x01a")
    output_of("edit_graph.py", tmp_path / "in.pb", tmp_path / "out.pb")
    assert (tmp_path / "out.pb").read_bytes() == b"\x0a\x12\x0a\x01a\x22\x0d/device:CPU:0"


def test_op_counts():
    assert output_of("op_counts.py") == ["4  Const", "3  MatMul", "2  Relu", "1  Placeholder"]


def test_op_counts_of_a_real_graph(shared):
    path = shared / "corpus" / "small_cnn_train.graphdef.binpb"
    graph = GraphDef.decode(path.read_bytes())
    functions = graph.library.function if graph.library else []
    counts = Counter(node.op for nodes in [graph.node, *(each.node_def for each in functions)] for node in nodes)
    assert output_of("op_counts.py", path) == [f"{count}  {op}" for op, count in counts.most_common(10)]


def test_tpu_sweep(tmp_path):
    sources = {path: path.read_bytes() for path in (ROOT / "examples" / "tpu").iterdir()}
    lines = output_of("tpu_sweep.py", tmp_path)
    assert lines[-2] == "100,000 configs; the last has rho: 0.999 epsilon: 1e-05"
    assert lines[-1].startswith("in all: ")
    assert {path: path.read_bytes() for path in (ROOT / "examples" / "tpu").iterdir()} == sources
    before = sources[ROOT / "examples" / "tpu" / "base.pbtxt"]
    assert (tmp_path / "base.pbtxt").read_bytes() == before.replace(b"64  # keep", b"128  # keep")
    first = next(records.read(tmp_path / "sweep.tfrecord", TPUEmbeddingConfiguration))
    assert (first.num_hosts, first.pipeline_execution_with_tensor_core) == (4, False)
    assert first.table_descriptor[0].optimization_parameters.adadelta == AdadeltaParameters(rho=0.8, epsilon=1e-9)


def test_tfrecord_to_numpy():
    assert output_of("tfrecord_to_numpy.py") == [
        f"embedding ({rows}, 4), {rows // 2} positive, {2 * rows} tokens" for rows in (400, 400, 200)
    ]


def test_dask_pipeline():
    pytest.importorskip("distributed")
    assert output_of("dask_pipeline.py") == ["4 files", "1000 late events", "mean time: 499.95"]
