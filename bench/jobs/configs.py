"""Sweeping, layering, editing and comparing configs."""

from __future__ import annotations

import csv
import itertools
import os
import random
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

import fastproto
from bench import peers
from bench.harness import OURS, UPB, Figure, Row, shared
from fastproto import config
from fastproto.config._edit.draft import Draft
from fastproto.config._fields import Scope
from fastproto.schemas.tensorflow import NodeDef
from fastproto.schemas.tensorflow.tpu import TPUEmbeddingConfiguration as Embedding

LAYER = (
    "num_hosts: 4\nnum_tensor_cores: 32\npipeline_execution_with_tensor_core: false\nspmd_sharding { enabled: true }\n"
)
ADADELTA = "table_descriptor[3].optimization_parameters.adadelta"


def _embedding(tables: int) -> Embedding:
    """About 60 bytes, or 20 lines of text, for each table."""
    rng = random.Random(tables)
    optimizer = {"learning_rate": {"constant": 1.0}, "adadelta": {"rho": 0.95, "epsilon": 1e-6}}
    return Embedding(
        mode="TRAINING",
        num_hosts=1,
        pipeline_execution_with_tensor_core=True,
        table_descriptor=[
            {
                "name": f"table_{i}",
                "vocabulary_size": rng.randrange(10**7),
                "dimension": 64,
                "optimization_parameters": optimizer,
            }
            for i in range(tables)
        ],
        feature_descriptor=[{"name": f"feature_{i}", "table_id": i, "input_shape": [128, 20]} for i in range(tables)],
    )


def _sweeps(upb: Any) -> Iterator[Row]:
    base = _embedding(12)
    theirs = upb.FromString(base.encode())
    adadelta = theirs.table_descriptor[3].optimization_parameters.adadelta
    rho, epsilon = np.linspace(0.8, 0.999, 1000), np.logspace(-9, -5, 100)

    def in_place(pairs: Any) -> list[bytes]:
        payloads, serialize = [], theirs.SerializeToString
        for adadelta.rho, adadelta.epsilon in pairs:
            payloads.append(serialize())
        return payloads

    label, size = "sweep 100,000 variants of a config of {} bytes, two axes", base.encoded_len()
    views = [memoryview(base.encode())] * 100_000
    floor = {"copying the payloads": lambda: list(map(bytes, views))}
    yield Row(
        f"{label.format(size)}: a grid",
        {
            OURS: partial(config.sweep, base, {f"{ADADELTA}.rho": rho, f"{ADADELTA}.epsilon": epsilon}, grid=True),
            UPB: lambda: in_place(itertools.product(rho.tolist(), epsilon.tolist())),
        },
        references=floor,
        target=10,
    )
    columns = np.random.default_rng(1).random((2, 100_000))
    yield Row(
        f"{label.format(size)}: random search",
        {
            OURS: partial(config.sweep, base, {f"{ADADELTA}.rho": columns[0], f"{ADADELTA}.epsilon": columns[1]}),
            UPB: lambda: in_place(zip(*columns.tolist(), strict=True)),
        },
        references=floor,
        target=10,
    )


def _load(label: str, ours: Any, upb: Any, base: Path, layer: Path) -> Row:
    def merge() -> Any:
        message = upb()
        for path in base, layer:
            text_format.Merge(path.read_text("utf-8"), message, descriptor_pool=upb.DESCRIPTOR.file.pool)
        return message

    return Row(
        f"load a base and a layer: {label}",
        {OURS: partial(config.load, ours, base, layer, lists="append"), UPB: merge},
        answer={OURS: lambda message: upb.FromString(message.encode())},
        references={'the same with lists="replace"': partial(config.load, ours, base, layer)},
        target=30,
    )


def _edit_ours(path: Path, values: Iterator[int]) -> Path:
    with config.edit(Embedding, path) as message:
        message.table_descriptor[3].dimension = next(values)
    return path


def _edit_theirs(upb: Any, path: Path, values: Iterator[int]) -> Path:
    message = text_format.Parse(path.read_text("utf-8"), upb())
    message.table_descriptor[3].dimension = next(values)
    return _replace(path, text_format.MessageToString(message).encode())


