"""The bundled schemas in each library, so that all of them work on the same message types."""

from __future__ import annotations

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from bench.harness import OURS, PROTOBUF_PY, UPB, require_upb
from fastproto._schema.building.files import descriptor_set_of as descriptor_set


@cache
def _upb_pool(descriptors: bytes) -> Any:
    require_upb()
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
        pool.Add(file)
    return pool


@cache
def _protobuf_py_registry(descriptors: bytes) -> Any:
    import protobuf_ext  # noqa: F401 - without its extension, the race would be against pure Python
    from protobuf.wkt import FileDescriptorSet

    return FileDescriptorSet.from_binary(descriptors).to_registry()


def classes(ours: type, *family: type) -> dict[str, Any]:
    """Return a bundled class and its counterparts, by library. Classes that name one `family` can hold each other."""
    name, descriptors = ours.__fastproto__.full_name, descriptor_set(*family or [ours])
    return {
        OURS: ours,
        UPB: message_factory.GetMessageClass(_upb_pool(descriptors).FindMessageTypeByName(name)),
        PROTOBUF_PY: _protobuf_py_registry(descriptors).message(name).type,
    }


DECODE = {OURS: "decode", UPB: "FromString", PROTOBUF_PY: "from_binary"}
ENCODE = {OURS: "encode", UPB: "SerializeToString", PROTOBUF_PY: "to_binary"}


def encode(library: str, message: Any) -> bytes:
    return getattr(message, ENCODE[library])()
