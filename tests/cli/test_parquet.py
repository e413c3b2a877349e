import json
from datetime import datetime
from pathlib import Path

import pytest

from fastproto import records
from fastproto.schemas.google.protobuf import FileDescriptorSet
from fastproto.schemas.tensorflow import Event, Example, SequenceExample
from tests.records.reference import frame

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

MODELS = [
    {"name": "a", "batch": 0, "rate": 0.5, "input": [{"name": "x", "dims": [1, 2]}]},
    {"name": None, "batch": 7, "rate": None, "input": []},
]
LINES = b'{"name":"a","batch":0,"rate":0.5,"input":[{"name":"x","dims":["1","2"]}]}\n{"batch":7}\n'


def features(**values):
    kinds = {int: "int64_list", float: "float_list", bytes: "bytes_list"}
    return {"feature": {name: {kinds[type(each[0])]: {"value": each}} for name, each in values.items()}}


def test_messages_go_to_a_table_and_back(run, serving):
    assert run(f"convert - a.parquet {serving}", stdin=LINES) == (0, b"", "")
    assert pq.read_table("a.parquet").to_pylist() == MODELS
    for result in (
        run(f"convert a.parquet --to jsonl {serving}"),
        run("convert --to jsonl -s serving.binpb", stdin=Path("a.parquet").read_bytes()),
    ):
        assert list(map(json.loads, result.lines)) == list(map(json.loads, LINES.splitlines()))
    assert run(f"verify a.parquet {serving}").lines == ["a.parquet: ok, 2 records"]


def test_a_table_from_elsewhere_is_read(run, serving):
    pq.write_table(pa.table({"batch": pa.array([1, None], pa.int8()), "name": ["a", "b"]}), "a.parquet")
    assert run(f"convert a.parquet --to delimited {serving}").data == b"\x05\x0a\x01a\x10\x01\x03\x0a\x01b"
    run("convert a.parquet --to delimited").refused("--type")


def test_fields_are_picked_both_ways(run, serving):
    assert run(f"convert - a.parquet --fields batch,input.name {serving}", stdin=LINES) == (0, b"", "")
    assert pq.read_table("a.parquet").to_pylist() == [{"batch": 0, "input": [{"name": "x"}]}, {"batch": 7, "input": []}]
    pq.write_table(pa.Table.from_pylist([{**MODELS[0], "extra": 1}]), "b.parquet")
    result = run(f"convert b.parquet --to json --fields name --fields input.name {serving}")
    assert json.loads(result.data) == {"name": "a", "input": [{"name": "x"}]}
    run(f"convert - c.parquet --fields bacth {serving}", stdin=LINES).refused("did you mean 'batch'")
    run(f"convert b.parquet c.jsonl --fields bacth {serving}").refused("did you mean 'batch'")
    run(f"convert - c.jsonl --fields batch {serving}", stdin=LINES).refused("Parquet")


def test_a_bad_table_is_refused_with_its_place(run, serving):
    pq.write_table(pa.table({"bacth": [1]}), "a.parquet")
    run(f"convert a.parquet a.tfrecord {serving}").refused("a.parquet", "did you mean 'batch'")
    assert run(f"convert a.parquet --to delimited --ignore-unknown {serving}").data == b"\0"
    pq.write_table(pa.table({"batch": [*range(20_000), 2**40]}), "a.parquet")
    run(f"convert a.parquet a.tfrecord {serving}").refused("a.parquet", "20000", "batch")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes()[:-9])
    run(f"convert a.parquet a.tfrecord {serving}").refused("a.parquet")
    assert not Path("a.tfrecord").exists()


def test_a_bad_record_is_named_and_nothing_is_written(run):
    Path("a.tfrecord").write_bytes(frame([b"\x0a\x01a"] * 20_000 + [b"\x0a\x01\xff"]))
    run("convert a.tfrecord a.parquet -t NodeDef").refused("a.tfrecord: record 20000", "NodeDef.name", "UTF-8")
    assert [path.name for path in Path().iterdir()] == ["a.tfrecord"]


def test_a_pipe_gets_no_footer_after_a_fault(run):
    result = run("convert --to parquet -t NodeDef", stdin=frame([b"\x0a\x01a", b"\xff"]))
    assert result.status == 2 and not result.data[4:].endswith(b"PAR1")


def test_unknown_fields_get_a_warning(run, serving):
    result = run(f"convert - a.parquet {serving}", stdin=frame([b"\x10\x01", b"\x22\x06\x0a\x01a\xf8\x01\x07"]))
    assert result.status == 0 and "warning: 1 message had fields" in result.errors


def test_no_records_make_an_empty_table(run, serving):
    assert run(f"convert - a.parquet {serving}").status == 0
    assert pq.read_table("a.parquet").column_names == list(MODELS[0])


def test_a_range_and_a_compression(run):
    data = frame([Event(step=step).encode() for step in range(9)])
    result = run("convert --to parquet -t tensorflow.Event --skip 2 -n 3 --compression gzip", stdin=data)
    file = pq.ParquetFile(pa.BufferReader(result.data))
    assert file.read()["step"].to_pylist() == [2, 3, 4]
    assert file.metadata.row_group(0).column(0).compression == "GZIP"


