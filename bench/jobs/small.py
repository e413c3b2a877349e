"""Messages of a few bytes, where the cost is the call."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from bench import peers
from bench.harness import OURS, PROTOBUF_PY, UPB, Row
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingOutputLayout
from fastproto.schemas.xla import PrecisionConfig

TARGET = 3
# Source code refers to a library's things as `{x}M` (the class), `{x}m` (a message) and so on.
PREFIX = {OURS: "ours_", UPB: "upb_", PROTOBUF_PY: "buf_"}


def _for_all(*ways: str) -> dict[str, list[str]]:
    return {library: list(ways) for library in PREFIX}


def _family(
    label: str,
    classes: dict[str, Any],
    builds: dict[str, list[str]],
    reads: dict[str, list[str]],
    extra: dict[str, dict[str, Any]] | None = None,
) -> Iterator[Row]:
    """`builds` leave a message in `m`; `reads` turn `m` into a tuple of all its values."""
    names: dict[str, Any] = {}
    for library, x in PREFIX.items():
        names[f"{x}M"] = classes[library]
        names[f"{x}decode"] = getattr(classes[library], peers.DECODE[library])
        names.update({x + name: values[library] for name, values in (extra or {}).items()})
    for library, x in PREFIX.items():
        scope = dict(names)
        exec(builds[library][0].replace("{x}", x), scope)
        names[f"{x}m"] = scope["m"]
    names["data"] = names["upb_m"].SerializeToString()

    def row(job: str, ways: dict[str, list[str]], **options: Any) -> Row:
        runs = {
            library: [way.replace("{x}", x).replace("{encode}", peers.ENCODE[library]) for way in ways[library]]
            for library, x in PREFIX.items()
        }
        return Row(f"{label}: {job}", runs, names=names, target=TARGET, **options)

    encoded = {library: partial(peers.encode, library) for library in PREFIX}
    yield row("decode", _for_all("{x}decode(data)"), answer=encoded)
    yield row("encode", _for_all("{x}m.{encode}()"))
    yield row("build and encode", {name: [f"{way}\nm.{{encode}}()" for way in builds[name]] for name in builds})
    yield row(
        "decode and read every field",
        {name: [f"m = {{x}}decode(data)\n{way}" for way in reads[name]] for name in reads},
    )


def _precisions() -> Iterator[Row]:
    classes = peers.classes(PrecisionConfig)
    builds = _for_all("m = {x}M(operand_precision=[1, 2])", "m = {x}M(operand_precision=[{x}HIGH, {x}HIGHEST])")
    builds[UPB].append("m = {x}M()\nm.operand_precision.extend((1, 2))")
    members = {}
    for name, number in (("HIGH", 1), ("HIGHEST", 2)):
        theirs = classes[PROTOBUF_PY].from_binary(bytes([8, number])).operand_precision[0]
        members[name] = {OURS: PrecisionConfig.Precision(number), UPB: number, PROTOBUF_PY: theirs}
    reads = _for_all("(m.operand_precision[:], m.algorithm)", "([*m.operand_precision], m.algorithm)")
    reads[OURS].append("(m.operand_precision.tolist(), m.algorithm)")
    reads[PROTOBUF_PY].append("(m.operand_precision, m.algorithm)")  # a list already
    return _family("2 precisions", classes, builds, reads, members)


def _adadelta() -> Iterator[Row]:
    values = {"rho": 0.95, "epsilon": 1e-6, "initial_accumulator": 0.1, "initial_update": 0.25}
    builds = _for_all(
        f"m = {{x}}M({', '.join(f'{name}={value}' for name, value in values.items())})",
        "m = {x}M()" + "".join(f"\nm.{name} = {value}" for name, value in values.items()),
    )
    reads = _for_all(f"({', '.join(f'm.{name}' for name in values)})")
    return _family("4 Adadelta floats", peers.classes(AdadeltaParameters), builds, reads)


def _locations(count: int) -> Iterator[Row]:
    fields = [f"tensor_index={i + 1}, dim0_offset={i * 8 + 4}, dim1_offset={i * 64 + 16}" for i in range(count)]
    dicts = [
        f"{{'tensor_index': {i + 1}, 'dim0_offset': {i * 8 + 4}, 'dim1_offset': {i * 64 + 16}}}" for i in range(count)
    ]
    builds = _for_all(f"m = {{x}}M(output_location=[{', '.join(f'{{x}}L({each})' for each in fields)}])")
    builds[UPB] += [
        f"m = {{x}}M(output_location=[{', '.join(dicts)}])",
        "m = {x}M()\nadd = m.output_location.add" + "".join(f"\nadd({each})" for each in fields),
    ]
    reads = [
        f"out = []\nfor e in {items}:\n    out.append((e.tensor_index, e.dim0_offset, e.dim1_offset))\nout"
        for items in ("m.output_location", "m.output_location[:]")
    ]
    return _family(
        f"{count} output location{'s' * (count > 1)}",
        peers.classes(TPUEmbeddingOutputLayout.FeatureDescriptor),
        builds,
        _for_all(*reads),
        {"L": peers.classes(TPUEmbeddingOutputLayout.OutputLocation, TPUEmbeddingOutputLayout.FeatureDescriptor)},
    )


def rows() -> Iterator[Row]:
    yield from _precisions()
    yield from _adadelta()
    yield from _locations(1)
    yield from _locations(8)
