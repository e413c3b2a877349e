"""`parse_examples` and `build_examples` against TensorFlow itself."""

import random

import numpy as np
import pytest
import tensorflow as tf

import fastproto
from fastproto import batch
from fastproto.batch import Fixed, Ragged
from tests.batch.examples import entry, example, payloads_of, random_table, random_values
from tests.support.wire import delimited, integer

DTYPES = {"int64": tf.int64, "float32": tf.float32, "bytes": tf.string}
KINDS = {"int64_list": "int64", "float_list": "float32", "bytes_list": "bytes"}
DEFAULTS = {"int64": -1, "float32": 0.25, "bytes": b"?"}


def by_tensorflow(payloads, features):
    theirs = {
        name: tf.io.FixedLenFeature(feature.shape, DTYPES[feature.dtype], feature.default)
        if isinstance(feature, Fixed)
        else tf.io.RaggedFeature(DTYPES[feature.dtype], row_splits_dtype=tf.int64)
        for name, feature in features.items()
    }
    return tf.io.parse_example(payloads, theirs)


def assert_same(payloads, features):
    ours = batch.parse_examples(payloads, features, threads=2)
    for name, theirs in by_tensorflow(payloads, features).items():
        mine = ours[name]
        if isinstance(theirs, tf.RaggedTensor):
            assert np.array_equal(mine.offsets, theirs.row_splits.numpy()), name
            mine, theirs = np.asarray(mine.values), theirs.values
        assert mine.dtype == theirs.numpy().dtype and np.array_equal(mine, theirs.numpy()), name


@pytest.mark.parametrize("file", ["clicks.tfrecord", "tokens.tfrecord", "small.tfrecord"])
def test_the_corpus(shared, file):
    payloads = list(tf.data.TFRecordDataset(str(shared / "corpus" / file)).as_numpy_iterator())
    lengths = {}
    for payload in payloads:
        for name, feature in tf.train.Example.FromString(payload).features.feature.items():
            kind = feature.WhichOneof("kind")
            lengths.setdefault((name, KINDS[kind]), set()).add(len(getattr(feature, kind).value))
    assert_same(payloads, {name: Ragged(dtype) for name, dtype in lengths})
    fixed = {name: Fixed(dtype, (), DEFAULTS[dtype]) for (name, dtype), seen in lengths.items() if seen == {1}}
    assert_same(payloads, fixed)


@pytest.mark.parametrize("seed", range(10))
def test_random_examples(seed):
    rng = random.Random(seed)
    table = random_table(rng, 50)
    features = {
        name: Fixed(DTYPES[dtype], [count], random_values(rng, dtype, count)) if count else Ragged(DTYPES[dtype])
        for name, (dtype, count, _) in table.items()
        if name.isascii() and name  # TensorFlow names an op after each feature.
    }
    assert_same(payloads_of(table, lambda names: rng.sample(list(names), len(names))), features)


@pytest.mark.parametrize("feature", [Fixed("int64", [2], [8, 9]), Ragged("int64")], ids=repr)
def test_unusual_forms(feature):
    first, second = example(x=("int64", [1, 2])), example(x=("int64", [3, 4]))
    unpacked = delimited(1, entry("x", delimited(3, integer(1, 5), integer(1, -6))))
    assert_same([b"", first + second, delimited(1, entry("x")), unpacked, first + integer(7, 1)], {"x": feature})


@pytest.mark.parametrize(
    ("payload", "feature"),
    [
        (example(x=("float32", [1])), Fixed("int64")),
        (example(x=("float32", [1])), Ragged("int64")),
        (example(x=("float32", [])), Ragged("int64")),
        (example(x=("int64", [1, 2])), Fixed("int64")),
        (example(x=("int64", [])), Fixed("int64", default=0)),
        (example(), Fixed("int64")),
        (example(x=("int64", [1]))[:-1], Ragged("int64")),
    ],
)
def test_both_refuse(payload, feature):
    with pytest.raises(tf.errors.InvalidArgumentError):
        by_tensorflow([payload], {"x": feature})
    with pytest.raises(fastproto.DecodeError):
        batch.parse_examples([payload], {"x": feature})


def test_tensorflow_reads_what_we_build():
    columns = {"image": np.arange(12.0).reshape(3, 2, 2), "label": [4, None, -6], "words": [["a", "é"], [], None]}
    features = {"image": Fixed("float32", (2, 2)), "label": Fixed("int64", default=0), "words": Ragged(bytes)}
    parsed = by_tensorflow(batch.build_examples(columns), features)
    assert np.array_equal(parsed["image"].numpy(), columns["image"])
    assert parsed["label"].numpy().tolist() == [4, 0, -6]
    assert parsed["words"].to_list() == [[b"a", "é".encode()], [], []]
