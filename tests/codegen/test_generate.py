import ast
import importlib
import itertools
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import pytest
from google.protobuf import api_pb2

import fastproto
from fastproto._codegen import generate
from fastproto._schema.building.files import descriptor_set_of
from fastproto.schemas.google.protobuf import FileDescriptorSet
from fastproto.schemas.tensorflow import TensorShapeProto
from tests.schema.samples import (
    PROTOS,
    ROOT_FILES,
    compiled,
    descriptor_set,
    needs_protoc,
    one_field,
    sample,
    upb_class,
    upb_pool,
)
from tests.support import manifest, run_python

STORED = Path(__file__).parent / "stored"
MODULES = ["billing/__init__", "loose", "odd/features/__init__", "odd/import_/__init__", "shop/__init__"]
MODULES += ["shop/money/__init__"]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*.py*")
        if path.suffix != ".pyc"
    }


def generate_set(folder, data):
    (folder / "set.binpb").write_bytes(data)
    return generate([str(folder / "set.binpb")], str(folder / "out"))


def test_there_is_a_module_and_a_stub_for_each_package_with_types(generated):
    assert set(contents(generated / "app/protos")) == {name + suffix for name in MODULES for suffix in (".py", ".pyi")}


@pytest.mark.parametrize(("folder", "prefix"), [("", "app.protos."), ("app/protos", "")])
@pytest.mark.parametrize("first", ["shop", "billing", "loose"])
def test_generated_classes_are_the_loaded_ones_however_they_are_imported(generated, import_from, folder, prefix, first):
    found = 0
    for name in (first, "shop", "shop.money", "billing", "loose", "odd.features", "odd.import_"):
        module = import_from(generated / folder, prefix + name)
        for value in (getattr(module, attribute) for attribute in module.__all__):
            assert value is sample()[value.__fastproto__.full_name]
            found += 1
    assert found >= 19
    assert module.__all__ == ["E", "Names", "Shadow", "_proto_", "from_", "str"]


def test_a_fresh_process_gets_docstrings_extensions_any_and_pickles(generated):
    pytest.importorskip("cloudpickle")
    program = """
        import sys, pickle, cloudpickle
        sys.path.insert(0, sys.argv[1])
        from app.protos.shop import Customer, Order
        assert Order.__module__ == "app.protos.shop" and Order.Line.__qualname__ == "Order.Line"
        assert Customer.from_text("name: '' [billing.credit]: 5").encode() == b"\\x0a\\x00\\xa0\\x06\\x05"
        assert Order.from_json('{"detail": {"@type": "x/odd.import.Shadow", "size": 1}}').detail.value == b"\\x08\\x01"
        assert pickle.loads(cloudpickle.dumps(Order)) is Order
        print(pickle.dumps(Order(id=3)).hex(), Order.__doc__)
    """
    data, doc = run_python(program, generated).split(" ", 1)
    assert pickle.loads(bytes.fromhex(data)) == sample()["shop.Order"](id=3)
    assert doc == 'What a customer asked for.\n\nIt says """so""" in C:\\notes, à la carte.\n'


def test_the_stub_keeps_the_comments(generated):
    tree = ast.parse((generated / "app/protos/shop/__init__.pyi").read_bytes())
    order = next(node for node in tree.body if getattr(node, "name", "") == "Order")
    assert ast.get_docstring(order).endswith('It says """so""" in C:\\notes, à la carte.')
    comments = {
        ast.unparse(node).split()[0]: following.value.value.strip()
        for scope in (tree, order, order.body[2])
        for node, following in itertools.pairwise(scope.body)
        if isinstance(following, ast.Expr)
    }
    assert comments == {"unit:": "What a number counts.", "id:": 'Unique in "the shop"', "NEW": "Not yet paid."}


def test_two_runs_give_identical_files(generated, tmp_path):
    program = "import sys; from fastproto._codegen import generate; generate(sys.argv[3:], sys.argv[1], [sys.argv[2]])"
    run_python(program, tmp_path, PROTOS, *reversed(ROOT_FILES), PYTHONHASHSEED="7")
    assert contents(tmp_path) == contents(generated / "app/protos")


