"""Code that runs in the middle of an operation and touches the message, and ways around assignment.

Where the outcome is unspecified, the call may fail with an ordinary error, but the message must stay sound.
"""

import contextlib
import gc
import operator
import pickle
import sys
import sysconfig
import threading

import numpy as np
import pytest

import fastproto
from fastproto import _codec
from tests.support import oracle, wire
from tests.support.schemas import OWN, SCHEMA, Flat, Leaf, Node, Three, Two

Upb = OWN.upb("three.All")
DATA = Upb(
    optional_string="text" * 20,
    optional_message={"a": 1},
    recursive_message={"repeated_int32": [1], "repeated_message": [{"s": "deep"}]},
    repeated_int32=range(50),
    repeated_string=["a" * 30] * 20,
    repeated_message=[{"a": n, "r": [n]} for n in range(20)],
    map_int32_int32={n: n for n in range(20)},
    map_string_message={str(n): {"a": n} for n in range(20)},
    oneof_message={"s": "chosen"},
).SerializeToString() + wire.integer(30, 1)
CONTAINERS = ["repeated_int32", "repeated_string", "repeated_message", "map_int32_int32", "map_string_message"]
ORDINARY = (ValueError, TypeError, IndexError, KeyError, RuntimeError)


def empty_containers(message):
    for name in CONTAINERS:
        getattr(message, name).clear()


def grow_containers(message):
    message.repeated_int32.extend(range(200))
    message.repeated_string.extend(["b"] * 50)
    message.map_int32_int32.update({n + len(message.map_int32_int32): n for n in range(50)})


def switch_oneof(message):
    message.oneof_string = "other"
    message.optional_message = message.recursive_message = None


MEDDLING = {
    "clear": Three.clear,
    "empty": empty_containers,
    "grow": grow_containers,
    "switch": switch_oneof,
    "merge": lambda message: message.merge(DATA),
    "replace": lambda message: message.clone_from(Three.decode(DATA)),
    "read": lambda message: [getattr(message, field.name) for field in fastproto.fields(Three)],
}


@pytest.fixture(params=MEDDLING.values(), ids=MEDDLING)
def meddle(request):
    return request.param


class Hook:
    """A number that runs code the first few times that it is used."""

    def __init__(self, action):
        self.action, self.calls = action, 0

    def __index__(self):
        self.calls += 1
        if self.calls <= 2:
            self.action()
        return 30


class EqualHook(Hook):
    def __eq__(self, other):
        return self.__index__() == other


def assert_sound(message):
    """What it encodes is what it reads as."""
    for container in (message.map_int32_int32, *(child.map_int32_int32 for child in message.repeated_recursive)):
        for key in [key for key in container if isinstance(key, Hook) or isinstance(container[key], Hook)]:
            del container[key]
    oracle.assert_same_values(SCHEMA, message, Upb.FromString(message.encode()))


def yielding(hook, item):
    yield item
    hook.__index__()
    yield item


USES = {
    "scalar": lambda m, hook: setattr(m, "optional_int32", hook),
    "oneof": lambda m, hook: setattr(m, "oneof_uint32", hook),
    "child": lambda m, hook: setattr(m, "oneof_message", {"a": hook}),
    "array": lambda m, hook: setattr(m, "repeated_int32", [1, hook, 2]),
    "list": lambda m, hook: setattr(m, "repeated_string", yielding(hook, "s")),
    "map": lambda m, hook: setattr(m, "map_int32_int32", {1: hook, hook: 2}),
    "init": lambda m, hook: m.__init__(optional_int32=hook, oneof_uint32=hook),
    "append": lambda m, hook: m.repeated_int32.append(hook),
    "extend": lambda m, hook: m.repeated_int32.extend([1, hook, *range(99)]),
    "extend lazily": lambda m, hook: m.repeated_int32.extend(yielding(hook, 1)),
    "insert": lambda m, hook: m.repeated_int32.insert(49, hook),
    "insert at": lambda m, hook: m.repeated_int32.insert(hook, 1),
    "get at": lambda m, hook: m.repeated_int32[hook],
    "get slice": lambda m, hook: m.repeated_int32[hook:50],
    "set": lambda m, hook: operator.setitem(m.repeated_int32, 49, hook),
    "set at": lambda m, hook: operator.setitem(m.repeated_int32, hook, 1),
    "set slice": lambda m, hook: operator.setitem(m.repeated_int32, slice(40, 50), [hook]),
    "set stepped slice": lambda m, hook: operator.setitem(m.repeated_int32, slice(46, 50, 2), [hook, 1]),
    "delete slice": lambda m, hook: operator.delitem(m.repeated_int32, slice(hook, 50)),
    "pop": lambda m, hook: m.repeated_int32.pop(hook),
    "repeat": lambda m, hook: operator.imul(m.repeated_int32, hook),
    "remove": lambda m, hook: m.repeated_int32.remove(hook),
    "count": lambda m, hook: m.repeated_int32.count(hook),
    "compare": lambda m, hook: m.repeated_int32 == [hook] * 50,
    "sort": lambda m, hook: m.repeated_int32.sort(key=lambda value: hook.__index__() - value),
    "iterate": lambda m, hook: [hook.__index__() for _ in m.repeated_int32],
    "offset": lambda m, hook: m.encode_into(bytearray(10**5), hook),
    "max_depth": lambda m, hook: m.merge(DATA, max_depth=hook),
}


