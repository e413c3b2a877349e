"""Threads that share everything that they can. Each scenario asserts what holds however they interleave.

    python -m tests.safety.stress [--scale N] [SCENARIO...]

It imports nothing that would turn the GIL on. test_free_threading.py runs it on every build, and
scripts/release/check_threads.sh under ThreadSanitizer.
"""

import argparse
import contextlib
import copy
import gc
import importlib
import io
import pickle
import random
import sys
import sysconfig
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import fastproto
from fastproto import batch, config, records, wire
from fastproto.schemas.google.protobuf import FileDescriptorSet

THREADS = 4
DESCRIPTORS = (Path(__file__).parents[1] / "support" / "protos" / "own.binpb").read_bytes()
SCHEMA = fastproto.load(DESCRIPTORS)
All, Leaf, Two = SCHEMA["three.All"], SCHEMA["three.Leaf"], SCHEMA["two.All"]
# What a call may raise when another thread takes away what it was about to use.
LOST_RACE = (LookupError, ValueError, RuntimeError, BufferError)
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def together(work):
    """Return `work(thread)` for each thread. They start at the same moment."""
    barrier = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda thread: (barrier.wait(), work(thread))[1], range(THREADS)))


def race(subjects, calls, each, tolerated=LOST_RACE):
    """Let every thread make `each` random calls on each subject in turn."""
    barrier, succeeded = threading.Barrier(THREADS), set()

    def work(seed):
        rng = random.Random(seed)
        try:
            for subject in subjects:
                barrier.wait()
                for call in rng.choices(calls, k=each):
                    with contextlib.suppress(tolerated):
                        call(subject)
                        succeeded.add(call)
        except threading.BrokenBarrierError:
            pass  # The thread that broke it has the error to show.
        except BaseException:
            barrier.abort()
            raise

    together(work)
    never = [call.__code__.co_firstlineno for call in calls if call not in succeeded]
    assert not never, f"the calls on lines {never} never succeeded"


def content(depth=2):
    """Return a field of each shape that the codec stores in its own way."""
    leaf = {"a": 7, "s": "seven é", "r": [1, -2, 3]}
    values = {
        "optional_int64": 2**40,
        "optional_double": 0.5,
        "optional_string": "text " * 9,
        "optional_bytes": b"\x00\xff" * 40,
        "optional_enum": 2,
        "optional_message": leaf,
        "repeated_int64": list(range(-20, 20)),
        "repeated_float": [0.25] * 9,
        "repeated_enum": [1, 2, 300],
        "repeated_string": ["one", "two", "three"],
        "repeated_bytes": [b"a", b"bb"],
        "repeated_message": [leaf] * 4,
        "unpacked_sint32": [5, -5],
        "map_string_string": {"a": "b", "c": "d"},
        "map_int64_double": {1: 1.5, 2: 2.5},
        "map_string_message": {"x": leaf, "y": leaf},
        "oneof_message": leaf,
    }
    if depth:
        inner = content(depth - 1)
        values |= {"recursive_message": inner, "repeated_recursive": [inner], "map_int32_recursive": {1: inner}}
    return values


UNKNOWN = b"\xc0\x3e\x01"
DATA, SMALL = (All.from_dict(content(depth)).encode() + UNKNOWN for depth in (2, 1))


def children(message):
    """Return every child and container below `message`."""
    found = []
    for name in content():
        value = getattr(message, name)
        if isinstance(value, fastproto.Message | fastproto.Array | list | dict):
            items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
            found += [value, *(item for item in items if isinstance(item, fastproto.Message))]
            found += [item.r for item in items if isinstance(item, Leaf)]
            found += [child for item in items if isinstance(item, All) for child in children(item)]
    return found


def equal(found, expected):
    assert found == expected, f"{found!r:.300} is not {expected!r:.300}"


@scenario
def own_messages(scale):
    def work(thread):
        for turn in range(40 * scale):
            message = All.decode(SMALL)
            children(message)
            message.map_string_string[f"key {thread}"] = str(turn)
            message.repeated_int64 = np.arange(40_000 if turn % 20 == 0 else 10)
            equal(All.decode(message.encode()), message)
            equal(Leaf(a=thread + 1, r=[1]).encode(), bytes([8, thread + 1, 26, 1, 2]))
            if turn % 40 == thread:
                gc.collect()

    together(work)


@scenario
def readers_see_the_same_children(scale):
    messages = [All.decode(DATA) for _ in range(30 * scale)]
    first, *others = together(lambda _: [child for message in messages for child in children(message)])
    for found in others:
        assert all(one is other for one, other in zip(first, found, strict=True))
    assert all(message.to_dict() == content() for message in messages)


