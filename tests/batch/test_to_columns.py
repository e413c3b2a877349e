import array
import sys
import threading

import numpy as np
import pytest

import fastproto
from fastproto import batch
from fastproto.batch import Column
from fastproto.schemas.tensorflow import GraphDef, NodeDef
from tests.support.schemas import INTEGERS, Flat, Leaf, Node, Three, Two
from tests.support.wire import delimited, group, integer, nested, varint


def read(message_type, payloads, path, **options):
    return batch.to_columns(message_type, payloads, [path], **options)[path]


@pytest.mark.parametrize("kind", INTEGERS)
def test_an_integer_has_its_own_dtype(kind):
    least, greatest, dtype = INTEGERS[kind]
    messages = [Three(**{f"optional_{kind}": n, f"repeated_{kind}": [n, 1]}) for n in (least, greatest)]
    single, many = batch.to_columns(Three, batch.encode(messages), [f"optional_{kind}", f"repeated_{kind}"]).values()
    assert (single.values.dtype, single.values.tolist()) == (dtype, [least, greatest])
    assert single.offsets is None and single.valid is None
    assert (many.values.dtype, many.values.tolist()) == (dtype, [least, 1, greatest, 1])
    assert (many.offsets.dtype, many.offsets.tolist(), many.valid) == ("int64", [0, 2, 4], None)


@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("double", "f8"), ("bool", "?"), ("enum", "i4")])
def test_the_other_dtypes_show_in_an_empty_batch(kind, dtype):
    column = read(Three, [], f"optional_{kind}")
    assert (len(column), column.values.dtype) == (0, dtype)


def test_strings_are_an_inner_column_of_bytes():
    payloads = [delimited(14, "é".encode()) + delimited(44, b"ab") + delimited(44), b"", delimited(14, b"xyz")]
    single, many = batch.to_columns(Three, payloads, ["optional_string", "repeated_string"]).values()
    assert single.offsets is None and isinstance(single.values, Column)
    assert (single.values.values.tobytes(), single.values.offsets.tolist()) == ("éxyz".encode(), [0, 2, 2, 5])
    assert (many.offsets.tolist(), many.values.offsets.tolist()) == ([0, 2, 2, 2], [0, 2, 2])
    assert many.tolist() == [["ab", ""], [], []]


def test_an_absent_field_holds_its_default_and_is_not_valid(threads):
    expected = {
        "default_int32": -7,
        "default_uint64": 2**64 - 1,
        "default_float": np.float32(0.1),
        "default_bool": True,
        "default_string": "café",
        "default_bytes": b'\0\xff"\n',
        "first_enum": 5,
    }
    for path, column in batch.to_columns(Two, [b""] * 601, expected, threads=threads).items():
        assert np.asarray(column).tolist() == [expected[path]] * 601
        assert not column.valid.any()
    assert np.asarray(read(Two, [delimited(246), b""], "default_string")).tolist() == ["", "café"]


def test_a_field_without_presence_is_valid_where_its_parent_is():
    payloads = [b"", delimited(18), delimited(18, integer(1, 4), integer(3, 2))]
    a, r = batch.to_columns(Three, payloads, ["optional_message.a", "optional_message.r"]).values()
    assert (a.tolist(), r.tolist()) == ([None, 0, 4], [None, [], [1]])
    assert not np.shares_memory(a.valid, r.valid)
    assert read(Two, payloads, "optional_message.a").tolist() == [None, None, 4]


def test_nested_repetition(threads):
    messages = [Node(children=[Node(children=[Node(value=n)] * n)] * (n % 3)) for n in range(60)]
    column = read(Node, batch.encode(messages), "children.children.value", threads=threads)
    assert isinstance(column.values, Column) and isinstance(column.values.values, np.ndarray)
    assert column.tolist() == [[[n] * n] * (n % 3) for n in range(60)]


def test_long_and_short_runs_keep_their_order(threads):
    pieces = [[1], list(range(500)), [2, 3], [], list(range(-40, 0)), [4]]
    payload = b"".join(delimited(32, *map(varint, piece)) + delimited(45, bytes(len(piece))) for piece in pieces)
    numbers, blobs = batch.to_columns(
        Three, [payload] * 5, ["repeated_int64", "repeated_bytes"], threads=threads
    ).values()
    assert numbers.tolist() == [[n for piece in pieces for n in piece]] * 5
    assert blobs.tolist() == [[bytes(len(piece)) for piece in pieces]] * 5


