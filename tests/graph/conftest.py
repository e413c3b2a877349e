import pytest

from fastproto.graph import Scope


@pytest.fixture
def scope():
    return Scope()
