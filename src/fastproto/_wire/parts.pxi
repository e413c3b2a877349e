# The wire layer, for `_codec.pyx` to include. It works on bytes and tables alone: no part needs the GIL.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport getenv
from libc.string cimport memset

from fastproto._wire.buffer cimport *
from fastproto._wire.builder cimport *
from fastproto._wire.bytes cimport *
from fastproto._wire.cursor cimport *
from fastproto._wire.kernel cimport *
from fastproto._wire.kinds cimport *
from fastproto._wire.rules cimport *
from fastproto._wire.table cimport *

include "kinds.pxi"
include "kernel.pxi"
include "validate.pxi"
include "tidy.pxi"
include "canonical.pxi"
