"""`parse_examples` and `build_examples`: between columns and the arrays of the engine's features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fastproto._columns import _engine, inputs
from fastproto._columns.flat import Flat, flatten
from fastproto._columns.payloads import gather
from fastproto._columns.schedule import Schedule
from fastproto.batch._column import assemble
from fastproto.batch._features import Fixed, Ragged
from fastproto.schemas.tensorflow import Example


def _encoded(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a feature's name must be a str, not {type(name).__name__}")
    return str.encode(name)


def read_examples(payloads: Any, features: Mapping[str, Fixed | Ragged], threads: int) -> dict[str, Any]:
    if not isinstance(features, Mapping):
        raise TypeError(f"features must map names to Fixed or Ragged, not be a {type(features).__name__}")
    features = dict(features)
    for name, feature in features.items():
        if not isinstance(feature, (Fixed, Ragged)):
            raise TypeError(f"feature {name!r}: expected Fixed or Ragged, got {type(feature).__name__}")
    names = list(map(_encoded, features))
    specs = [feature._spec for feature in features.values()]
    held = gather(payloads, Example)
    schedule = Schedule(held.count, held.size, threads)
    parsed = dict(zip(features, _engine.read_examples(Example, held, names, specs, schedule), strict=True))
    for name, output in parsed.items():
        if type(output) is tuple:
            offsets, values, string_offsets = output
            if string_offsets is not None:
                values = assemble(values, string_offsets, text=features[name].dtype == "str")
            parsed[name] = assemble(values, offsets)
    return parsed


def write_examples(columns: Mapping[str, Any], threads: int) -> list[bytes]:
    features = []
    lengths = {}
    for name, column in inputs.named_columns(columns).items():
        key = _encoded(name)
        with inputs.blame(f"feature {name!r}"):
            flat = flatten(column, whole_rows=True)
            lengths[name] = len(flat)
            inputs.check_length(lengths, name)
            features.append((key, *_feature(flat)))
    features.sort(key=lambda feature: feature[0])
    rows = next(iter(lengths.values()))
    size = sum(feature[-1].nbytes for feature in features)
    return _engine.write_examples(features, rows, Schedule(rows, size, threads))


def _feature(flat: Flat) -> tuple[str, Any, Any, Any, Any]:
    """Return (dtype, valid, offsets, offsets of strings, values). Nested lists are joined, as a tensor's rows are."""
    valid, offsets = flat.valid, None
    if flat.levels:
        flat.require_values()
        valid, offsets = flat.levels[0].valid, flat.levels[0].offsets
        for level in flat.levels[1:]:
            if level.valid is not None and not level.valid.all():
                raise ValueError("a list inside a row cannot be None")
            offsets = level.offsets[offsets]
    dtype = inputs.feature_dtype(flat)
    if dtype in ("int64", "float32"):
        return dtype, valid, offsets, None, inputs.numbers(flat, dtype, bools_count=True)
    strings = inputs.strings(flat, dtype == "str")
    return dtype, valid, offsets, strings.offsets, strings.data
