"""What users have stored keeps opening. `golden/README.md` says where each file came from."""

import io
import json
import os
import pickle
import pkgutil
from pathlib import Path

import pytest

import fastproto
from fastproto import config, records
from fastproto.graph import Scope, ops
from fastproto.schemas.tensorflow import DataType, NodeDef
from tests import support
from tests.support.schemas import SCHEMA

GOLDEN = Path(__file__).parent / "golden"
NODE, ALL = (GOLDEN / "node.binpb").read_bytes(), (GOLDEN / "all.binpb").read_bytes()
PAYLOADS = [NODE, b"", NODE]


def stored(*patterns):
    paths = sorted(path for pattern in patterns for path in GOLDEN.glob(pattern))
    assert paths
    return [pytest.param(path, id=path.relative_to(GOLDEN).as_posix()) for path in paths]


def test_deterministic_bytes():
    rows = [line.split("\t") for line in (GOLDEN / "deterministic.tsv").read_text().splitlines()]
    assert len(rows) > 50
    for name, given, expected in rows:
        assert SCHEMA[name].decode(bytes.fromhex(given)).encode(deterministic=True).hex() == expected


@pytest.mark.parametrize("path", stored("*/*.pickle"))
def test_pickles(path):
    things = pickle.loads(path.read_bytes())
    assert things["bundled"] == NodeDef(name="sum", op="AddV2", input=["a", "b"], attr={"T": {"type": "DT_FLOAT"}})
    assert things["bundled_class"] is NodeDef and things["bundled_member"] is DataType.DT_INT32
    loaded = things["loaded"]
    assert loaded == things["schema"]["two.All"].decode(ALL) and loaded.optional_enum is things["loaded_member"]
    assert (loaded.optional_sint64, loaded.optional_string, loaded.default_int32) == (-5, "café", -7)
    assert loaded[things["extension"]] == 7 and fastproto.unknown_fields(loaded) == [(30, 0, 9)]
    assert things["array"] == [0.5]
    assert (things["decode_error"].path, things["decode_error"].offset) == ("tensorflow.NodeDef.name", 2)
    assert (things["encode_error"].required, things["encode_error"].remaining) == (5, 2)


@pytest.mark.parametrize("path", stored("*/public/objects.pickle"))
def test_pickles_of_the_other_public_classes(path):
    pytest.importorskip("numpy", "2")  # The columns hold arrays, which NumPy 1 cannot read from NumPy 2's pickles.
    things = pickle.loads(path.read_bytes())
    assert things["column"].tolist() == [[1], None, [2, 3]]
    assert things["columns"]["name"].tolist() == ["é", ""] and things["columns"]["input"].tolist() == [["a", "bc"], []]
    assert (things["fixed"].shape, things["fixed"].default) == ((2,), [0.5, 1.5])
    assert repr(things["ragged"]) == "Ragged('bytes')"
    assert things["wire_type"] is fastproto.WireType.FIXED32
    assert type(things["error"]) is fastproto.Error and str(things["error"]) == "plain"
    assert [(field.name, field.number) for field in things["fields"][:3]] == [("name", 1), ("op", 2), ("input", 3)]
    assert things["fields"] == fastproto.fields(NodeDef)
    scope = Scope()
    assert things["builder"].build(ops.constant([1.5], scope), scope).output(1).dtype is DataType.DT_INT64


@pytest.mark.parametrize("path", stored("*/public/jobs.pickle"))
def test_pickles_of_changes_and_cut_files(path):
    things = pickle.loads(path.read_bytes())
    assert things["change"] == config.Change("op", "Add", "Mul") and type(things["change"]) is config.Change
    assert type(things["truncated"]) is records.TruncatedError
    assert (things["truncated"].record, things["truncated"].offset) == (1, 12 + len(NODE) + 4)


@pytest.mark.parametrize("path", stored("*/public/datasets.pickle"))
def test_pickled_datasets(path, tmp_path):
    """A dataset holds its files' paths and dates. The paths are stored as persistent ids, so that they can be here."""
    (tmp_path / "data").write_bytes((GOLDEN / "tensorflow.tfrecord").read_bytes())
    size = len(NODE) + 16
    (tmp_path / "index").write_bytes(b"0 %d\n%d 16\n%d %d\n" % (size, size, size + 16, size))
    for file in tmp_path.iterdir():
        os.utime(file, (1_700_000_000, 1_700_000_000))

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name):
            return str(tmp_path / name)

    scanned, indexed = Unpickler(io.BytesIO(path.read_bytes())).load()
    assert list(scanned) == PAYLOADS
    assert list(indexed) == [NodeDef.decode(payload) for payload in PAYLOADS]


