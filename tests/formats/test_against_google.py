"""Random messages, printed by each library and read by the other."""

import json
import random
import subprocess
import sys
from functools import cache

import pytest
from google.protobuf import json_format, text_format

import fastproto
from fastproto.schemas.google.protobuf import Any
from tests.support.inputs import damage, random_message
from tests.support.schemas import ALL_NAMES, OWN, PROTOS, SCHEMA

NAMES = [*ALL_NAMES, "two.Set", "three.Node"]
COUNT = 100


@cache
def samples(name):
    """Return pairs of ours, with unknown fields still in it, and upb's, without."""
    rng, upb, pairs = random.Random(name), OWN.upb(name), []
    while len(pairs) < COUNT:
        data = random_message(rng, upb.DESCRIPTOR, depth=2)
        try:
            ours = SCHEMA[name].decode(data)
            ours.to_json()
        except fastproto.Error:  # Not a message, or a string that JSON cannot hold.
            continue
        if len(data) < 600:
            theirs = upb.FromString(ours.encode(deterministic=True))
            theirs.DiscardUnknownFields()
            pairs.append((ours, theirs))
    return pairs


def text_of(message):
    """Google's text is the yardstick for equality, as it does not tell one NaN from another."""
    return text_format.MessageToString(message)


def to_upb(name, ours):
    return OWN.upb(name).FromString(ours.encode())


@pytest.mark.parametrize("name", NAMES)
def test_json_is_what_google_prints(name):
    for ours, theirs in samples(name):
        for options, google_options in [
            ({}, {}),
            ({"proto_names": True}, {"preserving_proto_field_name": True}),
            ({"defaults": True}, {"always_print_fields_with_no_presence": True}),
        ]:
            printed = ours.to_json(**options)
            expected = json_format.MessageToDict(theirs, **google_options)
            assert json.loads(printed, parse_float=rounded) == json.loads(json.dumps(expected), parse_float=rounded)
        assert text_of(json_format.Parse(ours.to_json(), type(theirs)())) == text_of(theirs)


def rounded(number):
    """Google's digits for a tiny float are not always the shortest, so exact values are compared by parsing."""
    return pytest.approx(float(number), rel=1e-6, abs=1e-44)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("indent", [None, 0, 3])
def test_json_is_laid_out_as_the_json_module_does(name, indent):
    separators = (",", ":") if indent is None else None
    for ours, _ in samples(name):
        printed = ours.to_json(indent=indent, defaults=True)
        assert printed == json.dumps(json.loads(printed), indent=indent, separators=separators, ensure_ascii=False)


@pytest.mark.parametrize("name", NAMES)
def test_reads_googles_json(name):
    for _, theirs in samples(name):
        for options in [{}, {"preserving_proto_field_name": True, "use_integers_for_enums": True, "sort_keys": True}]:
            ours = SCHEMA[name].from_json(json_format.MessageToJson(theirs, **options))
            assert text_of(to_upb(name, ours)) == text_of(theirs)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("one_line", [False, True])
def test_google_reads_our_text(name, one_line):
    for ours, theirs in samples(name):
        printed = ours.to_text(one_line=one_line)
        assert text_of(text_format.Parse(printed, type(theirs)())) == text_of(theirs)
        if "key:" not in printed and "e-4" not in printed:  # Google leaves out an entry's zeros.
            assert printed == text_format.MessageToString(theirs, as_one_line=one_line)


@pytest.mark.parametrize("name", NAMES)
def test_reads_googles_text(name):
    styles = [
        {},
        {"as_utf8": False, "as_one_line": True, "force_colon": True},
        {"use_short_repeated_primitives": True, "pointy_brackets": True, "use_index_order": True},
    ]
    for _, theirs in samples(name):
        for text in [str(theirs), *(text_format.MessageToString(theirs, **style) for style in styles)]:
            assert text_of(to_upb(name, SCHEMA[name].from_text(text))) == text_of(theirs)


def protoc(action, name, data):
    """Run Google's C++ printer or parser."""
    pytest.importorskip("grpc_tools")
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--{action}={name}", f"{name.split('.')[0]}.proto"]
    return subprocess.run(command, input=data, cwd=PROTOS, capture_output=True, check=True).stdout


@pytest.mark.parametrize("name", ALL_NAMES)
def test_text_passes_to_and_from_cpp(name):
    theirs = OWN.upb(name)(repeated_recursive=[theirs for _, theirs in samples(name)])
    ours = SCHEMA[name].from_text(protoc("decode", name, theirs.SerializeToString()))
    assert text_of(to_upb(name, ours)) == text_of(theirs)
    assert text_of(type(theirs).FromString(protoc("encode", name, ours.to_text().encode()))) == text_of(theirs)


@pytest.mark.parametrize("name", NAMES)
def test_unknown_fields_are_printed_so_that_they_can_be_skipped(name):
    for ours, theirs in samples(name):
        again = SCHEMA[name].from_text(ours.to_text(unknown_fields=True), ignore_unknown=True)
        assert text_of(to_upb(name, again)) == text_of(theirs)


@pytest.mark.parametrize("name", NAMES)
def test_output_does_not_depend_on_the_form_of_the_bytes(name):
    rng, cls = random.Random(2), SCHEMA[name]
    for _ in range(600):
        try:
            data = random_message(rng, OWN.upb(name).DESCRIPTOR, depth=1)
            message = cls.decode(data)
        except fastproto.DecodeError:
            continue
        tidy = message.encode(deterministic=True)
        assert message.to_text(unknown_fields=True) == cls.decode(tidy).to_text(unknown_fields=True)
        loose, tidied = (Any(type_url=f"a/{name}", value=value) for value in (data, tidy))
        assert loose.to_text(schema=SCHEMA) == tidied.to_text(schema=SCHEMA)
        assert json_or_error(loose) == json_or_error(tidied)


def json_or_error(message):
    try:
        return message.to_json(schema=SCHEMA, defaults=True)
    except fastproto.EncodeError as error:
        return str(error)


@pytest.mark.parametrize("name", ALL_NAMES)
def test_damaged_text_is_read_or_refused_with_a_place(name):
    rng, cls, refused = random.Random(1), SCHEMA[name], 0
    for ours, _ in samples(name):
        for read, text in [(cls.from_json, ours.to_json()), (cls.from_text, ours.to_text())] * 4:
            data = damage(rng, text.encode())
            try:
                message = read(data, ignore_unknown=rng.random() < 0.3)
            except fastproto.DecodeError as error:
                assert error.path.startswith(name) and 1 <= error.line <= len(data.splitlines()) + 1, data
                refused += 1
            else:
                assert cls.from_text(message.to_text()).to_text() == message.to_text()
                if read == cls.from_json:
                    json.loads(data)
    assert refused > 400


@pytest.mark.parametrize("name", NAMES)
def test_short_lists_and_enum_numbers_are_googles(name):
    for ours, theirs in samples(name):
        printed = ours.to_text(short_lists=True)
        assert SCHEMA[name].from_text(printed).to_text() == ours.to_text()
        if "key:" not in printed and "e-4" not in printed:
            assert printed == text_format.MessageToString(theirs, use_short_repeated_primitives=True)
        expected = json_format.MessageToJson(theirs, use_integers_for_enums=True)
        assert json.loads(ours.to_json(enum_numbers=True), parse_float=rounded) == json.loads(expected)