@scenario
def empty_containers(scale):
    """One that was only looked at may pass to another field, but never one that a thread is about to add to."""
    arrays = ["repeated_int64", "repeated_float", "repeated_enum", "unpacked_sint32"]
    lists = ["repeated_string", "repeated_bytes", "repeated_message", "repeated_recursive"]
    items = dict.fromkeys(arrays, 1) | dict(zip(lists, ["a", b"b", Leaf(a=1), All()], strict=True))
    messages, barrier = [All() for _ in range(200 * scale)], threading.Barrier(THREADS)

    def work(thread):
        for message in messages:
            barrier.wait(60)
            for own in list(items)[thread::THREADS]:
                held = getattr(message, own)
                for name in items:
                    len(getattr(message, name))
                message.encode()
                held.append(items[own])

    together(work)
    expected = All(**{name: [item] for name, item in items.items()}).encode()
    assert all(message.encode() == expected for message in messages)


@scenario
def readers_of_every_kind(scale):
    """Some build the unread parts of a message while others copy, compare or print those parts as bytes."""
    model = All.decode(SMALL)
    canonical, text, json, shown = model.encode(deterministic=True), model.to_text(), model.to_json(), repr(model)
    calls = [
        lambda m: children(m),
        lambda m: equal(m.recursive_message.repeated_message[3].s, "seven é"),
        lambda m: equal((m.optional_string, m.optional_bytes), (model.optional_string, model.optional_bytes)),
        lambda m: equal(np.asarray(m.repeated_int64).sum(), -20),
        lambda m: equal(m.which_oneof("choice"), "oneof_message"),
        lambda m: equal(All.decode(m.encode()), model),
        lambda m: equal(m.encode(deterministic=True), canonical),
        lambda m: equal(m.encoded_len(), len(SMALL)),
        lambda m: equal(m, model),
        lambda m: equal(m.clone(), model),
        lambda m: equal(copy.deepcopy(m), model),
        lambda m: equal(pickle.loads(pickle.dumps(m)), model),
        lambda m: All().merge_from(m),
        lambda m: equal(All(recursive_message=m).encode(deterministic=True)[-len(canonical) :], canonical),
        lambda m: equal(m.to_dict(), content(1)),
        lambda m: equal(m.to_text(), text),
        lambda m: equal(m.to_json(), json),
        lambda m: equal(repr(m), shown),
        lambda m: equal(len(fastproto.unknown_fields(m)), 1),
        lambda m: equal(config.diff(m, model), []),
        lambda m: equal(batch.encode([m], deterministic=True), [canonical]),
    ]
    race([All.decode(SMALL) for _ in range(60 * scale)], calls, 3, tolerated=())


def well_formed(data, cls=All):
    try:
        cls.decode(data)
    except fastproto.DecodeError as error:
        raise AssertionError(f"the output is malformed: {error}") from None


def assign(name, make):
    return lambda message: setattr(message, name, make())


READS = [
    lambda m: children(m),
    lambda m: well_formed(m.encode()),
    lambda m: well_formed(m.encode(deterministic=True)),
    lambda m: m.encode_length_delimited(),
    lambda m: m.encode_into(bytearray(1 << 16)),
    lambda m: m.encode_raw(bytearray()),
    lambda m: m.encoded_len(),
    lambda m: m == All.decode(SMALL),
    lambda m: well_formed(m.clone().encode()),
    lambda m: copy.deepcopy(m),
    lambda m: pickle.dumps(m),
    lambda m: All().merge_from(m),
    lambda m: m.to_dict(),
    lambda m: m.to_json(),
    lambda m: m.to_text(unknown_fields=True),
    lambda m: repr(m),
    lambda m: (m.oneof_string, m.oneof_message, m.oneof_sint64, m.which_oneof("choice"), m.has_field("choice")),
    lambda m: fastproto.unknown_fields(m),
    lambda m: batch.encode([m, m]),
]


def subjects(count):
    """Return decoded messages and built ones, in turn."""
    return [All.from_dict(content(1)) if index % 2 else All.decode(SMALL) for index in range(count)]


