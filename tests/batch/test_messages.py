import pytest

import fastproto
from fastproto import batch
from tests.support import run_python
from tests.support.schemas import Leaf, Needy, Node, Three
from tests.support.wire import delimited, integer, nested


def test_decode_takes_any_buffers():
    assert batch.decode(Leaf, iter([b"\x08\x01", bytearray(b"\x08\x02"), b""])) == [Leaf(a=1), Leaf(a=2), Leaf()]
    assert batch.decode(Leaf, []) == []


def test_decode_names_the_bad_record():
    with pytest.raises(fastproto.DecodeError, match=r"record 2: three\.Leaf") as caught:
        batch.decode(Leaf, [b"", b"", b"\x08"])
    assert caught.value.record == 2


def test_decode_can_go_deeper():
    with pytest.raises(fastproto.DecodeError, match="max_depth"):
        batch.decode(Node, [nested(1, 101)])
    assert batch.encode(batch.decode(Node, [nested(1, 101)], max_depth=101)) == [nested(1, 101)]


def test_encode_takes_messages_of_any_type():
    assert batch.encode(iter([Leaf(a=1), Node(value=2)])) == [b"\x08\x01", b"\x20\x02"]


def test_encode_can_be_deterministic():
    entries = [delimited(56, integer(1, key), integer(2, 0)) for key in (1, 2)]
    assert batch.encode([Three(map_int32_int32={2: 0, 1: 0})], deterministic=True) == [b"".join(entries)]


def test_encode_names_the_bad_message():
    with pytest.raises(fastproto.EncodeError, match=r"two\.Needy.*, in message 1"):
        batch.encode([Needy(id=1), Needy()])
    with pytest.raises(TypeError, match="item 1: expected a message, got bytes"):
        batch.encode([Leaf(), b""])


def test_messages_need_no_numpy():
    source = """
        import sys
        from fastproto import batch
        from fastproto.schemas.tensorflow import Event
        print(batch.decode(Event, batch.encode([Event(step=3)]))[0].step, "numpy" in sys.modules)
    """
    assert run_python(source).split() == ["3", "False"]
