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
from fastproto._schema import reading
from fastproto._schema.catalogs import Catalog, bundled
from fastproto._schema.checking import check, check_options
from fastproto._schema.schema import Schema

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
        contents = read_checked(sources.files, sources.path)
        schema = _schemas[sources.files] = Schema(Catalog(contents.definitions, contents.comments))
    return schema


class Sources(NamedTuple):
    files: tuple[bytes, ...]  # Each a FileDescriptorProto.
    imported: set[str]  # The names of those that are here only because a .proto file imports them.
    path: str | None  # For errors, if there is just one source and it is a file.


def gather(source: Source | Iterable[Source], include: StrPath | Iterable[StrPath]) -> Sources:
    files: list[bytes] = []
    protos: list[Path] = []
    imported: set[str] = set()
    items = _items(source)
    for item in items:
        if isinstance(item, (str, os.PathLike)):
            path = Path(item)
            if path.suffix.lower() == ".proto":
                protos.append(path)
            elif path.is_dir():
                raise IsADirectoryError(f"{path} is a folder: name the .proto files in it")
            else:
                files += _split_set(path.read_bytes(), str(path))
        elif isinstance(item, ModuleType):
            files += _module_files(item)
        else:
            files += _split_set(_set_bytes(item), None)
    if protos:
        from fastproto._schema.protoc import compile_protos

        folders = [include] if isinstance(include, (str, os.PathLike)) else include
        data, requested = compile_protos(protos, [Path(folder) for folder in folders])
        compiled = reading.split_set(data)
        imported = {reading.Node(file).text(1) for file in compiled}.difference(requested)
        files += compiled
    if not files:
        raise ValueError("no schema was given")
    is_one_file = len(items) == 1 and isinstance(items[0], (str, os.PathLike))
    return Sources(tuple(dict.fromkeys(files)), imported, os.fspath(items[0]) if is_one_file else None)


def read_checked(files: Iterable[bytes], path: str | None = None) -> reading.Contents:
    """Return valid definitions, in which those of `google.protobuf` are the bundled ones."""
    try:
        return _read_checked(files)
    except DecodeError as error:
        raise DecodeError(f"not a descriptor set: {error.reason}", file=path) from None
    except ValueError as error:
        raise DecodeError(f"not a valid schema: {error}", file=path) from None


def _read_checked(files: Iterable[bytes]) -> reading.Contents:
    outside = bundled()._catalog.get
    contents = reading.read_files(files, outside)
    own = {}
    for name, definition in contents.definitions.items():
        twin = outside(name) if name.startswith("google.protobuf.") else None
        if twin is None:
            own[name] = definition
        else:
            contents.definitions[name] = twin
    check(own, outside)
    check_options(own)
    return contents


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
        files = reading.split_set(data)
        for each in files:
            reading.Node(each).text(1)
    except DecodeError as error:
        raise DecodeError(f"not a descriptor set: {_diagnose(data) or error.reason}", file=file) from None
    if not files:
        raise DecodeError(f"not a descriptor set: {_diagnose(data) or 'it holds no files'}", file=file)
    return files


def _diagnose(data: bytes) -> str | None:
    """Say what `data` is, if it is a thing that people pass by mistake."""
    head = data[:4096].lstrip(b"\xef\xbb\xbf \t\r\n")
    if head.startswith((b"syntax", b"edition", b"package", b"message", b"import", b"//", b"/*")):
        return "it looks like the text of a .proto file, which must be given as a path that ends in .proto"
    if head.startswith(b"<"):
        return "it looks like HTML"
    if head.startswith((b"{", b"file {")):
        return "it looks like JSON or text, and must be binary"
    if re.match(rb"\n.[\w./-]+\.proto", data, re.DOTALL):
        return "it looks like one FileDescriptorProto, which must be put in a FileDescriptorSet"
    return None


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