@needs_protoc
def test_bundled_packages_that_are_only_imported_are_not_generated_again(tmp_path, import_from):
    (tmp_path / "shape.proto").write_text("""syntax = "proto3"; package tensorflow;
        message TensorShapeProto {
            message Dim { int64 size = 1; string name = 2; }
            repeated Dim dim = 2; bool unknown_rank = 3;
        }""")
    (tmp_path / "a.proto").write_text(
        'syntax = "proto3"; package uses; import "shape.proto"; message M { tensorflow.TensorShapeProto shape = 1; }'
    )
    generate([str(tmp_path / "a.proto")], str(tmp_path / "out"))
    assert sorted(contents(tmp_path / "out")) == ["uses/__init__.py", "uses/__init__.pyi"]
    assert fastproto.fields(import_from(tmp_path / "out", "uses").M)[0].type is TensorShapeProto


def test_a_bundled_package_that_is_asked_for_is_generated(tmp_path, import_from):
    generate_set(tmp_path, descriptor_set_of(TensorShapeProto))
    assert import_from(tmp_path, "out.tensorflow").TensorShapeProto is TensorShapeProto


def test_a_google_package_hides_nothing(tmp_path):
    new = "name: 'n' package: 'google.protobuf' message_type { name: 'New' } message_type { name: 'Unused' }"
    user = "package: 'google.api' message_type { name: 'M' field { name: 'x' number: 1 type_name: 'protobuf.New' } }"
    generate_set(tmp_path, descriptor_set(new, user))
    program = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from google import protobuf_
        from google.api import M
        from google.protobuf import empty_pb2
        print(M(x={}).encode().hex(), *protobuf_.__all__)
    """
    assert run_python(program, tmp_path / "out").split() == ["0a00", "New"]


def test_files_with_no_package_get_modules_of_their_own(tmp_path):
    files = [
        f"name: '{name}' message_type {{ name: 'M{index}' }}" for index, name in enumerate(["../3-d.proto", "p.proto"])
    ]
    paths = generate_set(tmp_path, descriptor_set(*files, "package: 'p.q' message_type { name: 'M' }"))
    names = {path.relative_to(tmp_path / "out").as_posix() for path in paths if path.suffix == ".py"}
    assert names == {"_3_d.py", "p_.py", "p/q/__init__.py"}


def test_generating_again_and_reloading_gives_the_new_class(tmp_path, import_from, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    generate_set(tmp_path, one_field("again"))
    module = import_from(tmp_path / "out", "again")
    assert module.M(x=1).encode() == b"\x08\x01"
    generate_set(tmp_path, one_field("again", "name: 'x' number: 2 type: TYPE_INT32"))
    assert importlib.reload(module).M(x=1).encode() == b"\x10\x01"


@needs_protoc
def test_a_file_that_was_not_generated_is_never_replaced(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").write_bytes(b"mine = 1")
    with pytest.raises(FileExistsError, match="not generated by fastproto"):
        generate(ROOT_FILES, str(tmp_path), [str(PROTOS)])
    assert contents(tmp_path) == {"shop/__init__.py": b"mine = 1"}


def test_a_schema_with_no_types_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="nothing to generate"):
        generate_set(tmp_path, descriptor_set("name: 'a.proto'"))


def test_a_module_of_the_first_format_still_opens(tmp_path, import_from):
    shutil.copy(STORED / "format1.py", tmp_path / "first_format.py")
    module = import_from(tmp_path, "first_format")
    customer = module.Customer(name="n", address={"city": "c"})
    assert customer.encode() == b"\x0a\x01n\x13\x1a\x01c\x14"
    assert (module.Defaults().blob, module.Defaults().chosen.name, module.Item.in_bag.number) == (
        b"\0\xff'\"\\\n7",
        "SMALL",
        77,
    )


def test_a_module_of_a_newer_format_says_so(tmp_path, import_from):
    (tmp_path / "newer.py").write_text(
        (STORED / "format1.py").read_text("utf-8").replace("format=1", "format=2"), "utf-8"
    )
    with pytest.raises(ImportError, match="newer fastproto"):
        import_from(tmp_path, "newer")


def test_onnx_works_loaded_and_generated(shared, tmp_path, import_from):
    path = shared / "schemas" / "onnx.binpb"
    generate([str(path)], str(tmp_path / "protos"))
    model = import_from(tmp_path, "protos.onnx").ModelProto
    assert model is fastproto.load(path)["onnx.ModelProto"]
    theirs = upb_class("onnx.ModelProto", path.read_bytes())
    rows = [row for row in manifest() if row["message_type"] == "onnx.ModelProto"]
    assert rows
    for row in rows:
        data = (shared / "corpus" / row["file"]).read_bytes()
        ours, expected = model.decode(data), theirs.FromString(data)
        assert [node.op_type for node in ours.graph.node] == [node.op_type for node in expected.graph.node]
        assert theirs.FromString(model.from_dict(ours.to_dict()).encode()) == expected


def many(count):
    """Each package has a holder of an Any and a type that refers to the package before."""
    holder = "message_type { name: 'Holder' field { name: 'x' number: 1 type_name: '.google.protobuf.Any' } }"
    return descriptor_set(
        *(
            f"""name: 'p{index}.proto' package: 'p{index}' {holder} message_type {{ name: 'Leaf' }}
            message_type {{ name: 'M' field {{ name: 'x' number: 1 type_name: '.p{max(index - 1, 0)}.Leaf' }} }}"""
            for index in range(count)
        )
    )


def test_the_size_of_the_modules_is_linear_in_the_number_of_packages(tmp_path):
    small, large = (sum(path.stat().st_size for path in generate_set(tmp_path, many(count))) for count in (30, 120))
    assert large < 4.2 * small


def test_a_large_run_imports_what_it_needs_and_still_finds_the_rest(tmp_path):
    generate_set(tmp_path, many(40))
    program = """
        import pickle, sys, fastproto
        sys.path.insert(0, sys.argv[1])
        from out import p7

        def imported():
            return sorted(name for name in sys.modules if name.startswith("out."))

        data = pickle.dumps(p7.Holder(x=fastproto.pack_any(p7.M(x={}))))
        assert imported() == ["out.p6", "out.p7"] and len(data) < 1000
        assert p7.Holder.from_json('{"x": {"@type": "x/p33.M", "x": {}}}').x.value == b"\\x0a\\x00"
        assert imported() == ["out.p0", "out.p32", "out.p33", "out.p6", "out.p7"]
        print(len(fastproto.load(p7)))
    """
    assert run_python(program, tmp_path).strip() == "120"


def test_a_second_run_warns_of_the_types_that_it_drops(tmp_path):
    more = "message_type { name: 'Gone' nested_type { name: 'Too' } } enum_type { name: 'E' value { name: 'Z' } }"
    generate_set(tmp_path, one_field("twice", more=more))
    with pytest.warns(UserWarning, match=r"__init__\.py no longer has twice\.E, twice\.Gone: "):
        generate_set(tmp_path, one_field("twice"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        generate_set(tmp_path, one_field("twice", more=more))


def test_a_second_run_warns_of_the_services_that_it_drops(tmp_path):
    def run(*services):
        more = " ".join(f"service {{ name: '{name}' }}" for name in services)
        (tmp_path / "set").write_bytes(one_field("served_twice", more=more))
        generate([str(tmp_path / "set")], str(tmp_path), grpc=True)

    run("Gone", "Kept")
    with pytest.warns(UserWarning, match=r"services_grpc\.py no longer has served_twice\.Gone: "):
        run("Kept")


@pytest.mark.parametrize(
    "text", ['"""', "'''\\", "\r\x0c\x1b\x85\u2028\u202e", "\\N{", '\n    "a.B": lambda: '], ids=ascii
)
def test_the_text_of_a_schema_stays_text(tmp_path, import_from, text):
    package, comment = "quoted" + text.encode().hex(), f"a{text}b"
    paths = [(4, 0), (4, 0, 2, 0), (6, 0), (6, 0, 2, 0)]
    field = {"name": "x", "number": 1, "type": "TYPE_STRING", "default_value": text, "json_name": text}
    file = {
        "name": text,
        "package": package,
        "message_type": [{"name": "M", "field": [field], "reserved_name": [text]}],
        "service": [{"name": "S", "method": [{"name": "Get", "input_type": "M", "output_type": "M"}]}],
        "options": {"java_package": text},
        "source_code_info": {"location": [{"path": path, "leading_comments": comment} for path in paths]},
    }
    (tmp_path / "set").write_bytes(FileDescriptorSet(file=[file]).encode())
    for path in generate([str(tmp_path / "set")], str(tmp_path), grpc=True):
        assert path.read_bytes().decode().replace("\n", "").isprintable()
        documented = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ClassDef)]
        for node in documented:
            assert ast.get_docstring(node).split() == comment.split()
    module = import_from(tmp_path, package)
    assert module.M().x == fastproto.fields(module.M)[0].json_name == text
    assert fastproto.load(module)._catalog.files() == fastproto.load(tmp_path / "set")._catalog.files()


