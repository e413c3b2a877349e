"""Row `i` of a sweep is what `clone`, `set` and `encode(deterministic=True)` give."""

import copy
import itertools
import random

import numpy as np
import pytest

import fastproto
from fastproto import config
from fastproto.config import _sweep
from fastproto.schemas.tensorflow import GraphDef
from tests.config import chance
from tests.formats.schemas import FOREIGN, KNOWN, Known
from tests.support.schemas import OWN, Holder, Set, Three, Two


def by_hand(base, axes, grid=False, **options):
    rows = []
    for values in itertools.product(*axes.values()) if grid else zip(*axes.values(), strict=True):
        message = base.clone()
        for path, value in zip(axes, values, strict=True):
            config.set(message, path, copy.deepcopy(value), **options)
        rows.append(message.encode(deterministic=True))
    return rows


def test_a_grid_against_google():
    upb = OWN.upb("three.All")
    axes = {"optional_int32": [0, 300], "optional_message.s": ["", "x" * 200, "é"]}
    assert config.sweep(Three(optional_bool=True), axes, grid=True) == [
        upb(optional_bool=True, optional_int32=number, optional_message={"s": text}).SerializeToString()
        for number, text in itertools.product(*axes.values())
    ]


GRAPH = GraphDef(node=[{"name": "a", "input": ["x"]}, {"name": "b", "attr": {"z": {}}}])
DEEP = "recursive_message.optional_message"
PACKED = "any.[type.googleapis.com/known.Known]"


@pytest.mark.parametrize(
    ("base", "axes", "templates"),
    [
        (GRAPH, {"node[*].device": ["", "d" * 130, "e" * 20_000, "f"], 'node[name="b"].attr["k"].f': [0, -0.0]}, 1),
        (Three(repeated_sint64=[1, 2, 3]), {"repeated_sint64[1]": [0, -(2**63)], "repeated_sint64[2]": [5]}, 1),
        (Three(), {"optional_float": [0, -0.0, 1], "map_bool_bool[false]": [False, True]}, 1),
        (
            Three(),
            {"optional_enum": ["BLACK", 1, 77], "repeated_float": np.eye(2), "optional_bytes": [b"", b"\0"]},
            1,
        ),
        (Three.decode(b"\x0a\x01x\xf0\x01\x07"), {"optional_int32": [0, 1], "last": [0, 1]}, 1),
        (Two(), {"single.a": [0, 1], "many": [[], [{"a": 1}]], "optional_string": ["a", "\udcff"]}, 1),
        (Known(), {f"{PACKED}.any.[type.googleapis.com/google.protobuf.Duration].nanos": [0, 1]}, 1),
        (Known(), {f"{PACKED}.counts['b']": [0, 1], f"{PACKED}.counts['a']": [2]}, 1),
        (Three(), {"oneof_uint32": [1, 2], "oneof_message.a": [3, 4, 5]}, 2),
        (Three(), {"optional_message": [{"s": "x"}, {}], "optional_message.a": [1, 2]}, 2),
        (Three(explicit_int32=1), {"explicit_int32": [0, None, 2], "optional_message.a": [None, 1, 0]}, 3),
        (Three(), {"oneof_message.a": [None, None], "oneof_uint32": [0, 1, 2]}, 1),
        (Three(), {"recursive_message": [{}, {"optional_message": {"a": 1}}], f"{DEEP}.a": [None, None]}, 2),
        (Three(repeated_int32=[1, 2, 3]), {"repeated_int32[0]": [None], "repeated_int32[1]": [4, 5]}, 1),
        (Three(repeated_int32=[1, 2, 3]), {"repeated_int32[1]": [4, 5], "repeated_int32[0]": [None]}, 0),
        (GRAPH, {"node[0].name": ["c"], "node[1].name": ["b"], 'node[name="b"].op': ["A", "B"]}, 1),
        (Two(), {"[foreign.number]": [1, 2], "optional_int32": [1, 2]}, 2),
        (Set(), {"[two.Item].a": [1, 2]}, 0),
        (Known(), {PACKED: [{}, {"note": "x"}]}, 0),
    ],
)
def test_rows(base, axes, templates, monkeypatch):
    before, built = base.encode(), []
    monkeypatch.setattr(_sweep, "build", lambda *parts, build=_sweep.build: built.append(1) or build(*parts))
    assert config.sweep(base, axes, grid=True, schema=FOREIGN) == by_hand(base, axes, True, schema=FOREIGN)
    assert (base.encode(), len(built)) == (before, templates)


