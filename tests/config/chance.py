"""Random paths, values and changes, made from a descriptor of Google's."""

import csv

from google.protobuf.descriptor import FieldDescriptor as F

from fastproto import config
from tests.formats.schemas import KNOWN
from tests.support import shared_path
from tests.support.oracle import fields_of, is_map
from tests.support.schemas import Pair

TEXTS = [
    "",
    "a",
    "b",
    "1.10",
    "null",
    "no",
    "x: y",
    "it's",
    'say "hi"',
    "# no comment",
    "é 日本",
    "two\nlines",
    "- a",
    "\\",
]
REALS = [0.0, -0.0, 0.1, 1.0, -2.5, 1e-6, 1e20, float("inf")]
SPECIAL = {
    "google.protobuf.Timestamp": [{}, {"seconds": 86400, "nanos": 5000}],
    "google.protobuf.Duration": [{}, {"seconds": 3}, {"nanos": 500}],
    "google.protobuf.FieldOptions": [{}, {"deprecated": True}],
    "google.protobuf.FieldMask": [{}, {"paths": ["a.b", "c"]}],
}


def shared_configs():
    """Yield (path, pair, type name) for each of the configs that people wrote."""
    folder, pairs = shared_path("configs"), {}
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["schema"] not in pairs:
                pairs[row["schema"]] = Pair((folder / row["schema"]).read_bytes())
            yield folder / row["file"], pairs[row["schema"]], row["message_type"]


def one_value(rng, field, depth=2):
    if field.message_type:
        return message_value(rng, field.message_type, depth - 1)
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    if field.cpp_type == F.CPPTYPE_STRING:
        return rng.choice(TEXTS) if field.type == F.TYPE_STRING else rng.randbytes(rng.randint(0, 3))
    if field.cpp_type in (F.CPPTYPE_FLOAT, F.CPPTYPE_DOUBLE):
        return rng.choice(REALS)
    if field.cpp_type == F.CPPTYPE_BOOL:
        return rng.random() < 0.5
    return rng.choice([0, 1, 2, 127, 128, 2**31 - 1, -1 if field.cpp_type in (F.CPPTYPE_INT32, F.CPPTYPE_INT64) else 3])


def message_value(rng, descriptor, depth):
    if descriptor.full_name in SPECIAL:
        return rng.choice(SPECIAL[descriptor.full_name])
    if descriptor.full_name == "google.protobuf.Any":
        if descriptor.file.pool is KNOWN.pool:
            return {"type_url": "type.googleapis.com/known.Known", "value": rng.choice([b"", b"\xa2\x01\x01n"])}
        return {"type_url": "type.googleapis.com/mediapipe.CalculatorOptions", "value": rng.choice([b"", b"\x08\x01"])}
    if descriptor.full_name == "google.protobuf.Value":
        field = rng.choice(descriptor.fields[: 6 if depth > 0 else 4])
        return {field.name: 1.5 if field.name == "number_value" else one_value(rng, field, depth)}
    count = min(len(descriptor.fields), rng.randint(0, 3) * (depth >= 0))
    chosen = rng.sample(list(descriptor.fields), count) + [field for field in descriptor.fields if field.is_required]
    return {field.name: whole_value(rng, field, depth) for field in chosen}


def whole_value(rng, field, depth=2):
    if is_map(field):
        key, value = field.message_type.fields
        return {one_value(rng, key): one_value(rng, value, depth) for _ in range(rng.randint(0, 3))}
    if field.is_repeated:
        return [one_value(rng, field, depth) for _ in range(rng.randint(0, 3))]
    return one_value(rng, field, depth)


def _is_set(value):
    return bool(value) or (hasattr(value, "encode") and not isinstance(value, str))


def place(rng, message, descriptor, prefix=""):
    """Return a path that `set` takes, its field, and whether it names all of that field. Set fields are likelier."""
    if descriptor.full_name == "google.protobuf.Any":
        url = config.get(message, prefix + "type_url")
        inner = descriptor.file.pool.FindMessageTypeByName(url.rpartition("/")[2])
        return place(rng, message, inner, f"{prefix}[{url}].")
    paths = {
        prefix + (f"[{each.full_name}]" if each.is_extension else each.name): each for each in fields_of(descriptor)
    }
    used = [path for path in paths if _is_set(config.get(message, path))]
    path = rng.choice(used if used and rng.random() < 0.75 else list(paths))
    field, value, is_whole = paths[path], config.get(message, path), True
    if field.is_repeated and value and rng.random() < 0.85:
        key = rng.choice(sorted(value) if is_map(field) else range(len(value)))
        path += f"[{key!r}]"
        field, value, is_whole = field.message_type.fields[1] if is_map(field) else field, value[key], False
    inner = field.message_type
    if inner and not (is_whole and field.is_repeated) and inner.fields and rng.random() < 0.8:
        is_leaf = inner.full_name in SPECIAL or (value is None and any(each.is_required for each in inner.fields))
        if inner.full_name == "google.protobuf.Value":
            is_leaf = value is None or value.struct_value is None
            path, inner = (path, inner) if is_leaf else (path + ".struct_value", inner.fields[4].message_type)
        if inner.full_name == "google.protobuf.Any":
            is_leaf = value is None
        if not is_leaf:
            return place(rng, message, inner, path + ".")
    return path, field, is_whole


def value_for(rng, field, is_whole):
    return whole_value(rng, field) if is_whole else one_value(rng, field)


def change(rng, message, descriptor):
    """Set, add, move or delete something."""
    path, field, is_whole = place(rng, message, descriptor)
    action = rng.random()
    if action < 0.25 and not field.is_required:
        config.delete(message, path)
    elif is_whole and field.is_repeated and action < 0.8:
        items, more = config.get(message, path), whole_value(rng, field)
        if is_map(field):
            items = {**items, **more}
        else:
            at = rng.randint(0, len(items))
            items = rng.sample(list(items), len(items)) if action < 0.35 else [*items[:at], *more, *items[at:]]
        config.set(message, path, items)
    else:
        config.set(message, path, value_for(rng, field, is_whole))
