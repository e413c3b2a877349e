"""Threads share a class, a base message and axes."""

from concurrent.futures import ThreadPoolExecutor

from google.protobuf import descriptor_pb2

import fastproto
from fastproto import config
from tests.support.schemas import Leaf


def test_threads_meet_a_new_class_together():
    field = {"name": "n", "number": 1, "type": "TYPE_INT32"}
    file = {"name": "t.proto", "package": "config_threads", "message_type": [{"name": "M", "field": [field]}]}
    cls = fastproto.load(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())["config_threads.M"]
    base, axis = cls(n=5), list(range(100))

    def work(number):
        message = base.clone()
        config.merge(message, f"n: {number}")
        return config.get(message, "n"), config.sweep(base, {"n": axis})

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(40)))
    assert results == [(number, [bytes([8, n]) for n in axis]) for number in range(40)]


def test_an_axis_that_changes_under_a_sweep_gives_whole_rows():
    axis = ["a"] * 500

    def churn():
        for size in range(2000):
            axis[:] = ["b" * (size % 200)] * (1 + size % 700)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(churn)
        for _ in range(50):
            assert all(set(Leaf.decode(row).s) <= {"a", "b"} for row in config.sweep(Leaf(a=1), {"s": axis})[::50])
        writer.result()
