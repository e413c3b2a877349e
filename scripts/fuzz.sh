#!/usr/bin/env bash
# Fuzz the parsers with Atheris, under AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   scripts/fuzz.sh [TARGET...]    modules of fuzz/targets; by default all of them
#
# FUZZ_SECONDS is the time for each (600). Linux only. It needs clang with its runtime libraries, and a
# Python ($PYTHON) with atheris, Cython, setuptools and the test extra. The build, the corpora and any
# crashing input go in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python}
out=$PWD/build/fuzz

CC=clang LDSHARED="clang -shared" FASTPROTO_SANITIZE=1 \
    CFLAGS="-fsanitize=fuzzer-no-link -fsanitize-ignorelist=fuzz/ignorelist.txt" \
    "$python" setup.py -q build --build-base "$out" --build-lib "$out/lib"

runtime=$("$python" -c "import atheris; print(atheris.path())")/asan_with_fuzzer.so
targets=("$@")
[ $# -gt 0 ] || read -ra targets < <("$python" -c "from fuzz.targets import NAMES; print(*NAMES)")
status=0
for target in "${targets[@]}"; do
    # CPython never frees everything at exit; tests/safety/test_memory.py looks for leaks instead.
    LD_PRELOAD=$runtime ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 \
        UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc PYTHONPATH=$out/lib OPENBLAS_NUM_THREADS=1 \
        "$python" -m fuzz "$target" "$out/corpus/$target" -artifact_prefix="$out/$target-" \
        -max_total_time="${FUZZ_SECONDS:-600}" -max_len=4096 -timeout=25 -rss_limit_mb=4096 -print_final_stats=1 ||
        status=1
done
exit $status
