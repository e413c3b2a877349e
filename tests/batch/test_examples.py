import pickle
import random
import struct

import numpy as np
import pytest

import fastproto
from fastproto import batch
from fastproto.batch import Column, Fixed, Ragged
from fastproto.schemas.tensorflow import Example
from tests.batch.examples import entry, example, payloads_of, random_table, random_values, value_list
from tests.support.inputs import damage
from tests.support.wire import FIXED32, delimited, group, integer, tag, varint

LISTS = {"int64": "int64_list", "float32": "float_list", "bytes": "bytes_list"}


def parse(payloads, feature, **options):
    return batch.parse_examples(payloads, {"x": feature}, **options)["x"]


def test_random_examples(threads):
    rng = random.Random(threads)
    for _ in range(30):
        table = random_table(rng, 15)
        payloads = payloads_of(table, lambda names: rng.sample(list(names), len(names)))
        features, expected = {}, {}
        for name in rng.sample(list(table), rng.randint(1, len(table))):
            dtype, count, rows = table[name]
            default = random_values(rng, dtype, count or 0)
            features[name] = Fixed(dtype, [count], default) if count else Ragged(dtype)
            expected[name] = [default if row is None else row for row in rows]
        parsed = batch.parse_examples(payloads, features, threads=threads)
        assert {name: column.tolist() for name, column in parsed.items()} == expected


def test_random_columns_are_built_in_the_order_of_their_names(threads):
    rng = random.Random(threads)
    for _ in range(20):
        table = random_table(rng, 15)
        columns = {name: rows for name, (_, _, rows) in table.items()}
        assert batch.build_examples(columns, threads=threads) == payloads_of(table, sorted)


def awkward_entry(rng, table):
    """An entry in a form that TensorFlow does not write."""

    def awkward_list():
        dtype = rng.choice(list(LISTS)) if rng.random() < 0.1 else table[name]
        values = random_values(rng, dtype, rng.choice([0, 1, 1, 1, 30]))
        if dtype == "int64" and rng.random() < 0.3:
            return delimited(3, *(tag(1, 0) + varint(value, rng.choice([0, 10])) for value in values), junk())
        if dtype == "float32" and rng.random() < 0.3:
            return delimited(2, *(tag(1, FIXED32) + struct.pack("<f", value) for value in values), junk())
        return value_list(dtype, values)

    def junk():
        return rng.choice([integer(9, 1), group(1, integer(1, 1)), delimited(4, b"?")]) if rng.random() < 0.05 else b""

    name = rng.choice(list(table))
    values = [delimited(2, *(awkward_list() for _ in range(rng.choice([0, 1, 1, 1, 1, 2]))), junk()) for _ in range(2)]
    parts = [delimited(1, name.encode()), *values[: rng.choice([0, 1, 1, 1, 1, 1, 1, 2])], junk()]
    if rng.random() < 0.1:
        parts.reverse()
    return delimited(1, *parts) + junk()


def expected_values(message, name, feature):
    """Return the row, or the words of its error."""
    value = message.features and message.features.feature.get(name)
    kind = value and value.which_oneof("kind")
    if not kind:
        return [] if isinstance(feature, Ragged) else [feature.default]
    if kind != LISTS[feature.dtype]:
        return "holds"
    values = list(getattr(value, kind).value)
    return values if isinstance(feature, Ragged) or len(values) == 1 else "has length"


@pytest.mark.parametrize("damaged", [False, True])
def test_any_payload_reads_as_decode_reads_it(damaged):
    rng = random.Random(damaged)
    table = {"i": "int64", "floats": "float32", "a long name": "bytes"}
    outcomes = set()
    for _ in range(1500):
        pieces = [[awkward_entry(rng, table) for _ in range(rng.randint(0, 2))] for _ in range(rng.choice([1, 1, 2]))]
        payload = b"".join(delimited(1, *piece) for piece in pieces)
        payload = damage(rng, payload) if damaged else payload
        features = {
            name: Ragged(dtype) if rng.random() < 0.6 else Fixed(dtype, 1, random_values(rng, dtype, 1)[0])
            for name, dtype in rng.sample(list(table.items()), 2)
        }
        plain = {name: (dtype, random_values(rng, dtype, 1)) for name, dtype in table.items()}
        payloads = [example(**plain), payload, example(**plain)]
        try:
            rows = {name: expected_values(Example.decode(payload), name, features[name]) for name in features}
            error = next((f"feature {name!r} {row}" for name, row in rows.items() if isinstance(row, str)), None)
        except fastproto.DecodeError as refusal:
            error = str(refusal)
        outcomes.add(error is None)
        if error:
            with pytest.raises(fastproto.DecodeError) as caught:
                batch.parse_examples(payloads, features)
            assert str(caught.value).startswith(f"record 1: {error}"), payload
        else:
            for name, column in batch.parse_examples(payloads, features).items():
                assert repr(column.tolist()) == repr([plain[name][1], rows[name], plain[name][1]]), payload
    assert outcomes == {False, True}


