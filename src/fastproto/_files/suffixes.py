"""What a file's name says of its format and its compression."""

from __future__ import annotations

import os
import re

_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zlib": "zlib", ".zz": "zlib"}
_OTHER_COMPRESSIONS = (".bz2", ".xz", ".zst", ".lz4", ".zip", ".snappy")
_FORMATS = {
    suffix: format
    for format, suffixes in {
        "binary": "binpb pb bin onnx",
        "json": "json",
        "jsonl": "jsonl ndjson",
        "text": "txtpb pbtxt textproto textpb prototxt txt",
        "yaml": "yaml yml",
        "parquet": "parquet",
        "tfrecord": "tfrecord tfrecords tfrec",
        "delimited": "delimited",
    }.items()
    for suffix in suffixes.split()
}
_NEXT_LINK = re.compile(r"::(?![0-9A-Fa-f:]*])")  # Not inside an IPv6 address.
_SHARD = re.compile(r"-\d+(-of-\d+)?$")


def format_by_name(name: str) -> str | None:
    """Name the format of `data.jsonl.gz`, `train.tfrecord-00001-of-00010` or `events.out.tfevents.1.host`."""
    if (format := _FORMATS.get(name[name.rfind(".") + 1 :])) and "." in name and "://" not in name:
        return format  # The usual case. The rest would take a tenth of the time to load a small config.
    parts = _suffixes(name)
    format = _FORMATS.get(_SHARD.sub("", parts[-1])) if parts else None
    return format or ("tfrecord" if "tfevents" in parts else None)


def format_to_write(name: str) -> str | None:
    """Like `format_by_name`, but `.config` and `.cfg` are text. In a file that is read, they may be anything."""
    return format_by_name(name) or ("text" if _suffixes(name)[-1:] in (["config"], ["cfg"]) else None)


def _path(name: str) -> str:
    """Leave out a web address's query, and the archive or store that follows a file in a chain of URLs."""
    link = next((link for link in _NEXT_LINK.split(name) if "://" in link), name)
    return link.partition("?")[0] if link.startswith(("http://", "https://")) else link


def _suffixes(name: str) -> list[str]:
    parts = os.path.basename(_path(name)).lower().split(".")[1:]
    return parts[:-1] if parts and f".{parts[-1]}" in _COMPRESSIONS else parts


def compression_by_name(name: str) -> str:
    """Name the compression for a file to be written."""
    suffix = os.path.splitext(_path(name))[1].lower()
    if suffix in _OTHER_COMPRESSIONS:
        raise ValueError(f"{name}: {suffix} compression is not supported; use .gz or .zlib")
    return _COMPRESSIONS.get(suffix, "none")
