"""`fastproto.load`, and the checked catalog that it shares with the generator."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

from fastproto._errors import DecodeError
from fastproto._schema.building.schema import Schema, bundled, bundled_google_type
from fastproto._schema.loading.reading import DescriptorCatalog
from fastproto._schema.loading.sources import gather, items_of, ready_schema
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.registry.infos import Registry

if TYPE_CHECKING:
    from _typeshed import StrPath

    from fastproto._schema.loading.sources import Source
    from fastproto._schema.registry.infos import Named

_schemas: WeakValueDictionary[tuple[bytes, ...], Schema] = WeakValueDictionary()
_pb2_schemas: WeakKeyDictionary[ModuleType, Schema] = WeakKeyDictionary()


def load(source: Source | Iterable[Source], *, include: StrPath | Iterable[StrPath] = ()) -> Schema:
    """Make classes at run time, with no generated code.

    Args:
        source: A descriptor set (its path, its bytes or the `FileDescriptorSet`), the path of a
            `.proto` file, a `_pb2` module, a generated module, a `Schema`, or a list of these. A `.proto`
            file needs `protoc`, from `grpcio-tools` or on `PATH`.
        include: The folders from which `.proto` files import, as protoc's `-I`.

    Raises:
        ValueError: The schema is not valid. The message names the file or the field.
        OSError: A file, or `protoc`, is missing.

    >>> import fastproto
    >>> from fastproto.schemas.google.protobuf import FileDescriptorSet
    >>> point = {"name": "Point", "field": [{"name": "x", "number": 1, "type": "TYPE_INT32"}]}
    >>> data = FileDescriptorSet(file=[{"package": "geo", "message_type": [point]}]).encode()
    >>> fastproto.load(data)["geo.Point"](x=3).encode()
    b'\\x08\\x03'
    """
    items = items_of(source)
    ready = set(map(ready_schema, items))
    if len(ready) == 1 and (only := ready.pop()) is not None:
        return only
    sources = gather(items, include)
    return load_files(sources.files, sources.path)


def load_files(files: tuple[bytes, ...], path: str | None = None) -> Schema:
    schema = _schemas.get(files)
    if schema is None:
        schema = _schemas[files] = Schema(read_checked(files, path))
    return schema


def as_schema(source: object) -> Named:
    """Return what a caller passed as `schema=` in the form that `TypeInfo.find_type` takes."""
    if source is None or isinstance(source, Registry):
        return source
    return tuple(map(_one_schema, source)) if isinstance(source, (list, tuple)) else _one_schema(source)


def _one_schema(source: object) -> Registry:
    if (schema := ready_schema(source)) is not None:
        return schema
    if not isinstance(source, ModuleType):
        kind = type(source).__name__
        raise TypeError(
            f"schema must be what fastproto.load returns, a generated module or a list of these, not {kind}"
        )
    if source not in _pb2_schemas:
        _pb2_schemas[source] = load(source)
    return _pb2_schemas[source]


def read_checked(files: Iterable[bytes], path: str | None = None) -> Catalog:
    """Return valid definitions, in which those of `google.protobuf` are the bundled ones."""
    try:
        catalog = DescriptorCatalog(files, bundled()._catalog.get, bundled_google_type)
        catalog.check()
    except DecodeError as error:
        raise DecodeError(f"not a descriptor set: {error.reason}", file=path) from None
    except ValueError as error:
        raise DecodeError(f"not a valid schema: {error}", file=path) from None
    return catalog
