"""Every kernel that this CPU can run, each in an interpreter of its own."""

import pytest

from fastproto import _codec
from tests import support

pytest.importorskip("google.protobuf")


@pytest.mark.parametrize("kernel", _codec.usable_kernels())
def test_every_type_length_and_alignment(kernel):
    source = """
        from fastproto import wire
        from tests.wire import against_upb
        print(wire.kernel(), sum(map(against_upb.check, against_upb.DTYPES)))
    """
    assert support.run_python(source, timeout=900, FASTPROTO_KERNEL=kernel).split() == [kernel, str(14 * 301 * 64)]