@needs_protoc
def test_a_glob_stands_for_its_files(generated, tmp_path):
    generate([str(PROTOS / "odd" / "*.proto"), str(PROTOS / "**" / "ord*.proto")], str(tmp_path))
    assert contents(tmp_path) == contents(generated / "app/protos")
    with pytest.raises(FileNotFoundError, match="No file matches"):
        generate([str(tmp_path / "*.proto")], str(tmp_path))


def test_a_generated_module_is_a_schema(generated, import_from):
    shop = import_from(generated, "app.protos.shop")
    schema, packed = fastproto.load(shop), fastproto.pack_any(shop.Gift(text="hi"))
    assert schema["shop.Order"] is shop.Order and fastproto.load([shop, schema]) is schema
    for named in (shop, [fastproto.load(one_field("unrelated")), shop], (api_pb2, schema)):
        assert packed.to_json(schema=named) == '{"@type":"type.googleapis.com/shop.Gift","text":"hi"}'
    both = fastproto.load([shop, one_field("joined", "name: 'x' number: 1 type_name: '.shop.Gift'")])
    assert type(both["joined.M"](x={}).x) is shop.Gift and both["shop.Order"] is shop.Order
    with pytest.raises(TypeError, match="a generated module or a list of these, not str"):
        packed.to_json(schema=["shop.proto"])


