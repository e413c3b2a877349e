"""Nothing leaks. FASTPROTO_ROUNDS=1000000 runs the long form."""

import contextlib
import ctypes
import gc
import io
import os
import pickle
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from google.protobuf import descriptor_pb2

import fastproto
from fastproto import batch, records
from fastproto import wire as kernels
from tests.support import wire
from tests.support.schemas import PROTOS, SCHEMA, Color, Flat, Holder, Leaf, Node, Three, Two

ROUNDS = int(os.environ.get("FASTPROTO_ROUNDS", 2000))


class MallocInfo(ctypes.Structure):
    _fields_ = tuple((f"field{index}", ctypes.c_size_t) for index in range(10))


def malloc_bytes():
    """Return what C code holds, where glibc can say, or else 0."""
    report = getattr(ctypes.CDLL(None), "mallinfo2", None) if sys.platform == "linux" else None
    if report is None:
        return 0
    report.restype = MallocInfo
    info = report()
    return info.field4 + info.field7  # mapped on their own, and in use in the heap


VALUES = {
    "optional_int64": 2**40,
    "optional_string": "text",
    "optional_enum": Color.RED,
    "optional_message": {"a": 1000, "r": [1]},
    "repeated_int32": [1, 1000],
    "repeated_string": ["some"],
    "repeated_message": [{"s": "more"}],
    "repeated_enum": [1, 7],
    "map_string_message": {"key": {"a": 1}},
    "oneof_bytes": b"bytes",
}
BUILT = Three(**VALUES)
DATA = BUILT.encode() + wire.integer(30, 1)
JSON, TEXT, PICKLE = BUILT.to_json(), BUILT.to_text(), pickle.dumps(BUILT)
ARRAY, LEAF, EXTENSION = np.arange(50), Leaf(a=1), SCHEMA["two.ext_message"]
SPOILED, CYCLE = Three(**VALUES), Node()
SPOILED.repeated_string.append(1)
CYCLE.next = CYCLE
FILE = io.BytesIO()
records.write(FILE, [DATA])
WATCHED = [Three, Leaf, Two, Color.RED, DATA, BUILT, LEAF, ARRAY, JSON, TEXT, SPOILED, CYCLE, VALUES["optional_int64"]]


def extensions(_):
    message = Two()
    message[EXTENSION] = {"a": 1}
    assert Two.decode(message.encode())[EXTENSION].a == 1
    del message[EXTENSION]


def change_array(m):
    values = m.repeated_int32
    view = np.asarray(values)
    values.extend(ARRAY)
    values.sort(reverse=True)
    values[2:] = view[:0]


