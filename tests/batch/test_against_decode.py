"""Random payloads in every form that a writer may choose, and damaged ones."""

import random

import pytest

import fastproto
from fastproto import batch
from tests.batch.oracle import all_paths, dotted, expected_row, random_path, rows_of
from tests.support.inputs import damage, random_message
from tests.support.oracle import is_map
from tests.support.schemas import ALL_NAMES, OWN, SCHEMA

ROUNDS = 40


def sample(rng, name):
    """Payloads that use a few fields over and over, and paths into those."""
    descriptor = OWN.upb(name).DESCRIPTOR
    rare = [field for field in descriptor.fields if field.message_type or field.containing_oneof]
    fields = [*rng.choices(descriptor.fields, k=3), *rng.choices(rare, k=4)]
    paths = [random_path(rng, descriptor, fields) for _ in range(rng.choice([1, 4, 40]))]
    payloads = [random_message(rng, descriptor, 2, fields) for _ in range(12)]
    return payloads, {dotted(path): path for path in paths}


def assert_reads_as_decode(name, payloads, paths, threads=1):
    messages = [SCHEMA[name].decode(payload) for payload in payloads]
    columns = batch.to_columns(SCHEMA[name], payloads, paths, threads=threads)
    assert list(columns) == list(paths)
    for text, path in paths.items():
        assert rows_of(columns[text], path, SCHEMA) == [expected_row(message, path) for message in messages], text


@pytest.mark.parametrize("name", ALL_NAMES)
def test_columns_hold_what_decode_reads(name, threads):
    rng = random.Random(f"{name} {threads}")
    for _ in range(ROUNDS):
        assert_reads_as_decode(name, *sample(rng, name), threads)


@pytest.mark.parametrize("name", ALL_NAMES)
def test_every_field_holds_what_upb_reads(name):
    rng = random.Random(name)
    theirs = OWN.upb(name)
    payloads = [b"".join(random_message(rng, theirs.DESCRIPTOR, 2) for _ in range(8)) for _ in range(60)]
    paths = {dotted(path): path for path in all_paths(theirs.DESCRIPTOR, 1) if not any(map(is_map, path))}
    columns = batch.to_columns(SCHEMA[name], payloads, paths)
    messages = [theirs.FromString(payload) for payload in payloads]
    for text, path in paths.items():
        assert rows_of(columns[text], path, SCHEMA) == [expected_row(message, path) for message in messages], text


@pytest.mark.parametrize("name", ALL_NAMES)
def test_a_payload_is_refused_exactly_when_decode_refuses_it(name):
    rng = random.Random(name)
    refused = 0
    for _ in range(ROUNDS):
        payloads, paths = sample(rng, name)
        accepted = []
        for payload in (damage(rng, payload) for payload in payloads):
            try:
                SCHEMA[name].decode(payload)
            except fastproto.DecodeError as expected:
                refused += 1
                with pytest.raises(fastproto.DecodeError) as caught:
                    batch.to_columns(SCHEMA[name], [b"", payload], paths)
                assert str(caught.value) == f"record 1: {expected}"
            else:
                accepted.append(payload)
        assert_reads_as_decode(name, accepted, paths)
    assert refused > ROUNDS


@pytest.mark.parametrize("name", ALL_NAMES)
def test_from_columns_restores_every_field(name, threads):
    rng = random.Random(name)
    theirs = OWN.upb(name)
    messages = [
        theirs.FromString(b"".join(random_message(rng, theirs.DESCRIPTOR, 2) for _ in range(6))) for _ in range(50)
    ]
    for message in messages:
        message.DiscardUnknownFields()
        for field, _ in message.ListFields():
            if field.is_extension:
                message.ClearExtension(field)
    paths = [
        path
        for field in theirs.DESCRIPTOR.fields
        for path in ([f"{field.name}.key", f"{field.name}.value"] if is_map(field) else [field.name])
    ]
    payloads = [message.SerializeToString() for message in messages]
    columns = batch.to_columns(SCHEMA[name], payloads, paths, threads=threads)
    assert batch.from_columns(SCHEMA[name], columns, threads=threads) == payloads


@pytest.mark.parametrize("name", ALL_NAMES)
def test_columns_of_nested_paths_survive_a_round_trip(name, threads):
    rng = random.Random(f"{name} {threads}")
    descriptor = OWN.upb(name).DESCRIPTOR
    fields = [field for field in descriptor.fields if field.message_type and not field.containing_oneof]
    for _ in range(ROUNDS // 2):
        some = rng.sample(fields, 3)
        paths = [random_path(rng, descriptor, some, whole_messages=False) for _ in range(8)]
        for path in list(paths):
            paths += [[*path[: at + 1], field.message_type.fields[0]] for at, field in enumerate(path) if is_map(field)]
        paths = {dotted(path): path for path in paths}
        payloads = [random_message(rng, descriptor, 2, some) for _ in range(10)]
        columns = batch.to_columns(SCHEMA[name], payloads, paths)
        written = batch.decode(SCHEMA[name], batch.from_columns(SCHEMA[name], columns, threads=threads))
        for text, path in paths.items():
            assert [expected_row(message, path) for message in written] == rows_of(columns[text], path, SCHEMA), text
