import io
import sys
from typing import NamedTuple

import pytest

from fastproto._cli import main
from fastproto.schemas.google.protobuf import FileDescriptorSet


class Result(NamedTuple):
    status: int
    data: bytes
    errors: str

    @property
    def lines(self):
        return self.data.decode().splitlines()

    def refused(self, *words):
        """Assert one line on standard error, with these words, and the status of an error."""
        assert self.status == 2
        assert self.errors.startswith("fastproto: ") and self.errors.count("\n") == 1
        assert all(word in self.errors for word in words), self.errors


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main([*line.split(), *map(str, more)])
        data, errors = capsysbinary.readouterr()
        return Result(status, data, errors.decode())

    return run


@pytest.fixture
def serving(tmp_path):
    """A schema with a required field, as `serving.binpb`."""

    def field(name, number, type, label="LABEL_OPTIONAL", **more):
        return {"name": name, "number": number, "type": f"TYPE_{type}", "label": label, **more}

    port = [field("name", 1, "STRING", "LABEL_REQUIRED"), field("dims", 2, "INT64", "LABEL_REPEATED")]
    model = [
        field("name", 1, "STRING"),
        field("batch", 2, "INT32"),
        field("rate", 3, "FLOAT"),
        field("input", 4, "MESSAGE", "LABEL_REPEATED", type_name=".serving.Port"),
    ]
    types = [{"name": "Port", "field": port}, {"name": "Serving", "field": model}]
    file = {"name": "serving.proto", "package": "serving", "message_type": types}
    (tmp_path / "serving.binpb").write_bytes(FileDescriptorSet(file=[file]).encode())
    return "-s serving.binpb -t Serving"
