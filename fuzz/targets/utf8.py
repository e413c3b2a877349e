"""The kernels for UTF-8 agree with Python's codec."""

from fastproto import DecodeError
from tests.support import wire
from tests.support.schemas import Three, Two


def run(data):
    framed = wire.delimited(14, data)
    lenient = Two.decode(framed)
    assert lenient.optional_string == data.decode("utf-8", "surrogateescape")
    assert lenient.encode() == framed
    try:
        expected = data.decode()
    except UnicodeDecodeError as error:
        expected = len(framed) - len(data) + error.start
    try:
        found = Three.decode(framed).optional_string
    except DecodeError as error:
        found = error.offset
    assert found == expected


def seeds():
    for phrase in ("déjà vu ", "привет ", "今天", "🎉 done", "plain " * 20 + "é"):
        for times in (1, 5, 12, 20, 40):
            yield (phrase * times).encode()