@pytest.mark.parametrize("use", USES)
def test_index_that_touches_the_message(use):
    for meddle in MEDDLING.values():
        message = Three.decode(DATA)
        hook = (EqualHook if use in ("remove", "count", "compare") else Hook)(lambda m=message, f=meddle: f(m))
        with contextlib.suppress(*ORDINARY):
            USES[use](message, hook)
        assert hook.calls
        assert_sound(message)


WALKS = {
    "encode": Three.encode,
    "deterministic": lambda message: message.encode(deterministic=True),
    "encoded_len": Three.encoded_len,
    "encode_into": lambda message: message.encode_into(bytearray(10**6)),
    "clone": Three.clone,
    "equal": lambda message: message == Three.decode(DATA),
    "merge_from": lambda message: Three.decode(DATA).merge_from(message),
    "merge": lambda message: message.merge(DATA),
    "decode and read": lambda message: oracle.assert_same_values(SCHEMA, Three.decode(DATA), Upb.FromString(DATA)),
    "read": MEDDLING["read"],
    "clear": Three.clear,
    "to_dict": Three.to_dict,
    "to_json": Three.to_json,
    "repr": repr,
    "pickle": pickle.dumps,
}


@pytest.mark.parametrize("walk", ["encode", "deterministic", "encode_into", "clone", "merge_from", "to_dict"])
def test_containers_that_change_while_they_are_walked(walk, meddle):
    message = Three.decode(DATA)

    def action():
        meddle(message)
        message.repeated_recursive.clear()

    hook = Hook(action)
    message.repeated_recursive = [Three.decode(DATA) for _ in range(5)]
    message.repeated_recursive[2].map_int32_int32[7] = message.map_int32_int32[7] = hook
    with contextlib.suppress(*ORDINARY):
        result = WALKS[walk](message)
        if isinstance(result, bytes):
            Upb.FromString(result)
    assert_sound(message)


@pytest.mark.parametrize("walk", WALKS)
def test_finalizers_that_run_at_every_allocation(walk):
    class Garbage:
        def __init__(self, actions, lives):
            self.actions, self.lives, self.cycle = actions, lives, self

        def __del__(self):
            if self.actions:
                self.actions.pop()() if self.lives == 0 else Garbage(self.actions, self.lives - 1)

    thresholds = gc.get_threshold()
    # A free-threaded CPython has no generations, and puts collections off unless the second threshold is 0.
    older = 0 if sysconfig.get_config_var("Py_GIL_DISABLED") else 10**6
    for meddle in MEDDLING.values():
        for delay in (0, 1, 3, 9):
            message = Three.decode(DATA)
            actions = [lambda m=message, f=meddle: f(m)]
            gc.set_threshold(1, older, older)
            try:
                Garbage(actions, delay)
                with contextlib.suppress(*ORDINARY):
                    WALKS[walk](message)
            finally:
                gc.set_threshold(*thresholds)
            if actions:  # To collect until its turn came would walk the whole heap each time, without a GIL.
                actions.pop()()
            assert_sound(message)


@pytest.mark.parametrize(
    "drop",
    [
        Three.clear,
        lambda m: m.merge(DATA + wire.integer(111, 1)),
        lambda m: m.clone_from(Three.decode(DATA)),
        lambda m: setattr(m, "oneof_uint32", 1),
        lambda m: setattr(m, "oneof_message", {}),
        lambda m: delattr(m, "oneof_message"),
    ],
)
def test_a_dying_child_that_touches_its_parent(drop, meddle):
    deaths = []

    class Dying(Leaf):
        def __del__(self):
            deaths.append(meddle(message))

    message = Three.decode(DATA)
    message.oneof_message = Dying()
    message.map_string_message["1"] = Dying()
    drop(message)
    assert deaths
    message.map_string_message.pop("1", None)
    assert_sound(message)


def test_a_subclass_that_comes_back_to_life():
    saved = []

    class Phoenix(Node):
        def __del__(self):
            saved.append(self)

    Phoenix.decode(wire.nested(1, 2))
    assert saved[0].next.next == Node()


