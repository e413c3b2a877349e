"""Batches of messages to and from NumPy columns."""

from __future__ import annotations

import importlib
import importlib.util
import marshal
import os
import random
import tempfile
import time
from collections import deque

import numpy as np

from bench.harness import OURS, UPB, Disagreement, Figure, Row, same, shared
from bench.peers import classes
from fastproto import batch, records
from fastproto.batch import Column, Fixed, Ragged
from fastproto.schemas.tensorflow import Example
from fastproto.schemas.tensorflow.tpu import AdadeltaParameters, TPUEmbeddingConfiguration

TF = "tf.data"
BATCH = 1024
RECORDS = 20 * BATCH
CONFIGS = 1_000_000
DTYPES = {"int64_list": "int64", "float_list": "float32", "bytes_list": "bytes"}
DEFAULTS = {"int64": 0, "float32": 0.0, "bytes": b""}
Table = TPUEmbeddingConfiguration.TableDescriptor


def make_click(rng, features):
    features["label"].int64_list.value.append(int(rng.random() < 0.25))
    for index in (index for index in range(39) if rng.random() < 0.9):
        category = int(rng.paretovariate(0.4)) % 10**6
        if index < 13:
            features[f"I{index + 1}"].float_list.value.append(rng.random())
        elif index < 26:
            features[f"C{index - 12}"].int64_list.value.append(category)
        else:
            features[f"C{index - 12}"].bytes_list.value.append(b"%08x" % (category * 2654435761 % 2**32))


def make_tokens(rng, features):
    features["doc_id"].int64_list.value.append(rng.randrange(10**4))
    features["input_ids"].int64_list.value.extend(int(50_000 ** rng.random()) for _ in range(512))


