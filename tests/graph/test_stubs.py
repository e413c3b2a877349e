import subprocess
import sys

import pytest

PROGRAM = """\
import numpy as np
from fastproto.graph import Output, Scope, ops
from fastproto.schemas.tensorflow import DataType
from fastproto.tensors import from_numpy, to_numpy

scope = Scope()
handle = ops.ResourceConditionalAccumulator().dtype(DataType.DT_FLOAT).shape([2]).build(scope)
step = ops.constant(0, scope, dtype=DataType.DT_INT64)
gradient = ops.constant([1.0, 2.0], scope)
first = ops.resource_accumulator_apply_gradient(handle, step, gradient, scope)
second = (
    ops.ResourceAccumulatorApplyGradient()
    .dtype(DataType.DT_FLOAT)
    .add_control_input(first)
    .build_instance(handle, step, gradient, scope.new_sub_scope("train"))
)
pair: tuple[Output, str] = second.gradient, second.op.name
data: bytes = scope.graph_def().encode()
parts: list[Output] = ops.Split().num_split(2).build_instance(step, gradient, scope).output
ops.add_n([*parts, gradient], scope)
ops.placeholder(scope, dtype=np.float32, shape=(None, 3))
to_numpy(from_numpy(np.zeros(3), "float16")).sum()

# Strict mode reports an ignore that is not needed, so each of these must be an error.
ops.MatMul().transpose_a("yes")  # type: ignore[arg-type]
ops.neg(1.0, scope)  # type: ignore[arg-type]
ops.placeholder(scope)  # type: ignore[call-arg]
ops.no_such_op(scope)  # type: ignore[attr-defined]
second.no_such_input  # type: ignore[attr-defined]
"""


def test_mypy_accepts_a_program_and_finds_its_mistakes(tmp_path):
    pytest.importorskip("mypy", reason="needs mypy")
    (tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