# Each gets a message that lives through all the rounds.
SUCCEEDING = {
    "build": lambda m: Three(**VALUES),
    "decode": lambda m: Three.decode(DATA),
    "decode a copy": lambda m: Three.decode_length_delimited(bytearray(wire.varint(len(DATA)) + DATA)),
    "decode pieces": lambda m: Three.decode(DATA + DATA),
    "read": lambda m: [getattr(fresh, name) for fresh in [Three.decode(DATA)] for name in VALUES],
    "encode": lambda m: (m.encode(), m.encoded_len(), m.encode_length_delimited(), Three.decode(DATA).encode()),
    "encode into": lambda m: (m.encode_into(bytearray(200)), m.encode_raw(bytearray())),
    "deterministic": lambda m: m.encode(deterministic=True),
    "assign": lambda m: [setattr(m, name, value) for name, value in VALUES.items()],
    "oneof": lambda m: (setattr(m, "oneof_message", LEAF), setattr(m, "oneof_double", 0.5), m.which_oneof("choice")),
    "merge": lambda m: (m.clear(), m.merge(DATA), m.merge(DATA), m.merge_field(18, 2, b"\0")),
    "merge_from": lambda m: (m.clone_from(BUILT), m.merge_from(BUILT), m.clear_field("repeated_string")),
    "clone": lambda m: (m.clone(), Three.decode(DATA).clone()),
    "compare": lambda m: (m == BUILT, m.has_field("optional_message")),
    "repr": repr,
    "array": change_array,
    "enum helpers": lambda m: (m.push_repeated_enum(Color.RED), [*m.iter_repeated_enum()], m.repeated_enum.pop()),
    "extensions": extensions,
    "reflection": lambda m: (
        fastproto.unknown_fields(Three.decode(DATA)),
        fastproto.unpack_any(fastproto.pack_any(m), Three),
    ),
    "dict": lambda m: Three.from_dict(m.to_dict()),
    "json": lambda m: (m.to_json(), Three.from_json(JSON)),
    "text": lambda m: (m.to_text(), Three.from_text(TEXT)),
    "pickle": lambda m: (m.__reduce_ex__(2), pickle.loads(PICKLE)),
    "packed": lambda m: kernels.decode_packed(kernels.encode_packed(ARRAY, "sint64"), "sint64"),
    "batch": lambda m: batch.encode(batch.decode(Three, [DATA])),
    "columns": lambda m: batch.from_columns(Three, batch.to_columns(Three, [DATA], ["repeated_string"])),
    "records": lambda m: (records.write(io.BytesIO(), [m]), [*records.read(io.BytesIO(FILE.getvalue()), Three)]),
}
FAILING = {
    "build": lambda m: Three(**VALUES, optional_int32="x"),
    "keyword": lambda m: Flat(s="text" * 2, t=1),
    "decode": lambda m: Three.decode(DATA + b"\x92\x01\x03\x12\x01\xff"),
    "merge": lambda m: m.merge(bytearray(DATA[:-1])),
    "merge_from": lambda m: m.merge_from(SPOILED),
    "scalar": lambda m: setattr(m, "optional_int32", 2**40),
    "array": lambda m: m.repeated_int32.extend([1, 2, None]),
    "bulk": lambda m: setattr(m, "repeated_bool", np.ones(3)),
    "list": lambda m: setattr(m, "repeated_message", [LEAF, {"a": 1}, None]),
    "map": lambda m: setattr(m, "map_string_message", {"a": LEAF, "b": 1}),
    "encode": lambda m: SPOILED.encode(),
    "clone": lambda m: SPOILED.clone(),
    "compare": lambda m: m == SPOILED,
    "no room": lambda m: m.encode_into(bytearray(2)),
    "required": lambda m: Holder.decode(b"\x0a\x00\x3a\x00").encode(),
    "cycle": lambda m: CYCLE.encode(),
    "json": lambda m: Three.from_json(JSON[:-1]),
    "text": lambda m: Three.from_text(TEXT + " }"),
    "packed": lambda m: kernels.decode_packed(b"\x01\x80", "int32"),
    "columns": lambda m: batch.to_columns(Three, [DATA, b"\x08"], ["repeated_string"]),
    "records": lambda m: [*records.read(io.BytesIO(FILE.getvalue()[:-1]))],
}


def holdings():
    gc.collect()
    # From 3.12 on `None` is immortal, and its count drifts once an extension built for an older ABI has touched it.
    nones = sys.getrefcount(None) if sys.version_info < (3, 12) else 0
    return sys.getallocatedblocks(), malloc_bytes(), [sys.getrefcount(each) for each in WATCHED], nones


@pytest.fixture(scope="module")
def frozen():
    """Keep the collector from walking the test runner's own objects, again and again."""
    gc.freeze()
    yield
    gc.unfreeze()


