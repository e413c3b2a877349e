"""Generated clients and servers on loopback, with those that grpcio generates at the other end."""

import asyncio
import importlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from fastproto._codegen import generate
from fastproto._codegen.plugin import respond
from fastproto._schema.loading.protoc import compile_protos
from fastproto.schemas.google.protobuf import Empty, FileDescriptorSet
from fastproto.schemas.google.protobuf.compiler import CodeGeneratorRequest
from tests.codegen.test_generate import contents
from tests.schema.samples import descriptor_set, run_protoc
from tests.support import ROOT, run_python

grpc = pytest.importorskip("grpc")
pytest.importorskip("grpc_tools")
PROTOS = Path(__file__).parent / "protos"
OPTIONS = [("grpc.enable_http_proxy", 0)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("services")
    generate([str(PROTOS / "bare.proto")], str(root / "ours"), grpc=True)
    outputs = [f"--python_out={root}", f"--grpc_python_out={root}"]
    assert run_protoc(f"-I{PROTOS}", *outputs, "till/till.proto", "money/amount.proto") == 0
    return root


@pytest.fixture(params=["our server", "our client"])
def ends(request, project, import_from):
    """The server's end and the client's."""
    ours, theirs = (
        SimpleNamespace(
            rpc=import_from(project, rpc),
            Item=importlib.import_module(till).Item,
            Amount=importlib.import_module(money).Amount,
            Empty=empty,
        )
        for rpc, till, money, empty in [
            ("ours.till.services_grpc", "ours.till", "ours.money", Empty),
            (
                "till.till_pb2_grpc",
                "till.till_pb2",
                "money.amount_pb2",
                importlib.import_module("google.protobuf.empty_pb2").Empty,
            ),
        ]
    )
    return (ours, theirs) if request.param == "our server" else (theirs, ours)


def test_all_four_kinds_of_call(ends):
    served, client = ends

    class Till(served.rpc.TillServicer):
        def Price(self, item, context):
            return served.Amount(cents=item.cents)

        def Split(self, item, context):
            return iter([served.Amount(cents=item.cents // 2)] * 2)

        def Total(self, items, context):
            return served.Amount(cents=sum(item.cents for item in items))

        def Scan(self, items, context):
            return (served.Amount(cents=-item.cents) for item in items)

    items = [client.Item(cents=6), client.Item(cents=1)]
    with ThreadPoolExecutor(2) as pool:
        server = grpc.server(pool)
        served.rpc.add_TillServicer_to_server(Till(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}", OPTIONS) as channel:
                stub = client.rpc.TillStub(channel)
                assert (
                    stub.Price(items[0], timeout=20) == stub.Price.future(items[0]).result() == client.Amount(cents=6)
                )
                assert [each.cents for each in stub.Split(items[0])] == [3, 3]
                assert stub.Total(iter(items)).cents == 7
                assert [each.cents for each in stub.Scan(iter(items))] == [-6, -1]
                with pytest.raises(grpc.RpcError) as caught:
                    stub.Reset(client.Empty())
                assert caught.value.code() is grpc.StatusCode.UNIMPLEMENTED
        finally:
            server.stop(None).wait()


def test_all_four_kinds_of_call_under_asyncio(ends):
    served, client = ends

    class Till(served.rpc.TillServicer):
        async def Price(self, item, context):
            return served.Amount(cents=item.cents)

        async def Split(self, item, context):
            for _ in range(2):
                await context.write(served.Amount(cents=item.cents // 2))

        async def Total(self, items, context):
            return served.Amount(cents=sum([item.cents async for item in items]))

        async def Scan(self, items, context):
            async for item in items:
                yield served.Amount(cents=-item.cents)

    async def exchange():
        items = [client.Item(cents=6), client.Item(cents=1)]
        server = grpc.aio.server()
        served.rpc.add_TillServicer_to_server(Till(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        try:
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", OPTIONS) as channel:
                stub = client.rpc.TillStub(channel)
                assert await stub.Price(items[0], timeout=20) == client.Amount(cents=6)
                assert [each.cents async for each in stub.Split(items[0])] == [3, 3]
                assert (await stub.Total(items)).cents == 7
                assert [each.cents async for each in stub.Scan(items)] == [-6, -1]
                assert await stub.Reset(client.Empty()).code() is grpc.StatusCode.UNIMPLEMENTED
        finally:
            await server.stop(None)

    asyncio.run(exchange())


def test_python_mangles_no_method(project, import_from):
    rpc, item = import_from(project, "ours.bare_grpc"), importlib.import_module("ours.till").Item

    class Bare(rpc.BareServicer):
        def __x___(self, request, context):
            return item(cents=request.cents + 1)

    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool)
        rpc.add_BareServicer_to_server(Bare(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}", OPTIONS) as channel:
                stub = rpc.BareStub(channel)
                assert set(vars(stub)) == {"import_", "_till_Item", "__x___", "__init___", "__init_____"}
                assert stub.__x___(item(cents=1), timeout=20).cents == 2
                assert channel.unary_unary("/Bare/__x")(b"", timeout=20) == item(cents=1).encode()
        finally:
            server.stop(None).wait()


def test_only_the_module_of_services_imports_grpc(project):
    modules = ["bare", "bare_grpc", "money/__init__", "till/__init__", "till/services_grpc"]
    assert set(contents(project / "ours")) == {name + suffix for name in modules for suffix in (".py", ".pyi")}
    program = """
        import sys
        from unittest import mock
        sys.path.insert(0, sys.argv[1])
        from till import Item
        assert "grpc" not in sys.modules
        import bare_grpc, till.services_grpc
        channel = mock.Mock()
        assert bare_grpc.BareStub[object](channel).import_ and bare_grpc.IdleStub(channel)
        assert "google.protobuf" not in sys.modules
        print(channel.unary_unary.call_args_list[0].args[0], till.services_grpc.TillStub.__doc__)
    """
    assert run_python(program, project / "ours").strip() == '/Bare/import Adds up "prices".'


@pytest.mark.parametrize("option", ["", "grpc"])
def test_the_plugin_takes_the_option(project, option):
    files = FileDescriptorSet.decode(compile_protos([PROTOS / "bare.proto"], [])[0]).file
    response = respond(CodeGeneratorRequest(proto_file=files, file_to_generate=["bare.proto"], parameter=option))
    written = {file.name: file.content.encode() for file in response.file}
    assert (
        written == contents(project / "ours")
        if option
        else not any("bare" in name or "grpc" in name for name in written)
    )


@pytest.mark.parametrize(
    ("service", "complaint"),
    [
        ("name: 'S' method { name: 'M' input_type: '.A' output_type: '.B' }", "S: the schema has no message 'B'"),
        ("name: 'S' method { name: 'M()' input_type: '.A' output_type: '.A' }", r"'M\(\)' is not a valid name"),
    ],
)
def test_a_service_that_cannot_be_code_is_refused(tmp_path, service, complaint):
    (tmp_path / "set").write_bytes(
        descriptor_set(f"name: 'a.proto' message_type {{ name: 'A' }} service {{ {service} }}")
    )
    assert generate([str(tmp_path / "set")], str(tmp_path / "plain"))
    with pytest.raises(ValueError, match=complaint):
        generate([str(tmp_path / "set")], str(tmp_path / "out"), grpc=True)


def test_the_predict_example():
    program = "import runpy, sys; runpy.run_path(sys.argv[1]); assert 'tensorflow' not in sys.modules"
    assert run_python(program, ROOT / "examples" / "predict_client.py").strip() == "float32 [[2.5, 3.0], [4.5, 6.0]]"
