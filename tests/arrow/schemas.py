"""Schemas with the well-known types, random ones too, and random messages of them, all made with upb."""

import datetime

from google.protobuf import any_pb2, descriptor_pb2, duration_pb2, empty_pb2, struct_pb2, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor import FieldDescriptor as F

from tests.support.oracle import is_map
from tests.support.schemas import Pair

SCALARS = [kind for kind in range(1, 19) if kind not in (F.TYPE_GROUP, F.TYPE_MESSAGE, F.TYPE_ENUM)]
KEYS = [kind for kind in SCALARS if kind not in (F.TYPE_DOUBLE, F.TYPE_FLOAT, F.TYPE_BYTES)]
WRAPPERS = [f".google.protobuf.{name}" for name in wrappers_pb2.DESCRIPTOR.message_types_by_name]
JSON = [".google.protobuf.Struct", ".google.protobuf.Value", ".google.protobuf.ListValue"]
TIMES = [".google.protobuf.Timestamp", ".google.protobuf.Duration", ".google.type.Date", ".google.type.TimeOfDay"]
KNOWN = [*TIMES * 2, *WRAPPERS, *JSON, ".google.protobuf.Empty", ".google.protobuf.Any"]
TEXTS = ["", "a", "b", "é", "日本語", "twelve bytes", "thirteen bytes", "long " * 40]
RANGES = {
    F.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    F.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
    F.CPPTYPE_UINT32: (0, 2**32 - 1),
    F.CPPTYPE_UINT64: (0, 2**64 - 1),
}


def new_file(syntax="proto3"):
    """Return a descriptor set with the well-known types, and its last file, which has the enum `t.Color`."""
    files = descriptor_pb2.FileDescriptorSet()
    for module in (any_pb2, duration_pb2, empty_pb2, struct_pb2, timestamp_pb2, wrappers_pb2):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    types = files.file.add(name="google/type/types.proto", package="google.type", syntax="proto3")
    for name, parts in {"Date": "year month day", "TimeOfDay": "hours minutes seconds nanos"}.items():
        message = types.message_type.add(name=name)
        for part in parts.split():
            add_field(message, part, F.TYPE_INT32)
    file = files.file.add(name="t.proto", package="t", syntax=syntax, dependency=[each.name for each in files.file])
    values = {"BLACK": 0, "RED": 1, "FAR": 300, "NEGATIVE": -1}
    file.enum_type.add(name="Color", value=[{"name": name, "number": number} for name, number in values.items()])
    return files, file


def add_field(message, name, kind, number=None, *, repeated=False, key=None):
    """`kind` is the number of a scalar type, or the name of a type."""
    if key is not None:
        entry = message.nested_type.add(name=f"{name.title()}Entry", options={"map_entry": True})
        add_field(entry, "key", key)
        add_field(entry, "value", kind)
        kind, repeated = f".t.{message.name}.{entry.name}", True
    label = F.LABEL_REPEATED if repeated else F.LABEL_OPTIONAL
    field = message.field.add(name=name, number=number or len(message.field) + 1, label=label, type=F.TYPE_INT32)
    if isinstance(kind, str):
        field.type, field.type_name = F.TYPE_ENUM if kind == ".t.Color" else F.TYPE_MESSAGE, kind
    else:
        field.type = kind
    return field


def one_field(kind, syntax="proto3"):
    """Our class of a message that has the type as `one`, `many` and `named`."""
    files, file = new_file(syntax)
    message = file.message_type.add(name="M")
    add_field(message, "one", kind)
    add_field(message, "many", kind, repeated=True)
    add_field(message, "named", kind, key=F.TYPE_STRING)
    return Pair(files.SerializeToString()).schema["t.M"]


