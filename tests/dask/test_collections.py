import gzip
import os
import sys
import threading

import pytest

pytest.importorskip("distributed")
pytest.importorskip("dask.dataframe")

import dask
import dask.bag
import dask.dataframe
import pandas as pd
import pyarrow as pa
from dask.sizeof import sizeof
from distributed import Client, LocalCluster

import fastproto
from fastproto import DecodeError, arrow, batch, records
from fastproto.batch import Fixed, Ragged
from fastproto.dask import read_columns, read_records, read_table, write_records
from fastproto.schemas.google.protobuf import FileDescriptorSet
from fastproto.schemas.tensorflow import AttrValue, Event, Example, NodeDef
from tests.records.reference import frame, index_of
from tests.support import run_python


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        # Dask waits for ever for a result that cannot be pickled.
        watchdog = threading.Timer(180, client.close)
        watchdog.start()
        yield client
        watchdog.cancel()


def test_messages_go_to_worker_processes_and_back(client, tmp_path, monkeypatch):
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    events = [Event(step=step) for step in range(1, 25)]
    paths = write_records(dask.bag.from_sequence(events, npartitions=12), "new/part-*.gz")
    assert paths == [os.path.abspath(f"new/part-{number:05}.gz") for number in range(12)]
    assert gzip.decompress((tmp_path / "new" / "part-00000.gz").read_bytes()) == frame([b"\x10\x01", b"\x10\x02"])
    bag = read_records("new/*.gz", Event)
    assert bag.npartitions == 12
    assert bag.compute() == events
    assert read_records(paths[:1]).compute() == [b"\x10\x01", b"\x10\x02"]


def test_a_bag_can_be_used_twice(tmp_path):
    records.write(tmp_path / "a", [b"x", b"y", b"z"])
    bag = read_records(tmp_path / "a")
    assert dask.bag.zip(bag, bag).compute() == [(b"x", b"x"), (b"y", b"y"), (b"z", b"z")]
    assert dask.compute(bag.count(), bag.max()) == (3, b"z")


def test_a_loaded_schema_travels(tmp_path):
    point = {"name": "Point", "field": [{"name": "x", "number": 1, "type": "TYPE_INT32", "label": "LABEL_OPTIONAL"}]}
    Point = fastproto.load(FileDescriptorSet(file=[{"name": "p.proto", "message_type": [point]}]))["Point"]
    points = dask.bag.range(4, npartitions=2).map(lambda x: Point(x=x))
    delayed = write_records(points, tmp_path / "out", format="delimited", compute=False)
    assert not (tmp_path / "out").exists()
    paths = dask.compute(*delayed)
    assert (tmp_path / "out" / "part-00001.delimited").read_bytes() == b"\x02\x08\x02\x02\x08\x03"
    assert read_records(paths, Point, format="delimited").compute() == [Point(x=x) for x in range(4)]
    assert read_columns(paths, Point, ["x"], format="delimited")["x"].sum().compute() == 6


def test_columns_keep_their_dtypes_in_every_partition(tmp_path):
    records.write(tmp_path / "0", [Event(step=1, file_version="v")])
    records.write(tmp_path / "1", [])
    records.write(tmp_path / "2", [Event(graph_def=b"\xff"), Event(summary={"value": [{"tag": "a"}, {"tag": "b"}]})])
    records.write(tmp_path / "3", [Event(step=2**60 + 1, session_log={"status": 1})])
    fields = ["step", "file_version", "graph_def", "summary.value.tag", "session_log.status"]
    table = read_columns(tmp_path / "*", Event, fields)
    for partition in dask.compute(*table.to_delayed()):
        assert partition.dtypes.to_dict() == table.dtypes.to_dict()
    result = table.compute()
    assert result["step"].dtype == "int64" and result["step"].tolist() == [1, 0, 0, 2**60 + 1]
    assert result["file_version"].isna().tolist() == [False, True, True, True]
    assert result["graph_def"].iloc[1] == b"\xff"
    assert result["summary.value.tag"].iloc[2] == ["a", "b"]
    assert result["session_log.status"].iloc[3] == 1


def example(**features):
    kinds = {int: "int64_list", float: "float_list", bytes: "bytes_list"}
    feature = {name: {kinds[type(values[0])]: {"value": values}} for name, values in features.items()}
    return Example(features={"feature": feature})


