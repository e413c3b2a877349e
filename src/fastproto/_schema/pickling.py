"""Pickles: a bundled type goes by its name, and any other carries its definitions.

The definitions are a stored format: zlib over the JSON `[format, {name: [record type, record]}]`,
where a record is the list of its fields and bytes are Latin-1 text.
"""

from __future__ import annotations

import functools
import json
import typing
import zlib
from collections.abc import Iterable
from typing import Any

from fastproto import _codec
from fastproto._schema import stable
from fastproto._schema.catalogs import Catalog, bundled
from fastproto._schema.checking import check, check_options
from fastproto._schema.definitions import Enum, Extension, Message, dependencies
from fastproto._schema.infos import TypeInfo
from fastproto._schema.names import local_name
from fastproto._schema.schema import Schema

_RECORD_TYPES: dict[str, type] = {"Message": Message, "Enum": Enum, "Extension": Extension}
_MAX_UNPACKED_SIZE = 256 << 20


def reduce_message(message: _codec.Message) -> tuple[Any, ...]:
    cls = type(message)
    info, data = cls.__fastproto__, _codec.encode_partial(message)
    if info.value is cls:
        return stable.restore_message, (info, data)
    return stable.restore_message, (cls, data), _subclass_state(message)


def _subclass_state(message: _codec.Message) -> object:
    if getattr(type(message), "__getstate__", None) is not getattr(object, "__getstate__", None):
        return message.__getstate__()
    return getattr(message, "__dict__", None) or None


def reduce_type(info: TypeInfo) -> tuple[Any, ...]:
    if info.schema._is_bundled:
        return stable.restore_type, (info.full_name,)
    if info.pickled is None:
        schema = info.latest_schema
        needed = _closure(schema, [info.full_name])
        # An Any can hold any message of the schema, and the text formats must still find it.
        info.pickled = _pack(schema, schema._catalog.names() if "google.protobuf.Any" in needed else needed)
    return stable.restore_type, (info.full_name, info.pickled)


def reduce_schema(schema: Schema) -> tuple[Any, ...]:
    return stable.restore_schema, () if schema._is_bundled else (_pack(schema, schema._catalog.names()),)


def _closure(schema: Schema, roots: Iterable[str]) -> set[str]:
    """Return the names that make `roots` a valid schema: their dependencies, parents and extendees."""
    seen: set[str] = set()
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        definition = schema._catalog.get(name)
        if definition is not None:
            pending += dependencies(name, definition)
            if "." in local_name(name, definition.package):
                pending.append(name.rpartition(".")[0])
            if isinstance(definition, Extension):
                pending.append(definition.extendee)
    return seen


def _pack(schema: Schema, names: Iterable[str]) -> bytes:
    records = {}
    for name in sorted(names):
        definition = schema._catalog.get(name)
        if definition is not None and not _is_always_bundled(name):
            records[name] = (type(definition).__name__, definition)
    text = json.dumps([stable.FORMAT, records], separators=(",", ":"), default=lambda data: data.decode("latin-1"))
    return zlib.compress(text.encode("ascii"))


def _is_always_bundled(name: str) -> bool:
    return name.startswith("google.protobuf.") and bundled()._catalog.get(name) is not None


@functools.lru_cache(maxsize=32)
def unpack_schema(packed: bytes) -> Schema:
    """Cached, because a worker is sent the same definitions with every task."""
    try:
        inflater = zlib.decompressobj()
        text = inflater.decompress(packed, _MAX_UNPACKED_SIZE)
        if not inflater.eof:
            raise ValueError("they are cut short or too large")
        version, records = json.loads(text)
        is_newer = version > stable.FORMAT
        definitions = (
            {} if is_newer else {name: _typed(_RECORD_TYPES[key], row) for name, (key, row) in records.items()}
        )
    except (zlib.error, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"the definitions in the pickle are damaged: {error}") from None
    if is_newer:
        raise ValueError("the pickle was written by a newer fastproto")
    definitions = {name: each for name, each in definitions.items() if not _is_always_bundled(name)}
    check(definitions, bundled()._catalog.get)
    check_options(definitions)
    return Schema(Catalog(definitions, {}))


@functools.cache
def _field_types(record: type) -> list[Any]:
    return list(typing.get_type_hints(record).values())


def _typed(expected: Any, value: Any) -> Any:
    """Turn a JSON value into the annotated type of a definition's field, or raise `TypeError`."""
    if type(value) is expected and (expected is not int or -(2**31) <= value < 2**31):
        return value
    if expected is bytes and isinstance(value, str):
        return value.encode("latin-1")
    if isinstance(value, list):
        if typing.get_origin(expected) is tuple:
            return tuple(_typed(typing.get_args(expected)[0], item) for item in value)
        if hasattr(expected, "_fields") and len(value) <= len(expected._fields):
            return expected(*map(_typed, _field_types(expected), value))
    elif expected == str | None and (value is None or isinstance(value, str)):
        return value
    raise TypeError(f"found {type(value).__name__} where {expected} belongs")
