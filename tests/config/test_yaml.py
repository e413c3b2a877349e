"""YAML 1.2, by the JSON mapping."""

import io
import json
import math
import random
import re

import pytest
from google.protobuf import json_format

import fastproto
from fastproto import DecodeError, config
from tests.config import chance
from tests.formats.schemas import KNOWN, Known
from tests.support.schemas import OWN, Three

YAML = pytest.importorskip("ruamel.yaml").YAML


def read(text, cls=Three, **options):
    return config.load(cls, io.BytesIO(text if isinstance(text, bytes) else text.encode()), format="yaml", **options)


def written(message):
    config.save(message, file := io.BytesIO(), format="yaml")
    return file.getvalue().decode()


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (
            "repeated_string: [1.10, 007, true, no, 2024-01-01, 1e3, 'null']",
            ["1.10", "007", "true", "no", "2024-01-01", "1e3", "null"],
        ),
        ("repeated_int64: [010, 0o10, 0x10, +1, '2', 1e2, 9007199254740993]", [10, 8, 16, 1, 2, 100, 2**53 + 1]),
        ("repeated_double: [.5, 1., -1.5E+3, .inf, -.INF, Infinity]", [0.5, 1, -1500, math.inf, -math.inf, math.inf]),
        ("repeated_bool: [true, False, TRUE]", [True, False, True]),
        ("repeated_enum: [RED, 2, -1]", [1, 2, -1]),
        ("repeated_bytes: [1234, !!binary 'AA E=']", [b"\xd7\x6d\xf8", b"\0\1"]),
        ("map_string_string: {1.10: 2.0, null: x, 0x1: y}", {"1.10": "2.0", "null": "x", "0x1": "y"}),
        ("map_int32_int32: {0x10: 1, '-2': 2}", {16: 1, -2: 2}),
        ("map_bool_bool: {True: false}", {True: False}),
        ("optional_string: |\n  two\n  lines\n", "two\nlines\n"),
        ("optional_string: ~", ""),
        ("repeated_string:\t# c\n\t\n\t# d\n-\ta\tb\t\n- 'c\td'\t# e\n- \"\\\t\"", ["a\tb", "c\td", "\t"]),
        ("optional_string:\t|\n  \t# a\n  \t\n  b\tc\n", "\t# a\n\t\nb\tc\n"),
        ("repeated_message: [&x {a: 1, s: t}, *x, {a: 2, <<: *x}]", [{"a": 1, "s": "t"}] * 2 + [{"a": 2, "s": "t"}]),
    ],
)
def test_scalars_are_read_by_the_schema(text, fields):
    assert read(text) == Three(**{text.partition(":")[0]: fields})


@pytest.mark.parametrize("text", ["", "# only this\n", "---\n", "%YAML 1.2\n---\n{}\n...\n"])
def test_a_file_that_names_nothing(text):
    assert read(text) == Three()


def test_well_known_types():
    text = """
        time: 2024-05-31T12:00:00Z
        string: 1.10
        int64: 0x10
        struct: {a: 1.10, b: "1.10", c: [null, true, no]}
        any: {note: 1.10, "@type": type.googleapis.com/known.Known}
    """
    expected = """{"time": "2024-05-31T12:00:00Z", "string": "1.10", "int64": 16, "any": {"note": "1.10",
        "@type": "type.googleapis.com/known.Known"}, "struct": {"a": 1.1, "b": "1.10", "c": [null, true, "no"]}}"""
    assert read(text, Known) == Known.from_json(expected)
    with pytest.raises(DecodeError, match=r"a Value cannot hold \.inf"):
        read("value: .inf", Known)


