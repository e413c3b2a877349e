"""Seeded stand-ins for the corpus. Each fills a message of upb's, so no input is our own output."""

from __future__ import annotations

import random
from typing import Any

OPS = ["Conv2D", "Relu", "AddV2", "Mul", "ReadVariableOp", "Reshape", "MatMul", "Identity", "Const"]
OPCODES = ["add", "multiply", "broadcast", "dot", "reshape", "parameter", "fusion", "reduce"]
SIZES = [1, 3, 8, 32, 64, 224, 1024]


def graph(message: Any, nodes: int) -> None:
    rng = random.Random(1)
    names: list[str] = []
    for index in range(nodes):
        op = rng.choice(OPS)
        node = message.node.add(name=f"model/block_{index // 20}/{op}_{index}", op=op)
        node.input.extend(rng.choices(names[-30:], k=rng.randint(1, 3)) if names else [])
        names.append(node.name)
        node.attr["T"].type = 1
        shape = node.attr["_output_shapes"].list.shape.add()
        for size in rng.choices(SIZES, k=rng.randint(0, 4)):
            shape.dim.add(size=size)
        if op == "Conv2D":
            node.attr["strides"].list.i.extend([1, 2, 2, 1])
            node.attr["padding"].s = b"SAME"
        elif op == "Const":
            tensor = node.attr["value"].tensor
            tensor.dtype, tensor.tensor_content = 1, rng.randbytes(64)
            tensor.tensor_shape.dim.add(size=16)
    message.versions.producer = 2000


def hlo_module(message: Any, computations: int) -> None:
    rng = random.Random(2)
    message.name = "train_step"
    for outer in range(computations):
        computation = message.computations.add(name=f"fused_computation.{outer}", id=outer + 1)
        for inner in range(rng.randint(3, 20)):
            opcode, dimensions = rng.choice(OPCODES), rng.choices(SIZES, k=rng.randint(0, 4))
            instruction = computation.instructions.add(name=f"{opcode}.{inner}", opcode=opcode, id=outer << 32 | inner)
            instruction.shape.element_type = 11
            instruction.shape.dimensions.extend(dimensions)
            instruction.shape.is_dynamic_dimension.extend([False] * len(dimensions))
            instruction.shape.layout.minor_to_major.extend(reversed(range(len(dimensions))))
            instruction.metadata.op_name = f"jit(train_step)/layer_{outer % 12}/{opcode}"
            instruction.operand_ids.extend(outer << 32 | rng.randrange(inner) for _ in range(min(inner, 2)))


def tpu_config(message: Any, tables: int) -> None:
    rng = random.Random(3)
    for index in range(tables):
        table = message.table_descriptor.add(
            name=f"table_{index}", vocabulary_size=rng.randrange(10**6), dimension=rng.choice(SIZES), num_features=1
        )
        parameters = table.optimization_parameters
        parameters.adadelta.rho, parameters.adadelta.epsilon = 0.95, 1e-6
        parameters.learning_rate.constant = rng.random()
        parameters.gradient_accumulation_status = rng.randint(1, 2)
        message.feature_descriptor.add(name=f"feature_{index}", table_id=index, input_shape=[512])
