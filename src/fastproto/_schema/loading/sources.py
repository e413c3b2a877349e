"""From what a user names as a schema to FileDescriptorProtos."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from fastproto import _hooks
from fastproto._codec import plain_view
from fastproto._errors import DecodeError
from fastproto._schema.building import protos
from fastproto._schema.building.schema import Schema, bundled
from fastproto._schema.loading.reading import decode_file
from fastproto._schema.registry.catalogs import BUNDLED_ROOT

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath

    class _Serializable(Protocol):
        def SerializeToString(self) -> bytes: ...

    Source: TypeAlias = StrPath | ReadableBuffer | ModuleType | Schema | _Serializable


class Sources(NamedTuple):
    files: tuple[bytes, ...]  # Each a FileDescriptorProto.
    imported: set[str]  # The names of those that are here only because a .proto file imports them.
    path: str | None  # For errors, if there is just one source and it is a file.


def gather(items: list[Any], include: StrPath | Iterable[StrPath]) -> Sources:
    files: list[bytes] = []
    texts: list[Path] = []
    imported: set[str] = set()
    for item in (match for each in items for match in _matches(each)):
        if isinstance(item, (str, os.PathLike)):
            path = Path(item)
            if path.suffix.lower() == ".proto":
                texts.append(path)
            elif path.is_dir():
                raise IsADirectoryError(f"{path} is a folder: name the .proto files in it")
            else:
                files += _split_set(path.read_bytes(), str(path))
        elif (schema := ready_schema(item)) is not None:
            from fastproto._schema.building.files import file_protos

            files += [file.encode() for file in file_protos(schema._catalog, verbatim=True)]
        elif isinstance(item, ModuleType):
            if not hasattr(getattr(item, "DESCRIPTOR", None), "serialized_pb"):
                raise TypeError(f"{item.__name__} is not a _pb2 module, nor one that fastproto generated")
            files += google_files(item.DESCRIPTOR)
        else:
            files += _split_set(_set_bytes(item), None)
    if texts:
        from fastproto._schema.loading.protoc import compile_protos

        folders = [include] if isinstance(include, (str, os.PathLike)) else include
        data, requested = compile_protos(texts, [Path(folder) for folder in folders], files)
        compiled = protos.FileSet.decode(data).file
        imported = {decode_file(file).name for file in compiled} - {
            *requested,
            *(decode_file(file).name for file in files),
        }
        files += compiled
    if not files:
        raise ValueError("no schema was given")
    is_one_file = len(items) == 1 and isinstance(items[0], (str, os.PathLike))
    return Sources(tuple(dict.fromkeys(files)), imported, os.fspath(items[0]) if is_one_file else None)


def _matches(item: Any) -> list[Any]:
    is_glob = isinstance(item, (str, os.PathLike)) and glob.has_magic(os.fspath(item))
    return _hooks.expand(item) if is_glob else [item]


def ready_schema(source: object) -> Schema | None:
    """Return the schema that `source` is, or that it belongs to if it is a generated module."""
    if isinstance(source, ModuleType):
        if source.__name__ + "." == BUNDLED_ROOT:
            return bundled()
        source = getattr(vars(source).get("__fastproto__"), "schema", None)
    return source if isinstance(source, Schema) else None


def items_of(source: Any) -> list[Any]:
    is_single = isinstance(source, (str, Mapping)) or not isinstance(source, Iterable) or _as_bytes(source) is not None
    return [source] if is_single or hasattr(source, "read") else list(source)


def _as_bytes(source: Any) -> bytes | None:
    try:
        return source if type(source) is bytes else bytes(plain_view(source))
    except TypeError:
        return None


def _set_bytes(source: Any) -> bytes:
    is_message = type(source).__name__ == "FileDescriptorSet"
    data = source.SerializeToString() if is_message else _as_bytes(source)
    if data is None:
        raise TypeError(f"a schema is a path, a descriptor set, a module or a Schema, not {type(source).__name__}")
    return data


def _split_set(data: bytes, file: str | None) -> list[bytes]:
    try:
        files: list[bytes] = protos.FileSet.decode(data).file
        if [decode_file(each) for each in files]:
            return files
        reason = "it holds no files"
    except DecodeError as error:
        reason = error.args[0]
    from fastproto._signatures import looks_like

    if re.match(rb"\n.[\w./-]+\.proto", data, re.DOTALL):
        reason = "it looks like one FileDescriptorProto, which must be put in a FileDescriptorSet"
    elif what := looks_like(data, "binary"):
        reason = f"it looks like {what.partition('; read it with')[0]}"  # That advice is for messages.
    raise DecodeError(f"not a descriptor set: {reason}", file=file)


def google_files(descriptor: Any) -> Iterator[bytes]:
    """Yield the file of one of Google's FileDescriptors, and all that it imports."""
    pending: list[Any] = [descriptor]
    seen = set()
    while pending:
        file = pending.pop()
        if file.name not in seen:
            seen.add(file.name)
            pending += file.dependencies
            yield file.serialized_pb
