"""Threads that share one message. Without the GIL these race in earnest."""

import contextlib
import copy
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastproto
from tests.support import wire
from tests.support.schemas import PROTOS, Leaf, Node, Three, Two

THREADS = 4
NOTES = fastproto.load(PROTOS / "foreign.binpb")["foreign.notes"]
FULL = Three(
    optional_int64=1 << 40,
    optional_string="naïve " * 30,
    optional_bytes=bytes(2000),
    optional_message={"a": 1000, "r": [1, 2]},
    repeated_int32=range(50),
    repeated_string=["one", "two", "très"],
    repeated_message=[{"a": number, "r": [number]} for number in range(20)],
    map_string_string={"a": "b", "c": "d"},
    recursive_message={"repeated_message": [{"a": 7}], "map_int32_int32": {1: 2}},
)
DATA = FULL.encode()


def together(work):
    start = threading.Barrier(THREADS)

    def run(seed):
        start.wait()
        return work(seed)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def parts_of(m):
    """Everything that is made on its first read, empty containers included."""
    child = m.recursive_message
    parts = [m.optional_bytes, m.optional_message, m.repeated_int32, m.repeated_string, m.map_string_string, child]
    return [*parts, *m.repeated_message, child.repeated_message[0].r, child.repeated_double, child.map_bool_bool]


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda: Three.decode(DATA), parts_of),
        (lambda: Three.decode(DATA + DATA), parts_of),
        (lambda: Two.decode(wire.delimited(164) * 2), lambda m: [m[NOTES], m[NOTES][0], m[NOTES][1]]),
    ],
    ids=["usual", "in pieces", "foreign extension"],
)
def test_readers_see_the_same_children(make, read):
    messages = [make() for _ in range(500)]
    first, *others = together(lambda _: [part for m in messages for part in read(m)])
    assert all(list(map(id, other)) == list(map(id, first)) for other in others)
    assert all(m == make() for m in messages)


READS = [
    lambda m: Three.decode(m.encode()),
    lambda m: Three.decode(m.encode(deterministic=True)),
    lambda m: Three.from_dict(m.to_dict()),
    lambda m: pickle.loads(pickle.dumps(m)),
    lambda m: (parts_of(m), repr(m), m)[-1],
    copy.deepcopy,
]


def test_whole_messages_are_right_while_others_read_their_parts():
    messages = [Three.decode(DATA) for _ in range(300)]

    def work(seed):
        rng = random.Random(seed)
        return all(rng.choice(READS)(m) == FULL for m in messages)

    assert all(together(work))


def test_a_scalar_is_always_one_that_was_written():
    m = Three(optional_int64=1000, optional_string="x" * 10)

    def work(seed):
        for count in range(10_000):
            if seed % 2:
                m.optional_int64, m.optional_string = 1000 * (count + 1), "x" * (10 + count % 50)
            else:
                assert m.optional_int64 % 1000 == 0 and set(m.optional_string) == {"x"}

    together(work)


def test_racing_writes_leave_a_valid_message():
    m, other = Three.decode(DATA), Three.decode(DATA)
    changes = [
        m.clear,
        lambda: m.merge(DATA),
        lambda: m.merge_from(other),
        lambda: m.clone_from(other),
        lambda: other.clone_from(FULL),
        lambda: m.repeated_message.append(Leaf(a=1000)),
        lambda: m.repeated_message.clear(),
        lambda: m.repeated_string.extend(["é" * 70, str(id(m))]),
        lambda: m.repeated_string.clear(),
        lambda: m.map_string_string.update({str(key): "é" * key for key in range(20)}),
        lambda: m.map_string_string.clear(),
        lambda: m.repeated_int32.extend(range(100)),
        lambda: setattr(m, "recursive_message", other),
        lambda: setattr(other, "repeated_message", m.repeated_message),
        lambda: delattr(m, "optional_bytes"),
        lambda: m == other,
        lambda: other == m,
        lambda: repr(m),
    ]

    def work(seed):
        rng = random.Random(seed)
        for _ in range(1500):
            with contextlib.suppress(RuntimeError):  # As for any dict that changes while it is read.
                rng.choice(changes)()
                rng.choice(READS[:4])(m)

    together(work)
    assert Three.decode(m.encode()) == m


def test_threads_that_enter_a_cycle_from_both_ends_do_not_wait_for_each_other():
    ends = [Node(), Node()]
    ends[0].next, ends[1].next = ends[1], ends[0]

    def work(seed):
        with pytest.raises(fastproto.EncodeError, match="contains itself"):
            ends[seed % 2].encode()

    together(work)
