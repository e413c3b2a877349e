"""`fastproto.compat` against Google's `json_format` and `text_format`, both on Google's messages."""

from __future__ import annotations

import marshal
from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format as google_json
from google.protobuf import text_format as google_text

from bench import inputs, peers
from bench.harness import OURS, UPB, Row
from fastproto.compat import json_format, text_format
from fastproto.schemas.tensorflow import GraphDef
from fastproto.schemas.tensorflow.tpu import TPUEmbeddingConfiguration

# (our module, Google's, the function, its arguments, the target)
CALLS = [
    (text_format, google_text, "Parse", "text, M()", 50),
    (text_format, google_text, "Merge", "text, M()", 50),
    (text_format, google_text, "MessageToString", "message", 20),
    (json_format, google_json, "MessageToJson", "message", 20),
    (json_format, google_json, "Parse", "json, M()", 20),
    (json_format, google_json, "MessageToDict", "message", 10),
    (json_format, google_json, "ParseDict", "values, M()", 10),
]
# (label, class, what fills it, with how many parts)
INPUTS = [
    ("config", TPUEmbeddingConfiguration, inputs.tpu_config, 2),
    ("graph", GraphDef, inputs.graph, 2),
    ("graph", GraphDef, inputs.graph, 40),
    ("graph", GraphDef, inputs.graph, 8000),
]


def _size(message: Any) -> str:
    size = message.ByteSize()
    return f"{size} B" if size < 1e3 else f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:.0f} MB"


def rows() -> Iterator[Row]:
    for label, cls, fill, count in INPUTS:
        message = peers.classes(cls)[UPB]()
        fill(message, count)
        names = {
            "M": type(message),
            "message": message,
            "text": text_format.MessageToString(message),
            "json": json_format.MessageToJson(message),
            "values": json_format.MessageToDict(message),
        }
        names |= {"loads": marshal.loads, "marshalled": marshal.dumps(names["values"])}  # to build the same objects
        for ours, theirs, function, arguments, target in CALLS:
            yield Row(
                f"{ours.__name__.rpartition('.')[2]}.{function}: {label} of {_size(message)}",
                {OURS: f"ours({arguments})", UPB: f"theirs({arguments})"},
                names={**names, "ours": getattr(ours, function), "theirs": getattr(theirs, function)},
                target=target,
                references={"marshal.loads": "loads(marshalled)"} if function == "MessageToDict" else {},
            )