def test_a_time_out_of_range_names_the_option(run):
    field = {"name": "due", "number": 1, "type": "TYPE_MESSAGE", "type_name": ".google.protobuf.Timestamp"}
    file = {"name": "task.proto", "message_type": [{"name": "Task", "field": [field]}]}
    Path("task.binpb").write_bytes(FileDescriptorSet(file=[file]).encode())
    line, data = "convert - a.parquet -s task.binpb -t Task", b'{"due": "9999-01-01T00:00:00Z"}'
    run(line, stdin=data).refused("due", "--time-unit")
    assert run(f"{line} --time-unit us", stdin=data).status == 0
    assert pq.read_table("a.parquet").cast(pa.schema({"due": "timestamp[us]"})).to_pylist() == [
        {"due": datetime(9999, 1, 1)}
    ]


@pytest.mark.parametrize("source", ["a.tfrecord", "-"])
def test_examples_get_a_column_for_each_feature(run, source):
    examples = [Example(features=features(id=[n])) for n in range(20_000)] + [Example(features=features(x=[0.5, 1.5]))]
    records.write("a.tfrecord", examples)
    assert run(f"convert {source} a.parquet -t Example", stdin=Path("a.tfrecord").read_bytes()) == (0, b"", "")
    assert pq.read_table("a.parquet")[-2:].to_pylist() == [{"id": [19_999], "x": None}, {"id": None, "x": [0.5, 1.5]}]
    assert run("convert a.parquet b.tfrecord").status == 0
    assert list(records.read("b.tfrecord", Example)) == examples
    assert run("convert a.tfrecord b.parquet -t Example --fields x").status == 0
    assert pq.read_table("b.parquet").column_names == ["x"]
    run("convert a.tfrecord b.parquet -t Example --fields idd").refused("did you mean 'id'")


def test_sequence_examples_go_there_and_back(run):
    steps = {"feature_list": {"t": {"feature": [{"int64_list": {"value": [n]}} for n in (1, 2)]}}}
    example = SequenceExample(context=features(id=[b"a"]), feature_lists=steps)
    records.write("a.tfrecord", [example])
    assert run("convert a.tfrecord a.parquet -t SequenceExample") == (0, b"", "")
    assert pq.read_table("a.parquet").to_pylist() == [{"id": [b"a"], "feature_lists": {"t": [[1], [2]]}}]
    assert run("convert a.tfrecord b.parquet -t SequenceExample --fields feature_lists.t").status == 0
    for line in "convert b.parquet", "convert a.parquet --fields feature_lists.t":
        assert SequenceExample.decode(run(f"{line} --to binary").data) == SequenceExample(
            context={}, feature_lists=steps
        )
    assert run("diff a.tfrecord a.parquet -t SequenceExample") == (0, b"", "")


def test_feature_lists_are_not_lost_in_silence(run):
    steps = {"feature_list": {"t": {"feature": [{"float_list": {"value": [1]}}] * 3}}}
    records.write("a.tfrecord", [SequenceExample(context=features(id=[1]), feature_lists=steps)])
    assert run("show --features a.tfrecord").lines[-1].split() == ["feature_lists.t", "float", "3", "0"]
    assert "warning: 1 message had fields" in run("convert a.tfrecord a.parquet -t Example").errors


def test_features_are_listed(run):
    rows = [features(id=[1], tags=[b"a", b"b"]), features(id=[2], tags=[b"c"]), features(id=[3], x=[0.5]), features()]
    records.write("a.tfrecord", [Example(features=row) for row in rows])
    assert [line.split() for line in run("show --features a.tfrecord").lines] == [
        ["#", "4", "records"],
        ["feature", "kind", "length", "missing"],
        ["id", "int64", "1", "1", "(25%)"],
        ["tags", "bytes", "1-2", "2", "(50%)"],
        ["x", "float", "1", "3", "(75%)"],
    ]
    assert run("show --features a.tfrecord -n 1").lines[-1].split() == ["tags", "bytes", "2", "0"]
    run("show --features a.tfrecord -t NodeDef").refused("Example")


def test_the_row_labels_of_pandas_are_no_field(run):
    pytest.importorskip("pandas").DataFrame({"name": ["a", "b", "c"]}, index=[5, 7, 6]).to_parquet("a.parquet")
    assert run("convert a.parquet -t NodeDef --to jsonl --limit 1").lines == ['{"name":"a"}']


def test_nested_enums_are_read_across_row_groups(run):
    values = [[{"tensor": {"dtype": name}}] for name in ("DT_FLOAT", "DT_INT32", "DT_FLOAT")]
    events = [Event(summary={"value": value}) for value in values]
    records.write("a.tfrecord", events)
    assert run("convert a.tfrecord a.parquet --type tensorflow.Event").status == 0
    pq.write_table(pq.read_table("a.parquet"), "b.parquet", row_group_size=2)
    assert run("convert b.parquet b.tfrecord") == (0, b"", "")
    assert list(records.read("b.tfrecord", Event)) == events
