"""The definitions that a pickle carries.

They are a stored format: zlib over the JSON `[format, {name: [record type, record]}]`, where a record is the list of
its fields and bytes are Latin-1 text. The pickle of a whole schema has the list of its files as a third item.
"""

from __future__ import annotations

import functools
import json
import typing
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastproto._schema.build.protos import check_options
from fastproto._schema.build.schema import Schema, bundled, bundled_google_type
from fastproto._schema.model.checking import check
from fastproto._schema.model.definitions import Enum, Extension, Message, dependencies
from fastproto._schema.model.files import File
from fastproto._schema.model.graphs import reach
from fastproto._schema.model.names import local_name
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.registry.infos import TypeInfo

_FORMAT = 1
_RECORD_TYPES: dict[str, type] = {"Message": Message, "Enum": Enum, "Extension": Extension}
_MAX_UNPACKED_SIZE = 256 << 20


def pack_schema(schema: Schema) -> bytes:
    return _pack(schema._catalog, schema._catalog.names(), schema._catalog.files())


def pack_type(info: TypeInfo) -> bytes:
    if info.pickled is None:
        catalog = info.latest_schema._catalog
        needed = reach([info.full_name], functools.partial(_needs, catalog))
        # An Any can hold any message of the schema, and the text formats must still find it.
        info.pickled = _pack(catalog, catalog.names() if "google.protobuf.Any" in needed else needed)
    return info.pickled


def _needs(catalog: Catalog, name: str) -> Iterator[str]:
    """Yield the names without which `name` is no valid schema: its dependencies, its parent and its extendee."""
    definition = catalog.get(name)
    if definition is not None:
        yield from dependencies(name, definition)
        if "." in local_name(name, definition.package):
            yield name.rpartition(".")[0]
        if isinstance(definition, Extension):
            yield definition.extendee


def _pack(catalog: Catalog, names: Iterable[str], *files: Sequence[File]) -> bytes:
    found = ((name, catalog.get(name)) for name in sorted(names) if not bundled_google_type(name))
    records = {name: (type(definition).__name__, definition) for name, definition in found if definition}
    text = json.dumps([_FORMAT, records, *files], separators=(",", ":"), default=lambda data: data.decode("latin-1"))
    return zlib.compress(text.encode("ascii"))


@functools.lru_cache(maxsize=32)
def unpack_schema(packed: bytes) -> Schema:
    """Cached, because a worker is sent the same definitions with every task."""
    try:
        inflater = zlib.decompressobj()
        text = inflater.decompress(packed, _MAX_UNPACKED_SIZE)
        if not inflater.eof:
            raise ValueError("they are cut short or too large")
        version, records, *rest = json.loads(text)
        if is_readable := version <= _FORMAT:
            definitions = {name: _typed(_RECORD_TYPES[key], row) for name, (key, row) in records.items()}
            files = _typed(tuple[File, ...], rest[0]) if rest else ()
    except (zlib.error, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"the definitions in the pickle are damaged: {error}") from None
    if not is_readable:
        raise ValueError("the pickle was written by a newer fastproto")
    definitions = {name: each for name, each in definitions.items() if not bundled_google_type(name)}
    check(definitions, bundled()._catalog.get)
    check_options(definitions)
    return Schema(Catalog(definitions, files))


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