def assert_flat(action, rounds=ROUNDS):
    """One leak a round is a block, or 32 bytes, or a reference a round. The slack is less, and does not grow."""
    for _ in range(100):
        action()
    before = holdings()
    for _ in range(rounds):
        action()
    after = holdings()
    slack = min(rounds // 2, 5000)
    assert after[0] - before[0] < slack and after[1] - before[1] < 32 * slack
    assert after[2] == before[2] and abs(after[3] - before[3]) < slack


@pytest.mark.parametrize("action", SUCCEEDING.values(), ids=SUCCEEDING)
def test_memory_stays_flat(action, frozen):
    message = Three(**VALUES)
    assert_flat(lambda: action(message))


@pytest.mark.parametrize("action", FAILING.values(), ids=FAILING)
def test_memory_stays_flat_through_failures(action, frozen):
    message = Three(**VALUES)

    def fail():
        with contextlib.suppress(TypeError, ValueError):
            action(message)
            pytest.fail("it did not fail")

    assert_flat(fail)


def test_the_measure_sees_a_leak(frozen):
    kept = []
    with pytest.raises(AssertionError):
        assert_flat(lambda: kept.append(Leaf(a=1)), 2000)


def test_a_clone_lets_go_of_the_input():
    child = wire.delimited(31, b"\1") + wire.delimited(41, bytes(4000)) + wire.delimited(48) + wire.integer(30, 1)
    data = wire.delimited(15, bytes(10**5)) + wire.delimited(27, child, wire.delimited(27, child))
    alone = sys.getrefcount(data)
    for prepare in (lambda m: None, lambda m: (m.repeated_float, m.recursive_message.repeated_message)):
        original = Three.decode(data).recursive_message
        prepare(original)
        copies = [original.clone(), Three(), Three()]
        copies[1].clone_from(original)
        copies[2].merge_from(original)
        del original
        assert sys.getrefcount(data) == alone
        assert all(each.repeated_int32 == [1] for each in copies)


class Witness:
    pass


class Open(Flat):
    """It has a `__dict__`, though its base can hold no container."""


def through_a_subclass(witness):
    message = Open()
    vars(message).update(cycle=message, witness=witness)


def through_a_child(witness):
    message = Node.decode(wire.nested(1, 2))
    message.next.next.next = message
    message.children.append(witness)


def through_a_list(witness):
    message = Three()
    message.repeated_string.extend([message, witness])


def through_a_map(witness):
    message = Node.decode(wire.delimited(3))
    message.named.update(cycle=message, witness=witness)


def through_a_subclass_as_a_child(witness):
    child = type("Child", (SCHEMA["two.Needy"],), {})()
    vars(child).update(parent=Holder(one=child), witness=witness)


def through_an_extension(witness):
    message = Two()
    message[SCHEMA["two.ext_messages"]].extend([message, witness])


def through_a_foreign_extension(witness):
    message = Two()
    message[fastproto.load(PROTOS / "foreign.binpb")["foreign.notes"]].extend([message, witness])


@pytest.mark.parametrize("tie", [value for name, value in list(globals().items()) if name.startswith("through_")])
def test_cycles_are_collected(tie, frozen):
    witness = Witness()
    alive = weakref.ref(witness)
    tie(witness)
    del witness
    gc.collect()
    assert alive() is None


def renamed_schema(package):
    files = descriptor_pb2.FileDescriptorSet.FromString((PROTOS / "own.binpb").read_bytes()).file
    (three,) = (file for file in files if file.package == "three")
    data = descriptor_pb2.FileDescriptorSet(file=[three]).SerializeToString()
    return fastproto.load(data.replace(b"three", package.encode()))


def use_schema(package):
    schema = renamed_schema(package)
    cls = schema[f"{package}.All"]
    message = cls.decode(DATA)
    message.recursive_message = message
    assert cls.from_json(JSON).to_text() == TEXT and pickle.dumps(cls())
    return [weakref.ref(each) for each in (schema, *schema.values())], message.repeated_enum, message.optional_message


def test_the_classes_of_a_dropped_schema_are_collected(frozen):
    references, values, child = use_schema("drop0")
    for _ in range(3):
        gc.collect()
    assert values[0].name == "RED" and child.r == [1] and child.to_json()
    del values, child
    for _ in range(3):
        gc.collect()
    assert [reference() for reference in references if reference()] == []


def test_loading_again_and_again_stays_flat(frozen):
    """What is remembered of dead classes is swept now and then, so the figure saws but does not climb."""

    def least_held(numbers):
        samples = []
        for number in numbers:
            field = {"name": "x", "number": number, "type": "TYPE_MESSAGE", "type_name": ".M"}
            files = descriptor_pb2.FileDescriptorSet(file=[{"message_type": [{"name": "M", "field": [field]}]}])
            assert fastproto.load(files)["M"](x={}).encode() == wire.delimited(number)
            if number % 10 == 0:
                samples.append(holdings()[:2])
        return [min(column) for column in zip(*samples, strict=True)]

    least_held(range(1, 400))
    # A leak shows in every stretch. One of the interpreter's tables that doubles shows in only one.
    blocks, sizes = zip(*(least_held(range(start, start + 400)) for start in (400, 800, 1200)), strict=True)
    assert min(blocks[1] - blocks[0], blocks[2] - blocks[1]) < 400
    assert min(sizes[1] - sizes[0], sizes[2] - sizes[1]) < 400 * 64


def test_few_of_a_long_list_of_messages_are_kept():
    tracemalloc.start()
    try:
        for _ in range(3):
            items = [Three() for _ in range(30_000)]
            assert tracemalloc.get_traced_memory()[0] > 10 << 20
            del items
            assert tracemalloc.get_traced_memory()[0] < 5 << 20
    finally:
        tracemalloc.stop()
