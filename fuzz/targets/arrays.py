"""A table with damaged buffers is refused, or encodes as the codec would encode its rows."""

import contextlib
import random

import pyarrow as pa

from fastproto import arrow
from fuzz.targets._messages import split
from fuzz.targets.tables import SEPARATOR, plain
from tests.support import inputs
from tests.support.schemas import OWN, Three

WRITES = 4  # The input starts with so many: the index of a buffer, a place in it, and the byte to put there.
GROUPS = [
    ["optional_string", "optional_uint32", "optional_bool", "optional_enum", "optional_message", "explicit_bytes"],
    ["repeated_sint64", "repeated_bool", "repeated_string", "repeated_message", "repeated_enum", "unpacked_float"],
    ["map_string_message", "map_string_enum", "map_bool_bool", "oneof_message", "oneof_string", "oneof_sint64"],
]
# Before release 25, pyarrow crashes when it exports some of the views that its own cast made.
AS_VIEWS = 0x80 if int(pa.__version__.partition(".")[0]) >= 25 else 0
SLICED = 0x40


def as_views(kind):
    if pa.types.is_struct(kind):
        return pa.struct({field.name: as_views(field.type) for field in kind})
    if pa.types.is_list(kind):
        return pa.large_list(as_views(kind.value_type))
    return {pa.string(): pa.string_view(), pa.binary(): pa.binary_view()}.get(kind, kind)


def as_arguments(name, value):
    """A value of `to_pylist` as a constructor takes it."""
    if isinstance(value, dict):
        return {key: as_arguments(key, item) for key, item in value.items() if item is not None}
    if isinstance(value, list) and name.startswith("map_"):
        return {entry["key"]: as_arguments(name[4:], entry["value"]) for entry in value}
    if isinstance(value, list):
        return [as_arguments(name, item) for item in value]
    return int(value) if name.endswith("enum") and value.lstrip("-").isdigit() else value


def run(data):
    choice, data = split(data)
    writes, payloads = data[: 3 * WRITES], data[3 * WRITES :].split(SEPARATOR)
    table = arrow.decode(Three, payloads, on_error=id, maps="list", fields=GROUPS[(choice & 0x3F) % len(GROUPS)])
    rows = table.to_batches()[0].to_struct_array()
    rows = (rows.cast(as_views(rows.type)) if choice & AS_VIEWS else rows).copy_to(pa.default_cpu_memory_manager())
    buffers = [memoryview(buffer).cast("B") for buffer in rows.buffers() if buffer]
    rows = rows[: len(rows) // 2] if choice & SLICED else rows
    for index, place, byte in zip(writes[::3], writes[1::3], writes[2::3], strict=False):
        if index:
            buffer = buffers[index % len(buffers)]
            buffer[place % len(buffer)] = byte
    results = None
    with contextlib.suppress(ValueError):
        results = arrow.encode(Three, rows).to_pylist()
    messages = results and [Three.decode(result) for result in results]
    try:
        rows.validate(full=True)
    except pa.ArrowException:
        return
    try:
        expected = [Three(**as_arguments("", row)) for row in rows.to_pylist()]
    except (TypeError, ValueError):
        assert results is None
        return
    if any(sum(name.startswith("oneof_") for name in as_arguments("", row)) > 1 for row in rows.to_pylist()):
        assert results is None  # A constructor keeps the last member.
        return
    assert [plain(message.to_dict()) for message in messages] == [plain(message.to_dict()) for message in expected]


def seeds():
    rng, descriptor = random.Random(0), OWN.upb("three.All").DESCRIPTOR
    for index in range(48):
        fields = [descriptor.fields_by_name[name] for name in GROUPS[index % len(GROUPS)]]
        payloads = [inputs.random_message(rng, descriptor, 2, fields) for _ in range(4)]
        writes = rng.randbytes(3 * (index % 2)).ljust(3 * WRITES, b"\0")
        yield bytes([index | rng.randrange(4) << 6]) + writes + SEPARATOR.join(payloads)
