"""mypy --strict and pyright over a user's program: each must flag the lines marked `wrong`, and nothing else."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastproto._codegen import generate
from tests.support import SHARED, required

PROGRAM = """\
import numpy as np
from typing_extensions import assert_type

import fastproto
from app.protos import billing, loose, shop
from app.protos.odd import features, import_
from app.protos.shop.money import Price
from fastproto.schemas.google.protobuf import Timestamp
from fastproto.schemas.xla import PrecisionConfig

order = shop.Order(id=np.int64(1), state="PAID", lines=[shop.Order.Line(weight=2), {"sku": "a"}], token=bytearray())
order.scores = np.zeros(3, np.float32)
order.extras = {"gift": {"sku": "b"}}
order.loose = loose.Loose(tip=Price(cents=5))
order.push_history(shop.Order.State.PAID)
order.scores.append(0.5)
order = shop.Order.decode(order.encode())
assert_type(order.id, int)
assert_type(order.lines[0].price, Price | None)
assert_type(order.extras, dict[str, shop.Order.Line])
assert_type(order.scores, fastproto.Array[float])
assert_type(order.placed, Timestamp | None)
assert_type(next(order.iter_history()), shop.Order.State)
assert_type(shop.Customer()[billing.credit], int)
assert_type(shop.Bag()[shop.Item.in_bag], shop.Item | None)
assert_type(features.Mixed().closed, features.Closed)
assert_type(fastproto.unpack_any(fastproto.pack_any(order), shop.Order), shop.Order)
assert_type(fastproto.descriptor(shop.Order).name, str)
assert_type(next(PrecisionConfig().iter_operand_precision()), PrecisionConfig.Precision)
names = import_.Names(self=1, encode_=2, E=import_.E.None_)
assert_type(names.list, list[str])
assert_type(names.outer, import_.Shadow | None)
assert_type(names.inner, import_.Names.Shadow | None)
fastproto.load(["a.proto", "b.proto"], include=["protos"])
order.to_json(schema=[shop, fastproto.load(billing)])

print(order.idd)  # wrong
order.nte = "a"  # wrong
shop.Order(idd=1)  # wrong
shop.Order(id="1")  # wrong
shop.Order(1)  # wrong
order.id = 1.5  # wrong
order.note = b""  # wrong
order.placed = Price()  # wrong
order.scores = ["a"]  # wrong
order.lines.append(Price())  # wrong
print(order.placed.seconds)  # wrong
print(shop.Ordr)  # wrong
"""
ONNX = """\
from app.onnx.onnx import ModelProto, NodeProto

model = ModelProto(graph={"node": [NodeProto(op_type="Relu", input=["x"])]})
assert model.graph is not None
print(model.graph.node[0].op_type.lower())
print(model.graph.nodes)  # wrong
model.ir_version = "9"  # wrong
"""
SERVICES = """\
from collections.abc import AsyncIterator, Iterator
from typing import Any

import grpc
from typing_extensions import assert_type

from app.rpc.bare_grpc import BareStub
from app.rpc.money import Amount
from app.rpc.till import Item
from app.rpc.till.services_grpc import TillServicer, TillStub, add_TillServicer_to_server


class Plain(TillServicer):
    def Price(self, request: Item, context: grpc.ServicerContext) -> Amount:
        return Amount()

    def Scan(self, items: Iterator[Item], context: grpc.ServicerContext) -> Iterator[Amount]:
        yield Amount()

    def Total(self, items: Iterator[Item], context: Any) -> Item:  # wrong
        return Item()


class Waiting(TillServicer):
    async def Total(self, items: AsyncIterator[Item], context: grpc.aio.ServicerContext[Item, Amount]) -> Amount:
        return Amount()

    async def Split(self, request: Item, context: Any) -> AsyncIterator[Amount]:
        yield Amount()


def call(channel: grpc.Channel, server: grpc.Server) -> TillStub:
    add_TillServicer_to_server(Plain(), server)
    stub = TillStub(channel)
    assert_type(stub.Price(Item(), timeout=1), Amount)
    assert_type(stub.Total.future(iter([Item()])).result(), Amount)
    assert_type(next(stub.Split(Item())), Amount)
    assert_type(list(stub.Scan(iter([Item()]))), list[Amount])
    assert_type(BareStub(channel).import_(Item()), Item)
    stub.Price(Amount())  # wrong
    stub.Total(Item())  # wrong
    print(stub.Prize)  # wrong
    return stub


async def wait(channel: grpc.aio.Channel, server: grpc.aio.Server) -> None:
    add_TillServicer_to_server(Waiting(), server)
    stub = TillStub(channel)
    assert_type(await stub.Price(Item()), Amount)
    assert_type([each async for each in stub.Scan([Item()])], list[Amount])
    await stub.Price(Amount())  # wrong
    add_TillServicer_to_server(stub, server)  # wrong


async def untyped(channel: Any) -> None:
    stub = TillStub(channel)
    print(stub.Price(Item()).cents, [each.cents for each in stub.Split(Item())])
    print([each.cents async for each in stub.Split(Item())])
    stub.Price(Amount())  # wrong
    print((await stub.Price(Item())).cents)
"""


@pytest.fixture(scope="module")
def project(generated, tmp_path_factory):
    root = tmp_path_factory.mktemp("typed")
    shutil.copytree(generated / "app", root / "app")
    (root / "program.py").write_text(PROGRAM)
    generate([str(Path(__file__).parent / "protos" / "bare.proto")], str(root / "app" / "rpc"), grpc=True)
    (root / "services.py").write_text(SERVICES)
    if (SHARED / "schemas").is_dir():
        generate([str(SHARED / "schemas" / "onnx.binpb")], str(root / "app" / "onnx"))
        (root / "model.py").write_text(ONNX)
    return root


def marked(project):
    lines = [
        (path.name, *line) for path in project.glob("*.py") for line in enumerate(path.read_text().splitlines(), 1)
    ]
    return {(name, number) for name, number, text in lines if text.endswith("# wrong")}


def check(project, tool, *arguments):
    if not importlib.util.find_spec(tool):
        (pytest.fail if required("TYPE_CHECKERS") else pytest.skip)(f"needs {tool}")
    command = [sys.executable, "-m", tool, *arguments, *(path.name for path in project.glob("*.py"))]
    environment = {**os.environ, "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}  # Or it asks the network for a newer version.
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8").stdout


def test_mypy(project):
    output = check(project, "mypy", "--strict", f"--cache-dir={os.devnull}")
    flagged = {(name, int(line)) for name, line in re.findall(r"^(\S+):(\d+): error", output, re.MULTILINE)}
    assert flagged == marked(project), output


def test_pyright(project):
    stubs = map(str, project.rglob("*.pyi"))
    report = json.loads(check(project, "pyright", "--outputjson", "--pythonpath", sys.executable, *stubs))
    found = report["generalDiagnostics"]
    flagged = {(Path(each["file"]).name, each["range"]["start"]["line"] + 1) for each in found}
    assert flagged == marked(project), [(each["file"], each["range"]["start"], each["message"]) for each in found]
