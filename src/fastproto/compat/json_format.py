"""Google's `json_format`, with the same results, in native code. Any other name here is Google's own.

>>> from google.protobuf.type_pb2 import Field
>>> from fastproto.compat import json_format
>>> json_format.MessageToDict(Field(name="id", json_name="ID"))
{'name': 'id', 'jsonName': 'ID'}
>>> json_format.Parse('{"number": 7}', Field()).number
7
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from google.protobuf import json_format as _google

from fastproto._formats import _translate
from fastproto.compat import _host
from fastproto.compat._fallback import in_place_of

if TYPE_CHECKING:
    from google.protobuf.json_format import Error as Error
    from google.protobuf.json_format import ParseError as ParseError
    from google.protobuf.json_format import SerializeToJsonError as SerializeToJsonError
else:
    __all__ = [name for name in dir(_google) if not name.startswith("_")]


def __getattr__(name: str) -> Any:
    return getattr(_google, name)


def __dir__() -> list[str]:
    return dir(_google)


@in_place_of(_google.MessageToJson)
def MessageToJson(
    message: Any,
    *,
    preserving_proto_field_name: bool = False,
    use_integers_for_enums: bool = False,
    always_print_fields_with_no_presence: bool = False,
    descriptor_pool: Any = None,
    indent: int | None = 2,
    sort_keys: bool = False,
    ensure_ascii: bool = True,
) -> str:
    return _translate.google_to_json(
        _host,
        message,
        descriptor_pool,
        preserving_proto_field_name,
        use_integers_for_enums,
        always_print_fields_with_no_presence,
        indent,
        sort_keys,
        ensure_ascii,
    )


@in_place_of(_google.MessageToDict)
def MessageToDict(
    message: Any,
    *,
    preserving_proto_field_name: bool = False,
    use_integers_for_enums: bool = False,
    always_print_fields_with_no_presence: bool = False,
    descriptor_pool: Any = None,
) -> Any:
    return _translate.google_to_dict(
        _host,
        message,
        descriptor_pool,
        preserving_proto_field_name,
        use_integers_for_enums,
        always_print_fields_with_no_presence,
    )


@in_place_of(_google.Parse)
def Parse(
    text: str | bytes,
    message: Any,
    *,
    ignore_unknown_fields: bool = False,
    descriptor_pool: Any = None,
    max_recursion_depth: int = 100,
) -> Any:
    return _read(text, True, message, ignore_unknown_fields, descriptor_pool, max_recursion_depth)


@in_place_of(_google.ParseDict)
def ParseDict(
    js_dict: Any,
    message: Any,
    *,
    ignore_unknown_fields: bool = False,
    descriptor_pool: Any = None,
    max_recursion_depth: int = 100,
) -> Any:
    return _read(js_dict, False, message, ignore_unknown_fields, descriptor_pool, max_recursion_depth)


def _read(source: Any, is_text: bool, message: Any, ignore_unknown: bool, pool: Any, max_depth: int) -> Any:
    """Merge JSON into a message. That is a merge of bytes, but that a list, a map or a null replaces what was there."""
    data = b""
    if not message.ListFields():
        data = _translate.google_from_json(_host, message, pool, source, is_text, ignore_unknown, max_depth, None)
    if not data:  # Even in an empty message, to clear a field makes the message present in its parent.
        replaced: list[tuple[int, ...]] = []
        data = _translate.google_from_json(_host, message, pool, source, is_text, ignore_unknown, max_depth, replaced)
        _clear(message, replaced)
    if data:
        message.MergeFromString(data)
    return message


def _clear(message: Any, paths: list[tuple[int, ...]]) -> None:
    """Clear the fields that paths of field numbers lead to, where the children on the way are set."""
    children: dict[tuple[int, ...], Any] = {(): message}

    def child_at(path: tuple[int, ...]) -> Any:
        if path not in children:
            parent = child_at(path[:-1])
            children[path] = None
            for field, value in () if parent is None else parent.ListFields():
                children[(*path[:-1], field.number)] = value
        return children[path]

    for path in paths:
        if (holder := child_at(path[:-1])) is not None:
            descriptor = holder.DESCRIPTOR
            if path[-1] in descriptor.fields_by_number:
                holder.ClearField(descriptor.fields_by_number[path[-1]].name)
            else:
                holder.ClearExtension(descriptor.file.pool.FindExtensionByNumber(descriptor, path[-1]))
