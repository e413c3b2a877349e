"""Whole messages: comparing, copying, merging, showing, and their methods."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError as UpbDecodeError

from bench import inputs, peers
from bench.harness import UPB, Row
from bench.jobs.everyday._race import Race
from fastproto import DecodeError
from fastproto.schemas.tensorflow import AttrValue, GraphDef, NodeDef, TensorShapeProto, VersionDef

NODES = 2000


def _objects(classes: dict[str, Any], decode: Callable[[Any, bytes], Any], build: Callable[[Any], Any], data: bytes):
    """`read` messages come from `decode` and are not touched; the others are built field by field."""

    def graph() -> Any:
        return build(decode(classes["Graph"], data))

    first_differs, last_differs, reordered = graph(), graph(), graph()
    first_differs.node[0].name = last_differs.node[-1].name = "other"
    for node in reordered.node:
        attributes = [(key, copy.deepcopy(value)) for key, value in node.attr.items()]
        node.attr.clear()
        for key, value in reversed(attributes):
            if hasattr(value, "CopyFrom"):
                node.attr[key].CopyFrom(value)
            else:
                node.attr[key] = value
    node, attr = classes["Node"], classes["Attr"]
    dim_data = classes["Dim"](size=224, name="height").SerializeToString()
    unknown_data = dim_data + b"".join(bytes([number << 3, 1, number << 3 | 2, 3]) + b"new" for number in range(3, 13))
    return classes | {
        "dim_data": dim_data,
        "dim_scratch": classes["Dim"](),
        **{f"dim_{kind.__name__}": kind(dim_data) for kind in (bytearray, memoryview)},
        **{f"graph_{kind.__name__}": kind(data) for kind in (bytearray, memoryview)},
        "unknown_data": unknown_data,
        "unknown": decode(classes["Dim"], unknown_data),
        "unknown_twin": decode(classes["Dim"], unknown_data),
        "data": data,
        "graph": graph(),
        "twin": graph(),
        "scratch": graph(),
        "reordered": build(reordered),
        "partly_read": reordered,
        "first_differs": first_differs,
        "last_differs": last_differs,
        "read": decode(classes["Graph"], data),
        "read_twin": decode(classes["Graph"], data),
        "read_first_differs": decode(classes["Graph"], first_differs.SerializeToString()),
        "read_reordered": decode(classes["Graph"], reordered.SerializeToString()),
        "middle": graph().node[NODES // 2],
        "small": node(name="dense/MatMul", op="MatMul", input=["x", "w"]),
        "small_twin": node(name="dense/MatMul", op="MatMul", input=["x", "w"]),
        "small_other": node(name="dense/BiasAdd", op="BiasAdd", input=["y", "b"]),
        "config": graph().node[1],
        "dim": classes["Dim"](size=224, name="height"),
        "dim_twin": classes["Dim"](size=224, name="height"),
        "value": attr(i=3),
        "holder": attr(shape={"dim": [{"size": 1}]}),
        "copy": copy.copy,
        "deepcopy": copy.deepcopy,
    }


def _race() -> Race:
    ours = {"Graph": GraphDef, "Node": NodeDef, "Attr": AttrValue, "Dim": TensorShapeProto.Dim, "Version": VersionDef}
    upb = {name: peers.classes(cls, GraphDef)[UPB] for name, cls in ours.items()}
    message = upb["Graph"]()
    inputs.graph(message, NODES)
    data = message.SerializeToString()
    return Race(
        _objects(ours, lambda cls, data: cls.decode(data), lambda m: type(m).from_dict(m.to_dict()), data)
        | {"Fault": DecodeError},
        _objects(upb, lambda cls, data: cls.FromString(data), lambda m: m, data)
        | {"Fault": UpbDecodeError, "json_format": json_format},
    )


def _comparisons(race: Race) -> Iterator[Row]:
    yield race("==, two scalars", "dim == dim_twin")
    yield race("==, small and equal", "small == small_twin")
    yield race("==, small and unequal", "small == small_other", target=1.5)
    yield race("!=, small and unequal", "small != small_other", target=1.5)
    yield race("==, a message and None", "small == None")
    yield race("==, a graph and itself", "graph == graph", target=None, note="a cycle is an error")
    yield race("==, built graphs whose first node differs", "graph == first_differs", target=1.5)
    yield race("==, built graphs whose last node differs", "graph == last_differs", target=1.5)
    yield race("==, unread graphs whose first node differs", "read == read_first_differs", target=1.5)
    yield race("==, equal built graphs", "graph == twin")
    yield race("==, equal built graphs, another map order", "graph == reordered")
    yield race("==, a built and a partly read graph", "graph == partly_read")
    yield race("==, equal unread graphs", "read == read_twin")
    yield race("==, equal unread graphs, another map order", "read == read_reordered")
    yield race("==, an unread and a built graph", "read == graph")
    yield race("==, an unread and a built graph whose first node differs", "read == first_differs", target=1.5)
    yield race("node in graph.node", "middle in graph.node", target=1.5)
    index = "next(i for i, each in enumerate(graph.node) if each == middle)"
    yield race("graph.node.index(node)", "graph.node.index(middle)", [index, "graph.node[:].index(middle)"], target=1.5)
    remove = f"scratch.node.remove(middle)\nscratch.node.insert({NODES // 2}, middle)\nlen(scratch.node)"
    yield race("graph.node.remove(node), and insert it again", remove, target=1.5)


def _encodings(race: Race) -> Iterator[Row]:
    def size(encoded: bytes) -> int:
        """upb orders map keys differently."""
        return len(encoded)

    for label, name in (("a small config", "config"), ("a built graph", "graph"), ("an unread graph", "read")):
        ours, upb = f"{name}.encode(deterministic=True)", f"{name}.SerializeToString(deterministic=True)"
        yield race(
            f"deterministic encode, {label}",
            ours,
            upb,
            answer=GraphDef.decode if name != "config" else size,
            target=1.2,
        )
    for label, name in (("small", "small"), ("a built graph", "graph"), ("an unread graph", "read")):
        yield race(f"encoded_len, {label}", f"{name}.encoded_len()", f"{name}.ByteSize()")


def _copies(race: Race) -> Iterator[Row]:
    def same(result: Any) -> Any:
        return (GraphDef if hasattr(result, "node") else NodeDef).decode(result.SerializeToString())

    for label, name, cls in (
        ("small", "small", "Node"),
        ("a built graph", "graph", "Graph"),
        ("an unread graph", "read", "Graph"),
    ):
        new = f"m = {cls}()\n"
        yield race(f"deepcopy, {label}", f"deepcopy({name})", answer=same)
        yield race(f"copy, {label}", f"copy({name})", answer=same)
        yield race(f"clone, {label}", f"{name}.clone()", f"{new}m.CopyFrom({name})\nm", answer=same)
        yield race(f"clone_from, {label}", f"{new}m.clone_from({name})\nm", f"{new}m.CopyFrom({name})\nm", answer=same)
        yield race(f"merge_from, {label}", f"{new}m.merge_from({name})\nm", f"{new}m.MergeFrom({name})\nm", answer=same)
        twice = f"{new}m.merge_from({name})\nm.merge_from({name})\nm"
        yield race(f"merge_from twice, {label}", twice, twice.replace("merge_from", "MergeFrom"), answer=same)
    twice = "m = Graph()\nm.merge(data)\nm.merge(data)\nm"
    yield race("merge bytes twice, a graph", twice, twice.replace("merge", "MergeFromString"), answer=same)


def _methods(race: Race) -> Iterator[Row]:
    yield race("has_field, a child", "holder.has_field('shape')", "holder.HasField('shape')")
    yield race("has_field, a oneof", "value.has_field('value')", "value.HasField('value')")
    yield race("which_oneof", "value.which_oneof('value')", "value.WhichOneof('value')")
    yield race("clear_field", "value.clear_field('f')\nvalue", "value.ClearField('f')\nvalue")
    yield race("clear", "m = Dim(size=1)\nm.clear()\nm", "m = Dim(size=1)\nm.Clear()\nm")
    yield race("an empty message", "Node()")
    yield race("a constructor with lists and maps", "Node(name='a', input=['x', 'y'], attr={'T': Attr(type=1)})")
    yield race("a constructor with nested dicts", "Attr(shape={'dim': [{'size': 1}, {'size': 2}]})")
    yield race("decode an empty message", "Node.decode(b'')", "Node.FromString(b'')")
    plain = "json_format.MessageToDict(small, preserving_proto_field_name=True)"
    yield race("to_dict, small", "small.to_dict()", [plain, "{f.name: v[:] for f, v in small.ListFields()}"])
    values = "{'name': 'a', 'op': 'Add', 'input': ['x', 'y']}"
    yield race("from_dict, small", f"Node.from_dict({values})", f"Node(**{values})")
    for show in ("repr", "str"):
        for label, name in (("two scalars", "dim"), ("small", "small"), ("a small config", "config")):
            word = {"dim": "height", "small": "dense/MatMul", "config": "model/block_0"}[name]
            yield race(f"{show}, {label}", f"{show}({name})", answer=lambda text, word=word: word in text)
    for label, bad in (("cut short", r"b'\n\x05ab'"), ("invalid UTF-8", r"b'\n\x01\xff'")):
        attempt = f"try:\n    m = Node.decode({bad})\nexcept Fault:\n    m = 'refused'\nm"
        yield race(f"raise a DecodeError, {label}", attempt, attempt.replace("decode", "FromString"))


def _edits(race: Race) -> Iterator[Row]:
    def sized(result: Any) -> Any:
        """upb orders map keys differently."""
        return len(result.SerializeToString()) if hasattr(result, "SerializeToString") else result

    for job, source in {
        "drop a node": "m = Graph.FromString(data)\ndel m.node[7]\nlen(m.SerializeToString())",
        "add a node": "m = Graph.FromString(data)\nm.node.append(small)\nlen(m.SerializeToString())",
        "read one node's name": "Graph.FromString(data).node[7].name",
        "count the nodes": "len(Graph.FromString(data).node)",
        "index the nodes by name": "len({n.name: n for n in Graph.FromString(data).node})",
        "keep some nodes": "m = Graph.FromString(data)\nlen(Graph(node=[n for n in m.node if n.op != 'Const']).node)",
        "set every device": "m = Graph.FromString(data)\nfor n in m.node:\n    n.device = 'cpu'\nm.SerializeToString()",
        "sort the nodes": "m = Graph.FromString(data)\nm.node.sort(key=lambda n: n.op)\nm.SerializeToString()",
    }.items():
        yield race(f"decode a graph and {job}", source, answer=lambda r: len(r) if isinstance(r, bytes) else r)
    for kind in ("bytearray", "memoryview"):
        yield race(f"decode a {kind}, small", f"Dim.FromString(dim_{kind})")
        yield race(f"decode a {kind}, a graph", f"Graph.FromString(graph_{kind})", answer=sized)
    again = "dim_scratch.clear()\ndim_scratch.merge(dim_data)\ndim_scratch"
    yield race("decode into a message that exists", again, "dim_scratch.ParseFromString(dim_data)\ndim_scratch")
    merge = "dim_scratch.merge(dim_data)\ndim_scratch"
    yield race("merge bytes, small", merge, merge.replace("merge", "MergeFromString"))
    merge = "dim_scratch.merge_from(dim)\ndim_scratch"
    yield race("merge_from, two scalars", merge, merge.replace("merge_from", "MergeFrom"))
    merge = "m = Attr(shape={})\nm.merge_from(holder)\nm"
    yield race("merge_from, a child into a child", merge, merge.replace("merge_from", "MergeFrom"))
    yield race("switch a oneof", "value.f = 0.5\nvalue.i = 3\nvalue")
    yield race("hasattr, absent", "hasattr(small, 'other')")
    refuse = "try:\n    {}\n    r = 'taken'\nexcept (AttributeError, TypeError, ValueError):\n    r = 'refused'\nr"
    yield race("has_field, with no presence", *(refuse.format(f"small.{f}('op')") for f in ("has_field", "HasField")))
    note = "the error suggests the nearest name"
    yield race("refuse an unknown keyword", refuse.format("Node(nmae='a')"), target=None, note=note)
    yield race("repr, a graph", "'block_0' in repr(graph)")


def _unknown_fields(race: Race) -> Iterator[Row]:
    yield race("unknown fields: decode", "Dim.FromString(unknown_data)")
    yield race("unknown fields: encode", "unknown.SerializeToString()")
    yield race("unknown fields: deterministic encode", "unknown.SerializeToString(deterministic=True)")
    yield race("unknown fields: ==", "unknown == unknown_twin")
    yield race("unknown fields: deepcopy", "deepcopy(unknown)")


def rows() -> Iterator[Row]:
    race = _race()
    for part in (_comparisons, _encodings, _copies, _methods, _edits, _unknown_fields):
        yield from part(race)
