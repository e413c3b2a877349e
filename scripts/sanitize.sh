#!/usr/bin/env bash
# Run the tests on a build with AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   scripts/sanitize.sh          the tests that lean hardest on the native code, with the default kernel
#   scripts/sanitize.sh full     every test, then the codec's and the kernels' again for each other kernel
#
# Linux and GCC only. It needs a Python ($PYTHON) with Cython, setuptools and the test extra. The build
# goes in build/sanitize, and leaves an installed package alone.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python}
mode=${1:-short}
out=$PWD/build/sanitize
[[ $mode == short || $mode == full ]] || { echo "usage: $0 [short|full]" >&2; exit 2; }

# Python's own flags hold -fwrapv, which would hide signed overflow.
CC=gcc CFLAGS=-fno-wrapv FASTPROTO_SANITIZE=1 "$python" setup.py -q build --build-base "$out" --build-lib "$out/lib"

# The sanitizer wraps C++ exceptions and crypt(), which other packages use, and looks for the real ones only at the start.
preload=$(for library in libasan.so libstdc++.so.6 libcrypt.so.1; do gcc -print-file-name=$library; done | xargs)

sanitized() {
    # CPython never frees everything at exit; tests/safety/test_memory.py looks for leaks instead.
    LD_PRELOAD=$preload \
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 UBSAN_OPTIONS=print_stacktrace=1 \
        PYTHONMALLOC=malloc PYTHONPATH=$out/lib "$python" "$@"
}

# A report ends the process, so pytest must not be holding its output back.
check() { sanitized -m pytest -q --capture=sys "$@"; }

sanitized -c "import sys, fastproto._codec as codec; assert codec.__file__.startswith(sys.argv[1])" "$out/lib"
if [[ $mode == short ]]; then
    status=0
    check tests/message --ignore tests/message/test_corpus.py >"$out/codec.log" 2>&1 &
    FASTPROTO_ROUNDS=20 check tests/safety || status=$?
    wait $! || status=$?
    cat "$out/codec.log"
    exit $status
else
    check tests
    for kernel in $(sanitized -c "from fastproto._codec import *; print(*set(usable_kernels()) - {kernel()})"); do
        echo "kernel: $kernel"
        FASTPROTO_KERNEL=$kernel check tests/message tests/wire tests/batch tests/safety
    done
fi