@pytest.mark.parametrize(
    ("pair", "name"), [(OWN, "two.All"), (OWN, "three.All"), (OWN, "edition.All"), (KNOWN, "known.Known")]
)
def test_random_sweeps(pair, name):
    rng, descriptor, base = random.Random(name), pair.upb(name).DESCRIPTOR, pair.schema[name]()
    for _ in range(60):
        chance.change(rng, base, descriptor)
        places = [chance.place(rng, base, descriptor) for _ in range(rng.randint(1, 3))]
        choices = {path: [chance.value_for(rng, *about) for _ in range(3)] for path, *about in places}
        axes = {path: rng.choices(values + [None] * rng.randint(0, 1), k=5) for path, values in choices.items()}
        grid = rng.random() < 0.5
        try:
            expected = by_hand(base, axes, grid)
        except ValueError:  # One axis took away another's place.
            with pytest.raises(ValueError, match="bad path"):
                config.sweep(base, axes, grid=grid)
        else:
            assert config.sweep(base, axes, grid=grid) == expected


def test_arrays_of_other_libraries():
    pandas, pyarrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    big = 2**53 + 1
    plain = [
        np.array([0, 1, big]),
        np.array([0, 9, 1, 9, big])[::2],
        pandas.Series([0, 1, big], [5, 4, 3]),
        iter([0, 1, big]),
    ]
    with_null = [pyarrow.array([0, None, big]), pandas.array([0, None, big]), np.ma.array([0, 1, big], mask=[0, 1, 0])]
    for columns, values in (plain, [0, 1, big]), (with_null, [0, None, big]):
        for column in columns:
            assert config.sweep(Two(), {"optional_int64": column}) == by_hand(Two(), {"optional_int64": values})
    table = {"optional_string": ["a", "b"], "repeated_int32": [[1], []]}
    for axes in pandas.DataFrame(table), pyarrow.table(table), {**table, "optional_string": np.array(["a", "b"])}:
        assert config.sweep(Two(), axes) == by_hand(Two(), table)


@pytest.mark.parametrize(
    ("axes", "error", "complaint"),
    [
        (
            {"optional_int32": [1, 2], "optional_int64": [1]},
            ValueError,
            "'optional_int32' has 2, 'optional_int64' has 1",
        ),
        ({"optional_int32": np.array([1, 2**31])}, ValueError, "axis 'optional_int32', value 1: .*range"),
        ({"optional_int32": [1, 2, True]}, TypeError, "value 2"),
        ({"optional_int32": np.array([1.5])}, TypeError, "value 0"),
        ({"optional_enum": [1, 77]}, ValueError, "value 1"),
        ({"optional_string": ["a", 1]}, TypeError, "value 1"),
        ({}, ValueError, "one axis"),
        ({"optional_string": "abc"}, TypeError, "a sequence or an array"),
        ({"optional_int23": [1]}, ValueError, "did you mean 'optional_int32'"),
        ({"optional_int23": []}, ValueError, "did you mean 'optional_int32'"),
    ],
)
def test_bad_axes(axes, error, complaint):
    with pytest.raises(error, match=complaint):
        config.sweep(Two(), axes)


def test_required_fields_are_checked():
    with pytest.raises(fastproto.EncodeError, match="leaf"):
        config.sweep(Holder(), {"number": [1]})
    with pytest.raises(ValueError, match=r"value 1: .*required"):
        config.sweep(Holder(leaf={}), {"one": [{"id": 1}, {}]})


def test_no_rows_and_too_many():
    assert config.sweep(Three(), {"optional_int32": [], "optional_int64": [1]}, grid=True) == []
    for count in 10**4, 10**12:
        with pytest.raises(ValueError, match="10,000,000 rows at most"):
            config.sweep(Three(), {"optional_int32": range(count), "optional_int64": range(10**4)}, grid=True)
