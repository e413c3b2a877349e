"""Reflection, `Any`, the well-known types, pickles, and loading a schema."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import count
from typing import Any

from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    descriptor_pool,
    duration_pb2,
    field_mask_pb2,
    json_format,
    message_factory,
    struct_pb2,
    timestamp_pb2,
    type_pb2,
    unknown_fields,
)
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

import fastproto
from bench import peers
from bench.harness import OURS, UPB, Row, shared
from bench.jobs.everyday._race import Race, content
from fastproto import wellknown
from fastproto._schema.building.files import descriptor_set
from fastproto._schema.building.schema import bundled
from fastproto.schemas.google import protobuf
from fastproto.schemas.tensorflow import DataType, NodeDef

SMALL = {"name": "learning_rate", "number": 7, "kind": "TYPE_DOUBLE", "json_name": "learningRate"}
PLAIN = {
    "name": "run",
    "rate": 0.5,
    "steps": 1000,
    "tags": ["a", "b", None],
    "nested": {"on": True, "sizes": [1, 2, 3]},
}
WIDE = {f"key{index}": [index, str(index), {"half": index / 2}] for index in range(300)}
PATHS = ["name", "source_context.file_name", "oneofs"]
COMMON = {
    "pickle": pickle,
    "plain": PLAIN,
    "wide": WIDE,
    "moment": datetime(2024, 5, 6, 7, 8, 9, 123456, timezone.utc),
    "span": timedelta(seconds=-90.5),
    "utc": timezone.utc,
}


def _struct(values: dict[str, Any]) -> Any:
    struct = struct_pb2.Struct()
    struct.update(values)
    return struct


def _filled(message: Any, method: str, value: Any) -> Any:
    getattr(message, method)(value)
    return message


def _own_field() -> Any:
    """A copy of `google.protobuf.Field` in another package, so that its pickle has to carry its definition."""
    file = {"name": "own.proto", "package": "own", "syntax": "proto3"}
    return fastproto.load(
        protobuf.FileDescriptorSet(file=[{**file, "message_type": [fastproto.descriptor(protobuf.Field)]}])
    )["own.Field"]


def _race() -> Race:
    """The small message is a `google.protobuf.Field`, because upb can pickle only a class that it can import."""
    node = peers.classes(NodeDef)[UPB]
    source = {"name": "a", "oneofs": ["x", "y"], "source_context": {"file_name": "f"}, "edition": "2023"}
    ours = {
        "fastproto": fastproto,
        "wellknown": wellknown,
        "Node": NodeDef,
        "DataType": DataType,
        "Field": protobuf.Field,
        **{name: getattr(protobuf, name) for name in ("Duration", "FieldMask", "Struct", "Timestamp", "Value")},
        "one_path": protobuf.FieldMask(paths=PATHS[:1]),
        "own": _own_field()(**SMALL),
        "small": protobuf.Field(**SMALL),
        "stamp": wellknown.from_datetime(COMMON["moment"]),
        "duration": wellknown.from_timedelta(COMMON["span"]),
        "struct": wellknown.from_dict(PLAIN),
        "large": wellknown.from_dict(WIDE),
        "mask": protobuf.FieldMask(paths=PATHS),
        "source": protobuf.Type(**source),
        "target": protobuf.Type(),
        "strange": protobuf.Empty.decode(protobuf.Field(**SMALL).encode()),
        "schema": bundled(),
    }
    ours["packed"] = fastproto.pack_any(ours["small"])
    upb = {
        "Node": node,
        "DataType": EnumTypeWrapper(node.DESCRIPTOR.file.pool.FindEnumTypeByName("tensorflow.DataType")),
        "Field": type_pb2.Field,
        "Any": any_pb2.Any,
        "FieldMask": field_mask_pb2.FieldMask,
        "Value": struct_pb2.Value,
        "EnumDescriptorProto": descriptor_pb2.EnumDescriptorProto,
        "one_path": field_mask_pb2.FieldMask(paths=PATHS[:1]),
        "own": type_pb2.Field(**SMALL),
        "Struct": struct_pb2.Struct,
        "Timestamp": timestamp_pb2.Timestamp,
        "Duration": duration_pb2.Duration,
        "DescriptorProto": descriptor_pb2.DescriptorProto,
        "UnknownFieldSet": unknown_fields.UnknownFieldSet,
        "MessageToDict": json_format.MessageToDict,
        "GetMessageClass": message_factory.GetMessageClass,
        "small": type_pb2.Field(**SMALL),
        "stamp": _filled(timestamp_pb2.Timestamp(), "FromDatetime", COMMON["moment"]),
        "duration": _filled(duration_pb2.Duration(), "FromTimedelta", COMMON["span"]),
        "struct": _struct(PLAIN),
        "large": _struct(WIDE),
        "mask": field_mask_pb2.FieldMask(paths=PATHS),
        "source": type_pb2.Type(**source),
        "target": type_pb2.Type(),
        "strange": peers.classes(protobuf.Empty)[UPB].FromString(ours["small"].encode()),
        "pool": node.DESCRIPTOR.file.pool,
    }
    upb["packed"] = _filled(any_pb2.Any(), "Pack", upb["small"])
    for names in (ours, upb):
        names["pickled"], names["own_pickled"] = pickle.dumps(names["small"]), pickle.dumps(names["own"])
        names["hundred"] = [names["Field"](name=f"field{number}", number=number) for number in range(100)]
        names["encoded"] = names["struct"].SerializeToString()
    return Race(COMMON | ours, COMMON | upb)


def _reflection(race: Race) -> Iterator[Row]:
    for what, name, proto in (("a class", "Node", "DescriptorProto"), ("an enum", "DataType", "EnumDescriptorProto")):
        copied = f"{name}.DESCRIPTOR.CopyToProto(proto := {proto}()) and proto"
        yield race(f"descriptor of {what}", f"fastproto.descriptor({name})", copied, answer=lambda proto: proto.name)
    yield race("full name of a class", "fastproto.full_name(Node)", "Node.DESCRIPTOR.full_name")
    yield race("full name of a message", "fastproto.full_name(small)", "small.DESCRIPTOR.full_name")
    yield race("count a class's fields", "len(fastproto.fields(Node))", "len(Node.DESCRIPTOR.fields)")
    yield race(
        "values of all fields, by reflection",
        "[getattr(stamp, f.attribute) for f in fastproto.fields(stamp)]",
        "[getattr(stamp, f.name) for f in stamp.DESCRIPTOR.fields]",
    )
    yield race(
        "names of a class's fields",
        "[f.name for f in fastproto.fields(Node)]",
        "[f.name for f in Node.DESCRIPTOR.fields]",
    )
    yield race(
        "class by its full name",
        "schema['tensorflow.NodeDef'].__name__",
        "GetMessageClass(pool.FindMessageTypeByName('tensorflow.NodeDef')).__name__",
    )
    yield race("name of an enum's number", "DataType(9).name", "DataType.Name(9)")
    yield race("number of an enum's name", "DataType['DT_INT64']", "DataType.Value('DT_INT64')")
    yield race("an enum's constant", "DataType.DT_INT64")
    yield race("all names of an enum", "list(DataType.__members__)", "DataType.keys()")
    yield race("all numbers of an enum", "list(DataType)", "DataType.values()")
    yield race("name of an enum field's value", "small.kind.name", "Field.Kind.Name(small.kind)")
    yield race(
        "list unknown fields",
        "[f.value for f in fastproto.unknown_fields(strange)]",
        "[f.data for f in UnknownFieldSet(strange)]",
    )


def _well_known(race: Race) -> Iterator[Row]:
    yield race("pack an Any", "fastproto.pack_any(small)", "(m := Any()).Pack(small) or m")
    yield race("unpack an Any", "fastproto.unpack_any(packed, Field)", "packed.Unpack(m := Field()) and m")
    yield race(
        "Timestamp from a datetime", "wellknown.from_datetime(moment)", "(m := Timestamp()).FromDatetime(moment) or m"
    )
    yield race("Timestamp to a datetime", "wellknown.to_datetime(stamp)", "stamp.ToDatetime(utc)")
    yield race(
        "Duration from a timedelta", "wellknown.from_timedelta(span)", "(m := Duration()).FromTimedelta(span) or m"
    )
    yield race("Duration to a timedelta", "wellknown.to_timedelta(duration)", "duration.ToTimedelta()")
    for name, message in (("Timestamp", "stamp"), ("Duration", "duration"), ("FieldMask", "mask")):
        yield race(f"{name} to its string", f"{message}.to_json()[1:-1]", f"{message}.ToJsonString()")
        text = race.objects[UPB][message].ToJsonString()
        yield race(
            f"{name} from its string",
            f"{name}.from_json('\"{text}\"')",
            f"(m := {name}()).FromJsonString('{text}') or m",
        )
    yield race("read one key of a Struct", "wellknown.to_value(struct.fields['rate'])", "struct['rate']")
    yield race("Value from a number", "wellknown.from_value(0.5)", "Value(number_value=0.5)")
    yield race(
        "decode a Struct to a dict",
        "wellknown.to_dict(Struct.decode(encoded))",
        "MessageToDict(Struct.FromString(encoded))",
    )
    for size, values, struct in (("small", "plain", "struct"), ("large", "wide", "large")):
        yield race(
            f"Struct from a {size} dict",
            f"wellknown.from_dict({values})",
            f"(m := Struct()).update({values}) or m",
            answer=lambda struct: struct_pb2.Struct.FromString(
                struct.SerializeToString()
            ),  # They sort keys differently.
        )
        yield race(f"Struct to a {size} dict", f"wellknown.to_dict({struct})", f"MessageToDict({struct})")
    yield race(
        "apply a FieldMask",
        "wellknown.apply_mask(mask, source, target, replace=True) or target",
        "mask.MergeMessage(source, target, True, True) or target",
    )
    yield race(
        "apply a FieldMask of one scalar",
        "wellknown.apply_mask(one_path, source, target) or target",
        "one_path.MergeMessage(source, target) or target",
    )


def _pickles(race: Race) -> Iterator[Row]:
    yield race("pickle a small message", "pickle.dumps(small)", answer=lambda data: content(pickle.loads(data)))
    yield race("unpickle a small message", "pickle.loads(pickled)")
    yield race("pickle and unpickle 100 messages", "pickle.loads(pickle.dumps(hundred))[99]")
    yield race(
        "pickle a message of a user's schema", "pickle.dumps(own)", answer=lambda data: content(pickle.loads(data))
    )
    yield race("unpickle a message of a user's schema", "pickle.loads(own_pickled)")


def _loading() -> Iterator[Row]:
    path = shared("schemas", "tensorflow-2.21.binpb")
    data, serial = path.read_bytes() if path else descriptor_set(bundled()._catalog), count()

    def fresh() -> bytes:
        """One more empty file, so that `load` never finds the set in its cache."""
        return data + protobuf.FileDescriptorSet(file=[{"name": str(next(serial))}]).encode()

    def pool() -> Any:
        found = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(fresh()).file:
            found.Add(file)
        return found

    name, note = "tensorflow.GraphDef", f"{len(data):,} bytes"
    answers = {OURS: lambda schema: name in schema, UPB: lambda found: bool(found.FindMessageTypeByName(name))}
    runs = {OURS: lambda: fastproto.load(fresh()), UPB: pool}
    yield Row("load TensorFlow's descriptor set", runs, answer=answers, target=1, note=note)
    runs = {
        OURS: lambda: fastproto.load(fresh())[name](version=3),
        UPB: lambda: message_factory.GetMessageClass(pool().FindMessageTypeByName(name))(version=3),
    }
    yield Row("load it and make a GraphDef", runs, answer=content, target=1, note=note)


def rows() -> Iterator[Row]:
    race = _race()
    for part in (_reflection, _well_known, _pickles):
        yield from part(race)
    yield from _loading()
