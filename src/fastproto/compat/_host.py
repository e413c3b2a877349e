"""What the native formats ask of Google's runtime while they work on its messages.

A `pool` is the caller's `descriptor_pool`: where the type in an `Any` is looked up, or `None` for the default pool.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from fastproto._errors import Error
from fastproto.compat._classes import class_of, schema_of

__all__ = ["class_of", "find_extension", "find_type", "has_unknown_fields", "reencode"]


def _google_class(name: str, pool: Any) -> Any:
    return GetMessageClass((descriptor_pool.Default() if pool is None else pool).FindMessageTypeByName(name))


def find_type(name: str, pool: Any) -> Any:
    """Return our class for the type in an `Any`, or `None`."""
    try:
        return class_of(_google_class(name, pool))
    except KeyError:
        return None


def find_extension(cls: Any, key: str | int, message: Any, pool: Any, is_in_any: bool) -> Any:
    """Return an extension of `cls`, which `message` holds, or `None`. Google asks the pool that `cls` came from."""
    home = _google_class(cls.__fastproto__.full_name, pool) if is_in_any else message
    home = home.DESCRIPTOR.file.pool
    found = cls.__fastproto__.find_extension(key, schema_of(home))
    if found is None and isinstance(key, str):
        try:
            home.FindExtensionByName(key)
        except KeyError:
            return None
        raise Error(f"{key} extends another message")
    return found


def reencode(name: str, pool: Any, payload: bytes, partial: bool) -> bytes:
    """Pass the payload of an `Any` through Google's class."""
    message = _google_class(name, pool).FromString(payload)
    encoded: bytes = message.SerializePartialToString() if partial else message.SerializeToString()
    return encoded


def has_unknown_fields(message: Any, size: int) -> bool:
    """Tell whether a message whose encoding has that size holds an unknown field at any depth."""
    copy = type(message)()
    copy.CopyFrom(message)
    copy.DiscardUnknownFields()
    return len(copy.SerializePartialToString()) != size
