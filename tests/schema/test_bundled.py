import importlib.metadata
import runpy
import struct
import zipfile
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

import fastproto
from fastproto import schemas
from fastproto._schema.building.schema import bundled
from fastproto.schemas.tensorflow import tpu
from fastproto.schemas.xla import PrecisionConfig
from tests.schema.samples import needs_protoc
from tests.support import ROOT, run_python

Precision = PrecisionConfig.Precision


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(ROOT / "scripts" / "generate_schemas.py"))


def test_precisions_are_packed():
    config = PrecisionConfig(operand_precision=[Precision.HIGH])
    config.push_operand_precision(Precision.HIGHEST)
    assert config.encode() == b"\x0a\x02\x01\x02"
    assert PrecisionConfig.decode(b"\x08\x01\x08\x02") == config


def test_an_undeclared_precision_survives_and_the_iterator_skips_it():
    config = PrecisionConfig.decode(b"\x0a\x03\x00\x63\x02")
    assert list(config.operand_precision) == [0, 99, 2]
    assert [member.name for member in config.iter_operand_precision()] == ["DEFAULT", "HIGHEST"]
    with pytest.raises(ValueError, match="99"):
        config.push_operand_precision(99)
    assert config.encode() == b"\x0a\x03\x00\x63\x02"


def test_adadelta_has_its_four_floats():
    parameters = tpu.AdadeltaParameters(rho=0.95, epsilon=1e-6, initial_accumulator=0.1, initial_update=-2)
    data = struct.pack("<BfBfBfBf", 0x0D, 0.95, 0x15, 1e-6, 0x1D, 0.1, 0x25, -2)
    assert parameters.encode() == data
    assert tpu.AdadeltaParameters.decode(data).initial_update == -2


def test_a_feature_descriptor_has_repeated_output_locations():
    layout = tpu.TPUEmbeddingOutputLayout
    locations = [layout.OutputLocation(tensor_index=1, dim0_offset=2, dim1_offset=300), layout.OutputLocation()]
    data = b"\x0a\x07\x08\x01\x10\x02\x18\xac\x02\x0a\x00"
    assert layout.FeatureDescriptor(output_location=locations).encode() == data
    assert layout.FeatureDescriptor.decode(data).output_location == locations
    assert layout.FeatureDescriptor is not tpu.TPUEmbeddingConfiguration.FeatureDescriptor
    assert tpu.TPUEmbeddingConfiguration(output_layout=layout()).encode() == b"\x42\x00"


def test_gradient_accumulation_status_is_empty_and_scopes_its_enum():
    status = tpu.GradientAccumulationStatus
    assert (status().encode(), fastproto.fields(status)) == (b"", ())
    assert {member.name: member.value for member in status.Status} == {"UNSPECIFIED": 0, "ENABLED": 1, "DISABLED": 2}
    assert tpu.OptimizationParameters(gradient_accumulation_status=status.Status.ENABLED).encode() == b"\x88\x01\x01"


def test_every_name_builds_and_is_where_its_class_says():
    for name, value in bundled().items():
        assert f"{value.__module__}.{value.__qualname__}" == f"fastproto.schemas.{name}"
    assert "AdadeltaParameters" in tpu.__all__
    assert set(tpu.__all__) <= set(dir(tpu))
    assert not hasattr(tpu, "Absent")


def test_importing_a_class_imports_nothing_slow():
    program = """
        import sys
        before = set(sys.modules)
        from fastproto.schemas.tensorflow import SavedModel
        from fastproto.schemas.xla import HloModuleProto
        SavedModel.decode(SavedModel(meta_graphs=[{}]).encode())
        print(*{"numpy", "typing", "re", "dataclasses", "pathlib", "json", "google"} & set(sys.modules) - before)
    """
    assert run_python(program).split() == []


def test_loading_tensorflow_first_still_gives_the_bundled_classes(shared):
    program = """
        import sys, fastproto
        schema = fastproto.load(sys.argv[1])
        print(*(schema[name].__module__ for name in ("xla.PrecisionConfig", "tensorflow.NodeDef")))
    """
    output = run_python(program, shared / "schemas" / "tensorflow-2.21.binpb")
    assert output.split() == ["fastproto.schemas.xla", "fastproto.schemas.tensorflow"]


@pytest.mark.parametrize("release", ["2.21", "2.3"])
def test_every_field_number_of_both_releases_is_there(shared, release):
    files = descriptor_pb2.FileDescriptorSet.FromString(
        (shared / f"schemas/tensorflow-{release}.binpb").read_bytes()
    ).file
    packages = ("tensorflow", "tensorflow.tpu", "tensorflow.data", "tensorflow.profiler", "xla")
    pending = [(file.package, message) for file in files if file.package in packages for message in file.message_type]
    for scope, message in pending:
        name = f"{scope}.{message.name}"
        if message.options.map_entry or (release == "2.3" and name not in bundled()):
            continue
        ours = {field.number: (field.name, field.type) for field in fastproto.descriptor(bundled()[name]).field}
        for field in message.field:
            assert field.number in ours if release == "2.3" else ours[field.number] == (field.name, field.type), name
        pending += [(name, nested) for nested in message.nested_type]
    assert len(pending) > 300


@needs_protoc
def test_the_committed_modules_are_what_the_script_writes(shared, script):
    expected = script["render_bundle"](*(shared / "schemas" / f"tensorflow-{v}.binpb" for v in ("2.21", "2.3")))
    root = Path(schemas.__file__).parent
    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.suffix in (".py", ".pyi")}
    assert set(files) == set(expected)
    has_same_google = importlib.metadata.version("grpcio-tools") == script["GRPCIO_TOOLS"]
    compared = [name for name in files if has_same_google or not name.startswith("google/")]
    assert [name for name in compared if files[name].read_text("utf-8") != expected[name]] == []


def test_the_script_reads_descriptors_out_of_a_wheel(tmp_path, script):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.writestr("a/new_pb2.py", r"DESCRIPTOR = pool.Default().AddSerializedFile(b'\n\x01\xff')")
        wheel.writestr("a/old_pb2.py", r"DESCRIPTOR = FileDescriptor(name='b', serialized_pb=_b('\n\x01\xfe'))")
        wheel.writestr("a/shim_pb2.py", "from a.new_pb2 import *")
        wheel.writestr("a/other.py", "not Python")
    assert script["read_release"](tmp_path / "a.whl") == [b"\n\x01\xff", b"\n\x01\xfe"]
