"""Edit a TPU embedding config in place, lay another over it, and sweep it into 100,000 records.

python examples/tpu_sweep.py [FOLDER]

The work is done on copies of examples/tpu/, in FOLDER or else in a temporary one.
"""

import difflib
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fastproto import config, records
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingConfiguration

ADADELTA = 'table_descriptor[name="users"].optimization_parameters.adadelta'


@contextmanager
def timed(label):
    start = time.perf_counter()
    yield
    print(f"{label}: {(time.perf_counter() - start) * 1000:.1f} ms")


def main(folder):
    base, prod = (
        Path(shutil.copy(Path(__file__).with_name("tpu") / name, folder)) for name in ("base.pbtxt", "prod.pbtxt")
    )

    before = base.read_text().splitlines()
    with timed("edit in place"), config.edit(TPUEmbeddingConfiguration, base) as embedding:
        embedding.table_descriptor[0].dimension = 128
    for line in difflib.ndiff(before, base.read_text().splitlines()):
        if line[0] in "-+":
            print(" ", line)

    with timed("layer"):
        embedding = config.load(TPUEmbeddingConfiguration, base, prod, overrides=["sharding_strategy=MOD"])
    for path, old, new in config.diff(config.load(TPUEmbeddingConfiguration, base), embedding):
        print(f"  {path}: {old!r} -> {new!r}")

    axes = {f"{ADADELTA}.rho": np.linspace(0.8, 0.999, 1000), f"{ADADELTA}.epsilon": np.logspace(-9, -5, 100)}
    with timed("sweep 100,000 variants"):
        payloads = config.sweep(embedding, axes, grid=True)
    with timed("write them to a record file"):
        records.write(folder / "sweep.tfrecord", payloads)
    with timed("read them back"):
        variants = list(records.read(folder / "sweep.tfrecord", TPUEmbeddingConfiguration))

    last: AdadeltaParameters = config.get(variants[-1], ADADELTA)
    print(f"  {len(variants):,} configs; the last has {last.to_text(one_line=True)}")


with tempfile.TemporaryDirectory() as temporary, timed("in all"):
    main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary))
