"""PyTorch, Grain, Beam and a cluster that loses a worker. They are heavy, so only `scripts/neighbours.sh` runs them."""

import pytest

from fastproto import records
from fastproto.schemas.tensorflow import Event
from tests.support import required

collect_ignore_glob = [] if required("NEIGHBOURS") else ["test_*.py"]


@pytest.fixture
def events(tmp_path):
    """A folder of five files, with the steps 0 to 999."""
    for part, (start, end) in enumerate([(0, 1), (1, 400), (400, 400), (400, 990), (990, 1000)]):
        records.write(tmp_path / f"{part}.tfrecord", (Event(step=step) for step in range(start, end)))
    return tmp_path
