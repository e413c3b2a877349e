"""`fastproto.load`, and the sources that it shares with the generator."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias
from weakref import WeakValueDictionary

from fastproto._errors import DecodeError
from fastproto._schema.build import protos
from fastproto._schema.build.schema import Schema, bundled, bundled_google_type
from fastproto._schema.loading.reading import DescriptorCatalog, decode_file
from fastproto._schema.model.checking import check
from fastproto._schema.registry.catalogs import Catalog

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath

    class _Serializable(Protocol):
        def SerializeToString(self) -> bytes: ...

    Source: TypeAlias = StrPath | ReadableBuffer | ModuleType | _Serializable

_schemas: WeakValueDictionary[tuple[bytes, ...], Schema] = WeakValueDictionary()


def load(source: Source | Iterable[Source], *, include: StrPath | Iterable[StrPath] = ()) -> Schema:
    """Make classes at run time, with no generated code.

    Args:
        source: A descriptor set (its path, its bytes or the `FileDescriptorSet`), the path of a
            `.proto` file, a `_pb2` module, or a list of these. A `.proto` file needs `protoc`, from
            `grpcio-tools` or on `PATH`.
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
    sources = gather(source, include)
    schema = _schemas.get(sources.files)
    if schema is None:
        schema = _schemas[sources.files] = Schema(read_checked(sources.files, sources.path))
    return schema


def as_schema(source: object) -> Schema:
    """Return what a caller passed as `schema=`."""
    if not isinstance(source, Schema):
        raise TypeError(f"schema must be what fastproto.load returns, not {type(source).__name__}")
    return source


class Sources(NamedTuple):
    files: tuple[bytes, ...]  # Each a FileDescriptorProto.
    imported: set[str]  # The names of those that are here only because a .proto file imports them.
    path: str | None  # For errors, if there is just one source and it is a file.


def gather(source: Source | Iterable[Source], include: StrPath | Iterable[StrPath]) -> Sources:
    files: list[bytes] = []
    sources: list[Path] = []
    imported: set[str] = set()
    items = _items(source)
    for item in items:
        if isinstance(item, (str, os.PathLike)):
            path = Path(item)
            if path.suffix.lower() == ".proto":
                sources.append(path)
            elif path.is_dir():
                raise IsADirectoryError(f"{path} is a folder: name the .proto files in it")
            else:
                files += _split_set(path.read_bytes(), str(path))
        elif isinstance(item, ModuleType):
            files += _module_files(item)
        else:
            files += _split_set(_set_bytes(item), None)
    if sources:
        from fastproto._schema.loading.protoc import compile_protos

        folders = [include] if isinstance(include, (str, os.PathLike)) else include
        data, requested = compile_protos(sources, [Path(folder) for folder in folders])
        compiled = protos.FileSet.decode(data).file
        imported = {decode_file(file).name for file in compiled}.difference(requested)
        files += compiled
    if not files:
        raise ValueError("no schema was given")
    is_one_file = len(items) == 1 and isinstance(items[0], (str, os.PathLike))
    return Sources(tuple(dict.fromkeys(files)), imported, os.fspath(items[0]) if is_one_file else None)


def read_checked(files: Iterable[bytes], path: str | None = None) -> Catalog:
    """Return valid definitions, in which those of `google.protobuf` are the bundled ones."""
    outside = bundled()._catalog.get
    try:
        read: Any = DescriptorCatalog(files, outside)
        google = {name: twin for name in read.names() if (twin := bundled_google_type(name))}
        own = {name: read.get(name) for name in read.names() if name not in google}
        read.check_repeats(own)
        check(own, outside)
        protos.check_options(own)
    except DecodeError as error:
        raise DecodeError(f"not a descriptor set: {error.reason}", file=path) from None
    except ValueError as error:
        raise DecodeError(f"not a valid schema: {error}", file=path) from None
    return Catalog(own | google, read.files(), read.comments)


def _items(source: Any) -> list[Any]:
    is_single = isinstance(source, (str, Mapping)) or not isinstance(source, Iterable) or _as_bytes(source) is not None
    return [source] if is_single or hasattr(source, "read") else list(source)


def _as_bytes(source: Any) -> bytes | None:
    try:
        return source if type(source) is bytes else bytes(memoryview(source))
    except TypeError:
        return None


def _set_bytes(source: Any) -> bytes:
    is_message = type(source).__name__ == "FileDescriptorSet"
    data = source.SerializeToString() if is_message else _as_bytes(source)
    if data is None:
        raise TypeError(f"a schema is a path, a descriptor set or a _pb2 module, not {type(source).__name__}")
    return data


def _split_set(data: bytes, file: str | None) -> list[bytes]:
    try:
        files: list[bytes] = protos.FileSet.decode(data).file
        if [decode_file(each) for each in files]:
            return files
        reason = "it holds no files"
    except DecodeError as error:
        reason = error.reason
    from fastproto._signatures import looks_like

    if re.match(rb"\n.[\w./-]+\.proto", data, re.DOTALL):
        reason = "it looks like one FileDescriptorProto, which must be put in a FileDescriptorSet"
    elif what := looks_like(data, "binary"):
        reason = f"it looks like {what}"
    raise DecodeError(f"not a descriptor set: {reason}", file=file)


def _module_files(module: ModuleType) -> Iterator[bytes]:
    descriptor = getattr(module, "DESCRIPTOR", None)
    if not hasattr(descriptor, "serialized_pb"):
        raise TypeError(f"{module.__name__} is not a _pb2 module: it has no DESCRIPTOR")
    pending: list[Any] = [descriptor]
    seen = set()
    while pending:
        file = pending.pop()
        if file.name not in seen:
            seen.add(file.name)
            pending += file.dependencies
            yield file.serialized_pb