def test_features_of_examples(tmp_path):
    first = example(label=[1], box=[0.5, 1.0, 2.0, 3.0], ids=[7, 8], name=[b"\xff"])
    records.write(tmp_path / "a", [first] * 9999 + [example(box=[4.0] * 4, name=[b"b"])])
    features = {
        "label": Fixed("int64", default=-1),
        "box": Fixed("float32", (2, 2)),
        "ids": Ragged("int64"),
        "name": Fixed(bytes),
    }
    result = read_columns(tmp_path / "a", Example, features).compute()
    assert len(result) == 10_000
    assert {name: result[name].tail(2).tolist() for name in features} == {
        "label": [1, -1],
        "box": [[[0.5, 1.0], [2.0, 3.0]], [[4.0, 4.0], [4.0, 4.0]]],
        "ids": [[7, 8], []],
        "name": [b"\xff", b"b"],
    }
    with pytest.raises(DecodeError, match="label") as caught:
        read_columns(tmp_path / "a", Example, {"label": Fixed("int64")}).compute()
    assert (caught.value.file, caught.value.record) == (str(tmp_path / "a"), 9999)


def test_a_fault_arrives_with_its_place(tmp_path):
    (tmp_path / "a").write_bytes(frame([b"\x0a\x01a", b"\x0a\x01\xff"]))
    for collection in read_records(tmp_path / "a", NodeDef), read_columns(tmp_path / "a", NodeDef, ["name"]):
        with pytest.raises(DecodeError) as caught:
            collection.compute()
        assert (caught.value.file, caught.value.record, caught.value.offset) == (str(tmp_path / "a"), 1, 33)


@pytest.mark.parametrize("indexed", [False, True])
def test_blocksize_splits_plain_files(tmp_path, indexed):
    payloads = [Event(step=step, file_version="v" * (2000 if step == 150 else 20)).encode() for step in range(128, 228)]
    records.write(tmp_path / "a", payloads)
    (tmp_path / "a.idx").write_bytes(index_of(payloads))
    records.write(tmp_path / "b", [])
    (tmp_path / "b.idx").touch()
    records.write(tmp_path / "c.gz", payloads)
    options = {"blocksize": "400 B", "index": tmp_path if indexed else None}
    bag = read_records(tmp_path, **options)
    assert bag.compute() == payloads * 2
    *plain, empty, compressed = bag.map_partitions(lambda records: [len(records)]).compute()
    assert 1 <= min(plain) <= max(plain) <= 10 and (empty, compressed) == (0, 100)
    assert read_columns(tmp_path, Event, ["step"], **options)["step"].compute().tolist() == [*range(128, 228)] * 2
    records.write(tmp_path / "a", payloads[::-1])
    with pytest.raises(DecodeError, match="has changed"):
        bag.compute()


def test_a_fault_in_a_block_has_its_place_in_the_file(tmp_path):
    records.write(tmp_path / "a", [b"\x0a\x02ok"] * 98 + [b"\x0a\x02o\xff", b"\x0a\x02ok"])
    with pytest.raises(DecodeError, match=r"record 98: .* at byte 1975"):
        read_columns(tmp_path / "a", NodeDef, ["name"], blocksize=500).compute()
    (tmp_path / "a.idx").write_bytes(index_of([bytes(4)] * 30 + [bytes(3), bytes(5)] + [bytes(4)] * 68))
    with pytest.raises(DecodeError, match=r"record 30: the index .* at byte 600"):
        read_records(tmp_path, blocksize=500, index=tmp_path).compute()


def test_only_the_columns_of_a_query_are_parsed(tmp_path):
    records.write(tmp_path / "a", batch.build_examples({"a": [1, 2], "b": [3, 4]}))
    table = read_columns(tmp_path / "a", Example, {name: Fixed("int64") for name in ("missing", "a", "b")})
    assert table[table["a"] > 1]["b"].sum().compute() == 4
    assert table[["b", "a"]].compute().to_numpy().tolist() == [[3, 1], [4, 2]]
    with pytest.raises(DecodeError, match="missing"):
        table.compute()


def test_lists_survive_a_shuffle_and_parquet(tmp_path):
    rows = [(f"n{number}", ["x"] * (number % 3)) for number in range(9)]
    records.write(tmp_path / "a", [NodeDef(name=name, input=inputs) for name, inputs in rows])
    table = read_columns(tmp_path / "a", NodeDef, ["name", "input"], blocksize=60)
    assert table["input"].dtype == pd.ArrowDtype(pa.large_list(pa.large_string()))
    table[table["name"] != ""].to_parquet(tmp_path / "out")
    stored = dask.dataframe.read_parquet(tmp_path / "out")
    for other in table.shuffle("name"), table.sort_values("name").shuffle("name"), stored, stored.shuffle("name"):
        result = other.compute()
        assert sorted(zip(result["name"], result["input"].tolist(), strict=True)) == rows
        assert result["input"].list.len().sum() == len(result["input"].explode().dropna()) == 9
    source = "import pandas, sys; print([list(row) for row in pandas.read_parquet(sys.argv[1])['input']])"
    assert run_python(source, tmp_path / "out").strip() == str([inputs for _, inputs in rows])


def test_dask_knows_the_size_of_messages_and_columns():
    event = Event(graph_def=bytes(10**7))
    column = batch.to_columns(Event, [event], ["graph_def"])
    for value in event, [Event.decode(event.encode())], column:
        assert 10**7 <= sizeof(value) < 2.1 * 10**7


