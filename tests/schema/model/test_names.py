import itertools
import json

import pytest

from fastproto._schema.model import names
from tests.schema.samples import sample


def test_taken_field_names_get_one_more_underscore():
    message = sample()["odd.import.Names"](encode_=1, decode__=2, self=3, int=4, iter_kinds=8, __init___=9, mro=10)
    assert message.encode() == bytes([8, 1, 16, 2, 24, 3, 32, 4, 64, 8, 72, 9, 80, 10])
    assert (message.iter_kinds, message.mro, message.has_field("outer")) == (8, 10, False)
    assert type(message).clear_ is sample()["odd.import.Names.clear"]


def test_a_keyword_keeps_its_name_in_json():
    message = sample()["odd.import.from"](from_=1)
    assert (type(message).__name__, message.encode(), json.loads(message.to_json())) == (
        "from_",
        b"\x08\x01",
        {"from": 1},
    )


def test_every_enum_value_is_a_member_and_keeps_its_name_in_text():
    enum, holder = sample()["odd.import.E"], sample()["odd.import.Names"]
    members = "None_ mro_ name value _sunder__ __dunder___ _E__private__ real True__ __".split()  # noqa: SIM905
    assert [enum[member] for member in members] == list(range(10))
    written = "None mro name value _sunder_ __dunder__ _E__private real True_ _".split()  # noqa: SIM905
    assert json.loads(holder(kinds=range(10)).to_json()) == {"kinds": written}
    assert holder(kinds=written) == holder.from_text(f"kinds: [{', '.join(written)}]") == holder(kinds=range(10))


@pytest.mark.parametrize(
    "escape", [names.message_attribute, names.module_attribute, lambda name: names.enum_member("E", name)]
)
def test_two_names_never_meet(escape):
    stems = ["", "x", "from", "encode", "mro", "proto", "E", "E__x"]
    spellings = {"_" * a + stem + "_" * b for a, stem, b in itertools.product(range(4), stems, range(6))} - {""}
    assert len({escape(name) for name in spellings}) == len(spellings)
