"""Tables of Examples and SequenceExamples."""

import io
import random

import pyarrow as pa
import pytest

from fastproto import DecodeError, arrow, batch, records
from fastproto.batch import Fixed, Ragged
from fastproto.schemas.tensorflow import Example, SequenceExample
from tests.arrow.examples import KINDS, message_of, random_rows
from tests.arrow.test_round_trips import via_duckdb, via_parquet, via_polars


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


def test_a_name_keeps_its_zero_bytes():
    one = {"int64_list": {"value": [1]}}
    lists = {"feature_list": {"b\0c": {"feature": [one]}}}
    message = SequenceExample(context={"feature": {"a\0b": one}}, feature_lists=lists)
    payloads = arrow.encode_examples(arrow.decode_examples([message], sequence=True), sequence=True)
    assert batch.decode(SequenceExample, payloads) == [message]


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