@scenario
def racing_fields(scale):
    calls = [
        assign("optional_int64", lambda: 2**50),
        assign("optional_string", lambda: "é" * random.randrange(99)),
        assign("optional_bytes", lambda: bytearray(70)),
        assign("optional_message", lambda: Leaf(s="new" * 9)),
        assign("optional_message", lambda: None),
        assign("recursive_message", lambda: All.decode(SMALL)),
        assign("oneof_string", lambda: "x" * random.randrange(99)),
        assign("oneof_message", lambda: {"a": 1}),
        assign("oneof_sint64", lambda: -1),
        assign("repeated_int64", lambda: range(200)),
        assign("repeated_string", lambda: [str(number) for number in range(20)]),
        assign("repeated_message", lambda: [{"a": 1}, Leaf()]),
        assign("map_string_message", lambda: {"z": {"a": 1}}),
        lambda m: delattr(m, random.choice(list(content()))),
        lambda m: m.clear_field("choice"),
        lambda m: m.push_repeated_enum(1),
        lambda m: m.__init__(optional_int32=1, repeated_string=["again"]),
        lambda m: config.set(m, "recursive_message.optional_message.s", "deep"),
    ]
    race(subjects(20 * scale), calls * 2 + READS, 25)


@scenario
def racing_merges(scale):
    other = All.decode(SMALL)
    calls = [
        lambda m: m.merge(SMALL),
        lambda m: m.merge(UNKNOWN),
        lambda m: m.merge_length_delimited(b"\x02\x08\x01"),
        lambda m: m.merge_field(44, 2, b"\x01a"),
        lambda m: m.merge_from(other),
        lambda m: m.merge_from(m),
        lambda m: m.clone_from(other),
        lambda m: other.clone_from(m),  # Two threads may take these two locks in opposite orders.
        lambda m: other.clone_from(All.decode(SMALL)),
        lambda m: (m.recursive_message or m).merge(UNKNOWN + b"\x08\x01"),
        lambda m: (m.recursive_message or m).clear(),
        lambda m: m.clear(),
        lambda m: config.merge(m, "repeated_string: 'layer' optional_message { a: 1 }"),
    ]
    race(subjects(20 * scale), calls * 2 + READS, 15)


@scenario
def racing_containers(scale):
    """Lists and dicts are changed behind their message's back, which frees the items that it is reading."""
    calls = [
        lambda m: m.repeated_message.extend([Leaf(s="s" * 50) for _ in range(9)]),
        lambda m: m.repeated_message.pop(),
        lambda m: m.repeated_message.clear(),
        lambda m: m.repeated_string.__setitem__(slice(None), [f"é{number}" * 9 for number in range(20)]),
        lambda m: m.repeated_string.clear(),
        lambda m: m.repeated_recursive.__setitem__(slice(None), [All.decode(SMALL)]),
        lambda m: m.map_string_message.update({f"key {number}": Leaf(a=number) for number in range(20)}),
        lambda m: m.map_string_message.clear(),
        lambda m: m.map_string_string.update({f"key {number}": f"{number}" * 9 for number in range(20)}),
        lambda m: m.map_string_string.popitem(),
        lambda m: m.repeated_int64.extend(range(300)),
        lambda m: m.repeated_int64.clear(),
        lambda m: setattr(m.optional_message, "s", "é" * random.randrange(99)),
        lambda m: All(repeated_message=m.repeated_message, repeated_string=m.repeated_string),
        lambda m: All(map_string_message=m.map_string_message, repeated_int64=m.repeated_int64),
    ]
    race(subjects(20 * scale), calls * 2 + READS, 25)


@scenario
def encoding_what_others_reach_into(scale):
    """A thread takes no lock on the parts of its own making that nobody else holds. Others come for them meanwhile."""
    current = [All.from_dict(content(1)) for _ in range(THREADS)]

    def change(leaf):
        leaf.s = "é" * random.randrange(99)
        leaf.r.extend(range(40))

    calls = [
        lambda m: change(m.optional_message),
        lambda m: change(m.repeated_message[-1]),
        lambda m: change(m.map_string_message["x"]),
        lambda m: change(m.repeated_recursive[0].map_string_message["y"]),
        lambda m: [change(leaf) for leaf in m.recursive_message.repeated_message],
        lambda m: m.repeated_message.append(Leaf(s="s" * 50)),
        lambda m: m.repeated_string.__setitem__(0, "x" * random.randrange(99)),
        lambda m: m.map_string_string.update({"a": "x" * random.randrange(99)}),
    ]

    def work(thread):
        for turn in range(300 * scale):
            if turn % 10 == 0:
                current[thread] = All.from_dict(content(1))
            well_formed(current[thread].encode())
            for _ in range(4):
                random.choice(calls)(current[thread - 1])

    together(work)


