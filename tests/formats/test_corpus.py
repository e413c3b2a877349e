"""The corpus's text and JSON files equal their binary twins, and Google reads what we print."""

from functools import cache

import pytest
from google.protobuf import json_format, text_format

from fastproto.schemas import tensorflow, xla
from fastproto.schemas.tensorflow import tpu
from tests import support
from tests.support.schemas import Pair

ROWS = {row["file"]: row for row in support.manifest()}
TWINS = [name for name, row in ROWS.items() if row["format"] in ("text", "json")]
PRINTED = [name for name, row in ROWS.items() if row["format"] == "binary" and not name.startswith("tensors/")]
LARGE = 100_000  # bytes; Google's parsers take seconds beyond this, so only ours read those back
PACKAGES = {"tensorflow": tensorflow, "tensorflow.tpu": tpu, "xla": xla}


@cache
def pair(schema):
    return Pair(support.shared_path("schemas", schema).read_bytes())


def class_of(row):
    """The bundled class, where there is one."""
    package, _, name = row["message_type"].rpartition(".")
    return getattr(PACKAGES[package], name) if package in PACKAGES else pair(row["schema"]).schema[row["message_type"]]


def content(name):
    return support.shared_path("corpus", name).read_bytes()


@pytest.mark.parametrize("name", TWINS)
def test_equals_its_binary_twin(name):
    cls = class_of(ROWS[name])
    read = cls.from_json if ROWS[name]["format"] == "json" else cls.from_text
    assert read(content(name)) == cls.decode(content(name.rpartition(".")[0] + ".binpb"))


def test_the_old_tpu_config_reads_whole():
    config = tpu.TPUEmbeddingConfiguration.from_text(content("tpu_embedding_tf2.3.pbtxt"))
    assert config.to_text() == content("tpu_embedding_tf2.3.pbtxt").decode()
    assert config.output_layout is not None


@pytest.mark.parametrize("name", PRINTED)
def test_what_we_print_reads_back(name):
    row, data = ROWS[name], content(name)
    cls = class_of(row)
    message = cls.decode(data)
    assert cls.from_json(message.to_json()) == message
    assert cls.from_text(message.to_text()) == message
    if len(data) < LARGE:
        upb = pair(row["schema"]).upb(row["message_type"])
        assert json_format.Parse(message.to_json(), upb()) == upb.FromString(data)
        assert text_format.Parse(message.to_text(), upb()) == upb.FromString(data)
