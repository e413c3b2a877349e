"""The test schemas as our classes, and each class's twin in upb."""

from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import fastproto

PROTOS = Path(__file__).parent / "protos"


class Pair:
    """One descriptor set, loaded by both libraries."""

    def __init__(self, descriptors, schema=None):
        self.schema = schema or fastproto.load(descriptors)
        self.pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
            self.pool.Add(file)

    def upb(self, name):
        return message_factory.GetMessageClass(self.pool.FindMessageTypeByName(name))


OWN = Pair((PROTOS / "own.binpb").read_bytes())
SCHEMA = OWN.schema
ALL_NAMES = ["two.All", "three.All", "edition.All"]
Two, Three, Edition = (SCHEMA[name] for name in ALL_NAMES)
Leaf, Color, Node, Flat, Empty = (SCHEMA[f"three.{name}"] for name in ("Leaf", "Color", "Node", "Flat", "Empty"))
TwoLeaf, TwoColor, Needy, Holder, Set = (SCHEMA[f"two.{n}"] for n in ("Leaf", "Color", "Needy", "Holder", "Set"))

# Kind: (least, greatest, NumPy type).
INTEGERS = {
    **dict.fromkeys(["int32", "sint32", "sfixed32"], (-(2**31), 2**31 - 1, "int32")),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], (-(2**63), 2**63 - 1, "int64")),
    **dict.fromkeys(["uint32", "fixed32"], (0, 2**32 - 1, "uint32")),
    **dict.fromkeys(["uint64", "fixed64"], (0, 2**64 - 1, "uint64")),
}


def chain(depth):
    """Return a `Node` with `depth` more below it."""
    node = Node()
    for _ in range(depth):
        node = Node(next=node)
    return node
