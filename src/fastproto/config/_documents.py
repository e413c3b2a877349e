"""One message to and from the bytes of a file, in each format."""

from __future__ import annotations

import io
from typing import Any

from fastproto import _encoding
from fastproto._codec import Message
from fastproto._errors import DecodeError
from fastproto._formats import text_to_merge
from fastproto.config._fields import Scope
from fastproto.config._layers import Layer, TextLayer

TEXT_FORMATS = ("text", "json", "yaml", "jsonl")
RECORD_FORMATS = ("tfrecord", "delimited")
BINARY_FORMATS = ("binary", *RECORD_FORMATS)
FORMATS = (*TEXT_FORMATS, *BINARY_FORMATS)


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(map(repr, FORMATS))}, got {format!r}")


def parse(data: bytes, format: str, scope: Scope) -> Any:
    if format == "yaml":
        return _parse_yaml(data, scope)[0]
    if format in RECORD_FORMATS:
        data = _only_record(data, format)
    elif format != "binary":
        return scope.parse(scope.top, data, is_json=format != "text")
    return scope.top.decode(data, max_depth=scope.max_depth)


def lay_over(target: Any, data: bytes, format: str, appends: bool, scope: Scope) -> Any:
    """Lay a file's content over `target`, and return that. None stands for a new message."""
    if appends and format == "text":  # Google's `Merge` is a merge on the wire, with the zeros written out.
        wire = text_to_merge(scope.top, data, scope.ignore_unknown, scope.schema, scope.max_depth)
        if target is None:
            return scope.top.decode(wire, max_depth=scope.max_depth)
        target.merge(wire, max_depth=scope.max_depth)
    elif target is None:  # Over nothing, a layer's zeros make no difference.
        return parse(data, format, scope)
    else:
        _layer(data, format, scope).lay_over(target, appends)
    return target


def _layer(data: bytes, format: str, scope: Scope) -> Layer:
    if format == "yaml":
        message, json = _parse_yaml(data, scope)
        return TextLayer(message, scope, json, is_json=True)
    message = parse(data, format, scope)
    if format in BINARY_FORMATS:
        return Layer(message, scope)
    return TextLayer(message, scope, _encoding.to_utf8(data), is_json=format != "text")


def _parse_yaml(data: bytes, scope: Scope) -> tuple[Message, bytes]:
    from fastproto._signatures import looks_like
    from fastproto.config._yaml import read

    try:
        return read.parse(_encoding.decode(data), scope)
    except DecodeError as error:
        if what := looks_like(data, "yaml"):
            error.reason += f" (the input looks like {what})"
        raise


def _only_record(data: bytes, format: Any) -> bytes:
    from fastproto import records

    payloads = list(records.read(io.BytesIO(data), format=format, compression="none"))
    if len(payloads) != 1:
        raise DecodeError(f"a config is one message, and this file has {len(payloads):,}")
    return payloads[0]


def render(
    message: Message, format: Any, scope: Scope, *, short_lists: bool = False, indent: int | None = 2, **json: bool
) -> bytes:
    """`short_lists` is for the text format; `indent` and the other options of `to_json` are for JSON."""
    if format == "binary":
        return message.encode(deterministic=True)
    if format in RECORD_FORMATS:
        from fastproto import records

        records.write(out := io.BytesIO(), [message.encode(deterministic=True)], format=format)
        return out.getvalue()
    if format == "yaml":
        from fastproto.config._yaml import write

        return write.render(message, scope).encode()
    if format == "text":
        return message.to_text(short_lists=short_lists, schema=scope.schema).encode()
    return f"{message.to_json(indent=indent if format == 'json' else None, schema=scope.schema, **json)}\n".encode()


def has_unknown_fields(message: Message, scope: Scope) -> bool:
    """Tell whether a format with no place for them would lose some. Printing twice is quicker than a walk in Python."""
    with_them = message.to_text(one_line=True, unknown_fields=True, schema=scope.schema)
    return len(with_them) != len(message.to_text(one_line=True, schema=scope.schema))
