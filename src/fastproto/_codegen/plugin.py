"""protoc-gen-fastproto: the generator as a plugin of protoc or buf."""

from __future__ import annotations

import sys

from fastproto._codegen import render
from fastproto._codegen.layout import plan
from fastproto._errors import DecodeError
from fastproto._schema.loading import read_checked
from fastproto._schema.model.files import EDITION_PROTO2, EDITION_UNSTABLE
from fastproto.schemas.google.protobuf.compiler import CodeGeneratorRequest, CodeGeneratorResponse

_USAGE = "protoc-gen-fastproto is run by protoc: protoc --fastproto_out=FOLDER [--fastproto_opt=grpc] FILE.proto"


def respond(request: CodeGeneratorRequest) -> CodeGeneratorResponse:
    feature = CodeGeneratorResponse.Feature
    response = CodeGeneratorResponse(
        supported_features=feature.FEATURE_PROTO3_OPTIONAL | feature.FEATURE_SUPPORTS_EDITIONS,
        minimum_edition=EDITION_PROTO2,
        maximum_edition=EDITION_UNSTABLE,
    )
    try:
        options = {option.strip() for option in request.parameter.split(",")} - {""}
        if unknown := options - {"grpc"}:
            raise ValueError(f"the plugin takes no options but 'grpc', and was given {min(unknown)!r}")
        catalog = read_checked([file.encode() for file in request.proto_file])
        imported = {file.name for file in request.proto_file}.difference(request.file_to_generate)
        texts = render(plan(catalog, imported, grpc="grpc" in options))
        response.file = [{"name": name, "content": text} for name, text in texts.items()]
    except ValueError as error:
        response.error = str(error)
    return response


def main() -> int:
    if sys.argv[1:] or sys.stdin.isatty():
        print(_USAGE, file=sys.stderr)
        return 0 if sys.argv[1:] in (["-h"], ["--help"]) else 2
    try:
        request = CodeGeneratorRequest.decode(sys.stdin.buffer.read())
    except DecodeError as error:
        print(f"{error}\n{_USAGE}", file=sys.stderr)
        return 1
    sys.stdout.buffer.write(respond(request).encode())
    return 0
