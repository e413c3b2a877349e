"""Read a TFRecord file of `tf.train.Example`s into NumPy arrays, a batch at a time, without TensorFlow.

python examples/tfrecord_to_numpy.py
"""

import tempfile
from pathlib import Path

import numpy as np

from fastproto import batch, records
from fastproto.batch import Fixed, Ragged

FEATURES = {"label": Fixed("int64"), "embedding": Fixed("float32", shape=(4,)), "tokens": Ragged("int64")}

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "train.tfrecord.gz")
    columns = {
        "label": np.arange(1000) % 2,
        "embedding": np.random.default_rng(0).random((1000, 4), np.float32),
        "tokens": [list(range(row % 5)) for row in range(1000)],
    }
    records.write(path, batch.build_examples(columns))

    for payloads in records.read_batches(path, 400):
        arrays = batch.parse_examples(payloads, FEATURES)
        tokens = arrays["tokens"]  # Row i is tokens.values[tokens.offsets[i] : tokens.offsets[i + 1]].
        print(f"embedding {arrays['embedding'].shape}, {arrays['label'].sum()} positive, {len(tokens.values)} tokens")
