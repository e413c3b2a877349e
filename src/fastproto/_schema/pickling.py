"""The definitions that a pickle carries.

They are a stored format: zlib over the JSON `[format, {name: [record type, record]}]`, where a record is the list of
its fields and bytes are Latin-1 text. The pickle of a whole schema has the list of its files as a third item.
Generated modules spell their files in the same way.
"""

from __future__ import annotations

import contextlib
import functools
import json
import typing
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from fastproto import _codec
from fastproto._codec import MAX_DEPTH_CEILING, set_fields
from fastproto._errors import DecodeError
from fastproto._schema.building.schema import Schema, bundled, bundled_google_type, definition_of
from fastproto._schema.model.definitions import Enum, Extension, Message, requirements
from fastproto._schema.model.files import File
from fastproto._schema.model.graphs import reach
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.registry.infos import TypeInfo

Token = tuple[str, bytes]  # The name of a type, and packed definitions among which are all that it needs.

_ANY = "google.protobuf.Any"
_FORMAT = 1
_RECORD_TYPES: dict[str, type] = {"Message": Message, "Enum": Enum, "Extension": Extension}
_MAX_UNPACKED_SIZE = 256 << 20


def pack_schema(schema: Schema) -> bytes:
    return _pack(schema._catalog, schema._catalog.names(), schema._catalog.files())


def pack_type(info: TypeInfo) -> bytes:
    """A class that reaches an `Any` takes its whole schema along, since it may yet decode any message of it."""
    if not _needs(info).has_any:
        return _token(info)[1]
    schema = info.latest_schema
    if schema._packed is None:
        schema._packed = _pack(schema._catalog, schema._catalog.names())
    return schema._packed


def pack_message(info: TypeInfo, data: bytes) -> tuple[Token, list[Token] | None]:
    """Return what stands for a message's class and, if its schema is too large to go along, for the types it holds."""
    if _needs(info).has_any and (info.schema._held or not info.latest_schema._catalog.is_small()):
        return _token(info), [_token(held) for held in _held_types(info, data)]
    info.pickle_token = token = (info.full_name, pack_type(info))
    return token, None


class _Needs:
    """The definitions without which a type is no valid schema."""

    def __init__(self, info: TypeInfo) -> None:
        catalog = info.schema._catalog
        self.names = list(reach([info.full_name], lambda name: requirements(name, definition_of(name, catalog))))
        self.has_any = _ANY in self.names
        self.token: Token | None = None  # One object, so that a pickle of many messages has it once.


def _needs(info: TypeInfo) -> _Needs:
    needs: _Needs = info.needs or _Needs(info)
    info.needs = needs
    return needs


def _token(info: TypeInfo) -> Token:
    needs = _needs(info)
    if needs.token is None:
        needs.token = (info.full_name, _pack(info.schema._catalog, needs.names))
    return needs.token


def _held_types(info: TypeInfo, data: bytes) -> list[TypeInfo]:
    """Return the types, other than bundled ones, that `Any` fields hold at any depth of an encoded message."""
    found: dict[str, Any] = {}
    pending = [info.value.decode(data, max_depth=MAX_DEPTH_CEILING)]  # A copy, so that the user's stays unread.
    while pending:
        message = pending.pop()
        if message.__fastproto__.full_name == _ANY:
            name = message.type_url.rpartition("/")[2]
            if name not in found:
                found[name] = info.find_type(name)
            if found[name] and _needs(found[name].__fastproto__).has_any:
                with contextlib.suppress(DecodeError):  # Then it cannot be printed either.
                    pending.append(found[name].decode(message.value))
            continue
        for _, value in set_fields(message):
            items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
            if items and isinstance(items[0], _codec.Message) and _needs(items[0].__fastproto__).has_any:
                pending += items
    return [cls.__fastproto__ for _, cls in sorted(found.items()) if cls and not cls.__fastproto__.schema._is_bundled]


def _pack(catalog: Catalog, names: Iterable[str], *files: Sequence[File]) -> bytes:
    found = ((name, catalog.get(name)) for name in sorted(names) if not bundled_google_type(name))
    records = {name: (type(definition).__name__, definition) for name, definition in found if definition}
    return zlib.compress(to_json([_FORMAT, records, *files]).encode("ascii"))


def to_json(records: object) -> str:
    return json.dumps(records, separators=(",", ":"), default=lambda data: data.decode("latin-1"))


def read_file(text: str) -> File:
    file: File = _typed(File, json.loads(text))
    return file


@functools.lru_cache(maxsize=32)
def unpack_schema(packed: bytes) -> Schema:
    """Cached, because a worker is sent the same definitions with every task."""
    from fastproto._schema.building.protos import check_options
    from fastproto._schema.model.checking import check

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
