"""Answer the official conformance runner, through fastproto's public API alone.

usage: conformance_testee.py DESCRIPTOR_SET

Requests and responses pass through standard input and output, each behind a four-byte
little-endian length. scripts/conformance.sh starts the runner, which starts this.
"""

from __future__ import annotations

import sys
import traceback
from typing import Any

import fastproto


def parse(cls: Any, request: Any) -> Any:
    payload = request.which_oneof("payload")
    if payload == "protobuf_payload":
        return cls.decode(request.protobuf_payload)
    if payload == "json_payload":
        lenient = request.test_category.name == "JSON_IGNORE_UNKNOWN_PARSING_TEST"
        return cls.from_json(request.json_payload, ignore_unknown=lenient)
    if payload == "text_payload":
        return cls.from_text(request.text_payload)
    raise NotImplementedError(payload)


def serialize(message: Any, request: Any) -> dict[str, Any]:
    output = request.requested_output_format.name
    if output == "PROTOBUF":
        return {"protobuf_payload": message.encode()}
    if output == "JSON":
        return {"json_payload": message.to_json()}
    if output == "TEXT_FORMAT":
        return {"text_payload": message.to_text(unknown_fields=request.print_unknown_fields)}
    raise NotImplementedError(output)


def answer(schema: fastproto.Schema, request: Any) -> dict[str, Any]:
    """Return the fields of the response. An error counts as a refusal only if the right call raises it."""
    if request.message_type == "conformance.FailureSet":
        return {"protobuf_payload": b""}
    try:
        message = parse(schema[request.message_type], request)
    except fastproto.DecodeError as error:
        return {"parse_error": str(error)}
    try:
        return serialize(message, request)
    except fastproto.EncodeError as error:
        return {"serialize_error": str(error)}


def main() -> None:
    schema = fastproto.load(sys.argv[1])
    request_type, response_type = schema["conformance.ConformanceRequest"], schema["conformance.ConformanceResponse"]
    while header := sys.stdin.buffer.read(4):
        request = request_type.decode(sys.stdin.buffer.read(int.from_bytes(header, "little")))
        try:
            fields = answer(schema, request)
        except Exception:
            fields = {"runtime_error": traceback.format_exc()}
        response = response_type(**fields).encode()
        sys.stdout.buffer.write(len(response).to_bytes(4, "little") + response)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
