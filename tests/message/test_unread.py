"""What is not read costs nothing: rare forms, large values and untouched items stay bytes."""

import copy
import sys
import tracemalloc

import numpy as np
import pytest

from fastproto import EncodeError
from tests.support import wire
from tests.support.schemas import Leaf, Node, Set, Three, Two

COUNT = 20_000
CHILDREN = Node(children=[{}]).encode()
VALUE = Node(value=1).encode()
ENTRIES = [Node(named={str(n): {}}).encode() for n in range(COUNT)]
GROUP = wire.group(202)
ITEM = wire.group(1, wire.integer(2, 1000), wire.delimited(3, wire.integer(1, 1)))
RARE_FORMS = {
    "an interrupted list": (Node, CHILDREN + VALUE + CHILDREN * COUNT),
    "a child in pieces": (Node, wire.delimited(1, CHILDREN, VALUE, CHILDREN * COUNT) * 2),
    "padded lengths": (Node, (CHILDREN[:1] + wire.varint(0, 2)) * COUNT),
    "an interrupted map": (Node, VALUE.join(ENTRIES)),
    "interrupted strings": (Three, (Three(repeated_string=["abc"]).encode() + wire.integer(1, 1)) * COUNT),
    "numbers that are not packed": (Leaf, wire.integer(3, 2) * COUNT),
    "repeated groups": (Two, GROUP * COUNT),
    "items of a MessageSet": (Set, ITEM * 2),
}


class Sub(Node):
    pass


def peak(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("cls", "data"), RARE_FORMS.values(), ids=RARE_FORMS)
def test_a_rare_form_waits_until_it_is_read(cls, data):
    message, used = peak(lambda: cls.decode(data))
    assert used < 4000 and peak(lambda: cls().merge(data))[1] < 4000
    if cls is Node:
        assert peak(lambda: Sub.decode(data))[1] < 4000
    for action in (message.encode, message.clone, lambda: message == cls.decode(message.encode())):
        assert peak(action)[1] < 4000 + 8 * len(data)


def test_reading_a_child_in_pieces_does_not_read_its_lists():
    data = RARE_FORMS["a child in pieces"][1]
    child, used = peak(lambda: Node.decode(data).next)
    assert used < 2 * len(data) and child.value == 1 and len(child.children) == 2 * COUNT + 2


@pytest.mark.parametrize("size", [1023, 1024, 10**5])
def test_large_bytes_read_and_write_like_any(size):
    value = np.random.default_rng(size).bytes(size)
    data = wire.integer(1, 1) + wire.delimited(15, value)
    for prepare in (lambda m: None, lambda m: m.optional_bytes):
        message = Three.decode(data)
        prepare(message)
        assert message.encode() == message.encode(deterministic=True) == message.clone().encode() == data
        assert message == Three(optional_int32=1, optional_bytes=value) != Three(optional_int32=1, optional_bytes=b"x")
        assert message.to_dict() == {"optional_int32": 1, "optional_bytes": value}
        assert type(message.optional_bytes) is bytes and message.optional_bytes is message.optional_bytes
    message = Three.decode(data + wire.delimited(15))
    assert message.optional_bytes == b"" and message.encode() == wire.integer(1, 1)


def test_large_bytes_are_copied_when_they_are_read_and_then_the_input_is_let_go():
    data = wire.delimited(15, bytes(10**6))
    alone = sys.getrefcount(data)
    message, used = peak(lambda: Three.decode(data))
    assert used < 4000 and len(message.optional_bytes) == 10**6 and sys.getrefcount(data) == alone


def large_message():
    weights = [bytes([n]) * 10**5 for n in range(4)]
    inner = Three(
        optional_bytes=weights[0], optional_enum=1, repeated_float=np.arange(10**5), optional_string="é" * 999
    )
    message = Three(optional_int32=1, recursive_message=inner, repeated_bytes=[weights[1], b"", weights[2]])
    body = (
        wire.delimited(14, "é".encode() * 999)
        + wire.delimited(15, weights[0])
        + Three(optional_enum=1).encode()
        + wire.delimited(41, np.arange(10**5, dtype="<f4").tobytes())
    )
    items = b"".join(wire.delimited(45, item) for item in message.repeated_bytes)
    return message, wire.integer(1, 1) + wire.delimited(27, body) + items


def test_large_values_are_copied_once():
    message, data = large_message()
    buffer = bytearray(len(data) + 1)
    assert message.encode_into(buffer, 1) == message.encoded_len() == len(data) and buffer[1:] == data
    assert message.encode_length_delimited() == wire.varint(len(data)) + data
    assert message.encode() == Three.decode(data).encode() == message.encode(deterministic=True) == data


def test_the_size_limit_counts_large_values():
    message = Three(repeated_bytes=[bytes(1 << 20)] * 2048)
    with pytest.raises(EncodeError, match="2 GiB"):
        message.encoded_len()
    message.repeated_bytes.pop()
    assert message.encoded_len() == 2047 * ((1 << 20) + 5)


def test_a_copy_shares_a_field_s_own_bytes_but_nothing_that_can_change():
    message, data = large_message()
    twin = copy.deepcopy(message)
    assert twin.recursive_message.optional_bytes is message.recursive_message.optional_bytes
    twin.recursive_message.repeated_float[0] = 5
    twin.recursive_message.optional_enum = 2
    twin.repeated_bytes.clear()
    assert message.encode() == data


def test_a_copy_never_holds_a_span_of_the_input():
    data = large_message()[1]
    alone = sys.getrefcount(data)
    for prepare in (lambda m: None, lambda m: m.recursive_message, lambda m: m.repeated_bytes):
        original = Three.decode(data)
        prepare(original)
        twin = original.clone()
        del original
        assert sys.getrefcount(data) == alone and twin.encode() == data


CHANGES = [
    lambda item: setattr(item, "value", 9),
    lambda item: setattr(item, "value", 0),
    lambda item: item.clear_field("next"),
    lambda item: item.clear(),
    lambda item: setattr(item.next, "value", 9),
    lambda item: item.children.append(Node()),
    lambda item: item.named.update(k=Node()),
    lambda item: item.merge(b"\xf8\x07\x01"),
    lambda item: item.merge(b""),
    lambda item: item.merge_from(Node(value=9)),
    lambda item: item.clone_from(Node(next={})),
    lambda item: item.__init__(value=9),
]


@pytest.mark.parametrize("change", CHANGES)
def test_an_item_that_was_changed_is_not_copied_from_the_input(change):
    built = Node(children=[{"value": n + 1, "next": {"value": n}} for n in range(5)])
    decoded = Node.decode(built.encode())
    for top in (built, decoded):
        change(top.children[2])
    assert decoded.encode() == built.encode()


def test_untouched_items_follow_the_list():
    built = Node(children=[{"value": n + 1, "next": {}} for n in range(6)])
    data = built.encode()
    decoded, other = Node.decode(data), Node.decode(bytes(bytearray(data)))
    for top, extra in ((built, built.children[1]), (decoded, other.children[1])):
        items = top.children
        top.next = items[5]
        items[:] = [items[0], extra, items[2], items[4], items[5], items[3], items[3], items[4]]
    assert decoded.encode() == built.encode()
