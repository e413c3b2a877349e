"""What an error says: the cause, the field and the byte. Depth, cycles and required fields."""

import pickle

import pytest

import fastproto
from fastproto import DecodeError, EncodeError, _codec
from tests.support import wire
from tests.support.oracle import assert_agrees
from tests.support.schemas import OWN, SCHEMA, Holder, Needy, Node, Three, Two, chain
from tests.support.wire import delimited, group

CEILING = _codec.MAX_DEPTH_CEILING
BAD = b"\xff"


def refusal(error, action, *arguments, **options):
    with pytest.raises(error) as caught:
        action(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("data", "path"),
    [
        (delimited(14, b"ok", BAD), "optional_string"),
        (delimited(44, b"a") + b"\x08\x01" + delimited(44, BAD), "repeated_string[1]"),
        (delimited(48) * 3 + delimited(48, delimited(2, BAD)), "repeated_message[3].s"),
        (
            delimited(27, delimited(49) + delimited(49, delimited(113, BAD))),
            "recursive_message.repeated_recursive[1].oneof_string",
        ),
    ],
)
def test_the_path_and_the_offset_of_a_fault(data, path):
    error = refusal(DecodeError, Three.decode, data)
    assert (error.path, error.offset) == (f"three.All.{path}", data.index(BAD))
    assert str(error) == f"three.All.{path}: invalid UTF-8 at byte {data.index(BAD)}"
    assert str(refusal(DecodeError, Three().merge, bytearray(data))) == str(error)
    framed = b"..." + wire.varint(len(data)) + data
    assert refusal(DecodeError, Three.decode_length_delimited, framed, 3).offset == framed.index(BAD)


@pytest.mark.parametrize(
    ("cls", "data", "path"),
    [
        (Three, "0801 10", "three.All.optional_int64"),
        (Three, "0801 10" + "ff" * 10 + "01", "three.All.optional_int64"),
        (Three, "0801 7205 61", "three.All.optional_string"),
        (Three, "0801 fa01 02 0180", "three.All.repeated_int32"),
        (Three, "0801 ca02 03 000000", "three.All.repeated_float"),
        (Three, "0801 9201 01 00", "three.All.optional_message"),
        (Three, "0801 ba04 08 0a016b 1203 1201ff", "three.All.map_string_message["),
        (Three, "0801 0f", "three.All"),
        (Two, "0801 d30c d40c d30c 08", "two.All.many[1].a"),
    ],
)
def test_each_kind_of_fault_names_its_field(cls, data, path):
    error = refusal(DecodeError, cls.decode, bytes.fromhex(data))
    assert error.path.startswith(path) and 2 <= error.offset <= len(bytes.fromhex(data))


def test_a_fault_far_into_a_large_input():
    data = delimited(48, b"\x08\x01") * 200_000 + delimited(48, delimited(2, BAD))
    error = refusal(DecodeError, Three.decode, data)
    assert (error.path, error.offset) == ("three.All.repeated_message[200000].s", len(data) - 1)


def test_errors_are_value_errors_and_pickle():
    for error in (
        refusal(DecodeError, Three.decode, b"\x08"),
        refusal(EncodeError, Needy(id=1).encode_into, bytearray()),
    ):
        twin = pickle.loads(pickle.dumps(error))
        assert isinstance(twin, fastproto.Error) and isinstance(twin, ValueError)
        assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))


def maps(levels):
    """Each entry costs a level, and so does its value."""
    data = b""
    for level in reversed(range(levels)):
        data = delimited(2 if level % 2 else 3, data)
    return data


def groups(levels):
    data = b""
    for level in reversed(range(levels)):
        data = delimited(2, data) if level % 2 else group(201, data)
    return data


SHAPES = {
    "children": ("three.Node", lambda levels: wire.nested(1, levels)),
    "lists": ("three.Node", lambda levels: wire.nested(2, levels)),
    "maps": ("three.Node", maps),
    "groups": ("two.All", groups),
    "unknown groups": ("three.Node", lambda levels: b"\x33" * levels + b"\x34" * levels),
    "unknown groups in a child": ("three.Node", lambda levels: wire.nested(1, levels - 2, b"\x33\x33\x34\x34")),
}


@pytest.mark.parametrize(("name", "make"), SHAPES.values(), ids=SHAPES)
def test_depth(name, make):
    cls = SCHEMA[name]
    assert assert_agrees(OWN, name, make(100)) is not None and assert_agrees(OWN, name, make(101)) is None
    assert "max_depth" in str(refusal(DecodeError, cls.decode, make(101)))
    for depth in (4, 102, CEILING):
        message = cls.decode(make(depth), max_depth=depth)
        assert cls.decode(message.encode(deterministic=True), max_depth=depth) == message == message.clone()
        refusal(DecodeError, cls.decode, make(depth + 1), max_depth=depth)


