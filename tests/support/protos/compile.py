"""Compile the schemas here, so that the tests need no protoc: `python tests/support/protos/compile.py`."""

from pathlib import Path

HERE = Path(__file__).parent
SETS = {
    "own.binpb": ["two.proto", "three.proto", "edition.proto", "awkward.proto"],
    "foreign.binpb": ["foreign.proto"],
}


def compile_into(folder):
    from grpc_tools import protoc

    for name, files in SETS.items():
        if protoc.main(["protoc", f"-I{HERE}", "--include_imports", f"--descriptor_set_out={folder / name}", *files]):
            raise SystemExit(f"protoc refused {files}")


if __name__ == "__main__":
    compile_into(HERE)
