"""Record files in training loops and on clusters: random access, indexes, Dask and Beam."""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
import time
import tracemalloc

import numpy as np

from bench.harness import OURS, Figure, Row
from bench.jobs.records import optional
from fastproto import batch, records
from fastproto.records._index import write_index
from fastproto.schemas.tensorflow import Example

COUNT = 200_000
BATCH = 256
NUMBERS, IDS = [f"n{i}" for i in range(13)], [f"c{i}" for i in range(13)]
FEATURES = {name: batch.Fixed("float32") for name in NUMBERS} | {name: batch.Fixed("int64") for name in [*IDS, "label"]}


def examples(count):
    """Rows of a click log, about 600 bytes each."""
    rng = np.random.default_rng(1)
    columns = {name: rng.random(count, np.float32) for name in NUMBERS}
    columns |= {name: rng.integers(0, 2**40, count) for name in IDS}
    return batch.build_examples(columns | {"label": rng.integers(0, 2, count), "page": [rng.bytes(90)] * count})


def random_rows(folder, path, payloads):
    from array_record.python import array_record_module as theirs

    writer = theirs.ArrayRecordWriter(f"{folder}/a.array_record", "group_size:1,uncompressed")
    for payload in payloads:
        writer.write(payload)
    writer.close()
    options = "readahead_buffer_size:0", "readahead_buffer_size:0,max_parallelism:0"
    readers = [theirs.ArrayRecordReader(f"{folder}/a.array_record", option) for option in options]
    dataset = records.Dataset(path)
    batches = np.random.default_rng(2).integers(0, len(payloads), (16, BATCH)).tolist()

    def each(read):
        return lambda: [read(numbers) for numbers in batches][-1]

    runs = {OURS: each(dataset.__getitems__), "ArrayRecord": [each(reader.read) for reader in readers]}
    yield Row(f"random records: 16 batches of {BATCH}, 600 bytes each", runs, target=2)


def loader_rows(folder, payloads):
    import torch
    from tfrecord.torch.dataset import TFRecordDataset
    from torch.utils.data import DataLoader

    path = f"{folder}/some.tfrecord"
    records.write(path, payloads)

    def tensors(payloads):
        return {name: torch.from_numpy(array) for name, array in batch.parse_examples(payloads, FEATURES).items()}

    def epoch(loader):
        return lambda: sum(int(columns["label"].sum()) + int(columns["c0"].sum()) for columns in loader)

    kinds = {name: "float" if name in NUMBERS else "int" for name in FEATURES}
    runs = {
        OURS: epoch(DataLoader(records.Dataset(path), BATCH, shuffle=True, collate_fn=tensors)),
        "tfrecord": epoch(DataLoader(TFRecordDataset(path, None, kinds, shuffle_queue_size=1024), BATCH)),
    }
    note = "tfrecord shuffles within a queue of 1,024"
    yield Row(f"DataLoader: {len(payloads):,} shuffled Examples as tensors", runs, target=10, note=note)


def index_rows(path):
    from tfrecord.tools.tfrecord2idx import create_index

    def ours():
        with open(path + ".idx", "wb") as file:  # Like the peer, in place and without a sync.
            write_index(path, file)

    def written(_):
        with open(path + ".idx") as file:
            return file.read()

    runs = {OURS: ours, "tfrecord2idx": lambda: create_index(path, path + ".idx")}
    yield Row(f"build an index: {COUNT:,} records", runs, answer=written, target=5)


def index_memory(path):
    tracemalloc.start()
    try:
        return len(records.Dataset(path)) and tracemalloc.get_traced_memory()[1] / COUNT
    finally:
        tracemalloc.stop()


def beam_rows(payloads):
    from apache_beam.coders import ProtoCoder
    from google.protobuf import descriptor_pb2

    from fastproto import beam
    from fastproto.schemas.google.protobuf import DescriptorProto

    def round_trip(coder, message):
        coding = coder.get_impl()
        return lambda: coding.decode_nested(coding.encode_nested(message))

    fields = [{"name": f"field_{i}", "number": i, "type": 9, "label": 1, "json_name": f"f{i}"} for i in range(1, 12)]
    ours, theirs = (M(name="M", field=fields) for M in (DescriptorProto, descriptor_pb2.DescriptorProto))
    kinds = {
        "a built message of 11 children": (ours, theirs),
        "a decoded message of 11 children": (ours.decode(ours.encode()), theirs.FromString(ours.encode())),
    }
    if tfrecord := optional("tfrecord"):
        kinds["a decoded Example"] = Example.decode(payloads[0]), tfrecord.example_pb2.Example.FromString(payloads[0])
    for kind, (ours, theirs) in kinds.items():
        runs = {
            OURS: round_trip(beam.Coder(type(ours)), ours),
            "ProtoCoder": round_trip(ProtoCoder(type(theirs)), theirs),
        }
        answer = {"ProtoCoder": lambda message, ours=ours: ours.decode(message.SerializeToString())}
        yield Row(
            f"Beam coder: encode and decode {kind}",
            runs,
            answer=answer,
            target=1,
            note="ProtoCoder is not deterministic",
        )
    size = len(beam.Coder(Example).encode(Example.decode(payloads[0])))
    yield Figure("Beam coder: size over the payload's", lambda: size / len(payloads[0]), "x", at_most=1)


def peak_memory():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


class Cluster:
    """Sums every feature of one 1 GB file, on one worker and on two. The time includes finding the boundaries."""

    def __init__(self, folder, payloads):
        self.path, self.payloads, self.results = f"{folder}/large.tfrecord", payloads, {}

    def result(self, workers):
        from distributed import Client

        from fastproto.dask import read_columns

        if not os.path.exists(self.path):
            count = 10**9 * len(self.payloads) // (sum(map(len, self.payloads)) + 16 * len(self.payloads))
            records.write(self.path, itertools.islice(itertools.cycle(self.payloads), count))
            os.sync()  # Or the system would write it out during the measurement.
        if workers not in self.results:
            with Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
                times = []
                for _ in range(6):
                    start = time.perf_counter()
                    read_columns(self.path, Example, FEATURES, blocksize="64MB").sum().compute()
                    times.append(time.perf_counter() - start)
                self.results[workers] = min(times), max(client.run(peak_memory).values())
        return self.results[workers]


def rows():
    peers = {name: optional(name) for name in ("array_record", "tfrecord", "torch", "apache_beam", "distributed")}
    if missing := [name for name, module in peers.items() if not module]:
        print(f"training: the rows that need {', '.join(missing)} are left out", file=sys.stderr)
    payloads = examples(COUNT)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "a.tfrecord")
        records.write(path, payloads)
        if peers["array_record"]:
            yield from random_rows(folder, path, payloads)
        if peers["tfrecord"] and peers["torch"]:
            yield from loader_rows(folder, payloads[:4096])
        if peers["tfrecord"]:
            yield from index_rows(path)
        yield Figure("build an index: peak memory for each record", lambda: index_memory(path), "bytes", at_most=16)
        if peers["apache_beam"]:
            yield from beam_rows(payloads)
        if peers["distributed"] and sys.platform == "linux":
            cluster = Cluster(folder, payloads)
            job = "Dask, one 1 GB file"
            yield Figure(
                f"{job}: two workers against one",
                lambda: cluster.result(1)[0] / cluster.result(2)[0],
                "x",
                at_least=1.7,
            )
            yield Figure(f"{job}: a worker's peak memory", lambda: cluster.result(2)[1], "MB", at_most=500)
