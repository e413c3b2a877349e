"""Seeded random edits. Google's parser is the judge of meaning, and line diffs of what stays."""

import difflib
import json
import random
import re
from pathlib import Path

import pytest
from google.protobuf import json_format, text_format

from fastproto import config
from tests.config import chance
from tests.formats.schemas import KNOWN
from tests.support.schemas import OWN

SCHEMAS = [(OWN, "two.All"), (OWN, "three.All"), (KNOWN, "known.Known")]
STYLES = ["pbtxt", "pbtxt untidy", "pbtxt line", "json", "json untidy", "json line", "yaml", "yaml line"]


def googles_reading(path, pair, name):
    text, theirs = path.read_text("utf-8"), pair.upb(name)()
    if path.suffix == ".yaml":
        value = pytest.importorskip("ruamel.yaml").YAML(typ="safe", pure=True).load(text)
        text = re.sub(r"(-?Infinity)", r'"\1"', json.dumps(value))
    (text_format if path.suffix == ".pbtxt" else json_format).Parse(text, theirs, descriptor_pool=pair.pool)
    return pair.schema[name].decode(theirs.SerializePartialToString())


def untidy(rng, text):
    """Put random blanks, comments and separators between the lines of printed text or JSON."""
    gaps = ["\n", "\n\n", " ", "\n\t", "\r\n"] + ([] if text.startswith("{") else [" # a, {b]\n", "\n# 'c\n"])
    # Google's parser takes no separator after the message in an Any.
    ends = [""] if text.startswith("{") or "type.googleapis" in text else ["", "", ",", " ;", " # d\n,"]
    return "".join(
        line + rng.choice([""] if line.endswith("{") else ends) + rng.choice(gaps) for line in text.splitlines()
    )


def edit_at_random(rng, path, pair, name):
    with config.edit(pair.schema[name], path) as message:
        for _ in range(rng.randint(1, 4)):
            chance.change(rng, message, pair.upb(name).DESCRIPTOR)
    assert not config.diff(googles_reading(path, pair, name), message)


def test_real_configs():
    path = Path("config.pbtxt")
    for source, pair, name in chance.shared_configs():
        rng = random.Random(source.name)
        for _ in range(8):
            path.write_bytes(source.read_bytes())
            edit_at_random(rng, path, pair, name)


def test_a_change_to_a_real_config_stays_in_its_field():
    path = Path("config.pbtxt")
    for source, pair, name in chance.shared_configs():
        rng, before = random.Random(source.name), source.read_text("utf-8").splitlines()
        for _ in range(25):
            path.write_bytes(source.read_bytes())
            with config.edit(pair.schema[name], path) as message:
                old = message.clone()
                where, field, is_whole = chance.place(rng, message, pair.upb(name).DESCRIPTOR)
                if not (field.message_type or field.containing_oneof or (is_whole and field.is_repeated)):
                    config.set(message, where, chance.one_value(rng, field))
            after = path.read_text("utf-8").splitlines()
            edits = [
                each for each in difflib.SequenceMatcher(None, before, after, False).get_opcodes() if each[0] != "equal"
            ]
            changes = config.diff(old, message)
            if len(changes) == 1:  # Otherwise it is nothing, or a new child in a oneof.
                ((kind, start, end, new_start, new_end),) = edits
                assert kind == "insert" or end - start == 1
                assert changes[0].old is None or new_end - new_start == 1
            assert changes or not edits


@pytest.mark.parametrize(("pair", "name"), SCHEMAS, ids=[name for _, name in SCHEMAS])
@pytest.mark.parametrize("style", STYLES)
def test_each_format_through_many_edits(pair, name, style):
    rng, path = random.Random(name + style), Path("config." + style.split()[0])
    if path.suffix == ".yaml":
        pytest.importorskip("ruamel.yaml")
    message = pair.schema[name]()
    if pair is KNOWN:
        config.set(message, "any.[type.googleapis.com/known.Known].note", "inside")
    for _ in range(8):
        chance.change(rng, message, pair.upb(name).DESCRIPTOR)
    config.save(message, path)
    if style.endswith("untidy"):
        path.write_bytes(untidy(rng, path.read_text("utf-8")).encode())
    elif style == "pbtxt line":
        path.write_text(message.to_text(one_line=True, short_lists=True), "utf-8")
    elif style.endswith("line"):
        path.write_text(message.to_json(), "utf-8")
    elif path.suffix != ".json":
        path.write_text(path.read_text("utf-8").replace("\n", "  # a, b: [c]\n"), "utf-8")
    for _ in range(6 if path.suffix == ".yaml" else 25):
        edit_at_random(rng, path, pair, name)
