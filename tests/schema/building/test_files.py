"""Descriptor sets that are rebuilt from schemas, as protoc and Google's pool see them."""

import pickle

import pytest
from google.protobuf import descriptor_pb2

import fastproto
from fastproto._schema.building.files import descriptor_set, descriptor_set_of
from fastproto._schema.building.schema import bundled
from fastproto._schema.pickling import pack_type
from fastproto._schema.registry.catalogs import Catalog
from fastproto._schema.stable import restore_schema
from fastproto.schemas.tensorflow import SavedModel
from fastproto.schemas.xla import ShapeProto
from tests.schema import samples
from tests.schema.samples import compiled, one_field, sample, upb_class, upb_pool
from tests.support.schemas import PROTOS

EDITION = """name: 'e.proto' package: 'inherits' syntax: 'editions' edition: EDITION_2024
    options { features { field_presence: IMPLICIT enum_type: CLOSED utf8_validation: NONE message_encoding: DELIMITED
        repeated_field_encoding: EXPANDED } }
    message_type { name: 'Local' visibility: VISIBILITY_LOCAL }
    message_type { name: 'M' enum_type { name: 'E' value { name: 'ONE' number: 1 } }
        field { name: 's' number: 1 type: TYPE_STRING } field { name: 'm' number: 2 type_name: '.inherits.Local' }
        field { name: 'r' number: 3 type: TYPE_INT32 label: LABEL_REPEATED }
        field { name: 'p' number: 4 type: TYPE_INT32 options { features { field_presence: EXPLICIT } } } }"""


def accepted(data, tmp_path):
    """Return the files of a set by name, once protoc and Google's pool have both taken it."""
    protoc = pytest.importorskip("grpc_tools.protoc")
    files = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(data).file}
    (tmp_path / "in").write_bytes(data)
    assert protoc.main(["protoc", f"--descriptor_set_in={tmp_path / 'in'}", f"-o{tmp_path / 'out'}", *files]) == 0
    upb_pool(data)
    return files


def definitions(schema):
    return {name: schema._catalog.get(name) for name in schema._catalog.names()}


def test_the_files_are_those_that_protoc_wrote(tmp_path):
    rebuilt = accepted(descriptor_set(pickle.loads(pickle.dumps(sample()))._catalog), tmp_path)
    original = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(compiled()).file}
    own = [name for name in original if not name.startswith("google/")]
    assert set(rebuilt) == set(original) and rebuilt["shop/order.proto"].service
    assert [rebuilt[name] for name in own] == [original[name] for name in own]


def test_the_bundled_schemas_keep_their_files_and_services(tmp_path):
    data = descriptor_set(bundled()._catalog)
    files = accepted(data, tmp_path)
    assert files["tensorflow/core/debug/debug_service.proto"].service[0].name == "EventListener"
    assert [name for name in files if "/" not in name] == []
    assert definitions(fastproto.load(data)) == definitions(bundled())


def test_a_class_takes_only_the_files_that_it_needs():
    data = descriptor_set_of(SavedModel)
    theirs = upb_class("tensorflow.SavedModel", data)
    values = {"meta_graphs": [{"graph_def": {"node": [{"name": "a", "attr": {"T": {"type": "DT_FLOAT"}}}]}}]}
    assert theirs(**values).SerializeToString() == SavedModel(**values).encode()
    assert theirs.DESCRIPTOR.file.name == "tensorflow/core/protobuf/saved_model.proto"
    assert b"xla.HloModuleProto" not in data


@pytest.mark.parametrize(
    "source", [compiled, (PROTOS / "own.binpb").read_bytes, lambda: samples.descriptor_set(EDITION)]
)
def test_made_up_files_give_the_same_definitions(source, tmp_path):
    def essence(schema):
        found = definitions(schema).items()
        return {name: each._replace(visibility=0) if hasattr(each, "visibility") else each for name, each in found}

    schema = fastproto.load(source())
    data = descriptor_set(Catalog(definitions(schema)))
    assert not any(file.service for file in accepted(data, tmp_path).values())
    assert essence(fastproto.load(data)).items() >= essence(schema).items()


@pytest.mark.parametrize(
    "files",
    [
        ["message_type { name: 'A' }", "message_type { name: 'B' field { name: 'a' number: 1 type_name: '.A' } }"],
        ["name: 'same' message_type { name: 'A' }", "name: 'same' message_type { name: 'B' }"],
        [
            "name: 'a' dependency: 'b' message_type { name: 'A' }",
            "name: 'b' dependency: 'a' message_type { name: 'B' }",
        ],
        [
            "name: 'a' dependency: 'absent' message_type { name: 'A' } message_type { name: 'B' }"
            "service { name: 'S' method { name: 'M' input_type: '.A' output_type: '.Absent' } }"
        ],
    ],
    ids=["no names", "one name", "a circle", "missing parts"],
)
def test_a_set_that_only_we_load_is_mended(files, tmp_path):
    rebuilt = accepted(descriptor_set(fastproto.load(samples.descriptor_set(*files))._catalog), tmp_path)
    assert sorted(message.name for file in rebuilt.values() for message in file.message_type) == ["A", "B"]


def test_a_borrowed_type_brings_its_bundled_file(tmp_path):
    schema = fastproto.load(one_field("lends", "name: 'x' number: 1 type_name: '.tensorflow.TensorProto'", "name: 'm'"))
    assert accepted(descriptor_set(schema._catalog), tmp_path)["m"].dependency == [
        "tensorflow/core/framework/tensor.proto"
    ]


def other_tensorflow():
    """As another release has it: a type differs, and others of its file use it or are used by it."""
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set_of(ShapeProto))
    (file,) = (each for each in files.file if each.name == "xla/xla_data.proto")
    messages = {message.name: message for message in file.message_type}
    messages["LayoutProto"].field.add(
        name="later", json_name="later", number=999, type="TYPE_INT32", label="LABEL_OPTIONAL"
    )
    file.message_type.remove(messages["FrontendAttributes"])
    return files


def test_another_release_of_a_bundled_file_gains_no_types(tmp_path):
    files = other_tensorflow()
    assert list(accepted(descriptor_set(fastproto.load(files)._catalog), tmp_path).values()) == list(files.file)


def test_a_pickled_type_of_another_release_of_a_bundled_file(tmp_path):
    schema = fastproto.load(other_tensorflow())
    data = descriptor_set(restore_schema(pack_type(schema["xla.ShapeProto"].__fastproto__))._catalog)
    accepted(data, tmp_path)
    assert fastproto.load(data)["xla.ShapeProto"] is schema["xla.ShapeProto"] is not ShapeProto


def test_files_and_services_are_no_part_of_a_class_or_of_its_pickle():
    service = "name: 'till.proto' service { name: 'Till' }"
    plain, served = (fastproto.load(one_field("served", more=more))["served.M"] for more in ("", service))
    assert plain is served
    before = pickle.dumps(served(x=1))
    assert pickle.dumps(fastproto.load(one_field("served"))["served.M"](x=1)) == before
