import os
import subprocess
import sys

import pytest

from fastproto._codegen.plugin import respond
from fastproto.schemas.google.protobuf.compiler import CodeGeneratorRequest
from tests.codegen.test_generate import contents
from tests.schema.samples import ROOT_FILES, run_protoc

PROGRAM = "import sys; from fastproto._codegen.plugin import main; sys.exit(main())"


def test_protoc_with_the_plugin_writes_what_generate_writes(generated, tmp_path):
    plugin = tmp_path / ("plugin.bat" if os.name == "nt" else "plugin")
    plugin.write_text(("@" if os.name == "nt" else "#!/bin/sh\nexec ") + f'"{sys.executable}" -c "{PROGRAM}"\n')
    plugin.chmod(0o755)
    assert run_protoc(f"--plugin=protoc-gen-fastproto={plugin}", f"--fastproto_out={tmp_path}", *ROOT_FILES) == 0
    assert contents(tmp_path) == contents(generated / "app/protos")


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [({"parameter": "fast"}, "takes no options"), ({"proto_file": [{"enum_type": [{"name": "E"}]}]}, "needs a value")],
)
def test_a_fault_goes_back_to_protoc(fields, complaint):
    response = respond(CodeGeneratorRequest(**fields))
    assert complaint in response.error
    assert response.file == []


def test_run_by_hand_it_says_how_to_use_it():
    done = subprocess.run([sys.executable, "-c", PROGRAM], input=b"hello", capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"--fastproto_out" in done.stderr
