"""Whole graphs, HLO modules and TPU configs, where the cost is Python objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, MutableSequence
from functools import cache, partial
from typing import Any

from bench import inputs, peers, readers
from bench.harness import OURS, UPB, Row, shared
from fastproto import Message, fields
from fastproto.schemas.tensorflow import GraphDef, SavedModel
from fastproto.schemas.tensorflow.tpu import TPUEmbeddingConfiguration
from fastproto.schemas.xla import HloModuleProto

# One assignment that reads the same in every library.
CHANGES = {
    GraphDef: "nodes = m.node\nnodes[len(nodes) // 2].device = '/device:CPU:0'",
    SavedModel: "nodes = m.meta_graphs[0].graph_def.node\nnodes[len(nodes) // 2].device = '/device:CPU:0'",
    HloModuleProto: "steps = m.computations[-1].instructions\nsteps[len(steps) // 2].name = 'renamed'",
    TPUEmbeddingConfiguration: "m.table_descriptor[1].optimization_parameters.weight_decay_factor = 0.5",
}
FILES = [
    ("accumulator graph", GraphDef, "accumulator.graphdef.binpb"),
    ("small CNN graph", GraphDef, "small_cnn_train.graphdef.binpb"),
    ("ResNet-50 graph", GraphDef, "resnet50_train.graphdef.binpb"),
    ("MobileNetV2 SavedModel", SavedModel, "saved_model.pb"),
    ("transformer HLO", HloModuleProto, "transformer_grad.hlo.binpb"),
    ("optimized transformer HLO", HloModuleProto, "transformer_grad_optimized.hlo.binpb"),
    ("TPU config 2.21", TPUEmbeddingConfiguration, "tpu_embedding_tf2.21.binpb"),
    ("TPU config 2.3", TPUEmbeddingConfiguration, "tpu_embedding_tf2.3.binpb"),
]
STAND_INS = [
    ("synthetic graph", GraphDef, partial(inputs.graph, nodes=5000)),
    ("synthetic HLO", HloModuleProto, partial(inputs.hlo_module, computations=300)),
    ("synthetic TPU config", TPUEmbeddingConfiguration, partial(inputs.tpu_config, tables=26)),
]


def _inputs() -> Iterator[tuple[str, type, bytes]]:
    if corpus := shared("corpus"):
        for label, cls, name in FILES:
            yield label, cls, (corpus / name).read_bytes()
        return
    for label, cls, fill in STAND_INS:
        message = peers.classes(cls)[UPB]()
        fill(message)
        yield label, cls, message.SerializeToString()


class _Reading:
    """Decodes and reads every field, keeping nothing. Its answer is taken again, into a list."""

    def __init__(self, decode: Callable[[], Any], make_reader: Callable[[Any], readers.Reader]) -> None:
        self.decode, self.make_reader, self.read = decode, make_reader, None

    def __call__(self) -> _Reading:
        if self.read is None:
            self.read = self.make_reader(None)
        self.read(self.decode())
        return self

    def answer(self) -> Counter[Any]:
        """Maps have no order, and `ListFields` skips defaults, so count the values that are not zero or empty."""
        values: list[Any] = []
        self.make_reader(values)(self.decode())
        return Counter(value if value == value else "NaN" for value in values if value)


@cache
def _plain_class(cls: type) -> type:
    return type(cls.__name__, (), {"__slots__": [*(field.attribute for field in fields(cls)), "which_oneof"]})


def _existing(value: Any) -> Any:
    """The same tree as objects with `__slots__`. To walk those, with no decoding at all, is the floor for reading."""
    if isinstance(value, dict):
        return {key: _existing(item) for key, item in value.items()}
    if isinstance(value, MutableSequence):
        return list(map(_existing, value))
    if not isinstance(value, Message):
        return value
    plain, members = _plain_class(type(value))(), {}
    for field in fields(type(value)):
        setattr(plain, field.attribute, _existing(getattr(value, field.attribute)))
        if field.oneof:
            members[field.oneof] = value.which_oneof(field.oneof)
    plain.which_oneof = members.get
    return plain


def _rows_for(label: str, ours: type, data: bytes) -> Iterator[Row]:
    classes = peers.classes(ours)
    decoders = {library: getattr(cls, peers.DECODE[library]) for library, cls in classes.items()}
    names = {"data": data} | {f"decode_{peers.ENCODE[library]}": decode for library, decode in decoders.items()}

    def canonical(encoded: bytes) -> bytes:
        return classes[UPB].FromString(encoded).SerializeToString(deterministic=True)

    def row(job: str, source: str, **options: Any) -> Row:
        runs = {library: source.replace("{encode}", peers.ENCODE[library]) for library in classes}
        return Row(f"{label}: {job}", runs, names=names, **options)

    yield row(
        "decode",
        "decode_{encode}(data)",
        answer={library: lambda m, library=library: canonical(peers.encode(library, m)) for library in classes},
        target=2 if ours is TPUEmbeddingConfiguration else 3,
        note=f"{len(data):,} bytes",
    )

    ways = {
        library: [partial(readers.straight_line, library, classes, way=way) for way in readers.WAYS]
        for library in classes
    }
    ways[UPB].append(partial(readers.list_fields, classes[UPB]))
    runs = {library: [_Reading(partial(decoders[library], data), way) for way in ways[library]] for library in ways}
    tree = cache(lambda: _existing(ours.decode(data)))
    floor = {"the same walk over objects that exist": _Reading(tree, ways[OURS][readers.WAYS.index("guarded")])}
    yield Row(f"{label}: decode and read every field", runs, answer=_Reading.answer, target=1, references=floor)
    tree.cache_clear()  # The collector would walk it in the rows that follow.
    runs = runs | {OURS: [_Reading(partial(decoders[OURS], data), partial(readers.to_dict, classes[UPB]))]}
    yield Row(f"{label}: the same, ours by `to_dict`", runs, answer=_Reading.answer, target=1)

    change = f"m = decode_{{encode}}(data)\n{CHANGES[ours]}\nm.{{encode}}()"
    yield row("decode, change one field, encode", change, answer=canonical, target=4)
    yield row("pass through", "decode_{encode}(data).{encode}()", answer=canonical)

    # The peers decode eagerly, so their decoded messages are already what building would make.
    built = {library: decode(data) for library, decode in decoders.items()}
    built[OURS] = ours.from_dict(built[OURS].to_dict())
    runs = {library: getattr(message, peers.ENCODE[library]) for library, message in built.items()}
    yield Row(f"{label}: encode, built field by field", runs, answer=canonical, target=1.2 if ours is SavedModel else 1)


def rows() -> Iterator[Row]:
    for label, cls, data in _inputs():
        yield from _rows_for(label, cls, data)