@scenario
def racing_extensions(scale):
    number, leaf, numbers = (SCHEMA[f"two.{name}"] for name in ("ext_int32", "ext_message", "ext_packed"))
    model = Two()
    model[number], model[leaf], model[numbers] = 1, {"a": 1}, [1, 2]
    data = model.encode()
    messages = [Two.decode(data) for _ in range(100 * scale)]
    first, *others = together(lambda _: [message[key] for message in messages for key in (leaf, numbers)])
    assert all(one is other for found in others for one, other in zip(first, found, strict=True))
    calls = [
        lambda m: m.__setitem__(number, 2),
        lambda m: m.__setitem__(leaf, {"a": 2}),
        lambda m: m.__delitem__(leaf),
        lambda m: m[numbers].append(3),
        lambda m: (m[leaf], number in m),
        lambda m: m.merge(data),
        lambda m: m.clear(),
        lambda m: well_formed(m.encode(deterministic=True), Two),
        lambda m: m.clone() == m,
        lambda m: m.to_text(),
    ]
    race([Two.decode(data) for _ in range(20 * scale)], calls, 20)


@scenario
def racing_arrays(scale):
    def only_sevens(values):
        assert set(values) <= {7}

    other = All(repeated_int64=[7] * 50).repeated_int64
    calls = [
        lambda m: m.repeated_int64.append(7),
        lambda m: m.repeated_int64.extend(np.full(500, 7)),
        lambda m: m.repeated_int64.extend(other),
        lambda m: other.__setitem__(slice(None), m.repeated_int64[:50]),
        lambda m: m.repeated_int64.insert(2, 7),
        lambda m: m.repeated_int64.__setitem__(0, 7),
        lambda m: m.repeated_int64.__delitem__(slice(None, None, 2)),
        lambda m: m.repeated_int64.pop(),
        lambda m: m.repeated_int64.sort(),
        lambda m: m.repeated_int64.reverse(),
        lambda m: m.repeated_int64.clear(),
        lambda m: m.merge(data),
        lambda m: m.repeated_int64 == other,
        lambda m: only_sevens(m.repeated_int64),
        lambda m: only_sevens(np.asarray(m.repeated_int64).tolist()),
        lambda m: only_sevens(m.clone().repeated_int64.tolist()),
        lambda m: only_sevens(All.decode(m.encode()).repeated_int64),
        lambda m: only_sevens(wire.encode_packed(m.repeated_int64, "int64")),
    ]
    data = All(repeated_int64=other).encode()
    race([All.decode(data) for _ in range(20 * scale)], calls, 30)


@scenario
def changing_inputs(scale):
    """The lists and dicts that a call was given lose their items during the call."""

    def refill(given):
        given["payloads"][:] = [Leaf(s="é" * size).encode() for size in range(random.randrange(1, 40))]
        given["strings"][:] = [f"é{number}" * 5 for number in range(random.randrange(1, 40))]
        given["numbers"][:] = [2**40 + number for number in range(random.randrange(1, 40))]
        given["leaves"][:] = [Leaf(a=number) for number in range(random.randrange(1, 40))]
        given["fields"].clear()
        given["fields"].update(content(0))

    calls = [
        lambda given: All.from_dict(given["fields"]),
        lambda given: All(repeated_string=given["strings"], repeated_int64=given["numbers"]),
        lambda given: All(repeated_message=given["leaves"]),
        lambda given: wire.encode_packed(given["numbers"], "int64"),
        lambda given: batch.decode(Leaf, given["payloads"]),
        lambda given: batch.encode(given["leaves"]),
        lambda given: batch.to_columns(Leaf, given["payloads"], ["s"]),
        lambda given: batch.from_columns(Leaf, {"s": given["strings"]}),
        lambda given: batch.from_columns(All, {"repeated_int64": [given["numbers"]]}),
        lambda given: batch.build_examples({"s": given["strings"]}),
        lambda given: config.sweep(Leaf(), {"s": given["strings"]}),
        lambda given: records.write(io.BytesIO(), given["payloads"]),
    ]
    given = {"payloads": [], "strings": [], "numbers": [], "leaves": [], "fields": {}}
    refill(given)
    race([given] * scale, [refill] * 6 + calls, 150)


def fresh_schema(package):
    """Return the descriptors of three.proto under another package, so that nothing about it is cached."""
    (file,) = [file for file in FileDescriptorSet.decode(DESCRIPTORS).file if file.package == "three"]
    text = file.to_text().replace('".three.', f'".{package}.').replace('"three"', f'"{package}"')
    return FileDescriptorSet(file=[type(file).from_text(text)]).encode()


