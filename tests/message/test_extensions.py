"""Extensions of a message's own schema and of another, and MessageSet."""

import copy
import pickle

import pytest

import fastproto
from tests.support import wire
from tests.support.oracle import assert_agrees
from tests.support.schemas import OWN, PROTOS, SCHEMA, Pair, Set, Three, Two, TwoColor

FOREIGN = Pair((PROTOS / "foreign.binpb").read_bytes())
Note = FOREIGN.schema["foreign.Note"]


def extension(name):
    return (FOREIGN.schema if name.startswith("foreign") else SCHEMA)[name]


CASES = {
    "two.ext_int32": (41, 0, wire.integer(140, 0)),
    "two.ext_string": ("", "é", wire.delimited(141, "é".encode())),
    "two.ext_message": (None, SCHEMA["two.Leaf"](a=1), wire.delimited(142, b"\x08\x01")),
    "two.ext_enum": (TwoColor.BLACK, TwoColor.GREEN, wire.integer(143, 2)),
    "two.ext_packed": ([], [-1, 1], wire.delimited(144, b"\1\2")),
    "two.ext_strings": ([], ["a", "b"], wire.delimited(145, b"a") + wire.delimited(145, b"b")),
    "two.extgroup": (None, SCHEMA["two.ExtGroup"](a=1), wire.group(147, b"\x08\x01")),
    "foreign.number": (9, 0, wire.integer(160, 0)),
    "foreign.label": ("", "x", wire.delimited(161, b"x")),
    "foreign.note": (None, Note(text="x"), wire.delimited(162, b"\x0a\x01x")),
    "foreign.numbers": ([], [1, 2], wire.delimited(163, b"\1\2")),
    "foreign.notes": ([], [Note(), Note()], wire.delimited(164) * 2),
    "foreign.color": (TwoColor.BLACK, TwoColor.RED, wire.integer(165, 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_get_set_and_delete(name):
    key, (default, value, data) = extension(name), CASES[name]
    message = Two()
    assert message[key] == default and key not in message and message.encode() == b""
    message[key] = value
    assert message.encode() == data and message == Two.decode(data)
    for each in (Two.decode(data), message.clone(), pickle.loads(pickle.dumps(message)), message):
        assert key in each and each[key] == value and each.encode() == data
        del each[key]
        assert key not in each and each[key] == default and each.encode() == b""


@pytest.mark.parametrize("name", CASES)
def test_assignment_replaces_and_clear_removes(name):
    key, (_, value, data) = extension(name), CASES[name]
    message = Two.decode(data * 2)
    message[key] = value
    assert message.encode() == data
    with pytest.raises(TypeError, match=name.partition(".")[2]):
        message[key] = object()
    assert message.encode() == data
    message.clear()
    assert key not in message


@pytest.mark.parametrize(
    ("note", "numbers"), [("two.ext_message", "two.ext_packed"), ("foreign.note", "foreign.numbers")]
)
def test_a_value_that_was_handed_out_stays_part_of_the_message(note, numbers):
    message = Two.decode(CASES[note][2])
    child, values = message[extension(note)], message[extension(numbers)]
    assert child is message[extension(note)]
    child.clear()
    values.append(0)
    message.merge(CASES[numbers][2])
    twin = Two.decode(message.encode())
    assert twin[extension(note)] == type(child)() and twin[extension(numbers)] == [0, *CASES[numbers][1]] == values


def test_own_extensions_are_written_in_number_order():
    message = Two(optional_int32=1, default_int32=1)
    message[extension("two.ext_int32")] = 1
    assert message.encode(deterministic=True) == b"".join(wire.integer(number, 1) for number in (1, 140, 241))


def test_reading_a_foreign_extension_does_not_change_the_deterministic_bytes():
    data = wire.integer(161, 1) + wire.integer(160, 1) + wire.integer(160, 2) + wire.integer(163, 1)
    message = Two.decode(data)
    assert message[extension("foreign.number")] == 2 and message[extension("foreign.numbers")] == [1]
    assert message == Two.decode(data)


def test_an_extension_of_another_message_is_refused():
    for key in (extension("two.ext_int32"), extension("foreign.number"), "optional_int32", 1):
        with pytest.raises((TypeError, KeyError)):
            Three()[key]
        with pytest.raises((TypeError, KeyError)):
            Three()[key] = 1


def test_a_message_is_not_a_sequence():
    with pytest.raises(TypeError):
        list(Two())


def item(number, body):
    return wire.group(1, wire.integer(2, number), wire.delimited(3, body))


def test_message_set_items():
    message = Set()
    message[extension("two.Item.item")] = {"a": 1}
    message[extension("foreign.Note.item")] = {"text": "x"}
    data = item(1000, b"\x08\x01") + item(2000, b"\x0a\x01x")
    assert message.encode(deterministic=True) == data
    assert FOREIGN.upb("two.Set").FromString(message.encode()) == FOREIGN.upb("two.Set").FromString(data)
    assert Set.decode(data)[extension("foreign.Note.item")].text == "x"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("0b 1a020801 10e807 0c", item(1000, b"\x08\x01")),
        ("c23e 02 0801", item(1000, b"\x08\x01")),
        ("0b 10e807 2001 1a020801 0c", item(1000, b"\x08\x01")),
        ("0b 10e807 10f0a204 1a020801 1a020802 0c", item(1000, b"\x08\x01")),
        ("0b 10e907 1a01ff 0c", item(1001, b"\xff")),
        ("0b 10e807 0c", bytes.fromhex("0b 10e807 0c")),
        ("0b 1a00 0c", bytes.fromhex("0b 1a00 0c")),
        ("0b 10e807 1a09 1207 0b10e8071a000c 0c", item(1000, wire.delimited(2, item(1000, b"")))),
        ("0b 10e807 1a0108 0c", None),
        ("0b 1a0108 10e807 0c", None),
        ("0b 10e807 1a00", None),
    ],
)
def test_message_set_forms(given, expected):
    message = assert_agrees(OWN, "two.Set", bytes.fromhex(given))
    assert (message and message.encode(deterministic=True)) == expected


def test_message_set_depth_is_limited():
    data = b""
    for _ in range(200):
        data = item(1000, wire.delimited(2, data))
    with pytest.raises(fastproto.DecodeError, match="max_depth"):
        Set.decode(data)


def by_method(name):
    def duplicate(message):
        twin = type(message)()
        getattr(twin, name)(message)
        return twin

    return duplicate


@pytest.mark.parametrize("duplicate", [copy.deepcopy, by_method("clone_from"), by_method("merge_from")])
@pytest.mark.parametrize("weights", [b"", bytes(10**5)], ids=["small", "mostly bytes"])
def test_a_copy_still_names_the_extensions_of_another_schema(duplicate, weights):
    key, message = extension("foreign.number"), Two(recursive_message={}, optional_bytes=weights)
    message.recursive_message[key] = 5
    twin = duplicate(message)
    assert "[foreign.number]=5" in repr(twin) and twin == message
    twin.recursive_message[key] = 6
    assert message.recursive_message[key] == 5
