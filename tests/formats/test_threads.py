"""Threads that meet a class for the first time together, and that change a dict while it is read."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastproto
from fastproto.schemas.google.protobuf import FileDescriptorSet

THREADS = 4


def fresh_class(serial):
    values = [{"name": f"V{number}", "number": number} for number in range(200)]
    fields = [{"name": f"f_{n}", "number": n, "type": "TYPE_ENUM", "type_name": "E"} for n in range(1, 30)]
    file = {"package": f"race{serial}", "enum_type": [{"name": "E", "value": values}]}
    file["message_type"] = [{"name": "M", "field": fields}]
    return fastproto.load(FileDescriptorSet(file=[file]))[f"race{serial}.M"]


def test_threads_share_the_first_use_of_a_class():
    classes, barrier = [fresh_class(serial) for serial in range(30)], threading.Barrier(THREADS)
    text = "".join(f"f_{number}: V{number}\n" for number in range(1, 30))

    def work(_):
        printed = set()
        for cls in classes:
            barrier.wait(timeout=60)
            printed.add(cls.from_json(cls.from_text(text).to_json()).to_text())
        return printed

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(work, range(THREADS))) == [{text}] * THREADS


def test_a_dict_may_change_while_it_is_read():
    struct_pb2 = pytest.importorskip("google.protobuf.struct_pb2")
    from fastproto.compat import json_format

    values, done = {"list": []}, threading.Event()

    def churn():
        while not done.is_set():
            values["list"] += ["x" * 99 + str(count) for count in range(50)]
            values.update({f"key{count}": [str(count) * 9] for count in range(50)})
            values["list"].clear()
            for count in range(50):
                del values[f"key{count}"]

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            for _ in range(300):
                with contextlib.suppress(RuntimeError, KeyError):  # Google's code, if it gets the call, notices.
                    assert all(len(item) >= 100 for item in json_format.ParseDict(values, struct_pb2.Struct())["list"])
        finally:
            done.set()
        churning.result()
