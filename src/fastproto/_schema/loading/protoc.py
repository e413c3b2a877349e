"""From .proto files to descriptors, by running protoc."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from fastproto._schema.building import protos
from fastproto._schema.building.schema import bundled
from fastproto._schema.loading.reading import decode_file
from fastproto._schema.loading.roots import Tree
from fastproto._signatures import looks_like

_NOISE = re.compile(r"^WARNING:|^[WI]\d{4} |warning:|^\[libprotobuf WARNING")  # All but one are its logging's.
_STATEMENT = re.compile(rb"^\s*(?:syntax|edition|package|message|enum|service)\b", re.MULTILINE)
_EDITION = re.compile(rb"""\bedition\s*=\s*["'](\d{4})["']""")
_TOO_OLD = re.compile(r"(?s)No syntax specified.*Expected top-level|later than the max|Unknown edition|_editions")


def compile_protos(
    paths: Sequence[Path], include: Sequence[Path], known: Sequence[bytes] = ()
) -> tuple[bytes, list[str]]:
    """Return a descriptor set with imports and comments, and the names that `paths` have in it.

    An import that is not on disk is looked for among the FileDescriptorProtos `known`, then among the bundled files.
    """
    tree = Tree(paths, include)
    command, builtin = _find_protoc()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # protoc reads copies: it ends a comment only at a line feed, tries every root for every file, and splits the
        # path of a root at a colon.
        for name, file in tree.places.items():
            (scratch / "copies" / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "copies" / name).write_bytes(tree.outlines[file].data)
        roots = ["copies", *builtin]
        lines = [*(f"--proto_path={root}" for root in roots), "--include_imports", "--include_source_info", "-oout"]
        missing = {name for _, name in tree.missing if not any(os.path.isfile(root / name) for root in builtin)}
        if missing and (fallback := _fallback(missing, known)):
            (scratch / "known").write_bytes(fallback)
            lines.append("--descriptor_set_in=known")
        # A command line can be too short for a large schema. A name that starts like an option goes by its path.
        names = [f"copies/{name}" if name.startswith(("-", "@")) else name for name in tree.requested]
        (scratch / "arguments").write_bytes(os.fsencode("\n".join(lines + names)))
        status, stderr = _run([*command, "@arguments"], folder)
        if status:
            stderr = re.sub(
                r"^copies[/\\]([^:]+)", lambda match: str(tree.places.get(match[1], match[1])), stderr, flags=re.M
            )
            raise ValueError(_cause(tree, stderr, command) or _failure(stderr, status))
        return (scratch / "out").read_bytes(), tree.requested


def _fallback(missing: set[str], known: Sequence[bytes]) -> bytes:
    from fastproto._schema.building.files import file_protos

    files = {decode_file(file).name: file for file in reversed(known)}
    catalog = bundled()._catalog
    wanted = [file.name for file in catalog.files() if file.name in missing and file.name not in files]
    lent = {file.name: file.encode() for file in file_protos(catalog, (), wanted)}
    data: bytes = protos.FileSet(file=(lent | files).values()).encode()
    return data


def _find_protoc() -> tuple[list[str], list[Path]]:
    """Return the command, and the folder of google/protobuf/*.proto if it must be told.

    grpcio-tools goes first: it is installed for this environment, while a system's protoc is often too old.
    """
    spec = importlib.util.find_spec("grpc_tools")
    if spec is not None and spec.origin is not None:
        folder = Path(os.path.abspath(spec.origin)).parent
        # Not `-m`, which would import from the current folder.
        program = "import sys; sys.path[0] = sys.argv[1]; from grpc_tools import protoc; "
        program += "sys.exit(protoc.main(['protoc', sys.argv[2]]))"
        return [sys.executable, "-c", program, str(folder.parent)], [folder / "_proto"]
    program_path = shutil.which("protoc")
    if program_path is None:
        raise FileNotFoundError(
            "reading .proto files needs protoc, on PATH or from grpcio-tools: pip install 'fastproto-codec[proto]'"
        )
    return [os.path.abspath(program_path)], []


def _run(command: list[str], folder: str | None = None) -> tuple[int, str]:
    result = subprocess.run(command, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, check=False)
    return result.returncode, result.stdout.decode("utf-8", "replace")


def _cause(tree: Tree, stderr: str, command: list[str]) -> str | None:
    """Name a cause that protoc's own words hide."""
    for name, file in tree.places.items():
        if f"{name}:" in stderr.replace("\\", "/"):
            data = tree.outlines[file].data
            if not _STATEMENT.search(data) and (what := looks_like(data, "proto")):
                return f"{file}: not a .proto file that protoc can read: it looks like {what}"
            # One that knows no editions stumbles over the first statement, and warns that it names no syntax.
            complaints = "\n".join(line for line in stderr.splitlines() if file.name in line)
            if (edition := _EDITION.search(data)) and _TOO_OLD.search(complaints):
                version = _run([*command, "--version"])[1].strip().removeprefix("libprotoc ")
                advice = "run `pip install --upgrade grpcio-tools`, or load a descriptor set from a newer one"
                return f"{file}: protoc {version} is too old for edition {edition[1].decode()}: {advice}"
    return None


def _failure(stderr: str, status: int) -> str:
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    errors = [line for line in lines if not _NOISE.search(line)] or [f"failed with status {status}"]
    shown = "; ".join(line.rstrip(".") for line in errors[:3])
    more = f" (and {len(errors) - 3} more)" if len(errors) > 3 else ""
    hint = "; name the folder that imports start from with include= or -I" if "File not found" in stderr else ""
    return f"protoc: {shown}{more}{hint}"
