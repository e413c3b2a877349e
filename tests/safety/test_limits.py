"""Very deep and very large input, each in a process of its own, which must refuse it and live."""

import sys

import pytest

import fastproto
from tests import support
from tests.support.schemas import Three

DEEP = """
import copy, gc, pickle, sys, threading
import fastproto
from fastproto import _codec
from fastproto.schemas.google.protobuf import Value
from tests.support import wire
from tests.support.schemas import Node

class Sub(Node):
    pass

LINKS = [
    lambda node: Node(next=node),
    lambda node: Node(children=[node]),
    lambda node: Node(named={"k": node}),
    lambda node: Sub(next=node),
    lambda node: Sub(children=[node]),
    lambda node: Sub(named={"k": node}),
]
OUTPUTS = [
    Node.encode, Node.encoded_len, Node.clone, Node.to_dict, Node.to_json, Node.to_text, copy.deepcopy, pickle.dumps,
    lambda node: node.encode(deterministic=True),
    lambda node: node == type(node)(next=node.next, children=node.children, named=node.named),
    lambda node: Node().merge_from(node),
]

def refused(error, action, *arguments, **options):
    try:
        action(*arguments, **options)
    except error:
        return True
    return False

def build(link, depth):
    node = Node()
    for _ in range(depth):
        node = link(node)
    return node

def far_too_deep():
    for link in LINKS:
        node = build(link, 100_000)
        assert len(repr(node)) < 100_000
        for output in OUTPUTS:
            assert refused(fastproto.EncodeError, output, node), output
        del node
    bottom = Node()
    top = build(lambda node: Node(next=node if node.value else bottom, value=1), 100_000)
    bottom.next = top
    del top, bottom
    gc.collect()
    ceiling = {"max_depth": _codec.MAX_DEPTH_CEILING}
    assert refused(fastproto.DecodeError, Node.decode, wire.nested(1, 100_000), **ceiling)
    assert refused(fastproto.DecodeError, Node.from_json, '{"next":' * 100_000, **ceiling)
    assert refused(fastproto.DecodeError, Value.from_json, "[" * 100_000, **ceiling)
    assert refused(fastproto.DecodeError, Node.from_text, "next{" * 100_000, **ceiling)
    assert refused(fastproto.DecodeError, Node.from_text, "nope{" * 100_000, ignore_unknown=True, **ceiling)
    for wrap in (lambda d: {"next": d}, lambda d: {"children": [d]}, lambda d: {"named": {"k": d}}):
        values = {}
        for _ in range(20_000):
            values = wrap(values)
        assert refused((ValueError, RecursionError), Node.from_dict, values)
        assert refused((ValueError, RecursionError), lambda: Node(**values))
        while values:  # CPython's own limit on nested frees assumes a larger stack.
            (values,) = values.values()
            values = values[0] if isinstance(values, list) else values

def at_the_ceiling():
    depth = _codec.MAX_DEPTH_CEILING
    for link, levels in zip(LINKS[:3], (depth, depth, depth // 2)):
        node = build(link, levels)
        data = node.encode()
        for message in (node, Node.decode(data, max_depth=depth), Node.decode(data + data, max_depth=depth)):
            for output in OUTPUTS:
                output(message)
        assert Node.from_json(node.to_json(), max_depth=depth) == node == Node.from_dict(node.to_dict())
        assert Node.from_text(node.to_text(), max_depth=depth) == node
        node.merge(data, max_depth=depth)
    for link, plain, levels in zip(LINKS[3:], LINKS, (depth, depth, depth // 2)):
        node = build(link, levels)
        assert node.encode() == build(plain, levels).encode()
        for output in OUTPUTS:
            output(node)
    groups = Node.decode(b"\\x33" * depth + b"\\x34" * depth, max_depth=depth)
    assert groups == groups.clone() and groups.to_text(unknown_fields=True) and fastproto.unknown_fields(groups)

def run():
    globals()[sys.argv[1]]()
    print("done")

threading.stack_size(int(sys.argv[2]))
thread = threading.Thread(target=run)
threading.excepthook = lambda failure: (sys.excepthook(*failure[:3]), __import__("os")._exit(1))
thread.start()
thread.join()
"""


