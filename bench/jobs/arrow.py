"""Payloads to and from Arrow tables."""

from __future__ import annotations

import importlib
import importlib.util
import os
import random
import subprocess
import sys
import tempfile
from functools import partial

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2, wrappers_pb2

import fastproto
from bench.harness import OURS, UPB, Figure, Row
from bench.jobs.columns import DEFAULTS, import_tensorflow, load_examples, make_click, make_tokens, speedup
from bench.peers import classes
from fastproto import records
from fastproto.batch import Fixed
from fastproto.schemas.tensorflow import SequenceExample

PTARS = "ptars"
TF = "tf.io"
ROWS = 50_000
# A field is `name:type`, with `*` after a repeated type, `?` after an optional one and `|` after a member of a oneof.
MESSAGES = {
    "Money": "currency:string units:int64 nanos:int32",
    "Item": "sku:string quantity:int32 price:Money tags:string*",
    "Address": "street:string city:string zip:string country:string",
    "Customer": "id:int64 email:string address:Address",
    "Order": "id:string created:Timestamp status:Status customer:Customer items:Item* labels:Order.LabelsEntry* "
    "discount:double? note:StringValue gift:bool",
    "AnyValue": "string_value:string| bool_value:bool| int_value:int64| double_value:double|",
    "KeyValue": "key:string value:AnyValue",
    "SpanEvent": "time_unix_nano:fixed64 name:string attributes:KeyValue*",
    "Span": "trace_id:bytes span_id:bytes parent_span_id:bytes name:string kind:Status start_time_unix_nano:fixed64 "
    "end_time_unix_nano:fixed64 attributes:KeyValue* events:SpanEvent*",
    "Trace": "resource:KeyValue* scope:string spans:Span*",
    "Tick": "id:int64 price:double size:int32 buy:bool spread:float",
    "Log": "when:Timestamp level:Status request:string message:string host:string labels:Log.LabelsEntry* code:sint32",
    "Sensor": "device:string readings:float* ids:int64* ok:bool",
    "Point": "x:double y:double",
    "Route": "id:uint64 path:Point* name:StringValue",
}


def descriptors():
    kinds = descriptor_pb2.FieldDescriptorProto
    files = descriptor_pb2.FileDescriptorSet()
    for module in (timestamp_pb2, wrappers_pb2):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    file = files.file.add(name="shop.proto", package="shop", syntax="proto3", dependency=[f.name for f in files.file])
    file.enum_type.add(name="Status", value=[{"name": n, "number": i} for i, n in enumerate(["NEW", "PAID", "SENT"])])

    def fill(message, fields):
        for number, (name, kind) in enumerate((each.split(":") for each in fields.split()), 1):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if kind[-1] in "?|":
                field.oneof_index, field.proto3_optional = 0, kind[-1] == "?"
                del message.oneof_decl[:]
                message.oneof_decl.add(name="_choice")
            if (kind := kind.rstrip("*?|")).islower():
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            else:
                field.type = kinds.TYPE_ENUM if kind == "Status" else kinds.TYPE_MESSAGE
                field.type_name = f".{'google.protobuf' if kind in ('Timestamp', 'StringValue') else 'shop'}.{kind}"

    for name, fields in MESSAGES.items():
        fill(message := file.message_type.add(name=name), fields)
        if "LabelsEntry" in fields:
            fill(message.nested_type.add(name="LabelsEntry", options={"map_entry": True}), "key:string value:string")
    return files


def make_order(rng, index):
    def item():
        price = {"currency": "USD", "units": rng.randrange(300), "nanos": rng.randrange(100) * 10**7}
        tags = rng.sample(["sale", "new", "fragile"], rng.randrange(3))
        return {"sku": f"SKU-{rng.randrange(10**5)}", "quantity": rng.randint(1, 5), "price": price, "tags": tags}

    address = {"street": f"{rng.randrange(999)} Long Street", "city": "Lyon", "zip": "69001", "country": "FR"}
    return {
        "id": f"order-{index:08}",
        "created": {"seconds": 1_700_000_000 + index, "nanos": rng.randrange(10**9)},
        "status": rng.randrange(3),
        "customer": {"id": rng.randrange(10**7), "email": f"user{index}@example.com", "address": address},
        "items": [item() for _ in range(rng.randint(1, 3))],
        "labels": {"channel": rng.choice(["web", "shop"])},
        "discount": rng.choice([None, 0.1]),
        "note": {"value": "leave at the door"} if rng.random() < 0.2 else None,
        "gift": rng.random() < 0.1,
    }