@scenario
def loading_schemas(scale):
    def load(descriptors, name):
        cls = fastproto.load(descriptors)[name]
        equal(cls.decode(SMALL).to_dict(), content(1))
        equal(pickle.loads(pickle.dumps(cls(optional_int32=1))), cls(optional_int32=1))
        equal(len(fastproto.fields(cls)), len(fastproto.descriptor(cls).field))
        return cls

    for turn in range(2 * scale):
        descriptors = fresh_schema(f"loaded{turn}")
        equal(len(set(together(lambda _, d=descriptors, turn=turn: load(d, f"loaded{turn}.All")))), 1)
    for module, name in ("tensorflow", "GraphDef"), ("xla", "HloModuleProto"), ("tensorflow", "SavedModel"):
        path = f"fastproto.schemas.{module}"
        found = together(lambda _, path=path, name=name: type(getattr(importlib.import_module(path), name)()))
        equal(len(set(found)), 1)


@scenario
def cached_plans(scale):
    """Threads are the first to use a class with the formats, columns and configs."""
    model = All.decode(SMALL)
    text, json, plain = model.to_text(), model.to_json(), All.from_dict(content(1)).encode(deterministic=True)
    rows = [bytes([8, number]) for number in range(1, 50)]
    paths = ["repeated_message.s", "optional_int64"]
    calls = [
        lambda cls: equal(cls.decode(SMALL).to_text(), text),
        lambda cls: equal(cls.decode(SMALL).to_json(), json),
        lambda cls: equal(cls.from_text(text).encode(deterministic=True), plain),
        lambda cls: equal(cls.from_json(json).encode(deterministic=True), plain),
        lambda cls: equal(batch.to_columns(cls, [SMALL] * 9, paths)[paths[0]].tolist(), [["seven é"] * 4] * 9),
        lambda cls: equal(batch.to_columns(cls, [SMALL] * 9, paths, threads=2)[paths[1]].tolist(), [2**40] * 9),
        lambda cls: equal(batch.from_columns(cls, {"optional_int32": np.arange(1, 50)}), rows),
        lambda cls: equal(config.sweep(cls(), {"optional_int32": np.arange(1, 50)}), rows),
        lambda cls: equal(config.get(cls.decode(SMALL), 'map_string_message["x"].r[-1]'), 3),
        lambda cls: config.override(cls(), ["optional_message.a=1", "repeated_string+=x"]),
    ]
    classes = [fastproto.load(fresh_schema(f"planned{turn}"))[f"planned{turn}.All"] for turn in range(4 * scale)]
    race(classes, calls, 10, tolerated=())


@scenario
def examples(scale):
    def work(thread):
        for turn in range(20 * scale):
            name, numbers = f"feature {turn}", np.arange(30).reshape(10, 3) + thread
            payloads = batch.build_examples({name: numbers})
            parsed = batch.parse_examples(payloads, {name: batch.Fixed("int64", [3])})
            equal(parsed[name].tolist(), numbers.tolist())

    together(work)


@scenario
def record_files(scale):
    with tempfile.TemporaryDirectory() as folder:
        for part in range(8):
            with records.Writer(Path(folder, f"{part}.tfrecord")) as writer:
                together(lambda thread, w=writer, part=part: [w.write(Leaf(a=part, r=[thread])) for _ in range(10)])
        expected = list(records.read(folder, Leaf))
        equal([leaf.a for leaf in expected], [part for part in range(8) for _ in range(10 * THREADS)])
        indices = random.Random(0).choices(range(len(expected)), k=30)
        calls = [
            lambda dataset: equal(len(dataset), len(expected)),
            lambda dataset: equal(dataset[-1], expected[-1]),
            lambda dataset: equal(dataset.__getitems__(indices), [expected[index] for index in indices]),
            lambda dataset: equal(pickle.loads(pickle.dumps(dataset))[50], expected[50]),
            lambda _: equal(list(records.read(Path(folder, "0.tfrecord"), Leaf)), expected[: 10 * THREADS]),
        ]
        race([records.Dataset(folder, Leaf) for _ in range(5 * scale)], calls, 6, tolerated=())


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--scale", type=int, default=1, help="how many times the usual work to do")
    options = parser.parse_args()
    sys.setswitchinterval(1e-5)
    for name in options.scenarios or SCENARIOS:
        SCENARIOS[name](options.scale)
        assert not (sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled()), "the GIL came back"
        print(name, "passed", flush=True)


if __name__ == "__main__":
    main()
