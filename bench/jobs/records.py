"""Reading and writing record files, with checksums on."""

from __future__ import annotations

import importlib
import importlib.util
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from bench.harness import OURS, Figure, Row, shared
from fastproto import records

FILE_SIZE = 20_000_000
BATCH = 1024
# The lengths of the corpus's records, for seeded stand-ins. Framing never looks inside a payload.
KINDS = {
    "click logs": ("clicks.tfrecord", 550, 650),
    "token sequences": ("tokens.tfrecord", 100, 1650),
    "events": ("events.out.tfevents", 35, 65),
    "100 kB images": (None, 50_000, 150_000),
}
PEAK_MEMORY = """
import sys
from fastproto import records
for _ in records.read_batches(sys.argv[1], 1024):
    pass
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def optional(name):
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def make_payloads(name, shortest, longest):
    path = name and shared("corpus", name)
    rng = random.Random(1)
    if path:
        some = list(records.read(path))
    else:
        some = [rng.randbytes(rng.randint(shortest, longest)) for _ in range(2_000_000 // longest)]
    size = sum(map(len, some))
    return some * max(1, min(FILE_SIZE // size, 100_000 // len(some)))


def tally(batches):
    """Keep no batch, as a pipeline keeps none; the count and the last record are the answer."""
    count = 0
    for batch in batches:
        count += len(batch)
    last = batch[-1]
    return count, last.numpy() if hasattr(last, "numpy") else last


def tally_each(payloads):
    count, last = deque(enumerate(payloads, 1), maxlen=1)[0]
    return count, bytes(last)


def tf_data(tf, path, size, buffer_size, compression):
    options = tf.data.Options()
    options.threading.private_threadpool_size = 1
    options.threading.max_intra_op_parallelism = 1
    options.autotune.enabled = False
    dataset = tf.data.TFRecordDataset(path, compression, buffer_size).batch(size).with_options(options)
    return lambda: tally(dataset)  # Its batches stay tensors, which spares it making Python objects.


def read_alone(path):
    buffer = bytearray(1 << 18)
    with open(path, "rb", 0) as file:
        while file.readinto(buffer):
            pass


def reading_row(job, path, size, tf, tfrecord, target=3, compression=None):
    runs = {OURS: [lambda: tally(records.read_batches(path, size)), lambda: tally_each(records.read(path))]}
    if tf:
        kind = (compression or "").upper()
        runs["tf.data"] = [tf_data(tf, path, size * n, buffer, kind) for n, buffer in [(1, None), (8, 1 << 22)]]
    if tfrecord:
        runs["tfrecord"] = lambda: tally_each(tfrecord.tfrecord_iterator(path, compression_type=compression))
    notes = [f"{name} is not installed" for name, peer in [("TensorFlow", tf), ("tfrecord", tfrecord)] if not peer]
    if tfrecord:
        notes.append("tfrecord checks no checksum and reuses one buffer")
    return Row(
        job,
        runs,
        target=target,
        references={} if compression else {"read()": lambda: read_alone(path)},
        note="; ".join(notes),
    )


def writing_row(job, path, payloads, tf):
    def ours():
        with open(path, "wb") as file:  # Like the peer, in place and without a sync.
            records.write(file, payloads)

    def theirs():
        with tf.io.TFRecordWriter(path) as writer:
            for payload in payloads:
                writer.write(payload)

    return Row(job, {OURS: ours, "TFRecordWriter": theirs}, answer=lambda _: Path(path).read_bytes())


def time_ratio(large, small):
    best = {large: float("inf"), small: float("inf")}
    for path in [large, small] * 7:
        start = time.process_time()
        tally(records.read_batches(path, BATCH))
        best[path] = min(best[path], time.process_time() - start)
    return best[large] / best[small]


def peak_memory(path):
    return int(subprocess.run([sys.executable, "-c", PEAK_MEMORY, path], capture_output=True, check=True).stdout)


def rows():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    tf = optional("tensorflow")
    if tf:  # tfrecord's own copy of the Example classes cannot be loaded beside TensorFlow's.
        sys.modules["tfrecord.example_pb2"] = tf.train
    tfrecord = optional("tfrecord")
    if not (tf or tfrecord):
        print("records: the races need TensorFlow or the tfrecord package, and are left out", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        path, large = os.path.join(folder, "small.tfrecord"), os.path.join(folder, "large.tfrecord")
        for kind, source in KINDS.items() if tf or tfrecord else ():
            payloads = make_payloads(*source)
            records.write(path, payloads)
            size = BATCH if source[0] else 32
            yield reading_row(
                f"read records: {len(payloads):,} {kind}", path, size, tf, tfrecord, 3 if source[0] else 1.1
            )
            if kind == "click logs":
                if tf:
                    yield writing_row(f"write records: {len(payloads):,} {kind}", path, payloads, tf)
                records.write(path, payloads[:10_000], compression="gzip")
                yield reading_row(f"read records: 10,000 {kind}, gzip", path, size, tf, tfrecord, 3, "gzip")

        # Both files are larger than the CPU's caches, or the small one would be read from there.
        payloads = make_payloads(*KINDS["click logs"]) * 3
        records.write(path, payloads)
        records.write(large, (payload for _ in range(10) for payload in payloads))
        yield Figure("read ten times the records: time", lambda: time_ratio(large, path), "x", at_most=12)
        if sys.platform == "linux":
            job = "read ten times the records: peak memory"
            yield Figure(job, lambda: peak_memory(large) / peak_memory(path), "x", at_most=1.1)