def _replace(path: Path, data: bytes) -> Path:
    """As safely as `edit` does."""
    with open(f"{path}.tmp", "wb", 0) as file:
        file.write(data)
        os.fsync(file.fileno())
    os.replace(file.name, path)
    return path


def _edit(upb: Any, folder: Path, tables: int) -> Row:
    ours, theirs, spare = (folder / f"{name}{tables}.pbtxt" for name in ("ours", "theirs", "spare"))
    for path in ours, theirs:
        config.save(_embedding(tables), path)
    return Row(
        f"edit one value in {len(ours.read_text().splitlines()):,} lines",
        {
            OURS: partial(_edit_ours, ours, itertools.count(100)),
            UPB: partial(_edit_theirs, upb, theirs, itertools.count(100)),
        },
        answer=lambda path: text_format.Parse(path.read_text("utf-8"), upb()),
        references={"replacing the file": partial(_replace, spare, ours.read_bytes())},
        target=10,
        note="both wait for the disk",
    )


def _rewrite(upb: Any, tables: int) -> Row:
    """What `edit` does between reading the file and replacing it."""
    data = _embedding(tables).to_text().encode()

    def ours() -> bytes:
        draft = Draft(data, "text", Scope(Embedding))
        message = draft.message.clone()
        message.table_descriptor[3].dimension = 128
        draft.change_to(message)
        return draft.data

    def theirs() -> str:
        message = text_format.Parse(data, upb())
        message.table_descriptor[3].dimension = 128
        return text_format.MessageToString(message)

    job = f"edit one value in {len(data.splitlines()):,} lines, without the disk"
    return Row(job, {OURS: ours, UPB: theirs}, answer=lambda text: text_format.Parse(text, upb()), target=10)


def _growth(job: Callable[[int], Callable[[], Any]], size: int) -> float:
    return min(timeit.repeat(job(10 * size), number=1, repeat=3)) / min(timeit.repeat(job(size), number=1, repeat=5))


def _diff_job(size: int) -> Callable[[], Any]:
    rng = random.Random(size)
    old = rng.choices("abcdefgh", k=size)
    new = [rng.choice("abcdefgh") if i % 2 else item for i, item in enumerate(old)]
    return partial(config.diff, NodeDef(input=old), NodeDef(input=new))


def _real_loads(folder: Path) -> Iterator[Row]:
    if manifest := shared("configs", "manifest.tsv"):
        rows = {row["file"]: row for row in csv.DictReader(manifest.read_text("utf-8").splitlines(), delimiter="\t")}
        for name, layer in {
            "triton_model2.pbtxt": "max_batch_size: 0\ndynamic_batching { max_queue_delay_microseconds: 100 }\n",
            "mediapipe_object_detection_mobile_cpu.pbtxt": "max_queue_size: 4\nnum_threads: 2\n",
        }.items():
            descriptors, pool = manifest.with_name(rows[name]["schema"]).read_bytes(), descriptor_pool.DescriptorPool()
            for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
                pool.Add(file)
            upb = message_factory.GetMessageClass(pool.FindMessageTypeByName(rows[name]["message_type"]))
            (folder / name).write_text(layer)
            ours = fastproto.load(descriptors)[rows[name]["message_type"]]
            yield _load(name, ours, upb, manifest.with_name(name), folder / name)


def rows() -> Iterator[Row | Figure]:
    upb = peers.classes(Embedding)[UPB]
    yield from _sweeps(upb)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "layer.pbtxt").write_text(LAYER)
        for tables in 11, 110:
            config.save(_embedding(tables), base := folder / f"base{tables}.pbtxt")
            yield _load(f"{len(base.read_text().splitlines()):,} lines", Embedding, upb, base, folder / "layer.pbtxt")
        yield from _real_loads(folder)
        for tables in 11, 110:
            yield _rewrite(upb, tables)
            yield _edit(upb, folder, tables)

        def edit_job(tables: int) -> Callable[[], Any]:
            return _rewrite(upb, tables).runs[OURS]

        yield Figure("edit: time at ten times the size", partial(_growth, edit_job, 1100), "x", at_most=13)
    yield Figure(
        "diff of repeated strings: time at ten times the size", partial(_growth, _diff_job, 4000), "x", at_most=13
    )
