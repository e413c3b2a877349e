#!/usr/bin/env bash
# Builds a wheel with Zig's Clang against glibc 2.17, has auditwheel tag it, and tests it: on this CPU, and under qemu
# on one that has no AVX2. Needs qemu-user.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

make_sdist
python=$WORK/manylinux/bin/python
new_environment "$PYTHON" manylinux

say "a manylinux_2_17 wheel"
zig="$PYTHON -m ziglang cc -target x86_64-linux-gnu.2.17"
CC=$zig LDSHARED="$zig -shared -s" make_wheel "$python" zig
rm -rf "$WORK/wheels/manylinux"
PATH=$(dirname "$PYTHON"):$PATH "$PYTHON" -m auditwheel repair --plat manylinux_2_17_x86_64 --only-plat \
    --wheel-dir "$WORK/wheels/manylinux" "$WORK"/wheels/zig/*.whl
"$PYTHON" "$ROOT/scripts/release/wheel_contents.py" "$WORK"/wheels/manylinux/*.whl
"$python" -m pip install --quiet "$WORK"/wheels/manylinux/*.whl pytest hypothesis protobuf
run_main_job manylinux

say "the tests, with only the packages that every platform has"
run_tests "$python" --ignore tests/wire/test_harness.py

say "on a CPU without AVX2"
emulated=$WORK/manylinux/bin/python-nehalem
write_emulator "$emulated" "$python" qemu-x86_64 -cpu Nehalem
run_emulated_tests "$emulated" portable

say passed