def test_whole_messages_as_a_table(tmp_path):
    big = 2**60 + 1
    events = [
        Event(step=1, log_message={"level": "WARN"}),
        Event(step=2, summary={"value": [{"image": {"height": 3}}]}),
    ]
    records.write(tmp_path / "events", events * 3)
    table = read_table(tmp_path / "events", Event, blocksize=60, fields=["step", "log_message", "summary.value.image"])
    assert set(table.columns) == {"step", "summary", "log_message"}
    assert table["step"].dtype == "int64" and table["step"].sum().compute() == 9 and len(table) == 6
    assert table["summary"].compute().iloc[1]["value"][0]["image"]["height"] == 3

    values = [
        AttrValue(type="DT_FLOAT"),
        AttrValue(shape={"dim": [{"size": big}]}),
        AttrValue(func={"attr": {"a": {"i": big}}}),
    ]
    records.write(tmp_path / "values", values)
    table = read_table(tmp_path / "values", AttrValue, blocksize=30)
    table.to_parquet(tmp_path / "out")
    for other in table, table.shuffle("type"), dask.dataframe.read_parquet(tmp_path / "out"):
        found = arrow.encode(AttrValue, other.compute().reset_index(drop=True)).to_pylist()
        assert sorted(found) == sorted(value.encode() for value in values)
    assert table.groupby("type").size().compute().to_dict() == {"DT_FLOAT": 1}


def test_a_table_parses_only_the_columns_of_a_query(tmp_path):
    stamp = {"name": "at", "number": 1, "type": "TYPE_MESSAGE", "type_name": ".google.protobuf.Timestamp"}
    row = {"name": "Row", "field": [stamp, {"name": "x", "number": 2, "type": "TYPE_INT32"}]}
    file = {"name": "r.proto", "dependency": ["google/protobuf/timestamp.proto"], "message_type": [row]}
    Row = fastproto.load(FileDescriptorSet(file=[file]))["Row"]
    records.write(tmp_path / "a", [Row(x=1), Row(x=2, at={"seconds": 10**11})])  # Too late for nanoseconds.
    table = read_table(tmp_path / "a", Row)
    assert table["x"].sum().compute() == 3
    with pytest.raises(DecodeError, match=r"record 1: .*time_unit"):
        table.compute()
    assert read_table(tmp_path / "a", Row, time_unit="s")["at"].isna().compute().tolist() == [True, False]


def test_a_rewritten_file_is_read_anew(tmp_path):
    records.write(tmp_path / "a", [Event(step=1)])
    kept = read_records(tmp_path / "a").persist(), read_columns(tmp_path / "a", Event, ["step"]).persist()
    assert [len(collection.compute()) for collection in kept] == [1, 1]
    records.write(tmp_path / "a", [Event(step=2)])
    assert read_records(tmp_path / "a").compute() == [b"\x10\x02"]
    assert read_columns(tmp_path / "a", Event, ["step"]).compute()["step"].tolist() == [2]


def test_mistakes_are_refused_before_any_task_runs(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(FileNotFoundError):
        read_records(tmp_path / "*.none")
    with pytest.raises(ValueError, match="format"):
        read_records(tmp_path / "a", format="csv")
    with pytest.raises(ValueError, match="blocksize"):
        read_records(tmp_path / "a", blocksize=0)
    with pytest.raises(ValueError, match="step"):
        read_columns(tmp_path / "a", Event, ["stpe"])
    with pytest.raises(TypeError, match="Example"):
        read_columns(tmp_path / "a", Event, {"step": Fixed("int64")})
    with (tmp_path / "a").open("rb") as file, pytest.raises(TypeError, match="open file"):
        read_records(file)
    with pytest.raises(TypeError, match="Bag"):
        write_records([b"a"], tmp_path / "out")
    with pytest.raises(ValueError, match="folder"):
        write_records(dask.bag.from_sequence([b"a"]), tmp_path / "out.tfrecord.gz")


@pytest.mark.parametrize(
    ("option", "hint"),
    [("time_units", "; did you mean 'time_unit'?"), ("blocksze", "; did you mean 'blocksize'?"), ("valid", "")],
)
def test_an_unknown_option_is_named_with_the_nearest_one(tmp_path, option, hint):
    with pytest.raises(TypeError) as caught:
        read_table(tmp_path, Event, **{option: 1})
    assert str(caught.value) == f"read_table() has no option {option!r}{hint}"


@pytest.mark.skipif(sys.platform == "win32", reason="a name cannot hold a star")
def test_a_star_in_the_working_folder_is_no_pattern(tmp_path, monkeypatch):
    (folder := tmp_path / "a*").mkdir()
    monkeypatch.chdir(folder)
    assert write_records(dask.bag.from_sequence([b"a"]), "out") == [str(folder / "out" / "part-00000.tfrecord")]
