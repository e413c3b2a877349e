"""Which descriptors share a class, and how long a class and its schema live."""

import gc
import json
import weakref

import pytest

import fastproto
from fastproto.schemas.google.protobuf import Duration
from tests.schema.samples import descriptor_set, one_field


def with_any(package, payload):
    """A set whose `M` is always the same, and whose other message only an Any can hold."""
    field = "name: 'x' number: 1 type_name: '.google.protobuf.Any'"
    return one_field(package, field, f"message_type {{ name: '{payload}' }}")


def holding(name):
    return json.dumps({"x": {"@type": f"type.googleapis.com/{name}"}})


def test_a_type_is_shared_by_schemas_that_differ_elsewhere():
    first, second = fastproto.load(one_field("same")), fastproto.load(one_field("same", more="name: 'other.proto'"))
    assert first is not second
    assert first["same.M"] is second["same.M"]


def test_a_type_differs_when_anything_below_it_does():
    def holder(kind):
        leaf = f"message_type {{ name: 'Leaf' field {{ name: 'y' number: 1 type: {kind} }} }}"
        return fastproto.load(one_field("below", "name: 'x' number: 1 type_name: '.below.Leaf'", leaf))["below.M"]

    plain, zigzag = holder("TYPE_INT32"), holder("TYPE_SINT32")
    assert (plain(x={"y": 1}).encode(), zigzag(x={"y": 1}).encode()) == (b"\x0a\x02\x08\x01", b"\x0a\x02\x08\x02")


def test_google_types_are_the_bundled_ones_whatever_the_set_says():
    data = descriptor_set("package: 'google.protobuf' message_type { name: 'Duration' } message_type { name: 'New' }")
    schema = fastproto.load(data)
    assert schema["google.protobuf.Duration"] is Duration
    assert schema["google.protobuf.New"]().encode() == b""


def test_the_classes_of_a_dropped_schema_are_freed():
    more = """enum_type { name: 'E' value { name: 'Z' } } message_type { name: 'X' extension_range { start: 1 end: 2 } }
        extension { name: 'e' number: 1 extendee: '.freed.X' type_name: '.freed.E' }"""
    schema = fastproto.load(one_field("freed", "name: 'x' number: 1 type_name: '.google.protobuf.Duration'", more))
    assert schema["freed.X"]()[schema["freed.e"]] == 0
    assert schema["freed.M"](x={"seconds": 1}).to_json()
    references = [weakref.ref(value) for value in (schema, *schema.values())]
    del schema
    gc.collect()
    assert [reference() for reference in references] == [None] * 5


def test_a_class_finds_the_types_of_each_schema_that_it_was_taken_from():
    classes = [fastproto.load(with_any("kept", payload))["kept.M"] for payload in "ABC"]
    gc.collect()
    assert classes[0] is classes[1] is classes[2]
    for payload in "ABC":
        assert classes[0].from_json(holding(f"kept.{payload}")).x.type_url.endswith(payload)


def test_where_schemas_that_share_a_class_disagree_the_named_or_the_latest_decides():
    def version(number):
        payload = f"message_type {{ name: 'P' field {{ name: 'n' number: {number} type: TYPE_INT32 }} }}"
        return fastproto.load(one_field("moved", "name: 'x' number: 1 type_name: '.google.protobuf.Any'", payload))

    old, new = version(1), version(2)
    text = '{"x": {"@type": "x/moved.P", "n": 5}}'
    assert old["moved.M"].from_json(text).x.value == b"\x08\x05"
    assert new["moved.M"].from_json(text).x.value == b"\x10\x05"
    assert new["moved.M"].from_json(text, schema=old).x.value == b"\x08\x05"
    assert old["moved.M"].from_json(text).x.value == b"\x08\x05"


def test_a_type_from_elsewhere_needs_its_schema_named():
    holder, other = fastproto.load(with_any("here", "A"))["here.M"], fastproto.load(one_field("there"))
    with pytest.raises(fastproto.DecodeError, match=r"there\.M"):
        holder.from_json(holding("there.M"))
    assert holder.from_json(holding("there.M"), schema=other).x.type_url.endswith("there.M")


def test_an_enum_behaves_as_any_other_even_with_members_called_name_and_value():
    values = "value { name: 'name' number: 0 } value { name: 'value' number: 1 } value { name: 'ALIAS' number: 1 }"
    more = f"enum_type {{ name: 'Odd' {values} }} enum_type {{ name: 'Plain' value {{ name: 'A' number: 1 }} }}"
    schema = fastproto.load(one_field("members", more=more))
    odd, plain = schema["members.Odd"], schema["members.Plain"]
    assert [(member.name, member.value) for member in (odd(0), odd["ALIAS"])] == [("name", 0), ("value", 1)]
    assert [(member.name, member.value) for member in (plain(1), plain(1.0), plain(value=1))] == [("A", 1)] * 3
    assert [member.name for member in odd] == ["name", "value"] and len(odd) == 2
    for wrong in (2, [2]):
        with pytest.raises(ValueError, match=r"2]? is not a valid"):
            plain(wrong)
    with pytest.raises(AttributeError):
        plain.A.name = "B"
