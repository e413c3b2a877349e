import pytest
from google.protobuf import any_pb2, descriptor_pb2, duration_pb2

import fastproto
from fastproto import WireType
from fastproto.schemas.google.protobuf import Any, Duration, Empty, Timestamp
from tests.schema.samples import compiled, sample, upb_class


def test_a_descriptor_is_the_one_that_protoc_wrote():
    compared = 0
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled()).file:
        for expected in (*file.message_type, *file.enum_type, *file.extension):
            if file.package != "google.protobuf":  # Those vary with the version of protoc.
                ours = fastproto.descriptor(sample()[f"{file.package}.{expected.name}".lstrip(".")])
                assert type(expected).FromString(ours.encode()) == expected
                compared += 1
    assert compared == 19


def test_a_custom_option_is_read_with_its_extension():
    weight = fastproto.descriptor(sample()["shop.Order.Line"]).field[2]
    assert weight.options[sample()["shop.unit"]] == "kg"
    assert weight.options.to_text(one_line=True, schema=sample()).strip() == '[shop.unit]: "kg"'


@pytest.mark.parametrize("name", ["shop.Order", "shop.Customer", "shop.Defaults", "odd.features.Mixed"])
def test_fields_agree_with_upb(name):
    ours = [
        (f.name, f.number, f.json_name, f.repeated or bool(f.map_key), f.has_presence, f.required, f.packed)
        for f in fastproto.fields(sample()[name])
    ]
    assert ours == [
        (f.name, f.number, f.json_name, f.is_repeated, f.has_presence, f.is_required, f.is_packed)
        for f in upb_class(name).DESCRIPTOR.fields
    ]


def test_fields_give_types_maps_oneofs_and_attributes():
    order = sample()["shop.Order"]
    by_name = {field.name: field for field in fastproto.fields(order())}
    extras = by_name["extras"]
    assert (extras.map_key, extras.kind, extras.type, extras.repeated) == ("string", "message", order.Line, False)
    assert (by_name["token"].oneof, by_name["note"].oneof, by_name["placed"].type) == ("payment", None, Timestamp)
    assert by_name["state"].default is order.State.NEW
    assert fastproto.fields(sample()["odd.import.from"])[0].attribute == "from_"
    with pytest.raises(AttributeError):
        extras.number = 1


def test_unknown_fields_come_in_order_with_their_wire_types():
    data = (
        b"\x10\x96\x01" + b"\x09" + bytes([1] + [0] * 7) + b"\x1a\x01a" + b"\x23\x08\x01\x24" + b"\x2d\xff\xff\xff\xff"
    )
    assert fastproto.unknown_fields(Empty.decode(data)) == [
        (2, WireType.VARINT, 150),
        (1, WireType.FIXED64, 1),
        (3, WireType.LENGTH_DELIMITED, b"a"),
        (4, WireType.START_GROUP, b"\x08\x01"),
        (5, WireType.FIXED32, 2**32 - 1),
    ]


def test_any_is_packed_as_google_packs_it():
    theirs = any_pb2.Any()
    theirs.Pack(duration_pb2.Duration(seconds=5))
    assert fastproto.pack_any(Duration(seconds=5)).encode() == theirs.SerializeToString()
    assert fastproto.unpack_any(Any.decode(theirs.SerializeToString()), Duration) == Duration(seconds=5)


@pytest.mark.parametrize("url", ["", "x/google.protobuf.Timestamp"])
def test_unpacking_another_type_is_refused(url):
    with pytest.raises(fastproto.DecodeError, match=r"not google\.protobuf\.Duration"):
        fastproto.unpack_any(Any(type_url=url), Duration)


@pytest.mark.parametrize(
    "function",
    [fastproto.fields, fastproto.descriptor, fastproto.unknown_fields, fastproto.pack_any, fastproto.full_name],
)
@pytest.mark.parametrize("subject", [None, fastproto.Message, duration_pb2.Duration()])
def test_what_is_not_ours_is_a_type_error(function, subject):
    with pytest.raises(TypeError, match=function.__name__):
        function(subject)


def test_full_name_takes_classes_messages_enums_and_extensions():
    class Mine(Duration):
        pass

    subjects = [Duration(), Mine, sample()["odd.import.from"], sample()["shop.Order.State"].PAID, sample()["shop.unit"]]
    names = ["google.protobuf.Duration"] * 2 + ["odd.import.from", "shop.Order.State", "shop.unit"]
    assert list(map(fastproto.full_name, subjects)) == names


def test_a_type_url_with_no_slash_is_refused_as_google_refuses_it():
    url = "google.protobuf.Duration"
    assert not any_pb2.Any(type_url=url).Is(duration_pb2.Duration.DESCRIPTOR)
    with pytest.raises(fastproto.DecodeError, match="lacks the slash"):
        fastproto.unpack_any(Any(type_url=url), Duration)
