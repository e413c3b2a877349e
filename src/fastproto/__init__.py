"""Fast Protocol Buffers for Python pipelines.

>>> from fastproto.schemas.tensorflow.tpu import AdadeltaParameters
>>> AdadeltaParameters.decode(AdadeltaParameters(rho=0.5).encode()).rho
0.5
"""

from fastproto._codec import Array, Message
from fastproto._errors import DecodeError, EncodeError, Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastproto._schema.building.extension import Extension
    from fastproto._schema.building.schema import Schema
    from fastproto._schema.loading import load
    from fastproto._schema.reflection import (
        WireType,
        descriptor,
        fields,
        full_name,
        pack_any,
        unknown_fields,
        unpack_any,
    )
else:

    def __getattr__(name: str) -> object:
        # The schema layer loads on first use, which keeps importing one generated class quick.
        if name not in __all__:
            raise AttributeError(f"module 'fastproto' has no attribute {name!r}")
        home = {"Extension": "building.extension", "Schema": "building.schema", "load": "loading"}.get(
            name, "reflection"
        )
        value = globals()[name] = getattr(__import__(f"fastproto._schema.{home}", fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


del TYPE_CHECKING

__all__ = [
    "Array",
    "DecodeError",
    "EncodeError",
    "Error",
    "Extension",
    "Message",
    "Schema",
    "WireType",
    "descriptor",
    "fields",
    "full_name",
    "load",
    "pack_any",
    "unknown_fields",
    "unpack_any",
]
