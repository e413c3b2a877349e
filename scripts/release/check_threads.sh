#!/usr/bin/env bash
# Runs the threads' stress test under ThreadSanitizer. Needs GCC and glibc 2.35.
#
#   check_threads.sh INTERPRETER [ARGUMENT OF tests.safety.stress...]
#
# INTERPRETER is an ordinary free-threaded CPython. tsan_border.c says how that can work, and what it misses.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

[[ $(ask "${1:?name a free-threaded CPython}" sys.abiflags) == t ]] || fail "$1 is not a free-threaded CPython"
make_sdist
python=$WORK/threads/bin/python
new_environment "$1" threads

say "a wheel with ThreadSanitizer"
CC=gcc CFLAGS="-fno-plt -mindirect-branch=thunk-extern -mindirect-branch-register -fcf-protection=none" \
    FASTPROTO_SANITIZE=thread make_wheel "$python" threads
"$python" -m pip install --quiet "$WORK"/wheels/threads/*.whl
gcc -O2 -Wall -Wextra -Werror -shared -fPIC -o "$WORK/threads/border.so" "$TREE/scripts/release/tsan_border.c"

say "the stress test"
cd "$TREE"
# The sanitizer cannot start if addresses are as random as recent kernels make them.
setarch --addr-no-randomize env LD_PRELOAD="$WORK/threads/border.so $(gcc -print-file-name=libtsan.so)" \
    TSAN_OPTIONS=suppressions=scripts/release/tsan_foreign.txt PYTHONMALLOC=debug OPENBLAS_NUM_THREADS=1 \
    "$python" -X faulthandler -m tests.safety.stress "${@:2}"

say passed
