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

_NOISE = re.compile(r"^WARNING:|^[WI]\d{4} |warning:")  # The first two come from its logging library.


def compile_protos(
    paths: Sequence[Path], include: Sequence[Path], known: Sequence[bytes] = ()
) -> tuple[bytes, list[str]]:
    """Return a descriptor set with imports and comments, and the names that `paths` have in it.

    A path is a file on disk, or else a name to look for in `include`, as protoc allows.
    """
    roots = [Path(os.path.abspath(folder)) for folder in include]
    for folder, root in zip(include, roots, strict=True):
        if not root.is_dir():
            raise NotADirectoryError(f"{folder}: no such include folder")
    names = [_import_name(path, roots) for path in paths]
    command, builtin = _find_protoc()
    with tempfile.TemporaryDirectory() as scratch:
        output, arguments = Path(scratch, "schema.binpb"), Path(scratch, "arguments")
        lines = [
            *(f"--proto_path={root}" for root in (*roots, *builtin)),
            "--include_imports",
            "--include_source_info",
            f"--descriptor_set_out={output}",
            *(str(file) for _, file in names),
        ]
        arguments.write_bytes(os.fsencode("\n".join(lines)))  # A command line can be too short for a large schema.
        result = subprocess.run([*command, f"@{arguments}"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if result.returncode != 0:
            raise ValueError(_failure(result.stderr.decode("utf-8", "replace"), result.returncode))
        return output.read_bytes(), [name for name, _ in names]


def _import_name(path: Path, roots: list[Path]) -> tuple[str, Path]:
    """Return the name by which other files import `path`, and its place. Add a root if none holds it."""
    file = next((place for place in (path, *(root / path for root in roots)) if place.is_file()), None)
    if file is None:
        raise FileNotFoundError(f"{path}: no such file")
    file = Path(os.path.abspath(file))
    root = next((root for root in roots if file.is_relative_to(root)), None)
    if root is None:
        root = _guess_root(file)
        roots.append(root)
    return file.relative_to(root).as_posix(), file


def _guess_root(file: Path) -> Path:
    """Return the nearest folder above `file` from which one of its imports can be found, or else its own."""
    source = file.read_text("utf-8", "replace")
    imports = re.findall(r"""^\s*import\s+(?:\w+\s+)?["']([^"'\n]+)["']""", source, re.MULTILINE)
    own = [name for name in imports if not name.startswith("google/protobuf/")]
    for folder in file.parents:
        if any(os.path.isfile(folder / name) for name in own):
            return folder
    # With no imports to go by, a file in the folders of its package is imported by that path.
    package = re.search(r"^\s*package\s+([\w.]+)", source, re.MULTILINE)
    parts = tuple(package[1].split(".")) if package else ()
    return file.parents[len(parts)] if parts and file.parent.parts[-len(parts) :] == parts else file.parent


def _find_protoc() -> tuple[list[str], list[Path]]:
    """Return the command, and the folder of google/protobuf/*.proto if it must be told.

    grpcio-tools goes first: it is installed for this environment, while a system's protoc is often too old.
    """
    spec = importlib.util.find_spec("grpc_tools")
    if spec is not None and spec.origin is not None:
        folder = Path(spec.origin).parent
        # Not `-m`, which would import from the current folder.
        program = "import sys; sys.path[0] = sys.argv[1]; from grpc_tools import protoc; "
        program += "sys.exit(protoc.main(['protoc', sys.argv[2]]))"
        return [sys.executable, "-c", program, str(folder.parent)], [folder / "_proto"]
    program_path = shutil.which("protoc")
    if program_path is None:
        raise FileNotFoundError("reading .proto files needs protoc: run `pip install grpcio-tools`, or put it on PATH")
    return [program_path], []


def _failure(stderr: str, status: int) -> str:
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    errors = [line for line in lines if not _NOISE.search(line)] or [f"failed with status {status}"]
    shown = "; ".join(line.rstrip(".") for line in errors[:3])
    more = f" (and {len(errors) - 3} more)" if len(errors) > 3 else ""
    hint = "; name the folder that imports start from with include= or -I" if "File not found" in stderr else ""
    return f"protoc: {shown}{more}{hint}"
