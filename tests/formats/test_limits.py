"""Depth, and input that is built to be costly."""

import json

import pytest

from fastproto import DecodeError, EncodeError
from fastproto.schemas.google.protobuf import Any, Struct, Value
from tests import support
from tests.formats.schemas import Known
from tests.support import wire
from tests.support.schemas import Node, chain

ANY_URL = "a/google.protobuf.Any"
NESTINGS = {  # (reader, opening, innermost, closing, levels for each)
    "json": (Node.from_json, '{"next":', "{}", "}", 1),
    "json list": (Node.from_json, '{"children":[', "{}", "]}", 1),
    "json map": (Node.from_json, '{"named":{"k":', "{}", "}}", 2),
    "json any": (Any.from_json, f'{{"@type":"{ANY_URL}","value":', "{}", "}", 1),
    "json any, type last": (Any.from_json, '{"value":', "{}", f',"@type":"{ANY_URL}"}}', 1),
    "json value": (Value.from_json, "[", "1", "]", 2),
    "text": (Node.from_text, "next{", "", "}", 1),
    "text map": (Node.from_text, "named{value{", "", "}}", 2),
    "text any": (Any.from_text, f"[{ANY_URL}]{{", "", "}", 1),
}


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("limit", [None, 0, 6, 1000])
def test_depth_counts_as_in_binary(nesting, limit):
    read, opening, innermost, closing, levels = NESTINGS[nesting]
    options, limit = ({}, 100) if limit is None else ({"max_depth": limit}, limit)
    count = limit // levels
    message = read(opening * count + innermost + closing * count, **options)
    assert read(message.to_json() if "json" in nesting else message.to_text(), max_depth=1000) == message
    for more in (count + 1, 1_000_000):
        with pytest.raises(DecodeError, match=f"max_depth={limit}") as caught:
            read(opening * more + innermost + closing * more, **options)
        assert caught.value.line == 1 and len(str(caught.value)) < 600


def test_a_struct_costs_three_levels():
    text = '{"a":' * 35 + "1" + "}" * 35
    with pytest.raises(DecodeError, match="max_depth"):
        Struct.from_json(text)
    assert json.loads(Struct.from_json(text, max_depth=110).to_json()) == json.loads(text)


@pytest.mark.parametrize(
    ("read", "start", "bracket"),
    [
        (Node.from_json, '{"x":', "["),
        (Node.from_json, "", '{"x":'),
        (Node.from_text, "", "x{"),
        (Node.from_text, "", "x:[<"),
    ],
)
def test_depth_is_limited_in_what_is_ignored(read, start, bracket):
    with pytest.raises(DecodeError, match="max_depth") as caught:
        read(start + bracket * 1_000_000, ignore_unknown=True)
    assert caught.value.column < 1000


@pytest.mark.parametrize("read", [Node.from_json, Node.from_text])
@pytest.mark.parametrize("limit", [-1, 1001])
def test_max_depth_has_a_ceiling(read, limit):
    with pytest.raises(ValueError, match="max_depth"):
        read("", max_depth=limit)


def nested_anys(count, innermost=b"", extra=b""):
    for _ in range(count):
        innermost = extra + wire.delimited(1, ANY_URL.encode()) + wire.delimited(2, innermost)
    return Any.decode(innermost)


@pytest.mark.parametrize("method", ["to_json", "to_text"])
def test_output_stops_at_the_ceiling(method):
    cycle = Node()
    cycle.next = cycle
    for message in (cycle, chain(1001), nested_anys(1001)):
        with pytest.raises(EncodeError):
            getattr(message, method)()


def test_nested_anys_are_not_copied_at_each_level():
    large = Any(type_url="a/known.Known", value=Known(note="x" * 200_000).encode()).encode()
    schema = Known.__fastproto__.schema
    assert nested_anys(900, large).to_json(schema=schema).count("x") == 200_000
    with pytest.raises(EncodeError, match="nested too deeply for their size"):
        nested_anys(900, large, extra=wire.integer(3, 1)).to_json(schema=schema)


@pytest.mark.skipif(support.SANITIZED, reason="a sanitizer makes stack frames larger")
def test_the_ceiling_fits_a_small_stack():
    source = """
        import threading
        from tests.support import wire
        from tests.support.schemas import Empty, Node
        from tests.formats.test_limits import NESTINGS

        def work():
            for read, opening, innermost, closing, levels in NESTINGS.values():
                message = read(opening * (1000 // levels) + innermost + closing * (1000 // levels), max_depth=1000)
                message.to_json(), message.to_text()
            Node.from_text("x{" * 1000 + "}" * 1000, ignore_unknown=True, max_depth=1000)
            Node.from_json('{"x":[' * 1000 + "]}" * 1000, ignore_unknown=True, max_depth=1000)
            groups = wire.tag(1, wire.START_GROUP) * 1000 + wire.tag(1, wire.END_GROUP) * 1000
            print(Empty.decode(groups, max_depth=1000).to_text(unknown_fields=True).count("{"))

        threading.stack_size(512 * 1024)
        threading.Thread(target=work).start()
    """
    assert support.run_python(source).strip() == "1000"
