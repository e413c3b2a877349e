"""Names in JSON that could mean two fields, and enum values that have a name of their own there."""

import pytest
from google.protobuf import descriptor_pb2

import fastproto
from fastproto import DecodeError, EncodeError


def class_with(**json_names):
    fields = [
        {"name": name, "number": number, "type": "TYPE_INT32"} | ({"json_name": json_name} if json_name else {})
        for number, (name, json_name) in enumerate(json_names.items(), 1)
    ]
    files = descriptor_pb2.FileDescriptorSet(
        file=[{"name": "m.proto", "message_type": [{"name": "M", "field": fields}]}]
    )
    return fastproto.load(files.SerializeToString())["M"]


@pytest.mark.parametrize("values", [{"frame_rate": 1}, {"frameRate": 2}, {"frame_rate": 1, "frameRate": 2}])
def test_two_fields_with_one_json_name_need_their_own_names(values):
    cls = class_with(frame_rate=None, frameRate=None, other_field=None)
    assert cls.from_json(cls(**values).to_json(proto_names=True)) == cls(**values)
    with pytest.raises(EncodeError, match=r"'frame_rate' and 'frameRate' have the same JSON name.*proto_names=True"):
        cls(**values).to_json()
    assert cls(other_field=3).to_json() == '{"otherField":3}'


def test_a_key_that_two_fields_share_is_refused_with_both():
    cls = class_with(a_b=None, a__b=None)
    with pytest.raises(DecodeError, match=r"'a_b' and 'a__b' have the same JSON name, 'aB'.* at 1:2"):
        cls.from_json('{"aB": 1}', ignore_unknown=True)


def test_a_proto_name_that_is_the_json_name_of_another_field_is_not_printed():
    cls = class_with(a="b", b="c")
    assert cls.from_json(cls(a=1, b=2).to_json()) == cls(a=1, b=2)
    with pytest.raises(EncodeError, match=r"M\.b: its name is also the JSON name of 'a'"):
        cls(b=2).to_json(proto_names=True)


def test_the_json_name_of_an_enum_value_is_for_json_alone():
    options = pytest.importorskip("google.protobuf.json_enumvalue_options_pb2")
    file = descriptor_pb2.FileDescriptorProto(name="k.proto", syntax="editions", edition=1002)
    values = file.enum_type.add(name="Armor").value
    values.add(name="NONE", number=0).options.Extensions[options.json].string = 'no "armor"'
    values.add(name="HELM", number=1).options.Extensions[options.json].string = "helm"
    values.add(name="BOOT", number=2).options.Extensions[options.json].string = "1"
    armor = {"name": "armor", "number": 1, "type": "TYPE_ENUM", "type_name": ".Armor"}
    file.message_type.add(name="Knight", field=[armor])
    knight = fastproto.load(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())["Knight"]
    assert knight(armor=0).to_json() == r'{"armor":"no \"armor\""}'
    assert knight.from_json('{"armor": "helm"}') == knight.from_json('{"armor": "HELM"}') == knight(armor=1)
    assert knight.from_json(knight(armor=2).to_json()) == knight.from_json('{"armor": "1"}') == knight(armor=2)
    assert knight(armor=1).to_text() == "armor: HELM\n"
    with pytest.raises(DecodeError, match="'helm' is not a value of Armor"):
        knight.from_text("armor: helm")
