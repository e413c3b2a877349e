"""Printing and parsing JSON and the text format. Every library parses the same text, Google's."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from google.protobuf import json_format, text_format
from protobuf import txtpb

from bench import inputs, peers
from bench.harness import OURS, PROTOBUF_PY, UPB, Row, shared
from fastproto.schemas.tensorflow import GraphDef, TensorProto
from fastproto.schemas.xla import HloModuleProto

TARGET = {UPB: 20, PROTOBUF_PY: 2}


def _floats(message: Any) -> None:
    rng = random.Random(4)
    message.float_val.extend(rng.gauss(0, 1) for _ in range(20_000))


# (label, class, corpus file, what fills a message of upb's without that file)
INPUTS: list[tuple[str, type, str, Callable[[Any], None]]] = [
    ("accumulator graph", GraphDef, "accumulator.graphdef.binpb", partial(inputs.graph, nodes=6)),
    ("small CNN graph", GraphDef, "small_cnn_train.graphdef.binpb", partial(inputs.graph, nodes=400)),
    ("ResNet-50 graph", GraphDef, "resnet50_train.graphdef.binpb", partial(inputs.graph, nodes=5000)),
    ("transformer HLO", HloModuleProto, "transformer_grad.hlo.binpb", partial(inputs.hlo_module, computations=100)),
    ("20,000 floats", TensorProto, "", _floats),
]


def _rows(label: str, classes: dict[str, Any], source: Any) -> Iterator[Row]:
    upb, data = classes[UPB], source.SerializeToString()
    messages = {library: getattr(cls, peers.DECODE[library])(data) for library, cls in classes.items()}
    as_upb = {
        library: lambda message, library=library: upb.FromString(peers.encode(library, message)) for library in classes
    }
    json, text = json_format.MessageToJson(source), text_format.MessageToString(source)

    yield Row(
        f"print JSON: {label}",
        {
            OURS: messages[OURS].to_json,
            UPB: partial(json_format.MessageToJson, messages[UPB], indent=None),
            PROTOBUF_PY: messages[PROTOBUF_PY].to_json,
        },
        answer=lambda printed: json_format.Parse(printed, upb()),
        target=TARGET,
    )
    yield Row(
        f"parse JSON: {label}",
        {
            OURS: partial(classes[OURS].from_json, json),
            UPB: lambda: json_format.Parse(json, upb()),
            PROTOBUF_PY: partial(classes[PROTOBUF_PY].from_json, json),
        },
        answer=as_upb,
        target=TARGET | {PROTOBUF_PY: 3} if "floats" in label else TARGET,
    )
    yield Row(
        f"print text: {label}",
        {
            OURS: messages[OURS].to_text,
            UPB: partial(text_format.MessageToString, messages[UPB]),
            PROTOBUF_PY: partial(txtpb.message_to_text, messages[PROTOBUF_PY]),
        },
        answer=lambda printed: text_format.Parse(printed, upb()),
        target=TARGET,
    )
    yield Row(
        f"print text, against str(): {label}",
        {OURS: messages[OURS].to_text, UPB: messages[UPB].__str__},
        answer=lambda printed: text_format.Parse(printed, upb()),
        note="upb's debug printer, in C, which takes no options",
    )
    yield Row(
        f"parse text: {label}",
        {
            OURS: partial(classes[OURS].from_text, text),
            UPB: lambda: text_format.Parse(text, upb()),
            PROTOBUF_PY: partial(txtpb.message_from_text, classes[PROTOBUF_PY], text),
        },
        answer=as_upb,
        target=TARGET,
    )


def rows() -> Iterator[Row]:
    for label, cls, name, fill in INPUTS:
        classes = peers.classes(cls)
        source = classes[UPB]()
        if name and (path := shared("corpus", name)):
            source.ParseFromString(path.read_bytes())
        else:
            fill(source)
            label = f"{label} (synthetic)"
        yield from _rows(label, classes, source)
