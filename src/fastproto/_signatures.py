"""What a wrong file looks like. Readers ask only after they have failed, so a guess never refuses good input."""

from __future__ import annotations

import functools
import re

_SAMPLE = 512  # bytes
_TEXT_FORMATS = ("json", "text", "yaml", "proto")
_UNPACK = "; decompress it first"

# Each row has the format that it stands for, if that is one of ours; a pattern for the start; and what to say.
# The first row that matches wins.
_BINARY = (
    ("", rb"\x1f\x8b", "gzip data" + _UNPACK),
    ("", rb"x[\x9c\xda]", "zlib data" + _UNPACK),
    ("", rb"BZh[1-9]", "bzip2 data" + _UNPACK),
    ("", rb"\xfd7zXZ", "xz data" + _UNPACK),
    ("", rb"\x28\xb5\x2f\xfd", "Zstandard data" + _UNPACK),
    ("", rb"\x04\x22\x4d\x18", "LZ4 data" + _UNPACK),
    ("", rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0", "snappy data" + _UNPACK),
    ("", rb"PK\x03\x04", "a zip archive; unpack it first"),
    ("", rb"7z\xbc\xaf", "a 7z archive; unpack it first"),
    ("", rb".{257}ustar[ \0]", "a tar archive; unpack it first"),
    ("parquet", rb"PAR1", "a Parquet file"),
    ("", rb"ARROW1", "an Arrow file"),
    ("", rb"Obj\x01", "an Avro file"),
    ("", rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli or ArrayRecord file"),
    ("", rb"SQLite format 3", "an SQLite database"),
    ("", rb"\x89HDF", "an HDF5 file"),
    ("", rb"\x93NUMPY", "a NumPy file"),
    ("", rb"\x80[\x04\x05]\x95", "a pickle"),
    ("", rb".{4}TFL3", "a TensorFlow Lite model, which is a FlatBuffer"),
    ("", rb"\x89PNG|\xff\xd8\xff[\xdb\xe0-\xef]", "an image"),
    ("", rb"%PDF-", "a PDF file"),
    ("", rb"\xff\xfe\0\0|\0\0\xfe\xff|(?:[\t-~]\0\0\0){4}|(?:\0\0\0[\t-~]){4}", "text in UTF-32, not UTF-8"),
    ("", rb"\xff\xfe.\0|\xfe\xff\0|(?:[\t-~]\0){6}|(?:\0[\t-~]){6}", "text in UTF-16, not UTF-8"),
    (
        "",
        rb"\xc3\xaf\xc2\xbb\xc2\xbf|\xc3\xbf\xc3\xbe|\xc3\xbe\xc3\xbf",
        "a file with a byte order mark that was read in the wrong encoding; pass its bytes instead",
    ),
    # A length of 64 bits below 16 MiB, then a checksum.
    ("tfrecord", rb".{3}\0{5}(?:[^\0].|.[^\0]{3}).{6}", "a TFRecord file; read it with fastproto.records"),
)
# These are tried only on text: a message, too, may start with a line feed and "<" or "{".
_TEXT = (
    ("", rb"version https?://(?:git-lfs|hawser)", "a Git LFS pointer; `git lfs pull` fetches the file itself"),
    ("", rb"(?:/|(?:\.\./)*\.git/)annex/objects/", "a git-annex pointer; `git annex get` fetches the file itself"),
    (
        "",
        rb"\s*<(?i:!doctype\s+html|html|head|body|!--)",
        "HTML; if a download looks like an HTML page, the page was saved and not the file",
    ),
    ("", rb"\s*<[?!A-Za-z][^>]*>", "XML or HTML"),
    ("", rb"{\\rtf", "rich text (RTF); save it as plain text"),
    ("", rb"\s*(?:```|~~~)", "Markdown; remove the code fence"),
    ("", rb"\s*goo\.gle/\w", "C++ debug output, which may be redacted; print it with TextFormat, or remove the marker"),
    (
        "proto",
        rb"\s*(?://[^\n]*\n\s*|/\*(?:[^*]|\*(?!/))*\*/\s*)*"
        rb"(?:(?:syntax|edition)\s*=|package [\w.]+;|import \"|message \w+\s*{)",
        "the text of a .proto file; pass fastproto.load a path that ends in .proto",
    ),
    (
        "",
        rb"[^\0-\x1f{\"#]+\.(?i:json|ya?ml|pbtxt|txtpb|textproto|prototxt|txt|config|pb|binpb)\Z",
        "a file's name; pass its content",
    ),
    ("", rb"b['\"]", "the repr of a bytes object; pass the bytes themselves"),
    ("json", rb"\s*(?:\[\s*)?{\s*[\"}]", "JSON text; read it with from_json"),
    ("yaml", rb"(?:#[^\n]*\n\s*)*(?:---\s|%YAML)", "YAML text; read it with fastproto.config"),
    ("text", rb"\s*(?:#[^\r\n]*[\r\n]\s*)*[A-Za-z_]\w*\s*[:{<]", "the text format; read it with from_text"),
    ("text", rb"(?:#[^\r\n]*[\r\n]\s*){3,}(?:#[^\r\n]*)?\Z", "the text format; read it with from_text"),  # A licence.
    ("", rb"(?:[0-9a-fA-F]{2} ?){6,}\s*\Z", "hexadecimal text; decode it with bytes.fromhex first"),
    ("", rb"(?=.*[A-Z])[A-Za-z0-9+/]{8}[A-Za-z0-9+/\r\n]*=?=?\s*\Z", "base64 text; decode that first"),
)
# Compression with no magic number. TensorFlow's and Hadoop's snappy is such.
_SUFFIXES = {".snappy": "snappy", ".sz": "snappy", ".br": "Brotli", ".lzma": "LZMA", ".lzo": "LZO", ".lz4": "LZ4"}

_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")


def looks_like(data: bytes, expected: str, name: str = "") -> str | None:
    """Say what input that could not be read seems to be, and what to do about it, to follow "it looks like".

    Args:
        data: The input, or its first 512 bytes or more.
        expected: What it was read as: "binary", "json", "text", "yaml", "tfrecord", "delimited", "parquet",
            "proto", or another word for another binary format.
        name: The name of its file.

    >>> looks_like(b"BZh91AY&SY", "tfrecord")
    'bzip2 data; decompress it first'
    """
    head = data[:_SAMPLE].removeprefix(b"\xef\xbb\xbf")
    is_text = not _CONTROL.search(head)
    for rows in (_BINARY, _TEXT) if is_text else (_BINARY,):
        if match := _pattern(rows).match(head):
            format, _, what = rows[(match.lastindex or 0) - 1]
            # YAML holds JSON, and its lines start as those of the text format do.
            return None if format == expected or (expected == "yaml" and format in _TEXT_FORMATS[:2]) else what
    if compression := _SUFFIXES.get(name[name.rfind(".") :].lower()):
        return f"{compression} data{_UNPACK}"
    if expected in _TEXT_FORMATS:
        return None if is_text else "binary data; if it is an encoded message, read it with decode"
    if is_text:
        # A line feed is also the tag of a string in field 1, and a cut one is all text.
        is_prose = len(head) >= 8 and head[0] != 0x0A and "\ufffd" not in head.decode(errors="replace")[:-1]
        return "text" if is_prose else None
    if len(head) >= 8 and not any(head):
        return "a run of zeros, as a crash or an unfinished download leaves"
    return _framed(data) if expected == "binary" else None


def _framed(data: bytes) -> str | None:
    """Name a prefix that holds a 32-bit number. No message starts with a byte below 8."""
    if len(data) < 6 or data[0]:
        return None
    number = int.from_bytes(data[1:5], "big")
    if number == len(data) - 5 and data[5] >= 8:
        return "a message in a gRPC frame; skip its first 5 bytes"
    if number >> 8 == len(data) - 4:
        return "data after its length in 4 bytes, as in a frame of Hadoop or of a socket"
    if number == 0 or data[5] % 2:  # The count of the indexes is a zigzag number, and not negative.
        return None
    return (
        f"a message after the Confluent Schema Registry's prefix (schema id {number});"
        f' skip its first {6 + data[5] // 2} bytes, as fastproto.arrow does with framing="confluent"'
    )


@functools.cache
def _pattern(rows: tuple[tuple[str, bytes, str], ...]) -> re.Pattern[bytes]:
    """One pattern with a group for each row, so that a batch with many bad payloads pays little for each."""
    return re.compile(b"|".join(b"(%b)" % pattern for _, pattern, _ in rows), re.DOTALL)
