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
from fastproto._schema.checking import check
from fastproto._schema.definitions import Definition, Message, dependencies
from fastproto._schema.names import local_name
from fastproto._schema.protoc import compile_protos
from fastproto._schema.reading import Contents, Node, read_files, split_set

GRPCIO_TOOLS = "1.86.0"  # The source of google.protobuf.
PACKAGES = {"tensorflow", "tensorflow.tpu", "tensorflow.data", "tensorflow.profiler", "xla"}
GOOGLE_PACKAGES = {"google.protobuf", "google.protobuf.compiler"}
TARGET = Path(__file__).resolve().parent.parent / "src" / "fastproto" / "schemas"
NAME, PACKAGE, DEPENDENCY = 1, 2, 3  # In FileDescriptorProto.


def read_release(path: Path) -> list[bytes]:
    """Return the FileDescriptorProtos of a wheel or a descriptor set."""
    if path.suffix != ".whl":
        return split_set(path.read_bytes())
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
    files = split_set(compile_protos(sorted(root.glob("google/protobuf/**/*.proto")), [root])[0])
    return [file for file in files if Node(file).text(PACKAGE) in GOOGLE_PACKAGES]


def select(files: list[bytes]) -> list[bytes]:
    """Return the files of `PACKAGES` with all that they import, but for Google's."""
    by_name = {Node(file).text(NAME): file for file in files}
    pending = [name for name, file in by_name.items() if Node(file).text(PACKAGE) in PACKAGES]
    chosen = {}
    while pending:
        name = pending.pop()
        if name not in chosen and not name.startswith("google/protobuf/"):
            chosen[name] = by_name[name]
            pending += Node(by_name[name]).texts(DEPENDENCY)
    return [chosen[name] for name in sorted(chosen)]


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
    google = read_files(google_files(), lambda name: None).definitions
    definitions = {**google, **read_files(select(read_release(current)), google.get).definitions}
    restore_retired(definitions, read_files(select(read_release(old)), google.get).definitions)
    check(definitions, lambda name: None)
    layout = arrange(Contents(definitions, {}, {}))
    index = "".join(f'    "{module.name}": "{module.package}",\n' for module in layout.modules.values())
    summary = "The bundled schemas: TensorFlow, XLA and `google.protobuf`, with one module for each proto package."
    return {
        "__init__.py": f'{MARK}\n"""{summary}"""\n\n_MODULES = {{\n{index}}}\n',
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