def test_pieces_merge_and_the_last_value_wins():
    payload = delimited(18, integer(1, 1), delimited(2, b"x" * 200), integer(3, 2))
    payload += delimited(18, delimited(2, b"y"), integer(3, 4))
    columns = batch.to_columns(Three, [payload] * 2, [f"optional_message.{name}" for name in "asr"])
    assert [column.tolist() for column in columns.values()] == [[1, 1], ["y", "y"], [[1, 2], [1, 2]]]


def test_a_oneof_that_changes_hands_forgets_all_of_its_earlier_member():
    def member(number):
        leaves = delimited(48, delimited(2, b"s" * 100 * number), delimited(3, bytes([2 * number]) * 40)) * 2
        return delimited(120, integer(number, 9), leaves, delimited(56, integer(1, number)), integer(111, number))

    paths = ["optional_int32", "repeated_message.s", "repeated_message.r", "map_int32_int32.key", "oneof_uint32"]
    payloads = [member(1), member(1) + integer(111, 5), member(1) + integer(115, 1) + member(2)]
    columns = batch.to_columns(Three, payloads, [f"oneof_recursive.{path}" for path in paths])
    assert [column.tolist() for column in columns.values()] == [
        [9, None, 0],
        [["s" * 100] * 2, None, ["s" * 200] * 2],
        [[[1] * 40] * 2, None, [[2] * 40] * 2],
        [[1], None, [2]],
        [1, None, 2],
    ]


@pytest.mark.parametrize("keys", [3, 50])
def test_a_repeated_key_keeps_its_first_place_and_its_last_value(keys):
    entries = [(str(-n % keys), n) for n in range(keys * 2 + 1)]
    payload = b"".join(delimited(71, delimited(1, key.encode()), delimited(2, integer(1, n))) for key, n in entries)
    key, value = batch.to_columns(Three, [payload], ["map_string_message.key", "map_string_message.value.a"]).values()
    assert list(zip(key.tolist()[0], value.tolist()[0], strict=True)) == list(dict(entries).items())


def test_undeclared_values_of_a_closed_enum_are_left_out():
    payload = integer(21, 2) + integer(21, 9) + delimited(51, bytes([1, 9, 2])) + integer(111, 3) + integer(119, 9)
    payload += delimited(73, delimited(1, b"k"), integer(2, 9))
    paths = ["optional_enum", "repeated_enum", "oneof_uint32", "map_string_enum.key"]
    assert [column.tolist()[0] for column in batch.to_columns(Two, [payload], paths).values()] == [2, [1, 2], 3, []]


def test_a_path_that_ends_at_a_message_gives_its_bytes():
    payloads = [delimited(18, b"\x08\x01") + group(201, b"\x08\x02"), b""]
    columns = batch.to_columns(Two, payloads, ["optional_message", "optional_message.a", "single"])
    assert [column.tolist() for column in columns.values()] == [[b"\x08\x01", None], [1, None], [b"\x08\x02", None]]


def test_any_iterable_of_buffers_or_messages():
    items = [b"\x08\x01", bytearray(b"\x08\x02"), memoryview(b"\x08-\x03")[::2], array.array("B", [8, 4]), Leaf(a=5)]
    for payloads in (items, tuple(items), iter(items)):
        assert read(Leaf, payloads, "a").tolist() == [1, 2, 3, 4, 5]
    assert read(Leaf, np.array([b"\x08\x00", b"\x08\x01"], object), "a").tolist() == [0, 1]


def test_a_column_of_messages_is_a_batch():
    leaves = read(Three, [delimited(48, b"\x08\x01") + delimited(48), delimited(48, b"\x08\x03")], "repeated_message")
    assert read(Leaf, leaves.values, "a").tolist() == [1, 0, 3]


