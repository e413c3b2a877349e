"""Tables of Examples and SequenceExamples."""

import io
import random

import pyarrow as pa
import pytest

from fastproto import DecodeError, arrow, batch, records
from fastproto.batch import Fixed, Ragged
from fastproto.schemas.tensorflow import Example, SequenceExample
from tests.arrow.test_round_trips import via_duckdb, via_parquet, via_polars

VALUES = {
    "int64_list": [0, 1, -1, 300, 2**55, 2**63 - 1],
    "float_list": [0.0, 1.5, -2.25],
    "bytes_list": [b"", b"a", b"8 bytes!", b"\xff" * 9, b"x" * 200],
}
KINDS = {f"{kind[0]}{'x' * size}": kind for kind in VALUES for size in (0, 7, 130)}


def feature_of(name, values):
    return {} if values is None else {KINDS[name]: {"value": values}}


def random_rows(rng, count):
    """Later rows have more of the features, so that chunks differ in what they have met."""

    def some(make, row):
        return {name: make(name) for name in list(KINDS)[: 1 + row // 4] if rng.random() < 0.8}

    def values(name):
        return rng.choices(VALUES[KINDS[name]], k=rng.choice([0, 1, 1, 1, 3, 40]))

    def steps(name):
        return [rng.choice([None, values(name), values(name)]) for _ in range(rng.randrange(4))]

    return [(some(values, row), some(steps, row)) for row in range(count)]


def message_of(context, lists, sequence):
    features = {"feature": {name: feature_of(name, values) for name, values in context.items()}}
    if not sequence:
        return Example(features=features)
    lists = {name: {"feature": [feature_of(name, step) for step in steps]} for name, steps in lists.items()}
    return SequenceExample(context=features, feature_lists={"feature_list": lists})


@pytest.mark.parametrize("sequence", [False, True])
def test_features_are_found_and_written_back(sequence, threads):
    rows = random_rows(random.Random(sequence), 80)
    messages = [message_of(*row, sequence) for row in rows]
    table = arrow.decode_examples([None, *messages], sequence=sequence, threads=threads)
    table.validate(full=True)
    names = sorted(KINDS)
    assert table.column_names == names + ["feature_lists"] * sequence
    expected = [{name: context.get(name) for name in names} for context, _ in rows]
    for row, (_, lists) in zip(expected, rows, strict=True):
        row.update({"feature_lists": {name: lists.get(name) for name in names}} if sequence else {})
    assert table.to_pylist() == [dict.fromkeys(table.column_names), *expected]
    for tool in (pa.table, via_parquet, via_duckdb, via_polars):
        payloads = arrow.encode_examples(tool(table.slice(1)), sequence=sequence)
        assert batch.decode(type(messages[0]), payloads) == messages


def test_a_feature_list_may_show_its_kind_late(threads):
    messages = [message_of({}, {"i": steps}, True) for steps in [[None]] * 50 + [[[7]]]]
    table = arrow.decode_examples(messages, sequence=True, threads=threads)
    assert table.schema.field(0).type == pa.struct({"i": pa.list_(pa.list_(pa.int64()))})
    assert [row["i"] for row in table["feature_lists"].to_pylist()] == [[None]] * 50 + [[[7]]]


def test_features_that_are_given():
    payloads = batch.build_examples({"grid": [[1, 2, 3, 4], None], "n": [None, 5], "s": ["é", None], "other": [1, 2]})
    features = {"s": Fixed("str"), "grid": Fixed("int64", (2, 2)), "n": Fixed("int64", default=-1), "no": Ragged(float)}
    table = arrow.decode_examples([*payloads, None], features, valid="ok")
    table.validate(full=True)
    assert table.to_pydict() == {
        "s": ["é", None, None],
        "grid": [[[1, 2], [3, 4]], None, None],
        "n": [-1, 5, None],
        "no": [None] * 3,
        "ok": [True, True, False],
    }
    assert table["no"].type == pa.list_(pa.float32())


def test_bad_rows(threads):
    good, other_kind, too_long = (batch.build_examples({"x": [rows]})[0] for rows in ([1], [1.5], [1, 2]))
    errors = []
    payloads = [good, other_kind, good + b"\x0a", too_long] * 20
    table = arrow.decode_examples(payloads, {"x": Fixed("int64")}, on_error=errors.append, threads=threads)
    assert table["x"].to_pylist() == [1, None, None, None] * 20
    assert [error.record for error in errors] == [row for row in range(80) if row % 4]
    with pytest.raises(DecodeError, match=r"feature 'x' holds .* only one kind"):
        arrow.decode_examples([good] * 40 + [other_kind], on_error=errors.append, threads=threads)


def test_a_feature_named_as_the_lists():
    message = SequenceExample(context={"feature": {"feature_lists": {"int64_list": {}}}})
    with pytest.raises(ValueError, match="a feature is named 'feature_lists'"):
        arrow.decode_examples([message], sequence=True)
    assert arrow.decode_examples([message.encode()]).to_pylist() == [{"feature_lists": []}]


def test_too_many_features():
    message = Example(features={"feature": {str(n): {"int64_list": {}} for n in range(10_001)}})
    with pytest.raises(ValueError, match=r"more than 10,000 features.*features="):
        arrow.decode_examples([message])


def test_a_first_pass_finds_the_features_of_all_files(tmp_path):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    records.write(tmp_path / "1.tfrecord", batch.build_examples({"b": [1]}))
    records.write(tmp_path / "2.tfrecord", batch.build_examples({"a": [0.5]}))
    assert arrow.read_examples(tmp_path).read_all().to_pydict() == {"a": [None, [0.5]], "b": [[1], None]}
    data = (tmp_path / "1.tfrecord").read_bytes()
    with pytest.raises(ValueError, match="features="):
        arrow.read_examples(Pipe(data))
    assert arrow.read_examples(Pipe(data), {"b": Fixed("int64")}).read_all().to_pydict() == {"b": [1]}