def make_trace(rng, index):
    def attributes(count):
        keys = ["http.method", "http.route", "http.status_code", "net.peer.name", "db.statement", "retry", "load"]
        values = [{"string_value": "/api/v1/orders"[: rng.randint(3, 14)]}, {"int_value": rng.randrange(600)}]
        values += [values[0], {"bool_value": True}, {"double_value": rng.random()}]
        return [{"key": key, "value": rng.choice(values)} for key in rng.sample(keys, count)]

    def span():
        start = 1_700_000_000 * 10**9 + index
        ids = {"trace_id": rng.randbytes(16), "span_id": rng.randbytes(8), "parent_span_id": rng.randbytes(8)}
        events = [{"time_unix_nano": start, "name": "retry", "attributes": attributes(1)}] * rng.randrange(2)
        times = {"start_time_unix_nano": start, "end_time_unix_nano": start + rng.randrange(10**9)}
        return {**ids, **times, "name": "GET /orders", "kind": 2, "attributes": attributes(5), "events": events}

    return {"resource": attributes(4), "scope": "io.tracing.http", "spans": [span() for _ in range(rng.randint(4, 8))]}


def make_tick(rng, index):
    return {"id": 10**7 + index, "price": rng.random(), "size": rng.randrange(1000), "buy": True, "spread": 0.5}


def make_log(rng, index):
    words = ["the", "request", "to", "Zürich", "timed", "out", "after", "3", "tries"]
    return {
        "when": {"seconds": 1_700_000_000 + index},
        "level": rng.randrange(3),
        "request": rng.randbytes(18).hex(),
        "message": " ".join(rng.choices(words, k=rng.randint(3, 40))),
        "host": f"web-{rng.randrange(99)}.example.internal",
        "labels": {"shard": str(index)},
        "code": -rng.randrange(99),
    }


def make_sensor(rng, index):
    readings = [rng.random() for _ in range(rng.randint(4, 40))]
    return {"device": f"d{index}", "readings": readings, "ids": rng.sample(range(10**6), rng.randrange(9)), "ok": True}


def make_route(rng, index):
    path = [{"x": rng.random(), "y": rng.random()} for _ in range(rng.randint(2, 12))]
    return {"id": rng.getrandbits(64), "path": path, "name": {"value": "home"}}


