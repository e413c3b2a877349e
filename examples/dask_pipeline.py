"""Write, filter and aggregate record files on two Dask worker processes.

pip install "dask[bag,dataframe,distributed]"
python examples/dask_pipeline.py
"""

import tempfile

import dask.bag
from distributed import Client

from fastproto.dask import read_columns, read_records, write_records
from fastproto.schemas.tensorflow import Event


def make_event(step: int) -> Event:
    return Event(step=step, wall_time=step / 10)


def main() -> None:
    # For a real cluster, give Client the scheduler's address, and use a folder or URL that all workers see.
    with (
        tempfile.TemporaryDirectory() as folder,
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None),
    ):
        events = dask.bag.range(10_000, npartitions=4).map(make_event)
        paths = write_records(events, f"{folder}/events-*.tfrecord")
        print(len(paths), "files")

        late = read_records(paths, Event).filter(lambda event: event.step >= 9000)
        print(late.count().compute(), "late events")

        frame = read_columns(paths, Event, ["step", "wall_time"])
        print(f"mean time: {frame['wall_time'].mean().compute():.2f}")


if __name__ == "__main__":
    main()
