import os
import signal

import pytest
from distributed import Client

from fastproto import records
from fastproto.dask import read_columns, read_records, write_records
from fastproto.schemas.tensorflow import Event


def die_once(marker):
    """Kill the worker process that first gets here."""
    try:
        marker.mkdir()
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def client():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


def test_a_worker_is_killed_while_it_writes(client, events):
    def copied(partition):
        for event in partition:
            if event.step == 500:
                die_once(events / "died")
            yield event

    bag = read_records(events, Event, blocksize=1000).map_partitions(copied)
    write_records(bag, events / "out")
    assert (events / "died").exists()
    assert [event.step for event in records.read(events / "out", Event)] == list(range(1000))


def test_a_worker_is_killed_while_it_shuffles(client, events):
    def passed(frame):
        if (frame["step"] == 500).any():
            die_once(events / "died")
        return frame

    frame = read_columns(events, Event, ["step", "summary.value.tag"], blocksize=1000).map_partitions(passed)
    assert sorted(frame.shuffle("step").compute()["step"]) == list(range(1000))
    assert (events / "died").exists()