def test_shapes_and_dtypes():
    payloads = [example(i=("int64", [1, 2, 3, 4]), f=("float32", [0.5]), b=("bytes", [b"a\0", "é".encode()])), b""]
    features = {"i": Fixed(np.int64, (2, 2), 7), "f": Fixed(float, default=-1), "b": Fixed(bytes, [2], ["", b"z"])}
    i, f, b = batch.parse_examples(payloads, features).values()
    assert (i.dtype, i.tolist()) == ("int64", [[[1, 2], [3, 4]], [[7, 7], [7, 7]]])
    assert (f.dtype, f.tolist()) == ("float32", [0.5, -1])
    assert (b.dtype, b.tolist()) == (object, [[b"a\0", "é".encode()], [b"", b"z"]])
    assert batch.parse_examples(payloads, {"b": Fixed(str, 2, "?")})["b"].tolist() == [["a\0", "é"], ["?", "?"]]
    assert batch.parse_examples(payloads, {"b": Ragged(str)})["b"].tolist() == [["a\0", "é"], []]
    assert batch.parse_examples([], features)["i"].shape == (0, 2, 2)
    assert parse([example(x=("int64", []))], Fixed("int64", 0)).shape == (1, 0)


def test_a_batch_of_many_parts(threads):
    words = [b"%d" % (n * n % 5000) * (n % 12) for n in range(30_000)]
    columns = {"word": words, "n": np.arange(30_000), "pad": np.zeros((30_000, 30), np.float32)}
    features = {"word": Fixed(bytes), "n": Ragged("int64"), "none": Fixed("int64", default=3)}
    word, n, none = batch.parse_examples(batch.build_examples(columns), features, threads=threads).values()
    assert word.tolist() == words and (none == 3).all()
    assert np.array_equal(n.values, columns["n"]) and np.array_equal(n.offsets, np.arange(30_001))


def test_a_feature_without_a_list_is_missing():
    assert parse([delimited(1, entry("x"))], Fixed("int64", default=4)).tolist() == [4]


@pytest.mark.parametrize(
    ("bad", "feature", "text"),
    [
        (example(x=("float32", [1])), Fixed("int64"), "feature 'x' holds float32, not int64"),
        (example(x=("bytes", [])), Ragged("int64"), "feature 'x' holds bytes, not int64"),
        (example(x=("int64", [1, 2])), Fixed("int64"), r"feature 'x' has length 2, but shape \(\) needs 1"),
        (example(x=("int64", [])), Fixed("int64", default=0), "feature 'x' has length 0"),
        (example(y=("int64", [1])), Fixed("int64"), "feature 'x' is missing and has no default"),
        (example(x=("int64", [1]))[:-1], Fixed("int64"), "tensorflow.Example"),
    ],
)
def test_errors_name_the_record_and_the_feature(bad, feature, text, threads):
    good = [example(x=("int64", [1]))] * 20
    with pytest.raises(fastproto.DecodeError, match=f"record 20: {text}") as caught:
        parse([*good, bad, *good, bad], feature, threads=threads)
    assert caught.value.record == 20


def test_text_must_be_utf8():
    with pytest.raises(fastproto.DecodeError, match="record 0: feature 'x' is not valid UTF-8"):
        parse([example(x=("bytes", [b"\xff"]))], Fixed(str))


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        (["int32"], TypeError, "int64, float32, bytes or str, not 'int32'"),
        ([np.float64], TypeError, "int64, float32, bytes or str"),
        ([None], TypeError, "not None"),
        (["int64", [-1]], ValueError, "use Ragged"),
        (["int64", [None]], TypeError, "use Ragged"),
        (["int64", [2], [1, 2, 3]], ValueError, "default: expected one value or the 2 of shape"),
        (["int64", (), 0.5], TypeError, "default: expected int64, got float"),
        (["int64", (), 2**63], ValueError, "out of range"),
        ([bytes, (), 0], TypeError, "default: expected bytes, got int"),
    ],
)
def test_bad_features(arguments, error, text):
    with pytest.raises(error, match=text):
        Fixed(*arguments)


def test_features_must_be_specs():
    with pytest.raises(TypeError, match="feature 'x': expected Fixed or Ragged, got str"):
        parse([], "int64")


def test_features_pickle():
    fixed, ragged = pickle.loads(pickle.dumps([Fixed(np.dtype("f4"), [2], [1, 2]), Ragged("string")]))
    assert (fixed.dtype, fixed.shape, fixed.default, ragged.dtype) == ("float32", (2,), [1, 2], "bytes")


def test_the_dtype_of_a_column_chooses_the_list():
    columns = {
        "b": np.array([True]),
        "e": Column(np.zeros(0, np.float32), [0, 0]),
        "f": np.array([0.5]),
        "i": np.arange(4, dtype=np.uint8).reshape(1, 2, 2),
        "n": [[[1], [2, 3]]],
        "s": ["é"],
    }
    assert batch.build_examples(columns) == [
        example(
            b=("int64", [1]),
            e=("float32", []),
            f=("float32", [0.5]),
            i=("int64", [0, 1, 2, 3]),
            n=("int64", [1, 2, 3]),
            s=("bytes", ["é".encode()]),
        )
    ]


def test_a_large_example_is_built():
    assert batch.build_examples({"x": [bytes(20_000), None]}) == [example(x=("bytes", [bytes(20_000)])), example()]


@pytest.mark.parametrize(
    ("columns", "error", "text"),
    [
        ({"a": [1], "x": [1, 2]}, ValueError, "feature 'x': the column has 2 rows, but 'a' has 1"),
        ({"x": np.array([0, 2**63], np.uint64)}, ValueError, "feature 'x': .* out of range for int64, in row 1"),
        ({"x": [[1, None]]}, ValueError, "feature 'x': row 0 has None among its values"),
        ({"x": [1, "a"]}, TypeError, "feature 'x': expected str, got int in row 0"),
        ({"x": [[], []]}, TypeError, "feature 'x': empty lists do not show their type"),
        ({1: [1]}, TypeError, "name must be a str"),
    ],
)
def test_bad_columns(columns, error, text):
    with pytest.raises(error, match=text):
        batch.build_examples(columns)
