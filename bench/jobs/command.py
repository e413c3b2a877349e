"""The memory that `fastproto convert` takes on a large file."""

from __future__ import annotations

import functools
import importlib.util
import os
import subprocess
import sys
import tempfile

import numpy as np

from bench.harness import Figure
from fastproto import batch, records
from fastproto.schemas.tensorflow import Event

DISTINCT = 40_000  # records, which then repeat: more than one of Parquet's dictionaries holds
PEAK_MEMORY = """
import sys
from fastproto._cli import main
assert main(sys.argv[1:]) == 0
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def examples(rng):
    columns = {f"count{n}": rng.integers(0, 1000, DISTINCT) for n in range(12)}
    columns |= {f"category{n}": [rng.bytes(4).hex() for _ in range(DISTINCT)] for n in range(12)}
    return batch.build_examples(columns | {"embedding": rng.random((DISTINCT, 32), np.float32)})


def events(rng):
    def summary():
        return {"value": [{"tag": f"layer{n}/loss", "simple_value": x} for n, x in enumerate(rng.random(20).tolist())]}

    return [Event(wall_time=rng.random(), step=step, summary=summary()).encode() for step in range(DISTINCT)]


def peak_megabytes(*arguments):
    command = [sys.executable, "-c", PEAK_MEMORY, "convert", *arguments]
    return int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) * 1024 / 1e6


def measure(make, type_name, size):
    """Return the peaks on the way there and back."""
    import pyarrow.parquet

    payloads = list(make(np.random.default_rng(1)))
    rounds = -(-size // sum(map(len, payloads)))
    with tempfile.TemporaryDirectory() as folder:
        source, table = os.path.join(folder, "in.tfrecord"), os.path.join(folder, "out.parquet")
        count = records.write(source, (payload for _ in range(rounds) for payload in payloads))
        there = peak_megabytes(source, table, "--type", type_name)
        assert pyarrow.parquet.read_metadata(table).num_rows == count
        return there, peak_megabytes(table, os.devnull, "--to", "tfrecord")


def rows():
    if sys.platform != "linux" or not importlib.util.find_spec("pyarrow"):
        print("command: needs Linux and pyarrow, and is left out", file=sys.stderr)
        return
    # An Event's table is wide and nearly all null, which Parquet writes slowly.
    for make, name, gigabytes in (examples, "Example", 1), (events, "Event", 0.2):
        peaks = functools.cache(functools.partial(measure, make, f"tensorflow.{name}", int(gigabytes * 1e9)))
        job = f"{gigabytes} GB of {name} records"
        yield Figure(f"{job} to Parquet: peak memory", lambda peaks=peaks: peaks()[0], "MB", at_most=300)
        yield Figure(f"{job} from Parquet: peak memory", lambda peaks=peaks: peaks()[1], "MB", at_most=300)