@pytest.mark.parametrize("is_held", [False, True])
def test_a_class_of_an_unloaded_module_is_freed_or_can_be_pickled(tmp_path, is_held):
    pytest.importorskip("cloudpickle")
    (tmp_path / "set").write_bytes(one_field("brief", more="enum_type { name: 'E' value { name: 'A' number: 0 } }"))
    generate([str(tmp_path / "set")], str(tmp_path))
    program = """
        import gc, pickle, sys, weakref
        import cloudpickle, fastproto
        sys.path.insert(0, sys.argv[1])
        import brief
        held = (brief.M, brief.E) if sys.argv[2] == "True" else ()
        watched = weakref.ref(brief.M)
        del sys.modules["brief"], brief
        gc.collect()
        print(watched() is not None)
        schema = fastproto.load(sys.argv[1] + "/set")
        types = schema["brief.M"], schema["brief.E"]
        assert pickle.loads(cloudpickle.dumps(types)) == types == (held or types)
    """
    assert run_python(program, tmp_path, str(is_held)).strip() == str(is_held)


def test_generated_modules_keep_their_files_and_services(generated, import_from):
    rebuilt = descriptor_set_of(import_from(generated, "app.protos.shop").Order)
    ours, theirs = (upb_pool(data).FindFileByName("shop/order.proto") for data in (rebuilt, compiled()))
    assert ours.serialized_pb == theirs.serialized_pb and ours.services_by_name


def test_the_files_of_a_first_format_module_are_made_up(tmp_path, import_from):
    shutil.copy(STORED / "format1.py", tmp_path / "made_up.py")
    customer = import_from(tmp_path, "made_up").Customer
    theirs = upb_class("shop.Customer", descriptor_set_of(customer))
    assert theirs(name="n", address={"city": "c"}).SerializeToString() == b"\x0a\x01n\x13\x1a\x01c\x14"
