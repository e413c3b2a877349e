"""For programs that keep Google's classes: faster `json_format` and `text_format`, and conversions both ways.

Only this package imports `protobuf`.
"""

from __future__ import annotations

import importlib
from typing import Any, TypeVar, overload
from weakref import WeakKeyDictionary

try:
    from google.protobuf import descriptor_pool, message_factory
    from google.protobuf.message import Message as _GoogleMessage
except ImportError as error:
    raise ImportError(
        "fastproto.compat needs Google's protobuf: run `pip install 'fastproto-codec[compat]'`"
    ) from error

from fastproto import _codec
from fastproto._schema.building.schema import bundled
from fastproto._schema.loading import load_files
from fastproto._schema.loading.sources import google_files
from fastproto._schema.registry import components

__all__ = ["from_google", "google_class", "to_google"]

_M = TypeVar("_M", bound=_codec.Message)
_G = TypeVar("_G", bound=_GoogleMessage)

_ours: WeakKeyDictionary[type, type[_codec.Message]] = WeakKeyDictionary()  # By Google's class.
_private: WeakKeyDictionary[type, Any] = WeakKeyDictionary()  # Google's class, by ours.
_private_pools: WeakKeyDictionary[object, Any] = WeakKeyDictionary()  # By schema.


def _our_info(cls: object, fault: str) -> Any:
    if not (isinstance(cls, type) and issubclass(cls, _codec.Message) and hasattr(cls, "__fastproto__")):
        raise TypeError(f"{fault}, not {cls!r}")
    return cls.__fastproto__


def _google_descriptor(cls: Any, fault: str) -> Any:
    if not (isinstance(cls, type) and issubclass(cls, _GoogleMessage) and cls.DESCRIPTOR):
        raise TypeError(f"{fault}, not {cls!r}")
    return cls.DESCRIPTOR


def _require_same_name(of_message: str, of_class: str) -> None:
    if of_message != of_class:
        raise TypeError(f"the message is a {of_message}, but cls is {of_class}")


@overload
def from_google(message: _GoogleMessage, cls: None = None) -> Any: ...
@overload
def from_google(message: _GoogleMessage, cls: type[_M]) -> _M: ...
def from_google(message: _GoogleMessage, cls: type[_codec.Message] | None = None) -> Any:
    """Return our copy of one of Google's messages.

    `cls` needs only the same full name. Without it, the class is the one that `load` gives for the message's file.

    >>> from google.protobuf.duration_pb2 import Duration
    >>> from_google(Duration(seconds=5)).to_json()
    '"5s"'
    """
    descriptor = _google_descriptor(type(message), "from_google() needs one of Google's messages")
    if cls is not None:
        _require_same_name(descriptor.full_name, _our_info(cls, "cls must be a fastproto message class").full_name)
    elif (cls := _ours.get(type(message))) is None:
        cls = _ours[type(message)] = load_files(tuple(google_files(descriptor.file)))._take(descriptor.full_name)
    return cls.decode(message.SerializePartialToString(), max_depth=_codec.MAX_DEPTH_CEILING)


@overload
def to_google(message: _codec.Message, cls: None = None) -> Any: ...
@overload
def to_google(message: _codec.Message, cls: type[_G]) -> _G: ...
def to_google(message: _codec.Message, cls: Any = None) -> Any:
    """Return Google's copy of one of our messages.

    `cls` needs only the same full name. Without it, the class is that of Google's default pool, where importing a
    `_pb2` module puts it; if there is none, this raises `ValueError`.

    >>> from fastproto.schemas.google.protobuf import Duration
    >>> to_google(Duration(seconds=5)).ToJsonString()
    '5s'
    """
    name = _our_info(type(message), "to_google() needs a fastproto message").full_name
    if cls is None:
        cls = _default_class(name)
    else:
        _require_same_name(name, _google_descriptor(cls, "cls must be one of Google's message classes").full_name)
    return cls.FromString(_codec.encode_partial(message))


def _default_class(name: str) -> Any:
    find = descriptor_pool.Default().FindMessageTypeByName
    try:
        return message_factory.GetMessageClass(find(name))
    except KeyError:
        pass
    # Google ships the modules of its own types, so the user need not have imported them.
    for file in bundled()._catalog.files() if name.startswith("google.protobuf.") else ():
        if name.removeprefix(file.package + ".").partition(".")[0] in file.declared:
            importlib.import_module(file.name.removesuffix(".proto").replace("/", ".") + "_pb2")
    try:
        return message_factory.GetMessageClass(find(name))
    except KeyError:
        advice = "import its _pb2 module, or pass cls=, such as google_class(type(message))"
        raise ValueError(f"Google's default pool has no {name}: {advice}") from None


def google_class(M: type[_codec.Message]) -> Any:
    """Build Google's class for one of ours, in a private pool that the classes of one schema share.

    >>> from fastproto.schemas.tensorflow import NodeDef
    >>> to_google(NodeDef(op="AddV2"), google_class(NodeDef)).op
    'AddV2'
    """
    info = _our_info(M, "google_class() needs a fastproto message class")
    if info.value not in _private:
        from fastproto._schema.building.files import file_protos

        schema = info.filed_schema
        files = file_protos(schema._catalog, [info.full_name])
        with components.lock:  # Google's pools cannot be added to by two threads at once.
            pool = _private_pools.setdefault(schema, descriptor_pool.DescriptorPool())
            for file in files:
                try:
                    pool.FindFileByName(file.name)
                except KeyError:
                    pool.AddSerializedFile(file.encode())
            _private[info.value] = message_factory.GetMessageClass(pool.FindMessageTypeByName(info.full_name))
    return _private[info.value]
