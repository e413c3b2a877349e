"""What the native formats ask of Google's runtime while they work on its messages.

A `pool` is the caller's `descriptor_pool`, or else the default one: where the type in an `Any` is looked up.
"""

from __future__ import annotations

from typing import Any

import google.protobuf
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from fastproto._errors import Error
from fastproto.compat._classes import class_of, counterpart_of, counterparts, extension_of

__all__ = ["UnknownFieldSet", "counterpart_of", "counterparts"]  # The native formats use these too.

DEFAULT_POOL = descriptor_pool.Default()
_MAJOR, _MINOR = map(int, google.protobuf.__version__.split(".")[:2])
RELEASE = 100 * _MAJOR + _MINOR


def _google_class(name: str, pool: Any) -> Any:
    return GetMessageClass(pool.FindMessageTypeByName(name))


def find_type(name: str, pool: Any) -> Any:
    """Return our class for the type in an `Any`, or `None`."""
    try:
        return class_of(_google_class(name, pool))
    except KeyError:
        return None


def find_extension(cls: Any, key: str | int, message: Any, pool: Any, is_in_any: bool) -> Any:
    """Return an extension of `cls`, which `message` holds, or `None`. Google asks the pool that `cls` came from."""
    name = cls.__fastproto__.full_name
    root = _google_class(name, pool) if is_in_any else type(message)
    home = root.DESCRIPTOR.file.pool
    try:
        if isinstance(key, str):
            found = home.FindExtensionByName(key)
        else:
            found = home.FindExtensionByNumber(home.FindMessageTypeByName(name), key)
    except KeyError:
        return None
    if found.containing_type.full_name != name:
        raise Error(f"{key} extends another message")
    return extension_of(found.full_name, root)


def has_repeated_extension(name: str, message: Any) -> bool:
    """Tell whether the pool of `message` has one for the type with that name."""
    pool = message.DESCRIPTOR.file.pool
    return not all(each.has_presence for each in pool.FindAllExtensions(pool.FindMessageTypeByName(name)))


def reencode(name: str, pool: Any, payload: bytes, partial: bool) -> bytes:
    """Pass the payload of an `Any` through Google's class."""
    message = _google_class(name, pool).FromString(payload)
    encoded: bytes = message.SerializePartialToString() if partial else message.SerializeToString()
    if partial and len(encoded) != len(payload):
        raise Error("the payload may have an empty repeated extension, which Google prints")
    return encoded


def has_any_of(message: Any, paths: list[tuple[int]]) -> bool:
    """Tell whether one of the message's own fields with those numbers is set, or another member of its oneof."""
    groups = (field.containing_oneof.fields if field.containing_oneof else [field] for field, _ in message.ListFields())
    return not {(field.number,) for group in groups for field in group}.isdisjoint(paths)


def clear_fields(message: Any, paths: list[tuple[int, ...]]) -> None:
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
