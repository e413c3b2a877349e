"""`parse_examples` and `build_examples`: between columns and the arrays of the engine's features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fastproto import _foreign
from fastproto._columns import _engine
from fastproto._columns.convert import blame, convert, natural_type
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import Schedule
from fastproto._tree.node import Node
from fastproto._tree.rows import STRINGS, list_node, refuse_nulls, trail_of
from fastproto.batch._column import assemble
from fastproto.batch._features import Fixed, Ragged
from fastproto.schemas.tensorflow import Example


def _encoded(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a feature's name must be a str, not {type(name).__name__}")
    return str.encode(name)


def read_examples(payloads: Any, features: Mapping[str, Fixed | Ragged], threads: int) -> dict[str, Any]:
    if not isinstance(features, Mapping):
        raise TypeError(f"features must map names to Fixed or Ragged, not be a {type(features).__name__}")
    features = dict(features)
    for name, feature in features.items():
        if not isinstance(feature, (Fixed, Ragged)):
            raise TypeError(f"feature {name!r}: expected Fixed or Ragged, got {type(feature).__name__}")
    names = list(map(_encoded, features))
    specs = [feature._spec for feature in features.values()]
    held = gather(payloads, Example)
    schedule = Schedule(held.count, held.size, threads)
    parsed = dict(zip(features, _engine.read_examples(Example, held, names, specs, schedule), strict=True))
    for name, output in parsed.items():
        if type(output) is tuple:
            offsets, values, string_offsets = output
            if string_offsets is not None:
                values = assemble(values, string_offsets, text=features[name].dtype == "str")
            parsed[name] = assemble(values, offsets)
    return parsed


def write_examples(columns: Mapping[str, Any], threads: int) -> list[bytes]:
    features: list[tuple[bytes, Node]] = []
    for name, column in _foreign.named_columns(columns).items():
        key = _encoded(name)
        with blame(f"feature {name!r}"):
            node = _foreign.to_tree(column, whole_rows=True)
            first, other = features[0] if features else (key, node)
            if node.length != other.length:
                raise ValueError(f"the column has {node.length} rows, but {first.decode()!r} has {other.length}")
            features.append((key, _feature(node)))
    features.sort(key=lambda feature: feature[0])
    size = sum(trail_of(node)[-1].values.nbytes for _, node in features)
    return _engine.write_examples(features, node.length, Schedule(node.length, size, threads))


def _feature(node: Node) -> Node:
    """Give a column the type of a feature. Nested lists are joined, as a tensor's rows are."""
    *lists, leaf = trail = trail_of(node)
    for count in range(2, len(trail) + 1):
        refuse_nulls(trail[:count])
    if lists and node.length and leaf.type == "objects" and not leaf.length:
        raise TypeError("empty lists do not show their type: give a Column whose values are an empty array")
    kind = natural_type(leaf)
    convert(trail, kind if kind in STRINGS else "float32" if kind.startswith("float") else "int64", bools_count=True)
    offsets = node.offsets
    for inner in lists[1:]:
        offsets = inner.offsets[offsets]
    return list_node(leaf, offsets, node.valid) if lists else leaf
