"""What a schema costs before the first message, and whether a user's schema is as fast as a bundled one."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fastproto
from bench import peers, readers
from bench.harness import OURS, UPB, Figure, Row, shared
from fastproto._codegen import generate

RUNS = 30
CLASSES = [
    ("xla", "PrecisionConfig"),
    ("xla", "HloModuleProto"),
    ("tensorflow", "GraphDef"),
    ("tensorflow", "SavedModel"),
    ("tensorflow.tpu", "TPUEmbeddingConfiguration"),
]
TIMED = """\
import sys, time
sys.path.insert(0, {folder!r})
start = time.perf_counter()
{statement}
print(time.perf_counter() - start)
assert "numpy" not in sys.modules
"""


def _milliseconds(statement: str, folder: str) -> float:
    """Time `statement` in fresh interpreters. The first compiles the bytecode, as installing does."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": os.path.join(folder, "cache")}
    command = [sys.executable, "-c", TIMED.format(folder=folder, statement=statement)]
    return 1000 * min(float(subprocess.check_output(command, env=environment)) for _ in range(RUNS))


def _onnx_rows(ours: Any, data: bytes) -> Iterator[Row]:
    classes = peers.classes(ours)
    decoders = {library: partial(getattr(cls, peers.DECODE[library]), data) for library, cls in classes.items()}

    def values(library: str, message: Any) -> Counter[Any]:
        found: list[Any] = []
        readers.straight_line(library, classes, found, way="plain")(message)
        return Counter(found)

    def reading(library: str, way: str) -> Any:
        read, decode = readers.straight_line(library, classes, None, way=way), decoders[library]
        return lambda: read(message := decode()) or message

    answers = {library: partial(values, library) for library in classes}
    yield Row("ONNX: decode", decoders, answer=answers, note=f"{len(data):,} bytes")
    runs = {library: [reading(library, way) for way in readers.WAYS] for library in classes}
    yield Row("ONNX: decode and read every field", runs, answer=answers)
    built = {library: decode() for library, decode in decoders.items()}
    built[OURS] = ours.from_dict(built[OURS].to_dict())
    encoders = {library: getattr(message, peers.ENCODE[library]) for library, message in built.items()}
    yield Row("ONNX: encode, built field by field", encoders, answer=classes[UPB].FromString)


def rows() -> Iterator[Row | Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for package, name in CLASSES:
            statement = f"from fastproto.schemas.{package} import {name}"
            yield Figure(f"import {package}.{name}", partial(_milliseconds, statement, folder), "ms", at_most=30)
        if schema := shared("schemas", "onnx.binpb"):
            generate([str(schema)], str(Path(folder, "onnx_protos")))
            statements = {
                "import the generated ModelProto": "from onnx_protos.onnx import ModelProto",
                "load ModelProto": f"import fastproto; fastproto.load({str(schema)!r})['onnx.ModelProto']",
            }
            for job, statement in statements.items():
                yield Figure(f"ONNX: {job}", partial(_milliseconds, statement, folder), "ms")
            sys.path.insert(0, folder)
            generated = importlib.import_module("onnx_protos.onnx").ModelProto
            sys.path.remove(folder)
            assert generated is fastproto.load(schema)["onnx.ModelProto"], "one set of rows stands for both"
            model = schema.parents[1] / "corpus" / "convnet.onnx.binpb"
            yield from _onnx_rows(generated, model.read_bytes())