def test_the_nodes_of_a_real_graph(shared):
    graph = GraphDef.decode((shared / "corpus" / "small_cnn_train.graphdef.binpb").read_bytes())
    nodes = [
        *graph.node,
        *(node for function in (graph.library.function if graph.library else ()) for node in function.node_def),
    ]
    columns = batch.to_columns(NodeDef, nodes, ["op", "input", "attr.key", "attr.value.type"], threads=2)
    assert len(nodes) > 100
    assert columns["op"].tolist() == [node.op for node in nodes]
    assert columns["input"].tolist() == [node.input for node in nodes]
    assert columns["attr.key"].tolist() == [list(node.attr) for node in nodes]
    types = [[value.type if value.has_field("type") else None for value in node.attr.values()] for node in nodes]
    assert columns["attr.value.type"].tolist() == types


def test_the_first_bad_payload_is_named_though_its_field_is_not_wanted(threads):
    payloads = [b"\x08\x01"] * 100
    payloads[61] = payloads[62] = payloads[99] = b"\x12\x01\xff"
    with pytest.raises(fastproto.DecodeError, match=r"record 61: three\.Leaf\.s: invalid UTF-8 at byte 2") as caught:
        read(Leaf, payloads, "a", threads=threads)
    assert caught.value.record == 61


@pytest.mark.parametrize("path", ["value", "next.value", "next.next.next.next.value", "next"])
@pytest.mark.parametrize("depth", [0, 1, 3, 100, 150])
def test_the_depth_limit_is_that_of_decode(path, depth):
    assert len(read(Node, [nested(1, depth)], path, max_depth=depth)) == 1
    with pytest.raises(fastproto.DecodeError, match="max_depth"):
        read(Node, [nested(1, depth + 1)], path, max_depth=depth)


@pytest.mark.parametrize(
    ("fields", "error", "text"),
    [
        (["optional_int23"], ValueError, "three.All has no field 'optional_int23'; did you mean 'optional_int32'"),
        (["optional_message.b"], ValueError, r"three.Leaf has no field 'b' \(in 'optional_message.b'\)"),
        (["optional_int32.a"], ValueError, "three.All.optional_int32 is not a message"),
        (["map_bool_bool"], ValueError, "is a map: a path goes on with .key or .value"),
        (["map_string_message.a"], ValueError, "is a map: a path goes on with .key or .value"),
        ([""], ValueError, "has no field ''"),
        (["recursive_message." * 100 + "optional_bool"], ValueError, "at most 100 names"),
        ("optional_int32", TypeError, "list of paths"),
        ([1], TypeError, "must be a str"),
    ],
)
def test_bad_paths(fields, error, text):
    with pytest.raises(error, match=text):
        batch.to_columns(Three, [b""], fields)


@pytest.mark.parametrize(
    ("payloads", "text"),
    [
        (b"\x08\x01", "put it in a list"),
        ([b"", "text"], "payload 1: expected bytes or a three.Leaf, got str"),
        ([Flat()], "payload 0: expected bytes or a three.Leaf, got Flat"),
        (np.array([b"\x08\x00"]), "drops the zero bytes"),
        (Column([1]), "one binary value in each row"),
    ],
)
def test_bad_payloads(payloads, text):
    with pytest.raises(TypeError, match=text):
        read(Leaf, payloads, "a")


def test_bad_options():
    with pytest.raises(ValueError, match="threads must be at least 1"):
        read(Leaf, [], "a", threads=0)
    with pytest.raises(TypeError, match="threads must be an int"):
        read(Leaf, [], "a", threads=2.0)
    with pytest.raises(TypeError):
        read(dict, [], "a")


def test_no_payload_is_kept():
    payload = delimited(2, b"x" * 300)
    before = sys.getrefcount(payload)
    column = read(Leaf, [payload] * 3, "s")
    read(Leaf, [payload, bytearray()], "s")
    assert sys.getrefcount(payload) == before and column.tolist() == ["x" * 300] * 3


def test_the_list_may_change_during_the_call():
    def fresh():
        return [delimited(2, b"x" * 200) for _ in range(2000)]

    def churn():
        while not done.wait(0.0002):
            payloads[:] = fresh()

    payloads, done = fresh(), threading.Event()
    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(10):
            assert read(Leaf, payloads, "s", threads=2).values.values.tobytes() == b"x" * 400_000
    finally:
        done.set()
        thread.join()
