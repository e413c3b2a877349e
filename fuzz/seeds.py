"""Where each target starts from. All of it is generated, with fixed seeds."""

import contextlib
import gzip
import io
import random
import zlib

from google.protobuf import descriptor_pb2

import fastproto
from fastproto import _codec, batch, records
from fastproto._schema import pickling
from fastproto.schemas.google import protobuf
from fuzz import targets
from tests.support import inputs, wire
from tests.support.schemas import OWN, PROTOS


def _encodings(name, count):
    rng = random.Random(name)
    return [inputs.random_message(rng, OWN.upb(name).DESCRIPTOR, 2) for _ in range(count)]


def binary():
    for index, name in enumerate(targets.NAMES):
        for data in _encodings(name, 60):
            yield bytes([index]) + data


def packed():
    rng = random.Random(0)
    for index in range(len(targets.KINDS)):
        for bits in (7, 14, 21, 35, 64):
            values = [rng.getrandbits(rng.choice([bits, rng.randint(1, bits)])) for _ in range(rng.choice([8, 200]))]
            yield bytes([index]) + b"".join(map(wire.varint, values))


def _messages():
    for name in targets.NAMES:
        yield from map(OWN.schema[name].decode, _encodings(name, 25))
    value = protobuf.Value(struct_value={"fields": {"a": {"list_value": {"values": [{"number_value": 1.5e-7}]}}}})
    known = [
        value,
        protobuf.Value(list_value={"values": [{"null_value": 0}, {"bool_value": True}, {"string_value": '"\n\u2028'}]}),
        protobuf.Timestamp(seconds=951782400, nanos=120000),
        protobuf.Duration(seconds=-3, nanos=-5),
        protobuf.FieldMask(paths=["a_b.c", "d"]),
        protobuf.DoubleValue(value=float("-inf")),
        protobuf.BytesValue(value=b"\xfb\xff\0"),
        protobuf.Option(name="n", value=fastproto.pack_any(value)),
    ]
    yield from known
    yield from map(fastproto.pack_any, [*known, fastproto.pack_any(value)])


def _texts(write, extra):
    for count, message in enumerate(_messages()):
        index = targets.TYPES.index(type(message))
        yield bytes([index | targets.FROM_BINARY]) + _codec.encode_partial(message)
        with contextlib.suppress(fastproto.EncodeError):
            yield bytes([index | count % 4 * targets.OPTION]) + write(message).encode()
    for index, text in extra:
        yield bytes([index | targets.IGNORE_UNKNOWN]) + text.encode()


def json():
    extra = [
        (1, r'{"optionalInt64": "1e3", "optional_string": "\ud83d\ude00\u00e9\/", "x": [{"y": null}, -0.5E+2]}'),
        (1, '{"optionalFloat": "NaN", "optionalBytes": "-_8", "optionalEnum": 2, "repeatedInt32": null}'),
        (9, '"2000-02-29T23:59:59.123456789+05:30"'),
    ]
    return _texts(lambda message: message.to_json(), extra)


def text():
    extra = [
        (0, "optional_int32: -0x1F; repeated_float: [1.5f, -inf, 1e3], # c\n optional_message < s: 'a' \"b\" >"),
        (0, r'optional_bytes: "\x7f\101\u00e9\U0001F600\n" optional_bool: t optional_uint32: 017 x { y: [1, {}] }'),
        (0, "Single { a: 1 } [two.ext_int32]: 3 map_int32_int32: [{key: 1 value: 2}] 30: 5"),
    ]
    return _texts(lambda message: message.to_text(), extra)


def record_files():
    for payloads in ([], [b""], [b"one", b"", b"x" * 200], [bytes(range(256))] * 3):
        for choice, name in enumerate(["tfrecord", "delimited"]):
            out = io.BytesIO()
            records.write(out, payloads, format=name)
            data = out.getvalue()
            yield from (bytes([choice | flag]) + data for flag in (0, 2, 4, 8, 10))
            yield bytes([choice]) + zlib.compress(data)
            yield bytes([choice]) + gzip.compress(data, mtime=0) * 2


def descriptors():
    """Small sets, so that a change to one byte matters: a few fields of the test schemas at a time."""
    rng = random.Random(0)
    for file in descriptor_pb2.FileDescriptorSet.FromString((PROTOS / "own.binpb").read_bytes()).file:
        for _ in range(1 if file.package == "awkward" else 12):
            small = descriptor_pb2.FileDescriptorSet(file=[file])
            for message in small.file[0].message_type:
                if message.name == "All":
                    _thin(message, rng)
            yield small.SerializeToString()


def _thin(message, rng):
    kept = {field.number for field in rng.sample(list(message.field), 6)}
    oneofs = [field for field in message.field if field.HasField("oneof_index")]
    kept |= {field.number for field in {field.oneof_index: field for field in oneofs}.values() if field.oneof_index < 2}
    kept -= {field.number for field in oneofs if field.proto3_optional}
    del message.oneof_decl[2:]
    for field in list(message.field):
        field.ClearField("json_name")
        if field.number not in kept:
            message.field.remove(field)
    used = {field.type_name.rpartition(".")[2] for field in message.field}
    for nested in [nested for nested in message.nested_type if nested.name not in used]:
        message.nested_type.remove(nested)


def pickles():
    for message in list(_messages())[::4]:
        yield bytes([targets.TYPES.index(type(message)) * 4]) + _codec.encode_partial(message)
    for data in descriptors():
        _, (definitions,) = pickling.reduce_schema(fastproto.load(data))
        yield b"\2" + zlib.decompress(definitions)
    yield b"\1" + definitions


def columns():
    rng, descriptor = random.Random(0), OWN.upb("three.All").DESCRIPTOR
    fields = [descriptor.fields_by_name[path.partition(".")[0]] for path in targets.PATHS]
    for _ in range(60):
        yield b"\0" + inputs.random_message(rng, descriptor, 2, fields)
    for payload in batch.build_examples({"i": [[1, -1], []], "f": [[0.5], [1.0, 2.0]], "b": [[b"x"], [b"", b"yz"]]}):
        yield b"\1" + payload


SEEDS = {
    "binary": binary,
    "packed": packed,
    "json": json,
    "text": text,
    "records": record_files,
    "descriptors": descriptors,
    "pickles": pickles,
    "columns": columns,
}
