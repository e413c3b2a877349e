"""Tables of `Example` and `SequenceExample`, with a column for each feature."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastproto import _foreign
from fastproto._columns import _engine, schedule
from fastproto._columns.convert import blame, convert
from fastproto._columns.examples.features import make_feature
from fastproto._tree import rows
from fastproto._tree.node import Node
from fastproto._tree.rows import Trail
from fastproto.arrow import _objects
from fastproto.arrow._decoding import Decoder, OnError, Result
from fastproto.arrow._encoding import chunks_of, to_array, write_chunks
from fastproto.arrow._plans import arrow_type, refuse_options
from fastproto.arrow._pyarrow import pa
from fastproto.batch._examples import checked_features
from fastproto.batch._features import Fixed, Ragged
from fastproto.batch._survey import LISTS, Key, Survey
from fastproto.schemas.tensorflow import Example, SequenceExample


class _Layout(NamedTuple):
    features: dict[Key, Fixed | Ragged]
    schema: Any


class ExampleDecoder(Decoder):
    """Without `features` it surveys what it decodes, and has a `schema` only after that."""

    def __init__(
        self,
        features: Mapping[str, Any] | None,
        *,
        sequence: bool = False,
        on_error: OnError | None = None,
        valid: str | None = None,
        framing: str | None = None,
        threads: int = 1,
        **unknown: object,
    ) -> None:
        refuse_options(unknown, "features", "sequence")
        super().__init__(on_error, valid, framing, threads)
        self.message_type = SequenceExample if sequence else Example
        self.survey = Survey(sequence, framed=self.is_framed) if features is None else None
        self._layouts: dict[Any, _Layout] = {}  # by what the survey had found when it read a chunk
        if features is not None:
            self._layout = self._lay_out(features)
            self.schema = self._layout.schema

    def _lay_out(self, features: Mapping[str, Any]) -> _Layout:
        lists: Any = {}
        if self.message_type is SequenceExample and isinstance(features, Mapping) and LISTS in features:
            features, lists = {name: each for name, each in features.items() if name != LISTS}, features[LISTS]
            if not isinstance(lists, Mapping):
                raise ValueError(f"{LISTS!r} is the column of feature lists: it must map their names to features")
        context, lists = checked_features(features), checked_features(lists)
        by_key = {(name, False): each for name, each in context.items()}
        by_key |= {(name, True): each for name, each in lists.items()}
        columns = [pa.field(name, _type_of(each)) for name, each in context.items()]
        if lists:
            columns.append(pa.field(LISTS, pa.struct({name: pa.list_(_type_of(each)) for name, each in lists.items()})))
        return _Layout(by_key, self._with_valid(pa.schema(columns)))

    def _read(self, payloads: _engine.Payloads, start: int, stop: int) -> Result:
        keys: Iterable[Key]
        if self.survey is None:
            layout, keys = self._layout, self._layout.features
            wanted = [(name.encode(), each._spec, is_list) for (name, is_list), each in layout.features.items()]
            most_bytes = schedule.MOST_CHUNK_BYTES
            chunk: Any = _engine.read_example_chunk(payloads, start, stop, wanted, self.is_framed, 0, most_bytes)
        else:
            keys, chunk = self.survey.read(payloads, start, stop)
            if (found := tuple(keys.items())) not in self._layouts:
                self._layouts[found] = self._lay_out(self.survey.features_of(keys))
            layout = self._layouts[found]
        _arrange(chunk.top, dict(zip(keys, chunk.top.children, strict=True)), layout)
        return self._export(chunk.top, layout.schema), chunk.errors, chunk.rows_with_unknown

    def _join(self, batches: list[Any]) -> Any:
        """An early chunk lacks the features that the survey found only later."""
        if self.survey is not None:
            self.schema = batches[0].schema
            if len(self._layouts) > 1:
                self.schema = self._lay_out(self.survey.features).schema
                kind = pa.struct(self.schema)
                batches = [pa.RecordBatch.from_struct_array(_widen(each.to_struct_array(), kind)) for each in batches]
        return super()._join(batches)


def _widen(array: Any, kind: Any) -> Any:
    if not pa.types.is_struct(kind):
        return array.cast(kind)
    given = dict(zip((field.name for field in array.type), array.flatten(), strict=True))
    children = [_widen(given[f.name], f.type) if f.name in given else pa.nulls(len(array), f.type) for f in kind]
    return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())


def _arrange(top: Node, nodes: dict[Key, Node], layout: _Layout) -> None:
    """Put the features of a chunk in the order and the shapes of its schema."""
    columns: list[list[Node]] = [[], []]
    for (name, is_list), feature in layout.features.items():
        node = nodes[name, is_list]
        if isinstance(feature, Fixed):
            _fix_shape(node.children[0] if is_list else node, feature, None if is_list else top.valid)
        columns[is_list].append(node)
    top.children = columns[0] + [Node("struct", top.length, children=columns[1])] * bool(columns[1])


def _type_of(feature: Fixed | Ragged) -> Any:
    kind = arrow_type(feature.dtype)
    if isinstance(feature, Ragged):
        return pa.list_(kind)
    for size in reversed(feature.shape):
        kind = pa.list_(kind, size)
    return kind


def _values_node(dtype: str, items: Any) -> Node:
    node = Node("objects", len(items), list(items))
    convert([node], dtype)
    return _narrowed(node)


def _narrowed(node: Node) -> Node:
    if node.offsets is not None:
        if int(node.offsets[-1]) >> 31:
            raise ValueError("the defaults of a feature fill more than 2 GiB of one chunk: decode fewer rows at once")
        node.offsets = node.offsets.astype(np.int32)
    return node


def _fix_shape(node: Node, feature: Fixed, valid_rows: Any) -> None:
    """Make lists, each null or of the right length, a column of fixed shape. Arrow keeps values under its nulls too."""
    dtype, shape, count, default = feature._spec
    values, valid = node.children[0], node.valid
    if not valid.all():
        if default is None:
            filler = _values_node(dtype, [{"str": "", "bytes": b""}.get(dtype, 0)] * count)
        else:
            filler = _values_node(dtype, default if dtype in rows.STRINGS else np.frombuffer(default, dtype).tolist())
        starts = np.where(valid, node.offsets[:-1], values.length)
        values = _narrowed(
            rows.take(rows.concatenate([values, filler]), np.add.outer(starts, np.arange(count)).ravel())
        )
    for axis in reversed(range(len(shape))):
        values = Node("list", node.length * math.prod(shape[:axis]), children=[values])
    node.become(values)
    node.valid = valid if default is None else valid_rows


def encode_table(table: Any, *, sequence: bool = False, first_row: int = 0) -> Any:
    """Errors count the rows from `first_row`."""

    def arranged() -> Iterator[Node]:
        for top in chunks_of(table, first_row, keep_dictionaries=False):
            if isinstance(table, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
                _restore_names(top, table.schema)
            lists = [child for child in top.children if sequence and child.name == LISTS]
            _foreign.refuse_twins([child.name for child in top.children])
            top.children = _features([top], [child for child in top.children if child not in lists], is_list=False)
            for node in lists:
                if node.type == "objects":
                    _objects.open_dicts([top, node])
                if node.type != "struct":
                    raise TypeError(f"the column {LISTS!r} must be a struct of feature lists, not {node.type}")
                _foreign.refuse_twins([child.name for child in node.children])
                children = [rows.with_valid(child, node.valid) for child in node.children]
                top.children.append(Node("struct", children=_features([top], children, is_list=True)))
            yield top

    message_type = SequenceExample if sequence else Example
    return to_array(write_chunks(lambda: _engine.ExampleWriter(message_type), arranged(), 1, table))


def _restore_names(node: Node, fields: Any) -> None:
    """The name of a feature can hold a zero byte, at which the C data interface cuts it."""
    for child, field in zip(node.children, fields, strict=True):
        child.name = field.name
        if pa.types.is_struct(field.type):
            _restore_names(child, field.type)


def _features(above: Trail, nodes: list[Node], *, is_list: bool) -> list[Node]:
    kept = sorted((node for node in nodes if not node.is_all_null), key=lambda node: node.name)
    for node in kept:
        with blame(f"feature {node.name!r}"):
            node.become(_foreign.to_tree(node.values if node.type == "objects" else node))
            if is_list and node.type != "list":
                raise TypeError(f"expected a list of steps in each row, got an array of {node.type}")
            make_feature(*(([*above, node], node.children[0]) if is_list else (above, node)))
    return kept
