"""Real files, field by field against upb."""

import importlib
from functools import cache, reduce

import pytest

from tests import support
from tests.support import oracle
from tests.support.schemas import Pair

BINARY = [row for row in support.manifest() if row["format"] == "binary"]
FILES = [row for row in BINARY if not row["file"].startswith("tensors/")]


class Bundled:
    """Looks a full name up in the bundled schemas."""

    @staticmethod
    @cache
    def __getitem__(name):
        parts = name.split(".")
        packages = next(index for index, part in enumerate(parts) if part[0].isupper())
        module = importlib.import_module(".".join(["fastproto.schemas", *parts[:packages]]))
        return reduce(getattr, parts[packages:], module)


@cache
def pair(schema, bundled):
    return Pair(support.shared_path("schemas", schema).read_bytes(), Bundled() if bundled else None)


def check(row, bundled):
    data = support.shared_path("corpus", row["file"]).read_bytes()
    assert oracle.assert_agrees(pair(row["schema"], bundled), row["message_type"], data) is not None, row["file"]


@pytest.mark.parametrize("row", FILES, ids=lambda row: row["file"])
def test_file(row):
    check(row, bundled=row["schema"] == "tensorflow-2.21.binpb")


def test_tensors():
    tensors = [row for row in BINARY if row not in FILES]
    assert tensors
    for row in tensors:
        check(row, bundled=True)


def test_an_old_file_reads_whole_with_the_bundled_classes():
    """Some of its types have been renamed since, so it is compared on the wire. A dict holds no unknown fields."""
    name = "tensorflow.tpu.TPUEmbeddingConfiguration"
    data = support.shared_path("corpus", "tpu_embedding_tf2.3.binpb").read_bytes()
    ours, theirs = Bundled()[name], pair("tensorflow-2.3.binpb", False).upb(name)
    assert theirs.FromString(ours.from_dict(ours.decode(data).to_dict()).encode()) == theirs.FromString(data)
