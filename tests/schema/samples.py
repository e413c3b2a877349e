"""The .proto files in `protos`, compiled by protoc alone, and descriptor sets made by hand."""

import functools
import importlib.resources
import importlib.util
import tempfile
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

import fastproto

PROTOS = Path(__file__).parent / "protos"
ROOT_FILES = ["shop/order.proto", "odd/features.proto", "odd/names.proto"]

needs_protoc = pytest.mark.skipif(not importlib.util.find_spec("grpc_tools"), reason="needs grpcio-tools")


def run_protoc(*arguments):
    protoc = pytest.importorskip("grpc_tools.protoc")
    builtin = importlib.resources.files("grpc_tools") / "_proto"
    return protoc.main(["protoc", f"-I{PROTOS}", f"-I{builtin}", *map(str, arguments)])


@functools.cache
def compiled():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "set.binpb")
        assert run_protoc("--include_imports", f"--descriptor_set_out={path}", *ROOT_FILES) == 0
        return path.read_bytes()


@functools.cache
def sample():
    return fastproto.load(compiled())


@functools.cache
def upb_pool(data):
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        pool.Add(file)
    return pool


def upb_class(name, data=None):
    return message_factory.GetMessageClass(upb_pool(data or compiled()).FindMessageTypeByName(name))


def descriptor_set(*files):
    """Return the set of these FileDescriptorProtos, which are in the text format."""
    parsed = [text_format.Parse(file, descriptor_pb2.FileDescriptorProto()) for file in files]
    return descriptor_pb2.FileDescriptorSet(file=parsed).SerializeToString()


def one_field(package, field="name: 'x' number: 1 type: TYPE_INT32", more=""):
    """Return a set with the message `package.M`."""
    return descriptor_set(f"package: '{package}' message_type {{ name: 'M' field {{ {field} }} }} {more}")
