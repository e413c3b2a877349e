"""What syntaxes, editions and options make of a field."""

import json
import pickle

import pytest
from google.protobuf import descriptor_pb2, json_format
from google.protobuf.text_format import MessageToString

import fastproto
from fastproto._schema.building.files import descriptor_set_of
from tests.schema.samples import descriptor_set, sample, upb_class

VALUES = {
    "implicit": 0,
    "explicit": 0,
    "needed": 1,
    "expanded": [1, 2],
    "packed": [1, 2],
    "part": {"size": 1},
    "prefixed": {"size": 2},
    "parts": {"k": {"size": 3}},
    "other": {"size": 4},
}


def test_file_and_field_features_give_the_bytes_that_upb_writes():
    name = "odd.features.Mixed"
    assert sample()[name](**VALUES).encode() == upb_class(name)(**VALUES).SerializeToString()


def test_a_delimited_field_prints_as_google_prints_it():
    name = "odd.features.Mixed"
    assert sample()[name](**VALUES).to_text().split() == MessageToString(upb_class(name)(**VALUES)).split()


def test_utf8_enum_and_required_features_apply():
    mixed = sample()["odd.features.Mixed"]
    message = mixed.decode(b"\x32\x01\xff\x58\x07\x60\x07")
    assert (message.lax, message.closed, message.open) == ("\udcff", 1, 7)
    assert fastproto.unknown_fields(message) == [(11, fastproto.WireType.VARINT, 7)]
    with pytest.raises(fastproto.DecodeError, match="strict"):
        mixed.decode(b"\x3a\x01\xff")
    with pytest.raises(fastproto.EncodeError, match="needed"):
        message.encode()


@pytest.mark.parametrize("edition", ["2023", "2024", "UNSTABLE"])
def test_features_pass_from_a_message_to_what_it_holds(edition):
    data = descriptor_set(f"""package: 'ed' syntax: 'editions' edition: EDITION_{edition}
        message_type {{ name: 'Plain' field {{ name: 'x' number: 1 type: TYPE_INT32 label: LABEL_REPEATED }}
            field {{ name: 'y' number: 2 type: TYPE_INT32 }} }}
        message_type {{ name: 'Outer' options {{ features {{ repeated_field_encoding: EXPANDED }} }}
            nested_type {{ name: 'Inner' field {{ name: 'x' number: 1 type: TYPE_INT32 label: LABEL_REPEATED }} }} }}
    """)
    schema = fastproto.load(data)
    assert schema["ed.Plain"](x=[1], y=0).encode() == b"\x0a\x01\x01\x10\x00"
    assert schema["ed.Outer.Inner"](x=[1]).encode() == b"\x08\x01"


def test_defaults_read_as_in_upb():
    ours, theirs = sample()["shop.Defaults"], upb_class("shop.Defaults")()
    for field in fastproto.fields(ours):
        assert (
            list(getattr(ours(), field.name)) == [] if field.repeated else field.default == getattr(theirs, field.name)
        )
        assert field.repeated or getattr(ours(), field.name) == field.default
    assert ours.Size.BIG is ours.Size.LARGE is ours().first


def test_an_extension_from_another_package_is_a_field_of_its_extendee():
    customer, credit = sample()["shop.Customer"], sample()["billing.credit"]
    message = customer.decode(b"\x0a\x00\xa0\x06\x05")
    assert (message[credit], fastproto.unknown_fields(message)) == (5, [])
    assert (credit.full_name, credit.number, credit.extendee) == ("billing.credit", 100, "shop.Customer")


def test_a_message_set_item_is_written_as_a_group_and_named_by_its_type():
    bag, item = sample()["shop.Bag"](), sample()["shop.Item"]
    bag[item.in_bag] = item(size=3)
    assert bag.encode() == b"\x0b\x10\x4d\x1a\x02\x08\x03\x0c"
    assert bag.to_text().split() == MessageToString(upb_class("shop.Bag").FromString(bag.encode())).split()
    for name in ("shop.Item", "shop.Item.in_bag"):
        assert type(bag).from_text(f"[{name}] {{ size: 3 }}") == bag


def test_an_enum_value_can_have_a_json_name():
    options = pytest.importorskip("google.protobuf.json_enumvalue_options_pb2")
    file = descriptor_pb2.FileDescriptorProto(name="helm.proto", package="helm", syntax="editions", edition=1002)
    values = file.enum_type.add(name="Armor").value
    for number, name in enumerate(["ARMOR_UNKNOWN", "HELM", "CAPE"]):
        values.add(name=name, number=number)
    values[1].options.Extensions[options.json].string = "helm"
    values[2].options.Extensions[options.json].string = ""
    file.message_type.add(name="Knight").field.add(name="armor", number=1, type=14, type_name=".helm.Armor", label=3)
    data = descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    knight = pickle.loads(pickle.dumps(fastproto.load(data)["helm.Knight"]))
    expected = json_format.MessageToDict(upb_class("helm.Knight", data)(armor=[0, 1, 2]))
    assert json.loads(knight(armor=[0, 1, 2]).to_json()) == expected == {"armor": ["ARMOR_UNKNOWN", "helm", ""]}
    assert list(knight.from_json('{"armor": ["helm", "HELM", ""]}').armor) == [1, 1, 2]


def test_two_fields_with_one_json_name_keep_their_own_values():
    data = descriptor_set("""name: 'rates.proto' package: 'rates' message_type { name: 'M'
        field { name: 'frame_rate' number: 1 type: TYPE_INT32 }
        field { name: 'frameRate' number: 2 type: TYPE_INT32 } }""")
    message = fastproto.load(data)["rates.M"](frameRate=2)
    assert type(message).from_json(message.to_json(proto_names=True)) == message
    assert upb_class("rates.M", descriptor_set_of(type(message)))(frameRate=2).SerializeToString() == message.encode()
