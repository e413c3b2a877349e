""".proto files as people lay them out and save them."""

import importlib.util
import itertools
import os
import sys

import pytest

import fastproto
from fastproto._schema.building.schema import bundled
from fastproto.schemas.tensorflow import TensorProto
from tests.schema.samples import descriptor_set, needs_protoc

pytestmark = needs_protoc


def write(root, files):
    """Write proto3 files, each given as (package, imports, body), and return their paths."""
    for name, (package, imports, body) in files.items():
        lines = [
            'syntax = "proto3";',
            f"package {package};" * bool(package),
            *(f'import "{each}";' for each in imports),
        ]
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("\n".join([*lines, body]))
    return [root / name for name in files]


def file_names(schema):
    return sorted(file.name for file in schema._catalog.files())


LAYOUTS = {
    "folders that are no packages": (
        {
            "protos/shop/common.proto": ("acme", [], "message A {}"),
            "protos/shop/order.proto": ("acme", ["shop/common.proto"], "message B { A a = 1; }"),
        },
        ["shop/common.proto", "shop/order.proto"],
    ),
    "imports from the file's own folder": (
        {
            "shop/common.proto": ("shop", [], "message A {}"),
            "shop/order.proto": ("shop", ["common.proto"], "message B { A a = 1; }"),
        },
        ["common.proto", "order.proto"],
    ),
    "two trees": (
        {
            "vendor/base/id.proto": ("", [], "message A {}"),
            "app/src/user.proto": ("", ["base/id.proto"], "message B { A a = 1; }"),
        },
        ["base/id.proto", "user.proto"],
    ),
    "one base name": (
        {"a/types.proto": ("one", [], "message A {}"), "b/types.proto": ("two", [], "message B {}")},
        ["b/types.proto", "types.proto"],
    ),
    "an import that a nearer folder also has": (
        {
            "p/id.proto": ("top", [], "message A {}"),
            "p/shop/id.proto": ("inner", ["id.proto"], "message B { top.A a = 1; }"),
            "p/shop/order.proto": ("inner", ["id.proto", "shop/id.proto"], "message C { top.A a = 1; B b = 2; }"),
        },
        ["id.proto", "shop/id.proto", "shop/order.proto"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_roots_are_chosen_for_the_whole_set(tmp_path, layout):
    files, names = LAYOUTS[layout]
    paths = write(tmp_path, files)
    assert [file_names(fastproto.load(order)) for order in (paths, paths[::-1])] == [names, names]


def test_a_listed_file_may_be_imported_only_by_one_that_is_not(tmp_path):
    common, _, order = write(
        tmp_path,
        {
            "p/x/common.proto": ("", [], "message A {}"),
            "p/x/middle.proto": ("", ["x/common.proto"], "message B { A a = 1; }"),
            "p/x/order.proto": ("", ["middle.proto"], '// import "absent.proto";\nmessage C { B b = 1; }'),
        },
    )
    assert list(fastproto.load([common, order])) == ["A", "B", "C"]


def test_a_file_that_an_earlier_include_folder_hides_is_named(tmp_path):
    _, hidden = write(tmp_path, {"a/x.proto": ("", [], ""), "b/x.proto": ("", [], "")})
    with pytest.raises(ValueError, match=r"b.x\.proto is hidden by .*a.x\.proto"):
        fastproto.load(hidden, include=[tmp_path / "a", tmp_path / "b"])


def test_two_projects_never_get_each_others_imports(tmp_path):
    def project(name, kind):
        files = {
            f"{name}/common.proto": ("", [], f"message C {{ {kind} x = 1; }}"),
            f"{name}/main.proto": (name, ["common.proto"], "message M { C c = 1; }"),
        }
        return write(tmp_path, files)[1]

    assert list(fastproto.load([project("a", "int32"), project("b", "int32")])) == ["C", "a.M", "b.M"]
    paths = [project("a", "int32"), project("b", "string")]
    with pytest.raises(ValueError, match=r"a.common\.proto and .*b.common\.proto are both imported as 'common.proto'"):
        fastproto.load(paths)
    assert fastproto.fields(fastproto.load(paths, include=tmp_path / "b")["C"])[0].kind == "string"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such names, and links need a privilege")
def test_odd_paths(tmp_path):
    files = {
        "shop/-a.proto": ("", [], "message A {}"),
        "shop/b.proto": ("", [r"shop\x2f-a.proto"], "message B { A a = 1; }"),
    }
    root, link, names = tmp_path / "12:00=\n-", tmp_path / "link", ["shop/-a.proto", "shop/b.proto"]
    paths = write(root, files)
    link.symlink_to(root)
    assert file_names(fastproto.load(paths)) == names
    assert file_names(fastproto.load([link / name for name in names], include=root)) == names
    assert file_names(fastproto.load([*paths, link / names[0]])) == names
    with pytest.raises(ValueError, match="line break"):
        fastproto.load(write(tmp_path, {"a\n--version\n.proto": ("", [], "")}))


def test_every_bundled_file_can_be_imported(tmp_path):
    imports = [file.name for file in bundled()._catalog.files()]
    assert "tensorflow/core/protobuf/error_codes.proto" in imports
    schema = fastproto.load(
        write(tmp_path, {"a.proto": ("serving", imports, "message M { tensorflow.TensorProto t = 1; }")})
    )
    assert fastproto.fields(schema["serving.M"])[0].type is TensorProto
    assert [
        name for name in bundled()._catalog.names() if schema._catalog.get(name) != bundled()._catalog.get(name)
    ] == []


def test_a_file_on_disk_or_in_another_source_comes_before_a_bundled_one(tmp_path):
    name = "tensorflow/core/framework/tensor.proto"
    (user,) = write(tmp_path, {"a.proto": ("mine", [name], "message M { tensorflow.Mine m = 1; }")})
    known = descriptor_set(f"name: '{name}' package: 'tensorflow' syntax: 'proto3' message_type {{ name: 'Mine' }}")
    assert list(fastproto.load([user, known])) == ["mine.M", "tensorflow.Mine"]
    write(tmp_path, {name: ("tensorflow", [], "message Mine {}")})
    assert list(fastproto.load(user)) == ["mine.M", "tensorflow.Mine"]


@pytest.mark.parametrize("ends", [["\r"], ["\r\n"], ["\r", "\n", "\r\n"], ["\u2028"]], ids=repr)
def test_any_line_ends_give_the_same_types(tmp_path, ends):
    files = {
        "a.proto": ["// First.", 'syntax = "proto3";', 'import "b.proto";', "message A { // Here.", "B b = 1;", "}"],
        "b.proto": ["// Imported.", 'syntax = "proto3";', "message B {}"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_bytes("".join(map(str.__add__, lines, itertools.cycle(ends))).encode())
    schema = fastproto.load(tmp_path / "a.proto")
    assert fastproto.fields(schema["A"])[0].type is schema["B"]


def test_an_error_in_a_file_with_other_line_ends_has_its_own_path_and_line(tmp_path):
    (tmp_path / "a.proto").write_bytes(b'syntax = "proto3";\r\rmessage A { int32 x = ; }')
    with pytest.raises(ValueError) as caught:
        fastproto.load(tmp_path / "a.proto")
    assert f"{tmp_path / 'a.proto'}:3:" in str(caught.value)


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ('syntax = "proto3";'.encode("utf-16"), "UTF-16"),
        ("// A comment.\nmessage A {}".encode("utf-16-le"), "UTF-16"),
        ("message A {}".encode("utf-16-be"), "UTF-16"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=["marked", "little-endian", "big-endian", "LFS"],
)
def test_a_file_that_protoc_cannot_read_is_named_with_the_cause(tmp_path, data, complaint, is_imported):
    (tmp_path / "odd.proto").write_bytes(data)
    path = write(tmp_path, {"a.proto": ("", ["odd.proto"], "")}) if is_imported else tmp_path / "odd.proto"
    with pytest.raises(ValueError, match=rf"odd\.proto: .*{complaint}"):
        fastproto.load(path)


def test_an_edition_that_protoc_does_not_know_is_named(tmp_path):
    (tmp_path / "a.proto").write_text('edition = "2099";')
    with pytest.raises(ValueError, match=r"a\.proto: protoc [\d.]+ is too old for edition 2099"):
        fastproto.load(tmp_path / "a.proto")


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_a_protoc_from_before_editions_is_named(tmp_path, monkeypatch):
    (tmp_path / "protoc").write_text(f"""#!{sys.executable}
import sys
if sys.argv[1] == "--version":
    sys.exit(print("libprotoc 3.21.12"))
print("[libprotobuf WARNING parser.cc:646] No syntax specified for the proto file: a.proto.", file=sys.stderr)
sys.exit('a.proto:1:1: Expected top-level statement (e.g. "message").')
""")
    (tmp_path / "protoc").chmod(0o755)
    (tmp_path / "a.proto").write_text('edition = "2023";')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"protoc 3\.21\.12 is too old for edition 2023"):
        fastproto.load(tmp_path / "a.proto")
