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

from fastproto.compat._fallback import NATIVE, in_place_of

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


MessageToJson = in_place_of(_google.MessageToJson, NATIVE.to_json)
MessageToDict = in_place_of(_google.MessageToDict, NATIVE.to_dict)
Parse = in_place_of(_google.Parse, NATIVE.parse_json)
ParseDict = in_place_of(_google.ParseDict, NATIVE.parse_dict)
