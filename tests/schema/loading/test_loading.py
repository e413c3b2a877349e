import importlib.util
import shutil

import pytest
from google.protobuf import api_pb2, descriptor_pb2

import fastproto
import fastproto.schemas
from fastproto.schemas.google import protobuf
from fastproto.schemas.tensorflow import TensorProto
from tests.schema.samples import PROTOS, compiled, descriptor_set, needs_protoc, one_field, run_protoc, sample
from tests.support import run_python


@pytest.mark.parametrize(
    "wrap",
    [
        bytearray,
        memoryview,
        lambda data: [data, data],
        protobuf.FileDescriptorSet.decode,
        descriptor_pb2.FileDescriptorSet.FromString,
    ],
)
def test_a_descriptor_set_loads_from_memory(wrap):
    assert fastproto.load(wrap(one_field("memory")))["memory.M"](x=1).encode() == b"\x08\x01"


@pytest.mark.parametrize("wrap", [str, lambda path: path, lambda path: iter([path])])
def test_a_descriptor_set_loads_from_a_path(tmp_path, wrap):
    (tmp_path / "set.desc").write_bytes(compiled())
    assert fastproto.load(wrap(tmp_path / "set.desc"))["shop.Order"] is sample()["shop.Order"]


@pytest.mark.parametrize(
    ("source", "include"),
    [(PROTOS / "shop/order.proto", [PROTOS]), ("shop/order.proto", str(PROTOS)), (PROTOS / "shop/order.proto", ())],
)
@needs_protoc
def test_a_proto_file_loads_with_its_imports(source, include):
    assert fastproto.load(source, include=include)["shop.Order"] is sample()["shop.Order"]


@needs_protoc
def test_proto_files_that_import_each_other_need_no_include():
    schema = fastproto.load(sorted(PROTOS.rglob("*.proto")))
    assert list(schema) == list(sample())


@needs_protoc
def test_comments_become_docstrings(tmp_path):
    folder = tmp_path / "with space"
    folder.mkdir()
    source = 'syntax = "proto3";\r\n/**\r\n * One.\r\n *   Two.\r\n */\r\nmessage Documented {}'
    (folder / "a.proto").write_bytes(b"\xef\xbb\xbf" + source.encode())
    assert fastproto.load(folder / "a.proto")["Documented"].__doc__ == "One.\n  Two."


def test_a_pb2_module_gives_the_same_classes_as_its_proto_file(tmp_path):
    assert fastproto.load(api_pb2)["google.protobuf.Option"] is protobuf.Option
    assert (
        run_protoc(f"--python_out={tmp_path}", *(p.relative_to(PROTOS).as_posix() for p in PROTOS.rglob("*.proto")))
        == 0
    )
    (tmp_path / "set.binpb").write_bytes(compiled())
    program = """
        import sys, fastproto
        sys.path.insert(0, sys.argv[1])
        from odd import features_pb2
        from shop import order_pb2
        ours, theirs = fastproto.load(sys.argv[1] + "/set.binpb"), fastproto.load([order_pb2, features_pb2])
        names = [name for name in theirs if not name.startswith("google.")]
        print(len(names) > 15, [name for name in names if theirs[name] is not ours[name]])
    """
    assert run_python(program, tmp_path).strip() == "True []"


def test_types_that_a_set_lacks_come_from_the_bundled_schemas():
    holder = fastproto.load(one_field("lacks", "name: 'x' number: 1 type_name: '.tensorflow.TensorProto'"))["lacks.M"]
    assert type(holder.decode(b"\x0a\x00").x) is TensorProto


def test_relative_type_names_are_found_from_the_inside_out():
    data = descriptor_set("""package: 'rel.a' message_type { name: 'T' } enum_type { name: 'E' value { name: 'Z' } }
        message_type { name: 'M' nested_type { name: 'T' }
            field { name: 'inner' number: 1 type_name: 'T' }
            field { name: 'outer' number: 2 type_name: 'a.T' }
            field { name: 'e' number: 3 type_name: 'E' } }""")
    schema = fastproto.load(data)
    expected = [schema["rel.a.M.T"], schema["rel.a.T"], schema["rel.a.E"]]
    assert [field.type for field in fastproto.fields(schema["rel.a.M"])] == expected


def test_the_package_of_bundled_schemas_stands_for_them_all():
    assert fastproto.load(fastproto.schemas)["xla.ShapeProto"].__module__ == "fastproto.schemas.xla"


def test_a_schema_is_a_mapping_that_builds_nothing_to_list():
    schema = fastproto.load(one_field("listed", more="enum_type { name: 'E' value { name: 'Z' } }"))
    assert (list(schema), len(schema), "listed.M" in schema, 1 in schema) == (["listed.E", "listed.M"], 2, True, False)
    assert schema.get("listed.N") is None
    assert not schema._built
    assert "shop.Order.ExtrasEntry" not in sample()


@pytest.mark.parametrize("name", ["shop.Ordr", "Order", ".shop.Order"])
def test_a_missing_name_suggests_the_nearest(name):
    with pytest.raises(KeyError, match=r"did you mean 'shop\.Order'"):
        sample()[name]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "holds no files"),
        (b'syntax = "proto3";\nmessage A {}', "text of a .proto"),
        (b"<!DOCTYPE html>", "HTML"),
        (b'{"file": []}', "JSON"),
        (api_pb2.DESCRIPTOR.serialized_pb, "one FileDescriptorProto"),
        (one_field("cut")[:-3], "not a descriptor set"),
        (one_field("bad", "name: 'x' type: TYPE_BOOL"), "not a valid schema: bad.M.x"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_descriptor_set_is_named_with_its_file(tmp_path, data, complaint):
    (tmp_path / "wrong.binpb").write_bytes(data)
    with pytest.raises(fastproto.DecodeError, match=rf"wrong\.binpb: .*{complaint}"):
        fastproto.load(tmp_path / "wrong.binpb")


@pytest.mark.parametrize(
    ("source", "error", "complaint"),
    [
        (7, TypeError, "not int"),
        ([None], TypeError, "not NoneType"),
        (shutil, TypeError, "not a _pb2 module"),
        ([], ValueError, "no schema"),
        ("absent.proto", FileNotFoundError, "absent.proto"),
        ("absent.binpb", FileNotFoundError, "absent.binpb"),
        (PROTOS, IsADirectoryError, "is a folder"),
    ],
)
def test_a_wrong_source_is_refused(source, error, complaint):
    with pytest.raises(error, match=complaint):
        fastproto.load(source)


@pytest.mark.parametrize(
    ("line", "complaint"), [("message A { int32 x = ; }", r"bad\.proto:2:\d+"), ('import "b.proto";', "include=")]
)
@needs_protoc
def test_protoc_errors_are_one_line_with_the_place(tmp_path, line, complaint):
    (tmp_path / "bad.proto").write_text(f'syntax = "proto3";\n{line}')
    with pytest.raises(ValueError, match=complaint) as caught:
        fastproto.load(tmp_path / "bad.proto")
    assert "\n" not in str(caught.value)


@needs_protoc
def test_protoc_warnings_are_left_out_of_an_error(tmp_path):
    (tmp_path / "bad.proto").write_text("message {")
    with pytest.raises(ValueError, match=r"^protoc: [^;]*bad\.proto:1:9: Expected message name$"):
        fastproto.load(tmp_path / "bad.proto")


def test_without_protoc_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(FileNotFoundError, match=r"fastproto-codec\[proto]"):
        fastproto.load(PROTOS / "loose.proto")
