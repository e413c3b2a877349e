"""Regenerate src/fastproto/schemas from two releases of TensorFlow and from grpcio-tools.

Each release is its wheel, which is read and never imported, or a descriptor set of its schemas:

    pip install grpcio-tools==1.86.0
    pip download --no-deps --only-binary :all: tensorflow-cpu==2.21.0
    pip download --no-deps --only-binary :all: --python-version 3.8 --platform manylinux2010_x86_64 \\
        tensorflow-cpu==2.3.4
    python scripts/generate_schemas.py tensorflow_cpu-2.21.0-*.whl tensorflow_cpu-2.3.4-*.whl
"""

from __future__ import annotations

import argparse
import ast
import importlib.metadata
import importlib.resources
import shutil
import sys
import zipfile
from pathlib import Path

from fastproto._codegen import render
from fastproto._codegen.layout import MARK, arrange
from fastproto._schema.building.protos import FileSet
from fastproto._schema.loading.protoc import compile_protos
from fastproto._schema.loading.reading import DescriptorCatalog, decode_file
from fastproto._schema.model.checking import check
from fastproto._schema.model.definitions import Definition, Message, dependencies
from fastproto._schema.model.files import File
from fastproto._schema.model.graphs import reach
from fastproto._schema.model.names import join, local_name
from fastproto._schema.registry.catalogs import Catalog

GRPCIO_TOOLS = "1.86.0"  # The source of google.protobuf.
PACKAGES = {"tensorflow", "tensorflow.tpu", "tensorflow.data", "tensorflow.profiler", "xla"}
GOOGLE_PACKAGES = {"google.protobuf", "google.protobuf.compiler"}
TARGET = Path(__file__).resolve().parent.parent / "src" / "fastproto" / "schemas"


def read_release(path: Path) -> list[bytes]:
    """Return the FileDescriptorProtos of a wheel or a descriptor set."""
    if path.suffix != ".whl":
        return FileSet.decode(path.read_bytes()).file
    with zipfile.ZipFile(path) as wheel:
        sources = [wheel.read(name) for name in sorted(wheel.namelist()) if name.endswith("_pb2.py")]
    return [file for file in map(embedded_descriptor, sources) if file is not None]


def embedded_descriptor(source: bytes) -> bytes | None:
    """Return the literal that a _pb2 module gives to `AddSerializedFile`, or as `serialized_pb`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb":
            argument = node.value
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "AddSerializedFile":
            argument = node.args[0]
        else:
            continue
        # Old modules wrap a Latin-1 str in a call.
        value = ast.literal_eval(argument.args[0] if isinstance(argument, ast.Call) else argument)
        return value.encode("latin-1") if isinstance(value, str) else value
    return None


def google_files() -> list[bytes]:
    root = Path(str(importlib.resources.files("grpc_tools") / "_proto"))
    files = FileSet.decode(compile_protos(sorted(root.glob("google/protobuf/**/*.proto")), [root])[0]).file
    return [file for file in files if decode_file(file).package in GOOGLE_PACKAGES]


def select(files: list[bytes]) -> list[bytes]:
    """Return the files of `PACKAGES` with all that they import but Google's, and the files that forward to those."""
    protos = {(proto := decode_file(file)).name: proto for file in files}
    roots = [name for name, proto in protos.items() if proto.package in PACKAGES]
    chosen = set(
        reach(roots, lambda name: [each for each in protos[name].dependency if not each.startswith("google/")])
    )
    for name, proto in protos.items():
        is_empty = not (proto.message_type or proto.enum_type or proto.extension or proto.service)
        if is_empty and proto.public_dependency and chosen.issuperset(proto.dependency):
            chosen.add(name)
    return [protos[name].encode() for name in sorted(chosen)]


def definitions_of(catalog: Catalog) -> dict[str, Definition]:
    return {name: definition for name in catalog.names() if (definition := catalog.get(name))}