@pytest.mark.parametrize("job", ["far_too_deep", "at_the_ceiling"])
def test_depth_on_a_thread_with_a_small_stack(job):
    stack = 16 << 20 if support.SANITIZED else 512 << 10  # A sanitizer pads every frame.
    assert support.run_python(DEEP, job, stack).strip() == "done"


CONFINED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

import io, struct, zlib
import fastproto
from fastproto import batch, records, tensors, wire as kernels
from fastproto.schemas.google.protobuf import Value
from fastproto.schemas.tensorflow import TensorProto
from tests.support import wire
from tests.support.schemas import Node, Three

HUGE = wire.varint(2**31 - 1) + bytes(4)

def header(length):
    return struct.pack("<Q", length) + wire.masked_crc(struct.pack("<Q", length))

def read(data, **options):
    return list(records.read(io.BytesIO(data), **options))

def tensor(*shape, **values):
    return tensors.to_numpy(TensorProto(tensor_shape={"dim": [{"size": size} for size in shape]}, **values))

CASES = {
    "string length": lambda: Three.decode(b"\\x72" + HUGE),
    "packed length": lambda: Three.decode(b"\\xfa\\x01" + HUGE),
    "length prefix": lambda: Three.decode_length_delimited(HUGE),
    "column length": lambda: batch.to_columns(Three, [b"\\x72" + HUGE], ["optional_string"]),
    "descriptor length": lambda: fastproto.load(b"\\x0a" + HUGE),
    "delimited record": lambda: read(HUGE, format="delimited"),
    "record length": lambda: read(header(2**31 - 1) + bytes(10)),
    "record past the limit": lambda: read(header(2**62)),
    "compressed record": lambda: read(zlib.compress(header(2**30) + bytes(2**24))),
    "open groups": lambda: Node.decode(b"\\x33" * 10**6),
    "open JSON lists": lambda: Value.from_json("[" * 10**6),
    "open JSON objects": lambda: Node.from_json('{"next":' * 10**6),
    "ignored JSON lists": lambda: Node.from_json('{"nope":' + "[" * 10**6, ignore_unknown=True),
    "open text braces": lambda: Node.from_text("next{" * 10**6),
    "ignored text braces": lambda: Node.from_text("nope<" * 10**6, ignore_unknown=True),
    "JSON exponent": lambda: Node.from_json('{"value": 1e999999999}'),
    "JSON digits": lambda: Node.from_json('{"value": ' + "9" * 10**6 + "}"),
    "filled tensor": lambda: tensor(2**20, 2**20, dtype="DT_FLOAT", float_val=[1]),
    "empty tensor": lambda: tensor(2**31, dtype="DT_DOUBLE"),
    "string tensor": lambda: tensor(2**30, dtype="DT_STRING", string_val=[b"a"]),
    "overflowing shape": lambda: tensor(2**62, 2**62, dtype="DT_FLOAT", tensor_content=bytes(4)),
}
for name, case in CASES.items():
    try:
        case()
    except fastproto.DecodeError as error:
        assert len(str(error)) < 2000, name
    else:
        raise SystemExit(f"{name} was accepted")
print(len(CASES))
"""


@pytest.mark.skipif(sys.platform != "linux" or support.SANITIZED, reason="needs a working limit on address space")
def test_input_past_a_limit_is_refused_within_one_gibibyte():
    assert int(support.run_python(CONFINED, OPENBLAS_NUM_THREADS="1")) == 21


@pytest.mark.skipif(sys.platform != "linux" or sys.maxsize < 2**32, reason="relies on untouched pages being free")
def test_a_message_of_two_gibibytes_is_refused():
    zeros = bytes(2**31)
    with pytest.raises(fastproto.DecodeError, match="2 GiB"):
        Three.decode(zeros)
    with pytest.raises((fastproto.EncodeError, ValueError), match="2 GiB"):
        Three(optional_bytes=zeros).encode()
