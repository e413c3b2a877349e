import io

import pytest

from fastproto import DecodeError, _encoding

TEXT = "# é 😀\r\nname: 'a'\n"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "marked"])
@pytest.mark.parametrize("name", ENCODINGS)
def test_text_is_read_and_written_back_as_it_was_saved(name, mark):
    data = (mark + TEXT).encode(name)
    assert _encoding.decode(data) == TEXT
    assert _encoding.to_utf8(data) == TEXT.encode()
    assert _encoding.encode_like("x: 1", data) == (mark + "x: 1").encode(name)
    assert _encoding.reader(io.BytesIO(data), data[:4]).read() == mark + TEXT.replace("\r", "")


def test_bytes_that_are_not_utf8_survive():
    data = "# café\n".encode("cp1252")
    assert _encoding.encode_like(_encoding.decode(data), data) == _encoding.to_utf8(data) == data


def test_broken_utf16_is_named():
    with pytest.raises(DecodeError, match=r"invalid UTF-16-LE .* at byte 4"):
        _encoding.decode(b"\xff\xfe{\0}")
