import io
import sys
from typing import NamedTuple

import pytest

from fastproto._cli import main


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
