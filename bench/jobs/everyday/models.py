"""Models that are mostly weights, shaped as ONNX's are: a few large `bytes` fields beside their names."""

from __future__ import annotations

import copy
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

import fastproto
from bench.harness import OURS, Figure, Row
from bench.jobs.everyday._race import Race

SCHEMA = """file { name: "model.proto" package: "model"
  message_type { name: "Tensor"
    field { name: "dims" number: 1 label: LABEL_REPEATED type: TYPE_INT64 }
    field { name: "name" number: 8 label: LABEL_OPTIONAL type: TYPE_STRING }
    field { name: "raw_data" number: 9 label: LABEL_OPTIONAL type: TYPE_BYTES } }
  message_type { name: "Graph"
    field { name: "name" number: 2 label: LABEL_OPTIONAL type: TYPE_STRING }
    field { name: "initializer" number: 5 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".model.Tensor" } }
  message_type { name: "Model"
    field { name: "producer_name" number: 2 label: LABEL_OPTIONAL type: TYPE_STRING }
    field { name: "graph" number: 7 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".model.Graph" } } }"""

RENAME = "m = decode(data)\nfor t in m.graph.initializer:\n    t.name += '.0'\nm.SerializeToString()"
PEAK_MEMORY = """
import sys
from copy import deepcopy
from pathlib import Path
import fastproto

def peak():
    return 1024 * int(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))

decode = fastproto.load(sys.stdin.buffer.read())["model.Model"].decode
before = peak()
data = Path(sys.argv[1]).read_bytes()
exec(sys.argv[2])
print((peak() - before) / (2 * len(data)))
"""


def _files() -> Any:
    return text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorSet())


def _peak_memory(data: bytes, source: str) -> float:
    """In a process of its own, over the size of the input and of an output as large."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.binpb")
        path.write_bytes(data)
        command = [sys.executable, "-c", PEAK_MEMORY, path, source]
        return float(subprocess.check_output(command, input=_files().SerializeToString()))


def _race(megabytes: int, tensors: int) -> Race:
    files = _files()
    pool = descriptor_pool.DescriptorPool()
    pool.Add(files.file[0])
    rng, size = random.Random(4), (megabytes << 20) // tensors
    weights = [
        {"dims": [size // 4], "name": f"layer{i}.weight", "raw_data": rng.randbytes(size)} for i in range(tensors)
    ]

    def objects(cls: Any) -> dict[str, Any]:
        built = cls(producer_name="bench", graph={"name": "main", "initializer": weights})
        data = built.SerializeToString()
        return {
            "decode": cls.FromString,
            "data": data,
            "built": built,
            "read": cls.FromString(data),
            "deepcopy": copy.deepcopy,
        }

    upb = message_factory.GetMessageClass(pool.FindMessageTypeByName("model.Model"))
    return Race(objects(fastproto.load(files.SerializeToString())["model.Model"]), objects(upb))


def rows() -> Iterator[Row | Figure]:
    race = _race(16, 32)
    yield race("16 MB model: list the weights' names", "[t.name for t in decode(data).graph.initializer]", target=10)
    yield race("16 MB model: read the weights", "[t.raw_data for t in decode(data).graph.initializer]")
    race = _race(64, 64)
    for label in ("built", "read"):
        kind = "unread" if label == "read" else label
        yield race(f"64 MB model, {kind}: encode", f"{label}.SerializeToString()", target=2.5)
        yield race(f"64 MB model, {kind}: deterministic encode", f"{label}.SerializeToString(deterministic=True)")
        yield race(f"64 MB model, {kind}: deepcopy", f"deepcopy({label})", target=2.5)
        yield race(f"64 MB model, {kind}: encoded_len", f"{label}.encoded_len()", f"{label}.ByteSize()", target=2.5)
    yield race("64 MB model: ==", "built == read")
    rename = "m = decode(data)\nm.graph.initializer[3].name = 'renamed'\nm.SerializeToString()"
    yield race("64 MB model: decode, rename one, encode", rename, target=2.5)
    yield race("64 MB model: decode, rename all, encode", RENAME, target=2.5)
    if sys.platform == "linux":
        for job, source in (("decode, rename all, encode", RENAME), ("deepcopy", "deepcopy(decode(data))")):
            measure = partial(_peak_memory, race.objects[OURS]["data"], source)
            yield Figure(f"64 MB model: {job}, peak memory", measure, "x input plus output", at_most=1.1)