@pytest.mark.parametrize(
    ("text", "complaint", "place"),
    [
        ("optional_message:\n  ss: 1", "did you mean 's'", (2, 3)),
        ("# é\r\noptional_enum:  GRENE", "did you mean 'GREEN'", (2, 17)),
        ("repeated_int32:\n- 1\n- 1_000", "whole number", (3, 3)),
        ("optional_bool: yes", "true or false", (1, 16)),
        ("optional_int32: 1\noptional_string:\n", "'optional_string' has no value", (2, 1)),
        ("repeated_string:\n- a\n-\n", "the item has no value", (3, 2)),
        ("optional_int32: 1\n'optional_int32': 2", "given twice, first on line 1", (2, 1)),
        ("optional_int32: 1\noptionalInt32: 2", "given twice", (2, 1)),
        ("map_int32_int32: {1: 1, 0x1: 2}", "given twice", (1, 25)),
        ("optional_int32: 1\n---\noptional_int32: 2", "a second document", (2, 1)),
        ("optional_string: !!python/object/apply:os.getcwd []", "the tag", (1, 18)),
        ("recursive_message: &a {recursive_message: *a}", "'*a' has no anchor", (1, 43)),
        ("optional_message:\n\ta: 1", "a tab", (2, 1)),
        ("optional_string: 'open\n", "from line 1", (2, 1)),
        (b"optional_string: caf\xe9", "0xE9 is not UTF-8", (1, 21)),
        ("optional_int32:\xa01\noptional_bool: true", "not U+00A0", (1, 16)),
        ("```yaml\noptional_int32: 1\n```", "looks like Markdown", (1, 1)),
        ("[a]: 1", "a key must be a scalar", (1, 1)),
        ("<<: 1", "the merge key", (1, 5)),
        ("- 1", "an object", (1, 1)),
        ("- " * 300 + "1", "200 levels", (1, 403)),
    ],
)
def test_a_fault_has_its_place(text, complaint, place):
    with pytest.raises(DecodeError, match=re.escape(complaint)) as caught:
        read(text)
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.parametrize(("first", "levels"), [("x", 9), ("x" * 20_000, 4)], ids=["many", "long"])
def test_aliases_cannot_explode(first, levels):
    text = f"a0: &a0 {first}\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(levels))
    with pytest.raises(DecodeError, match="aliases may repeat 1,000,000 values"):
        read(text, ignore_unknown=True)


def test_what_is_written():
    m = Three(optional_int64=2**60, optional_float=0.6, optional_double=1e-6, optional_string="1.10", optional_enum=1)
    config.merge(
        m, {"repeated_float": [-math.inf, 1], "repeated_string": ["no", "a b"], "repeated_message": [{"a": 1}]}
    )
    m.map_int64_double[-5] = 2
    assert written(m).splitlines() == [
        "optional_int64: 1152921504606846976",
        "optional_float: 0.6",
        "optional_double: 1.0e-06",
        'optional_string: "1.10"',
        "optional_enum: RED",
        "repeated_float: [-.inf, 1.0]",
        "repeated_string:",
        '  - "no"',
        "  - a b",
        "repeated_message:",
        "  - a: 1",
        "map_int64_double:",
        "  -5: 2.0",
    ]
    assert written(Three()) == "{}\n"
    assert written(fastproto.pack_any(Known(int64={"value": 5}).int64)).endswith("value: 5\n")


@pytest.mark.parametrize(("pair", "name"), [(OWN, "two.All"), (OWN, "three.All"), (KNOWN, "known.Known")])
def test_a_reader_with_no_schema_and_google_agree_with_what_is_written(pair, name):
    rng, m = random.Random(name), pair.schema[name]()
    for _ in range(12):
        for _ in range(6):
            chance.change(rng, m, pair.upb(name).DESCRIPTOR)
        text = written(m)
        assert not config.diff(read(text, type(m)), m)
        as_json = json.dumps(YAML(typ="safe", pure=True).load(text))
        as_json = re.sub(r"(-?Infinity)", r'"\1"', as_json)
        theirs = json_format.Parse(as_json, pair.upb(name)(), descriptor_pool=pair.pool)
        assert not config.diff(type(m).decode(theirs.SerializeToString()), m)
