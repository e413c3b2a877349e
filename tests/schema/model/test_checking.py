import gc
import random

import pytest
from google.protobuf import descriptor_pb2

import fastproto
from tests.schema.samples import compiled, descriptor_set

INT = "name: 'x' number: 1 type: TYPE_INT32"
ENUM = "enum_type { name: 'E' value { name: 'ONE' number: 1 } }"


def message(body, more=""):
    return f"package: 'p' message_type {{ name: 'M' {body} }} {more}"


def field(body, more=""):
    return message(f"field {{ {body} }}", more)


def map_of(entry, label="LABEL_REPEATED"):
    return message(f"""field {{ name: 'm' number: 1 label: {label} type_name: '.p.M.N' }}
        nested_type {{ name: 'N' options {{ map_entry: true }} {entry} }}""")


def pair(key="type: TYPE_INT32", value="type: TYPE_INT32"):
    return f"field {{ name: 'key' number: 1 {key} }} field {{ name: 'value' number: 2 {value} }}"


def extended(*extensions, options=""):
    declared = " ".join(f"extension {{ extendee: '.p.M' {each} }}" for each in extensions)
    return message(f"extension_range {{ start: 1 end: 9 }} {options}", declared)


BAD = {
    "p.M.x: the type 'q.T' is not in the schema": field("name: 'x' number: 1 type_name: '.q.T'"),
    "p.M.x: p.M is not an enum": field("name: 'x' number: 1 type: TYPE_ENUM type_name: '.p.M'"),
    "p.M.x: p.E is not a message": field("name: 'x' number: 1 type: TYPE_MESSAGE type_name: '.p.E'", ENUM),
    "p.M.x: the number 0 is not": field("name: 'x' type: TYPE_INT32"),
    "p.M.x: the number 536870912 is not": field("name: 'x' number: 536870912 type: TYPE_INT32"),
    "p.M: the field number 1 is used twice": message(f"field {{ {INT} }} field {{ name: 'y' number: 1 type: 5 }}"),
    "p.M: the name 'x' is used twice": message(f"field {{ {INT} }} nested_type {{ name: 'x' }}"),
    "p.M: 'a b' is not a valid name": field("name: 'a b' number: 1 type: TYPE_INT32"),
    "'..M': '' is not a valid name": "package: '.' message_type { name: 'M' }",
    "p.M.x: there is no oneof with index 2": field(f"{INT} oneof_index: 2"),
    "p.M.x: a member of a oneof cannot be repeated": message(
        f"oneof_decl {{ name: 'o' }} field {{ {INT} oneof_index: 0 label: LABEL_REPEATED }}"
    ),
    "p.M.x: '2147483648' is not a default for int32": field(f"{INT} default_value: '2147483648'"),
    "p.M.x: 'yes' is not a default for bool": field("name: 'x' number: 1 type: TYPE_BOOL default_value: 'yes'"),
    "is not a default for bytes": field(r"name: 'x' number: 1 type: TYPE_BYTES default_value: '\\777'"),
    "'TWO' is not a value of p.E": field("name: 'x' number: 1 type_name: '.p.E' default_value: 'TWO'", ENUM),
    "only a singular field with presence can have a default": field(f"{INT} default_value: '1'", "syntax: 'proto3'"),
    "p.E: an enum needs a value": "package: 'p' enum_type { name: 'E' }",
    "p.E: the first value of an open enum must be 0": f"package: 'p' syntax: 'proto3' {ENUM}",
    "p.M.N: a map entry must have just": map_of(f"field {{ {INT} }}"),
    "p.M.N: a map key cannot be of type float": map_of(pair(key="type: TYPE_FLOAT")),
    "cannot be repeated or required": map_of(pair(value="type: TYPE_INT32 label: LABEL_REPEATED")),
    "p.M.m: a map must be a repeated message": map_of(pair(), "LABEL_OPTIONAL"),
    "p.M has no extension range that holds 9": extended("name: 'x' number: 9 type: TYPE_INT32"),
    "the field number 1 is used twice": extended(INT, "name: 'y' number: 1 type: TYPE_INT32"),
    "p.x: an extension cannot be required": extended(f"{INT} label: LABEL_REQUIRED"),
    "must be an optional message": extended(INT, options="options { message_set_wire_format: true }"),
    "p.M: declared differently": message("", f"message_type {{ name: 'M' field {{ {INT} }} }}"),
    "unknown syntax 'proto4'": message("", "syntax: 'proto4'"),
    "unknown edition 99997": message("", "syntax: 'editions' edition: EDITION_99997_TEST_ONLY"),
}


@pytest.mark.parametrize("complaint", BAD)
def test_an_invalid_schema_is_refused_by_load(complaint):
    with pytest.raises(ValueError) as caught:
        fastproto.load(descriptor_set(BAD[complaint]))
    assert complaint in str(caught.value)


def delimited(tag, data):
    size, prefix = len(data), bytearray([tag])
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + data


def test_options_that_are_damaged_inside_are_refused_by_load():
    options = delimited(0x42, b"\xba\x3e\x01\x0f")  # An uninterpreted_option with wire type 7 in it.
    field = b"\x0a\x01x\x18\x01\x28\x05" + options
    with pytest.raises(ValueError, match="M: damaged options"):
        fastproto.load(delimited(0x0A, delimited(0x22, b"\x0a\x01M" + delimited(0x12, field))))


def test_deep_nesting_is_an_error_and_not_a_recursion_error():
    def nested(depth):
        data = b"\x0a\x01N"
        for _ in range(depth - 1):
            data = b"\x0a\x01N" + delimited(0x1A, data)
        return delimited(0x0A, delimited(0x22, data))

    assert fastproto.descriptor(fastproto.load(nested(100))["N"]).nested_type[0].name == "N"
    with pytest.raises(ValueError, match="nested more than 100 deep"):
        fastproto.load(nested(2000))


@pytest.mark.parametrize("last", [0, 1499], ids=["ring", "chain"])
def test_a_long_chain_of_types_is_built_and_freed(last):
    file = descriptor_pb2.FileDescriptorProto(package="chain")
    for index in range(1500):
        target = f".chain.M{index + 1 if index < 1499 else last}"
        file.message_type.add(name=f"M{index}").field.add(name="next", number=1, type_name=target)
    first = fastproto.load(descriptor_pb2.FileDescriptorSet(file=[file]))["chain.M0"]
    assert type(first.decode(b"\x0a\x00").next).__name__ == "M1"
    del first
    gc.collect()


def test_a_damaged_set_is_refused_by_load_or_works_whole():
    files = descriptor_pb2.FileDescriptorSet.FromString(compiled()).file
    own = [file for file in files if file.name in ("shop/customer.proto", "odd/features.proto", "odd/names.proto")]
    generator, loaded = random.Random(5), 0
    for _ in range(600):
        data = bytearray(descriptor_pb2.FileDescriptorSet(file=[generator.choice(own)]).SerializeToString())
        position = generator.randrange(len(data))
        data[position] = generator.choice([generator.randrange(256), generator.randrange(19), data[position] ^ 1])
        try:
            schema = fastproto.load(data)
        except ValueError:
            continue
        loaded += 1
        for value in schema.values():
            fastproto.descriptor(value)
            if isinstance(value, type) and issubclass(value, fastproto.Message):
                assert value.decode(b"") == value()
    assert 30 < loaded < 570
