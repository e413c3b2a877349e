"""`parse_examples` and `build_examples`: between columns and the arrays of the engine's features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fastproto import _foreign
from fastproto._columns import _engine
from fastproto._columns.convert import blame
from fastproto._columns.examples.features import checked_name, make_feature
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import Schedule
from fastproto._tree.node import Node
from fastproto.batch._column import assemble
from fastproto.batch._features import Fixed, Ragged
from fastproto.schemas.tensorflow import Example


def checked_features(features: Any) -> dict[str, Fixed | Ragged]:
    if not isinstance(features, Mapping):
        raise TypeError(f"features must map names to Fixed or Ragged, not be a {type(features).__name__}")
    checked = dict(features)
    for name, feature in checked.items():
        if not isinstance(feature, (Fixed, Ragged)):
            raise TypeError(f"feature {name!r}: expected Fixed or Ragged, got {type(feature).__name__}")
        checked_name(name)
    return checked


def read_examples(payloads: Any, features: Mapping[str, Fixed | Ragged], threads: int) -> dict[str, Any]:
    features = checked_features(features)
    wanted = [(name.encode(), feature._spec, False) for name, feature in features.items()]
    held = gather(payloads, Example)
    schedule = Schedule(held.count, held.size, threads)
    parsed = dict(zip(features, _engine.read_examples(held, wanted, schedule), strict=True))
    for name, output in parsed.items():
        if type(output) is tuple:
            offsets, values, string_offsets = output
            if string_offsets is not None:
                values = assemble(values, string_offsets, text=features[name].dtype == "str")
            parsed[name] = assemble(values, offsets)
    return parsed


def write_examples(columns: Mapping[str, Any], threads: int) -> list[bytes]:
    nodes: list[Node] = []
    for name, column in _foreign.named_columns(columns).items():
        checked_name(name)
        with blame(f"feature {name!r}"):
            node = _foreign.to_tree(column, whole_rows=True)
            if nodes and node.length != nodes[0].length:
                raise ValueError(f"the column has {node.length} rows, but {nodes[0].name!r} has {nodes[0].length}")
            make_feature([], node)
        node.name = str.__str__(name)
        nodes.append(node)
    top = Node("struct", node.length, children=sorted(nodes, key=lambda node: node.name))
    return _engine.write_payloads(_engine.ExampleWriter, Example, top, Schedule(top.length, top.nbytes, threads))
