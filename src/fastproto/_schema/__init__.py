"""From descriptors to classes.

    descriptor set --reading, checking--> definitions --building--> classes
    generated module, pickle ---stable------^    `--describing--> descriptors

Every bundled class imports this package, so its names load on first use. The modules that build
a class import nothing slow: no typing, re, dataclasses, pathlib or weakref.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastproto._schema.catalogs import bundled
    from fastproto._schema.infos import Extension
    from fastproto._schema.loading import load
    from fastproto._schema.pickling import reduce_message
    from fastproto._schema.reflection import WireType, descriptor, fields, pack_any, unknown_fields, unpack_any
    from fastproto._schema.schema import Schema

__all__ = [
    "Extension",
    "Schema",
    "WireType",
    "bundled",
    "descriptor",
    "fields",
    "load",
    "pack_any",
    "reduce_message",
    "unknown_fields",
    "unpack_any",
]

_HOMES = {
    "Extension": "infos",
    "Schema": "schema",
    "WireType": "reflection",
    "bundled": "catalogs",
    "descriptor": "reflection",
    "fields": "reflection",
    "load": "loading",
    "pack_any": "reflection",
    "reduce_message": "pickling",
    "unknown_fields": "reflection",
    "unpack_any": "reflection",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
        return value
