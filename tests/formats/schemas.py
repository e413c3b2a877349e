"""The schemas of these tests that the codec's tests do not have."""

from importlib import import_module
from pathlib import Path

from google.protobuf import descriptor_pb2

import fastproto
from tests.support.schemas import PROTOS, Pair


def _with_imports(data):
    (file,) = descriptor_pb2.FileDescriptorSet.FromString(data).file
    whole = descriptor_pb2.FileDescriptorSet()
    for name in file.dependency:
        import_module(f"google.protobuf.{Path(name).stem}_pb2").DESCRIPTOR.CopyToProto(whole.file.add())
    whole.file.append(file)
    return whole.SerializeToString()


KNOWN = Pair(_with_imports(Path(__file__).with_name("known.binpb").read_bytes()))
Known = KNOWN.schema["known.Known"]
FOREIGN = fastproto.load((PROTOS / "foreign.binpb").read_bytes())
