import base64
import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile
import zlib

import numpy as np
import pytest

from fastproto._signatures import looks_like
from tests.records.reference import frame

NODE = b"\x0a\x03add\x12\x05AddV2\x1a\x01x"


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.pb", NODE)


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.pb"))


WRONG_FOR_ALL = {
    "gzip": gzip.compress(NODE),
    "zlib": zlib.compress(NODE),
    "bzip2": bz2.compress(NODE),
    "xz": lzma.compress(NODE),
    "zip": written(write_zip),
    "tar": written(write_tar),
    "NumPy": written(lambda file: np.save(file, [1])),
    "pickle": pickle.dumps(NODE, 4),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "HTML": b"\xef\xbb\xbf\n<!DOCTYPE html><html>",
    "XML": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code>',
    "UTF-16": 'syntax = "proto3";'.encode("utf-16"),
    "UTF-32": 'syntax = "proto3";'.encode("utf-32-be"),
    "base64": base64.b64encode(NODE),
    "hexadecimal": NODE.hex().encode(),
}
FORMATS = {
    "json": (b'{"name": "a"}', "JSON"),
    "text": (b'# A node.\nname: "a"', "text format"),
    "tfrecord": (frame([NODE]), "TFRecord"),
    "proto": (b'// A licence.\n/* More. */\nsyntax = "proto3";', ".proto"),
}


@pytest.mark.parametrize("what", WRONG_FOR_ALL)
def test_a_foreign_file_is_named_whatever_was_expected(what):
    for expected in "binary", "yaml", "delimited", *FORMATS:
        assert what in looks_like(WRONG_FOR_ALL[what], expected)


@pytest.mark.parametrize("format", FORMATS)
def test_one_of_our_formats_is_named_unless_it_was_expected(format):
    data, what = FORMATS[format]
    assert looks_like(data, format) is None
    assert all(what in looks_like(data, expected) for expected in {"binary", *FORMATS} - {format})


def test_text_is_known_under_a_long_licence():
    assert "text format" in looks_like(b"# All rights reserved.\n" * 40 + b'name: "a"', "binary")


def test_a_prefix_is_named():
    assert "Confluent Schema Registry's prefix (schema id 7); skip its first 6" in looks_like(
        b"\0\0\0\0\x07\0\x0a\x04name", "binary"
    )
    assert "(schema id 100001); skip its first 8" in looks_like(b"\0\0\x01\x86\xa1\x04\x02\x00" + NODE, "binary")
    assert "length in 4 bytes" in looks_like(len(NODE).to_bytes(4, "big") + NODE, "binary")
    assert "gRPC" in looks_like(b"\0" + len(NODE).to_bytes(4, "big") + NODE, "binary")


def test_compression_with_no_magic_number_is_named_by_the_suffix():
    assert "snappy" in looks_like(b"\0\0\0\x21\x1f\x78" + frame([NODE]), "tfrecord", "a.tfrecord.snappy")


@pytest.mark.parametrize("data", [NODE, b"\x0a<" + b"a" * 60, b'\x0a{"' + b"a" * 122 + b"\x10\x01"], ids=range(3))
def test_a_cut_message_is_not_taken_for_something_else(data):
    assert looks_like(data[:-1], "binary") is None
