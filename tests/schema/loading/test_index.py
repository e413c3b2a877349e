"""The native pass may spare a declaration its checks only if it would have passed them."""

import random

from google.protobuf import descriptor_pb2

from fastproto._schema.building.schema import bundled, bundled_google_type
from fastproto._schema.loading.reading import DescriptorCatalog
from tests.schema.samples import descriptor_set

PLAIN = """name: 'a' package: 'p' syntax: 'proto3'
    enum_type { name: 'E' value { name: 'Z' number: 0 } value { name: 'O' number: 1 options { deprecated: true } } }
    message_type { name: 'M' oneof_decl { name: 'o' } reserved_name: 'r'
        field { name: 'a' number: 1 label: LABEL_OPTIONAL type: TYPE_INT32 json_name: 'a' oneof_index: 0 }
        field { name: 'b' number: 2 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: '.p.M.N' }
        field { name: 'c' number: 3 label: LABEL_OPTIONAL type: TYPE_ENUM type_name: '.p.E'
            options { deprecated: true } }
        nested_type { name: 'N' options { map_entry: true }
            field { name: 'key' number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
            field { name: 'value' number: 2 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: '.p.M' } } }"""
TEXTS = ["", "a", "b", "o", "N", "M", "E", "Z", "key", "1", "a.b", "é", "\0", ".p.M", ".p.E", ".p.M.N", "proto2", "p.M"]
TEXTS += [
    "true",
    "07",
    "9999999999",
    "-1",
    "-",
    ".google.protobuf.Any",
    ".google.protobuf.NullValue",
    "google.protobuf",
]


def mutate(rng, file):
    """Give one field of one descriptor in `file` another value, or repeat or drop a descriptor."""
    protos = [file]
    for proto in protos:
        for field, value in proto.ListFields():
            protos += (list(value) if field.is_repeated else [value]) if field.message_type else []
    proto = rng.choice(protos)
    field = rng.choice(proto.DESCRIPTOR.fields)
    value = getattr(proto, field.name)
    if rng.random() < 0.1:
        proto.ClearField(field.name)
    elif field.message_type:
        value.add().MergeFrom(value[0]) if field.is_repeated else value.SetInParent()
    elif not field.is_repeated and field.type != field.TYPE_BYTES:
        numbers = list(field.enum_type.values_by_number) if field.enum_type else [0, 1, 2, 3, -1, 2**29]
        setattr(proto, field.name, rng.choice({str: TEXTS, bool: [False, True]}.get(type(value), numbers)))


def fault(data, *, trusting):
    try:
        catalog = DescriptorCatalog([data], bundled()._catalog.get, bundled_google_type)
        if not trusting:
            catalog._doubted = range(len(catalog._entries))
        catalog.check()
    except ValueError:
        return True
    return False


def test_ordinary_declarations_are_spared():
    (file,) = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set(PLAIN)).file
    assert DescriptorCatalog([file.SerializeToString()], lambda name: None)._doubted == []


def test_the_verdict_is_that_of_checking_everything():
    rng, refused, plain = random.Random(2), 0, descriptor_set(PLAIN)
    for _ in range(2000):
        (file,) = descriptor_pb2.FileDescriptorSet.FromString(plain).file
        file.syntax = rng.choice(["proto2", "proto3"])
        if rng.random() < 0.3:
            field = rng.choice(file.message_type[0].field)
            field.default_value, field.type = rng.choice(TEXTS), rng.choice([field.type, rng.randint(1, 18)])
        for _ in range(rng.randint(1, 3)):
            try:
                mutate(rng, file)
            except (ValueError, TypeError):  # A number that the field cannot hold, or a type that cannot be merged.
                continue
        data = bytearray(file.SerializePartialToString())
        if rng.random() < 0.3:
            data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.randrange(20)])
        expected = fault(bytes(data), trusting=False)
        assert fault(bytes(data), trusting=True) == expected, data
        refused += expected
    assert 500 < refused < 1600
