"""A record file that is there before a test writes to its path."""

import pytest

from tests.records.reference import frame

OLD = frame([b"old"])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").write_bytes(OLD)
    return tmp_path / "data"


def assert_untouched(path):
    assert path.read_bytes() == OLD
    assert list(path.parent.iterdir()) == [path]
