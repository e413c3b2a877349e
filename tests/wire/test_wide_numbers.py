"""A tag needs all of 32 bits, which is one more than a C `long` has for it on Windows."""

import pytest
from google.protobuf import descriptor_pb2, text_format

from tests.support import wire
from tests.support.schemas import Pair

SCHEMA = """file {{ name: "wide.proto"
  message_type {{ name: "Wide"
    field {{ name: "part" number: {0} label: LABEL_OPTIONAL type: TYPE_GROUP type_name: ".Wide.Part" }}
    field {{ name: "count" number: {1} label: LABEL_OPTIONAL type: TYPE_UINT64 }}
    field {{ name: "text" number: {2} label: LABEL_OPTIONAL type: TYPE_STRING }}
    field {{ name: "sizes" number: {3} label: LABEL_REPEATED type: TYPE_UINT32 }}
    nested_type {{ name: "Part" field {{ name: "id" number: {0} label: LABEL_OPTIONAL type: TYPE_INT64 }} }} }} }}"""


@pytest.mark.parametrize("number", [2**28 - 4, 2**28, 2**29 - 5])
def test_every_writer_and_reader_takes_the_highest_field_numbers(number):
    files = text_format.Parse(SCHEMA.format(*range(number, number + 4)), descriptor_pb2.FileDescriptorSet())
    cls = Pair(files.SerializeToString()).schema["Wide"]
    message = cls(part={"id": -(2**40)}, count=2**64 - 1, text="a", sizes=[2**32 - 1])
    data = wire.group(number, wire.integer(number, 2**64 - 2**40)) + wire.integer(number + 1, 2**64 - 1)
    data += wire.delimited(number + 2, b"a") + wire.integer(number + 3, 2**32 - 1)
    assert message.encode() == message.encode(deterministic=True) == cls.decode(data).encode() == data
    assert cls.from_json(message.to_json()).encode() == cls.from_text(message.to_text()).encode() == data

    unknown = wire.group(number + 4, wire.delimited(number + 4, b"b"))
    assert cls.decode(unknown + data).encode(deterministic=True) == data + unknown