class Job:
    """One message type in both libraries, and payloads of it."""

    def __init__(self, files, name, make, count):
        pool = descriptor_pool.DescriptorPool()
        for file in files.file:
            pool.Add(file)
        self.descriptor = pool.FindMessageTypeByName(f"shop.{name}")
        self.upb = message_factory.GetMessageClass(self.descriptor)
        self.ours = fastproto.load(files.SerializeToString())[f"shop.{name}"]
        rng = random.Random(1)
        distinct = [self.upb(**make(rng, index)).SerializeToString() for index in range(min(count, 5000))]
        self.payloads = [bytes(memoryview(payload)) for payload in distinct * (count // len(distinct))]

    def messages(self, payloads):
        return [self.upb.FromString(payload) for payload in payloads[:: len(payloads) // 100].to_pylist()]


def message_rows(arrow, job, what, target):
    pa = importlib.import_module("pyarrow")
    payloads, column = job.payloads, pa.array(job.payloads)
    table = arrow.decode(job.ours, payloads)
    reads = {OURS: [partial(arrow.decode, job.ours, payloads), partial(arrow.decode, job.ours, column)]}
    writes = {OURS: partial(arrow.encode, job.ours, table)}
    if importlib.util.find_spec(PTARS):
        handler = importlib.import_module(PTARS).HandlerPool([job.descriptor.file]).get_for_message(job.descriptor)
        reads[PTARS] = [partial(handler.list_to_record_batch, payloads), partial(handler.array_to_record_batch, column)]
        writes[PTARS] = partial(handler.record_batch_to_array, handler.list_to_record_batch(payloads))
    else:
        target = None
    yield Row(f"to a table: {what}", reads, answer=lambda t: job.messages(arrow.encode(job.ours, t)), target=target)
    yield Row(f"from a table: {what}", writes, answer=job.messages, target=target)


def bad_payloads_row(arrow, job):
    damaged = [payload[:-1] + b"\x80" * 11 if row % 100 == 50 else payload for row, payload in enumerate(job.payloads)]
    runs = {
        OURS: lambda: arrow.decode(job.ours, damaged, on_error=[].append),
        "no bad payloads": partial(arrow.decode, job.ours, job.payloads),
    }
    return Row("to a table: orders, 1% bad, with on_error", runs, answer=lambda table: table[:50], target=1 / 1.2)


def example_rows(arrow, tf):
    dtypes = tf and {"int64": tf.int64, "float32": tf.float32, "bytes": tf.string}
    for what, file, make in [("click logs", "clicks", make_click), ("token sequences", "tokens", make_tokens)]:
        payloads, features = load_examples(f"{file}.tfrecord", make)
        runs = {OURS: partial(arrow.decode_examples, payloads)}
        name = next(name for name, spec in features.items() if spec.dtype == "int64" and isinstance(spec, Fixed))
        if tf:
            specs = {
                key: tf.io.FixedLenFeature(spec.shape, dtypes[spec.dtype], spec.default)
                if isinstance(spec, Fixed)
                else tf.io.RaggedFeature(dtypes[spec.dtype])
                for key, spec in features.items()
            }
            runs[TF] = partial(tf.function(partial(tf.io.parse_example, features=specs)), tf.constant(payloads))
        answer = {
            OURS: lambda table, name=name: [n for row in table[name].to_pylist() for n in row or [DEFAULTS["int64"]]],
            TF: lambda parsed, name=name: parsed[name].numpy().ravel().tolist(),
        }
        job = f"Examples to a table, features unknown: {len(payloads):,} {what}"
        yield Row(job, runs, answer=answer, target=tf and 3, note="tf.io is given the features" if tf else "")


def sequence_row(arrow, tf):
    rng, payloads = random.Random(1), []
    for index in range(5000):
        message = classes(SequenceExample)[UPB]()
        message.context.feature["user"].int64_list.value.append(index)
        lists = message.feature_lists.feature_list
        for _ in range(rng.randint(5, 40)):
            lists["item"].feature.add().int64_list.value.append(rng.randrange(10**6))
            lists["scores"].feature.add().float_list.value.extend(rng.random() for _ in range(4))
            lists["action"].feature.add().bytes_list.value.append(rng.choice([b"view", b"click", b"buy"]))
        payloads.append(message.SerializeToString())
    runs = {OURS: partial(arrow.decode_examples, payloads, sequence=True)}
    if tf:
        step = tf.io.FixedLenSequenceFeature
        lists = {"item": step([], tf.int64), "scores": step([4], tf.float32), "action": step([], tf.string)}
        context = {"user": tf.io.FixedLenFeature([], tf.int64)}
        parse = tf.function(lambda batch: tf.io.parse_sequence_example(batch, context, lists))
        runs[TF] = partial(parse, tf.constant(payloads))
    answer = {
        OURS: lambda table: [sum(step[0] for step in row["item"]) for row in table["feature_lists"].to_pylist()],
        TF: lambda parsed: parsed[1]["item"].numpy().sum(axis=1).tolist(),
    }
    return Row(f"SequenceExamples to a table: {len(payloads):,} sessions", runs, answer=answer, target=tf and 3)


TO_PARQUET = """
import sys
import pyarrow.parquet, fastproto
from fastproto import arrow

reader = arrow.read([sys.argv[2]] * int(sys.argv[3]), fastproto.load(sys.argv[1])["shop.Order"])
with pyarrow.parquet.ParquetWriter(sys.argv[4], reader.schema) as writer:
    for batch in reader:
        writer.write_batch(batch)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def parquet_memory(files, payloads):
    with tempfile.TemporaryDirectory() as folder:
        schema, path, output = (os.path.join(folder, name) for name in ("shop.binpb", "orders.tfrecord", "out.parquet"))
        with open(schema, "wb") as file:
            file.write(files.SerializeToString())
        records.write(path, payloads * 10)
        times = -(-(10**9) // os.path.getsize(path))
        return int(subprocess.check_output([sys.executable, "-c", TO_PARQUET, schema, path, str(times), output])) / 1000


def rows():
    if not importlib.util.find_spec("pyarrow"):
        return
    arrow, files = importlib.import_module("fastproto.arrow"), descriptors()
    orders = Job(files, "Order", make_order, ROWS)
    yield from message_rows(arrow, orders, f"{ROWS:,} orders", 3)
    yield from message_rows(arrow, Job(files, "Trace", make_trace, 10_000), "10,000 traces", 3)
    yield from message_rows(arrow, Job(files, "Tick", make_tick, 500_000), "500,000 flat messages", 3)
    yield from message_rows(arrow, Job(files, "Log", make_log, 30_000), "30,000 log lines", 3)
    yield from message_rows(arrow, Job(files, "Sensor", make_sensor, ROWS), f"{ROWS:,} packed sensor readings", 3)
    yield from message_rows(arrow, Job(files, "Route", make_route, ROWS), f"{ROWS:,} lists of points", 3)
    yield from message_rows(arrow, Job(files, "Order", make_order, 100), "100 orders", 1.5)
    yield bad_payloads_row(arrow, orders)

    many = orders.payloads * 4
    table = arrow.decode(orders.ours, many)
    for name, call in (
        ("to", partial(arrow.decode, orders.ours, many)),
        ("from", partial(arrow.encode, orders.ours, table)),
    ):
        measure = partial(speedup, lambda threads, call=call: call(threads=threads))
        yield Figure(f"two threads: orders {name} a table", measure, "x", at_least=1.7)
    if sys.platform == "linux":
        yield Figure("memory: 1 GB of records to Parquet", partial(parquet_memory, files, orders.payloads), "MB", 300)

    tf = import_tensorflow()
    yield from example_rows(arrow, tf)
    yield sequence_row(arrow, tf)