@pytest.mark.parametrize("path", stored("*/public/beam.pickle"))
def test_pickled_beam_coder(path):
    pytest.importorskip("apache_beam")
    assert pickle.loads(path.read_bytes()).decode(NODE) == NodeDef.decode(NODE)


@pytest.mark.parametrize("path", stored("*/public/names.pickle"))
def test_pickled_references_to_public_classes_and_functions(path):
    pytest.importorskip("dask")
    pytest.importorskip("pyarrow")
    for name, thing in pickle.loads(path.read_bytes()).items():
        assert thing is pkgutil.resolve_name(name), name


@pytest.mark.parametrize("path", stored("*.tfrecord*", "*/*.tfrecord*", "*.delimited"))
def test_record_files_are_read(path):
    assert list(records.read(path, format="delimited" if path.suffix == ".delimited" else "tfrecord")) == PAYLOADS


@pytest.mark.parametrize("file", ["tensorflow.tfrecord", "protobuf.delimited"])
def test_record_files_are_written_byte_for_byte(file):
    out = io.BytesIO()
    records.write(out, PAYLOADS, format=file.partition(".")[2])
    assert out.getvalue() == (GOLDEN / file).read_bytes()


@pytest.mark.parametrize("path", stored("*/golden_generated"))
def test_generated_modules(path):
    """In a process of its own, where no class of the same definition is there to be reused."""
    source = """
        import pickle, sys
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        from golden_generated import awkward, two

        message = two.All.decode(bytes.fromhex(sys.argv[2]))
        assert message.optional_enum is two.Color.GREEN and message[two.ext_int32] == 7
        assert message.single == two.All.Single(a=3) and message.map_string_message == {"k": two.Leaf(a=1)}
        assert message.default_bytes == b'\\0\\xff"\\n' and message.which_oneof("choice") == "oneof_bytes"
        assert pickle.loads(pickle.dumps(message)) == message
        print(awkward.K(from_=1).encode().hex())
    """
    assert support.run_python(source, path.parent, ALL.hex()).strip() == "0801"


@pytest.mark.parametrize("path", stored("*/golden_shop"))
def test_generated_modules_with_files_and_services(path):
    """There are enough packages for one module to be the index of the others."""
    pytest.importorskip("grpc")
    source = """
        import sys
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        from fastproto import compat
        from golden_shop import loose_grpc, shop
        from golden_shop.shop import services_grpc

        order = shop.Order(note={"type_url": "type.googleapis.com/p16.Part", "value": b"\\x08\\x05"})
        assert "golden_shop.p16" not in sys.modules
        assert order.to_json() == '{"note":{"@type":"type.googleapis.com/p16.Part","size":5}}'
        file = compat.google_class(shop.Order).DESCRIPTOR.file
        assert (file.name, file.GetOptions().java_package) == ("shop.proto", "example.shop")
        assert [each.name for each in file.public_dependencies] == ["p00.proto"]
        assert file.services_by_name["Till"].methods_by_name["Watch"].server_streaming

        class Channel:
            def __getattr__(self, kind):
                return lambda name, request_serializer, response_deserializer, **_: (
                    kind, name, request_serializer, response_deserializer
                )

        kind, name, write, read = services_grpc.TillStub(Channel()).Watch
        assert (kind, name) == ("unary_stream", "/shop.Till/Watch") and read(write(order)) == order
        print(loose_grpc.BellStub(Channel()).Ring[1])
    """
    assert support.run_python(source, path.parent).strip() == "/Bell/Ring"


@pytest.mark.parametrize("path", stored("*/public/any.pickle"))
def test_pickles_carry_the_types_in_their_any_fields(path):
    source = """
        import pickle, sys
        with open(sys.argv[1], "rb") as file:
            print(*(message.to_json() for message in pickle.load(file)))
    """
    part = {"@type": "type.googleapis.com/p16.Part", "size": 5}
    expected = {"note": {"@type": "type.googleapis.com/shop.Order", "note": part}}
    assert [json.loads(text) for text in support.run_python(source, path).split()] == [expected, expected]
