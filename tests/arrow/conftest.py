import pytest

from tests.batch.conftest import threads  # noqa: F401 - the fixture

pytest.importorskip("pyarrow")