def retired_files(files: list[File], old: list[File], definitions: dict[str, Definition]) -> list[File]:
    """Return `files` with the restored top-level types: each in the file that it had, which may be gone too."""
    by_name = {file.name: file for file in files}
    housed = {join(file.package, short) for file in files for short in file.declared}
    for file in old:
        restored = [short for short in file.declared if join(file.package, short) in definitions.keys() - housed]
        if restored:
            home = by_name.get(file.name, file._replace(declared=(), imports=(), public_imports=(), services=()))
            by_name[file.name] = home._replace(declared=(*home.declared, *restored))
    return list(by_name.values())


def restore_retired(current: dict[str, Definition], old: dict[str, Definition]) -> None:
    """Add to `current` each field of `old` whose number it no longer uses, with the types that it needs."""
    needed: list[str] = []
    for name, message in list(current.items()):
        before = old.get(name)
        if isinstance(message, Message) and isinstance(before, Message):
            current[name] = with_retired_fields(message, before)
            needed += dependencies(name, current[name])
    while needed:
        name = needed.pop()
        if name in current:
            continue
        current[name] = old[name]
        needed += dependencies(name, old[name])
        if "." in local_name(name, old[name].package):
            scope, _, short = name.rpartition(".")
            parent = current.get(scope)
            if parent is None:
                needed.append(scope)
            elif isinstance(parent, Message) and short not in parent.nested:
                current[scope] = parent._replace(nested=(*parent.nested, short))


def with_retired_fields(message: Message, before: Message) -> Message:
    numbers = {field.number for field in message.fields}
    retired = [field for field in before.fields if field.number not in numbers]
    oneofs = {field.oneof for field in retired} - {oneof.name for oneof in message.oneofs}
    ranges = message.reserved_ranges
    for field in retired:
        pieces = [
            piece
            for each in ranges
            for piece in (
                each._replace(end=min(each.end, field.number)),
                each._replace(start=max(each.start, field.number + 1)),
            )
        ]
        ranges = tuple(piece for piece in pieces if piece.start < piece.end)
    return message._replace(
        fields=(*message.fields, *retired),
        oneofs=(*message.oneofs, *(oneof for oneof in before.oneofs if oneof.name in oneofs)),
        reserved_ranges=ranges,
        reserved_names=tuple(name for name in message.reserved_names if all(name != each.name for each in retired)),
    )


def render_bundle(current: Path, old: Path) -> dict[str, str]:
    """Return the text of each file of `fastproto.schemas`."""
    google = DescriptorCatalog(google_files(), lambda name: None)
    now, before = (DescriptorCatalog(select(read_release(path)), google.get) for path in (current, old))
    definitions = definitions_of(google) | definitions_of(now)
    restore_retired(definitions, definitions_of(before))
    check(definitions, lambda name: None)
    layout = arrange(Catalog(definitions, retired_files(google.files() + now.files(), before.files(), definitions)))
    index = "".join(f'    "{module.name}": "{module.package}",\n' for module in layout.modules.values())
    summary = "The bundled schemas: TensorFlow, XLA and `google.protobuf`, with one module for each proto package."
    definition = f"from fastproto._schema import stable as _proto\n\n_bundled = _proto.define_bundle({{\n{index}}})\n"
    return {
        "__init__.py": f'{MARK}\n# fmt: off\n"""{summary}"""\n\n{definition}',
        "google/__init__.py": f"{MARK}\n",
        **render(layout),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("current", type=Path, help="TensorFlow 2.21")
    parser.add_argument("old", type=Path, help="TensorFlow 2.3, whose retired fields are restored")
    arguments = parser.parse_args()
    if importlib.metadata.version("grpcio-tools") != GRPCIO_TOOLS:
        sys.exit(f"install grpcio-tools=={GRPCIO_TOOLS}, or change GRPCIO_TOOLS to move google.protobuf to yours")
    texts = render_bundle(arguments.current, arguments.old)
    shutil.rmtree(TARGET, ignore_errors=True)
    for name, text in texts.items():
        (TARGET / name).parent.mkdir(parents=True, exist_ok=True)
        (TARGET / name).write_bytes(text.encode())
    print(f"wrote {len(texts)} files to {TARGET}")


if __name__ == "__main__":
    main()
