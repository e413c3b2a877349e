"""A descriptor set is refused, or gives classes and modules that work."""

import contextlib
import pickle
import random
import zlib

from google.protobuf import descriptor_pb2

import fastproto
from fastproto import DecodeError, EncodeError, _codec, _codegen
from fastproto._codegen import layout
from fastproto._schema import loading
from fuzz.targets._messages import exercise
from tests.support import wire as plain
from tests.support.schemas import PROTOS


def use_schema(schema, data):
    """A schema that loads must give classes that work. Trying them all would slow the fuzzer tenfold."""
    for name in random.Random(data).sample(list(schema), min(2, len(schema))):
        cls = schema[name]
        fastproto.descriptor(cls)
        if not (isinstance(cls, type) and issubclass(cls, _codec.Message)):
            continue
        fields = fastproto.fields(cls)
        message = cls()
        for field in fields:
            getattr(message, field.attribute)
            for value in (plain.integer(field.number, 1), plain.delimited(field.number), plain.group(field.number)):
                message.merge(value)
        exercise(message)
        assert pickle.loads(pickle.dumps(message)) == message
        with contextlib.suppress(EncodeError, DecodeError):
            cls.from_text(message.to_text())
            cls.from_json(message.to_json(defaults=True))


def run(data):
    try:
        schema = fastproto.load(data)
    except ValueError:
        return
    use_schema(schema, data)
    if zlib.crc32(data) % 4:
        return
    try:
        modules = _codegen.render(layout.plan(loading.read_checked(loading.gather([data], ()).files), set()))
    except ValueError:
        return
    for path, source in modules.items():
        compile(source, path, "exec")


def seeds():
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