def test_a_target_that_is_resized_while_it_is_written():
    out, message = bytearray(100), Three()
    message.map_int32_int32[1] = Hook(out.clear)
    for write in (message.encode_into, message.encode_raw):
        with contextlib.suppress(BufferError, *ORDINARY):
            write(out)
    assert out.endswith(wire.delimited(56, b"\x08\x01\x10\x1e"))


@pytest.mark.parametrize("field", fastproto.fields(Three), ids=lambda field: field.name)
def test_ways_around_assignment(field):
    slot = getattr(Three, field.attribute, None)
    ways = [lambda m, v: object.__setattr__(m, field.attribute, v), lambda m, v: object.__delattr__(m, field.attribute)]
    ways += [lambda m, v: slot.__set__(m, v), lambda m, v: slot.__delete__(m), lambda m, v: slot.__get__(Flat())]
    for way in ways:
        for value in (object(), 2**70, None, [None]):
            message = Three.decode(DATA)
            with contextlib.suppress(AttributeError, TypeError, ValueError):
                way(message, value)
            assert Three.decode(message.encode()) == message


def test_a_class_cannot_be_swapped_or_mixed():
    class Sub(Flat):
        pass

    class Other(Leaf):
        pass

    for message, cls in [(Flat(), Leaf), (Leaf(), Flat), (Sub(), Other), (Leaf(), SCHEMA["two.Leaf"])]:
        for swap in (setattr, object.__setattr__, lambda m, _, c: vars(object)["__class__"].__set__(m, c)):
            with pytest.raises((TypeError, AttributeError)):
                swap(message, "__class__", cls)
    with pytest.raises(TypeError):
        Sub.__bases__ = (Leaf,)
    with pytest.raises(TypeError):
        type("Both", (Flat, Leaf), {})


@pytest.mark.parametrize(
    "call",
    [
        _codec.Message,
        lambda: _codec.Message.decode(b""),
        lambda: _codec.Message.__new__(_codec.Message),
        lambda: type("Bare", (_codec.Message,), {})(),
        lambda: type(Leaf)("Bare", (_codec.Message,), {}).decode(b""),
        lambda: object.__new__(Leaf),
        lambda: Leaf.__new__(int),
        lambda: Leaf.encode(b""),
        lambda: Leaf.merge(None, b""),
        lambda: Three.push_repeated_enum(Leaf(), 1),
        lambda: Three.iter_repeated_enum(Two()),
        lambda: len(_codec.Array()),
        lambda: len(_codec.Array.__new__(_codec.Array)),
    ],
)
def test_objects_without_a_table_cannot_be_made_or_used(call):
    with pytest.raises((TypeError, AttributeError)):
        call()


def run_together(jobs):
    errors, barrier, interval = [], threading.Barrier(len(jobs)), sys.getswitchinterval()

    def run(job):
        barrier.wait()
        try:
            job()
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=run, args=(job,)) for job in jobs]
    sys.setswitchinterval(1e-6)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert not errors


LARGE = DATA + Upb(repeated_int64=range(20_000), repeated_bytes=[b"x" * 100] * 1000).SerializeToString()


def test_eight_threads_read_one_message():
    messages, seen = [Three.decode(LARGE) for _ in range(15)], []
    expected = Three.decode(LARGE).encode(deterministic=True)

    def read():
        for message in messages:
            parts = [message.repeated_int64, message.repeated_bytes, message.recursive_message.repeated_message[0]]
            assert np.asarray(parts[0]).sum() == sum(range(20_000)) and parts[2].s == "deep"
            assert message.encode(deterministic=True) == expected
            seen.append((id(message), *map(id, parts)))

    run_together([read] * 8)
    assert len(set(seen)) == len(messages)


def test_eight_threads_write_one_message():
    message = Three.decode(LARGE)

    def repeat(action):
        for _ in range(15):
            with contextlib.suppress(*ORDINARY):
                action(message)

    writers = [Three.clear, empty_containers, grow_containers, switch_oneof, lambda m: m.merge(LARGE)]
    readers = [lambda m: Upb.FromString(m.encode()), lambda m: m == m.clone(), lambda m: np.array(m.repeated_int64)]
    run_together([lambda action=action: repeat(action) for action in writers + readers])
    del message.repeated_int64, message.repeated_bytes
    assert_sound(message)


def test_a_buffer_that_changes_while_it_is_decoded():
    good = wire.delimited(48, wire.delimited(2, b"x" * 100)) * 5000
    source, done = bytearray(good), threading.Event()

    def scribble():
        while not done.is_set():
            source[:] = b"\xff" * len(good)
            source[:] = good

    def decode():
        try:
            for _ in range(30):
                with contextlib.suppress(fastproto.DecodeError):
                    assert Three.decode(source).repeated_message[-1].s == "x" * 100
        finally:
            done.set()

    run_together([scribble, decode])
