"""Configs: read and change them by path, lay them over each other, edit files in place, and sweep over values.

A path is written as errors and `diff` print it: `node[0].attr["T"]`, `node[name="x"].op` or `node[*].device`. Each
call takes `schema=`, one more place to look for extensions and for the types in an `Any`.

>>> from fastproto import config
>>> from fastproto.schemas.tensorflow import ConfigProto
>>> session = ConfigProto(inter_op_parallelism_threads=8)
>>> config.merge(session, "inter_op_parallelism_threads: 0")
>>> config.override(session, ["gpu_options.visible_device_list=0,1"])
>>> session.to_text(one_line=True)
'gpu_options { visible_device_list: "0,1" }'
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from fastproto import _paths
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto._files import sources, suffixes, targets
from fastproto._files.remote import StorageOptions
from fastproto._schema.arguments import message_class
from fastproto.config import _diff, _documents, _places, _storage
from fastproto.config._diff import Change
from fastproto.config._fields import Scope, type_name
from fastproto.config._layers import DictLayer, Layer

if TYPE_CHECKING:
    from fastproto._codec import _Schemas as SchemaLike

__all__ = ["Change", "delete", "diff", "edit", "get", "load", "merge", "override", "save", "set", "sweep"]

_M = TypeVar("_M", bound=Message)
_Format = Literal["text", "json", "yaml", "binary", "jsonl", "tfrecord", "delimited"]
_Lists = Literal["replace", "append"]


def get(m: Message, path: str, *, schema: SchemaLike | None = None) -> Any:
    """Return the value at `path`, or a list of them if it has `[*]`.

    Unset children on the way read as their defaults, and nothing is created. An unset child itself is `None`.

    >>> from fastproto.schemas.tensorflow import GraphDef
    >>> graph = GraphDef(node=[{"name": "x", "op": "Const"}, {"name": "y", "op": "Neg"}])
    >>> get(graph, 'node[name="y"].op'), get(graph, "node[*].name"), get(graph, "versions.producer")
    ('Neg', ['x', 'y'], 0)
    """
    parsed = _paths.parse(path)
    values = [place.value for place in _places.find(m, parsed, _scope_of(m, schema))]
    return values if any(step.form is _paths.Form.EVERY for step in parsed.steps) else values[0]


def set(m: Message, path: str, value: Any, *, schema: SchemaLike | None = None) -> None:
    """Assign `value` at `path`, and create the children and map entries on the way. `None` deletes.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> node = NodeDef()
    >>> set(node, 'attr["N"].i', 2)
    >>> node.attr["N"].i
    2
    """
    _places.set_value(m, _paths.parse(path), value, _scope_of(m, schema))


def delete(m: Message, path: str, *, schema: SchemaLike | None = None) -> None:
    """Unset the field at `path`, or remove the item or the entry.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> node = NodeDef(input=["a", "b"])
    >>> delete(node, "input[0]")
    >>> node.input
    ['b']
    """
    _places.delete(m, _paths.parse(path), _scope_of(m, schema))


def override(
    m: Message, assignments: Iterable[str], *, schema: SchemaLike | None = None, ignore_unknown: bool = False
) -> None:
    """Apply `"path=value"` and `"path+=item"` strings in order, all or none.

    A value is in the text format, but a string needs no quotes. A path must be right even with `ignore_unknown`.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> node = NodeDef()
    >>> override(node, ["name=sum", "input+=x", 'attr["T"].type=DT_HALF'])
    >>> node.to_text(one_line=True)
    'name: "sum" input: "x" attr { key: "T" value { type: DT_HALF } }'
    """
    scope, texts = _scope_of(m, schema, ignore_unknown), _listed(assignments)
    for target in [m.clone(), m] if len(texts) > 1 else [m]:  # A later one may need an earlier one's change.
        for text in texts:
            _places.assign(target, text, scope)


def merge(
    m: Message,
    layer: str | bytes | Mapping[str, Any] | Message,
    *,
    format: _Format | None = None,
    lists: _Lists = "replace",
    schema: SchemaLike | None = None,
    ignore_unknown: bool = False,
) -> None:
    """Lay `layer` over `m`. Whatever it names wins, even a zero; children merge, and lists are replaced.

    Args:
        layer: A `str` in `format`, or else in the text format; `bytes` in `format`; a dict as `from_dict` takes it,
            whose `None` clears; or a message, which names the fields that it has set.
        lists: `"append"` adds the layer's items to a list instead.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> node = NodeDef(name="x", device="/gpu:0", input=["a"])
    >>> merge(node, 'device: "" input: "b"')
    >>> node.to_text(one_line=True)
    'name: "x" input: "b"'
    """
    scope, appends = _scope_of(m, schema, ignore_unknown), _appends(lists)
    _documents.check_format(format)
    if isinstance(layer, str):
        if format is not None and format in _documents.BINARY_FORMATS:
            raise TypeError(f"a {format} layer must be bytes, not a str")
        _documents.lay_over(m, layer.encode("utf-8", "surrogateescape"), format or "text", appends, scope)
    elif isinstance(layer, bytes | bytearray | memoryview):
        if format is None:
            raise ValueError('a layer in bytes needs format="binary", "text", "json" or "yaml"')
        _documents.lay_over(m, bytes(layer), format, appends, scope)
    elif isinstance(layer, Mapping):
        DictLayer(layer, scope).lay_over(m, appends)
    elif isinstance(layer, m.__fastproto__.value):
        Layer(layer.clone(), scope).lay_over(m, appends)
    else:
        hint = "; load() reads files" if hasattr(layer, "__fspath__") or hasattr(layer, "read") else ""
        raise TypeError(f"a layer is a str, bytes, a dict or a {type_name(m)}, not {type(layer).__name__}{hint}")


def load(
    M: type[_M],
    *sources: sources.Source,
    overrides: Iterable[str] = (),
    lists: _Lists = "replace",
    format: _Format | None = None,
    schema: SchemaLike | None = None,
    ignore_unknown: bool = False,
    storage_options: StorageOptions = None,
) -> _M:
    """Return the message of some files, each laid over the last as by `merge`, and then of `overrides`.

    A source is a path, a glob, a folder, a URL or a binary file. Without `format`, its suffix or content decides.

    >>> import io
    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> base, layer = io.BytesIO(b'name: "x" op: "Add"'), io.BytesIO(b'{"op": "Mul"}')
    >>> load(NodeDef, base, layer, overrides=["device=/cpu:0"]).to_text(one_line=True)
    'name: "x" op: "Mul" device: "/cpu:0"'
    """
    scope = Scope(message_class(M), schema, ignore_unknown)
    _documents.check_format(format)
    message: _M = _storage.load(sources, format, _appends(lists), scope, storage_options)
    for text in _listed(overrides):
        _places.assign(message, text, scope)
    return message


def save(
    m: Message,
    target: targets.Destination,
    *,
    format: _Format | None = None,
    schema: SchemaLike | None = None,
    storage_options: StorageOptions = None,
) -> None:
    """Write `m` to a path, a URL or a binary file, in `format` or by the suffix. A path changes all at once.

    Fields without presence that are zero are not written, so the file does not name them when it is a layer.

    >>> import io
    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> save(NodeDef(name="x"), file := io.BytesIO(), format="text")
    >>> file.getvalue()
    b'name: "x"\\n'
    """
    name = targets.path_of(target)
    chosen = format or suffixes.format_to_write(name or sources.name_of(target))  # type: ignore[arg-type]
    if chosen is None:
        raise ValueError(f"cannot tell the format for {name or 'a file object'}: pass format=")
    _documents.check_format(chosen)
    data = _documents.render(m, chosen, _scope_of(m, schema))
    if chosen not in _documents.BINARY_FORMATS and _documents.has_unknown_fields(m, _scope_of(m, schema)):
        warnings.warn(f"the {type_name(m)} has unknown fields, which {chosen} leaves out", stacklevel=2)
    with targets.open_target(target, suffixes.compression_by_name(name or ""), storage_options=storage_options) as out:
        out.write(data)


@contextmanager
def edit(
    M: type[_M],
    path: sources.Path,
    *,
    format: _Format | None = None,
    schema: SchemaLike | None = None,
    ignore_unknown: bool = False,
    storage_options: StorageOptions = None,
) -> Iterator[_M]:
    """Give the message of a file, and at the end of the block rewrite only the text of what changed.

    Comments and layout stay. The file is not touched if nothing changed or the block raised; nor if something else
    changed it meanwhile, which is a `fastproto.Error`.

    >>> import pathlib, tempfile
    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "node.pbtxt")
    ...     _ = path.write_text("op: 'Add'  # for now")
    ...     with edit(NodeDef, path) as node:
    ...         node.op = "AddV2"
    ...     path.read_text()
    "op: 'AddV2'  # for now"
    """
    from fastproto.config._edit.draft import Draft  # The command imports this package, and seldom edits.

    scope = Scope(message_class(M), schema, ignore_unknown)
    _documents.check_format(format)
    file = _storage.editable(path, storage_options)
    name = sources.name_of(file)
    try:
        content = _storage.read(file)
        draft = Draft(content.data, format or _storage.format_of(name, content.data, scope), scope)
    except DecodeError as error:
        error.file = name
        raise
    message = draft.message.clone()
    yield message
    draft.change_to(message)
    _storage.replace(file, content, draft.data)


def diff(old: _M, new: _M, *, schema: SchemaLike | None = None) -> list[Change]:
    """List where two messages differ. Lists are aligned, so one insertion is one change.

    Unknown fields have no path: their changes end in field numbers, and hold `(number, wire_type, value)`.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> diff(NodeDef(op="Add", input=["b"]), NodeDef(op="Mul", input=["a", "b"]))
    [Change(path='op', old='Add', new='Mul'), Change(path='input[0]', old=None, new='a')]
    """
    if not isinstance(new, _scope_of(old, None).top.__fastproto__.value):
        raise TypeError(f"cannot compare a {type_name(old)} with {type(new).__name__}")
    return [Change(*change[:3]) for change in _diff.changes(old, new, schema=schema)]


def sweep(
    base: Message, axes: Mapping[str, Any], *, grid: bool = False, schema: SchemaLike | None = None
) -> list[bytes]:
    """Return variants of `base` as payloads: for each row, what `clone`, `set` and `encode(deterministic=True)` give.

    Args:
        axes: Maps paths to equally long sequences or arrays.
        grid: Takes the product of the axes instead, the last one fastest.

    >>> from fastproto.schemas.tensorflow import VersionDef
    >>> rows = sweep(VersionDef(), {"producer": [1, 2], "min_consumer": [3, 4]}, grid=True)
    >>> [tuple(VersionDef.decode(row).to_dict().values()) for row in rows]
    [(1, 3), (1, 4), (2, 3), (2, 4)]
    """
    from fastproto.config import _sweep  # It imports NumPy.

    return _sweep.sweep(base, axes, grid, _scope_of(base, schema))


def _scope_of(m: Message, schema: Any, ignore_unknown: bool = False) -> Scope:
    if not isinstance(m, Message):
        raise TypeError(f"expected a fastproto message, got {type(m).__name__}")
    return Scope(type(m), schema, ignore_unknown)


def _appends(lists: str) -> bool:
    if lists not in ("replace", "append"):
        raise ValueError(f"lists must be 'replace' or 'append', got {lists!r}")
    return lists == "append"


def _listed(assignments: Iterable[str]) -> list[str]:
    if hasattr(assignments, "keys"):
        raise TypeError('overrides are strings such as "path=value", not a dict; set() takes a path and a value')
    return [assignments] if isinstance(assignments, str) else list(assignments)