def random_schema(rng, known=KNOWN, *, recursive=True):
    """Return a `Pair` whose top message is `t.M0`."""
    files, file = new_file(rng.choice(["proto2", "proto3"]))
    for index in range(3):
        message = file.message_type.add(name=f"M{index}")
        others = [f".t.M{other}" for other in range(0 if recursive else index + 1, 3)]
        numbers = rng.sample([*range(1, 20), 2047, 2048, 2**29 - 1], rng.randint(3, 8))
        for place, number in enumerate(numbers):
            kind = rng.choice(rng.choice([SCALARS, SCALARS, known, known, others or SCALARS, [".t.Color"]]))
            shape = "one" if place < 2 else rng.choice(["one", "one", "list", "map"])
            key = rng.choice(KEYS) if shape == "map" else None
            add_field(message, f"f{number}", kind, number, repeated=shape == "list", key=key)
        if rng.random() < 0.5:
            message.oneof_decl.add(name="choice")
            message.field[0].oneof_index = message.field[1].oneof_index = 0
    return Pair(files.SerializeToString())


def _scalar(rng, field, largest):
    if field.enum_type:
        return rng.choice([0, 1, 300, -1] + [7, -9] * (not field.enum_type.is_closed))
    if field.cpp_type in RANGES:
        low, high = max(RANGES[field.cpp_type][0], -largest), min(RANGES[field.cpp_type][1], largest)
        return rng.choice([0, 1, low, high, rng.randint(low, high)])
    if field.cpp_type == F.CPPTYPE_STRING:
        return rng.choice(TEXTS) if field.type == F.TYPE_STRING else rng.randbytes(rng.choice([0, 1, 13, 200]))
    return rng.random() < 0.5 if field.cpp_type == F.CPPTYPE_BOOL else rng.choice([0.0, 1.5, -2.25, float("inf")])


def fill(rng, message, depth=3, step=1, largest=2**64):
    """Set some fields. Times are whole numbers of `step` nanoseconds, and no integer is larger than `largest`."""
    name = message.DESCRIPTOR.full_name
    message.SetInParent()
    if name in ("google.protobuf.Timestamp", "google.protobuf.Duration"):
        nanos = rng.choice([0, 1, -1, rng.randint(-(2**62), 2**62) // step]) * step
        sign = -1 if nanos < 0 and name.endswith("Duration") else 1
        message.seconds, message.nanos = (sign * part for part in divmod(sign * nanos, 10**9))
    elif name == "google.type.Date":
        date = datetime.date.fromordinal(rng.choice([1, 719_163, rng.randint(1, 3_652_059), 3_652_059]))
        message.year, message.month, message.day = date.year, date.month, date.day
    elif name == "google.type.TimeOfDay":
        message.hours, message.minutes, message.seconds = rng.randrange(24), rng.randrange(60), rng.randrange(60)
        message.nanos = rng.randrange(10**9) // step * step
    elif name == "google.protobuf.Struct":
        message.update(rng.choice([{}, {"a": None}, {"é": [1.5, "x", {"b": True}], "": {}}]))
    elif name == "google.protobuf.ListValue":
        message.extend(rng.choice([[], [None, 2.0, []]]))
    elif name == "google.protobuf.Value":
        setattr(message, *rng.choice([("null_value", 0), ("number_value", 0.1), ("string_value", "")]))
    else:
        for field in message.DESCRIPTOR.fields:
            if rng.random() < 0.7 and (depth or not field.message_type):
                _fill_field(rng, message, field, (depth - 1, step, largest))
    return message


def _fill_field(rng, message, field, limits):
    target = getattr(message, field.name)
    for _ in range(rng.randint(0, 3) if field.is_repeated else 1):
        if is_map(field):
            key, value = field.message_type.fields
            if value.message_type:
                fill(rng, target[_scalar(rng, key, limits[2])], *limits)
            else:
                target[_scalar(rng, key, limits[2])] = _scalar(rng, value, limits[2])
        elif field.message_type:
            fill(rng, target.add() if field.is_repeated else target, *limits)
        elif field.is_repeated:
            target.append(_scalar(rng, field, limits[2]))
        else:
            setattr(message, field.name, _scalar(rng, field, limits[2]))
