import io
import platform
import random

import pytest

from fastproto import records
from tests.records.reference import crc32c, frame, mask
from tests.support import run_python

# RFC 3720, appendix B.4, and the customary check value.
VECTORS = [
    (bytes(32), 0x8A9136AA),
    (b"\xff" * 32, 0x62A8AB43),
    (bytes(range(32)), 0x46DD794E),
    (bytes(range(31, -1, -1)), 0x113FDB5C),
    (b"123456789", 0xE3069283),
]


@pytest.mark.parametrize(("payload", "crc"), VECTORS)
def test_published_checksums(payload, crc):
    file = io.BytesIO()
    records.write(file, [payload])
    assert file.getvalue()[-4:] == mask(crc)
    assert crc32c(payload) == crc


@pytest.mark.parametrize("kernel", ["", "avx2", "portable"])
def test_each_kernel_agrees_at_every_lane_boundary(kernel, tmp_path):
    lengths = [
        *range(420),
        *range(2046, 2050),
        2303,
        2304,
        *range(3060, 3090),
        *range(3260, 3270),
        6143,
        6144,
        6145,
        20_011,
    ]
    if kernel == "avx2" and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("needs x86-64")
    data = random.Random(1).randbytes(21_000)
    (tmp_path / "theirs").write_bytes(frame(data[n % 64 : n % 64 + n] for n in lengths))
    source = """
        import sys
        from fastproto import records
        from fastproto.records._framing import KERNEL
        print(records.write(sys.argv[2], records.read(sys.argv[1])), KERNEL)
    """
    count, name = run_python(source, tmp_path / "theirs", tmp_path / "ours", FASTPROTO_KERNEL=kernel).split()
    assert int(count) == len(lengths)
    assert not kernel or name == {"avx2": "sse4.2"}.get(kernel, kernel)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
def test_bytes_follow_the_specification(format):
    payloads = [b"", b"a", b"b" * 127, b"c" * 128, b"d" * 16384, b""]
    file = io.BytesIO()
    assert records.write(file, payloads, format=format) == len(payloads)
    assert file.getvalue() == frame(payloads, format)
    assert list(records.read(io.BytesIO(frame(payloads, format)), format=format)) == payloads


@pytest.mark.parametrize("format", ["tfrecord", "delimited"])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_records_of_any_size_cross_buffer_edges(format, compression):
    rng = random.Random(2)
    sizes = [2**18 - 16, 0, 2**18, 5, 3_000_000, *(rng.randrange(2000) for _ in range(600)), 2**18 - 3, 2**20]
    payloads = [(rng.randbytes(251) * (size // 251 + 1))[:size] for size in sizes]
    file = io.BytesIO()
    records.write(file, payloads, format=format, compression=compression)
    file.seek(0)
    found = list(records.read(file, format=format))
    assert found == payloads
    assert {type(payload) for payload in found} == {bytes}


def test_a_padded_varint_is_a_length():
    assert list(records.read(io.BytesIO(b"\x81\x80\x00a\x01b"), format="delimited")) == [b"a", b"b"]