def load_examples(file, make):
    """Return payloads, and a spec for each feature: Fixed if its length never varies."""
    theirs = classes(Example)[UPB]
    path = shared("corpus", file)
    if path:
        messages = [theirs.FromString(payload) for payload in records.read(path)]
        payloads = list(records.read(path))
    else:
        rng, messages = random.Random(1), [theirs() for _ in range(1000)]
        for message in messages:
            make(rng, message.features.feature)
        payloads = [message.SerializeToString() for message in messages]
    lengths = {}
    for message in messages[:1000]:
        for name, feature in message.features.feature.items():
            kind = feature.WhichOneof("kind")
            lengths.setdefault((name, DTYPES[kind]), []).append(len(getattr(feature, kind).value))
    features = {}
    for (name, dtype), seen in sorted(lengths.items()):
        if set(seen) == {1}:
            features[name] = Fixed(dtype, default=DEFAULTS[dtype])
        else:
            features[name] = Fixed(dtype, seen[0]) if len(set(seen)) == 1 else Ragged(dtype)
    return (payloads * (RECORDS // len(payloads) + 1))[:RECORDS], features


def plain(columns):
    return {name: (c.values, c.offsets) if isinstance(c, Column) else c for name, c in columns.items()}


def our_batches(path, features):
    for payloads in records.read_batches(path, BATCH):
        yield plain(batch.parse_examples(payloads, features))


def upb_batches(path, features, to_array):
    """upb reads no files, so it is given our reader."""
    parse = classes(Example)[UPB].FromString
    for payloads in records.read_batches(path, BATCH):
        maps = [parse(payload).features.feature for payload in payloads]
        yield {name: upb_column([m.get(name) for m in maps], spec, to_array) for name, spec in features.items()}


def upb_column(found, spec, to_array):
    if isinstance(spec, Fixed) and spec.shape == ():
        default = spec.default
        if spec.dtype == "int64":
            return np.array([default if f is None else f.int64_list.value[0] for f in found], np.int64)
        if spec.dtype == "float32":
            return np.array([default if f is None else f.float_list.value[0] for f in found], np.float32)
        return np.array([default if f is None else f.bytes_list.value[0] for f in found], object)
    kind = "int64_list" if spec.dtype == "int64" else "float_list"
    arrays = [to_array(getattr(f, kind).value, spec.dtype) for f in found]
    if isinstance(spec, Fixed):
        return np.stack(arrays)
    return np.concatenate(arrays), np.cumsum([0, *map(len, arrays)])


def tensorflow_batches(tf, path, features, size=BATCH):
    dtypes = {"int64": tf.int64, "float32": tf.float32, "bytes": tf.string}
    specs = {
        name: tf.io.FixedLenFeature(spec.shape, dtypes[spec.dtype], spec.default)
        if isinstance(spec, Fixed)
        else tf.io.RaggedFeature(dtypes[spec.dtype], row_splits_dtype=tf.int64)
        for name, spec in features.items()
    }

    def parse(payloads):
        parsed = tf.io.parse_example(payloads, specs)
        return {name: (t.values, t.row_splits) if isinstance(t, tf.RaggedTensor) else t for name, t in parsed.items()}

    options = tf.data.Options()
    options.threading.private_threadpool_size = 1
    options.threading.max_intra_op_parallelism = 1
    options.autotune.enabled = False
    dataset = tf.data.TFRecordDataset(path, buffer_size=1 << 20).batch(size).map(parse).with_options(options)
    return dataset.as_numpy_iterator


def last_values(columns):
    return {name: (column[0] if isinstance(column, tuple) else column)[-100:] for name, column in columns.items()}


def file_row(job, path, features, tf, upb_target):
    ways = {
        OURS: [lambda: our_batches(path, features)],
        UPB: [lambda: upb_batches(path, features, np.asarray)],
    }
    if any(isinstance(spec, Ragged) or spec.shape for spec in features.values()):
        ways[UPB].append(lambda: upb_batches(path, features, lambda values, dtype: np.array(values[:], dtype)))
    if tf:
        ways[TF] = [tensorflow_batches(tf, path, features, size) for size in (BATCH, BATCH // 4, BATCH * 4)]
    # A timed run keeps only its last batch, as a pipeline keeps none; so all are compared here.
    for library, starts in ways.items():
        if not all(same(*pair) for pair in zip(ways[OURS][0](), starts[0](), strict=True)):
            raise Disagreement(f"{job}: {library} gives other columns")
    runs = {
        library: [lambda start=start: deque(start(), maxlen=1)[0] for start in starts]
        for library, starts in ways.items()
    }
    note = "" if tf else "TensorFlow is not installed, so tf.data is left out"
    return Row(job, runs, answer=last_values, target={TF: 5, UPB: upb_target}, note=note)


def import_tensorflow():
    if not importlib.util.find_spec("tensorflow"):
        return None
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    tf = importlib.import_module("tensorflow")
    # parse_example cuts a batch up for this pool, whatever the dataset's options say.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    return tf


def speedup(call):
    best = {1: float("inf"), 2: float("inf")}
    for threads in [1, 2] * 9:
        start = time.perf_counter()
        result = call(threads)
        best[threads] = min(best[threads], time.perf_counter() - start)
        del result  # The caller frees it, on one thread, whenever it likes.
    return best[1] / best[2]


def threads_figure(job, call):
    return Figure(f"two threads: {job}", lambda: speedup(call), "x", at_least=1.6)


def example_rows():
    tf = import_tensorflow()
    kinds = [("click logs", "clicks.tfrecord", make_click, 20), ("token sequences", "tokens.tfrecord", make_tokens, 6)]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "examples.tfrecord")
        for kind, file, make, upb_target in kinds:
            payloads, features = load_examples(file, make)
            records.write(path, payloads)
            yield file_row(f"TFRecord to NumPy: {RECORDS:,} {kind}", path, features, tf, upb_target)
            yield from example_threads(kind, [*records.read([path] * 5)], features)


def example_threads(kind, payloads, features):
    yield threads_figure(f"parse_examples, {kind}", lambda n: batch.parse_examples(payloads, features, threads=n))
    columns = batch.parse_examples(payloads, {name: Ragged(spec.dtype) for name, spec in features.items()})
    yield threads_figure(f"build_examples, {kind}", lambda n: batch.build_examples(columns, threads=n))


def optimizer_configs(rng):
    """Two floats: the smallest config there is, so the cost is all in the rows."""
    theirs = classes(AdadeltaParameters)[UPB]
    columns = {"rho": rng.uniform(0.5, 1, CONFIGS).astype("f4"), "epsilon": rng.random(CONFIGS, "f4") / 1000}

    def read(payloads):
        rho, epsilon = [], []
        for message in map(theirs.FromString, payloads):
            rho.append(message.rho)
            epsilon.append(message.epsilon)
        return {"rho": np.array(rho, "f4"), "epsilon": np.array(epsilon, "f4")}

    def write():
        message, payloads = theirs(), []  # Filling one message again is upb's fastest way.
        for message.rho, message.epsilon in zip(*(column.tolist() for column in columns.values()), strict=True):
            payloads.append(message.SerializeToString())
        return payloads

    return "optimizer configs", AdadeltaParameters, columns, read, write


def table_configs(rng):
    """A string, integers, and floats two and three messages down."""
    theirs = classes(Table)[UPB]
    names = [f"table_{index}" for index in range(CONFIGS)]
    columns = {
        "name": Column(names),
        "vocabulary_size": rng.integers(1, 10**7, CONFIGS),
        "dimension": rng.choice(np.array([16, 64, 128, 512], "i4"), CONFIGS),
        "optimization_parameters.learning_rate.constant": rng.random(CONFIGS, "f4"),
        "optimization_parameters.adadelta.rho": rng.random(CONFIGS, "f4"),
        "optimization_parameters.adadelta.epsilon": rng.random(CONFIGS, "f4"),
    }
    numbers = list(columns.values())[1:]

    def read(payloads):
        lists = name, size, dimension, rate, rho, epsilon = [], [], [], [], [], []
        for message in map(theirs.FromString, payloads):
            parameters = message.optimization_parameters
            adadelta = parameters.adadelta
            name.append(message.name)
            size.append(message.vocabulary_size)
            dimension.append(message.dimension)
            rate.append(parameters.learning_rate.constant)
            rho.append(adadelta.rho)
            epsilon.append(adadelta.epsilon)
        dtypes = [object, *(column.dtype for column in numbers)]
        return dict(zip(columns, map(np.array, lists, dtypes), strict=True))

    def write():
        message, payloads = theirs(), []
        rate, adadelta = message.optimization_parameters.learning_rate, message.optimization_parameters.adadelta
        for row in zip(names, *(column.tolist() for column in numbers), strict=True):
            message.name, message.vocabulary_size, message.dimension, rate.constant, adadelta.rho, adadelta.epsilon = (
                row
            )
            payloads.append(message.SerializeToString())
        return payloads

    return "table configs", Table, columns, read, write


def config_rows(kind, ours, columns, upb_read, upb_write):
    def read(payloads, threads=1):
        return batch.to_columns(ours, payloads, columns, threads=threads)

    def write(threads=1):
        return batch.from_columns(ours, columns, threads=threads)

    payloads = upb_write()
    yield Row(
        f"to_columns: a million {kind}", {OURS: lambda: read(payloads), UPB: lambda: upb_read(payloads)}, target=20
    )
    stored = marshal.dumps(payloads, 2)
    floor = {"making the bytes objects": lambda: marshal.loads(stored)}
    yield Row(f"from_columns: a million {kind}", {OURS: write, UPB: upb_write}, target=20, references=floor)
    yield Row(
        f"to columns and back: a million {kind}",
        {
            OURS: lambda: batch.from_columns(ours, read(payloads)),
            UPB: lambda: upb_read(payloads) and upb_write(),
        },
        target=20,
    )
    yield threads_figure(f"to_columns, {kind}", lambda n: read(payloads, n))
    yield threads_figure(f"from_columns, {kind}", write)


def rows():
    yield from example_rows()
    for make in (optimizer_configs, table_configs):
        yield from config_rows(*make(np.random.default_rng(1)))