def test_every_decoding_call_takes_max_depth():
    data = wire.nested(1, 101)
    calls = [
        (Node.decode, data),
        (Node.FromString, data),
        (Node().merge, data),
        (Node.decode_length_delimited, wire.varint(len(data)) + data),
        (Node().merge_length_delimited, wire.varint(len(data)) + data),
        (Node().merge_field, 1, 2, data[1:]),
    ]
    for call in calls:
        refusal(DecodeError, *call)
        call[0](*call[1:], max_depth=101)
        for wrong in (CEILING + 1, -1, 2**70):
            assert type(refusal(ValueError, *call, max_depth=wrong)) is ValueError


def outputs(message):
    yield from (message.encode, message.encoded_len, message.clone, message.to_dict, message.to_json, message.to_text)
    yield lambda: message.encode(deterministic=True)
    yield lambda: message == Node(next=message.next, children=message.children, named=message.named)
    yield lambda: Node().merge_from(message)
    yield lambda: pickle.dumps(message)


def test_output_goes_up_to_the_ceiling():
    assert chain(CEILING).encode() == wire.nested(1, CEILING)
    for output in outputs(chain(CEILING)):
        output()
    for output in outputs(chain(CEILING + 1)):
        refusal(EncodeError, output)


@pytest.mark.parametrize(
    "tie",
    [
        lambda m: setattr(m, "next", m),
        lambda m: setattr(m, "next", Node(children=[m])),
        lambda m: m.children.extend([m, m]),
        lambda m: m.named.update(a=m, b=m),
    ],
)
def test_a_cycle_is_an_error(tie):
    message = Node()
    tie(message)
    for output in outputs(message):
        assert len(str(refusal(EncodeError, output))) < 2000
    assert 0 < len(repr(message)) < 10**5


def test_a_child_held_twice_is_no_cycle():
    leaf = Node(value=1)
    assert Node(next=leaf, children=[leaf]).encode() == delimited(1, b"\x20\x01") + delimited(2, b"\x20\x01")


LEAF = delimited(7)


@pytest.mark.parametrize(
    ("data", "path"),
    [
        (b"", "leaf"),
        (LEAF + delimited(1), "one.id"),
        (LEAF + delimited(2, b"\x08\x01") + delimited(2), "many[1].id"),
        (LEAF + delimited(3, delimited(1, b"k"), delimited(2)), "named["),
        (LEAF + delimited(3, delimited(1, b"k")), "named["),
        (LEAF + delimited(4, LEAF + delimited(5)), "inner.chosen.id"),
        (LEAF + delimited(1, b"\x0d\0\0\0\0"), "one.id"),
        (LEAF + delimited(100), "ext_needy"),
    ],
)
def test_required_is_checked_at_encoding_in_unread_children_too(data, path):
    message = Holder.decode(data)
    for _ in ("unread", "read"):
        for encode in (message.encode, message.encode_length_delimited, lambda: message.encode(deterministic=True)):
            error = refusal(EncodeError, encode)
            assert path in str(error) and "required" in str(error)
        assert message == message.clone() == pickle.loads(pickle.dumps(message))
        assert repr(message) and message.to_dict() is not None


@pytest.mark.parametrize(
    "data",
    [
        delimited(1) + delimited(1, b"\x08\x00"),
        delimited(5) + b"\x30\x01",
        delimited(3, delimited(2)) + delimited(3, delimited(2, b"\x08\x01")),
    ],
)
def test_required_looks_only_at_what_remains(data):
    for whole in (LEAF + data, LEAF + delimited(4, LEAF + data)):
        assert OWN.upb("two.Holder").FromString(Holder.decode(whole).encode()).IsInitialized()


def test_legacy_required_in_editions():
    assert "id" in str(refusal(EncodeError, SCHEMA["edition.Needy"]().encode))


@pytest.mark.parametrize("has_fields", [False, True])
def test_a_merge_that_runs_out_of_memory(has_fields):
    """An empty message stays empty. Any other may keep a part of the input, and is valid."""
    faults = pytest.importorskip("_testcapi")
    data = Three(optional_string="new", optional_int64=1 << 40, repeated_string=["ab", "cd"]).encode()
    refused = 0
    for allowed in range(20):
        message = Three(repeated_string=["old"]) if has_fields else Three()
        merge, failed = message.merge, True
        try:
            faults.set_nomemory(allowed, allowed + 1)
            merge(data)
            failed = False
        except MemoryError:
            pass
        finally:
            faults.remove_mem_hooks()
        refused += failed
        assert Three.decode(message.encode()) == message
        if has_fields:
            assert message.repeated_string in (["old"], ["old", "ab"], ["old", "ab", "cd"])
        else:
            assert message.encode() == (b"" if failed else Three.decode(data).encode())
    assert 0 < refused < 20
