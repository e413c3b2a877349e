"""`fastproto.compat` against Google's `json_format` and `text_format`, both on Google's messages."""

from __future__ import annotations

import json
import marshal
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf import json_format as google_json
from google.protobuf import struct_pb2, type_pb2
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


def _made(cls: Any, fill: Callable[[Any, int], None], count: int) -> Any:
    message = peers.classes(cls)[UPB]()
    fill(message, count)
    return message


def _inputs() -> Iterator[tuple[str, Any]]:
    yield "config", _made(TPUEmbeddingConfiguration, inputs.tpu_config, 2)
    url = "type.googleapis.com/shop.accounts.v1.Customer"
    names = {"name": "customer_identifier", "json_name": "customerIdentifier"}
    yield "flat message", type_pb2.Field(number=5, kind="TYPE_STRING", type_url=url, default_value="x" * 50, **names)
    struct = struct_pb2.Struct()
    struct.update({"name": "Alice", "age": 31, "tags": ["new", "gold"], "address": {"city": "Paris", "zip": "75001"}})
    yield "Struct", struct
    options = type_pb2.Type()
    for index in range(60):
        options.options.add(name=f"option_{index}").value.Pack(type_pb2.Field(name=f"field_{index}", number=index))
    yield "list of Any", options
    for nodes in 2, 40, 8000:
        yield "graph", _made(GraphDef, inputs.graph, nodes)


def _size(message: Any) -> str:
    size = message.ByteSize()
    return f"{size} B" if size < 1e3 else f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:.0f} MB"


def rows() -> Iterator[Row]:
    for label, message in _inputs():
        names = {
            "M": type(message),
            "message": message,
            "text": text_format.MessageToString(message),
            "json": json_format.MessageToJson(message),
            "values": json_format.MessageToDict(message),
        }
        # The floor for a dict is to build the same objects. `marshal` takes no `OrderedDict`, which an Any gives.
        names |= {"loads": marshal.loads, "marshalled": marshal.dumps(json.loads(names["json"]))}
        for ours, theirs, function, arguments, target in CALLS:
            yield Row(
                f"{ours.__name__.rpartition('.')[2]}.{function}: {label} of {_size(message)}",
                {OURS: f"ours({arguments})", UPB: f"theirs({arguments})"},
                names={**names, "ours": getattr(ours, function), "theirs": getattr(theirs, function)},
                target=target,
                references={"marshal.loads": "loads(marshalled)"} if function == "MessageToDict" else {},
            )
